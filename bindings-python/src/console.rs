//! The registry queries of the stewards' console.

use pyo3::prelude::*;
use samepatient::registry::Key;
use samepatient::schema::columns::parse_field;
use samepatient::schema::options::ReadOptions;

use crate::convert::{get_variant_name, parse_settings, to_python};
use crate::error::Result;
use crate::registry::RegistryEngine;
use crate::{job, record};

type Data<'py> = Result<Bound<'py, PyAny>>;

/// A view of a registry. Use it only while the registry's session lends the engine.
#[pyclass(module = "samepatient._native", frozen)]
struct ConsoleQueries {
    engine: Py<RegistryEngine>,
}

#[pymethods]
impl ConsoleQueries {
    #[new]
    fn new(engine: Py<RegistryEngine>) -> Self {
        Self { engine }
    }

    fn prepare_search(&self, py: Python<'_>) -> Result<()> {
        let core = &self.engine.borrow(py).core;
        job::run_detached(py, || core.prepare_search())
    }

    fn get_dashboard<'py>(&self, py: Python<'py>, now: i64, day_count: u32) -> Data<'py> {
        let core = &self.engine.borrow(py).core;
        to_python(py, &job::run_detached(py, || core.get_dashboard(now, day_count))?)
    }

    fn preview_merge<'py>(&self, py: Python<'py>, first_id: &str, second_id: &str) -> Data<'py> {
        to_python(py, &self.engine.borrow(py).core.preview_merge(first_id, second_id)?)
    }

    fn get_anchor_record<'py>(&self, py: Python<'py>, patient_id: &str) -> Data<'py> {
        to_python(py, &self.engine.borrow(py).core.get_anchor_record(patient_id)?)
    }

    fn get_queue_cursor(&self, py: Python<'_>, entry: u32) -> Result<u64> {
        Ok(self.engine.borrow(py).core.get_queue_cursor(entry)?)
    }

    fn slice_queue<'py>(&self, filters: &Bound<'py, PyAny>, cursor: u64, limit: usize) -> Data<'py> {
        let (py, query) = (filters.py(), parse_settings(filters, "the filters")?);
        let core = &self.engine.borrow(py).core;
        to_python(py, &job::run_detached(py, || core.slice_queue(&query, cursor, limit))?)
    }

    fn get_event_count(&self, py: Python<'_>) -> u32 {
        self.engine.borrow(py).core.get_event_count()
    }

    fn list_certain_pairs(&self, py: Python<'_>, event_count: u32) -> Result<Vec<(u32, u32)>> {
        let core = &self.engine.borrow(py).core;
        job::run_detached(py, || core.list_certain_pairs(event_count))
    }

    fn get_record_references<'py>(&self, py: Python<'py>, keys: Vec<(String, String)>) -> Data<'py> {
        let keys: Vec<_> = keys.into_iter().map(|(source, id)| Key { source, id }).collect();
        to_python(py, &self.engine.borrow(py).core.get_record_references(&keys)?)
    }

    fn get_patient_references<'py>(&self, py: Python<'py>, patient_id: &str, is_live_only: bool) -> Data<'py> {
        to_python(py, &self.engine.borrow(py).core.get_patient_references(patient_id, is_live_only)?)
    }

    fn get_past_references<'py>(&self, py: Python<'py>, queries: Vec<(String, i64)>) -> Data<'py> {
        to_python(py, &self.engine.borrow(py).core.get_past_references(&queries)?)
    }

    fn resolve_references(&self, py: Python<'_>, references: Vec<String>) -> Vec<Option<String>> {
        self.engine.borrow(py).core.resolve_references(&references)
    }
}

/// The use and the parts of each entry of the kind that `entries_field` stores.
#[pyfunction]
fn list_entries(record: &Bound<'_, PyAny>, entries_field: &str) -> Result<Vec<(String, Vec<String>)>> {
    let record = record::read(record, &ReadOptions::default())?;
    let entries = parse_field(entries_field)?.entry_kind().into_iter().flat_map(|kind| record.entries(kind));
    Ok(entries
        .map(|entry| (get_variant_name(&entry.usage), entry.parts().map(|(_, text)| text.to_owned()).collect()))
        .collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(list_entries, module)?)?;
    module.add_class::<ConsoleQueries>()
}
