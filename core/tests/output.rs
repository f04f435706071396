//! Agreement and masking of displayed values.

use samepatient::output::agreement::{Agreement, compare_cells, compare_fields};
use samepatient::output::mask::format_review_cell;
use samepatient::schema::columns::Role;
use samepatient::{Field, Record};

#[test]
fn cells_agree_by_their_normalized_values() {
    for (field, left, right, expected) in [
        (Field::Street, "107 Ramos Lane", "107 RAMOS LN", Agreement::Same),
        (Field::Given, "Ana", "Anna", Agreement::Differs),
        (Field::Given, "Ana", " ", Agreement::Unknown),
        (Field::Ssn, "999-99-9999", "999-99-9999", Agreement::Unknown),
        (Field::BirthDate, "1990-01-13", "01/13/1990", Agreement::Same),
        (Field::BirthDate, "03/04/1980", "04/03/1980", Agreement::Differs),
        (Field::BirthDate, "1990-02-13", "1990-02-31", Agreement::Differs),
        (Field::BirthMonth, "3", "4", Agreement::Differs),
    ] {
        assert_eq!(compare_cells(&Role::Field(field), left, right), expected, "{left} and {right}");
        assert_eq!(compare_cells(&Role::Field(field), right, left), expected, "{right} and {left}");
    }
}

#[test]
fn mrns_are_compared_only_within_a_source() {
    let build_record = |source, mrn| Record::from_iter([(Field::Source, source), (Field::Mrn, mrn)]);
    let clinic = build_record("clinic", "418207");
    assert_eq!(compare_fields(&clinic, &build_record("clinic", "418270"), &[Field::Mrn]), Agreement::Differs);
    assert_eq!(compare_fields(&clinic, &build_record("lab", "418207"), &[Field::Mrn]), Agreement::Unknown);
}

#[test]
fn a_review_cell_masks_every_identifier_except_an_mrn() {
    assert_eq!(format_review_cell(&Role::Field(Field::Ssn), "214583307\u{1f}412735580"), "***307; ***580");
    assert_eq!(format_review_cell(&Role::Field(Field::Mrn), " 418207"), "418207");
    let entry = r#"{"ssn":"214583307","use":"former"}"#;
    assert!(!format_review_cell(&Role::Field(Field::IdentifierEntries), entry).contains("2145"));
}
