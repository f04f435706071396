//! The batch jobs: dedupe, link and train.

use samepatient::dedupe::{COUNTED_ATTRIBUTES, ClusterMetrics, Dedupe, DedupeOptions, Link};
use samepatient::survivorship::golden_table;
use samepatient::train::{Label, TrainOptions};
use samepatient::{Column, Field, Frame, Role, TextColumn};
use wasm_bindgen::prelude::*;

use crate::convert::{from_js, to_js};
use crate::error::Result;
use crate::input::{column_from_js, read_frame, read_options};
use crate::model::ModelHandle;
use crate::progress::create_progress;

/// A table that has been read.
#[wasm_bindgen]
pub struct FrameHandle(#[wasm_bindgen(skip)] pub Frame<'static>);

#[wasm_bindgen]
impl FrameHandle {
    /// Reads an array of objects, with the columns that the model compares.
    #[wasm_bindgen(constructor)]
    pub fn new(rows: &JsValue, settings: &JsValue, model: &ModelHandle) -> Result<Self> {
        Ok(Self(read_frame(rows, read_options(settings)?, model.0.extras())?))
    }

    /// Which column is read as which field, as pairs.
    pub fn columns(&self) -> JsValue {
        let fields = self.0.columns.iter().filter(|column| matches!(column.role, Role::Field(_)));
        to_js(&fields.map(|column| [&column.name, column.role.name()]).collect::<Vec<_>>())
    }

    /// Each patient's first row and size, and for each column the row whose value survives.
    pub fn golden(&self, job: &DedupeHandle, policy: &JsValue) -> Result<JsValue> {
        let patients: Vec<u64> = job.0.patients.iter().map(|patient| patient.0).collect();
        let golden = golden_table(&self.0, &patients, &from_js(policy, "`survivorship`")?)?;
        let columns: Vec<_> = golden.columns.iter().map(|it| (&self.0.columns[it.column].name, &it.rows)).collect();
        Ok(to_js(&(&golden.first_rows, &golden.sizes, columns)))
    }

    /// Learns a model, and gives it with its report.
    pub fn train(
        &self,
        labels: &[u32],
        labels_only: bool,
        pins: &JsValue,
        start: Option<ModelHandle>,
    ) -> Result<Vec<JsValue>> {
        let model = start.map(|start| start.0);
        let options =
            TrainOptions { model, labels: decode_labels(labels), labels_only, pins: from_js(pins, "`pins`")? };
        let (scorer, report) = samepatient::train::train(&self.0, &options, &create_progress())?;
        Ok(vec![ModelHandle(scorer).into(), to_js(&report)])
    }
}

/// Labels cross as three numbers each: two rows, and 1 for the same person.
pub fn decode_labels(numbers: &[u32]) -> Vec<Label> {
    numbers.as_chunks().0.iter().map(|&[left, right, same]| Label { left, right, same: same == 1 }).collect()
}

/// The tables of a job, with their `mustLink` and `previousIds` cells.
#[wasm_bindgen]
#[derive(Default)]
pub struct JobInput {
    frames: Vec<Frame<'static>>,
    options: DedupeOptions,
}

#[wasm_bindgen]
impl JobInput {
    /// An input without tables.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Moves a table in, leaving `frame` empty. `source` fills its source column where that is empty or absent.
    #[wasm_bindgen(js_name = addTable)]
    pub fn add_table(&mut self, frame: &mut FrameHandle, source: Option<String>) {
        let mut frame = std::mem::replace(&mut frame.0, Frame::from_records(&[], None));
        if let Some(source) = source {
            let own = frame.column(Field::Source);
            let get_own = |row| own.map(|column| column.cells.get(row)).filter(|cell| !cell.trim().is_empty());
            let cells: TextColumn = (0..frame.rows).map(|row| get_own(row).unwrap_or(&source)).collect();
            let role = Role::Field(Field::Source);
            frame.columns.retain(|column| column.role != role);
            frame.columns.push(Column { name: "source".into(), role, cells: Box::new(cells) });
        }
        self.frames.push(frame);
    }

    /// Reads the `mustLink` and `previousIds` columns from the rows of all tables.
    #[wasm_bindgen(js_name = setColumns)]
    pub fn set_columns(
        &mut self,
        rows: &JsValue,
        must_link: Option<String>,
        previous_ids: Option<String>,
    ) -> Result<()> {
        let read_column = |name: Option<String>| name.map(|name| column_from_js(rows, &name)).transpose();
        (self.options.must_link, self.options.previous_ids) = (read_column(must_link)?, read_column(previous_ids)?);
        Ok(())
    }

    /// Deduplicates the tables. With `one_to_one` given, links the first to the second instead.
    pub fn run(
        &mut self,
        one_to_one: Option<bool>,
        decisions: &[u32],
        thresholds: &JsValue,
        model: Option<ModelHandle>,
    ) -> Result<DedupeHandle> {
        self.options.thresholds = from_js(thresholds, "`thresholds`")?;
        (self.options.model, self.options.decisions) = (model.map(|model| model.0), decode_labels(decisions));
        let (options, progress) = (&self.options, &create_progress());
        Ok(DedupeHandle(match (&self.frames[..], one_to_one) {
            ([left, right], Some(one_to_one)) => samepatient::dedupe::link(left, right, options, one_to_one, progress)?,
            (frames, _) => samepatient::dedupe::dedupe_tables(&frames.iter().collect::<Vec<_>>(), options, progress)?,
        }))
    }

    /// All rows as records with a key for each field.
    #[wasm_bindgen(js_name = getRecords)]
    pub fn get_records(&self) -> JsValue {
        to_js(&self.frames.iter().flat_map(|frame| (0..frame.rows).map(|row| frame.record(row))).collect::<Vec<_>>())
    }
}

/// A finished job.
#[wasm_bindgen]
pub struct DedupeHandle(#[wasm_bindgen(skip)] pub Dedupe);

#[wasm_bindgen]
impl DedupeHandle {
    /// Each row's patient id, followed by a NUL.
    #[wasm_bindgen(js_name = patientIds)]
    pub fn patient_ids(&self) -> String {
        let mut ids = String::with_capacity(15 * self.0.patients.len());
        (0..self.0.patients.len())
            .for_each(|row| ids.extend([self.0.get_patient_id(row, &mut Default::default()), "\0"]));
        ids
    }

    /// The links, encoded as pairs.
    pub fn links(&self) -> JsValue {
        self.encode_pairs(&self.0.links).into()
    }

    /// The review list, encoded as pairs.
    pub fn review(&self) -> JsValue {
        self.encode_pairs(&self.0.review).into()
    }

    /// The `mustLink` groups that look like two people, encoded as pairs.
    #[wasm_bindgen(js_name = mustLinkConflicts)]
    pub fn must_link_conflicts(&self) -> JsValue {
        self.encode_pairs(&self.0.must_link_conflicts).into()
    }

    /// The ids that merged, split or are new.
    #[wasm_bindgen(js_name = idChanges)]
    pub fn id_changes(&self) -> JsValue {
        to_js(self.0.get_id_changes())
    }

    /// The encoded scored pairs, and each field's name, level labels, levels and bits.
    #[wasm_bindgen(js_name = getPairs)]
    pub fn get_pairs(&self, min_score: Option<f64>) -> Result<Vec<JsValue>> {
        let scored = self.0.get_pairs(min_score, &create_progress())?;
        let fields: Vec<_> = scored.fields.iter().map(|it| (&it.field, &it.labels, &it.levels, &it.bits)).collect();
        Ok(vec![self.encode_pairs(&scored.pairs).into(), to_js(&fields)])
    }

    /// The names of the counted attributes, and each patient's metrics as a tuple.
    #[wasm_bindgen(js_name = getClusterMetrics)]
    pub fn get_cluster_metrics(&self) -> Result<JsValue> {
        let to_tuple = |it: ClusterMetrics| {
            (
                it.row,
                it.size,
                it.density,
                it.weakest_link.map(|link| (link.score, link.weight)),
                it.bridges,
                it.distinct_values,
            )
        };
        let metrics: Vec<_> = self.0.get_cluster_metrics(&create_progress())?.into_iter().map(to_tuple).collect();
        Ok(to_js(&(COUNTED_ATTRIBUTES, metrics)))
    }

    /// Estimated precision and recall.
    #[wasm_bindgen(js_name = estimateQuality)]
    pub fn estimate_quality(&self) -> Result<JsValue> {
        Ok(to_js(&self.0.estimate_quality(&create_progress())?))
    }

    /// A stratified sample of pairs.
    #[wasm_bindgen(js_name = samplePairs)]
    pub fn sample_pairs(&self, size: u32, seed: u32) -> Result<JsValue> {
        Ok(to_js(&self.0.sample_pairs(size, seed.into(), &create_progress())?))
    }

    /// The job's figures.
    pub fn summary(&self) -> JsValue {
        to_js(&self.0.summary)
    }

    /// What training learned, or null.
    pub fn training(&self) -> JsValue {
        to_js(&self.0.training)
    }

    /// The model that was used.
    pub fn model(&self) -> ModelHandle {
        ModelHandle(self.0.scorer.clone())
    }

    /// The evidence for two rows.
    pub fn explain(&self, left: u32, right: u32) -> Result<JsValue> {
        Ok(to_js(&self.0.explain(left, right)?))
    }
}

impl DedupeHandle {
    /// A Float64Array of seven numbers for each pair, and the strings that its last two are indexes of.
    fn encode_pairs(&self, pairs: &[Link]) -> Vec<JsValue> {
        let mut strings: Vec<&str> = Vec::new();
        let mut intern = |text| {
            strings.iter().position(|&known| known == text).unwrap_or_else(|| {
                strings.push(text);
                strings.len() - 1
            }) as f64
        };
        let mut numbers = Vec::with_capacity(pairs.len() * 7);
        for pair in pairs {
            numbers.extend([pair.left.into(), pair.right.into(), pair.weight, pair.score, f64::from(pair.grade as u8)]);
            numbers.extend([intern(self.0.method_name(pair.method)), intern(pair.reason.describe())]);
        }
        vec![numbers.into(), to_js(&strings)]
    }
}
