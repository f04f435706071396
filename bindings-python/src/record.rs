//! One record from a Python mapping, and the calls that take one.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use samepatient::apply_name_order;
use samepatient::{Field, ReadOptions, Record, RecordBuilder, Scorer};

use crate::cell;
use crate::convert::{self, to_python};
use crate::error::{Result, invalid};
use crate::model::Model;

/// Reads a dict, or anything else with `items()` such as a pandas row.
pub fn read(record: &Bound<'_, PyAny>, options: &ReadOptions) -> Result<Record> {
    let mut builder = RecordBuilder::new(options);
    for (key, value) in as_dict(record)? {
        let key = key.str()?;
        let key = key.to_string_lossy();
        if let ("extra", Ok(extras)) = (&*key, value.cast::<PyDict>()) {
            for (name, value) in extras {
                builder.extra_key(&name.str()?.to_string_lossy())?;
                add_values(&mut builder, &value)?;
            }
        } else if builder.key(&key)? {
            add_values(&mut builder, &value)?;
        }
    }
    Ok(builder.finish()?)
}

/// [`read`], with `name_order` applied. A `scorer` that has name layouts applies its own, and twice would undo a swap.
pub fn read_ordered(record: &Bound<'_, PyAny>, options: &ReadOptions, scorer: Option<&Scorer>) -> Result<Record> {
    let record = read(record, options)?;
    match options.name_order.filter(|_| scorer.is_none_or(|scorer| scorer.model().name_layouts.is_empty())) {
        Some(order) => Ok(apply_name_order(&record, order)),
        None => Ok(record),
    }
}

/// Parses the read options. Unlike `convert::settings`, it keeps the kind of the core's error.
pub fn options(options: Option<&Bound<'_, PyAny>>) -> Result<ReadOptions> {
    let Some(options) = options else { return Ok(ReadOptions::default()) };
    Ok(ReadOptions::from_json(&convert::parse_settings(options, "the options")?)?)
}

/// The options, with the extra columns that the model compares.
pub fn parse_read_options(model: &Scorer, given: Option<&Bound<'_, PyAny>>) -> Result<ReadOptions> {
    let mut options = options(given)?;
    options.extra.extend_from_slice(model.extras());
    Ok(options)
}

/// A dict of the record's keys and values.
pub fn as_dict<'py>(record: &Bound<'py, PyAny>) -> Result<Bound<'py, PyDict>> {
    if let Ok(dict) = record.cast::<PyDict>() {
        return Ok(dict.clone());
    }
    match record.getattr_opt("items")?.filter(|_| !record.hasattr("columns").unwrap_or(true)) {
        Some(items) => Ok(PyDict::from_sequence(&items.call0()?)?),
        None => Err(invalid("A record must be a dict that maps field names to values.").into()),
    }
}

fn add_values(builder: &mut RecordBuilder<'_>, values: &Bound<'_, PyAny>) -> Result<()> {
    if add_value(builder, values)? {
        return Ok(());
    }
    for value in values.try_iter()? {
        if !add_value(builder, &value?)? {
            return Err(builder.wrong_type().into());
        }
    }
    Ok(())
}

/// Adds `value` unless it is a collection.
fn add_value(builder: &mut RecordBuilder<'_>, value: &Bound<'_, PyAny>) -> Result<bool> {
    if let Ok(text) = value.cast::<PyString>() {
        builder.text(&text.to_string_lossy())?;
    } else if builder.accepts_entries() && value.is_instance_of::<PyDict>() {
        builder.text(&convert::parse_settings::<serde_json::Value>(value, "an entry")?.to_string())?;
    } else if let Ok(identifier) = value.cast::<PyDict>() {
        let (system, value) = cell::identifier(identifier)?.ok_or_else(|| builder.wrong_type())?;
        builder.identifier(&system, &value)?;
    } else {
        let mut text = String::new();
        if !cell::write_single(value, &mut text)? {
            return Ok(false);
        }
        builder.text(&text)?;
    }
    Ok(true)
}

#[pyfunction]
fn normalize<'py>(record: &Bound<'py, PyAny>, options: Option<&Bound<'py, PyAny>>) -> Result<Bound<'py, PyAny>> {
    let options = self::options(options)?;
    to_python(record.py(), &samepatient::normalize(&read_ordered(record, &options, None)?, options.date_order))
}

#[pyfunction]
fn match_key(record: &Bound<'_, PyAny>, options: Option<&Bound<'_, PyAny>>) -> Result<Option<String>> {
    let options = self::options(options)?;
    Ok(samepatient::match_key(&read_ordered(record, &options, None)?, options.date_order))
}

#[pyfunction]
fn hash_key(key: &str, secret: &[u8]) -> Result<String> {
    Ok(samepatient::hash_key(key, secret)?)
}

#[pyfunction]
fn blocking_keys(
    record: &Bound<'_, PyAny>,
    model: Option<&Model>,
    options: Option<&Bound<'_, PyAny>>,
) -> Result<Vec<(String, String)>> {
    let scorer = Model::scorer_or_default(model);
    let options = parse_read_options(&scorer, options)?;
    let keys = scorer.blocking_keys(&read_ordered(record, &options, Some(&scorer))?, options.date_order);
    Ok(keys.into_iter().map(|key| (key.pass, key.key)).collect())
}

#[pyfunction]
fn mask(text: &str) -> String {
    samepatient::mask(text)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FIELDS", Field::ALL.map(|field| (field.name(), field.heading(), field.is_masked())))?;
    module.add_function(wrap_pyfunction!(normalize, module)?)?;
    module.add_function(wrap_pyfunction!(match_key, module)?)?;
    module.add_function(wrap_pyfunction!(hash_key, module)?)?;
    module.add_function(wrap_pyfunction!(blocking_keys, module)?)?;
    module.add_function(wrap_pyfunction!(mask, module)?)
}
