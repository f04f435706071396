//! A table that changes, and the model's blocking passes kept up to date over it.

pub use super::postings::MAX_INDEXED_ROWS;
use super::postings::{Hits, Postings, get_posting_key, get_posting_row, key_from_hash, posting};

use crate::blocking::Keys;
use crate::normalize::Normalized;
use crate::score::Scorer;
use crate::table::{Row, Table};
use crate::util::hash::combine;
use crate::util::parallel;

/// Rows, their frequencies, and the blocks that they are in.
#[derive(Clone)]
pub struct Index {
    table: Table,
    scorer: Scorer,
    passes: Vec<Pass>,
    live: Vec<bool>,
}

/// The blocks of one pass. Retired rows stay in them, and are skipped when they are read.
#[derive(Clone)]
struct Pass {
    blocks: Postings,
    /// The rows of each block that is over its limit, under the block's key joined with each of their split keys.
    sub_blocks: Postings,
}

fn write_block_keys(keys: &Keys, row: Row<'_>, found: &mut Vec<u64>) {
    found.clear();
    keys.append_keys(row, found);
    found.iter_mut().for_each(|key| *key = key_from_hash(*key));
}

fn write_sub_block_keys(keys: &Keys, block: u64, row: Row<'_>, found: &mut Vec<u64>) {
    found.clear();
    keys.append_split_keys(row, found);
    found.iter_mut().for_each(|key| *key = key_from_hash(combine(block, *key)));
}

impl Pass {
    fn new(keys: &Keys, table: &Table) -> Self {
        let (mut postings, mut found) = (Vec::new(), Vec::new());
        for row in 0..table.len() as u32 {
            write_block_keys(keys, table.row(row), &mut found);
            postings.extend(found.iter().map(|&key| posting(key, row)));
        }
        let blocks = Postings::new(postings);

        // Rows are read in their own order, since reading them in the blocks' order would miss the cache.
        let mut is_oversized = vec![false; table.len()];
        let mut oversized_blocks = crate::util::hash::Set::default();
        for block in blocks.blocks().filter(|block| keys.should_split_block(block.len())) {
            oversized_blocks.insert(get_posting_key(block[0]));
            block.iter().for_each(|&member| is_oversized[get_posting_row(member) as usize] = true);
        }
        let (mut postings, mut sub_blocks) = (Vec::new(), Vec::new());
        for row in (0..table.len() as u32).filter(|&row| is_oversized[row as usize]) {
            write_block_keys(keys, table.row(row), &mut found);
            for &block in found.iter().filter(|&block| oversized_blocks.contains(block)) {
                write_sub_block_keys(keys, block, table.row(row), &mut sub_blocks);
                postings.extend(sub_blocks.iter().map(|&key| posting(key, row)));
            }
        }
        Self { blocks, sub_blocks: Postings::new(postings) }
    }

    fn add(&mut self, keys: &Keys, table: &Table, row: u32) {
        let (mut found, mut sub_blocks) = (Vec::new(), Vec::new());
        write_block_keys(keys, table.row(row), &mut found);
        for block in found {
            self.blocks.insert(block, row);
            let members = self.blocks.get(block);
            if keys.should_split_block(members.len()) {
                // The row that takes a block over its limit indexes the earlier ones too.
                let unindexed_rows =
                    if keys.should_split_block(members.len() - 1) { vec![row] } else { members.rows().collect() };
                for member in unindexed_rows {
                    write_sub_block_keys(keys, block, table.row(member), &mut sub_blocks);
                    sub_blocks.iter().for_each(|&key| self.sub_blocks.insert(key, member));
                }
            }
        }
    }
}

impl Index {
    /// Indexes every row of a table that has the model's extra columns and fewer than [`MAX_INDEXED_ROWS`] rows.
    pub fn new(table: Table, scorer: &Scorer) -> Self {
        let passes = parallel::map(scorer.passes().iter().collect(), |keys| Pass::new(keys, &table));
        Self { live: vec![true; table.len()], table, scorer: scorer.clone(), passes }
    }

    /// The rows and their frequencies.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// Whether there is such a row and it has not been retired.
    pub fn is_live(&self, row: u32) -> bool {
        self.live.get(row as usize) == Some(&true)
    }

    /// Adds a record, and returns its row.
    pub fn add(&mut self, record: &Normalized) -> u32 {
        let row = self.table.push(record);
        self.live.push(true);
        for (pass, keys) in self.passes.iter_mut().zip(self.scorer.passes()) {
            pass.add(keys, &self.table, row);
        }
        row
    }

    /// Takes a row out of the frequencies and the candidates. It can still be read.
    pub fn retire(&mut self, row: u32) {
        if self.is_live(row) {
            self.live[row as usize] = false;
            self.table.retire(row);
        }
    }

    /// The live rows that share a block with `row`, in ascending order. A row of this table is among its own.
    pub fn candidates(&self, row: Row<'_>) -> Vec<u32> {
        let (mut rows, mut found, mut sub_blocks) = (Vec::new(), Vec::new(), Vec::new());
        for (pass, keys) in self.passes.iter().zip(self.scorer.passes()) {
            // Of a block that stays too large, the newest rows stand for the rest.
            let mut take =
                |hits: Hits<'_>| rows.extend(hits.rows().rev().filter(|&row| self.is_live(row)).take(keys.max_block));
            write_block_keys(keys, row, &mut found);
            for &block in &found {
                let members = pass.blocks.get(block);
                if keys.should_split_block(members.len()) {
                    write_sub_block_keys(keys, block, row, &mut sub_blocks);
                    sub_blocks.iter().for_each(|&key| take(pass.sub_blocks.get(key)));
                } else if !keys.should_skip_block(members.len()) {
                    take(members);
                }
            }
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blocking::{CandidateBuffer, Candidates, ROWS_PER_CHUNK};
    use crate::input::record::Record;
    use crate::schema::field::Field;
    use crate::util::progress::Progress;

    /// Few enough names and dates that blocks pass their limits.
    fn create_similar_records(count: u64) -> Vec<Normalized> {
        let record = |number: u64| {
            let pick = |salt: u64, choices: u64| (combine(combine(number, salt), 1) % choices) as usize;
            let date = format!("19{}-0{}-1{}", 70 + pick(3, 6), 1 + pick(4, 2), 3 + pick(5, 2));
            let given = ["Ana", "Bob", "Cy", "Dov", "Eli", "Flo", "Gus", "Hal"][pick(1, 8)];
            let family = ["Smith", "Smyth", "Lee", "Okafor", "Diaz", "Novak", "Tran"][pick(2, 7)];
            Record::from_iter([(Field::Given, given), (Field::Family, family), (Field::BirthDate, &date)])
        };
        (0..count).map(|number| Normalized::new(&record(number), None)).collect()
    }

    fn build_index(records: &[Normalized], bulk_count: usize) -> Index {
        let mut table = Table::new(Vec::new());
        for record in &records[..bulk_count] {
            table.push(record);
        }
        let mut index = Index::new(table, &Scorer::default());
        for record in &records[bulk_count..] {
            index.add(record);
        }
        index
    }

    #[test]
    fn candidates_are_those_of_a_batch_however_the_rows_arrived() {
        let records = create_similar_records(250);
        for bulk_count in [0, 100, 250] {
            let index = build_index(&records, bulk_count);
            let batch = Candidates::new(index.table(), Scorer::default().passes(), &Progress::default()).unwrap();
            for row in 0..250 {
                let mut later = index.candidates(index.table().row(row));
                later.retain(|&other| other > row);
                let mut buffer = CandidateBuffer::default();
                let pairs = batch.collect_pairs(row as usize / ROWS_PER_CHUNK, |left| left == row, drop, &mut buffer);
                pairs.sort_unstable();
                assert_eq!(later, pairs.iter().map(|pair| pair.right).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn a_retired_row_is_no_candidate_and_is_uncounted_once() {
        let mut index = build_index(&create_similar_records(20), 10);
        assert!(index.candidates(index.table().row(3)).contains(&3));
        index.retire(3);
        index.retire(3);
        assert!(!index.candidates(index.table().row(3)).contains(&3));
        assert_eq!(index.table().population(), 19);
    }
}
