//! Recognizing values whose typing may be unfinished, so that they do not count against a patient.

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalized};
use crate::schema::attribute::Attribute::{
    self, BirthDate, City, Email, Identifier, Mrn, NationalId, Phone, PostalCode, Ssn, Street,
};
use crate::schema::field::Field;
use crate::table::Row;

/// Attributes whose value is ignored for a patient if it is a proper prefix of that patient's.
pub(super) const PREFIX_ATTRIBUTES: [Attribute; 9] =
    [Street, City, PostalCode, Phone, Email, Ssn, NationalId, Mrn, Identifier];

/// The first two digits of a plausible year of birth.
const CENTURIES: [&str; 3] = ["18", "19", "20"];

/// An incomplete phone number keeps its country code, which has at most this many digits.
const MAX_COUNTRY_CODE_DIGITS: usize = 3;

/// If more digits could turn `date` into another date, returns its part that they cannot change, which may be empty.
fn find_stable_date_prefix(date: &str) -> Option<&str> {
    let date = date.trim();
    let (head, last_number) = date.split_at(date.trim_end_matches(|it: char| it.is_ascii_digit()).len());
    let starts_with_year = date
        .get(..4)
        .is_some_and(|year| year.bytes().all(|byte| byte.is_ascii_digit()) && CENTURIES.contains(&&year[..2]));
    if head.is_empty() {
        let ends_with_century = CENTURIES.iter().any(|century| date.ends_with(century));
        return match date.len() {
            0 | 8.. => None,
            4..=7 if starts_with_year => Some(&date[..date.len() & !1]),
            6 if !ends_with_century => None,
            _ => Some(""),
        };
    }
    let number_count = date.split(|it: char| !it.is_ascii_digit()).filter(|number| !number.is_empty()).count();
    if starts_with_year {
        let can_continue = matches!((number_count, last_number), (2, "0" | "1") | (3, "0" | "1" | "2" | "3"));
        return (can_continue || last_number.is_empty() && number_count < 3 && date.is_ascii())
            .then(|| head.trim_end_matches(['-', '/', '.', ' ']));
    }
    (matches!(last_number.len(), 1 | 3) || CENTURIES.contains(&last_number)).then_some("").filter(|_| number_count <= 3)
}

/// Returns `record` with an incomplete birth date cut to its stable prefix, or `None` if the date is complete.
pub(super) fn truncate_incomplete_date(record: &Record) -> Option<Record> {
    let prefix = find_stable_date_prefix(record.get(Field::BirthDate)?)?;
    let mut truncated = record.clone();
    truncated.set(Field::BirthDate, prefix);
    Some(truncated)
}

/// Normalizes a query and returns whether its birth date is incomplete.
///
/// An incomplete date has two readings: `1984-03-1` is 1 March, or any day of March 1984.
pub(super) fn normalize_query(record: &Record, date_order: Option<DateOrder>) -> (Normalized, bool) {
    let mut normalized = Normalized::new(record, date_order);
    let Some(truncated) = truncate_incomplete_date(record) else { return (normalized, false) };
    for date in Normalized::new(&truncated, date_order).values(BirthDate) {
        if normalized.values(BirthDate).all(|reading| reading != date) {
            normalized.push(BirthDate, date);
        }
    }
    (normalized, true)
}

/// Whether a value of `attribute` in `query` is a proper prefix of one in `patient`, and none is equal.
pub(super) fn is_prefix(attribute: Attribute, query: Row<'_>, patient: Row<'_>) -> bool {
    let (prefixes, values) = (query.values(attribute), patient.values(attribute));
    prefixes.any_pair(&values, |prefix, value| can_complete(attribute, prefix.text(), value.text()))
        && !prefixes.any_pair(&values, |prefix, value| prefix.same_as(value))
}

/// Normalization alters a prefix, so `value.starts_with(prefix)` alone would miss some.
fn can_complete(attribute: Attribute, prefix: &str, value: &str) -> bool {
    match attribute {
        // The last word is abbreviated only once it is complete.
        Street => value.starts_with(prefix.rsplit_once(' ').map_or(prefix, |(words, _)| words)),
        Phone => (0..=MAX_COUNTRY_CODE_DIGITS).any(|start| prefix.get(start..).is_some_and(|it| value.starts_with(it))),
        // A short number is padded with zeros.
        PostalCode | Ssn => value.trim_start_matches('0').starts_with(prefix.trim_start_matches('0')),
        _ => value.starts_with(prefix),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_incomplete_if_more_digits_could_change_it() {
        for date in ["05/25/2001", "5/2/01", "25.05.84", "2001-05-25", "2001-5-7", "20010525", "052584", "25 May 1984"]
        {
            assert_eq!(find_stable_date_prefix(date), None, "{date}");
        }
        for date in ["05/25/20", "25.05.19", "5/25/200", "May 25, 19", "0525", "052520", "0525200", "5/2"] {
            assert_eq!(find_stable_date_prefix(date), Some(""), "{date}");
        }
        for (date, prefix) in [("1984-03-1", "1984-03"), ("1984/1", "1984"), ("1984-", "1984"), ("19840", "1984")] {
            assert_eq!(find_stable_date_prefix(date), Some(prefix), "{date}");
        }
    }
}
