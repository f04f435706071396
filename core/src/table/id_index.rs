//! A hash table from the hashes of a dictionary's values to their ids.
//!
//! A general hash table hides its addresses and reads two cache lines for a look-up. This one reads a single line,
//! which can be prefetched.

use prefetch_index::prefetch_index;

/// Not zero, because a zeroed page that is read before it is written faults twice.
const VACANT: u64 = u64::MAX;

/// Open addressing with linear probing. A slot holds a hash in its upper half, and an id in the lower.
#[derive(Clone, Default)]
pub(super) struct IdIndex {
    slots: Vec<u64>,
    id_count: usize,
}

impl IdIndex {
    pub fn len(&self) -> usize {
        self.id_count
    }

    #[inline]
    fn get_home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline]
    pub fn prefetch(&self, hash: u32) {
        prefetch_index(&self.slots, self.get_home(hash));
    }

    /// The index of the first slot for `hash` that is vacant or passes `test`. There must be slots.
    #[inline]
    fn probe(&self, hash: u32, test: impl Fn(u64) -> bool) -> usize {
        let mut index = self.get_home(hash);
        while self.slots[index] != VACANT && !test(self.slots[index]) {
            index = if index + 1 == self.slots.len() { 0 } else { index + 1 };
        }
        index
    }

    /// The first id with this hash that passes `is_match`.
    #[inline]
    pub fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
        if self.slots.is_empty() {
            return None;
        }
        let index = self.probe(hash, |slot| (slot >> 32) as u32 == hash && is_match(slot as u32));
        (self.slots[index] != VACANT).then_some(self.slots[index] as u32)
    }

    /// Adds the next ids.
    #[inline]
    pub fn extend(&mut self, hashes: impl ExactSizeIterator<Item = u32>) {
        if 3 * (self.id_count + hashes.len()) > 2 * self.slots.len() {
            self.reserve(hashes.len().max(self.id_count / 2 + 8));
        }
        for hash in hashes {
            self.insert(u64::from(hash) << 32 | self.id_count as u64);
            self.id_count += 1;
        }
    }

    /// Makes room for this many more ids, with half of the slots vacant.
    pub fn reserve(&mut self, id_count: usize) {
        let old_slots = std::mem::replace(&mut self.slots, vec![VACANT; 2 * (self.id_count + id_count)]);
        old_slots.into_iter().filter(|&slot| slot != VACANT).for_each(|slot| self.insert(slot));
    }

    #[inline]
    fn insert(&mut self, slot: u64) {
        let index = self.probe((slot >> 32) as u32, |_| false);
        self.slots[index] = slot;
    }
}

#[cfg(test)]
mod tests {
    use super::IdIndex;
    use crate::util::hash;

    #[test]
    fn every_id_is_found_among_colliding_and_extreme_hashes() {
        let get_hash = |id: u32| [0, u32::MAX, hash::combine((id / 8).into(), 1) as u32][(id as usize % 16).min(2)];
        let mut index = IdIndex::default();
        for id in 0..3000 {
            assert_eq!(index.find(get_hash(id), |found| found == id), None);
            index.extend([get_hash(id)].into_iter());
        }
        assert!((0..3000).all(|id| index.find(get_hash(id), |found| found == id) == Some(id)));
    }
}
