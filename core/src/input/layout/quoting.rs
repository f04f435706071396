//! Detecting literal quotes, which a lenient CSV parser takes for quoting and so merges cells and rows.

use csv::StringRecord;

/// In a narrower table, the lines of a real multi-line cell may have the header's width by chance.
const MIN_DISTINCTIVE_WIDTH: usize = 4;

/// Whether exports with this delimiter are commonly written without quoting.
pub(super) fn may_be_unquoted(delimiter: u8) -> bool {
    matches!(delimiter, b'\t' | b'|')
}

/// Whether parsing `raw` as `record` merged cells or lines because of a literal quote.
pub(super) fn has_stray_quote(record: &StringRecord, raw: &str, delimiter: u8, width: usize) -> bool {
    if !raw.contains('"') {
        return false;
    }
    let separator = char::from(delimiter);
    let (mut remainder, mut first_merged_column) = (raw, None);
    for (index, cell) in record.iter().enumerate().filter(|(_, cell)| cell.contains([separator, '\n', '\r'])) {
        let quoted = format!("\"{}\"", cell.trim_end_matches(' ').replace('"', "\"\""));
        let padded = || remainder.split_once(&format!("\"{}\"", cell.replace('"', "\"\"")));
        let Some((_, after)) = remainder.split_once(&quoted).or_else(padded) else { return true };
        remainder = after;
        first_merged_column = first_merged_column.or(cell.contains(separator).then_some(index));
    }
    // The quotes are balanced, but two literal ones may have paired up, as in `"Bud` and `70"`.
    let Some(first_merged_column) = first_merged_column else { return false };
    let line_widths: Vec<_> =
        raw.split(['\n', '\r']).filter(|line| !line.is_empty()).map(|line| line.split(separator).count()).collect();
    let is_multiline = line_widths.len() > 1;
    let is_full_width = line_widths.iter().all(|&line_width| line_width == width);
    if record.len() < width {
        let row_like_count = line_widths.iter().filter(|&&line_width| line_width * 2 > width).count();
        row_like_count > 1 || (is_full_width && may_be_unquoted(delimiter))
    } else {
        let is_distinctive = width >= MIN_DISTINCTIVE_WIDTH && first_merged_column + 1 < width;
        is_multiline && is_full_width && (is_distinctive || may_be_unquoted(delimiter))
    }
}

/// Whether `record`, split without quoting, supports the reading that all quotes in the file are literal.
pub(super) fn is_unquoted(record: &StringRecord, width: usize) -> bool {
    let is_enclosed = |cell: &str| cell.trim().strip_circumfix('"', '"').is_some();
    !record.as_slice().contains('"') || (record.len() == width && !record.iter().any(is_enclosed))
}
