//! Walking a batch's candidate pairs, and scoring those that pass the prefilter.

use crate::blocking::{Candidate, CandidateBuffer, Candidates, ROWS_PER_CHUNK};
use crate::score::{PairScore, Scorer, Signatures};
use crate::table::Table;
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::progress::{Progress, Stage};

const ROWS_PER_TASK: usize = 32 * ROWS_PER_CHUNK;

/// The candidate pairs of a table.
pub(crate) struct Pairs<'a> {
    pub scorer: &'a Scorer,
    pub table: &'a Table,
    pub signatures: &'a Signatures,
    pub candidates: &'a Candidates,
    /// In a link, whether each row is from the second table. Only pairs across the two count.
    pub is_second: Option<&'a [bool]>,
}

impl Pairs<'_> {
    /// Visits every pair, with no pair score if the prefilter dropped it. Each task keeps its results in a `T`.
    pub fn fold<T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, Candidate, Option<PairScore>) + Sync,
        progress: &Progress,
    ) -> Result<Vec<T>> {
        progress.begin(Stage::Scoring, self.table.len())?;
        let tasks = parallel::map_ranges(self.table.len(), ROWS_PER_TASK, |rows| {
            progress.advance(rows.len())?;
            let (mut found, mut buffer, mut kept) = (start(), CandidateBuffer::default(), Vec::new());
            for chunk in rows.start / ROWS_PER_CHUNK..rows.end.div_ceil(ROWS_PER_CHUNK) {
                self.candidates.prefetch(chunk + 1);
                let pairs =
                    self.candidates.collect_pairs(chunk, |_| true, |row| self.signatures.prefetch(row), &mut buffer);
                if let Some(is_second) = self.is_second {
                    pairs.retain(|pair| is_second[pair.left as usize] != is_second[pair.right as usize]);
                }
                kept.clear();
                self.apply_prefilter(pairs, &mut kept, |pair| visit(&mut found, pair, None));
                // Sums of scores depend on their order.
                kept.sort_unstable_by_key(|pair| u64::from(pair.left) << 32 | u64::from(pair.right));
                let (rows, get_rows) = ((self.table, self.signatures), |pair: &Candidate| [pair.left, pair.right]);
                self.scorer.score_candidates(rows, &kept, get_rows, |pair, score| visit(&mut found, *pair, score));
            }
            Ok(found)
        });
        tasks.into_iter().collect()
    }

    /// Appends the pairs that pass the prefilter to `kept`, and visits the others.
    fn apply_prefilter(&self, pairs: &[Candidate], kept: &mut Vec<Candidate>, mut visit: impl FnMut(Candidate)) {
        let get_signature = |row: u32| self.signatures.get(row);
        for group in pairs.chunks(64) {
            let kept_bits =
                collect_bits(group, |it| self.scorer.passes_prefilter(get_signature(it.left), get_signature(it.right)));
            for pair in iter_set_bits(kept_bits).map(|index| group[index]) {
                self.table.prefetch_cells(pair.right);
                kept.push(pair);
            }
            iter_set_bits(!kept_bits & u64::MAX >> (64 - group.len())).for_each(|index| visit(group[index]));
        }
    }
}
