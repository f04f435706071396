//! A steward's commands: decide queue entries, merge, split and accept a batch.

use serde::Deserialize;

use super::{create_receipt, refuse};
use crate::registry::linking::{
    Linking, can_accept, doubt, list_patients, match_patient, match_record, moves, refresh_entries,
};
use crate::registry::queries::queue::create_entry_not_found_error;
use crate::registry::store::event::{
    EntryNumber, Event, EventNumber, HoldKind, JoinMethod, PatientNumber, RecordNumber, SeparationMethod,
};
use crate::registry::store::state::State;
use crate::registry::{Action, Key, QueueQuery, Receipt, Registry, ReviewKind};
use crate::score::Grade;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;

/// An entry that its batch refuses may fit once its patients are whole, so the rest are tried this many times.
const MAX_ACCEPT_PASSES: usize = 4;

/// A reviewer's answer to one queue entry.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ReviewDecision", optional_fields))]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// The entry's number.
    pub entry: u32,
    /// Whether both sides are one person.
    pub same: bool,
    /// The revision that the reviewer saw. If the entry has changed since, the decision is refused.
    pub revision: Option<u32>,
}

pub(super) fn decide_entries(registry: &mut Registry, decisions: &[Decision], skip_decided: bool) -> Result<Receipt> {
    let add_row = |row: usize, error: Error| if decisions.len() > 1 { error.at_row(row) } else { error };
    // One answer changes other entries, so all are checked against the queue as the reviewer saw it.
    let (state, mut order) = (&registry.state, Vec::new());
    for (row, decision) in decisions.iter().enumerate() {
        if !(skip_decided && is_already_decided(state, decision)) {
            require_current(state, decision).map_err(|error| add_row(row, error))?;
            order.push((decision.same, state.entry(decision.entry).kind != ReviewKind::Overlay, row));
        }
    }
    // Holds go first, so that a link which contradicts one is refused wherever it stands in the list.
    order.sort_unstable();

    let batch = if order.len() > 1 { Some(registry.emit(&Event::Accepted)?) } else { None };
    let (mut receipt, mut answered) = (Receipt::unchanged(), Vec::new());
    for (same, _, row) in order {
        let entry = registry.state.entry(decisions[row].entry);
        let event = answer_entry(registry, decisions[row].entry, same).map_err(|error| add_row(row, error))?;
        receipt = Receipt { pairs: receipt.pairs + 1, ..Receipt::from_event(batch.unwrap_or(event)) };
        answered.push(entry);
    }
    for entry in answered.iter().filter(|entry| entry.kind.is_within_patient()) {
        match_record(registry, entry.left, Linking::Forbidden)?;
    }
    for patient in list_patients(&registry.state, answered.iter().flat_map(|entry| [entry.left, entry.right])) {
        refresh_entries(registry, patient)?;
    }
    Ok(if let [entry] = answered[..] { create_receipt(registry, entry.left, receipt) } else { receipt })
}

fn is_already_decided(state: &State, &Decision { entry, same, .. }: &Decision) -> bool {
    let Some(closed) = state.entries.get(entry as usize).filter(|entry| !entry.is_open) else { return false };
    let [first, second] = [closed.left, closed.right].map(|record| state.get_patient_number(record));
    if closed.kind == ReviewKind::Overlay {
        let is_split = |event: EventNumber| state.events[event as usize].action == Action::Split;
        return same != state.list_events(closed.left).take_while(|&event| event > closed.event).any(is_split);
    }
    let is_held = || state.find_hold_between(first, second).is_some_and(|hold| hold.kind == HoldKind::Apart);
    if same { first == second } else { is_held() }
}

fn require_current(state: &State, &Decision { entry, revision, .. }: &Decision) -> Result<()> {
    if !state.entries.get(entry as usize).ok_or_else(|| create_entry_not_found_error(entry))?.is_open {
        return refuse(format!("Queue entry {entry} is no longer open: it was decided or withdrawn."));
    }
    if revision.is_some_and(|seen| seen != state.revision(entry)) {
        return refuse(format!("Queue entry {entry} has changed since it was shown. Look at it again."));
    }
    Ok(())
}

fn require_revision(state: &State, patient: PatientNumber, revision: Option<u32>) -> Result<()> {
    if revision.is_some_and(|seen| seen != state.patient(patient).changed) {
        return refuse(format!(
            "Patient {} has changed since it was shown. Look at it again.",
            state.patient_id(patient)
        ));
    }
    Ok(())
}

fn answer_entry(registry: &mut Registry, entry: EntryNumber, same: bool) -> Result<EventNumber> {
    let (state, review) = (&registry.state, registry.state.to_reviewed(entry));
    let (left, right, earlier) = (review.left, review.right, state.record(review.left).accepted_version);
    let patients = [left, right].map(|record| state.get_patient_number(record));
    let decided = Event::Decided { review, same, trusted: earlier };
    let is_overlay = review.kind == ReviewKind::Overlay;
    let accept_latest = Event::Trusted { record: left, version: state.record(left).latest };

    match (same, patients[0] == patients[1]) {
        (true, true) => {
            let event = registry.emit(&decided)?;
            if is_overlay {
                registry.emit(&accept_latest)?;
                doubt::doubt_revised_link(registry, left, earlier)?;
            }
            Ok(event)
        }
        (true, false) => {
            moves::require_no_hold(state, patients, None)?;
            moves::require_one_master(state, patients)?;
            if patients.iter().any(|&patient| state.has_pending_overlay(patient)) {
                return refuse(format!(
                    "A record of queue entry {entry} waits for review as an overlay. Decide that first."
                ));
            }
            moves::join(registry, [left, right], JoinMethod::Review, review.evidence, Some(entry))
        }
        (false, true) => {
            let record = Set::from_iter([left]);
            let (side, method) = if is_overlay {
                (record, SeparationMethod::Overlay)
            } else if state.patient(patients[0]).live_members < 2 {
                return refuse(format!(
                    "The records of queue entry {entry} were already separated by another decision."
                ));
            } else {
                (moves::include_replaced_records(state, patients[0], &record), SeparationMethod::Review)
            };
            let (event, sides) = moves::separate(registry, &side, None, method, Some(review.evidence), Some(entry))?;
            moves::hold(registry, sides, HoldKind::Apart, event)?;
            if is_overlay {
                registry.emit(&accept_latest)?;
            }
            refresh_entries(registry, sides[1])?;
            Ok(event)
        }
        (false, false) => {
            let event = registry.emit(&decided)?;
            moves::hold(registry, patients, HoldKind::Apart, event)?;
            Ok(event)
        }
    }
}

pub(super) fn merge_patients(
    registry: &mut Registry,
    ids: &[String; 2],
    revisions: Option<[u32; 2]>,
) -> Result<Receipt> {
    let state = &registry.state;
    let patients = [state.get_live_patient(&ids[0])?, state.get_live_patient(&ids[1])?];
    for side in 0..2 {
        require_revision(state, patients[side], revisions.map(|revisions| revisions[side]))?;
    }
    if patients[0] == patients[1] {
        return Ok(create_receipt(registry, state.patient(patients[0]).anchor, Receipt::unchanged()));
    }
    moves::require_no_hold(state, patients, None)?;
    moves::require_one_master(state, patients)?;
    let entry = state.find_entry_between(patients[0], patients[1]);
    let (pair, evidence) = registry.explain_patients(patients[0], patients[1])?;
    let evidence = registry.store_evidence(&evidence)?;
    let event = moves::join(registry, pair, JoinMethod::Steward, evidence, entry)?;
    refresh_entries(registry, registry.state.get_patient_number(pair[0]))?;
    Ok(create_receipt(registry, pair[0], Receipt::from_event(event)))
}

pub(super) fn split_patient(registry: &mut Registry, keys: &[Key], revision: Option<u32>) -> Result<Receipt> {
    let (state, invalid) =
        (&registry.state, |message| Error::new(ErrorKind::InvalidInput, message).in_field("records"));
    let named = keys.iter().map(|key| state.get_live_record(key)).collect::<Result<Set<RecordNumber>>>()?;
    let first = state.get_live_record(keys.first().ok_or_else(|| invalid("Name the records to take out."))?)?;
    let patient = state.get_patient_number(first);
    require_revision(state, patient, revision)?;
    if named.iter().any(|&record| state.get_patient_number(record) != patient) {
        return Err(invalid("The records to take out must all belong to one patient."));
    }
    let (taken, others): (Vec<_>, Vec<_>) = state.live_members(patient).partition(|record| named.contains(record));
    if others.is_empty() {
        return Err(invalid("At least one record must stay with the patient."));
    }
    let side = moves::include_replaced_records(state, patient, &named);
    let evidence = registry.store_evidence(&registry.explain_groups(&taken, &others)?.1)?;
    let (event, sides) = moves::separate(registry, &side, None, SeparationMethod::Steward, Some(evidence), None)?;
    moves::hold(registry, sides, HoldKind::Apart, event)?;
    sides.into_iter().try_for_each(|side| match_patient(registry, side))?;
    let other_patient_id = Some(registry.state.patient_id(sides[1]));
    Ok(create_receipt(registry, first, Receipt { other_patient_id, ..Receipt::from_event(event) }))
}

/// With `shown`, only those entries that are still at those revisions.
pub(super) fn accept_certain(registry: &mut Registry, shown: Option<Vec<(EntryNumber, u32)>>) -> Result<Receipt> {
    let mut pending = registry.ranked_entries(&QueueQuery { grade: Some(Grade::Certain), ..QueueQuery::default() })?;
    if let Some(shown) = shown.map(Set::from_iter) {
        pending.retain(|&entry| shown.contains(&(entry, registry.state.revision(entry))));
    }
    let records = Vec::from_iter(pending.iter().map(|&entry| registry.state.entry(entry).left));
    let (mut batch, mut pairs) = (None, 0);
    for _ in 0..MAX_ACCEPT_PASSES {
        let pairs_before = pairs;
        for entry in std::mem::take(&mut pending) {
            let review = registry.state.to_reviewed(entry);
            let patients = [review.left, review.right].map(|record| registry.state.get_patient_number(record));
            if patients[0] == patients[1] {
                continue;
            }
            if !can_accept(registry, entry, patients)? {
                pending.push(entry);
                continue;
            }
            if batch.is_none() {
                batch = Some(registry.emit(&Event::Accepted)?);
            }
            moves::join(registry, [review.left, review.right], JoinMethod::Batch, review.evidence, Some(entry))?;
            pairs += 1;
        }
        if pairs == pairs_before {
            break;
        }
    }
    for patient in list_patients(&registry.state, records) {
        refresh_entries(registry, patient)?;
    }
    Ok(Receipt { pairs, ..batch.map_or_else(Receipt::unchanged, Receipt::from_event) })
}
