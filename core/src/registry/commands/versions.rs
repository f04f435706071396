//! Storing what a source sends: new records, and new versions that may be stale, partial or overlays.

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalizer};
use crate::registry::commands::require_text;
use crate::registry::linking::{doubt, enqueue};
use crate::registry::store::content::{Values, date_order};
use crate::registry::store::event::{Content, Event, EventNumber, RecordNumber};
use crate::registry::{Registry, ReviewKind};
use crate::schema::field::Field;
use crate::survivorship::read_time;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;
use crate::util::limits::MAX_KEY_BYTES;

const DAY_MILLISECONDS: i64 = 24 * 60 * 60 * 1000;
/// How many of a record's latest versions are searched for an `updated_at`, or for a repeated row.
const MAX_SEARCHED_VERSIONS: usize = 64;

/// A field that holds a whole value, and the fields of its parts. Sending one form replaces the other.
const COMPOSITE_FIELDS: [(Field, &[Field]); 3] = [
    (Field::FullName, &[Field::Given, Field::Middle, Field::Family, Field::Suffix]),
    (Field::Address, &[Field::Street, Field::Street2, Field::City, Field::State, Field::PostalCode]),
    (Field::BirthDate, &[Field::BirthYear, Field::BirthMonth, Field::BirthDay]),
];

/// What a source sent for one record.
pub(crate) struct Submission<'a> {
    pub record: Record,
    pub date_order: Option<DateOrder>,
    /// `None` if `record` is the whole record.
    pub sent: Option<&'a SentFields>,
}

/// The fields that a source sent, with or without a value. The others keep their stored values.
#[derive(Default)]
pub(crate) struct SentFields {
    pub fields: Vec<Field>,
    pub extras: Vec<String>,
    /// The systems whose identifiers were sent, if `fields` lacks [`Field::Identifiers`].
    pub identifier_systems: Vec<String>,
}

/// How a submission relates to the stored record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Unchanged,
    /// Its `updated_at` is earlier than a stored one.
    Stale,
    /// Only `updated_at` differs.
    Touched,
    Rewritten,
}

/// Validates and trims the two parts of a record's key.
pub(crate) fn validate_key<'a>(source: &'a str, id: &'a str) -> Result<(&'a str, &'a str)> {
    require_text(
        source,
        "source",
        "A registry needs each record's source: the name of the system that it comes from.",
    )?;
    require_text(id, "id", "A registry needs each record's id, or its mrn, to recognize it in the next feed.")?;
    if source.len().max(id.len()) > MAX_KEY_BYTES {
        let message = format!("A source or an id may be at most {MAX_KEY_BYTES} bytes long.");
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    Ok((source.trim(), id.trim()))
}

/// The id of the record that a row without an id is about. In a source whose MRNs are not its ids, an MRN that equals
/// another record's id must not reach that record.
pub(crate) fn find_id_of_mrn(registry: &Registry, source: &str, mrn: &str) -> Result<Option<String>> {
    if !registry.has_separate_mrns(source)? {
        return Ok(None);
    }
    Ok(Some(registry.get_mrn_status(source, mrn)?.into_feed_key()?.id))
}

/// Stores a new record as a new patient, whose id is none of `reserved_ids`.
pub(crate) fn add_record(
    registry: &mut Registry,
    (source, id): (&str, &str),
    content: Content,
    reserved_ids: &Set<String>,
) -> Result<(RecordNumber, EventNumber)> {
    let patient_id = registry.state.generate_patient_id(source, id, reserved_ids);
    let (record, source) = (registry.state.records.len() as RecordNumber, registry.intern(source)?);
    Ok((record, registry.emit(&Event::Added { source, id, patient_id, content })?))
}

pub(crate) fn compare_with_stored(
    registry: &mut Registry,
    record: RecordNumber,
    submission: &Submission,
) -> Result<Comparison> {
    let mut values = Values::default();
    registry.encode_record(&submission.record, &mut values)?;
    if registry.has_content(record, values.content(submission.date_order))? {
        return Ok(Comparison::Unchanged);
    }
    let (merged, order) = merge_unsent_fields(registry, record, submission)?;
    registry.encode_record(&merged, &mut values)?;
    let (latest, content) = (registry.content(registry.state.record(record).latest)?, values.content(order));
    let is_reinterpreted = latest.day_first.zip(content.day_first).is_some_and(|(before, now)| before != now);
    Ok(if registry.has_content(record, content)? {
        Comparison::Unchanged
    } else if is_stale(registry, record, submission)? {
        Comparison::Stale
    } else if registry.state.hash_values(latest) == registry.state.hash_values(content) && !is_reinterpreted {
        Comparison::Touched
    } else {
        Comparison::Rewritten
    })
}

/// Whether one of the record's recent versions has every value of the submission.
pub(crate) fn is_stored_version(registry: &Registry, record: RecordNumber, submission: &Submission) -> Result<bool> {
    for version in registry.state.list_versions(record).take(MAX_SEARCHED_VERSIONS) {
        let stored = registry.version(record, version)?;
        let mut cells = submission.record.iter().filter(|&(field, _)| !matches!(field, Field::Id | Field::Source));
        if cells.all(|(field, text)| stored.get(field) == Some(text)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn is_stale(registry: &Registry, record: RecordNumber, submission: &Submission) -> Result<bool> {
    let (mut normalizer, text) = (Normalizer::default(), submission.record.get(Field::UpdatedAt).unwrap_or_default());
    let Some(sent_time) = read_time(&mut normalizer, text, submission.date_order) else { return Ok(false) };
    // A date without a time of day may be any time on that day.
    let sent_time = sent_time + if text.contains(':') { 0 } else { DAY_MILLISECONDS - 1 };
    // A time in the future is a wrong clock, and must not block every later update.
    let max_time = registry.state.get_open_transaction().time.saturating_add(DAY_MILLISECONDS);
    for version in registry.state.list_versions(record).take(MAX_SEARCHED_VERSIONS) {
        let content = registry.content(version)?;
        let cell = content.cells().find(|&(word, _)| registry.get_field(word) == Some(Field::UpdatedAt));
        let time = cell.and_then(|(_, text)| read_time(&mut normalizer, text, date_order(content.day_first)));
        if let Some(time) = time.filter(|&time| time <= max_time) {
            return Ok(sent_time < time);
        }
    }
    Ok(false)
}

/// The submission with the latest version's value of each field that was not sent, and the order of its birth date.
fn merge_unsent_fields(
    registry: &Registry,
    record: RecordNumber,
    submission: &Submission,
) -> Result<(Record, Option<DateOrder>)> {
    let (mut merged, mut order) = (submission.record.clone(), submission.date_order);
    let Some(sent) = submission.sent else { return Ok((merged, order)) };
    let version = registry.state.record(record).latest;
    let latest = registry.version(record, version)?;
    let has = |field: &Field| submission.record.get(*field).is_some();
    let is_superseded = |field| {
        COMPOSITE_FIELDS.iter().any(|(whole, parts)| {
            let is_sent_in_parts = parts.iter().filter(|part| has(part)).count() > 1;
            if field == *whole { is_sent_in_parts } else { parts.contains(&field) && has(whole) }
        })
    };
    for (field, text) in latest.iter().filter(|&(field, _)| !sent.fields.contains(&field) && !is_superseded(field)) {
        match field {
            Field::Id | Field::Source => {}
            Field::Identifiers => {
                let get_system = |identifier: &str| identifier.rsplit_once('|').unwrap_or_default().0.to_owned();
                let (kept, new) = (latest.values(field), Vec::from_iter(submission.record.values(field)));
                let is_kept = |it: &&str| new.contains(it) || !sent.identifier_systems.contains(&get_system(it));
                merged.set(field, "");
                let added = new.iter().copied().filter(|it| !latest.values(field).any(|stored| stored == *it));
                kept.filter(is_kept).chain(added).for_each(|identifier| merged.push(field, identifier));
            }
            _ => merged.set(field, text),
        }
        if field == Field::BirthDate {
            order = date_order(registry.content(version)?.day_first);
        }
    }
    for (name, text) in latest.extras().filter(|&(name, _)| !sent.extras.iter().any(|sent| sent == name)) {
        merged.push_extra(name, text);
    }
    Ok((merged, order))
}

/// Stores a new version, and queues it if it may be another person or no longer fits its patient.
pub(crate) fn add_version(
    registry: &mut Registry,
    record: RecordNumber,
    submission: &Submission,
) -> Result<EventNumber> {
    let (mut version, mut order) = merge_unsent_fields(registry, record, submission)?;
    version.set(Field::UpdatedAt, submission.record.get(Field::UpdatedAt).unwrap_or_default());
    let find_overlay = |version: &Record, order| {
        doubt::find_overlay(registry, record, &registry.state.scorer.normalize(version, order))
    };
    // What was sent is checked alone first: another person must not inherit the stored values, or hide behind them.
    let mut overlay = find_overlay(&submission.record, submission.date_order)?;
    if overlay.is_some() && !registry.state.is_overlaid(record) {
        (version, order) = (submission.record.clone(), submission.date_order);
    } else if overlay.is_none() && version != submission.record {
        overlay = find_overlay(&version, order)?;
    }

    let (earlier, mut values) = (registry.state.record(record).accepted_version, Values::default());
    registry.encode_record(&version, &mut values)?;
    let event =
        registry.emit(&Event::Revised { record, content: values.content(order), trusted: overlay.is_none() })?;
    let open_entry = registry.state.find_entry_about(record, ReviewKind::Overlay);
    if let Some(evidence) = overlay {
        enqueue(registry, open_entry, [record, record], ReviewKind::Overlay, &evidence)?;
        return Ok(event);
    }
    if let Some(entry) = open_entry {
        registry.emit(&Event::Withdrawn { entry })?;
    }
    doubt::doubt_revised_link(registry, record, earlier)?;
    Ok(event)
}
