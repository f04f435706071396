//! Finding the year, month and day in a date's many spellings.

use jiff::civil::Date;

use super::blank::is_digits;
use crate::input::day_number::convert_day_number;
use crate::schema::options::DateEpoch;
use crate::text::fold::fold_words_under;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

/// English, then Spanish, Portuguese, French, German, Italian and Dutch.
static MONTHS: Lexicon = Lexicon::new(
    "01 JAN JANUARY ENE ENERO JANEIRO JANV JANVIER JANUAR GENNAIO
     02 FEB FEBRUARY FEBRERO FEV FEVEREIRO FEVR FEVRIER FEBRUAR FEBBRAIO
     03 MAR MARCH MARZO MARCO MARS MARZ
     04 APR APRIL ABR ABRIL AVR AVRIL APRILE
     05 MAY MAYO MAIO MAI MAGGIO
     06 JUN JUNE JUNIO JUNHO JUIN JUNI GIUGNO
     07 JUL JULY JULIO JULHO JUIL JUILLET JULI LUGLIO
     08 AUG AUGUST AGO AGOSTO AOUT
     09 SEP SEPT SEPTEMBER SEPTIEMBRE SETEMBRO SEPTEMBRE SETTEMBRE
     10 OCT OCTOBER OCTUBRE OUTUBRO OCTOBRE OKT OKTOBER OTTOBRE
     11 NOV NOVEMBER NOVIEMBRE NOVEMBRO NOVEMBRE
     12 DEC DECEMBER DIC DICIEMBRE DEZ DEZEMBRO DECEMBRE DEZEMBER DICEMBRE
     +
     01 JANUARI GEN\n02 FEBRUARI\n03 MAART MRT MAERZ MRZ\n05 MEI MAG\n06 GIU\n07 LUG\n08 AUGUSTUS\n09 SET\n10 OUT OTT",
);

static IGNORED_WORDS: Lexicon = Lexicon::new(
    "ST ND RD TH ER OF THE DE C CA CIRCA ABT ABOUT MON TUE TUES WED THU THUR THURS FRI SAT SUN MONDAY TUESDAY \
     WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY UTC GMT 年 月 日 년 월 일",
);

/// Stands for an unknown day or month.
static UNKNOWN_PART: Lexicon = Lexicon::new("XX UN UNK UU DD MM");

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// A date's numbers, not yet checked. A month or day of 0 is unknown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Parts {
    pub year: u32,
    pub month: u32,
    pub day: u32,
    /// The year has two digits.
    pub lacks_century: bool,
    /// The year came last, after two numbers: `month` is the first of them and may be the day.
    pub lacks_order: bool,
}

impl Parts {
    const fn new(year: u32, month: u32, day: u32) -> Self {
        Self { year, month, day, lacks_century: false, lacks_order: false }
    }

    pub(super) fn swapped(self) -> Self {
        Self { month: self.day, day: self.month, ..self }
    }

    pub(super) fn is_real_day(self) -> bool {
        self.to_date().is_some()
    }

    pub(super) fn to_date(self) -> Option<Date> {
        Date::new(self.year.try_into().ok()?, self.month.try_into().ok()?, self.day.try_into().ok()?).ok()
    }
}

#[derive(Clone, Copy)]
enum Token {
    Number { value: u32, digits: usize },
    Month(u32),
}

pub(super) fn parse(text: &str, rules: Rules) -> Option<Parts> {
    // Most dates are ISO.
    if let [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes()
        && let (Some(year), Some(month), Some(day)) =
            (parse_number(&text[..4]), parse_number(&text[5..7]), parse_number(&text[8..]))
    {
        return Some(Parts::new(year, month, day));
    }
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    if rules.is_current()
        && digits.len() >= 4
        && let Some(parts) = parse_hl7_timestamp(text)
    {
        return Some(parts);
    }
    let has_fraction =
        rest.strip_prefix('.').is_some_and(|fraction| fraction == "0" || is_digits(fraction) && digits.len() > 4);
    if rest.is_empty() || has_fraction || digits.len() >= 8 && (rest.starts_with(['T', '+', '-']) || rest.contains(':'))
    {
        return parse_unix_time(digits).or_else(|| parse_digits(digits));
    }
    if text.strip_prefix('-').is_some_and(is_digits) {
        return parse_unix_time(text);
    }
    if text.is_ascii() { parse_words(text, rules) } else { parse_words(&fold_words_under(rules, text), rules) }
}

fn parse_number(digits: &str) -> Option<u32> {
    (digits.len() <= 8 && is_digits(digits))
        .then(|| digits.bytes().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')))
}

fn parse_digits(digits: &str) -> Option<Parts> {
    let is_recent = |year| (1800..2100).contains(&year);
    // HL7 adds the hour, minute and second.
    let digits = if matches!(digits.len(), 12 | 14) { &digits[..8] } else { digits };
    let value = parse_number(digits)?;
    let year_last =
        |scale| Parts { lacks_order: true, ..Parts::new(value % scale, value / scale / 100, value / scale % 100) };
    match digits.len() {
        _ if value == 0 => Some(Parts::new(0, 0, 0)),
        4 if value < 2100 || value == 9999 => Some(Parts::new(value, 0, 0)),
        5 if value == 99_999 => Some(Parts::new(9999, 0, 0)),
        4 | 5 => from_day_number(value.into(), DateEpoch::Excel),
        6 if is_recent(value / 100) && (1..=12).contains(&(value % 100)) => {
            Some(Parts::new(value / 100, value % 100, 0))
        }
        6 if value / 10_000 > 31 => {
            Some(Parts { lacks_century: true, ..Parts::new(value / 10_000, value / 100 % 100, value % 100) })
        }
        6 => Some(Parts { lacks_century: true, ..year_last(100) }),
        7 | 8 => {
            let year_last = year_last(10_000);
            let is_year_last =
                is_recent(year_last.year) && (year_last.is_real_day() || year_last.swapped().is_real_day());
            let year_first = Parts::new(value / 10_000, value / 100 % 100, value % 100);
            if is_year_last { Some(year_last) } else { (digits.len() == 8).then_some(year_first) }
        }
        _ => None,
    }
}

/// Midnight in milliseconds since 1970, which is how pandas and JavaScript write a date into JSON.
fn parse_unix_time(text: &str) -> Option<Parts> {
    let milliseconds: i64 = text.parse().ok().filter(|_| (9..=14).contains(&text.len()))?;
    let days = milliseconds / MILLISECONDS_PER_DAY;
    (milliseconds % MILLISECONDS_PER_DAY == 0 && (-60_000..47_000).contains(&days))
        .then(|| from_day_number(days, DateEpoch::Unix))?
}

fn from_day_number(days: i64, epoch: DateEpoch) -> Option<Parts> {
    let date = convert_day_number(days.try_into().ok()?, epoch)?;
    Some(Parts::new(date.year().try_into().ok()?, date.month().try_into().ok()?, date.day().try_into().ok()?))
}

/// An HL7 v2 DTM, `YYYY[MM[DD[HH[MM[SS[.S]]]]]][+/-ZZZZ]`, or a TS, which may add `^` and a precision.
/// `None` for the bare forms that [`parse_digits`] parses.
fn parse_hl7_timestamp(text: &str) -> Option<Parts> {
    let (timestamp, precision) = text.split_once('^').unwrap_or((text, ""));
    let (local, offset) = timestamp.split_once(['+', '-']).unwrap_or((timestamp, "0000"));
    let digits = local
        .split_once('.')
        .filter(|(whole, fraction)| whole.len() == 14 && is_digits(fraction))
        .map_or(local, |it| it.0);
    let is_offset =
        offset.len() == 4 && parse_number(offset).is_some_and(|zone| zone <= 1400 && (zone % 100).is_multiple_of(15));
    let is_bare = digits.len() == text.len() && digits.len() != 10;
    if is_bare || !is_offset || !is_digits(digits) || !matches!(digits.len(), 4 | 6 | 8 | 10 | 12 | 14) {
        return None;
    }
    let [year, month, day, hour] =
        [0..4, 4..6, 6..8, 8..10].map(|range| digits.get(range).and_then(parse_number).unwrap_or(0));
    let parts = match precision {
        "Y" => Parts::new(year, 0, 0),
        "L" => Parts::new(year, month, 0),
        "" | "D" | "H" | "M" | "S" => Parts::new(year, month, day),
        _ => return None,
    };
    ((1800..2100).contains(&year) && month <= 12 && day <= 31 && hour <= 24).then_some(parts)
}

fn parse_words(text: &str, rules: Rules) -> Option<Parts> {
    use Token::{Month, Number};
    let (tokens, count) = split_tokens(text, rules)?;
    let dated = |year, digits, month, day| {
        matches!(digits, 2 | 4).then_some(Parts { lacks_century: digits == 2, ..Parts::new(year, month, day) })
    };
    match tokens[..count] {
        [Number { value: year, digits: 4 }] => Some(Parts::new(year, 0, 0)),
        [Number { value: year, digits: 4 }, Month(month) | Number { value: month, digits: ..=2 }]
        | [Month(month) | Number { value: month, digits: ..=2 }, Number { value: year, digits: 4 }] => {
            Some(Parts::new(year, month, 0))
        }
        [
            Number { value: year, digits: digits @ 4 } | Number { value: year @ 32.., digits },
            Month(month) | Number { value: month, digits: ..=2 },
            Number { value: day, digits: ..=2 },
        ] if digits == 4 || !matches!(tokens[1], Number { value: 13.., .. }) || year == 99 => {
            dated(year, digits, month, day)
        }
        [Month(month), Number { value: day, digits: ..=2 }, Number { value: year, digits }]
        | [Number { value: day, digits: ..=2 }, Month(month), Number { value: year, digits }] => {
            dated(year, digits, month, day)
        }
        [
            Number { value: first, digits: ..=2 },
            Number { value: second, digits: ..=2 },
            Number { value: year, digits },
        ] => dated(year, digits, first, second).map(|parts| Parts { lacks_order: true, ..parts }),
        _ => None,
    }
}

/// The first three numbers and month names. A time of day is skipped, and so is its zone: the date is as written.
fn split_tokens(text: &str, rules: Rules) -> Option<([Token; 3], usize)> {
    let (mut tokens, mut count, mut rest) = ([Token::Month(0); 3], 0, text);
    while count < tokens.len() {
        rest = rest.trim_start_matches(|letter: char| !letter.is_alphanumeric() && letter != '|');
        let Some(first) = rest.chars().next() else { break };
        let is_alike =
            |letter: char| if first.is_ascii_digit() { letter.is_ascii_digit() } else { letter.is_alphabetic() };
        let (word, after) = rest.split_at(rest.find(|letter| !is_alike(letter)).unwrap_or(rest.len()));
        rest = after;
        tokens[count] = match parse_number(word) {
            Some(_) if word.len() <= 2 && after.starts_with(':') && count < 2 => {
                rest = after.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ':');
                continue;
            }
            Some(value) => Token::Number { value, digits: word.len() },
            None => match word.to_ascii_uppercase().as_str() {
                word if IGNORED_WORDS.has(word) => continue,
                word if UNKNOWN_PART.has(word) => Token::Number { value: 0, digits: 2 },
                word => Token::Month(parse_number(MONTHS.get_under(rules, word)?)?),
            },
        };
        count += 1;
    }
    // In "01/02/19G6" the letter is a typo, not the end of a two-digit year.
    let ends_cleanly = !rest
        .starts_with(|next: char| next.is_ascii_alphabetic() && next != 'T' && next != 'Z' || next == '|')
        || ["st", "nd", "rd", "th"].contains(&rest);
    ends_cleanly.then_some((tokens, count))
}
