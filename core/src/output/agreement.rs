//! Whether two raw values agree, for showing a pair to a person. It has no effect on scores.

use serde::Serialize;

use crate::input::record::Record;
use crate::normalize::normalize;
use crate::schema::columns::Role;
use crate::schema::field::Field;

/// How two records' values of some fields relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Agreement {
    /// Equal after normalization, as `107 Ramos Lane` and `107 RAMOS LN` are.
    Same,
    /// Both are present and they differ.
    Differs,
    /// A value is missing or a placeholder, or the two are MRNs of different sources.
    Unknown,
}

/// Compares `fields`, which are shown together as one line, in two records.
///
/// ```
/// use samepatient::output::agreement::{Agreement, compare_fields};
/// use samepatient::{Field, Record};
///
/// let [left, right] = ["107 Ramos Lane", "107 RAMOS LN"].map(|street| Record::from_iter([(Field::Street, street)]));
/// assert_eq!(compare_fields(&left, &right, &[Field::Street]), Agreement::Same);
/// ```
pub fn compare_fields(left: &Record, right: &Record, fields: &[Field]) -> Agreement {
    if fields == [Field::Mrn] && left.get(Field::Source) != right.get(Field::Source) {
        return Agreement::Unknown;
    }
    let raw: [Record; 2] = [left, right].map(|record| record.iter().filter(|cell| fields.contains(&cell.0)).collect());
    let normalized = raw.each_ref().map(|record| normalize(record, None));
    let is_same = match normalized.each_ref().map(Record::is_empty) {
        // 03/04 and 04/03 normalize to the same two dates.
        [false, false] if normalized[0].values(Field::BirthDate).count() > 1 => raw[0] == raw[1],
        [false, false] => normalized[0] == normalized[1],
        // An impossible date is no evidence, but a reviewer should see the mistyped digit.
        [true, false] | [false, true] if fields.contains(&Field::BirthDate) && !raw.iter().any(Record::is_empty) => {
            false
        }
        _ => return Agreement::Unknown,
    };
    if is_same { Agreement::Same } else { Agreement::Differs }
}

/// Compares two cells of one column.
pub fn compare_cells(role: &Role, left: &str, right: &str) -> Agreement {
    let (left, right) = (left.trim(), right.trim());
    match role {
        _ if left.is_empty() || right.is_empty() => Agreement::Unknown,
        // A month or day alone does not normalize.
        Role::Field(field) if !matches!(field, Field::BirthMonth | Field::BirthDay | Field::UpdatedAt) => {
            let [left, right] = [left, right].map(|cell| Record::from_iter([(*field, cell)]));
            compare_fields(&left, &right, &[*field])
        }
        _ if left.to_lowercase() == right.to_lowercase() => Agreement::Same,
        _ => Agreement::Differs,
    }
}
