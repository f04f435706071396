//! Masking and agreement of values that are shown to a person.

use pyo3::prelude::*;
use samepatient::output::agreement::{self, Agreement};
use samepatient::output::mask;
use samepatient::schema::columns::parse_field;
use samepatient::{Cells, Field, ReadOptions, Role};

use crate::convert::get_variant_name;
use crate::error::Result;
use crate::record;
use crate::text::Text;

/// `same`, `differs` or `unknown`. Keys other than `fields` and `source` are not read.
#[pyfunction]
fn compare_fields(left: &Bound<'_, PyAny>, right: &Bound<'_, PyAny>, fields: Vec<String>) -> Result<String> {
    let fields = fields.iter().map(|name| parse_field(name)).collect::<samepatient::Result<Vec<_>>>()?;
    let read_record = |source: &Bound<'_, PyAny>| {
        let (source, selected) = (record::as_dict(source)?, pyo3::types::PyDict::new(source.py()));
        for name in fields.iter().chain(&[Field::Source]).map(|field| field.name()) {
            source.get_item(name)?.map(|value| selected.set_item(name, value)).transpose()?;
        }
        record::read(&selected, &ReadOptions::default())
    };
    Ok(get_variant_name(&agreement::compare_fields(&read_record(left)?, &read_record(right)?, &fields)))
}

/// The display text of each pair's two cells, and whether they differ. `role` names a field or an extra column.
#[pyfunction]
fn format_review_columns(role: String, left: Text, right: Text) -> (Vec<String>, Vec<String>, Vec<bool>) {
    let role = Field::from_name(&role).map_or(Role::Extra(role), Role::Field);
    let format_row = |row| {
        let (left, right) = (left.get(row), right.get(row));
        let differs = agreement::compare_cells(&role, left, right) == Agreement::Differs;
        (mask::format_review_cell(&role, left), mask::format_review_cell(&role, right), differs)
    };
    (0..left.rows().min(right.rows())).map(format_row).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(compare_fields, module)?)?;
    module.add_function(wrap_pyfunction!(format_review_columns, module)?)
}
