//! SSNs, postal codes and other identifiers, which spreadsheets often treat as numbers.

use super::blank::{classify_unparsed, has_digit, is_blank_marker, is_digits, is_one_repeated};
use super::{Emit, Outcome};
use crate::input::null_marker::is_null_marker;
use crate::schema::attribute::Attribute;
use crate::text::fold::CODE;
use crate::text::rules::Rules;

/// The significant decimal digits that a 64-bit float, and so a spreadsheet, always preserves.
const MAX_EXACT_DIGITS: usize = 15;

/// SSNs that were printed in advertisements, and common filler values.
const DUMMY_SSNS: [&str; 5] = ["123456789", "012345678", "987654321", "078051120", "219099999"];

/// Removes a float's `.0`. `None` for a float that may have lost digits, such as `6.17403E+09`, because different
/// numbers would agree.
#[inline]
pub(super) fn strip_float_format(text: &str) -> Option<&str> {
    let Some(point) = text.bytes().position(|byte| !byte.is_ascii_digit()) else { return Some(text) };
    if point == 1 && matches!(text.as_bytes(), [_, b'E' | b'e', b'+', b'0'..=b'9', b'0'..=b'9']) {
        return None;
    }
    let Some(fraction) = text[point..].strip_prefix('.').filter(|_| point > 0) else { return Some(text) };
    if matches!(fraction, "0" | "00") {
        return (point <= MAX_EXACT_DIGITS).then(|| &text[..point]);
    }
    let Some(letter) = fraction.bytes().position(|byte| byte.eq_ignore_ascii_case(&b'e')) else { return Some(text) };
    let (decimals, exponent) = (&fraction[..letter], fraction[letter + 1..].trim_start_matches('+'));
    match exponent.parse::<usize>() {
        Ok(exponent) if point == 1 && is_digits(decimals) => {
            (exponent == decimals.len() && exponent < MAX_EXACT_DIGITS).then(|| &text[..letter + 2])
        }
        _ => Some(text),
    }
}

fn restore_zeros(code: &mut String, length: usize) {
    while code.len() < length {
        code.insert(0, '0');
    }
}

pub(super) fn parse_ssn(text: &str, rules: Rules, digits: &mut String, emit: Emit<'_>) -> Outcome {
    let Some(text) = strip_float_format(text) else { return Outcome::Invalid };
    CODE.fold_under(rules, text, digits);
    if !is_digits(digits) {
        digits.retain(|letter| letter.is_ascii_digit());
    }
    if digits.len() > 3 && is_one_repeated(digits) || digits == "0" {
        return Outcome::Placeholder;
    }
    match digits.len() {
        // Four digits of a masked number are the last four only if the mask comes first.
        4 if text.ends_with(digits.as_str()) => {}
        7 | 8 if is_digits(text) => restore_zeros(digits, 9),
        9 => {}
        _ => return classify_unparsed(text),
    }
    if DUMMY_SSNS[..if rules.is_current() { DUMMY_SSNS.len() } else { 2 }].contains(&digits.as_str()) {
        return Outcome::Placeholder;
    }
    if digits.len() == 9 && !is_possible_ssn(digits, rules) {
        return Outcome::Invalid;
    }
    emit(Attribute::Ssn, digits);
    Outcome::Valid
}

/// Whether nine `digits` could have been issued as an SSN or an ITIN.
fn is_possible_ssn(digits: &str, rules: Rules) -> bool {
    let (area, group, serial) = (&digits[..3], &digits[3..5], &digits[5..]);
    let is_itin = || matches!(group.parse(), Ok(50..=65 | 70..=88 | 90..=92 | 94..=99_u8));
    let is_unissued_area = area == "666" || area.starts_with('9') && !is_itin();
    area != "000" && group != "00" && serial != "0000" && !(rules.is_current() && is_unissued_area)
}

/// Whether `code` is a pseudo postal code, such as the NHS's ZZ99 3VZ for "no fixed abode".
fn is_pseudo_postal_code(code: &str) -> bool {
    code.starts_with("ZZ")
        || code.starts_with("XX")
        || matches!(
            code,
            "NF11AB" | "AA11AA" | "H0H0H0" | "X0X0X0" | "X9X9X9" | "Z9Z9Z9" | "A0A0A0" | "A9A9A9" | "99998"
        )
        || code.len() == 6 && (code.starts_with("0000") || matches!(code, "9999XX" | "9999ZZ"))
}

/// Every code of three or four digits is padded as a ZIP code is, so four-digit countries agree among themselves.
pub(super) fn parse_postal_code(text: &str, code: &mut String, emit: Emit<'_>) -> Outcome {
    let Some(text) = strip_float_format(text) else { return Outcome::Invalid };
    CODE.fold(text, code);
    if is_digits(code) {
        // ZIP+4, perhaps without its leading zero. Brazil's 01310-100 has eight digits too, and keeps its first five.
        let last_group = text.bytes().rev().take_while(u8::is_ascii_digit).count();
        match code.len() {
            8 if last_group != 3 && !code.starts_with('0') => code.truncate(4),
            8 | 9 => code.truncate(5),
            _ => {}
        }
        if is_one_repeated(code) && (code.len() > 4 || code.starts_with(['0', '9'])) {
            return Outcome::Placeholder;
        }
        if code.len() >= 3 {
            restore_zeros(code, 5);
        }
    }
    if is_pseudo_postal_code(code) {
        return Outcome::Placeholder;
    }
    if !(3..=10).contains(&code.len()) || !has_digit(code) {
        return classify_unparsed(text);
    }
    emit(Attribute::PostalCode, code);
    Outcome::Valid
}

/// Leaves an MRN, national id or other identifier in `code`. Leading zeros stay: only the issuer knows if they count.
pub(super) fn parse_identifier(text: &str, code: &mut String) -> Outcome {
    let Some(text) = strip_float_format(text) else { return Outcome::Invalid };
    CODE.fold(text, code);
    let is_filler = is_one_repeated(code) && (code.len() > 4 || code.starts_with('0'));
    let is_word =
        !has_digit(code) && (is_blank_marker(code, Rules::Current) || classify_unparsed(text) == Outcome::Placeholder);
    // A numeric column's "no value".
    let is_sentinel = matches!(text, "-1" | "-9" | "-99" | "-999") || code == "9999";
    // Shorter runs occur among serial numbers.
    let is_sequence = code.len() >= 9
        && ["01234567890123456789", "1234567890123456789", "9876543210"].iter().any(|run| run.starts_with(&**code));
    if is_filler || is_word || is_sentinel || is_sequence || is_null_marker(text) {
        return Outcome::Placeholder;
    }
    // A spreadsheet replaces every digit after the 15th with zero.
    let is_rounded = is_digits(code)
        && code.len() >= MAX_EXACT_DIGITS + 3
        && code[MAX_EXACT_DIGITS..].bytes().all(|digit| digit == b'0');
    if is_rounded { Outcome::Invalid } else { Outcome::Valid }
}

/// Reads `system|value`.
pub(super) fn parse_system_identifier(text: &str, code: &mut String, emit: Emit<'_>) -> Outcome {
    let Some((system, value)) = text.split_once('|').filter(|parts| !parts.0.is_empty()) else {
        return classify_unparsed(text);
    };
    let outcome = parse_identifier(value.trim(), code);
    if outcome == Outcome::Valid {
        code.insert(0, '|');
        code.insert_str(0, system.trim_end());
        emit(Attribute::Identifier, code);
    }
    outcome
}
