//! The searchable tokens of a record.

use crate::input::record::Record;
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::table::Row;
use crate::text::fold::{CODE, WORDS};

/// Digits of a phone number without its area code.
const LOCAL_PHONE_LENGTH: usize = 7;
/// Digits by which people quote a phone number or an SSN.
const LAST_DIGITS_LENGTH: usize = 4;

const NAME_FIELDS: [(Field, Option<Attribute>); 7] = [
    (Field::Given, Some(Attribute::Given)),
    (Field::Middle, Some(Attribute::Middle)),
    (Field::Family, Some(Attribute::Family)),
    (Field::Suffix, Some(Attribute::Suffix)),
    (Field::FormerFamily, None),
    (Field::FullName, None),
    (Field::Alias, None),
];
const CODE_FIELDS: [(Field, Attribute); 7] = [
    (Field::Mrn, Attribute::Mrn),
    (Field::Identifiers, Attribute::Identifier),
    (Field::NationalId, Attribute::NationalId),
    (Field::Ssn, Attribute::Ssn),
    (Field::Phone, Attribute::Phone),
    (Field::Email, Attribute::Email),
    (Field::PostalCode, Attribute::PostalCode),
];
const CONTEXT_FIELDS: [(Field, Attribute); 6] = [
    (Field::Street, Attribute::Street),
    (Field::Street2, Attribute::Unit),
    (Field::City, Attribute::City),
    (Field::State, Attribute::State),
    (Field::Sex, Attribute::Sex),
    (Field::MothersMaidenName, Attribute::MothersMaidenName),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum TokenKind {
    /// A word of a name, or consecutive words concatenated.
    Name,
    /// A normalized birth date.
    Date,
    /// The letters and digits of a whole identifier, contact or place.
    Code,
    /// The part of a `Code` that people type alone.
    CodePart,
    /// A word that confirms a candidate but is too common to index.
    Context,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(TokenKind, Field, &str);

/// Visits every token but those of kind `Context`. `row` is the normalized form of `record`.
pub(super) fn visit_indexed_tokens(record: &Record, row: Row<'_>, visit: Visit<'_>) {
    let mut buffer = String::new();
    for (field, attribute) in NAME_FIELDS {
        let normalized = || attribute.into_iter().flat_map(|attribute| row.values(attribute));
        normalized().for_each(|value| visit_name(value.text(), field, visit));
        // Normalizing drops placeholders such as "Baby Girl", which the console still displays.
        for raw in record.values(field) {
            let words = WORDS.fold(raw, &mut buffer);
            if normalized().all(|value| value.text() != words) {
                visit_name(words, field, visit);
            }
        }
    }
    // Chinese, Japanese and Korean names are written family first, without a space.
    if let (Some(family), Some(given)) = (row.values(Attribute::Family).next(), row.values(Attribute::Given).next())
        && !family.is_ascii()
    {
        visit(TokenKind::Name, Field::FullName, &[family.text(), given.text()].concat());
    }

    row.values(Attribute::BirthDate).for_each(|date| visit(TokenKind::Date, Field::BirthDate, date.text()));
    visit_code(CODE.fold(record.get(Field::Id).unwrap_or_default(), &mut buffer), Field::Id, visit);
    for (field, attribute) in CODE_FIELDS {
        for value in row.values(attribute) {
            let without_system = value.text().rsplit('|').next().unwrap_or_default();
            visit_code(CODE.fold(without_system, &mut buffer), field, visit);
        }
    }
    for city in row.values(Attribute::City) {
        visit(TokenKind::CodePart, Field::City, CODE.fold(city.text(), &mut buffer));
    }
    for street in row.values(Attribute::Street) {
        visit(TokenKind::CodePart, Field::Street, &street.text().split(' ').take(2).collect::<String>());
    }
}

/// Visits the tokens of kind `Context`.
pub(super) fn visit_context_tokens(record: &Record, row: Row<'_>, visit: Visit<'_>) {
    let mut buffer = String::new();
    let mut visit_words = |field, text: &str| {
        WORDS.fold(text, &mut buffer).split(' ').for_each(|word| visit(TokenKind::Context, field, word));
    };
    for (field, attribute) in CONTEXT_FIELDS {
        row.values(attribute).for_each(|value| visit_words(field, value.text()));
        record.values(field).for_each(|text| visit_words(field, text));
    }
    for field in [Field::Source, Field::Address] {
        record.values(field).for_each(|text| visit_words(field, text));
    }
    for (field, attribute) in [(Field::Phone, Attribute::Phone), (Field::Ssn, Attribute::Ssn)] {
        row.values(attribute).for_each(|value| visit_words(field, get_suffix(value.text(), LAST_DIGITS_LENGTH)));
    }
    for street in row.values(Attribute::Street) {
        visit(TokenKind::Context, Field::Street, &street.text().replace(' ', ""));
    }
    // A stored date that does not normalize is found as it is displayed.
    for date in record.values(Field::BirthDate) {
        visit(TokenKind::Context, Field::BirthDate, CODE.fold(date, &mut buffer));
    }
}

/// `DE LA CRUZ` gives its words, `DELACRUZ` and `LACRUZ`.
fn visit_name(words: &str, field: Field, visit: Visit<'_>) {
    let mut remaining = words;
    while let Some((word, rest)) = remaining.split_once(' ') {
        visit(TokenKind::Name, field, word);
        visit(TokenKind::Name, field, &remaining.replace(' ', ""));
        remaining = rest;
    }
    if !remaining.is_empty() {
        visit(TokenKind::Name, field, remaining);
    }
}

fn visit_code(code: &str, field: Field, visit: Visit<'_>) {
    visit(TokenKind::Code, field, code);
    let part = match field {
        Field::Phone => get_suffix(code, LOCAL_PHONE_LENGTH),
        Field::Id | Field::Mrn | Field::Identifiers => code.trim_start_matches(char::is_alphabetic),
        _ => code,
    };
    if part.len() < code.len() && part.starts_with(|first: char| first.is_ascii_digit()) {
        visit(TokenKind::CodePart, field, part);
    }
}

fn get_suffix(digits: &str, length: usize) -> &str {
    digits.get(digits.len().saturating_sub(length)..).unwrap_or(digits)
}

/// `code` without the zeros that pad its number: `0042` gives `42`, and `MR0042` gives `MR` and `42`.
pub(super) fn strip_padding(code: &str) -> (&str, &str) {
    let number = code.trim_start_matches(char::is_alphabetic);
    (&code[..code.len() - number.len()], number.trim_start_matches('0'))
}
