//! The nightly job: a whole extract as one transaction.

mod adopt;
mod extract;
mod plan;

use serde::{Deserialize, Serialize};

use self::extract::Extract;
use self::plan::{KeyPlan, Plan, find_records, plan_load};
use super::feed::retire_record;
use super::settings::{set_model, set_name_layouts};
use super::versions::{Comparison, add_record, add_version, compare_with_stored, is_stored_version};
use crate::batch::learn_name_layouts;
use crate::dedupe::{DedupeOptions, dedupe};
use crate::input::frame::Frame;
use crate::model::NameLayout;
use crate::registry::linking::batch::{Batch, link_batch, with_batch_rows};
use crate::registry::linking::{Linking, list_patients, match_record, refresh_entries};
use crate::registry::store::content::Values;
use crate::registry::store::event::{Event, ModelOrigin, RecordNumber};
use crate::registry::store::frame::Dates;
use crate::registry::store::transaction::REINDEX_RATIO;
use crate::registry::{Action, Change, Context, Key, Registry};
use crate::train::{TrainOptions, train};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;
use crate::util::progress::{Progress, Stage};

/// The share of a source's records that one load may remove or rewrite, unless told otherwise.
pub const DEFAULT_MAX_CHANGE: f64 = 0.2;
/// A load this many times the registry's size is a better sample of its patients, and trains the model again.
const RETRAIN_GROWTH: usize = 10;
/// A load that changes at least one record in this many is linked by `dedupe` on all records, which is then faster.
const BATCH_RATIO: usize = 64;

/// How to load a table.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct LoadOptions {
    /// The source of the rows, if no column names it.
    pub source: Option<String>,
    /// The table holds every record of its sources, so those that it lacks are removed.
    pub full_snapshot: Option<bool>,
    /// Reports what would change, and changes nothing.
    pub dry_run: Option<bool>,
    /// The share of a source's records that may be removed or rewritten, from 0 to 1. See [`DEFAULT_MAX_CHANGE`].
    pub max_change: Option<f64>,
    /// A note for the audit trail.
    pub reason: Option<String>,
    /// An `extra` column that holds another index's patient ids. New records adopt those ids and their groups.
    pub patient_id_column: Option<String>,
    /// Pairs of an id that the source has retired and the id that survives it. Unknown ids are skipped.
    pub replacements: Option<Vec<(String, String)>>,
    /// Ids that the source has deleted. Unknown ids are skipped.
    pub deletions: Option<Vec<String>>,
}

/// What a load found a row to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    /// The registry did not hold it, or held it as removed.
    New,
    /// It is a new version.
    Changed,
    /// The registry holds the same values.
    Unchanged,
    /// Its id was replaced by another, so the row was skipped. The patient is its successor's.
    Replaced,
    /// Its `updated_at` is earlier than the stored version's, so the row was skipped.
    Stale,
    /// A later row has the same key. If they differ, this one is an earlier version.
    Repeated,
}

/// A row of the crosswalk.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LoadedRow {
    /// The record's source.
    pub source: String,
    /// Its id there.
    pub id: String,
    /// Its patient after the load.
    pub patient_id: String,
    /// What the load found it to be.
    pub status: RowStatus,
}

/// A load in numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LoadSummary {
    /// Rows in the table.
    pub rows: usize,
    /// Rows that were new records.
    pub new: u32,
    /// Rows that were new versions.
    pub changed: u32,
    /// Rows that the registry already held.
    pub unchanged: u32,
    /// Rows that were skipped because their ids have been replaced.
    pub replaced: u32,
    /// Rows that were skipped because the stored version is newer.
    pub stale: u32,
    /// Rows whose key a later row repeats.
    pub repeated: u32,
    /// Records whose stored id the table writes with other leading zeros, or a trailing `.0`.
    pub reformatted: u32,
    /// Replacements that were skipped because a steward's decision or a master identity forbids them.
    pub refused_replacements: u32,
    /// Records that a full snapshot lacked, or that the source deleted.
    pub removed: u32,
    /// Links made.
    pub linked: usize,
    /// Patients in the registry afterwards.
    pub patients: u32,
    /// Open queue entries afterwards.
    pub queue: usize,
    /// Those of them that are certain, and that `accept_certain` would link.
    pub certain: usize,
    /// Whether the load trained the model.
    pub trained: bool,
    /// Whether nothing was kept.
    pub dry_run: bool,
}

/// What a load did.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LoadReport {
    /// The counts.
    pub summary: LoadSummary,
    /// One for each row, in the table's order.
    pub crosswalk: Vec<LoadedRow>,
    /// The records that a full snapshot lacked.
    pub removed: Vec<Key>,
    /// The records that were already stored and now have another patient id.
    pub changes: Vec<Change>,
}

impl Registry {
    /// Stores and matches a table's new and changed rows. The first load also trains the model.
    pub fn load(
        &mut self,
        context: &Context,
        frame: Frame,
        options: &LoadOptions,
        progress: &Progress,
    ) -> Result<LoadReport> {
        if options.max_change.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            return Err(Error::new(ErrorKind::InvalidInput, "max_change must be from 0 to 1.").in_field("max_change"));
        }
        let extract = Extract::new(self, frame, options)?;
        let savepoint = self.begin(context, options.reason.as_deref().unwrap_or_default())?;
        let report = load_extract(self, &extract, options, progress);
        self.finish(&savepoint, report.is_ok() && options.dry_run != Some(true))?;
        report
    }
}

fn load_extract(
    registry: &mut Registry,
    extract: &Extract,
    options: &LoadOptions,
    progress: &Progress,
) -> Result<LoadReport> {
    let (first_event, stored_count) = (registry.state.next_event(), registry.state.records.len());
    let mut plan = plan_load(registry, extract, options, progress)?;
    let groups = adopt::find_groups(registry, extract, &plan)?;
    let mut summary = count_rows(&plan, options);
    summary.trained =
        registry.state.model_origin != ModelOrigin::Chosen && summary.new as usize > RETRAIN_GROWTH * stored_count;
    if summary.new + summary.changed + summary.removed > 0 {
        registry.emit(&Event::Loaded { new: summary.new, changed: summary.changed, removed: summary.removed })?;
    }

    let forced_layouts = list_forced_name_layouts(&extract.frame, &plan.sources);
    if summary.new + summary.changed > 0 {
        set_name_layouts(registry, &forced_layouts)?;
    }

    // All rows are stored before any is matched, so that a row which fits two others is seen to.
    let reserved_ids = groups.iter().map(|group| group.id.to_ascii_uppercase()).collect();
    let mut records = store_rows(registry, extract, &mut plan, &reserved_ids, progress)?;
    summary.refused_replacements = apply_replacements(registry, &plan, options, &mut records)?;
    let mut removed = plan.absent.clone();
    removed.extend(find_records(registry, &plan.sources, options.deletions.iter().flatten()));
    let removed = remove_records(registry, removed)?;
    summary.removed = removed.len() as u32;
    records.retain(|&record| registry.state.is_live(record));
    // In the order of their keys' hashes, so that the order of the rows changes nothing.
    records.sort_by_cached_key(|&record| registry.state.record(record).key_hash);
    records.dedup();

    let live_count = registry.state.count_live_records() as usize;
    if !records.is_empty() && (records.len() * BATCH_RATIO >= live_count || summary.trained || !groups.is_empty()) {
        let is_whole_table = stored_count == 0 && live_count == extract.frame.rows && summary.repeated == 0;
        let batch = run_batch(registry, is_whole_table.then_some(&extract.frame), summary.trained, progress)?;
        set_name_layouts(registry, &forced_layouts)?;
        // Adopted groups stay as they are: a link between two of them waits for a steward.
        let linking = if groups.is_empty() { Linking::Allowed } else { Linking::Forbidden };
        with_batch_rows(registry, batch, |registry, batch| {
            adopt::adopt_groups(registry, batch, &plan, &groups)?;
            link_batch(registry, batch, &records, linking, progress)
        })?;
    } else {
        progress.begin(Stage::Scoring, records.len())?;
        for &record in &records {
            progress.advance(1)?;
            match_record(registry, record, Linking::Allowed)?;
        }
    }

    let (state, figures) = (&registry.state, registry.figures(registry.state.get_open_transaction().time));
    let linked = state.events[first_event as usize..].iter().filter(|event| event.action == Action::Linked).count();
    let describe_row = |(row, &index): (u32, &u32)| {
        let key = &plan.keys[index as usize];
        let (record, status) = (key.record?, if row == key.row { key.status } else { RowStatus::Repeated });
        let (Key { source, id }, patient) =
            (state.key(record), state.get_patient_number(state.successor(record).unwrap_or(record)));
        Some(LoadedRow { source, id, patient_id: state.patient_id(patient), status })
    };
    Ok(LoadReport {
        summary: LoadSummary {
            linked,
            patients: figures.patients,
            queue: figures.queue,
            certain: figures.certain,
            ..summary
        },
        crosswalk: (0..).zip(&plan.row_keys).filter_map(describe_row).collect(),
        removed: removed.into_iter().map(|record| state.key(record)).collect(),
        changes: registry.changes(first_event.checked_sub(1))?,
    })
}

/// The caller's `name_order` as a layout for each of the table's sources, and for no other.
fn list_forced_name_layouts(frame: &Frame, sources: &[&str]) -> Vec<NameLayout> {
    let Some(forced) = frame.name_order.and_then(|_| learn_name_layouts(&[frame]).pop()) else { return Vec::new() };
    sources.iter().map(|&source| NameLayout { source: source.to_owned(), ..forced.clone() }).collect()
}

fn count_rows(plan: &Plan, options: &LoadOptions) -> LoadSummary {
    let count = |status| plan.keys.iter().filter(|key| key.status == status).count() as u32;
    LoadSummary {
        rows: plan.row_keys.len(),
        new: count(RowStatus::New),
        changed: count(RowStatus::Changed),
        unchanged: count(RowStatus::Unchanged),
        replaced: count(RowStatus::Replaced),
        stale: count(RowStatus::Stale),
        repeated: (plan.row_keys.len() - plan.keys.len()) as u32,
        reformatted: plan.reformatted_count,
        removed: plan.absent.len() as u32,
        dry_run: options.dry_run == Some(true),
        ..LoadSummary::default()
    }
}

/// Stores the new records and versions, and returns their records.
fn store_rows(
    registry: &mut Registry,
    extract: &Extract,
    plan: &mut Plan,
    reserved_ids: &Set<String>,
    progress: &Progress,
) -> Result<Vec<RecordNumber>> {
    let is_written = |key: &&mut KeyPlan| matches!(key.status, RowStatus::New | RowStatus::Changed);
    let (mut new, mut stored): (Vec<_>, Vec<_>) =
        plan.keys.iter_mut().filter(is_written).partition(|key| key.record.is_none());
    stored.sort_by_key(|key| key.record);
    for key in &stored {
        progress.advance(0)?;
        store_versions(registry, extract, key, false)?;
    }
    if new.len() * REINDEX_RATIO > registry.state.records.len() {
        registry.matcher.take();
    }
    let mut values = Values::default();
    for key in &mut new {
        progress.advance(0)?;
        let row = key.earlier_rows.first().copied().unwrap_or(key.row);
        registry.encode_record(&extract.frame.record(row as usize), &mut values)?;
        let content = values.content(extract.get_date_order(registry, row));
        key.record = Some(add_record(registry, extract.get_key(row)?, content, reserved_ids)?.0);
    }
    for key in new.iter().filter(|key| !key.earlier_rows.is_empty()) {
        progress.advance(0)?;
        store_versions(registry, extract, key, true)?;
    }
    Ok(stored.iter().chain(&new).filter_map(|key| key.record).collect())
}

/// Stores a key's rows as versions of its record, oldest first. Those that an earlier load stored are skipped.
fn store_versions(registry: &mut Registry, extract: &Extract, key: &KeyPlan, is_new_record: bool) -> Result<()> {
    let Some(record) = key.record else { return Ok(()) };
    let mut rows = Vec::new();
    for &row in &key.earlier_rows {
        if is_new_record || !is_stored_version(registry, record, &extract.get_submission(registry, row))? {
            rows.push(row);
        }
    }
    for row in rows.into_iter().chain([key.row]) {
        let submission = extract.get_submission(registry, row);
        let is_new_version = match compare_with_stored(registry, record, &submission)? {
            Comparison::Stale => false,
            Comparison::Unchanged => !registry.state.is_live(record),
            Comparison::Touched | Comparison::Rewritten => true,
        };
        if is_new_version {
            add_version(registry, record, &submission)?;
        }
    }
    Ok(())
}

/// Adds the surviving records to `changed`. Returns how many replacements were refused.
fn apply_replacements(
    registry: &mut Registry,
    plan: &Plan,
    options: &LoadOptions,
    changed: &mut Vec<RecordNumber>,
) -> Result<u32> {
    let mut refused_count = 0;
    for (retired_id, surviving_id) in options.replacements.iter().flatten() {
        for source in &plan.sources {
            let [retired, surviving] =
                [retired_id, surviving_id].map(|id| registry.state.find_record(source, id.trim()));
            let Some((record, successor)) = retired.zip(surviving.and_then(|it| registry.state.successor(it))) else {
                continue;
            };
            match retire_record(registry, record, successor) {
                Ok(event) => changed.extend(event.map(|_| successor)),
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) if error.kind == ErrorKind::Conflict => refused_count += 1,
                Err(error) => return Err(error),
            }
        }
    }
    Ok(refused_count)
}

/// Returns those of `records` that were live.
fn remove_records(registry: &mut Registry, records: Vec<RecordNumber>) -> Result<Vec<RecordNumber>> {
    let mut removed = Vec::new();
    for record in records {
        if registry.state.is_live(record) {
            registry.emit(&Event::Removed { record })?;
            removed.push(record);
        }
    }
    list_patients(&registry.state, removed.iter().copied())
        .into_iter()
        .try_for_each(|it| refresh_entries(registry, it))?;
    Ok(removed)
}

/// Clusters all live records. `table` holds exactly those, if it is given.
fn run_batch(registry: &mut Registry, table: Option<&Frame>, should_train: bool, progress: &Progress) -> Result<Batch> {
    let records = registry.state.live_records();
    let frame = match table {
        Some(table) => table,
        None => &registry.build_frame(&records, Dates::Resolved)?,
    };
    // dedupe can train as it goes, but only from the default model, which knows no authoritative system.
    let trains_in_batch = should_train && registry.state.settings.authoritative.is_empty();
    if should_train && !trains_in_batch {
        set_model(registry, &train(frame, &TrainOptions::default(), progress)?.0, ModelOrigin::Trained)?;
    }
    let model = (!trains_in_batch).then(|| registry.state.scorer.clone());
    let result = dedupe(frame, &DedupeOptions { model, ..DedupeOptions::default() }, progress)?;
    if trains_in_batch {
        set_model(registry, &result.scorer, ModelOrigin::Trained)?;
    } else {
        set_name_layouts(registry, &result.scorer.model().name_layouts)?;
    }
    Ok(Batch::new(result, records, registry.state.records.len()))
}
