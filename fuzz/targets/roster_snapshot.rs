//! A damaged roster snapshot is refused, or else it gives a roster that works.
#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use samepatient::{Frame, Scorer};
use samepatient::roster::{CheckOptions, Roster};
use samepatient::util::hash;
use samepatient_fuzz::{corrupt_bytes, records};

const SIGNATURE_BYTES: usize = b"samepatient roster\0".len() + 1;

static VALID: LazyLock<Vec<u8>> = LazyLock::new(|| {
    Roster::from_frame(Frame::from_records(&records(), None), None, Scorer::default()).expect("valid").save(true)
});

fn recompute_checksums(mut sections: &mut [u8]) -> Option<()> {
    loop {
        let (length, rest) = sections.split_first_chunk_mut()?;
        let (checksum, rest) = rest.split_first_chunk_mut()?;
        let (body, rest) = rest.split_at_mut_checked(u64::from_le_bytes(*length) as usize)?;
        *checksum = hash::hash_bytes(body).to_le_bytes();
        sections = rest;
    }
}

fuzz_target!(|edits: &[u8]| {
    let mut bytes = corrupt_bytes(&VALID, edits);
    recompute_checksums(&mut bytes[SIGNATURE_BYTES..]);
    let Ok(mut roster) = Roster::load(&bytes) else { return };
    for record in records() {
        _ = roster.check(&record, &CheckOptions::default());
        _ = roster.update(&record);
    }
    roster.save(true);
});
