//! Escaping cells so that a spreadsheet does not evaluate them, and writing delimited text.

use std::borrow::Cow;
use std::ops::Range;

use crate::input::frame::Cells;
use crate::input::layout::formula::is_formula;

/// Prefixes an apostrophe to text that a spreadsheet would evaluate. A plain number is unchanged.
///
/// ```
/// use samepatient::output::spreadsheet::escape;
///
/// assert_eq!(escape("=HYPERLINK(A1)"), "'=HYPERLINK(A1)");
/// assert_eq!(escape("+1 617-402-7718"), "'+1 617-402-7718");
/// assert_eq!(escape("-3.2"), "-3.2");
/// ```
#[inline]
pub fn escape(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) { Cow::Owned(format!("'{cell}")) } else { Cow::Borrowed(cell) }
}

/// Serializes `rows` as UTF-8 delimited text, with every cell escaped.
///
/// ```
/// use samepatient::output::spreadsheet::write_rows;
///
/// let columns = [vec!["Ruiz, Ana".to_owned()], vec!["=A1".to_owned()]];
/// assert_eq!(write_rows(&columns, 0..1, b','), b"\"Ruiz, Ana\",'=A1\n");
/// ```
pub fn write_rows(columns: &[impl Cells], rows: Range<usize>, delimiter: u8) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    let mut record = csv::ByteRecord::new();
    for row in rows {
        record.clear();
        columns.iter().for_each(|column| record.push_field(escape(column.get(row)).as_bytes()));
        writer.write_byte_record(&record).expect("records of one width are written to memory");
    }
    writer.into_inner().expect("flushing to memory succeeds")
}
