//! Builds one golden record for each patient, and says which record each value came from.

mod choice;
mod policy;
mod recency;

pub use policy::{Policy, Rule};
pub(crate) use recency::read_time;

use self::choice::{RecordFacts, select_survivors};
use crate::input::frame::{Frame, Role};
use crate::normalize::Normalizer;
use crate::schema::field::{EntryKind, Field, Kind};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;
use crate::util::parallel;

const ROWS_PER_TASK: usize = 1 << 14;

/// The golden records of a frame, as the rows whose cells survive. Patients are in the order of their first rows.
#[derive(Debug, PartialEq, Eq)]
pub struct GoldenTable {
    /// Each patient's first row.
    pub first_rows: Vec<u32>,
    /// How many rows each patient has.
    pub sizes: Vec<u32>,
    /// One for each of the frame's columns but the id, the source and `updated_at`.
    pub columns: Vec<GoldenColumn>,
}

/// One field of the golden records.
#[derive(Debug, PartialEq, Eq)]
pub struct GoldenColumn {
    /// Its index among the frame's columns.
    pub column: usize,
    /// For each patient, the row whose cell survives, if any is usable.
    pub rows: Vec<Option<u32>>,
}

/// Chooses the surviving values. `patients` has one number a row, equal for the rows of one patient.
pub fn golden_table(frame: &Frame, patients: &[u64], policy: &Policy) -> Result<GoldenTable> {
    policy.validate()?;
    if patients.len() != frame.rows {
        return Err(Error::new(ErrorKind::InvalidInput, "There must be one patient id for each row."));
    }
    let mut times = vec![None; frame.rows];
    if let Some(column) = frame.column(Field::UpdatedAt) {
        let (orders, mut normalizer) = (frame.date_orders(), Normalizer::default());
        for (row, time) in times.iter_mut().enumerate() {
            *time =
                read_time(&mut normalizer, column.cells.get(row), orders.get_order(frame.get_cell(Field::Source, row)));
        }
    }
    Ok(choose(frame, patients, &times, policy))
}

/// As [`golden_table`], with the time at which each row was last updated given.
pub(crate) fn choose(frame: &Frame, patients: &[u64], times: &[Option<i64>], policy: &Policy) -> GoldenTable {
    let members = Members::group(patients);
    let records: Vec<_> = parallel::map_ranges(frame.rows, ROWS_PER_TASK, |rows| {
        let mut normalizer = Normalizer::default();
        rows.map(|row| RecordFacts::read(frame, row, times[row], policy, &mut normalizer)).collect::<Vec<_>>()
    })
    .concat();

    let (mut units, mut address) = (Vec::new(), Vec::new());
    for (index, column) in frame.columns.iter().enumerate() {
        match column.role {
            Role::Field(field) if field.kind() == Kind::Metadata => {}
            Role::Field(field) if field.entry_kind() == Some(EntryKind::Address) => address.push(index),
            Role::Field(field) => units.push((vec![index], Some(field))),
            Role::Extra(_) => units.push((vec![index], None)),
        }
    }
    units.insert(0, (address, Some(Field::Address)));
    let survive =
        |(columns, field): (Vec<_>, _)| select_survivors(frame, &columns, policy.get_rule(field), &members, &records);
    // Threads cost more than they save on a small frame.
    let chosen = if frame.rows < ROWS_PER_TASK {
        units.into_iter().map(survive).collect()
    } else {
        parallel::map(units, survive)
    };

    let mut columns: Vec<Option<GoldenColumn>> = frame.columns.iter().map(|_| None).collect();
    for golden in chosen.into_iter().flatten() {
        let index = golden.column;
        columns[index] = Some(golden);
    }
    GoldenTable {
        first_rows: members.iter().map(|rows| rows[0]).collect(),
        sizes: members.iter().map(|rows| rows.len() as u32).collect(),
        columns: columns.into_iter().flatten().collect(),
    }
}

/// The rows of each patient.
struct Members {
    rows: Vec<u32>,
    ends: Vec<u32>,
}

impl Members {
    fn group(patients: &[u64]) -> Self {
        let mut first_rows: Map<u64, u32> = Map::default();
        let mut keys: Vec<u64> = (0..)
            .zip(patients)
            .map(|(row, &patient)| u64::from(*first_rows.entry(patient).or_insert(row)) << 32 | u64::from(row))
            .collect();
        parallel::sort(&mut keys);
        let is_last = |&end: &usize| keys.get(end).is_none_or(|next| next >> 32 != keys[end - 1] >> 32);
        Self {
            ends: (1..=keys.len()).filter(is_last).map(|end| end as u32).collect(),
            rows: keys.iter().map(|&key| key as u32).collect(),
        }
    }

    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        [&0].into_iter()
            .chain(&self.ends)
            .zip(&self.ends)
            .map(|(&start, &end)| &self.rows[start as usize..end as usize])
    }
}
