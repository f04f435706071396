//! What the names of columns and form controls mean.

use samepatient::input::form::{Form, check_key_coverage};
use samepatient::schema::columns::recognize;
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::read_options;

/// The field that a column of this name holds.
#[wasm_bindgen(js_name = recognizeColumn)]
pub fn recognize_column(name: &str) -> JsValue {
    to_js(&recognize(name))
}

/// Which control holds which field.
#[wasm_bindgen(js_name = planForm)]
pub fn plan_form(form: &JsValue) -> Result<JsValue> {
    Ok(to_js(&from_js::<Form>(form, "`fields`")?.plan()?))
}

/// Throws if the form lacks a required field although the controls at the indexes `filled` hold unread text.
#[wasm_bindgen(js_name = checkFormCoverage)]
pub fn check_form_coverage(form: &JsValue, filled: &[usize]) -> Result<()> {
    let form: Form = from_js(form, "`fields`")?;
    Ok(form.check_coverage(&form.plan()?, filled)?)
}

/// Throws if records with these keys lack a required field although some keys are unread.
#[wasm_bindgen(js_name = checkKeyCoverage)]
pub fn check_keys(keys: Vec<String>, settings: &JsValue) -> Result<()> {
    Ok(check_key_coverage(&keys.iter().map(String::as_str).collect::<Vec<_>>(), &read_options(settings)?)?)
}
