//! References to records for an access trail, which must follow a record through merges and splits.

use serde::Serialize;

use crate::registry::store::event::{Event, PatientNumber, RecordNumber};
use crate::registry::store::ids::create_patient_not_found_error;
use crate::registry::{Action, Key, Registry};
use crate::util::error::Result;
use crate::util::hash::{Map, Set};

/// Names a record for good without holding any of its values.
///
/// The time of arrival keeps a trail that outlives its registry file from naming another file's record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RecordReference(String);

impl Registry {
    fn get_reference(&self, record: RecordNumber) -> RecordReference {
        let added = self.state.transactions[self.state.record(record).added as usize].time;
        RecordReference(format!("{record}@{added}"))
    }

    /// The references of the records with these keys, removed and replaced ones included.
    pub fn get_record_references(&self, keys: &[Key]) -> Result<Vec<RecordReference>> {
        keys.iter().map(|key| Ok(self.get_reference(self.state.get_record_number(key)?))).collect()
    }

    /// The references of the live records of the patient that `patient_id` stands for, or of all its records.
    pub fn get_patient_references(&self, patient_id: &str, is_live_only: bool) -> Result<Vec<RecordReference>> {
        let state = &self.state;
        let issued = state.find_issued_patient(patient_id).ok_or_else(create_patient_not_found_error)?;
        let patient = state.get_live_patient(patient_id).ok().or(state.resolve(issued)).unwrap_or(issued);
        let members = state.patient(patient).members.iter().filter(|&&record| !is_live_only || state.is_live(record));
        Ok(members.map(|&record| self.get_reference(record)).collect())
    }

    /// For each patient id and time, the references of the records that had that id then.
    pub fn get_past_references(&self, queries: &[(String, i64)]) -> Result<Vec<Vec<RecordReference>>> {
        let state = &self.state;
        let mut order: Vec<usize> = (0..queries.len()).collect();
        order.sort_by_key(|&index| queries[index].1);
        // Walk back from today, reverting each move of records between patients.
        let mut members: Map<PatientNumber, Set<RecordNumber>> = Map::default();
        let get_members = |patient| state.patient(patient).members.iter().copied().collect::<Set<_>>();
        let mut events = (0..state.next_event()).rev().peekable();
        let mut references = vec![Vec::new(); queries.len()];
        for index in order.into_iter().rev() {
            let (patient_id, time) = &queries[index];
            while let Some(number) = events.next_if(|&number| state.get_event_time(number) > *time) {
                if !matches!(state.events[number as usize].action, Action::Linked | Action::Merged | Action::Split) {
                    continue;
                }
                let (old, new, records) = match self.event(number)? {
                    Event::Joined(join) => (join.absorbed, join.survivor, join.records),
                    Event::Separated(separation) => (separation.from, separation.to, separation.records),
                    _ => continue,
                };
                let new_members = members.entry(new).or_insert_with(|| get_members(new));
                records.iter().for_each(|record| _ = new_members.remove(record));
                members.entry(old).or_insert_with(|| get_members(old)).extend(records);
            }
            let Some(patient) = state.find_issued_patient(patient_id) else { continue };
            let mut records: Vec<_> =
                members.entry(patient).or_insert_with(|| get_members(patient)).iter().copied().collect();
            records.retain(|&record| state.transactions[state.record(record).added as usize].time <= *time);
            records.sort_unstable();
            references[index] = records.into_iter().map(|record| self.get_reference(record)).collect();
        }
        Ok(references)
    }

    /// The id of the patient that has each record today, or `None` for a reference of another registry.
    pub fn resolve_references(&self, references: &[String]) -> Vec<Option<String>> {
        let resolve = |reference: &String| {
            let record: RecordNumber = reference.split_once('@')?.0.parse().ok()?;
            let patient = self.state.records.get(record as usize)?.patient;
            (self.get_reference(record).0 == *reference).then(|| self.state.patient_id(patient))
        };
        references.iter().map(resolve).collect()
    }
}
