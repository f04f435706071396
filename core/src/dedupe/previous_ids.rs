//! Carrying patient ids over from an earlier run.

use std::cmp::Reverse;

use serde::Serialize;

use super::PatientId;
use super::must_link::parse_identifier;
use crate::batch::DistinctRecords;
use crate::input::frame::{Cells, TextColumn};
use crate::normalize::Normalizer;
use crate::util::hash::{self, Map};
use crate::util::parallel;

/// How a patient id differs from the earlier run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum IdChangeKind {
    /// `previous_id` is retired, and its rows now belong to `patient_id`.
    Merged,
    /// Some rows of `previous_id` moved to `patient_id`.
    Split,
    /// No row of `patient_id` had an id.
    New,
}

/// One change to the patient ids.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct IdChange {
    /// The kind of change.
    pub change: IdChangeKind,
    /// The id that the rows had.
    pub previous_id: Option<String>,
    /// The id that they have now.
    pub patient_id: String,
    /// The number of those rows.
    pub rows: u32,
}

/// Each row's id, and the changes from the earlier run.
pub(super) struct LastingIds {
    pub ids: TextColumn,
    pub changes: Vec<IdChange>,
}

/// The rows that have one previous id and belong to one patient.
struct Overlap<'a> {
    previous_id: &'a str,
    patient: PatientId,
    row_count: u32,
}

/// A hash of every row's key, content and previous id. The salts of disjoint sets of rows combine by XOR.
pub(super) fn compute_salt<'a>(distinct_records: &DistinctRecords, get_previous_id: impl Fn(u32) -> &'a str) -> u64 {
    let hash_row = |row: u32| {
        let content = distinct_records.table.row(distinct_records.get_record_index(row)).content_hash();
        let previous_id = hash::hash_bytes(get_previous_id(row).trim().as_bytes());
        hash::combine(hash::combine(distinct_records.keys[row as usize], content), previous_id)
    };
    (0..distinct_records.frame_rows() as u32).map(hash_row).fold(0, std::ops::BitXor::bitxor)
}

impl LastingIds {
    /// An id follows the majority of its rows, and a patient keeps the id that the most of its rows had.
    ///
    /// New ids are salted with a hash of the whole input, so that none repeats an id that an earlier run retired.
    pub fn new(patients: &[PatientId], previous_ids: &dyn Cells, salt: u64) -> Self {
        let overlaps = count_overlaps(patients, previous_ids);
        let by_previous_id = || overlaps.chunk_by(|a, b| a.previous_id == b.previous_id);
        let mut kept: Map<PatientId, &Overlap<'_>> = Map::default();
        for majority in by_previous_id().map(|overlaps| &overlaps[0]) {
            let current = kept.entry(majority.patient).or_insert(majority);
            if majority.row_count > current.row_count {
                *current = majority;
            }
        }
        let format_id = |patient: PatientId| match kept.get(&patient) {
            Some(overlap) => overlap.previous_id.to_owned(),
            None => PatientId(hash::combine(salt, patient.0)).to_string(),
        };

        let mut new_row_counts: Map<PatientId, u32> = Map::default();
        for patient in patients.iter().filter(|patient| !kept.contains_key(*patient)) {
            *new_row_counts.entry(*patient).or_default() += 1;
        }
        let mut changes = Vec::new();
        for (index, overlap) in by_previous_id().flat_map(|overlaps| overlaps.iter().enumerate()) {
            if kept.get(&overlap.patient).is_none_or(|kept| kept.previous_id != overlap.previous_id) {
                new_row_counts.remove(&overlap.patient);
                changes.push(IdChange {
                    change: if index == 0 { IdChangeKind::Merged } else { IdChangeKind::Split },
                    previous_id: Some(overlap.previous_id.to_owned()),
                    patient_id: format_id(overlap.patient),
                    rows: overlap.row_count,
                });
            }
        }
        changes.extend(new_row_counts.into_iter().map(|(patient, rows)| IdChange {
            change: IdChangeKind::New,
            previous_id: None,
            patient_id: format_id(patient),
            rows,
        }));
        parallel::sort(&mut changes);
        Self { ids: patients.iter().map(|&patient| format_id(patient)).collect(), changes }
    }
}

/// Sorted by previous id, then largest first. Ties go to the least patient, whose row the id was derived from.
fn count_overlaps<'a>(patients: &[PatientId], previous_ids: &'a dyn Cells) -> Vec<Overlap<'a>> {
    let mut normalizer = Normalizer::default();
    let parse_row = |(row, &patient)| Some((parse_identifier(previous_ids.get(row), &mut normalizer)?, patient));
    let mut rows: Vec<(&str, PatientId)> = patients.iter().enumerate().filter_map(parse_row).collect();
    parallel::sort(&mut rows);
    let to_overlap = |run: &[(&'a str, PatientId)]| Overlap {
        previous_id: run[0].0,
        patient: run[0].1,
        row_count: run.len() as u32,
    };
    let mut overlaps: Vec<Overlap<'a>> = rows.chunk_by(|a, b| a == b).map(to_overlap).collect();
    for of_one_id in overlaps.chunk_by_mut(|a, b| a.previous_id == b.previous_id) {
        of_one_id.sort_by_key(|overlap| Reverse(overlap.row_count));
    }
    overlaps
}
