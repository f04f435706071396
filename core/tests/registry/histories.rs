//! Runs the histories in `fixtures/registry/`, as the Python and JavaScript suites do. Its README gives the format.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use samepatient::registry::{Command, Context, Key, QueueQuery, Receipt, Registry};
use samepatient::{Field, Frame, Grade, Model, Progress, Record, Result, Scorer};
use serde_json::{Value, from_value, json};

use crate::support::describe_registry;

/// 1 January 2026.
const START_TIME: i64 = 1_767_225_600_000;

pub fn get_fixture_directory() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../fixtures/registry")
}

fn get_text(value: &Value) -> &str {
    value.as_str().expect("the fixture has text here")
}

fn parse_key(name: &str) -> Key {
    let (source, id) = name.split_once('/').expect("a key is source/id");
    Key { source: source.into(), id: id.into() }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[derive(Default)]
struct Run {
    registry: Registry,
    people: Value,
    events: HashMap<String, Option<u32>>,
    first_ids: HashMap<String, String>,
}

impl Run {
    fn record(&self, name: &str, person: &Value) -> Record {
        let mut record: Record = from_value(self.people[get_text(person)].clone()).expect("a person");
        record.push(Field::Source, &parse_key(name).source);
        record.push(Field::Id, &parse_key(name).id);
        record
    }

    fn command(&mut self, step: &Value, time: i64) -> Result<Option<Receipt>> {
        let (context, reason) = (Context { actor: "steward".into(), time }, String::from("checked"));
        let keys = || step["records"].as_array().into_iter().flatten().map(|name| parse_key(get_text(name)));
        let plain = |command: Value| from_value(command).expect("a command");
        let command = match get_text(&step["do"]) {
            "feed" => {
                Command::Feed { record: self.record(get_text(&step["record"]), &step["person"]), date_order: None }
            }
            "remove" => Command::Remove { key: parse_key(get_text(&step["record"])), reason },
            "replace" => Command::Replace {
                key: parse_key(get_text(&step["record"])),
                successor: get_text(&step["successor"]).into(),
                reason,
            },
            "rename" => Command::Rename {
                key: parse_key(get_text(&step["record"])),
                new_id: get_text(&step["successor"]).into(),
                reason,
            },
            "erase" => Command::ErasePatient {
                patient_id: self.registry.patient_of(&parse_key(get_text(&step["record"])))?,
                reason,
            },
            "decide" => {
                let query = QueueQuery { conflict: step["kind"].as_str().map(Into::into), ..QueueQuery::default() };
                let decisions = json!([{"entry": self.registry.ranked_entries(&query)?[0], "same": step["same"]}]);
                plain(json!({"decide": {"decisions": decisions, "skip_settled": false, "reason": reason}}))
            }
            "merge" => {
                let patients = keys().map(|key| self.registry.patient_of(&key)).collect::<Result<Vec<_>>>()?;
                plain(json!({"merge": {"patients": patients, "reason": reason}}))
            }
            "split" => Command::Split { records: keys().collect(), revision: None, reason },
            "undo" => {
                Command::Undo { event: self.events[get_text(&step["step"])].expect("an event"), as_of: None, reason }
            }
            "accept_certain" => Command::AcceptCertain { entries: None, reason },
            "configure" => plain(json!({"configure": {"change": step["change"], "reason": reason}})),
            "set_model" => Command::SetModel { model: Scorer::new(Model::preset(get_text(&step["preset"]))?)?, reason },
            "load" => {
                let rows: Vec<_> = entries(&step["rows"]).map(|(name, person)| self.record(name, person)).collect();
                let options = from_value::<Option<_>>(step["options"].clone()).expect("options").unwrap_or_default();
                self.registry.load(&context, Frame::from_records(&rows, None), &options, &Progress::default())?;
                return Ok(None);
            }
            other => panic!("no such command: {other}"),
        };
        self.registry.execute(&context, command).map(Some)
    }

    /// The step, with what was seen in place of what it expects.
    fn observe(&mut self, step: &Value, time: i64) -> Result<Value> {
        let (result, mut seen) = (self.command(step, time), step.clone());
        let mut patients: HashMap<String, Vec<String>> = HashMap::new();
        for (key, patient) in self.registry.crosswalk() {
            let name = format!("{}/{}", key.source, key.id);
            self.first_ids.entry(name.clone()).or_insert(patient.clone());
            patients.entry(patient).or_default().push(name);
        }
        let sorted = |mut items: Vec<String>| {
            items.sort();
            items
        };
        let queue = self.registry.queue(&QueueQuery::default())?.entries.into_iter().map(|review| {
            let certain = (review.result.grade == Grade::Certain).then_some(json!("certain"));
            let words = [json!(review.kind)]
                .into_iter()
                .chain(certain)
                .chain(review.result.conflicts.iter().map(|it| json!(it)));
            Vec::from_iter(words.map(|word| get_text(&word).to_owned())).join(" ")
        });
        let receipt = result.as_ref().ok().and_then(Option::as_ref);
        let found = json!({
            "outcome": receipt.map(|receipt| receipt.outcome),
            "patients": sorted(patients.into_values().map(|names| sorted(names).join(" ")).collect()),
            "queue": sorted(queue.collect()),
        });
        entries(&found)
            .filter(|(name, _)| step.get(name).is_some())
            .for_each(|(name, value)| seen[name] = value.clone());
        if result.is_err() || step.get("error").is_some() {
            seen["error"] = json!(result.as_ref().err().map(|error| error.kind));
        }
        for (name, values) in entries(&step["golden"]) {
            let golden = json!(self.registry.patient(&self.registry.patient_of(&parse_key(name))?)?.golden);
            entries(values).for_each(|(field, _)| seen["golden"][name][field] = golden[field].clone());
        }
        for (name, first) in entries(&step["has_first_id_of"]) {
            if self.registry.patient_of(&parse_key(name))? != self.first_ids[get_text(first)] {
                seen["has_first_id_of"][name] = json!("another");
            }
        }
        self.events
            .extend(step["as"].as_str().map(|name| (name.to_owned(), receipt.and_then(|receipt| receipt.event))));
        Ok(seen)
    }
}

#[test]
fn every_history_gives_the_expected_results_and_replays() {
    let (mut count, mut failures) = (0, Vec::new());
    let paths = fs::read_dir(get_fixture_directory()).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")) {
        let file: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
        for (name, steps) in entries(&file["histories"]) {
            count += 1;
            let mut run = Run { people: file["people"].clone(), ..Run::default() };
            failures.extend((0..).zip(steps.as_array().unwrap()).find_map(|(number, step)| {
                let seen = run.observe(step, START_TIME + number * 1000).unwrap();
                (seen != *step).then(|| format!("{name}, step {number}:\n  expected {step}\n  saw      {seen}"))
            }));
            let mut replayed = Registry::default();
            replayed.apply(run.registry.snapshot().to_vec()).unwrap();
            assert_eq!(describe_registry(&replayed), describe_registry(&run.registry), "{name}");
        }
    }
    assert!(count > 0 && failures.is_empty(), "{}", failures.join("\n"));
}
