//! u-probabilities.

use samepatient::estimate::{self, Collision, UOptions};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::dedupe::FrameHandle;
use crate::error::Result;
use crate::model::ModelHandle;

/// u from values and their counts.
#[wasm_bindgen(js_name = uProbability)]
pub fn u_probability(
    values: &JsValue,
    counts: &[f64],
    fuzzy: bool,
    min_length: Option<u32>,
    population: Option<f64>,
) -> Result<JsValue> {
    let values: Vec<String> = from_js(values, "the counts")?;
    let counts: Vec<_> = values.iter().map(String::as_str).zip(counts.iter().copied()).collect();
    let options = UOptions { fuzzy, min_length: min_length.unwrap_or(UOptions::default().min_length), population };
    Ok(to_js(&estimate::u_probability(&counts, &options)?))
}

/// Each field's u in the United States.
#[wasm_bindgen(js_name = nationalFigures)]
pub fn national_figures() -> JsValue {
    to_js(&estimate::national_figures())
}

/// The collision probability of a rule on these fields.
#[wasm_bindgen(js_name = collisionOfFields)]
pub fn collision_of_fields(fields: &JsValue) -> Result<JsValue> {
    let fields: Vec<String> = from_js(fields, "the fields")?;
    let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
    Ok(to_js(&estimate::collision_probability(&fields, &estimate::national_figures())?))
}

/// The collision probability of fields with these u.
#[wasm_bindgen(js_name = collisionOf)]
pub fn collision_of(u: &[f64]) -> Result<JsValue> {
    Ok(to_js(&Collision::from_fields(&u.iter().map(|&u| ("", u)).collect::<Vec<_>>())?))
}

#[wasm_bindgen]
impl FrameHandle {
    /// Each field's u, and the model with the proposals in place.
    pub fn estimate(&self, model: &ModelHandle) -> Result<Vec<JsValue>> {
        let (found, proposed) = estimate::estimate(&self.0, Some(&model.0))?;
        Ok(vec![to_js(&found), ModelHandle(proposed).into()])
    }
}
