//! Erasing a patient: the one command that changes earlier events.

use std::ops::Range;

use crate::policy;
use crate::registry::linking::refresh_entries;
use crate::registry::store::event::{
    Event, EventNumber, EvidenceNumber, PatientNumber, RecordNumber, SeparationMethod, VersionNumber,
};
use crate::registry::store::ids::create_patient_not_found_error;
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::{Status, Version};
use crate::registry::{Action, Context, Receipt, Registry, ReviewKind};
use crate::schema::field::{Field, split_values};
use crate::score::Grade;
use crate::util::error::Result;
use crate::util::hash::Set;

/// A shorter value, such as an initial or a sex, identifies nobody, and would match unrelated words of a reason.
const MIN_MASKED_VALUE_BYTES: usize = 3;

/// Everything that the registry stores about one patient.
struct Erasure {
    /// The versions of other patients' records that hold this patient's values, because of an overlay.
    foreign_versions: Vec<VersionNumber>,
    /// The patient's values, to find in the reasons that are otherwise kept.
    values: Vec<String>,
    ranges: Vec<Range<usize>>,
}

pub(super) fn erase_patient(registry: &mut Registry, context: &Context, id: &str, reason: &str) -> Result<Receipt> {
    context.validate(reason)?;
    let state = &registry.state;
    let issued = state.find_issued_patient(id).ok_or_else(create_patient_not_found_error)?;
    let patient = state.resolve(issued).unwrap_or(issued);
    let patient_id = Some(state.patient_id(patient));
    let Some(erasure) = plan_erasure(registry, patient)? else {
        return Ok(Receipt { patient_id, ..Receipt::unchanged() });
    };

    let mut masked_reason = reason.to_owned();
    for range in find_values(reason, &erasure.values) {
        masked_reason.replace_range(range.clone(), &"\0".repeat(range.len()));
    }
    let position = registry.position();
    registry.transact(context, &masked_reason, |registry| {
        registry.emit(&Event::Redacted(erasure.ranges.clone()))?;
        let state = &registry.state;
        let overlaid = Vec::from_iter(erasure.foreign_versions.iter().filter_map(|&version| {
            let record = state.version(version).record;
            state.find_entry_about(record, ReviewKind::Overlay).filter(|_| state.record(record).latest == version)
        }));
        for &entry in overlaid.iter().chain(&registry.open_entries(patient)) {
            registry.emit(&Event::Withdrawn { entry })?;
        }
        let event = registry.emit(&Event::Erased { patient, versions: erasure.foreign_versions })?;
        registry.log.redact(&erasure.ranges, position)?;
        for entry in overlaid {
            refresh_entries(registry, registry.state.get_patient_number(registry.state.entry(entry).left))?;
        }
        Ok(Receipt { patient_id, ..Receipt::from_event(event) })
    })
}

/// `None` if nothing of the patient is left to erase.
fn plan_erasure(registry: &Registry, patient: PatientNumber) -> Result<Option<Erasure>> {
    let state = &registry.state;
    let records = Vec::from_iter(
        state.patient(patient).members.iter().copied().filter(|&it| state.record(it).status != Status::Erased),
    );
    let foreign_versions = find_foreign_versions(registry, patient)?;
    if records.is_empty() && foreign_versions.is_empty() {
        return Ok(None);
    }
    let mut erasure = Erasure { foreign_versions, values: Vec::new(), ranges: Vec::new() };
    let own_versions = records.iter().flat_map(|&record| state.list_versions(record));
    for version in Vec::from_iter(own_versions.chain(erasure.foreign_versions.iter().copied())) {
        let content = registry.content(version)?;
        erasure.ranges.push(registry.log.locate(content.values.0));
        let cells = content.cells().filter(|&(word, _)| registry.get_field(word) != Some(Field::UpdatedAt));
        erasure.values.extend(cells.flat_map(|(_, cell)| split_values(cell)).flat_map(list_spellings));
    }
    for &record in &records {
        let added = state.list_events(record).last().ok_or_else(create_corruption_error)?;
        let Event::Added { id, .. } = registry.event(added)? else { return Err(create_corruption_error()) };
        erasure.ranges.push(registry.log.locate(id.as_bytes()));
        erasure.values.push(id.to_owned());
    }
    erasure.values.retain(|value| value.len() >= MIN_MASKED_VALUE_BYTES);
    erasure.values.sort_unstable();
    erasure.values.dedup();
    locate_history(registry, &records, &mut erasure)?;
    erasure.ranges = merge_ranges(erasure.ranges);
    Ok(Some(erasure))
}

/// A value as it was sent, and the parts that a reason might quote: an identifier's value, or the words of a name.
fn list_spellings(value: &str) -> impl Iterator<Item = String> {
    let bare = value.rsplit_once('|').map_or(value, |(_, bare)| bare).trim();
    let words = bare.split([' ', ',']).filter(move |_| !bare.contains(|it: char| it.is_ascii_digit()));
    [bare].into_iter().chain(words).map(str::to_owned)
}

fn find_foreign_versions(registry: &Registry, patient: PatientNumber) -> Result<Vec<VersionNumber>> {
    let (state, mut versions) = (&registry.state, Vec::new());
    let is_foreign = |record| state.get_patient_number(record) != patient;
    for (number, _) in
        (0..).zip(&state.events).filter(|(number, it)| it.action == Action::Split && !state.undone.contains_key(number))
    {
        // The versions from before an overlay stay in the history of a record that is now another person's.
        if let Event::Separated(separation) = registry.event(number)?
            && separation.method == SeparationMethod::Overlay
            && state.resolve(separation.from).unwrap_or(separation.from) == patient
            && is_foreign(separation.records[0])
        {
            let get_parent = |&version: &VersionNumber| {
                Some(state.versions.get(version as usize)?.parent).filter(|&it| it < version)
            };
            versions.extend(std::iter::successors(Some(separation.trusted), get_parent));
        }
    }
    // An overlay that waits, or that its source corrected, may have put this patient's values into another's record.
    let is_unaccepted = |&(number, version): &(VersionNumber, &Version)| {
        state.was_overlay(number)
            && is_foreign(version.record)
            && !version.is_erased
            && !state.list_accepted_versions(version.record).any(|it| it == number)
    };
    for (number, version) in (0..).zip(&state.versions).filter(is_unaccepted) {
        let Some(subject) = registry.load_patient(patient)? else { break };
        let probe = registry.matcher()?.table().probe(&registry.normalized(version.record, number)?);
        if policy::assess(&state.scorer, &subject, &policy::Patient::new(probe.row(0))).grade == Grade::Certain {
            versions.push(number);
        }
    }
    versions.retain(|&version| state.versions.get(version as usize).is_some_and(|version| !version.is_erased));
    versions.sort_unstable();
    versions.dedup();
    Ok(versions)
}

/// Adds the ranges of the masked values in the patient's evidence, and of the reasons that were given about it.
fn locate_history(registry: &Registry, records: &[RecordNumber], erasure: &mut Erasure) -> Result<()> {
    let state = &registry.state;
    let own_events = Set::from_iter(records.iter().flat_map(|&record| state.list_events(record)));
    // Evidence is scored on whole patients, so that of a record's former patient may hold its values too.
    let mut related = Set::from_iter(erasure.foreign_versions.iter().map(|&version| state.version(version).record));
    for &event in &own_events {
        if let Event::Separated(separation) = registry.event(event)? {
            let patients = [separation.from, separation.to].into_iter().filter_map(|patient| state.resolve(patient));
            related.extend(patients.flat_map(|patient| &state.patient(patient).members));
        }
    }
    let related_events = related.iter().flat_map(|&record| state.list_events(record));
    for event in own_events.iter().copied().chain(related_events) {
        if let Some(evidence) = get_evidence(registry, event)? {
            erasure.ranges.extend(registry.locate_masked_values(evidence)?);
        }
    }

    let own_transactions = Set::from_iter(own_events.iter().map(|&event| state.events[event as usize].transaction));
    let related_events = related.iter().flat_map(|&record| state.list_events(record));
    let related_transactions = related_events.map(|event| state.events[event as usize].transaction);
    for transaction in Set::from_iter(related_transactions.chain(own_transactions.iter().copied())) {
        let Event::Began { reason, .. } = registry.log.event(state.transactions[transaction as usize].position)? else {
            return Err(create_corruption_error());
        };
        // A reason about a few records may describe the patient in any words. That of a batch is about others too.
        let is_shared = |event: EventNumber| {
            let action = state.events[event as usize].action;
            matches!(
                action,
                Action::Loaded | Action::Accepted | Action::Configured | Action::ModelChanged | Action::Erased
            ) || action == Action::Undone && !own_events.contains(&event)
        };
        let start = registry.log.locate(reason.as_bytes()).start;
        if own_transactions.contains(&transaction) && !state.get_transaction_events(transaction).any(is_shared) {
            erasure.ranges.push(start..start + reason.len());
        } else {
            erasure
                .ranges
                .extend(find_values(reason, &erasure.values).into_iter().map(|it| start + it.start..start + it.end));
        }
    }
    Ok(())
}

fn get_evidence(registry: &Registry, event: EventNumber) -> Result<Option<EvidenceNumber>> {
    Ok(match registry.event(event)? {
        Event::Joined(join) => join.evidence,
        Event::Separated(separation) => separation.evidence,
        Event::Decided { review, .. } => Some(review.evidence),
        Event::Queued { evidence, .. } => Some(evidence),
        _ => None,
    })
}

/// Where `text` has one of `values` as whole words, in any ASCII letter case.
fn find_values(text: &str, values: &[String]) -> Vec<Range<usize>> {
    let (lowercase, mut ranges) = (text.to_ascii_lowercase(), Vec::new());
    for value in values.iter().filter(|value| value.len() <= text.len()) {
        let matches = Vec::from_iter(
            lowercase.match_indices(&value.to_ascii_lowercase()).map(|(start, _)| start..start + value.len()),
        );
        let is_whole = |it: &Range<usize>| {
            !text[..it.start].ends_with(char::is_alphanumeric) && !text[it.end..].starts_with(char::is_alphanumeric)
        };
        ranges.extend(matches.into_iter().filter(is_whole));
    }
    merge_ranges(ranges)
}

fn merge_ranges(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, previous| {
        let overlaps = next.start <= previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    ranges
}
