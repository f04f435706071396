//! The distributed steps, run on a simulated cluster, give exactly what `dedupe` gives.
#![cfg(feature = "shard")]
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};

use samepatient::dedupe::shard::{Job, Kind, Message, OptionColumns, Step, count_dates};
use samepatient::normalize::OrderVotes;
use samepatient::util::hash::combine;
use samepatient::{Cells, DedupeOptions, Field, Frame, Link, Model, Progress, Record, Scorer, TextColumn, dedupe};
use serde_json::{Value, json};

/// Few names, dates and homes, so that blocks overflow, rows repeat and groups form long chains.
fn generate_records(seed: u64, rows: u64, with_ids: bool) -> Vec<Record> {
    const GIVEN: [&str; 9] =
        ["Ana", "Anna", "Mary Ann", "Maryann", "Jayden", "Kayden", "Bob", "Robert J.", "Baby Girl"];
    const FAMILY: [&str; 7] = ["Smith", "Smyth", "De La Cruz", "Delacruz", "Okafor", "Pruitt Jr", "Pruitt Sr"];
    let record = |row: u64| {
        let person = combine(combine(seed, row), 0) % (rows / 3);
        let draw = |of: u64, salt: u64, choices: u64| combine(combine(combine(seed, of), salt), 1) % choices;
        let has_error = |salt: u64| draw(row, 100 + salt, 12) == 0;
        let pick = |salt: u64, choices: u64| draw(if has_error(salt) { row + rows } else { person }, salt, choices);
        let source = ["clinic", "lab"][draw(row, 1, 2) as usize];
        // Only a few dates show each source's order, so no one part of the frame could tell it.
        let (day, month, year) = (if pick(2, 60) == 0 { 25 } else { 3 }, 1 + pick(3, 2), 1980 + pick(4, 3));
        let date = if source == "lab" { format!("{day}/{month}/{year}") } else { format!("{month}/{day}/{year}") };
        let cells = [
            (Field::Id, if with_ids && !has_error(5) { row.to_string() } else { String::new() }),
            (Field::Source, source.to_owned()),
            (Field::Mrn, format!("58{}", if has_error(6) { person } else { rows + row })),
            (Field::Given, GIVEN[pick(7, 9) as usize].to_owned()),
            (Field::Family, FAMILY[pick(8, 7) as usize].to_owned()),
            (Field::BirthDate, if has_error(9) { String::new() } else { date }),
            (
                Field::Street,
                if has_error(10) { String::new() } else { format!("{} Larkspur Ave", 1 + pick(11, rows / 4)) },
            ),
            (
                Field::Phone,
                if has_error(12) { "617-402-7718".into() } else { format!("978-311-{:04}", pick(13, rows)) },
            ),
            (Field::PostalCode, format!("0213{}", pick(14, 2))),
        ];
        cells.iter().map(|(field, text)| (*field, text.as_str())).collect()
    };
    (0..rows).map(record).collect()
}

struct Cluster {
    job: Job,
    machines: u64,
}

impl Cluster {
    fn run(&self, step: Step, mut messages: Vec<Message>) -> Vec<Message> {
        let machine = |message: &Message| combine(message.key as u64, step as u64) % self.machines;
        messages.sort_by_key(|message| (machine(message), message.key, combine(message.other as u64, self.machines)));
        let shares = messages.chunk_by(|a, b| machine(a) == machine(b));
        shares.flat_map(|share| self.job.run(step, share).unwrap()).collect()
    }
}

fn filter_kind(messages: &[Message], kind: Kind) -> Vec<Message> {
    messages.iter().filter(|message| message.kind == kind).cloned().collect()
}

fn with_totals(messages: &[Message], kind: Kind) -> Vec<Message> {
    let (counts, mut sums) = (filter_kind(messages, Kind::Counts), BTreeMap::new());
    counts.iter().for_each(|count| *sums.entry(count.key).or_insert(0) += count.amount);
    let total = |count: Message| Message {
        kind: Kind::Total,
        key: count.other,
        other: count.key,
        amount: sums[&count.key],
        ..count
    };
    let (holders, mut masks) = (filter_kind(messages, Kind::Holders), BTreeMap::new());
    holders.iter().for_each(|term| *masks.entry(term.key).or_insert(0) |= term.amount);
    let to_answer = |term: Message| Message {
        kind: Kind::AllHolders,
        key: term.other,
        other: term.key,
        amount: masks[&term.key],
        ..term
    };
    let all_holders = holders.into_iter().filter(|term| term.amount != masks[&term.key]).map(to_answer);
    counts
        .into_iter()
        .map(total)
        .filter(|total| total.amount > 1)
        .chain(all_holders)
        .chain(filter_kind(messages, kind))
        .collect()
}

fn run_distributed(records: &[Record], scorer: &Scorer, options: &DedupeOptions, machines: u64) -> Vec<Message> {
    let mut cluster = Cluster { job: Job { scorer: scorer.clone(), population: 0, salt: None }, machines };
    let size = records.len().div_ceil(machines as usize);
    let parts: Vec<Frame<'_>> = records.chunks(size).map(|part| Frame::from_records(part, None)).collect();
    let mut dates: BTreeMap<String, OrderVotes> = BTreeMap::new();
    for (source, votes) in parts.iter().flat_map(count_dates) {
        let sum = dates.entry(source).or_default();
        (sum.month_first, sum.day_first) = (sum.month_first + votes.month_first, sum.day_first + votes.day_first);
    }
    let dates: Vec<_> = dates.into_iter().collect();
    let read = |(position, part): (usize, &Frame<'_>)| {
        let numbers: Vec<i64> = (position * size..).take(part.rows).map(|row| row as i64).collect();
        let [must_link, previous_ids] = [&options.must_link, &options.previous_ids].map(|cells| {
            cells.as_ref().map(|cells| numbers.iter().map(|&row| cells.get(row as usize)).collect::<TextColumn>())
        });
        let [must_link, previous_ids] = [&must_link, &previous_ids].map(|it| it.as_ref().map(|it| it as &dyn Cells));
        cluster.job.read(part, OptionColumns { must_link, previous_ids }, &numbers, &dates).unwrap()
    };
    let rows: Vec<Message> = parts.iter().enumerate().flat_map(read).collect();

    let collapsed = cluster.run(Step::Collapse, cluster.run(Step::Identify, with_totals(&rows, Kind::Row)));
    cluster.job.population =
        filter_kind(&collapsed, Kind::DistinctRecord).iter().map(|distinct_record| distinct_record.amount as u32).sum();
    let salt = filter_kind(&collapsed, Kind::Salt).iter().fold(0, |salt, term| salt ^ term.amount as u64);
    cluster.job.salt = options.previous_ids.as_ref().map(|_| salt);
    let blocked = cluster.run(Step::Block, with_totals(&collapsed, Kind::DistinctRecord));
    let (distinct_records, memberships) =
        (filter_kind(&blocked, Kind::DistinctRecord), cluster.run(Step::Rank, filter_kind(&blocked, Kind::BlockEntry)));
    let scored =
        cluster.run(Step::Score, cluster.run(Step::Replicate, [distinct_records.clone(), memberships].concat()));
    let edges = filter_kind(&scored, Kind::Edge);
    let pairs: BTreeSet<_> = edges.iter().map(|edge| (edge.key.min(edge.other), edge.key.max(edge.other))).collect();
    assert_eq!(pairs.len(), edges.len(), "a pair was scored twice");

    let mut connections = cluster.run(
        Step::Connect,
        [filter_kind(&scored, Kind::Connection), filter_kind(&collapsed, Kind::Connection)].concat(),
    );
    while !filter_kind(&connections, Kind::Changed).is_empty() {
        connections = cluster.run(Step::Connect, filter_kind(&connections, Kind::Connection));
    }
    cluster.run(Step::Cluster, cluster.run(Step::Gather, [distinct_records, edges, connections].concat()))
}

fn assert_same_as_local(records: &[Record], options: DedupeOptions, machines: u64) {
    let options = DedupeOptions { model: Some(options.model.unwrap_or_default()), ..options };
    let local = dedupe(&Frame::from_records(records, None), &options, &Progress::default()).unwrap();
    let found = run_distributed(records, &local.scorer, &options, machines);
    assert!(local.links.len() > 20 && !local.review.is_empty());

    let patients: BTreeMap<_, _> =
        filter_kind(&found, Kind::Patient).into_iter().map(|row| (row.key, row.body)).collect();
    let get_id = |row| local.get_patient_id(row, &mut Default::default()).as_bytes().to_vec();
    assert!(patients.into_values().eq((0..records.len()).map(get_id)));
    let changes: BTreeSet<_> = filter_kind(&found, Kind::IdChange).into_iter().map(|change| change.body).collect();
    assert_eq!(changes, local.get_id_changes().iter().map(|change| serde_json::to_vec(change).unwrap()).collect());
    for (kind, links) in
        [(Kind::Link, &local.links), (Kind::Review, &local.review), (Kind::Conflict, &local.must_link_conflicts)]
    {
        let describe = |link: &Link| {
            let (method, reason) = (local.method_name(link.method), link.reason.describe());
            let body = json!({"weight": link.weight, "score": link.score, "grade": link.grade, "method": method, "reason": reason});
            ((i64::from(link.left), i64::from(link.right)), body)
        };
        let parse = |link: Message| ((link.key, link.other), serde_json::from_slice::<Value>(&link.body).unwrap());
        let found = filter_kind(&found, kind);
        assert_eq!(found.len(), links.len());
        assert!(found.into_iter().map(parse).collect::<BTreeMap<_, _>>() == links.iter().map(describe).collect());
    }
}

#[test]
fn any_number_of_machines_gives_the_local_result() {
    for (seed, machines) in [(1, 1), (2, 7), (3, 60)] {
        assert_same_as_local(&generate_records(seed, 1500, true), DedupeOptions::default(), machines);
    }
}

#[test]
fn rows_without_ids_get_the_local_patient_ids() {
    assert_same_as_local(&generate_records(4, 900, false), DedupeOptions::default(), 9);
}

#[test]
fn a_preset_gives_the_local_result() {
    let model = Some(Scorer::new(Model::preset("tiered").unwrap()).unwrap());
    assert_same_as_local(&generate_records(5, 600, true), DedupeOptions { model, ..DedupeOptions::default() }, 5);
}

#[test]
fn known_groups_and_previous_ids_give_the_local_result() {
    let generate_column = |seed: u64, value_count: u64| {
        let get_value = |row: u64| combine(combine(seed, row), 0) % (2 * value_count);
        Some(
            (0..600)
                .map(get_value)
                .map(|value| if value < value_count { value.to_string() } else { String::new() })
                .collect(),
        )
    };
    for has_ids in [true, false] {
        let (must_link, previous_ids) = (generate_column(1, 900), generate_column(2, 200));
        assert_same_as_local(
            &generate_records(6, 600, has_ids),
            DedupeOptions { must_link, previous_ids, ..DedupeOptions::default() },
            7,
        );
    }
}
