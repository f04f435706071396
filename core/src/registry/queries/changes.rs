//! The changes of patient id that downstream systems follow.

use serde::Serialize;

use crate::registry::store::event::Event;
use crate::registry::{Action, Key, Registry};
use crate::util::error::{Error, ErrorKind, Result};

/// How a record came to have another patient id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// Its patient was merged into another.
    Merge,
    /// It was taken out of its patient.
    Split,
    /// Its patient was erased. The change has only `old_patient_id`.
    Erase,
}

/// A record whose patient id changed.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "PatientChange"))]
pub struct Change {
    /// The audited event. Ask for the changes since the last one seen.
    pub event: u32,
    /// When it happened.
    pub time: i64,
    /// What happened.
    pub kind: ChangeKind,
    /// The record. Its id is empty once it is erased.
    pub record: Key,
    /// Its patient before.
    pub old_patient_id: String,
    /// Its patient after.
    pub new_patient_id: String,
}

pub(crate) struct ChangePage {
    pub changes: Vec<Change>,
    pub next_cursor: u32,
    pub has_more: bool,
}

impl Registry {
    /// Each change of a record's patient id after an event, oldest first.
    ///
    /// A new record that is linked as it arrives is no change: nobody was told another id for it.
    pub fn changes(&self, since: Option<u32>) -> Result<Vec<Change>> {
        let first_event = since.map_or(0, |event| event.saturating_add(1)).min(self.state.next_event());
        Ok(self.get_change_page(first_event, usize::MAX)?.changes)
    }

    /// The changes from the event `cursor` on, up to the event that reaches `limit` changes.
    pub(crate) fn get_change_page(&self, cursor: u32, limit: usize) -> Result<ChangePage> {
        let state = &self.state;
        if cursor > state.next_event() {
            let message =
                "The cursor is past the registry's last event. If it was restored from a backup, resynchronize.";
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let mut changes = Vec::new();
        for number in cursor..state.next_event() {
            let audited = &state.events[number as usize];
            if !matches!(audited.action, Action::Linked | Action::Merged | Action::Split | Action::Erased) {
                continue;
            }
            if changes.len() >= limit {
                return Ok(ChangePage { changes, next_cursor: number, has_more: true });
            }
            let (kind, old, new, records) = match self.event(number)? {
                Event::Joined(join) => (ChangeKind::Merge, join.absorbed, join.survivor, join.records),
                Event::Separated(separation) => (ChangeKind::Split, separation.from, separation.to, separation.records),
                Event::Erased { patient, .. } => {
                    let ids = [patient].into_iter().chain(state.patient(patient).merged_away.iter().copied());
                    changes.extend(ids.map(|id| Change {
                        event: number,
                        time: state.get_event_time(number),
                        kind: ChangeKind::Erase,
                        record: Key { source: String::new(), id: String::new() },
                        old_patient_id: state.patient_id(id),
                        new_patient_id: String::new(),
                    }));
                    continue;
                }
                _ => continue,
            };
            changes.extend(records.into_iter().filter(|&record| state.record(record).added < audited.transaction).map(
                |record| Change {
                    event: number,
                    time: state.get_event_time(number),
                    kind,
                    record: state.key(record),
                    old_patient_id: state.patient_id(old),
                    new_patient_id: state.patient_id(new),
                },
            ));
        }
        Ok(ChangePage { changes, next_cursor: state.next_event(), has_more: false })
    }

    /// The event before the first one at or after a time, for [`changes`](Self::changes).
    pub fn last_event_before(&self, time: i64) -> Option<u32> {
        let mut events = 0..self.state.next_event();
        events.find(|&event| self.state.get_event_time(event) >= time).unwrap_or(self.state.next_event()).checked_sub(1)
    }
}
