//! What each of a model's tests means for two values. Every test is symmetric.

use super::distance::{is_within_distance, jaro_winkler, reaches_jaro_winkler, within_edits};
use super::outline::Outline;
use super::romanized::{Romanized, may_romanize_alike};
use super::typo::{are_near, are_variants, is_near_nickname};
use crate::model::Test;
use crate::schema::attribute::Attribute;
use crate::table::Value;
use crate::text::fold::iter_words;
use crate::text::names::{self, UNLISTED};
use crate::text::phonetic;

/// Numbers this close were probably issued together.
const SEQUENCE_GAP: u64 = 2;

/// Whether two values can be evidence at all. Otherwise they count as missing.
#[inline(always)]
pub(super) fn is_comparable(a: Value<'_>, b: Value<'_>) -> bool {
    match a.attribute() {
        // Two MRNs at one source are what a duplicate looks like.
        Some(Attribute::Mrn) => a.same_as(b),
        Some(Attribute::Identifier) => system(a) == system(b),
        Some(Attribute::BirthDate) if a.is_impossible_date() || b.is_impossible_date() => {
            (a.is_whole() || b.is_whole()) && passes_edit_limit(a, b, 1)
        }
        _ => true,
    }
}

/// The system that issued an identifier or MRN.
pub(crate) fn system(value: Value<'_>) -> &str {
    value.text().rsplit_once('|').map_or("", |(system, _)| system)
}

#[inline(always)]
pub(crate) fn exact(a: Value<'_>, b: Value<'_>) -> bool {
    a.same_as(b) && a.is_whole()
}

/// Whether two values pass. Most unlike values are refused by their outline, without reading their text.
#[inline(always)]
pub(crate) fn passes(test: Test, a: Value<'_>, b: Value<'_>) -> bool {
    if test == Test::Exact { exact(a, b) } else { Outline::new(a, b).may_pass(test) && passes_possible(test, a, b) }
}

/// [`passes`] for two values whose outline allows `test`.
#[inline(always)]
pub(super) fn passes_possible(test: Test, a: Value<'_>, b: Value<'_>) -> bool {
    match test {
        Test::Exact => exact(a, b),
        Test::Consistent if a.is_whole() && b.is_whole() => a.same_as(b),
        Test::DayMonthSwapped => a.is_whole() && b.is_whole() && swap_day_and_month(a.date()) == b.date(),
        Test::DaysApart(max) => {
            approximate_day_number(a.date()).abs_diff(approximate_day_number(b.date())) <= max.into()
        }
        Test::Both(code) => a.same_as(b) && a.is_one_letter(code),
        Test::Nickname => names::are_nicknames(a.given_id().unwrap_or(UNLISTED), b.given_id().unwrap_or(UNLISTED)),
        Test::SimilarSound => may_romanize_alike(a, b) && passes_on_text(test, a, b),
        Test::MisspelledVariant => {
            a.given_id().is_none() && is_misspelling(a, b) || b.given_id().is_none() && is_misspelling(b, a)
        }
        Test::Edits(max) => passes_edit_limit(a, b, max),
        _ => passes_on_text(test, a, b),
    }
}

/// The tests that [`passes_possible`] does not decide. Those that need the whole records never pass.
fn passes_on_text(test: Test, a: Value<'_>, b: Value<'_>) -> bool {
    match test {
        Test::Consistent => are_consistent(a, b),
        Test::SameSound => a.is_whole() && b.is_whole() && phonetic::have_same_sounds(a.text(), b.text()),
        Test::Initial => {
            (a.bytes() == 1 || b.bytes() == 1) && a.text().as_bytes().first() == b.text().as_bytes().first()
        }
        Test::Contains => contains(a, b),
        Test::SimilarSound => Romanized::new(a.text()).is_near(&Romanized::new(b.text())),
        Test::Transposition => {
            passes_edit_limit(a, b, 1) && !passes_replacement_limit(a, b, 1) && passes_replacement_limit(a, b, 2)
        }
        Test::SharedWord => find_shared_word(a, b).is_some(),
        Test::AlignedWords => has_aligned_words(a.text(), b.text()),
        Test::HalfOfWords => share_half_of_words(a.text(), b.text()),
        Test::OthersMiddleName
        | Test::JoinedNames
        | Test::Estimated
        | Test::Exact
        | Test::DayMonthSwapped
        | Test::DaysApart(_)
        | Test::Nickname
        | Test::MisspelledVariant
        | Test::Edits(_)
        | Test::Both(_) => false,
        Test::Replacements(max) => passes_replacement_limit(a, b, max),
        Test::JaroWinkler(min) => match strip_shared_words(a, b) {
            Some((a, b)) => jaro_winkler(a, b) >= min,
            None => reaches_jaro_winkler(a, b, min),
        },
        Test::SameLetters => without_digits(a).eq(without_digits(b)),
        Test::Prefix(length) => has_common_prefix(a.text().chars(), b.text().chars(), length),
        Test::Ending(length) => has_common_prefix(a.text().chars().rev(), b.text().chars().rev(), length),
        Test::InSequence => a.is_whole() && b.is_whole() && in_sequence(a.text(), b.text()),
        Test::HouseNumber => house_number(a.text()).is_some_and(|number| Some(number) == house_number(b.text())),
        Test::StreetName => within_edits(street_name(a.text()), street_name(b.text()), 1),
    }
}

#[inline]
fn order_by_length<'a>(a: Value<'a>, b: Value<'a>) -> (Value<'a>, Value<'a>) {
    if a.bytes() <= b.bytes() { (a, b) } else { (b, a) }
}

fn are_consistent(a: Value<'_>, b: Value<'_>) -> bool {
    let (short, long) = order_by_length(a, b);
    match a.attribute() {
        Some(Attribute::Ssn) => long.text().ends_with(short.text()),
        _ => !long.is_impossible_date() && long.text().starts_with(short.text()),
    }
}

#[inline]
fn contains(a: Value<'_>, b: Value<'_>) -> bool {
    let (short, long) = order_by_length(a, b);
    if !short.is_whole() {
        return false;
    }
    let (short, long) = (short.text(), long.text());
    // Two letters start many names, so so short a part must be a word of its own.
    let stands_alone = |rest: &str| short.chars().count() > 2 || rest.starts_with(' ') || rest.ends_with(' ');
    // A later word of a given name is a middle name, which twins also give each other.
    let is_middle_name = |rest: &&str| a.attribute() == Some(Attribute::Given) && rest.ends_with(' ');
    long.strip_prefix(short)
        .or_else(|| long.strip_suffix(short).filter(|rest| !is_middle_name(rest)))
        .is_some_and(stands_alone)
}

/// `typo` must be no listed name.
fn is_misspelling(typo: Value<'_>, name: Value<'_>) -> bool {
    let (typo_word, word) = (typo.get_first_word(), name.get_first_word());
    let is_near = word.len() > 3 && word != typo_word && within_edits(typo_word, word, 1);
    let name_id = if name.has_space() { name.given_id().and(names::given_id(word)) } else { name.given_id() };
    (is_near || name_id.is_some_and(|id| is_near_nickname(typo_word, id)))
        && (!typo.has_space() || names::given_id(typo_word).is_none())
}

/// A word that both values have. A particle such as DE or VAN says nothing.
pub(super) fn find_shared_word<'a>(a: Value<'a>, b: Value<'_>) -> Option<&'a str> {
    let is_shared = |word: &&str| iter_words(b.text()).any(|other| other == *word);
    iter_words(a.text()).filter(is_shared).filter(|word| word.len() > 2 && !names::is_particle(word)).max()
}

/// Whether two values have as many words, each a variant or typo of the other's.
fn has_aligned_words(a: &str, b: &str) -> bool {
    iter_words(a).count() == iter_words(b).count()
        && iter_words(a).zip(iter_words(b)).all(|(a, b)| are_variants(a, b) || are_near(a, b) && within_edits(a, b, 1))
}

/// Two names of several words without the leading words that they share, which would make any two look alike.
#[inline]
fn strip_shared_words<'a>(a: Value<'a>, b: Value<'a>) -> Option<(&'a str, &'a str)> {
    use Attribute::{Family, Given, Middle, MothersMaidenName};
    if !a.has_space() || !b.has_space() || !matches!(a.attribute(), Some(Given | Middle | Family | MothersMaidenName)) {
        return None;
    }
    let (mut a, mut b) = (a.text(), b.text());
    while let Some(((first_a, rest_a), (first_b, rest_b))) = a.split_once(' ').zip(b.split_once(' '))
        && first_a == first_b
    {
        (a, b) = (rest_a, rest_b);
    }
    Some((a, b))
}

fn share_half_of_words(a: &str, b: &str) -> bool {
    let shared = |from: &str, within: &str| {
        iter_words(from).filter(|word| iter_words(within).any(|other| other == *word)).count()
    };
    2 * shared(a, b).min(shared(b, a)) >= iter_words(a).count().min(iter_words(b).count())
}

/// A date's eight digits, if it has them.
#[inline]
fn date_digits(date: Value<'_>) -> Option<&[u8]> {
    date.as_bytes().get(..8)
}

#[inline]
fn count_differences(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).filter(|(x, y)| x != y).count()
}

#[inline]
fn passes_edit_limit(a: Value<'_>, b: Value<'_>, max: u8) -> bool {
    let limit = usize::from(max);
    if a.attribute() == Some(Attribute::BirthDate) {
        // Between texts of one length, a single edit changes at most two positions.
        let is_near = |(a, b)| (max > 1 || count_differences(a, b) <= 2) && is_within_distance(a, b, max);
        return date_digits(a).zip(date_digits(b)).is_some_and(is_near);
    }
    if !a.is_whole() || !b.is_whole() {
        return false;
    }
    // Edits must leave most of a value intact: any two short values are a few edits apart.
    let longest = if a.is_ascii() && b.is_ascii() {
        a.bytes().max(b.bytes())
    } else {
        a.text().chars().count().max(b.text().chars().count())
    };
    let stripped = strip_shared_words(a, b).filter(|_| limit > 1);
    let longest = stripped.map_or(longest, |(a, b)| a.chars().count().max(b.chars().count()));
    let is_near = || match a.is_ascii() && b.is_ascii() {
        true => is_within_distance(a.as_bytes(), b.as_bytes(), max),
        false => within_edits(a.text(), b.text(), max),
    };
    a.same_as(b) || longest > 2 * limit && is_near()
}

#[inline]
fn passes_replacement_limit(a: Value<'_>, b: Value<'_>, max: u8) -> bool {
    let texts = match a.attribute() {
        Some(Attribute::BirthDate) => date_digits(a).zip(date_digits(b)),
        _ => Some((a.as_bytes(), b.as_bytes())),
    };
    texts.is_some_and(|(a, b)| a.len() == b.len() && count_differences(a, b) <= max.into())
}

fn without_digits(value: Value<'_>) -> impl Iterator<Item = u8> {
    value.text().bytes().filter(|byte| !byte.is_ascii_digit())
}

fn has_common_prefix(mut a: impl Iterator<Item = char>, mut b: impl Iterator<Item = char>, length: u8) -> bool {
    (0..length).all(|_| a.next().is_some_and(|c| Some(c) == b.next()))
}

fn in_sequence(a: &str, b: &str) -> bool {
    fn split_counter(text: &str) -> Option<(&str, u64)> {
        let (stem, digits) = text.split_at_checked(text.len().checked_sub(4)?)?;
        Some((stem, digits.parse().ok()?))
    }
    a.as_bytes().first() == b.as_bytes().first()
        && split_counter(a).zip(split_counter(b)).is_some_and(|(a, b)| a.0 == b.0 && a.1.abs_diff(b.1) <= SEQUENCE_GAP)
}

#[inline]
fn house_number(street: &str) -> Option<&str> {
    let digits = street.bytes().take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| &street[..digits])
}

#[inline]
fn street_name(street: &str) -> &str {
    street[house_number(street).map_or(0, str::len)..].trim_ascii_start()
}

#[inline]
fn swap_day_and_month(date: u32) -> u32 {
    date / 10_000 * 10_000 + date % 100 * 100 + date / 100 % 100
}

/// Days since year zero, to within three days. A partial date stands at the middle of its span.
#[inline]
fn approximate_day_number(date: u32) -> u32 {
    let (year, month, day) = (date / 10_000, date / 100 % 100, date % 100);
    let within_year = match (month, day) {
        (0, _) => 183,
        (_, 0) => (month - 1) * 61 / 2 + 15,
        _ => (month - 1) * 61 / 2 + day,
    };
    year * 1461 / 4 + within_year
}
