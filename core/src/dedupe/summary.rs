//! The figures of one job. They hold no patient's value.

use serde::{Deserialize, Serialize};

use super::{Link, PatientId};
use crate::model::NameLayout;
use crate::score::PairScore;
use crate::table::Quality;
use crate::util::parallel;

const MIN_BITS: f64 = -20.0;
const BIN_COUNT: usize = 100;
const LARGEST_PATIENTS_LISTED: usize = 5;

/// The figures of one job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Summary {
    /// Rows read.
    pub rows: u32,
    /// Patients found.
    pub patients: u32,
    /// Rows beyond the first of each patient. There is one link for each.
    pub duplicates: u32,
    /// Pairs of patients that wait for review.
    pub reviews: u32,
    /// Pairs of distinct rows that blocking found.
    pub candidate_pairs: u64,
    /// The row counts of the largest patients, in descending order.
    pub largest_patients: Vec<u32>,
    /// `must_link` groups whose records look like two people.
    pub must_link_conflicts: u32,
    /// How each source was found to write names. A source that gave no evidence is absent.
    pub name_layouts: Vec<NameLayout>,
    /// Each month and day that the table was found to use for estimated birth dates.
    pub estimated_days: Vec<[u8; 2]>,
    /// Why a safe model was used in place of the learned one.
    pub fallback: Option<String>,
    /// Each column that was read as evidence.
    pub quality: Quality,
    /// Each blocking pass.
    pub passes: Vec<PassSummary>,
    /// The weights of the candidate pairs that passed the prefilter, in bins of one bit.
    pub histogram: Vec<WeightBin>,
    /// The minimum weight for `possible`, `probable` and `certain`.
    pub cuts_in_bits: [f64; 3],
}

/// What one blocking pass found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PassSummary {
    /// The pass.
    pub name: String,
    /// The pairs that it found and no earlier pass did.
    pub pairs: u64,
    /// The sizes of its largest blocks, before any was split.
    pub largest_blocks: Vec<u32>,
}

/// The pairs whose weight is at least `bits` and less than one more. The outer bins take all beyond them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct WeightBin {
    /// The bin's lower edge.
    pub bits: f64,
    /// Its pairs.
    pub pairs: u64,
    /// The sum of their scores: how many of them the model expects to be one person.
    pub expected_matches: f64,
}

/// Counts of scored pairs.
pub(super) struct Counts {
    pub by_pass: Vec<u64>,
    pub histogram: Vec<WeightBin>,
}

impl Counts {
    pub fn new(passes: usize) -> Self {
        let histogram =
            (0..BIN_COUNT).map(|bin| WeightBin { bits: MIN_BITS + bin as f64, ..WeightBin::default() }).collect();
        Self { by_pass: vec![0; passes], histogram }
    }

    #[inline]
    pub fn count(&mut self, pair_score: &PairScore) {
        let bin = &mut self.histogram[((pair_score.weight - MIN_BITS) as usize).min(BIN_COUNT - 1)];
        bin.pairs += 1;
        bin.expected_matches += pair_score.score;
    }

    pub fn add(&mut self, other: &Self) {
        self.by_pass.iter_mut().zip(&other.by_pass).for_each(|(pairs, more)| *pairs += more);
        for (bin, more) in self.histogram.iter_mut().zip(&other.histogram) {
            bin.pairs += more.pairs;
            bin.expected_matches += more.expected_matches;
        }
    }
}

/// The row counts of the largest patients. A patient has one more row than it has links.
pub(super) fn find_largest_patients(patients: &[PatientId], links: &[Link]) -> Vec<u32> {
    let mut linked: Vec<PatientId> = links.iter().map(|link| patients[link.left as usize]).collect();
    parallel::sort(&mut linked);
    let mut sizes: Vec<u32> = linked.chunk_by(PatientId::eq).map(|links| links.len() as u32 + 1).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.resize(LARGEST_PATIENTS_LISTED.min(patients.len() - links.len()), 1);
    sizes
}
