//! Collapsing identical rows, and putting the rest in an order that depends on their content alone.

use std::sync::OnceLock;

use super::Batch;
use crate::schema::attribute::Attribute;
use crate::score::{Scorer, Signatures};
use crate::table::{Quality, Row, Table};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::{hash, parallel};

/// Further copies of one record do not make its values any commoner.
pub(crate) const COPIES_COUNTED: usize = 2;

/// The distinct rows of a batch.
pub(crate) struct DistinctRecords {
    /// One row for each distinct record.
    pub table: Table,
    pub quality: Quality,
    /// Each distinct record's content hash.
    pub hashes: Vec<u64>,
    /// For each frame row, the hash that its patient's id may come from.
    pub keys: Vec<u64>,
    /// Frame rows in the order of their distinct records, and where each distinct record's rows start.
    rows: Vec<u32>,
    starts: Vec<u32>,
    record_by_row: Vec<u32>,
    signatures: OnceLock<Signatures>,
}

/// Sorts by birth date, then by the sound of the names, so that likely candidates lie side by side.
pub(crate) fn get_sort_key(row: Row<'_>) -> u64 {
    let first = |attribute| row.values(attribute).next();
    let sound = |attribute| first(attribute).map_or(0, |name| u64::from(name.sound()));
    first(Attribute::BirthDate).map_or(0, |date| u64::from(date.date())) << 32
        | sound(Attribute::Family) << 16
        | sound(Attribute::Given)
}

impl DistinctRecords {
    pub fn read(batch: &Batch<'_>, progress: &Progress) -> Result<Self> {
        let (read, keys) =
            parallel::join(|| Table::read_frames(&batch.frames, batch.scorer.model(), None, progress), || batch.keys());
        let ((mut table, quality), keys) = (read?, keys?);
        drop_lone_mrns(&mut table);
        progress.advance(0)?;

        // A row that a person has decided on stands for itself, and so does every row of a one-to-one link.
        let mut alone = vec![batch.one_to_one; table.len()];
        for label in batch.labels {
            alone[label.left as usize] = true;
            alone[label.right as usize] = true;
        }
        Ok(Self { quality, ..Self::collapse(table, keys, &alone, &batch.groups, batch.second_table(), progress)? })
    }

    /// Collapses the identical rows of a table, except those that stand `alone` or are in different `must_link` groups.
    pub fn collapse(
        mut table: Table,
        mut keys: Vec<u64>,
        alone: &[bool],
        groups: &[u64],
        second_table: Option<u32>,
        progress: &Progress,
    ) -> Result<Self> {
        let is_second = |row: u32| second_table.is_some_and(|start| row >= start);
        let get_group = |row: u32| groups.get(row as usize).copied().unwrap_or(0);
        let mut order = parallel::map_indexes(table.len(), |index| {
            let (number, row) = (index as u32, table.get_row_in_sequence(index, false));
            let (content, key) =
                (row.content_hash() ^ u64::from(is_second(number)) ^ get_group(number), keys[number as usize]);
            (
                (get_sort_key(row), if alone[number as usize] { hash::combine(content, key) } else { content }),
                key,
                number,
            )
        });
        parallel::sort(&mut order);
        progress.advance(0)?;

        let (mut starts, mut firsts) = (Vec::with_capacity(order.len() + 1), Vec::with_capacity(order.len()));
        let (mut hashes, mut record_by_row) = (Vec::with_capacity(order.len()), vec![0; order.len()]);
        let mut surplus = Vec::new();
        let mut start = 0;
        for run in order.chunk_by(|a, b| a.0 == b.0) {
            let is_copy = |a: &((u64, u64), u64, u32), b: &((u64, u64), u64, u32)| {
                !alone[a.2 as usize]
                    && !alone[b.2 as usize]
                    && get_group(a.2) == get_group(b.2)
                    && table.row(a.2).same_content(table.row(b.2))
            };
            for (index, &((_, content), _, row)) in run.iter().enumerate().filter(|(_, entry)| entry.1 == 0) {
                keys[row as usize] = hash::combine(content, index as u64);
            }
            for copies in run.chunk_by(is_copy) {
                copies.iter().for_each(|copy| record_by_row[copy.2 as usize] = firsts.len() as u32);
                surplus.extend(copies.iter().skip(COPIES_COUNTED).map(|copy| copy.2));
                starts.push(start);
                hashes.push(copies[0].0.1);
                firsts.push(copies[0].2);
                start += copies.len() as u32;
            }
        }
        starts.push(start);
        let rows = order.into_iter().map(|entry| entry.2).collect();
        surplus.into_iter().for_each(|row| table.retire(row));
        table.select(&firsts);
        Ok(Self {
            table,
            quality: Quality::new(),
            hashes,
            keys,
            rows,
            starts,
            record_by_row,
            signatures: OnceLock::new(),
        })
    }

    /// Distinct records that were collapsed elsewhere, with this many frame rows each, numbered straight through.
    #[cfg(feature = "shard")]
    pub fn in_order(table: Table, copies: impl Iterator<Item = u32>, keys: Vec<u64>) -> Self {
        let (mut starts, mut record_by_row) = (vec![0], Vec::with_capacity(keys.len()));
        for (distinct_record, copies) in (0..).zip(copies) {
            record_by_row.extend((0..copies).map(|_| distinct_record));
            starts.push(record_by_row.len() as u32);
        }
        let hashes = (0..table.len() as u32).map(|distinct_record| table.row(distinct_record).content_hash()).collect();
        Self {
            table,
            quality: Quality::new(),
            hashes,
            rows: (0..keys.len() as u32).collect(),
            keys,
            starts,
            record_by_row,
            signatures: OnceLock::new(),
        }
    }

    /// Each row's signature, computed once. Training and scoring must read birth dates alike.
    pub fn get_signatures(&self, scorer: &Scorer) -> &Signatures {
        if self.signatures.get().is_none() {
            // `get_or_init` would block the pool's threads while the rows are signed on them.
            _ = self.signatures.set(Signatures::new(scorer, &self.table));
        }
        self.signatures.get_or_init(Signatures::default)
    }

    /// Frees the signatures until they are next needed.
    pub fn drop_signatures(&mut self) {
        self.signatures.take();
    }

    /// The frame rows that a distinct record stands for.
    #[inline]
    pub fn rows(&self, distinct_record: u32) -> &[u32] {
        &self.rows[self.starts[distinct_record as usize] as usize..self.starts[distinct_record as usize + 1] as usize]
    }

    /// For each distinct record, whether its frame rows lie at or after `start`.
    pub fn are_from(&self, start: u32) -> Vec<bool> {
        (0..self.table.len() as u32).map(|distinct_record| self.rows(distinct_record)[0] >= start).collect()
    }

    /// A frame row's distinct record.
    #[inline]
    pub fn get_record_index(&self, row: u32) -> u32 {
        self.record_by_row[row as usize]
    }

    pub fn frame_rows(&self) -> usize {
        self.record_by_row.len()
    }
}

/// An MRN that only one row has is no evidence, and would keep otherwise identical rows from collapsing.
pub(crate) fn drop_lone_mrns(table: &mut Table) {
    table.clear_unique_values(Attribute::Mrn as usize);
}
