//! What a pair's identifiers say: which are personal, and which are authoritative.

use crate::compare::{Pair, exact, system};
use crate::model::{Model, Priors, Test};
use crate::schema::attribute::Attribute::{self, Identifier, Mrn, NationalId, Ssn};
use crate::table::{Row, Value};

/// In a table with fewer pairs of relatives than this for each matching pair, hardly anyone can borrow an identifier.
const MAX_RELATIVES_PER_MATCH: f64 = 0.1;

/// Whether training found hardly any relatives. Two names and two birth dates under one identifier are then errors in
/// one person's records.
pub(super) fn has_no_families(model: &Model) -> bool {
    let Priors { same_person, housemate, twin, namesake } = model.priors;
    model.trained && housemate + twin + namesake < MAX_RELATIVES_PER_MATCH * same_person
}

/// Whether an identifier is on the records of one person.
fn is_personal(model: &Model, identifier: Value<'_>) -> bool {
    identifier.is_personal() || has_no_families(model) && !identifier.is_placeholder(0)
}

/// Whether both sides have a value of `attribute` that the table shows on nobody else.
fn shares_personal(model: &Model, pair: &Pair<'_>, attribute: Attribute) -> bool {
    let (left, right) = pair.values(attribute);
    left.any_pair(&right, |a, b| exact(a, b) && is_personal(model, a) && is_personal(model, b))
}

/// Whether both sides have one personal national id, but for a typo that serial numbers would not explain.
pub(super) fn shares_national_id(model: &Model, pair: &Pair<'_>) -> bool {
    let (left, right) = pair.values(NationalId);
    let is_typo = |a: Value<'_>, b: Value<'_>| {
        let is_transposition = a.bytes() == b.bytes() && !pair.passes_test(Test::Replacements(1), a, b);
        pair.passes_test(Test::Edits(1), a, b)
            && !pair.passes_test(Test::InSequence, a, b)
            && (is_transposition || pair.passes_test(Test::Ending(3), a, b))
    };
    left.any_pair(&right, |a, b| (exact(a, b) || is_typo(a, b)) && is_personal(model, a) && is_personal(model, b))
}

/// Whether both sides have one personal MRN or authoritative identifier.
pub(super) fn shares_chart_identifier(model: &Model, pair: &Pair<'_>) -> bool {
    shares_personal(model, pair, Mrn) || find_shared_authoritative(model, pair, |value| value.is_personal())
}

/// Whether both sides have one personal identifier of any kind.
pub(super) fn shares_identifier(model: &Model, pair: &Pair<'_>) -> bool {
    [Ssn, NationalId].into_iter().any(|attribute| shares_personal(model, pair, attribute))
        || shares_chart_identifier(model, pair)
        || model.trained && shares_national_id(model, pair)
}

/// Each value of `row` in an authoritative system that is no placeholder, with that system.
fn get_authoritative<'a>(model: &'a Model, row: Row<'a>) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
    let values = [Identifier, Mrn, NationalId].into_iter().flat_map(move |attribute| {
        row.values(attribute)
            .map(move |value| (if attribute == NationalId { attribute.name() } else { system(value) }, value))
    });
    values.filter(move |(system, value)| {
        model.authoritative.iter().any(|listed| listed == system) && !value.is_placeholder(row.population())
    })
}

/// Whether both sides have one authoritative identifier that passes `test`.
pub(in crate::score) fn find_shared_authoritative(
    model: &Model,
    pair: &Pair<'_>,
    test: impl Fn(Value<'_>) -> bool,
) -> bool {
    !model.authoritative.is_empty()
        && get_authoritative(model, pair.left)
            .any(|(_, a)| test(a) && get_authoritative(model, pair.right).any(|(_, b)| exact(a, b) && test(b)))
}

/// Whether both sides have a value in some authoritative system, and none in common there.
///
/// MRNs are left out: two of them at one source are what a duplicate looks like.
pub(super) fn differs_in_authoritative_system(model: &Model, pair: &Pair<'_>) -> bool {
    model.authoritative.iter().any(|listed| {
        let [mut left, right] = [pair.left, pair.right].map(|row| {
            get_authoritative(model, row)
                .filter(move |(system, value)| system == listed && value.attribute() != Some(Mrn))
        });
        left.clone().next().and(right.clone().next()).is_some()
            && !left.any(|(_, a)| right.clone().any(|(_, b)| exact(a, b)))
    })
}

/// Whether both sides have an SSN, or both a national id, and typos do not explain the difference.
pub(super) fn differs_in_national_number(pair: &Pair<'_>) -> bool {
    [Ssn, NationalId]
        .into_iter()
        .any(|attribute| pair.differs(attribute, &[Test::Consistent, Test::Edits(2), Test::Replacements(1)]))
}
