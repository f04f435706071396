//! Reads `updated_at` as a point in time.

use jiff::civil::{Date, date};

use crate::normalize::{DateOrder, Normalizer};
use crate::schema::field::Field;

/// Milliseconds since 1970. A time with no offset counts as UTC, and an ambiguous date as its earlier interpretation.
pub(crate) fn read_time(normalizer: &mut Normalizer, text: &str, order: Option<DateOrder>) -> Option<i64> {
    let text = text.trim();
    let expanded = expand_hl7_timestamp(text);
    let text = expanded.as_deref().unwrap_or(text);
    let clock_start = text.find(':').map(|colon| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let (day_text, clock) = text.split_at(clock_start.unwrap_or(text.len()));
    let mut earliest: Option<Date> = None;
    normalizer.value(Field::BirthDate, day_text.trim_end_matches(['T', ' ', ',']), order, &mut |_, normalized| {
        earliest = earliest.into_iter().chain(parse_first_day(normalized)).min();
    });
    Some(earliest?.duration_since(date(1970, 1, 1)).as_secs() * 1000 + parse_clock(clock))
}

/// `20240229140509-0500` as `20240229 14:05:09-0500`.
fn expand_hl7_timestamp(text: &str) -> Option<String> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let is_timestamp = matches!(digits.len(), 12 | 14) && matches!(&digits[..2], "19" | "20");
    is_timestamp.then(|| format!("{} {}:{}:{:0>2}{rest}", &digits[..8], &digits[8..10], &digits[10..12], &digits[12..]))
}

/// The first day of `YYYY`, `YYYYMM` or `YYYYMMDD`.
fn parse_first_day(normalized: &str) -> Option<Date> {
    let parse_part = |range| normalized.get(range).unwrap_or("1").parse().ok();
    let day = Date::new(normalized.get(..4)?.parse().ok()?, parse_part(4..6)?, parse_part(6..8)?).ok();
    day.filter(|_| normalized.len() <= 8)
}

/// Milliseconds since midnight UTC, from `14:05`, `2:05:09 PM` or `14:05:09.250-05:00`.
fn parse_clock(clock: &str) -> i64 {
    let (local, offset) = clock.split_at(clock.find(['+', '-']).unwrap_or(clock.len()));
    let number = |digits: &str| i64::from(digits.parse::<u16>().unwrap_or(0));
    let mut parts = local.split(|c: char| !c.is_ascii_digit());
    let [mut hours, minutes, seconds] = [(); 3].map(|()| parts.next().map_or(0, number));
    let fraction = parts
        .next()
        .unwrap_or_default()
        .bytes()
        .zip([100, 10, 1])
        .map(|(digit, scale)| i64::from(digit - b'0') * scale);
    match local.trim_end().as_bytes() {
        [.., b'p' | b'P', b'm' | b'M'] => hours = hours % 12 + 12,
        [.., b'a' | b'A', b'm' | b'M'] => hours %= 12,
        _ => {}
    }
    let offset_part = |range| offset.replace(':', "").get(range).map_or(0, number);
    let offset_minutes = (offset_part(1..3) * 60 + offset_part(3..5)) * if offset.starts_with('-') { -1 } else { 1 };
    ((hours * 60 + minutes - offset_minutes) * 60 + seconds) * 1000 + fraction.sum::<i64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        let read = |text| read_time(&mut Normalizer::default(), text, Some(DateOrder::MonthFirst));
        let afternoon = Some(1_709_215_509_000);
        assert_eq!(read("2024-02-29"), Some(1_709_164_800_000));
        assert_eq!(read("2024-02-29T14:05:09Z"), afternoon);
        assert_eq!(read("2024-02-29 09:05:09-05:00"), afternoon);
        assert_eq!(read("2024-02-29T19:35:09+0530"), afternoon);
        assert_eq!(read("2/29/2024 2:05:09 PM"), afternoon);
        assert_eq!(read("2024-02-29T14:05:09.25"), Some(1_709_215_509_250));
        assert_eq!(read("20240229090509-0500"), afternoon);
        assert_eq!(read("soon"), None);
        assert_eq!(read(""), None);
    }
}
