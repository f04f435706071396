//! How a roster reads a single record.

use super::PATIENT_COLUMN;
use crate::input::record::ReadOptions;
use crate::schema::columns::recognize;
use crate::schema::field::Field;
use crate::score::Scorer;

/// The options for a record with these keys, given those that a roster's table was read with.
///
/// A form seldom has a table's column names, so `columns` applies only where the record uses them. A
/// [`PATIENT_COLUMN`] beside another id is read as an extra, which is where [`Roster::add`](super::Roster::add) looks.
pub fn get_record_options(table_options: &ReadOptions, scorer: &Scorer, keys: &[&str]) -> ReadOptions {
    let mut options = table_options.clone();
    options.columns.retain(|(_, names)| names.is_empty() || names.iter().any(|name| keys.contains(&name.as_str())));
    options.extra.extend_from_slice(scorer.extras());
    if keys.contains(&PATIENT_COLUMN) {
        let is_id = |key: &&str| *key != PATIENT_COLUMN && recognize(key) == Some(Field::Id);
        let is_mapped = options.columns.iter().any(|(_, names)| names.iter().any(|name| name == PATIENT_COLUMN));
        if !is_mapped && (options.is_mapped(Field::Id) || keys.iter().any(is_id)) {
            options.extra.push(PATIENT_COLUMN.to_owned());
        }
    }
    options
}
