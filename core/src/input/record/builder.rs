//! Turning a binding's loose keys and values into a record.

use super::{ReadOptions, Record};
use crate::input::day_number::{format_day_number, parse_day_number};
use crate::input::entry::Entry;
use crate::input::fragments::{APPENDED_FIELDS, DATE_PARTS, append_fragment, join_date_parts};
use crate::schema::columns::{
    address_is_street, check_extra_count, identifier_system, parse_field, resolve_generic_name,
};
use crate::schema::field::{Field, Kind, VALUE_SEPARATOR, split_values};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::{MAX_RECORD_BYTES, MAX_VALUES_IN_FIELD};

/// Builds one record. For each key, call [`key`](Self::key), and if it returns true, add each of its values.
///
/// ```
/// use samepatient::{Field, ReadOptions, RecordBuilder};
///
/// let options = ReadOptions::default();
/// let mut builder = RecordBuilder::new(&options);
/// if builder.key("zipCode")? {
///     builder.number(2143.0)?;
/// }
/// assert_eq!(builder.finish()?.get(Field::PostalCode), Some("2143"));
/// # Ok::<(), samepatient::Error>(())
/// ```
pub struct RecordBuilder<'a> {
    options: &'a ReadOptions,
    record: Record,
    target: Target,
    /// The current extra's name, or the system of the current identifier column.
    label: String,
    value_count: usize,
    /// The recognized keys of the given name and of the full name, whose meanings depend on each other.
    name_keys: [String; 2],
}

#[derive(Clone, Copy)]
enum Target {
    Ignored,
    Field(Field),
    Extra,
}

impl<'a> RecordBuilder<'a> {
    /// Starts an empty record.
    pub fn new(options: &'a ReadOptions) -> Self {
        let record = Record { text: String::with_capacity(160), cells: Vec::with_capacity(16) };
        Self {
            options,
            record,
            target: Target::Ignored,
            label: String::new(),
            value_count: 0,
            name_keys: Default::default(),
        }
    }

    /// Moves on to a key, and returns whether its values are read.
    ///
    /// An unknown key is an error that names the nearest field, unless `columns` says which keys to read.
    pub fn key(&mut self, key: &str) -> Result<bool> {
        if self.options.extra.iter().any(|name| name == key) {
            self.extra_key(key)?;
            return Ok(true);
        }
        self.value_count = 0;
        self.label.clear();
        self.target = self.find_field(key)?.map_or(Target::Ignored, Target::Field);
        match self.target {
            Target::Field(Field::Identifiers) => self.label = identifier_system(key).unwrap_or_default(),
            Target::Field(field @ (Field::Given | Field::FullName)) if key != field.name() => {
                key.clone_into(&mut self.name_keys[usize::from(field == Field::FullName)]);
            }
            _ => {}
        }
        Ok(!matches!(self.target, Target::Ignored))
    }

    /// Moves on to an extra column, whatever the options say.
    pub fn extra_key(&mut self, name: &str) -> Result<()> {
        (self.target, self.value_count) = (Target::Extra, 0);
        name.clone_into(&mut self.label);
        check_extra_count(self.record.extras().count() + 1)
    }

    /// Adds text to the current key.
    pub fn text(&mut self, text: &str) -> Result<()> {
        self.value_count += 1 + text.bytes().filter(|&byte| byte == VALUE_SEPARATOR as u8).count();
        if self.value_count > MAX_VALUES_IN_FIELD {
            return Err(self.make_error(ErrorKind::LimitExceeded, &format!("holds over {MAX_VALUES_IN_FIELD} values")));
        }
        if self.record.text.len() + text.len() > MAX_RECORD_BYTES {
            return Err(self.make_error(ErrorKind::LimitExceeded, "makes the record larger than 16 MB"));
        }
        match self.target {
            Target::Ignored => {}
            Target::Field(field) if field.kind() == Kind::Entries => {
                for json in split_values(Entry::split_array(text).as_deref().unwrap_or(text)) {
                    let entry = Entry::from_json(field, json).ok_or_else(|| self.wrong_type())?;
                    self.record.push(field, &entry.to_json());
                }
            }
            Target::Field(field) if field.kind() == Kind::Date && field != Field::BirthYear => {
                let date = self.options.date_epoch.and_then(|epoch| format_day_number(parse_day_number(text)?, epoch));
                self.record.push(field, date.as_deref().unwrap_or(text));
            }
            Target::Field(field) if !self.label.is_empty() && !text.is_empty() && !text.contains('|') => {
                self.record.push(field, &format!("{}|{text}", self.label));
            }
            Target::Field(field) => self.record.push(field, text),
            Target::Extra => self.record.push_extra(&self.label, text),
        }
        Ok(())
    }

    /// Adds a number to the current key. NaN adds nothing.
    pub fn number(&mut self, number: f64) -> Result<()> {
        self.text(&format_number(number))
    }

    /// Adds true or false to the current key.
    pub fn boolean(&mut self, flag: bool) -> Result<()> {
        self.text(if flag { "true" } else { "false" })
    }

    /// Adds a `{system, value}` to the current key, which must be `identifiers`.
    pub fn identifier(&mut self, system: &str, value: &str) -> Result<()> {
        if !matches!(self.target, Target::Field(Field::Identifiers)) || system.contains('|') {
            return Err(self.wrong_type());
        }
        if value.is_empty() { Ok(()) } else { self.text(&format!("{system}|{value}")) }
    }

    /// Whether the current key takes entries, each passed to [`text`](Self::text) as a JSON object.
    pub fn accepts_entries(&self) -> bool {
        matches!(self.target, Target::Field(field) if field.kind() == Kind::Entries)
    }

    /// The error for a value of the current key that is of no type it can take.
    pub fn wrong_type(&self) -> Error {
        let problem = match self.target {
            Target::Field(Field::Identifiers) => "takes a list of {system, value}, with no `|` in a system",
            Target::Field(field) if field.kind() == Kind::Entries => {
                "takes a list of objects with `use` and text parts"
            }
            _ => "takes text, a number, a date or a list of them",
        };
        self.make_error(ErrorKind::InvalidInput, problem)
    }

    /// The record, with fragments joined and keys resolved as a table's columns are.
    pub fn finish(self) -> Result<Record> {
        let Self { options, mut record, name_keys, .. } = self;
        let texts = DATE_PARTS.map(|part| record.get(part).unwrap_or_default());
        if texts != ["", "", ""] {
            let date = join_date_parts(texts);
            DATE_PARTS.into_iter().for_each(|part| record.set(part, ""));
            if record.get(Field::BirthDate).is_none() {
                record.push(Field::BirthDate, &date);
            }
        }
        if !name_keys[1].is_empty() && !options.is_mapped(Field::FullName) {
            let field = resolve_generic_name(&name_keys[1], &name_keys, |field| record.get(field).is_some());
            move_cell(&mut record, Field::FullName, field);
        }
        let has = |field| record.get(field).is_some();
        if has(Field::Address) && !options.is_mapped(Field::Address) && address_is_street(has) {
            move_cell(&mut record, Field::Address, Field::Street);
        }
        for (field, target) in APPENDED_FIELDS {
            let Some(fragment) = record.get(field) else { continue };
            if options.is_mapped(field) || !options.is_mapped(target) {
                record.set(target, &append_fragment(record.get(target).unwrap_or_default(), fragment));
            }
            record.set(field, "");
        }
        Ok(record)
    }

    fn find_field(&self, key: &str) -> Result<Option<Field>> {
        let columns = &self.options.columns;
        if let Some(entry) = columns.iter().find(|entry| entry.1.iter().any(|name| name == key)) {
            return Ok(Some(entry.0));
        }
        match parse_field(key) {
            Ok(field) if self.options.is_mapped(field) => Ok(None),
            Ok(field) if !field.is_repeatable() && self.record.get(field).is_some() => {
                let name = field.name();
                let message = format!("Two keys could be `{name}`, one of them `{key}`. Say which in `columns`.");
                Err(Error::new(ErrorKind::AmbiguousColumn, message).in_field(name))
            }
            Ok(field) => Ok(Some(field)),
            Err(error) if columns.is_empty() => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn make_error(&self, kind: ErrorKind, problem: &str) -> Error {
        let name = if let Target::Field(field) = self.target { field.name() } else { &self.label };
        Error::new(kind, format!("`{name}` {problem}.")).in_field(name)
    }
}

fn move_cell(record: &mut Record, from: Field, to: Field) {
    let cell = record.get(from).unwrap_or_default().to_owned();
    record.set(from, "");
    record.push(to, &cell);
}

/// A number as a cell's text: 2143.0 is `2143`, NaN is empty, and one from 2^53 is [`inexact_number_text`].
pub fn format_number(number: f64) -> String {
    const MIN_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match serde_json::Number::from_f64(number) {
        None => String::new(),
        Some(_) if number.abs() >= MIN_INEXACT => inexact_number_text(number),
        Some(_) if number.fract() == 0.0 => (number as i64).to_string(),
        Some(number) => number.to_string(),
    }
}

/// A number from 10^15 that may have lost digits, in scientific notation, which normalizes as invalid.
pub fn inexact_number_text(number: f64) -> String {
    format!("{number:.16e}")
}
