//! Header row detection.

use super::invalid_input;
use crate::schema::columns::recognize;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;

/// Number of leading rows that are searched for the header.
pub const HEADER_SEARCH_ROWS: usize = 50;

/// A row with this many field names is a header even if its other cells look like data.
pub(super) const MIN_CERTAIN_FIELD_COUNT: usize = 3;

/// A row that may be the header.
#[derive(Clone, Copy, Default)]
pub(super) struct Candidate {
    pub row_index: usize,
    pub known_count: usize,
    pub filled_count: usize,
}

impl Candidate {
    /// The first row with the most known names, or else the first with the most non-empty cells.
    pub fn find(rows: &[Vec<String>], expected_names: &[String]) -> Self {
        let is_known = |name: &&str| {
            expected_names.iter().any(|expected| expected.trim().eq_ignore_ascii_case(name))
                || recognize(name).is_some()
        };
        let candidates = rows.iter().take(HEADER_SEARCH_ROWS).enumerate().map(|(row_index, row)| {
            let names = row.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            Self { row_index, known_count: names.clone().filter(is_known).count(), filled_count: names.count() }
        });
        let sort_key = |row: &Self| (row.known_count, if row.known_count == 0 { row.filled_count } else { 0 });
        candidates.rev().max_by_key(sort_key).unwrap_or_default()
    }

    /// Orders the candidates of different delimiters or sheets, worst first.
    pub fn rank(&self) -> (usize, usize) {
        (self.known_count, self.filled_count)
    }
}

/// A file's header row and the rows above it.
pub struct Header {
    /// Index of the header row.
    pub row_index: usize,
    /// The trimmed cells of the header row.
    pub(super) cells: Vec<String>,
    /// The trimmed cells of each row above the header.
    pub(super) title_rows: Vec<Vec<String>>,
}

impl Header {
    /// Finds the header among the first [`HEADER_SEARCH_ROWS`] of `rows`. `expected_names` count as field names.
    pub fn find(rows: &[Vec<String>], expected_names: &[String]) -> Result<Self> {
        let Candidate { row_index, known_count, filled_count } = Candidate::find(rows, expected_names);
        if filled_count == 0 {
            return Err(invalid_input("It has no header row."));
        }
        let trim_cells = |row: &Vec<String>| row.iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
        let cells = trim_cells(&rows[row_index]);
        // A value such as the state MI spells a field name, and would turn a patient's row into column names.
        let data_count = cells.iter().filter(|cell| is_mostly_digits(cell)).count();
        if known_count.max(1) <= data_count && known_count < MIN_CERTAIN_FIELD_COUNT {
            let message = "It has no header row. Add one, with names such as first_name, last_name and birth_date.";
            return Err(Error::new(ErrorKind::NoUsableColumns, message));
        }
        Ok(Self { row_index, cells, title_rows: rows[..row_index].iter().map(trim_cells).collect() })
    }

    /// The column names. A name that repeats under groups such as "Patient" and "Guarantor" gets its group's prefix.
    pub(super) fn build_names(&self) -> Vec<String> {
        let is_group_row = |row: &&Vec<String>| row.iter().filter(|cell| !cell.is_empty()).count() >= 2;
        let Some(groups) = self.title_rows.last().filter(is_group_row) else { return self.cells.clone() };
        let mut counts: Map<&str, usize> = Map::default();
        self.cells.iter().for_each(|name| *counts.entry(name).or_default() += 1);
        let mut group = "";
        let qualify = |(index, name): (usize, &String)| {
            group = groups.get(index).filter(|cell| !cell.is_empty()).map_or(group, String::as_str);
            let is_repeated = !name.is_empty() && counts[name.as_str()] > 1;
            if is_repeated && !group.is_empty() { format!("{group} {name}") } else { name.clone() }
        };
        self.cells.iter().enumerate().map(qualify).collect()
    }
}

/// The index of the sheet that holds the patients, given each non-empty sheet's name and leading rows.
pub fn choose_sheet(sheets: &[(String, Vec<Vec<String>>)], expected_names: &[String]) -> Result<usize> {
    let known_counts: Vec<_> =
        sheets.iter().map(|sheet| Candidate::find(&sheet.1, expected_names).known_count).collect();
    // A sheet with fewer field names is a cover page or a lookup list.
    let min_count = known_counts.iter().max().map_or(0, |&count| count.min(MIN_CERTAIN_FIELD_COUNT));
    let indices: Vec<_> = (0..sheets.len()).filter(|&index| known_counts[index] >= min_count).collect();
    match indices[..] {
        [] => Err(invalid_input("The workbook is empty.")),
        [index] => Ok(index),
        _ => {
            let names = indices.iter().map(|&index| sheets[index].0.as_str()).collect::<Vec<_>>().join("', '");
            Err(invalid_input(format!("Sheets '{names}' could each be the table. Choose one with --sheet.")))
        }
    }
}

/// Whether `cell` is mostly digits, as dates, postal codes and phone numbers are.
pub(super) fn is_mostly_digits(cell: &str) -> bool {
    let digit_count = cell.bytes().filter(u8::is_ascii_digit).count();
    digit_count >= 4 && digit_count >= cell.chars().filter(|character| character.is_alphabetic()).count()
}
