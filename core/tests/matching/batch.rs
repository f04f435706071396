use samepatient::{
    Conflict, DedupeOptions, ErrorKind, Field, Frame, Grade, Label, Method, Progress, Reason, Record, Scorer, link,
};

use crate::people::{Random, dedupe, generate_households, groups, record};

const HOME: &str = "family=Whitlock; birth_date=2019-06-18; sex=M; street=418 Larkspur Ave; phone=617-402-7718";

fn build_household(rows: &[&str]) -> Vec<Record> {
    rows.iter().map(|row| record(&format!("{row}; {HOME}"))).collect()
}

fn create_untrained_options() -> DedupeOptions {
    DedupeOptions { model: Some(Scorer::default()), ..DedupeOptions::default() }
}

#[test]
fn row_order_changes_no_patient_link_or_review() {
    for seed in 0..4 {
        let (mut records, _) = generate_households(seed, 400, 4);
        let by_id = |records: &[Record]| {
            let result = dedupe(records, &DedupeOptions::default()).unwrap();
            let id = |row: u32| records[row as usize].get(Field::Id).unwrap().to_owned();
            let mut patients: Vec<_> = (0..).zip(&result.patients).map(|(row, patient)| (id(row), *patient)).collect();
            patients.sort();
            let pairs: Vec<_> = result
                .links
                .iter()
                .chain(&result.review)
                .map(|link| (id(link.left), id(link.right), link.weight))
                .collect();
            (patients, pairs, result.scorer.fingerprint().to_owned())
        };
        let before = by_id(&records);
        Random(seed).shuffle(&mut records);
        assert_eq!(by_id(&records), before);
    }
}

#[cfg(feature = "threads")]
#[test]
fn the_number_of_threads_changes_nothing() {
    let (records, _) = generate_households(9, 3000, 3);
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let result = pool.install(|| dedupe(&records, &DedupeOptions::default())).unwrap();
        (result.patients, result.links, result.review, result.summary)
    };
    assert_eq!(on(1), on(5));
}

#[test]
fn no_patient_holds_a_conflict_and_every_link_is_explained() {
    for seed in 10..14 {
        let (records, people) = generate_households(seed, 400, 5);
        let result = dedupe(&records, &DedupeOptions::default()).unwrap();
        let groups = groups(&result);
        for (a, b) in (0..records.len())
            .flat_map(|b| (groups[b]..b).map(move |a| (a, b)))
            .filter(|&(a, b)| groups[a] == groups[b])
        {
            let conflicts = result.scorer.score(result.row(a as u32), result.row(b as u32)).conflicts;
            assert!([Conflict::Suffix, Conflict::BirthOrder].iter().all(|&conflict| !conflicts.contains(conflict)));
            assert!(!conflicts.contains(Conflict::TwinNames) || people[a] == people[b]);
        }
        let right = (0..records.len()).filter(|&row| groups[row] == people[row]).count();
        assert!(right * 100 > records.len() * 95, "{right} of {}", records.len());

        assert_eq!(result.links.len(), (0..records.len()).filter(|&row| groups[row] != row).count());
        let mut doubted: Vec<_> = result
            .review
            .iter()
            .map(|link| [link.left, link.right].map(|row| groups[row as usize]))
            .map(|[a, b]| (a.min(b), a.max(b)))
            .collect();
        doubted.sort_unstable();
        assert!(doubted.iter().all(|(a, b)| a != b) && doubted.windows(2).all(|pair| pair[0] != pair[1]));
        for link in result.links.iter().chain(&result.review) {
            assert!((result.explain(link.left, link.right).unwrap().weight - link.weight).abs() < 1e-9);
        }
    }
}

#[test]
fn a_record_that_fits_both_twins_joins_neither() {
    let result = dedupe(
        &build_household(&["given=Jayden", "given=Jaydne", "given=Jordan", "given=J"]),
        &create_untrained_options(),
    )
    .unwrap();
    assert_eq!(groups(&result), [0, 0, 2, 3]);
    assert_eq!(result.review.iter().filter(|link| link.reason == Reason::TwoPatients).count(), 2);
}

#[test]
fn twins_with_many_records_stay_two_and_decisions_still_bind() {
    // Thousands of pairs in one group, which is then clustered in parts.
    let visits = |given| (0..36).map(move |visit| format!("given={given}; email=visit{visit}@{given}.org"));
    let rows: Vec<String> = visits("Jayden").chain(visits("Kayden")).chain(["given=Owen".into()]).collect();
    let (others, _) = generate_households(3, 1500, 1);
    let mut records = build_household(&rows.iter().map(String::as_str).collect::<Vec<_>>());
    records.extend(others);
    let patients = |decisions| {
        let result = dedupe(&records, &DedupeOptions { decisions, ..create_untrained_options() }).unwrap();
        groups(&result)[..rows.len()].to_vec()
    };
    assert_eq!(patients(Vec::new()), [&[0; 36][..], &[36; 36], &[72]].concat());
    let decided = patients(vec![Label { left: 40, right: 72, same: true }]);
    assert!(decided[40] == decided[72] && decided[..36] == [0; 36] && decided[36..].iter().all(|&group| group != 0));
}

#[test]
fn a_record_without_a_suffix_does_not_join_father_and_son() {
    let rows = ["given=Walter; suffix=Jr", "given=Walter; suffix=Sr", "given=Walter"];
    assert_eq!(groups(&dedupe(&build_household(&rows), &DedupeOptions::default()).unwrap()), [0, 1, 2]);
}

#[test]
fn identical_rows_are_one_patient_only_if_they_say_enough() {
    let mut records = build_household(&[
        "given=Jayden",
        "given=Jayden",
        "given=Baby Boy; birth_order=1",
        "given=Baby Boy; birth_order=1",
    ]);
    records.extend(["family=Smith", "family=Smith", "", ""].map(record));
    let result = dedupe(&records, &DedupeOptions::default()).unwrap();
    assert_eq!(groups(&result), [0, 0, 2, 3, 4, 5, 6, 7]);
    assert!(result.review.iter().any(|link| [link.left, link.right] == [2, 3]));
}

#[test]
fn tiny_tables_and_bad_cells_give_sane_results() {
    assert_eq!(dedupe(&[], &DedupeOptions::default()).unwrap().summary.patients, 0);
    let result =
        dedupe(&[record("given=Ann; birth_date=soon; phone=000-000-0000")], &DedupeOptions::default()).unwrap();
    let counts: Vec<_> = result
        .summary
        .quality
        .iter()
        .map(|column| (column.field.as_str(), column.invalid, column.placeholder))
        .collect();
    assert_eq!((result.summary.patients, counts), (1, vec![("given", 0, 0), ("birth_date", 1, 0), ("phone", 0, 1)]));
}

#[test]
fn an_id_may_repeat_across_sources_but_not_within_one() {
    let mut records = build_household(&["id=7; source=lab; given=Jayden", "id=7; source=clinic; given=Jayden"]);
    assert_eq!(groups(&dedupe(&records, &create_untrained_options()).unwrap()), [0, 0]);
    records.push(record("id=7; source=lab; given=Ann"));
    let error = dedupe(&records, &create_untrained_options()).err().unwrap();
    assert_eq!((error.kind, error.row), (ErrorKind::DuplicateId, Some(2)));
}

#[test]
fn decisions_bind_the_result() {
    let records = build_household(&["given=Jayden", "given=Jayden", "given=Kayden"]);
    let decided = |decisions: &[(u32, u32, bool)]| {
        let decisions = decisions.iter().map(|&(left, right, same)| Label { left, right, same }).collect();
        dedupe(&records, &DedupeOptions { decisions, ..create_untrained_options() })
    };
    let result = decided(&[(0, 1, false), (0, 2, true)]).unwrap();
    assert_eq!((groups(&result), result.links[0].method, result.review.len()), (vec![0, 1, 0], Method::Decision, 0));
    assert_eq!(decided(&[(0, 1, false), (0, 2, true), (1, 2, true)]).err().unwrap().kind, ErrorKind::Conflict);
}

#[test]
fn a_link_pairs_rows_across_tables_and_one_to_one_keeps_the_best() {
    let [left, right] = [&["given=Jayden"][..], &["given=Jaydne", "given=Jayden"]]
        .map(|rows| Frame::from_records(&build_household(rows), None));
    let linked =
        |one_to_one| link(&left, &right, &create_untrained_options(), one_to_one, &Progress::default()).unwrap();
    assert_eq!(groups(&linked(false)), [0, 0, 0]);
    assert!(linked(false).links.iter().all(|link| link.left == 0));
    assert_eq!((groups(&linked(true)), linked(true).review[0].reason), (vec![0, 1, 0], Reason::Taken));
}

#[test]
fn two_tables_do_not_share_a_system_of_mrns() {
    let [left, right] = ["given=Baby Boy; mrn=100482", "given=Jayden; mrn=100482"]
        .map(|row| Frame::from_records(&build_household(&[row]), None));
    assert!(
        link(&left, &right, &create_untrained_options(), false, &Progress::default()).unwrap().review[0].grade
            < Grade::Certain
    );
}

#[test]
fn values_that_most_rows_share_add_pairs_only_in_proportion() {
    let (mut records, people) = generate_households(20, 14_000, 1);
    for (row, record) in records.iter_mut().enumerate() {
        record.push(Field::Phone, "617-402-7718");
        record.push(Field::Email, &format!("person{row}@example.org"));
        record.set(Field::PostalCode, "02143");
        if row % 2 == 0 {
            record.set(Field::BirthDate, "1970-01-02");
        }
    }
    let copies: Vec<Record> = (0..2000).map(|copy| record(&format!("given=Jayden; mrn=77{copy}; {HOME}"))).collect();
    records.extend(copies);
    let result = dedupe(&records, &DedupeOptions::default()).unwrap();
    assert!(result.summary.candidate_pairs < 60 * records.len() as u64, "{}", result.summary.candidate_pairs);
    assert!(groups(&result)[people.len()..].iter().all(|&first| first == people.len()));
    // This many values are laid out afresh, which must leave each row its own.
    for row in (0..people.len()).step_by(97) {
        let email = result.row(row as u32).values(samepatient::Attribute::Email).next().unwrap();
        assert_eq!(email.text(), format!("person{row}@example.org"));
    }
}

#[test]
fn a_cancelled_job_stops() {
    let progress = Progress::default();
    progress.cancel();
    let stopped = samepatient::dedupe(
        &Frame::from_records(&build_household(&["given=Jayden"]), None),
        &create_untrained_options(),
        &progress,
    );
    assert_eq!(stopped.err().unwrap().kind, ErrorKind::Cancelled);
}
