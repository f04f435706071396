//! Dates: which interpretations a date has, and which order a source writes.

use serde::{Deserialize, Serialize};

use super::blank::classify_unparsed;
use super::date_parts::{Parts, parse};
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::schema::options::DateOrder;
use crate::text::rules::Rules;
use crate::util::limits::MAX_VALUE_BYTES;

/// The core has no clock, so a two-digit year up to this one is read in both centuries.
const MAX_TWO_DIGIT_YEAR: u32 = 39;
const MAX_YEAR: u32 = 2099;

impl DateOrder {
    /// The order that this date shows, if it is a real date in only one of them.
    pub fn infer_from(date: &str) -> Option<Self> {
        if date.len() > MAX_VALUE_BYTES || matches!(date.as_bytes(), [] | [_, _, _, _, b'-', _, _, b'-', ..]) {
            return None;
        }
        let parts = parse(date.trim(), Rules::Current).filter(|parts| parts.lacks_order)?;
        match (parts.is_real_day(), parts.swapped().is_real_day()) {
            (true, false) => Some(Self::MonthFirst),
            (false, true) => Some(Self::DayFirst),
            _ => None,
        }
    }
}

/// Counts a source's unambiguous dates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderVotes {
    /// Dates that can only be month first.
    pub month_first: u64,
    /// Dates that can only be day first.
    pub day_first: u64,
}

impl OrderVotes {
    /// Counts one date.
    pub fn add(&mut self, order: DateOrder) {
        match order {
            DateOrder::MonthFirst => self.month_first += 1,
            DateOrder::DayFirst => self.day_first += 1,
        }
    }

    /// The order of at least nine in ten of them. A source that mixes the two has none.
    pub fn get_majority(self) -> Option<DateOrder> {
        let wins = |ours: u64, theirs: u64| ours > 0 && ours / 9 >= theirs;
        (wins(self.month_first, self.day_first).then_some(DateOrder::MonthFirst)).or(wins(
            self.day_first,
            self.month_first,
        )
        .then_some(DateOrder::DayFirst))
    }
}

pub(super) fn parse_date(text: &str, order: Option<DateOrder>, rules: Rules, emit: Emit<'_>) -> Outcome {
    let parse_without_blanks = || parse(&zero_blank_parts(text).filter(|_| rules.is_current())?, rules);
    let Some(parts) = parse(text, rules).or_else(parse_without_blanks) else {
        return match repair_digits(text).and_then(|repaired| parse(&repaired, rules)) {
            Some(parts) => emit_impossible_date(parts, order, emit),
            None => classify_unparsed(text),
        };
    };
    if is_placeholder(parts) {
        return Outcome::Placeholder;
    }
    let centuries = if parts.lacks_century { list_centuries(parts.year) } else { &[0] };
    let mut outcome = Outcome::Invalid;
    for century in centuries {
        let parts = Parts { year: parts.year + century, ..parts };
        for date in list_interpretations(parts, order).into_iter().flatten().filter(|&date| !is_placeholder(date)) {
            emit_date(date, false, emit);
            outcome = Outcome::Valid;
        }
    }
    if outcome != Outcome::Valid {
        return emit_impossible_date(parts, order, emit);
    }
    // Year 0058 or 2058 is 1958 with a wrong century. That date is emitted as a possible typo.
    let has_wrong_century = !parts.lacks_century && (parts.year < 100 || parts.year > 2000 + MAX_TWO_DIGIT_YEAR);
    if has_wrong_century && rules.is_current() {
        for century in list_centuries(parts.year % 100) {
            let dates = list_interpretations(Parts { year: century + parts.year % 100, ..parts }, order);
            dates.into_iter().flatten().filter(|date| date.day != 0).for_each(|date| emit_date(date, true, emit));
        }
    }
    outcome
}

fn list_centuries(two_digit_year: u32) -> &'static [u32] {
    if two_digit_year <= MAX_TWO_DIGIT_YEAR { &[1900, 2000] } else { &[1900] }
}

fn is_placeholder(parts: Parts) -> bool {
    match (parts.year, parts.month, parts.day) {
        (0 | 1 | 1900 | 1901, 1, 1) | (0, _, 0) | (9999, _, _) | (99, 99, 99) => true,
        // A spreadsheet's day zero.
        (1899, 12, 30) | (1900, 1, 0) => true,
        _ => false,
    }
}

/// The real dates, whole or partial, that these numbers can be.
fn list_interpretations(parts: Parts, order: Option<DateOrder>) -> [Option<Parts>; 2] {
    let check = |parts: Parts| {
        let is_unknown = |number| number == 0 || number == 99;
        let date = match (parts.month, parts.day) {
            (month, day) if is_unknown(month) && is_unknown(day) => Parts { month: 0, day: 0, ..parts },
            (1..=12, day) if is_unknown(day) => Parts { day: 0, ..parts },
            _ => Some(parts).filter(|parts| parts.is_real_day())?,
        };
        (1..=MAX_YEAR).contains(&date.year).then_some(date)
    };
    if !parts.lacks_order || parts.month == parts.day {
        return [check(parts), None];
    }
    let (month_first, day_first) = (check(parts), check(parts.swapped()));
    // A stray whole date in the other order is still that date; a stray 00/07 is not July.
    let whole = |date: &Parts| date.day != 0;
    match order {
        Some(DateOrder::MonthFirst) => [month_first.or(day_first.filter(whole)), None],
        Some(DateOrder::DayFirst) => [day_first.or(month_first.filter(whole)), None],
        None => [month_first, day_first],
    }
}

/// Emits an impossible date, marked, because it may be one typo from a real one.
fn emit_impossible_date(parts: Parts, order: Option<DateOrder>, emit: Emit<'_>) -> Outcome {
    if !parts.lacks_century && (parts.month, parts.day) != (0, 0) {
        let is_day_first = order.map_or(parts.month > 12 && parts.day <= 12, |order| order == DateOrder::DayFirst);
        emit_date(if parts.lacks_order && is_day_first { parts.swapped() } else { parts }, true, emit);
    }
    Outcome::Invalid
}

/// Guesses the digits of a date with a stray character or two, from OCR or a typo: `O7/25/|972`.
fn repair_digits(text: &str) -> Option<String> {
    let digits: String = text.chars().filter(char::is_ascii_digit).collect();
    if digits.len() == 8 && text.len() == 9 {
        return Some(digits);
    }
    let dividers: &[usize] = match text.as_bytes() {
        [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, _] => &[4, 7],
        [_, _, b'-' | b'/' | b'.', _, _, b'-' | b'/' | b'.', _, _, _, _] => &[2, 5],
        [_, _, _, _, _, _, _, _] if digits.len() == 7 => &[],
        _ => return None,
    };
    let replace_homoglyph = |(index, byte): (usize, u8)| match byte {
        b'0'..=b'9' => char::from(byte),
        _ if dividers.contains(&index) => '/',
        b'l' | b'I' | b'i' | b'|' => '1',
        b'Z' | b'z' => '2',
        b'A' => '4',
        b'S' | b's' => '5',
        b'G' | b'b' => '6',
        b'B' => '8',
        b'g' | b'q' => '9',
        _ => '0',
    };
    (digits.len() >= 6).then(|| text.bytes().enumerate().map(replace_homoglyph).collect())
}

fn emit_date(date: Parts, is_impossible: bool, emit: Emit<'_>) {
    let mut text = *b"00000000?";
    let mut number = date.year * 10_000 + date.month * 100 + date.day;
    for digit in text[..8].iter_mut().rev() {
        *digit += (number % 10) as u8;
        number /= 10;
    }
    let length = match (date.month, date.day) {
        _ if is_impossible => 9,
        (0, _) => 4,
        (_, 0) => 6,
        _ => 8,
    };
    emit(Attribute::BirthDate, str::from_utf8(&text[..length]).unwrap_or_default());
}

/// A normalized date as `1980-01-15`, `1980-01` or `1980`. `None` for an impossible one.
pub fn to_iso_date(normalized: &str) -> Option<String> {
    let parts = [normalized.get(..4), normalized.get(4..6), normalized.get(6..8)];
    matches!(normalized.len(), 4 | 6 | 8).then(|| parts.into_iter().flatten().collect::<Vec<_>>().join("-"))
}

/// Replaces the month or day of `1980-Unknown-00`, as joined from separate columns, with `00`.
#[cold]
fn zero_blank_parts(text: &str) -> Option<String> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.rsplit_once('-')?;
    let [month, day] =
        [month, day].map(|part| if classify_unparsed(part) == Outcome::Placeholder { "00" } else { part });
    Some(format!("{year}-{month}-{day}"))
}
