//! Comparing two records.

use pyo3::prelude::*;
use samepatient::{DateOrder, Record, Scorer};

use crate::convert::to_python;
use crate::error::Result;
use crate::model::Model;
use crate::record;

/// Two records that were scored. Calling it gives their evidence.
#[pyclass(frozen, module = "samepatient._native")]
struct Pair {
    scorer: Scorer,
    records: [Record; 2],
    date_order: Option<DateOrder>,
}

#[pymethods]
impl Pair {
    fn __call__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyAny>> {
        to_python(py, &self.scorer.compare(&self.records[0], &self.records[1], self.date_order))
    }
}

#[pyfunction]
fn compare<'py>(
    left: &Bound<'py, PyAny>,
    right: &Bound<'py, PyAny>,
    model: Option<&Model>,
    options: Option<&Bound<'py, PyAny>>,
) -> Result<(f64, f64, &'static str, Pair)> {
    let scorer = Model::scorer_or_default(model);
    let options = record::parse_read_options(&scorer, options)?;
    let read_record = |record| record::read_ordered(record, &options, Some(&scorer));
    let records = [read_record(left)?, read_record(right)?];
    let pair_score = scorer.score_records(&records[0], &records[1], options.date_order);
    let pair = Pair { scorer, records, date_order: options.date_order };
    Ok((pair_score.weight, pair_score.score, pair_score.grade.name(), pair))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(compare, module)?)
}
