//! The steps of a distributed job, on messages in Arrow's layout.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use samepatient::Cells;
use samepatient::dedupe::shard::{self, Job, Kind, Message, OptionColumns};
use samepatient::normalize::OrderVotes;

use crate::convert::{self, get_variant_name, parse_settings};
use crate::error::{Result, invalid};
use crate::frame::Columns;
use crate::job;
use crate::model::Model;
use crate::text::Text;

/// Kinds, keys, others, amounts and the offsets of the bodies, then the bodies' bytes.
type Packed<'py> = (Vec<Bound<'py, PyAny>>, Bound<'py, PyBytes>);

/// A source, and how many of its dates can only be month first and only day first.
type Dates = Vec<(String, u64, u64)>;

fn pack<'py>(py: Python<'py>, messages: &[Message]) -> Result<Packed<'py>> {
    let column = |part: fn(&Message) -> i64| convert::to_integer_view(py, messages.iter().map(part));
    let (mut bodies, mut offsets) = (Vec::new(), vec![0]);
    for message in messages {
        bodies.extend_from_slice(&message.body);
        offsets.push(bodies.len() as i64);
    }
    let columns = vec![
        column(|message| message.kind as i64)?,
        column(|message| message.key)?,
        column(|message| message.other)?,
        column(|message| message.amount)?,
        convert::to_integer_view(py, offsets.into_iter())?,
    ];
    Ok((columns, PyBytes::new(py, &bodies)))
}

fn unpack([kinds, keys, others, amounts, offsets]: [&[i64]; 5], bodies: &[u8]) -> Option<Vec<Message>> {
    let message = |index: usize| {
        Some(Message {
            kind: *Kind::ALL.get(kinds[index] as usize)?,
            key: *keys.get(index)?,
            other: *others.get(index)?,
            amount: *amounts.get(index)?,
            body: bodies.get(*offsets.get(index)? as usize..*offsets.get(index + 1)? as usize)?.to_vec(),
        })
    };
    (0..kinds.len()).map(message).collect()
}

#[pyfunction]
fn shard_model(columns: &Columns, model: &Model) -> Result<Model> {
    Ok(shard::model_for(&columns.frame()?, &model.scorer)?.into())
}

#[pyfunction]
fn shard_count_dates(columns: &Columns) -> Result<Dates> {
    let counts = shard::count_dates(&columns.frame()?).into_iter();
    Ok(counts.map(|(source, votes)| (source, votes.month_first, votes.day_first)).collect())
}

#[pyfunction]
fn shard_read<'py>(
    py: Python<'py>,
    columns: &Columns,
    numbers: PyBuffer<i64>,
    model: &Model,
    dates: Dates,
    option_columns: [Option<Text>; 2],
) -> Result<Packed<'py>> {
    let (job, numbers) = (Job { scorer: model.scorer.clone(), population: 0, salt: None }, numbers.to_vec(py)?);
    let votes = |(source, month_first, day_first)| (source, OrderVotes { month_first, day_first });
    let dates: Vec<_> = dates.into_iter().map(votes).collect();
    let [must_link, previous_ids] = option_columns.each_ref().map(|text| text.as_ref().map(|text| text as &dyn Cells));
    pack(
        py,
        &job::run_detached(py, || {
            job.read(&columns.frame()?, OptionColumns { must_link, previous_ids }, &numbers, &dates)
        })?,
    )
}

#[pyfunction]
fn shard_run<'py>(
    step: &Bound<'py, PyAny>,
    columns: [PyBuffer<i64>; 5],
    bodies: &[u8],
    model: &Model,
    population: u32,
    salt: Option<i64>,
) -> Result<Packed<'py>> {
    let (py, job, step) = (
        step.py(),
        Job { scorer: model.scorer.clone(), population, salt: salt.map(i64::cast_unsigned) },
        parse_settings(step, "the step")?,
    );
    let columns: Vec<Vec<i64>> = columns.iter().map(|column| column.to_vec(py)).collect::<PyResult<_>>()?;
    let messages = unpack(std::array::from_fn(|index| columns[index].as_slice()), bodies);
    let messages = messages.ok_or_else(|| invalid("These columns are not messages."))?;
    pack(py, &job::run_detached(py, || job.run(step, &messages))?)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SHARD_KINDS", Kind::ALL.iter().map(get_variant_name).collect::<Vec<_>>())?;
    module.add_function(wrap_pyfunction!(shard_model, module)?)?;
    module.add_function(wrap_pyfunction!(shard_count_dates, module)?)?;
    module.add_function(wrap_pyfunction!(shard_read, module)?)?;
    module.add_function(wrap_pyfunction!(shard_run, module)?)
}
