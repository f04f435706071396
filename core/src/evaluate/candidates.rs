//! Checking blocking, rules and every possible threshold against the truth.

use super::figures::{CurvePoint, PassAccuracy, RuleAccuracy, compute_share};
use super::truth::{Pairs, TruthIndex};
use crate::dedupe::Dedupe;
use crate::model::{Action, Model};
use crate::score::PairScore;
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// No threshold is chosen below this, where a link is more likely false than true.
const MIN_CHOSEN_SCORE: f64 = 0.5;
const MIN_BITS: f64 = -10.0;
const THRESHOLDS_PER_BIT: f64 = 2.0;
const THRESHOLD_COUNT: usize = 161;

/// The candidate pairs of a job, counted by what found and what decided them.
pub(super) struct CandidateFigures {
    pub true_pairs: u64,
    pub passes: Vec<PassAccuracy>,
    pub rules: Vec<RuleAccuracy>,
    pub curve: Vec<CurvePoint>,
    /// A point of the curve, and two rows that it links and the next does not.
    links: Vec<(usize, (u32, u32))>,
}

/// The counts of some of the candidate pairs.
struct Counts {
    true_pairs: u64,
    by_pass: Vec<u64>,
    by_rule: Vec<Pairs>,
    by_threshold: [Pairs; THRESHOLD_COUNT],
    links: Vec<(usize, (u32, u32))>,
}

impl Counts {
    fn new(model: &Model) -> Self {
        Self {
            true_pairs: 0,
            by_pass: vec![0; model.blocking.passes.len()],
            by_rule: vec![Pairs::default(); model.rules.len()],
            by_threshold: [Pairs::default(); THRESHOLD_COUNT],
            links: Vec::new(),
        }
    }

    /// Counts a pair score on the pairs of a row from each of two sets.
    fn add_pairs(&mut self, model: &Model, pair_score: PairScore, pairs: Pairs, [rows, others]: [&[u32]; 2]) {
        let threshold = match pair_score.rule.map(usize::from) {
            Some(rule) if model.rules[rule].action == Action::Reject => return self.by_rule[rule] += pairs,
            _ if !pair_score.conflicts.is_empty() => return,
            Some(rule) => {
                self.by_rule[rule] += pairs;
                THRESHOLD_COUNT - 1
            }
            None if pair_score.weight < MIN_BITS => return,
            None => (((pair_score.weight - MIN_BITS) * THRESHOLDS_PER_BIT) as usize).min(THRESHOLD_COUNT - 1),
        };
        self.by_threshold[threshold] += pairs;
        if pair_score.score >= MIN_CHOSEN_SCORE || pair_score.rule.is_some() {
            let joined = if rows[0] == others[0] { others } else { &others[..1] };
            self.links.extend(joined.iter().map(|&other| (threshold, (rows[0], other))));
        }
    }

    fn merge(mut self, other: Self) -> Self {
        self.true_pairs += other.true_pairs;
        self.by_pass.iter_mut().zip(other.by_pass).for_each(|(sum, more)| *sum += more);
        self.by_rule.iter_mut().zip(other.by_rule).for_each(|(sum, more)| *sum += more);
        self.by_threshold.iter_mut().zip(other.by_threshold).for_each(|(sum, more)| *sum += more);
        self.links.extend(other.links);
        self
    }
}

impl CandidateFigures {
    pub fn new(job: &Dedupe, truth_index: &TruthIndex, all_true_pairs: u64, progress: &Progress) -> Result<Self> {
        let model = job.scorer.model();
        let count = |counts: &mut Counts, sets: [&[u32]; 2], pass: Option<u8>, pair_score: Option<PairScore>| {
            let pairs = truth_index.count_between(sets[0], sets[1]);
            counts.true_pairs += pairs.same;
            if let Some(pass) = pass {
                counts.by_pass[usize::from(pass)] += pairs.same;
            }
            if let Some(pair_score) = pair_score {
                counts.add_pairs(model, pair_score, pairs, sets);
            }
        };
        let chunks = job.fold_candidates(|| Counts::new(model), count, progress)?;
        let counts = chunks.into_iter().fold(Counts::new(model), Counts::merge);
        let passes = model.blocking.passes.iter().zip(counts.by_pass);
        let rules = model.rules.iter().zip(counts.by_rule).map(|(rule, pairs)| RuleAccuracy {
            name: rule.name.clone(),
            action: rule.action,
            pairs: pairs.total(),
            wrong: if rule.action == Action::Reject { pairs.same } else { pairs.different },
        });
        Ok(Self {
            true_pairs: counts.true_pairs,
            passes: passes.map(|(pass, true_pairs)| PassAccuracy { name: pass.name.clone(), true_pairs }).collect(),
            rules: rules.collect(),
            curve: build_curve(counts.by_threshold, model.priors.same_person, all_true_pairs),
            links: counts.links,
        })
    }

    /// The lowest threshold that reaches a precision, both pair by pair and when every link is followed into a patient.
    pub fn find_threshold_for_precision(&self, precision: f64, rows: usize, truth_index: &TruthIndex) -> Option<f64> {
        let holds_when_chained = |threshold: usize| {
            let mut sets = UnionFind::new(rows);
            for &(_, (left, right)) in self.links.iter().filter(|link| link.0 >= threshold) {
                sets.join(left, right);
            }
            let patients: Vec<u32> = (0..rows as u32).map(|row| sets.find(row)).collect();
            let pairs = truth_index.count_within(&|row| patients[row as usize]);
            compute_share(pairs.same, pairs.total()) >= precision
        };
        let holds =
            |point: &CurvePoint| point.score >= MIN_CHOSEN_SCORE && point.pairs > 0 && point.precision >= precision;
        self.curve
            .iter()
            .enumerate()
            .find(|(threshold, point)| holds(point) && holds_when_chained(*threshold))
            .map(|threshold| threshold.1.bits)
    }
}

fn build_curve(mut by_threshold: [Pairs; THRESHOLD_COUNT], prior: f64, true_pairs: u64) -> Vec<CurvePoint> {
    for threshold in (1..THRESHOLD_COUNT).rev() {
        let above = by_threshold[threshold];
        by_threshold[threshold - 1] += above;
    }
    let point = |(threshold, pairs): (usize, &Pairs)| {
        let bits = MIN_BITS + threshold as f64 / THRESHOLDS_PER_BIT;
        let odds = prior * libm::exp2(bits);
        let (precision, recall) = (compute_share(pairs.same, pairs.total()), compute_share(pairs.same, true_pairs));
        CurvePoint { bits, score: odds / (1.0 + odds), pairs: pairs.total(), precision, recall }
    };
    by_threshold.iter().enumerate().map(point).collect()
}
