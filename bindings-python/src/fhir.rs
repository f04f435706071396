//! FHIR resources and requests. Requests and answers cross as JSON text, so a server parses and builds nothing.

use std::time::{SystemTime, UNIX_EPOCH};

use pyo3::prelude::*;
use samepatient::ErrorKind;
use samepatient::fhir::{self, RequestContext};
use samepatient::registry::Context;

use crate::convert::{parse_settings, to_python};
use crate::error::{Result, invalid};
use crate::record;
use crate::registry::RegistryEngine;

type Data<'py> = Result<Bound<'py, PyAny>>;

/// The status, the resource and the patients' ids.
type Answer = (u16, String, Vec<String>);

fn convert_answer(fhir::Answer { status, body, patients }: fhir::Answer) -> Answer {
    (status, body, patients)
}

pub fn convert_resource(json: &Bound<'_, PyAny>) -> Result<serde_json::Value> {
    Ok(pythonize::depythonize(json).map_err(|_| invalid("A FHIR resource must be plain JSON data."))?)
}

/// Milliseconds since 1970.
pub fn get_time() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

fn create_context(base: &str) -> RequestContext<'_> {
    RequestContext { base, time: get_time() }
}

#[pyfunction]
fn fhir_to_record<'py>(patient: &Bound<'py, PyAny>) -> Data<'py> {
    to_python(patient.py(), &fhir::read_patient(&convert_resource(patient)?, get_time())?)
}

#[pyfunction]
fn fhir_to_records<'py>(json: &Bound<'py, PyAny>) -> Data<'py> {
    to_python(json.py(), &fhir::read_patients(&convert_resource(json)?, get_time())?)
}

#[pyfunction]
fn fhir_to_patient(record: &Bound<'_, PyAny>, options: &Bound<'_, PyAny>) -> Result<String> {
    let options = record::options(Some(options))?;
    Ok(fhir::write_patient(&record::read(record, &options)?, options.date_order))
}

#[pyfunction]
fn fhir_match(engine: &RegistryEngine, request: &[u8], include_relatives: bool, base: &str) -> Answer {
    convert_answer(fhir::match_patient(&engine.core, request, include_relatives, create_context(base)))
}

#[pyfunction]
fn fhir_pix(engine: &RegistryEngine, identifier: &str, target_systems: Vec<String>, base: &str) -> Answer {
    convert_answer(fhir::query_pix(&engine.core, identifier, &target_systems, create_context(base)))
}

#[pyfunction]
fn fhir_search(
    py: Python<'_>,
    engine: &RegistryEngine,
    parameters: Vec<(String, String)>,
    page_query: Option<&str>,
    base: &str,
) -> Result<Answer> {
    let search = || Ok(fhir::search_patients(&engine.core, &parameters, page_query, create_context(base)));
    crate::job::run_detached(py, search).map(convert_answer)
}

#[pyfunction]
fn fhir_search_parameters() -> Vec<(&'static str, &'static str)> {
    fhir::list_search_parameters()
}

#[pyfunction]
fn fhir_read(engine: &RegistryEngine, id: &str) -> Answer {
    convert_answer(fhir::get_patient(&engine.core, id, get_time()))
}

#[pyfunction]
fn fhir_feed(
    engine: &mut RegistryEngine,
    context: (String, i64),
    identifier: &str,
    patient: &[u8],
    source: Option<&str>,
    base: &str,
) -> Answer {
    let context = Context { actor: context.0, time: context.1 };
    convert_answer(fhir::feed_patient(&mut engine.core, &context, identifier, patient, source, base))
}

#[pyfunction]
fn fhir_remove(engine: &mut RegistryEngine, context: (String, i64), identifier: &str, source: Option<&str>) -> Answer {
    let context = Context { actor: context.0, time: context.1 };
    convert_answer(fhir::remove_patient(&mut engine.core, &context, identifier, source))
}

#[pyfunction]
fn fhir_list_changes(engine: &RegistryEngine, cursor: u32, limit: usize) -> Answer {
    convert_answer(fhir::list_changes(&engine.core, cursor, limit, get_time()))
}

#[pyfunction]
fn fhir_outcome(status: u16, message: &str) -> Answer {
    convert_answer(fhir::Answer::from_status(status, message))
}

#[pyfunction]
fn fhir_status(kind: &Bound<'_, PyAny>) -> u16 {
    parse_settings::<ErrorKind>(kind, "the kind").map_or(500, fhir::get_http_status)
}

#[pyfunction]
fn prepare_identifier_index(engine: &RegistryEngine) -> Result<()> {
    Ok(engine.core.prepare_identifier_index()?)
}

#[pyfunction]
fn get_oldest_entry_time(engine: &RegistryEngine) -> Result<Option<i64>> {
    Ok(engine.core.list_queue_times()?.into_iter().min())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fhir_to_record, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_to_records, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_to_patient, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_match, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_pix, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_search, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_search_parameters, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_read, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_feed, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_remove, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_list_changes, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_outcome, module)?)?;
    module.add_function(wrap_pyfunction!(fhir_status, module)?)?;
    module.add_function(wrap_pyfunction!(get_oldest_entry_time, module)?)?;
    module.add_function(wrap_pyfunction!(prepare_identifier_index, module)?)
}
