//! A stratified sample of pairs to label, and the weights and intervals that its labels get.

use serde::{Deserialize, Serialize};

use super::unlinked::find_patient_pairs;
use crate::dedupe::{Dedupe, Members};
use crate::train::Label;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash;
use crate::util::progress::Progress;

/// The strata, each with its minimum score. Linked pairs take the score of their patient's weakest link.
const LINKED_STRATA: [(&str, f64); 3] =
    [("linked, high score", 0.9999), ("linked, medium score", 0.99), ("linked, low score", 0.0)];
const UNLINKED_STRATA: [(&str, f64); 3] =
    [("not linked, high score", 0.5), ("not linked, medium score", 0.02), ("not linked, low score", 0.0)];
const STRATUM_COUNT: usize = LINKED_STRATA.len() + UNLINKED_STRATA.len();

/// The minimum sample size: two pairs for each stratum.
pub const MIN_SAMPLE_SIZE: u32 = 2 * STRATUM_COUNT as u32;

/// The standard normal quantile of a 95% interval.
pub(super) const Z_95: f64 = 1.96;

/// A pair of rows that was drawn for labelling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SampledPair {
    /// A row; in a link, of the first table.
    pub left: u32,
    /// Another row.
    pub right: u32,
    /// The score of the two rows.
    pub score: f64,
    /// The stratum's name.
    pub stratum: &'static str,
    /// The number of pairs in the stratum.
    pub stratum_pairs: u64,
    /// The number of pairs in all strata, by which a stratum without labels is noticed.
    pub total_pairs: u64,
}

/// The stratum that a labelled pair was drawn from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub struct Stratum {
    /// Its name.
    pub stratum: String,
    /// Its number of pairs.
    pub stratum_pairs: u64,
    /// The number of pairs in all strata.
    pub total_pairs: u64,
}

/// The pairs inside one patient, or between two.
struct Block {
    patients: [u32; 2],
    pair_count: u64,
    score: f64,
}

impl Dedupe {
    /// Draws `size` pairs from the linked pairs and the pairs between patients that were scored, in shuffled order.
    ///
    /// Strata get equal shares, so the doubtful pairs are oversampled. The same job and `seed` give the same sample.
    pub fn sample_pairs(&self, size: u32, seed: u64, progress: &Progress) -> Result<Vec<SampledPair>> {
        if size < MIN_SAMPLE_SIZE {
            let message = format!("`n` must be at least {MIN_SAMPLE_SIZE}: two pairs for each stratum.");
            return Err(Error::new(ErrorKind::InvalidInput, message).in_field("n"));
        }
        let members = Members::new(self);
        let strata = self.build_strata(&members, progress)?;
        let pair_counts = strata.each_ref().map(|blocks| blocks.iter().map(|block| block.pair_count).sum::<u64>());
        let total_pairs = pair_counts.iter().sum();
        let names = LINKED_STRATA.iter().chain(&UNLINKED_STRATA).map(|stratum| stratum.0);
        let mut sample = Vec::new();
        for (index, (stratum, draw_count)) in names.zip(allocate_draws(pair_counts, size.into())).enumerate() {
            let stratum_pairs = pair_counts[index];
            let (mut block, mut block_start) = (0, 0);
            for draw in 0..draw_count {
                // One random pair from each of `draw_count` equal ranges.
                let get_bound = |draw| (u128::from(draw) * u128::from(stratum_pairs) / u128::from(draw_count)) as u64;
                let random = hash::hash_bytes([seed, index as u64, draw].map(u64::to_le_bytes).as_flattened());
                let position = get_bound(draw) + random % (get_bound(draw + 1) - get_bound(draw));
                while position >= block_start + strata[index][block].pair_count {
                    (block, block_start) = (block + 1, block_start + strata[index][block].pair_count);
                }
                let (left, right) = members.get_row_pair(strata[index][block].patients, position - block_start);
                let score = self.scorer.score(self.row(left), self.row(right)).score;
                sample.push((
                    random.swap_bytes(),
                    SampledPair { left, right, score, stratum, stratum_pairs, total_pairs },
                ));
            }
        }
        sample.sort_by_key(|pair| pair.0);
        Ok(sample.into_iter().map(|pair| pair.1).collect())
    }

    fn build_strata(&self, members: &Members<'_>, progress: &Progress) -> Result<[Vec<Block>; STRATUM_COUNT]> {
        let mut min_scores = vec![1.0_f64; members.patient_count()];
        for link in &self.links {
            let min_score = &mut min_scores[members.get_patient(link.left) as usize];
            *min_score = min_score.min(link.score);
        }
        let mut strata: [Vec<Block>; STRATUM_COUNT] = Default::default();
        let mut add_block = |bounds: &[(&str, f64)], offset: usize, block: Block| {
            if block.pair_count > 0 {
                strata[offset + bounds.iter().take_while(|bound| block.score < bound.1).count()].push(block);
            }
        };
        for (patient, score) in (0..).zip(min_scores) {
            add_block(
                &LINKED_STRATA,
                0,
                Block { patients: [patient; 2], pair_count: members.count_pairs(patient), score },
            );
        }
        for pair in find_patient_pairs(self, members, progress)?.unlinked {
            let block = Block { patients: pair.patients, pair_count: pair.row_pairs, score: pair.pair_score.score };
            add_block(&UNLINKED_STRATA, LINKED_STRATA.len(), block);
        }
        // Sorting spreads the draws evenly over a stratum's scores.
        strata.iter_mut().for_each(|blocks| blocks.sort_by(|a, b| a.score.total_cmp(&b.score)));
        Ok(strata)
    }
}

/// Equal shares of `size`. What a small stratum cannot use goes to the larger ones.
fn allocate_draws(pair_counts: [u64; STRATUM_COUNT], mut size: u64) -> [u64; STRATUM_COUNT] {
    let mut order: [usize; STRATUM_COUNT] = std::array::from_fn(|index| index);
    order.sort_by_key(|&index| pair_counts[index]);
    let mut draw_counts = [0; STRATUM_COUNT];
    for (position, index) in order.into_iter().enumerate() {
        draw_counts[index] = pair_counts[index].min(size / (STRATUM_COUNT - position) as u64);
        size -= draw_counts[index];
    }
    draw_counts
}

/// The labels of a sample, grouped by stratum.
pub(super) struct LabelledSample<'a>(Vec<Vec<&'a (Label, Stratum)>>);

impl<'a> LabelledSample<'a> {
    pub fn new(labels: &'a [(Label, Stratum)]) -> Result<Self> {
        let mut sorted: Vec<_> = labels.iter().collect();
        sorted.sort_by(|a, b| a.1.cmp(&b.1));
        let strata: Vec<Vec<_>> = sorted.chunk_by(|a, b| a.1 == b.1).map(<[_]>::to_vec).collect();
        let covered = strata.iter().fold(0_u64, |sum, labels| sum.saturating_add(labels[0].1.stratum_pairs));
        if covered > u64::from(u32::MAX).pow(2) / 4 || labels.iter().any(|label| label.1.total_pairs != covered) {
            let message = "The labels do not cover exactly the strata of one sample. Decide at least one pair of every \
                stratum, and leave `stratum`, `stratum_pairs` and `total_pairs` unchanged.";
            return Err(Error::new(ErrorKind::TooLittleData, message).in_field("truth"));
        }
        Ok(Self(strata))
    }

    /// Each label with the number of pairs that it stands for. A stratum's weights sum to its size.
    pub fn iter_weighted(&self) -> impl Iterator<Item = (Label, u64)> {
        self.0.iter().flat_map(|labels| {
            let (pair_count, label_count) = (labels[0].1.stratum_pairs, labels.len() as u64);
            (0..).zip(labels).map(move |(index, label)| (label.0, (pair_count + index) / label_count))
        })
    }

    /// The 95% interval of `ratio`, by the delta method.
    ///
    /// `classify(label, is_same)` says whether a pair is in the numerator, or `None` if it is not in the denominator.
    pub fn compute_interval(&self, ratio: f64, classify: impl Fn(&Label, bool) -> Option<bool>) -> [f64; 2] {
        let (mut variance, mut denominator) = (0.0, 0.0);
        for labels in &self.0 {
            let (size, count) = (labels[0].1.stratum_pairs as f64, labels.len() as f64);
            let get_residual =
                |label: &Label, is_same| classify(label, is_same).map_or(0.0, |hit| f64::from(hit) - ratio);
            // One pseudo-label of each kind keeps a stratum whose labels all agree from claiming no variance.
            let pseudo_labels = [false, true].map(|is_same| get_residual(&labels[0].0, is_same));
            let residuals = labels.iter().map(|label| get_residual(&label.0, label.0.same)).chain(pseudo_labels);
            let (sum, squares) = residuals.fold((0.0, 0.0), |(sum, squares), it| (sum + it, squares + it * it));
            let sample_variance = (squares - sum * sum / (count + 2.0)) / (count + 1.0);
            variance += size * (size - count).max(0.0) * sample_variance / count;
            denominator += size / count * labels.iter().filter_map(|it| classify(&it.0, it.0.same)).count() as f64;
        }
        let margin = if denominator > 0.0 { Z_95 * variance.max(0.0).sqrt() / denominator } else { 1.0 };
        [(ratio - margin).max(0.0), (ratio + margin).min(1.0)]
    }
}
