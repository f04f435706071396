//! Aligning the words of two names, whichever fields they are in, to find the words that differ.

use super::Pair;
use super::test::passes;
use super::typo::{Relation, TypoContext, Word, are_near, are_variants, is_initial, relate};
use crate::model::Test;
use crate::schema::attribute::Attribute::{self, Family, Given, Middle};
use crate::table::{Row, Value, Values};
use crate::text::fold::iter_words;
use crate::text::names;

/// Further words of one name are not aligned.
const MAX_WORDS: usize = 10;

#[derive(Clone, Copy, Default)]
struct Token<'a> {
    word: Word<'a>,
    is_family: bool,
    /// Whether it is the first word of the given name.
    is_first: bool,
    is_aligned: bool,
}

#[derive(Default)]
struct Tokens<'a> {
    tokens: [Token<'a>; MAX_WORDS],
    count: usize,
}

/// What is left of two names once their common words are aligned. A word that only one name has is no difference.
#[derive(Clone, Copy, Default)]
pub(crate) struct NameDifferences<'a> {
    /// How the first given names differ, if they are two names.
    pub first_name: Option<Relation>,
    /// Those two names.
    pub first_words: Option<[&'a str; 2]>,
    /// Whether each side has a given or middle name that the other lacks.
    pub has_other_forename: bool,
    /// A word of each side's family name that the other lacks.
    pub family_words: Option<[&'a str; 2]>,
    /// Whether each side has a word, in any field, that the other lacks.
    pub has_other_word: bool,
}

impl<'a> Tokens<'a> {
    fn push(&mut self, value: Option<Value<'a>>, attribute: Attribute) {
        let Some(value) = value else { return };
        let is_significant = |word: &&str| !value.has_space() || attribute == Given || !names::is_particle(word);
        for text in iter_words(value.text()).filter(is_significant).take(MAX_WORDS - self.count) {
            let (is_family, is_first) = (attribute == Family, attribute == Given && self.count == 0);
            self.tokens[self.count] = Token {
                word: if is_family { Word::from_family_name(text) } else { Word::new(text, value) },
                is_family,
                is_first,
                is_aligned: false,
            };
            self.count += 1;
        }
    }

    fn get_unaligned(&self) -> impl Iterator<Item = &Token<'a>> {
        self.tokens[..self.count].iter().filter(|token| !token.is_aligned)
    }

    /// Aligns each remaining token with the first remaining token of `other` that passes `test`.
    fn align(&mut self, other: &mut Self, test: impl Fn(&Token<'a>, &Token<'a>) -> bool) {
        for a in self.tokens[..self.count].iter_mut().filter(|token| !token.is_aligned) {
            if let Some(b) = other.tokens[..other.count].iter_mut().find(|b| !b.is_aligned && test(a, b)) {
                (a.is_aligned, b.is_aligned) = (true, true);
            }
        }
    }

    /// Aligns two neighbouring tokens with a token of `other` that is the two run together.
    fn align_joined(&mut self, other: &mut Self) {
        for index in 1..self.count {
            let [first, second] = [index - 1, index].map(|index| self.tokens[index].word.text);
            let is_joined = |token: &&mut Token<'a>| token.word.text.strip_prefix(first) == Some(second);
            if let Some(joined) = other.tokens[..other.count].iter_mut().find(is_joined) {
                joined.is_aligned = true;
                self.tokens[index - 1..=index].iter_mut().for_each(|token| token.is_aligned = true);
            }
        }
    }
}

/// The closest pair of two sides' values, or the first value of a side that alone has any.
#[inline]
fn select_values<'a>((mut left, mut right): (Values<'a>, Values<'a>)) -> [Option<Value<'a>>; 2] {
    if left.len().max(right.len()) <= 1 { [left.next(), right.next()] } else { select_closest_values(left, right) }
}

fn select_closest_values<'a>(left: Values<'a>, right: Values<'a>) -> [Option<Value<'a>>; 2] {
    const TESTS: [Test; 6] =
        [Test::Exact, Test::Nickname, Test::Initial, Test::Edits(1), Test::Contains, Test::Edits(2)];
    let find_closest = || TESTS.iter().find_map(|&test| left.find_pair(&right, |a, b| passes(test, a, b)));
    match (left.len() * right.len() > 1).then(find_closest).flatten() {
        Some((a, b)) => [Some(a), Some(b)],
        None => [left, right].map(|values| values.max_by_key(|value| (value.count(), value.hash()))),
    }
}

/// Aligns the pair's names. The result is the same in either order of the two sides.
pub(crate) fn align_names<'a>(pair: &Pair<'a>, context: TypoContext) -> NameDifferences<'a> {
    let select = |attribute| (attribute, select_values(pair.values(attribute)));
    let mut values = [select(Given), select(Middle), select(Family)];
    // A middle name that only some of a record's names have may be an alias's.
    let has_alias = |row: Row<'_>| row.values(Given).len() > row.values(Middle).len().max(1);
    if pair.records[0].is_empty() && (has_alias(pair.left) || has_alias(pair.right)) {
        values[1].1 = values[1].1.map(|_| None);
    }
    let is_equal = |[a, b]: [Option<Value<'_>>; 2]| a.zip(b).is_none_or(|(a, b)| a.same_as(b));
    let has_given_names = values[0].1.iter().all(Option::is_some);
    if has_given_names && values.iter().all(|(_, values)| is_equal(*values)) {
        return NameDifferences::default();
    }
    let differing_values =
        values.iter().filter(|(_, [a, b])| !a.zip(*b).is_some_and(|(a, b)| std::ptr::eq(a.entry, b.entry)));
    let get_texts = |side: usize| differing_values.clone().map(move |(_, values)| values[side].map(Value::as_bytes));
    let sides = if get_texts(0).le(get_texts(1)) { [0, 1] } else { [1, 0] };
    let [mut left, mut right] = [Tokens::default(), Tokens::default()];
    for &(attribute, values) in &values {
        // Equal values need no alignment, and could otherwise absorb a word of another field.
        let is_skipped = values.iter().all(Option::is_some) && is_equal(values);
        if !is_skipped {
            left.push(values[sides[0]], attribute);
            right.push(values[sides[1]], attribute);
        }
    }
    let is_one_name = |a: &Token<'a>, b: &Token<'a>| match a.is_family || b.is_family {
        true if is_initial(a.word.text) || is_initial(b.word.text) => are_variants(a.word.text, b.word.text),
        true => a.word.text == b.word.text || are_near(a.word.text, b.word.text),
        false => relate(a.word, b.word, context) <= Relation::Typo,
    };
    let has_one_role = |a: &Token<'a>, b: &Token<'a>| (a.is_family, a.is_first) == (b.is_family, b.is_first);
    left.align(&mut right, |a, b| has_one_role(a, b) && a.word.text == b.word.text);
    left.align_joined(&mut right);
    right.align_joined(&mut left);
    left.align(&mut right, |a, b| has_one_role(a, b) && is_one_name(a, b));
    // An initial fits too many names to be moved to another field.
    left.align(&mut right, |a, b| !is_initial(a.word.text) && !is_initial(b.word.text) && is_one_name(a, b));

    let find_both =
        |test: fn(&&Token<'a>) -> bool| left.get_unaligned().find(test).zip(right.get_unaligned().find(test));
    NameDifferences {
        first_name: find_both(|token| token.is_first).map(|(a, b)| relate(a.word, b.word, context)),
        first_words: find_both(|token| token.is_first).map(|(a, b)| [a.word.text, b.word.text]),
        has_other_forename: find_both(|token| !token.is_family).is_some(),
        family_words: find_both(|token| token.is_family).map(|(a, b)| [a.word.text, b.word.text]),
        has_other_word: find_both(|_| true).is_some(),
    }
}
