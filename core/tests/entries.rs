//! A record keeps each name, address, telecom and identifier whole.
#![allow(clippy::unwrap_used)]

use samepatient::input::entry::{Entry, Use};
use samepatient::schema::field::EntryKind;
use samepatient::util::hash;
use samepatient::{Attribute, Field, Frame, Normalized, Record, Scorer, Table};
use serde_json::json;

fn make_entry(kind: EntryKind, usage: Use, parts: &[(Field, &str)]) -> Entry {
    parts.iter().fold(Entry::new(kind, usage), |entry, &(field, text)| entry.with(field, text))
}

fn generate_entries(kind: EntryKind, seed: u64) -> Vec<Entry> {
    let mut step = 0;
    let mut random = |bound: u64| {
        step += 1;
        hash::combine(hash::combine(seed, step), kind as u64) % bound
    };
    let mut entries = Vec::new();
    for index in 0..random(5) {
        let mut entry = Entry::new(kind, [Use::Current, Use::Former, Use::Excluded][random(3) as usize]);
        if matches!(kind, EntryKind::Name | EntryKind::Address) {
            kind.parts().for_each(|part| entry.set(part, ["", "Ada", "Eze", "12 Elm St"][random(4) as usize]));
        } else {
            entry.set(kind.parts().nth(random(2) as usize).unwrap(), &format!("617402771{index}"));
        }
        if random(2) == 0 || entry.parts().next().is_none() {
            entry.details.insert("rank".into(), json!(index));
        }
        entries.push(entry);
    }
    entries
}

#[test]
fn entries_survive_json_and_frames() {
    for seed in 0..1_000 {
        let mut record = Record::default();
        EntryKind::ALL.into_iter().for_each(|kind| record.set_entries(kind, generate_entries(kind, seed)));
        let stored = Frame::from_records(&[record.clone()], None).record(0);
        for kind in EntryKind::ALL {
            let sort = |mut entries: Vec<Entry>| {
                entries.sort_by_key(|entry| {
                    format!("{:?}", (entry.usage, &entry.details, entry.parts().collect::<Vec<_>>()))
                });
                entries
            };
            assert_eq!(sort(stored.entries(kind)), sort(generate_entries(kind, seed)), "{}", json!(record));
        }
        // On input, `address` beside a city and no street becomes the street.
        if record.get(Field::Address).is_none() {
            assert_eq!(serde_json::from_value::<Record>(json!(record)).unwrap(), record);
        }
    }
}

#[test]
fn former_entries_are_matched_after_current_ones_but_former_identifiers_are_not() {
    use Field::{Family, Given, Identifiers, Phone};
    let mut record = Record::default();
    record.push_entry(make_entry(EntryKind::Name, Use::Former, &[(Given, "Baby Girl"), (Family, "Eze")]));
    record.push_entry(make_entry(EntryKind::Name, Use::Current, &[(Field::FullName, "Ada Okafor")]));
    record.push_entry(make_entry(EntryKind::Name, Use::Former, &[(Given, "Jane"), (Field::FullName, "Jane Doe")]));
    record.push_entry(make_entry(EntryKind::Name, Use::Excluded, &[(Given, "Delta"), (Family, "Whiskey")]));
    record.push_entry(make_entry(EntryKind::Telecom, Use::Former, &[(Phone, "617-402-7718")]));
    record.push_entry(make_entry(EntryKind::Telecom, Use::Current, &[(Phone, "978-311-0429")]));
    record.push_entry(make_entry(EntryKind::Identifier, Use::Former, &[(Identifiers, "mbi|1EG4TE5MK73")]));
    let expected = [
        (Attribute::Given, "ADA"),
        (Attribute::Family, "OKAFOR"),
        (Attribute::Family, "EZE"),
        (Attribute::Phone, "9783110429"),
        (Attribute::Phone, "6174027718"),
    ];
    assert_eq!(Normalized::new(&record, None).iter().collect::<Vec<_>>(), expected);
    let (table, _) = Table::read(&Frame::from_records(&[record], None), Scorer::default().model()).unwrap();
    let list_values = |attribute| table.row(0).values(attribute).map(move |value| (attribute, value.text()));
    assert_eq!(Attribute::ALL.into_iter().flat_map(list_values).collect::<Vec<_>>(), expected);
}

#[test]
fn an_earlier_version_adds_only_entries_that_differ() {
    let earlier = Record::from_iter([(Field::Family, "Eze"), (Field::City, "QUINCY"), (Field::Ssn, "214-58-3307")]);
    let mut record = Record::from_iter([(Field::Family, "Okafor"), (Field::City, "Quincy"), (Field::State, "MA")]);
    record.add_former_entries(&earlier);
    record.add_former_entries(&earlier);
    let former_names = json!([{"use": "former", "family": "Eze"}]);
    assert_eq!(
        json!(record),
        json!({"family": "Okafor", "city": "Quincy", "state": "MA", "name_entries": former_names})
    );
}
