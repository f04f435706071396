//! A Bloom filter with one hash function over the keys of a posting list.

/// 64 KB, which stays in the cache and is sparse for the distinct names of a large roster.
const INDEX_BITS: u32 = 19;

/// Most keys that are one typo from a query are absent, and a bit test is much faster than their binary search.
#[derive(Clone, Default)]
pub(super) struct KeyFilter {
    /// Empty until the first insertion.
    words: Vec<u64>,
}

/// Returns the word index and the bit mask of `key`, by Fibonacci hashing.
fn locate_key(key: u64) -> (usize, u64) {
    let bit_index = key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - INDEX_BITS);
    ((bit_index / 64) as usize, 1 << (bit_index % 64))
}

impl KeyFilter {
    pub fn insert(&mut self, key: u64) {
        self.words.resize((1 << INDEX_BITS) / 64, 0);
        let (word_index, mask) = locate_key(key);
        self.words[word_index] |= mask;
    }

    /// Returns false only if `key` was never inserted.
    pub fn may_contain(&self, key: u64) -> bool {
        let (word_index, mask) = locate_key(key);
        self.words.get(word_index).is_some_and(|word| word & mask != 0)
    }
}
