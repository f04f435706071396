//! Pairs of rows, as the columns of a table.

use pyo3::prelude::*;
use samepatient::Grade;

use crate::convert::{to_float_view, to_integer_view};
use crate::text::Text;

/// Pairs of rows, as columns.
#[pyclass(frozen, get_all, module = "samepatient._native")]
pub struct Links {
    left: Py<PyAny>,
    right: Py<PyAny>,
    weight: Py<PyAny>,
    score: Py<PyAny>,
    grade: Text,
    method: Text,
    reason: Text,
}

/// One row of [`Links`].
pub struct LinkRow<'a> {
    pub left: u32,
    pub right: u32,
    pub weight: f64,
    pub score: f64,
    pub grade: Grade,
    pub method: &'a str,
    pub reason: &'a str,
}

impl Links {
    pub fn from_rows<'a>(py: Python<'_>, rows: impl Iterator<Item = LinkRow<'a>> + Clone) -> PyResult<Self> {
        Ok(Self {
            left: to_integer_view(py, rows.clone().map(|row| row.left.into()))?.unbind(),
            right: to_integer_view(py, rows.clone().map(|row| row.right.into()))?.unbind(),
            weight: to_float_view(py, rows.clone().map(|row| row.weight))?.unbind(),
            score: to_float_view(py, rows.clone().map(|row| row.score))?.unbind(),
            grade: rows.clone().map(|row| Some(row.grade.name())).collect(),
            method: rows.clone().map(|row| Some(row.method)).collect(),
            reason: rows.map(|row| Some(row.reason)).collect(),
        })
    }
}
