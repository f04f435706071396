//! The roster, and ranking a site's own candidates.

use std::borrow::Cow;

use samepatient::roster::{self, PATIENT_COLUMN, Roster, get_record_options};
use samepatient::{Frame, ReadOptions, Record, Scorer, TextColumn};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::{column_from_js, read_frame, read_options, record_from_text, split_cells};
use crate::model::ModelHandle;

#[wasm_bindgen]
extern "C" {
    /// A `Uint8Array` that stays in JavaScript's memory.
    pub type Bytes;

    #[wasm_bindgen(method, getter)]
    fn length(this: &Bytes) -> usize;
    #[wasm_bindgen(method)]
    fn subarray(this: &Bytes, start: usize, end: usize) -> Vec<u8>;
}

/// A roster, and how its records are read.
#[wasm_bindgen]
pub struct RosterHandle {
    roster: Roster,
    options: ReadOptions,
}

fn read_table(rows: &JsValue, options: &ReadOptions, scorer: &Scorer) -> Result<(Frame<'static>, TextColumn)> {
    Ok((read_frame(rows, options.clone(), scorer.extras())?, column_from_js(rows, PATIENT_COLUMN)?))
}

fn read_record(text: &str, options: &ReadOptions, scorer: &Scorer) -> Result<Record> {
    let keys: Vec<&str> = split_cells(text).step_by(2).collect();
    record_from_text(text, &get_record_options(options, scorer, &keys))
}

#[wasm_bindgen]
impl RosterHandle {
    /// A roster of these rows.
    #[wasm_bindgen(constructor)]
    pub fn new(rows: &JsValue, model: &ModelHandle, settings: &JsValue) -> Result<Self> {
        let options = read_options(settings)?;
        let (frame, patients) = read_table(rows, &options, &model.0)?;
        Ok(Self { roster: Roster::from_frame(frame, Some(&patients), model.0.clone())?, options })
    }

    /// Reads a snapshot a section at a time, since memory that WebAssembly has taken is never given back.
    pub fn load(snapshot: &Bytes, settings: &JsValue) -> Result<Self> {
        let fetch = |range: std::ops::Range<usize>| Cow::Owned(snapshot.subarray(range.start, range.end));
        Ok(Self { options: read_options(settings)?, roster: Roster::load_in_chunks(snapshot.length(), &fetch)? })
    }

    /// Writes a snapshot.
    pub fn save(&self, identifiers: bool) -> Vec<u8> {
        self.roster.save(identifiers)
    }

    /// The number of records.
    pub fn size(&self) -> usize {
        self.roster.len()
    }

    /// Adds a record, and returns its id.
    pub fn add(&mut self, record: &str) -> Result<String> {
        Ok(self.roster.add(&read_record(record, &self.options, self.roster.scorer())?)?)
    }

    /// Replaces a record.
    pub fn update(&mut self, record: &str) -> Result<()> {
        Ok(self.roster.update(&read_record(record, &self.options, self.roster.scorer())?)?)
    }

    /// Removes a record.
    pub fn remove(&mut self, key: &JsValue) -> Result<()> {
        Ok(self.roster.remove(&from_js(key, "the record's id")?)?)
    }

    /// The people who resemble a query.
    pub fn check(&self, record: &str, options: &JsValue) -> Result<JsValue> {
        let record = read_record(record, &self.options, self.roster.scorer())?;
        Ok(to_js(&self.roster.check(&record, &from_js(options, "the options")?)?))
    }
}

/// Checks a query against these rows alone.
#[wasm_bindgen]
pub fn rank(record: &str, rows: &JsValue, model: &ModelHandle, settings: &JsValue, check: &JsValue) -> Result<JsValue> {
    let options = read_options(settings)?;
    let (record, check) = (read_record(record, &options, &model.0)?, from_js(check, "the options")?);
    let (frame, patients) = read_table(rows, &options, &model.0)?;
    Ok(to_js(&roster::rank(&record, &frame, Some(&patients), model.0.clone(), &check)?))
}

/// The record to send to a server's search, or null if it is not specific enough.
#[wasm_bindgen(js_name = prepareQuery)]
pub fn prepare_query(record: &str, settings: &JsValue) -> Result<JsValue> {
    let options = read_options(settings)?;
    Ok(to_js(&roster::prepare_query(&record_from_text(record, &options)?, options.date_order, options.name_order)))
}
