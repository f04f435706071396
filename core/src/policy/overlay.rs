//! Whether a record's new version is about another person than its accepted versions.

use super::are_distinct;
use crate::model::{Conflict, Grade};
use crate::normalize::Normalized;
use crate::schema::attribute::Attribute;
use crate::score::{Match, Scorer};
use crate::table::Table;

/// Returns the evidence if `version` is another person than one of the `accepted` versions, or than their union.
/// `table` supplies the value frequencies.
pub(crate) fn find_overlay(
    scorer: &Scorer,
    table: &Table,
    accepted: &[Normalized],
    version: &Normalized,
) -> Option<Match> {
    // Several sparse versions may each be too little to differ from.
    let union = (accepted.len() > 1).then(|| merge_personal_values(accepted));
    let version = merge_personal_values([version]);
    let earlier = Vec::from_iter(accepted.iter().map(|earlier| merge_personal_values([earlier])));
    if earlier.contains(&version) {
        return None;
    }
    earlier.into_iter().chain(union).find_map(|earlier| compare_versions(scorer, table, [&earlier, &version]))
}

fn compare_versions(scorer: &Scorer, table: &Table, versions: [&Normalized; 2]) -> Option<Match> {
    let probes = versions.map(|version| table.probe(version));
    let [earlier, later] = probes.each_ref().map(|probe| probe.row(0));
    let pair_score = scorer.score(earlier, later);
    if pair_score.grade == Grade::Certain {
        return None;
    }
    let evidence = scorer.explain(earlier, later);
    // A sparse version scores low too, so its values must also speak against it.
    let differs = |attribute: Attribute| {
        let is_against = evidence.evidence.iter().any(|line| line.field == attribute.name() && line.bits < 0.0);
        is_against && earlier.has(attribute) && later.has(attribute)
    };
    let personal = [Attribute::Given, Attribute::BirthDate].map(differs);
    let supporting = [Attribute::Family, Attribute::Sex, Attribute::Ssn, Attribute::NationalId].map(differs);
    let is_overlay = personal == [true, true]
        || personal.contains(&true) && (supporting.contains(&true) || are_distinct(&pair_score))
        || evidence.conflicts.iter().copied().any(Conflict::implies_two_people);
    is_overlay.then_some(evidence)
}

/// An overlay is written into another person's chart, so it keeps that chart's MRN and identifiers. Those are left out.
fn merge_personal_values<'a>(versions: impl IntoIterator<Item = &'a Normalized>) -> Normalized {
    let mut personal = Normalized::default();
    for (attribute, value) in versions.into_iter().flat_map(Normalized::iter) {
        if !matches!(attribute, Attribute::Mrn | Attribute::Identifier) {
            personal.push(attribute, value);
        }
    }
    personal
}
