//! Targets for choosing thresholds, and minimum accuracy to gate on.

use serde::{Deserialize, Serialize};

use super::candidates::CandidateFigures;
use super::figures::Accuracy;
use super::truth::TruthIndex;
use crate::cluster::Method;
use crate::dedupe::{Dedupe, Link};
use crate::model::{Thresholds, Unit};
use crate::util::error::{Error, ErrorKind, Result};

/// Added to a weight to make a threshold that leaves it out.
const THRESHOLD_EPSILON: f64 = 1e-6;

/// Thresholds to choose, and minimums that the job's links must meet. All are optional.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(default, deny_unknown_fields)]
pub struct Goals {
    /// Choose the threshold for a link so that pairs reach this precision.
    pub target_precision: Option<f64>,
    /// Choose the threshold for review so that at most this many pairs wait.
    pub review_budget: Option<u32>,
    /// The minimum precision.
    pub min_precision: Option<f64>,
    /// The minimum recall.
    pub min_recall: Option<f64>,
    /// The minimum F1.
    pub min_f1: Option<f64>,
}

impl Goals {
    pub(super) fn validate(&self) -> Result<()> {
        let shares = [self.target_precision, self.min_precision, self.min_recall, self.min_f1];
        if shares.iter().flatten().any(|share| !(0.0..=1.0).contains(share)) {
            return Err(Error::new(
                ErrorKind::InvalidInput,
                "Precision, recall and F1 are from 0 to 1, such as 0.999.",
            ));
        }
        Ok(())
    }

    pub(super) fn find_shortfalls(&self, links: &Accuracy) -> Vec<String> {
        let minimums = [
            ("precision", links.precision, self.min_precision),
            ("recall", links.recall, self.min_recall),
            ("F1", links.f1, self.min_f1),
        ];
        let shortfall = |(name, found, minimum): (&str, f64, Option<f64>)| {
            // Rounded down, so that it never reads as the minimum itself.
            let shown = crate::input::record::format_number((found * 1e6).floor() / 1e6);
            minimum
                .filter(|&minimum| found < minimum)
                .map(|minimum| format!("{name} is {shown}, below {}", crate::input::record::format_number(minimum)))
        };
        minimums.into_iter().filter_map(shortfall).collect()
    }

    pub(super) fn choose_thresholds(
        &self,
        job: &Dedupe,
        candidates: &CandidateFigures,
        truth_index: &TruthIndex,
    ) -> Result<Option<Thresholds>> {
        if self.target_precision.is_none() && self.review_budget.is_none() {
            return Ok(None);
        }
        let [mut possible, probable, mut certain] = job.summary.cuts_in_bits;
        if let Some(precision) = self.target_precision {
            certain = candidates
                .find_threshold_for_precision(precision, job.patients.len(), truth_index)
                .ok_or_else(build_unreachable_error)?;
        }
        if let Some(budget) = self.review_budget {
            possible = possible.max(find_threshold_for_budget(job, certain, budget as usize)?);
        }
        let possible = possible.min(certain);
        Ok(Some(Thresholds { unit: Unit::Bits, certain, probable: probable.max(possible).min(certain), possible }))
    }
}

fn build_unreachable_error() -> Error {
    let message = "No threshold reaches that precision on this truth. Look at the false links of the rules, and \
        at the best-scoring false pairs: they may be errors in the truth.";
    Error::new(ErrorKind::TooLittleData, message).in_field("target_precision")
}

/// The lowest threshold that keeps to a budget. Links below `certain` become reviews.
fn find_threshold_for_budget(job: &Dedupe, certain: f64, budget: usize) -> Result<f64> {
    let is_demoted = |link: &&Link| link.weight < certain && matches!(link.method, Method::Score | Method::Patient);
    let mut weights: Vec<f64> =
        job.review.iter().chain(job.links.iter().filter(is_demoted)).map(|link| link.weight).collect();
    let held = weights.iter().filter(|&&weight| weight >= certain).count();
    if held > budget {
        let message = format!(
            "{held} pairs are held for review by conflicts or by fitting two patients, and no threshold lets them go. \
             Allow at least that many."
        );
        return Err(Error::new(ErrorKind::Conflict, message).in_field("review_budget"));
    }
    if weights.len() <= budget {
        return Ok(f64::NEG_INFINITY);
    }
    Ok(*weights.select_nth_unstable_by(budget, |a, b| b.total_cmp(a)).1 + THRESHOLD_EPSILON)
}
