//! Options and results that cross as plain Python data.

use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyMemoryView};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Result, invalid};

/// Any serializable value as dicts, lists and scalars.
pub fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> Result<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, value).map_err(PyErr::from)?)
}

/// Reads settings. Serde's message quotes what it was given, so this is never for a patient's data.
pub fn parse_settings<T: DeserializeOwned>(value: &Bound<'_, PyAny>, name: &str) -> Result<T> {
    Ok(pythonize::depythonize(value).map_err(|cause| invalid(format!("Cannot use {name}: {cause}")).in_field(name))?)
}

/// The serialized name of a unit variant, such as `certainly-not`.
pub fn get_variant_name(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}

/// A column of floats, as a memoryview that every frame library takes without boxing each number.
pub fn to_float_view(py: Python<'_>, values: impl Iterator<Item = f64>) -> PyResult<Bound<'_, PyAny>> {
    to_memoryview(py, &values.map(f64::to_ne_bytes).collect::<Vec<_>>(), "d")
}

/// A column of integers, such as row indices, as a memoryview.
pub fn to_integer_view(py: Python<'_>, values: impl Iterator<Item = i64>) -> PyResult<Bound<'_, PyAny>> {
    to_memoryview(py, &values.map(i64::to_ne_bytes).collect::<Vec<_>>(), "q")
}

fn to_memoryview<'py>(py: Python<'py>, items: &[[u8; 8]], format: &str) -> PyResult<Bound<'py, PyAny>> {
    PyMemoryView::from(&PyByteArray::new(py, items.as_flattened()))?.call_method1("cast", (format,))
}
