//! Moving cells between a table's rows and separate columns, for work that goes through one column at a time.

use super::{EMPTY, Table};
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::parallel;

/// Rows that stay in the processor's cache while each column takes its turn.
const ROWS_PER_TASK: usize = 1 << 10;

/// How many rows ahead a row's cells are prefetched.
const PREFETCH_DISTANCE: usize = 64;

/// A column's index, and a cell for each row.
pub(super) type CellColumn = (usize, Vec<u32>);

impl Table {
    /// Copies some columns of the rows that `get_row` gives for `0..row_count`. An index may repeat.
    pub(super) fn gather_columns(
        &self,
        column_indexes: impl Iterator<Item = usize>,
        row_count: usize,
        get_row: impl Fn(usize) -> u32 + Sync,
    ) -> Vec<CellColumn> {
        let mut columns: Vec<CellColumn> = column_indexes.map(|index| (index, vec![0; row_count])).collect();
        let mut chunks: Vec<_> =
            columns.iter_mut().map(|(index, cells)| (*index, cells.chunks_mut(ROWS_PER_TASK))).collect();
        let tasks = parallel::split_range(0..row_count, ROWS_PER_TASK).map(|indexes| {
            (
                indexes,
                chunks.iter_mut().filter_map(|(index, chunks)| Some((*index, chunks.next()?))).collect::<Vec<_>>(),
            )
        });
        parallel::map(tasks.collect(), |(indexes, mut outputs)| {
            for (position, index) in indexes.enumerate() {
                self.prefetch_cells(get_row((index + PREFETCH_DISTANCE).min(row_count - 1)));
                let cells = self.row(get_row(index)).cells;
                outputs.iter_mut().for_each(|(column_index, output)| output[position] = cells[*column_index]);
            }
        });
        columns
    }

    /// Writes columns into the first rows. With `clears_others`, every other cell is emptied.
    pub(super) fn scatter_columns(&mut self, columns: &[CellColumn], clears_others: bool) {
        let width = self.width();
        parallel::map(self.cells.chunks_mut(width * ROWS_PER_TASK).enumerate().collect(), |(task, cells)| {
            if clears_others {
                cells.fill(EMPTY);
            }
            for (column_index, column) in columns {
                for (row, &cell) in
                    cells.chunks_exact_mut(width).zip(column.get(task * ROWS_PER_TASK..).unwrap_or_default())
                {
                    row[*column_index] = cell;
                }
            }
        });
    }

    /// Maps the ids of some columns, each through its own table. Cells with no value or several get the two markers.
    pub(crate) fn map_ids(&self, tables: Vec<(usize, Vec<u32>)>, empty: u32, several: u32) -> Vec<Vec<u32>> {
        let columns = self.gather_columns(tables.iter().map(|table| table.0), self.len(), |row| row as u32);
        parallel::map(columns.into_iter().zip(tables).collect(), |((_, mut cells), (_, mut table))| {
            let id_count = table.len();
            table.extend([several, empty]);
            cells
                .iter_mut()
                .for_each(|cell| *cell = table[(*cell as usize).min(id_count) + usize::from(*cell == EMPTY)]);
            cells
        })
    }
}

/// Visits each cell that is not empty, with its row. Which they are is unpredictable, so it does not branch on each.
#[inline(always)]
pub(super) fn for_each_filled_cell(cells: &mut [u32], mut visit: impl FnMut(usize, &mut u32)) {
    for (start, cells) in (0..).step_by(64).zip(cells.chunks_mut(64)) {
        iter_set_bits(collect_bits(cells, |&cell| cell != EMPTY))
            .for_each(|index| visit(start + index, &mut cells[index]));
    }
}
