//! A record that fits two different people is certain for neither.

use super::{Patient, are_distinct, assess, is_authoritative};
use crate::model::{Grade, Test};
use crate::schema::attribute::Attribute;
use crate::score::{PairScore, Scorer};

/// The minimum score at which a patient can contest another's link.
pub(crate) const MIN_CONTENDER_SCORE: f64 = 0.3;

/// A patient with more records than this is specific enough not to fit two people.
pub(crate) const MAX_AMBIGUOUS_RECORDS: usize = 4;

/// Odds of 19 to 1, as at the default link threshold. A contender within this margin leaves the best short of certain.
const CONTENDER_MARGIN_BITS: f64 = 4.25;

/// An equal value of one of these with one patient, and a different one with the other, shows which is meant.
const DISCRIMINATING_ATTRIBUTES: [Attribute; 4] =
    [Attribute::Given, Attribute::BirthDate, Attribute::Ssn, Attribute::NationalId];

/// A patient, and its score against the subject whose link is in question.
#[derive(Clone, Copy)]
pub(crate) struct ScoredPatient<'p, 'a> {
    pub patient: &'p Patient<'a>,
    pub pair_score: PairScore,
}

/// Whether `subject` fits `other` well enough to contest its link to `best`, should those two be different people.
///
/// `are_held_apart` is whether a steward said that they are, in which case their values may not tell them apart.
pub(crate) fn is_contender(
    scorer: &Scorer,
    subject: &Patient<'_>,
    [best, other]: [ScoredPatient<'_, '_>; 2],
    are_held_apart: bool,
) -> bool {
    let is_near = other.pair_score.weight + CONTENDER_MARGIN_BITS >= best.pair_score.weight
        && other.pair_score.score >= MIN_CONTENDER_SCORE;
    let is_told_apart = || {
        let (with_best, with_other) = (subject.pair_with(best.patient), subject.pair_with(other.patient));
        let favors_best = |&attribute: &Attribute| {
            with_other.both_have(attribute as usize)
                && with_best.passes(attribute, Test::Exact)
                && !with_other.passes(attribute, Test::Exact)
        };
        // Two typos of the subject's own name are not two people for it to choose between.
        let is_typo = |scored: ScoredPatient<'_, '_>| {
            scorer.has_derived_given_name(scored.patient.values(), subject.values(), false)
        };
        let is_misspelling = || {
            !with_other.passes(Attribute::Given, Test::Exact)
                && (with_best.passes(Attribute::Given, Test::Exact) || is_typo(best))
                && is_typo(other)
        };
        DISCRIMINATING_ATTRIBUTES.iter().any(favors_best) || is_misspelling()
    };
    subject.records().len() <= MAX_AMBIGUOUS_RECORDS
        && other.pair_score.conflicts.is_empty()
        && (is_near || other.pair_score.grade == Grade::Certain)
        // A score never contests an authoritative identifier.
        && (!is_authoritative(scorer, &best.pair_score) || is_authoritative(scorer, &other.pair_score))
        && (are_held_apart || !is_told_apart())
}

/// Whether `other` is a contender for `subject`, and a different person from `best`.
pub(crate) fn is_ambiguous(
    scorer: &Scorer,
    subject: &Patient<'_>,
    [best, other]: [ScoredPatient<'_, '_>; 2],
    are_held_apart: bool,
) -> bool {
    is_contender(scorer, subject, [best, other], are_held_apart)
        && (are_held_apart || are_distinct(&assess(scorer, best.patient, other.patient)))
}
