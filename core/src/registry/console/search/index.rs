//! An inverted index from tokens to records.
//!
//! Postings of superseded versions stay: they cost a candidate, which verification then rejects.

use super::query::{MatchLevel, Term};
use super::tokens::{TokenKind, strip_padding};
use crate::registry::store::event::RecordNumber;
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::search::postings::{Hits, Postings, key_from_hash, posting};
use crate::table::{Dictionary, Value};
use crate::util::hash::{combine, hash_bytes};

/// More new postings than this are sorted in bulk, not inserted one by one.
const MAX_INSERTIONS: usize = 20_000;

/// The tokens of every record, by kind.
pub(in crate::registry) struct TextIndex {
    /// How many of the matcher's rows are indexed. Rows are only ever appended.
    pub(super) row_count: usize,
    words: Dictionary,
    /// Keyed by an id in `words`.
    names: Postings,
    /// Keyed by `YYYYMMDD` as a number.
    dates: Postings,
    /// Keyed by `hash_code`: whole identifiers, and other codes. Separate lists let identifiers rank first.
    codes: [Postings; 2],
}

/// Postings that are not yet in an index.
#[derive(Default)]
pub(super) struct Batch {
    words: String,
    /// The end of a word in `words`, and its record.
    names: Vec<(usize, RecordNumber)>,
    dates: Vec<(u64, RecordNumber)>,
    codes: [Vec<(u64, RecordNumber)>; 2],
}

impl Batch {
    pub fn add_token(&mut self, record: RecordNumber, kind: TokenKind, field: Field, text: &str) {
        match kind {
            TokenKind::Name => {
                self.words.push_str(text);
                self.names.push((self.words.len(), record));
            }
            TokenKind::Date => self.dates.push((pad_date(text, '0'), record)),
            _ => {
                let is_identifier = kind == TokenKind::Code && !matches!(field, Field::PostalCode | Field::Phone);
                self.codes[usize::from(!is_identifier)].push((hash_code(text), record));
            }
        }
    }
}

impl Default for TextIndex {
    fn default() -> Self {
        let words = Dictionary::new(Attribute::City as usize);
        Self { row_count: 0, words, names: Postings::default(), dates: Postings::default(), codes: Default::default() }
    }
}

impl TextIndex {
    /// Whether adding `row_count` rows is slower than building a new index.
    pub(super) fn needs_rebuild(&self, row_count: usize) -> bool {
        row_count - self.row_count > MAX_INSERTIONS
    }

    pub(super) fn add_batches(&mut self, batches: &[Batch]) {
        let (is_empty, words) = (self.row_count == 0, &mut self.words);
        let add = |postings: &mut Postings, entries: &mut dyn Iterator<Item = (u64, RecordNumber)>| {
            if is_empty {
                *postings = Postings::new(entries.map(|(key, record)| posting(key, record)).collect());
            } else {
                entries.for_each(|(key, record)| postings.insert(key, record));
            }
        };
        let names = batches.iter().flat_map(|batch| {
            let starts = std::iter::once(0).chain(batch.names.iter().map(|&(end, _)| end));
            starts.zip(&batch.names).map(|(start, &(end, record))| (&batch.words[start..end], record))
        });
        add(&mut self.names, &mut names.map(|(word, record)| (words.intern(word).into(), record)));
        add(&mut self.dates, &mut batches.iter().flat_map(|batch| batch.dates.iter().copied()));
        for (index, postings) in self.codes.iter_mut().enumerate() {
            add(postings, &mut batches.iter().flat_map(|batch| batch.codes[index].iter().copied()));
        }
    }

    /// The posting lists of the tokens that may match `term`, each with its ranking points.
    ///
    /// Without `has_prefixes`, longer names that start with the term are left out.
    pub(super) fn find_postings(&self, term: &Term, has_prefixes: bool) -> Vec<(u32, Hits<'_>)> {
        match term.kind {
            TokenKind::Name => self.find_names(term, has_prefixes),
            TokenKind::Date => {
                let level = if term.text.len() == 8 { MatchLevel::Exact } else { MatchLevel::Partial };
                let first = pad_date(&term.text, '0');
                let partial_dates = [first / 100 * 100, first / 10_000 * 10_000]
                    .map(|key| (MatchLevel::Initial.get_points(Field::BirthDate), self.dates.get(key)));
                let dates = self.dates.range(first..=pad_date(&term.text, '9'));
                partial_dates.into_iter().chain([(level.get_points(Field::BirthDate), dates)]).collect()
            }
            _ => {
                let points = [Field::Mrn, Field::PostalCode].map(|field| MatchLevel::Exact.get_points(field));
                points.into_iter().zip(self.codes.iter().map(|codes| codes.get(hash_code(&term.text)))).collect()
            }
        }
    }

    fn find_names(&self, term: &Term, has_prefixes: bool) -> Vec<(u32, Hits<'_>)> {
        let mut probe = Dictionary::new(Attribute::City as usize);
        let probe_id = probe.intern(&term.text);
        let typed = probe.value(probe_id);
        let exact_words = term.nicknames.iter().copied().chain([term.text.as_str()]).chain(term.text.get(..1));
        let mut ids: Vec<u32> = exact_words.filter_map(|word| self.words.find(word)).collect();
        if term.words.len() == 1 {
            // The letter sets rule out most words without reading their text.
            let is_similar = |word: Value<'_>| match typed.letters_not_in(word) {
                0 | 1 if word.letters_not_in(typed) <= 1 => true,
                0 => has_prefixes && word.text().starts_with(&term.text),
                _ => false,
            };
            let similar = (0..).zip(self.words.values()).filter(|&(_, word)| is_similar(word));
            ids.extend(similar.map(|(id, _)| id));
        }
        let get_hits = |id: u32| {
            let level = term.compare(TokenKind::Name, self.words.value(id).text())?;
            Some((level.get_points(Field::Family), self.names.get(id.into())))
        };
        ids.into_iter().filter_map(get_hits).collect()
    }
}

/// A whole or partial date as `YYYYMMDD`, with `padding` for each missing digit.
fn pad_date(date: &str, padding: char) -> u64 {
    let digits = date.chars().chain(std::iter::repeat(padding)).filter_map(|digit| digit.to_digit(10));
    digits.take(8).fold(0, |number, digit| number * 10 + u64::from(digit))
}

fn hash_code(code: &str) -> u64 {
    let (prefix, number) = strip_padding(code);
    key_from_hash(combine(hash_bytes(prefix.as_bytes()), hash_bytes(number.as_bytes())))
}
