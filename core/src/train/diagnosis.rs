//! Detecting a fit in which "same person" has absorbed a class of pairs that no hypothesis describes.

use super::fit::{Counts, MAX_DISAGREEMENT, get_disagreement_levels};
use crate::model::Model;

/// One person's records seldom differ outright in two of these at once. Relatives and namesakes do.
const IDENTITY_FIELDS: [&str; 3] = ["given", "family", "birth_date"];

/// Too few matching pairs for their rates to show anything.
const MIN_MATCHING_PAIRS: f64 = 100.0;

/// The maximum share of matching pairs that may differ outright in two identity fields.
const MAX_DOUBLE_DISAGREEMENT: f64 = 0.06;

/// Returns why the fit cannot be trusted, if it cannot. `counts` are the pairs that the fit assigned to each level.
pub(super) fn diagnose_fit(start: &Model, counts: &Counts) -> Option<String> {
    let get_disagreement = |field: &'static str| {
        let index = start.comparisons.iter().position(|comparison| comparison.field == field)?;
        let total = Some(counts.total(index, 0)).filter(|&total| total >= MIN_MATCHING_PAIRS)?;
        let levels = get_disagreement_levels(&start.comparisons[index]);
        Some((field, levels.map(|level| counts.levels[index][level][0]).sum::<f64>() / total))
    };
    let capped: Vec<_> =
        IDENTITY_FIELDS.into_iter().filter_map(get_disagreement).filter(|&(_, rate)| rate > MAX_DISAGREEMENT).collect();
    let double_rate = counts.double_disagreements / counts.pairs[0].max(MIN_MATCHING_PAIRS);
    // Real data often replaces one of these fields, but a class that fills two caps is not one person.
    if capped.len() > 1 {
        let rates: Vec<String> =
            capped.iter().map(|(field, rate)| format!("{field} in {:.0}%", 100.0 * rate)).collect();
        return Some(format!("the pairs that training took for one person differ in {} of cases", rates.join(" and ")));
    }
    (double_rate > MAX_DOUBLE_DISAGREEMENT).then(|| {
        let share = 100.0 * double_rate;
        format!("{share:.0}% of the pairs that training took for one person differ in two of first name, last name and birth date")
    })
}

/// For each comparison, one bit for each level at which an identity field differs outright.
pub(super) fn get_identity_disagreements(start: &Model) -> Vec<u64> {
    let get_mask = |comparison: &crate::model::Comparison| match IDENTITY_FIELDS.contains(&comparison.field.as_str()) {
        true => get_disagreement_levels(comparison).fold(0, |mask, level| mask | 1 << level),
        false => 0,
    };
    start.comparisons.iter().map(get_mask).collect()
}
