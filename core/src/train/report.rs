//! What training learned, and what it left as it was.

use serde::{Deserialize, Serialize};

use super::fit::{Counts, PSEUDOCOUNT_PAIRS};
use super::pins::Pins;
use crate::model::Model;

/// What training learned, and what it left as it was. It holds no patient's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct TrainingReport {
    /// The pairs that were learned from, labelled ones included.
    pub pairs: u32,
    /// How many of them were labelled.
    pub labels: u32,
    /// Rounds of expectation maximisation.
    pub rounds: u32,
    /// Why the fit was discarded for the starting model's rates, if it was.
    pub fallback: Option<String>,
    /// The estimated number of pairs of distinct rows that are one person.
    pub matching_pairs: f64,
    /// Likewise for housemates.
    pub housemate_pairs: f64,
    /// Likewise for twins.
    pub twin_pairs: f64,
    /// Likewise for namesakes.
    pub namesake_pairs: f64,
    /// Each comparison of the model.
    pub fields: Vec<FieldReport>,
}

/// What training did with one comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FieldReport {
    /// The field.
    pub field: String,
    /// Whether the data, more than the starting model, set its rates.
    pub learned: bool,
    /// If not, why.
    pub note: Option<String>,
    /// Its levels.
    pub levels: Vec<LevelReport>,
}

/// What training did with one level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LevelReport {
    /// The level's label.
    pub level: String,
    /// Its m now.
    pub m: f64,
    /// Its u now.
    pub u: f64,
    /// log2(m / u).
    pub bits: f64,
    /// The matching pairs that were seen at this level.
    pub pairs: f64,
    /// Whether a pin set m or u.
    pub pinned: bool,
}

/// `uninformative` says which comparisons were put back because agreement told nothing.
pub(super) fn fields(model: &Model, counts: &Counts, pins: &Pins<'_>, uninformative: &[bool]) -> Vec<FieldReport> {
    let report = |(index, comparison): (usize, &crate::model::Comparison)| {
        let note = match counts.total(index, 0) {
            _ if uninformative[index] => {
                Some("strangers agree on it as often as one person's records do, so it stayed at the default")
            }
            ..0.5 => Some("no matching pair was compared on it, so it stayed at the default"),
            ..PSEUDOCOUNT_PAIRS => Some("few matching pairs were compared on it, so it stayed near the default"),
            _ => None,
        };
        let levels = comparison.levels.iter().enumerate().map(|(level_index, level)| LevelReport {
            level: level.label.clone(),
            m: level.m,
            u: level.u,
            bits: libm::log2(level.m / level.u),
            pairs: counts.levels[index][level_index][0],
            pinned: pins.holds(index, level_index),
        });
        FieldReport {
            field: comparison.field.clone(),
            learned: note.is_none(),
            note: note.map(str::to_owned),
            levels: levels.collect(),
        }
    };
    model.comparisons.iter().enumerate().map(report).collect()
}
