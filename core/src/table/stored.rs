//! One column of a table in a form that can be stored, and read back without normalizing again.

use serde::{Deserialize, Serialize};

use super::{EMPTY, FIRST_EXTRA, Table, add_to_cell};
use crate::schema::attribute::Attribute;
use crate::util::limits::MAX_VALUE_BYTES;

/// In `codes`, a row that has no value.
const NO_VALUE: u32 = 0;
/// In `codes`, the next value of `text`. A number above this is a value met before, counted from two.
const NEW_VALUE: u32 = 1;

/// The values of one attribute or extra column, for each of some rows.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredColumn {
    /// The attribute's name, or the extra column's.
    name: String,
    is_extra: bool,
    /// The distinct values in the order that rows first use them.
    text: String,
    lengths: Vec<u32>,
    /// Each row's values, doubled, plus one where the row has another.
    codes: Vec<u32>,
}

impl Table {
    /// A column of these rows, or None if none of them has a value in it.
    pub(crate) fn store_column(&self, column_index: usize, rows: &[u32]) -> Option<StoredColumn> {
        let dictionary = &self.dictionaries[column_index];
        let name = Attribute::ALL
            .get(column_index)
            .map_or_else(|| &*self.extras[column_index - FIRST_EXTRA], |known| known.name());
        let (mut text, mut lengths, mut codes) = (String::new(), Vec::new(), Vec::with_capacity(rows.len()));
        let mut code_of_id = vec![NEW_VALUE; dictionary.len()];
        for &row in rows {
            let ids = self.row(row).ids(column_index);
            if ids.is_empty() {
                codes.push(NO_VALUE);
            }
            for (index, &id) in ids.iter().enumerate() {
                let code = &mut code_of_id[id as usize];
                codes.push(*code << 1 | u32::from(index + 1 < ids.len()));
                if *code == NEW_VALUE {
                    text.push_str(dictionary.value(id).text());
                    lengths.push(dictionary.value(id).bytes() as u32);
                    *code += lengths.len() as u32;
                }
            }
        }
        let is_extra = column_index >= FIRST_EXTRA;
        (!lengths.is_empty()).then(|| StoredColumn { name: name.to_owned(), is_extra, text, lengths, codes })
    }

    /// Adds a row from its columns and values, each with its count among `population` rows that lie elsewhere.
    #[cfg(feature = "shard")]
    pub(crate) fn push_counted<'a>(
        &mut self,
        values: impl Iterator<Item = (usize, &'a str, u32, u64)>,
        population: u32,
    ) {
        let row = self.len() as u32;
        self.cells.resize(self.cells.len() + self.width(), EMPTY);
        self.population = population;
        for (column_index, text, count, holders) in values {
            let id = self.dictionaries[column_index].intern(text);
            self.add(row, column_index, id);
            *self.dictionaries[column_index].count_mut(id) = count;
            *self.dictionaries[column_index].holders_mut(id) = holders;
        }
    }

    /// A table of rows with no values, for [`Table::restore_column`] to fill.
    pub(crate) fn blank(extras: Vec<String>, rows: u32) -> Self {
        let mut table = Self::new(extras);
        table.cells = vec![EMPTY; rows as usize * table.width()];
        table.population = rows;
        table
    }

    /// Fills an empty column. None if `stored` is not what [`Table::store_column`] makes for this many rows.
    pub(crate) fn restore_column(&mut self, stored: &StoredColumn) -> Option<()> {
        let column_index = match stored.is_extra {
            true => FIRST_EXTRA + self.extras.iter().position(|extra| *extra == stored.name)?,
            false => Attribute::ALL.iter().position(|attribute| attribute.name() == stored.name)?,
        };
        let dictionary = &mut self.dictionaries[column_index];
        dictionary.reserve(stored.lengths.len(), stored.text.len());
        let mut rest = stored.text.as_str();
        for (id, &length) in stored.lengths.iter().enumerate() {
            let (text, after) = rest.split_at_checked(length as usize)?;
            rest = after;
            (is_normalized(dictionary.attribute, text) && dictionary.intern(text) as usize == id).then_some(())?;
        }

        // Counting apart keeps the loop within the cache.
        let mut counts = vec![0_u32; stored.lengths.len()];
        let (rows, width, mut row, mut met) = (self.len(), self.width(), 0, 0);
        for &code in &stored.codes {
            if code != NO_VALUE {
                met += u32::from(code >> 1 == NEW_VALUE);
                let id = if code >> 1 == NEW_VALUE { met - 1 } else { (code >> 1).checked_sub(2)? };
                let (cell, count) = (self.cells.get_mut(row * width + column_index)?, counts.get_mut(id as usize)?);
                if *cell == EMPTY {
                    (*cell, *count) = (id, *count + 1);
                } else {
                    *count += u32::from(add_to_cell(cell, &mut self.lists, id));
                }
            }
            row = rows.min(row) + 1 - (code & 1) as usize;
        }
        for (id, count) in (0..).zip(counts) {
            *self.dictionaries[column_index].count_mut(id) = count;
        }
        (row == rows).then_some(())
    }
}

/// What comparisons take for granted about a value, since the normalizers see to it.
fn is_normalized(attribute: Option<Attribute>, text: &str) -> bool {
    let digits = || text.bytes().take_while(u8::is_ascii_digit).count();
    match attribute {
        Some(Attribute::BirthDate | Attribute::DeathDate) => {
            matches!((digits(), &text[digits()..]), (4 | 6 | 8, "") | (8, "?"))
        }
        Some(Attribute::Ssn) => digits() == text.len() && matches!(text.len(), 4 | 9),
        // An MRN begins with its source, which may be of any length.
        Some(Attribute::Mrn) => !text.is_empty(),
        _ => (1..=32 * MAX_VALUE_BYTES).contains(&text.len()),
    }
}
