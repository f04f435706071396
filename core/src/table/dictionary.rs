//! The distinct values of one attribute, each stored once.

use prefetch_index::prefetch_index;

use super::id_index::IdIndex;
use super::value::{Entry, Value, hash_text};
use crate::schema::attribute::Attribute;

/// The distinct values of one attribute or extra column, and how many rows hold each.
#[derive(Clone)]
pub(crate) struct Dictionary {
    /// None for an extra column.
    pub attribute: Option<Attribute>,
    text: String,
    entries: Vec<Entry>,
    index: IdIndex,
}

/// A single record's few values are searched without an index, and their text needs one allocation.
const MAX_UNINDEXED_VALUES: usize = 4;
const FIRST_TEXT_BYTES: usize = 56;

impl Dictionary {
    pub fn new(column_index: usize) -> Self {
        let attribute = Attribute::ALL.get(column_index).copied();
        Self { attribute, text: String::new(), entries: Vec::new(), index: IdIndex::default() }
    }

    /// Makes room for this many more values and bytes of text.
    pub fn reserve(&mut self, values: usize, bytes: usize) {
        self.text.reserve_exact(bytes);
        self.entries.reserve_exact(values);
        self.index.reserve(values);
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn value(&self, id: u32) -> Value<'_> {
        Value { entry: &self.entries[id as usize], dictionary: self }
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        self.entries.iter().map(|entry| Value { entry, dictionary: self })
    }

    #[inline]
    pub fn text(&self, entry: &Entry) -> &str {
        &self.text[entry.range()]
    }

    #[inline(always)]
    pub fn get_bytes(&self, entry: &Entry) -> &[u8] {
        &self.text.as_bytes()[entry.range()]
    }

    #[inline]
    pub fn count_mut(&mut self, id: u32) -> &mut u32 {
        &mut self.entries[id as usize].count
    }

    #[inline]
    pub fn holders_mut(&mut self, id: u32) -> &mut u64 {
        &mut self.entries[id as usize].holders
    }

    /// Frees the index. [`Dictionary::find`] is then linear, until the index is updated.
    pub fn drop_index(&mut self) {
        self.index = IdIndex::default();
    }

    #[inline]
    pub fn update_index(&mut self) {
        if self.len() > MAX_UNINDEXED_VALUES && self.index.len() < self.len() {
            self.index.extend(self.entries[self.index.len()..].iter().map(|entry| entry.hash));
        }
    }

    /// Keeps only the values with these ids, in this order.
    pub fn select(&mut self, ids: &[u32]) {
        self.drop_index();
        self.entries = ids.iter().map(|&id| self.entries[id as usize]).collect();
        let mut text = String::with_capacity(self.entries.iter().map(|entry| entry.range().len()).sum());
        for index in 0..self.len() {
            self.prefetch_text(index as u32 + 16);
            let old_range = self.entries[index].move_to(text.len());
            text.push_str(&self.text[old_range]);
        }
        self.text = text;
    }

    /// Any number but an id stands for the last one, which spares a branch.
    #[inline(always)]
    pub fn prefetch_entry(&self, id: u32) {
        prefetch_index(&self.entries, (id as usize).min(self.len().saturating_sub(1)));
    }

    #[inline(always)]
    pub fn prefetch_text(&self, id: u32) {
        if let Some(entry) = self.entries.get((id as usize).min(self.len().saturating_sub(1))) {
            prefetch_index(self.text.as_bytes(), entry.range().start);
        }
    }

    /// Starts to fetch what looking up a text with this hash reads first.
    #[inline]
    pub fn prefetch_hash(&self, hash: u32) {
        self.index.prefetch(hash);
    }

    /// The id of some value with this hash.
    #[inline]
    pub fn find_by_hash(&self, hash: u32) -> Option<u32> {
        self.index.find(hash, |_| true)
    }

    pub fn find(&self, text: &str) -> Option<u32> {
        self.find_hashed(text, hash_text(text))
    }

    #[inline]
    fn find_hashed(&self, text: &str, hash: u32) -> Option<u32> {
        if self.index.len() == 0 {
            return self.values().position(|value| value.hash() == hash && value.text() == text).map(|id| id as u32);
        }
        self.index.find(hash, |id| self.value(id).text() == text)
    }

    /// The id of `text`, which is added with a count of zero if it is new.
    #[inline]
    pub fn intern(&mut self, text: &str) -> u32 {
        self.intern_hashed(text, hash_text(text))
    }

    /// [`Dictionary::intern`] for text whose hash is known.
    #[inline]
    pub fn intern_hashed(&mut self, text: &str, hash: u32) -> u32 {
        self.update_index();
        self.find_hashed(text, hash).unwrap_or_else(|| {
            let id = self.entries.len() as u32;
            self.entries.push(Entry::new(self.attribute, text, hash, self.text.len()));
            self.text.reserve(text.len().max(if id == 0 { FIRST_TEXT_BYTES } else { 0 }));
            self.text.push_str(text);
            self.update_index();
            id
        })
    }
}
