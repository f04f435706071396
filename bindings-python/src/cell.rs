//! One Python value as the text that the core reads.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyString};
use samepatient::input::record::{format_number, inexact_number_text};
use samepatient::schema::field::VALUE_SEPARATOR;

const MIN_INEXACT_FLOAT32: f32 = (1 << f32::MANTISSA_DIGITS) as f32;

/// Appends a table's cell, a list's items as several values. No value is an error: a bad cell is only missing.
pub fn write(value: &Bound<'_, PyAny>, out: &mut String) -> PyResult<()> {
    if write_single(value, out)? {
        return Ok(());
    }
    let mut texts = Vec::new();
    for item in value.try_iter()? {
        let mut text = String::new();
        write_single(&item?, &mut text)?;
        texts.extend((!text.is_empty()).then_some(text));
    }
    out.push_str(&texts.join(VALUE_SEPARATOR.encode_utf8(&mut [0; 4])));
    Ok(())
}

/// Appends `value` unless it is a collection. Every library's missing value appends nothing.
pub fn write_single(value: &Bound<'_, PyAny>, out: &mut String) -> PyResult<bool> {
    if let Ok(text) = value.cast::<PyString>() {
        out.push_str(&text.to_string_lossy());
    } else if value.is_none() {
    } else if let Ok(number) = value.cast::<PyFloat>() {
        out.push_str(&format_number(number.value()));
    } else if let Ok(flag) = value.cast::<PyBool>() {
        out.push_str(if flag.is_true() { "true" } else { "false" });
    } else if value.is_instance_of::<PyInt>() {
        write_printed(value, out)?;
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        out.push_str(&String::from_utf8_lossy(bytes.as_bytes()));
    } else if let Ok(dict) = value.cast::<PyDict>() {
        match identifier(dict)? {
            Some((system, value)) if !value.is_empty() => out.extend([&system, "|", &value]),
            None if dict.contains("use")? && !dict.contains("value")? => out.extend(format_entry(dict)),
            _ => {}
        }
    } else if let type_name = value.get_type().name()?
        && let name @ ("NAType" | "NaTType" | "float32") = type_name.to_str()?
    {
        if name == "float32" {
            out.push_str(&format_float32(value.extract()?));
        }
    } else if let Some(isoformat) = value.getattr_opt(intern!(value.py(), "isoformat"))? {
        let text = isoformat.call0()?;
        let text = text.extract::<&str>()?;
        out.push_str(text.strip_suffix("T00:00:00").unwrap_or(text));
    } else if value.try_iter().is_ok() {
        return Ok(false);
    } else {
        write_printed(value, out)?;
    }
    Ok(true)
}

/// A 32-bit float as text. From 2^24 it may have lost digits, and is marked as invalid.
pub fn format_float32(number: f32) -> String {
    match number.abs() {
        magnitude if !magnitude.is_finite() => format_number(number.into()),
        magnitude if magnitude >= MIN_INEXACT_FLOAT32 => inexact_number_text(number.into()),
        _ => number.to_string(),
    }
}

/// A name, address, telecom or identifier entry as the JSON that the core reads.
fn format_entry(dict: &Bound<'_, PyDict>) -> Option<String> {
    pythonize::depythonize::<serde_json::Value>(dict).ok().map(|json| json.to_string())
}

/// The parts of a `{system, value}`, if that is what this is.
pub fn identifier(dict: &Bound<'_, PyDict>) -> PyResult<Option<(String, String)>> {
    let part = |key: &str| -> PyResult<Option<String>> {
        let Some(part) = dict.get_item(key)?.filter(|part| !part.is_instance_of::<PyDict>()) else { return Ok(None) };
        let mut text = String::new();
        Ok(write_single(&part, &mut text)?.then_some(text))
    };
    Ok(part("system")?.zip(part("value")?))
}

/// Integers, decimals, numpy's scalars, UUIDs and the like print as their value.
fn write_printed(value: &Bound<'_, PyAny>, out: &mut String) -> PyResult<()> {
    let text = value.str()?;
    let text = text.to_string_lossy();
    let integer_part = text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    if !matches!(&*text, "nan" | "NaN" | "NaT") {
        out.push_str(integer_part.map_or(&text, |(integer_part, _)| integer_part));
    }
    Ok(())
}
