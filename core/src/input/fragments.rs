//! Joins fields that some sources split over several columns.

use crate::schema::field::Field;

/// The parts of a birth date.
pub(crate) const DATE_PARTS: [Field; 3] = [Field::BirthYear, Field::BirthMonth, Field::BirthDay];

/// Each fragment, and the field that it is appended to.
pub(super) const APPENDED_FIELDS: [(Field, Field); 2] =
    [(Field::SecondFamily, Field::Family), (Field::HouseNumber, Field::Street)];

const MONTH_NAMES: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// Joins a year, month and day into text that parses as that date.
pub(crate) fn join_date_parts(parts: [&str; 3]) -> String {
    let [year, month, day] = parts.map(str::trim).map(|part| part.strip_suffix(".0").unwrap_or(part));
    let [month, day] = [month, day].map(|part| if part.contains(char::is_alphanumeric) { part } else { "00" });
    match month.parse::<usize>().ok().and_then(|month| MONTH_NAMES.get(month.checked_sub(1)?)) {
        _ if year.is_empty() || !year.bytes().all(|byte| byte.is_ascii_digit()) => year.into(),
        _ if year.len() == 4 => format!("{year}-{month:0>2}-{day:0>2}"),
        // A two-digit year could be parsed as the day, unless the month is a word.
        name => format!("{day} {} {year:0>2}", name.unwrap_or(&month)),
    }
}

/// `text` followed by `fragment`. A fragment alone is no value, and a null marker is no fragment.
pub(super) fn append_fragment(text: &str, fragment: &str) -> String {
    let fragment = fragment.trim();
    let fragment = fragment.strip_suffix(".0").unwrap_or(fragment);
    let is_absent = |text: &str| text.is_empty() || super::null_marker::is_null_marker(text);
    if is_absent(text.trim()) || is_absent(fragment) || matches!(fragment, "NULL" | "NA" | "None" | "nan") {
        return text.into();
    }
    format!("{text} {fragment}")
}
