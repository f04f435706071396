//! The roster, and ranking a site's own candidates.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use samepatient::roster::{self, CheckOptions, Roster, RosterKey, get_record_options};
use samepatient::{Cells, ReadOptions, Record, Scorer, fhir};

use crate::convert::{parse_settings, to_python};
use crate::error::Result;
use crate::frame::Columns;
use crate::model::Model;
use crate::registry::RegistryEngine;
use crate::text::Text;
use crate::{job, record};

/// The core's roster, which several threads may use.
#[pyclass(frozen, module = "samepatient._native")]
pub struct RosterEngine {
    roster: RwLock<Roster>,
    scorer: Scorer,
    options: ReadOptions,
}

fn read_record(record: &Bound<'_, PyAny>, options: &ReadOptions, scorer: &Scorer) -> Result<Record> {
    let record = record::as_dict(record)?;
    let keys: Vec<String> = record.keys().iter().map(|key| key.to_string()).collect();
    record::read(&record, &get_record_options(options, scorer, &keys.iter().map(String::as_str).collect::<Vec<_>>()))
}

impl RosterEngine {
    fn from_roster(roster: Roster, options: ReadOptions) -> Self {
        Self { scorer: roster.scorer().clone(), roster: RwLock::new(roster), options }
    }

    fn read(&self) -> RwLockReadGuard<'_, Roster> {
        self.roster.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Roster> {
        self.roster.write().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl RosterEngine {
    #[new]
    fn new(
        columns: Columns,
        patients: Option<Text>,
        model: Option<&Model>,
        options: &Bound<'_, PyAny>,
    ) -> Result<Self> {
        let scorer = Model::scorer_or_default(model);
        let roster = job::run(options.py(), None, move |_| {
            Roster::from_frame(columns.frame()?, patients.as_ref().map(|text| text as &dyn Cells), scorer)
        })?;
        Ok(Self::from_roster(roster, record::options(Some(options))?))
    }

    #[staticmethod]
    fn load(snapshot: &[u8], options: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self::from_roster(options.py().detach(|| Roster::load(snapshot))?, record::options(Some(options))?))
    }

    fn save<'py>(&self, py: Python<'py>, identifiers: bool) -> Bound<'py, PyBytes> {
        PyBytes::new(py, &py.detach(|| self.read().save(identifiers)))
    }

    fn model(&self) -> Model {
        self.scorer.clone().into()
    }

    fn add(&self, record: &Bound<'_, PyAny>) -> Result<String> {
        let core_record = read_record(record, &self.options, &self.scorer)?;
        Ok(record.py().detach(|| self.write().add(&core_record))?)
    }

    fn update(&self, record: &Bound<'_, PyAny>) -> Result<()> {
        let core_record = read_record(record, &self.options, &self.scorer)?;
        Ok(record.py().detach(|| self.write().update(&core_record))?)
    }

    fn remove(&self, py: Python<'_>, id: String, source: Option<String>) -> Result<()> {
        Ok(py.detach(|| self.write().remove(&RosterKey { id, source }))?)
    }

    fn check<'py>(&self, record: &Bound<'py, PyAny>, options: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
        let core_record = read_record(record, &self.options, &self.scorer)?;
        let options: CheckOptions = parse_settings(options, "the options")?;
        to_python(record.py(), &record.py().detach(|| self.read().check(&core_record, &options))?)
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        py.detach(|| self.read().len())
    }
}

#[pyfunction]
fn rank<'py>(
    record: &Bound<'py, PyAny>,
    columns: &Columns,
    patients: Option<Text>,
    model: Option<&Model>,
    options: &Bound<'py, PyAny>,
    check: &Bound<'py, PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let scorer = Model::scorer_or_default(model);
    let core_record = read_record(record, &record::options(Some(options))?, &scorer)?;
    let (patients, check) = (patients.as_ref().map(|text| text as &dyn Cells), parse_settings(check, "the options")?);
    let found =
        job::run_detached(record.py(), || roster::rank(&core_record, &columns.frame()?, patients, scorer, &check))?;
    to_python(record.py(), &found)
}

#[pyfunction]
fn look_up<'py>(
    engine: &RegistryEngine,
    query: &Bound<'py, PyAny>,
    options: &Bound<'py, PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let record = record::read(query, &record::parse_read_options(engine.core.scorer(), None)?)?;
    to_python(query.py(), &fhir::look_up(&engine.core, &record, parse_settings(options, "the query parameters")?)?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("PATIENT_COLUMN", roster::PATIENT_COLUMN)?;
    module.add_function(wrap_pyfunction!(rank, module)?)?;
    module.add_function(wrap_pyfunction!(look_up, module)?)?;
    module.add_class::<RosterEngine>()
}
