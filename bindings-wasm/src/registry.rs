//! The registry.

use samepatient::Progress;
use samepatient::registry::{Command, Context, Key, Registry};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::{add_model_extras, read_frame, read_options, record_from_js};
use crate::model::ModelHandle;

/// A registry in memory.
#[wasm_bindgen]
#[derive(Default)]
pub struct RegistryHandle(#[wasm_bindgen(skip)] pub Registry);

/// Who gives a command, and when.
fn context(actor: String, time: f64) -> Context {
    Context { actor, time: time as i64 }
}

#[wasm_bindgen]
impl RegistryHandle {
    /// An empty one.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// How many bytes of events there are.
    pub fn position(&self) -> usize {
        self.0.position()
    }

    /// The position of the last erasure, or zero.
    #[wasm_bindgen(js_name = lastErasurePosition)]
    pub fn last_erasure_position(&self) -> usize {
        self.0.last_erasure_position()
    }

    /// The events after a position.
    #[wasm_bindgen(js_name = eventsSince)]
    pub fn events_since(&self, position: usize) -> Vec<u8> {
        self.0.events_since(position).to_vec()
    }

    /// Applies a snapshot or later events.
    pub fn apply(&mut self, events: Vec<u8>) -> Result<()> {
        Ok(self.0.apply(events)?)
    }

    /// Forgets the events after a position.
    pub fn rewind(&mut self, position: usize) -> Result<()> {
        Ok(self.0.rewind(position)?)
    }

    /// Carries out any command that holds no record and no model.
    pub fn execute(&mut self, actor: String, time: f64, command: &JsValue) -> Result<JsValue> {
        self.run(actor, time, from_js(command, "the command")?)
    }

    /// Stores and matches a record.
    pub fn feed(&mut self, actor: String, time: f64, record: &JsValue, settings: &JsValue) -> Result<JsValue> {
        let options = add_model_extras(self.0.scorer(), read_options(settings)?);
        self.run(
            actor,
            time,
            Command::Feed { record: record_from_js(record, &options)?, date_order: options.date_order },
        )
    }

    /// Changes the model.
    #[wasm_bindgen(js_name = setModel)]
    pub fn set_model(&mut self, actor: String, time: f64, model: &ModelHandle, reason: String) -> Result<JsValue> {
        self.run(actor, time, Command::SetModel { model: model.0.clone(), reason })
    }

    /// Stores and matches a table.
    pub fn load(
        &mut self,
        actor: String,
        time: f64,
        rows: &JsValue,
        settings: &JsValue,
        options: &JsValue,
    ) -> Result<JsValue> {
        let frame = read_frame(rows, read_options(settings)?, self.0.scorer().extras())?;
        Ok(to_js(&self.0.load(
            &context(actor, time),
            frame,
            &from_js(options, "the options")?,
            &Progress::default(),
        )?))
    }

    /// The model in force.
    pub fn model(&self) -> ModelHandle {
        ModelHandle(self.0.scorer().clone())
    }

    /// The settings in force.
    pub fn settings(&self) -> JsValue {
        to_js(self.0.settings())
    }

    /// The figures at a time.
    pub fn figures(&self, now: f64) -> JsValue {
        to_js(&self.0.figures(now as i64))
    }

    /// Who looks like a record.
    pub fn check(&self, record: &JsValue, settings: &JsValue, limit: usize) -> Result<JsValue> {
        let options = add_model_extras(self.0.scorer(), read_options(settings)?);
        Ok(to_js(&self.0.check(&record_from_js(record, &options)?, options.date_order, limit)?))
    }

    /// One patient.
    pub fn patient(&self, id: &str) -> Result<JsValue> {
        Ok(to_js(&self.0.patient(id)?))
    }

    /// The id of a record's patient.
    #[wasm_bindgen(js_name = patientOf)]
    pub fn patient_of(&self, source: String, id: String) -> Result<String> {
        Ok(self.0.patient_of(&Key { source, id })?)
    }

    /// Every version of a record.
    pub fn versions(&self, source: String, id: String) -> Result<JsValue> {
        Ok(to_js(&self.0.versions(&Key { source, id })?))
    }

    /// The patients who have an identifier.
    #[wasm_bindgen(js_name = findIdentifier)]
    pub fn find_identifier(&self, system: &str, value: &str) -> Result<JsValue> {
        Ok(to_js(&self.0.find_identifier(system, value)?))
    }

    /// Each live record's key and patient id.
    pub fn crosswalk(&self) -> JsValue {
        to_js(&self.0.crosswalk().collect::<Vec<_>>())
    }

    /// Part of the queue.
    pub fn queue(&self, query: &JsValue) -> Result<JsValue> {
        Ok(to_js(&self.0.queue(&from_js(query, "the filters")?)?))
    }

    /// One queue entry with its records and patients.
    pub fn review(&self, entry: u32) -> Result<JsValue> {
        Ok(to_js(&self.0.review(entry)?))
    }

    /// Part of the audit trail.
    pub fn audit(&self, query: &JsValue) -> Result<JsValue> {
        Ok(to_js(&self.0.audit(&from_js(query, "the filters")?)?))
    }

    /// The changes of patient id after an event.
    pub fn changes(&self, since: Option<u32>) -> Result<JsValue> {
        Ok(to_js(&self.0.changes(since)?))
    }
}

impl RegistryHandle {
    fn run(&mut self, actor: String, time: f64, command: Command) -> Result<JsValue> {
        Ok(to_js(&self.0.execute(&context(actor, time), command)?))
    }
}
