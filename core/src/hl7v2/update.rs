//! Combines a message with the stored record: an empty field keeps the stored value, and `""` clears it.

use super::message::Segment;
use crate::fhir::write::get_system_and_value;
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::normalize::Normalized;
use crate::schema::attribute::Attribute;
use crate::schema::field::{EntryKind, Field};

/// The PID fields that hold one value.
const SCALAR_FIELDS: [(usize, Field); 7] = [
    (6, Field::MothersMaidenName),
    (7, Field::BirthDate),
    (8, Field::Sex),
    (24, Field::MultipleBirth),
    (25, Field::BirthOrder),
    (29, Field::DeathDate),
    (30, Field::Deceased),
];

/// `sent` is the record read from `pid` alone.
pub(super) fn merge_records(stored: &Record, sent: &Record, pid: Segment<'_>) -> Record {
    let mut merged = stored.clone();
    for (number, field) in SCALAR_FIELDS {
        if sent.get(field).is_some() || pid.is_null(number) {
            merged.set(field, sent.get(field).unwrap_or_default());
        }
    }
    // A correction to "not deceased" or "single birth" outdates the date or order, which would imply the opposite.
    for (flag_field, precise_field) in [(Field::Deceased, Field::DeathDate), (Field::MultipleBirth, Field::BirthOrder)]
    {
        if sent.get(flag_field) == Some("false") {
            merged.set(precise_field, "");
        }
    }
    for (number, kind) in [(5, EntryKind::Name), (11, EntryKind::Address)] {
        let entries = sent.entries(kind);
        if pid.is_null(number) || entries.iter().any(|entry| entry.usage == Use::Current) {
            merged.set_entries(kind, entries);
        } else if !entries.is_empty() {
            // Former entries alone say nothing about the current one, unless they end it.
            let is_kept = |stored: &Entry| !entries.iter().any(|entry| entry.parts().eq(stored.parts()));
            let kept: Vec<_> = stored.entries(kind).into_iter().filter(is_kept).collect();
            merged.set_entries(kind, kept.into_iter().chain(entries));
        }
    }
    replace_groups(&mut merged, sent, EntryKind::Telecom, get_telecom_group, |&(is_work, _)| {
        pid.is_null(if is_work { 14 } else { 13 })
    });
    replace_groups(&mut merged, sent, EntryKind::Identifier, get_identifier_group, |(field, _)| {
        *field == Some(Field::Ssn) && pid.is_null(19)
    });
    merged
}

/// Replaces each group of entries that `sent` has, or that `is_cleared`. The other groups stay.
fn replace_groups<Group: PartialEq>(
    record: &mut Record,
    sent: &Record,
    kind: EntryKind,
    get_group: fn(&Entry) -> Group,
    is_cleared: impl Fn(&Group) -> bool,
) {
    let mut entries = sent.entries(kind);
    let sent_groups: Vec<_> = entries.iter().map(get_group).collect();
    for stored in record.entries(kind) {
        let group = get_group(&stored);
        // A former MRN stays, so that it still leads to its record.
        let is_former_mrn = stored.usage == Use::Former
            && !stored.get(Field::Mrn).is_empty()
            && entries.iter().all(|entry| entry.get(Field::Mrn) != stored.get(Field::Mrn));
        if is_former_mrn || !(sent_groups.contains(&group) || is_cleared(&group)) {
            entries.push(stored);
        }
    }
    // The order of the groups must not depend on which were sent, or equal content would be a new version.
    entries.sort_by_key(|entry| {
        (entry.details.get("use").is_some_and(|code| code == "work"), get_identifier_group(entry))
    });
    record.set_entries(kind, entries);
}

/// Whether it belongs to PID-14 rather than PID-13, and whether it is an email address.
fn get_telecom_group(entry: &Entry) -> (bool, bool) {
    (entry.details.get("use").is_some_and(|code| code == "work"), !entry.get(Field::Email).is_empty())
}

/// The field, and the system where the field has several.
pub(super) fn get_identifier_group(entry: &Entry) -> (Option<Field>, String) {
    let system = get_system_and_value(entry).map(|(system, _)| system.to_owned()).unwrap_or_default();
    (entry.parts().next().map(|(field, _)| field), system)
}

/// Whether `sent` states a given name or birth date, and each that it states is also `stored`'s.
pub(super) fn has_same_identity(sent: &Record, stored: &Record) -> bool {
    let [sent, stored] = [sent, stored].map(|record| Normalized::new(record, None));
    let mut values =
        sent.iter().filter(|(attribute, _)| matches!(attribute, Attribute::Given | Attribute::BirthDate)).peekable();
    values.peek().is_some() && values.all(|(attribute, text)| stored.values(attribute).any(|other| other == text))
}
