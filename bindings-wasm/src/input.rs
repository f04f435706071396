//! Records and tables from JavaScript objects. Each record, and each batch of rows, crosses as one string.

use samepatient::util::limits::MAX_ROWS;
use samepatient::{
    Cells, Column, ColumnPlan, Error, ErrorKind, Frame, ReadOptions, Record, RecordBuilder, TextColumn, VALUE_SEPARATOR,
};
use serde_json::Value;
use wasm_bindgen::prelude::*;

use crate::convert::from_js;
use crate::error::Result;

// These constants match ts/cells.ts.
const CELL_TERMINATOR: char = '\0';
const EXTRA_KEY_PREFIX: char = '\u{1}';
const OPTIONAL_KEY_PREFIX: char = '\u{2}';
const UNSUPPORTED_VALUE: &str = "\u{fffd}";

const ROWS_PER_BATCH: usize = 512;

#[wasm_bindgen(raw_module = "../../ts/cells.ts")]
extern "C" {
    #[wasm_bindgen(catch, js_name = encodeRecord)]
    fn encode_record(record: &JsValue) -> std::result::Result<String, JsValue>;
    #[wasm_bindgen(catch, js_name = countRows)]
    fn count_rows(rows: &JsValue) -> std::result::Result<usize, JsValue>;
    #[wasm_bindgen(catch, js_name = encodeColumnNames)]
    fn encode_column_names(rows: &JsValue) -> std::result::Result<String, JsValue>;
    #[wasm_bindgen(catch, js_name = encodeRows)]
    fn encode_rows(rows: &JsValue, names: &str, start: usize, end: usize) -> std::result::Result<String, JsValue>;
}

/// Reads the `ReadSettings` of ts/input.ts.
pub fn read_options(settings: &JsValue) -> Result<ReadOptions> {
    if settings.is_undefined() {
        return Ok(ReadOptions::default());
    }
    Ok(ReadOptions::from_json(&from_js::<Value>(settings, "the options")?)?)
}

/// The options, with the model's extra columns among those that are read.
#[cfg(feature = "whole")]
pub fn add_model_extras(scorer: &samepatient::Scorer, mut options: ReadOptions) -> ReadOptions {
    for name in scorer.extras() {
        if !options.extra.contains(name) {
            options.extra.push(name.clone());
        }
    }
    options
}

/// Reads one record, in which an unknown key is an error.
pub fn record_from_js(record: &JsValue, options: &ReadOptions) -> Result<Record> {
    record_from_text(&encode_record(record)?, options)
}

/// Reads what `encodeRecord` wrote: each key and then its cell.
pub fn record_from_text(text: &str, options: &ReadOptions) -> Result<Record> {
    let mut builder = RecordBuilder::new(options);
    let mut parts = split_cells(text);
    while let (Some(key), Some(cell)) = (parts.next(), parts.next()) {
        let is_read = match (key.strip_prefix(EXTRA_KEY_PREFIX), key.strip_prefix(OPTIONAL_KEY_PREFIX)) {
            (Some(name), _) => builder.extra_key(name).map(|()| true)?,
            (_, Some(name)) => match builder.key(name) {
                Err(error) if error.kind == ErrorKind::UnknownField => false,
                result => result?,
            },
            _ => builder.key(key)?,
        };
        if !is_read {
            continue;
        }
        if cell == UNSUPPORTED_VALUE {
            return Err(builder.wrong_type().into());
        }
        if cell.bytes().any(|byte| byte == VALUE_SEPARATOR as u8) {
            cell.split(VALUE_SEPARATOR).try_for_each(|value| builder.text(value))?;
        } else if !cell.is_empty() {
            builder.text(cell)?;
        }
    }
    Ok(builder.finish()?)
}

/// Reads an array of objects as a table, in which unknown columns are ignored.
///
/// Those of a model's `extras` that the table has are read too.
pub fn read_frame(rows: &JsValue, mut options: ReadOptions, extras: &[String]) -> Result<Frame<'static>> {
    let row_count = count_rows(rows)?;
    if row_count > MAX_ROWS {
        let message = format!(
            "The table has {row_count} rows, and WebAssembly takes at most {MAX_ROWS}. The Python package takes more."
        );
        return Err(Error::new(ErrorKind::LimitExceeded, message).into());
    }
    let mut columns = Vec::new();
    // An empty array has no column names to check.
    if row_count > 0 {
        let names = encode_column_names(rows)?;
        let names: Vec<&str> = split_cells(&names).collect();
        options.extra.extend(extras.iter().filter(|extra| names.contains(&extra.as_str())).cloned());
        options.extra.sort_unstable();
        options.extra.dedup();
        let plan = ColumnPlan::new(&names, &options)?.columns;
        let texts = columns_from_js(rows, &plan.iter().map(|planned| planned.name.as_str()).collect::<Vec<_>>())?;
        for (planned, text) in plan.into_iter().zip(texts) {
            columns.push(Column { name: planned.name, role: planned.role, cells: Box::new(text) });
        }
    }
    Ok(Frame::from_columns(row_count, columns, &options)?)
}

/// Reads any one column of an array of objects. A row without it has an empty cell.
pub fn column_from_js(rows: &JsValue, name: &str) -> Result<TextColumn> {
    Ok(columns_from_js(rows, &[name])?.pop().unwrap_or_default())
}

fn columns_from_js(rows: &JsValue, names: &[&str]) -> Result<Vec<TextColumn>> {
    let (row_count, keys) =
        (count_rows(rows)?, names.iter().flat_map(|name| name.chars().chain([CELL_TERMINATOR])).collect::<String>());
    let mut columns = vec![TextColumn::default(); names.len()];
    for start in (0..row_count).step_by(ROWS_PER_BATCH) {
        let text = encode_rows(rows, &keys, start, row_count.min(start + ROWS_PER_BATCH))?;
        split_cells(&text).zip((0..names.len()).cycle()).for_each(|(cell, column)| columns[column].push(cell));
    }
    // One unsupported value counts as missing, but a column of only such values is a programming error.
    for (name, column) in names.iter().zip(&columns) {
        let mut nonempty_cells = (0..row_count).map(|row| column.get(row)).filter(|cell| !cell.is_empty()).peekable();
        if nonempty_cells.peek().is_some() && nonempty_cells.all(|cell| cell == UNSUPPORTED_VALUE) {
            let message =
                format!("`{name}` takes text, a number, a date or a list of them. Flatten nested objects first.");
            return Err(Error::new(ErrorKind::InvalidInput, message).in_field(*name).into());
        }
    }
    Ok(columns)
}

/// Splits at each terminator. A byte scan is faster than `str::split` for cells this short.
pub fn split_cells(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = rest.bytes().position(|byte| byte == CELL_TERMINATOR as u8)?;
        let cell = &rest[..end];
        rest = &rest[end + 1..];
        Some(cell)
    })
}
