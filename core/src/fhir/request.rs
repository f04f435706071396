//! The parts of a request to a registry: its context, its body and its identifier tokens.

use serde_json::Value;

use super::element::{has_modifiers, invalid_input};
use super::system::{parse_record_id_system, to_system_name};
use crate::util::error::Result;

/// Where and when a request is answered.
#[derive(Clone, Copy, Debug)]
pub struct RequestContext<'a> {
    /// The server's FHIR base URL, which goes into links.
    pub base: &'a str,
    /// Milliseconds since 1970, which decide whether a period has ended.
    pub time: i64,
}

impl RequestContext<'_> {
    pub(super) fn get_base(&self) -> &str {
        self.base.trim_end_matches('/')
    }

    pub(super) fn get_patient_url(&self, id: &str) -> String {
        format!("{}/Patient/{id}", self.get_base())
    }
}

pub(super) fn parse_body(json: &[u8]) -> Result<Value> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
        .map_err(|error| invalid_input(format!("The body is not UTF-8 JSON: see line {}.", error.line())))
}

pub(super) fn reject_modifiers(patient: &Value) -> Result<()> {
    if has_modifiers(patient)? {
        return Err(invalid_input("A Patient with `implicitRules` or a `modifierExtension` cannot be fed or matched."));
    }
    Ok(())
}

/// An identifier in a request.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Token {
    /// The name of a source or identifier system.
    pub system: String,
    pub value: String,
    /// Whether `value` is a record id of the source `system`, and not an MRN.
    pub is_record_id: bool,
}

impl Token {
    pub fn new(system_uri: &str, value: &str) -> Self {
        let source = parse_record_id_system(system_uri.trim());
        let is_record_id = source.is_some();
        Self {
            system: source.unwrap_or_else(|| to_system_name(system_uri.trim())),
            value: value.trim().into(),
            is_record_id,
        }
    }

    /// Parses exactly one `system|value`. A comma would mean "or".
    pub fn parse(text: &str) -> Result<Self> {
        if let [parts] = &split_parameter(text)[..]
            && let [system, value] = &parts[..]
            && !system.trim().is_empty()
            && !value.trim().is_empty()
        {
            return Ok(Self::new(system, value));
        }
        Err(invalid_input("An identifier is one `system|value`. Put a backslash before a `|` or `,` inside it."))
    }
}

/// Splits a search parameter's value at each `,`, and each alternative at each `|`. A backslash escapes either.
pub(super) fn split_parameter(text: &str) -> Vec<Vec<String>> {
    let (mut alternatives, mut parts, mut part) = (Vec::new(), Vec::new(), String::new());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => part.push(characters.next_if(|next| "\\|,$".contains(*next)).unwrap_or(character)),
            '|' | ',' => parts.push(std::mem::take(&mut part)),
            _ => part.push(character),
        }
        if character == ',' {
            alternatives.push(std::mem::take(&mut parts));
        }
    }
    parts.push(part);
    alternatives.push(parts);
    alternatives
}
