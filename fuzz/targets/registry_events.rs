//! A damaged registry snapshot is refused, or else it gives a registry that works.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use samepatient::registry::{AuditQuery, Command, Context, QueueQuery, Registry};
use samepatient_fuzz::{corrupt_bytes, records};
use xxhash_rust::xxh3::xxh3_64_with_seed;

const SIGNATURE_BYTES: usize = b"SPRG".len() + 1;

static VALID: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut registry = Registry::default();
    for command in commands() {
        registry.execute(&context(), command).expect("valid");
    }
    let patients: Vec<String> = registry.crosswalk().map(|row| row.1).collect();
    let merge =
        Command::Merge { patients: [patients[0].clone(), patients[4].clone()], revisions: None, reason: "fuzz".into() };
    let event = registry.execute(&context(), merge).expect("valid").event.expect("a merge is an event");
    registry.execute(&context(), Command::Undo { event, as_of: None, reason: "fuzz".into() }).expect("valid");
    registry.snapshot().to_vec()
});

fn context() -> Context {
    Context { actor: "fuzz".into(), time: 1 }
}

fn commands() -> impl Iterator<Item = Command> {
    let feeds = records().into_iter().map(|record| Command::Feed { record, date_order: None });
    feeds.chain([Command::AcceptCertain { entries: None, reason: "fuzz".into() }])
}

fn recompute_checksums(mut transactions: &mut [u8]) -> Option<()> {
    let mut seed = 0;
    loop {
        let (length, rest) = transactions.get_mut(SIGNATURE_BYTES..)?.split_first_chunk_mut()?;
        let (checksum, rest) = rest.split_first_chunk_mut()?;
        let (events, rest) = rest.split_at_mut_checked(u32::from_le_bytes(*length) as usize)?;
        seed = xxh3_64_with_seed(events, seed);
        *checksum = seed.to_le_bytes();
        transactions = rest;
    }
}

fuzz_target!(|edits: &[u8]| {
    let (mut bytes, mut registry) = (corrupt_bytes(&VALID, edits), Registry::default());
    recompute_checksums(&mut bytes);
    if registry.apply(bytes).is_err() {
        assert!(edits.len() >= 3, "the undamaged snapshot must open");
        return;
    }
    _ = registry.audit(&AuditQuery::default());
    _ = registry.queue(&QueueQuery::default());
    _ = registry.golden_records();
    commands().for_each(|command| _ = registry.execute(&context(), command));
});
