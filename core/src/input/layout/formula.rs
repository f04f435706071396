//! Recognizing cells that a spreadsheet would evaluate.

/// Removes the apostrophe that our writer puts before a formula. `'t Hooft` is unchanged.
#[inline]
pub(super) fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

#[inline]
pub(crate) fn is_formula(cell: &str) -> bool {
    if cell.as_bytes().first().is_none_or(u8::is_ascii_alphanumeric) {
        return false;
    }
    let text = cell.trim_start();
    // JSON's number reader is in every build already; the standard one would add 14 KB to the browser's.
    let is_number =
        || !text[1..].starts_with(['-', ' ', '\t', '\r', '\n']) && serde_json::from_str::<f64>(&text[1..]).is_ok();
    // East Asian spreadsheets also evaluate the full-width signs.
    cell.starts_with(['\t', '\r'])
        || text.starts_with(['=', '@', '＝', '＠', '＋', '－'])
        || text.starts_with(['+', '-']) && text.len() > 1 && !is_number()
}
