//! Turning raw text into values that can be compared. Pure, idempotent and versioned.
//!
//! An absent, invalid or placeholder value is missing: it neither agrees nor disagrees.

mod address;
mod blank;
mod coded;
mod contact;
mod date;
mod date_parts;
mod delivery;
mod entries;
mod epoch;
mod frame;
mod full_name;
pub mod match_key;
mod name;
mod newborn;
mod normalized;
mod number;
mod placeholder;
mod street;
mod title;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use crate::schema::options::DateOrder;
pub use date::{OrderVotes, to_iso_date};
pub use frame::DateOrders;
pub use normalized::{Normalized, normalize};
pub use placeholder::is_placeholder_name;
pub(crate) use placeholder::may_be_placeholder_name;

use crate::input::null_marker::is_null_marker;
use crate::schema::attribute::Attribute;
use crate::schema::field::{Field, Kind, split_values};
use crate::text::fold;
use crate::text::rules::Rules;
use crate::text::variants::list_spelling_variants;
use crate::util::limits::{MAX_VALUE_BYTES, MAX_VALUES_IN_FIELD};

/// Incremented when any text normalizes differently, so that stored normalized values can be rebuilt.
pub const VERSION: u32 = 2;

type Emit<'a> = &'a mut dyn FnMut(Attribute, &str);

/// The classification of a raw value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A real value.
    Valid,
    /// Nothing.
    Missing,
    /// Not a value of this field. A date or email that may be one typo from a real one is still emitted.
    Invalid,
    /// Entered only to fill the field. A newborn's placeholder still emits what it says.
    Placeholder,
}

impl Outcome {
    /// The outcome of a cell with two values: valid if either is, else the first that is not missing.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Missing || other == Self::Valid { other } else { self }
    }
}

/// Normalizes values. It keeps its buffers, so ordinary values cost no allocation.
///
/// ```
/// use samepatient::{Attribute, Field, Normalizer};
///
/// let mut values = Vec::new();
/// Normalizer::default().value(Field::Family, "Pruitt Jr.", None, &mut |attribute, text| {
///     values.push((attribute, text.to_owned()));
/// });
/// assert_eq!(values, [(Attribute::Suffix, "JR".into()), (Attribute::Family, "PRUITT".into())]);
/// ```
#[derive(Default)]
pub struct Normalizer {
    folded: String,
    built: String,
    rules: Rules,
    /// Emit Müller as `MULLER` alone, without `MUELLER`.
    omits_variants: bool,
}

impl Normalizer {
    /// Emits the normalized values in one raw value. An MRN is emitted bare, without its source.
    pub fn value(
        &mut self,
        field: Field,
        text: &str,
        order: Option<DateOrder>,
        emit: &mut dyn FnMut(Attribute, &str),
    ) -> Outcome {
        if field.kind() == Kind::Entries && !text.is_empty() {
            return self.normalize_entry(field, text, emit);
        }
        let text = match trim_value(text) {
            Ok(text) => text,
            Err(outcome) => return outcome,
        };
        let Some(attribute) = field.attribute() else { return Outcome::Valid };
        if !self.rules.is_current() {
            return self.parse(field, attribute, text, order, emit);
        }
        if is_null_marker(text) {
            return Outcome::Placeholder;
        }
        if is_plain(text) {
            return self.parse(field, attribute, text, order, emit);
        }
        let text = decode_text(text, !matches!(field.kind(), Kind::Email | Kind::SystemIdentifier));
        let outcome = self.parse(field, attribute, text.trim(), order, emit);
        let has_variants = matches!(field.kind(), Kind::Name | Kind::FullName | Kind::AddressLine | Kind::City);
        if has_variants && outcome == Outcome::Valid && !self.omits_variants {
            for variant in list_spelling_variants(text.trim()) {
                self.parse(field, attribute, &variant, order, emit);
            }
        }
        outcome
    }

    fn parse(
        &mut self,
        field: Field,
        attribute: Attribute,
        text: &str,
        order: Option<DateOrder>,
        emit: Emit<'_>,
    ) -> Outcome {
        let Self { folded, built, rules, .. } = self;
        let rules = *rules;
        match field.kind() {
            Kind::Metadata | Kind::Status | Kind::Fragment | Kind::Entries => Outcome::Valid,
            Kind::Name => name::parse_name(text, attribute, rules, folded, emit),
            Kind::Suffix => name::parse_suffix(text, folded, emit),
            Kind::FullName => full_name::parse_full_name(text, rules, folded, emit),
            Kind::Alias => self.normalize_alias(text, emit),
            Kind::Date => date::parse_date(text, order, rules, &mut |_, date| emit(attribute, date)),
            Kind::Sex => coded::parse_code(text, &coded::SEXES, attribute, rules, folded, emit),
            Kind::BirthOrder => coded::parse_code(text, &coded::BIRTH_ORDERS, attribute, rules, folded, emit),
            Kind::MultipleBirth => coded::parse_code(text, &coded::YES_OR_NO, attribute, rules, folded, emit),
            Kind::VitalStatus => coded::parse_code(text, &coded::VITAL_STATUSES, attribute, rules, folded, emit),
            Kind::Newborn if text.eq_ignore_ascii_case("fetus") => {
                emit(attribute, "F");
                Outcome::Valid
            }
            Kind::Newborn => coded::parse_code(text, &coded::YES_OR_NO, attribute, rules, folded, &mut |flag, code| {
                if code == "Y" {
                    emit(flag, code);
                }
            }),
            Kind::AddressLine => address::parse_address_line(text, field, folded, built, emit),
            Kind::City => address::parse_city(text, folded, built, emit),
            Kind::State => address::parse_state(text, folded, emit),
            Kind::PostalCode => number::parse_postal_code(text, folded, emit),
            Kind::Phone => contact::parse_phones(text, folded, emit),
            Kind::Email => contact::parse_emails(text, folded, emit),
            Kind::Ssn => number::parse_ssn(text, rules, folded, emit),
            Kind::SystemIdentifier => number::parse_system_identifier(text, folded, emit),
            Kind::Identifier => {
                let outcome = number::parse_identifier(text, folded);
                if outcome == Outcome::Valid {
                    emit(attribute, folded);
                }
                outcome
            }
        }
    }

    /// Like [`value`](Self::value), for a cell that may hold several. One with too many is invalid.
    pub fn cell(
        &mut self,
        field: Field,
        cell: &str,
        order: Option<DateOrder>,
        emit: &mut dyn FnMut(Attribute, &str),
    ) -> Outcome {
        if cell.len() > 2 * MAX_VALUES_IN_FIELD && split_values(cell).nth(MAX_VALUES_IN_FIELD).is_some() {
            return Outcome::Invalid;
        }
        split_values(cell).fold(Outcome::Missing, |outcome, text| {
            if outcome != Outcome::Valid {
                return outcome.or(self.value(field, text, order, emit));
            }
            // After a real name, "Baby Girl" is a former name and does not mark an unnamed newborn.
            self.value(field, text, order, &mut |attribute, text| {
                if attribute != Attribute::Newborn {
                    emit(attribute, text);
                }
            });
            outcome
        })
    }

    /// Emits the folded words of one value of an extra column.
    pub fn extra(&mut self, text: &str, emit: &mut dyn FnMut(&str)) -> Outcome {
        let text = match trim_value(text) {
            Ok(text) => text,
            Err(outcome) => return outcome,
        };
        if is_null_marker(text) {
            return Outcome::Placeholder;
        }
        let text = if is_plain(text) { Cow::Borrowed(text) } else { decode_text(text, true) };
        let Some(text) = number::strip_float_format(&text) else { return Outcome::Invalid };
        let words = fold::WORDS.fold(text, &mut self.folded);
        if words.is_empty() || blank::is_blank_marker(words, Rules::Current) {
            return Outcome::Placeholder;
        }
        // The sign of a blood group is its meaning.
        match text.as_bytes() {
            [_, sign @ (b'+' | b'-')] | [_, _, sign @ (b'+' | b'-')] => emit(&format!("{words}{}", char::from(*sign))),
            _ => emit(words),
        }
        Outcome::Valid
    }
}

/// Whether `text` is ASCII without HTML. It has no early exit, so that it is vectorized.
#[inline]
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & byte.is_ascii() & (byte != b'&') & (byte != b'<'))
}

/// `text` in NFC, with HTML tags removed and entities decoded if `may_be_html`.
fn decode_text(text: &str, may_be_html: bool) -> Cow<'_, str> {
    if may_be_html && text.bytes().any(|byte| matches!(byte, b'&' | b'<')) {
        fold::compose_text(&html_escape::decode_html_entities(&remove_tags(text))).into_owned().into()
    } else {
        fold::compose_text(text)
    }
}

/// Replaces a line break tag with a line break, and removes other tags that have no attributes, such as `<b>`.
fn remove_tags(text: &str) -> String {
    const TAGS: [&str; 9] = ["b", "i", "u", "p", "br", "em", "strong", "span", "div"];
    let mut chunks = text.split('<');
    let mut plain = chunks.next().unwrap_or_default().to_owned();
    for chunk in chunks {
        let tag = chunk.split_once('>').map(|(tag, rest)| (tag.trim_matches(['/', ' ']).to_ascii_lowercase(), rest));
        match tag.filter(|(name, _)| TAGS.contains(&name.as_str())) {
            Some((name, rest)) => plain.extend([if name == "br" { "\n" } else { "" }, rest]),
            None => plain.extend(["<", chunk]),
        }
    }
    plain
}

#[inline]
fn trim_value(text: &str) -> Result<&str, Outcome> {
    let is_bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
    let text = if is_bare(text.as_bytes().first()) && is_bare(text.as_bytes().last()) {
        text
    } else {
        text.trim_matches(|letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}'))
    };
    match text.len() {
        0 => Err(Outcome::Missing),
        1..=MAX_VALUE_BYTES => Ok(text),
        _ => Err(Outcome::Invalid),
    }
}
