//! `samepatient.Model`, and training one.

use pyo3::prelude::*;
use samepatient::Scorer;
use samepatient::train::{Label, TrainOptions, TrainingReport};

use crate::convert::{parse_settings, to_python};
use crate::error::Result;
use crate::frame::Columns;
use crate::job;

/// The function that restores a model, and its arguments.
type Pickled<'py> = (Bound<'py, PyAny>, (String, Bound<'py, PyAny>));

/// How records are compared, weighed and graded. It holds no patient's value, so it can be shared.
#[pyclass(frozen, module = "samepatient")]
pub struct Model {
    pub scorer: Scorer,
    pub training: Option<TrainingReport>,
}

impl Model {
    pub fn scorer_or_default(model: Option<&Self>) -> Scorer {
        model.map_or_else(Scorer::default, |model| model.scorer.clone())
    }
}

impl From<Scorer> for Model {
    fn from(scorer: Scorer) -> Self {
        Self { scorer, training: None }
    }
}

#[pymethods]
impl Model {
    /// The untrained model: Census name frequencies and a population of a million.
    #[staticmethod]
    #[pyo3(name = "default")]
    fn untrained() -> Self {
        Scorer::default().into()
    }

    /// A textbook configuration: "basic", "tiered" or "graded". These link twins.
    #[staticmethod]
    fn preset(name: &str) -> Result<Self> {
        Ok(Scorer::new(samepatient::Model::preset(name)?)?.into())
    }

    /// Read and validate a model's JSON.
    #[staticmethod]
    fn from_json(text: &str) -> Result<Self> {
        Ok(Scorer::new(samepatient::Model::from_json(text)?)?.into())
    }

    /// The model as one JSON document that can be edited and read back.
    fn to_json(&self) -> String {
        self.scorer.model().to_json()
    }

    /// The model's name.
    #[getter]
    fn name(&self) -> &str {
        &self.scorer.model().name
    }

    /// Sixteen hex digits that change with any part of the model.
    #[getter]
    fn fingerprint(&self) -> &str {
        self.scorer.fingerprint()
    }

    /// The extra columns that the model compares.
    #[getter]
    fn extras(&self) -> Vec<String> {
        self.scorer.extras().to_vec()
    }

    /// Each level's field, label and bits, before a value's own frequency adjusts them.
    #[getter]
    fn weights(&self) -> Vec<(&str, &str, f64)> {
        let comparisons = self.scorer.model().comparisons.iter();
        let levels = comparisons.flat_map(|it| it.levels.iter().map(|level| (it.field.as_str(), level)));
        levels.map(|(field, it)| (field, it.label.as_str(), it.share.unwrap_or(1.0) * (it.m / it.u).log2())).collect()
    }

    /// What training learned and what stayed at the default; `None` for a model that was read or built in.
    #[getter]
    fn training<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.training)
    }

    #[staticmethod]
    fn _restore(text: &str, training: &Bound<'_, PyAny>) -> Result<Self> {
        Ok(Self { training: parse_settings(training, "the training report")?, ..Self::from_json(text)? })
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> Result<Pickled<'py>> {
        Ok((this.get_type().getattr("_restore")?, (this.get().to_json(), this.get().training(this.py())?)))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.scorer.model() == other.scorer.model()
    }

    fn __hash__(&self) -> u64 {
        samepatient::util::hash::hash_bytes(self.fingerprint().as_bytes())
    }

    fn __repr__(&self) -> String {
        format!("<samepatient.Model {:?}, fingerprint {}>", self.name(), self.fingerprint())
    }
}

/// Labels from `(left row, right row, same)`.
pub fn labels(pairs: Vec<(u32, u32, bool)>) -> Vec<Label> {
    pairs.into_iter().map(|(left, right, same)| Label { left, right, same }).collect()
}

#[pyfunction]
fn train(
    columns: Columns,
    start: Option<&Model>,
    pairs: Vec<(u32, u32, bool)>,
    labels_only: bool,
    pins: &Bound<'_, PyAny>,
    on_progress: Option<&Bound<'_, PyAny>>,
) -> Result<Model> {
    let model = start.map(|model| model.scorer.clone());
    let options = TrainOptions { model, labels: labels(pairs), labels_only, pins: parse_settings(pins, "pins")? };
    let (scorer, report) = job::run(pins.py(), on_progress, move |progress| {
        samepatient::train::train(&columns.frame()?, &options, progress)
    })?;
    Ok(Model { scorer, training: Some(report) })
}

/// What a field of a model is called in plain words.
#[pyfunction]
fn field_label(field: &str) -> &str {
    samepatient::field_label(field)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(train, module)?)?;
    module.add_function(wrap_pyfunction!(field_label, module)?)?;
    module.add_class::<Model>()
}
