//! Learning which birth dates a table uses as estimates or placeholders.

use crate::model::BirthDates;
use crate::schema::attribute::Attribute;
use crate::table::Table;
use crate::util::hash::Map;

/// A day of the year is an estimate when it is this many times as common as an even spread would make it.
const MIN_OVERUSE: f64 = 5.0;

/// It must be so in several years: one over-used date is a placeholder, a cohort or one person's many records.
const MIN_YEARS: usize = 6;
const MIN_ROWS: u32 = 20;

/// From this share of the dates, estimates are common enough for training to measure what they are worth.
const MIN_COMMON_SHARE: f64 = 0.05;

/// A date is a placeholder when it is this many times as common as the median row's date.
const PLACEHOLDER_FACTOR: f64 = 15.0;
const MIN_PLACEHOLDER_SHARE: f64 = 0.002;

/// The most estimated days in a model.
const MAX_ESTIMATED_DAYS: usize = 24;

/// Adds the days that `table` over-uses to those of `start`, and measures how common its ordinary dates are.
pub(super) fn learn_birth_dates(start: &BirthDates, table: &Table) -> BirthDates {
    if *start == BirthDates::NONE {
        return start.clone();
    }
    let dates = || table.values(Attribute::BirthDate).filter(|date| date.is_whole() && date.count() > 0);
    let mut counts_by_day: Map<u32, Vec<u32>> = Map::default();
    dates().for_each(|date| counts_by_day.entry(date.date() % 10_000).or_default().push(date.count()));
    let total = f64::from(counts_by_day.values().flatten().sum::<u32>());
    let count_beyond_top_year = |counts: &Vec<u32>| counts.iter().sum::<u32>() - counts.iter().max().unwrap_or(&0);
    let is_overused = |counts: &Vec<u32>| {
        let count = count_beyond_top_year(counts);
        counts.len() >= MIN_YEARS && count >= MIN_ROWS && f64::from(count) >= MIN_OVERUSE * total / 365.0
    };
    let overused = counts_by_day.iter().filter(|(_, counts)| is_overused(counts));
    let mut learned = start.clone();
    learned.estimated_days.extend(overused.clone().map(|(day, _)| [(day / 100) as u8, (day % 100) as u8]));
    learned.estimated_days.sort_unstable();
    learned.estimated_days.dedup();
    learned.estimated_days.truncate(MAX_ESTIMATED_DAYS);
    let estimated_count: u32 = overused.map(|(_, counts)| count_beyond_top_year(counts)).sum();
    learned.estimates_are_common = estimated_count > 0 && f64::from(estimated_count) >= MIN_COMMON_SHARE * total;

    let is_ordinary = |date: u32| !learned.is_estimated(date);
    let mut counts: Vec<u32> = dates().filter(|date| is_ordinary(date.date())).map(|date| date.count()).collect();
    counts.sort_unstable();
    // The lower quartile of the rows, since a placeholder may fill half of them.
    let mut rows_left = i64::from(counts.iter().sum::<u32>() / 4);
    let typical_count = counts.into_iter().find(|&count| {
        rows_left -= i64::from(count);
        rows_left <= 0
    });
    if let Some(count) = typical_count {
        let share = PLACEHOLDER_FACTOR * f64::from(count + 1) / f64::from(table.population());
        learned.placeholder_share = share.clamp(MIN_PLACEHOLDER_SHARE, 1.0);
    }
    learned
}
