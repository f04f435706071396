//! The registry's state machine. The Python class around it stores the events and lets one thread in at a time.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyTuple};
use samepatient::registry::{Command, Context, Key, LoadOptions, Registry};
use samepatient::{Error, ErrorKind, Field};

use crate::convert::{parse_settings, to_python};
use crate::error::{Result, invalid};
use crate::frame::Columns;
use crate::model::Model;
use crate::{job, record, registry_tables as tables};

type Data<'py> = Result<Bound<'py, PyAny>>;
type Table<'py> = Result<Bound<'py, PyDict>>;

/// A registry in memory.
#[pyclass(module = "samepatient._native")]
#[derive(Default)]
pub struct RegistryEngine {
    pub(crate) core: Registry,
}

fn create_context((actor, time): (String, i64)) -> Context {
    Context { actor, time }
}

#[pymethods]
impl RegistryEngine {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    #[getter]
    fn position(&self) -> usize {
        self.core.position()
    }

    #[getter]
    fn last_erasure_position(&self) -> usize {
        self.core.last_erasure_position()
    }

    #[getter]
    fn model(&self) -> Model {
        self.core.scorer().clone().into()
    }

    fn events_since<'py>(&self, py: Python<'py>, position: usize) -> Bound<'py, PyBytes> {
        PyBytes::new(py, self.core.events_since(position))
    }

    /// The parts are joined here, which saves a copy of a large registry.
    #[pyo3(signature = (*parts))]
    fn apply(&mut self, py: Python<'_>, parts: Vec<PyBackedBytes>) -> Result<()> {
        Ok(py.detach(|| self.core.apply(parts.iter().map(|part| &**part).collect::<Vec<&[u8]>>().concat()))?)
    }

    fn rewind(&mut self, py: Python<'_>, position: usize) -> Result<()> {
        Ok(py.detach(|| self.core.rewind(position))?)
    }

    fn prepare(&self, py: Python<'_>) -> Result<()> {
        if self.core.is_prepared() { Ok(()) } else { job::run_detached(py, || self.core.prepare()) }
    }

    fn execute<'py>(&mut self, context: (String, i64), command: &Bound<'py, PyAny>) -> Data<'py> {
        let (py, command) = (command.py(), parse_settings(command, "the command")?);
        to_python(py, &job::run_detached(py, || self.core.execute(&create_context(context), command))?)
    }

    fn feed<'py>(
        &mut self,
        context: (String, i64),
        record: &Bound<'py, PyAny>,
        source: Option<&str>,
        options: Option<&Bound<'py, PyAny>>,
    ) -> Data<'py> {
        let (py, options) = (record.py(), record::parse_read_options(self.core.scorer(), options)?);
        let mut record = record::read(record, &options)?;
        if let Some(source) = source {
            if record.get(Field::Source).is_some_and(|own| own.trim() != source.trim()) {
                return Err(invalid("The record names another source than the one given.").in_field("source").into());
            }
            record.set(Field::Source, source);
        }
        let (command, is_indexed) = (Command::Feed { record, date_order: options.date_order }, self.core.is_indexed());
        let feed = || self.core.execute(&create_context(context), command);
        to_python(py, &if is_indexed { feed()? } else { job::run_detached(py, feed)? })
    }

    fn set_model<'py>(&mut self, py: Python<'py>, context: (String, i64), model: &Model, reason: String) -> Data<'py> {
        let command = Command::SetModel { model: model.scorer.clone(), reason };
        to_python(py, &job::run_detached(py, || self.core.execute(&create_context(context), command))?)
    }

    /// The summary, the crosswalk, the removed records and the changes.
    fn load<'py>(
        &mut self,
        context: (String, i64),
        columns: Columns,
        options: &Bound<'py, PyAny>,
        on_progress: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyTuple>> {
        let (py, options): (_, LoadOptions) = (options.py(), parse_settings(options, "the options")?);
        // A job owns its input. The registry is lent through a lock, so that it comes back after Ctrl-C too.
        let lent = Arc::new(Mutex::new(Some(std::mem::take(&mut self.core))));
        let borrowed = Arc::clone(&lent);
        let report = job::run(py, on_progress, move |progress| {
            let mut core = borrowed.lock().unwrap_or_else(PoisonError::into_inner);
            let core = core.as_mut().ok_or_else(|| Error::new(ErrorKind::Cancelled, "The load was cancelled."))?;
            core.load(&create_context(context), columns.frame()?, &options, progress)
        });
        self.core = py.detach(|| lent.lock().ok()?.take()).unwrap_or_default();
        let report = report?;
        let parts = (
            to_python(py, &report.summary)?,
            tables::to_loaded_columns(py, &report.crosswalk)?,
            tables::keys(py, &report.removed)?,
            tables::changes(py, &report.changes)?,
        );
        Ok(parts.into_pyobject(py)?)
    }

    fn settings<'py>(&self, py: Python<'py>) -> Data<'py> {
        to_python(py, self.core.settings())
    }

    fn figures<'py>(&self, py: Python<'py>, now: i64) -> Data<'py> {
        to_python(py, &self.core.figures(now))
    }

    fn sources(&self) -> Vec<String> {
        self.core.sources()
    }

    fn check<'py>(&self, record: &Bound<'py, PyAny>, options: Option<&Bound<'py, PyAny>>, limit: usize) -> Data<'py> {
        let options = record::parse_read_options(self.core.scorer(), options)?;
        self.prepare(record.py())?;
        to_python(record.py(), &self.core.check(&record::read(record, &options)?, options.date_order, limit)?)
    }

    fn search<'py>(&self, py: Python<'py>, text: &str, limit: usize) -> Data<'py> {
        to_python(py, &job::run_detached(py, || self.core.search(text, limit))?)
    }

    fn find_identifier(&self, py: Python<'_>, system: &str, value: &str) -> Result<Vec<String>> {
        self.prepare(py)?;
        Ok(self.core.find_identifier(system, value)?)
    }

    fn patient<'py>(&self, py: Python<'py>, patient_id: &str) -> Data<'py> {
        to_python(py, &self.core.patient(patient_id)?)
    }

    fn patient_of(&self, source: String, id: String) -> Result<String> {
        Ok(self.core.patient_of(&Key { source, id })?)
    }

    fn versions<'py>(&self, py: Python<'py>, source: String, id: String) -> Data<'py> {
        to_python(py, &self.core.versions(&Key { source, id })?)
    }

    fn review<'py>(&self, py: Python<'py>, entry: u32) -> Data<'py> {
        to_python(py, &self.core.review(entry)?)
    }

    fn queue_page<'py>(&self, query: &Bound<'py, PyAny>) -> Data<'py> {
        let (py, query) = (query.py(), parse_settings(query, "the filters")?);
        to_python(py, &job::run_detached(py, || self.core.queue(&query))?)
    }

    fn audit_page<'py>(&self, query: &Bound<'py, PyAny>) -> Data<'py> {
        to_python(query.py(), &self.core.audit(&parse_settings(query, "the filters")?)?)
    }

    fn last_event_before(&self, time: i64) -> Option<u32> {
        self.core.last_event_before(time)
    }

    fn queue_table<'py>(&self, query: &Bound<'py, PyAny>) -> Table<'py> {
        tables::queue(query.py(), &self.core, &parse_settings(query, "the filters")?)
    }

    fn audit_table<'py>(&self, query: &Bound<'py, PyAny>) -> Table<'py> {
        tables::audit(query.py(), &self.core, &parse_settings(query, "the filters")?)
    }

    fn changes_table<'py>(&self, py: Python<'py>, since: Option<u32>) -> Table<'py> {
        tables::changes(py, &self.core.changes(since)?)
    }

    fn crosswalk_table<'py>(&self, py: Python<'py>) -> Table<'py> {
        tables::crosswalk(py, &self.core)
    }

    fn patients_table<'py>(&self, py: Python<'py>) -> Table<'py> {
        tables::patients(py, &job::run_detached(py, || self.core.golden_records())?)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<RegistryEngine>()
}
