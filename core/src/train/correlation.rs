//! Learning how much a coarse extra column, such as a country, already says about a name.

use crate::compare::get_coarse_frequency;
use crate::model::{Correlation, EXTRA_PREFIX, Model};
use crate::schema::attribute::Attribute::{self, BirthDate, Family, Given};
use crate::table::{FIRST_EXTRA, Row, Table, Value};
use crate::util::{hash, parallel};

/// Rows sampled from the table. Each is paired with the next few that share its value of the coarse field.
const SAMPLE_ROWS: usize = 40_000;
const NEIGHBOUR_COUNT: usize = 4;

/// A value on fewer rows than this describes a person or a family rather than a community.
const MIN_COARSE_ROWS: u32 = 50;

/// Only values up to this frequency are informative: most of a table's rows look like the table.
const MAX_COARSE_FREQUENCY: f64 = 0.25;

/// The maximum share of one group that bears one name.
const MAX_GROUP_SHARE: f64 = 0.1;

/// Agreements must exceed those expected under independence by this many standard deviations.
const MIN_DEVIATIONS: f64 = 4.0;

/// Sets, for the given and family names, the exponent of each extra column that they depend on.
pub(super) fn learn_correlations(model: &mut Model, table: &Table, row_hashes: &[u64]) {
    let mut found = [Vec::new(), Vec::new()];
    let exponents = parallel::map((FIRST_EXTRA..table.width()).collect(), |column_index| {
        let pairs = sample_pairs(table, column_index, row_hashes);
        parallel::map(vec![[Given, Family], [Family, Given]], |names| fit_exponent(&pairs, names))
    });
    for (extra, exponents) in table.extras().iter().zip(exponents) {
        for (correlations, exponent) in found.iter_mut().zip(exponents) {
            let field = format!("{EXTRA_PREFIX}{extra}");
            correlations.extend(exponent.map(|exponent| Correlation { field, exponent }));
        }
    }
    for (name, correlations) in [Given, Family].into_iter().zip(found) {
        if let Some(comparison) = model.comparisons.iter_mut().find(|comparison| comparison.field == name.name()) {
            comparison.correlations = correlations;
        }
    }
}

/// Random pairs of rows that share a minority value of a column, each with that value's frequency.
fn sample_pairs<'a>(table: &'a Table, column_index: usize, row_hashes: &[u64]) -> Vec<([Row<'a>; 2], f64)> {
    let mut members: Vec<(u32, u64, u32, u32)> = Vec::new();
    for (row, &row_hash) in (0..).zip(row_hashes) {
        let Some(value) = table.row(row).column(column_index).next() else { continue };
        let is_minority = get_coarse_frequency(value.count(), table.population()) <= MAX_COARSE_FREQUENCY;
        if value.count() >= MIN_COARSE_ROWS && is_minority && row_hash % (row_hashes.len() as u64) < SAMPLE_ROWS as u64
        {
            members.push((value.hash(), hash::combine(row_hash, 1), row, value.count()));
        }
    }
    members.sort_unstable();
    let mut pairs = Vec::new();
    for group in members.chunk_by(|a, b| a.0 == b.0) {
        let frequency = get_coarse_frequency(group[0].3, table.population());
        for (index, left) in group.iter().enumerate() {
            let neighbours = group[index + 1..].iter().take(NEIGHBOUR_COUNT);
            pairs.extend(neighbours.map(|right| ([left.2, right.2].map(|row| table.row(row)), frequency)));
        }
    }
    pairs
}

/// The exponent at which the expected agreements on `name` equal those seen, among pairs that are two people.
fn fit_exponent(pairs: &[([Row<'_>; 2], f64)], [name, other_name]: [Attribute; 2]) -> Option<f64> {
    let (mut agreement_count, mut frequencies) = (0.0, Vec::new());
    for &([left, right], coarse_frequency) in pairs {
        let get_values = |attribute| left.values(attribute).next().zip(right.values(attribute).next());
        let is_two_people = get_values(other_name)
            .is_some_and(|(a, b)| a.letters_not_in(b).min(b.letters_not_in(a)) > 1)
            && get_values(BirthDate)
                .is_some_and(|(a, b)| a.date().abs_diff(b.date()) > 20_000 && a.date() % 10_000 != b.date() % 10_000);
        // A name that is common in the whole table cannot be typical of this group.
        let is_concentrated = |name: &Value<'_>| {
            f64::from(name.count()) <= MAX_GROUP_SHARE * coarse_frequency * f64::from(left.population())
        };
        if let Some((a, b)) = get_values(name).filter(|(a, _)| is_two_people && is_concentrated(a)) {
            agreement_count += f64::from(u8::from(a.same_as(b)));
            frequencies.push((f64::from(a.count().saturating_sub(1)) / f64::from(left.population()), coarse_frequency));
        }
    }
    let count_expected = |exponent: f64| -> f64 {
        let runs = frequencies.chunk_by(|a, b| a.1 == b.1);
        runs.map(|run| libm::pow(run[0].1, -exponent) * run.iter().map(|pair| pair.0).sum::<f64>()).sum()
    };
    let independent_count = count_expected(0.0);
    let is_correlated =
        agreement_count > 1.5 * independent_count + MIN_DEVIATIONS * libm::sqrt(independent_count + 1.0);
    let mut exponents = (1..=20).map(|step| f64::from(step) / 20.0);
    is_correlated.then(|| exponents.find(|&exponent| count_expected(exponent) >= agreement_count).unwrap_or(1.0))
}
