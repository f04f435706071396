//! Runs every case in `fixtures/`, as the Python and JavaScript suites do. Its README gives the format.

use std::fs;
use std::path::Path;

use samepatient::estimate::{estimate, u_probability};
use samepatient::evaluate::{Goals, Truth, evaluate};
use samepatient::registry::{Command, Context, Registry};
use samepatient::roster::{CheckOptions, PATIENT_COLUMN, Roster, RosterKey, get_record_options, rank};
use samepatient::{
    Column, ColumnPlan, DedupeOptions, Frame, Model, Progress, ReadOptions, Record, Result, Scorer, TextColumn, fhir,
};
use serde_json::{Value, json};

#[test]
fn every_fixture_passes() {
    let (mut cases, mut failures) = (0, Vec::new());
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "json") {
            for case in serde_json::from_slice::<Vec<Value>>(&fs::read(&path).unwrap()).unwrap() {
                cases += 1;
                let file = path.file_name().unwrap().display();
                failures.extend(find_failure(&case).map(|found| format!("{file}: {} gave {found}", case["name"])));
            }
        }
    }
    assert!(cases > 0, "no fixtures were found");
    assert!(failures.is_empty(), "{} of {cases} cases failed:\n{}", failures.len(), failures.join("\n"));
}

fn find_failure(case: &Value) -> Option<Value> {
    let (found, passed) = match run(text(&case["operation"]), &case["input"]) {
        Ok(found) => {
            let tolerance = case["tolerance"].as_f64().unwrap_or(1e-9);
            let is_exact = case["operation"] != "normalize" || found == case["output"];
            let passed = is_exact && case.get("output").is_some_and(|output| matches(output, &found, tolerance));
            (found, passed)
        }
        Err(error) => {
            let found = json!(error);
            let passed =
                found["kind"] == case["error"] && case.get("error_field").is_none_or(|field| *field == found["field"]);
            (found, passed)
        }
    };
    (!passed).then_some(found)
}

fn matches(expected: &Value, found: &Value, tolerance: f64) -> bool {
    match expected {
        Value::Object(keys) => match keys.get("one_of").and_then(Value::as_array) {
            Some(choices) => choices.iter().any(|choice| matches(choice, found, tolerance)),
            None => found.is_object() && keys.iter().all(|(key, value)| matches(value, &found[key], tolerance)),
        },
        Value::Array(items) => found.as_array().is_some_and(|found| {
            items.len() == found.len() && items.iter().zip(found).all(|(item, found)| matches(item, found, tolerance))
        }),
        Value::Number(number) => number.as_f64().zip(found.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= tolerance),
        _ => expected == found,
    }
}

fn run(operation: &str, input: &Value) -> Result<Value> {
    let options = json!({"columns": input["columns"], "extra": input["extra"], "date_order": input["date_order"],
        "date_epoch": input["date_epoch"], "name_order": input["name_order"]});
    let options = ReadOptions::from_json(&options)?;
    let order = options.date_order;
    let record = |name| Record::from_json(&input[name], &options);
    let model = match &input["model"] {
        Value::Null => None,
        Value::String(preset) => Some(Scorer::new(Model::preset(preset)?)?),
        document => Some(Scorer::new(Model::from_json(&document.to_string())?)?),
    };
    let scorer = model.clone().unwrap_or_default();
    let dedupe = || {
        let job = DedupeOptions { model, ..DedupeOptions::default() };
        samepatient::dedupe(&frame(&input["records"], &options)?, &job, &Progress::default())
    };
    Ok(match operation {
        "normalize" => json!(samepatient::normalize(&record("record")?, order)),
        "match_key" => json!(samepatient::match_key(&record("record")?, order)),
        "hash_key" => json!(samepatient::hash_key(text(&input["key"]), text(&input["secret"]).as_bytes())?),
        "blocking_keys" => json!(scorer.blocking_keys(&record("record")?, order)),
        "compare" => json!(scorer.compare(&record("a")?, &record("b")?, order)),
        "model" => json!({"fingerprint": scorer.fingerprint()}),
        "dedupe" => {
            let result = dedupe()?;
            let first_row = |patient| result.patients.iter().position(|other| other == patient);
            json!({"patients": result.patients.iter().map(first_row).collect::<Vec<_>>(), "reviews": result.review.len()})
        }
        "u_probability" => {
            let counts = input["counts"].as_object().expect("counts are an object").iter();
            let counts: Vec<_> = counts.map(|(value, count)| (&**value, count.as_f64().unwrap_or(f64::NAN))).collect();
            let mut options = input.as_object().cloned().unwrap_or_default();
            options.remove("counts");
            json!(u_probability(&counts, &serde_json::from_value(options.into()).expect("known options"))?)
        }
        "estimate" => json!(estimate(&frame(&input["records"], &options)?, Some(&scorer))?.0),
        "evaluate" => {
            let people = column(input["records"].as_array().expect("records are a list"), text(&input["truth"]));
            json!(evaluate(&dedupe()?, Truth::People(&people), &Goals::default(), &Progress::default())?)
        }
        "fhir_read" => json!(fhir::read_patients(&input["resource"], TIME)?),
        "fhir_write" => parse_json(&fhir::write_patient(&record("record")?, order)),
        "fhir_exchange" => fhir_exchange(input)?,
        "roster" | "rank" => check_roster(operation, input, &options, scorer)?,
        _ => panic!("no such operation: {operation}"),
    })
}

/// 2026-09-21. The bindings use their clock, so no fixture has a period that ends between then and 2100.
const TIME: i64 = 1_790_000_000_000;

fn fhir_exchange(input: &Value) -> Result<Value> {
    let (mut registry, context) = (Registry::default(), Context { actor: "fixture".into(), time: TIME });
    let change = serde_json::from_value(input["settings"].clone()).expect("the fixture is well formed");
    registry.execute(&context, Command::Configure { change, reason: String::new() })?;
    let answers = input["requests"].as_array().expect("the fixture is well formed").iter().map(|request| {
        let (identifier, source) = (request["identifier"].as_str().unwrap_or_default(), request["source"].as_str());
        let (body, base) = (|name: &str| request[name].to_string().into_bytes(), "https://mpi.example.org/fhir");
        let targets: Vec<String> = serde_json::from_value(request["target_systems"].clone()).unwrap_or_default();
        let request_context = fhir::RequestContext { base, time: TIME };
        let answer = match text(&request["call"]) {
            "feed" => fhir::feed_patient(&mut registry, &context, identifier, &body("patient"), source, base),
            "remove" => fhir::remove_patient(&mut registry, &context, identifier, source),
            "match" => fhir::match_patient(&registry, &body("request"), false, request_context),
            "pix" => fhir::query_pix(&registry, identifier, &targets, request_context),
            "search" => {
                let parameters: Vec<_> =
                    serde_json::from_value(request["parameters"].clone()).expect("a list of pairs");
                fhir::search_patients(&registry, &parameters, None, request_context)
            }
            "hl7" => {
                let message = text(&request["message"]).as_bytes();
                return json!(samepatient::hl7v2::apply_message(&mut registry, &context, message, source));
            }
            call => panic!("no such call: {call}"),
        };
        json!({"status": answer.status, "resource": parse_json(&answer.body)})
    });
    Ok(answers.collect())
}

fn parse_json(json: &str) -> Value {
    serde_json::from_str(json).expect("the fixture is well formed")
}

fn check_roster(operation: &str, input: &Value, options: &ReadOptions, scorer: Scorer) -> Result<Value> {
    let entry = |json: &Value| {
        let keys: Vec<&str> = json.as_object().expect("a record is an object").keys().map(|key| &**key).collect();
        Record::from_json(json, &get_record_options(options, &scorer, &keys))
    };
    let key = |id: &str| RosterKey { id: id.to_owned(), source: None };
    let limit = input["limit"].as_u64().map(|limit| limit as usize);
    let check = CheckOptions { limit, exclude: input["exclude"].as_str().map(key), ..Default::default() };
    let frame = frame(&input["records"], options)?;
    let patients = column(input["records"].as_array().expect("records are a list"), PATIENT_COLUMN);
    if operation == "rank" {
        return Ok(json!(rank(&entry(&input["record"])?, &frame, Some(&patients), scorer.clone(), &check)?));
    }
    let mut roster = Roster::from_frame(frame, Some(&patients), scorer.clone())?;
    for change in input["changes"].as_array().into_iter().flatten() {
        match text(&change[0]) {
            "add" => drop(roster.add(&entry(&change[1])?)?),
            "update" => roster.update(&entry(&change[1])?)?,
            _ => roster.remove(&key(text(&change[1])))?,
        }
    }
    if let Some(identifiers) = input["reload"]["identifiers"].as_bool() {
        roster = Roster::load(&roster.save(identifiers))?;
    }
    Ok(json!(roster.check(&entry(&input["record"])?, &check)?))
}

/// Reads rows as a binding reads a table: by their column names.
fn frame(records: &Value, options: &ReadOptions) -> Result<Frame<'static>> {
    let rows = records.as_array().expect("records are a list");
    let mut headers: Vec<&str> =
        rows.iter().filter_map(Value::as_object).flat_map(|row| row.keys()).map(|key| &**key).collect();
    headers.sort_unstable();
    headers.dedup();
    let planned = if rows.is_empty() { Vec::new() } else { ColumnPlan::new(&headers, options)?.columns };
    let columns = planned.into_iter().map(|planned| {
        let cells = Box::new(column(rows, &planned.name));
        Column { name: planned.name, role: planned.role, cells }
    });
    Frame::from_columns(rows.len(), columns.collect(), options)
}

fn column(rows: &[Value], name: &str) -> TextColumn {
    let cell = |row: &Value| match &row[name] {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    rows.iter().map(cell).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().expect("the fixture has text here")
}
