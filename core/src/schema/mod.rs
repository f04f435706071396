//! The table of fields and attributes, column names and read options.

pub mod attribute;
pub mod columns;
pub mod field;
pub mod options;
mod table;
