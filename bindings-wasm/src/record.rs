//! Calls about one record or two.

use samepatient::apply_name_order;
use samepatient::output::spreadsheet;
use samepatient::{ReadOptions, Record, Scorer};
use wasm_bindgen::prelude::*;

use crate::convert::to_js;
use crate::error::Result;
use crate::input::{add_model_extras, read_options, record_from_text};
use crate::model::ModelHandle;

#[wasm_bindgen(raw_module = "../../ts/match.ts")]
extern "C" {
    #[wasm_bindgen(js_name = createPairScore)]
    fn create_pair_score(weight: f64, score: f64, grade: u8) -> JsValue;
}

/// Reads a record with `options.name_order` applied, unless `scorer` has name layouts, which it applies itself.
fn read_single_record(text: &str, options: &ReadOptions, scorer: Option<&Scorer>) -> Result<Record> {
    let record = record_from_text(text, options)?;
    let name_order = options.name_order.filter(|_| scorer.is_none_or(|scorer| scorer.model().name_layouts.is_empty()));
    Ok(name_order.map(|order| apply_name_order(&record, order)).unwrap_or(record))
}

/// A record's valid values, cleaned.
#[wasm_bindgen]
pub fn normalize(record: &str, settings: &JsValue) -> Result<JsValue> {
    let options = read_options(settings)?;
    Ok(to_js(&samepatient::normalize(&read_single_record(record, &options, None)?, options.date_order)))
}

/// A record's match key, if it has one.
#[wasm_bindgen(js_name = matchKey)]
pub fn match_key(record: &str, settings: &JsValue) -> Result<Option<String>> {
    let options = read_options(settings)?;
    Ok(samepatient::match_key(&read_single_record(record, &options, None)?, options.date_order))
}

/// A match key's HMAC.
#[wasm_bindgen(js_name = hashKey)]
pub fn hash_key(key: &str, secret: &[u8]) -> Result<String> {
    Ok(samepatient::hash_key(key, secret)?)
}

/// Text that no spreadsheet runs.
#[wasm_bindgen(js_name = escapeCell)]
pub fn escape_cell(cell: &str) -> String {
    spreadsheet::escape(cell).into_owned()
}

#[wasm_bindgen]
impl ModelHandle {
    /// A record's key in each blocking pass.
    #[wasm_bindgen(js_name = blockingKeys)]
    pub fn blocking_keys(&self, record: &str, settings: &JsValue) -> Result<JsValue> {
        let options = add_model_extras(&self.0, read_options(settings)?);
        Ok(to_js(&self.0.blocking_keys(&read_single_record(record, &options, Some(&self.0))?, options.date_order)))
    }

    /// The weight, score and grade of a pair.
    pub fn score(&self, left: &str, right: &str, settings: &JsValue) -> Result<JsValue> {
        let options = add_model_extras(&self.0, read_options(settings)?);
        let (left, right) =
            (read_single_record(left, &options, Some(&self.0))?, read_single_record(right, &options, Some(&self.0))?);
        let pair_score = self.0.score_records(&left, &right, options.date_order);
        Ok(create_pair_score(pair_score.weight, pair_score.score, pair_score.grade as u8))
    }

    /// The score with its evidence.
    pub fn compare(&self, left: &str, right: &str, settings: &JsValue) -> Result<JsValue> {
        let options = add_model_extras(&self.0, read_options(settings)?);
        let (left, right) =
            (read_single_record(left, &options, Some(&self.0))?, read_single_record(right, &options, Some(&self.0))?);
        Ok(to_js(&self.0.compare(&left, &right, options.date_order)))
    }
}
