//! Overriding a model's thresholds for one job.

use serde::Deserialize;

use crate::model::{Model, Thresholds, Unit};
use crate::score::Scorer;
use crate::util::error::{Error, ErrorKind, Result};

/// Thresholds that replace the model's. An absent one keeps the model's value.
///
/// The keys of a model's own thresholds are accepted too, so that those that `evaluate` chose can be passed on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(default, deny_unknown_fields)]
pub struct ThresholdOptions {
    /// The minimum for a link.
    #[serde(alias = "certain")]
    pub link: Option<f64>,
    /// The minimum for the grade `probable`.
    pub probable: Option<f64>,
    /// The minimum for review.
    #[serde(alias = "possible")]
    pub review: Option<f64>,
    /// The unit of the values: `score` by default.
    pub unit: Option<Unit>,
}

impl ThresholdOptions {
    /// The scorer with these thresholds.
    pub fn apply(&self, scorer: &Scorer) -> Result<Scorer> {
        if self.link.or(self.probable).or(self.review).is_none() {
            return Ok(scorer.clone());
        }
        let unit = self.unit.unwrap_or(Unit::Score);
        let [possible, probable, certain] = convert_thresholds(scorer.model(), unit);
        let certain = self.link.unwrap_or(certain);
        let possible = self.review.unwrap_or(possible.min(certain));
        let probable = self.probable.unwrap_or(probable.min(certain).max(possible));
        let thresholds = Thresholds { unit, certain, probable, possible };
        Scorer::new(Model { thresholds, ..scorer.model().clone() }).map_err(|_| {
            let range = if unit == Unit::Score { "0 < review <= link <= 1" } else { "-500 <= review <= link <= 500" };
            let message = format!("`thresholds` must satisfy {range}, but link is {certain} and review is {possible}.");
            Error::new(ErrorKind::InvalidInput, message).in_field("thresholds")
        })
    }
}

/// The model's thresholds for `possible`, `probable` and `certain`, in `unit`.
pub(super) fn convert_thresholds(model: &Model, unit: Unit) -> [f64; 3] {
    let (thresholds, prior) = (model.thresholds, model.priors.same_person);
    [thresholds.possible, thresholds.probable, thresholds.certain].map(|value| match (thresholds.unit, unit) {
        (Unit::Score, Unit::Bits) => libm::log2(value / (1.0 - value).max(f64::EPSILON) / prior),
        (Unit::Bits, Unit::Score) => 1.0 / (1.0 + libm::exp2(-value) / prior),
        _ => value,
    })
}
