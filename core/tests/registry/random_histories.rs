//! Random histories, checked after every command against a plain model of what must be true.

use std::collections::{BTreeMap, BTreeSet};

use samepatient::registry::{
    Action, AuditQuery, Command, Context, Decision, Key, LoadOptions, Outcome, QueueQuery, Receipt, Registry, Review,
    ReviewKind, SettingsChange,
};
use samepatient::{ErrorKind, Frame, Model, Progress, Scorer};

use crate::support::{PEOPLE, Random, create_visit, describe_patients, describe_patients_and_queue, describe_registry};

const SOURCES: [&str; 3] = ["clinic", "lab", "census"];
const MASTER: &str = "census";
const IDS: usize = 7;

type Name = (String, String);

fn name(key: &Key) -> Name {
    (key.source.clone(), key.id.clone())
}

fn key((source, id): &Name) -> Key {
    Key { source: source.clone(), id: id.clone() }
}

#[derive(Default)]
struct Expected {
    live: BTreeSet<Name>,
    /// Pairs of records that a person held apart, by the event that did.
    apart: BTreeMap<u32, Vec<(Name, Name)>>,
    replaced: BTreeMap<u32, Name>,
    /// What a downstream system knows from `changes` alone.
    downstream: BTreeMap<Name, String>,
    last_change: Option<u32>,
    log: Vec<u8>,
    /// The record that each id was issued for.
    anchors: BTreeMap<String, Name>,
    /// Every pair of records that has shared a patient.
    ever_joined: BTreeSet<(Name, Name)>,
    /// The records that were once removed or replaced, and so may have shared a patient unobserved.
    ever_retired: BTreeSet<Name>,
}

struct History {
    random: Random,
    registry: Registry,
    replica: Registry,
    expected: Expected,
    time: i64,
    outcomes: BTreeSet<String>,
}

impl History {
    fn new(seed: u64) -> Self {
        let (registry, replica, expected, outcomes) = Default::default();
        let mut history = Self { random: Random(seed << 32), registry, replica, expected, time: 0, outcomes };
        let change = SettingsChange {
            auto_link: Some(seed.is_multiple_of(2)),
            authoritative: seed.is_multiple_of(3).then(|| vec!["state-id".into()]),
            master_sources: seed.is_multiple_of(5).then(|| vec![MASTER.into()]),
            ..SettingsChange::default()
        };
        history.run(Command::Configure { change, reason: String::new() });
        if history.random.one_in(2) {
            history.load();
        }
        history
    }

    fn context(&mut self) -> Context {
        self.time += 1000;
        Context { actor: "steward".into(), time: self.time }
    }

    /// A refusal must be a reasoned one, and must leave no trace.
    fn run(&mut self, command: Command) -> Option<Receipt> {
        let (context, position) = (self.context(), self.registry.position());
        let result = self.registry.execute(&context, command);
        if let Err(error) = &result {
            assert!(
                [ErrorKind::Conflict, ErrorKind::NotFound, ErrorKind::InvalidInput].contains(&error.kind),
                "{error}"
            );
            assert_eq!(self.registry.position(), position);
        }
        result.ok().filter(|receipt| receipt.outcome != Outcome::Unchanged)
    }

    fn pick_live_record(&mut self) -> Option<Name> {
        self.random.pick(&Vec::from_iter(self.expected.live.clone()))
    }

    fn get_patient_id(&self, record: &Name) -> String {
        self.registry.patient_of(&key(record)).expect("a live record has a patient")
    }

    fn members(&self, record: &Name) -> Vec<Name> {
        self.expected
            .live
            .iter()
            .filter(|other| self.get_patient_id(other) == self.get_patient_id(record))
            .cloned()
            .collect()
    }

    /// A key is nearly always about the same person; when it is not, that is an overlay.
    fn record(&mut self, source: usize, id: usize) -> samepatient::Record {
        let person =
            if self.random.one_in(10) { self.random.below(PEOPLE.len()) } else { (source + id / 2 * 2) % PEOPLE.len() };
        create_visit(&mut self.random, person, SOURCES[source], &id.to_string())
    }

    fn feed(&mut self) {
        let (source, id) = (self.random.below(SOURCES.len()), self.random.below(IDS));
        let record = self.record(source, id);
        if self.run(Command::Feed { record: record.clone(), date_order: None }).is_some() {
            self.expected.live.insert((SOURCES[source].into(), id.to_string()));
            assert_eq!(self.run(Command::Feed { record, date_order: None }), None, "the same content twice is a no-op");
        }
    }

    fn load(&mut self) {
        let keys: Vec<_> = (0..SOURCES.len() * IDS).filter(|_| self.random.one_in(2)).collect();
        let records: Vec<_> = keys.iter().map(|key| self.record(key / IDS, key % IDS)).collect();
        let (context, position) = (self.context(), self.registry.position());
        let mut load = |dry_run| {
            let options = LoadOptions { dry_run: Some(dry_run), max_change: Some(1.0), ..LoadOptions::default() };
            let frame = Frame::from_records(&records, None);
            let report = self.registry.load(&context, frame, &options, &Progress::default()).expect("a load");
            assert!(!dry_run || self.registry.position() == position);
            report.crosswalk
        };
        let (predicted, loaded) = (load(true), load(false));
        assert_eq!(serde_json::json!(predicted), serde_json::json!(loaded), "a dry run shows what the load does");
        let stored = loaded.into_iter().map(|row| (row.source, row.id));
        self.expected.live.extend(stored.filter(|record| !self.expected.replaced.values().any(|gone| gone == record)));
    }

    fn decide(&mut self) -> Option<()> {
        let entry = self.random.pick(&self.registry.ranked_entries(&QueueQuery::default()).ok()?)?;
        let review = self.registry.queue_entry(entry).ok()?;
        let (same, before) = (self.random.one_in(2), describe_patients_and_queue(&self.registry));
        let decisions = vec![Decision { entry, same, revision: Some(review.revision) }];
        let event = self.run(Command::Decide { decisions, skip_settled: false, reason: String::new() })?.event?;
        let pair = ((review.left.source, review.left.id), (review.right.source, review.right.id));
        self.outcomes.insert(format!("{:?} {same}", review.kind));
        if review.kind != ReviewKind::Overlay {
            assert_eq!(self.get_patient_id(&pair.0) == self.get_patient_id(&pair.1), same);
            self.expected.apart.extend((!same).then_some((event, vec![pair])));
        } else if !same {
            // The record is now another person, so its ids stay with the earlier one.
            self.expected.anchors.retain(|_, anchor| *anchor != pair.0);
        }
        self.maybe_undo(event, &before);
        Some(())
    }

    fn decide_several(&mut self) -> Option<()> {
        let mut reviews = self.registry.queue(&QueueQuery::default()).ok()?.entries;
        reviews.retain(|review| review.kind == ReviewKind::Match && self.random.one_in(3));
        let before = describe_patients_and_queue(&self.registry);
        let decide = |review: &Review| Decision { entry: review.entry, same: self.random.one_in(2), revision: None };
        let decisions = reviews.iter().map(decide).collect();
        let event = self.run(Command::Decide { decisions, skip_settled: true, reason: String::new() })?.event?;
        self.maybe_undo(event, &before);
        Some(())
    }

    fn merge(&mut self) -> Option<()> {
        let (first, second, before) =
            (self.pick_live_record()?, self.pick_live_record()?, describe_patients_and_queue(&self.registry));
        let ids = [self.get_patient_id(&first), self.get_patient_id(&second)];
        let receipt =
            self.run(Command::Merge { patients: ids.clone(), revisions: None, reason: "same chart".into() })?;
        for id in ids {
            assert_eq!(
                Some(self.registry.patient(&id).expect("a merged-away id resolves").patient_id),
                receipt.patient_id
            );
        }
        self.maybe_undo(receipt.event?, &before);
        Some(())
    }

    fn split(&mut self) -> Option<()> {
        let (record, before) = (self.pick_live_record()?, describe_patients_and_queue(&self.registry));
        let (leaving, staying): (Vec<_>, Vec<_>) =
            self.members(&record).into_iter().partition(|_| self.random.one_in(2));
        let event = self
            .run(Command::Split {
                records: leaving.iter().map(key).collect(),
                revision: None,
                reason: "two people".into(),
            })?
            .event?;
        let pairs = leaving.iter().flat_map(|left| staying.iter().map(move |right| (left.clone(), right.clone())));
        self.expected.apart.insert(event, pairs.collect());
        self.maybe_undo(event, &before);
        Some(())
    }

    fn replace(&mut self) -> Option<()> {
        let (old, new, before) =
            (self.pick_live_record()?, self.pick_live_record()?, describe_patients_and_queue(&self.registry));
        let links = |history: &Self| {
            history
                .registry
                .changes(None)
                .map_or(0, |changes| changes.iter().map(|change| change.event).collect::<BTreeSet<_>>().len())
        };
        let earlier = links(self);
        let event =
            self.run(Command::Replace { key: key(&old), successor: new.1.clone(), reason: String::new() })?.event?;
        self.expected.live.remove(&old);
        self.expected.ever_retired.insert(old.clone());
        self.expected.replaced.insert(event, old.clone());
        assert_eq!(self.get_patient_id(&old), self.get_patient_id(&(old.0.clone(), new.1)));
        // Matching the result afresh may link it to others, and those links are events of their own.
        if links(self) == earlier {
            self.maybe_undo(event, &before);
        }
        Some(())
    }

    fn accept(&mut self) -> Option<()> {
        let before = describe_patients_and_queue(&self.registry);
        let event = self.run(Command::AcceptCertain { entries: None, reason: String::new() })?.event?;
        self.maybe_undo(event, &before);
        Some(())
    }

    fn maybe_undo(&mut self, event: u32, before: &serde_json::Value) {
        if self.random.one_in(3) {
            self.check();
            self.undo(event).expect("what was just done can be undone");
            assert_eq!(
                &describe_patients_and_queue(&self.registry),
                before,
                "an undo restores patients and queue exactly"
            );
        }
    }

    fn undo(&mut self, event: u32) -> Option<()> {
        self.run(Command::Undo { event, as_of: None, reason: String::new() })?;
        self.expected.apart.remove(&event);
        let is_observed = |record: &Name| !self.expected.ever_retired.contains(record);
        for pair in self.list_joined_pairs().iter().filter(|(left, right)| is_observed(left) && is_observed(right)) {
            assert!(self.expected.ever_joined.contains(pair), "undo of event {event} joined {pair:?}");
        }
        // Undoing the merge that a replacement made undoes the replacement.
        let is_undone = |event: u32| self.registry.audit_event(event).is_ok_and(|line| line.undone_by.is_some());
        for event in Vec::from_iter(self.expected.replaced.keys().copied().filter(|&event| is_undone(event))) {
            self.expected.live.extend(self.expected.replaced.remove(&event));
        }
        Some(())
    }

    fn list_joined_pairs(&self) -> Vec<(Name, Name)> {
        let rows = Vec::from_iter(self.registry.crosswalk().map(|(key, patient)| (name(&key), patient)));
        let pairs = rows.iter().flat_map(|left| rows.iter().map(move |right| (left, right)));
        pairs
            .filter(|(left, right)| left.0 < right.0 && left.1 == right.1)
            .map(|(a, b)| (a.0.clone(), b.0.clone()))
            .collect()
    }

    fn erase(&mut self) -> Option<()> {
        let record = self.pick_live_record()?;
        let (patient_id, position) = (self.get_patient_id(&record), self.registry.position());
        let command = || Command::ErasePatient { patient_id: patient_id.clone(), reason: "request".into() };
        self.run(command()).expect("a patient can be erased");
        self.registry.rewind(position).expect("an erasure can be rolled back");
        assert!(self.registry.snapshot() == self.expected.log);
        self.run(command())?;

        let is_stored = |record: &Name| self.registry.versions(&key(record)).is_ok();
        let Expected { live, apart, replaced, downstream, anchors, log, .. } = &mut self.expected;
        assert!(!is_stored(&record));
        live.retain(is_stored);
        apart.values_mut().for_each(|pairs| pairs.retain(|(left, right)| is_stored(left) && is_stored(right)));
        replaced.retain(|_, record| is_stored(record));
        downstream.retain(|record, _| is_stored(record));
        anchors.retain(|_, record| is_stored(record));
        *log = self.registry.snapshot()[..position].to_vec();
        Some(())
    }

    fn step(&mut self) -> Option<()> {
        match self.random.below(41) {
            0..=16 => self.feed(),
            17..=22 => self.decide()?,
            23 => self.decide_several()?,
            24..=26 => self.merge()?,
            27..=29 => self.split()?,
            30..=33 => {
                let lines = self.registry.audit(&AuditQuery::default()).ok()?;
                let event = self
                    .random
                    .pick(&Vec::from_iter(lines.iter().filter(|line| line.undoable).map(|line| line.event)))?;
                self.undo(event)?;
            }
            34 | 35 => {
                let record = self.pick_live_record()?;
                self.run(Command::Remove { key: key(&record), reason: String::new() })
                    .expect("a live record can be removed");
                self.expected.live.remove(&record);
                self.expected.ever_retired.insert(record.clone());
                assert_eq!(
                    self.registry.patient_of(&key(&record)).map_err(|error| error.kind),
                    Err(ErrorKind::NotFound)
                );
            }
            36 => self.replace()?,
            37 => self.accept()?,
            38 => self.load(),
            39 => self.erase()?,
            _ => {
                let model = if self.random.one_in(2) { Model::preset("graded").ok()? } else { Model::default() };
                let before = describe_patients(&self.registry);
                self.run(Command::SetModel { model: Scorer::new(model).ok()?, reason: String::new() });
                assert_eq!(describe_patients(&self.registry), before, "a new model moves no record");
            }
        }
        Some(())
    }

    fn check(&mut self) {
        let crosswalk: BTreeMap<_, _> = self.registry.crosswalk().map(|(key, patient)| (name(&key), patient)).collect();
        assert!(crosswalk.keys().eq(&self.expected.live));
        self.check_patients(&crosswalk);
        self.check_queue();
        self.check_anchors(&crosswalk);
        self.expected.ever_joined.extend(self.list_joined_pairs());

        for (left, right) in self.expected.apart.values().flatten() {
            assert!(
                crosswalk.get(left).is_none_or(|patient| Some(patient) != crosswalk.get(right)),
                "held apart: {left:?} {right:?}"
            );
        }

        let Expected { downstream, last_change, log, .. } = &mut self.expected;
        for change in self.registry.changes(*last_change).expect("changes") {
            downstream.insert(name(&change.record), change.new_patient_id);
            *last_change = Some(change.event);
        }
        for (record, patient) in crosswalk {
            assert_eq!(*downstream.entry(record).or_insert(patient.clone()), patient, "an id changed unrecorded");
        }

        assert!(self.registry.snapshot().starts_with(log), "the log only grows");
        self.replica.apply(self.registry.events_since(log.len()).to_vec()).expect("events replay");
        *log = self.registry.snapshot().to_vec();
        assert!(self.replica.snapshot() == log, "a replica erases what the original did");
    }

    /// An id leads to the patient of the record that it was issued for.
    fn check_anchors(&mut self, crosswalk: &BTreeMap<Name, String>) {
        for (record, id) in crosswalk.iter().filter(|(record, _)| !self.expected.downstream.contains_key(record)) {
            let history = self.registry.audit(&AuditQuery { patient_id: Some(id.clone()), ..AuditQuery::default() });
            if history.expect("a history").iter().all(|line| !matches!(line.action, Action::Linked | Action::Merged)) {
                self.expected.anchors.insert(id.clone(), record.clone());
            }
        }
        for (id, anchor) in &self.expected.anchors {
            if let Some(expected) = crosswalk.get(anchor) {
                assert_eq!(&self.registry.patient(id).expect("an id resolves").patient_id, expected, "{anchor:?}");
            }
        }
    }

    /// Every live record is in exactly one patient.
    fn check_patients(&self, crosswalk: &BTreeMap<Name, String>) {
        let (ids, mut listed): (BTreeSet<_>, Vec<_>) = (crosswalk.values().collect(), Vec::new());
        for &id in &ids {
            let patient = self.registry.patient(id).expect("a patient");
            assert_eq!(&patient.patient_id, id);
            for former in &patient.former_ids {
                assert!(self.registry.patient(former).map_or(true, |patient| &patient.patient_id == id));
            }
            listed.extend(patient.records.into_iter().map(|record| ((record.source, record.id), id.clone())));
        }
        listed.sort();
        assert_eq!(listed, Vec::from_iter(crosswalk.clone()));
        let figures = self.registry.figures(self.time);
        assert_eq!((figures.records as usize, figures.patients as usize), (crosswalk.len(), ids.len()));
    }

    /// Entries are about live records, and two patients have at most one.
    fn check_queue(&self) {
        let mut subjects = BTreeSet::new();
        for review in self.registry.queue(&QueueQuery::default()).expect("a queue").entries {
            let (left, right) = (review.left, review.right);
            let is_within = matches!(review.kind, ReviewKind::Overlay | ReviewKind::DoubtedLink);
            assert_eq!(left.patient_id == right.patient_id, is_within, "{:?}", review.kind);
            let subject = match is_within {
                true => BTreeSet::from([format!("{:?} {} {}", review.kind, left.source, left.id)]),
                false => BTreeSet::from([left.patient_id, right.patient_id]),
            };
            assert!(subjects.insert(subject));
            assert!(
                [(left.source, left.id), (right.source, right.id)]
                    .iter()
                    .all(|record| self.expected.live.contains(record))
            );
        }
    }
}

pub fn create_random_registry(seed: u64, steps: usize) -> (Registry, BTreeSet<String>) {
    let mut history = History::new(seed);
    history.check();
    for _ in 0..steps {
        history.step();
        history.check();
    }
    let mut reopened = Registry::default();
    reopened.apply(history.registry.snapshot().to_vec()).expect("a snapshot opens");
    let live = describe_registry(&history.registry);
    assert_eq!(describe_registry(&history.replica), live);
    assert_eq!(describe_registry(&reopened), live);
    (history.registry, history.outcomes)
}

/// `HISTORIES=5000 cargo test random_histories` runs more.
#[test]
fn random_histories_keep_every_invariant() {
    let count = std::env::var("HISTORIES").map_or(24, |count| count.parse().unwrap());
    let mut outcomes = BTreeSet::new();
    for seed in 0..count {
        println!("seed {seed}");
        outcomes.extend(create_random_registry(seed, 120).1);
    }
    for kind in ["Match", "Ambiguous", "Overlay", "DoubtedLink", "Undone"] {
        assert!(
            outcomes.contains(&format!("{kind} true")) && outcomes.contains(&format!("{kind} false")),
            "{outcomes:?}"
        );
    }
}
