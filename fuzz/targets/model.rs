//! A model is refused, or else it gives finite scores and reads back the same.
#![no_main]

use libfuzzer_sys::fuzz_target;
use samepatient::{DedupeOptions, Frame, Model, Progress, Scorer, dedupe};

fuzz_target!(|text: &str| {
    let Ok(model) = Model::from_json(text) else { return };
    assert_eq!(Model::from_json(&model.to_json()).as_ref(), Ok(&model));
    let (scorer, records) = (Scorer::new(model).expect("it was valid"), samepatient_fuzz::records());
    for record in &records {
        let found = scorer.compare(&records[0], record, None);
        assert!(found.weight.is_finite() && (0.0..=1.0).contains(&found.score));
    }
    let options = DedupeOptions { model: Some(scorer), ..DedupeOptions::default() };
    dedupe(&Frame::from_records(&records, None), &options, &Progress::default()).expect("the records are valid");
});
