//! A registry's look-up for a registration form.

use samepatient::{ReadOptions, fhir};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::{add_model_extras, record_from_js};
use crate::registry::RegistryHandle;

#[wasm_bindgen]
impl RegistryHandle {
    /// The patients who resemble `query`, in the shape of a roster's check.
    #[wasm_bindgen(js_name = lookUp)]
    pub fn look_up(&self, query: &JsValue, options: &JsValue) -> Result<JsValue> {
        let query = record_from_js(query, &add_model_extras(self.0.scorer(), ReadOptions::default()))?;
        Ok(to_js(&fhir::look_up(&self.0, &query, from_js(options, "the options")?)?))
    }
}
