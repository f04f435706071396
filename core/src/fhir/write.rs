//! Writes a record as a Patient resource.

use serde_json::{Map, Value, json};

use super::date::to_valid_date_time;
use super::details::copy_details;
use super::json::Object;
use super::read::{ADDRESS_PARTS, GIVEN_LIST, LINE_LIST, ListMapping, SUFFIX_LIST};
use super::system::{IDENTIFIER_TYPES, MOTHERS_MAIDEN_NAME, SSN, to_system_uri};
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::normalize::Normalized;
use crate::schema::attribute::Attribute;
use crate::schema::field::{EntryKind, Field};
use crate::schema::options::DateOrder;

/// Writes a record as the JSON text of a Patient. Names and addresses keep their source's spelling.
///
/// ```
/// use samepatient::{Field, Record, fhir};
///
/// let record = Record::from_iter([(Field::BirthDate, "March 11, 1984"), (Field::Sex, "F")]);
/// let patient = r#"{"resourceType":"Patient","gender":"female","birthDate":"1984-03-11"}"#;
/// assert_eq!(fhir::write_patient(&record, None), patient);
/// ```
pub fn write_patient(record: &Record, order: Option<DateOrder>) -> String {
    let source = record.get(Field::Source).map(to_system_uri).unwrap_or_default();
    let write = |entry: &Entry| {
        let (system, value, type_code) = match entry.parts().next()? {
            (Field::Mrn, value) => (source.clone(), value, "MR"),
            (Field::Ssn, value) => (SSN.to_owned(), value, "SS"),
            (Field::NationalId, value) => (String::new(), value, "NI"),
            _ => get_system_and_value(entry).map(|(system, value)| (to_system_uri(system), value, ""))?,
        };
        Some(write_identifier(entry, &system, value, type_code))
    };
    let identifiers: Vec<_> = record.entries(EntryKind::Identifier).iter().filter_map(write).collect();
    let id = record.get(Field::Id).filter(|id| is_resource_id(id)).unwrap_or_default();
    write_demographics(Object::resource("Patient").text("id", id).list("identifier", &identifiers), record, order).end()
}

pub(super) fn is_resource_id(id: &str) -> bool {
    id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// The two parts of an entry of the `identifiers` field.
pub(crate) fn get_system_and_value(entry: &Entry) -> Option<(&str, &str)> {
    let (system, value) = entry.get(Field::Identifiers).split_once('|')?;
    Some((system.trim(), value.trim())).filter(|(system, value)| !system.is_empty() && !value.is_empty())
}

/// `type_code` applies if the entry has no type of its own.
pub(super) fn write_identifier(entry: &Entry, system_uri: &str, value: &str, type_code: &str) -> String {
    if is_blank(value) {
        return String::new();
    }
    let mut details = get_details(entry);
    if !type_code.is_empty() {
        details.entry("type").or_insert_with(|| json!({"coding": [{"system": IDENTIFIER_TYPES, "code": type_code}]}));
    }
    Object::default().members(&details).text("system", system_uri).text("value", value).end()
}

/// Adds everything but the id and the identifiers.
pub(super) fn write_demographics(patient: Object, record: &Record, order: Option<DateOrder>) -> Object {
    let normalized = Normalized::new(record, order);
    let get_value = |attribute| normalized.values(attribute).next().unwrap_or_default();
    let get_boolean = |attribute| match get_value(attribute) {
        "Y" => "true",
        "N" => "false",
        _ => "",
    };
    let maiden_name = record.values(Field::MothersMaidenName).find(|name| !is_blank(name));
    let extension =
        maiden_name.map(|name| Object::default().text("url", MOTHERS_MAIDEN_NAME).text("valueString", name).end());
    let write_entries = |kind| record.entries(kind).iter().map(write_entry).collect::<Vec<_>>();
    let patient = patient
        .list("extension", extension.as_slice())
        .raw("active", is_active(record).map_or("", |is_active| if is_active { "true" } else { "false" }))
        .list("name", &write_entries(EntryKind::Name))
        .list("telecom", &write_entries(EntryKind::Telecom))
        .text("gender", get_gender(record, &normalized))
        .text("birthDate", &format_date(&normalized, Attribute::BirthDate));
    let death_date = format_date(&normalized, Attribute::DeathDate);
    let patient = match record.get(Field::DeathDate).and_then(to_valid_date_time) {
        _ if death_date.is_empty() => patient.raw("deceasedBoolean", get_boolean(Attribute::Deceased)),
        date_time => patient.text("deceasedDateTime", date_time.unwrap_or(&death_date)),
    };
    let patient = patient.list("address", &write_entries(EntryKind::Address));
    match (get_value(Attribute::BirthOrder).parse::<u8>(), get_boolean(Attribute::MultipleBirth)) {
        // FHIR cannot express birth order 1 of a single birth.
        (Ok(order), "true" | "") => patient.raw("multipleBirthInteger", &order.to_string()),
        (_, flag) => patient.raw("multipleBirthBoolean", flag),
    }
}

/// The AdministrativeGender code, or empty. Only male and female are matched, so the others come from the raw field.
pub(super) fn get_gender(record: &Record, normalized: &Normalized) -> &'static str {
    let raw_value = record.get(Field::Sex).unwrap_or_default().trim().to_ascii_lowercase();
    match (normalized.values(Attribute::Sex).next(), raw_value.as_str()) {
        (Some("M"), _) => "male",
        (Some("F"), _) => "female",
        (_, "other" | "o") => "other",
        (_, "unknown") => "unknown",
        _ => "",
    }
}

pub(super) fn is_active(record: &Record) -> Option<bool> {
    match record.get(Field::Active)?.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "1" => Some(true),
        "false" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// As much of a date as all of its readings share: 03/04/1984 in an unknown order is 1984.
pub(super) fn format_date(normalized: &Normalized, attribute: Attribute) -> String {
    let readings: Vec<&str> = normalized.values(attribute).filter(|date| !date.ends_with('?')).collect();
    let get_shared_part = |range: std::ops::Range<usize>| {
        let part = readings.first()?.get(range.clone());
        part.filter(|_| readings.iter().all(|reading| reading.get(range.clone()) == part))
    };
    [0..4, 4..6, 6..8].into_iter().map_while(get_shared_part).collect::<Vec<_>>().join("-")
}

/// A name, address or contact point.
fn write_entry(entry: &Entry) -> String {
    let (mut details, mut object) = (get_details(entry), Object::default());
    match entry.kind {
        EntryKind::Name => {
            object = object.text("text", entry.get(Field::FullName)).text("family", entry.get(Field::Family));
            object = write_list(object, entry, &mut details, GIVEN_LIST);
            object = write_list(object, entry, &mut details, SUFFIX_LIST);
        }
        EntryKind::Address => {
            object = write_list(object, entry, &mut details, LINE_LIST);
            object = ADDRESS_PARTS.iter().fold(object, |object, &(name, field)| object.text(name, entry.get(field)));
        }
        EntryKind::Telecom | EntryKind::Identifier => {
            if let Some((field, value)) = entry.parts().find(|(_, value)| !is_blank(value)) {
                details.remove("value");
                details.entry("system").or_insert(if field == Field::Email { "email" } else { "phone" }.into());
                object = object.text("value", value);
            }
        }
    }
    if object.is_empty() && !details.contains_key("value") && !details.contains_key("country") {
        return String::new();
    }
    object.members(&details).end()
}

fn write_list(object: Object, entry: &Entry, details: &mut Map<String, Value>, mapping: ListMapping) -> Object {
    let parts: Vec<_> = mapping.fields.iter().map(|&field| entry.get(field)).collect();
    let kept_list = details.remove(mapping.element).unwrap_or_default();
    let kept_items: Vec<_> = kept_list.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    // Survivorship may have taken a part from another record since the list was kept.
    let is_list_current = kept_items.join(mapping.separator) == parts.join(mapping.separator);
    // A middle name alone would be read as the given name.
    let is_middle_only = mapping.element == GIVEN_LIST.element && is_blank(parts[0]);
    if is_middle_only {
        object
    } else {
        object.texts(mapping.element, if is_list_current { &kept_items } else { &parts })
    }
}

/// The entry's details, with the use `old` if it is former and they would not show that.
fn get_details(entry: &Entry) -> Map<String, Value> {
    let mut details = copy_details(entry.kind, |name| entry.details.get(name));
    let is_maiden = details.get("use").is_some_and(|code| code == "maiden");
    let has_end = details.get("period").is_some_and(|period| !period["end"].is_null());
    if entry.usage == Use::Former && !is_maiden && !has_end {
        details.insert("use".to_owned(), "old".into());
    }
    details
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|letter| letter.is_whitespace() || letter.is_control())
}
