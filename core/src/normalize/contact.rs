//! Phone numbers and email addresses.

use super::blank::{classify_unparsed, has_digit, is_digits, is_one_repeated};
use super::number::strip_float_format;
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::text::fold::CODE;
use crate::text::lexicon::Lexicon;
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// ITU E.164. Codes that start with 1 or 7 have one digit, and all others three.
static TWO_DIGIT_COUNTRIES: Lexicon = Lexicon::new(
    "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 64 65 66 81 82 84 86 \
     90 91 92 93 94 95 98",
);

/// Either half of an address that was typed only to fill the field.
static NO_EMAIL: Lexicon = Lexicon::new(
    "none noemail no.email no_email no-email nomail noreply no-reply donotreply unknown declined refused nobody noone \
     nowhere notprovided notavailable noaddress n/a fake dummy xxx",
);

/// These are placeholders only on both sides of the `@`: `na` and `no` are also initials.
static NO_EMAIL_IN_PAIRS: Lexicon = Lexicon::new("na no not null test email mail example x xx a abc");

const MIN_PHONE_DIGITS: usize = 7;
const MAX_PHONE_DIGITS: usize = 11;

pub(super) fn parse_phones(text: &str, digits: &mut String, emit: Emit<'_>) -> Outcome {
    if text.len() > 2 * MIN_PHONE_DIGITS {
        let has_whole_number = |part: &str| part.bytes().filter(u8::is_ascii_digit).count() >= MIN_PHONE_DIGITS;
        let is_delimiter =
            |letter: char| letter.is_ascii_alphabetic() || matches!(letter, ';' | ',' | '/' | '|' | '#' | '\n');
        let numbers = || text.split(is_delimiter).filter(|part| has_whole_number(part));
        if numbers().nth(1).is_some() {
            return parse_each(numbers(), |number| parse_phone(number, digits, emit));
        }
    }
    parse_phone(text, digits, emit)
}

fn parse_phone(text: &str, digits: &mut String, emit: Emit<'_>) -> Outcome {
    let Some(text) = strip_float_format(text) else { return Outcome::Invalid };
    // After a whole number, `#` starts an extension.
    let extension = text.bytes().skip(MIN_PHONE_DIGITS).position(|byte| byte == b'#').map(|at| at + MIN_PHONE_DIGITS);
    CODE.fold(extension.map(|at| &text[..at]).filter(|number| has_digit(number)).unwrap_or(text), digits);
    if !is_digits(digits) {
        // An extension comes after a whole number.
        let mut count = 0;
        let extension = digits.bytes().position(|byte| {
            count += usize::from(byte.is_ascii_digit());
            byte == b'X' && count >= MIN_PHONE_DIGITS
        });
        digits.truncate(extension.unwrap_or(digits.len()));
        digits.retain(|letter| letter.is_ascii_digit());
    }
    let has_plus = text.bytes().take_while(|byte| !byte.is_ascii_digit()).any(|byte| byte == b'+');
    let national = extract_national_number(digits, has_plus);
    let is_filler = national.ends_with("0000000") || national.ends_with("9999999") || is_one_repeated(national);
    if !digits.is_empty() && (is_filler || matches!(national, "1234567890" | "123456789" | "1234567")) {
        return Outcome::Placeholder;
    }
    if !(MIN_PHONE_DIGITS..=MAX_PHONE_DIGITS).contains(&national.len()) {
        return classify_unparsed(text);
    }
    emit(Attribute::Phone, national);
    Outcome::Valid
}

/// The number without its dialling prefix, country code and trunk digit.
fn extract_national_number(digits: &str, has_plus: bool) -> &str {
    let is_long = digits.len() > MAX_PHONE_DIGITS;
    let dialled = digits.strip_prefix("00").or_else(|| digits.strip_prefix("011").filter(|rest| rest.len() > 10));
    let international = dialled.filter(|_| is_long).or((has_plus || is_long).then_some(digits));
    let national = international.map_or(digits, |number| {
        let code_length = match number.get(..2) {
            Some(start) if start.starts_with('0') => 0,
            Some(start) if start.starts_with(['1', '7']) => 1,
            Some(start) if TWO_DIGIT_COUNTRIES.has(start) => 2,
            _ => 3,
        };
        number.get(code_length..).unwrap_or_default()
    });
    let national = national.trim_start_matches('0');
    // A few countries have longer numbers. Their last digits still distinguish them.
    let excess = national.len().checked_sub(MAX_PHONE_DIGITS).filter(|&excess| excess <= 2).unwrap_or(0);
    let national = national[excess..].trim_start_matches('0');
    national.strip_prefix('1').filter(|rest| rest.len() == 10).unwrap_or(national).trim_start_matches('0')
}

fn is_separator(byte: u8) -> bool {
    matches!(byte, b';' | b',' | b'<' | b'>' | b':' | ..=b' ')
}

pub(super) fn parse_emails(text: &str, address: &mut String, emit: Emit<'_>) -> Outcome {
    if text.bytes().any(is_separator) {
        let parts = text.split(|letter: char| letter.is_ascii() && is_separator(letter as u8));
        let mut addresses = parts.filter(|part| is_well_formed_email(part)).peekable();
        // One space alone is more likely a typo inside an address than a gap after a label.
        let is_list = text.contains([';', ',', '<', ':']) || addresses.clone().nth(1).is_some();
        if is_list && addresses.peek().is_some() {
            return parse_each(addresses, |part| parse_email(part, address, emit));
        }
    }
    parse_email(text, address, emit)
}

fn parse_email(text: &str, address: &mut String, emit: Emit<'_>) -> Outcome {
    address.clear();
    if text.bytes().all(|byte| byte.is_ascii_graphic() && !is_separator(byte)) {
        address.push_str(text);
        address.make_ascii_lowercase();
    } else {
        let letters = text.chars().filter(|letter| !letter.is_whitespace() && !letter.is_control());
        let letters = letters.filter(|&letter| !(letter.is_ascii() && is_separator(letter as u8)));
        address.extend(letters.map(|letter| letter.to_ascii_lowercase()));
    }
    let at = address.bytes().position(|byte| byte == b'@');
    if let Some(at) = at {
        let (mailbox, domain) = (&address[..at], &address[at + 1..]);
        let host = &domain[..domain.bytes().position(|byte| byte == b'.').unwrap_or(domain.len())];
        if NO_EMAIL.has(mailbox) || NO_EMAIL.has(host) || NO_EMAIL_IN_PAIRS.has(mailbox) && NO_EMAIL_IN_PAIRS.has(host)
        {
            return Outcome::Placeholder;
        }
    }
    if is_well_formed_email(address) {
        emit(Attribute::Email, address);
        return Outcome::Valid;
    }
    let outcome = classify_unparsed(text);
    let has_mailbox = at.map_or(address.contains('.') && !text.contains(' '), |at| at > 0);
    if outcome == Outcome::Invalid && has_mailbox && address.len() >= 10 {
        emit(Attribute::Email, address);
    }
    outcome
}

pub(super) fn is_well_formed_email(address: &str) -> bool {
    let Some(at) = address.bytes().position(|byte| byte == b'@') else { return false };
    let domain = &address.as_bytes()[at + 1..];
    let has_inner_dot =
        domain.iter().rposition(|&byte| byte == b'.').is_some_and(|dot| dot > 0 && dot + 1 < domain.len());
    at > 0 && has_inner_dot && !address.bytes().skip(at + 1).any(|byte| byte == b'@')
}

fn parse_each<'a>(parts: impl Iterator<Item = &'a str>, read: impl FnMut(&'a str) -> Outcome) -> Outcome {
    parts.take(MAX_VALUES_IN_FIELD).map(read).fold(Outcome::Missing, Outcome::or)
}
