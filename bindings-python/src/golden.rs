//! The golden records of a finished job, as columns.

use std::sync::Arc;

use pyo3::prelude::*;
use samepatient::survivorship::{Policy, golden_table};
use samepatient::util::parallel;
use samepatient::{Frame, VALUE_SEPARATOR};

use crate::convert::{parse_settings, to_integer_view};
use crate::dedupe::Dedupe;
use crate::error::Result;
use crate::frame::Columns;
use crate::job;
use crate::text::Text;

/// One golden record for each patient.
#[derive(IntoPyObject)]
struct Golden {
    first_rows: Py<PyAny>,
    sizes: Py<PyAny>,
    /// Each column's name, its surviving values, and the rows that they came from: as positions or -1, and as names.
    columns: Vec<(String, Option<Text>, Py<PyAny>, Text)>,
}

/// A table's prefix, sources and ids.
type Keys = (String, Option<Text>, Text);

/// Refuses a survivorship policy now, rather than when the golden records are first asked for.
#[pyfunction]
fn check_policy(policy: &Bound<'_, PyAny>) -> Result<()> {
    Ok(parse_settings::<Policy>(policy, "survivorship")?.validate()?)
}

/// `typed` names the columns whose values the caller will take from its own table, so as to keep their type.
#[pyfunction]
fn golden(
    result: &Dedupe,
    tables: Vec<Columns>,
    keys: Vec<Keys>,
    typed: Vec<String>,
    policy: &Bound<'_, PyAny>,
) -> Result<Golden> {
    let (py, core) = (policy.py(), Arc::clone(&result.core));
    let policy: Policy = parse_settings(policy, "survivorship")?;
    let (table, texts) = job::run(py, None, move |_| {
        let (frame, patients) = (concatenate_tables(&tables)?, core.patients.iter().map(|id| id.0).collect::<Vec<_>>());
        let (table, names) = parallel::join(|| golden_table(&frame, &patients, &policy), || format_record_keys(&keys));
        let table = table?;
        let texts = parallel::map(table.columns.iter().collect(), |golden| {
            let (column, rows) = (&frame.columns[golden.column], || golden.rows.iter());
            let cell = |row: u32| column.cells.get(row as usize).replace(VALUE_SEPARATOR, "; ");
            let values = (!typed.contains(&column.name)).then(|| rows().map(|row| row.map(cell)).collect::<Text>());
            let origins: Text = rows().map(|row| row.and_then(|row| names.cell(row as usize))).collect();
            (column.name.clone(), values, origins)
        });
        Ok((table, texts))
    })?;
    let mut columns = Vec::new();
    for (golden, (name, values, origins)) in table.columns.iter().zip(texts) {
        let rows = to_integer_view(py, golden.rows.iter().map(|row| row.map_or(-1, i64::from)))?;
        columns.push((name, values, rows.unbind(), origins));
    }
    Ok(Golden {
        first_rows: to_integer_view(py, table.first_rows.iter().map(|&row| row.into()))?.unbind(),
        sizes: to_integer_view(py, table.sizes.iter().map(|&size| size.into()))?.unbind(),
        columns,
    })
}

/// Each row's id, after its table's prefix and its source.
fn format_record_keys(tables: &[Keys]) -> Text {
    if let [(prefix, None, ids)] = tables
        && prefix.is_empty()
    {
        return ids.clone();
    }
    let names = tables.iter().flat_map(|(prefix, sources, ids)| {
        ids.cells().enumerate().map(move |(row, id)| {
            let source = sources.as_ref().and_then(|sources| sources.cell(row)).unwrap_or_default();
            Some([prefix.as_str(), source, if source.is_empty() { "" } else { ":" }, id.unwrap_or_default()].concat())
        })
    });
    names.collect()
}

/// One table as it is, or two as one table with a column for each field.
fn concatenate_tables(tables: &[Columns]) -> samepatient::Result<Frame<'static>> {
    if let [only] = tables {
        return only.frame();
    }
    let mut records = Vec::new();
    for table in tables {
        let frame = table.frame()?;
        records.extend((0..frame.rows).map(|row| frame.record(row)));
    }
    Ok(Frame::from_records(&records, None))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check_policy, module)?)?;
    module.add_function(wrap_pyfunction!(golden, module)?)
}
