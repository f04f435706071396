//! The pairs that training learns from, each reduced to the levels it reached.

use super::Label;
use crate::batch::DistinctRecords;
use crate::blocking::{CandidateBuffer, Candidates, ROWS_PER_CHUNK};
use crate::compare::{ComparisonResult, Shape};
use crate::score::Scorer;
use crate::score::weights::{Hypotheses, Weights, multiply, sum_rival_odds};
use crate::table::Table;
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::{hash, parallel};

/// Rows whose pairs are read first. The sample then doubles until it has enough.
const FIRST_SAMPLE_ROWS: f64 = 4000.0;
const TARGET_MATCH_COUNT: f64 = 2500.0;
/// A large table can afford a larger sample, which measures the rare levels too.
const ROWS_PER_SAMPLED_MATCH: f64 = 100.0;
const MAX_SAMPLED_PAIRS: usize = 250_000;

const RANDOM_PAIRS: usize = 20_000;
const RANDOM_PAIRS_PER_ROW: usize = 10;

/// Pairs this surely strangers teach nothing about the other hypotheses.
const NEGLIGIBLE_ODDS: f64 = 1e-5;

/// One record repeated many times is one fact.
const MAX_COPIES_COUNTED: u32 = 3;

const ROWS_PER_TASK: usize = 512;

pub(super) struct Observation {
    results: std::ops::Range<usize>,
    pub shape: Shape,
    /// How many of the given name, family name and birth date differ outright.
    pub disagreement_count: u8,
    /// How many pairs this stands for.
    pub weight: f64,
    /// Whether a person said it is one patient.
    pub label: Option<bool>,
}

/// Pairs, and the result of each of their comparisons.
#[derive(Default)]
pub(super) struct Observations {
    pub pairs: Vec<Observation>,
    results: Vec<(usize, ComparisonResult)>,
}

impl Observations {
    pub fn results(&self, pair: &Observation) -> &[(usize, ComparisonResult)] {
        &self.results[pair.results.clone()]
    }

    /// Each hypothesis's odds for a pair.
    #[inline]
    pub fn odds(&self, pair: &Observation, weights: &Weights) -> Hypotheses {
        let read = |ratios, (comparison, result): &(usize, ComparisonResult)| {
            multiply(ratios, weights.ratios(*comparison, result))
        };
        weights.odds(self.results(pair).iter().fold(weights.start(pair.shape), read))
    }

    fn observe(&mut self, scorer: &Scorer, table: &Table, rows: (u32, u32), weight: f64, label: Option<bool>) {
        let pair = scorer.pair(table.row(rows.0), table.row(rows.1));
        let start = self.results.len();
        let (comparators, filled_columns) = (scorer.comparators(), pair.find_filled_columns());
        let indexes = iter_set_bits(collect_bits(comparators, |comparator| comparator.applies_to(filled_columns)));
        self.results.extend(indexes.filter_map(|index| Some((index, comparators[index].compare_values(&pair)?.0))));
        self.pairs.push(Observation {
            results: start..self.results.len(),
            shape: pair.shape(),
            disagreement_count: 0,
            weight,
            label,
        });
    }

    /// Drops the last pair if it is clearly two strangers. Returns the chance that it is one person.
    fn retain_if_related(&mut self, weights: &Weights) -> f64 {
        let Some(pair) = self.pairs.last() else { return 0.0 };
        let odds = self.odds(pair, weights);
        if odds.iter().sum::<f64>() < NEGLIGIBLE_ODDS {
            self.results.truncate(pair.results.start);
            self.pairs.pop();
        }
        odds[0] / (odds[0] + sum_rival_odds(odds))
    }

    /// `masks` has, for each comparison, one bit for each level that counts as a disagreement.
    pub fn count_disagreements(&mut self, masks: &[u64]) {
        for pair in &mut self.pairs {
            let results = self.results[pair.results.clone()].iter();
            pair.disagreement_count =
                results.filter(|(index, result)| masks[*index] >> result.level & 1 == 1).count() as u8;
        }
    }

    fn append(&mut self, other: Self) {
        let shift = self.results.len();
        self.results.extend(other.results);
        let shifted =
            |pair: Observation| Observation { results: pair.results.start + shift..pair.results.end + shift, ..pair };
        self.pairs.extend(other.pairs.into_iter().map(shifted));
    }

    /// Pairs picked at random, by their index in the table's content order.
    pub fn random(scorer: &Scorer, table: &Table) -> Self {
        let rows = table.len() as u64;
        let chunks = parallel::map_ranges(RANDOM_PAIRS.min(RANDOM_PAIRS_PER_ROW * table.len()), 2048, |draws| {
            let mut chunk = Self::default();
            for draw in draws {
                let [left, right] =
                    [1, 2].map(|side| (hash::combine(hash::combine(draw as u64, side), side) % rows) as u32);
                if left != right {
                    chunk.observe(scorer, table, (left, right), 1.0, None);
                }
            }
            chunk
        });
        chunks.into_iter().fold(Self::default(), |mut all, chunk| {
            all.append(chunk);
            all
        })
    }

    /// The candidate pairs of a sample of rows, and the share of all rows in that sample.
    pub fn sample(
        scorer: &Scorer,
        distinct_records: &DistinctRecords,
        candidates: &Candidates,
        progress: &Progress,
    ) -> Result<(Self, f64)> {
        let weights = Weights::new(scorer.model());
        distinct_records.get_signatures(scorer);
        let (mut all, mut share, mut matches, mut read) = (Self::default(), 0.0_f64, 0.0, 0);
        let enough = TARGET_MATCH_COUNT.max(distinct_records.table.len() as f64 / ROWS_PER_SAMPLED_MATCH);
        while share < 1.0 && matches < enough && read < MAX_SAMPLED_PAIRS {
            let band = share..(2.0 * share).max(FIRST_SAMPLE_ROWS / distinct_records.table.len() as f64).min(1.0);
            let in_band = |&row: &u32| {
                band.contains(&((distinct_records.hashes[row as usize] >> 32) as f64 / (1_u64 << 32) as f64))
            };
            let rows: Vec<u32> = (0..distinct_records.table.len() as u32).filter(in_band).collect();
            for chunk in parallel::map(rows.chunks(ROWS_PER_TASK).collect(), |rows| {
                progress.advance(0).map(|()| Self::from_rows(scorer, &weights, distinct_records, candidates, rows))
            }) {
                let (chunk, chunk_matches, chunk_read) = chunk?;
                all.append(chunk);
                matches += chunk_matches;
                read += chunk_read;
            }
            share = band.end;
        }
        Ok((all, share))
    }

    fn from_rows(
        scorer: &Scorer,
        weights: &Weights,
        distinct_records: &DistinctRecords,
        candidates: &Candidates,
        rows: &[u32],
    ) -> (Self, f64, usize) {
        let (mut observations, mut buffer) = (Self::default(), CandidateBuffer::default());
        let (table, signatures) = (&distinct_records.table, distinct_records.get_signatures(scorer));
        let (mut pairs, mut match_count) = (Vec::new(), 0.0);
        let prefetch_signature = |row| signatures.prefetch(row);
        let get_chunk = |row: u32| row as usize / ROWS_PER_CHUNK;
        for rows in rows.chunk_by(|&a, &b| get_chunk(a) == get_chunk(b)) {
            let is_sampled = |row| rows.binary_search(&row).is_ok();
            let found = candidates.collect_pairs(get_chunk(rows[0]), is_sampled, prefetch_signature, &mut buffer);
            pairs.extend(found.iter().map(|pair| (pair.left, pair.right)));
        }
        pairs.extend(rows.iter().filter(|&&row| distinct_records.rows(row).len() > 1).map(|&row| (row, row)));
        let read_count = pairs.len();
        pairs.retain(|&(left, right)| scorer.may_be_related(signatures.get(left), signatures.get(right)));
        pairs.sort_unstable_by_key(|&(left, right)| (left, left == right, right));
        for (index, &(left, right)) in pairs.iter().enumerate() {
            table.prefetch_ahead(|distance| pairs.get(index + distance).into_iter().flat_map(|pair| [pair.0, pair.1]));
            let weight = if left == right { distinct_records.rows(left).len() as u32 - 1 } else { 1 };
            observations.observe(scorer, table, (left, right), weight.min(MAX_COPIES_COUNTED).into(), None);
            match_count += observations.retain_if_related(weights);
        }
        (observations, match_count, read_count)
    }

    /// Adds labelled pairs of frame rows, in an order that depends on their content alone.
    pub fn add_labels(&mut self, scorer: &Scorer, distinct_records: &DistinctRecords, labels: &[Label]) {
        let mut pairs: Vec<u64> = labels
            .iter()
            .map(|label| {
                let (left, right) =
                    (distinct_records.get_record_index(label.left), distinct_records.get_record_index(label.right));
                u64::from(left.min(right)) << 33 | u64::from(left.max(right)) << 1 | u64::from(label.same)
            })
            .collect();
        pairs.sort_unstable();
        for pair in pairs {
            self.observe(
                scorer,
                &distinct_records.table,
                ((pair >> 33) as u32, (pair >> 1) as u32),
                1.0,
                Some(pair & 1 == 1),
            );
        }
    }
}
