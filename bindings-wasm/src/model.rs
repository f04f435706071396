//! Models.

use samepatient::{Model, Scorer};
use wasm_bindgen::prelude::*;

use crate::error::Result;

/// A validated model, ready to score.
#[wasm_bindgen]
pub struct ModelHandle(#[wasm_bindgen(skip)] pub Scorer);

#[wasm_bindgen]
impl ModelHandle {
    /// The untrained default.
    pub fn untrained() -> Self {
        Self(Scorer::default())
    }

    /// A textbook configuration.
    pub fn preset(name: &str) -> Result<Self> {
        Ok(Self(Scorer::new(Model::preset(name)?)?))
    }

    /// Reads a model document.
    #[wasm_bindgen(js_name = fromJson)]
    pub fn from_json(json: &str) -> Result<Self> {
        Ok(Self(Scorer::new(Model::from_json(json)?)?))
    }

    /// Writes the model document.
    #[wasm_bindgen(js_name = toJson)]
    pub fn to_json(&self) -> String {
        self.0.model().to_json()
    }

    /// Changes with any part of the model.
    pub fn fingerprint(&self) -> String {
        self.0.fingerprint().to_owned()
    }

    /// A second handle, for a call that consumes one.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }
}
