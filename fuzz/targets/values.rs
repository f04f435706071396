//! Dates, names, addresses and every other field: no text panics, and normalizing twice changes nothing.
#![no_main]

use libfuzzer_sys::fuzz_target;
use samepatient::{DateOrder, Field, Record, match_key, normalize};
use samepatient::schema::columns;
use serde_json::json;

fuzz_target!(|text: &str| {
    columns::recognize(text);
    DateOrder::infer_from(text);
    for field in Field::ALL {
        let record = Record::from_iter([(field, text)]);
        match_key(&record, Some(DateOrder::DayFirst));
        let once = normalize(&record, None);
        assert_eq!(json!(normalize(&once, None)), json!(once), "{field:?} {text:?}");
    }
});
