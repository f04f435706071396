//! Parses free text into terms, and compares a term with a token.
//!
//! The text is never segmented one way. Every run of consecutive words gives each term that it can be read as, and a
//! patient matches a word if a term that covers the word matches one of the patient's tokens.

use std::ops::Range;

use serde::Serialize;

use super::tokens::{TokenKind, strip_padding};
use crate::compare::within_edits;
use crate::input::record::Record;
use crate::normalize::{Normalizer, Outcome};
use crate::schema::attribute::Attribute;
use crate::schema::columns::recognize;
use crate::schema::field::Field;
use crate::text::fold::{CODE, fold_words};
use crate::text::names;
use crate::util::error::{Error, ErrorKind, Result};

/// One bit for each word of the query.
pub(super) type WordMask = u64;

const MAX_QUERY_BYTES: usize = 2000;
const MAX_WORDS_PER_TERM: usize = 6;
const MAX_WORDS_PER_NAME: usize = 4;
/// Shorter names are too often one edit from a different name.
const MIN_TYPO_LENGTH: usize = 4;
/// Words of labels that `recognize` does not take for a column name on their own.
const LABEL_WORDS: [&str; 13] =
    ["DATE", "OF", "BIRTH", "BORN", "ON", "NO", "NUMBER", "PT", "PATIENT", "MEDICAL", "RECORD", "NEE", "AKA"];

/// How closely a typed term matches a stored value, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchLevel {
    /// The stored name is the typed name's initial.
    Initial,
    /// One edit apart.
    Typo,
    /// One is a part of the other: a prefix, a birth year, a phone number without its area code.
    Partial,
    /// One is a nickname of the other.
    Nickname,
    /// Equal but for leading zeros.
    LeadingZeros,
    /// Equal after normalizing.
    Exact,
}

impl MatchLevel {
    /// The ranking points for one word. An identifier outranks any coincidence in another field.
    pub(super) fn get_points(self, field: Field) -> u32 {
        let field_points = match (field, self >= Self::LeadingZeros) {
            (Field::Mrn, true) => 40,
            (Field::Id | Field::Identifiers | Field::NationalId | Field::Ssn, true) => 30,
            (Field::Phone | Field::Email | Field::BirthDate, true) => 5,
            _ => 0,
        };
        field_points
            + match self {
                Self::Initial => 3,
                Self::Typo => 6,
                Self::Partial => 7,
                Self::Nickname | Self::LeadingZeros => 8,
                Self::Exact => 10,
            }
    }
}

/// One interpretation of consecutive words.
pub(super) struct Term {
    pub words: Range<usize>,
    /// `Name`, `Date` or `Code`.
    pub kind: TokenKind,
    pub text: String,
    pub nicknames: Vec<&'static str>,
}

impl Term {
    pub fn get_mask(&self) -> WordMask {
        self.words.clone().fold(0, |mask, index| mask | 1 << index)
    }

    pub fn compare(&self, kind: TokenKind, token: &str) -> Option<MatchLevel> {
        match (self.kind, kind) {
            (TokenKind::Name, TokenKind::Name) => self.compare_name(token),
            (TokenKind::Date, TokenKind::Date) => compare_dates(&self.text, token),
            (TokenKind::Code, _) if self.text.as_bytes().last() != token.as_bytes().last() => None,
            (TokenKind::Code, TokenKind::Code | TokenKind::Context) if self.text == token => Some(MatchLevel::Exact),
            (TokenKind::Code, TokenKind::Code | TokenKind::CodePart) => {
                let level = if kind == TokenKind::Code { MatchLevel::LeadingZeros } else { MatchLevel::Partial };
                (strip_padding(&self.text) == strip_padding(token)).then_some(level)
            }
            _ => None,
        }
    }

    fn compare_name(&self, name: &str) -> Option<MatchLevel> {
        let text = self.text.as_str();
        if text == name {
            Some(MatchLevel::Exact)
        } else if self.words.len() > 1 {
            None
        } else if self.nicknames.contains(&name) {
            Some(MatchLevel::Nickname)
        } else if name.starts_with(text) {
            Some(MatchLevel::Partial)
        } else if name.len() == 1 && text.starts_with(name) && is_name(text) {
            Some(MatchLevel::Initial)
        } else {
            let is_typo = text.len().abs_diff(name.len()) <= char::MAX_LEN_UTF8
                && [text, name].iter().any(|word| word.chars().nth(MIN_TYPO_LENGTH - 1).is_some())
                && within_edits(text, name, 1);
            is_typo.then_some(MatchLevel::Typo)
        }
    }
}

fn compare_dates(typed: &str, stored: &str) -> Option<MatchLevel> {
    let stored = stored.trim_end_matches('?');
    if typed == stored {
        Some(MatchLevel::Exact)
    } else if stored.starts_with(typed) || typed.starts_with(stored) {
        Some(MatchLevel::Partial)
    } else {
        (typed.len() == 8 && stored.len() == 8 && within_edits(typed, stored, 1)).then_some(MatchLevel::Typo)
    }
}

pub(super) struct Query {
    /// As typed.
    pub words: Vec<String>,
    pub terms: Vec<Term>,
    /// The words that a patient must match: all but labels, titles, suffixes and placeholders.
    pub required: WordMask,
    /// The words as a record, for the scorer.
    pub record: Record,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let words = if text.len() <= MAX_QUERY_BYTES { split_words(text) } else { Vec::new() };
        if text.len() > MAX_QUERY_BYTES || words.len() > WordMask::BITS as usize {
            let message = format!("A search may have at most {} words and {MAX_QUERY_BYTES} bytes.", WordMask::BITS);
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        let mut query = Self { words, terms: Vec::new(), required: 0, record: Record::default() };
        let (mut normalizer, mut name_words) = (Normalizer::default(), Vec::new());
        for start in 0..query.words.len() {
            for end in start + 1..=query.words.len().min(start + MAX_WORDS_PER_TERM) {
                query.add_terms(start..end, &mut normalizer);
            }
            let word = query.words[start].clone();
            if !is_optional(&word, &mut normalizer) {
                query.required |= 1 << start;
                name_words.extend(is_name(&word).then_some(word));
            }
        }
        query.remove_padded_dates();
        query.record.set(Field::FullName, &name_words.join(" "));
        Ok(query)
    }

    /// The date parser ignores words after a date, but those words must match on their own.
    fn remove_padded_dates(&mut self) {
        let dates = self.terms.iter().filter(|term| term.kind == TokenKind::Date);
        let dates: Vec<_> = dates.map(|term| (term.get_mask(), term.text.clone())).collect();
        self.terms.retain(|term| {
            let mask = term.get_mask();
            let is_inside =
                |(inner, date): &(WordMask, String)| *inner != mask && inner & !mask == 0 && *date == term.text;
            term.kind != TokenKind::Date || !dates.iter().any(is_inside)
        });
    }

    fn add_terms(&mut self, words: Range<usize>, normalizer: &mut Normalizer) {
        let text = self.words[words.clone()].join(" ");
        // A spreadsheet appends ".0" to a number.
        let code = CODE.fold(text.strip_suffix(".0").unwrap_or(&text), &mut String::new()).to_owned();
        let mut terms = Vec::new();
        // A stored name may contain digits, so text with both letters and digits is read as a name too.
        if words.len() <= MAX_WORDS_PER_NAME && text.contains(char::is_alphabetic) && !text.contains('@') {
            terms.push((TokenKind::Name, code.clone()));
        }
        if !is_name(&text) {
            // Five digits would be read as a spreadsheet's day number, and more than eight as a timestamp.
            let is_bare_number = text.bytes().all(|byte| byte.is_ascii_digit());
            if !is_bare_number || matches!(text.len(), 6 | 8) || text.len() == 4 && text.as_str() < "2100" {
                normalizer.value(Field::BirthDate, &text, None, &mut |_, date| {
                    // An impossible date counts only as one word; among several it is usually no date at all.
                    if words.len() == 1 || !date.ends_with('?') {
                        terms.push((TokenKind::Date, date.trim_end_matches('?').to_owned()));
                    }
                });
            }
            if words.len() > 2 && text.starts_with(|first: char| first.is_ascii_digit()) {
                let mut parts = Vec::new();
                normalizer.value(Field::Street, &text, None, &mut |_, part| parts.push(part.replace(' ', "")));
                terms.extend(parts.pop().filter(|_| parts.is_empty()).map(|street| (TokenKind::Code, street)));
            }
            // The phone parser skips letters, which would hide a name inside the term.
            if !text.contains(char::is_alphabetic) {
                for field in [Field::Phone, Field::PostalCode] {
                    let is_plausible = field != Field::PostalCode || words.len() == 1 && text.find('-') == Some(5);
                    normalizer.value(field, &text, None, &mut |_, normalized| {
                        terms
                            .extend((is_plausible && normalized != code).then(|| (TokenKind::Code, normalized.into())));
                    });
                }
            }
        }
        terms.push((TokenKind::Code, code));
        for (kind, text) in terms {
            let given_id = names::given_id(&text).filter(|_| kind == TokenKind::Name && words.len() == 1);
            let nicknames = given_id.into_iter().flat_map(names::get_nicknames).map(names::given_name).collect();
            self.terms.push(Term { words: words.clone(), kind, text, nicknames });
        }
    }
}

fn is_name(text: &str) -> bool {
    !text.contains(|character: char| character.is_numeric() || character == '@')
}

/// Dates, numbers and email addresses keep their inner punctuation; a name is split where folding splits it.
fn split_words(text: &str) -> Vec<String> {
    let is_separator = |character: char| character.is_whitespace() || ",;|^=#\"<>".contains(character);
    let mut words = Vec::new();
    for chunk in text.split(is_separator) {
        // The colons of a time of day are not separators.
        let is_time = chunk.starts_with(|first: char| first.is_ascii_digit());
        for word in chunk.split(|character| character == ':' && !is_time) {
            let parts = word.split(|character| is_name(word) && "-/_&+()".contains(character));
            words.extend(parts.filter(|part| !fold_words(part).is_empty()).map(str::to_owned));
        }
    }
    words
}

fn is_optional(word: &str, normalizer: &mut Normalizer) -> bool {
    if !is_name(word) {
        let is_time = word.contains(':') && !word.contains(['-', '/']);
        return is_time || normalizer.value(Field::BirthDate, word, None, &mut |_, _| {}) == Outcome::Placeholder;
    }
    let folded = fold_words(word);
    // A label that is also a listed name stays required, so that it narrows the search.
    let is_given = names::given_id(&folded).is_some_and(|id| names::given_share(id) > 0.0);
    let is_label = recognize(word).is_some() && !is_given && names::family_id(&folded).is_none();
    let mut has_name = false;
    normalizer.value(Field::Given, word, None, &mut |attribute, _| has_name |= attribute == Attribute::Given);
    is_label || !has_name || LABEL_WORDS.contains(&folded.as_str())
}
