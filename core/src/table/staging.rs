//! Cells that are normalized but not yet in a dictionary.

use std::ops::Range;

use super::reader::Task;
use super::value::hash_text;
use crate::normalize::{DateOrder, Normalizer, Outcome};
use crate::schema::attribute::Attribute;
use crate::schema::field::{Field, split_values};
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// The normalized values of some cells.
#[derive(Default)]
pub(super) struct Staged {
    normalizer: Normalizer,
    pub text: String,
    pub values: Vec<StagedValue>,
    pub cells: Vec<StagedCell>,
}

pub(super) struct StagedValue {
    pub column_index: u32,
    pub hash: u32,
    /// Its range in [`Staged::text`].
    pub range: Range<usize>,
}

pub(super) struct StagedCell {
    pub row: usize,
    /// Its range in [`Staged::values`].
    pub values: Range<usize>,
    pub outcome: Outcome,
}

impl Staged {
    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
        self.cells.clear();
    }

    /// Replaces the contents with the cells of `rows` that are not empty.
    pub fn read_rows(&mut self, task: &Task<'_>, rows: Range<usize>) -> &Self {
        self.clear();
        let (cells, sources) = task.get_cells(rows.clone(), task.field() == Some(Field::Mrn));
        for (start, group) in (0..).step_by(64).zip(cells.chunks(64)) {
            // Empty cells are unpredictable, so this does not branch on each.
            for index in iter_set_bits(collect_bits(group, |cell| !cell.is_empty())).map(|index| start + index) {
                let (row, get_cell) = (rows.start + index, |part| task.frame.get_cell(part, rows.start + index));
                if task.field().is_some_and(|field| self.normalizer.is_redundant(field, get_cell)) {
                    self.cells.push(StagedCell { row, values: 0..0, outcome: Outcome::Valid });
                    continue;
                }
                let source = sources.get(index).map(|source| source.trim()).filter(|source| !source.is_empty());
                self.push(task, row, cells[index], None, source.unwrap_or(task.unnamed_source));
            }
        }
        self
    }

    #[inline]
    pub fn push(&mut self, task: &Task<'_>, row: usize, cell: &str, order: Option<DateOrder>, source: &str) {
        let first = self.values.len();
        let mut emit = |column_index: usize, text: &str| {
            let start = self.text.len();
            if column_index == Attribute::Mrn as usize {
                self.text.push_str(source);
                self.text.push('|');
            }
            self.text.push_str(text);
            let (column_index, hash) = (column_index as u32, hash_text(&self.text[start..]));
            self.values.push(StagedValue { column_index, hash, range: start..self.text.len() });
        };
        let outcome = match task.field() {
            _ if cell.is_empty() => Outcome::Missing,
            Some(field) => {
                self.normalizer.cell(field, cell, order, &mut |attribute, text| emit(attribute as usize, text))
            }
            None => split_values(cell)
                .take(MAX_VALUES_IN_FIELD)
                .map(|value| self.normalizer.extra(value, &mut |text| emit(task.column_index, text)))
                .fold(Outcome::Missing, Outcome::or),
        };
        self.cells.push(StagedCell { row, values: first..self.values.len(), outcome });
    }
}
