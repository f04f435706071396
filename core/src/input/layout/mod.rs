//! Locating the table in a file that was formatted for people: titles above it, blank rows in it, totals below.

mod delimited;
mod footer;
pub(crate) mod formula;
mod header;
mod quoting;
mod rows;

pub use delimited::{TextTable, read_delimited, split_chunks};
pub use header::{HEADER_SEARCH_ROWS, Header, choose_sheet};
pub use rows::{Layout, Section};

use crate::util::error::{Error, ErrorKind};

fn invalid_input(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}
