//! What must hold of any roster. The worked cases are in `fixtures/roster.json`.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;

use samepatient::roster::{CheckOptions, Roster, RosterKey, rank};
use samepatient::schema::columns::recognize;
use samepatient::util::hash::{combine, hash_bytes};
use samepatient::{ErrorKind, Field, Frame, Grade, Model, Record, Scorer};
use serde_json::{Value, json};

const SIGNATURE_BYTES: usize = "samepatient roster\0".len();

fn draw_index(seed: u64, salt: u64, choices: usize) -> usize {
    (combine(combine(combine(seed, salt), 1), 2) % choices as u64) as usize
}

/// One of a few look-alike people, in several scripts, with odd and missing values.
fn generate_person(seed: u64, id: usize) -> Record {
    let choices: [(Field, &[&str]); 8] = [
        (Field::Given, &["Cathy", "Kathy", "Jayden", "Kayden", "Mary Ann", "Baby Girl", "芳", "Иван", "J", ""]),
        (Field::Family, &["Nguyen", "De La Cruz", "Muñoz", "Pruitt Jr", "王", "Li", "Ng\u{1f}Whitlock", ""]),
        (Field::BirthDate, &["1984-03-11", "03/11/1984", "2019-06-18", "1984", "1984-13-45", "soon", ""]),
        (Field::Street, &["418 Larkspur Ave Apt 2", "9 Quarry Rd", "Homeless", ""]),
        (Field::Phone, &["617-402-7718", "978-311-0429", ""]),
        (Field::Ssn, &["214-58-3307", "3307", "", "", ""]),
        (Field::Mrn, &["582291", "", ""]),
        (Field::Sex, &["F", "M"]),
    ];
    let cells = choices.into_iter().map(|(field, texts)| (field, texts[draw_index(seed, field as u64, texts.len())]));
    let mut record: Record = cells.collect();
    record.push(Field::Id, &id.to_string());
    record
}

fn generate_people(count: usize) -> Vec<Record> {
    (0..count).map(|id| generate_person(id as u64, id)).collect()
}

fn build_roster(records: &[Record]) -> Roster {
    Roster::from_frame(Frame::from_records(records, None), None, Scorer::default()).unwrap()
}

fn check_sample_queries(roster: &Roster) -> Vec<Value> {
    (1000..1040).map(|seed| json!(roster.check(&generate_person(seed, 0), &CheckOptions::default()).unwrap())).collect()
}

#[test]
fn any_history_of_changes_leaves_the_expected_records() {
    let (mut roster, mut expected_records) = (Roster::new(Scorer::default(), None), BTreeMap::new());
    for step in 0..1500 {
        let id = draw_index(step, 100, 80);
        let record = generate_person(step, id);
        match expected_records.insert(id, record.clone()) {
            None => assert_eq!(roster.add(&record).unwrap(), id.to_string()),
            Some(_) if draw_index(step, 101, 2) == 0 => roster.update(&record).unwrap(),
            Some(_) => {
                expected_records.remove(&id);
                roster.remove(&RosterKey { id: id.to_string(), source: None }).unwrap();
            }
        }
        if step % 300 == 299 {
            let in_another_order: Vec<Record> = expected_records.values().rev().cloned().collect();
            assert_eq!(roster.len(), expected_records.len());
            let expected = check_sample_queries(&build_roster(&in_another_order));
            // A removed record counts among the holders of its values until the roster is rebuilt.
            assert_eq!(check_sample_queries(&Roster::load(&roster.save(true)).unwrap()), expected, "after step {step}");
            let mut incremental = Roster::new(Scorer::default(), None);
            in_another_order.iter().for_each(|record| drop(incremental.add(record).unwrap()));
            assert_eq!(check_sample_queries(&incremental), expected, "after step {step}");
            for check in check_sample_queries(&roster) {
                let mut ids = check["matches"].as_array().unwrap().iter().map(|found| found["id"].as_str().unwrap());
                assert!(ids.all(|id| expected_records.contains_key(&id.parse().unwrap())), "after step {step}");
            }
        }
    }
}

#[test]
fn no_partial_query_is_certain_and_every_explanation_adds_up() {
    let records = generate_people(60);
    let roster = build_roster(&records);
    let mut checked = 0;
    for (record, field) in
        records.iter().flat_map(|record| [Field::Given, Field::Family, Field::BirthDate].map(|field| (record, field)))
    {
        let whole = record.get(field).unwrap_or_default();
        for (end, _) in whole.char_indices() {
            let mut query = record.clone();
            query.set(field, &whole[..end]);
            for found in roster.check(&query, &CheckOptions::default()).unwrap().matches {
                assert!(end > 1 || found.result.grade < Grade::Certain);
                assert!(
                    (found.result.evidence.iter().map(|line| line.bits).sum::<f64>() - found.result.weight).abs()
                        < 1e-6
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 1000);
}

#[test]
fn ranking_is_not_misled_by_how_alike_the_candidates_are() {
    let named =
        |given| Record::from_iter([(Field::Given, given), (Field::Family, "Nguyen"), (Field::BirthDate, "1984-03-11")]);
    let weight = |others: usize| {
        let candidates = [vec![named("Cathy")], vec![named("Omar"); others]].concat();
        let frame = Frame::from_records(&candidates, None);
        rank(&named("Kathy"), &frame, None, Scorer::default(), &CheckOptions::default()).unwrap().matches[0]
            .result
            .weight
    };
    assert_eq!(weight(0), weight(200));
}

#[test]
fn a_snapshot_gives_its_rosters_results_and_holds_identifiers_only_if_asked() {
    let roster = build_roster(&generate_people(100));
    assert_eq!(check_sample_queries(&Roster::load(&roster.save(true)).unwrap()), check_sample_queries(&roster));
    for identifier in ["214583307", "582291"] {
        let holds = |bytes: Vec<u8>| bytes.windows(identifier.len()).any(|window| window == identifier.as_bytes());
        assert!(holds(roster.save(true)) && !holds(roster.save(false)));
    }
}

#[test]
fn a_version_1_snapshot_opens() {
    let roster = Roster::load(include_bytes!("../../fixtures/roster-v1.bin")).unwrap();
    let query =
        Record::from_iter([(Field::Given, "Kathy"), (Field::Family, "Nguyen"), (Field::BirthDate, "1984-03-11")]);
    let found = &roster.check(&query, &CheckOptions::default()).unwrap().matches[0];
    assert_eq!((roster.len(), &*found.id, found.shown.name.as_deref()), (4, "1", Some("Cathy M Nguyen")));
}

/// Asserts that each record of a snapshot is found and displayed as version 0.1.0, which wrote it, did.
fn assert_snapshot_is_whole(snapshot: &[u8], expected_json: &str) -> Roster {
    let (roster, expected) =
        (Roster::load(snapshot).unwrap(), serde_json::from_str::<Vec<Value>>(expected_json).unwrap());
    assert_eq!(roster.len(), expected.len());
    for case in &expected {
        let mut alone = roster.clone();
        let cells = case["query"].as_object().unwrap().iter();
        let query: Record = cells
            .map(|(key, text)| {
                (
                    recognize(key).map(|field| if field == Field::Address { Field::Street } else { field }).unwrap(),
                    text.as_str().unwrap(),
                )
            })
            .collect();
        let options = CheckOptions { limit: Some(50), ..Default::default() };
        for found in roster.check(&query, &options).unwrap().matches {
            let keys = found.others.into_iter().chain([RosterKey { id: found.id, source: found.source }]);
            keys.filter(|key| key.id != case["id"]).for_each(|key| alone.remove(&key).unwrap());
        }
        let found =
            alone.check(&query, &options).unwrap().matches.into_iter().find(|found| found.id == case["id"]).unwrap();
        let shown = found.shown;
        assert_eq!(json!([shown.name, shown.birth_date, shown.address, shown.phone, shown.mrn]), case["shown"]);
        let mut names = found.result.evidence.iter().filter(|line| ["given", "family"].contains(&&*line.field));
        assert!(names.all(|line| ["exact", "initial"].contains(&&*line.comparator)), "{}", case["id"]);
    }
    roster
}

#[test]
fn released_snapshots_open_whole() {
    assert_snapshot_is_whole(
        include_bytes!("../../fixtures/roster/released.bin"),
        include_str!("../../fixtures/roster/released.json"),
    );
    let roster = assert_snapshot_is_whole(
        include_bytes!("../../fixtures/roster/released-scripts.bin"),
        include_str!("../../fixtures/roster/released-scripts.json"),
    );
    let model = Model::from_json(include_str!("../../fixtures/roster/released-model.json")).unwrap();
    assert_eq!(roster.scorer().fingerprint(), model.fingerprint());
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let bytes = build_roster(&generate_people(12)).save(true);
    for position in 0..bytes.len() {
        assert_eq!(Roster::load(&bytes[..position]).unwrap_err().kind, ErrorKind::Damaged);
        let mut changed = bytes.clone();
        changed[position] ^= 1 << (2 + position % 6);
        let expected = if position == SIGNATURE_BYTES { ErrorKind::UnsupportedVersion } else { ErrorKind::Damaged };
        assert_eq!(Roster::load(&changed).unwrap_err().kind, expected);
    }
    assert_eq!(Roster::load(&[&bytes[..], &[0]].concat()).unwrap_err().kind, ErrorKind::Damaged);
}

#[test]
fn damage_under_a_matching_checksum_causes_no_panic() {
    let bytes = build_roster(&generate_people(12)).save(true);
    let (mut section, mut refused) = (SIGNATURE_BYTES + 1, 0);
    while section < bytes.len() {
        let body = section + 16..section + 16 + u64::from_le_bytes(bytes[section..][..8].try_into().unwrap()) as usize;
        for (position, byte) in
            body.clone().flat_map(|position| [0, 1, 3, b' ', 0x7F, 0xFF].map(|byte| (position, byte)))
        {
            let mut changed = bytes.clone();
            changed[position] = byte;
            let checksum = hash_bytes(&changed[body.clone()]).to_le_bytes();
            changed[section + 8..body.start].copy_from_slice(&checksum);
            match Roster::load(&changed) {
                Ok(roster) => {
                    drop(roster.check(&generate_person(position as u64 % 12, 0), &CheckOptions::default()).unwrap())
                }
                Err(_) => refused += 1,
            }
        }
        section = body.end;
    }
    assert!(refused > 1000);
}

#[test]
fn a_shared_phone_or_email_alone_lists_its_holders_unless_they_are_a_facility() {
    let given_names = "Ann Boris Carla Dmitri Elena Farid Gwen Hugo Ingrid Jamal Keiko Luis Mona".split(' ');
    for contact in [(Field::Phone, "617-402-7718"), (Field::Email, "harbor77@mail.org")] {
        let create_record = |(index, given): (usize, &str)| {
            let birth_date = format!("{}-03-{}", 1950 + 5 * index, 10 + index);
            Record::from_iter([
                (Field::Given, given),
                (Field::Family, "Whitlock"),
                (Field::BirthDate, &birth_date),
                contact,
            ])
        };
        let records: Vec<_> = given_names.clone().enumerate().map(create_record).collect();
        let options = CheckOptions { limit: Some(20), ..CheckOptions::default() };
        for (holder_count, expected_count) in [(1, 1), (2, 2), (3, 3), (12, 12), (13, 0)] {
            let check = build_roster(&records[..holder_count]).check(&Record::from_iter([contact]), &options).unwrap();
            assert_eq!(check.matches.len(), expected_count, "{holder_count} holders of {:?}", contact.0);
            assert!(check.matches.iter().all(|found| found.result.grade < Grade::Certain));
        }
    }
}
