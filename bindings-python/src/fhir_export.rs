//! The Patients of a FHIR file as columns.

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyDict, PyList};
use samepatient::fhir::{Export, ExportReader};
use samepatient::input::record::JsonCell;
use samepatient::util::parallel;
use samepatient::{Field, Record};
use serde_json::Value;

use crate::convert::to_python;
use crate::error::Result;
use crate::fhir::{convert_resource, get_time};
use crate::job;
use crate::text::Text;

const LINES_PER_TASK: usize = 256;

/// Collects the resources of a file.
#[pyclass(module = "samepatient._native")]
struct FhirExportReader(ExportReader);

#[pymethods]
impl FhirExportReader {
    #[new]
    fn new() -> Self {
        Self(ExportReader::new(get_time()))
    }

    /// Reads a file with one resource on each line, as a bulk export has. Returns `None` for any other content.
    #[staticmethod]
    fn read_lines(py: Python<'_>, data: PyBackedBytes) -> Result<Option<Self>> {
        job::run(py, None, move |_| Ok(str::from_utf8(&data).ok().and_then(read_lines).map(Self)))
    }

    fn add_resource(&mut self, resource: &Bound<'_, PyAny>) -> Result<()> {
        Ok(self.0.add_resource(&convert_resource(resource)?)?)
    }

    /// The export, with `records` and `versions` as columns.
    fn finish<'py>(&mut self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        let mut export: Export = std::mem::take(&mut self.0).finish();
        let (records, versions) = (std::mem::take(&mut export.records), export.versions.take());
        let result = to_python(py, &export)?;
        result.set_item("records", to_columns(py, &records)?)?;
        result.set_item("versions", versions.map(|versions| to_columns(py, &versions)).transpose()?)?;
        Ok(result)
    }
}

/// An invalid resource also gives `None`, so that the general reader reports it.
fn read_lines(text: &str) -> Option<ExportReader> {
    let parse_lines = |lines: &[&str]| -> Option<Vec<Value>> {
        let parse =
            |line: &&str| serde_json::from_str(line).ok().filter(|json: &Value| json.get("resourceType").is_some());
        lines.iter().map(parse).collect()
    };
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim_ascii().is_empty()).collect();
    let (mut reader, mut batches) = (ExportReader::new(get_time()), lines.chunks(LINES_PER_TASK));
    let mut resources = parse_lines(batches.next()?)?;
    while !resources.is_empty() {
        // The next lines are parsed while these are read.
        let add_resources = || resources.iter().try_for_each(|resource| reader.add_resource(resource));
        let (added, next) = parallel::join(add_resources, || parse_lines(batches.next().unwrap_or_default()));
        resources = added.ok().and(next)?;
    }
    Some(reader)
}

/// A column for each field that a record has, in order of first occurrence.
fn to_columns<'py>(py: Python<'py>, records: &[Record]) -> Result<Bound<'py, PyDict>> {
    let (columns, mut is_added) = (PyDict::new(py), [false; Field::ALL.len()]);
    for (field, _) in records.iter().flat_map(Record::iter) {
        if std::mem::replace(&mut is_added[field as usize], true) {
            continue;
        }
        let cells = records.iter().map(|record| record.get(field).map(|cell| JsonCell { field, cell }));
        if cells.clone().flatten().all(|cell| cell.is_text()) {
            columns.set_item(field.name(), cells.map(|cell| Some(cell?.cell)).collect::<Text>())?;
        } else {
            let values = cells.map(|cell| to_python(py, &cell)).collect::<Result<Vec<_>>>()?;
            columns.set_item(field.name(), PyList::new(py, values)?)?;
        }
    }
    Ok(columns)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<FhirExportReader>()
}
