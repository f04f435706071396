//! A table as a load reads it: each row's key, and which fields it sends.

use super::LoadOptions;
use crate::input::frame::{Cells, Column, Frame, Role, TextColumn};
use crate::normalize::{DateOrder, DateOrders};
use crate::registry::Registry;
use crate::registry::commands::versions::{SentFields, Submission, find_id_of_mrn, validate_key};
use crate::schema::columns::identifier_system;
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};

/// The limit of a FHIR resource id, as which a patient id is served.
const MAX_PATIENT_ID_BYTES: usize = 64;

/// A table whose rows all have a key.
pub(super) struct Extract<'a> {
    pub frame: Frame<'a>,
    /// The indexes of the source and id columns.
    key_columns: [usize; 2],
    /// Each row's id in another index.
    patient_ids: Option<Box<dyn Cells + 'a>>,
    sent: SentFields,
    date_orders: DateOrders,
}

impl<'a> Extract<'a> {
    pub fn new(registry: &Registry, mut frame: Frame<'a>, options: &LoadOptions) -> Result<Self> {
        let patient_ids = options.patient_id_column.as_deref().map(|name| take_column(&mut frame, name)).transpose()?;
        if let Some(source) = options.source.as_deref() {
            set_source(&mut frame, source.trim())?;
        }
        let find_column = |field| frame.columns.iter().position(|column| column.role == Role::Field(field));
        let id_column = find_column(Field::Id).or(find_column(Field::Mrn)).ok_or_else(|| {
            let message = "A registry needs an id or MRN column, to recognize each record in the next load. Name the column that holds the id.";
            Error::new(ErrorKind::MissingColumn, message).in_field("id")
        })?;
        let source_column = find_column(Field::Source).ok_or_else(|| {
            let message =
                "The table has no source column. Give the source option: the name of the system that it comes from.";
            Error::new(ErrorKind::MissingColumn, message).in_field("source")
        })?;
        let id_column = match find_column(Field::Id) {
            Some(_) => id_column,
            None => add_ids_of_mrns(registry, &mut frame, [source_column, id_column])?,
        };
        let mut sent = SentFields::default();
        for column in &frame.columns {
            match (&column.role, identifier_system(&column.name)) {
                (Role::Field(Field::Identifiers), Some(system)) => sent.identifier_systems.push(system),
                (Role::Field(field), _) => sent.fields.push(*field),
                (Role::Extra(name), _) => sent.extras.push(name.clone()),
            }
        }
        Ok(Self { date_orders: frame.date_orders(), frame, key_columns: [source_column, id_column], patient_ids, sent })
    }

    pub fn get_key(&self, row: u32) -> Result<(&str, &str)> {
        let [source, id] = self.key_columns.map(|column| self.frame.columns[column].cells.get(row as usize));
        validate_key(source, id).map_err(|error| locate_error(error, row))
    }

    pub fn get_date_order(&self, registry: &Registry, row: u32) -> Option<DateOrder> {
        let source = self.frame.columns[self.key_columns[0]].cells.get(row as usize).trim();
        self.date_orders.get_order(source).or_else(|| registry.get_date_order(source))
    }

    pub fn get_submission(&self, registry: &Registry, row: u32) -> Submission<'_> {
        let (record, date_order) = (self.frame.record(row as usize), self.get_date_order(registry, row));
        Submission { record, date_order, sent: Some(&self.sent) }
    }

    /// The row's id in another index, if it has one.
    pub fn get_patient_id(&self, row: u32) -> Result<Option<&str>> {
        let id = self.patient_ids.as_ref().map_or("", |cells| cells.get(row as usize).trim());
        if id.len() > MAX_PATIENT_ID_BYTES
            || !id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        {
            let message = format!(
                "A patient id is at most {MAX_PATIENT_ID_BYTES} letters, digits, hyphens, periods or underscores."
            );
            return Err(locate_error(Error::new(ErrorKind::InvalidInput, message).in_field("patient_id_column"), row));
        }
        Ok(Some(id).filter(|id| !id.is_empty()))
    }
}

pub(super) fn locate_error(error: Error, row: u32) -> Error {
    Error { message: format!("Row {} cannot be stored. {}", row + 1, error.message), ..error }.at_row(row as usize)
}

/// Adds an id column to a table that has only MRNs, and returns its index.
fn add_ids_of_mrns(registry: &Registry, frame: &mut Frame, key_columns: [usize; 2]) -> Result<usize> {
    let mut ids = TextColumn::default();
    for row in 0..frame.rows {
        let [source, mrn] = key_columns.map(|column| frame.columns[column].cells.get(row).trim());
        let id = if mrn.is_empty() { Ok(None) } else { find_id_of_mrn(registry, source, mrn) };
        ids.push(id.map_err(|error| locate_error(error, row as u32))?.as_deref().unwrap_or(mrn));
    }
    frame.columns.push(Column { name: "id".to_owned(), role: Role::Field(Field::Id), cells: Box::new(ids) });
    Ok(frame.columns.len() - 1)
}

fn take_column<'a>(frame: &mut Frame<'a>, name: &str) -> Result<Box<dyn Cells + 'a>> {
    let index = frame.columns.iter().position(|column| column.name == name && matches!(column.role, Role::Extra(_)));
    let missing = || Error::new(ErrorKind::MissingColumn, "The table has no column named as patient_id_column.");
    Ok(frame.columns.remove(index.ok_or_else(|| missing().in_field("patient_id_column"))?).cells)
}

fn set_source(frame: &mut Frame, source: &str) -> Result<()> {
    if let Some(column) = frame.column(Field::Source)
        && let Some(row) = (0..frame.rows).find(|&row| !["", source].contains(&column.cells.get(row).trim()))
    {
        let message = "The table's source column names other sources than the one given. Leave the source option out.";
        return Err(Error::new(ErrorKind::InvalidInput, message).in_field("source").at_row(row));
    }
    let cells = Box::new(TextColumn::from_iter(std::iter::repeat_n(source, frame.rows)));
    frame.columns.retain(|column| column.role != Role::Field(Field::Source));
    frame.columns.push(Column { name: "source".to_owned(), role: Role::Field(Field::Source), cells });
    Ok(())
}
