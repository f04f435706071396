//! Keeping patients' values out of a summary when they were read as column names.
//!
//! That happens when JSON objects are keyed by a value, and when a header has lost its line break.

/// The number of rows from which a column's sparsity is judged.
pub const COLUMN_SAMPLE_ROWS: usize = 200;

/// A column that at most one in this many sampled rows fills may be named by one row's value.
const SPARSE_RATIO: usize = 50;

/// A name with this many digits may be a date, a phone number or an identifier.
const MIN_VALUE_DIGITS: usize = 3;

/// The names of unread columns, with `None` for each that could be a patient's value.
///
/// Each column comes with the number of `row_count` sampled rows that fill it.
pub fn redact_column_names<'a>(columns: &[(&'a str, usize)], row_count: usize) -> Vec<Option<&'a str>> {
    let max_sparse_count = if row_count > 1 { (row_count / SPARSE_RATIO).max(1) } else { 0 };
    // Without its line break, the header's last name runs into the first row, whose other values name empty columns.
    let empty_count = columns.iter().rev().take_while(|column| column.1 == 0).count();
    let fused_index = columns.len().checked_sub(empty_count + 1).filter(|_| empty_count > 1);
    let redact = |(index, &(name, filled_count)): (usize, &(&'a str, usize))| {
        let looks_like_value =
            name.contains('@') || name.chars().filter(|it| it.is_numeric()).count() >= MIN_VALUE_DIGITS;
        (!looks_like_value && filled_count > max_sparse_count && Some(index) != fused_index).then_some(name)
    };
    columns.iter().enumerate().map(redact).collect()
}
