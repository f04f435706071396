//! Marking the listed patients who may be a relative of the person in a query.

use crate::compare::Pair;
use crate::model::{Conflict, Grade, Test};
use crate::schema::attribute::Attribute::{BirthDate, Email, Family, Given, Phone, Street};
use crate::score::{PairScore, Rival};

/// More patients than this at one address or phone are a facility, whose residents are not listed as relatives.
pub(super) const MAX_HOUSEHOLD_SIZE: usize = 12;

/// Whether two of the street, the phone and the family name agree.
pub(super) fn share_household(pair: &Pair<'_>) -> bool {
    [Street, Phone, Family].into_iter().filter(|&attribute| pair.passes(attribute, Test::Exact)).count() >= 2
}

/// Whether the phone or the email agrees.
pub(super) fn share_contact(pair: &Pair<'_>) -> bool {
    [Phone, Email].into_iter().any(|attribute| pair.passes(attribute, Test::Exact))
}

/// Corrects the rival hypothesis of a listed patient. The weight and the grade do not change.
///
/// `has_birth_date` is whether the query has a complete one.
pub(super) fn classify_relative(pair: &Pair<'_>, has_birth_date: bool, pair_score: &mut PairScore) {
    let (left, right) = pair.values(BirthDate);
    let are_years_apart = pair.both_have(BirthDate as usize)
        && !left.any_pair(&right, |a, b| (a.date() / 10_000).abs_diff(b.date() / 10_000) <= 1);
    let is_rejected = pair_score.grade == Grade::CertainlyNot;
    pair_score.rival = match pair_score.rival {
        Some(Rival::Twin) if are_years_apart => Some(Rival::Housemate),
        None if is_rejected && pair_score.contradicted && share_household(pair) => Some(Rival::Housemate),
        None if !has_birth_date && !are_years_apart && have_different_given_names(pair) => Some(Rival::Twin),
        rival => rival,
    };
    // These conflicts would word the reason as twins. The rival keeps the caution.
    if are_years_apart && pair_score.rival.is_some() {
        let is_about_twins = |conflict| matches!(conflict, Conflict::Newborn | Conflict::TwinNames);
        pair_score.conflicts = pair_score.conflicts.iter().filter(|&conflict| !is_about_twins(conflict)).collect();
    }
}

/// Whether the family names agree and the query's given name is no prefix or known variant of the patient's.
fn have_different_given_names(pair: &Pair<'_>) -> bool {
    let (left, right) = pair.values(Given);
    pair.both_have(Given as usize)
        && pair.passes(Family, Test::Exact)
        && !left.any_pair(&right, |prefix, name| name.text().starts_with(prefix.text()))
        && ![Test::Exact, Test::Initial, Test::Nickname, Test::Contains].iter().any(|&test| pair.passes(Given, test))
}

/// Whether choosing this patient's chart could put one person's history into another's.
pub(crate) fn needs_caution(pair_score: &PairScore) -> bool {
    pair_score.rival.is_some() || !pair_score.conflicts.is_empty() || pair_score.grade == Grade::CertainlyNot
}
