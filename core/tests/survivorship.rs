//! Which values survive into a golden record.

use samepatient::survivorship::{Policy, golden_table};
use samepatient::{ErrorKind, Frame, Record};
use serde_json::{Value, json};

/// The golden record of one patient, as `field: [value, id of its record]`. The rows' order must not matter.
fn build_golden_record(records: Value, policy: Value) -> Value {
    let mut records: Vec<Record> = serde_json::from_value(records).expect("valid records");
    let policy: Policy = serde_json::from_value(policy).expect("a valid policy");
    let mut choose = || {
        records.reverse();
        let frame = Frame::from_records(&records, None);
        let table = golden_table(&frame, &vec![7; records.len()], &policy).expect("a golden record");
        let values = table.columns.iter().filter_map(|chosen| {
            let (column, row) = (&frame.columns[chosen.column], chosen.rows[0]? as usize);
            Some((column.name.clone(), json!([column.cells.get(row), records[row].get(samepatient::Field::Id)])))
        });
        Value::Object(values.collect())
    };
    let first = choose();
    assert_eq!(first, choose());
    first
}

fn make_two_visits() -> Value {
    json!([
        {"id": "a", "source": "clinic", "given": "Katherine", "phone": "617-402-7718", "updated_at": "2019-05-01"},
        {"id": "b", "source": "lab", "given": "Kathy", "updated_at": "3/14/2024 9:30 AM"},
    ])
}

#[test]
fn the_most_recent_value_survives_and_a_blank_erases_nothing() {
    assert_eq!(
        build_golden_record(make_two_visits(), json!({})),
        json!({"given": ["Kathy", "b"], "phone": ["617-402-7718", "a"]})
    );
}

#[test]
fn a_field_can_have_its_own_rule() {
    assert_eq!(
        build_golden_record(make_two_visits(), json!({"fields": {"given": "longest"}}))["given"],
        json!(["Katherine", "a"])
    );
    let policy = json!({"default": "source_priority", "source_priority": ["clinic"]});
    assert_eq!(build_golden_record(make_two_visits(), policy)["given"], json!(["Katherine", "a"]));
}

#[test]
fn an_address_survives_as_a_whole() {
    let records = json!([
        {"id": "a", "street": "418 Larkspur Ave", "street2": "Apt 2", "city": "Boston", "updated_at": "2019-01-01"},
        {"id": "b", "street": "7 Quarry Rd", "postal_code": "02143", "updated_at": "2022-01-01"},
        {"id": "c", "state": "MA", "updated_at": "2024-01-01"},
    ]);
    assert_eq!(
        build_golden_record(records, json!({})),
        json!({"street": ["7 Quarry Rd", "b"], "postal_code": ["02143", "b"]})
    );
}

#[test]
fn placeholders_and_parts_lose_to_older_whole_values() {
    let records = json!([
        {"id": "a", "given": "Emma", "family": "Pruitt", "birth_date": "2020-02-03", "updated_at": "2020-06-01"},
        {"id": "b", "given": "Baby Girl", "birth_date": "2020", "ssn": "999-99-9999", "updated_at": "2021-01-01"},
        {"id": "c", "given": "Jane", "family": "Doe", "birth_date": "1900-01-01", "updated_at": "2022-01-01"},
    ]);
    let expected = json!({"given": ["Emma", "a"], "family": ["Pruitt", "a"], "birth_date": ["2020-02-03", "a"]});
    assert_eq!(build_golden_record(records, json!({})), expected);
}

#[test]
fn without_dates_the_value_that_most_records_have_survives() {
    let records =
        json!([{"id": "a", "family": "Nguyen"}, {"id": "b", "family": "NGUYEN"}, {"id": "c", "family": "Nguyenn"}]);
    assert_eq!(build_golden_record(records, json!({}))["family"][0].as_str().unwrap().to_uppercase(), "NGUYEN");
}

#[test]
fn patients_come_in_the_order_of_their_first_rows() {
    let frame = Frame::from_records(&vec![Record::default(); 4], None);
    let table = golden_table(&frame, &[9, 3, 9, 5], &Policy::default()).unwrap();
    assert_eq!((table.first_rows, table.sizes), (vec![0, 1, 3], vec![2, 1, 1]));
}

#[test]
fn a_policy_that_cannot_be_followed_is_refused() {
    for policy in [
        json!({"fields": {"city": "longest"}}),
        json!({"fields": {"nmae": "longest"}}),
        json!({"default": "source_priority"}),
    ] {
        let policy: Policy = serde_json::from_value(policy).unwrap();
        assert_eq!(policy.validate().unwrap_err().kind, ErrorKind::InvalidInput);
    }
}
