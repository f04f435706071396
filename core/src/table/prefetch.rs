//! Fetching a large table's rows and values into the processor's cache before they are read.

use prefetch_index::prefetch_index;

use super::{Row, Table};
use crate::schema::attribute::Attribute;
use crate::util::bits::{collect_bits, iter_set_bits};

/// A dictionary of fewer values mostly stays in the processor's cache.
const MIN_PREFETCHED_VALUES: usize = 1 << 14;

impl Table {
    /// A row, for a loop over all rows. Later rows' entries are prefetched, and their texts if `reads_texts`.
    #[inline]
    pub(crate) fn get_row_in_sequence(&self, row: usize, reads_texts: bool) -> Row<'_> {
        let get_row = |distance: usize| self.row((row + distance).min(self.len() - 1) as u32);
        get_row(8).prefetch_entries();
        if reads_texts {
            get_row(4).prefetch_texts();
        }
        get_row(0)
    }

    /// Notes the columns whose values are worth prefetching.
    pub(super) fn find_large_columns(&mut self) {
        self.large_columns = collect_bits(&self.dictionaries, |it| it.len() >= MIN_PREFETCHED_VALUES);
    }

    pub(crate) fn is_large_column(&self, column_index: usize) -> bool {
        self.large_columns >> column_index & 1 == 1
    }

    /// Prefetches for a loop, one step of indirection at a time. `get_rows` gives the rows that many iterations ahead.
    #[inline]
    pub(crate) fn prefetch_ahead<I: Iterator<Item = u32>>(&self, get_rows: impl Fn(usize) -> I) {
        if self.large_columns != 0 {
            get_rows(3).for_each(|row| self.prefetch_cells(row));
            get_rows(2).for_each(|row| self.row(row).prefetch_entries());
            get_rows(1).for_each(|row| self.row(row).prefetch_texts());
        }
    }

    /// Starts to fetch a row's cells into the processor's cache.
    #[inline]
    pub(crate) fn prefetch_cells(&self, row: u32) {
        let start = row as usize * self.width();
        for index in [start, start + self.width() / 2, start + self.width() - 1] {
            prefetch_index(&self.cells, index);
        }
    }
}

impl Row<'_> {
    /// Starts to fetch a cell's dictionary entry into the processor's cache.
    #[inline(always)]
    pub(crate) fn prefetch_entry(self, column_index: usize) {
        self.table.dictionaries[column_index].prefetch_entry(self.cells[column_index]);
    }

    /// Likewise its text. This reads the entry.
    #[inline(always)]
    pub(crate) fn prefetch_text(self, column_index: usize) {
        self.table.dictionaries[column_index].prefetch_text(self.cells[column_index]);
    }

    #[inline(always)]
    pub(crate) fn prefetch_names(self) {
        self.prefetch_entry(Attribute::Given as usize);
        self.prefetch_entry(Attribute::Family as usize);
    }

    #[inline]
    fn prefetch_entries(self) {
        iter_set_bits(self.table.large_columns).for_each(|column_index| self.prefetch_entry(column_index));
    }

    #[inline]
    fn prefetch_texts(self) {
        iter_set_bits(self.table.large_columns).for_each(|column_index| self.prefetch_text(column_index));
    }
}
