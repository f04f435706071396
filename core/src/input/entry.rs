//! Names, addresses, telecoms and identifiers as whole entries, each with its parts and its use.
//!
//! A record's flat fields hold its first current name and address, and all its current telecoms and identifiers.
//! The other entries are JSON objects in [`EntryKind::entries_field`], so frames and logs carry them as plain cells.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::input::record::Record;
use crate::schema::field::{EntryKind, Field, VALUE_SEPARATOR};
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// Whether an entry still applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Use {
    /// Applies now.
    Current,
    /// Applied earlier. It is still matched, unless it is an identifier.
    Former,
    /// Stored but never matched, such as an alias assigned to an unidentified patient.
    Excluded,
}

/// One name, address, telecom or identifier. `Debug` shows no value.
///
/// ```
/// use samepatient::input::entry::{Entry, Use};
/// use samepatient::schema::field::EntryKind;
/// use samepatient::{Field, Record};
///
/// let current = Entry::new(EntryKind::Address, Use::Current).with(Field::City, "Quincy");
/// let former = Entry::new(EntryKind::Address, Use::Former).with(Field::Street, "9 Elm St");
/// let mut record = Record::default();
/// record.push_entry(current.clone());
/// record.push_entry(former.clone());
/// assert_eq!(record.get(Field::Street), None);
/// assert_eq!(record.entries(EntryKind::Address), [current, former]);
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// Which fields are its parts.
    pub kind: EntryKind,
    /// Whether it still applies.
    pub usage: Use,
    /// What a protocol says about it, such as a period or rank. Never normalized or matched.
    pub details: Map<String, Value>,
    parts: Record,
    /// In storage: this object only adds `details` to an entry that is in the flat fields.
    is_annotation: bool,
}

impl Entry {
    /// An entry with no parts.
    pub fn new(kind: EntryKind, usage: Use) -> Self {
        Self { kind, usage, details: Map::new(), parts: Record::default(), is_annotation: false }
    }

    /// The entry with one part set.
    pub fn with(mut self, field: Field, text: &str) -> Self {
        self.set(field, text);
        self
    }

    /// One part, or `""`.
    pub fn get(&self, field: Field) -> &str {
        self.parts.get(field).unwrap_or_default()
    }

    /// Sets one of [`EntryKind::parts`]. Empty text removes it.
    pub fn set(&mut self, field: Field, text: &str) {
        self.parts.set(field, &text.replace(VALUE_SEPARATOR, " "));
    }

    /// The parts that are present.
    pub fn parts(&self) -> impl Iterator<Item = (Field, &str)> {
        self.parts.iter()
    }

    /// The parts to match on, as a record. `None` if they are not matched, or are matched in the flat fields.
    pub(crate) fn get_matched_parts(&self) -> Option<&Record> {
        let is_matched = !self.is_annotation && self.usage != Use::Excluded && self.kind != EntryKind::Identifier;
        is_matched.then_some(&self.parts)
    }

    /// Parses one value of an entries field.
    pub(crate) fn from_json(field: Field, json: &str) -> Option<Self> {
        let Value::Object(object) = serde_json::from_str(json).ok()? else { return None };
        let mut entry = Self::new(field.entry_kind()?, Use::deserialize(object.get("use")?).ok()?);
        for (key, value) in object {
            match (key.as_str(), value) {
                ("use", _) | (_, Value::Null) => {}
                ("flat", Value::Bool(flag)) => entry.is_annotation = flag,
                ("details", Value::Object(details)) => entry.details = details,
                (name, Value::String(text)) => entry.set(entry.kind.parts().find(|part| part.name() == name)?, &text),
                _ => return None,
            }
        }
        Some(entry)
    }

    /// Rewrites a cell that holds a JSON array of entries, as a CSV file does, with one entry for each value.
    pub(crate) fn split_array(cell: &str) -> Option<String> {
        let entries: Vec<Value> = serde_json::from_str(cell).ok()?;
        Some(entries.iter().map(Value::to_string).collect::<Vec<_>>().join(VALUE_SEPARATOR.encode_utf8(&mut [0; 4])))
    }

    pub(crate) fn to_json(&self) -> String {
        let mut object: Map<String, Value> =
            self.parts().map(|(field, text)| (field.name().into(), text.into())).collect();
        object.insert("use".into(), serde_json::json!(self.usage));
        if self.is_annotation {
            object.insert("flat".into(), true.into());
        }
        if !self.details.is_empty() {
            object.insert("details".into(), self.details.clone().into());
        }
        Value::Object(object).to_string()
    }

    /// Whether `other` has every part of this entry, ignoring ASCII case.
    fn is_subset_of(&self, other: &Self) -> bool {
        self.parts().all(|(field, text)| text.trim().eq_ignore_ascii_case(other.get(field).trim()))
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Entry({:?}, {:?}, {:?})", self.kind, self.usage, self.parts)
    }
}

const fn has_several_parts(kind: EntryKind) -> bool {
    matches!(kind, EntryKind::Name | EntryKind::Address)
}

impl Record {
    /// The entries of one kind: current, then former, then excluded. The first current one is the primary.
    pub fn entries(&self, kind: EntryKind) -> Vec<Entry> {
        let field = kind.entries_field();
        let (annotations, stored): (Vec<_>, Vec<_>) =
            self.values(field).filter_map(|json| Entry::from_json(field, json)).partition(|entry| entry.is_annotation);
        let mut entries = match kind {
            EntryKind::Name => self.list_flat_names(&stored),
            EntryKind::Address => self.list_flat_addresses(&stored),
            EntryKind::Telecom | EntryKind::Identifier => self.list_single_parts(kind),
        };
        for annotation in annotations {
            let is_target = |entry: &&mut Entry| {
                entry.usage == Use::Current && entry.details.is_empty() && annotation.is_subset_of(entry)
            };
            if let Some(entry) = entries.iter_mut().find(is_target) {
                entry.details = annotation.details;
            }
        }
        entries.extend(stored);
        entries.sort_by_key(|entry| entry.usage);
        entries
    }

    /// Adds an entry. The first current name or address that is added becomes the primary.
    pub fn push_entry(&mut self, mut entry: Entry) {
        let is_occupied = has_several_parts(entry.kind) && entry.kind.parts().any(|part| self.get(part).is_some());
        entry.is_annotation = entry.usage == Use::Current && !entry.parts.is_empty() && !is_occupied;
        if entry.is_annotation {
            entry.parts().for_each(|(field, text)| self.push(field, text));
            if entry.details.is_empty() {
                return;
            }
            if has_several_parts(entry.kind) {
                entry.parts = Self::default();
            }
        } else if has_several_parts(entry.kind) && entry.usage != Use::Excluded {
            self.copy_to_flat_lists(&entry);
        }
        if !entry.parts.is_empty() || !entry.details.is_empty() {
            self.push(entry.kind.entries_field(), &entry.to_json());
        }
    }

    /// Replaces all entries of one kind.
    pub fn set_entries(&mut self, kind: EntryKind, entries: impl IntoIterator<Item = Entry>) {
        let former_family = (kind == EntryKind::Name).then_some(Field::FormerFamily);
        kind.parts().chain([kind.entries_field()]).chain(former_family).for_each(|field| self.set(field, ""));
        entries.into_iter().for_each(|entry| self.push_entry(entry));
    }

    /// Adds as former entries the names, addresses and telecoms of `earlier` that this record lacks.
    /// The flat fields do not change. Entries past the limit of values in a field are dropped.
    pub fn add_former_entries(&mut self, earlier: &Self) {
        for kind in [EntryKind::Name, EntryKind::Address, EntryKind::Telecom] {
            let (field, mut known) = (kind.entries_field(), self.entries(kind));
            known.retain(|entry| entry.usage != Use::Excluded);
            for entry in earlier.entries(kind) {
                let is_new = !entry.parts.is_empty() && !known.iter().any(|other| entry.is_subset_of(other));
                if is_new && entry.usage != Use::Excluded && self.values(field).count() < MAX_VALUES_IN_FIELD {
                    let former = Entry { usage: Use::Former, details: Map::new(), ..entry };
                    self.push(field, &former.to_json());
                    known.push(former);
                }
            }
        }
    }

    /// Appends a further name or address to the flat fields' lists, for callers that read only those. The first value
    /// of a field is always the primary entry's, so a part that the primary lacks is not copied.
    fn copy_to_flat_lists(&mut self, entry: &Entry) {
        for (part, text) in entry.parts() {
            let is_former = entry.usage == Use::Former;
            let field = if is_former && part == Field::Family { Field::FormerFamily } else { part };
            let is_listed = self.values(part).chain(self.values(field)).any(|known| known == text);
            let is_copied = match field {
                Field::FormerFamily => !is_listed,
                Field::Given | Field::Family => !is_listed && self.get(field).is_some(),
                Field::Street | Field::City | Field::State | Field::PostalCode => self.get(field).is_some(),
                _ => false,
            };
            if is_copied {
                self.push(field, text);
            }
        }
    }

    /// The values of `part` without the copies of `stored` entries' parts.
    fn list_flat_values(&self, part: Field, stored: &[Entry]) -> Vec<&str> {
        let is_original = |&(index, text): &(usize, &str)| index == 0 || stored.iter().all(|it| it.get(part) != text);
        self.values(part).enumerate().filter(is_original).map(|(_, text)| text).collect()
    }

    /// The nth values of the name fields form the nth name.
    fn list_flat_names(&self, stored: &[Entry]) -> Vec<Entry> {
        let mut names: Vec<Entry> = Vec::new();
        for part in EntryKind::Name.parts() {
            for (index, text) in self.list_flat_values(part, stored).into_iter().enumerate() {
                names.resize(names.len().max(index + 1), Entry::new(EntryKind::Name, Use::Current));
                names[index].set(part, text);
            }
        }
        let former =
            self.values(Field::FormerFamily).filter(|&text| stored.iter().all(|it| it.get(Field::Family) != text));
        names.extend(former.map(|text| Entry::new(EntryKind::Name, Use::Former).with(Field::Family, text)));
        names
    }

    /// The nth values of the longest lists form the nth address. A shorter list's values cannot be assigned to an
    /// address, so each is an entry of its own.
    fn list_flat_addresses(&self, stored: &[Entry]) -> Vec<Entry> {
        let empty = Entry::new(EntryKind::Address, Use::Current);
        let lists: Vec<_> =
            EntryKind::Address.parts().map(|part| (part, self.list_flat_values(part, stored))).collect();
        let count = lists.iter().map(|list| list.1.len()).max().unwrap_or_default();
        let mut addresses = vec![empty.clone(); count];
        for (part, values) in lists {
            if values.len() == count {
                addresses.iter_mut().zip(values).for_each(|(address, text)| address.set(part, text));
            } else {
                addresses.extend(values.into_iter().map(|text| empty.clone().with(part, text)));
            }
        }
        addresses
    }

    fn list_single_parts(&self, kind: EntryKind) -> Vec<Entry> {
        let list = |part| self.values(part).map(move |text| Entry::new(kind, Use::Current).with(part, text));
        kind.parts().flat_map(list).collect()
    }
}
