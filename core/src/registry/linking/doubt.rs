//! Overlays and doubted links. Both are queued for review; neither changes a link by itself.

use super::enqueue;
use crate::normalize::Normalized;
use crate::policy;
use crate::registry::store::event::{EntryNumber, Event, RecordNumber, VersionNumber};
use crate::registry::{Registry, ReviewKind};
use crate::score::{Conflict, Grade, Match, PairScore};
use crate::util::error::Result;

/// A link is safe from a new record that fits the linked record at least this many bits (about 100 times) worse.
const SAFE_MARGIN_BITS: f64 = 7.0;

/// Returns the evidence if `version` is about another person than the record's accepted versions.
pub(crate) fn find_overlay(registry: &Registry, record: RecordNumber, version: &Normalized) -> Result<Option<Match>> {
    let state = &registry.state;
    let baseline = state.version(state.record(record).accepted_version).baseline;
    let numbers = state.select_accepted_versions(record).into_iter().filter(|&number| number >= baseline);
    let accepted = numbers.map(|number| registry.normalized(record, number)).collect::<Result<Vec<_>>>()?;
    Ok(policy::find_overlay(&state.scorer, registry.matcher()?.table(), &accepted, version))
}

/// Queues a record whose current version fits the rest of its patient much worse than the `earlier` one did.
pub(crate) fn doubt_revised_link(registry: &mut Registry, record: RecordNumber, earlier: VersionNumber) -> Result<()> {
    let others = list_other_members(registry, record);
    if others.is_empty() {
        return Ok(());
    }
    let (rows, table) = (registry.get_rows(&others)?, registry.matcher()?.table());
    // Each version is scored alone: with its former entries, the current one would always fit.
    let assess_version = |version| -> Result<PairScore> {
        Ok(registry.assess(&[table.probe(&registry.normalized(record, version)?).row(0)], &rows))
    };
    let (before, after) = (assess_version(earlier)?, assess_version(registry.state.record(record).accepted_version)?);
    let is_worse = has_new_conflict(&after, &before) || after.grade < before.grade.min(Grade::Probable);
    let is_overlay_accepted = registry.state.was_overlay(registry.state.record(record).accepted_version);
    match registry.state.find_entry_about(record, ReviewKind::DoubtedLink) {
        Some(entry) if before.grade < Grade::Certain && after.grade == Grade::Certain => {
            registry.emit(&Event::Withdrawn { entry }).map(drop)
        }
        entry if entry.is_some() || is_worse || is_overlay_accepted && after.grade < Grade::Certain => {
            doubt_link(registry, record, &others, entry)
        }
        _ => Ok(()),
    }
}

/// Queues each linked candidate that fits `new_record` about as well as its own patient, when those two are different people.
pub(super) fn doubt_contested_links(
    registry: &mut Registry,
    new_record: RecordNumber,
    candidates: &[RecordNumber],
) -> Result<()> {
    for &record in candidates {
        let (state, patient) = (&registry.state, registry.state.get_patient_number(record));
        if patient == state.get_patient_number(new_record) || state.patient(patient).live_members < 2 {
            continue;
        }
        let (new, linked) = (registry.get_rows(&[new_record])?, registry.get_rows(&[record])?);
        let alternative = registry.assess(&new, &linked);
        if alternative.grade < Grade::Probable || state.list_confirmations(record).next().is_some() {
            continue;
        }
        let others = list_other_members(registry, record);
        let rows = registry.get_rows(&others)?;
        let (link, against) = (registry.assess(&linked, &rows), registry.assess(&new, &rows));
        let is_distinct_by_score = policy::are_distinct(&PairScore { conflicts: Default::default(), ..against });
        if (has_new_conflict(&against, &alternative) || is_distinct_by_score)
            && !policy::is_authoritative(&state.scorer, &link)
            && alternative.weight + SAFE_MARGIN_BITS > link.weight
            && state.find_entry_about(record, ReviewKind::DoubtedLink).is_none()
        {
            doubt_link(registry, record, &others, None)?;
        }
    }
    Ok(())
}

/// Queues a record that another index linked to `others`, unless the policy would link or nearly link it too.
pub(crate) fn doubt_adopted_link(registry: &mut Registry, record: RecordNumber, others: &[RecordNumber]) -> Result<()> {
    let pair_score = registry.assess(&registry.get_rows(&[record])?, &registry.get_rows(others)?);
    let is_doubtful = pair_score.grade < Grade::Probable || policy::are_distinct(&pair_score);
    if is_doubtful && registry.state.find_entry_about(record, ReviewKind::DoubtedLink).is_none() {
        doubt_link(registry, record, others, None)?;
    }
    Ok(())
}

/// Withdraws or rescores an overlay or a doubted link whose records have changed.
pub(super) fn refresh_doubt(registry: &mut Registry, entry: EntryNumber) -> Result<()> {
    let (state, open) = (&registry.state, registry.state.entry(entry));
    let patient = state.get_patient_number(open.left);
    let is_link = open.kind == ReviewKind::DoubtedLink;
    let is_outdated = !state.is_live(open.right)
        || state.get_patient_number(open.right) != patient
        || state.scorer_changed > open.scored;
    if !state.is_live(open.left) || is_link && state.patient(patient).live_members < 2 {
        registry.emit(&Event::Withdrawn { entry })?;
    } else if is_link && is_outdated {
        doubt_link(registry, open.left, &list_other_members(registry, open.left), Some(entry))?;
    }
    Ok(())
}

fn doubt_link(
    registry: &mut Registry,
    record: RecordNumber,
    others: &[RecordNumber],
    entry: Option<EntryNumber>,
) -> Result<()> {
    let (pair, evidence) = registry.explain_groups(&[record], others)?;
    enqueue(registry, entry, pair, ReviewKind::DoubtedLink, &evidence)
}

/// Whether `pair_score` has a sign of two people that `reference` lacks.
fn has_new_conflict(pair_score: &PairScore, reference: &PairScore) -> bool {
    let is_new = |conflict: Conflict| conflict.implies_two_people() && !reference.conflicts.contains(conflict);
    pair_score.conflicts.iter().any(is_new)
}

fn list_other_members(registry: &Registry, record: RecordNumber) -> Vec<RecordNumber> {
    let mut others = registry.select_representatives(registry.state.get_patient_number(record));
    others.retain(|&other| other != record);
    others
}
