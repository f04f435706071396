//! Writing a table as a workbook with one worksheet. Text is stored as text, so it is never evaluated.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyString};
use rust_xlsxwriter::{DataValidation, Format, FormatAlign, FormatBorder, Workbook, Worksheet, XlsxError};
use samepatient::{Error, ErrorKind};

use crate::error::Result;
use crate::job;
use crate::text::Text;

const MAX_ROWS: usize = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
const MAX_CELL_CHARACTERS: usize = 32_766;
/// By rust_xlsxwriter's measurements, saving takes 57% of the default level's time for a file 11% larger.
const COMPRESSION_LEVEL: u8 = 2;
/// A review sheet starts with the decision, the reason and the score. Each field's left and right values follow.
const FIRST_FIELD_COLUMN: usize = 3;

#[derive(Clone, Copy)]
enum Cell<S> {
    Empty,
    Text(S),
    Number(f64),
    Boolean(bool),
    /// Days since Excel's epoch, and whether the time of day is shown.
    Date(f64, bool),
}

enum Column {
    Text(Text),
    Typed(Vec<Cell<String>>),
}

impl Column {
    /// Takes a `Text`, or an iterable of `None`, `str`, `float`, `bool` and `(days, has_time)`.
    fn extract(column: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(text) = column.cast::<Text>() {
            return Ok(Self::Text(text.get().clone()));
        }
        let extract_cell = |value: PyResult<Bound<'_, PyAny>>| {
            let value = value?;
            Ok(if value.is_none() {
                Cell::Empty
            } else if let Ok(text) = value.cast::<PyString>() {
                Cell::Text(text.to_string_lossy().into_owned())
            } else if let Ok(number) = value.cast::<PyFloat>() {
                Cell::Number(number.value())
            } else if let Ok(flag) = value.cast::<PyBool>() {
                Cell::Boolean(flag.is_true())
            } else {
                let (days, has_time) = value.extract()?;
                Cell::Date(days, has_time)
            })
        };
        column.try_iter()?.map(extract_cell).collect::<PyResult<_>>().map(Self::Typed)
    }

    fn get(&self, row: usize) -> Cell<&str> {
        match self {
            Self::Text(text) if row < text.rows() => text.cell(row).map_or(Cell::Empty, Cell::Text),
            Self::Text(_) => Cell::Empty,
            Self::Typed(cells) => match cells.get(row) {
                None | Some(Cell::Empty) => Cell::Empty,
                Some(Cell::Text(text)) => Cell::Text(text),
                Some(&Cell::Number(number)) => Cell::Number(number),
                Some(&Cell::Boolean(flag)) => Cell::Boolean(flag),
                Some(&Cell::Date(days, has_time)) => Cell::Date(days, has_time),
            },
        }
    }

    fn get_text_lengths(&self, row_count: usize) -> impl Iterator<Item = usize> {
        (0..row_count).map(|row| if let Cell::Text(text) = self.get(row) { text.len() } else { 0 })
    }
}

/// What a review sheet adds to a plain one.
#[derive(FromPyObject)]
struct Review {
    /// For each field, the rows in which its two values differ.
    differs: Vec<Vec<bool>>,
    /// The entries of the decision column's drop-down list.
    choices: Vec<String>,
    hint: String,
}

struct ReviewFormats {
    leading: [Format; FIRST_FIELD_COLUMN],
    /// Indexed by whether the column starts a field, then by whether the values differ.
    values: [[Format; 2]; 2],
}

impl ReviewFormats {
    fn new() -> Self {
        let base = || Format::new().set_align(FormatAlign::Top);
        let decision =
            base().set_background_color("#E4F1FB").set_border(FormatBorder::Thin).set_border_color("#B8C7D3");
        Self {
            leading: [decision, base().set_text_wrap(), base().set_num_format("0.000")],
            values: [base(), base().set_border_left(FormatBorder::Thin)]
                .map(|format| [format.clone(), format.set_background_color("#FFE9A8")]),
        }
    }

    fn get(&self, review: &Review, row: usize, column: usize) -> &Format {
        let Some(offset) = column.checked_sub(FIRST_FIELD_COLUMN) else { return &self.leading[column] };
        let starts_field = offset % 2 == 0 && offset / 2 <= review.differs.len();
        let differs = review.differs.get(offset / 2).and_then(|rows| rows.get(row)) == Some(&true);
        &self.values[usize::from(starts_field)][usize::from(differs)]
    }
}

#[derive(Default)]
struct Status {
    written_count: AtomicUsize,
    is_cancelled: AtomicBool,
}

struct Sheet {
    names: Vec<String>,
    columns: Vec<Column>,
    row_count: usize,
    review: Option<Review>,
}

impl Sheet {
    fn check_limits(&self) -> samepatient::Result<()> {
        let build_error =
            |text| Error::new(ErrorKind::LimitExceeded, format!("{text} Write .csv or .parquet instead."));
        if self.row_count > MAX_ROWS || self.names.len() > MAX_COLUMNS {
            return Err(build_error("Excel holds at most 1,048,575 rows and 16,384 columns.".into()));
        }
        for column in &self.columns {
            let is_too_long = |row: &usize| {
                matches!(column.get(*row), Cell::Text(text)
                    if text.len() > MAX_CELL_CHARACTERS && text.encode_utf16().count() > MAX_CELL_CHARACTERS)
            };
            if let Some(row) = (0..self.row_count).find(is_too_long) {
                return Err(build_error(format!("A cell of row {} is longer than Excel allows.", row + 1)).at_row(row));
            }
        }
        Ok(())
    }

    /// Whether the worksheet's XML may pass 4 GB. Not every spreadsheet program opens ZIP64.
    fn needs_zip64(&self) -> bool {
        let lengths = self.columns.iter().flat_map(|column| column.get_text_lengths(self.row_count));
        // An upper bound: the markup of a cell, and every byte escaped as `_x0001_`.
        lengths.map(|length| 96 + 7 * length as u64).sum::<u64>() > u64::from(u32::MAX)
    }

    fn write_header(&self, worksheet: &mut Worksheet) -> std::result::Result<(), XlsxError> {
        let (last_row, last_column) = (self.row_count as u32, self.names.len().saturating_sub(1) as u16);
        worksheet.set_name(if self.review.is_some() { "Review" } else { "Records" })?;
        worksheet.set_used_range(0, 0, last_row, last_column)?;
        worksheet.set_freeze_panes(1, self.review.is_some().into())?;
        for (index, (name, column)) in self.names.iter().zip(&self.columns).enumerate() {
            let name_width = name.chars().count() + 4;
            let width = match self.review {
                Some(_) => column.get_text_lengths(self.row_count).fold(name_width, |max, it| max.max(it + 2)).min(64),
                None => name_width.clamp(16, 40),
            };
            worksheet.set_column_width(index as u16, width as f64)?;
        }
        worksheet.autofilter(0, 0, last_row, last_column)?;
        if let Some(review) = &self.review {
            let validation =
                DataValidation::new().allow_list_strings(&review.choices)?.set_input_message(&review.hint)?;
            worksheet.add_data_validation(1, 0, last_row.max(1), 0, &validation)?;
        }
        let format = Format::new().set_bold().set_border_bottom(FormatBorder::Thin).set_background_color("#EEF2F6");
        worksheet.write_row_with_format(0, 0, &self.names, &format).map(drop)
    }

    fn write(&self, file: File, status: &Status) -> std::result::Result<(), XlsxError> {
        let mut workbook = Workbook::new();
        workbook.use_zip_large_file(self.needs_zip64()).set_zip_compression_level(COMPRESSION_LEVEL);
        // Streaming needs no temporary file, which would hold patients' values.
        workbook.save_to_writer_start(file)?;
        let worksheet = workbook.add_worksheet_with_streaming()?;
        self.write_header(worksheet)?;
        let date_formats = ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"].map(|pattern| Format::new().set_num_format(pattern));
        let review_formats = ReviewFormats::new();
        for row in 0..self.row_count {
            status.written_count.store(row, Relaxed);
            if status.is_cancelled.load(Relaxed) {
                return Ok(());
            }
            for (index, column) in self.columns.iter().enumerate() {
                let format = self.review.as_ref().map(|review| review_formats.get(review, row, index));
                let (cell, row, index) = (column.get(row), row as u32 + 1, index as u16);
                match (cell, format) {
                    (Cell::Empty | Cell::Text(""), None) => continue,
                    (Cell::Empty | Cell::Text(""), Some(format)) => worksheet.write_blank(row, index, format),
                    (Cell::Text(text), None) => worksheet.write_string(row, index, text),
                    (Cell::Text(text), Some(format)) => worksheet.write_string_with_format(row, index, text, format),
                    (Cell::Number(number), None) => worksheet.write_number(row, index, number),
                    (Cell::Number(number), Some(format)) => {
                        worksheet.write_number_with_format(row, index, number, format)
                    }
                    (Cell::Boolean(flag), _) => worksheet.write_boolean(row, index, flag),
                    (Cell::Date(days, has_time), _) => {
                        worksheet.write_number_with_format(row, index, days, &date_formats[usize::from(has_time)])
                    }
                }?;
            }
        }
        workbook.save_to_writer_finish()
    }
}

#[pyfunction]
fn write_xlsx(
    py: Python<'_>,
    path: PathBuf,
    names: Vec<String>,
    columns: Vec<Bound<'_, PyAny>>,
    row_count: usize,
    review: Option<Review>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> Result<()> {
    let columns = columns.iter().map(Column::extract).collect::<PyResult<_>>()?;
    let sheet = Sheet { names, columns, row_count, review };
    sheet.check_limits()?;
    let file = File::create(path).map_err(PyErr::from)?;
    let status = Arc::new(Status::default());
    let shared = Arc::clone(&status);
    let get_status = || ("writing the workbook", status.written_count.load(Relaxed) as f64 / row_count.max(1) as f64);
    let write = move || sheet.write(file, &shared).map_err(|error| Error::new(ErrorKind::Io, error.to_string()));
    job::run_with_status(py, on_progress, get_status, write).inspect_err(|_| status.is_cancelled.store(true, Relaxed))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_xlsx, module)?)
}
