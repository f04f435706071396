//! The raw values that a roster stores for display: each record's key, patient id and name as registered.

use serde::{Deserialize, Serialize};

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalized, to_iso_date};
use crate::schema::attribute::Attribute;
use crate::schema::field::{Field, VALUE_SEPARATOR, split_values};
use crate::table::{Row, Table};
use crate::text::mask::mask;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::MAX_VALUE_BYTES;

/// The minimum that distinguishes patients at a desk. It has no `Debug`, because it holds a patient's values.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Shown {
    /// As registered: `Cathy M Nguyen Jr`.
    pub name: Option<String>,
    /// `1984-03-11`, or both readings of an ambiguous date with ` or ` between them.
    pub birth_date: Option<String>,
    /// `M` or `F`.
    pub sex: Option<String>,
    /// Street, unit and city: `418 Larkspur Ave #2B, Boston`.
    pub address: Option<String>,
    /// Masked.
    pub phone: Option<String>,
    /// Masked.
    pub mrn: Option<String>,
}

impl Shown {
    /// Formats a record that is not on a roster.
    pub(crate) fn from_record(record: &Record, date_order: Option<DateOrder>) -> Self {
        let (mut name, mut table) = (String::new(), Table::new(Vec::new()));
        write_name(&|field| record.get(field).unwrap_or_default(), &mut name);
        table.push(&Normalized::new(record, date_order));
        Self::new(&name, table.row(0))
    }

    pub(super) fn new(name: &str, row: Row<'_>) -> Self {
        let first = |attribute| row.values(attribute).next().map(|value| value.text());
        let dates: Vec<String> = row.values(Attribute::BirthDate).filter_map(|date| to_iso_date(date.text())).collect();
        let mut address = first(Attribute::Street).map(capitalize).unwrap_or_default();
        if let Some(unit) = first(Attribute::Unit).filter(|_| !address.is_empty()) {
            address.extend([" #", unit]);
        }
        if let Some(locality) =
            first(Attribute::City).map(capitalize).or(first(Attribute::PostalCode).map(String::from))
        {
            address.extend([if address.is_empty() { "" } else { ", " }, &locality]);
        }
        Self {
            name: to_optional(name),
            birth_date: to_optional(&dates.join(" or ")),
            sex: first(Attribute::Sex).map(String::from),
            address: to_optional(&address),
            phone: first(Attribute::Phone).map(mask),
            mrn: first(Attribute::Mrn).and_then(|mrn| mrn.rsplit('|').next()).map(mask),
        }
    }
}

pub(super) fn to_optional(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn capitalize(words: &str) -> String {
    let mut text = String::with_capacity(words.len());
    for word in words.split(' ') {
        text.push_str(if text.is_empty() { "" } else { " " });
        let keeps_case = !word.is_ascii() || matches!(word, "NE" | "NW" | "SE" | "SW" | "PO");
        let (initial, rest) = word.split_at_checked(1).filter(|_| !keeps_case).unwrap_or((word, ""));
        text.extend([initial, &rest.to_ascii_lowercase()]);
    }
    text
}

/// One row's raw values. A part that it lacks is empty.
#[derive(Clone, Copy)]
pub(super) struct DisplayRecord<'a> {
    pub id: &'a str,
    pub source: &'a str,
    pub patient: &'a str,
    pub name: &'a str,
}

/// The first value of a cell.
pub(super) fn get_first_value(cell: &str) -> &str {
    split_values(cell).next().unwrap_or_default().trim()
}

/// Writes the name that a clerk typed into `name`. `cell` gives the record's cells.
pub(super) fn write_name<'a>(cell: &dyn Fn(Field) -> &'a str, name: &mut String) {
    let part = |field| Some(get_first_value(cell(field))).filter(|part| (1..=MAX_VALUE_BYTES).contains(&part.len()));
    let parts = match (part(Field::Given), part(Field::Family), part(Field::FullName)) {
        (None, _, whole @ Some(_)) | (_, None, whole @ Some(_)) => [whole, None, None, None],
        (given, family, _) => [given, part(Field::Middle), family, part(Field::Suffix)],
    };
    name.clear();
    for part in parts.into_iter().flatten() {
        name.extend([if name.is_empty() { "" } else { " " }, part]);
    }
}

/// A byte scan is faster than `str::split` for parts this short.
fn take_part<'a>(rest: &mut &'a str) -> &'a str {
    let end = rest.bytes().position(|byte| byte == VALUE_SEPARATOR as u8).unwrap_or(rest.len());
    let part = &rest[..end];
    *rest = rest.get(end + 1..).unwrap_or_default();
    part
}

/// A display record for each row, in one buffer.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct DisplayRecords {
    text: String,
    ends: Vec<u32>,
}

impl DisplayRecords {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    fn text(&self, row: u32) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start as usize..self.ends[row as usize] as usize]
    }

    pub fn id(&self, row: u32) -> &str {
        take_part(&mut self.text(row))
    }

    pub fn get(&self, row: u32) -> DisplayRecord<'_> {
        let rest = &mut self.text(row);
        DisplayRecord { id: take_part(rest), source: take_part(rest), patient: take_part(rest), name: rest }
    }

    /// Refuses a display record that [`DisplayRecords::push`] could not hold.
    pub fn check(&self, display_record: DisplayRecord<'_>) -> Result<()> {
        for (field, text) in [
            ("id", display_record.id),
            ("source", display_record.source),
            (super::PATIENT_COLUMN, display_record.patient),
        ] {
            if text.len() > MAX_VALUE_BYTES {
                let message = format!("`{field}` is longer than {MAX_VALUE_BYTES} bytes.");
                return Err(Error::new(ErrorKind::LimitExceeded, message).in_field(field));
            }
        }
        if self.text.len() > u32::MAX as usize - 8 * MAX_VALUE_BYTES {
            return Err(Error::new(ErrorKind::LimitExceeded, "The roster's ids and names take over 4 GB."));
        }
        Ok(())
    }

    pub fn push(&mut self, display_record: DisplayRecord<'_>) {
        for part in [display_record.id, display_record.source, display_record.patient] {
            self.text.push_str(part);
            self.text.push(VALUE_SEPARATOR);
        }
        self.text.push_str(display_record.name);
        self.ends.push(self.text.len() as u32);
    }

    /// Whether stored display records can be read.
    pub fn is_valid(&self) -> bool {
        self.ends.is_sorted() && self.ends.iter().all(|&end| self.text.is_char_boundary(end as usize))
    }
}
