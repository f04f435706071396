//! Whether two patients are linked, reviewed or rejected.

use super::Patient;
use crate::model::{AUTHORITATIVE_FIELD, Conflict, Grade, Model, Thresholds, Unit};
use crate::score::{Match, PairScore, Scorer};

/// A certain pair of records links two patients unless, as wholes, they are likelier two people than one.
const MIN_PATIENT_SCORE: f64 = 0.5;

/// With no certain pair of records, a feed links two patients only this far above the link threshold.
/// `bench/registry_accuracy.py` measures the effect.
const PROVISIONAL_MARGIN_BITS: f64 = 4.0;

/// The grade of two patients, from their score as wholes and from whether any two of their records are certain.
pub(crate) fn grade_patients(model: &Model, whole: &PairScore, has_certain_pair: bool) -> Grade {
    if !has_certain_pair {
        return if model.whole_patients { whole.grade } else { whole.grade.min(Grade::Probable) };
    }
    let is_consistent = !model.whole_patients || whole.score >= MIN_PATIENT_SCORE || whole.grade == Grade::Certain;
    if is_consistent && whole.conflicts.is_empty() { Grade::Certain } else { Grade::Probable }
}

/// Scores and grades two patients. A single record is a patient of one.
pub(crate) fn assess(scorer: &Scorer, left: &Patient<'_>, right: &Patient<'_>) -> PairScore {
    let whole = scorer.score_patients(left, right);
    let is_decided = whole.grade == Grade::Certain && scorer.model().whole_patients;
    // No pair of records scores higher than the union of their values by more than the repetition penalty.
    if is_decided || left.records().len() * right.records().len() == 1 || whole.weight < 0.0 {
        return whole;
    }
    PairScore { grade: grade_patients(scorer.model(), &whole, has_certain_pair(scorer, left, right)), ..whole }
}

fn has_certain_pair(scorer: &Scorer, left: &Patient<'_>, right: &Patient<'_>) -> bool {
    left.records().iter().any(|&a| right.records().iter().any(|&b| scorer.score(a, b).grade == Grade::Certain))
}

/// Whether a certain `assessment` is too weak to act on before the remaining records have arrived.
///
/// A batch links whole patients last, when every better match has been taken. A feed cannot wait for those.
pub(crate) fn is_provisional(scorer: &Scorer, left: &Patient<'_>, right: &Patient<'_>, assessment: &PairScore) -> bool {
    let Thresholds { unit, certain, .. } = scorer.model().thresholds;
    let is_near_threshold = match unit {
        Unit::Score => (1.0 - assessment.score) * libm::exp2(PROVISIONAL_MARGIN_BITS) > 1.0 - certain,
        Unit::Bits => assessment.weight < certain + PROVISIONAL_MARGIN_BITS,
    };
    assessment.grade == Grade::Certain && is_near_threshold && !has_certain_pair(scorer, left, right)
}

/// The evidence for `assessment`, which [`assess`] gave for the same two patients.
pub(crate) fn explain(scorer: &Scorer, left: &Patient<'_>, right: &Patient<'_>, assessment: PairScore) -> Match {
    scorer.explain_pair(&scorer.pair_patients(left, right), assessment)
}

/// Whether the values speak for two people, as opposed to saying too little for one.
pub(crate) fn are_distinct(pair_score: &PairScore) -> bool {
    pair_score.conflicts.iter().any(Conflict::implies_two_people)
        || pair_score.contradicted && pair_score.grade == Grade::CertainlyNot
}

/// Whether a shared identifier of an authoritative system decided the pair.
pub(crate) fn is_authoritative(scorer: &Scorer, pair_score: &PairScore) -> bool {
    let rule = pair_score.rule.and_then(|rule| scorer.model().rules.get(usize::from(rule)));
    pair_score.grade > Grade::CertainlyNot && rule.is_some_and(|rule| rule.fields == [AUTHORITATIVE_FIELD])
}
