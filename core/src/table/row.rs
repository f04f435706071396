//! A view of one row's values.

use super::{Dictionary, EMPTY, FIRST_EXTRA, LIST, Table, Value};
use crate::schema::attribute::Attribute;
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::hash;

/// The normalized values of one record, or of all the records of one patient.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) table: &'a Table,
    pub(super) cells: &'a [u32],
    pub(super) lists: &'a [u32],
}

/// The ids that a cell stands for.
#[inline(always)]
pub(super) fn ids<'a>(cell: &'a u32, lists: &'a [u32]) -> &'a [u32] {
    if *cell < LIST {
        std::slice::from_ref(cell)
    } else if *cell == EMPTY {
        &[]
    } else {
        let start = (*cell & !LIST) as usize;
        &lists[start + 1..][..lists[start] as usize]
    }
}

impl<'a> Row<'a> {
    /// The row's values of one attribute.
    #[inline(always)]
    pub fn values(self, attribute: Attribute) -> Values<'a> {
        self.column(attribute as usize)
    }

    /// Whether the row has a value of this attribute.
    #[inline(always)]
    pub fn has(self, attribute: Attribute) -> bool {
        self.has_column(attribute as usize)
    }

    #[inline(always)]
    pub(crate) fn has_column(self, column_index: usize) -> bool {
        self.cells.get(column_index).is_some_and(|&cell| cell != EMPTY)
    }

    #[inline(always)]
    pub(crate) fn has_several(self, column_index: usize) -> bool {
        (LIST..EMPTY).contains(&self.cells[column_index])
    }

    #[inline(always)]
    pub(crate) fn column(self, column_index: usize) -> Values<'a> {
        let dictionaries = &self.table.dictionaries;
        Values { ids: self.ids(column_index), dictionary: dictionaries.get(column_index).unwrap_or(&dictionaries[0]) }
    }

    /// Whether a row of the same table has one of this row's values in a column.
    #[inline(always)]
    pub(crate) fn shares_id(self, other: Self, column_index: usize) -> bool {
        let (own, theirs) = (self.cells[column_index], other.cells[column_index]);
        if own.max(theirs) < LIST || own.max(theirs) == EMPTY {
            return own == theirs && own != EMPTY;
        }
        self.ids(column_index).iter().any(|id| other.ids(column_index).contains(id))
    }

    /// A column's ids, which mean something only within one table.
    #[inline(always)]
    pub(crate) fn ids(self, column_index: usize) -> &'a [u32] {
        self.cells.get(column_index).map_or(&[], |cell| ids(cell, self.lists))
    }

    #[inline(always)]
    pub(crate) fn population(self) -> u32 {
        self.table.population
    }

    pub(crate) fn width(self) -> usize {
        self.cells.len()
    }

    /// Whether a row of the same table has the same single value in a column, or likewise none.
    #[inline(always)]
    pub(crate) fn has_same_cell(self, other: Self, column_index: usize) -> bool {
        self.cells[column_index] == other.cells[column_index]
    }

    /// One bit for each column that has a value. Which they are is unpredictable, so it does not branch on each.
    #[inline]
    pub(crate) fn find_filled_columns(self) -> u64 {
        // A fixed length lets the compiler compare several cells at a time.
        let (attributes, extras) = self.cells.split_at(FIRST_EXTRA);
        let find_filled = |cells| collect_bits(cells, |&cell| cell != EMPTY);
        find_filled(attributes) | find_filled(extras) << FIRST_EXTRA
    }

    /// A hash of every value, the same in any table.
    pub(crate) fn content_hash(self) -> u64 {
        let mut content = 0;
        for column_index in iter_set_bits(self.find_filled_columns()) {
            for value in self.column(column_index) {
                content = hash::combine(content, (column_index as u64) << 32 | u64::from(value.hash()));
            }
        }
        content
    }

    /// Whether a row of the same table holds the same values.
    pub(crate) fn same_content(self, other: Self) -> bool {
        // `==` would call memcmp, which is very slow on an empty slice on some processors.
        (0..self.cells.len()).all(|column_index| self.ids(column_index).iter().eq(other.ids(column_index)))
    }
}

/// The values that a row holds for one attribute.
#[derive(Clone)]
pub struct Values<'a> {
    ids: &'a [u32],
    dictionary: &'a Dictionary,
}

impl<'a> Iterator for Values<'a> {
    type Item = Value<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Value<'a>> {
        let (&id, rest) = self.ids.split_first()?;
        self.ids = rest;
        Some(self.dictionary.value(id))
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.ids.len(), Some(self.ids.len()))
    }
}

impl ExactSizeIterator for Values<'_> {}

impl<'a> Values<'a> {
    /// The first pair of one of these values and one of `others` that passes `test`.
    #[inline(always)]
    pub(crate) fn find_pair(
        &self,
        others: &Values<'a>,
        mut test: impl FnMut(Value<'a>, Value<'a>) -> bool,
    ) -> Option<(Value<'a>, Value<'a>)> {
        for a in self.clone() {
            for b in others.clone() {
                if test(a, b) {
                    return Some((a, b));
                }
            }
        }
        None
    }

    #[inline(always)]
    pub(crate) fn any_pair(&self, others: &Values<'a>, test: impl FnMut(Value<'a>, Value<'a>) -> bool) -> bool {
        self.find_pair(others, test).is_some()
    }
}
