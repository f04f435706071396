//! A hash index over a column of ids.

use pyo3::prelude::*;
use samepatient::Cells;
use samepatient::util::hash::hash_bytes;

use crate::text::Text;

const NO_ROW: u32 = u32::MAX;

/// Finds the rows that hold a value, ignoring surrounding whitespace. Each bucket is a linked list of rows.
#[pyclass(frozen, module = "samepatient._native")]
struct RowIndex {
    column: Text,
    first_rows: Vec<u32>,
    next_rows: Vec<u32>,
}

fn get_bucket(value: &str, bucket_count: usize) -> usize {
    hash_bytes(value.as_bytes()) as usize & (bucket_count - 1)
}

#[pymethods]
impl RowIndex {
    #[new]
    fn new(column: Text) -> Self {
        let (mut first_rows, mut next_rows) = (vec![NO_ROW; column.rows().next_power_of_two()], Vec::new());
        for (row, cell) in (0..).zip(column.cells()) {
            let bucket = get_bucket(cell.unwrap_or_default().trim(), first_rows.len());
            next_rows.push(std::mem::replace(&mut first_rows[bucket], row));
        }
        Self { column, first_rows, next_rows }
    }

    /// The rows that hold `value`, in ascending order.
    fn find_rows(&self, value: &str) -> Vec<u32> {
        let (mut rows, mut row) = (Vec::new(), self.first_rows[get_bucket(value, self.first_rows.len())]);
        while row != NO_ROW {
            rows.extend((self.column.get(row as usize).trim() == value).then_some(row));
            row = self.next_rows[row as usize];
        }
        rows.reverse();
        rows
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RowIndex>()
}
