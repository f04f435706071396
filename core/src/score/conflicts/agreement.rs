//! How a pair's birth dates and contact details agree, by fixed tests that no training changes.

use crate::compare::{Pair, get_predicted_probability};
use crate::model::Test;
use crate::schema::attribute::Attribute::{
    self, BirthDate, Email, Identifier, MothersMaidenName, Mrn, NationalId, Phone, PostalCode, Ssn, Street,
};
use crate::table::{FIRST_EXTRA, Value};

/// About 13 and a half years.
const GENERATION_DAYS: u16 = 5000;

/// Two estimates of one person's birth year are seldom further apart.
const MAX_ESTIMATE_ERROR_DAYS: u16 = 800;

/// An email that two people of one name share with this probability or more is no agreeing contact.
const MAX_PREDICTED_PROBABILITY: f64 = 0.005;

/// Every attribute that [`shares_household`] compares.
const HOUSEHOLD_ATTRIBUTES: [Attribute; 7] = [Street, Phone, Email, Ssn, NationalId, Identifier, MothersMaidenName];

/// How two birth dates agree, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum DateAgreement {
    Equal,
    /// One year, where at least one is an estimate.
    Estimated,
    /// Likewise, but a year or two apart.
    NearEstimate,
    /// A typo or a few days apart.
    Near,
    Missing,
    /// One typo, but a generation, apart.
    GenerationTypo,
    Different,
    Generation,
}

impl DateAgreement {
    pub fn new(pair: &Pair<'_>) -> Self {
        let (left, right) = pair.values(BirthDate);
        let mut best = None;
        for a in left {
            for b in right.clone().filter(|&b| pair.is_comparable(a, b)) {
                let agreement = Self::from_values(pair, a, b);
                best = Some(best.map_or(agreement, |best: Self| best.min(agreement)));
            }
        }
        best.unwrap_or(Self::Missing)
    }

    #[inline(always)]
    fn from_values(pair: &Pair<'_>, a: Value<'_>, b: Value<'_>) -> Self {
        let is_within = |days| pair.passes_test(Test::DaysApart(days), a, b);
        let is_estimated = pair.passes_test(Test::Estimated, a, b) || a.bytes() == 4 || b.bytes() == 4;
        match () {
            () if is_estimated && a.date() / 10_000 == b.date() / 10_000 => Self::Estimated,
            () if is_estimated && is_within(MAX_ESTIMATE_ERROR_DAYS) => Self::NearEstimate,
            () if pair.passes_test(Test::Consistent, a, b) => Self::Equal,
            () if a.is_impossible_date() || b.is_impossible_date() => Self::Near,
            () => match (pair.passes_test(Test::Edits(1), a, b), is_within(GENERATION_DAYS)) {
                (true, true) => Self::Near,
                (true, false) if !is_estimated => Self::GenerationTypo,
                _ if pair.passes_test(Test::DayMonthSwapped, a, b) || is_within(62) => Self::Near,
                (_, true) => Self::Different,
                (_, false) => Self::Generation,
            },
        }
    }

    /// Whether the dates are equal, or one typo could explain the difference.
    pub fn is_compatible(self) -> bool {
        self <= Self::Near || self == Self::GenerationTypo
    }

    pub fn differs_outright(self) -> bool {
        self >= Self::Different
    }
}

/// Whether both sides have one email that their names do not predict.
pub(super) fn shares_email(pair: &Pair<'_>) -> bool {
    let (left, right) = pair.values(Email);
    left.any_pair(&right, |a, b| {
        pair.is_comparable(a, b)
            && pair.passes_test(Test::Edits(1), a, b)
            && get_predicted_probability(pair, a).is_none_or(|probability| probability < MAX_PREDICTED_PROBABILITY)
    })
}

/// Whether a street, phone or email agrees, typos aside.
pub(super) fn shares_contact(pair: &Pair<'_>) -> bool {
    pair.passes(Street, Test::Exact)
        || [Test::Exact, Test::Edits(1), Test::Ending(7)].into_iter().any(|test| pair.passes(Phone, test))
        || pair.passes(Street, Test::Edits(2))
        || pair.passes(Street, Test::HouseNumber) && pair.passes(Street, Test::JaroWinkler(0.85))
        || [Test::Exact, Test::Edits(1)].into_iter().any(|test| pair.passes(PostalCode, test))
            && [Test::HouseNumber, Test::StreetName].into_iter().any(|test| pair.passes(Street, test))
        || shares_email(pair)
}

/// Whether [`shares_household`] has anything to go by.
#[inline]
pub(super) fn may_share_household(pair: &Pair<'_>) -> bool {
    HOUSEHOLD_ATTRIBUTES.iter().fold(false, |any, &attribute| any | pair.both_have(attribute as usize))
        || pair.is_multiple_birth()
}

/// Whether anything places the two in one household or family.
pub(super) fn shares_household(pair: &Pair<'_>) -> bool {
    let signs = [
        (Ssn, Test::Consistent),
        (NationalId, Test::Exact),
        (Identifier, Test::Exact),
        (MothersMaidenName, Test::Exact),
    ];
    may_share_household(pair)
        && (shares_contact(pair)
            || signs.into_iter().any(|(attribute, test)| pair.passes(attribute, test))
            || pair.is_multiple_birth())
}

/// Whether an extra column agrees.
pub(super) fn shares_extra(pair: &Pair<'_>) -> bool {
    (FIRST_EXTRA..pair.left.width())
        .any(|column_index| [Test::Exact, Test::Edits(1)].into_iter().any(|test| pair.passes_in(column_index, test)))
}

/// Whether any number that is issued to a person agrees, typos aside.
pub(super) fn shares_number(pair: &Pair<'_>) -> bool {
    [Mrn, Identifier].into_iter().any(|attribute| pair.passes(attribute, Test::Exact))
        || [Ssn, NationalId]
            .into_iter()
            .any(|number| pair.passes(number, Test::Consistent) || pair.passes(number, Test::Edits(2)))
}
