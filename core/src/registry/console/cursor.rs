//! Keyset pagination of the queue. An offset would pass over entries whenever earlier ones are decided.

use serde::Serialize;

use crate::registry::queries::queue::{create_entry_not_found_error, rank};
use crate::registry::{QueueQuery, Registry};
use crate::util::error::Result;

/// The open entries that follow a cursor.
#[derive(Debug, Serialize)]
pub struct QueueSlice {
    /// How many entries pass the query's filters.
    pub total: usize,
    /// How many of those precede the slice.
    pub offset: usize,
    /// The entries' numbers, in the queue's order.
    pub entries: Vec<u32>,
    /// The cursor of the preceding slice of the same size.
    pub previous_cursor: u64,
}

impl Registry {
    /// The cursor just after an entry, open or not. Zero is the cursor before all entries.
    pub fn get_queue_cursor(&self, entry: u32) -> Result<u64> {
        let stored = self.state.entries.get(entry as usize).ok_or_else(|| create_entry_not_found_error(entry))?;
        let score = self.state.evidence[stored.evidence as usize];
        Ok(rank(stored.kind, score.grade, score.weight) << 32 | u64::from(entry))
    }

    /// Up to `limit` entries after `cursor` that pass the filters of `query`.
    pub fn slice_queue(&self, query: &QueueQuery, cursor: u64, limit: usize) -> Result<QueueSlice> {
        let entries = self.ranked_entries(query)?;
        let offset = entries.partition_point(|&entry| self.get_queue_cursor(entry).is_ok_and(|own| own <= cursor));
        let before_previous = offset.checked_sub(limit.saturating_add(1));
        Ok(QueueSlice {
            total: entries.len(),
            offset,
            previous_cursor: before_previous.map_or(Ok(0), |index| self.get_queue_cursor(entries[index]))?,
            entries: entries.into_iter().skip(offset).take(limit).collect(),
        })
    }
}
