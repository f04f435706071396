//! The arithmetic of hypotheses: how much likelier each makes a pair's levels than "strangers" does.
//!
//! It only multiplies and divides, in a fixed order, so every platform gets the same bits.

use crate::compare::{ComparisonResult, Shape};
use crate::model::{Comparison, Follows, Level, Model};

/// One number for each hypothesis: same person, housemate, twin, namesake.
pub(crate) type Hypotheses = [f64; 4];

/// A patient's records are far from independent, as two from an old address show: doubling them adds this many trials.
const TRIALS_PER_DOUBLING: f64 = 0.6;
const MIN_REPETITION_FACTOR: f64 = 1e-4;

/// About one person in 30 is a twin, so a stated multiple birth makes the twin hypothesis that much likelier.
const MULTIPLE_BIRTH_RATIO: f64 = 30.0;

/// The rates of one level.
#[derive(Clone, Copy)]
struct Rates {
    /// How often each hypothesis reaches the level, beyond its pairs that follow strangers.
    rate: Hypotheses,
    /// The share of each hypothesis's pairs that follow strangers.
    as_stranger: Hypotheses,
    typo_odds: f64,
    /// How often one person's records reach no better level.
    no_better: f64,
    share: Option<f64>,
}

/// A model's numbers, laid out for scoring.
pub(crate) struct Weights {
    levels: Vec<Vec<Rates>>,
    pub priors: Hypotheses,
    pub swapped_names: f64,
    namesake_suffixes: [f64; 2],
}

/// A rival's own rate at a level, and the share of its pairs that follow strangers instead.
fn get_rival_rate(comparison: &Comparison, follows: &Follows, level: usize) -> (f64, f64) {
    match follows {
        Follows::Stranger => (0.0, 1.0),
        Follows::SamePerson => (comparison.levels[level].m, 0.0),
        Follows::Partly(share) => (share * comparison.levels[level].m, 1.0 - share),
        Follows::Housemate => get_rival_rate(comparison, &comparison.housemate, level),
        Follows::Rates(rates) => (rates[level], 0.0),
    }
}

fn compute_level_rates(comparison: &Comparison) -> Vec<Rates> {
    let hypotheses = [&Follows::SamePerson, &comparison.housemate, &comparison.twin, &comparison.namesake];
    let of_level = |(index, level): (usize, &Level)| {
        let rates = hypotheses.map(|follows| get_rival_rate(comparison, follows, index));
        Rates {
            rate: rates.map(|rate| rate.0),
            as_stranger: rates.map(|rate| rate.1),
            typo_odds: level.m / comparison.levels[0].m,
            no_better: comparison.levels[index..].iter().map(|level| level.m).sum::<f64>().min(1.0),
            share: level.share,
        }
    };
    comparison.levels.iter().enumerate().map(of_level).collect()
}

impl Weights {
    pub fn new(model: &Model) -> Self {
        let priors = model.priors;
        Self {
            levels: model.comparisons.iter().map(compute_level_rates).collect(),
            priors: [priors.same_person, priors.housemate, priors.twin, priors.namesake],
            swapped_names: model.swapped_names,
            namesake_suffixes: model.namesake_suffixes,
        }
    }

    /// The u that a result is weighed against.
    pub fn u(&self, comparison: usize, result: &ComparisonResult) -> f64 {
        result.get_u(self.levels[comparison][usize::from(result.level)].typo_odds)
    }

    /// Each hypothesis's likelihood ratio for one result.
    #[inline(always)]
    pub fn ratios(&self, comparison: usize, result: &ComparisonResult) -> Hypotheses {
        let rates = &self.levels[comparison][usize::from(result.level)];
        let per_u = 1.0 / result.get_u(rates.typo_odds);
        let ratios: Hypotheses =
            std::array::from_fn(|hypothesis| rates.rate[hypothesis] * per_u + rates.as_stranger[hypothesis]);
        match rates.share {
            Some(share) => ratios.map(|ratio| libm::pow(ratio, share)),
            None => ratios,
        }
    }

    /// For each hypothesis, the probability that this result came from the part of it that follows one person.
    pub fn get_following_shares(&self, comparison: usize, result: &ComparisonResult) -> Hypotheses {
        let rates = &self.levels[comparison][usize::from(result.level)];
        let u = result.get_u(rates.typo_odds);
        std::array::from_fn(|index| {
            rates.rate[index] / (rates.rate[index] + rates.as_stranger[index] * u).max(f64::MIN_POSITIVE)
        })
    }

    /// How much less likely it is that one person's records reach no better level in several trials than in one.
    pub fn get_repeated_trial_ratio(&self, comparison: usize, result: &ComparisonResult, trial_count: usize) -> f64 {
        let no_better = self.levels[comparison][usize::from(result.level)].no_better;
        libm::pow(no_better, TRIALS_PER_DOUBLING * libm::log2(trial_count as f64)).max(MIN_REPETITION_FACTOR)
    }

    /// The ratios of a pair before any field is read.
    #[inline]
    pub fn start(&self, shape: Shape) -> Hypotheses {
        let order = if shape.swapped { self.swapped_names } else { 1.0 };
        let twin = if shape.is_multiple_birth { MULTIPLE_BIRTH_RATIO } else { 1.0 };
        [order, order, order * twin, order * self.namesake_suffixes[usize::from(shape.has_suffix)]]
    }

    /// Each hypothesis's odds against "strangers".
    #[inline]
    pub fn odds(&self, ratios: Hypotheses) -> Hypotheses {
        multiply(ratios, self.priors)
    }
}

#[inline]
pub(crate) fn multiply(a: Hypotheses, b: Hypotheses) -> Hypotheses {
    std::array::from_fn(|hypothesis| a[hypothesis] * b[hypothesis])
}

/// The odds of all the ways to be two people, strangers counting one.
#[inline]
pub(crate) fn sum_rival_odds(odds: Hypotheses) -> f64 {
    1.0 + odds[1] + odds[2] + odds[3]
}
