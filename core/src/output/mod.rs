//! Masking, reasons and escaping for display.

pub mod agreement;
pub mod mask;
pub mod spreadsheet;
