//! How far apart two texts are.

use crate::table::Value;

const ROUNDING_MARGIN: f64 = 1e-9;

/// Whether at most `max` insertions, deletions, replacements or swaps of neighbours turn one into the other.
pub fn within_edits(a: &str, b: &str, max: u8) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return is_within_distance(a.as_bytes(), b.as_bytes(), max);
    }
    a.chars().count().abs_diff(b.chars().count()) <= usize::from(max)
        && is_within_distance(&Vec::from_iter(a.chars()), &Vec::from_iter(b.chars()), max)
}

/// Tries each edit at the first difference: for the few edits that matter this beats filling a matrix.
pub(super) fn is_within_distance<T: PartialEq>(a: &[T], b: &[T], max: u8) -> bool {
    if a.len().abs_diff(b.len()) > usize::from(max) {
        return false;
    }
    let shared = count_common(a.iter(), b.iter());
    let (a, b) = (&a[shared..], &b[shared..]);
    if a.is_empty() || b.is_empty() {
        return true;
    }
    let Some(left) = max.checked_sub(1) else { return false };
    let swapped = a.len() > 1 && b.len() > 1 && a[0] == b[1] && a[1] == b[0];
    let is_near = |a: &[T], b: &[T]| {
        a.len().abs_diff(b.len()) <= left.into()
            && if left == 0 { a.iter().eq(b) } else { is_within_distance(a, b, left) }
    };
    is_near(&a[1..], &b[1..]) || is_near(&a[1..], b) || is_near(a, &b[1..]) || swapped && is_near(&a[2..], &b[2..])
}

/// The Jaro-Winkler similarity, whichever value comes first.
pub(crate) fn jaro_winkler(a: &str, b: &str) -> f64 {
    let (a, b) = (a.min(b), a.max(b));
    if a.is_ascii() && b.is_ascii() {
        return strsim::generic_jaro_winkler(&Letters(a.as_bytes()), &Letters(b.as_bytes()));
    }
    strsim::generic_jaro_winkler(&Letters(&Vec::from_iter(a.chars())), &Letters(&Vec::from_iter(b.chars())))
}

/// Decoded text. strsim's functions on `str` decode one text again for each letter of the other.
struct Letters<'a, T>(&'a [T]);

impl<'a, T> IntoIterator for &Letters<'a, T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// Whether the similarity is at least `min`. Bounds decide for most unlike values, and for most with one typo.
#[inline]
pub(super) fn reaches_jaro_winkler(a: Value<'_>, b: Value<'_>, min: f64) -> bool {
    if a.is_ascii() && b.is_ascii() {
        let max_matches = (a.bytes() - a.letters_not_in(b)).min(b.bytes() - b.letters_not_in(a));
        let max_jaro = compute_jaro(max_matches, [a.bytes(), b.bytes()], 1.0) + ROUNDING_MARGIN;
        if add_prefix_bonus(max_jaro, 4) < min {
            return false;
        }
        let prefix_length = count_common(a.as_bytes().iter(), b.as_bytes().iter());
        if add_prefix_bonus(max_jaro, prefix_length) < min {
            return false;
        }
        if get_min_jaro_winkler(a.as_bytes(), b.as_bytes(), prefix_length) >= min {
            return true;
        }
    }
    a.same_as(b) || jaro_winkler(a.text(), b.text()) >= min
}

/// A lower bound: a common prefix matches in order, and a common suffix matches in some order.
fn get_min_jaro_winkler(a: &[u8], b: &[u8], prefix_length: usize) -> f64 {
    let (min_length, max_length) = (a.len().min(b.len()), a.len().max(b.len()));
    let is_within_window = max_length - min_length < max_length / 2;
    let suffix_length = count_common(a[prefix_length..].iter().rev(), b[prefix_length..].iter().rev());
    let match_count = prefix_length + if is_within_window { suffix_length } else { 0 };
    let ordered_share = 0.5 + prefix_length as f64 / (2 * min_length) as f64;
    let jaro = compute_jaro(match_count, [a.len(), b.len()], ordered_share) - ROUNDING_MARGIN;
    if jaro > 0.7 { add_prefix_bonus(jaro, prefix_length) } else { 0.0 }
}

#[inline(always)]
fn compute_jaro(match_count: usize, [a, b]: [usize; 2], ordered_share: f64) -> f64 {
    ((match_count * (a + b)) as f64 / (a * b) as f64 + ordered_share) * (1.0 / 3.0)
}

#[inline(always)]
fn add_prefix_bonus(jaro: f64, prefix_length: usize) -> f64 {
    jaro + 0.1 * prefix_length.min(4) as f64 * (1.0 - jaro)
}

#[inline(always)]
fn count_common<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(x, y)| x == y).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::hash;

    fn create_word(seed: u64, letters: [char; 3]) -> String {
        let bits = hash::combine(seed, 1);
        (0..bits % 7).map(|index| letters[(bits >> (8 + 4 * index)) as usize % 3]).collect()
    }

    #[test]
    fn the_bounds_on_jaro_winkler_never_change_its_result() {
        let mut dictionary = crate::table::Dictionary::new(crate::table::FIRST_EXTRA);
        for seed in 0..20_000 {
            let [prefix, suffix, a, b] = [0, 1, 2, 3].map(|part| create_word(4 * seed + part, ['A', 'B', 'C']));
            let texts = [a, b].map(|middle| format!("{prefix}{middle}{suffix}A"));
            let [a, b] = texts.each_ref().map(|text| dictionary.intern(text)).map(|id| dictionary.value(id));
            let expected = strsim::jaro_winkler(a.text().min(b.text()), a.text().max(b.text()));
            assert!(
                reaches_jaro_winkler(a, b, expected) && !reaches_jaro_winkler(a, b, expected + 1e-6) || expected == 1.0,
                "{texts:?}"
            );
        }
    }

    #[test]
    fn bounded_edits_agree_with_the_full_matrix() {
        for seed in 0..20_000 {
            let [a, b] = [0, 1].map(|side| create_word(2 * seed + side, ['A', 'B', 'Я']));
            for max in 0..=3 {
                assert_eq!(within_edits(&a, &b, max), strsim::osa_distance(&a, &b) <= max.into(), "{a} {b} {max}");
            }
        }
    }
}
