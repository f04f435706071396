//! A source's commands: feed, remove, replace and rename.

use super::versions::{
    Comparison, Submission, add_record, add_version, compare_with_stored, find_id_of_mrn, validate_key,
};
use super::{create_receipt, refuse};
use crate::input::record::Record;
use crate::normalize::DateOrder;
use crate::registry::linking::{Linking, match_record, moves, refresh_entries};
use crate::registry::store::content::{Values, date_order};
use crate::registry::store::event::{Event, EventNumber, JoinMethod, RecordNumber};
use crate::registry::store::ids::create_record_not_found_error;
use crate::registry::store::state::Status;
use crate::registry::{Key, Outcome, Receipt, Registry};
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;

pub(super) fn feed_record(registry: &mut Registry, fed: Record, date_order: Option<DateOrder>) -> Result<Receipt> {
    let date_order = date_order.or_else(|| registry.get_date_order(fed.get(Field::Source)?.trim()));
    let submission = Submission { record: fed, date_order, sent: None };
    let fed = &submission.record;
    let id = fed.get(Field::Id).or(fed.get(Field::Mrn));
    let (source, id) = validate_key(fed.get(Field::Source).unwrap_or_default(), id.unwrap_or_default())?;
    let id_of_mrn = if fed.get(Field::Id).is_none() { find_id_of_mrn(registry, source, id)? } else { None };
    let id = id_of_mrn.as_deref().unwrap_or(id);

    let known = registry.state.find_record(source, id);
    let created = known.is_none_or(|record| !registry.state.is_live(record));
    let (record, stored) = match known {
        None => {
            let mut values = Values::default();
            registry.encode_record(fed, &mut values)?;
            add_record(registry, (source, id), values.content(date_order), &Set::default())?
        }
        Some(record) if matches!(registry.state.record(record).status, Status::ReplacedBy(_)) => {
            return refuse("This id was replaced by another. Feed that one, or undo the replacement.");
        }
        Some(record) => match compare_with_stored(registry, record, &submission)? {
            Comparison::Unchanged if !created => return Ok(create_receipt(registry, record, Receipt::unchanged())),
            Comparison::Stale => {
                return Ok(create_receipt(
                    registry,
                    record,
                    Receipt { outcome: Outcome::Stale, ..Receipt::unchanged() },
                ));
            }
            _ => (record, add_version(registry, record, &submission)?),
        },
    };
    let link = match_record(registry, record, Linking::Allowed)?;

    let state = &registry.state;
    let open_entries = &state.patient(state.get_patient_number(record)).open_entries;
    let outcome = match link {
        Some(_) => Outcome::Linked,
        None if open_entries.iter().any(|&entry| state.entry(entry).event > stored) => Outcome::Queued,
        None if known.is_none() => Outcome::Created,
        None => Outcome::Updated,
    };
    Ok(create_receipt(registry, record, Receipt { outcome, created, ..Receipt::from_event(link.unwrap_or(stored)) }))
}

pub(super) fn remove_record(registry: &mut Registry, key: &Key) -> Result<Receipt> {
    let record = registry.state.get_live_record(key)?;
    let event = registry.emit(&Event::Removed { record })?;
    refresh_entries(registry, registry.state.get_patient_number(record))?;
    Ok(create_receipt(registry, record, Receipt::from_event(event)))
}

pub(super) fn replace_record(registry: &mut Registry, key: &Key, successor_id: String) -> Result<Receipt> {
    let (state, record) = (&registry.state, registry.state.get_record_number(key)?);
    let successor = state.get_record_number(&Key { source: key.source.clone(), id: successor_id }).ok();
    let successor = successor.and_then(|successor| state.successor(successor)).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, "The registry holds no record with the surviving id. Feed it first.")
    })?;
    let Some(event) = retire_record(registry, record, successor)? else {
        return Ok(create_receipt(registry, successor, Receipt::unchanged()));
    };
    match_record(registry, successor, Linking::Allowed)?;
    Ok(create_receipt(registry, successor, Receipt::from_event(event)))
}

/// Retires `record` in favor of the live `successor` and joins their patients. `None` if that was done before.
/// A refusal comes before any change.
pub(super) fn retire_record(
    registry: &mut Registry,
    record: RecordNumber,
    successor: RecordNumber,
) -> Result<Option<EventNumber>> {
    let state = &registry.state;
    match state.record(record).status {
        Status::Live if record == successor => return refuse("An id cannot replace itself."),
        Status::Live => {}
        Status::Removed | Status::Erased => return Err(create_record_not_found_error()),
        Status::ReplacedBy(_) if state.successor(record) == Some(successor) => return Ok(None),
        Status::ReplacedBy(_) => return refuse("This id was already replaced by another."),
    }
    let patients = [record, successor].map(|record| state.get_patient_number(record));
    let is_merge = patients[0] != patients[1];
    if is_merge {
        moves::require_no_hold(state, patients, None)?;
        if !state.settings.master_sources.iter().any(|source| source == state.word(state.record(record).source)) {
            moves::require_one_master(state, patients)?;
        }
    }
    let (_, evidence) = registry.explain_groups(&[record], &[successor])?;
    let event = registry.emit(&Event::Replaced { record, successor })?;
    if is_merge {
        let evidence = registry.store_evidence(&evidence)?;
        moves::join(registry, [record, successor], JoinMethod::Replacement, evidence, None)?;
    }
    Ok(Some(event))
}

/// Stores a copy of a record under `new_id`, and retires the old id in its favor. The patient keeps its id.
pub(super) fn rename_record(registry: &mut Registry, key: &Key, new_id: &str) -> Result<Receipt> {
    let (state, record) = (&registry.state, registry.state.get_record_number(key)?);
    let (source, new_id) = validate_key(&key.source, new_id)?;
    if let Some(existing) = state.find_record(source, new_id) {
        if state.successor(record) == Some(existing) {
            return Ok(create_receipt(registry, existing, Receipt::unchanged()));
        }
        return refuse(
            "The source already has, or had, a record with new_id. If both are one person, replace the old id.",
        );
    }
    state.get_live_record(key)?;
    if state.is_overlaid(record) {
        return refuse("The record's latest version waits for review as an overlay. Decide that first.");
    }
    let (stored, mut copy) = (state.record(record), registry.get_record_with_former_entries(record)?);
    let mrns = Vec::from_iter(
        copy.values(Field::Mrn).map(|mrn| if mrn.trim() == &*stored.id { new_id } else { mrn }.to_owned()),
    );
    copy.set(Field::Mrn, "");
    mrns.iter().for_each(|mrn| copy.push(Field::Mrn, mrn));
    let (order, mut values) = (date_order(registry.content(stored.accepted_version)?.day_first), Values::default());
    registry.encode_record(&copy, &mut values)?;
    let (successor, _) = add_record(registry, (source, new_id), values.content(order), &Set::default())?;
    let event = registry.emit(&Event::Replaced { record, successor })?;
    let patients = [record, successor].map(|record| registry.state.get_patient_number(record));
    moves::join_into(registry, patients, [record, successor], JoinMethod::Replacement, None, None)?;
    refresh_entries(registry, patients[0])?;
    Ok(create_receipt(registry, successor, Receipt::from_event(event)))
}
