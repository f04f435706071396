//! Linking many records at batch speed: `dedupe` clusters all live records, and its links and reviews become events.
//!
//! `dedupe` knows nothing of a registry's history. Where that matters, a cluster's records are matched one at a time.

use std::sync::Arc;

use super::{Linking, classify_pair, doubt, enqueue, list_patients, match_candidates, moves, refresh_entries};
use crate::cluster::Reason;
use crate::dedupe::{Dedupe, Link};
use crate::policy;
use crate::registry::store::event::{HoldKind, JoinMethod, RecordNumber};
use crate::registry::store::state::{END, State};
use crate::registry::{Registry, ReviewKind};
use crate::score::{Grade, Match};
use crate::table::Row;
use crate::util::error::Result;
use crate::util::hash::{Map, Set};
use crate::util::parallel;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// Evidence is computed on all threads, for this many pairs at a time.
const PAIRS_PER_CHUNK: usize = 1 << 12;
const PAIRS_PER_TASK: usize = 128;
/// How many other records of its cluster a record is matched with, when it is matched by itself.
const MAX_CLUSTER_CANDIDATES: usize = 32;

/// A cluster is numbered by its first record.
type ClusterNumber = u32;

/// The result of `dedupe` on a registry's live records.
pub(crate) struct Batch {
    result: Dedupe,
    /// Each row's record.
    records: Vec<RecordNumber>,
    /// Each record's row and cluster, or `END` if it is not live.
    rows: Vec<u32>,
    clusters: Vec<ClusterNumber>,
    /// The next record of the same cluster, or `END`.
    next_members: Vec<RecordNumber>,
}

impl Batch {
    /// `records` has the record of each row of `result`.
    pub fn new(result: Dedupe, records: Vec<RecordNumber>, record_count: usize) -> Self {
        let [mut rows, mut clusters, mut next_members] = [(); 3].map(|()| vec![END; record_count]);
        let mut last_members: Map<u64, RecordNumber> = Map::with_capacity_and_hasher(records.len(), Default::default());
        for ((row, &record), patient) in (0..).zip(&records).zip(&result.patients) {
            let previous = last_members.insert(patient.0, record);
            rows[record as usize] = row;
            clusters[record as usize] = previous.map_or(record, |previous| clusters[previous as usize]);
            if let Some(previous) = previous {
                next_members[previous as usize] = record;
            }
        }
        Self { result, records, rows, clusters, next_members }
    }

    pub fn get_row(&self, record: RecordNumber) -> Option<Row<'_>> {
        self.rows.get(record as usize).filter(|&&row| row != END).map(|&row| self.result.row(row))
    }

    pub fn get_cluster(&self, record: RecordNumber) -> ClusterNumber {
        self.clusters[record as usize]
    }

    fn list_members_from(&self, record: RecordNumber) -> impl Iterator<Item = RecordNumber> {
        std::iter::successors(Some(record), |&member| {
            Some(self.next_members[member as usize]).filter(|&next| next != END)
        })
    }

    fn get_pair(&self, link: &Link) -> [RecordNumber; 2] {
        [link.left, link.right].map(|row| self.records[row as usize])
    }
}

/// Runs `work` with the batch's rows in place of the matcher's, which then need not be built.
pub(crate) fn with_batch_rows(
    registry: &mut Registry,
    batch: Batch,
    work: impl FnOnce(&mut Registry, &Batch) -> Result<()>,
) -> Result<()> {
    let batch = Arc::clone(registry.batch.insert(Arc::new(batch)));
    let result = work(registry, &batch);
    registry.batch = None;
    result
}

/// Links and queues the new or changed `records` as the batch did.
pub(crate) fn link_batch(
    registry: &mut Registry,
    batch: &Batch,
    records: &[RecordNumber],
    linking: Linking,
    progress: &Progress,
) -> Result<()> {
    for &record in records {
        let patient = registry.state.get_patient_number(record);
        if !registry.state.patient(patient).open_entries.is_empty() {
            progress.advance(0)?;
            refresh_entries(registry, patient)?;
        }
    }
    let irregular = find_irregular_clusters(&registry.state, batch);
    let mut is_affected = vec![false; batch.rows.len()];
    records.iter().for_each(|&record| is_affected[batch.get_cluster(record) as usize] = true);
    let is_regular =
        |record| is_affected[batch.get_cluster(record) as usize] && !irregular.contains(&batch.get_cluster(record));
    if linking == Linking::Allowed && !registry.state.scorer.model().authoritative.is_empty() {
        let regular = Vec::from_iter(batch.records.iter().copied().filter(|&record| is_regular(record)));
        link_authoritative(registry, batch, &regular, progress)?;
    }

    let links = select_links(&registry.state, batch, &is_regular);
    let reviews = select_reviews(&registry.state, batch, &is_affected);
    for chunk in links.chunks(PAIRS_PER_CHUNK).chain(reviews.chunks(PAIRS_PER_CHUNK)) {
        progress.advance(0)?;
        let explained = parallel::map_ranges(chunk.len(), PAIRS_PER_TASK, |range| {
            Vec::from_iter(chunk[range].iter().map(|(link, _)| batch.result.explain(link.left, link.right)))
        });
        for (&(link, pair), evidence) in chunk.iter().zip(explained.into_iter().flatten()) {
            store_link(registry, link, pair, Match { grade: link.grade, ..evidence? }, linking)?;
        }
    }
    match_irregular_records(registry, batch, records, &irregular, linking, progress)
}

/// The clusters that hold only part of a patient, two master identities, or records that a steward held apart.
fn find_irregular_clusters(state: &State, batch: &Batch) -> Set<ClusterNumber> {
    let (mut irregular, mut with_master) = (Set::default(), Set::default());
    for (patient, stored) in (0..).zip(&state.patients).filter(|(_, stored)| stored.live_members > 0) {
        let list_clusters = || state.live_members(patient).map(|record| batch.get_cluster(record));
        let first = list_clusters().next();
        let is_divided = stored.live_members > 1 && list_clusters().any(|cluster| Some(cluster) != first);
        if is_divided || state.is_master(patient) && !with_master.insert(first) {
            irregular.extend(list_clusters());
        }
    }
    for hold in
        state.holds.iter().filter(|hold| hold.kind > HoldKind::BatchUndone && !state.undone.contains_key(&hold.cause))
    {
        let [left, right] = [&hold.left, &hold.right].map(|records| {
            let members =
                list_patients(state, records.iter().copied()).into_iter().flat_map(|it| state.live_members(it));
            Set::from_iter(members.map(|record| batch.get_cluster(record)))
        });
        irregular.extend(left.intersection(&right));
    }
    irregular
}

/// The batch's links only span each cluster, and may omit the pairs that share an identifier.
fn link_authoritative(
    registry: &mut Registry,
    batch: &Batch,
    records: &[RecordNumber],
    progress: &Progress,
) -> Result<()> {
    for &record in records {
        progress.advance(0)?;
        for other in batch.list_members_from(record).skip(1).take(MAX_CLUSTER_CANDIDATES) {
            let state = &registry.state;
            let [first, second] = [record, other].map(|record| state.get_patient_number(record));
            let is_new = [record, other]
                .iter()
                .any(|&it| state.version(state.record(it).latest).event >= state.get_open_transaction().first_event);
            if first == second
                || !is_new
                || classify_pair(state, first, second) != ReviewKind::Match
                || state.find_hold_between(first, second).is_some()
            {
                continue;
            }
            let pair_score = registry.assess(&registry.get_rows(&[record])?, &registry.get_rows(&[other])?);
            if policy::is_authoritative(&state.scorer, &pair_score) && pair_score.grade == Grade::Certain {
                let entry = state.find_entry_between(first, second);
                let evidence = registry.store_evidence(&registry.explain_groups(&[record], &[other])?.1)?;
                moves::join(registry, [record, other], JoinMethod::Authoritative, evidence, entry)?;
                refresh_entries(registry, registry.state.get_patient_number(record))?;
            }
        }
    }
    Ok(())
}

/// The batch's links between patients that certain entries do not connect yet.
fn select_links<'a>(
    state: &State,
    batch: &'a Batch,
    is_regular: &dyn Fn(RecordNumber) -> bool,
) -> Vec<(&'a Link, [RecordNumber; 2])> {
    let mut connected = UnionFind::new(state.patients.len());
    let mut connect = |pair: [RecordNumber; 2]| {
        let [first, second] = pair.map(|record| connected.find(state.get_patient_number(record)));
        connected.join(first, second);
        first != second
    };
    for (number, entry) in (0..).zip(&state.entries) {
        if state.is_certain(number) && batch.get_cluster(entry.left) == batch.get_cluster(entry.right) {
            connect([entry.left, entry.right]);
        }
    }
    let links = batch.result.links.iter().map(|link| (link, batch.get_pair(link)));
    links.filter(|&(_, pair)| is_regular(pair[0]) && connect(pair)).collect()
}

/// The batch's reviews that involve an affected cluster and have no entry yet, and those that contradict a certain entry.
fn select_reviews<'a>(state: &State, batch: &'a Batch, is_affected: &[bool]) -> Vec<(&'a Link, [RecordNumber; 2])> {
    let get_clusters = |pair: [RecordNumber; 2]| {
        let [first, second] = pair.map(|record| batch.get_cluster(record));
        [first.min(second), first.max(second)]
    };
    let mut certain_pairs: Map<[ClusterNumber; 2], Vec<[RecordNumber; 2]>> = Map::default();
    for (number, entry) in
        (0..).zip(&state.entries).filter(|(_, entry)| entry.is_open && !entry.kind.is_within_patient())
    {
        let (pair, clusters) = ([entry.left, entry.right], get_clusters([entry.left, entry.right]));
        if clusters[0] != clusters[1] {
            certain_pairs.entry(clusters).or_default().extend(state.is_certain(number).then_some(pair));
        }
    }
    let mut reviews = Vec::new();
    for link in &batch.result.review {
        let (pair, clusters) = (batch.get_pair(link), get_clusters(batch.get_pair(link)));
        match certain_pairs.get(&clusters) {
            Some(pairs) => reviews.extend(pairs.iter().map(|&pair| (link, pair))),
            None if clusters.iter().any(|&cluster| is_affected[cluster as usize]) => reviews.push((link, pair)),
            None => {}
        }
    }
    reviews
}

/// Stores what the batch found as a link or an entry between the records of `pair`.
fn store_link(
    registry: &mut Registry,
    link: &Link,
    pair: [RecordNumber; 2],
    mut evidence: Match,
    linking: Linking,
) -> Result<()> {
    let state = &registry.state;
    let [first, second] = pair.map(|record| state.get_patient_number(record));
    if first == second {
        return Ok(());
    }
    let (hold, entry) =
        (state.find_hold_between(first, second).map(|hold| hold.kind), state.find_entry_between(first, second));
    let may_link = state.settings.auto_link && linking == Linking::Allowed && hold.is_none();
    let kind = match (classify_pair(state, first, second), link.reason) {
        _ if hold == Some(HoldKind::Apart) => return Ok(()),
        (ReviewKind::Match, Reason::Linked) if may_link => {
            let evidence = registry.store_evidence(&evidence)?;
            moves::join(registry, pair, JoinMethod::Score, evidence, entry)?;
            return super::close_obsolete_entries(registry, registry.state.get_patient_number(pair[0]));
        }
        (ReviewKind::Match, Reason::TwoPatients) => ReviewKind::Ambiguous,
        (kind, _) => kind,
    };
    if registry.batch.as_ref().is_some_and(|batch| batch.get_pair(link) != pair) {
        evidence = Match { grade: link.grade, ..registry.explain_groups(&[pair[0]], &[pair[1]])?.1 };
    }
    if link.reason == Reason::OthersDisagree {
        link.reason.describe().clone_into(&mut evidence.reason);
    }
    enqueue(registry, entry, pair, kind, &evidence)
}

/// Matches the `records` in irregular clusters one at a time, and doubts the links that the others contest.
fn match_irregular_records(
    registry: &mut Registry,
    batch: &Batch,
    records: &[RecordNumber],
    irregular: &Set<ClusterNumber>,
    linking: Linking,
    progress: &Progress,
) -> Result<()> {
    let mut reviewed: Map<ClusterNumber, Vec<RecordNumber>> = Map::default();
    for [left, right] in batch.result.review.iter().map(|link| batch.get_pair(link)) {
        if [left, right].iter().any(|&record| irregular.contains(&batch.get_cluster(record))) {
            reviewed.entry(batch.get_cluster(left)).or_default().push(right);
            reviewed.entry(batch.get_cluster(right)).or_default().push(left);
        }
    }
    for &record in records {
        progress.advance(0)?;
        let cluster = batch.get_cluster(record);
        let reviewed = reviewed.get(&cluster).map_or(&[][..], Vec::as_slice);
        if irregular.contains(&cluster) {
            let members = batch.list_members_from(cluster).take(MAX_CLUSTER_CANDIDATES);
            match_candidates(registry, record, &Vec::from_iter(members.chain(reviewed.iter().copied())), linking)?;
        } else {
            doubt::doubt_contested_links(registry, record, reviewed)?;
        }
    }
    Ok(())
}
