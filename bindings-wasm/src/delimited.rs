//! CSV and TSV text.

use samepatient::input::layout::{self, TextTable};
use samepatient::output::{mask, spreadsheet};
use samepatient::{Cells, Role};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;

/// Returns `[names, columns, notes]`. `expected_names` help to find a header whose names are not recognized.
#[wasm_bindgen(js_name = readDelimited)]
pub fn read_delimited(text: &str, expected_names: Vec<String>) -> Result<JsValue> {
    let TextTable { names, columns, row_count, notes } = layout::read_delimited(text, &expected_names)?;
    let columns: Vec<Vec<&str>> =
        columns.iter().map(|column| (0..row_count).map(|row| column.get(row)).collect()).collect();
    Ok(to_js(&(names, columns, notes)))
}

/// Writes `row_count` rows from arrays of strings, with formulas escaped.
#[wasm_bindgen(js_name = writeDelimited)]
pub fn write_delimited(columns: JsValue, row_count: usize, delimiter: u8) -> Result<Vec<u8>> {
    let columns: Vec<Vec<String>> = serde_wasm_bindgen::from_value(columns).map_err(JsValue::from)?;
    Ok(spreadsheet::write_rows(&columns, 0..row_count, delimiter))
}

/// A cell as a reviewer may see it.
#[wasm_bindgen(js_name = formatReviewCell)]
pub fn format_review_cell(field: &JsValue, cell: &str) -> Result<String> {
    Ok(mask::format_review_cell(&Role::Field(from_js(field, "the field")?), cell))
}
