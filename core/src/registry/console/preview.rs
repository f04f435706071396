//! What a steward sees before a merge, a split or a batch of links.

use serde::Serialize;

use crate::registry::linking::moves::order_by_survival;
use crate::registry::store::event::HoldKind;
use crate::registry::{Key, QueueQuery, Registry};
use crate::score::{Grade, Match};
use crate::util::error::Result;

/// The evidence for merging two patients, and what would prevent it.
#[derive(Serialize)]
pub struct MergePreview {
    /// The score that the merge would record: all records of one patient against all of the other.
    pub result: Match,
    /// The split or decision that holds the two apart. It must be undone first.
    pub blocking_event: Option<u32>,
    /// The id that the merged patient would have.
    pub surviving_id: String,
    /// Whether both are master identities, which only their source can join.
    pub are_masters: bool,
}

impl Registry {
    /// Compares two patients without changing them.
    pub fn preview_merge(&self, first_id: &str, second_id: &str) -> Result<MergePreview> {
        let (first, second) = (self.state.get_live_patient(first_id)?, self.state.get_live_patient(second_id)?);
        let hold = self.state.find_hold_between(first, second).filter(|hold| hold.kind == HoldKind::Apart);
        Ok(MergePreview {
            result: self.explain_patients(first, second)?.1,
            blocking_event: hold.map(|hold| hold.cause),
            surviving_id: self.state.patient_id(order_by_survival(&self.state, [first, second])[0]),
            are_masters: self.state.are_masters(first, second),
        })
    }

    /// The record that keeps `patient_id` in any split, unless no live record does.
    pub fn get_anchor_record(&self, patient_id: &str) -> Result<Option<Key>> {
        let state = &self.state;
        let anchor = state.patient(state.get_live_patient(patient_id)?).anchor;
        let is_known = (anchor as usize) < state.records.len();
        Ok(is_known.then(|| state.successor(anchor)).flatten().map(|record| state.key(record)))
    }

    /// The number of the next audited event. Whatever changes from now on has a revision at least this high.
    pub fn get_event_count(&self) -> u32 {
        self.state.next_event()
    }

    /// The entry and revision of each certain pair that is unchanged since there were `event_count` events.
    pub fn list_certain_pairs(&self, event_count: u32) -> Result<Vec<(u32, u32)>> {
        let entries = self.ranked_entries(&QueueQuery { grade: Some(Grade::Certain), ..QueueQuery::default() })?;
        let matches = entries.into_iter().filter(|&entry| self.state.is_certain(entry));
        let pairs = matches.map(|entry| (entry, self.state.revision(entry)));
        Ok(pairs.filter(|&(_, revision)| revision < event_count).collect())
    }
}
