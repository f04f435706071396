//! Estimating precision and recall from the model's probabilities, without labels.

use serde::{Deserialize, Serialize};

use super::sample::Z_95;
use super::unlinked::{PatientPairs, UnlinkedPair, find_patient_pairs};
use crate::cluster::Method;
use crate::dedupe::{Dedupe, Members};
use crate::model::Conflict;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The intervals allow every probability to be wrong by this many bits in the same direction.
const CALIBRATION_ERROR_BITS: f64 = 2.0;

/// A link has also passed the conflict and ambiguity checks, which its score does not count.
const LINK_CHECK_BITS: f64 = 1.0;

/// Unscored true pairs for each one that is extrapolated: the estimate, then its bounds. A record has several chances
/// to be paired with its patient, so the factor is below 1. It was calibrated on the labelled benchmark sets.
const UNSCORED_FACTORS: [f64; 3] = [2.0 / 3.0, 0.1, 1.5];

/// Shrinks the share of unscored pairs towards zero when few pairs show it.
const PSEUDOCOUNT: f64 = 20.0;

const LIMITATIONS: [&str; 2] = [
    "The estimate rests on the model's own probabilities, so it cannot see errors that the model is sure of.",
    "It cannot see true pairs that blocking never found: their number is extrapolated from patients with three or \
     more rows, and taken as zero without any.",
];

/// Estimated accuracy over pairs of rows. It holds no patient's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct QualityEstimate {
    /// The expected share of linked pairs that are one person.
    pub precision: f64,
    /// Its lower and upper bound.
    pub precision_interval: [f64; 2],
    /// The expected share of true pairs that were linked.
    pub recall: f64,
    /// Its lower and upper bound.
    pub recall_interval: [f64; 2],
    /// The pairs of rows inside patients.
    pub linked_pairs: u64,
    /// The expected number of them that are two people.
    pub false_pairs: f64,
    /// The expected number of true pairs that were not linked.
    pub missed_pairs: f64,
    /// What the estimate cannot see.
    pub limitations: Vec<String>,
}

impl Dedupe {
    /// Estimates the precision and recall of the job's patients.
    pub fn estimate_quality(&self, progress: &Progress) -> Result<QualityEstimate> {
        let members = Members::new(self);
        let PatientPairs { unlinked, scored_linked_pairs } = find_patient_pairs(self, &members, progress)?;
        let linked_pairs: u64 = (0..members.patient_count() as u32).map(|patient| members.count_pairs(patient)).sum();
        let (linked, unscored_odds) =
            (linked_pairs as f64, self.estimate_unscored_odds(linked_pairs, scored_linked_pairs));

        // Each array has the estimate, then its lower and upper bound.
        let shifts = [0.0, -CALIBRATION_ERROR_BITS, CALIBRATION_ERROR_BITS];
        let false_pairs = add_noise(shifts.map(|shift| linked - self.sum_true_linked_pairs(LINK_CHECK_BITS - shift)));
        let true_pairs = linked - false_pairs[0];
        let missed_pairs = add_noise([0, 1, 2].map(|index| {
            let scored = sum_missed_pairs(&unlinked, shifts[index]);
            scored + UNSCORED_FACTORS[index] * unscored_odds * (true_pairs + scored)
        }));
        let precision = false_pairs.map(|count| divide(linked - count, linked));
        let recall = missed_pairs.map(|count| divide(true_pairs, true_pairs + count));
        Ok(QualityEstimate {
            precision: precision[0],
            precision_interval: [precision[2], precision[1]],
            recall: recall[0],
            recall_interval: [recall[2], recall[1]],
            linked_pairs,
            false_pairs: false_pairs[0],
            missed_pairs: missed_pairs[0],
            limitations: LIMITATIONS.map(String::from).to_vec(),
        })
    }

    /// The odds that blocking or the prefilter drops a true pair.
    ///
    /// A pair inside a patient that is not one of its links was found through other rows, whether or not it was
    /// scored itself. Those pairs are a recapture sample.
    fn estimate_unscored_odds(&self, linked_pairs: u64, scored_linked_pairs: u64) -> f64 {
        let unscored = linked_pairs.saturating_sub(scored_linked_pairs) as f64;
        let recaptured = scored_linked_pairs.saturating_sub(self.links.len() as u64) as f64;
        // The pairs of a `must_link` group are linked even if they are unscored.
        let forced_count = self.links.iter().filter(|link| link.method == Method::MustLink).count();
        unscored / (recaptured + PSEUDOCOUNT) * (1.0 - divide(forced_count as f64, self.links.len() as f64))
    }

    /// The expected number of linked pairs whose whole path of links is correct.
    fn sum_true_linked_pairs(&self, shift: f64) -> f64 {
        // The expected number of rows below each row that are the same person, in each table.
        let get_own = |row| if self.is_in_second_table(row) { [0.0, 1.0] } else { [1.0, 0.0] };
        let mut counts: Vec<[f64; 2]> = (0..self.patients.len() as u32).map(get_own).collect();
        let mut true_pairs = 0.0;
        self.visit_links_bottom_up(|link, child, parent| {
            let link = &self.links[link];
            let is_scored = matches!(link.method, Method::Score | Method::Patient);
            let probability = if is_scored { shift_score(link.score, shift) } else { 1.0 };
            let (below, above) = (counts[child].map(|count| count * probability), counts[parent]);
            true_pairs += match self.second_table() {
                Some(_) => below[0] * above[1] + below[1] * above[0],
                None => below[0] * above[0],
            };
            counts[parent] = [above[0] + below[0], above[1] + below[1]];
        });
        true_pairs
    }
}

fn divide(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 1.0 }
}

/// Widens the bounds of an expected count by its Poisson noise.
fn add_noise(counts: [f64; 3]) -> [f64; 3] {
    let [estimate, lower, upper] = counts.map(|count| count.max(0.0));
    [estimate, (lower - Z_95 * lower.sqrt()).max(0.0), upper + Z_95 * (upper + 1.0).sqrt()]
}

/// With a negative `shift`, a pair with a conflict that implies two people counts as two people.
fn sum_missed_pairs(unlinked: &[UnlinkedPair], shift: f64) -> f64 {
    let is_counted =
        |pair: &&UnlinkedPair| shift >= 0.0 || !pair.pair_score.conflicts.iter().any(Conflict::implies_two_people);
    unlinked
        .iter()
        .filter(is_counted)
        .map(|pair| shift_score(pair.pair_score.score, shift) * pair.row_pairs as f64)
        .sum()
}

/// The probability whose odds are `bits` higher than those of `score`.
fn shift_score(score: f64, bits: f64) -> f64 {
    let scaled = score * libm::exp2(bits);
    scaled / (scaled + 1.0 - score)
}
