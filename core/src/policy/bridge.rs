//! A few records of a patient that would join two different people.
//!
//! A batch sees every record before it links, so it finds a record that fits two people to be ambiguous. A registry may
//! have linked that record to one of them before the other arrived, and must not then link the other through it.

use super::{MAX_AMBIGUOUS_RECORDS, MIN_CONTENDER_SCORE, Patient, are_distinct, assess};
use crate::score::Scorer;

/// Whether `subject` fits only a few records of `patient`, and is a different person from the others.
pub(crate) fn is_bridged(scorer: &Scorer, subject: &Patient<'_>, patient: &Patient<'_>) -> bool {
    if patient.records().len() < 2 || !scorer.model().whole_patients {
        return false;
    }
    let is_fitting = |&record: &_| assess(scorer, subject, &Patient::new(record)).score >= MIN_CONTENDER_SCORE;
    let (fitting, others): (Vec<_>, Vec<_>) = patient.records().iter().copied().partition(is_fitting);
    fitting.len() <= MAX_AMBIGUOUS_RECORDS
        && Patient::from_rows(&others).is_some_and(|others| are_distinct(&assess(scorer, subject, &others)))
}
