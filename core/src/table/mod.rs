//! Normalized records as rows of interned values, with the frequency of each value.
//!
//! A table is protected health information; a [`Model`](crate::model::Model) is not.

mod columns;
mod dictionary;
mod group;
mod holders;
mod id_index;
mod ingest;
mod memo;
mod name_layout;
mod prefetch;
mod quality;
mod reader;
mod row;
mod select;
mod staging;
mod stored;
mod value;

pub(crate) use dictionary::Dictionary;
pub(crate) use group::Group;
pub(crate) use ingest::get_unnamed_source;
pub use name_layout::apply_name_order;
pub(crate) use name_layout::rewrite_record;
pub use quality::{ColumnQuality, Quality};
pub use row::{Row, Values};
pub(crate) use stored::StoredColumn;
pub use value::Value;
pub(crate) use value::get_letter_bits;

use crate::normalize::Normalized;
use crate::schema::attribute::Attribute;
pub(crate) use crate::schema::attribute::FIRST_EXTRA;
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// A cell with no value.
pub(crate) const EMPTY: u32 = u32::MAX;
/// Marks a cell that points into a list of several values: a length, then that many ids.
const LIST: u32 = 1 << 31;

/// Normalized records, and how often each value occurs among them.
#[derive(Clone)]
pub struct Table {
    extras: Vec<String>,
    dictionaries: Vec<Dictionary>,
    cells: Vec<u32>,
    lists: Vec<u32>,
    population: u32,
    /// In a batch, one bit for each column whose dictionary exceeds the processor's cache.
    large_columns: u64,
}

impl Table {
    /// An empty table. `extras` must be those of the model that will score it, in its order.
    pub fn new(extras: Vec<String>) -> Self {
        let dictionaries = (0..FIRST_EXTRA + extras.len()).map(Dictionary::new).collect();
        Self { extras, dictionaries, cells: Vec::new(), lists: Vec::new(), population: 0, large_columns: 0 }
    }

    /// The number of rows, retired ones included.
    pub fn len(&self) -> usize {
        self.cells.len() / self.width()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// The extra columns, in the order of their column indexes.
    pub fn extras(&self) -> &[String] {
        &self.extras
    }

    /// One row. Panics if there is no such row.
    #[inline]
    pub fn row(&self, row: u32) -> Row<'_> {
        Row { table: self, cells: &self.cells[row as usize * self.width()..][..self.width()], lists: &self.lists }
    }

    /// Adds a record, counts its values, and returns its row.
    pub fn push(&mut self, record: &Normalized) -> u32 {
        let row = self.len() as u32;
        self.cells.resize(self.cells.len() + self.width(), EMPTY);
        self.population += 1;
        for (attribute, text) in record.iter() {
            self.add_text(row, attribute as usize, text);
        }
        for (name, text) in record.extras() {
            if let Some(extra) = self.extras.iter().position(|held| held == name) {
                self.add_text(row, FIRST_EXTRA + extra, text);
            }
        }
        self.add_holder(row);
        row
    }

    /// Takes a row out of the frequencies. It can still be read. Retire a row only once.
    pub fn retire(&mut self, row: u32) {
        self.population = self.population.saturating_sub(1);
        for column_index in 0..self.width() {
            self.uncount(row, column_index);
        }
    }

    /// A table whose one row, row 0, is `record`, with the frequencies it would have here.
    pub fn probe(&self, record: &Normalized) -> Self {
        let mut probe = Self::new(self.extras.clone());
        probe.push(record);
        probe.population += self.population;
        for (own, known) in probe.dictionaries.iter_mut().zip(&self.dictionaries) {
            for id in 0..own.len() as u32 {
                if let Some(found) = known.find(own.value(id).text()) {
                    *own.count_mut(id) += known.value(found).count();
                    *own.holders_mut(id) |= known.value(found).entry.holders;
                }
            }
        }
        probe
    }

    /// Every distinct value of an attribute.
    pub fn values(&self, attribute: Attribute) -> impl Iterator<Item = Value<'_>> {
        self.dictionaries[attribute as usize].values()
    }

    pub(crate) fn column_values(&self, column_index: usize) -> impl Iterator<Item = Value<'_>> {
        self.dictionaries[column_index].values()
    }

    /// The number of rows that frequencies are counted over.
    pub fn population(&self) -> u32 {
        self.population
    }

    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.dictionaries.len()
    }

    /// Whether any row has a value in a column.
    pub(crate) fn uses(&self, column_index: usize) -> bool {
        self.dictionaries.get(column_index).is_some_and(|dictionary| dictionary.len() > 0)
    }

    /// Empties a row's cell.
    pub(crate) fn clear(&mut self, row: u32, column_index: usize) {
        self.uncount(row, column_index);
        let width = self.width();
        self.cells[row as usize * width + column_index] = EMPTY;
    }

    fn uncount(&mut self, row: u32, column_index: usize) {
        for &id in row::ids(&self.cells[row as usize * self.dictionaries.len() + column_index], &self.lists) {
            let count = self.dictionaries[column_index].count_mut(id);
            *count = count.saturating_sub(1);
        }
    }

    fn add_text(&mut self, row: u32, column_index: usize, text: &str) {
        let id = self.dictionaries[column_index].intern(text);
        self.add(row, column_index, id);
    }

    fn add(&mut self, row: u32, column_index: usize, id: u32) {
        let cell = &mut self.cells[row as usize * self.dictionaries.len() + column_index];
        if add_to_cell(cell, &mut self.lists, id) {
            *self.dictionaries[column_index].count_mut(id) += 1;
        }
    }
}

/// Adds a value to a cell, unless the cell has it or is full. Says whether it did.
fn add_to_cell(cell: &mut u32, lists: &mut Vec<u32>, id: u32) -> bool {
    if *cell == EMPTY {
        *cell = id;
        return true;
    }
    let held = row::ids(cell, lists);
    let (length, start) = (held.len(), (*cell & !LIST) as usize);
    if held.contains(&id) || length >= MAX_VALUES_IN_FIELD {
        return false;
    }
    if length > 1 && start + 1 + length == lists.len() {
        lists[start] += 1;
    } else {
        let moved = LIST | lists.len() as u32;
        lists.push(length as u32 + 1);
        if length == 1 {
            lists.push(*cell);
        } else {
            lists.extend_from_within(start + 1..start + 1 + length);
        }
        *cell = moved;
    }
    lists.push(id);
    true
}
