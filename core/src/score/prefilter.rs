//! Dropping the candidate pairs of a batch whose score cannot reach the review threshold.
//!
//! The score is below the odds of one person against strangers, and below the odds against housemates. Both are
//! bounded first from the rows' signatures, and again once the names and birth dates have been compared.

use std::hint::select_unpredictable;

use super::Scorer;
use super::signature::{SharedAnchors, Signature};
use crate::model::{Comparison, Follows, Level, Model, Test, Unit};
use crate::schema::attribute::Attribute::{self, BirthDate, Family, Given};
use crate::text::names;

/// The fields that are compared before the others, so that the prefilter can judge by them.
pub(super) const FIRST_ATTRIBUTES: [Attribute; 3] = [BirthDate, Given, Family];

/// The bounds leave out weak agreements, such as sex or a similar postal code, so the threshold is this much lower.
const SAFETY_FACTOR: f64 = 16.0;

/// The maximum likelihood ratios of a model, for what a signature can tell apart.
pub(super) struct Prefilter {
    min_odds: f64,
    /// The maximum odds against housemates, before the given name and birth date are compared.
    housemate_odds: f64,
    /// How much more a middle name can add to those odds.
    middle_name_ratio: f64,
    names: [NameBounds; 2],
    dates: DateBounds,
}

struct NameBounds {
    two_typos: f64,
    similar: f64,
    different: f64,
}

struct DateBounds {
    one_typo: f64,
    /// Dates in one year, or two digits apart.
    near: f64,
    neighbouring_years: f64,
    far: f64,
}

/// The maximum ratio of the levels of `comparison` that have no test that passes `is_excluded`.
fn get_max_ratio(comparison: &Comparison, is_excluded: impl Fn(&Test) -> bool) -> f64 {
    let is_date = comparison.field == BirthDate.name();
    let get_min_u = |level: &Level| match level.variants {
        Some(variants) if is_date => 0.01 * level.u + variants * comparison.levels[0].u / 2.0,
        Some(_) => 0.01 * level.u,
        None => level.u,
    };
    let levels = comparison.levels.iter().filter(|level| !level.when.iter().any(&is_excluded));
    levels.map(|level| level.m / get_min_u(level)).fold(0.0, f64::max)
}

impl NameBounds {
    fn new(name: &Comparison) -> Self {
        let is_jaro_winkler = |test: &Test| matches!(test, Test::JaroWinkler(_));
        Self {
            two_typos: get_max_ratio(name, |test| {
                !is_jaro_winkler(test) && !matches!(test, Test::Edits(2..) | Test::SimilarSound)
            }),
            similar: get_max_ratio(name, |test| !is_jaro_winkler(test)),
            different: get_max_ratio(name, |_| true),
        }
    }
}

impl DateBounds {
    fn new(date: &Comparison) -> Self {
        let is_equal =
            |test: &Test| matches!(test, Test::Exact | Test::Consistent | Test::DayMonthSwapped | Test::Estimated);
        let is_typo = |test: &Test| {
            is_equal(test) || matches!(test, Test::Edits(..=1) | Test::Replacements(..=1) | Test::Transposition)
        };
        let is_near = |test: &Test| is_typo(test) || matches!(test, Test::Replacements(2) | Test::DaysApart(..=62));
        Self {
            one_typo: get_max_ratio(date, is_equal),
            near: get_max_ratio(date, is_typo),
            neighbouring_years: get_max_ratio(date, is_near),
            far: get_max_ratio(date, |test| is_near(test) || matches!(test, Test::DaysApart(..=430))),
        }
    }

    #[inline(always)]
    fn get_ratio(&self, a: &Signature, b: &Signature) -> f64 {
        let changed = a.date ^ b.date;
        let digits = (changed | changed >> 1 | changed >> 2 | changed >> 3) & 0x1111_1111;
        let neighbours = digits & digits >> 4;
        let is_transposition =
            (neighbours != 0) & ((a.date >> 4 ^ b.date | b.date >> 4 ^ a.date) & neighbours.wrapping_mul(15) == 0);
        let (digit_count, is_same_year, min_date) = (digits.count_ones(), changed >> 16 == 0, a.date.min(b.date));
        select_first([
            (min_date == 0, 1.0),
            (min_date == Signature::INEXACT_DATE, self.one_typo.max(1e3)),
            (changed == 0, get_agreement_ratio(a, b, 2)),
            (is_same_year & ((a.date as u16).swap_bytes() == b.date as u16), 1e4),
            ((digit_count == 1) | (digit_count == 2) & is_transposition, self.one_typo),
            ((digit_count == 2) | is_same_year, self.near),
            (a.year.abs_diff(b.year) < 2, self.neighbouring_years),
            (true, self.far),
        ])
    }
}

/// The value of the first case that holds. Candidate pairs come in no predictable order, so it does not branch.
#[inline(always)]
fn select_first<const COUNT: usize>(cases: [(bool, f64); COUNT]) -> f64 {
    let select = |later, &(holds, value): &(bool, f64)| select_unpredictable(holds, value.to_bits(), later);
    f64::from_bits(cases.iter().rfold(0, select))
}

#[inline(always)]
fn convert_bits_to_ratio(bits: u32) -> f64 {
    f64::from_bits(u64::from(1023 + bits) << 52)
}

#[inline(always)]
fn get_agreement_ratio(a: &Signature, b: &Signature, index: usize) -> f64 {
    convert_bits_to_ratio(a.rarities[index].min(b.rarities[index]).into())
}

/// How much likelier one person than housemates makes the first level of `comparison`.
fn get_housemate_ratio(comparison: &Comparison) -> f64 {
    let first = &comparison.levels[0];
    match &comparison.housemate {
        Follows::Rates(rates) => first.m / rates[0],
        Follows::Partly(share) => first.m / (share * first.m + (1.0 - share) * first.u),
        Follows::SamePerson => 1.0,
        Follows::Stranger | Follows::Housemate => first.m / first.u,
    }
    .max(1.0)
}

impl Prefilter {
    /// Returns `None` if the model has no prefilter, or does not compare all of [`FIRST_ATTRIBUTES`].
    pub fn new(model: &Model) -> Option<Self> {
        let find_comparison = |field: &str| model.comparisons.iter().position(|comparison| comparison.field == field);
        let [date, given, family] = FIRST_ATTRIBUTES.map(|attribute| find_comparison(attribute.name()));
        let [date, given, family] = [date?, given?, family?].map(|index| &model.comparisons[index]);
        let possible = model.thresholds.possible;
        let min_odds = match model.thresholds.unit {
            Unit::Score => possible / (1.0 - possible),
            Unit::Bits => libm::exp2(possible) * model.priors.same_person,
        };
        let get_ratio =
            |field: &str| find_comparison(field).map_or(1.0, |index| get_housemate_ratio(&model.comparisons[index]));
        let are_independent = [date, given].iter().all(|comparison| comparison.housemate == Follows::Stranger);
        let household_ratio: f64 = ["family", "street", "phone", "email"].into_iter().map(get_ratio).product();
        let housemate_odds = match are_independent && model.priors.housemate > 0.0 && model.extras().is_empty() {
            true => model.priors.same_person / model.priors.housemate * household_ratio,
            false => f64::INFINITY,
        };
        model.blocking.screen.then(|| Self {
            min_odds: min_odds / SAFETY_FACTOR,
            housemate_odds,
            middle_name_ratio: get_ratio("middle"),
            names: [given, family].map(NameBounds::new),
            dates: DateBounds::new(date),
        })
    }

    #[inline(always)]
    fn get_name_ratio(&self, a: &Signature, b: &Signature, index: usize) -> f64 {
        let (left, right, bounds) = (a.names[index], b.names[index], &self.names[index]);
        let gaps = [(left.letters & !right.letters).count_ones(), (right.letters & !left.letters).count_ones()];
        let (min_gap, max_gap) = (gaps[0].min(gaps[1]), gaps[0].max(gaps[1]));
        let are_nicknames = index == 0 && names::are_nicknames(a.given_id, b.given_id);
        let agreement_ratio = get_agreement_ratio(a, b, index);
        let may_be_two_typos = (max_gap == 2) & left.has_similar_outline(right) | (left.sound == right.sound);
        select_first([
            (left.letters.min(right.letters) == 0, 1.0),
            ((min_gap == 0) | (max_gap == 1) | are_nicknames, agreement_ratio),
            (may_be_two_typos, bounds.two_typos.min(agreement_ratio)),
            ((min_gap <= 2) & left.has_same_initial(right), bounds.similar),
            (true, bounds.different),
        ])
    }

    /// `odds` are those against strangers from the birth date and names; `personal_ratio` leaves out the family name.
    #[inline(always)]
    pub fn may_reach_threshold(&self, odds: f64, personal_ratio: f64, shared: SharedAnchors) -> bool {
        let middle_name_ratio = select_first([(shared.has_middle_name, self.middle_name_ratio), (true, 1.0)]);
        let beats_housemates = self.housemate_odds * personal_ratio * middle_name_ratio >= self.min_odds;
        let beats_strangers = odds * convert_bits_to_ratio(shared.weighted_bits.min(63)) >= self.min_odds;
        shared.has_identifier | beats_housemates & (shared.has_contact | beats_strangers)
    }

    /// Whether the names, at `prior_odds` of one person, leave the threshold within reach.
    #[inline(always)]
    fn passes_names(&self, [a, b]: [&Signature; 2], prior_odds: f64, date_ratio: f64, shared: SharedAnchors) -> bool {
        let personal_ratio = date_ratio * self.get_name_ratio(a, b, 0);
        self.may_reach_threshold(prior_odds * personal_ratio * self.get_name_ratio(a, b, 1), personal_ratio, shared)
    }
}

impl Scorer {
    /// Whether two rows of one table could reach the review threshold, as far as their signatures show.
    #[inline]
    pub(crate) fn passes_prefilter(&self, a: &Signature, b: &Signature) -> bool {
        let Some(prefilter) = &self.0.prefilter else { return true };
        if a.is_incomplete || b.is_incomplete {
            return true;
        }
        let (shared, date_ratio) = (a.find_shared_anchors(b), prefilter.dates.get_ratio(a, b));
        let is_crossed = |a: &Signature, b: &Signature| {
            let (given, family) = (a.names[0], b.names[1]);
            (given.letters != 0) & ((given.letters ^ family.letters).count_ones() <= 2)
        };
        let (prior_odds, swapped_ratio) = (self.0.weights.priors[0], self.0.weights.swapped_names);
        let passes_swapped = (is_crossed(a, b) | is_crossed(b, a))
            && prefilter.passes_names([a, &b.swap_names()], prior_odds * swapped_ratio, date_ratio, shared);
        passes_swapped | prefilter.passes_names([a, b], prior_odds, date_ratio, shared)
    }

    /// Whether two rows could be one person or relatives. Training learns nothing from other pairs.
    pub(crate) fn may_be_related(&self, a: &Signature, b: &Signature) -> bool {
        let shared = a.find_shared_anchors(b);
        let is_one_family =
            a.names[1].sound == b.names[1].sound && (shared.weighted_bits > 0 || a.names[0].sound == b.names[0].sound);
        shared.has_contact || is_one_family || self.passes_prefilter(a, b)
    }
}
