//! The figures of an evaluation. They hold no patient's value, so they can be saved and shared.

use serde::{Deserialize, Serialize};

use super::truth::Pairs;
use crate::model::{Action, Thresholds};

/// How well a job did, counted over pairs of rows whose truth is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Evaluation {
    /// The fingerprint of the model that was used.
    pub model: String,
    /// Its thresholds.
    pub thresholds: Thresholds,
    /// The job's rows.
    pub rows: u32,
    /// Pairs that are known to be one person.
    pub true_pairs: u64,
    /// The pairs inside the job's patients.
    pub links: Accuracy,
    /// For the labels of a sample, the 95% interval of their precision.
    pub precision_interval: Option<[f64; 2]>,
    /// For the labels of a sample, the 95% interval of their recall.
    pub recall_interval: Option<[f64; 2]>,
    /// Those, and the pairs between two patients who wait for review.
    pub with_review: Accuracy,
    /// The patients once a reviewer who is always right has worked the whole list.
    pub after_review: Accuracy,
    /// The length of the review list.
    pub reviews: u32,
    /// That length for every hundred rows.
    pub reviews_per_100_rows: f64,
    /// The share of true pairs that some blocking pass found.
    pub blocking_recall: f64,
    /// Each blocking pass.
    pub passes: Vec<PassAccuracy>,
    /// Each deterministic rule.
    pub rules: Vec<RuleAccuracy>,
    /// What each threshold would link, lowest first: scored pairs by themselves, before patients are formed.
    pub curve: Vec<CurvePoint>,
    /// The thresholds for the target precision or review budget, if one was given.
    pub chosen_thresholds: Option<Thresholds>,
    /// Each minimum that was missed, in plain words.
    pub shortfalls: Vec<String>,
}

/// Precision and recall over pairs. With no pairs found, precision is 1; with none to find, recall is 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Accuracy {
    /// The share of found pairs that are one person.
    pub precision: f64,
    /// The share of true pairs that were found.
    pub recall: f64,
    /// Their harmonic mean.
    pub f1: f64,
    /// Found pairs that are one person.
    pub true_links: u64,
    /// Found pairs that are two people.
    pub false_links: u64,
    /// True pairs that were not found.
    pub missed: u64,
}

impl Accuracy {
    pub(super) fn new(found: Pairs, true_pairs: u64) -> Self {
        Self {
            precision: compute_share(found.same, found.total()),
            recall: compute_share(found.same, true_pairs),
            f1: compute_share(2 * found.same, found.total() + true_pairs),
            true_links: found.same,
            false_links: found.different,
            missed: true_pairs - found.same,
        }
    }
}

pub(super) fn compute_share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 1.0 } else { part as f64 / whole as f64 }
}

/// What one blocking pass is worth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PassAccuracy {
    /// The pass.
    pub name: String,
    /// The true pairs that it found and no earlier pass did. Identical rows need no pass.
    pub true_pairs: u64,
}

/// How often one rule was wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RuleAccuracy {
    /// The rule.
    pub name: String,
    /// What it does.
    pub action: Action,
    /// The pairs that it decided. A pair that a conflict held back is not among them.
    pub pairs: u64,
    /// Its false links; for a rule that rejects, the true pairs that it rejected.
    pub wrong: u64,
}

/// The pairs that would be certain at one threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct CurvePoint {
    /// The threshold as a weight.
    pub bits: f64,
    /// The threshold as a score.
    pub score: f64,
    /// The pairs at or above it, and those that rules link.
    pub pairs: u64,
    /// The share of them that are one person.
    pub precision: f64,
    /// The share of all true pairs that are among them.
    pub recall: f64,
}
