//! Infers the epoch of a source whose birth dates are day numbers.

use std::cell::LazyCell;

use super::Normalizer;
use crate::input::day_number::{convert_day_number, format_day_number, parse_day_number};
use crate::input::frame::{Frame, TextColumn};
use crate::schema::columns::Role;
use crate::schema::field::{Field, Kind};
use crate::schema::options::DateEpoch;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{self, Map, Set};

const EPOCHS: [DateEpoch; 3] = [DateEpoch::Excel, DateEpoch::Sas, DateEpoch::Unix];

/// The core has no clock, so the upper bound is a constant.
const PLAUSIBLE_BIRTH_YEARS: std::ops::RangeInclusive<i16> = 1890..=2030;

/// An epoch stays plausible if at most one value in this many is out of range.
const ROWS_PER_OUTLIER: usize = 100;

/// A source with fewer day numbers is judged by the whole table's. A table with fewer, none negative, is read with
/// Excel's epoch, as a single record is.
const MIN_INFERENCE_ROWS: usize = 10;

/// Patients shared with other sources that select an epoch, and the factor by which they must exceed the next epoch's.
const MIN_SHARED_PATIENTS: usize = 3;
const MIN_SHARED_RATIO: usize = 4;

#[derive(Default)]
struct SourceDates {
    /// Each row and its day number.
    day_numbers: Vec<(usize, i32)>,
    /// Cells with a digit that are not day numbers.
    other_count: usize,
}

impl SourceDates {
    /// Whether most dates are day numbers rather than years or other formats.
    fn has_day_numbers(&self) -> bool {
        let count = self.day_numbers.iter().filter(|&&(_, days)| !is_year_or_null(days)).count();
        2 * count > self.day_numbers.len() + self.other_count
    }
}

/// Whether `days` is more often a year or a numeric null than a day number.
fn is_year_or_null(days: i32) -> bool {
    matches!(days, -1 | 0 | 1000..2100 | 9999)
}

/// Rewrites day numbers as ISO dates, counting from `forced` or else from each source's inferred epoch.
pub(super) fn convert_day_numbers(frame: &mut Frame<'_>, forced: Option<DateEpoch>) -> Result<()> {
    let sources = find_day_number_sources(frame);
    let epochs = match forced {
        Some(epoch) => sources.keys().map(|&source| (source.to_owned(), epoch)).collect(),
        None => infer_epochs(frame, &sources)?,
    };
    drop(sources);
    if forced.is_none() && epochs.is_empty() {
        return Ok(());
    }
    for index in 0..frame.columns.len() {
        let column = &frame.columns[index];
        if matches!(column.role, Role::Field(field) if field.kind() == Kind::Date) {
            let mut dates = TextColumn::default();
            for row in 0..frame.rows {
                let cell = column.cells.get(row);
                let date = parse_day_number(cell).and_then(|days| {
                    let epoch = epochs.get(frame.get_cell(Field::Source, row).trim()).copied();
                    format_day_number(days, epoch.or(forced.filter(|_| !is_year_or_null(days)))?)
                });
                dates.push(date.as_deref().unwrap_or(cell));
            }
            frame.columns[index].cells = Box::new(dates);
        }
    }
    Ok(())
}

/// The sources whose birth dates are mostly day numbers.
fn find_day_number_sources<'a>(frame: &'a Frame<'_>) -> Map<&'a str, SourceDates> {
    let mut sources: Map<&str, SourceDates> = Map::default();
    let Some(column) = frame.column(Field::BirthDate) else { return sources };
    let is_day_number =
        |cell: &str| !matches!(cell.as_bytes(), [_, _, _, _, b'-', ..]) && parse_day_number(cell).is_some();
    if !(0..frame.rows).any(|row| is_day_number(column.cells.get(row))) {
        return sources;
    }
    for row in 0..frame.rows {
        let (cell, dates) =
            (column.cells.get(row), sources.entry(frame.get_cell(Field::Source, row).trim()).or_default());
        match parse_day_number(cell) {
            Some(days) => dates.day_numbers.push((row, days)),
            None => dates.other_count += usize::from(cell.bytes().any(|byte| byte.is_ascii_digit())),
        }
    }
    sources.retain(|_, dates| dates.has_day_numbers());
    sources
}

/// The epoch of each of `sources`, unless it is Excel's, which the date parser assumes.
fn infer_epochs(frame: &Frame<'_>, sources: &Map<&str, SourceDates>) -> Result<Map<String, DateEpoch>> {
    let reference = LazyCell::new(|| collect_dated_names(frame, sources));
    let infer = |day_numbers: &[(usize, i32)]| {
        infer_from_ages(day_numbers).or_else(|| infer_from_shared_patients(frame, day_numbers, &reference))
    };
    let pooled_epoch = LazyCell::new(|| {
        infer(&sources.values().flat_map(|dates| dates.day_numbers.iter().copied()).collect::<Vec<_>>())
    });
    let mut epochs = Map::default();
    for (&source, dates) in sources {
        match if dates.day_numbers.len() < MIN_INFERENCE_ROWS { *pooled_epoch } else { infer(&dates.day_numbers) } {
            Some(DateEpoch::Excel) => {}
            Some(epoch) => drop(epochs.insert(source.to_owned(), epoch)),
            None => {
                let message = "`birth_date` holds day numbers whose epoch is ambiguous. Set `date_epoch` to \"excel\" \
                    (1899-12-30), \"sas\" or \"stata\" (1960-01-01), or \"r\" (1970-01-01).";
                return Err(Error::new(ErrorKind::InvalidInput, message).in_field("date_epoch"));
            }
        }
    }
    Ok(epochs)
}

/// The only epoch under which the birth years are plausible.
fn infer_from_ages(day_numbers: &[(usize, i32)]) -> Option<DateEpoch> {
    let has_negative = day_numbers.iter().any(|&(_, days)| days < -1);
    let is_plausible = |epoch: &DateEpoch| {
        let is_outlier = |&&(_, days): &&(usize, i32)| {
            *epoch == DateEpoch::Excel && days < -1
                || convert_day_number(days, *epoch).is_none_or(|date| !PLAUSIBLE_BIRTH_YEARS.contains(&date.year()))
        };
        day_numbers.iter().filter(is_outlier).count() <= day_numbers.len() / ROWS_PER_OUTLIER
    };
    match EPOCHS.into_iter().filter(is_plausible).collect::<Vec<_>>()[..] {
        _ if !has_negative && day_numbers.len() < MIN_INFERENCE_ROWS => Some(DateEpoch::Excel),
        [] if !has_negative => Some(DateEpoch::Excel),
        [epoch] => Some(epoch),
        _ => None,
    }
}

/// A hash of the row's first normalized family name and `date`, which is `YYYYMMDD`.
fn hash_dated_name(frame: &Frame<'_>, row: usize, date: &str, normalizer: &mut Normalizer) -> Option<u64> {
    let mut name = None;
    for field in [Field::Family, Field::FullName] {
        normalizer.cell(field, frame.get_cell(field, row), None, &mut |attribute, text| {
            if attribute.field() == Field::Family {
                name.get_or_insert_with(|| hash::hash_bytes(text.as_bytes()));
            }
        });
    }
    Some(hash::combine(name?, hash::hash_bytes(date.as_bytes())))
}

/// The family names and birth dates of the sources that are not in `day_number_sources`.
fn collect_dated_names(frame: &Frame<'_>, day_number_sources: &Map<&str, SourceDates>) -> Set<u64> {
    let (mut hashes, mut normalizer, mut dates) = (Set::default(), Normalizer::default(), Vec::new());
    for row in
        (0..frame.rows).filter(|&row| !day_number_sources.contains_key(frame.get_cell(Field::Source, row).trim()))
    {
        let cell = frame.get_cell(Field::BirthDate, row);
        normalizer.cell(Field::BirthDate, cell, None, &mut |_, date| dates.push(date.to_owned()));
        hashes.extend(dates.drain(..).filter_map(|date| hash_dated_name(frame, row, &date, &mut normalizer)));
    }
    hashes
}

/// The epoch under which clearly the most rows share a family name and birth date with `reference`.
fn infer_from_shared_patients(
    frame: &Frame<'_>,
    day_numbers: &[(usize, i32)],
    reference: &Set<u64>,
) -> Option<DateEpoch> {
    let mut normalizer = Normalizer::default();
    let mut counts = EPOCHS.map(|epoch| {
        let hashes = day_numbers.iter().filter_map(|&(row, days)| {
            hash_dated_name(frame, row, &format_day_number(days, epoch)?.replace('-', ""), &mut normalizer)
        });
        (hashes.filter(|hash| reference.contains(hash)).collect::<Set<_>>().len(), epoch)
    });
    counts.sort_by_key(|count| count.0);
    let [_, (second_count, _), (best_count, best)] = counts;
    (best_count >= MIN_SHARED_PATIENTS.max(MIN_SHARED_RATIO * second_count)).then_some(best)
}
