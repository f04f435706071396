//! What a registry lists, as named columns.

use arrow_array::builder::LargeStringBuilder;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use samepatient::registry::{
    AuditEvent, AuditQuery, Change, GoldenRecords, Key, LoadedRow, QueueQuery, Registry, Review,
};
use samepatient::{Field, Match, Record, Role, VALUE_SEPARATOR, mask};

use crate::convert::{get_variant_name, to_integer_view};
use crate::error::Result;
use crate::job;
use crate::text::{Chunk, Text};

/// What a reviewer needs to tell two people apart. Those marked true are shown masked.
const COMPARED: [(Field, bool); 15] = [
    (Field::Given, false),
    (Field::Middle, false),
    (Field::Family, false),
    (Field::Suffix, false),
    (Field::FullName, false),
    (Field::BirthDate, false),
    (Field::Sex, false),
    (Field::BirthOrder, false),
    (Field::Street, false),
    (Field::Address, false),
    (Field::PostalCode, false),
    (Field::Phone, false),
    (Field::Email, false),
    (Field::Ssn, true),
    (Field::NationalId, true),
];

/// Builds a table a row at a time. Every row adds the same columns in the same order.
struct Rows<'py> {
    py: Python<'py>,
    columns: Vec<Cells<'py>>,
    next: usize,
}

enum Cells<'py> {
    Empty,
    Text(LargeStringBuilder),
    Values(Bound<'py, PyList>),
}

impl<'py> Rows<'py> {
    /// `names` has a space between each two, and `fill` adds one cell for each.
    fn build<T>(
        py: Python<'py>,
        names: &str,
        items: impl IntoIterator<Item = T>,
        mut fill: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<Bound<'py, PyDict>> {
        let mut rows = Self { py, columns: names.split(' ').map(|_| Cells::Empty).collect(), next: 0 };
        for item in items {
            py.check_signals()?;
            rows.next = 0;
            fill(&mut rows, item)?;
        }
        let table = PyDict::new(py);
        for (name, cells) in names.split(' ').zip(rows.columns) {
            match cells {
                Cells::Empty => table.set_item(name, PyList::empty(py)),
                Cells::Text(mut text) => table.set_item(name, Text::from_chunks([Chunk::Large(text.finish())])),
                Cells::Values(values) => table.set_item(name, values),
            }?;
        }
        Ok(table)
    }

    fn column(&mut self, start: impl FnOnce() -> Cells<'py>) -> &mut Cells<'py> {
        self.next += 1;
        let cells = &mut self.columns[self.next - 1];
        if matches!(cells, Cells::Empty) {
            *cells = start();
        }
        cells
    }

    /// Empty text is a null.
    fn text<const COUNT: usize>(&mut self, texts: [&str; COUNT]) {
        for text in texts {
            if let Cells::Text(cells) = self.column(|| Cells::Text(LargeStringBuilder::new())) {
                cells.append_option(Some(text).filter(|text| !text.is_empty()));
            }
        }
    }

    fn value(&mut self, value: impl IntoPyObject<'py>) -> Result<()> {
        let py = self.py;
        if let Cells::Values(cells) = self.column(|| Cells::Values(PyList::empty(py))) {
            cells.append(value.into_bound_py_any(py)?)?;
        }
        Ok(())
    }

    fn score(&mut self, result: Option<&Match>) -> Result<()> {
        let conflicts: Vec<_> = result.iter().flat_map(|result| &result.conflicts).map(get_variant_name).collect();
        self.text([result.map_or("", |result| result.grade.name()), &conflicts.join(", ")]);
        self.value(result.map(|result| result.score))?;
        self.value(result.map(|result| result.weight))
    }
}

fn to_readable_text(cell: &str) -> String {
    cell.replace(VALUE_SEPARATOR, "; ")
}

pub fn keys<'py>(py: Python<'py>, keys: &[Key]) -> Result<Bound<'py, PyDict>> {
    Rows::build(py, "source id", keys, |rows, key| {
        rows.text([&key.source, &key.id]);
        Ok(())
    })
}

pub fn crosswalk<'py>(py: Python<'py>, registry: &Registry) -> Result<Bound<'py, PyDict>> {
    Rows::build(py, "source id patient_id", registry.crosswalk(), |rows, (key, patient_id)| {
        rows.text([&key.source, &key.id, &patient_id]);
        Ok(())
    })
}

pub fn to_loaded_columns<'py>(py: Python<'py>, crosswalk: &[LoadedRow]) -> Result<Bound<'py, PyDict>> {
    Rows::build(py, "source id patient_id status", crosswalk, |rows, row| {
        rows.text([&row.source, &row.id, &row.patient_id, &get_variant_name(&row.status)]);
        Ok(())
    })
}

pub fn changes<'py>(py: Python<'py>, changes: &[Change]) -> Result<Bound<'py, PyDict>> {
    Rows::build(py, "event time kind source id old_patient_id new_patient_id", changes, |rows, change| {
        rows.value(change.event)?;
        rows.value(change.time)?;
        rows.text([&get_variant_name(&change.kind), &change.record.source, &change.record.id]);
        rows.text([&change.old_patient_id, &change.new_patient_id]);
        Ok(())
    })
}

pub fn queue<'py>(py: Python<'py>, registry: &Registry, query: &QueueQuery) -> Result<Bound<'py, PyDict>> {
    let mut entries = job::run_detached(py, || registry.ranked_entries(query))?;
    entries.truncate(query.limit.unwrap_or(usize::MAX));
    let pairs =
        entries.iter().map(|&entry| registry.reviewed_versions(entry)).collect::<samepatient::Result<Vec<_>>>()?;
    let is_used = |field| pairs.as_flattened().iter().any(|record| record.get(field).is_some());
    let compared: Vec<_> = COMPARED.into_iter().filter(|&(field, _)| is_used(field)).collect();

    let mut names = String::from("decision kind reason grade conflicts score weight ");
    names.extend(compared.iter().map(|(field, _)| format!("left_{0} right_{0} ", field.name())));
    names += "left_source left_id left_patient_id right_source right_id right_patient_id entry revision";
    Rows::build(py, &names, entries.into_iter().zip(&pairs), |rows, (entry, pair): (u32, &[Record; 2])| {
        let Review { revision, kind, reason, left, right, result, .. } = registry.queue_entry(entry)?;
        rows.text(["", &get_variant_name(&kind), &reason]);
        rows.score(Some(&result))?;
        for &(field, is_masked) in &compared {
            for cell in pair.iter().map(|record| record.get(field).unwrap_or_default()) {
                rows.text([&if is_masked && !cell.is_empty() { mask(cell) } else { to_readable_text(cell) }]);
            }
        }
        rows.text([&left.source, &left.id, &left.patient_id, &right.source, &right.id, &right.patient_id]);
        rows.value(entry)?;
        rows.value(revision)
    })
}

pub fn audit<'py>(py: Python<'py>, registry: &Registry, query: &AuditQuery) -> Result<Bound<'py, PyDict>> {
    let names = "event time actor action method reason patient_id other_patient_id records grade conflicts score weight \
                 model thresholds evidence detail entry undoable undone_by undoes";
    Rows::build(py, names, registry.audited_events(query)?.into_iter().rev(), |rows, event| {
        let line: AuditEvent = registry.audit_event(event)?;
        rows.value(event)?;
        rows.value(line.time)?;
        rows.text([&line.actor, &get_variant_name(&line.action), line.method, &line.reason]);
        rows.text([&line.patient_id.unwrap_or_default(), &line.other_patient_id.unwrap_or_default()]);
        rows.text([&Vec::from_iter(line.records.iter().map(|key| format!("{}:{}", key.source, key.id))).join("; ")]);
        rows.score(line.result.as_ref())?;
        let [model, thresholds, evidence] = line.result.map_or_else(Default::default, |result| {
            let [thresholds, evidence] =
                [serde_json::to_string(&result.thresholds), serde_json::to_string(&result.evidence)];
            [result.model, thresholds.unwrap_or_default(), evidence.unwrap_or_default()]
        });
        rows.text([&model, &thresholds, &evidence, &line.detail.unwrap_or_default()]);
        rows.value(line.entry)?;
        rows.value(line.undoable)?;
        rows.value(line.undone_by)?;
        rows.value(line.undoes)
    })
}

pub fn patients<'py>(py: Python<'py>, golden: &GoldenRecords) -> Result<Bound<'py, PyDict>> {
    let (table, frame) = (PyDict::new(py), &golden.frame);
    let mut columns: Vec<_> = golden.table.columns.iter().collect();
    columns.sort_by_key(|chosen| match frame.columns[chosen.column].role {
        Role::Field(field) => field as usize,
        Role::Extra(_) => usize::MAX,
    });
    table.set_item("patient_id", golden.patient_ids.iter().map(Some).collect::<Text>())?;
    table.set_item("records", to_integer_view(py, golden.table.sizes.iter().map(|&size| size.into()))?)?;
    for chosen in &columns {
        let column = &frame.columns[chosen.column];
        let values = chosen.rows.iter().map(|row| row.map(|row| to_readable_text(column.cells.get(row as usize))));
        table.set_item(&column.name, values.collect::<Text>())?;
    }
    let cell = |field, row: u32| frame.column(field).map_or("", |column| column.cells.get(row as usize));
    let origins: Vec<_> =
        (0..frame.rows as u32).map(|row| [cell(Field::Source, row), cell(Field::Id, row)].join(":")).collect();
    for chosen in &columns {
        let origins = chosen.rows.iter().map(|row| row.map(|row| &origins[row as usize]));
        table.set_item(format!("{}_from", frame.columns[chosen.column].name), origins.collect::<Text>())?;
    }
    Ok(table)
}
