//! Rates that the user fixes.

use serde::{Deserialize, Serialize};

use super::fit::clamp_probability;
use crate::model::Model;
use crate::util::error::{Error, ErrorKind, Result};

/// An m or u that training must not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The comparison's field.
    pub field: String,
    /// The level's label; the first level if absent.
    #[serde(default)]
    pub level: Option<String>,
    /// The m to keep.
    #[serde(default)]
    pub m: Option<f64>,
    /// The u to keep. The level then no longer follows value frequencies.
    #[serde(default)]
    pub u: Option<f64>,
}

/// Pins, with the comparison and level that each names.
pub(super) struct Pins<'a>(Vec<(usize, usize, &'a Pin)>);

impl<'a> Pins<'a> {
    pub fn new(model: &Model, pins: &'a [Pin]) -> Result<Self> {
        let index = |pin: &'a Pin| {
            let refuse = |problem: &str| {
                Error::new(ErrorKind::InvalidModel, format!("the pin for {} {problem}", pin.field)).in_field(&pin.field)
            };
            let comparison = model.comparisons.iter().position(|comparison| comparison.field == pin.field);
            let comparison = comparison.ok_or_else(|| refuse("names a field that the model does not compare"))?;
            let levels = &model.comparisons[comparison].levels;
            let level =
                pin.level.as_ref().map_or(Some(0), |label| levels.iter().position(|level| level.label == *label));
            let labels = || levels.iter().map(|level| level.label.as_str()).collect::<Vec<_>>().join("; ");
            let level = level.ok_or_else(|| refuse(&format!("names none of its levels: {}", labels())))?;
            if [pin.m, pin.u].into_iter().flatten().any(|rate| clamp_probability(rate) != rate) {
                return Err(refuse("must give rates above 0 and below 1"));
            }
            Ok((comparison, level, pin))
        };
        pins.iter().map(index).collect::<Result<_>>().map(Self)
    }

    pub fn holds(&self, comparison: usize, level: usize) -> bool {
        self.0.iter().any(|pin| (pin.0, pin.1) == (comparison, level))
    }

    /// Sets the pinned rates. The other levels share what is left of m.
    pub fn apply(&self, model: &mut Model) {
        for &(comparison, level, pin) in &self.0 {
            let levels = &mut model.comparisons[comparison].levels;
            if let Some(m) = pin.m {
                let is_pinned =
                    |other: usize| self.0.iter().any(|pin| (pin.0, pin.1) == (comparison, other) && pin.2.m.is_some());
                levels[level].m = m;
                let sum = |pinned: bool| {
                    (0..levels.len())
                        .filter(|&other| is_pinned(other) == pinned)
                        .map(|other| levels[other].m)
                        .sum::<f64>()
                };
                let scale = (1.0 - sum(true)) / sum(false);
                for other in (0..levels.len()).filter(|&other| !is_pinned(other)) {
                    levels[other].m = clamp_probability(levels[other].m * scale);
                }
            }
            if let Some(u) = pin.u {
                let level = &mut levels[level];
                (level.u, level.by_frequency, level.variants) = (u, false, None);
            }
        }
    }
}
