//! HL7 v2 messages, which cross as bytes.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use samepatient::hl7v2;
use samepatient::registry::Context;

use crate::convert::to_python;
use crate::error::Result;
use crate::registry::RegistryEngine;

/// The fields of a response as a dict, and its acknowledgement.
type Response<'py> = Result<(Bound<'py, PyAny>, Bound<'py, PyBytes>)>;

fn convert_response<'py>(py: Python<'py>, response: &hl7v2::Response) -> Response<'py> {
    Ok((to_python(py, response)?, PyBytes::new(py, &response.acknowledgement)))
}

#[pyfunction]
fn hl7_apply_message<'py>(
    py: Python<'py>,
    engine: &mut RegistryEngine,
    context: (String, i64),
    message: &[u8],
    source: Option<&str>,
) -> Response<'py> {
    let context = Context { actor: context.0, time: context.1 };
    convert_response(py, &hl7v2::apply_message(&mut engine.core, &context, message, source))
}

#[pyfunction]
fn hl7_reject_message<'py>(py: Python<'py>, message: &[u8], time: i64, reason: &str) -> Response<'py> {
    convert_response(py, &hl7v2::reject_message(message, time, reason))
}

#[pyfunction]
fn hl7_split_batch(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    Ok(hl7v2::split_batch(file)?)
}

#[pyfunction]
fn is_hl7(start: &[u8]) -> bool {
    hl7v2::is_hl7(start)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("HL7_MAX_MESSAGE_BYTES", hl7v2::MAX_MESSAGE_BYTES)?;
    module.add_function(wrap_pyfunction!(hl7_apply_message, module)?)?;
    module.add_function(wrap_pyfunction!(hl7_reject_message, module)?)?;
    module.add_function(wrap_pyfunction!(hl7_split_batch, module)?)?;
    module.add_function(wrap_pyfunction!(is_hl7, module)?)
}
