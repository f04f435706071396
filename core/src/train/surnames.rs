//! Learning whether a table's family names are surnames at all.

use crate::schema::attribute::Attribute::{Family, Given};
use crate::table::{Table, Value};
use crate::util::hash::Map;

/// Where surnames are inherited, under a twentieth of people have one that is commoner as a given name.
const MAX_GIVEN_NAME_SHARE: f64 = 0.1;

/// Rows read. They are in order of birth date, so an even step samples all ages.
const SAMPLE_ROWS: usize = 5000;

/// Whether many rows have two names that the table shows more often as given names.
pub(super) fn has_unreliable_surnames(table: &Table) -> bool {
    let [given_counts, family_counts]: [Map<u32, u32>; 2] =
        [Given, Family].map(|name| table.values(name).map(|value| (value.hash(), value.count())).collect());
    let is_given_name = |name: Value<'_>| given_counts.get(&name.hash()) > family_counts.get(&name.hash());
    let rows = (0..table.len() as u32).step_by(table.len() / SAMPLE_ROWS + 1).map(|row| table.row(row));
    let names = rows.filter_map(|row| row.values(Given).next().zip(row.values(Family).next()));
    // A row whose given name is a family name too merely has the two in each other's columns.
    let flags: Vec<bool> = names.map(|(given, family)| is_given_name(given) && is_given_name(family)).collect();
    flags.iter().filter(|&&flag| flag).count() as f64 > MAX_GIVEN_NAME_SHARE * flags.len() as f64
}
