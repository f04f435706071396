//! Any bytes are split into messages, each is acknowledged, and an accepted one is a no-op when it is resent.
#![no_main]

use libfuzzer_sys::fuzz_target;
use samepatient::hl7v2::{Status, apply_message, split_batch};
use samepatient::registry::{Context, Registry};

fuzz_target!(|file: &[u8]| {
    let (mut registry, context) = (Registry::default(), Context { actor: "fuzz".into(), time: 1_790_000_000_000 });
    for message in split_batch(file).unwrap_or_default() {
        let response = apply_message(&mut registry, &context, &message, None);
        assert!(response.acknowledgement.starts_with(b"MSH|"));
        if response.status != Status::Refused {
            assert_eq!(
                apply_message(&mut registry, &context, &message, response.source.as_deref()).status,
                Status::Resent
            );
        }
    }
});
