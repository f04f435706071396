//! The batch job, and its results as columns.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use samepatient::dedupe::{COUNTED_ATTRIBUTES, DedupeOptions, Link};
use samepatient::{Progress, Reason, TextColumn};

use crate::convert::{get_variant_name, parse_settings, to_float_view, to_integer_view, to_python};
use crate::error::Result;
use crate::frame::Columns;
use crate::job;
use crate::links::{LinkRow, Links};
use crate::model::{self, Model};
use crate::text::{Chunk, Text};

/// A finished job. Each part becomes Python data on request.
#[pyclass(frozen, module = "samepatient._native")]
pub struct Dedupe {
    pub core: Arc<samepatient::Dedupe>,
}

#[pymethods]
impl Dedupe {
    /// The patient ids of rows `start..stop`.
    fn patient_ids(&self, start: usize, stop: usize) -> Text {
        let rows = start..stop.min(self.core.patients.len());
        let mut ids = LargeStringBuilder::with_capacity(rows.len(), rows.len() * 14);
        rows.for_each(|row| ids.append_value(self.core.get_patient_id(row, &mut Default::default())));
        Text::from_chunks([Chunk::Large(ids.finish())])
    }

    fn links(&self, py: Python<'_>) -> PyResult<Links> {
        self.to_columns(py, &self.core.links)
    }

    fn review(&self, py: Python<'_>) -> PyResult<Links> {
        self.to_columns(py, &self.core.review)
    }

    fn must_link_conflicts(&self, py: Python<'_>) -> PyResult<Links> {
        self.to_columns(py, &self.core.must_link_conflicts)
    }

    fn model(&self) -> Model {
        Model { scorer: self.core.scorer.clone(), training: self.core.training.clone() }
    }

    fn summary<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.core.summary)
    }

    fn explain<'py>(&self, py: Python<'py>, left: u32, right: u32) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.core.explain(left, right)?)
    }

    fn get_id_changes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (changes, columns) = (self.core.get_id_changes(), PyDict::new(py));
        columns.set_item("change", changes.iter().map(|it| Some(get_variant_name(&it.change))).collect::<Text>())?;
        columns.set_item("previous_id", changes.iter().map(|it| it.previous_id.as_ref()).collect::<Text>())?;
        columns.set_item("patient_id", changes.iter().map(|it| Some(&it.patient_id)).collect::<Text>())?;
        columns.set_item("rows", to_integer_view(py, changes.iter().map(|it| it.rows.into()))?)?;
        Ok(columns)
    }

    fn count_id_changes(&self) -> BTreeMap<String, usize> {
        let by_kind = self.core.get_id_changes().chunk_by(|a, b| a.change == b.change);
        by_kind.map(|changes| (get_variant_name(&changes[0].change), changes.len())).collect()
    }

    /// The pairs, and their further columns.
    fn get_pairs<'py>(&self, py: Python<'py>, min_score: Option<f64>) -> Result<(Links, Bound<'py, PyDict>)> {
        let scored = self.run_query(py, move |core, progress| core.get_pairs(min_score, progress))?;
        let columns = PyDict::new(py);
        columns.set_item("linked", scored.pairs.iter().map(|it| it.reason == Reason::Linked).collect::<Vec<_>>())?;
        for column in &scored.fields {
            let levels = column.levels.iter().map(|level| level.map(|level| &column.labels[usize::from(level)]));
            columns.set_item(format!("{}_level", column.field), levels.collect::<Text>())?;
            columns.set_item(format!("{}_bits", column.field), to_float_view(py, column.bits.iter().copied())?)?;
        }
        Ok((self.to_columns(py, &scored.pairs)?, columns))
    }

    /// One row of each patient, and the patients' metrics.
    fn get_cluster_metrics<'py>(&self, py: Python<'py>) -> Result<(Bound<'py, PyAny>, Bound<'py, PyDict>)> {
        let metrics = self.run_query(py, samepatient::Dedupe::get_cluster_metrics)?;
        let columns = PyDict::new(py);
        columns.set_item("size", to_integer_view(py, metrics.iter().map(|it| it.size.into()))?)?;
        columns.set_item("density", to_float_view(py, metrics.iter().map(|it| it.density))?)?;
        let get_weakest = |get: fn(Link) -> f64| metrics.iter().map(|it| it.weakest_link.map(get)).collect::<Vec<_>>();
        columns.set_item("weakest_link", get_weakest(|link| link.score))?;
        columns.set_item("weakest_link_weight", get_weakest(|link| link.weight))?;
        columns.set_item("bridges", to_integer_view(py, metrics.iter().map(|it| it.bridges.into()))?)?;
        for (index, attribute) in COUNTED_ATTRIBUTES.iter().enumerate() {
            let counts = to_integer_view(py, metrics.iter().map(|it| it.distinct_values[index].into()))?;
            columns.set_item(format!("distinct_{}", attribute.name()), counts)?;
        }
        Ok((to_integer_view(py, metrics.iter().map(|it| it.row.into()))?, columns))
    }

    fn estimate_quality<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.run_query(py, samepatient::Dedupe::estimate_quality)?)
    }

    fn sample_pairs<'py>(&self, py: Python<'py>, size: u32, seed: u64) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.run_query(py, move |core, progress| core.sample_pairs(size, seed, progress))?)
    }
}

impl Dedupe {
    /// Runs a long query of the job off the GIL.
    pub fn run_query<T: Send + 'static>(
        &self,
        py: Python<'_>,
        query: impl FnOnce(&samepatient::Dedupe, &Progress) -> samepatient::Result<T> + Send + 'static,
    ) -> Result<T> {
        let core = Arc::clone(&self.core);
        job::run(py, None, move |progress| query(&core, progress))
    }

    fn to_columns(&self, py: Python<'_>, links: &[Link]) -> PyResult<Links> {
        Links::from_rows(
            py,
            links.iter().map(|link| LinkRow {
                left: link.left,
                right: link.right,
                weight: link.weight,
                score: link.score,
                grade: link.grade,
                method: self.core.method_name(link.method),
                reason: link.reason.describe(),
            }),
        )
    }
}

/// The options of a job. `must_link` and `previous_ids` have a column for each table.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct JobOptions<'py> {
    is_link: bool,
    one_to_one: bool,
    decisions: Vec<(u32, u32, bool)>,
    thresholds: Bound<'py, PyAny>,
    must_link: Option<Vec<Text>>,
    previous_ids: Option<Vec<Text>>,
}

fn concatenate_columns(columns: Vec<Text>) -> TextColumn {
    columns.iter().flat_map(Text::cells).map(Option::unwrap_or_default).collect()
}

/// Deduplicates the tables, or links the first to the second.
#[pyfunction]
fn dedupe(
    py: Python<'_>,
    tables: Vec<Columns>,
    model: Option<&Model>,
    options: JobOptions<'_>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> Result<Dedupe> {
    let JobOptions { is_link, one_to_one, .. } = options;
    let options = DedupeOptions {
        model: model.map(|model| model.scorer.clone()),
        decisions: model::labels(options.decisions),
        thresholds: parse_settings(&options.thresholds, "thresholds")?,
        must_link: options.must_link.map(concatenate_columns),
        previous_ids: options.previous_ids.map(concatenate_columns),
    };
    let core = job::run(py, on_progress, move |progress| {
        let frames = tables.iter().map(Columns::frame).collect::<samepatient::Result<Vec<_>>>()?;
        match &frames[..] {
            [left, right] if is_link => samepatient::dedupe::link(left, right, &options, one_to_one, progress),
            _ => samepatient::dedupe::dedupe_tables(&frames.iter().collect::<Vec<_>>(), &options, progress),
        }
    })?;
    Ok(Dedupe { core: Arc::new(core) })
}

#[pyfunction]
fn apply_thresholds(model: &Model, thresholds: &Bound<'_, PyAny>) -> Result<Model> {
    Ok(parse_settings::<samepatient::dedupe::ThresholdOptions>(thresholds, "thresholds")?.apply(&model.scorer)?.into())
}

/// A source with fewer decisive dates may be a patient's value in the wrong column, so it is not reported.
const MIN_REPORTED_DATES: u64 = 10;

/// The order of day and month for each source whose dates show one; `None` where they show both.
#[pyfunction]
fn get_date_orders(columns: &Columns) -> Result<BTreeMap<String, Option<String>>> {
    let frame = columns.frame()?;
    let (orders, mut sources) = (frame.date_orders(), samepatient::dedupe::shard::count_dates(&frame));
    sources.retain(|(source, votes)| source.is_empty() || votes.month_first + votes.day_first >= MIN_REPORTED_DATES);
    let sources = sources.into_iter().map(|source| source.0).chain(frame.date_order.map(|_| String::new()));
    Ok(sources
        .map(|source| (source.clone(), orders.get_order(&source).map(|order| get_variant_name(&order))))
        .collect())
}

#[pyfunction]
fn redact_column_names(columns: Vec<(String, usize)>, row_count: usize) -> Vec<Option<String>> {
    let columns: Vec<_> = columns.iter().map(|(name, filled_count)| (name.as_str(), *filled_count)).collect();
    samepatient::dedupe::redact_column_names(&columns, row_count)
        .into_iter()
        .map(|name| name.map(String::from))
        .collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(dedupe, module)?)?;
    module.add_function(wrap_pyfunction!(apply_thresholds, module)?)?;
    module.add_function(wrap_pyfunction!(redact_column_names, module)?)?;
    module.add("COLUMN_SAMPLE_ROWS", samepatient::dedupe::COLUMN_SAMPLE_ROWS)?;
    module.add_function(wrap_pyfunction!(get_date_orders, module)?)?;
    module.add_class::<Links>()?;
    module.add_class::<Dedupe>()
}
