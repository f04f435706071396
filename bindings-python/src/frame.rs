//! The columns of a caller's table that the core reads.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use samepatient::schema::columns::PlannedColumn;
use samepatient::util::hash;
use samepatient::{Column, ColumnPlan, Frame, ReadOptions};

use crate::error::{Result, invalid};
use crate::record;
use crate::text::Text;

/// A table as the core will read it. Only the columns in the plan are converted.
#[pyclass(frozen, from_py_object, module = "samepatient._native")]
#[derive(Clone)]
pub struct Columns {
    rows: usize,
    columns: Vec<(PlannedColumn, Text)>,
    options: ReadOptions,
}

impl Columns {
    /// The core's view, which shares the text.
    pub fn frame(&self) -> samepatient::Result<Frame<'static>> {
        let columns = self.columns.iter().map(|(planned, text)| Column {
            name: planned.name.clone(),
            role: planned.role.clone(),
            cells: Box::new(text.clone()),
        });
        Frame::from_columns(self.rows, columns.collect(), &self.options)
    }
}

#[pymethods]
impl Columns {
    #[new]
    fn new(table: &Bound<'_, PyAny>, options: &Bound<'_, PyAny>) -> Result<Self> {
        let options = record::options(Some(options))?;
        let names: Vec<String> = table.getattr("names")?.extract()?;
        let rows: usize = table.getattr("row_count")?.extract()?;
        let mut columns = Vec::new();
        // An empty list of dicts has no keys to plan from.
        if rows > 0 || !names.is_empty() {
            for planned in ColumnPlan::new(&names.iter().map(String::as_str).collect::<Vec<_>>(), &options)?.columns {
                let text: Text = table.call_method1("get_text", (planned.index,))?.extract().map_err(PyErr::from)?;
                if text.rows() != rows {
                    return Err(invalid("The table's columns differ in length.").in_field(planned.name).into());
                }
                columns.push((planned, text));
            }
        }
        Ok(Self { rows, columns, options })
    }

    /// The index of each column that is read, and the name of its field or extra.
    #[getter]
    fn roles(&self) -> Vec<(usize, &str)> {
        self.columns.iter().map(|(planned, _)| (planned.index, planned.role.name())).collect()
    }

    /// The text of each column that is read, by index.
    #[getter]
    fn texts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let texts = PyDict::new(py);
        self.columns.iter().try_for_each(|(planned, text)| texts.set_item(planned.index, text.clone()))?;
        Ok(texts)
    }

    /// For each row, a name that depends only on its fields, whatever the order of rows and columns.
    fn digests(&self) -> Text {
        let roles: Vec<u64> = self.columns.iter().map(|(it, _)| hash::hash_bytes(it.role.name().as_bytes())).collect();
        let digest = |row: usize| {
            let cells = self.columns.iter().map(|(_, text)| text.cell(row).unwrap_or_default().trim());
            let filled = roles.iter().zip(cells).filter(|(_, cell)| !cell.is_empty());
            filled
                .map(|(role, cell)| hash::combine(*role, hash::hash_bytes(cell.as_bytes())))
                .fold(0, u64::wrapping_add)
        };
        (0..self.rows).map(|row| Some(format!("r{:016x}", digest(row)))).collect()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VALUE_SEPARATOR", samepatient::schema::field::VALUE_SEPARATOR)?;
    module.add_class::<Columns>()
}
