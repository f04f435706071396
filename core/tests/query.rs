//! The query policy that `Roster`, `Registry::check` and `$match` share.
#![allow(clippy::unwrap_used)]

use samepatient::registry::{Command, Context, Registry};
use samepatient::roster::{Check, CheckOptions, CheckStatus, Roster, RosterMatch};
use samepatient::util::hash::combine;
use samepatient::{DedupeOptions, Field, Frame, Grade, Progress, Record, Rival, Scorer, dedupe, fhir};
use serde_json::{Value, json};

const FIELDS: [Field; 6] = [Field::Given, Field::Family, Field::BirthDate, Field::Phone, Field::Street, Field::Suffix];

/// Parses the values of [`FIELDS`], separated by `|`.
fn parse_record(text: &str) -> Record {
    FIELDS.into_iter().zip(text.split('|')).collect()
}

/// A roster and a registry of the same records, whose ids are their indexes.
struct Indexes {
    roster: Roster,
    registry: Registry,
}

impl Indexes {
    fn new(records: &[Record]) -> Self {
        let (mut roster, mut registry) = (Roster::new(Scorer::default(), None), Registry::default());
        for (index, mut record) in records.iter().cloned().enumerate() {
            record.set(Field::Id, &index.to_string());
            record.set(Field::Source, "clinic");
            roster.add(&record).unwrap();
            let context = Context { actor: "test".into(), time: 0 };
            registry.execute(&context, Command::Feed { record, date_order: None }).unwrap();
        }
        Self { roster, registry }
    }

    fn parse(records: &[&str]) -> Self {
        Self::new(&records.iter().copied().map(parse_record).collect::<Vec<_>>())
    }

    /// Checks the roster, and asserts that the registry has the same status, grades and cautions.
    fn check(&self, query: &Record) -> Check {
        let check = self.roster.check(query, &CheckOptions { limit: Some(100), ..Default::default() }).unwrap();
        let registry_check = self.registry.check(query, None, 100).unwrap();
        assert_eq!(check.status, registry_check.status);
        for found in check.matches.iter().filter(|found| found.others.is_empty()) {
            let candidate = registry_check.matches.iter().find(|candidate| candidate.id == found.id).unwrap();
            assert_eq!((found.result.grade, found.caution), (candidate.result.grade, candidate.caution));
        }
        check
    }

    fn find_matches(&self, query: &str) -> Vec<RosterMatch> {
        self.check(&parse_record(query)).matches
    }

    fn get_status(&self, query: &str) -> CheckStatus {
        self.check(&parse_record(query)).status
    }

    fn get_fhir_grades(&self, query: &Record, count: usize) -> Vec<Grade> {
        let patient: Value = serde_json::from_str(&fhir::write_patient(query, None)).unwrap();
        let parameter = json!([{"name": "resource", "resource": patient}, {"name": "count", "valueInteger": count}]);
        let request = json!({"resourceType": "Parameters", "parameter": parameter}).to_string();
        let bundle: Value = serde_json::from_str(
            &fhir::match_patient(&self.registry, request.as_bytes(), false, fhir::RequestContext { base: "", time: 0 })
                .body,
        )
        .unwrap();
        let entries = bundle["entry"].as_array().into_iter().flatten();
        entries
            .map(|entry| serde_json::from_value(entry["search"]["extension"][0]["valueCode"].clone()).unwrap())
            .collect()
    }
}

/// A whole record from a small population of similar people.
fn generate_record(seed: u64) -> Record {
    let choices: [&[&str]; 5] = [
        &["Robert", "Bob", "Robret", "Jayden", "Kayden", "Nora"],
        &["Whitlock", "Whitlok", "Nguyen"],
        &["1984-03-11", "1984-03-17", "1957-08-29"],
        &["617-402-7718", "978-311-0429"],
        &["418 Larkspur Ave", "9 Quarry Rd", ""],
    ];
    let select = |(field, values): (Field, &[&'static str])| {
        (field, values[combine(combine(seed, field as u64), 1) as usize % values.len()])
    };
    FIELDS.into_iter().zip(choices).map(select).collect()
}

#[test]
fn every_interface_gives_a_pair_the_grade_that_compare_gives() {
    let (scorer, mut grades_seen) = (Scorer::default(), std::collections::BTreeSet::new());
    for seed in 0..300 {
        let records = [generate_record(seed), generate_record(seed + 1000)];
        let expected = scorer.compare(&records[1], &records[0], None).grade;
        let indexes = Indexes::new(&records[..1]);
        let listed = indexes.check(&records[1]).matches.first().map(|found| found.result.grade);
        assert_eq!(listed.unwrap_or(Grade::CertainlyNot), expected, "seed {seed}");
        assert_eq!(
            indexes.get_fhir_grades(&records[1], 1).pop().unwrap_or(Grade::CertainlyNot),
            expected,
            "seed {seed}"
        );

        let options = DedupeOptions { model: Some(scorer.clone()), ..Default::default() };
        let result = dedupe(&Frame::from_records(&records, None), &options, &Progress::default()).unwrap();
        let batch_grade = result.links.iter().chain(&result.review).next().map(|pair| pair.grade);
        assert_eq!(batch_grade.unwrap_or(Grade::CertainlyNot), expected, "seed {seed}");
        grades_seen.insert(expected);
    }
    assert!(grades_seen.len() >= 3);
}

#[test]
fn no_grade_depends_on_limit_or_count() {
    for seed in 0..40 {
        let indexes = Indexes::new(&(1..9).map(|row| generate_record(seed * 10 + row)).collect::<Vec<_>>());
        let query = generate_record(seed * 10);
        let get_grades = |check: Check| check.matches.iter().map(|found| found.result.grade).collect::<Vec<_>>();
        let (roster_grades, fhir_grades) = (get_grades(indexes.check(&query)), indexes.get_fhir_grades(&query, 100));
        let registry_matches = indexes.registry.check(&query, None, 100).unwrap().matches;
        let registry_grades = registry_matches.iter().map(|candidate| candidate.result.grade);
        assert_eq!(fhir_grades, registry_grades.filter(|&grade| grade > Grade::CertainlyNot).collect::<Vec<_>>());
        for limit in 1..3 {
            let options = CheckOptions { limit: Some(limit), ..Default::default() };
            assert!(roster_grades.starts_with(&get_grades(indexes.roster.check(&query, &options).unwrap())));
            assert!(fhir_grades.starts_with(&indexes.get_fhir_grades(&query, limit)), "seed {seed}");
        }
    }
}

#[test]
fn an_initial_is_certain_for_neither_twin() {
    let home = "Whitlock|2019-06-18|617-402-7718|418 Larkspur Ave";
    let indexes = Indexes::parse(&[&format!("Nora|{home}"), &format!("Naomi|{home}")]);
    let matches = indexes.find_matches(&format!("N|{home}"));
    assert!(matches.len() == 2 && matches.iter().all(|found| found.result.grade < Grade::Certain));
    assert_eq!(indexes.get_fhir_grades(&parse_record(&format!("N|{home}")), 1), [Grade::Probable]);
}

#[test]
fn a_patient_stays_listed_at_every_keystroke_in_any_format() {
    let indexes = Indexes::parse(&["Kimberly|Lee|2001-05-25|532-306-5539|106 Tolentino Avenue"]);
    for (field, text) in [
        (Field::BirthDate, "05/25/2001"),
        (Field::BirthDate, "25.5.2001"),
        (Field::BirthDate, "2001-05-25"),
        (Field::BirthDate, "05252001"),
        (Field::BirthDate, "20010525"),
        (Field::BirthDate, "May 25, 2001"),
        (Field::Phone, "(532) 306-5539"),
        (Field::Phone, "1 532 306 5539"),
        (Field::Street, "106 Tolentino Avenue"),
    ] {
        for length in 0..=text.len() {
            let mut query = parse_record("Kimberly|Lee");
            query.set(field, &text[..length]);
            let matches = indexes.check(&query).matches;
            assert!(matches.first().is_some_and(|found| found.result.grade >= Grade::Possible), "{}", &text[..length]);
        }
    }
}

#[test]
fn an_initial_stays_listed_while_the_year_is_typed() {
    let indexes = Indexes::parse(&["N|Tyson|1975-06-03"]);
    for date in ["06/03/19", "06/03/197", "06/03/1975"] {
        assert_eq!(indexes.get_status(&format!("N|Tyson|{date}")), CheckStatus::Matches, "{date}");
    }
}

#[test]
fn none_needs_both_names_and_a_complete_birth_date_on_both_sides() {
    let indexes = Indexes::parse(&["Kimberly|Lee|2001-05-25|532-306-5539"]);
    assert_eq!(indexes.get_status("Ottoline|Vandersloot|08/27/1939"), CheckStatus::None);
    assert_eq!(indexes.get_status("Ottoline|Vandersloot|08/27/39"), CheckStatus::None);
    for query in ["Ottoline|Vandersloot", "Ottoline|Vandersloot|08/27/19", "|Vandersloot|1939-08-27", "|||617-402-7718"]
    {
        assert_eq!(indexes.get_status(query), CheckStatus::TooLittle, "{query}");
    }
    for record in ["|||532-306-5539", "Kimberly|Lee", "||2001-05-25"] {
        assert_eq!(Indexes::parse(&[record]).get_status("Ottoline|Vandersloot|1939-08-27"), CheckStatus::TooLittle);
    }
}

#[test]
fn relatives_are_listed_with_a_caution() {
    let home = "617-402-7718|418 Larkspur Ave";
    let indexes = Indexes::parse(&[&format!("Aarush|Mehta|2007-02-20|{home}|Sr")]);
    for (query, expected) in [
        (format!("Aarush|Mehta|2035-09-14|{home}|Jr"), Rival::Namesake),
        (format!("Rohan|Mehta|2007-02-20|{home}"), Rival::Twin),
        (format!("Rohan|Mehta|2017-02-20|{home}"), Rival::Housemate),
        (format!("Priya|Shah|1980-11-03|{home}"), Rival::Housemate),
        (format!("Baby Girl|Mehta|2026-12-30|{home}"), Rival::Housemate),
    ] {
        let found = indexes.find_matches(&query).pop().unwrap_or_else(|| panic!("{query}"));
        assert_eq!((found.caution, found.result.rival), (true, Some(expected)), "{query}");
        assert_eq!(found.result.reason.contains("twin"), expected == Rival::Twin, "{query}");
    }
    for query in ["Aayush|Mehta|2007-02-20".to_owned(), format!("Aayush|Mehta||{home}")] {
        assert!(indexes.find_matches(&query)[0].caution, "{query}");
    }
    assert!(!indexes.find_matches(&format!("Aarush|Mehta|2007-02-20|{home}"))[0].caution);
}

#[test]
fn the_residents_of_a_facility_are_not_listed_as_relatives() {
    let create_resident = |index: u8| {
        let letters = String::from_utf8(vec![b'b' + index; 2]).unwrap();
        parse_record(&format!("Ma{letters}o|Ko{letters}a|19{}-05-25|617-402-7718|418 Larkspur Ave", 20 + index))
    };
    let indexes = Indexes::new(&(0..20).map(create_resident).collect::<Vec<_>>());
    assert_eq!(indexes.get_status("Priya|Shah|1980-11-03|617-402-7718|418 Larkspur Ave"), CheckStatus::None);
}
