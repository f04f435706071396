//! Why a pair scored as it did, in lines that add up and show no whole value.

use serde::{Deserialize, Serialize};

use super::weights::{multiply, sum_rival_odds};
use super::{Conflict, Grade, PairScore, Rival, Scorer, reason};
use crate::compare::{Pair, ResultWithValues, jaro_winkler};
use crate::model::{Test, Thresholds};
use crate::table::{Row, Value};
use crate::text::mask::mask;

/// The field of the evidence line for the rival hypotheses.
pub const RIVALS_FIELD: &str = "rivals";

/// The decision about a pair, with its evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Match {
    /// The evidence for one person, in bits: the sum of the lines of `evidence`.
    pub weight: f64,
    /// The probability of one person.
    pub score: f64,
    /// The grade, after rules and conflicts.
    pub grade: Grade,
    /// What decided: `score`, or a rule's name. A batch also uses `patient` and `decision`.
    pub method: String,
    /// One line for each field that both records have, then one for the rival hypotheses if the model has any.
    pub evidence: Vec<Evidence>,
    /// What holds the pair at review.
    pub conflicts: Vec<Conflict>,
    /// The rival hypothesis, if one is a serious alternative.
    pub rival: Option<Rival>,
    /// What agrees and what does not, in plain words.
    pub reason: String,
    /// The blocking pass that finds the pair, if any does.
    pub pass: Option<String>,
    /// The thresholds in force.
    pub thresholds: Thresholds,
    /// The model's fingerprint.
    pub model: String,
}

/// What one field adds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Evidence {
    /// The field; `name_order` for names in each other's fields; `rivals` for the last line.
    pub field: String,
    /// The test that the values passed, or `else`.
    pub comparator: String,
    /// The level reached, in plain words.
    pub level: String,
    /// The Jaro-Winkler similarity, where the comparison has such a test.
    pub reading: Option<f64>,
    /// The bits added.
    pub bits: f64,
    /// The u that was used.
    pub u: Option<f64>,
    /// The left value, masked.
    pub left: String,
    /// The right value, masked.
    pub right: String,
}

impl Evidence {
    fn without_values(field: &str, level: &str, bits: f64) -> Self {
        Self { field: field.to_owned(), comparator: field.to_owned(), level: level.to_owned(), bits, ..Self::default() }
    }
}

impl Scorer {
    /// Scores a pair and says why.
    pub fn explain(&self, left: Row<'_>, right: Row<'_>) -> Match {
        self.explain_pair(&self.pair(left, right), self.score(left, right))
    }

    pub(crate) fn explain_pair(&self, pair: &Pair<'_>, pair_score: PairScore) -> Match {
        let (model, weights) = (self.model(), &self.0.weights);
        let mut ratios = weights.start(pair.shape());
        let (mut evidence, mut outcomes) = (Vec::with_capacity(12), Vec::with_capacity(12));
        if pair.is_swapped() {
            evidence.push(Evidence::without_values(
                "name_order",
                "first and last name in each other's fields",
                libm::log2(ratios[0]),
            ));
        }
        for (index, comparator) in self.0.comparators.iter().enumerate() {
            if let Some(found) = comparator.compare(pair) {
                let of_field = self.ratios(pair, index, &found.0);
                ratios = multiply(ratios, of_field);
                evidence.push(self.create_field_evidence(index, &found, of_field[0]));
                if found.1.is_some() {
                    outcomes.push((&model.comparisons[index], usize::from(found.0.level), of_field[0]));
                }
            }
        }
        if weights.priors[1..].iter().any(|&prior| prior > 0.0) {
            let bits = 0.0 - libm::log2(sum_rival_odds(weights.odds(ratios)));
            // The line only ever subtracts, so its words must say why whenever it does.
            let default_level =
                if bits < -1.0 { "a relative could share these details too" } else { "no relative fits" };
            let level = pair_score.rival.map_or(default_level, Rival::describe);
            evidence.push(Evidence::without_values(RIVALS_FIELD, level, bits));
        }
        Match {
            weight: pair_score.weight,
            score: pair_score.score,
            grade: pair_score.grade,
            method: self.method_name(pair_score.rule).to_owned(),
            evidence,
            conflicts: pair_score.conflicts.iter().collect(),
            rival: pair_score.rival,
            reason: reason::format_reason(&outcomes, &pair_score),
            pass: self.first_shared_pass(pair.left, pair.right).map(str::to_owned),
            thresholds: model.thresholds,
            model: self.fingerprint().to_owned(),
        }
    }

    fn create_field_evidence(&self, index: usize, (result, values): &ResultWithValues<'_>, ratio: f64) -> Evidence {
        let comparison = &self.model().comparisons[index];
        let level = &comparison.levels[usize::from(result.level)];
        let test = level.when.first().or(level.also.first().map(|also| &also.test));
        let mut tests = comparison.levels.iter().flat_map(|level| &level.when);
        let similarity =
            |(a, b): (Value<'_>, Value<'_>)| if a.same_as(b) { 1.0 } else { jaro_winkler(a.text(), b.text()) };
        let masked = |value: Value<'_>| mask(value.text().trim_end_matches('?'));
        let label = match values {
            None => "missing".to_owned(),
            Some((a, b)) if test == Some(&Test::Consistent) && !(a.is_whole() && b.is_whole()) => {
                format!("{}, as far as given", level.label)
            }
            Some(_) => level.label.clone(),
        };
        Evidence {
            field: comparison.field.clone(),
            comparator: test.map_or("else", |test| test.name()).to_owned(),
            level: label,
            reading: values.filter(|_| tests.any(|test| matches!(test, Test::JaroWinkler(_)))).map(similarity),
            bits: libm::log2(ratio),
            u: Some(self.0.weights.u(index, result)),
            left: values.map_or_else(String::new, |(a, _)| masked(a)),
            right: values.map_or_else(String::new, |(_, b)| masked(b)),
        }
    }
}
