//! The native half of the Python package. It converts and reports; every decision is the core's.

mod arrow;
mod cell;
mod compare;
mod console;
mod convert;
mod dedupe;
mod delimited;
mod error;
mod estimate;
mod evaluate;
mod fhir;
mod fhir_export;
mod frame;
mod golden;
mod hl7v2;
mod job;
mod json_lines;
mod links;
mod model;
mod output;
mod record;
mod registry;
mod registry_tables;
mod roster;
mod row_index;
mod shard;
mod sheet;
mod text;
mod tokens;
mod xlsx;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    fhir::register(module)?;
    fhir_export::register(module)?;
    hl7v2::register(module)?;
    compare::register(module)?;
    console::register(module)?;
    dedupe::register(module)?;
    delimited::register(module)?;
    estimate::register(module)?;
    evaluate::register(module)?;
    frame::register(module)?;
    golden::register(module)?;
    json_lines::register(module)?;
    model::register(module)?;
    output::register(module)?;
    record::register(module)?;
    registry::register(module)?;
    roster::register(module)?;
    row_index::register(module)?;
    shard::register(module)?;
    tokens::register(module)?;
    sheet::register(module)?;
    text::register(module)?;
    xlsx::register(module)?;
    // The module is private, and PyO3's list of its names would only be one more thing for the stub to repeat.
    module.delattr("__all__")
}
