//! HL7 v2 messages, which cross as bytes.

use samepatient::hl7v2;
use samepatient::registry::Context;
use wasm_bindgen::prelude::*;

use crate::convert::to_js;
use crate::error::Result;
use crate::registry::RegistryHandle;

/// The messages of a file, as arrays of bytes.
#[wasm_bindgen(js_name = hl7SplitBatch)]
pub fn split_batch(file: &[u8]) -> Result<Vec<JsValue>> {
    Ok(hl7v2::split_batch(file)?.into_iter().map(JsValue::from).collect())
}

#[wasm_bindgen]
impl RegistryHandle {
    /// Gives `[response, acknowledgement as bytes]`.
    #[wasm_bindgen(js_name = hl7ApplyMessage)]
    pub fn apply_hl7_message(
        &mut self,
        actor: String,
        time: f64,
        message: &[u8],
        source: Option<String>,
    ) -> Vec<JsValue> {
        let response =
            hl7v2::apply_message(&mut self.0, &Context { actor, time: time as i64 }, message, source.as_deref());
        vec![to_js(&response), response.acknowledgement.into()]
    }
}
