//! Reads a Patient resource as a record.

use serde_json::Value;

use super::details::{copy_details, has_ended, has_started};
use super::element::{get_boolean, get_objects, get_string, get_strings, get_unsigned, invalid_input, is_resource};
use super::system::{IdentifierClass, MOTHERS_MAIDEN_NAME, classify_by_type, to_system_name};
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::schema::field::{EntryKind, Field, VALUE_SEPARATOR};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// The Patient element of each kind of entry.
pub(super) const ENTRY_ELEMENTS: [(EntryKind, &str); 4] = [
    (EntryKind::Identifier, "identifier"),
    (EntryKind::Name, "name"),
    (EntryKind::Telecom, "telecom"),
    (EntryKind::Address, "address"),
];

/// Reads a Patient. Its contacts, narrative and other elements that are not the patient's identity are left out.
///
/// An entry whose period has ended at `time`, in milliseconds since 1970, is a former one. A medical record number
/// that names its system is one of the `identifiers`, so it compares only within that system.
///
/// ```
/// use samepatient::{Field, fhir};
///
/// let patient = serde_json::json!({
///     "resourceType": "Patient",
///     "name": [{"family": "Okafor", "given": ["Ada", "Ngozi"]}, {"use": "maiden", "family": "Eze"}],
/// });
/// let record = fhir::read_patient(&patient, 1_790_000_000_000)?;
/// assert_eq!(record.get(Field::Middle), Some("Ngozi"));
/// assert_eq!(record.get(Field::FormerFamily), Some("Eze"));
/// # Ok::<(), samepatient::Error>(())
/// ```
pub fn read_patient(patient: &Value, time: i64) -> Result<Record> {
    PatientReader { time, source: None }.read(patient)
}

#[derive(Clone, Copy)]
pub(crate) struct PatientReader<'a> {
    pub time: i64,
    /// The record's source. Identifiers in its system are the record's MRNs.
    pub source: Option<&'a str>,
}

impl PatientReader<'_> {
    /// Refuses a Patient that has more entries of one kind than a record can hold.
    pub fn read(self, patient: &Value) -> Result<Record> {
        match self.read_truncated(patient)? {
            (record, None) => Ok(record),
            (_, Some(element)) => {
                let message = format!("`{element}` holds over {MAX_VALUES_IN_FIELD} distinct values.");
                Err(Error::new(ErrorKind::LimitExceeded, message).in_field(element))
            }
        }
    }

    /// Keeps the preferred entries of each kind up to the limit. Also returns an element that was over it.
    pub fn read_truncated(self, patient: &Value) -> Result<(Record, Option<&'static str>)> {
        if !is_resource(patient, "Patient") {
            return Err(invalid_input("The resource must be a Patient.").in_field("resourceType"));
        }
        let (mut record, mut truncated_element) = (read_scalars(patient)?, None);
        record.set(Field::Source, self.source.unwrap_or_default());
        for (kind, element) in ENTRY_ELEMENTS {
            let mut entries = self.read_entries(kind, get_objects(patient, element)?)?;
            if entries.len() > MAX_VALUES_IN_FIELD {
                entries.truncate(MAX_VALUES_IN_FIELD);
                truncated_element = Some(element);
            }
            record.set_entries(kind, entries);
        }
        Ok((record, truncated_element))
    }

    /// The distinct entries, preferred first: that one is displayed.
    fn read_entries(self, kind: EntryKind, items: &[Value]) -> Result<Vec<Entry>> {
        let (mut entries, mut seen) = (Vec::new(), Set::default());
        for item in items.iter().filter(|item| seen.insert(item.to_string())) {
            let (code, period) = (get_string(item, "use")?, &item["period"]);
            let (usage, preference) = match code {
                // An assigned alias, such as a trauma name, is shared by strangers.
                "anonymous" => (Use::Excluded, 6),
                "temp" if kind == EntryKind::Name && has_permanent_name(items) => (Use::Excluded, 6),
                "old" | "maiden" => (Use::Former, 5),
                _ if has_ended(period, self.time) => (Use::Former, 5),
                _ if !has_started(period, self.time) => (Use::Current, 4),
                _ if matches!(kind, EntryKind::Telecom | EntryKind::Identifier) => (Use::Current, 1),
                "official" | "home" => (Use::Current, 0),
                "nickname" | "work" | "billing" => (Use::Current, 2),
                "temp" => (Use::Current, 3),
                _ => (Use::Current, 1),
            };
            let mut entry = Entry::new(kind, usage);
            entry.details = copy_details(kind, |name| item.get(name));
            let has_value = match kind {
                EntryKind::Name => read_name(item, &mut entry)?,
                EntryKind::Address => read_address(item, &mut entry)?,
                EntryKind::Telecom => read_contact_point(item, &mut entry)?,
                EntryKind::Identifier => self.read_identifier(item, &mut entry)?,
            };
            let rank = entry.details.get("rank").and_then(Value::as_u64).unwrap_or(u64::MAX);
            entries.extend(has_value.then_some(((preference, rank), entry)));
        }
        entries.sort_by_key(|&(order, _)| order);
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }

    fn read_identifier(self, item: &Value, entry: &mut Entry) -> Result<bool> {
        let Identifier { system, value, class } = Identifier::read(item)?;
        let assigner = get_string(&item["assigner"], "display")?;
        match (system.as_str(), class) {
            _ if value.is_empty() => return Ok(false),
            (_, IdentifierClass::Ssn) => entry.set(Field::Ssn, value),
            ("", IdentifierClass::National) => entry.set(Field::NationalId, value),
            ("", IdentifierClass::Mrn) if assigner.is_empty() || self.source == Some(assigner) => {
                entry.set(Field::Mrn, value);
            }
            // A value means nothing outside a system.
            ("", _) => return Ok(false),
            (system, _) if self.source == Some(system) => entry.set(Field::Mrn, value),
            (system, _) => entry.set(Field::Identifiers, &format!("{}|{value}", system.replace('|', "%7C"))),
        }
        Ok(true)
    }
}

/// The fields that reading a Patient can fill.
pub(super) fn list_fields() -> Vec<Field> {
    let is_read = |field: &Field| {
        let is_entry_part = ENTRY_ELEMENTS
            .iter()
            .any(|(kind, _)| kind.entries_field() == *field || kind.parts().any(|part| part == *field));
        is_entry_part
            || field.fhir_element().is_some()
            || matches!(field, Field::Id | Field::UpdatedAt | Field::MothersMaidenName | Field::FormerFamily)
    };
    Field::ALL.into_iter().filter(is_read).collect()
}

/// The elements that hold one value. The schema names those directly under Patient.
fn read_scalars(patient: &Value) -> Result<Record> {
    let mut record = Record::default();
    let mut set = |field, text: &str| record.set(field, &text.replace(VALUE_SEPARATOR, " "));
    for field in Field::ALL {
        match field.fhir_element() {
            None => {}
            Some(name) if name == "active" || name.ends_with("Boolean") => {
                set(field, get_boolean(patient, name)?.map_or("", |flag| if flag { "true" } else { "false" }));
            }
            Some(name) if name.ends_with("Integer") => {
                let number = get_unsigned(patient, name)?.filter(|&number| number > 0);
                set(field, &number.map(|number| number.to_string()).unwrap_or_default());
            }
            Some(name) => set(field, get_string(patient, name)?),
        }
    }
    set(Field::Id, get_string(patient, "id")?);
    set(Field::UpdatedAt, get_string(&patient["meta"], "lastUpdated")?);
    for extension in get_objects(patient, "extension")?.iter().rev() {
        if get_string(extension, "url")? == MOTHERS_MAIDEN_NAME {
            set(Field::MothersMaidenName, get_string(extension, "valueString")?);
        }
    }
    // Each pair is one choice element in FHIR, whose more precise form implies the other.
    for (precise_field, flag_field) in [(Field::BirthOrder, Field::MultipleBirth), (Field::DeathDate, Field::Deceased)]
    {
        if record.get(precise_field).is_some() {
            record.set(flag_field, "true");
        }
    }
    Ok(record)
}

/// Whether a temporary name, such as "Baby Girl", has been superseded.
fn has_permanent_name(names: &[Value]) -> bool {
    names.iter().take(MAX_VALUES_IN_FIELD).any(|name| {
        let has_text = |value: &Value| value.as_str().is_some_and(|text| !text.trim().is_empty());
        !matches!(name["use"].as_str(), Some("temp" | "anonymous"))
            && (has_text(&name["given"][0]) || has_text(&name["text"]))
    })
}

fn read_name(name: &Value, entry: &mut Entry) -> Result<bool> {
    entry.set(Field::Family, get_string(name, "family")?);
    entry.set(Field::FullName, get_string(name, "text")?);
    read_list(name, entry, GIVEN_LIST)?;
    read_list(name, entry, SUFFIX_LIST)?;
    Ok(entry.parts().next().is_some())
}

/// The Address elements that hold one string, with their fields.
pub(super) const ADDRESS_PARTS: [(&str, Field); 4] =
    [("text", Field::Address), ("city", Field::City), ("state", Field::State), ("postalCode", Field::PostalCode)];

fn read_address(address: &Value, entry: &mut Entry) -> Result<bool> {
    for (name, field) in ADDRESS_PARTS {
        entry.set(field, get_string(address, name)?);
    }
    read_list(address, entry, LINE_LIST)?;
    Ok(entry.parts().next().is_some() || entry.details.contains_key("country"))
}

/// A repeating string element that is stored in fewer fields: the last field joins the remaining items.
#[derive(Clone, Copy)]
pub(super) struct ListMapping {
    pub element: &'static str,
    pub fields: &'static [Field],
    pub separator: &'static str,
}

pub(super) const GIVEN_LIST: ListMapping =
    ListMapping { element: "given", fields: &[Field::Given, Field::Middle], separator: " " };
pub(super) const SUFFIX_LIST: ListMapping = ListMapping { element: "suffix", fields: &[Field::Suffix], separator: " " };
pub(super) const LINE_LIST: ListMapping =
    ListMapping { element: "line", fields: &[Field::Street, Field::Street2], separator: ", " };

fn read_list(item: &Value, entry: &mut Entry, ListMapping { element, fields, separator }: ListMapping) -> Result<()> {
    let strings = get_strings(item, element)?;
    for (index, &field) in fields.iter().enumerate().take(strings.len()) {
        let end = if index + 1 == fields.len() { strings.len() } else { index + 1 };
        entry.set(field, &strings[index..end].join(separator));
    }
    // The details keep the list only if joining lost its boundaries.
    if strings.len() <= fields.len() {
        entry.details.remove(element);
    }
    Ok(())
}

fn read_contact_point(contact: &Value, entry: &mut Entry) -> Result<bool> {
    let (system, value) = (get_string(contact, "system")?, get_string(contact, "value")?);
    let field = match system {
        "phone" | "sms" => Field::Phone,
        "email" => Field::Email,
        "" if value.contains('@') => Field::Email,
        "" if !value.contains("://") => Field::Phone,
        // A fax number or URL stays in the details, and is not matched.
        _ => return Ok(!value.is_empty()),
    };
    entry.set(field, value);
    entry.details.remove("value");
    if system != "sms" {
        entry.details.remove("system");
    }
    Ok(!value.is_empty())
}

pub(super) struct Identifier<'a> {
    /// The name of a source or identifier system; empty if none was given.
    pub system: String,
    pub value: &'a str,
    pub class: IdentifierClass,
}

impl<'a> Identifier<'a> {
    pub fn read(identifier: &'a Value) -> Result<Self> {
        let (system, value) = (to_system_name(get_string(identifier, "system")?), get_string(identifier, "value")?);
        Ok(Self { class: classify_by_type(&system, &identifier["type"], value), system, value })
    }

    pub fn read_all(patient: &'a Value) -> Result<Vec<Self>> {
        get_objects(patient, "identifier")?.iter().map(Self::read).collect()
    }
}
