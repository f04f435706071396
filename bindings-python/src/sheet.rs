//! Layout detection for worksheets.

use pyo3::prelude::*;
use samepatient::Cells;
use samepatient::input::layout::{self, HEADER_SEARCH_ROWS, Header, Layout};

use crate::error::Result;
use crate::job;
use crate::text::Text;

/// A section's data rows, and the source column of each name.
type Section = (Vec<usize>, Vec<Option<usize>>);

#[pyfunction]
fn choose_sheet(sheets: Vec<(String, Vec<Vec<String>>)>, expected_names: Vec<String>) -> Result<usize> {
    Ok(layout::choose_sheet(&sheets, &expected_names)?)
}

/// The names, sections and notes of a sheet whose first row has the number `first_row_number`.
#[pyfunction]
fn detect_layout(
    py: Python<'_>,
    columns: Vec<Text>,
    expected_names: Vec<String>,
    first_row_number: usize,
) -> Result<(Vec<String>, Vec<Section>, Vec<String>)> {
    let row_count = columns.iter().map(Text::rows).min().unwrap_or(0);
    let get_row = |row| columns.iter().map(|column| column.get(row).to_owned()).collect();
    let header =
        Header::find(&(0..row_count.min(HEADER_SEARCH_ROWS)).map(get_row).collect::<Vec<_>>(), &expected_names)?;
    let describe_row = |row| format!("Row {}", first_row_number + row);
    let layout =
        job::run_detached(py, || Layout::detect(&header, &columns, header.row_index + 1..row_count, describe_row))?;
    let sections = layout.sections.into_iter().map(|section| (section.rows, section.source_columns));
    Ok((layout.names, sections.collect(), layout.notes))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("HEADER_SEARCH_ROWS", HEADER_SEARCH_ROWS)?;
    module.add_function(wrap_pyfunction!(choose_sheet, module)?)?;
    module.add_function(wrap_pyfunction!(detect_layout, module)?)
}
