//! Writing FHIR JSON, which allows no empty string, array or object.

use serde_json::{Map, Value};

/// An object's members as text. Writing text directly keeps `resourceType` first and the wasm small.
#[derive(Default)]
pub(super) struct Object(String);

impl Object {
    pub fn resource(kind: &str) -> Self {
        Self::default().text("resourceType", kind)
    }

    /// A member whose value is already JSON.
    pub fn raw(mut self, name: &str, json: &str) -> Self {
        if !json.is_empty() {
            self.0.extend([if self.0.is_empty() { "\"" } else { ",\"" }, name, "\":", json]);
        }
        self
    }

    pub fn text(self, name: &str, text: &str) -> Self {
        self.raw(name, &quote_string(text))
    }

    pub fn texts(self, name: &str, texts: &[&str]) -> Self {
        self.list(name, &texts.iter().map(|text| quote_string(text)).collect::<Vec<_>>())
    }

    /// An array of values that are already JSON.
    pub fn list(self, name: &str, items: &[String]) -> Self {
        let items: Vec<&str> = items.iter().map(String::as_str).filter(|item| !item.is_empty()).collect();
        if items.is_empty() { self } else { self.raw(name, &format!("[{}]", items.join(","))) }
    }

    pub fn members(self, members: &Map<String, Value>) -> Self {
        members
            .iter()
            .fold(self, |object, (name, value)| object.raw(name, &serde_json::to_string(value).unwrap_or_default()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The JSON text; empty for an object with no members.
    pub fn end(self) -> String {
        if self.0.is_empty() { self.0 } else { format!("{{{}}}", self.0) }
    }
}

/// FHIR strings hold no control characters and are never blank.
fn quote_string(text: &str) -> String {
    match text.replace(char::is_control, " ").trim() {
        "" => String::new(),
        text => serde_json::to_string(&Value::from(text)).unwrap_or_default(),
    }
}
