//! What a load would do, computed before anything changes.

use super::extract::{Extract, locate_error};
use super::{DEFAULT_MAX_CHANGE, LoadOptions, RowStatus};
use crate::normalize::Normalizer;
use crate::registry::Registry;
use crate::registry::commands::refuse;
use crate::registry::commands::versions::{Comparison, compare_with_stored};
use crate::registry::linking::doubt;
use crate::registry::store::event::{RecordNumber, Word};
use crate::registry::store::state::Status;
use crate::schema::field::Field;
use crate::score::Grade;
use crate::survivorship::read_time;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{Map, Set};
use crate::util::progress::{Progress, Stage};

/// This many changes are plausible in a source of any size, unless they remove most of it.
const MIN_ALLOWED_CHANGES: u32 = 10;

/// The rows that have one key.
pub(super) struct KeyPlan {
    /// The newest row.
    pub row: u32,
    /// The others, oldest first.
    pub earlier_rows: Vec<u32>,
    pub record: Option<RecordNumber>,
    pub status: RowStatus,
}

pub(super) struct Plan<'a> {
    pub keys: Vec<KeyPlan>,
    /// Each row's index in `keys`.
    pub row_keys: Vec<u32>,
    /// The sources of the table.
    pub sources: Vec<&'a str>,
    /// The live records that a full snapshot lacks.
    pub absent: Vec<RecordNumber>,
    /// How many keys are a stored id with other leading zeros, or a trailing `.0`.
    pub reformatted_count: u32,
}

/// Classifies each row, and refuses an implausible load.
pub(super) fn plan_load<'a>(
    registry: &mut Registry,
    extract: &'a Extract,
    options: &'a LoadOptions,
    progress: &Progress,
) -> Result<Plan<'a>> {
    let mut plan = group_rows(registry, extract, options, progress)?;
    let mut is_present = vec![false; registry.state.records.len()];
    plan.keys.iter().flat_map(|key| key.record).for_each(|record| is_present[record as usize] = true);
    match_reformatted_ids(registry, extract, &mut plan, &mut is_present)?;

    // For each source, how many records the load would rewrite and how many it would remove.
    let sources = plan.sources.iter().filter_map(|&source| registry.state.words.numbers.get(source).copied());
    let mut change_counts: Map<Word, [u32; 2]> = sources.map(|source| (source, [0; 2])).collect();
    let deleted = Set::from_iter(find_records(registry, &plan.sources, options.deletions.iter().flatten()));
    for key in &mut plan.keys {
        progress.advance(0)?;
        let Some(record) = key.record else { continue };
        let (status, source) = (registry.state.record(record).status, registry.state.record(record).source);
        if let Status::ReplacedBy(_) = status {
            key.status = RowStatus::Replaced;
            continue;
        }
        let comparison = compare_with_stored(registry, record, &extract.get_submission(registry, key.row))?;
        key.status = match (status, comparison) {
            (_, Comparison::Stale) => RowStatus::Stale,
            (Status::Removed, _) if !deleted.contains(&record) => RowStatus::New,
            (Status::Removed, _) | (_, Comparison::Unchanged) => RowStatus::Unchanged,
            _ => RowStatus::Changed,
        };
        change_counts.entry(source).or_default()[0] +=
            u32::from(key.status == RowStatus::Changed && comparison == Comparison::Rewritten);
    }

    let (state, is_full_snapshot) = (&registry.state, options.full_snapshot == Some(true));
    for (record, stored) in (0..).zip(&state.records).filter(|_| is_full_snapshot || !deleted.is_empty()) {
        let is_absent = is_full_snapshot && !is_present[record as usize] || deleted.contains(&record);
        if let Some(counts) = change_counts.get_mut(&stored.source).filter(|_| is_absent && state.is_live(record)) {
            counts[1] += u32::from(!deleted.contains(&record));
            plan.absent.push(record);
        }
    }
    for source in plan.sources.iter().filter_map(|&source| state.words.numbers.get(source)) {
        let counts = change_counts.get(source).copied().unwrap_or_default();
        require_plausible(registry, *source, counts, options.max_change.unwrap_or(DEFAULT_MAX_CHANGE))?;
    }
    Ok(plan)
}

/// The records that have one of `ids` in one of `sources`.
pub(super) fn find_records<'a>(
    registry: &Registry,
    sources: &[&str],
    ids: impl Iterator<Item = &'a String>,
) -> Vec<RecordNumber> {
    ids.flat_map(|id| sources.iter().filter_map(|source| registry.state.find_record(source, id.trim()))).collect()
}

fn group_rows<'a>(
    registry: &Registry,
    extract: &'a Extract,
    options: &'a LoadOptions,
    progress: &Progress,
) -> Result<Plan<'a>> {
    let row_count = extract.frame.rows;
    let (mut keys, mut row_keys) = (Vec::<KeyPlan>::with_capacity(row_count), Vec::with_capacity(row_count));
    let mut indexes: Map<(&str, &str), u32> = Map::with_capacity_and_hasher(row_count, Default::default());
    let mut sources = Set::from_iter(options.source.as_deref().map(str::trim));
    progress.begin(Stage::Reading, row_count)?;
    for row in 0..row_count as u32 {
        progress.advance(1)?;
        let (source, id) = extract.get_key(row)?;
        let index = *indexes.entry((source, id)).or_insert(keys.len() as u32);
        row_keys.push(index);
        sources.insert(source);
        match keys.get_mut(index as usize) {
            Some(key) => key.earlier_rows.push(std::mem::replace(&mut key.row, row)),
            None => {
                let record = registry.state.find_record(source, id);
                keys.push(KeyPlan { row, earlier_rows: Vec::new(), record, status: RowStatus::New });
            }
        }
    }

    let (times, mut normalizer) = (extract.frame.column(Field::UpdatedAt), Normalizer::default());
    for key in keys.iter_mut().filter(|key| !key.earlier_rows.is_empty()) {
        let rows = &mut key.earlier_rows;
        rows.push(key.row);
        rows.sort_by_cached_key(|&row| {
            read_time(&mut normalizer, times?.cells.get(row as usize), extract.get_date_order(registry, row))
        });
        key.row = rows.pop().unwrap_or(key.row);
    }
    let mut sources = Vec::from_iter(sources);
    sources.sort_unstable();
    Ok(Plan { keys, row_keys, sources, absent: Vec::new(), reformatted_count: 0 })
}

/// An id as it reads after a spreadsheet or a data frame has taken it for a number.
fn to_plain_integer(id: &str) -> Option<&str> {
    let digits =
        id.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|byte| byte == b'0')).map_or(id, |it| it.0);
    let significant = digits.trim_start_matches('0');
    (!significant.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(significant)
}

/// Gives each unknown key the stored record that has the same id in another format, if that is the same person.
fn match_reformatted_ids(
    registry: &Registry,
    extract: &Extract,
    plan: &mut Plan,
    is_present: &mut [bool],
) -> Result<()> {
    let state = &registry.state;
    if plan.keys.iter().all(|key| key.record.is_some()) {
        return Ok(());
    }
    let mut padded: Map<(&str, &str), RecordNumber> = Map::default();
    for (record, stored) in (0..).zip(&state.records).filter(|&(record, _)| !is_present[record as usize]) {
        if let Some(plain) = to_plain_integer(&stored.id).filter(|plain| plain.len() < stored.id.len()) {
            padded.entry((state.word(stored.source), plain)).or_insert(record);
        }
    }
    for key in plan.keys.iter_mut().filter(|key| key.record.is_none()) {
        let (source, id) = extract.get_key(key.row)?;
        let Some(plain) = to_plain_integer(id) else { continue };
        let unpadded = if plain == id { None } else { state.find_record(source, plain) };
        let stored = unpadded.into_iter().chain(padded.get(&(source, plain)).copied());
        let Some(record) = stored.into_iter().find(|&record| !is_present[record as usize]) else { continue };

        let submission = extract.get_submission(registry, key.row);
        let version = state.scorer.normalize(&submission.record, submission.date_order);
        let current = registry.normalized(record, state.record(record).accepted_version)?;
        if version != current {
            if doubt::find_overlay(registry, record, &version)?.is_some() {
                continue;
            }
            let probes = [&version, &current].map(|it| registry.matcher().map(|matcher| matcher.table().probe(it)));
            let [sent, stored] = probes;
            if registry.assess(&[sent?.row(0)], &[stored?.row(0)]).grade == Grade::CertainlyNot {
                let message = "Its id is a stored id but for leading zeros or a trailing \".0\", and its values do not show \
                               whether it is that record. Export the ids as text, as they were first loaded.";
                return Err(locate_error(Error::new(ErrorKind::Conflict, message).in_field("id"), key.row));
            }
        }
        (key.record, is_present[record as usize]) = (Some(record), true);
        plan.reformatted_count += 1;
    }
    Ok(())
}

fn require_plausible(registry: &Registry, source: Word, [rewritten, removed]: [u32; 2], max_change: f64) -> Result<()> {
    let record_count = registry.state.sources.get(&source).map_or(0, |source| source.live_records);
    let is_few = rewritten + removed <= MIN_ALLOWED_CHANGES && removed * 2 <= record_count;
    if is_few || f64::from(rewritten + removed) <= max_change * f64::from(record_count) {
        return Ok(());
    }
    refuse(format!(
        "This load would rewrite {rewritten} and remove {removed} of the {record_count} records from source \"{}\", so nothing was changed. \
         Check that the table is complete, is from that source, and has its usual columns. If it is right, raise max_change.",
        registry.state.word(source)
    ))
}
