//! Which identifiers a reader may see: only those known to be disclosable, and none that contains a confidential one.

use serde_json::Value;

use super::details::has_ended;
use super::request::Token;
use super::system::{
    IdentifierClass, classify_by_type, is_ssn_system, to_record_id_system, to_system_name, to_system_uri,
};
use super::write::{get_system_and_value, write_identifier};
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::registry::{Key, Patient, RecordStatus, Registry};
use crate::schema::field::{EntryKind, Field};
use crate::util::error::Result;

/// A shorter confidential value, such as the last four digits of an SSN, occurs in other identifiers by chance.
const MIN_CONFIDENTIAL_LENGTH: usize = 7;

pub(super) struct DisclosedIdentifier {
    pub system_uri: String,
    pub value: String,
    entry: Entry,
}

impl DisclosedIdentifier {
    pub fn is_current(&self, time: i64) -> bool {
        self.entry.usage == Use::Current
            && !self.entry.details.get("period").is_some_and(|period| has_ended(period, time))
    }

    /// Whether its system is that of one of `domains`, which are tokens without a value.
    pub fn is_in_domains(&self, domains: &[Token]) -> bool {
        domains.contains(&Token::new(&self.system_uri, ""))
    }

    /// An identifier that is not current has the use `old`, so that a client need not read its period.
    pub fn to_json(&self, time: i64) -> String {
        let mut entry = self.entry.clone();
        if !self.is_current(time) {
            entry.details.insert("use".to_owned(), "old".into());
        }
        write_identifier(&entry, &self.system_uri, &self.value, "")
    }
}

/// The records that stand for a patient. A suspected overlay leads to no chart until a steward has decided.
pub(super) fn iter_accepted_records(patient: &Patient) -> impl Iterator<Item = &Record> {
    patient.records.iter().filter(|stored| stored.status == RecordStatus::Live).map(|stored| &stored.record)
}

pub(super) fn list_patient_identifiers(registry: &Registry, patient: &Patient) -> Result<Vec<DisclosedIdentifier>> {
    let known_records = patient.records.iter().map(|stored| &stored.record).chain([&patient.golden]);
    list_identifiers(registry, iter_accepted_records(patient), known_records)
}

/// The distinct disclosable identifiers of `records`. The confidential values come from `known_records`.
pub(super) fn list_identifiers<'a>(
    registry: &Registry,
    records: impl IntoIterator<Item = &'a Record>,
    known_records: impl IntoIterator<Item = &'a Record>,
) -> Result<Vec<DisclosedIdentifier>> {
    let (mut issued, mut carried) = (Vec::new(), Vec::new());
    let disclose =
        |system_uri, value: &str, entry| DisclosedIdentifier { system_uri, value: value.trim().into(), entry };
    for record in records {
        let (source, id) = (record.get(Field::Source).unwrap_or_default(), record.get(Field::Id).unwrap_or_default());
        let entries = record.entries(EntryKind::Identifier);
        if !is_ssn_system(source) && entries.iter().all(|entry| entry.get(Field::Mrn).trim() != id) {
            let system_uri =
                if registry.has_separate_mrns(source)? { to_record_id_system(source) } else { to_system_uri(source) };
            issued.push(disclose(system_uri, id, Entry::new(EntryKind::Identifier, Use::Current)));
        }
        for entry in entries {
            let (system, value, class) = classify_entry(source, &entry);
            if value.is_empty() || class.is_confidential() {
                continue;
            }
            if !entry.get(Field::Mrn).is_empty() {
                // In a source without separate MRNs, a second MRN may be another record's id.
                let keys = registry.find_issued_keys(source, value)?;
                let leads_here = |key: &Key| {
                    registry.get_key_status(key.clone()).into_survivor_key().is_some_and(|key| key.id == id)
                };
                let is_own = keys.is_empty() || keys.iter().any(|key| key.id == id || leads_here(key));
                issued.extend(is_own.then(|| disclose(to_system_uri(source), value, entry.clone())));
            } else if is_disclosable(registry, system, value, class)? {
                carried.push(disclose(to_system_uri(system), value, entry.clone()));
            }
        }
    }
    let confidential_values: Vec<_> = known_records.into_iter().flat_map(list_confidential_values).collect();
    let mut identifiers: Vec<DisclosedIdentifier> = Vec::new();
    for identifier in issued.into_iter().chain(carried) {
        let characters = keep_alphanumeric(&identifier.value);
        if has_ssn_format(&identifier.value) || confidential_values.iter().any(|value| characters.contains(value)) {
            continue;
        }
        if !identifiers.iter().any(|other| other.system_uri == identifier.system_uri && other.value == identifier.value)
        {
            identifiers.push(identifier);
        }
    }
    Ok(identifiers)
}

/// For an identifier that a record carries from another system.
fn is_disclosable(registry: &Registry, system: &str, value: &str, class: IdentifierClass) -> Result<bool> {
    if registry.is_source(system) {
        // A source's own record decides: this copy may be stale, or of a removed record.
        return Ok(registry.find_issued_keys(system, value)?.is_empty());
    }
    let is_listed = registry.settings().disclosed_systems.iter().any(|listed| to_system_name(listed) == system);
    Ok(is_listed || class == IdentifierClass::Mrn)
}

fn classify_entry<'a>(source: &'a str, entry: &'a Entry) -> (&'a str, &'a str, IdentifierClass) {
    let (system, value) = match entry.parts().next() {
        Some((Field::Ssn, value)) => return ("", value, IdentifierClass::Ssn),
        Some((Field::NationalId, value)) => return ("", value, IdentifierClass::National),
        Some((Field::Mrn, value)) => (source, value.trim()),
        _ => get_system_and_value(entry).unwrap_or_default(),
    };
    (system, value, classify_by_type(system, entry.details.get("type").unwrap_or(&Value::Null), value))
}

fn list_confidential_values(record: &Record) -> Vec<String> {
    let get_value = |entry: &Entry| {
        let (_, value, class) = classify_entry(record.get(Field::Source).unwrap_or_default(), entry);
        let value = if class == IdentifierClass::Ssn {
            // A spreadsheet drops an SSN's leading zeros.
            value.chars().filter(char::is_ascii_digit).skip_while(|&digit| digit == '0').collect()
        } else {
            keep_alphanumeric(value)
        };
        (class.is_confidential() && value.len() >= MIN_CONFIDENTIAL_LENGTH).then_some(value)
    };
    record.entries(EntryKind::Identifier).iter().filter_map(get_value).collect()
}

fn keep_alphanumeric(text: &str) -> String {
    text.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_uppercase).collect()
}

/// Whether `value` is `ddd-dd-dddd`, with or without letters around it.
fn has_ssn_format(value: &str) -> bool {
    let groups = value.trim_matches(|letter: char| !letter.is_ascii_digit()).split('-');
    groups.map(|group| group.bytes().all(|byte| byte.is_ascii_digit()).then_some(group.len())).eq([3, 2, 4].map(Some))
}
