//! Times each feature on files from `bench/make_households.py` and `bench/make_messages.py`, and prints JSON lines.
//!
//! `cargo bench -p samepatient --features threads --bench speed -- HOUSEHOLDS.csv MESSAGES.hl7`

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Instant, UNIX_EPOCH};

use samepatient::dedupe::dedupe_tables;
use samepatient::estimate::estimate;
use samepatient::evaluate::{Goals, Truth, evaluate};
use samepatient::fhir::{ExportReader, LookupOptions, look_up, write_patient};
use samepatient::registry::{Command, Context, LoadOptions, Registry};
use samepatient::roster::{CheckOptions, Roster};
use samepatient::tokens::{link_tokens, tokenize};
use samepatient::{
    Cells, Column, ColumnPlan, DedupeOptions, Field, Frame, Normalizer, Progress, ReadOptions, Record, Role, Scorer,
    TextColumn, TrainOptions, dedupe, hl7v2, link, train,
};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SINGLE_RUN_ROWS: usize = 1_000_000;
const CALL_COUNT: usize = 1000;
const SECRET: &[u8] = b"a secret that only the benchmark uses";

/// The process's user and system time, on Linux.
fn get_cpu_seconds() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/stat").ok()?;
    let hundredths = status.rsplit(')').next()?.split(' ').skip(12).take(2).map(|ticks| ticks.parse::<f64>().ok());
    Some(hundredths.sum::<Option<f64>>()? / 100.0)
}

/// Milliseconds since 1970.
fn get_time() -> Result<i64> {
    Ok(UNIX_EPOCH.elapsed()?.as_millis().try_into()?)
}

/// Keeps the wall and CPU seconds of each measure's fastest run, and prints them during the last run.
#[derive(Default)]
struct Timer {
    best: HashMap<String, (f64, Option<f64>)>,
    is_last_run: bool,
}

impl Timer {
    fn measure<T>(&mut self, measure: &str, count: usize, work: impl FnOnce() -> T) -> T {
        let (cpu_start, start) = (get_cpu_seconds(), Instant::now());
        let result = black_box(work());
        let run = (start.elapsed().as_secs_f64(), get_cpu_seconds().zip(cpu_start).map(|(now, before)| now - before));
        let (seconds, cpu_seconds) = self.best.get(measure).copied().filter(|best| best.0 < run.0).unwrap_or(run);
        self.best.insert(measure.into(), (seconds, cpu_seconds));
        if self.is_last_run {
            let line = json!({
                "measure": measure,
                "seconds": seconds,
                "cpu_seconds": cpu_seconds,
                "count": count,
                "microseconds_each": 1e6 * seconds / count as f64,
                "times_dedupe": self.best.get("dedupe").map(|baseline| seconds / baseline.0),
            });
            println!("{line}");
        }
        result
    }

    fn measure_calls<I, T>(
        &mut self,
        measure: &str,
        items: &[I],
        mut call: impl FnMut(&I) -> samepatient::Result<T>,
    ) -> samepatient::Result<()> {
        self.measure(measure, items.len(), || items.iter().try_for_each(|item| black_box(call(item)).map(drop)))
    }
}

/// The columns of some lines of a CSV file.
struct Input<'a> {
    headers: &'a [&'a str],
    columns: Vec<TextColumn>,
}

impl<'a> Input<'a> {
    /// The generator never writes a quote, or a comma inside a cell.
    fn parse(headers: &'a [&'a str], lines: &[&str]) -> Self {
        let mut columns = vec![TextColumn::default(); headers.len()];
        for line in lines {
            line.split(',').zip(&mut columns).for_each(|(cell, column)| column.push(cell));
        }
        Self { headers, columns }
    }

    fn get_column(&self, name: &str) -> Result<&TextColumn> {
        let index = self.headers.iter().position(|header| *header == name);
        Ok(&self.columns[index.ok_or_else(|| format!("The file has no `{name}` column."))?])
    }

    fn build_frame(&self) -> Result<Frame<'_>> {
        let plan = ColumnPlan::new(self.headers, &ReadOptions::default())?.columns.into_iter();
        let columns = plan.map(|it| Column { name: it.name, role: it.role, cells: Box::new(&self.columns[it.index]) });
        Ok(Frame::new(self.columns[0].len(), columns.collect(), None)?)
    }
}

fn measure_batch(timer: &mut Timer, input: &Input<'_>) -> Result {
    let (frame, people) = (input.build_frame()?, input.get_column("person")?);
    let (rows, progress) = (frame.rows, Progress::default());
    let job = timer.measure("dedupe", rows, || dedupe(&frame, &DedupeOptions::default(), &progress))?;
    let links: Vec<_> = job.links.iter().cycle().take(CALL_COUNT).collect();
    timer.measure_calls("explain", &links, |link| job.explain(link.left, link.right))?;
    timer.measure("evaluate", rows, || evaluate(&job, Truth::People(people), &Goals::default(), &progress))?;
    timer.measure("get_pairs", rows, || job.get_pairs(None, &progress))?;
    timer.measure("get_cluster_metrics", rows, || job.get_cluster_metrics(&progress))?;
    timer.measure("estimate_quality", rows, || job.estimate_quality(&progress))?;
    timer.measure("sample_pairs", rows, || job.sample_pairs(200, 0, &progress))?;
    let previous_ids = (0..rows).map(|row| job.get_patient_id(row, &mut Default::default()).to_owned()).collect();
    for (measure, options) in [
        ("must_link", DedupeOptions { must_link: Some(people.clone()), ..Default::default() }),
        ("previous_ids", DedupeOptions { previous_ids: Some(previous_ids), ..Default::default() }),
    ] {
        timer.measure(measure, rows, || dedupe(&frame, &options, &progress))?;
    }
    timer.measure("train", rows, || train(&frame, &TrainOptions::default(), &progress))?;
    timer.measure("estimate", rows, || estimate(&frame, None))?;
    Ok(())
}

fn measure_two_tables(timer: &mut Timer, [left, right]: &[Input<'_>; 2]) -> Result {
    let (left, right) = (left.build_frame()?, right.build_frame()?);
    let (rows, options, progress) = (left.rows + right.rows, DedupeOptions::default(), Progress::default());
    timer.measure("two tables", rows, || dedupe_tables(&[&left, &right], &options, &progress))?;
    timer.measure("link", rows, || link(&left, &right, &options, false, &progress))?;
    let [left_tokens, right_tokens] =
        timer.measure("tokenize", rows, || [&left, &right].map(|frame| tokenize(frame, SECRET, &progress)));
    let tokens = [left_tokens?, right_tokens?];
    let cells = tokens.each_ref().map(|table| table.iter().map(|it| Some(it as &dyn Cells)).collect::<Vec<_>>());
    timer.measure("link_tokens", rows, || link_tokens((left.rows, &cells[0]), (right.rows, &cells[1]), &progress))?;
    Ok(())
}

fn measure_records(timer: &mut Timer, frame: &Frame<'_>, forms: &[Record]) {
    let mut normalizer = Normalizer::default();
    for column in &frame.columns {
        let Role::Field(field) = column.role else { continue };
        timer.measure(&format!("normalize {}", field.name()), frame.rows, || {
            for row in 0..frame.rows {
                normalizer.value(field, column.cells.get(row), None, &mut |_, text| _ = black_box(text));
            }
        });
    }
    let scorer = Scorer::default();
    timer.measure("compare, with evidence", forms.len() - 1, || {
        forms.windows(2).for_each(|pair| _ = black_box(scorer.compare(&pair[0], &pair[1], None)));
    });
}

fn measure_fhir_export(timer: &mut Timer, frame: &Frame<'_>) -> Result {
    let lines: Vec<_> = timer.measure("write FHIR Patients", frame.rows, || {
        (0..frame.rows).map(|row| write_patient(&frame.record(row), None)).collect()
    });
    timer.measure("read FHIR export", frame.rows, || -> Result<_> {
        let mut reader = ExportReader::new(get_time()?);
        for line in &lines {
            reader.add_resource(&serde_json::from_str(line)?)?;
        }
        Ok(reader.finish())
    })?;
    Ok(())
}

fn measure_roster(timer: &mut Timer, frame: Frame<'_>, forms: &[Record]) -> Result {
    let rows = frame.rows;
    let roster = timer.measure("roster build", rows, || Roster::from_frame(frame, None, Scorer::default()))?;
    let snapshot = timer.measure("roster save", rows, || roster.save(false));
    timer.measure("roster load", rows, || Roster::load(&snapshot))?;
    Ok(timer.measure_calls("roster check", forms, |form| roster.check(form, &CheckOptions::default()))?)
}

fn measure_registry(timer: &mut Timer, halves: &[Input<'_>; 2], forms: &[Record], messages: &[Vec<u8>]) -> Result {
    let (mut registry, context) = (Registry::default(), Context { actor: "bench".into(), time: get_time()? });
    let mut rows = 0;
    for (measure, half) in ["first load", "second load"].into_iter().zip(halves) {
        let (frame, options) = (half.build_frame()?, LoadOptions::default());
        rows += frame.rows;
        timer.measure(measure, frame.rows, || registry.load(&context, frame, &options, &Progress::default()))?;
    }
    let reason = || "benchmark".to_owned();
    let accept = Command::AcceptCertain { entries: None, reason: reason() };
    let batch = timer.measure("accept_certain", rows, || registry.execute(&context, accept))?;
    timer.measure("changes", rows, || registry.changes(None))?;
    let undo = Command::Undo { event: batch.event.ok_or("No pair was certain.")?, as_of: None, reason: reason() };
    timer.measure("undo", rows, || registry.execute(&context, undo))?;

    timer.measure_calls("look-up", forms, |form| look_up(&registry, form, LookupOptions::default()))?;
    timer.measure("search index", rows, || registry.prepare_search())?;
    let texts = forms.iter().map(|form| {
        [Field::Given, Field::Family, Field::BirthDate].map(|field| form.get(field).unwrap_or_default()).join(" ")
    });
    let texts: Vec<_> = texts.filter(|text| !text.trim().is_empty()).collect();
    timer.measure_calls("search", &texts, |text| registry.search(text, 25))?;
    timer
        .measure_calls("HL7 v2 messages", messages, |it| Ok(hl7v2::apply_message(&mut registry, &context, it, None)))?;

    let (_, patient_id) = registry.crosswalk().next().ok_or("The registry is empty.")?;
    let erase = Command::ErasePatient { patient_id, reason: reason() };
    timer.measure("erase_patient", rows, || registry.execute(&context, erase))?;
    Ok(timer.measure("reopen", rows, || Registry::default().apply(registry.snapshot().to_vec()))?)
}

fn main() -> Result {
    let paths: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let [households_path, messages_path] = paths.as_slice() else {
        eprintln!("Name a file from bench/make_households.py and one from bench/make_messages.py.");
        return Ok(());
    };
    let (text, messages) = (std::fs::read_to_string(households_path)?, std::fs::read(messages_path)?);
    let (lines, messages) = (text.lines().collect::<Vec<_>>(), hl7v2::split_batch(&messages)?);
    let (header, lines) = lines.split_first().ok_or("The file is empty.")?;
    let headers: Vec<_> = header.split(',').collect();
    let input = Input::parse(&headers, lines);
    let halves = <[_; 2]>::from(lines.split_at(lines.len() / 2)).map(|half| Input::parse(&headers, half));
    let mut form_frame = input.build_frame()?;
    form_frame.columns.retain(|column| !["id", "source", "mrn"].contains(&column.name.as_str()));
    let forms: Vec<_> = (0..CALL_COUNT.min(lines.len())).map(|row| form_frame.record(row)).collect();

    let mut timer = Timer::default();
    // Each run repeats the whole scenario, so that it finds none of the previous one's caches or state.
    for remaining_count in (0..if lines.len() >= SINGLE_RUN_ROWS { 1 } else { 3 }).rev() {
        timer.is_last_run = remaining_count == 0;
        measure_batch(&mut timer, &input)?;
        measure_two_tables(&mut timer, &halves)?;
        measure_records(&mut timer, &input.build_frame()?, &forms);
        measure_fhir_export(&mut timer, &input.build_frame()?)?;
        measure_roster(&mut timer, input.build_frame()?, &forms)?;
        measure_registry(&mut timer, &halves, &forms, &messages)?;
    }
    Ok(())
}
