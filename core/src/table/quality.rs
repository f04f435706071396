//! Counts of the cells that could not be used.

use serde::{Deserialize, Serialize};

use super::{Table, Value};
use crate::model::BirthDates;
use crate::schema::field::Field;

/// The data quality of each column that was read.
pub type Quality = Vec<ColumnQuality>;

/// How one column was read, and how many of its cells were of no use.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ColumnQuality {
    /// The column's name in the table.
    pub column: String,
    /// The field it was read as, or `extra`.
    pub field: String,
    /// Empty cells.
    pub missing: u32,
    /// Cells that hold no valid value.
    pub invalid: u32,
    /// Cells that hold a placeholder such as "Unknown".
    pub placeholder: u32,
    /// Cells whose address, phone, email, identifier or birth date many different people hold, so that it is no evidence.
    pub over_shared: u32,
}

impl Table {
    /// Sets `over_shared` in the first column of each field, from the values that count as placeholders.
    pub(crate) fn count_placeholders(&self, birth_dates: &BirthDates, quality: &mut Quality) {
        let mut visited = Vec::new();
        for column in quality {
            let Some(attribute) = Field::from_name(&column.field).and_then(Field::attribute) else { continue };
            let is_placeholder = |value: &Value<'_>| value.is_placeholder_under(self.population(), birth_dates);
            if !visited.contains(&attribute) {
                column.over_shared = self.values(attribute).filter(is_placeholder).map(Value::count).sum();
                visited.push(attribute);
            }
        }
    }
}
