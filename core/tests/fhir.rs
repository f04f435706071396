//! Properties of the FHIR functions, and what the shared fixtures cannot show.

use samepatient::registry::{Command, Context, Registry};
use samepatient::util::hash;
use samepatient::{ErrorKind, fhir, normalize};
use serde_json::{Value, json};

const BASE: &str = "https://mpi.example.org/fhir";
const REQUEST: fhir::RequestContext<'_> = fhir::RequestContext { base: BASE, time: 0 };

fn build_patient(id: &str) -> Value {
    json!({
        "resourceType": "Patient",
        "identifier": [
            {"system": "urn:oid:1.1", "value": id, "type": {"coding": [{"code": "MR"}]}},
            {"system": "http://hl7.org/fhir/sid/us-ssn", "value": "529417736"},
            {"system": "urn:oid:1.9", "value": "M4471"},
        ],
        "name": [{"family": "Okafor", "given": ["Ada", "Ngozi"], "suffix": ["II"]}, {"use": "maiden", "family": "Eze"}],
        "telecom": [{"system": "phone", "value": "617-402-7718"}, {"system": "email", "value": "ada@post.org"}],
        "address": [{"line": ["418 Larkspur Ave", "Apt 2"], "city": "Lowell"}, {"line": ["9 Elm St"], "state": "MA"}],
        "birthDate": "1984-03-11",
        "gender": "female",
        "multipleBirthInteger": 2,
        "link": [{"type": "seealso", "other": {"identifier": {"system": "urn:oid:1.1", "value": "1"}}}],
    })
}

fn create_context() -> Context {
    Context { actor: "test".into(), time: 0 }
}

fn feed_patient(registry: &mut Registry, id: &str, patient: &Value) -> fhir::Answer {
    fhir::feed_patient(
        registry,
        &create_context(),
        &format!("urn:oid:1.1|{id}"),
        patient.to_string().as_bytes(),
        None,
        BASE,
    )
}

/// Replaces one element, chosen by the seed, with something that does not belong there.
fn corrupt_element(mut element: &mut Value, seed: u64) {
    let draw = |step: u64| hash::combine(hash::combine(seed, step), 7) as usize;
    for depth in 0..=draw(0) as u64 % 8 {
        let children: Vec<&mut Value> = match element {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(members) => members.values_mut().collect(),
            _ => return,
        };
        let count = children.len();
        let Some(child) = children.into_iter().nth(draw(depth + 1) % count.max(1)) else { return };
        element = child;
        if !element.is_array() && !element.is_object() {
            break;
        }
    }
    let replacements =
        json!([null, "", " ", "Secret\u{1f}\0\"|é", "replaced-by", -1, 1.5, true, [], [[]], ["Secret"], {}, [{}]]);
    *element = replacements[draw(9) % 13].clone();
}

fn has_empty_element(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.is_empty() || items.iter().any(has_empty_element),
        Value::Object(members) => members.is_empty() || members.values().any(has_empty_element),
        Value::String(text) => text.trim().is_empty(),
        other => other.is_null(),
    }
}

#[test]
fn a_corrupted_patient_gets_well_formed_json_or_a_refusal_that_quotes_nothing() {
    let (mut registry, mut refusal_count) = (Registry::default(), 0);
    for seed in 0..600 {
        let (id, mut corrupted) = ((seed % 7).to_string(), build_patient(&(seed % 7).to_string()));
        corrupt_element(&mut corrupted, seed);
        let matched = fhir::match_patient(&registry, corrupted.to_string().as_bytes(), false, REQUEST);
        for answer in [matched, feed_patient(&mut registry, &id, &corrupted)] {
            assert!(!has_empty_element(&serde_json::from_str(&answer.body).unwrap()), "{}", answer.body);
            assert!(answer.status < 400 || !answer.body.contains("Secret"), "{}", answer.body);
            assert!(answer.status < 500, "{}", answer.body);
            refusal_count += usize::from(answer.status >= 400);
        }
    }
    assert!((300..900).contains(&refusal_count), "{refusal_count}");
}

#[test]
fn writing_a_record_and_reading_it_back_keeps_all_that_is_matched() {
    let record = fhir::read_patient(&build_patient("1"), 0).unwrap();
    let written = serde_json::from_str(&fhir::write_patient(&record, None)).unwrap();
    assert_eq!(json!(normalize(&fhir::read_patient(&written, 0).unwrap(), None)), json!(normalize(&record, None)));
}

#[test]
fn a_patient_with_too_many_values_is_refused() {
    let phones: Vec<_> =
        (10..75).map(|index| json!({"system": "phone", "value": format!("617-402-77{index}")})).collect();
    let error = fhir::read_patient(&json!({"resourceType": "Patient", "telecom": phones}), 0).unwrap_err();
    assert_eq!((error.kind, error.field.as_deref()), (ErrorKind::LimitExceeded, Some("telecom")));
}

#[test]
fn a_merged_away_id_is_inactive_and_leads_to_the_survivor() {
    let mut registry = Registry::default();
    let [first, second] = ["1", "2"].map(|id| feed_patient(&mut registry, id, &build_patient(id)).patients.remove(0));
    let merge = Command::Merge { patients: [first.clone(), second.clone()], revisions: None, reason: "Same".into() };
    registry.execute(&create_context(), merge).unwrap();

    let read = |id: &str| serde_json::from_str::<Value>(&fhir::get_patient(&registry, id, 0).body).unwrap();
    assert_eq!((&read(&first)["id"], &read(&first)["active"]), (&json!(first), &json!(true)));
    assert_eq!((&read(&second)["id"], &read(&second)["active"]), (&json!(second), &json!(false)));
    assert_eq!(read(&second)["link"][0]["other"]["reference"], format!("Patient/{first}"));
    assert_eq!(fhir::query_pix(&registry, &format!("{BASE}|Patient/{second}"), &[], REQUEST).patients, [first]);
}
