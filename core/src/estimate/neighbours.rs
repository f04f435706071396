//! Finding values that are one edit apart without trying every pair.

use crate::compare::within_edits;
use crate::util::{hash, parallel};

/// The indexes of each two values, both long enough, that are one edit apart. The values must all differ.
///
/// Two such values are equal once a character is deleted from one or both, so they share a key of this index.
pub(super) fn find_one_edit_pairs(values: &[&str], min_length: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
    let id_mask = (values.len() as u64).next_power_of_two() - 1;
    let (mut index, mut shortened) = (Vec::new(), Vec::new());
    for (value_id, value) in values.iter().enumerate().filter(|value| value.1.chars().count() >= min_length) {
        let entry = |text: &[u8]| hash::hash_bytes(text) & !id_mask | value_id as u64;
        index.push(entry(value.as_bytes()));
        for (start, letter) in value.char_indices() {
            shortened.clear();
            shortened.extend_from_slice(&value.as_bytes()[..start]);
            shortened.extend_from_slice(&value.as_bytes()[start + letter.len_utf8()..]);
            index.push(entry(&shortened));
        }
    }
    parallel::sort(&mut index);
    index.dedup();

    let mut pairs = Vec::new();
    for bucket in index.chunk_by(|a, b| (a ^ b) <= id_mask) {
        for (position, first) in bucket.iter().map(|entry| entry & id_mask).enumerate() {
            let later = bucket[position + 1..].iter().map(|entry| entry & id_mask);
            let near = later.filter(|&second| within_edits(values[first as usize], values[second as usize], 1));
            pairs.extend(near.map(|second| first << 32 | second));
        }
    }
    parallel::sort(&mut pairs);
    pairs.dedup();
    pairs.into_iter().map(|pair| ((pair >> 32) as usize, pair as u32 as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deletion_index_equals_brute_force() {
        let word = |seed| -> String {
            let bits = hash::combine(seed, 3);
            (0..1 + bits % 6).map(|value_id| ['A', 'B', 'Ñ'][(bits >> (8 + 4 * value_id)) as usize % 3]).collect()
        };
        let words: std::collections::BTreeSet<String> = (0..400).map(word).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        for min_length in [0, 3, 5] {
            let is_near = |&(a, b): &(usize, usize)| {
                words[a].chars().count().min(words[b].chars().count()) >= min_length
                    && strsim::osa_distance(words[a], words[b]) == 1
            };
            let every_pair = (0..words.len()).flat_map(|a| (a + 1..words.len()).map(move |b| (a, b)));
            let expected: Vec<_> = every_pair.filter(is_near).collect();
            assert!(expected.len() > 20);
            assert_eq!(find_one_edit_pairs(&words, min_length).collect::<Vec<_>>(), expected);
        }
    }
}
