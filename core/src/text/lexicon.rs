//! Word lists that are parsed on first use.

use std::sync::OnceLock;

use super::rules::Rules;
use crate::util::hash::Map;

const MAX_PHRASE_BYTES: usize = 48;

/// Maps each word of a line to the line's first word. Words after a line `+` exist only under [`Rules::Current`].
pub(crate) struct Lexicon {
    text: &'static str,
    index: OnceLock<Index>,
}

struct Index {
    /// Each word's standard form, and whether it comes after the `+` line.
    words: Map<&'static str, (&'static str, bool)>,
    /// A Bloom filter with one bit for each word. Most look-ups are misses, and end here.
    filter: [u64; 128],
}

/// The filter's index and bit for `word`, from its length and three of its bytes.
#[inline(always)]
fn locate_in_filter(word: &str) -> (usize, u64) {
    let get_byte = |index: usize| word.as_bytes().get(index).copied().unwrap_or(0);
    let bytes = [get_byte(0), get_byte(word.len() / 2), get_byte(word.len().wrapping_sub(1)), word.len() as u8];
    let hash = u32::from_le_bytes(bytes).wrapping_mul(0x9E37_79B9);
    ((hash >> 25) as usize, 1 << ((hash >> 19) % 64))
}

impl Index {
    #[inline(never)]
    fn find(&self, rules: Rules, word: &str) -> Option<&'static str> {
        self.words.get(word).filter(|(_, is_addition)| rules.is_current() || !is_addition).map(|found| found.0)
    }
}

impl Lexicon {
    pub(crate) const fn new(text: &'static str) -> Self {
        Self { text, index: OnceLock::new() }
    }

    #[inline]
    pub(crate) fn get(&self, word: &str) -> Option<&'static str> {
        self.get_under(Rules::Current, word)
    }

    #[inline]
    pub(crate) fn get_under(&self, rules: Rules, word: &str) -> Option<&'static str> {
        let (index, (position, bit)) = (self.index.get_or_init(|| build_index(self.text)), locate_in_filter(word));
        if index.filter[position] & bit == 0 { None } else { index.find(rules, word) }
    }

    #[inline]
    pub(crate) fn has(&self, word: &str) -> bool {
        self.get(word).is_some()
    }

    pub(crate) fn has_under(&self, rules: Rules, word: &str) -> bool {
        self.get_under(rules, word).is_some()
    }

    /// Looks up several words, which the list joins with `_`.
    pub(crate) fn get_phrase(&self, rules: Rules, words: &str) -> Option<&'static str> {
        if words.bytes().all(|byte| byte != b' ') {
            return self.get_under(rules, words);
        }
        let mut buffer = [0; MAX_PHRASE_BYTES];
        let joined = buffer.get_mut(..words.len())?;
        for (target, byte) in joined.iter_mut().zip(words.bytes()) {
            *target = if byte == b' ' { b'_' } else { byte };
        }
        self.get_under(rules, str::from_utf8(joined).ok()?)
    }
}

#[cold]
fn build_index(text: &'static str) -> Index {
    let (mut words, mut is_addition) = (Map::default(), false);
    for line in text.lines() {
        match line.split_ascii_whitespace().next() {
            None => {}
            Some("+") => is_addition = true,
            Some(head) => {
                for word in line.split_ascii_whitespace() {
                    words.entry(word).or_insert((head, is_addition));
                }
                // A standard form maps to itself even when another line lists it as a variant.
                words.entry(head).and_modify(|entry| entry.0 = head);
            }
        }
    }
    let mut filter = [0; 128];
    words.keys().map(|word| locate_in_filter(word)).for_each(|(position, bit)| filter[position] |= bit);
    Index { words, filter }
}
