//! One comparison of a model, ready to apply to pairs.

use super::frequency::{BIRTH_YEAR_FREQUENCY, get_max_frequency, get_min_frequency};
use super::outline::Outline;
use super::test::{find_shared_word, passes};
use super::{Pair, get_predicted_probability};
use crate::model::{Comparison, Level, MIN_PROBABILITY, Missing, Model, Test};
use crate::schema::attribute::Attribute;
use crate::table::Value;
use crate::text::names;
use crate::util::bits::{collect_bits, iter_set_bits};

/// A near agreement keeps at least this share of its level's u, however rare its values.
const MIN_SHARE_OF_U: f64 = 0.01;

/// A correlation raises a name's frequency at most to that of a community's commonest names.
const MAX_CONDITIONAL_FREQUENCY: f64 = 0.005;

/// What one comparison found.
#[derive(Clone, Copy)]
pub(crate) struct ComparisonResult {
    pub level: u8,
    /// How often strangers reach the level with values like these, typos aside.
    pub chance: f64,
    /// For a near agreement, how often a stranger has the commoner value, of which the other may be a typo.
    pub max_frequency: f64,
}

impl ComparisonResult {
    /// `typo_odds` is how often one person's records reach this level for each exact agreement.
    #[inline]
    pub fn get_u(&self, typo_odds: f64) -> f64 {
        (self.chance + self.max_frequency * typo_odds).min(1.0)
    }
}

/// A result and the two values that gave it. A missing value that counts as a disagreement has none.
pub(crate) type ResultWithValues<'a> = (ComparisonResult, Option<(Value<'a>, Value<'a>)>);

/// A model's comparison, with its fields resolved to column indexes.
pub(crate) struct Comparator {
    pub column_index: usize,
    /// One bit for each column that both sides must have, and for each that they must not.
    required_columns: u64,
    unless_columns: u64,
    missing: Missing,
    levels: Vec<ResolvedLevel>,
    /// For each outline of two values, one bit for each level that they may reach.
    levels_by_outline: Box<[u64]>,
    /// The column and exponent of each coarse field that this one depends on.
    correlations: Vec<(usize, f64)>,
    /// Whether a value compared with itself reaches the first level, whatever the other fields hold.
    starts_with_equality: bool,
}

struct ResolvedLevel {
    when: Vec<Test>,
    /// Column index, test, and whether a missing value passes.
    also: Vec<(usize, Test, bool)>,
    u: f64,
    by_frequency: bool,
    variants: Option<f64>,
}

impl Comparator {
    pub fn new(model: &Model, comparison: &Comparison) -> Self {
        let find_column = |field: &String| model.find_column(field).unwrap_or(usize::MAX);
        let get_bit = |field: &String| 1 << find_column(field).min(63);
        let levels = comparison.levels.iter().map(|level| ResolvedLevel {
            when: level.when.clone(),
            also: level.also.iter().map(|also| (find_column(&also.field), also.test, also.or_missing)).collect(),
            u: level.u,
            by_frequency: level.by_frequency,
            variants: level.variants,
        });
        let find_possible_levels = |outline: Outline| {
            let may_reach = |level: &Level| level.when.iter().all(|&test| outline.may_pass(test));
            collect_bits(&comparison.levels, may_reach)
        };
        Self {
            column_index: find_column(&comparison.field),
            required_columns: if comparison.missing == Missing::Neutral { get_bit(&comparison.field) } else { 0 },
            unless_columns: comparison.unless.iter().fold(0, |bits, field| bits | get_bit(field)),
            missing: comparison.missing,
            levels: levels.collect(),
            levels_by_outline: (0..Outline::COUNT).map(Outline::from_index).map(find_possible_levels).collect(),
            correlations: comparison.correlations.iter().map(|it| (find_column(&it.field), it.exponent)).collect(),
            starts_with_equality: comparison.levels.first().is_some_and(|first| {
                first.also.is_empty() && matches!(first.when[..], [Test::Exact | Test::Consistent])
            }),
        }
    }

    /// The best level that any pair of the field's values reaches, or `None` if the field is no evidence.
    #[inline(always)]
    pub fn compare<'a>(&self, pair: &Pair<'a>) -> Option<ResultWithValues<'a>> {
        if self.applies_to(pair.find_filled_columns()) { self.compare_values(pair) } else { None }
    }

    /// Whether the field can be evidence for a pair, given its [`Pair::find_filled_columns`].
    #[inline(always)]
    pub fn applies_to(&self, filled_columns: u64) -> bool {
        self.has_required_columns(filled_columns) & (filled_columns & self.unless_columns == 0)
    }

    #[inline(always)]
    pub fn has_required_columns(&self, filled_columns: u64) -> bool {
        filled_columns & self.required_columns == self.required_columns
    }

    /// [`Comparator::compare`] for a pair that the comparison applies to.
    pub fn compare_values<'a>(&self, pair: &Pair<'a>) -> Option<ResultWithValues<'a>> {
        let (left, right) = pair.column(self.column_index);
        let (mut best, is_only_pair): (Option<ResultWithValues<'a>>, bool) = (None, left.len() * right.len() == 1);
        for a in left {
            for b in right.clone() {
                if !pair.is_comparable(a, b) {
                    continue;
                }
                let max_level = best.map_or(self.levels.len() - 1, |(best, _)| best.level.into());
                let Some(level) = self.find_level(pair, a, b, max_level) else { continue };
                let result = self.weigh_level(pair, level, a, b);
                if is_only_pair {
                    return Some((result, Some((a, b))));
                }
                // Within a level the rarest agreement counts, so that the order of values changes nothing.
                let get_rank = |result: &ComparisonResult| (result.level, result.chance, result.max_frequency);
                if best.is_none_or(|(best, _)| get_rank(&result) < get_rank(&best)) {
                    best = Some((result, Some((a, b))));
                }
            }
        }
        if best.is_none() && self.missing == Missing::Disagrees {
            let level = self.levels.len() - 1;
            return Some((
                ComparisonResult { level: level as u8, chance: self.levels[level].u, max_frequency: 0.0 },
                None,
            ));
        }
        best
    }

    /// The first level up to `max_level` that two values reach.
    #[inline(always)]
    fn find_level<'a>(&self, pair: &Pair<'a>, a: Value<'a>, b: Value<'a>, max_level: usize) -> Option<usize> {
        if self.starts_with_equality && std::ptr::eq(a.entry, b.entry) && a.is_whole() {
            return Some(0);
        }
        let possible_levels = self.levels_by_outline[Outline::new(a, b).to_index()] & u64::MAX >> (63 - max_level);
        iter_set_bits(possible_levels).find(|&level| self.levels[level].is_reached(pair, a, b))
    }

    #[inline(always)]
    fn weigh_level<'a>(&self, pair: &Pair<'a>, index: usize, a: Value<'a>, b: Value<'a>) -> ComparisonResult {
        let (level, typical) = (&self.levels[index], self.levels[0].u);
        let mut result = ComparisonResult { level: index as u8, chance: level.u, max_frequency: 0.0 };
        if index + 1 == self.levels.len() {
            return result;
        }
        if level.by_frequency {
            let (a, b) = level.find_agreeing_values(pair).unwrap_or((a, b));
            result.chance = get_max_frequency(pair, a, b, level.u);
        } else if let Some(variants) = level.variants {
            let min_chance = (level.u * MIN_SHARE_OF_U).max(MIN_PROBABILITY);
            result.chance = min_chance + variants * get_min_frequency(pair, a, b, typical);
            result.max_frequency = get_max_frequency(pair, a, b, typical);
        }
        if a.attribute() == Some(Attribute::Email) && self.levels[0].by_frequency {
            let emails = [a, b].into_iter().take(if std::ptr::eq(a.entry, b.entry) { 1 } else { 2 });
            let predicted = emails.filter_map(|email| get_predicted_probability(pair, email));
            result.chance = predicted.fold(result.chance, f64::max);
        } else if index > 0 && pair.is_estimated(a) && pair.is_estimated(b) {
            // Two estimates are two years, and strangers' years are often close or a digit apart.
            let year_count = if a.date().abs_diff(b.date()) <= 20_000 { 4.0 } else { 16.0 };
            result.chance = result.chance.max(year_count * BIRTH_YEAR_FREQUENCY);
        } else if level.when == [Test::SharedWord] {
            // Either of a stranger's two surnames may be the shared one.
            let frequency = find_shared_word(a, b).and_then(names::family_id).map_or(0.0, names::family_share);
            result.chance = result.chance.max(2.0 * frequency);
        }
        if level.by_frequency || level.variants.is_some() {
            self.apply_correlations(pair, &mut result);
        }
        result
    }

    /// Raises u where a coarse field agrees, since strangers of one country share names more often than others do.
    #[inline(always)]
    fn apply_correlations(&self, pair: &Pair<'_>, result: &mut ComparisonResult) {
        for &(column_index, exponent) in &self.correlations {
            let (left, right) = pair.column(column_index);
            if let Some((a, b)) = left.find_pair(&right, Value::same_as) {
                let factor = libm::pow(get_coarse_frequency(a.count().max(b.count()), pair.population()), -exponent);
                for frequency in [&mut result.chance, &mut result.max_frequency] {
                    *frequency = frequency.max((*frequency * factor).min(MAX_CONDITIONAL_FREQUENCY));
                }
            }
        }
    }
}

/// The share of a table that has a coarse field's value, bounded so that a very rare value cannot cancel a name.
pub(crate) fn get_coarse_frequency(count: u32, population: u32) -> f64 {
    (f64::from(count) / f64::from(population.max(1))).clamp(0.002, 1.0)
}

impl ResolvedLevel {
    /// The outline of `a` and `b` must allow this level.
    #[inline(always)]
    fn is_reached<'a>(&self, pair: &Pair<'a>, a: Value<'a>, b: Value<'a>) -> bool {
        let meets_condition =
            |&(column_index, test, or_missing): &(usize, Test, bool)| match pair.both_have(column_index) {
                true => pair.passes_in(column_index, test),
                false => or_missing,
            };
        self.when.iter().all(|&test| pair.passes_possible_test(test, a, b)) && self.also.iter().all(meets_condition)
    }

    /// For a level that tests only another field, the rarest values there that agreed.
    fn find_agreeing_values<'a>(&self, pair: &Pair<'a>) -> Option<(Value<'a>, Value<'a>)> {
        let &(column_index, test, _) = self.also.first().filter(|_| self.when.is_empty())?;
        let (left, right) = pair.column(column_index);
        let pairs = left.flat_map(|a| right.clone().map(move |b| (a, b)));
        pairs.filter(|&(a, b)| passes(test, a, b)).min_by_key(|(a, b)| a.count().max(b.count()))
    }
}
