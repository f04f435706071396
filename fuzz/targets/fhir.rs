//! Any JSON is read as Patients or refused, and what we write from it is JSON that we can read.
#![no_main]

use libfuzzer_sys::fuzz_target;
use samepatient::fhir::{read_patient, read_patients, write_patient};

fuzz_target!(|text: &str| {
    let Ok(resource) = serde_json::from_str(text) else { return };
    for record in read_patients(&resource, 0).unwrap_or_default() {
        let written = serde_json::from_str(&write_patient(&record, None)).expect("we write JSON");
        read_patient(&written, 0).expect("we write a Patient");
    }
});
