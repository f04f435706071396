//! The one error type. Its messages never hold a patient's value.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A result whose error is [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, as a stable name that programs can branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A value or argument has the wrong type or shape.
    InvalidInput,
    /// A record has a key that is not a field.
    UnknownField,
    /// A column that was asked for is not in the table.
    MissingColumn,
    /// Two columns could be the same field.
    AmbiguousColumn,
    /// No column holds anything to match on.
    NoUsableColumns,
    /// An id occurs twice within one source.
    DuplicateId,
    /// The model is not valid.
    InvalidModel,
    /// Stored data was written in a newer format.
    UnsupportedVersion,
    /// Stored data is damaged.
    Damaged,
    /// The input is past a stated limit.
    LimitExceeded,
    /// No such record, patient or entry.
    NotFound,
    /// The request contradicts an earlier decision or the present state.
    Conflict,
    /// The data holds too little to answer from.
    TooLittleData,
    /// The caller asked for the work to stop.
    Cancelled,
    /// A binding could not read or write a file.
    Io,
}

/// An error with a stable kind, and the field and row where they apply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    /// What went wrong.
    pub kind: ErrorKind,
    /// What went wrong and what to do, for a person.
    pub message: String,
    /// The field, column or model path at fault.
    pub field: Option<String>,
    /// The row at fault, counted from zero.
    pub row: Option<usize>,
}

impl Error {
    /// An error that names no field or row.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), field: None, row: None }
    }

    /// Names the field at fault.
    pub fn in_field(self, field: impl Into<String>) -> Self {
        Self { field: Some(field.into()), ..self }
    }

    /// Names the row at fault.
    pub fn at_row(self, row: usize) -> Self {
        Self { row: Some(row), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
