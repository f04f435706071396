//! u-probabilities.

use pyo3::prelude::*;
use samepatient::estimate::{self as core, Collision, PopulationTable};

use crate::convert::{parse_settings, to_python};
use crate::error::Result;
use crate::frame::Columns;
use crate::job;
use crate::model::Model;
use crate::text::Text;

#[pyfunction]
fn u_probability<'py>(values: Text, counts: Vec<f64>, options: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    let (py, options) = (options.py(), parse_settings(options, "the options")?);
    let found = job::run(py, None, move |_| {
        // A missing value agrees with nothing.
        let counts: Vec<_> = values.cells().zip(counts).filter_map(|(value, count)| Some((value?, count))).collect();
        core::u_probability(&counts, &options)
    })?;
    to_python(py, &found)
}

/// The figures of these tables, or with `None` the national ones.
#[pyfunction]
fn population_figures<'py>(tables: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    let figures = match parse_settings::<Option<Vec<PopulationTable>>>(tables, "tables")? {
        Some(read) => job::run(tables.py(), None, move |_| core::population_figures(&read))?,
        None => core::national_figures(),
    };
    to_python(tables.py(), &figures)
}

#[pyfunction]
fn collision_probability<'py>(fields: Vec<String>, figures: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    let fields: Vec<&str> = fields.iter().map(String::as_str).collect();
    to_python(figures.py(), &core::collision_probability(&fields, &parse_settings::<Vec<_>>(figures, "figures")?)?)
}

#[pyfunction]
fn collision_of(py: Python<'_>, fields: Vec<(String, f64)>) -> Result<Bound<'_, PyAny>> {
    let fields: Vec<_> = fields.iter().map(|(name, u)| (name.as_str(), *u)).collect();
    to_python(py, &Collision::from_fields(&fields)?)
}

#[pyfunction]
fn estimate<'py>(py: Python<'py>, columns: Columns, model: Option<&Model>) -> Result<(Bound<'py, PyAny>, Model)> {
    let scorer = Model::scorer_or_default(model);
    let (estimate, proposed) = job::run(py, None, move |_| core::estimate(&columns.frame()?, Some(&scorer)))?;
    Ok((to_python(py, &estimate)?, proposed.into()))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(u_probability, module)?)?;
    module.add_function(wrap_pyfunction!(population_figures, module)?)?;
    module.add_function(wrap_pyfunction!(collision_probability, module)?)?;
    module.add_function(wrap_pyfunction!(collision_of, module)?)?;
    module.add_function(wrap_pyfunction!(estimate, module)?)
}
