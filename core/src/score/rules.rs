//! Deterministic rules.

use super::conflicts::{find_shared_authoritative, has_identity_mismatch};
use crate::compare::{Pair, exact};
use crate::model::{AUTHORITATIVE_FIELD, Action, Conflict, Model};
use crate::schema::attribute::Attribute;
use crate::table::Value;

/// A model's rules, with their fields resolved to column indexes. None stands for an authoritative identifier.
pub(super) struct Rules(Vec<(Action, Vec<Option<usize>>)>);

impl Rules {
    pub fn new(model: &Model) -> Self {
        let column_indexes = |fields: &[String]| {
            fields.iter().map(|field| model.find_column(field).filter(|_| field != AUTHORITATIVE_FIELD)).collect()
        };
        Self(model.rules.iter().map(|rule| (rule.action, column_indexes(&rule.fields))).collect())
    }

    /// The first rule that applies, and what it does.
    #[inline]
    pub fn apply(&self, model: &Model, pair: &Pair<'_>) -> Option<(u8, Action)> {
        let holds = |action: Action, column_index: Option<usize>| match (action, column_index) {
            // One identifier on two people is no link, but a conflict that a steward must see.
            (Action::Link, None) => {
                find_shared_authoritative(model, pair, |value| value.is_personal())
                    || find_shared_authoritative(model, pair, |_| true)
                        && model.conflicts.contains(&Conflict::Identifier)
                        && has_identity_mismatch(model, pair)
            }
            (Action::Reject, None) => have_different_values(pair, Attribute::Identifier as usize, |system| {
                model.authoritative.iter().any(|listed| listed == system)
            }),
            (Action::Link, Some(column_index)) => {
                pair.both_have(column_index)
                    && pair.left.column(column_index).any_pair(&pair.right.column(column_index), |a, b| {
                        exact(a, b) && is_usable(a) && pair.is_comparable(a, b)
                    })
            }
            (Action::Reject, Some(column_index)) => have_different_values(pair, column_index, |_| true),
        };
        let found = self.0.iter().position(|(action, column_indexes)| {
            column_indexes.iter().all(|&column_index| holds(*action, column_index))
        })?;
        Some((found as u8, self.0[found].0))
    }
}

/// Whether both have a whole value, in a system that counts, and none is shared.
fn have_different_values(pair: &Pair<'_>, column_index: usize, system_counts: impl Fn(&str) -> bool) -> bool {
    let (left, right) = pair.column(column_index);
    left.any_pair(&right, |a, b| {
        a.is_whole() && b.is_whole() && pair.is_comparable(a, b) && system_counts(crate::compare::system(a))
    }) && !left.any_pair(&right, exact)
}

/// An identifier that the table shows on different people triggers no rule.
fn is_usable(value: Value<'_>) -> bool {
    use Attribute::{Identifier, Mrn, NationalId, Ssn};
    !matches!(value.attribute(), Some(Ssn | NationalId | Mrn | Identifier)) || value.is_personal()
}
