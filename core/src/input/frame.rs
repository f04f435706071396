//! A borrowed table of raw text.

use std::borrow::Cow;
use std::ops::Range;

use crate::input::entry::Entry;
use crate::input::fragments::{APPENDED_FIELDS, DATE_PARTS, append_fragment, join_date_parts};
use crate::input::record::Record;
pub use crate::schema::columns::Role;
use crate::schema::columns::{check_extra_count, identifier_system};
use crate::schema::field::{Field, Kind, VALUE_SEPARATOR, split_values};
use crate::schema::options::{DateOrder, NameOrder};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::MAX_ROWS;

/// One column's text. Bindings implement it over their own buffers, so nothing is copied.
pub trait Cells: Send + Sync {
    /// The cell in this row, or `""` when it is empty.
    fn get(&self, row: usize) -> &str;

    /// The cells of `rows`, for the cost of one dynamic call.
    fn get_range(&self, rows: Range<usize>) -> Vec<&str> {
        rows.map(|row| self.get(row)).collect()
    }
}

impl Cells for Vec<String> {
    fn get(&self, row: usize) -> &str {
        self.as_slice().get(row).map_or("", String::as_str)
    }
}

impl<T: Cells + ?Sized> Cells for &T {
    fn get(&self, row: usize) -> &str {
        T::get(self, row)
    }

    fn get_range(&self, rows: Range<usize>) -> Vec<&str> {
        T::get_range(self, rows)
    }
}

/// Cells held in one buffer.
#[derive(Clone, Default)]
pub struct TextColumn {
    text: String,
    ends: Vec<usize>,
}

impl TextColumn {
    /// Adds the next row's cell.
    pub fn push(&mut self, cell: &str) {
        self.text.push_str(cell);
        self.ends.push(self.text.len());
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }
}

impl Cells for TextColumn {
    #[inline]
    fn get(&self, row: usize) -> &str {
        let Some(&end) = self.ends.as_slice().get(row) else { return "" };
        &self.text[row.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }
}

impl<S: AsRef<str>> FromIterator<S> for TextColumn {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut column = Self::default();
        cells.into_iter().for_each(|cell| column.push(cell.as_ref()));
        column
    }
}

/// A column that is read.
pub struct Column<'a> {
    /// Its name in the caller's table.
    pub name: String,
    /// What it is read as. Several columns may have one role.
    pub role: Role,
    /// Its text.
    pub cells: Box<dyn Cells + 'a>,
}

/// The columns of a table that are read.
pub struct Frame<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The columns.
    pub columns: Vec<Column<'a>>,
    /// The caller's date order for all sources.
    pub date_order: Option<DateOrder>,
    /// The caller's name order for all sources.
    pub name_order: Option<NameOrder>,
}

impl<'a> Frame<'a> {
    /// Makes a frame. Columns of fragments, such as year, month and day, are joined, and a column of bare
    /// identifiers gets its name as their system.
    pub fn new(rows: usize, mut columns: Vec<Column<'a>>, date_order: Option<DateOrder>) -> Result<Self> {
        if rows > MAX_ROWS {
            let message = format!("The table has {rows} rows, and this build takes at most {MAX_ROWS}.");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        check_extra_count(columns.iter().filter(|column| matches!(column.role, Role::Extra(_))).count())?;
        for column in columns.iter_mut().filter(|column| column.role == Role::Field(Field::Identifiers)) {
            if let Some(system) = identifier_system(&column.name) {
                let cells: TextColumn = (0..rows).map(|row| add_system(&system, column.cells.get(row))).collect();
                column.cells = Box::new(cells);
            }
        }
        for column in
            columns.iter_mut().filter(|it| matches!(it.role, Role::Field(field) if field.kind() == Kind::Entries))
        {
            let split = |cell| Entry::split_array(cell).map_or(Cow::Borrowed(cell), Cow::Owned);
            let cells: TextColumn = (0..rows).map(|row| split(column.cells.get(row))).collect();
            column.cells = Box::new(cells);
        }
        let mut frame = Self { rows, columns, date_order, name_order: None };
        frame.join_fragments();
        Ok(frame)
    }

    /// Copies records into a frame, with a column for each field and extra that any of them has.
    pub fn from_records(records: &[Record], date_order: Option<DateOrder>) -> Frame<'static> {
        let mut present = [false; Field::ALL.len()];
        let mut extras: Vec<&str> = Vec::new();
        for record in records {
            record.iter().for_each(|(field, _)| present[field as usize] = true);
            for (name, _) in record.extras() {
                if let Err(index) = extras.binary_search(&name) {
                    extras.insert(index, name);
                }
            }
        }
        let fields = Field::ALL.into_iter().filter(|&field| present[field as usize]).map(Role::Field);
        let columns = fields.chain(extras.into_iter().map(|name| Role::Extra(name.into()))).map(|role| {
            let cells = records.iter().map(|record| match &role {
                Role::Field(field) => record.get(*field).unwrap_or_default(),
                Role::Extra(name) => record.extra(name).unwrap_or_default(),
            });
            Column { name: role.name().into(), cells: Box::new(cells.collect::<TextColumn>()), role }
        });
        let mut frame = Frame { rows: records.len(), columns: columns.collect(), date_order, name_order: None };
        frame.join_fragments();
        frame
    }

    /// The first column that is read as this field.
    pub fn column(&self, field: Field) -> Option<&Column<'a>> {
        self.columns.iter().find(|column| column.role == Role::Field(field))
    }

    /// Copies one row.
    pub fn record(&self, row: usize) -> Record {
        let mut record = Record::default();
        for column in &self.columns {
            match &column.role {
                Role::Field(field) => record.push(*field, column.cells.get(row)),
                Role::Extra(name) => record.push_extra(name, column.cells.get(row)),
            }
        }
        record
    }

    /// The cell of the first column that is read as `field`, or `""`.
    pub(crate) fn get_cell(&self, field: Field, row: usize) -> &str {
        self.column(field).map_or("", |column| column.cells.get(row))
    }

    fn join_fragments(&mut self) {
        self.join_birth_date();
        for (fragment, target) in APPENDED_FIELDS {
            let Some(index) = self.columns.iter().position(|column| column.role == Role::Field(fragment)) else {
                continue;
            };
            let fragments = self.columns.remove(index);
            if let Some(column) = self.columns.iter_mut().find(|column| column.role == Role::Field(target)) {
                let join = |row| append_fragment(column.cells.get(row), fragments.cells.get(row));
                column.cells = Box::new((0..self.rows).map(join).collect::<TextColumn>());
                column.name = format!("{} + {}", column.name, fragments.name);
            }
        }
    }

    fn join_birth_date(&mut self) {
        let parts = DATE_PARTS.map(|field| self.column(field));
        let names: Vec<&str> = parts.iter().flatten().map(|part| part.name.as_str()).collect();
        if names.is_empty() {
            return;
        }
        let date = |row| join_date_parts(parts.map(|part| part.map_or("", |part| part.cells.get(row))));
        let cells = Box::new((0..self.rows).map(date).collect::<TextColumn>());
        self.columns.push(Column { name: names.join(" + "), role: Role::Field(Field::BirthDate), cells });
        self.columns.retain(|column| !matches!(column.role, Role::Field(field) if DATE_PARTS.contains(&field)));
    }
}

fn add_system(system: &str, cell: &str) -> String {
    let mut text = String::new();
    for value in split_values(cell) {
        if !text.is_empty() {
            text.push(VALUE_SEPARATOR);
        }
        if !value.contains('|') {
            text.extend([system, "|"]);
        }
        text.push_str(value);
    }
    text
}
