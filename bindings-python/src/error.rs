//! The one place where a core error becomes `samepatient.Error`.

use pyo3::prelude::*;
use samepatient::ErrorKind;

mod python {
    pyo3::import_exception!(samepatient.errors, Error);
}

/// What glue functions return: `?` works on both core and Python errors.
pub type Result<T> = std::result::Result<T, Failure>;

/// An exception on its way to Python.
pub struct Failure(PyErr);

/// An `invalid_input` error. The message must not quote a value.
pub fn invalid(message: impl Into<String>) -> samepatient::Error {
    samepatient::Error::new(ErrorKind::InvalidInput, message)
}

impl From<samepatient::Error> for Failure {
    fn from(error: samepatient::Error) -> Self {
        Self(python::Error::new_err((
            crate::convert::get_variant_name(&error.kind),
            error.message,
            error.field,
            error.row,
        )))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
