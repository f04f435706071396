//! Delimited text in and out. Python owns the files.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use samepatient::input::layout;
use samepatient::output::spreadsheet;
use samepatient::util::parallel;

use crate::error::{Result, invalid};
use crate::job;
use crate::text::{Chunk, Text};

const ROWS_PER_TASK: usize = 8192;

/// Converts text with or without a byte order mark to UTF-8 without one. `None` if it is malformed.
#[pyfunction]
fn to_utf8<'py>(data: &Bound<'py, PyBytes>) -> Option<Bound<'py, PyBytes>> {
    match encoding_rs::UTF_8.decode(data.as_bytes()) {
        (_, _, true) => None,
        (Cow::Borrowed(text), ..) if text.len() == data.as_bytes().len() => Some(data.clone()),
        (text, ..) => Some(PyBytes::new(data.py(), text.as_bytes())),
    }
}

/// The column names, the columns and the notes of UTF-8 delimited text.
#[pyfunction]
fn read_delimited(
    py: Python<'_>,
    data: PyBackedBytes,
    expected_names: Vec<String>,
) -> Result<(Vec<String>, Vec<Text>, Vec<String>)> {
    job::run(py, None, move |_| {
        let text = str::from_utf8(&data).map_err(|_| invalid("It is not UTF-8 text."))?;
        let table = layout::read_delimited(text, &expected_names)?;
        let columns = table.columns.into_iter().map(|column| Text::from_chunks([Chunk::Owned(column)]));
        Ok((table.names, columns.collect(), table.notes))
    })
}

/// Rows `start..stop` as consecutive chunks of a delimited file.
#[pyfunction]
fn write_delimited(
    py: Python<'_>,
    columns: Vec<Text>,
    start: usize,
    stop: usize,
    delimiter: u8,
) -> Result<Vec<Vec<u8>>> {
    let stop = columns.iter().map(Text::rows).fold(stop, usize::min);
    job::run_detached(py, || {
        Ok(parallel::map_ranges(stop.saturating_sub(start), ROWS_PER_TASK, |range| {
            spreadsheet::write_rows(&columns, start + range.start..start + range.end, delimiter)
        }))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(to_utf8, module)?)?;
    module.add_function(wrap_pyfunction!(read_delimited, module)?)?;
    module.add_function(wrap_pyfunction!(write_delimited, module)?)
}
