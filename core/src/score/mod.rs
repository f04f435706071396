//! Weighing "one person" against every rival hypothesis, and grading the result.

mod blocking_keys;
mod candidates;
mod conflicts;
mod evidence;
mod pair_score;
mod prefilter;
mod reason;
mod rules;
mod signature;
mod signatures;
pub(crate) mod weights;

use std::sync::{Arc, LazyLock};

pub use evidence::{Evidence, Match, RIVALS_FIELD};
pub use pair_score::{PairScore, Rival};

pub use crate::model::{Conflict, Conflicts, Grade};
use conflicts::Support;
use prefilter::Prefilter;
pub use reason::field_label;
use rules::Rules;
pub(crate) use signatures::Signatures;
use weights::{Hypotheses, Weights, multiply, sum_rival_odds};

use crate::blocking::Keys;
use crate::compare::{Comparator, ComparisonResult, Pair};
use crate::input::record::Record;
use crate::model::{ANY_SOURCE, Action, Model, NameLayout, Unit};
use crate::normalize::{DateOrder, Normalized};
use crate::table::{Row, Table, rewrite_record};
use crate::util::bits::{collect_bits, iter_set_bits};
use crate::util::error::Result;

/// A pair this weak may still turn out certain once its two patients are compared as wholes.
pub(crate) const MIN_EDGE_SCORE: f64 = 1e-3;

/// A rival this probable is worth a warning.
const MIN_RIVAL_PROBABILITY: f64 = 0.02;

/// Disagreements that together are this unlikely for one person contradict it.
const MAX_CONTRADICTION_RATIO: f64 = 1.0 / 64.0;

/// A validated model, ready to score. Cloning it is cheap.
///
/// ```
/// use samepatient::{Field, Grade, Record, Scorer};
///
/// let child = |given| {
///     let mut record = Record::default();
///     record.push(Field::Given, given);
///     record.push(Field::Family, "Whitlock");
///     record.push(Field::BirthDate, "2019-06-18");
///     record.push(Field::Street, "418 Larkspur Ave");
///     record
/// };
/// let scorer = Scorer::default();
/// assert_eq!(scorer.compare(&child("Jayden"), &child("Jaydne"), None).grade, Grade::Certain);
/// assert!(scorer.compare(&child("Jayden"), &child("Kayden"), None).grade < Grade::Certain);
/// ```
#[derive(Clone)]
pub struct Scorer(Arc<Compiled>);

struct Compiled {
    model: Model,
    fingerprint: std::sync::OnceLock<String>,
    extras: Vec<String>,
    comparators: Vec<Comparator>,
    /// The comparators in evaluation order.
    order: Vec<usize>,
    prefilter: Option<Prefilter>,
    weights: Weights,
    rules: Rules,
    /// The conflicts that the model lists.
    conflicts: Conflicts,
    passes: Vec<Keys>,
}

/// The product of the ratios read so far.
#[derive(Clone, Copy)]
struct Likelihood {
    ratios: Hypotheses,
    /// The product of only those that speak against one person.
    against: f64,
    support: Support,
}

impl Default for Scorer {
    fn default() -> Self {
        static DEFAULT: LazyLock<Scorer> = LazyLock::new(|| Scorer::unchecked(Model::default()));
        DEFAULT.clone()
    }
}

impl Scorer {
    /// Validates a model and prepares it.
    pub fn new(model: Model) -> Result<Self> {
        model.validate()?;
        Ok(Self::unchecked(model))
    }

    /// For a model whose shape is known to be valid, whatever its rates.
    pub(crate) fn unchecked(model: Model) -> Self {
        let comparators: Vec<_> =
            model.comparisons.iter().map(|comparison| Comparator::new(&model, comparison)).collect();
        let first = prefilter::FIRST_ATTRIBUTES
            .map(|attribute| comparators.iter().position(|comparator| comparator.column_index == attribute as usize));
        let rest = (0..comparators.len()).filter(|&index| !first.contains(&Some(index)));
        let order: Vec<usize> = first.into_iter().flatten().chain(rest).collect();
        Self(Arc::new(Compiled {
            fingerprint: std::sync::OnceLock::new(),
            extras: model.extras(),
            comparators,
            order,
            prefilter: Prefilter::new(&model),
            weights: Weights::new(&model),
            rules: Rules::new(&model),
            conflicts: model.conflicts.iter().copied().collect(),
            passes: model.blocking.passes.iter().map(|pass| Keys::new(&model, pass)).collect(),
            model,
        }))
    }

    /// The model.
    pub fn model(&self) -> &Model {
        &self.0.model
    }

    /// The model's fingerprint.
    pub fn fingerprint(&self) -> &str {
        self.0.fingerprint.get_or_init(|| self.0.model.fingerprint())
    }

    /// The extra columns that a table must be made with.
    pub fn extras(&self) -> &[String] {
        &self.0.extras
    }

    /// The model's blocking passes.
    pub fn passes(&self) -> &[Keys] {
        &self.0.passes
    }

    /// The name of a pair score's rule, or `score` if it has none.
    pub fn method_name(&self, rule: Option<u8>) -> &str {
        rule.and_then(|rule| self.model().rules.get(usize::from(rule))).map_or("score", |rule| &rule.name)
    }

    /// Compares two records by themselves, with Census frequencies in place of a table's.
    pub fn compare(&self, left: &Record, right: &Record, date_order: Option<DateOrder>) -> Match {
        let table = self.build_table(&[left, right], date_order);
        self.explain(table.row(0), table.row(1))
    }

    /// [`Scorer::compare`] without the evidence.
    pub fn score_records(&self, left: &Record, right: &Record, date_order: Option<DateOrder>) -> PairScore {
        let table = self.build_table(&[left, right], date_order);
        self.score(table.row(0), table.row(1))
    }

    pub(crate) fn build_table(&self, records: &[&Record], date_order: Option<DateOrder>) -> Table {
        let mut table = Table::new(self.0.extras.clone());
        for record in records {
            table.push(&self.normalize(record, date_order));
        }
        table
    }

    /// Scores a pair. The order of the two changes nothing.
    pub fn score(&self, left: Row<'_>, right: Row<'_>) -> PairScore {
        let pair = self.pair(left, right);
        self.score_pair(&pair, || self.find_record_conflicts(&pair))
    }

    /// Scores two records or patients. `find_record_conflicts` gives the conflicts between any two of their records.
    pub(crate) fn score_pair(&self, pair: &Pair<'_>, find_record_conflicts: impl FnOnce() -> Conflicts) -> PairScore {
        self.decide(pair, self.weigh(pair), find_record_conflicts, true)
    }

    /// The conflicts that no chain of links may cross.
    pub(crate) fn find_record_conflicts(&self, pair: &Pair<'_>) -> Conflicts {
        self.find_further_conflicts(pair, Conflicts::default())
    }

    /// Those of [`Scorer::find_record_conflicts`] that are not among `known`.
    #[inline]
    pub(crate) fn find_further_conflicts(&self, pair: &Pair<'_>, known: Conflicts) -> Conflicts {
        conflicts::find_record_conflicts(self.model(), self.0.conflicts - known, pair)
    }

    /// Whether the given name of `record` is a typo of one among `patient_values` or, if allowed, a short form of one.
    pub(crate) fn has_derived_given_name(
        &self,
        record: Row<'_>,
        patient_values: Row<'_>,
        allows_short_form: bool,
    ) -> bool {
        let pair = Pair::new(record, patient_values, false, &self.model().birth_dates);
        conflicts::has_derived_given_name(self.model(), &pair, allows_short_form)
    }

    /// This scorer with `layouts` in place of any of its own that say otherwise.
    pub(crate) fn with_name_layouts(&self, layouts: &[NameLayout]) -> Self {
        let own_layouts = &self.model().name_layouts;
        let is_new = |layout: &&NameLayout| match NameLayout::find(own_layouts, &layout.source) {
            Some(own) => (own.name_order, own.swapped_columns) != (layout.name_order, layout.swapped_columns),
            None => !layout.is_default(),
        };
        let mut name_layouts: Vec<NameLayout> = match layouts.iter().any(|layout| layout.source == ANY_SOURCE) {
            true => layouts.to_vec(),
            false => {
                let new_layouts: Vec<_> = layouts.iter().filter(is_new).cloned().collect();
                let is_kept = |own: &&NameLayout| new_layouts.iter().all(|new| new.source != own.source);
                new_layouts.iter().chain(own_layouts.iter().filter(is_kept)).take(64).cloned().collect()
            }
        };
        if name_layouts.iter().all(NameLayout::is_default) {
            name_layouts.clear();
        }
        if name_layouts == *own_layouts {
            self.clone()
        } else {
            Self::unchecked(Model { name_layouts, ..self.model().clone() })
        }
    }

    /// Normalizes a record under the name layout of its source.
    pub fn normalize(&self, record: &Record, date_order: Option<DateOrder>) -> Normalized {
        Normalized::new(&rewrite_record(&self.model().name_layouts, record), date_order)
    }

    pub(crate) fn comparators(&self) -> &[Comparator] {
        &self.0.comparators
    }

    #[inline]
    pub(crate) fn pair<'a>(&'a self, left: Row<'a>, right: Row<'a>) -> Pair<'a> {
        Pair::new(left, right, self.0.weights.swapped_names > 0.0, &self.0.model.birth_dates)
    }

    #[inline]
    fn start_likelihood(&self, pair: &Pair<'_>) -> Likelihood {
        Likelihood { ratios: self.0.weights.start(pair.shape()), against: 1.0, support: Support::default() }
    }

    #[inline(always)]
    fn ratios(&self, pair: &Pair<'_>, index: usize, result: &ComparisonResult) -> Hypotheses {
        let mut ratios = self.0.weights.ratios(index, result);
        if pair.records.iter().all(|records| records.len() > 1) {
            ratios[0] *= self.0.weights.get_repeated_trial_ratio(
                index,
                result,
                pair.count_trials(self.0.comparators[index].column_index),
            );
        }
        ratios
    }

    /// Multiplies a comparison that applies to `pair` into `likelihood`, and returns its ratio for one person.
    #[inline(always)]
    fn weigh_field(&self, pair: &Pair<'_>, index: usize, likelihood: &mut Likelihood) -> f64 {
        let comparator = &self.0.comparators[index];
        let Some((result, _)) = comparator.compare_values(pair) else { return 1.0 };
        let ratios = self.ratios(pair, index, &result);
        likelihood.ratios = multiply(likelihood.ratios, ratios);
        likelihood.support.add(comparator.column_index, ratios[0] > 1.0);
        likelihood.against *= ratios[0].min(1.0);
        ratios[0]
    }

    fn weigh(&self, pair: &Pair<'_>) -> Likelihood {
        let mut likelihood = self.start_likelihood(pair);
        let filled_columns = pair.find_filled_columns();
        for position in
            iter_set_bits(collect_bits(&self.0.order, |&it| self.0.comparators[it].applies_to(filled_columns)))
        {
            self.weigh_field(pair, self.0.order[position], &mut likelihood);
        }
        likelihood
    }

    /// Without `is_thorough`, conflicts are not looked for in a pair that scores too low for clustering to use.
    fn decide(
        &self,
        pair: &Pair<'_>,
        likelihood: Likelihood,
        find_record_conflicts: impl FnOnce() -> Conflicts,
        is_thorough: bool,
    ) -> PairScore {
        let odds = self.0.weights.odds(likelihood.ratios);
        let (others, model) = (sum_rival_odds(odds), self.model());
        let (weight, score) = (libm::log2(likelihood.ratios[0] / others), odds[0] / (odds[0] + others));
        let rule = self.0.rules.apply(model, pair);
        let thresholds = model.thresholds;
        let measure = if thresholds.unit == Unit::Bits { weight } else { score };
        let grade = match rule {
            Some((_, Action::Link)) => Grade::Certain,
            Some((_, Action::Reject)) => Grade::CertainlyNot,
            None if measure >= thresholds.certain => Grade::Certain,
            None if measure >= thresholds.probable => Grade::Probable,
            None if measure >= thresholds.possible => Grade::Possible,
            None => Grade::CertainlyNot,
        };
        let support = (grade == Grade::Certain || score >= 0.5).then_some(likelihood.support);
        let conflicts = match is_thorough || grade > Grade::CertainlyNot || score >= MIN_EDGE_SCORE {
            true => conflicts::find_conflicts(model, self.0.conflicts, pair, find_record_conflicts(), support),
            false => Conflicts::default(),
        };
        let grade = if conflicts.is_empty() { grade } else { grade.min(Grade::Probable) };
        PairScore {
            weight,
            score,
            grade,
            rule: rule.map(|(index, _)| index),
            conflicts,
            rival: find_serious_rival(odds, conflicts).filter(|_| grade < Grade::Certain),
            contradicted: likelihood.against <= MAX_CONTRADICTION_RATIO,
        }
    }
}

fn find_serious_rival(odds: Hypotheses, conflicts: Conflicts) -> Option<Rival> {
    if conflicts.contains(Conflict::TwinNames) {
        return Some(Rival::Twin);
    }
    let strongest = (2..4).fold(1, |best, hypothesis| if odds[hypothesis] > odds[best] { hypothesis } else { best });
    let serious = odds[strongest] >= MIN_RIVAL_PROBABILITY * (odds[0] + sum_rival_odds(odds));
    match () {
        () if serious => Some(Rival::ALL[strongest - 1]),
        () if conflicts.contains(Conflict::BirthOrder) && odds[0] >= 1.0 => Some(Rival::Twin),
        () if conflicts.contains(Conflict::Generation) => Some(Rival::Namesake),
        () if conflicts.contains(Conflict::Suffix) && odds[0] >= 1.0 => Some(Rival::Namesake),
        () => None,
    }
}
