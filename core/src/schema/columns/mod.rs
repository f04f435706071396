//! Which column of a table is read as what.

mod spelling;

pub(crate) use spelling::{compact_name, identifier_system, resolve_generic_name};
pub use spelling::{parse_field, recognize};

use crate::schema::field::Field;
use crate::schema::options::ReadOptions;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::MAX_EXTRA_COLUMNS;

/// What a column is read as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// One of the record's fields.
    Field(Field),
    /// Further evidence under this name.
    Extra(String),
}

impl Role {
    /// The field's or the extra's name.
    pub fn name(&self) -> &str {
        match self {
            Self::Field(field) => field.name(),
            Self::Extra(name) => name,
        }
    }
}

/// A column that is to be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedColumn {
    /// Its index among the headers.
    pub index: usize,
    /// Its header.
    pub name: String,
    /// What it is read as.
    pub role: Role,
}

/// The columns of a table that are read. The others are passed through unchanged.
///
/// ```
/// use samepatient::{ColumnPlan, ReadOptions};
///
/// let plan = ColumnPlan::new(&["Surname", "visit_date", "DOB"], &ReadOptions::default())?;
/// let read: Vec<_> = plan.columns.iter().map(|column| (column.index, column.role.name())).collect();
/// assert_eq!(read, [(0, "family"), (2, "birth_date")]);
/// # Ok::<(), samepatient::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnPlan {
    /// The columns to read, in the table's order.
    pub columns: Vec<PlannedColumn>,
}

impl ColumnPlan {
    /// Plans how to read a table. Two candidates for one field are an error, never a guess.
    pub fn new(headers: &[&str], options: &ReadOptions) -> Result<Self> {
        check_extra_count(options.extra.len())?;
        let mut columns = plan_mapped_columns(headers, options)?;
        let mut found: Vec<(usize, Field)> = (0..headers.len())
            .filter(|&index| columns.iter().all(|column| column.index != index))
            .filter_map(|index| Some((index, recognize(headers[index])?)))
            .collect();
        resolve_by_context(&mut found, headers, options);
        check_unambiguous(&found, headers)?;
        for (index, field) in found {
            let position = columns.partition_point(|column| column.index < index);
            columns.insert(position, PlannedColumn { index, name: headers[index].into(), role: Role::Field(field) });
        }
        if !columns.iter().any(|column| can_identify(&column.role)) {
            // The headers are not quoted: in a file without a header row they are a patient's values.
            let message = "No column holds anything to match patients on. Give the table a header row with names \
                such as `first_name`, `last_name` and `birth_date`, or say which column holds each field in \
                `columns`, such as given=PT_NM1.";
            return Err(Error::new(ErrorKind::NoUsableColumns, message));
        }
        Ok(Self { columns })
    }
}

/// Whether `address` is only the street line, because the rest of the address is in other fields.
pub(crate) fn address_is_street(has: impl Fn(Field) -> bool) -> bool {
    !has(Field::Street) && (has(Field::City) || has(Field::PostalCode))
}

pub(crate) fn check_extra_count(count: usize) -> Result<()> {
    if count > MAX_EXTRA_COLUMNS {
        let message = format!("`extra` takes at most {MAX_EXTRA_COLUMNS} columns.");
        return Err(Error::new(ErrorKind::LimitExceeded, message).in_field("extra"));
    }
    Ok(())
}

fn is_same_name(name: &str, header: &str) -> bool {
    name.trim().eq_ignore_ascii_case(header.trim())
}

/// The columns that the caller named, in the table's order.
fn plan_mapped_columns(headers: &[&str], options: &ReadOptions) -> Result<Vec<PlannedColumn>> {
    let fields = options.columns.iter().flat_map(|(field, names)| names.iter().map(|name| (name, Role::Field(*field))));
    let extras = options.extra.iter().map(|name| (name, Role::Extra(name.clone())));
    let mut columns: Vec<PlannedColumn> = Vec::new();
    for (name, role) in fields.chain(extras) {
        let is_exact = headers.contains(&name.as_str());
        let is_match =
            |&index: &usize| if is_exact { headers[index] == name } else { is_same_name(name, headers[index]) };
        let mut indexes = (0..headers.len()).filter(is_match);
        let Some(index) = indexes.next() else {
            let message = format!("The table has no column `{name}` to read as `{}`.", role.name());
            return Err(Error::new(ErrorKind::MissingColumn, message).in_field(name));
        };
        if indexes.next().is_some() {
            let message = format!("Two columns are named `{name}`. Rename one of them.");
            return Err(Error::new(ErrorKind::AmbiguousColumn, message).in_field(role.name()));
        }
        let column = PlannedColumn { index, name: headers[index].into(), role };
        if !columns.contains(&column) {
            columns.insert(columns.partition_point(|other| other.index < index), column);
        }
    }
    Ok(columns)
}

/// Resolves headers whose meaning depends on the other columns, and drops redundant and overridden columns.
fn resolve_by_context(found: &mut Vec<(usize, Field)>, headers: &[&str], options: &ReadOptions) {
    let mut present = [false; Field::ALL.len()];
    found.iter().for_each(|column| present[column.1 as usize] = true);
    options.columns.iter().for_each(|entry| present[entry.0 as usize] = !entry.1.is_empty());
    for (index, field) in found.iter_mut() {
        let has = |field: Field| present[field as usize];
        *field = match *field {
            Field::BirthDate if has(Field::BirthMonth) && spelling::may_be_day_of_month(headers[*index]) => {
                Field::BirthDay
            }
            Field::Address if address_is_street(has) => Field::Street,
            Field::FullName => resolve_generic_name(headers[*index], headers, has),
            field => field,
        };
        present[*field as usize] = true;
    }
    let has = |field: Field| present[field as usize];
    let has_whole_date = options.is_mapped(Field::BirthDate) || found.iter().any(|column| column.1 == Field::BirthDate);
    let find_best_rank = |field| {
        found
            .iter()
            .filter(|column| column.1 == field)
            .map(|column| (spelling::get_rank(headers[column.0]), column.0))
            .min()
    };
    let [best_id, best_full_name, best_address] = [Field::Id, Field::FullName, Field::Address].map(find_best_rank);
    let is_disabled = |field| options.is_mapped(field) && !has(field);
    found.retain(|&(index, field)| match field {
        _ if options.is_mapped(field) => false,
        // An id is never evidence, so taking the likeliest one cannot join two patients.
        Field::Id => best_id.is_some_and(|best| best.0 == spelling::get_rank(headers[index])),
        // Beside their parts these are only a fallback, so a second candidate is no error.
        Field::FullName if has(Field::Given) && has(Field::Family) => {
            best_full_name.is_some_and(|best| best.1 == index)
        }
        Field::Address if has(Field::Street) => best_address.is_some_and(|best| best.1 == index),
        Field::BirthYear | Field::BirthMonth | Field::BirthDay => !has_whole_date && has(Field::BirthYear),
        Field::SecondFamily => has(Field::Family) && !options.is_mapped(Field::Family),
        Field::HouseNumber => has(Field::Street) && !options.is_mapped(Field::Street),
        Field::Alias => !is_disabled(Field::Given) && !is_disabled(Field::Family),
        _ => true,
    });
}

fn check_unambiguous(found: &[(usize, Field)], headers: &[&str]) -> Result<()> {
    for field in Field::ALL.into_iter().filter(|&field| !field.is_repeatable()) {
        let candidates: Vec<&str> = found.iter().filter(|column| column.1 == field).map(|it| headers[it.0]).collect();
        if let [first, _, ..] = candidates[..] {
            let (name, choices) = (field.name(), candidates.join("` or `"));
            let message =
                format!("Which column is the patient's `{name}`: `{choices}`? Say so in `columns`, as {name}={first}.");
            return Err(Error::new(ErrorKind::AmbiguousColumn, message).in_field(name));
        }
    }
    Ok(())
}

/// Whether a column could by itself suggest that two rows are one person.
pub(crate) fn can_identify(role: &Role) -> bool {
    !matches!(role, Role::Field(field) if field.is_weak())
}
