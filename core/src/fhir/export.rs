//! The Patients of a file: their versions, and which of them the source has since replaced or deleted.

use serde::Serialize;
use serde_json::Value;

use super::date::parse_date_time;
use super::element::{get_objects, get_string, has_modifiers, invalid_input, is_resource};
use super::read::{Identifier, PatientReader, list_fields};
use super::write::is_active;
use crate::input::record::Record;
use crate::schema::field::Field;
use crate::util::error::{Error, Result};
use crate::util::hash::{Map, Set};
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// What a FHIR file says about its Patients.
#[derive(Default, Serialize)]
pub struct Export {
    /// The newest version of each Patient that is neither deleted nor replaced by another of these.
    pub records: Vec<Record>,
    /// Every version of each Patient that is not deleted, oldest first. `None` if these are the `records`.
    pub versions: Option<Vec<Record>>,
    /// The id of each replaced Patient, and that of its successor.
    pub replacements: Vec<(String, String)>,
    /// The ids of the deleted Patients.
    pub deletions: Vec<String>,
    /// How many Patients were left out because their newest version has a modifier.
    pub skipped_count: usize,
    /// The fields that a Patient can fill. One that a version lacks is empty, not unsent.
    pub fields: Vec<Field>,
    /// What was left out and why, for the user.
    pub notes: Vec<String>,
}

/// The current Patients of a resource: itself, or those of a Bundle and the Bundles inside it. See [`ExportReader`].
pub fn read_patients(resource: &Value, time: i64) -> Result<Vec<Record>> {
    let mut reader = ExportReader::new(time);
    reader.add_resource(resource)?;
    match reader.finish() {
        Export { skipped_count: 0, records, .. } => Ok(records),
        _ => Err(invalid_input("A Patient has `implicitRules` or a `modifierExtension`, which change its meaning.")),
    }
}

/// Collects the resources of a file, one at a time.
#[derive(Default)]
pub struct ExportReader {
    time: i64,
    /// Each Patient's versions, in the order in which the Patients first occur.
    histories: Vec<Vec<Version>>,
    history_indices: Map<String, usize>,
    /// The id that a `fullUrl` stands for.
    ids_by_url: Map<String, String>,
    patient_count: usize,
    truncated_count: usize,
}

struct Version {
    id: String,
    updated_at: Option<i64>,
    content: Content,
}

enum Content {
    Patient { record: Record, successor: Option<Reference> },
    HasModifier,
    Deleted,
}

enum Reference {
    Url(String),
    /// `system|value`.
    Identifier(String),
}

impl ExportReader {
    /// `time` is the present, in milliseconds since 1970.
    pub fn new(time: i64) -> Self {
        Self { time, ..Self::default() }
    }

    /// Adds a Patient or a Bundle. Other resources add nothing.
    pub fn add_resource(&mut self, resource: &Value) -> Result<()> {
        if get_string(resource, "resourceType")?.is_empty() {
            return Err(invalid_input("This is not a FHIR resource: it has no `resourceType`."));
        }
        let mut stack = vec![(resource, &Value::Null, false)];
        while let Some((resource, entry, is_history)) = stack.pop() {
            if get_string(&entry["request"], "method")? == "DELETE" {
                self.add_deletion(entry, is_history)?;
            } else if is_resource(resource, "Patient") {
                let position = self.patient_count;
                self.patient_count += 1;
                self.add_patient(resource, get_string(entry, "fullUrl")?, is_history).map_err(|error| {
                    Error { message: format!("Patient {}: {}", position + 1, error.message), ..error }.at_row(position)
                })?;
            } else if is_resource(resource, "Bundle") {
                let is_history = get_string(resource, "type")? == "history";
                stack.extend(
                    get_objects(resource, "entry")?.iter().rev().map(|entry| (&entry["resource"], entry, is_history)),
                );
            }
        }
        Ok(())
    }

    fn add_patient(&mut self, patient: &Value, full_url: &str, is_history: bool) -> Result<()> {
        let (mut record, truncated_element) =
            PatientReader { time: self.time, source: None }.read_truncated(patient)?;
        self.truncated_count += usize::from(truncated_element.is_some());
        if record.get(Field::Id).is_none() {
            record.set(Field::Id, parse_patient_id(full_url).unwrap_or(full_url.trim_start_matches("urn:uuid:")));
        }
        let id = record.get(Field::Id).unwrap_or_default().to_owned();
        if !full_url.is_empty() {
            self.ids_by_url.insert(full_url.to_owned(), id.clone());
        }
        let updated_at = record.get(Field::UpdatedAt).and_then(parse_date_time).map(|time| time.start);
        let content = if has_modifiers(patient)? {
            Content::HasModifier
        } else {
            Content::Patient { record, successor: read_successor(patient)? }
        };
        self.add_version(Version { id, updated_at, content }, is_history);
        Ok(())
    }

    fn add_deletion(&mut self, entry: &Value, is_history: bool) -> Result<()> {
        let urls = [get_string(&entry["request"], "url")?, get_string(entry, "fullUrl")?];
        if let Some(id) = urls.into_iter().find_map(parse_patient_id) {
            let updated_at = parse_date_time(get_string(&entry["response"], "lastModified")?).map(|time| time.start);
            self.add_version(Version { id: id.to_owned(), updated_at, content: Content::Deleted }, is_history);
        }
        Ok(())
    }

    fn add_version(&mut self, version: Version, is_history: bool) {
        let new_index = self.histories.len();
        let index = if version.id.is_empty() {
            new_index
        } else {
            *self.history_indices.entry(version.id.clone()).or_insert(new_index)
        };
        if index == new_index {
            self.histories.push(Vec::new());
        }
        // A history Bundle lists the newest version first, and so do its pages.
        let history = &mut self.histories[index];
        history.insert(if is_history { 0 } else { history.len() }, version);
    }

    /// Orders each Patient's versions, by `meta.lastUpdated` if all have one, and resolves the links.
    pub fn finish(mut self) -> Export {
        for history in
            self.histories.iter_mut().filter(|history| history.iter().all(|version| version.updated_at.is_some()))
        {
            history.sort_by_key(|version| version.updated_at);
        }
        let mut export =
            Export { replacements: self.resolve_replacements(), fields: list_fields(), ..Export::default() };
        let replaced_ids = self.find_superseded_ids(&export.replacements);
        let mut versions = Vec::new();
        for history in self.histories {
            let Some(newest) = history.last() else { continue };
            match &newest.content {
                Content::Deleted => export.deletions.push(newest.id.clone()),
                Content::HasModifier => export.skipped_count += 1,
                Content::Patient { record, .. } => {
                    export.records.extend((!replaced_ids.contains(&newest.id)).then(|| record.clone()));
                    versions.extend(history.into_iter().filter_map(|version| match version.content {
                        Content::Patient { record, .. } => Some(record),
                        _ => None,
                    }));
                }
            }
        }
        let inactive_count = export.records.iter().filter(|record| is_active(record) == Some(false)).count();
        let counts = [
            (
                versions.len() - export.records.len() - replaced_ids.len(),
                "Earlier versions of a Patient, not rows of their own".to_owned(),
            ),
            (replaced_ids.len(), "Patients replaced by another (`replaced-by`), not rows of their own".to_owned()),
            (export.deletions.len(), "Deleted Patients".to_owned()),
            (export.skipped_count, "Patients left out for a `modifierExtension` or `implicitRules`".to_owned()),
            (inactive_count, "Inactive Patients, kept with `active` false".to_owned()),
            (
                self.truncated_count,
                format!("Patients read up to {MAX_VALUES_IN_FIELD} entries of one element, current ones first"),
            ),
        ];
        export.notes =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, text)| format!("{text}: {count}.")).collect();
        export.versions = (versions.len() > export.records.len()).then_some(versions);
        export
    }

    fn iter_newest(&self) -> impl Iterator<Item = (&str, &Record, Option<&Reference>)> {
        self.histories.iter().filter_map(|history| match history.last()? {
            Version { id, content: Content::Patient { record, successor }, .. } if !id.is_empty() => {
                Some((&**id, record, successor.as_ref()))
            }
            _ => None,
        })
    }

    fn resolve_replacements(&self) -> Vec<(String, String)> {
        let mut ids_by_identifier: Map<&str, Vec<&str>> = Map::default();
        if self.iter_newest().any(|(_, _, successor)| matches!(successor, Some(Reference::Identifier(_)))) {
            for (id, record, _) in self.iter_newest() {
                record
                    .values(Field::Identifiers)
                    .for_each(|identifier| ids_by_identifier.entry(identifier).or_default().push(id));
            }
        }
        let resolve = |(id, _, successor): (&str, _, Option<&Reference>)| {
            let successor_id = match successor? {
                Reference::Url(url) => match self.ids_by_url.get(url) {
                    Some(id) => id,
                    // Another server's ids are not this file's.
                    None => parse_patient_id(url).filter(|_| url.starts_with("Patient/"))?,
                },
                Reference::Identifier(identifier) => {
                    let mut holders = ids_by_identifier.get(&**identifier)?.iter().filter(|&&holder| holder != id);
                    *holders.next().filter(|_| holders.next().is_none())?
                }
            };
            (successor_id != id).then(|| (id.to_owned(), successor_id.to_owned()))
        };
        self.iter_newest().filter_map(resolve).collect()
    }

    /// The replaced Patients whose chain of successors ends in a current Patient of the file, so none is lost.
    fn find_superseded_ids(&self, replacements: &[(String, String)]) -> Set<String> {
        let current_ids: Set<_> = self.iter_newest().map(|(id, ..)| id).collect();
        let mut predecessors: Map<&str, Vec<&str>> = Map::default();
        let mut roots = current_ids.clone();
        for (id, successor) in replacements.iter().filter(|(_, successor)| current_ids.contains(&**successor)) {
            predecessors.entry(successor).or_default().push(id);
            roots.remove(&**id);
        }
        let (mut stack, mut superseded_ids): (Vec<_>, Set<String>) = (roots.into_iter().collect(), Set::default());
        while let Some(id) = stack.pop() {
            let ids = predecessors.remove(id).unwrap_or_default();
            superseded_ids.extend(ids.iter().map(|&id| id.to_owned()));
            stack.extend(ids);
        }
        superseded_ids
    }
}

fn read_successor(patient: &Value) -> Result<Option<Reference>> {
    let Some(other) = find_replaced_by_links(patient)?.first().copied() else { return Ok(None) };
    let Identifier { system, value, .. } = Identifier::read(&other["identifier"])?;
    Ok(Some(match get_string(other, "reference")? {
        "" => Reference::Identifier(format!("{system}|{value}")),
        url => Reference::Url(url.to_owned()),
    }))
}

/// The `other` element of each `replaced-by` link.
pub(super) fn find_replaced_by_links(patient: &Value) -> Result<Vec<&Value>> {
    let mut references = Vec::new();
    for link in get_objects(patient, "link")? {
        references.extend((get_string(link, "type")? == "replaced-by").then_some(&link["other"]));
    }
    Ok(references)
}

/// The id in `[base/]Patient/id[/_history/version]`.
pub(super) fn parse_patient_id(url: &str) -> Option<&str> {
    let mut segments = url.split("/_history").next()?.rsplit('/');
    let id = segments.next().filter(|id| !id.is_empty())?;
    (segments.next() == Some("Patient")).then_some(id)
}
