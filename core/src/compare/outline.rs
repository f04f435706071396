//! What two values have in common, as far as their dictionary entries show. It rules out most tests unread.

use crate::model::Test;
use crate::table::Value;

/// Greater gaps count as this one.
const MAX_GAP: usize = 4;
const GAP_COUNT: usize = MAX_GAP + 1;

/// A summary of the difference between two values.
#[derive(Clone, Copy)]
pub(super) struct Outline {
    /// The lesser and the greater number of kinds of character that only one of the two has.
    min_gap: usize,
    max_gap: usize,
    /// The difference in length, or zero unless both are one ASCII word.
    length_gap: usize,
    /// How many of the two have several words.
    spaced_count: usize,
}

impl Outline {
    /// The number of different outlines.
    pub const COUNT: usize = GAP_COUNT.pow(3) * 3;

    #[inline(always)]
    pub fn new(a: Value<'_>, b: Value<'_>) -> Self {
        let (gap_a, gap_b) = (a.letters_not_in(b).min(MAX_GAP), b.letters_not_in(a).min(MAX_GAP));
        let spaced_count = usize::from(a.has_space()) + usize::from(b.has_space());
        let has_plain_lengths = a.is_ascii() & b.is_ascii() & (spaced_count == 0);
        let length_gap = usize::from(has_plain_lengths) * a.bytes().abs_diff(b.bytes()).min(MAX_GAP);
        Self { min_gap: gap_a.min(gap_b), max_gap: gap_a.max(gap_b), length_gap, spaced_count }
    }

    pub fn from_index(index: usize) -> Self {
        let [min_gap, max_gap, length_gap] = [0, 1, 2].map(|power| index / GAP_COUNT.pow(power) % GAP_COUNT);
        Self { min_gap, max_gap, length_gap, spaced_count: index / GAP_COUNT.pow(3) }
    }

    #[inline(always)]
    pub fn to_index(self) -> usize {
        self.min_gap + GAP_COUNT * (self.max_gap + GAP_COUNT * (self.length_gap + GAP_COUNT * self.spaced_count))
    }

    /// Whether two values with this outline can pass `test`.
    #[inline(always)]
    pub fn may_pass(self, test: Test) -> bool {
        match test {
            Test::Exact | Test::Both(_) | Test::DayMonthSwapped | Test::Transposition => self.max_gap == 0,
            Test::Consistent | Test::Contains | Test::Initial | Test::JoinedNames => self.min_gap == 0,
            // An impossible date is one byte longer than its digits.
            Test::Edits(max) => (self.max_gap <= max.into()) & (self.length_gap <= max.max(1).into()),
            Test::Replacements(max) => self.max_gap <= max.into(),
            Test::SameSound => self.max_gap <= 2,
            Test::SimilarSound => (self.max_gap <= 3) & (self.length_gap <= 3),
            Test::SharedWord => self.spaced_count > 0,
            Test::AlignedWords => self.spaced_count == 2,
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::romanized::{Romanized, may_romanize_alike};
    use super::super::test::passes_possible;
    use super::{Outline, Test};
    use crate::schema::attribute::Attribute;
    use crate::table::Dictionary;
    use crate::util::hash;

    /// A name, and the same after a few random edits.
    fn create_names(seed: u64) -> [String; 2] {
        let pick = |draw: u64, count: usize| hash::combine(hash::combine(seed, draw), 1) as usize % count;
        let pick_letter = |draw| char::from(b"ABCEFHIJKLMOPSUVWXYZ"[pick(draw, 20)]);
        let name: String = (0..1 + pick(0, 9)).map(|index| pick_letter(10 + index as u64)).collect();
        let mut edited = name.clone();
        for draw in 0..pick(1, 4) as u64 {
            let index = pick(30 + draw, edited.len());
            edited.replace_range(index..index + pick(40 + draw, 2), &pick_letter(50 + draw).to_string());
        }
        [name, edited]
    }

    #[test]
    fn no_test_that_two_names_pass_is_ruled_out() {
        let mut dictionary = Dictionary::new(Attribute::Given as usize);
        for seed in 0..20_000 {
            let names = create_names(seed);
            let [a, b] = names.each_ref().map(|name| dictionary.intern(name)).map(|id| dictionary.value(id));
            let outline = Outline::from_index(Outline::new(a, b).to_index());
            for test in [
                Test::Exact,
                Test::Contains,
                Test::Initial,
                Test::Transposition,
                Test::Edits(1),
                Test::Edits(2),
                Test::Replacements(2),
            ] {
                assert!(outline.may_pass(test) || !passes_possible(test, a, b), "{names:?} {test:?}");
            }
            let is_near = Romanized::new(a.text()).is_near(&Romanized::new(b.text()));
            assert!(may_romanize_alike(a, b) || !is_near, "{names:?}");
        }
    }
}
