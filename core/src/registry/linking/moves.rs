//! The two ways in which records change patient, and what forbids a join.

use crate::registry::Registry;
use crate::registry::commands::{refuse, refuse_for_event};
use crate::registry::store::event::{
    EntryNumber, Event, EventNumber, EvidenceNumber, HoldKind, Join, JoinMethod, Link, PatientNumber, RecordNumber,
    Separation, SeparationMethod,
};
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::State;
use crate::util::error::Result;
use crate::util::hash::Set;

/// Refuses if a steward held two patients apart, other than by the event `undoing`.
pub(crate) fn require_no_hold(
    state: &State,
    [first, second]: [PatientNumber; 2],
    undoing: Option<EventNumber>,
) -> Result<()> {
    match state
        .list_holds_between(first, second)
        .find(|hold| hold.kind == HoldKind::Apart && Some(hold.cause) != undoing)
    {
        Some(hold) => refuse_for_event(hold.cause, "A person held these patients apart."),
        None => Ok(()),
    }
}

pub(crate) fn require_one_master(state: &State, [first, second]: [PatientNumber; 2]) -> Result<()> {
    if state.are_masters(first, second) {
        return refuse(
            "Both patients are master identities. Only their source can join them, by replacing one id with the other.",
        );
    }
    Ok(())
}

/// The patient whose id survives a join, then the other: a master identity, else an adopted id, else the older.
pub(crate) fn order_by_survival(state: &State, [first, second]: [PatientNumber; 2]) -> [PatientNumber; 2] {
    let get_rank = |patient| {
        let stored = state.patient(patient);
        (!state.is_master(patient), !state.adopted_ids.contains_key(&patient), stored.created, stored.id)
    };
    if get_rank(first) < get_rank(second) { [first, second] } else { [second, first] }
}

/// Joins the patients of two records, on the evidence for that pair.
pub(crate) fn join(
    registry: &mut Registry,
    pair: [RecordNumber; 2],
    method: JoinMethod,
    evidence: EvidenceNumber,
    entry: Option<EntryNumber>,
) -> Result<EventNumber> {
    let patients = order_by_survival(&registry.state, pair.map(|record| registry.state.get_patient_number(record)));
    join_into(registry, patients, pair, method, Some(evidence), entry)
}

/// [`join`] with a given survivor.
pub(crate) fn join_into(
    registry: &mut Registry,
    [survivor, absorbed]: [PatientNumber; 2],
    [left, right]: [RecordNumber; 2],
    method: JoinMethod,
    evidence: Option<EvidenceNumber>,
    entry: Option<EntryNumber>,
) -> Result<EventNumber> {
    let state = &registry.state;
    registry.emit(&Event::Joined(Join {
        survivor,
        absorbed,
        records: state.patient(absorbed).members.clone(),
        anchor: state.patient(survivor).anchor,
        links: vec![Link { left, right, event: state.next_event() }],
        method,
        evidence,
        review: entry.map(|entry| state.to_reviewed(entry)),
    }))
}

/// The live `records`, which share a patient, with the retired records that they replaced.
pub(crate) fn include_replaced_records(
    state: &State,
    patient: PatientNumber,
    records: &Set<RecordNumber>,
) -> Set<RecordNumber> {
    let is_included = |&record: &RecordNumber| state.successor(record).is_some_and(|live| records.contains(&live));
    state.patient(patient).members.iter().copied().filter(is_included).collect()
}

/// Divides a patient into `side` and its other records. Returns the event, and the patients of both in that order.
///
/// The patient's id stays with its anchor record, on whichever side that is. The other side gets back an id that
/// was issued for one of its records, `preferred` if possible. An overlaid record is another person, so it gets a new id.
pub(crate) fn separate(
    registry: &mut Registry,
    side: &Set<RecordNumber>,
    preferred: Option<PatientNumber>,
    method: SeparationMethod,
    evidence: Option<EvidenceNumber>,
    entry: Option<EntryNumber>,
) -> Result<(EventNumber, [PatientNumber; 2])> {
    let state = &registry.state;
    let from = state.get_patient_number(*side.iter().next().ok_or_else(create_corruption_error)?);
    let (patient, is_overlay) = (state.patient(from), method == SeparationMethod::Overlay);
    let side_stays = !is_overlay && side.contains(&patient.anchor);
    let is_leaving = |record: &RecordNumber| side.contains(record) != side_stays;
    let records = Vec::from_iter(patient.members.iter().copied().filter(is_leaving));
    let first = state.record(*records.first().ok_or_else(create_corruption_error)?);
    let is_reclaimable = |&id: &PatientNumber| {
        let anchor = state.patient(id).anchor;
        !is_overlay && state.resolve(id) == Some(from) && is_leaving(&anchor)
    };
    let get_rank = |&id: &PatientNumber| {
        (Some(id) != preferred, !state.adopted_ids.contains_key(&id), state.patient(id).created, state.patient(id).id)
    };
    let (to, patient_id) = match patient.merged_away.iter().copied().filter(is_reclaimable).min_by_key(get_rank) {
        Some(to) => (to, state.patient(to).id),
        None => (
            state.patients.len() as PatientNumber,
            state.generate_patient_id(state.word(first.source), &first.id, &Set::default()),
        ),
    };
    let event = registry.emit(&Event::Separated(Separation {
        from,
        to,
        patient_id,
        anchor: patient.anchor,
        cut: patient.links.iter().copied().filter(|link| is_leaving(&link.left) != is_leaving(&link.right)).collect(),
        method,
        evidence,
        review: entry.map(|entry| state.to_reviewed(entry)),
        trusted: first.accepted_version,
        records,
    }))?;
    Ok((event, if side_stays { [from, to] } else { [to, from] }))
}

/// Holds all the records of one patient apart from all those of another.
pub(crate) fn hold(
    registry: &mut Registry,
    patients: [PatientNumber; 2],
    kind: HoldKind,
    cause: EventNumber,
) -> Result<()> {
    let [left, right] = patients.map(|patient| registry.state.patient(patient).members.clone());
    registry.emit(&Event::Held { left, right, kind, cause }).map(drop)
}
