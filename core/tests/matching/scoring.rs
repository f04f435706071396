use samepatient::{Attribute, Conflict, ErrorKind, Frame, Grade, Model, Normalized, Record, Scorer, Table};

use crate::people::{generate_households, record};

const HOME: &str = "family=Whitlock; birth_date=2019-06-18; street=418 Larkspur Ave; phone=617-402-7718";

fn list_scorers() -> Vec<Scorer> {
    let presets =
        ["basic", "tiered", "graded"].map(|name| Model::preset(name).and_then(Scorer::new).expect("a preset is valid"));
    presets.into_iter().chain([Scorer::default()]).collect()
}

fn build_edge_case_records() -> Vec<Record> {
    let mut records = generate_households(1, 60, 3).0;
    let awkward = [
        "given=Thanh; family=Pham; birth_date=03/11/1990",
        "given=Pham; family=Thanh; birth_date=1990-11-03",
        "given=Pham; birth_date=1990",
        "family=Thanh; former_family=Pham; birth_date=1990-13-03; ssn=3307",
        "given=秀英; family=王; birth_date=1990-11; ssn=214583307",
        "given=T; middle=Thanh; family=van der Pham; email=t1@example.org",
        "given=Thanh Mai; family=Pham Le; email=t2@example.org; identifiers=a|17734; mrn=17734",
        "",
    ];
    records.extend(awkward.map(record));
    records
}

#[test]
fn the_order_of_two_records_changes_nothing_and_evidence_adds_up() {
    let records = build_edge_case_records();
    for scorer in list_scorers() {
        for (index, a) in records.iter().enumerate() {
            for b in records[index..].iter().take(9) {
                let (there, back) = (scorer.compare(a, b, None), scorer.compare(b, a, None));
                assert_eq!(
                    (there.weight, there.grade, &there.conflicts, &there.reason),
                    (back.weight, back.grade, &back.conflicts, &back.reason)
                );
                assert!((there.evidence.iter().map(|line| line.bits).sum::<f64>() - there.weight).abs() < 1e-9);
                assert!((0.0..=1.0).contains(&there.score));
                assert!(
                    there.evidence.iter().all(|line| line.left.chars().filter(|c| c.is_alphanumeric()).count() <= 3)
                );
            }
        }
    }
}

#[test]
fn a_column_is_read_as_its_records_are() {
    let records: Vec<Record> = build_edge_case_records()
        .into_iter()
        .filter(|record| record.iter().all(|(_, cell)| !cell.contains('/')))
        .collect();
    let (table, _) = Table::read(&Frame::from_records(&records, None), Scorer::default().model()).unwrap();
    for (row, record) in (0..).zip(&records) {
        let normalized = Normalized::new(record, None);
        for attribute in Attribute::ALL {
            assert!(
                table.row(row).values(attribute).map(|value| value.text()).eq(normalized.values(attribute)),
                "{row} {attribute:?}"
            );
        }
    }
}

fn conflicts(a: &str, b: &str) -> Vec<Conflict> {
    Scorer::default().compare(&record(&format!("{a}; {HOME}")), &record(&format!("{b}; {HOME}")), None).conflicts
}

#[test]
fn two_names_in_one_household_are_twins() {
    for (a, b) in [
        ("Jayden", "Kayden"),
        ("Mia", "Zoe"),
        ("Maria Elena", "Maria Isabel"),
        ("Марина", "Карина"),
        ("Francis", "Frances"),
        ("Jayceon", "Kayceon"),
        ("Anvi", "Avni"),
        ("Juan Pablo", "Juan Diego"),
        ("서연", "서윤"),
    ] {
        assert_eq!(conflicts(&format!("given={a}"), &format!("given={b}")), [Conflict::TwinNames], "{a} {b}");
    }
}

#[test]
fn typos_spellings_and_nicknames_are_not_twins() {
    for (a, b) in [("Jayden", "Jaydne"), ("Sara", "Sarah"), ("Robert", "Bob"), ("Mary", "Mary Ann"), ("Jayden", "J")] {
        assert_eq!(conflicts(&format!("given={a}"), &format!("given={b}")), [], "{a} {b}");
    }
}

#[test]
fn untrained_two_well_formed_spellings_are_two_names() {
    assert_eq!(conflicts("given=Xiaoming", "given=Xiaoling"), [Conflict::TwinNames]);
    assert_eq!(conflicts("given=Xiaoming", "given=Xiaomnig"), []);
}

#[test]
fn a_missing_given_name_is_no_conflict() {
    assert_eq!(conflicts("given=Jayden; sex=M", "sex=M"), []);
}

#[test]
fn a_stated_multiple_birth_removes_the_benefit_of_the_doubt() {
    assert_eq!(conflicts("given=Jayden; multiple_birth=true", "given=Jaydne"), [Conflict::TwinNames]);
    assert_eq!(conflicts("given=Robert; multiple_birth=true", "given=Bob"), []);
}

#[test]
fn an_ssn_never_releases_twin_names_and_a_national_id_only_once_trained() {
    assert_eq!(conflicts("given=Jayden; ssn=512406618", "given=Kayden; ssn=512406618"), [Conflict::TwinNames]);
    assert_eq!(conflicts("given=Jayden; mrn=100482", "given=Kayden; mrn=100482"), []);
    let [noah, liam] = ["Noah", "Liam"].map(|given| record(&format!("given={given}; national_id=CM5262; {HOME}")));
    assert_eq!(Scorer::default().compare(&noah, &liam, None).conflicts, [Conflict::TwinNames]);
    let trained = Model { trained: true, conflicts: vec![Conflict::TwinNames], ..Model::default() };
    assert_eq!(Scorer::new(trained).unwrap().compare(&noah, &liam, None).conflicts, []);
}

#[test]
fn conflicts_do_not_depend_on_the_order_of_the_pair() {
    let records = build_edge_case_records();
    for (a, b) in records.iter().zip(records.iter().cycle().skip(1)) {
        assert_eq!(Scorer::default().compare(a, b, None).conflicts, Scorer::default().compare(b, a, None).conflicts);
    }
}

#[test]
fn only_an_identifier_that_relatives_do_not_share_releases_a_newborn_conflict() {
    assert_eq!(conflicts("given=Baby Girl; ssn=512406618", "given=Layla; ssn=512406618"), [Conflict::Newborn]);
    assert_eq!(conflicts("given=Baby Girl; mrn=100482", "given=Layla; mrn=100482"), []);
}

#[test]
fn an_authoritative_identifier_links_alone_unless_it_looks_like_two_people() {
    let scorer = Scorer::new(Model { authoritative: vec!["nhs".to_owned()], ..Model::default() }).unwrap();
    let compare = |a, b| scorer.compare(&record(a), &record(b), None);
    let linked = compare("identifiers=nhs|9434765919", "identifiers=nhs|9434765919; family=Okafor");
    assert_eq!((linked.grade, linked.method.as_str()), (Grade::Certain, "authoritative identifier"));
    let held = compare("identifiers=nhs|9434765919; sex=F", "identifiers=nhs|9434765919; sex=M");
    assert_eq!((held.grade, held.conflicts), (Grade::Probable, vec![Conflict::Identifier]));
    assert_eq!(compare("identifiers=nhs|9434765919", "identifiers=other|9434765919").weight.round(), 0.0);
}

#[test]
fn a_model_survives_json_and_a_bad_one_is_refused_by_field() {
    for scorer in list_scorers() {
        assert_eq!(&Model::from_json(&scorer.model().to_json()).unwrap(), scorer.model());
    }
    let refusal = |edit: fn(&mut Model)| {
        let mut model = Model::default();
        edit(&mut model);
        let error = Model::from_json(&model.to_json()).unwrap_err();
        (error.kind, error.field.unwrap_or_default())
    };
    let invalid = |field: &str| (ErrorKind::InvalidModel, field.to_owned());
    assert_eq!(refusal(|model| model.comparisons[1].levels[0].u = 0.99), invalid("family"));
    assert_eq!(refusal(|model| model.comparisons[0].levels[2].m = 0.0), invalid("given"));
    assert_eq!(refusal(|model| model.thresholds.possible = 0.99), invalid("thresholds"));
    assert_eq!(
        refusal(|model| model.blocking.passes[0].keys[0].field = "shoe".to_owned()),
        invalid("blocking.birth date")
    );
    assert_eq!(refusal(|model| model.format = 3), (ErrorKind::UnsupportedVersion, "format".to_owned()));
    assert!(!Model::from_json("\"Annika Lindqvist\"").unwrap_err().message.contains("Annika"));
}

#[test]
fn a_version_1_model_opens_and_scores_as_it_did() {
    let scorer =
        Scorer::new(Model::from_json(include_str!("../../../fixtures/models/version_1.json")).unwrap()).unwrap();
    let found = scorer.compare(&record(&format!("given=Robert; {HOME}")), &record(&format!("given=Bob; {HOME}")), None);
    assert!((found.weight - 23.110_699_897_786_1).abs() < 1e-9, "{}", found.weight);
}

#[test]
fn a_trained_version_1_model_gains_the_later_conflicts() {
    let mut document: serde_json::Value =
        serde_json::from_str(include_str!("../../../fixtures/models/version_1.json")).unwrap();
    document["conflicts"] = serde_json::json!(["suffix", "twin_names"]);
    let model = Model::from_json(&document.to_string()).unwrap();
    assert!(model.trained && model.format == 2);
    assert!(model.conflicts.contains(&Conflict::NamesOnly) && !model.conflicts.contains(&Conflict::Names));
}
