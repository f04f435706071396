//! Measuring a job against the truth.

use pyo3::prelude::*;
use samepatient::evaluate::{Stratum, Truth};

use crate::convert::{parse_settings, to_python};
use crate::dedupe::Dedupe;
use crate::error::Result;
use crate::model;
use crate::text::Text;

/// The truth is `people`, a cell for each row, or else `pairs`. If those are a sample, `strata` has an item for each.
#[pyfunction]
fn evaluate<'py>(
    job: &Dedupe,
    people: Option<Text>,
    pairs: Vec<(u32, u32, bool)>,
    strata: Vec<(String, u64, u64)>,
    goals: &Bound<'py, PyAny>,
) -> Result<Bound<'py, PyAny>> {
    let (py, labels) = (goals.py(), model::labels(pairs));
    let goals = parse_settings(goals, "the goals")?;
    let strata =
        strata.into_iter().map(|(stratum, stratum_pairs, total_pairs)| Stratum { stratum, stratum_pairs, total_pairs });
    let sample: Vec<_> = labels.iter().copied().zip(strata).collect();
    let evaluation = job.run_query(py, move |core, progress| {
        let truth = match &people {
            Some(people) => Truth::People(people),
            None if sample.is_empty() => Truth::Pairs(&labels),
            None => Truth::Sample(&sample),
        };
        samepatient::evaluate::evaluate(core, truth, &goals, progress)
    })?;
    to_python(py, &evaluation)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(evaluate, module)?)
}
