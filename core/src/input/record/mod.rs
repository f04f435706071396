//! One raw record, with its source's text unchanged.

mod builder;
mod json;

use std::fmt;

pub use builder::{RecordBuilder, format_number, inexact_number_text};
pub use json::JsonCell;

use crate::schema::field::{Field, VALUE_SEPARATOR, split_values};
pub use crate::schema::options::ReadOptions;

/// A record as its source wrote it. `Debug` shows which fields it has, never their values.
///
/// ```
/// use samepatient::{Field, Record};
///
/// let record = Record::from_iter([(Field::Phone, "617-402-7718"), (Field::Phone, "978-311-0429")]);
/// assert_eq!(record.values(Field::Phone).count(), 2);
/// assert_eq!(format!("{record:?}"), "Record[phone]");
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Record {
    text: String,
    /// Fields in order, then extras by name, so that equal content compares equal.
    cells: Vec<Cell>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cell {
    end: u32,
    /// An extra's name comes first in its text.
    name_length: u16,
    /// `None` for an extra.
    field: Option<Field>,
}

impl Record {
    /// The whole cell, with [`VALUE_SEPARATOR`] between its values.
    pub fn get(&self, field: Field) -> Option<&str> {
        self.cells.iter().position(|cell| cell.field == Some(field)).map(|index| self.get_cell(index).1)
    }

    /// Each value of a field.
    pub fn values(&self, field: Field) -> impl Iterator<Item = &str> {
        split_values(self.get(field).unwrap_or_default())
    }

    /// The fields that are present, in order, each with its whole cell.
    pub fn iter(&self) -> impl Iterator<Item = (Field, &str)> {
        self.cells.iter().enumerate().filter_map(|(index, cell)| Some((cell.field?, self.get_cell(index).1)))
    }

    /// The cell of an extra column.
    pub fn extra(&self, name: &str) -> Option<&str> {
        self.extras().find(|extra| extra.0 == name).map(|extra| extra.1)
    }

    /// The extra columns by name, each with its whole cell.
    pub fn extras(&self) -> impl Iterator<Item = (&str, &str)> {
        (0..self.cells.len()).filter(|&index| self.cells[index].field.is_none()).map(|index| self.get_cell(index))
    }

    /// Whether the record holds nothing.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Adds a value to a field. Empty text adds nothing.
    pub fn push(&mut self, field: Field, text: &str) {
        let index = self.cells.partition_point(|cell| cell.field.is_some_and(|other| other < field));
        self.insert_value(index, Some(field), "", text);
    }

    /// Adds a value to an extra column. Empty text adds nothing.
    pub fn push_extra(&mut self, name: &str, text: &str) {
        let is_before = |&index: &usize| self.cells[index].field.is_some() || self.get_cell(index).0 < name;
        self.insert_value((0..self.cells.len()).take_while(is_before).count(), None, name, text);
    }

    /// Replaces a field's values. Empty text removes the field.
    pub fn set(&mut self, field: Field, text: &str) {
        if let Some(index) = self.cells.iter().position(|cell| cell.field == Some(field)) {
            let (start, end) = (self.get_start(index), self.get_start(index + 1));
            self.text.replace_range(start..end, "");
            self.cells.remove(index);
            self.cells[index..].iter_mut().for_each(|cell| cell.end -= (end - start) as u32);
        }
        self.push(field, text);
    }

    fn get_start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.cells[before].end as usize)
    }

    fn get_cell(&self, index: usize) -> (&str, &str) {
        self.text[self.get_start(index)..self.get_start(index + 1)].split_at(self.cells[index].name_length.into())
    }

    fn insert_value(&mut self, index: usize, field: Option<Field>, name: &str, text: &str) {
        let Ok(name_length) = u16::try_from(name.len()) else { return };
        if text.is_empty() || self.text.len() + name.len() + text.len() >= u32::MAX as usize {
            return;
        }
        let length_before = self.text.len();
        if self.cells.get(index).is_some_and(|cell| cell.field == field) && self.get_cell(index).0 == name {
            let end = self.get_start(index + 1);
            self.text.insert_str(end, text);
            self.text.insert(end, VALUE_SEPARATOR);
        } else {
            let start = self.get_start(index);
            // Even an empty copy is a call in WebAssembly, and fields mostly come in order.
            if start == length_before && name.is_empty() {
                self.text.push_str(text);
            } else {
                self.text.insert_str(start, text);
                self.text.insert_str(start, name);
            }
            self.cells.insert(index, Cell { end: start as u32, name_length, field });
        }
        let added = (self.text.len() - length_before) as u32;
        self.cells[index..].iter_mut().for_each(|cell| cell.end += added);
    }
}

impl<'a> FromIterator<(Field, &'a str)> for Record {
    fn from_iter<I: IntoIterator<Item = (Field, &'a str)>>(values: I) -> Self {
        let mut record = Self::default();
        values.into_iter().for_each(|(field, text)| record.push(field, text));
        record
    }
}

impl fmt::Debug for Record {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|cell| cell.0.name()).chain(self.extras().map(|cell| cell.0)).collect();
        write!(formatter, "Record[{}]", names.join(", "))
    }
}
