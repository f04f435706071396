//! JSON Lines to and from columns, without a Python object for each cell.

use std::borrow::Cow;
use std::fmt;

use arrow_array::LargeStringArray;
use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use samepatient::input::layout::split_chunks;
use samepatient::util::parallel;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::Result;
use crate::job;
use crate::text::{Chunk, Text};

const ROWS_PER_TASK: usize = 8192;
/// Keys are found by linear search, and every row is padded to every key.
const MAX_KEYS: usize = 1024;

/// A column's strings, then the rows of its other values and those values as one JSON array.
type ParsedColumn = (Text, Vec<usize>, String);

#[derive(Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

struct ColumnBuilder<'a> {
    key: Cow<'a, str>,
    strings: LargeStringBuilder,
    other_values: Vec<(usize, &'a str)>,
}

/// The columns of consecutive flat objects.
#[derive(Default)]
struct ChunkBuilder<'a> {
    columns: Vec<ColumnBuilder<'a>>,
    row_count: usize,
}

impl<'a> ChunkBuilder<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let mut builder = Self::default();
        for line in text.lines().filter(|line| !line.trim_ascii().is_empty()) {
            let mut deserializer = serde_json::Deserializer::from_str(line);
            builder.deserialize(&mut deserializer).and_then(|()| deserializer.end()).ok()?;
        }
        Some(builder)
    }

    /// `None` if the entry needs the general reader. `expected_index` is the column that the key probably names.
    fn add_entry(&mut self, key: Cow<'a, str>, json: &'a str, expected_index: usize) -> Option<usize> {
        let is_expected = self.columns.get(expected_index).is_some_and(|column| column.key == key);
        let index = is_expected.then_some(expected_index).or_else(|| self.columns.iter().position(|it| it.key == key));
        let index = index.unwrap_or(self.columns.len());
        if index == self.columns.len() {
            if key == "resourceType" || index == MAX_KEYS {
                return None;
            }
            self.columns.push(ColumnBuilder { key, strings: LargeStringBuilder::new(), other_values: Vec::new() });
        }
        let column = &mut self.columns[index];
        // The subtraction fails for a repeated key.
        column.strings.append_nulls(self.row_count.checked_sub(column.strings.len())?);
        match json.strip_circumfix('"', '"') {
            Some(text) if !text.as_bytes().contains(&b'\\') => column.strings.append_value(text),
            Some(_) => column.strings.append_value(serde_json::from_str::<String>(json).ok()?),
            None if json.starts_with('{') => return None,
            None => {
                column.strings.append_null();
                column.other_values.extend((json != "null").then_some((self.row_count, json)));
            }
        }
        Some(index)
    }
}

impl<'a> DeserializeSeed<'a> for &mut ChunkBuilder<'a> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'a>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for &mut ChunkBuilder<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a flat object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> std::result::Result<(), M::Error> {
        let mut expected_index = 0;
        while let Some((JsonString(key), value)) = map.next_entry::<_, &RawValue>()? {
            let index = self.add_entry(key, value.get(), expected_index);
            expected_index = index.ok_or_else(|| de::Error::custom("not a flat object"))? + 1;
        }
        self.row_count += 1;
        Ok(())
    }
}

fn parse_columns(text: &str) -> Option<(Vec<String>, Vec<ParsedColumn>)> {
    let mut chunks: Vec<_> =
        parallel::map(split_chunks(text), ChunkBuilder::parse).into_iter().collect::<Option<_>>()?;
    let mut names: Vec<String> = Vec::new();
    for column in chunks.iter().flat_map(|chunk| &chunk.columns) {
        if !names.iter().any(|name| *name == column.key) {
            names.push(column.key.to_string());
        }
    }
    // A single object may be an API response that wraps the records.
    if !(1..=MAX_KEYS).contains(&names.len()) || chunks.iter().map(|chunk| chunk.row_count).sum::<usize>() < 2 {
        return None;
    }
    let join_column = |name: &String| {
        let (mut strings, mut rows, mut values, mut first_row) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for chunk in &mut chunks {
            strings.push(Chunk::Large(match chunk.columns.iter_mut().find(|column| column.key == *name) {
                Some(column) => {
                    rows.extend(column.other_values.iter().map(|value| first_row + value.0));
                    values.extend(column.other_values.iter().map(|value| value.1));
                    column.strings.append_nulls(chunk.row_count - column.strings.len());
                    column.strings.finish()
                }
                None => LargeStringArray::new_null(chunk.row_count),
            }));
            first_row += chunk.row_count;
        }
        (Text::from_chunks(strings), rows, format!("[{}]", values.join(",")))
    };
    let columns = names.iter().map(join_column).collect();
    Some((names, columns))
}

/// The keys and columns of a file with one flat object on each line, or `None` for any other content.
#[pyfunction]
fn read_json_lines(py: Python<'_>, data: PyBackedBytes) -> Result<Option<(Vec<String>, Vec<ParsedColumn>)>> {
    job::run(py, None, move |_| Ok(str::from_utf8(&data).ok().and_then(parse_columns)))
}

/// Each value as JSON text. `encode` handles everything but built-in scalars.
#[pyfunction]
fn encode_json_values(values: &Bound<'_, PyAny>, encode: &Bound<'_, PyAny>) -> PyResult<Text> {
    let encode_value = |value: PyResult<Bound<'_, PyAny>>| {
        let value = value?;
        Ok(if value.is_none() {
            None
        } else if let Ok(text) = value.cast::<PyString>() {
            serde_json::to_string(&text.to_string_lossy()).ok()
        } else if let Ok(number) = value.cast::<PyFloat>() {
            serde_json::to_string(&number.value()).ok()
        } else if let Ok(flag) = value.cast::<PyBool>() {
            Some(flag.is_true().to_string())
        } else if value.is_exact_instance_of::<PyInt>() {
            Some(value.str()?.to_string())
        } else {
            Some(encode.call1((value,))?.str()?.to_string_lossy().into_owned())
        })
    };
    values.try_iter()?.map(encode_value).collect()
}

/// Rows `start..stop` as JSON objects with `separator` before all but the table's first, in consecutive chunks.
/// A column's flag says that its cells are JSON already.
#[pyfunction]
fn write_json_objects(
    py: Python<'_>,
    names: Vec<String>,
    columns: Vec<(Text, bool)>,
    start: usize,
    stop: usize,
    separator: &str,
) -> Result<Vec<Vec<u8>>> {
    let stop = columns.iter().map(|column| column.0.rows()).fold(stop, usize::min);
    let format_key = |(index, name): (usize, String)| {
        format!("{}{}: ", if index == 0 { "" } else { ", " }, serde_json::Value::String(name))
    };
    let keys: Vec<_> = names.into_iter().enumerate().map(format_key).collect();
    job::run_detached(py, || {
        Ok(parallel::map_ranges(stop.saturating_sub(start), ROWS_PER_TASK, |range| {
            let mut output = Vec::new();
            for row in range.map(|offset| start + offset) {
                output.extend_from_slice(if row == 0 { b"" } else { separator.as_bytes() });
                output.push(b'{');
                for (key, (column, is_json)) in keys.iter().zip(&columns) {
                    output.extend_from_slice(key.as_bytes());
                    match column.cell(row) {
                        Some(json) if *is_json => output.extend_from_slice(json.as_bytes()),
                        cell => serde_json::to_writer(&mut output, &cell).expect("writing to memory succeeds"),
                    }
                }
                output.push(b'}');
            }
            output
        }))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_json_lines, module)?)?;
    module.add_function(wrap_pyfunction!(encode_json_values, module)?)?;
    module.add_function(wrap_pyfunction!(write_json_objects, module)?)
}
