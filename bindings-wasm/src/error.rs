//! Core errors as the package's `SamePatientError`.

use samepatient::{Error, ErrorKind};
use wasm_bindgen::prelude::*;

use crate::convert::to_js;

#[wasm_bindgen(raw_module = "../../ts/error.ts")]
extern "C" {
    #[wasm_bindgen(js_name = createError)]
    fn create_error(error: JsValue) -> JsValue;
}

/// What an exported function returns. `?` works on the core's results.
pub type Result<T> = std::result::Result<T, Failure>;

/// The value that JavaScript catches.
pub struct Failure(JsValue);

impl Failure {
    /// An argument of the wrong type or shape.
    pub fn invalid(message: impl Into<String>) -> Self {
        Error::new(ErrorKind::InvalidInput, message).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(create_error(to_js(&error)))
    }
}

impl From<JsValue> for Failure {
    fn from(thrown: JsValue) -> Self {
        Self(thrown)
    }
}

impl From<Failure> for JsValue {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}
