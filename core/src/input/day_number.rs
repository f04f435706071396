//! Dates written as a number of days since an epoch.

use jiff::SignedDuration;
use jiff::civil::{Date, date};

use crate::schema::options::DateEpoch;

/// An integer of at most five digits, with an optional sign and fraction. Common numeric nulls are not day numbers.
pub(crate) fn parse_day_number(text: &str) -> Option<i32> {
    let text = text.trim();
    let (integer, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_short = integer.trim_start_matches('-').len() <= 5 && fraction.bytes().all(|byte| byte.is_ascii_digit());
    integer.parse().ok().filter(|days: &i32| is_short && days.abs() != 99_999)
}

/// The date that is `days` after `epoch`.
pub(crate) fn convert_day_number(days: i32, epoch: DateEpoch) -> Option<Date> {
    let start = match epoch {
        DateEpoch::Excel => date(1899, 12, 30),
        DateEpoch::Sas => date(1960, 1, 1),
        DateEpoch::Unix => date(1970, 1, 1),
    };
    start.checked_add(SignedDuration::from_hours(24 * i64::from(days))).ok()
}

/// [`convert_day_number`] in ISO form.
pub(crate) fn format_day_number(days: i32, epoch: DateEpoch) -> Option<String> {
    convert_day_number(days, epoch).map(|date| format!("{:04}-{:02}-{:02}", date.year(), date.month(), date.day()))
}
