//! The later changes that make an undo refuse.

use crate::registry::commands::{refuse, refuse_for_event};
use crate::registry::store::event::{Event, EventNumber, RecordNumber, Reviewed};
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::{State, Status};
use crate::registry::{Registry, ReviewKind};
use crate::util::error::Result;
use crate::util::hash::Set;

/// Refuses to take `side` out of its patient if a reviewer confirmed a link across it after event `number`.
pub(super) fn require_no_confirmation(
    registry: &Registry,
    number: EventNumber,
    side: &Set<RecordNumber>,
) -> Result<()> {
    let state = &registry.state;
    let patient = state.get_patient_number(*side.iter().next().ok_or_else(create_corruption_error)?);
    let confirmations = state.patient(patient).members.iter().flat_map(|&record| state.list_confirmations(record));
    for confirmation in confirmations.filter(|&confirmation| confirmation > number) {
        if let Event::Decided { review, .. } = registry.event(confirmation)?
            && state.get_patient_number(review.right) == patient
            && side.contains(&review.left) != side.contains(&review.right)
        {
            return refuse_for_event(confirmation, "A reviewer has since confirmed this link.");
        }
    }
    Ok(())
}

/// Refuses to rejoin `members` unless all of them were one patient before the separation `number` of `record`.
pub(super) fn require_no_new_member(
    state: &State,
    number: EventNumber,
    record: RecordNumber,
    members: &Set<RecordNumber>,
) -> Result<()> {
    let holds = state.held.get(&record).into_iter().flatten().map(|&(hold, _)| &state.holds[hold as usize]);
    let earlier =
        Set::from_iter(holds.filter(|hold| hold.cause == number).flat_map(|hold| hold.left.iter().chain(&hold.right)));
    let Some(&new_member) = members.iter().filter(|record| !earlier.contains(record)).min() else { return Ok(()) };
    let links = &state.patient(state.get_patient_number(new_member)).links;
    let message = "Other records have since been joined to one side of this split, and undoing it would join them too.";
    match links
        .iter()
        .filter(|link| earlier.contains(&link.left) != earlier.contains(&link.right))
        .map(|link| link.event)
        .max()
    {
        Some(event) => refuse_for_event(event, message),
        None => refuse(format!("{message} Split them out first.")),
    }
}

/// The decision on an overlay was about one version, and says nothing about a later one.
pub(super) fn require_no_later_version(state: &State, number: EventNumber, review: Option<Reviewed>) -> Result<()> {
    let Some(overlay) = review.filter(|review| review.kind == ReviewKind::Overlay) else { return Ok(()) };
    let latest = state.version(state.record(overlay.left).latest);
    if latest.event > number {
        return refuse(format!("The record that event {number} decided on has a newer version."));
    }
    if state.list_versions(overlay.left).nth(1).is_none()
        || state.versions.get(latest.previous as usize).is_some_and(|it| it.is_erased)
    {
        return refuse(format!("The version that event {number} replaced was erased."));
    }
    Ok(())
}

/// Refuses to undo the rename `number` of `record` if removing `copy` would discard a later change.
pub(super) fn require_unchanged_copy(
    state: &State,
    number: EventNumber,
    record: RecordNumber,
    copy: RecordNumber,
) -> Result<()> {
    if !state.is_live(copy) {
        return refuse(format!("The id that event {number} assigned has since been replaced or removed."));
    }
    if state.version(state.record(copy).latest).event > number {
        return refuse(format!(
            "The record that event {number} renamed has a newer version, which an undo would discard."
        ));
    }
    let is_other_predecessor =
        |&member: &RecordNumber| member != record && state.record(member).status == Status::ReplacedBy(copy);
    if state.patient(state.get_patient_number(copy)).members.iter().any(is_other_predecessor) {
        return refuse(format!("The id that event {number} assigned has since replaced another. Undo that first."));
    }
    Ok(())
}
