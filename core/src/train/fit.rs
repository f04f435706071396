//! Expectation maximisation over the hypotheses.

use super::observe::Observations;
use crate::compare::PSEUDOCOUNT_RECORDS;
use crate::model::{Comparison, Follows, MIN_PROBABILITY, Model, Priors};
use crate::score::weights::{Hypotheses, Weights, multiply, sum_rival_odds};
use crate::util::parallel;

/// Each rate is pulled toward the starting model's with the weight of this many pairs.
pub(super) const PSEUDOCOUNT_PAIRS: f64 = 20.0;

const MAX_ROUNDS: u32 = 60;
const PAIRS_PER_TASK: usize = 1024;

/// While the twins are only slowly falling, their prior is multiplied by this, and then checked for some rounds.
const TWIN_ACCELERATION_FACTOR: f64 = 0.6;
const ROUNDS_PER_ACCELERATION: u32 = 3;

/// Training has converged when a round moves fewer than this share of the pairs between hypotheses.
const CONVERGENCE_TOLERANCE: f64 = 0.001;

/// In a table with few duplicates, "one person" would otherwise drift into describing its twins or namesakes.
/// So disagreement in these fields is kept as rare as at the start for some rounds, and never gets commoner than this.
const CAPPED_FIELDS: [&str; 4] = ["given", "family", "birth_date", "sex"];
const WARM_UP_ROUNDS: u32 = 2;
pub(super) const MAX_DISAGREEMENT: f64 = 0.2;

/// The fields that define housemates, twins and namesakes. Were their rates learned, a rival could drift into
/// describing one person's records.
const DEFINING_FIELDS: [&[&str]; 3] = [
    &["given", "birth_date", "national_id"],
    &["given", "birth_date", "sex", "birth_order", "multiple_birth", "ssn", "national_id", "mrn", "identifier"],
    &["given", "birth_date", "sex", "suffix", "mrn"],
];

/// The fewest pairs that training may expect for each row: a later record may be a twin though this table has none.
const MIN_MATCHES_PER_ROW: f64 = 0.005;
const MIN_HOUSEMATES_PER_ROW: f64 = 0.02;
const MIN_TWINS_PER_ROW: f64 = 0.001;

/// Twins and namesakes are at least this share of housemates.
const MIN_TWINS_PER_HOUSEMATE: f64 = 0.007;

/// Three people in a hundred are twins. More would be another kind of pair mistaken for them.
const MAX_TWINS_PER_ROW: f64 = 0.02;

/// Only opposite-sex pairs show how many twins a table has. Without a sex column, more than this is not believed.
const TYPICAL_TWINS_PER_ROW: f64 = 0.006;

/// How many pairs of each hypothesis reached each level of each comparison.
pub(super) struct Counts {
    pub levels: Vec<Vec<Hypotheses>>,
    /// The pairs of each hypothesis among the unlabelled ones.
    pub pairs: Hypotheses,
    /// For each comparison, the pairs of each hypothesis that agree as one person's records do.
    following: Vec<Hypotheses>,
    /// The matching pairs that differ outright in two identity fields.
    pub double_disagreements: f64,
    swapped: f64,
    with_suffix: Hypotheses,
}

impl Counts {
    /// `shares` says how much of a pair goes to each hypothesis.
    pub fn from_observations(
        model: &Model,
        observations: &Observations,
        shares: impl Fn(Hypotheses, Option<bool>) -> Hypotheses + Sync,
    ) -> Self {
        let weights = Weights::new(model);
        let is_mixture: Vec<bool> = (model.comparisons.iter())
            .map(|it| [&it.housemate, &it.twin, &it.namesake].iter().any(|rival| matches!(rival, Follows::Partly(_))))
            .collect();
        let none = || {
            let levels = model.comparisons.iter().map(|comparison| vec![[0.0; 4]; comparison.levels.len()]).collect();
            let following = vec![[0.0; 4]; model.comparisons.len()];
            Self { levels, following, pairs: [0.0; 4], double_disagreements: 0.0, swapped: 0.0, with_suffix: [0.0; 4] }
        };
        let chunks = parallel::map(observations.pairs.chunks(PAIRS_PER_TASK).collect(), |pairs| {
            let mut counts = none();
            for pair in pairs {
                let shares = shares(observations.odds(pair, &weights), pair.label).map(|share| share * pair.weight);
                for (comparison, result) in observations.results(pair) {
                    add(&mut counts.levels[*comparison][usize::from(result.level)], shares);
                    if is_mixture[*comparison] {
                        let following = multiply(shares, weights.get_following_shares(*comparison, result));
                        add(&mut counts.following[*comparison], following);
                    }
                }
                if pair.label.is_none() {
                    add(&mut counts.pairs, shares);
                    counts.double_disagreements += if pair.disagreement_count > 1 { shares[0] } else { 0.0 };
                    counts.swapped += if pair.shape.swapped { shares[0] } else { 0.0 };
                    if pair.shape.has_suffix {
                        add(&mut counts.with_suffix, shares);
                    }
                }
            }
            counts
        });
        chunks.into_iter().fold(none(), Self::merge)
    }

    fn merge(mut self, other: Self) -> Self {
        self.levels.iter_mut().flatten().zip(other.levels.into_iter().flatten()).for_each(|(sum, more)| add(sum, more));
        self.following.iter_mut().zip(other.following).for_each(|(sum, more)| add(sum, more));
        add(&mut self.pairs, other.pairs);
        add(&mut self.with_suffix, other.with_suffix);
        let double_disagreements = self.double_disagreements + other.double_disagreements;
        Self { double_disagreements, swapped: self.swapped + other.swapped, ..self }
    }

    pub fn total(&self, comparison: usize, hypothesis: usize) -> f64 {
        self.levels[comparison].iter().map(|level| level[hypothesis]).sum()
    }
}

#[inline]
fn add(sum: &mut Hypotheses, more: Hypotheses) {
    *sum = std::array::from_fn(|hypothesis| sum[hypothesis] + more[hypothesis]);
}

#[inline]
fn divide(odds: Hypotheses, total: f64) -> Hypotheses {
    std::array::from_fn(|hypothesis| odds[hypothesis] / total)
}

#[inline]
fn compute_posterior(odds: Hypotheses, label: Option<bool>) -> Hypotheses {
    match label {
        Some(true) => [1.0, 0.0, 0.0, 0.0],
        Some(false) => divide([0.0, odds[1], odds[2], odds[3]], sum_rival_odds(odds)),
        None => divide(odds, odds[0] + sum_rival_odds(odds)),
    }
}

pub(super) fn clamp_probability(rate: f64) -> f64 {
    rate.clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY)
}

/// The size of the table that is trained on.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub rows: f64,
    /// The share of rows whose pairs were observed.
    pub sampled: f64,
    pub has_sex: bool,
}

impl Scale {
    /// Priors for a table with this many pairs of each hypothesis. A hypothesis that the model lacks stays out.
    pub fn priors(self, start: Priors, pairs: Hypotheses) -> Priors {
        let all_pairs = (self.rows + PSEUDOCOUNT_RECORDS) * (self.rows + PSEUDOCOUNT_RECORDS) / 2.0;
        let pseudocount = PSEUDOCOUNT_RECORDS * PSEUDOCOUNT_RECORDS / 2.0;
        let same = pairs[0].max(MIN_MATCHES_PER_ROW * self.rows);
        // Where each person has many records, each pair of relatives makes many pairs of records.
        let relatives_scale = self.rows + 2.0 * same;
        let housemates = pairs[1].max(MIN_HOUSEMATES_PER_ROW * relatives_scale);
        let min = (MIN_TWINS_PER_ROW * relatives_scale).max(MIN_TWINS_PER_HOUSEMATE * housemates);
        let max_twins = if self.has_sex { MAX_TWINS_PER_ROW } else { TYPICAL_TWINS_PER_ROW };
        let rare = |pairs: f64| pairs.min(max_twins * relatives_scale).max(min);
        let prior = |start: f64, pairs: f64| {
            if start > 0.0 { ((pairs + start * pseudocount) / all_pairs).min(1.0) } else { 0.0 }
        };
        Priors {
            same_person: prior(start.same_person, same).max(1e-15),
            housemate: prior(start.housemate, housemates),
            twin: prior(start.twin, rare(pairs[2])),
            namesake: prior(start.namesake, rare(pairs[3])),
        }
    }
}

/// Sets each u from random pairs, leaving out the few that are not strangers.
pub(super) fn fit_u(model: &mut Model, random: &Observations) {
    let counts =
        Counts::from_observations(model, random, |odds, _| [1.0 / (odds[0] + sum_rival_odds(odds)), 0.0, 0.0, 0.0]);
    for (index, comparison) in model.comparisons.iter_mut().enumerate() {
        let total = counts.total(index, 0);
        for (level, count) in comparison.levels.iter_mut().zip(&counts.levels[index]) {
            // The old u counts as one sighting, so that a level too rare to be sampled keeps it.
            let pseudocount = (1.0 / level.u).max(PSEUDOCOUNT_PAIRS);
            level.u = clamp_probability((count[0] + pseudocount * level.u) / (total + pseudocount));
        }
    }
}

/// The levels that speak against one person under `comparison`'s rates.
pub(super) fn get_disagreement_levels(comparison: &Comparison) -> impl Iterator<Item = usize> {
    (1..comparison.levels.len()).filter(|&level| comparison.levels[level].m < comparison.levels[level].u / 4.0)
}

/// Scales down the levels that speak against one person, until they sum to `max` or to what they did at the start.
fn limit_disagreement(comparison: &mut Comparison, start: &Comparison, max: f64) {
    let against = || get_disagreement_levels(start);
    let [now, at_start] = [&*comparison, start].map(|rates| against().map(|level| rates.levels[level].m).sum::<f64>());
    let max = max.max(at_start);
    if now > max {
        let mut scales = vec![(1.0 - max) / (1.0 - now).max(MIN_PROBABILITY); start.levels.len()];
        against().for_each(|level| scales[level] = max / now);
        comparison
            .levels
            .iter_mut()
            .zip(scales)
            .for_each(|(level, scale)| level.m = clamp_probability(level.m * scale));
    }
}

fn fit_rates(comparison: &mut Comparison, start: &Comparison, counts: &Counts, index: usize, warming_up: bool) {
    let rate = |hypothesis: usize, level: usize, start: f64| {
        clamp_probability(
            (counts.levels[index][level][hypothesis] + PSEUDOCOUNT_PAIRS * start)
                / (counts.total(index, hypothesis) + PSEUDOCOUNT_PAIRS),
        )
    };
    for (level, fitted) in comparison.levels.iter_mut().enumerate() {
        fitted.m = rate(0, level, start.levels[level].m);
    }
    if CAPPED_FIELDS.contains(&comparison.field.as_str()) {
        limit_disagreement(comparison, start, if warming_up { 0.0 } else { MAX_DISAGREEMENT });
    }
    let rivals = [
        (&mut comparison.housemate, &start.housemate),
        (&mut comparison.twin, &start.twin),
        (&mut comparison.namesake, &start.namesake),
    ];
    for ((hypothesis, (fitted, start)), defining_fields) in (1..).zip(rivals).zip(DEFINING_FIELDS) {
        *fitted = match start {
            _ if defining_fields.contains(&comparison.field.as_str()) => continue,
            Follows::Rates(rates) => {
                Follows::Rates(rates.iter().enumerate().map(|(level, &start)| rate(hypothesis, level, start)).collect())
            }
            Follows::Partly(share) => Follows::Partly(
                ((counts.following[index][hypothesis] + PSEUDOCOUNT_PAIRS * share)
                    / (counts.total(index, hypothesis) + PSEUDOCOUNT_PAIRS))
                    .min(1.0),
            ),
            // These follow m or the housemates' rates, which are learned.
            _ => continue,
        };
    }
    // Whatever siblings share, twins share too, and they are too few to show it.
    if let (Follows::Partly(housemate_share), Follows::Partly(twin_share)) =
        (&comparison.housemate, &mut comparison.twin)
    {
        *twin_share = twin_share.max(*housemate_share);
    }
}

/// How much oftener namesakes than one person's records lack a suffix, and have one.
fn fit_namesake_suffixes(start: [f64; 2], counts: &Counts) -> [f64; 2] {
    if counts.with_suffix[0] + counts.with_suffix[3] < 1.0 {
        // A table that records no suffixes says nothing by lacking one.
        return [1.0, start[1]];
    }
    let same = (counts.with_suffix[0] + 1.0) / (counts.pairs[0] + PSEUDOCOUNT_PAIRS);
    let namesakes = (counts.with_suffix[3] + PSEUDOCOUNT_PAIRS * (1.0 - start[0]).max(same))
        / (counts.pairs[3] + PSEUDOCOUNT_PAIRS);
    [(1.0 - namesakes) / (1.0 - same), namesakes / same].map(|factor| factor.clamp(0.1, 100.0))
}

/// Fits m, the housemates' rates and the priors. Returns the last counts and the number of rounds.
pub(super) fn fit_hypotheses(
    model: &mut Model,
    start: &Model,
    observations: &Observations,
    scale: Scale,
    constrain: impl Fn(&mut Model),
) -> (Counts, u32) {
    let (mut last, mut round, mut next_acceleration) = ([0.0; 4], 0, 0);
    loop {
        let counts = Counts::from_observations(model, observations, compute_posterior);
        for (index, comparison) in model.comparisons.iter_mut().enumerate() {
            fit_rates(comparison, &start.comparisons[index], &counts, index, round < WARM_UP_ROUNDS);
        }
        model.priors = scale.priors(start.priors, counts.pairs.map(|pairs| pairs / scale.sampled));
        if start.swapped_names > 0.0 {
            model.swapped_names = clamp_probability(
                (counts.swapped + PSEUDOCOUNT_PAIRS * start.swapped_names) / (counts.pairs[0] + PSEUDOCOUNT_PAIRS),
            );
        }
        model.namesake_suffixes = fit_namesake_suffixes(start.namesake_suffixes, &counts);
        constrain(model);
        round += 1;
        let moved: f64 = counts.pairs.iter().zip(last).map(|(now, before)| (now - before).abs()).sum();
        let is_converged =
            round > WARM_UP_ROUNDS + 1 && moved <= CONVERGENCE_TOLERANCE * counts.pairs.iter().sum::<f64>();
        // Twins and people recorded under two given names differ only in how often their sex does: that is slow to tell.
        let min_twin_prior = scale
            .priors(start.priors, [counts.pairs[0], counts.pairs[1], 0.0, 0.0].map(|pairs| pairs / scale.sampled))
            .twin;
        let sex = model.comparisons.iter().position(|comparison| comparison.field == "sex");
        let twins_falling = sex.is_some_and(|sex| counts.total(sex, 2) > counts.pairs[2] / 4.0)
            && model.priors.twin > 1.5 * min_twin_prior
            && counts.pairs[2] < last[2] * (1.0 - 2.0 * CONVERGENCE_TOLERANCE);
        if round == MAX_ROUNDS || is_converged && !twins_falling && round >= next_acceleration {
            return (counts, round);
        }
        if is_converged && twins_falling && round >= next_acceleration {
            model.priors.twin = (model.priors.twin * TWIN_ACCELERATION_FACTOR).max(min_twin_prior);
            next_acceleration = round + ROUNDS_PER_ACCELERATION;
        }
        last = counts.pairs;
    }
}

/// Sets m and u from labelled pairs alone: half a pair is added to each level of each class.
pub(super) fn fit_labels(model: &mut Model, labelled: &Observations) -> Counts {
    let counts = Counts::from_observations(model, labelled, |_, label| {
        if label == Some(true) { [1.0, 0.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0, 0.0] }
    });
    for (index, comparison) in model.comparisons.iter_mut().enumerate() {
        let (totals, levels) = ([0, 1].map(|class| counts.total(index, class)), comparison.levels.len() as f64);
        if totals.iter().all(|&total| total > 0.0) {
            for (level, count) in comparison.levels.iter_mut().zip(&counts.levels[index]) {
                [level.m, level.u] =
                    [0, 1].map(|class| clamp_probability((count[class] + 0.5) / (totals[class] + 0.5 * levels)));
            }
        }
    }
    counts
}
