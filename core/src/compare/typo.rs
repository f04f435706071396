//! Whether two spellings of a given name are one name or two.
//!
//! The test is a noisy channel. The rarer spelling is either a name of its own or a corruption of the commoner one.
//! It counts as a name when it is frequent enough, relative to the other, that typos of its kind do not explain it.

use super::distance::{jaro_winkler, within_edits};
use super::romanized::Romanized;
use crate::schema::attribute::Attribute;
use crate::table::Value;
use crate::text::name_model::{get_census_share, get_spelling_probability};
use crate::text::names;
use crate::text::phonetic::{encode_sounds, have_same_sounds};

/// The relative frequency above which the rarer spelling is a name, for each kind of edit. Siblings' names often
/// differ in the first sound or in the ending, where typos are rare.
const MIN_RATIO_FIRST_SOUND: f64 = 5e-5;
const MIN_RATIO_ENDING: f64 = 5e-3;
const MIN_RATIO_INTERIOR: f64 = 1e-2;
const MIN_RATIO_TRUNCATION: f64 = 3e-2;

/// Census counts are by person and mostly checked, so typos of a name commoner than this stop growing with it.
const MAX_ORIGIN_SHARE: f64 = 1e-3;

/// How much less the Census counts once a trained model has a table of its own.
const TRAINED_DISCOUNT: f64 = 3.0;

/// In a large table even a typo recurs, so a name must be on one row in this many.
const MAX_ROWS_PER_BEARER: u32 = 5000;

/// The relative frequency assumed for a well-formed spelling that neither the Census nor the table has seen.
/// A trained model has a table that would have shown it, unless it is one word of a longer value.
const UNSEEN_RATIO_TRAINED: f64 = 1e-4;
const UNSEEN_RATIO_UNCOUNTED: f64 = 3e-3;
const UNSEEN_RATIO_UNTRAINED: f64 = 5e-2;

/// The Census lists the neighbours of a name that is commoner than this, so an unlisted one is less likely a name.
const WELL_COVERED_SHARE: f64 = 3e-5;

/// The share of a name's bearers that one particular typo affects, at the most.
const MAX_TYPO_RATE: f64 = 0.02;

/// From here up a character is a syllable or a word, so another character is another name.
const FIRST_SYLLABIC_CHARACTER: char = '\u{2e80}';

/// One word of a name.
#[derive(Clone, Copy, Default)]
pub(crate) struct Word<'a> {
    pub text: &'a str,
    /// The number of people in the table who bear it, or zero if that is not known.
    pub people_count: u32,
    /// Likewise the number of rows.
    pub row_count: u32,
    /// Its id in the table of given names.
    id: Option<u16>,
}

impl<'a> Word<'a> {
    /// One word of `name`. A table counts whole values, so a word of a longer one has no counts.
    pub fn new(text: &'a str, name: Value<'_>) -> Self {
        let is_counted = !name.has_space() && matches!(name.attribute(), Some(Attribute::Given | Attribute::Middle));
        let (people_count, row_count) = if is_counted { (name.count_people(), name.count()) } else { (0, 0) };
        Self { text, people_count, row_count, id: if is_counted { name.given_id() } else { names::given_id(text) } }
    }

    /// A word of a family name, which the tests for given names do not apply to.
    pub fn from_family_name(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }
}

/// What is known beyond the two words.
#[derive(Clone, Copy)]
pub(crate) struct TypoContext {
    /// The rows that the words were counted over.
    pub population: u32,
    pub is_trained: bool,
    /// A stated multiple birth removes the benefit of the doubt.
    pub is_multiple_birth: bool,
    /// Within one household, two established romanizations of one name may be two siblings.
    pub is_one_household: bool,
}

/// How two words are related, closest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    /// Equal, an initial, a nickname or a spelling of the same sound.
    Variant,
    Typo,
    /// Two names that look alike.
    Alike,
    Different,
}

/// Whether two words are equal, or known forms of one name.
pub(super) fn are_variants(a: &str, b: &str) -> bool {
    are_variants_by_id(a, b, (a != b).then(|| names::given_id(a).zip(names::given_id(b))).flatten())
}

fn are_variants_by_id(a: &str, b: &str, ids: Option<(u16, u16)>) -> bool {
    if a == b || is_initial(a) || is_initial(b) {
        return a.chars().next() == b.chars().next();
    }
    match ids {
        Some((a, b)) if names::are_separate_names(a, b) => false,
        Some((a, b)) if names::are_nicknames(a, b) => true,
        _ => a.len().abs_diff(b.len()) <= 3 && have_same_sounds(a, b),
    }
}

#[inline]
pub(super) fn is_initial(word: &str) -> bool {
    let mut characters = word.chars();
    characters.next().is_some_and(|first| first < FIRST_SYLLABIC_CHARACTER) && characters.next().is_none()
}

/// Whether typos or truncation could turn one word into the other.
pub(super) fn are_near(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let max_edits = match count_characters(long) {
        2 if long.starts_with(|first| first >= FIRST_SYLLABIC_CHARACTER) => 1,
        ..=2 => 0,
        3..=4 => 1,
        _ => 2,
    };
    within_edits(a, b, max_edits)
        || count_characters(short) > 2 && (long.starts_with(short) || long.ends_with(short))
        || jaro_winkler(a, b) >= 0.86
        || a.len() == b.len()
            && a.is_ascii()
            && a.bytes().all(|letter| count_letter(a, letter) == count_letter(b, letter))
}

fn count_letter(word: &str, letter: u8) -> usize {
    word.bytes().filter(|&other| other == letter).count()
}

pub(crate) fn relate(a: Word<'_>, b: Word<'_>, context: TypoContext) -> Relation {
    if are_variants_by_id(a.text, b.text, a.id.zip(b.id)) {
        return Relation::Variant;
    }
    if is_initial(a.text) || is_initial(b.text) {
        return Relation::Different;
    }
    if are_near(a.text, b.text) {
        let is_other_name = context.is_multiple_birth
            || !context.is_trained && exceeds_typo_distance(a.text, b.text)
            || is_other_name(a, b, context)
                && is_other_name(b, a, context)
                && !(context.is_trained
                    && !context.is_one_household
                    && Romanized::new(a.text) == Romanized::new(b.text));
        return if is_other_name { Relation::Alike } else { Relation::Typo };
    }
    let are_listed_as_related = a.id.zip(b.id).is_some_and(|(a, b)| names::are_nicknames(a, b));
    match () {
        () if are_listed_as_related => Relation::Alike,
        () if misspells_nickname(a.text, b.text) || misspells_nickname(b.text, a.text) => Relation::Typo,
        () => Relation::Different,
    }
}

/// Whether two near words differ by more edits than typing explains, and neither is the other truncated.
fn exceeds_typo_distance(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    !within_edits(a, b, 2) && !long.starts_with(short) && !long.ends_with(short)
}

/// Whether `typo` is no listed name, but one edit from a nickname of `name`.
fn misspells_nickname(typo: &str, name: &str) -> bool {
    names::given_id(name).is_some_and(|id| is_near_nickname(typo, id)) && names::given_id(typo).is_none()
}

/// Whether `word` is one edit from a nickname of the given name with this id.
pub(super) fn is_near_nickname(word: &str, id: u16) -> bool {
    let length = count_characters(word);
    let is_near =
        |nickname: &str| nickname.len() > 3 && nickname.len().abs_diff(length) <= 1 && within_edits(word, nickname, 1);
    names::get_nicknames(id).map(names::given_name).any(is_near)
}

#[inline]
fn count_characters(word: &str) -> usize {
    word.bytes().filter(|&byte| byte as i8 >= -0x40).count()
}

/// Whether `word` is likelier a name of its own than a corruption of `origin`.
fn is_other_name(word: Word<'_>, origin: Word<'_>, context: TypoContext) -> bool {
    if word.text.chars().any(|character| character >= FIRST_SYLLABIC_CHARACTER) {
        return true;
    }
    let origin_people = f64::from(origin.people_count.saturating_sub(1));
    // A small table says little, and a name that it shows once or twice nothing.
    let table_share = (origin_people - 2.0).max(0.0) / (f64::from(context.population) + super::PSEUDOCOUNT_RECORDS);
    let census_share = get_census_share(origin.text, origin.id);
    let origin_share = census_share.max(table_share);

    let expected_typos = MAX_TYPO_RATE * origin_people;
    let other_people = f64::from(word.people_count.saturating_sub(1));
    if other_people > 1.0 + expected_typos + 2.0 * libm::sqrt(expected_typos)
        && word.row_count >= context.population / MAX_ROWS_PER_BEARER
        && f64::from(word.row_count) > 2.0 * MAX_TYPO_RATE * f64::from(origin.row_count)
    {
        return true;
    }
    let ratio = match get_census_share(word.text, word.id) {
        0.0 if is_unseen_typo(word, origin, context) => return false,
        0.0 => {
            let unseen_ratio = match context.is_trained {
                false => UNSEEN_RATIO_UNTRAINED,
                // Among a table's many typos, two of one name are commoner than a name that nobody has seen.
                true if !within_edits(word.text, origin.text, 1) => 0.0,
                true if word.row_count == 0 => UNSEEN_RATIO_UNCOUNTED,
                true => UNSEEN_RATIO_TRAINED,
            };
            let plausibility = match word.text.is_ascii() && origin.text.is_ascii() {
                true => (get_spelling_probability(word.text) / get_spelling_probability(origin.text)).min(1.0),
                false => 1.0,
            };
            // Two unlisted spellings are judged alike, so the better formed one must pass whatever its length.
            if origin_share == 0.0 && plausibility == 1.0 && word.text.is_ascii() {
                return true;
            }
            unseen_ratio * plausibility * (WELL_COVERED_SHARE / origin_share).min(1.0)
        }
        share => share / census_share.min(MAX_ORIGIN_SHARE).max(table_share - 2.0 * census_share),
    };
    let min_ratio = get_min_ratio(word.text, origin.text);
    // A name that siblings in this population bear would mostly have been shown by the table above.
    let is_discounted = context.is_trained && word.row_count > 0 && min_ratio > MIN_RATIO_FIRST_SOUND;
    ratio >= if is_discounted { TRAINED_DISCOUNT * min_ratio } else { min_ratio }
}

/// Whether a trained model takes `word`, which no list has, for a typo of `origin` however well formed it is.
fn is_unseen_typo(word: Word<'_>, origin: Word<'_>, context: TypoContext) -> bool {
    context.is_trained && word.text.as_bytes().first() == origin.text.as_bytes().first() && word.text.is_ascii()
}

/// Whether two first names could be [`Relation::Alike`]. It is much cheaper than aligning two names.
pub(crate) fn may_be_alike(a: Value<'_>, b: Value<'_>, context: TypoContext) -> bool {
    if a.has_space() || b.has_space() {
        return true;
    }
    let are_nicknames = || a.given_id().zip(b.given_id()).is_some_and(|(a, b)| names::are_nicknames(a, b));
    !a.same_as(b)
        && (a.letters_not_in(b).min(b.letters_not_in(a)) <= 2 || are_nicknames())
        && relate(Word::new(a.text(), a), Word::new(b.text(), b), context) == Relation::Alike
}

fn get_min_ratio(a: &str, b: &str) -> f64 {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (sounds_a, sounds_b) = (encode_sounds(a), encode_sounds(b));
    let is_transposition = sounds_a.first() == sounds_b.get(1) && sounds_a.get(1) == sounds_b.first();
    let has_other_first_sound =
        a.chars().next() != b.chars().next() && (sounds_a.first() != sounds_b.first() || !a.is_ascii());
    match () {
        () if long.starts_with(short) && long.len() > short.len() + 2 => MIN_RATIO_TRUNCATION,
        () if has_other_first_sound && !is_transposition && !long.ends_with(short) => MIN_RATIO_FIRST_SOUND,
        () if has_other_first_sound || sounds_a.last() != sounds_b.last() => MIN_RATIO_ENDING,
        () => MIN_RATIO_INTERIOR,
    }
}
