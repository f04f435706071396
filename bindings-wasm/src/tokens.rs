//! Tokens, and linking by them.

use samepatient::tokens::{self, TokenPair};
use samepatient::{Cells, TextColumn};
use wasm_bindgen::prelude::*;

use crate::convert::to_js;
use crate::dedupe::FrameHandle;
use crate::error::Result;
use crate::input::column_from_js;
use crate::progress::create_progress;

/// The names of a token table's columns, other than the row's key.
#[wasm_bindgen(js_name = getTokenColumns)]
pub fn get_token_columns() -> JsValue {
    to_js(&tokens::get_token_columns())
}

#[wasm_bindgen]
impl FrameHandle {
    /// The cells of each token column.
    pub fn tokenize(&self, secret: &[u8]) -> Result<JsValue> {
        let columns = tokens::tokenize(&self.0, secret, &create_progress())?;
        let cells = columns.iter().map(|column| (0..column.len()).map(|row| column.get(row)).collect::<Vec<_>>());
        Ok(to_js(&cells.collect::<Vec<_>>()))
    }
}

/// The links and the review list of two arrays of token rows. Each table has the token columns in its `names`.
#[wasm_bindgen(js_name = linkTokens)]
pub fn link_tokens(
    left: &JsValue,
    left_names: Vec<String>,
    right: &JsValue,
    right_names: Vec<String>,
) -> Result<JsValue> {
    let (left, right) = (read_columns(left, &left_names)?, read_columns(right, &right_names)?);
    let (left_cells, right_cells) = (borrow_cells(&left.1), borrow_cells(&right.1));
    let found = tokens::link_tokens((left.0, &left_cells), (right.0, &right_cells), &create_progress())?;
    let to_tuple = |it: &TokenPair| (it.left, it.right, it.weight, it.score, it.grade, it.method, it.reason);
    Ok(to_js(&[&found.links, &found.review].map(|pairs| pairs.iter().map(to_tuple).collect::<Vec<_>>())))
}

fn read_columns(rows: &JsValue, present: &[String]) -> Result<(usize, Vec<Option<TextColumn>>)> {
    let (mut row_count, mut columns) = (0, Vec::new());
    for name in tokens::get_token_columns() {
        let column = column_from_js(rows, name)?;
        row_count = column.len();
        columns.push(present.iter().any(|known| known == name).then_some(column));
    }
    Ok((row_count, columns))
}

fn borrow_cells(columns: &[Option<TextColumn>]) -> Vec<Option<&dyn Cells>> {
    columns.iter().map(|column| column.as_ref().map(|column| column as &dyn Cells)).collect()
}
