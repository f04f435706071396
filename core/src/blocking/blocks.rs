//! The blocks of one pass over a table.

use std::hint::select_unpredictable;
use std::slice;

use prefetch_index::prefetch_index;

use super::codes::{Codes, NO_CODE, READ_TABLE};
use super::keys::make_split_key;
use super::sort::{sort_by_bucket, sort_entries};
use super::{Keys, ROW_BITS, ROWS_PER_CHUNK};
use crate::table::Table;

/// How many of a pass's largest blocks are reported.
const LARGEST_REPORTED: usize = 3;

/// The blocks of one pass, in memory proportional to the rows and not to the pairs.
#[derive(Default)]
pub(super) struct Blocks {
    /// All but the first row of each block in turn, in ascending order.
    members: Vec<u32>,
    /// In the order of their rows' chunks.
    runs: Vec<Run>,
    /// For each chunk of rows, the index of its first run.
    chunk_starts: Vec<u32>,
    pub largest: Vec<u32>,
}

/// The members that one row of a block is paired with.
#[derive(Clone, Copy, Default)]
struct Run {
    /// The index of the first member, or that member itself if it is the only one, as it mostly is.
    start: u32,
    /// At most the model's `max_block`.
    length: u16,
    row_in_chunk: u16,
}

#[inline]
fn get_row(entry: u64) -> u32 {
    (entry & ((1 << ROW_BITS) - 1)) as u32
}

/// The groups of sorted entries that share a key.
fn group_entries(entries: &mut Vec<u64>) -> impl Iterator<Item = &[u64]> {
    entries.dedup();
    entries.chunk_by(|a, b| a >> ROW_BITS == b >> ROW_BITS).filter(|group| group.len() > 1)
}

/// Appends a row's keys, each with the row's index in its low bits. `key` is right unless `code` is a marker.
#[inline(always)]
fn push_entries(entries: &mut Vec<u64>, row: u32, code: u32, key: u64, read_keys: impl FnOnce(&mut Vec<u64>)) {
    let start = entries.len();
    if code == READ_TABLE {
        read_keys(entries);
        entries[start..].iter_mut().for_each(|entry| *entry |= u64::from(row));
    } else {
        // Missing values are unpredictable, so this does not branch on them.
        entries.push(key | u64::from(row));
        entries.truncate(start + usize::from(code != NO_CODE));
    }
}

impl Blocks {
    pub fn new(keys: &Keys, table: &Table, codes: Codes) -> Self {
        let Some(columns) = codes.parts.into_iter().collect::<Option<Vec<_>>>() else { return Self::default() };
        let mut entries = Vec::with_capacity(table.len() + table.len() / 8);
        for row in 0..table.len() as u32 {
            let row_codes = columns.iter().map(|column| column[row as usize]);
            let (max_code, key) = (row_codes.clone().fold(0, u32::max), keys.make_key(row_codes));
            push_entries(&mut entries, row, max_code, key, |entries| keys.append_keys(table.row(row), entries));
        }
        drop(columns);
        let split_columns: Vec<_> =
            (0..).zip(codes.splits).filter_map(|(index, column)| Some((index, column?))).collect();
        let (mut blocks, mut runs, mut split_entries) = (Self::default(), Vec::new(), Vec::new());
        entries = sort_entries(entries);
        for block in group_entries(&mut entries) {
            blocks.record_block_size(block.len() as u32);
            if !keys.should_split_block(block.len()) {
                if !keys.should_skip_block(block.len()) {
                    blocks.add_block(block, keys, &mut runs);
                }
                continue;
            }
            for (_, column) in &split_columns {
                block.iter().for_each(|&entry| prefetch_index(column.as_slice(), get_row(entry) as usize));
            }
            for &(index, ref column) in &split_columns {
                split_entries.clear();
                for row in block.iter().map(|&entry| get_row(entry)) {
                    let code = column[row as usize];
                    push_entries(&mut split_entries, row, code, make_split_key(index, code), |entries| {
                        keys.append_split_keys_at(index, table.row(row), entries);
                    });
                }
                split_entries.sort_unstable();
                group_entries(&mut split_entries).for_each(|part| blocks.add_block(part, keys, &mut runs));
            }
        }
        drop((entries, split_columns));
        blocks.members.shrink_to_fit();
        blocks.runs = vec![Run::default(); runs.len()];
        let (chunk_count, get_chunk) = (table.len().div_ceil(ROWS_PER_CHUNK), |it: &(u32, Run)| it.0 as usize);
        blocks.chunk_starts = sort_by_bucket(&runs, &mut blocks.runs, chunk_count, get_chunk, |it| it.1);
        blocks
    }

    fn record_block_size(&mut self, size: u32) {
        if self.largest.get(LARGEST_REPORTED - 1).is_none_or(|&smallest| size > smallest) {
            self.largest.insert(self.largest.partition_point(|&larger| larger >= size), size);
            self.largest.truncate(LARGEST_REPORTED);
        }
    }

    /// `runs` collects each run with its chunk.
    #[inline]
    fn add_block(&mut self, block: &[u64], keys: &Keys, runs: &mut Vec<(u32, Run)>) {
        let (first, window_size) = (self.members.len(), keys.get_window_size(block.len()));
        if block.len() > 2 {
            self.members.extend(block[1..].iter().map(|&entry| get_row(entry)));
        }
        runs.extend(block.array_windows().enumerate().map(|(index, &[entry, next_entry])| {
            let (row, length) = (get_row(entry) as usize, window_size.min(block.len() - 1 - index) as u16);
            let start = if length == 1 { get_row(next_entry) } else { (first + index) as u32 };
            ((row / ROWS_PER_CHUNK) as u32, Run { start, length, row_in_chunk: (row % ROWS_PER_CHUNK) as u16 })
        }));
    }

    #[inline]
    fn get_runs(&self, chunk: usize) -> &[Run] {
        let Some(&[start, end]) = self.chunk_starts.get(chunk..chunk + 2) else { return &[] };
        &self.runs[start as usize..end as usize]
    }

    /// Prefetches the candidates of a chunk of rows.
    pub fn prefetch(&self, chunk: usize) {
        self.get_runs(chunk)
            .iter()
            .for_each(|run| prefetch_index(&self.members, run.start as usize * usize::from(run.length > 1)));
    }

    /// Rows of a chunk, each with some later rows that share a block with it. A pair may occur more than once.
    #[inline]
    pub fn iter_candidates(&self, chunk: usize) -> impl Iterator<Item = (u32, &[u32])> {
        self.get_runs(chunk).iter().map(move |run| {
            let row = chunk * ROWS_PER_CHUNK + usize::from(run.row_in_chunk);
            let (members, start) =
                select_unpredictable(run.length == 1, (slice::from_ref(&run.start), 0), (&self.members, run.start));
            (row as u32, &members[start as usize..][..run.length.into()])
        })
    }
}
