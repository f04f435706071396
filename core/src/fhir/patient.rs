//! A registry's patient as a Patient resource.

use super::disclosure::{DisclosedIdentifier, iter_accepted_records, list_patient_identifiers};
use super::json::Object;
use super::request::RequestContext;
use super::response::Answer;
use super::write::{is_active, write_demographics};
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::registry::{Patient, Registry};
use crate::schema::field::{EntryKind, Field};
use crate::schema::options::DateOrder;
use crate::text::fold::fold_words;
use crate::util::error::Result;
use crate::util::hash::Map;
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// Answers `GET Patient/{id}` with the golden record. A merged-away id is inactive and links to the survivor.
pub fn get_patient(registry: &Registry, id: &str, time: i64) -> Answer {
    Answer::from_result(registry.patient(id).and_then(|patient| {
        let resource = if patient.former_ids.iter().any(|former| former == id) {
            write_merged_patient(id, &patient.patient_id)
        } else {
            PatientView::new(registry, &patient)?.to_json(time)
        };
        Ok(Answer::new(200, resource, vec![patient.patient_id]))
    }))
}

pub(super) fn write_merged_patient(id: &str, survivor_id: &str) -> Object {
    let survivor = Object::default().text("reference", &format!("Patient/{survivor_id}")).end();
    let link = Object::default().raw("other", &survivor).text("type", "replaced-by").end();
    Object::resource("Patient").text("id", id).raw("active", "false").list("link", &[link])
}

/// What a reader may see of a patient.
pub(super) struct PatientView {
    pub id: String,
    pub former_ids: Vec<String>,
    pub identifiers: Vec<DisclosedIdentifier>,
    /// The golden record, followed by the patient's other names, addresses and contact points.
    pub record: Record,
    pub date_order: Option<DateOrder>,
}

impl PatientView {
    pub fn new(registry: &Registry, patient: &Patient) -> Result<Self> {
        let mut record = patient.golden.clone();
        let accepted_records = registry.list_matched_records(&patient.patient_id)?;
        for kind in [EntryKind::Name, EntryKind::Address, EntryKind::Telecom] {
            record.set_entries(kind, combine_entries(kind, &patient.golden, &accepted_records));
        }
        // Only a value that can be matched survives, which `other` and `unknown` cannot.
        if record.get(Field::Sex).is_none() {
            record.set(
                Field::Sex,
                accepted_records.iter().rev().find_map(|record| record.get(Field::Sex)).unwrap_or_default(),
            );
        }
        let mut flags = iter_accepted_records(patient).map(is_active).peekable();
        let is_inactive = flags.peek().is_some() && flags.all(|flag| flag == Some(false));
        record.set(Field::Active, if is_inactive { "false" } else { "true" });
        let identifiers = list_patient_identifiers(registry, patient)?;
        Ok(Self {
            id: patient.patient_id.clone(),
            former_ids: patient.former_ids.clone(),
            identifiers,
            record,
            date_order: patient.date_order,
        })
    }

    pub fn to_json(&self, time: i64) -> Object {
        let identifiers: Vec<_> = self.identifiers.iter().map(|identifier| identifier.to_json(time)).collect();
        let resource = Object::resource("Patient").text("id", &self.id).list("identifier", &identifiers);
        write_demographics(resource, &self.record, self.date_order)
    }
}

/// The records' distinct entries, starting with those that the golden record's values come from.
fn combine_entries(kind: EntryKind, golden: &Record, records: &[Record]) -> Vec<Entry> {
    let list_entries =
        |(index, record): (usize, &Record)| record.entries(kind).into_iter().map(move |entry| (index, entry));
    let mut others: Vec<_> = records.iter().enumerate().flat_map(list_entries).collect();
    others.sort_by_key(|(_, entry)| entry.usage);

    // The golden record is chosen field by field, and omits parts that cannot be matched.
    let mut primaries = Vec::new();
    if kind == EntryKind::Telecom {
        let values = kind.parts().flat_map(|field| golden.values(field).map(move |text| (field, text)));
        let entries = values.map(|(field, text)| Entry::new(kind, Use::Current).with(field, text));
        primaries.extend(entries.map(|entry| take_whole_entry(&mut others, &entry)));
    } else {
        let first_values = kind.parts().filter_map(|field| Some((field, golden.values(field).next()?)));
        let entry = first_values.fold(Entry::new(kind, Use::Current), |entry, (field, text)| entry.with(field, text));
        primaries.extend(entry.parts().next().is_some().then(|| take_whole_entry(&mut others, &entry)));
        // Only the surviving name is the official one, and only the surviving address is the home.
        let is_other_record = |index| primaries.first().is_some_and(|&(primary_index, _)| primary_index != index);
        for (_, entry) in
            others.iter_mut().filter(|(index, entry)| entry.usage == Use::Current && is_other_record(*index))
        {
            entry.details.retain(|name, code| name != "use" || (code != "official" && code != "home"));
        }
    }
    // One record may repeat an entry under several uses. Another record's copy adds nothing.
    let mut first_records = Map::default();
    let is_distinct =
        |(index, entry): &(usize, Entry)| first_records.entry(fold_entry(entry)).or_insert(*index) == index;
    primaries.into_iter().chain(others).filter(is_distinct).map(|(_, entry)| entry).take(MAX_VALUES_IN_FIELD).collect()
}

/// Removes the first current entry that has every part of `golden_entry`. Without one, that is a composite, and stays.
fn take_whole_entry(entries: &mut Vec<(usize, Entry)>, golden_entry: &Entry) -> (usize, Entry) {
    let is_source = |(_, entry): &(usize, Entry)| {
        entry.usage == Use::Current && golden_entry.parts().all(|(field, text)| entry.get(field) == text)
    };
    entries.iter().position(is_source).map_or((usize::MAX, golden_entry.clone()), |position| entries.remove(position))
}

/// Equal for entries that differ only in case, punctuation or details.
fn fold_entry(entry: &Entry) -> String {
    let parts = entry.parts().map(|(_, text)| text).chain(entry.details.get("value").and_then(|value| value.as_str()));
    parts.map(|text| fold_words(text).replace(' ', "")).collect::<Vec<_>>().join("|")
}

/// An entry of a `searchset` Bundle. `search` holds the members beside `mode`.
pub(super) fn write_search_entry(id: &str, resource: Object, search: Object, context: RequestContext<'_>) -> String {
    let entry = Object::default().text("fullUrl", &context.get_patient_url(id)).raw("resource", &resource.end());
    entry.raw("search", &search.text("mode", "match").end()).end()
}
