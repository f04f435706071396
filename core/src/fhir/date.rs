//! FHIR's `date`, `dateTime` and `instant`.

use jiff::civil::{Date, Time, date};

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// The span that a date or time covers, in milliseconds since 1970. A value without a UTC offset is read as UTC.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Interval {
    pub start: i64,
    /// Exclusive.
    pub end: i64,
    pub has_offset: bool,
}

impl Interval {
    pub fn is_within_one_day(self) -> bool {
        self.end - self.start <= MILLISECONDS_PER_DAY
    }
}

/// Parses `YYYY[-MM[-DD[Thh:mm:ss[.s][Z|+hh:mm]]]]`. A date that is not in the calendar gives `None`.
pub(crate) fn parse_date_time(text: &str) -> Option<Interval> {
    let (date_text, time_text) = text.split_once('T').map_or((text, None), |(date, time)| (date, Some(time)));
    let (first_day, last_day) = match parse_numbers(date_text, '-', 4)?[..] {
        [0, ..] => return None,
        [year] => Date::new(year, 1, 1).map(|day| (day, day.last_of_year())).ok()?,
        [year, month] => Date::new(year, month as i8, 1).map(|day| (day, day.last_of_month())).ok()?,
        [year, month, day] => Date::new(year, month as i8, day as i8).map(|day| (day, day)).ok()?,
        _ => return None,
    };
    let [start, last_start] = [first_day, last_day].map(|day| day.duration_since(date(1970, 1, 1)).as_secs() * 1000);
    let Some(time_text) = time_text else {
        return Some(Interval { start, end: last_start + MILLISECONDS_PER_DAY, has_offset: false });
    };
    let (clock, offset) = time_text.split_at(time_text.find(['Z', '+', '-']).unwrap_or(time_text.len()));
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let [hour, minute, second] = parse_numbers(clock, ':', 2)?[..] else { return None };
    let time = Time::new(hour as i8, minute as i8, second as i8, 0).ok().filter(|_| first_day == last_day)?;
    let offset_minutes = match offset.split_at_checked(1) {
        None | Some(("Z", "")) => 0,
        Some((sign @ ("+" | "-"), digits)) => match parse_numbers(digits, ':', 2)?[..] {
            [hours @ 0..14, minutes @ 0..60] | [hours @ 14, minutes @ 0] => {
                i64::from(hours * 60 + minutes) * if sign == "-" { -1 } else { 1 }
            }
            _ => return None,
        },
        Some(_) => return None,
    };
    if fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let milliseconds: i64 = format!("{fraction:0<3.3}").parse().ok()?;
    let start = start + (time.duration_since(Time::midnight()).as_secs() - offset_minutes * 60) * 1000 + milliseconds;
    Some(Interval { start, end: start + 1, has_offset: !offset.is_empty() })
}

/// The first number has `first_width` digits and the others have two.
fn parse_numbers(text: &str, separator: char, first_width: usize) -> Option<Vec<i16>> {
    let parse = |(index, digits): (usize, &str)| {
        let is_valid = digits.len() == if index == 0 { first_width } else { 2 };
        digits.parse().ok().filter(|_| is_valid && digits.bytes().all(|byte| byte.is_ascii_digit()))
    };
    text.split(separator).enumerate().map(parse).collect()
}

/// `text` as a valid `dateTime`. FHIR allows a time of day only with a UTC offset, so without one the date remains.
pub(super) fn to_valid_date_time(text: &str) -> Option<&str> {
    if parse_date_time(text)?.has_offset { Some(text) } else { text.split('T').next() }
}
