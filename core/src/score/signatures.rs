//! The signatures of a table's rows.

use prefetch_index::prefetch_index;

use super::Scorer;
use super::signature::Signature;
use crate::table::Table;
use crate::util::parallel;

/// Chunks fit the memory that earlier stages freed. One allocation would take new pages, and raise a job's peak.
const ROWS_PER_CHUNK: usize = 1 << 12;

/// One signature for each row.
#[derive(Default)]
pub(crate) struct Signatures(Vec<Vec<Signature>>);

impl Signatures {
    pub fn new(scorer: &Scorer, table: &Table) -> Self {
        let sign_row = |row| Signature::new(table.get_row_in_sequence(row, true), &scorer.model().birth_dates);
        Self(parallel::map_ranges(table.len(), ROWS_PER_CHUNK, |rows| rows.map(sign_row).collect()))
    }

    #[inline(always)]
    pub fn get(&self, row: u32) -> &Signature {
        &self.0[row as usize / ROWS_PER_CHUNK][row as usize % ROWS_PER_CHUNK]
    }

    #[inline(always)]
    pub fn prefetch(&self, row: u32) {
        prefetch_index(&self.0[row as usize / ROWS_PER_CHUNK], row as usize % ROWS_PER_CHUNK);
    }
}
