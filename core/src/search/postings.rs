//! A sorted list of (key, row) that is built in bulk and grows a row at a time.

use std::ops::RangeInclusive;

const ROW_BITS: u32 = 26;
/// Rows are below this number.
pub const MAX_INDEXED_ROWS: usize = 1 << ROW_BITS;

/// A key of 38 bits and a row in one word, ordered by key.
pub(crate) type Posting = u64;

pub(crate) fn posting(key: u64, row: u32) -> Posting {
    key << ROW_BITS | u64::from(row)
}

pub(crate) fn get_posting_key(posting: Posting) -> u64 {
    posting >> ROW_BITS
}

pub(crate) fn get_posting_row(posting: Posting) -> u32 {
    (posting & ((1 << ROW_BITS) - 1)) as u32
}

/// Cuts a hash down to a key. A collision costs one more candidate to score, and nothing else.
pub(crate) fn key_from_hash(hash: u64) -> u64 {
    hash >> ROW_BITS
}

/// New postings wait in a short list, so that adding one does not move the long one.
#[derive(Clone, Default)]
pub(crate) struct Postings {
    merged: Vec<Posting>,
    recent: Vec<Posting>,
}

/// The postings of a range of keys.
#[derive(Clone, Copy)]
pub(crate) struct Hits<'a>([&'a [Posting]; 2]);

impl<'a> Hits<'a> {
    pub fn len(self) -> usize {
        self.0[0].len() + self.0[1].len()
    }

    pub fn range(self, keys: RangeInclusive<u64>) -> Self {
        Self([find_range(self.0[0], &keys), find_range(self.0[1], &keys)])
    }

    pub fn rows(self) -> impl DoubleEndedIterator<Item = u32> + 'a {
        self.0[0].iter().chain(self.0[1]).map(|&posting| get_posting_row(posting))
    }
}

impl Postings {
    pub fn new(mut postings: Vec<Posting>) -> Self {
        postings.sort_unstable();
        postings.dedup();
        postings.shrink_to_fit();
        Self { merged: postings, recent: Vec::new() }
    }

    /// Adds a posting unless the list holds it.
    pub fn insert(&mut self, key: u64, row: u32) {
        let new = posting(key, row);
        if let (Err(index), Err(_)) = (self.recent.binary_search(&new), self.merged.binary_search(&new)) {
            self.recent.insert(index, new);
        }
        // The square root balances the cost of an insertion against that of a merge.
        if self.recent.len() > 64 + 4 * self.merged.len().isqrt() {
            self.merge_recent();
        }
    }

    /// Merges in place from the back, moving each run of the long list once.
    fn merge_recent(&mut self) {
        let mut end = self.merged.len();
        if self.merged.capacity() < end + self.recent.len() {
            self.merged.reserve_exact(self.recent.len() + end / 8);
        }
        self.merged.resize(end + self.recent.len(), 0);
        for (before, &new) in self.recent.iter().enumerate().rev() {
            let index = self.merged[..end].partition_point(|&old| old < new);
            self.merged.copy_within(index..end, index + before + 1);
            self.merged[index + before] = new;
            end = index;
        }
        self.recent.clear();
    }

    pub fn get(&self, key: u64) -> Hits<'_> {
        self.range(key..=key)
    }

    pub fn range(&self, keys: RangeInclusive<u64>) -> Hits<'_> {
        self.all().range(keys)
    }

    pub fn all(&self) -> Hits<'_> {
        Hits([&self.merged, &self.recent])
    }

    /// The postings given to [`Postings::new`], in one slice for each key.
    pub fn blocks(&self) -> impl Iterator<Item = &[Posting]> {
        self.merged.chunk_by(|&left, &right| get_posting_key(left) == get_posting_key(right))
    }
}

fn find_range<'a>(postings: &'a [Posting], keys: &RangeInclusive<u64>) -> &'a [Posting] {
    let rest = &postings[postings.partition_point(|&posting| get_posting_key(posting) < *keys.start())..];
    // Most runs are short: doubling finds their end without touching far memory.
    let mut bound = 1;
    while bound < rest.len() && get_posting_key(rest[bound - 1]) <= *keys.end() {
        bound *= 2;
    }
    let near = &rest[..bound.min(rest.len())];
    &near[..near.partition_point(|&posting| get_posting_key(posting) <= *keys.end())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::hash::combine;

    #[test]
    fn rows_added_one_at_a_time_are_found_like_rows_built_in_bulk() {
        let pairs: Vec<(u64, u32)> = (0..3000).map(|row| (combine(7, row.into()) % 97, row)).collect();
        let mut incremental = Postings::new(pairs[..500].iter().map(|&(key, row)| posting(key, row)).collect());
        for &(key, row) in &pairs[500..] {
            incremental.insert(key, row);
            incremental.insert(key, row);
        }
        for keys in [0..=0, 5..=5, 10..=40, 96..=200, 97..=97] {
            let mut found: Vec<u32> = incremental.range(keys.clone()).rows().collect();
            found.sort_unstable();
            let expected: Vec<u32> = pairs.iter().filter(|(key, _)| keys.contains(key)).map(|&(_, row)| row).collect();
            assert_eq!(found, expected);
        }
    }
}
