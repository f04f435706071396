//! How often strangers would share a value: the u of one particular agreement.

use super::Pair;
use crate::model::MIN_PROBABILITY;
use crate::schema::attribute::Attribute::{BirthDate, Family, Given, Middle, MothersMaidenName, Ssn};
use crate::table::Value;

/// A table's own counts are mixed with this many records at the population's rates, so that a small table stays near
/// the defaults.
pub(crate) const PSEUDOCOUNT_RECORDS: f64 = 2000.0;

/// The frequency of a name that the Census table lacks, relative to the average name.
const UNLISTED_NAME_FREQUENCY: f64 = 0.05;

/// The share of people born in one year, which is all that an estimated birth date says.
pub(super) const BIRTH_YEAR_FREQUENCY: f64 = 0.0125;

/// The share of people with this value, before any table is seen. `typical` is the field's average.
#[inline]
fn get_prior_frequency(value: Value<'_>, typical: f64) -> f64 {
    match value.attribute() {
        // The Census table says nothing about other scripts, where a few names can be very common.
        Some(Given | Middle | Family | MothersMaidenName) if value.is_ascii() => {
            value.census_share().unwrap_or(0.0).max(typical * UNLISTED_NAME_FREQUENCY)
        }
        Some(BirthDate) if value.bytes() == 4 => typical * 365.0,
        Some(BirthDate) if value.bytes() == 6 => typical * 30.0,
        Some(Ssn) if !value.is_whole() => 1e-4,
        _ => typical,
    }
}

/// The probability that a stranger has this value. The pair's own records are no evidence of that.
#[inline]
fn get_frequency(pair: &Pair<'_>, value: Value<'_>, typical: f64) -> f64 {
    let (prior, population) = (get_prior_frequency(value, typical), f64::from(pair.population()));
    let other_count = f64::from(value.count().saturating_sub(pair.count_own_records()));
    let mixed = (other_count + PSEUDOCOUNT_RECORDS * prior) / (population + PSEUDOCOUNT_RECORDS);
    // A table cannot show that a value is rarer than one of its rows, and does not count what a partial value fits.
    let min_frequency = match () {
        () if !value.is_whole() => prior,
        () if pair.is_estimated(value) => BIRTH_YEAR_FREQUENCY,
        () => prior.min(1.0 / population.max(1.0)),
    };
    mixed.max(min_frequency).clamp(MIN_PROBABILITY, 1.0)
}

/// The probability that a stranger has the commoner of two values.
#[inline]
pub(super) fn get_max_frequency(pair: &Pair<'_>, a: Value<'_>, b: Value<'_>, typical: f64) -> f64 {
    if std::ptr::eq(a.entry, b.entry) {
        return get_frequency(pair, a, typical);
    }
    get_frequency(pair, a, typical).max(get_frequency(pair, b, typical))
}

/// The share of people for whom the rarer of two values is right, rather than a typo of the other.
#[inline]
pub(super) fn get_min_frequency(pair: &Pair<'_>, a: Value<'_>, b: Value<'_>, typical: f64) -> f64 {
    let get_own_frequency = |value: Value<'_>| {
        if value.attribute() == Some(BirthDate) {
            // Any real date is somebody's; an impossible one is a typo for certain.
            return if value.is_whole() { get_frequency(pair, value, typical).max(typical / 2.0) } else { 0.0 };
        }
        let other_count = f64::from(value.count().saturating_sub(pair.count_own_records()));
        (other_count + PSEUDOCOUNT_RECORDS * value.census_share().unwrap_or(0.0))
            / (f64::from(pair.population()) + PSEUDOCOUNT_RECORDS)
    };
    get_own_frequency(a).min(get_own_frequency(b))
}
