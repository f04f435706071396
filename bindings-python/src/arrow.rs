//! Columns in and out through the Arrow PyCapsule interface.

use std::fmt::Write;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::ffi::to_ffi;
use arrow_array::ffi_stream::ArrayStreamReader;
use arrow_array::types::{Date32Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrowPrimitiveType, LargeStringArray, PrimitiveArray};
use arrow_schema::{ArrowError, DataType};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use samepatient::input::record::format_number;

use crate::cell::format_float32;
use crate::text::Chunk;

/// Takes the chunks of a column that has `__arrow_c_stream__`, or `None` if its type is not one of the common ones.
pub fn import(column: &Bound<'_, PyAny>) -> PyResult<Option<Vec<Chunk>>> {
    let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
    let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
    // SAFETY: a capsule of this name holds an ArrowArrayStream, and `from_raw` moves it out as the protocol asks.
    #[allow(unsafe_code)]
    let reader = unsafe { ArrayStreamReader::from_raw(stream.as_ptr().cast()) };
    Ok(reader.ok().and_then(|arrays| arrays.map(|array| to_chunk(&array.ok()?)).collect()))
}

/// The schema and array capsules of `__arrow_c_array__`.
pub fn export<'py>(
    py: Python<'py>,
    cells: &LargeStringArray,
) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
    let (array, schema) =
        to_ffi(&cells.to_data()).map_err(|error: ArrowError| PyRuntimeError::new_err(error.to_string()))?;
    Ok((PyCapsule::new_with_value(py, schema, c"arrow_schema")?, PyCapsule::new_with_value(py, array, c"arrow_array")?))
}

fn to_chunk(array: &dyn Array) -> Option<Chunk> {
    Some(match array.data_type() {
        DataType::Utf8 => Chunk::Small(array.as_string().clone()),
        DataType::LargeUtf8 => Chunk::Large(array.as_string().clone()),
        DataType::Utf8View => Chunk::View(array.as_string_view().clone()),
        DataType::Int32 => format_array::<Int32Type>(array.as_primitive(), write_display),
        DataType::Int64 => format_array::<Int64Type>(array.as_primitive(), write_display),
        DataType::Float32 => {
            format_array::<Float32Type>(array.as_primitive(), |number, out| out.push_str(&format_float32(number)))
        }
        DataType::Float64 => {
            format_array::<Float64Type>(array.as_primitive(), |number, out| out.push_str(&format_number(number)))
        }
        DataType::Date32 => format_array::<Date32Type>(array.as_primitive(), |days, out| {
            if let Some(date) = Date32Type::to_naive_date_opt(days) {
                write_display(date, out);
            }
        }),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            if dictionary.values().is_empty() {
                return Some(Chunk::Large(LargeStringArray::new_null(array.len())));
            }
            let values = to_chunk(dictionary.values())?;
            let keys = dictionary.normalized_keys().into_iter().enumerate();
            Chunk::Large(keys.map(|(row, key)| values.get(key).filter(|_| array.is_valid(row))).collect())
        }
        _ => return None,
    })
}

fn write_display(value: impl std::fmt::Display, out: &mut String) {
    let _ = write!(out, "{value}");
}

fn format_array<T: ArrowPrimitiveType>(array: &PrimitiveArray<T>, write: impl Fn(T::Native, &mut String)) -> Chunk {
    let (mut cells, mut buffer) = (LargeStringBuilder::with_capacity(array.len(), array.len() * 8), String::new());
    for value in array {
        buffer.clear();
        if let Some(value) = value {
            write(value, &mut buffer);
        }
        cells.append_option(Some(&buffer).filter(|text| !text.is_empty()));
    }
    Chunk::Large(cells.finish())
}
