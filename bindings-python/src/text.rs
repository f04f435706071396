//! A column of text that Python and the core share without copying.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{Array, LargeStringArray, StringArray, StringViewArray};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList, PyString};
use samepatient::{Cells, TextColumn};

use crate::{arrow, cell};

/// Rows are found through a table with one entry for this many, since libraries split a column into uneven chunks.
const STRIDE: usize = 256;

/// Consecutive rows of a column.
pub enum Chunk {
    Small(StringArray),
    Large(LargeStringArray),
    View(StringViewArray),
    /// Parsed by the core. It has no nulls.
    Owned(TextColumn),
}

impl Chunk {
    fn len(&self) -> usize {
        match self {
            Self::Small(array) => array.len(),
            Self::Large(array) => array.len(),
            Self::View(array) => array.len(),
            Self::Owned(column) => column.len(),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<&str> {
        match self {
            Self::Small(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Large(array) => array.is_valid(row).then(|| array.value(row)),
            Self::View(array) => array.is_valid(row).then(|| array.value(row)),
            Self::Owned(column) => Some(column.get(row)),
        }
    }
}

/// An immutable column of optional text. Clones share their cells.
#[pyclass(frozen, from_py_object, module = "samepatient._native")]
#[derive(Clone)]
pub struct Text {
    /// Each chunk with the index of its first row.
    chunks: Arc<[(usize, Chunk)]>,
    chunk_at_stride: Arc<[u32]>,
    rows: usize,
}

impl Text {
    pub fn from_chunks(parts: impl IntoIterator<Item = Chunk>) -> Self {
        let (mut chunks, mut chunk_at_stride, mut rows) = (Vec::new(), Vec::new(), 0);
        for chunk in parts {
            let start = rows;
            rows += chunk.len();
            chunk_at_stride.resize(rows.div_ceil(STRIDE), chunks.len() as u32);
            chunks.push((start, chunk));
        }
        Self { chunks: chunks.into(), chunk_at_stride: chunk_at_stride.into(), rows }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The cell at `row`, or `None` for a null.
    #[inline]
    pub fn cell(&self, row: usize) -> Option<&str> {
        let (start, chunk) = self.find_chunk(row);
        chunk.get(row - start)
    }

    #[inline]
    fn find_chunk(&self, row: usize) -> &(usize, Chunk) {
        let mut index = self.chunk_at_stride[row / STRIDE] as usize;
        while self.chunks.get(index + 1).is_some_and(|(start, _)| *start <= row) {
            index += 1;
        }
        &self.chunks[index]
    }

    pub fn cells(&self) -> impl Iterator<Item = Option<&str>> {
        self.chunks.iter().flat_map(|(_, chunk)| (0..chunk.len()).map(|row| chunk.get(row)))
    }
}

impl Cells for Text {
    #[inline]
    fn get(&self, row: usize) -> &str {
        self.cell(row).unwrap_or_default()
    }

    fn get_range(&self, mut rows: Range<usize>) -> Vec<&str> {
        let mut cells = Vec::with_capacity(rows.len());
        while !rows.is_empty() {
            let (start, chunk) = self.find_chunk(rows.start);
            let end = rows.end.min(start + chunk.len());
            cells.extend((rows.start - start..end - start).map(|row| chunk.get(row).unwrap_or_default()));
            rows.start = end;
        }
        cells
    }
}

impl<S: AsRef<str>> FromIterator<Option<S>> for Text {
    fn from_iter<I: IntoIterator<Item = Option<S>>>(cells: I) -> Self {
        Self::from_chunks([Chunk::Large(cells.into_iter().collect())])
    }
}

#[pymethods]
impl Text {
    /// Converts Python values of any type.
    #[new]
    fn new(values: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (mut cells, mut buffer) = (LargeStringBuilder::new(), String::new());
        for value in values.try_iter()? {
            let value = value?;
            if let Ok(text) = value.cast_exact::<PyString>() {
                cells.append_value(text.to_string_lossy());
            } else {
                buffer.clear();
                cell::write(&value, &mut buffer)?;
                cells.append_option(Some(&buffer).filter(|text| !text.is_empty()));
            }
        }
        values.py().check_signals()?;
        Ok(Self::from_chunks([Chunk::Large(cells.finish())]))
    }

    /// Borrows an Arrow column, or gives `None` for a type that only its own library can format.
    #[staticmethod]
    fn from_arrow(column: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        Ok(arrow::import(column)?.map(Self::from_chunks))
    }

    /// The cells at `rows`; a null for an index outside the column, such as -1.
    fn take(&self, rows: &Bound<'_, PyAny>) -> PyResult<Self> {
        // An empty buffer need not be aligned, and would be refused.
        let rows = if rows.is_empty()? { Vec::new() } else { PyBuffer::<i64>::get(rows)?.to_vec(rows.py())? };
        let cell = |row: i64| usize::try_from(row).ok().filter(|row| *row < self.rows).and_then(|row| self.cell(row));
        Ok(rows.into_iter().map(cell).collect())
    }

    fn tolist<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, (0..self.rows).map(|row| self.cell(row)))
    }

    fn is_blank(&self) -> bool {
        self.cells().flatten().all(|cell| cell.trim().is_empty())
    }

    fn __len__(&self) -> usize {
        self.rows
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The protocol lets a producer ignore the request.
        let _ = requested_schema;
        match &*self.chunks {
            [(_, Chunk::Large(array))] => arrow::export(py, array),
            _ => arrow::export(py, &self.cells().collect()),
        }
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Text>()
}
