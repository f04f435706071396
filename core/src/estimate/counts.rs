//! u from how many people have each value.

use serde::{Deserialize, Serialize};

use super::neighbours::find_one_edit_pairs;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;
use crate::util::limits::MAX_VALUE_BYTES;

/// Far above any population, and low enough that sums of squares stay exact.
const MAX_POPULATION: f64 = 9e15;

/// What counts as agreeing, and whom the counts leave out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UOptions {
    /// Whether values one insertion, deletion, replacement or swap of neighbours apart also agree.
    pub fuzzy: bool,
    /// The fewest characters that both such values must have.
    pub min_length: u32,
    /// For a truncated list, the whole population.
    pub population: Option<f64>,
}

impl Default for UOptions {
    fn default() -> Self {
        Self { fuzzy: false, min_length: 5, population: None }
    }
}

/// The chance that two people agree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct UProbability {
    /// Drawing with replacement: the sum of (n/N)².
    pub simple: f64,
    /// The headline, for two different people: the sum of n(n-1) over N(N-1).
    pub unbiased: f64,
    /// `unbiased` if everyone in the population who is not listed has a value of their own.
    pub lower_bound: f64,
    /// The share of the population that is listed.
    pub coverage: f64,
    /// The people listed, N.
    pub total: f64,
    /// The different values listed.
    pub distinct: u32,
}

/// Works out u from each value's count. Values are taken as they are written.
///
/// ```
/// use samepatient::estimate::{UOptions, u_probability};
///
/// let counts = [("SMITH", 3.0), ("SMYTH", 1.0), ("LEE", 2.0)];
/// assert_eq!(u_probability(&counts, &UOptions::default())?.unbiased, 8.0 / 30.0);
/// assert_eq!(u_probability(&counts, &UOptions { fuzzy: true, ..UOptions::default() })?.unbiased, 14.0 / 30.0);
/// # Ok::<(), samepatient::Error>(())
/// ```
pub fn u_probability(counts: &[(&str, f64)], options: &UOptions) -> Result<UProbability> {
    let counts = merge_counts(counts)?;
    let total = counts.iter().map(|count| u128::from(count.1)).sum::<u128>() as f64;
    if total < 2.0 {
        return Err(Error::new(ErrorKind::TooLittleData, "The counts must add up to at least two people."));
    }
    let population = options.population.unwrap_or(total);
    if !(total..MAX_POPULATION).contains(&population) {
        let message = "The population must be at least the sum of the counts, and below 9e15.";
        return Err(Error::new(ErrorKind::InvalidInput, message).in_field("population"));
    }
    // Whole numbers, so that the order of the counts changes nothing.
    let product = |a: usize, b: usize| u128::from(counts[a].1) * u128::from(counts[b].1);
    let mut agreeing: u128 = (0..counts.len()).map(|value| product(value, value)).sum();
    if options.fuzzy {
        let values: Vec<&str> = counts.iter().map(|count| count.0).collect();
        agreeing +=
            find_one_edit_pairs(&values, options.min_length as usize).map(|(a, b)| 2 * product(a, b)).sum::<u128>();
    }
    let between_people = (agreeing - total as u128) as f64;
    Ok(UProbability {
        simple: agreeing as f64 / (total * total),
        unbiased: between_people / (total * (total - 1.0)),
        lower_bound: between_people / (population * (population - 1.0)),
        coverage: total / population,
        total,
        distinct: counts.len() as u32,
    })
}

/// Each value that anyone has, once.
fn merge_counts<'a>(counts: &[(&'a str, f64)]) -> Result<Vec<(&'a str, u64)>> {
    let mut sums: Map<&str, u64> = Map::with_capacity_and_hasher(counts.len(), Default::default());
    for (row, &(value, count)) in counts.iter().enumerate() {
        if !(0.0..MAX_POPULATION).contains(&count) || count.fract() != 0.0 {
            let message = "Each count must be a whole number of people, zero or more; shares cannot be used.";
            return Err(Error::new(ErrorKind::InvalidInput, message).in_field("counts").at_row(row));
        }
        if value.len() > MAX_VALUE_BYTES {
            let message = format!("A value is longer than {MAX_VALUE_BYTES} bytes.");
            return Err(Error::new(ErrorKind::LimitExceeded, message).in_field("counts").at_row(row));
        }
        let sum = sums.entry(value).or_default();
        *sum = sum.saturating_add(count as u64);
    }
    Ok(sums.into_iter().filter(|count| count.1 > 0).collect())
}
