//! One sentence about a pair, for a clerk.

use super::{Conflict, PairScore, Rival};
use crate::model::{Comparison, EXTRA_PREFIX};
use crate::schema::attribute::Attribute;

/// A comparison, the level that it reached, and that level's likelihood ratio.
pub(super) type Outcome<'a> = (&'a Comparison, usize, f64);

/// What a field is called at a front desk.
pub fn field_label(field: &str) -> &str {
    Attribute::from_name(field)
        .map_or_else(|| field.strip_prefix(EXTRA_PREFIX).unwrap_or(field), |attribute| attribute.label())
}

#[derive(Clone, Copy, PartialEq)]
enum Agreement {
    Same,
    Similar,
    Different,
}

/// How a field agrees, unless it is too weak a sign to mention.
fn classify_agreement(&(comparison, level, ratio): &Outcome<'_>) -> Option<Agreement> {
    let agreement = match level {
        0 => Agreement::Same,
        _ if ratio > 1.0 && !comparison.levels[level].when.is_empty() => Agreement::Similar,
        _ => Agreement::Different,
    };
    match comparison.field.as_str() {
        "multiple_birth" => None,
        "sex" | "middle" | "suffix" | "birth_order" if agreement != Agreement::Different => None,
        _ => Some(agreement),
    }
}

/// For example "same last name, birth date and address; different first name: may be a twin".
pub(super) fn format_reason(outcomes: &[Outcome<'_>], pair_score: &PairScore) -> String {
    let mut sentence = String::with_capacity(128);
    for (kind, word) in
        [(Agreement::Same, "same "), (Agreement::Similar, "similar "), (Agreement::Different, "different ")]
    {
        let mut fields =
            outcomes.iter().filter(|outcome| classify_agreement(outcome) == Some(kind)).enumerate().peekable();
        while let Some((index, outcome)) = fields.next() {
            if index == 0 {
                sentence += if sentence.is_empty() { "" } else { "; " };
                sentence += word;
            } else {
                sentence += if fields.peek().is_some() { ", " } else { " and " };
            }
            sentence += field_label(&outcome.0.field);
        }
    }
    if sentence.is_empty() {
        sentence += "too little to compare";
    }
    // The fields and the rival already say what these conflicts would.
    let is_explained = |conflict: &Conflict| {
        matches!(conflict, Conflict::Suffix | Conflict::BirthOrder | Conflict::TwinNames | Conflict::Generation)
    };
    let unexplained = pair_score.conflicts.iter().find(|conflict| !is_explained(conflict));
    if let Some(conflict) = unexplained {
        sentence += "; ";
        sentence += conflict.describe();
    } else if let Some(warning) = pair_score.rival.map(Rival::describe) {
        sentence += ": ";
        sentence += warning;
    }
    sentence
}
