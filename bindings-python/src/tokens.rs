//! Tokens, and linking by them.

use pyo3::prelude::*;
use samepatient::Cells;
use samepatient::tokens::{self, TokenPair};

use crate::error::Result;
use crate::frame::Columns;
use crate::job;
use crate::links::{LinkRow, Links};
use crate::text::Text;

/// A token table's row count, and each of `TOKEN_COLUMNS` that it has.
type TokenTable = (usize, Vec<Option<Text>>);

/// The columns of `TOKEN_COLUMNS`.
#[pyfunction]
fn tokenize(py: Python<'_>, columns: Columns, secret: &[u8]) -> Result<Vec<Text>> {
    let secret = secret.to_vec();
    job::run(py, None, move |progress| {
        let columns = tokens::tokenize(&columns.frame()?, &secret, progress)?;
        Ok(samepatient::util::parallel::map(columns, |column| {
            (0..column.len()).map(|row| Some(column.get(row)).filter(|cell| !cell.is_empty())).collect()
        }))
    })
}

/// The links and the review list.
#[pyfunction]
fn link_tokens(py: Python<'_>, left: TokenTable, right: TokenTable) -> Result<(Links, Links)> {
    let found = job::run(py, None, move |progress| {
        tokens::link_tokens((left.0, &borrow_cells(&left.1)), (right.0, &borrow_cells(&right.1)), progress)
    })?;
    Ok((to_columns(py, &found.links)?, to_columns(py, &found.review)?))
}

fn borrow_cells(columns: &[Option<Text>]) -> Vec<Option<&dyn Cells>> {
    columns.iter().map(|column| column.as_ref().map(|column| column as &dyn Cells)).collect()
}

fn to_columns(py: Python<'_>, pairs: &[TokenPair]) -> PyResult<Links> {
    Links::from_rows(
        py,
        pairs.iter().map(|&TokenPair { left, right, weight, score, grade, method, reason, .. }| LinkRow {
            left,
            right,
            weight,
            score,
            grade,
            method,
            reason,
        }),
    )
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TOKEN_COLUMNS", tokens::get_token_columns())?;
    module.add_function(wrap_pyfunction!(tokenize, module)?)?;
    module.add_function(wrap_pyfunction!(link_tokens, module)?)
}
