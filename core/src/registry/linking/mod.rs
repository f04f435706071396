//! Applies the policy to stored records: links a patient to its certain matches, and queues the possible ones.

pub(super) mod batch;
pub(super) mod doubt;
pub(super) mod matcher;
pub(super) mod moves;

use crate::policy;
use crate::registry::store::event::{
    EntryNumber, Event, EventNumber, HoldKind, JoinMethod, PatientNumber, RecordNumber,
};
use crate::registry::store::state::State;
use crate::registry::{Registry, ReviewKind};
use crate::score::{Grade, Match, PairScore};
use crate::util::error::Result;
use crate::util::hash::Set;

/// An entry is rescored once its weight has drifted by this many bits.
const DRIFT_BITS: f64 = 1.0;
/// How many of a patient's other matches are tried as contenders for a link. It bounds the work for one huge patient.
const MAX_CONTENDERS: usize = 32;
/// How many patients that certain entries connect are traversed from one of them.
const MAX_PENDING_GROUP_SIZE: usize = 1024;

/// Only what a source sends may link automatically. A steward's command moves no record but those that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linking {
    Allowed,
    Forbidden,
}

/// A patient that has an entry with the subject, or scores high enough for one.
struct Neighbor {
    patient: PatientNumber,
    pair_score: PairScore,
    is_authoritative: bool,
    /// Whether the link waits in the queue for more records, even with auto-link on.
    is_provisional: bool,
    entry: Option<EntryNumber>,
    hold: Option<HoldKind>,
    kind: ReviewKind,
}

impl Neighbor {
    fn is_certain(&self) -> bool {
        self.pair_score.grade == Grade::Certain && self.hold != Some(HoldKind::Apart)
    }

    fn needs_review(&self) -> bool {
        self.pair_score.grade > Grade::CertainlyNot && self.hold != Some(HoldKind::Apart)
    }
}

/// Matches a record against the records that share a block with it. Returns the first link that it made.
pub(crate) fn match_record(
    registry: &mut Registry,
    record: RecordNumber,
    linking: Linking,
) -> Result<Option<EventNumber>> {
    let candidates = registry.matcher()?.find_record_candidates(record);
    match_candidates(registry, record, &candidates, linking)
}

fn match_candidates(
    registry: &mut Registry,
    record: RecordNumber,
    candidates: &[RecordNumber],
    linking: Linking,
) -> Result<Option<EventNumber>> {
    let link = update_patient(registry, registry.state.get_patient_number(record), candidates, linking)?;
    if linking == Linking::Allowed {
        doubt::doubt_contested_links(registry, record, candidates)?;
    }
    Ok(link)
}

/// Queues the matches of all of a patient's records.
pub(crate) fn match_patient(registry: &mut Registry, patient: PatientNumber) -> Result<()> {
    let candidates = find_patient_candidates(registry, patient)?;
    update_patient(registry, patient, &candidates, Linking::Forbidden).map(drop)
}

/// Brings a patient's open entries up to date.
pub(crate) fn refresh_entries(registry: &mut Registry, patient: PatientNumber) -> Result<()> {
    update_patient(registry, patient, &[], Linking::Forbidden).map(drop)
}

/// The patients of `records`, each once.
pub(crate) fn list_patients(state: &State, records: impl IntoIterator<Item = RecordNumber>) -> Vec<PatientNumber> {
    let mut seen = Set::default();
    records.into_iter().map(|record| state.get_patient_number(record)).filter(|&patient| seen.insert(patient)).collect()
}

fn find_patient_candidates(registry: &Registry, patient: PatientNumber) -> Result<Vec<RecordNumber>> {
    let matcher = registry.matcher()?;
    Ok(registry
        .select_representatives(patient)
        .into_iter()
        .flat_map(|record| matcher.find_record_candidates(record))
        .collect())
}

fn update_patient(
    registry: &mut Registry,
    patient: PatientNumber,
    candidates: &[RecordNumber],
    linking: Linking,
) -> Result<Option<EventNumber>> {
    let state = &registry.state;
    let was_certain = Vec::from_iter(
        list_certain_entries(state, patient).map(|entry| (entry, state.get_other_patient(entry, patient))),
    );
    let link = link_and_enqueue(registry, patient, candidates, linking)?;
    // Certain entries only span their group, so without this patient the others may have lost their connection.
    for &(entry, other) in was_certain.iter().filter(|_| was_certain.len() > 1 && link.is_none()) {
        let (state, entry) = (&registry.state, registry.state.entry(entry));
        let is_joined = state.get_patient_number(entry.left) == state.get_patient_number(entry.right);
        if !entry.is_open
            && !is_joined
            && (state.patient(patient).live_members == 0 || state.find_entry_between(patient, other).is_none())
        {
            let candidates = find_patient_candidates(registry, other)?;
            link_and_enqueue(registry, other, &candidates, Linking::Forbidden)?;
        }
    }
    Ok(link)
}

fn link_and_enqueue(
    registry: &mut Registry,
    mut patient: PatientNumber,
    candidates: &[RecordNumber],
    linking: Linking,
) -> Result<Option<EventNumber>> {
    let mut first_link = None;
    loop {
        close_obsolete_entries(registry, patient)?;
        let neighbors = find_neighbors(registry, patient, candidates)?;
        let is_linkable = |neighbor: &&Neighbor| {
            (linking == Linking::Allowed && neighbor.kind == ReviewKind::Match && neighbor.hold.is_none())
                && neighbor.is_certain()
                && (registry.state.settings.auto_link && !neighbor.is_provisional || neighbor.is_authoritative)
        };
        let Some(linked) = neighbors.iter().find(is_linkable) else {
            update_entries(registry, patient, &neighbors)?;
            // The link that an ambiguous one contests may already be waiting as certain.
            for neighbor in neighbors.iter().filter(|it| it.kind == ReviewKind::Ambiguous && !candidates.is_empty()) {
                refresh_entries(registry, neighbor.patient)?;
            }
            return Ok(first_link);
        };
        let (pair, evidence) = registry.explain_patients(patient, linked.patient)?;
        let evidence = registry.store_evidence(&evidence)?;
        let method = if linked.is_authoritative { JoinMethod::Authoritative } else { JoinMethod::Score };
        let link = moves::join(registry, pair, method, evidence, linked.entry)?;
        first_link = first_link.or(Some(link));
        patient = registry.state.get_patient_number(pair[0]);
    }
}

/// Closes the entries that a join has answered or duplicated, and those whose records are gone.
fn close_obsolete_entries(registry: &mut Registry, patient: PatientNumber) -> Result<()> {
    let mut others = Set::default();
    for entry in registry.open_entries(patient) {
        let state = &registry.state;
        let other = state.get_other_patient(entry, patient);
        if state.entry(entry).kind.is_within_patient() {
            doubt::refresh_doubt(registry, entry)?;
        } else if other == patient || !others.insert(other) {
            registry.emit(&Event::Closed { entry })?;
        } else if state.patient(patient).live_members.min(state.patient(other).live_members) == 0 {
            registry.emit(&Event::Withdrawn { entry })?;
        }
    }
    Ok(())
}

/// Best first.
fn find_neighbors(registry: &Registry, patient: PatientNumber, candidates: &[RecordNumber]) -> Result<Vec<Neighbor>> {
    let (state, scorer) = (&registry.state, &registry.state.scorer);
    let open_entries = &state.patient(patient).open_entries;
    if open_entries.is_empty() && candidates.is_empty() {
        return Ok(Vec::new());
    }
    let Some(subject) = registry.load_patient(patient)? else { return Ok(Vec::new()) };
    let queued = open_entries.iter().map(|&entry| (state.get_other_patient(entry, patient), Some(entry)));
    let found = candidates.iter().map(|&record| (state.get_patient_number(record), None));
    let get_rank = |it: &Neighbor| (it.is_authoritative, it.pair_score.weight, state.patient(it.patient).id);
    let (mut seen, mut neighbors) = (Set::default(), Vec::new());
    for (other, entry) in queued.chain(found).filter(|&(other, _)| other != patient && seen.insert(other)) {
        let Some(loaded) = registry.load_patient(other)? else { continue };
        let pair_score = policy::assess(scorer, &subject, &loaded);
        if entry.is_some() || pair_score.grade > Grade::CertainlyNot {
            let hold = state.find_hold_between(patient, other).map(|hold| hold.kind);
            let (is_authoritative, kind) =
                (policy::is_authoritative(scorer, &pair_score), classify_pair(state, patient, other));
            let is_provisional = policy::is_provisional(scorer, &subject, &loaded, &pair_score);
            let neighbor = Neighbor { patient: other, pair_score, is_authoritative, is_provisional, entry, hold, kind };
            neighbors.insert(neighbors.partition_point(|better| get_rank(better) > get_rank(&neighbor)), neighbor);
        }
    }

    let contenders = neighbors.iter().filter(|it| it.needs_review()).take(MAX_CONTENDERS).map(|it| it.patient);
    let contenders = Vec::from_iter(contenders);
    for neighbor in neighbors.iter_mut().filter(|it| it.kind == ReviewKind::Match && it.is_certain()) {
        let other = neighbor.patient;
        let is_bridged = |loaded: policy::Patient| {
            policy::is_bridged(scorer, &subject, &loaded) || policy::is_bridged(scorer, &loaded, &subject)
        };
        if registry.is_ambiguous([patient, other], &contenders)?
            || is_contested(registry, other, patient)?
            || !neighbor.is_authoritative && registry.load_patient(other)?.is_some_and(is_bridged)
        {
            neighbor.kind = ReviewKind::Ambiguous;
        }
    }
    Ok(neighbors)
}

/// The kind of an entry between two patients, from their history alone.
fn classify_pair(state: &State, first: PatientNumber, second: PatientNumber) -> ReviewKind {
    if state.are_masters(first, second) {
        ReviewKind::MasterIdentities
    } else if state.has_pending_overlay(first) || state.has_pending_overlay(second) {
        ReviewKind::PendingOverlay
    } else if state.find_hold_between(first, second).is_some_and(|hold| hold.kind == HoldKind::Undone) {
        ReviewKind::Undone
    } else {
        ReviewKind::Match
    }
}

/// Whether `subject` is also queued as certain for a patient who is a different person from `best`.
fn is_contested(registry: &Registry, subject: PatientNumber, best: PatientNumber) -> Result<bool> {
    let state = &registry.state;
    let is_certain =
        |&&entry: &&EntryNumber| state.is_certain(entry) || state.entry(entry).kind == ReviewKind::Ambiguous;
    let entries = state.patient(subject).open_entries.iter().filter(is_certain).take(MAX_CONTENDERS);
    registry
        .is_ambiguous([subject, best], &Vec::from_iter(entries.map(|&entry| state.get_other_patient(entry, subject))))
}

fn list_certain_entries(state: &State, patient: PatientNumber) -> impl Iterator<Item = EntryNumber> {
    state.patient(patient).open_entries.iter().copied().filter(|&entry| state.is_certain(entry))
}

/// Whether a certain entry may be linked without review, given the links that its batch has made so far.
pub(crate) fn can_accept(registry: &Registry, entry: EntryNumber, [first, second]: [PatientNumber; 2]) -> Result<bool> {
    let state = &registry.state;
    let is_held = state.find_hold_between(first, second).is_some_and(|hold| hold.kind == HoldKind::Apart);
    let has_changed = state.revision(entry) > state.entry(entry).scored;
    Ok(!(is_held
        || classify_pair(state, first, second) != ReviewKind::Match
        || has_changed && registry.have_conflict(first, second)?
        || is_contested(registry, second, first)?
        || is_contested(registry, first, second)?))
}

/// Keeps one entry for each neighbor. Patients that certain entries already connect share one, so that the queue
/// grows with the number of a person's records and not with its square.
fn update_entries(registry: &mut Registry, patient: PatientNumber, neighbors: &[Neighbor]) -> Result<()> {
    let mut covered = Set::from_iter([patient]);
    let may_open_entry = neighbors.iter().any(|neighbor| neighbor.entry.is_none());
    let mut ordered = Vec::from_iter(neighbors);
    ordered.sort_by_key(|neighbor| (!neighbor.is_certain(), neighbor.entry.is_none()));
    for neighbor in ordered {
        let is_match = neighbor.kind == ReviewKind::Match;
        match neighbor.entry {
            Some(entry) if !neighbor.needs_review() => _ = registry.emit(&Event::Withdrawn { entry })?,
            Some(entry) if is_up_to_date(&registry.state, entry, neighbor) => {}
            None if !neighbor.needs_review() || is_match && covered.contains(&neighbor.patient) => {}
            entry => {
                let (pair, evidence) = registry.explain_patients(patient, neighbor.patient)?;
                enqueue(registry, entry, pair, neighbor.kind, &evidence)?;
            }
        }
        if may_open_entry && is_match && neighbor.needs_review() {
            add_pending_group(&registry.state, neighbor.patient, &mut covered);
        }
    }
    Ok(())
}

/// Adds `start` and the patients that certain entries connect it to, without passing through those already in `group`.
fn add_pending_group(state: &State, start: PatientNumber, group: &mut Set<PatientNumber>) {
    let mut unvisited = vec![start];
    while let Some(patient) = unvisited.pop().filter(|_| group.len() < MAX_PENDING_GROUP_SIZE) {
        if group.insert(patient) {
            unvisited.extend(list_certain_entries(state, patient).map(|entry| state.get_other_patient(entry, patient)));
        }
    }
}

fn is_up_to_date(state: &State, entry: EntryNumber, Neighbor { pair_score, kind, .. }: &Neighbor) -> bool {
    let entry = state.entry(entry);
    let score = state.evidence[entry.evidence as usize];
    let is_unchanged =
        |record| state.is_live(record) && state.version(state.record(record).accepted_version).event < entry.scored;
    (entry.kind, score.grade, score.conflicts) == (*kind, kind.limit_grade(pair_score.grade), pair_score.conflicts)
        && (f64::from(score.weight) - pair_score.weight).abs() < DRIFT_BITS
        && state.scorer_changed < entry.scored
        && is_unchanged(entry.left)
        && is_unchanged(entry.right)
}

/// Opens an entry, or replaces the content of an open one.
pub(crate) fn enqueue(
    registry: &mut Registry,
    entry: Option<EntryNumber>,
    [left, right]: [RecordNumber; 2],
    kind: ReviewKind,
    evidence: &Match,
) -> Result<()> {
    let evidence = registry.store_graded_evidence(evidence, kind.limit_grade(evidence.grade))?;
    let entry = entry.unwrap_or(registry.state.entries.len() as EntryNumber);
    registry.emit(&Event::Queued { entry, left, right, kind, evidence }).map(drop)
}
