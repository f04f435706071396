//! FHIR resources, which cross as JSON text. `time` is in milliseconds since 1970.

use samepatient::fhir;
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::{read_options, record_from_js};

/// One Patient as a record.
#[wasm_bindgen(js_name = fhirToRecord)]
pub fn to_record(patient: &JsValue, time: f64) -> Result<JsValue> {
    Ok(to_js(&fhir::read_patient(&from_js::<Value>(patient, "the resource")?, time as i64)?))
}

/// The Patients of any resource as records.
#[wasm_bindgen(js_name = fhirToRecords)]
pub fn to_records(resource: &JsValue, time: f64) -> Result<JsValue> {
    Ok(to_js(&fhir::read_patients(&from_js::<Value>(resource, "the resource")?, time as i64)?))
}

/// A record as the JSON text of a Patient.
#[wasm_bindgen(js_name = fhirToPatient)]
pub fn to_patient(record: &JsValue, settings: &JsValue) -> Result<String> {
    let options = read_options(settings)?;
    Ok(fhir::write_patient(&record_from_js(record, &options)?, options.date_order))
}
