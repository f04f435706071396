//! Conversion between JavaScript values and serde types.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::*;

use crate::error::{Failure, Result};

#[wasm_bindgen(raw_module = "../../ts/convert.ts")]
extern "C" {
    #[wasm_bindgen(catch, js_name = toPlainData)]
    fn to_plain_data(value: &JsValue) -> std::result::Result<JsValue, JsValue>;
}

/// Serializes `value` as plain objects and arrays, with `null` for `None`.
pub fn to_js<T: Serialize + ?Sized>(value: &T) -> JsValue {
    value.serialize(&Serializer::json_compatible()).expect_throw("results have string keys and safe integers")
}

/// Deserializes `value`. `description` names it in an error message, as in "the options".
pub fn from_js<T: DeserializeOwned>(value: &JsValue, description: &str) -> Result<T> {
    // serde-wasm-bindgen reads only a struct's declared fields, so `deny_unknown_fields` needs the intermediate tree.
    let tree: Value = serde_wasm_bindgen::from_value(to_plain_data(value)?).map_err(|_| to_failure(description, ""))?;
    serde_json::from_value(tree).map_err(|error| to_failure(description, &error.to_string()))
}

/// Serde's `message` quotes the rejected value, which may be a patient's, so only its expectation is kept.
fn to_failure(description: &str, message: &str) -> Failure {
    Failure::invalid(match message.rsplit_once(", expected ") {
        Some((_, expected)) if message.starts_with("unknown field") => {
            format!("Unknown key in {description}: expected {expected}.")
        }
        Some((_, expected)) => format!("Invalid value in {description}: expected {expected}."),
        None if message.starts_with("missing field") => format!("Cannot read {description}: {message}."),
        None => format!("Cannot read {description}: check the type of each value."),
    })
}
