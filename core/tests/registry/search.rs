//! The console's free-text search.

use samepatient::Field;
use samepatient::registry::Registry;
use serde_json::json;

use crate::support::feed_record;

#[test]
fn a_name_with_a_digit_matches_like_any_other() {
    let mut registry = Registry::default();
    let expected = feed_record(&mut registry, "1", &[(Field::Given, "Marisol42"), (Field::Family, "Whitlock")]);
    feed_record(&mut registry, "2", &[(Field::Given, "Robert"), (Field::Family, "Whitlock")]);
    for (text, level) in [("Marisol42 Whitlock", "exact"), ("marisol42", "exact"), ("Marisol4 Whitlock", "partial")] {
        let hits = registry.search(text, 10).unwrap();
        assert_eq!(hits.len(), 1, "{text}");
        assert_eq!(Some(&hits[0].patient.patient_id), expected.patient_id.as_ref(), "{text}");
        assert!(hits[0].unmatched.is_empty(), "{text}");
        assert_eq!((hits[0].matches[0].field, json!(hits[0].matches[0].level)), ("given", json!(level)), "{text}");
    }
}

#[test]
fn an_identifier_does_not_match_an_initial() {
    let mut registry = Registry::default();
    feed_record(&mut registry, "1", &[(Field::Given, "M"), (Field::Family, "Whitlock")]);
    assert_eq!(registry.search("Whitlock Marisol", 10).unwrap().len(), 1);
    assert!(registry.search("Whitlock M582291", 10).unwrap().is_empty());
}
