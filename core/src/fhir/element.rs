//! Typed access to a resource's elements. An element of the wrong JSON type is an error that names it, without its value.

use serde_json::Value;

use crate::util::error::{Error, ErrorKind, Result};

pub(super) fn invalid_input(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

fn create_type_error(name: &str, expected: &str) -> Error {
    invalid_input(format!("The FHIR element `{name}` must be {expected}.")).in_field(name)
}

pub(super) fn is_resource(resource: &Value, resource_type: &str) -> bool {
    resource["resourceType"].as_str() == Some(resource_type)
}

/// A string element, trimmed; empty if absent.
pub(super) fn get_string<'a>(parent: &'a Value, name: &str) -> Result<&'a str> {
    as_string(&parent[name], name)
}

fn as_string<'a>(value: &'a Value, name: &str) -> Result<&'a str> {
    match value {
        Value::Null => Ok(""),
        Value::String(text) => Ok(text.trim()),
        _ => Err(create_type_error(name, "a string")),
    }
}

/// A repeating string element. FHIR writes `null` for an item that has only an extension.
pub(super) fn get_strings<'a>(parent: &'a Value, name: &str) -> Result<Vec<&'a str>> {
    let mut strings = Vec::new();
    for item in get_array(parent, name)? {
        strings.extend(Some(as_string(item, name)?).filter(|text| !text.is_empty()));
    }
    Ok(strings)
}

pub(super) fn get_objects<'a>(parent: &'a Value, name: &str) -> Result<&'a [Value]> {
    let items = get_array(parent, name)?;
    if items.iter().all(Value::is_object) { Ok(items) } else { Err(create_type_error(name, "an array of objects")) }
}

pub(super) fn get_boolean(parent: &Value, name: &str) -> Result<Option<bool>> {
    match &parent[name] {
        Value::Null => Ok(None),
        value => value.as_bool().map(Some).ok_or_else(|| create_type_error(name, "true or false")),
    }
}

pub(super) fn get_unsigned(parent: &Value, name: &str) -> Result<Option<u64>> {
    match &parent[name] {
        Value::Null => Ok(None),
        value => value.as_u64().map(Some).ok_or_else(|| create_type_error(name, "a non-negative integer")),
    }
}

fn get_array<'a>(parent: &'a Value, name: &str) -> Result<&'a [Value]> {
    match &parent[name] {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        _ => Err(create_type_error(name, "an array")),
    }
}

/// Modifiers change what a resource means, so FHIR forbids processing one whose modifiers are not understood.
pub(super) fn has_modifiers(patient: &Value) -> Result<bool> {
    Ok(!get_string(patient, "implicitRules")?.is_empty() || !get_objects(patient, "modifierExtension")?.is_empty())
}
