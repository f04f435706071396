//! Measuring a job against the truth.

use samepatient::evaluate::{Stratum, Truth, evaluate};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::dedupe::{DedupeHandle, decode_labels};
use crate::error::Result;
use crate::input::column_from_js;

#[wasm_bindgen]
impl DedupeHandle {
    /// The truth is the `column` of `rows`, or without a column, `labels`. For a sample, `strata` has an item for each.
    pub fn evaluate(
        &self,
        rows: &JsValue,
        column: Option<String>,
        labels: &[u32],
        strata: &JsValue,
        goals: &JsValue,
    ) -> Result<JsValue> {
        let (people, labels) = (column.map(|name| column_from_js(rows, &name)).transpose()?, decode_labels(labels));
        let sample: Vec<_> = labels.iter().copied().zip(from_js::<Vec<Stratum>>(strata, "the sample")?).collect();
        let truth = match &people {
            Some(people) => Truth::People(people),
            None if sample.is_empty() => Truth::Pairs(&labels),
            None => Truth::Sample(&sample),
        };
        Ok(to_js(&evaluate(&self.0, truth, &from_js(goals, "the goals")?, &crate::progress::create_progress())?))
    }
}
