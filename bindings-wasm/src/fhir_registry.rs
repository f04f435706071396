//! FHIR's operations on a registry.

use samepatient::fhir::{self, RequestContext};
use samepatient::registry::Context;
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::registry::RegistryHandle;

fn convert_answer(fhir::Answer { status, body, patients }: fhir::Answer) -> JsValue {
    to_js(&(status, body, patients))
}

fn create_context(base: &str, time: f64) -> RequestContext<'_> {
    RequestContext { base, time: time as i64 }
}

/// Each gives `[status, resource as JSON text, patient ids]`. `time` is in milliseconds since 1970.
#[wasm_bindgen]
impl RegistryHandle {
    /// `$match`.
    #[wasm_bindgen(js_name = fhirMatch)]
    pub fn fhir_match(&self, request: &str, include_relatives: bool, base: &str, time: f64) -> JsValue {
        convert_answer(fhir::match_patient(&self.0, request.as_bytes(), include_relatives, create_context(base, time)))
    }

    /// `$ihe-pix`, with commas between the target systems.
    #[wasm_bindgen(js_name = fhirPix)]
    pub fn fhir_pix(&self, identifier: &str, target_systems: Option<String>, base: &str, time: f64) -> JsValue {
        convert_answer(fhir::query_pix(&self.0, identifier, target_systems.as_slice(), create_context(base, time)))
    }

    /// Patient search. `parameters` is an array of `[name, value]`.
    #[wasm_bindgen(js_name = fhirSearch)]
    pub fn fhir_search(&self, parameters: &JsValue, base: &str, time: f64) -> Result<JsValue> {
        let parameters: Vec<(String, String)> = from_js(parameters, "the parameters")?;
        Ok(convert_answer(fhir::search_patients(&self.0, &parameters, None, create_context(base, time))))
    }

    /// Patient read.
    #[wasm_bindgen(js_name = fhirRead)]
    pub fn fhir_read(&self, id: &str, time: f64) -> JsValue {
        convert_answer(fhir::get_patient(&self.0, id, time as i64))
    }

    /// The conditional update, or without a patient the conditional delete.
    #[wasm_bindgen(js_name = fhirFeed)]
    pub fn fhir_feed(
        &mut self,
        actor: String,
        time: f64,
        identifier: &str,
        patient: Option<String>,
        source: Option<String>,
        base: &str,
    ) -> JsValue {
        let (context, source) = (Context { actor, time: time as i64 }, source.as_deref());
        convert_answer(match patient {
            Some(patient) => fhir::feed_patient(&mut self.0, &context, identifier, patient.as_bytes(), source, base),
            None => fhir::remove_patient(&mut self.0, &context, identifier, source),
        })
    }
}
