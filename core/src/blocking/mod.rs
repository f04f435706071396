//! Finding the pairs that are worth comparing.

mod blocks;
mod codes;
mod keys;
mod sort;

use blocks::Blocks;
use codes::compute_codes;
pub use keys::{BlockingKey, Keys, ROW_BITS};

use crate::table::Table;
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::progress::{Progress, Stage};

/// Pairs are produced for this many rows at a time, so that they and their values stay in the processor's cache.
pub(crate) const ROWS_PER_CHUNK: usize = 64;

/// Two rows, the earlier first, and the first pass that pairs them.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Candidate {
    pub left: u32,
    pub right: u32,
    pub pass: u8,
}

/// Memory that [`Candidates::collect_pairs`] reuses.
#[derive(Default)]
pub(crate) struct CandidateBuffer {
    pairs: Vec<Candidate>,
    slots: Vec<u64>,
}

/// Every pass's blocks over one table. Pairs are produced a chunk at a time and never all held.
pub(crate) struct Candidates {
    passes: Vec<Blocks>,
}

impl Candidates {
    pub fn new(table: &Table, passes: &[Keys], progress: &Progress) -> Result<Self> {
        progress.begin(Stage::Blocking, passes.len())?;
        let passes = parallel::map(passes.iter().zip(compute_codes(table, passes)).collect(), |(keys, codes)| {
            progress.advance(1)?;
            Ok(Blocks::new(keys, table, codes))
        });
        passes.into_iter().collect::<Result<_>>().map(|passes| Self { passes })
    }

    /// The sizes of a pass's largest blocks, before any is split.
    pub fn largest_blocks(&self, pass: usize) -> &[u32] {
        &self.passes[pass].largest
    }

    /// Prefetches the candidates of a chunk of rows.
    pub fn prefetch(&self, chunk: usize) {
        self.passes.iter().for_each(|blocks| blocks.prefetch(chunk));
    }

    /// Each pair whose earlier row is in `chunk` and passes `is_selected`, once and in no particular order.
    ///
    /// `on_found` gets each later row as soon as it is known, so that what it needs can be prefetched.
    #[inline]
    pub fn collect_pairs<'a>(
        &'a self,
        chunk: usize,
        is_selected: impl Fn(u32) -> bool,
        on_found: impl Fn(u32),
        CandidateBuffer { pairs, slots }: &'a mut CandidateBuffer,
    ) -> &'a mut Vec<Candidate> {
        let iter_candidates = |blocks: &'a Blocks| blocks.iter_candidates(chunk).filter(|&(left, _)| is_selected(left));
        let max_count: usize = self.passes.iter().flat_map(iter_candidates).map(|(_, rights)| rights.len()).sum();
        // A sparse table with linear probing. Repeated pairs are unpredictable, so only a collision branches.
        let slot_bits = (4 * max_count).next_power_of_two().ilog2().max(1);
        slots.clear();
        slots.resize(1 << slot_bits, 0);
        pairs.resize(max_count, Candidate::default());
        let mut count = 0;
        for (pass, blocks) in (0..).zip(&self.passes) {
            for (left, rights) in iter_candidates(blocks) {
                for &right in rights {
                    on_found(right);
                    let key = u64::from(left) << 32 | u64::from(right);
                    let mut index = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - slot_bits)) as usize;
                    while slots[index].min(slots[index] ^ key) != 0 {
                        index = (index + 1) & (slots.len() - 1);
                    }
                    pairs[count] = Candidate { left, right, pass };
                    count += usize::from(std::mem::replace(&mut slots[index], key) == 0);
                }
            }
        }
        pairs.truncate(count);
        pairs
    }
}
