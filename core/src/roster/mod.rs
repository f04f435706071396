//! A mutable in-memory index of records, searched for duplicates while a registration form is typed.

mod check;
mod display;
mod migration;
mod options;
mod snapshot;

use std::fmt;

use hashbrown::HashTable;

pub use crate::policy::{CheckStatus, prepare_query};
use crate::policy::{Query, create_name_layout};
use crate::search::partial::Search;
pub use check::{Check, CheckOptions, DEFAULT_LIMIT, RosterKey, RosterMatch};
pub use display::Shown;
use display::{DisplayRecord, DisplayRecords, get_first_value, write_name};
pub use options::get_record_options;
pub use snapshot::SNAPSHOT_VERSION;

use crate::input::frame::{Cells, Frame};
use crate::input::record::Record;
use crate::normalize::DateOrder;
use crate::schema::field::Field;
use crate::score::Scorer;
use crate::table::Table;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{self, Map};

/// The column that says which records are one person, as `dedupe` and a registry write it. It is never evidence.
pub const PATIENT_COLUMN: &str = "patient_id";

/// The most records on one roster.
pub const MAX_ROSTER_RECORDS: usize =
    if cfg!(target_family = "wasm") { crate::util::limits::MAX_ROWS } else { 20_000_000 };
const _: () = assert!(3 * MAX_ROSTER_RECORDS < crate::search::index::MAX_INDEXED_ROWS);

/// Records to check new arrivals against. A roster is protected health information, and so is its snapshot.
///
/// ```
/// use samepatient::roster::{CheckOptions, CheckStatus, Roster};
/// use samepatient::{Field, Record, Scorer};
///
/// let named = |given| {
///     Record::from_iter([(Field::Given, given), (Field::Family, "Nguyen"), (Field::BirthDate, "1984-03-11")])
/// };
/// let mut roster = Roster::new(Scorer::default(), None);
/// let id = roster.add(&named("Cathy"))?;
///
/// let check = roster.check(&named("Kathy"), &CheckOptions::default())?;
/// assert_eq!((check.status, &check.matches[0].id), (CheckStatus::Matches, &id));
/// # Ok::<(), samepatient::Error>(())
/// ```
#[derive(Clone)]
pub struct Roster {
    scorer: Scorer,
    date_order: Option<DateOrder>,
    table: Table,
    display_records: DisplayRecords,
    live: Vec<bool>,
    /// The live rows, by the hash of their id alone.
    by_id: HashTable<u32>,
    search: Search,
    /// The rows of each `patient_id`, retired ones included, by the hash of that id.
    by_patient: Map<u64, Vec<u32>>,
    /// How many records were ever added, which numbers those that have no id.
    added_count: u64,
}

fn hash_id(id: &str) -> u64 {
    hash::hash_bytes(id.as_bytes())
}

impl Roster {
    /// An empty roster. Without a `date_order`, an ambiguous birth date is compared under both readings.
    pub fn new(scorer: Scorer, date_order: Option<DateOrder>) -> Self {
        Self::without_indexes(Table::new(scorer.extras().to_vec()), DisplayRecords::default(), scorer, date_order)
    }

    /// A roster of a table's rows. `patients` is its [`PATIENT_COLUMN`], if it has one.
    ///
    /// A row without an id is known by its position.
    pub fn from_frame(frame: Frame<'_>, patients: Option<&dyn Cells>, scorer: Scorer) -> Result<Self> {
        let mut roster = Self::read(&frame, patients, scorer)?;
        // The search index can then reuse the raw text's memory.
        drop(frame);
        roster.build_indexes()?;
        Ok(roster)
    }

    /// Creates a roster whose indexes are not built yet.
    fn without_indexes(
        table: Table,
        display_records: DisplayRecords,
        scorer: Scorer,
        date_order: Option<DateOrder>,
    ) -> Self {
        let (live, added_count) = (vec![true; table.len()], table.len() as u64);
        Self {
            scorer,
            date_order,
            table,
            display_records,
            live,
            by_id: HashTable::new(),
            search: Search::default(),
            by_patient: Map::default(),
            added_count,
        }
    }

    fn read(frame: &Frame<'_>, patients: Option<&dyn Cells>, scorer: Scorer) -> Result<Self> {
        check_size(frame.rows)?;
        let columns = Field::ALL.map(|field| frame.column(field));
        let (mut display_records, mut name) = (DisplayRecords::default(), String::new());
        for row in 0..frame.rows {
            let cell = |field: Field| columns[field as usize].map_or("", |column| column.cells.get(row));
            write_name(&cell, &mut name);
            let (id, source) = (get_first_value(cell(Field::Id)), get_first_value(cell(Field::Source)));
            // Among rows that have ids, a bare position could be another row's id.
            let prefix = if columns[Field::Id as usize].is_some() { "row " } else { "" };
            let position = if id.is_empty() { format!("{prefix}{row}") } else { String::new() };
            let patient = patients.map_or("", |patients| get_first_value(patients.get(row)));
            let display_record =
                DisplayRecord { id: if id.is_empty() { &position } else { id }, source, patient, name: &name };
            display_records.check(display_record).map_err(|error| error.at_row(row))?;
            display_records.push(display_record);
        }
        let scorer = match frame.name_order {
            Some(name_order) => scorer.with_name_layouts(&[create_name_layout(name_order)]),
            None => scorer,
        };
        let (table, _) = Table::read(frame, scorer.model())?;
        Ok(Self::without_indexes(table, display_records, scorer, frame.date_order))
    }

    fn build_indexes(&mut self) -> Result<()> {
        self.by_id = HashTable::with_capacity(self.display_records.len());
        for row in 0..self.display_records.len() as u32 {
            if !self.index_id(row) {
                let message = format!(
                    "Row {row} (counted from 0) has the id of an earlier row of the same source. Give each record its \
                     excluded_rows id, add a source column if the ids come from several systems, or map `id` to nothing in \
                     `columns` to number the rows."
                );
                return Err(Error::new(ErrorKind::DuplicateId, message).in_field("id").at_row(row as usize));
            }
        }
        self.search = Search::new(&self.table);
        Ok(())
    }

    /// Indexes `row` by its id. Returns false if another row has the same id and source.
    fn index_id(&mut self, row: u32) -> bool {
        let (display_records, id) = (&self.display_records, self.display_records.id(row));
        let is_same = |&other: &u32| {
            display_records.id(other) == id && display_records.get(other).source == display_records.get(row).source
        };
        let hash = hash_id(id);
        let is_new = self.by_id.find(hash, is_same).is_none();
        self.by_id.insert_unique(hash, row, |&row| hash_id(display_records.id(row)));
        self.index_patient(row);
        is_new
    }

    fn index_patient(&mut self, row: u32) {
        let patient_id = self.display_records.get(row).patient;
        if !patient_id.is_empty() {
            self.by_patient.entry(hash_id(patient_id)).or_default().push(row);
        }
    }

    /// The live rows that have `patient_id`.
    fn get_patient_rows(&self, patient_id: &str) -> Vec<u32> {
        let rows = self.by_patient.get(&hash_id(patient_id)).into_iter().flatten().copied();
        rows.filter(|&row| self.live[row as usize] && self.display_records.get(row).patient == patient_id).collect()
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    /// Whether there are no records.
    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// The model that scores checks.
    pub fn scorer(&self) -> &Scorer {
        &self.scorer
    }

    /// Adds a record whose id is new to its source, and returns that id. One without an id is numbered.
    ///
    /// Its extra named [`PATIENT_COLUMN`] says whose it is.
    pub fn add(&mut self, record: &Record) -> Result<String> {
        check_size(self.len() + 1)?;
        let (id, source) = get_key(record);
        let is_free = |number: &String| self.find_rows_with_id(number).next().is_none();
        let id = match id {
            "" => (self.added_count..).map(|number| number.to_string()).find(is_free).unwrap_or_default(),
            _ if self.find_exact_row(id, source).is_some() => {
                let message = "The roster has a record with this id and source. Use `update` to change it.";
                return Err(Error::new(ErrorKind::DuplicateId, message).in_field("id"));
            }
            _ => id.to_owned(),
        };
        self.push(record, &id, source, record.extra(PATIENT_COLUMN).unwrap_or_default())?;
        self.added_count += 1;
        Ok(id)
    }

    /// Replaces the record that has this one's id. It keeps its source and its patient unless given others.
    pub fn update(&mut self, record: &Record) -> Result<()> {
        let (id, source) = get_key(record);
        let row =
            self.find(id, Some(source).filter(|source| !source.is_empty()))?.ok_or_else(create_not_found_error)?;
        let display_record = self.display_records.get(row);
        let (source, patient) = (
            display_record.source.to_owned(),
            record.extra(PATIENT_COLUMN).unwrap_or(display_record.patient).to_owned(),
        );
        let mut record = record.clone();
        record.set(Field::Source, &source);
        self.push(&record, id, &source, &patient)?;
        self.retire(row)
    }

    /// Removes a record.
    pub fn remove(&mut self, key: &RosterKey) -> Result<()> {
        let row = self.find(&key.id, key.source.as_deref())?.ok_or_else(create_not_found_error)?;
        self.retire(row)
    }

    /// The people who resemble a query, which may be incomplete.
    pub fn check(&self, record: &Record, options: &CheckOptions) -> Result<Check> {
        let excluded_rows =
            options.exclude.as_ref().map(|key| self.find(&key.id, key.source.as_deref())).transpose()?.flatten();
        let find = |query: &Query| self.search.candidates(query.row(), self.live.len(), &|row| self.live[row as usize]);
        self.check_among(record, options, excluded_rows.as_slice(), &find)
    }

    /// Checks a query against the rows that `find` gives, less `excluded_rows` and the other rows of their patients.
    fn check_among(
        &self,
        record: &Record,
        options: &CheckOptions,
        excluded_rows: &[u32],
        find: &dyn Fn(&Query) -> Vec<u32>,
    ) -> Result<Check> {
        if options.limit == Some(0) {
            return Err(Error::new(ErrorKind::InvalidInput, "`limit` must be at least 1.").in_field("limit"));
        }
        let forced_layout = options.name_order.map(create_name_layout);
        let name_layouts = forced_layout.as_ref().map_or(&*self.scorer.model().name_layouts, std::slice::from_ref);
        let mut query = Query::new(&self.table, name_layouts, record, options.date_order.or(self.date_order));
        query.lists_all = options.list_all;
        if !query.is_specific() {
            return Ok(Check { status: CheckStatus::TooLittle, matches: Vec::new(), more: false });
        }
        let mut rows = find(&query);
        for &excluded_row in excluded_rows {
            let patient = self.display_records.get(excluded_row).patient;
            rows.retain(|&row| {
                row != excluded_row && (patient.is_empty() || self.display_records.get(row).patient != patient)
            });
        }
        Ok(self.rank_rows(&query, rows, options.limit.unwrap_or(DEFAULT_LIMIT)))
    }

    fn push(&mut self, record: &Record, id: &str, source: &str, patient: &str) -> Result<()> {
        let mut name = String::new();
        write_name(&|field| record.get(field).unwrap_or_default(), &mut name);
        let display_record = DisplayRecord { id, source, patient: get_first_value(patient), name: &name };
        self.display_records.check(display_record)?;
        self.display_records.push(display_record);
        let row = self.table.push(&self.scorer.normalize(record, self.date_order));
        self.live.push(true);
        self.index_id(row);
        self.search.add(&self.table, row);
        Ok(())
    }

    fn retire(&mut self, row: u32) -> Result<()> {
        if let Ok(entry) = self.by_id.find_entry(hash_id(self.display_records.id(row)), |&listed| listed == row) {
            entry.remove();
        }
        self.live[row as usize] = false;
        self.table.retire(row);
        // Rebuilding once half of the rows are retired bounds the memory, at amortized constant cost.
        if self.live.len() > 2 * self.len() + 64 {
            *self = Self::load(&self.save(true))?;
        }
        Ok(())
    }

    fn find_rows_with_id<'a>(&'a self, id: &'a str) -> impl Iterator<Item = u32> + 'a {
        self.by_id.iter_hash(hash_id(id)).copied().filter(move |&row| self.display_records.id(row) == id)
    }

    fn find_exact_row(&self, id: &str, source: &str) -> Option<u32> {
        self.find_rows_with_id(id).find(|&row| self.display_records.get(row).source == source)
    }

    /// The source may be left out when the id alone is enough.
    fn find(&self, id: &str, source: Option<&str>) -> Result<Option<u32>> {
        let (id, mut rows) = (id.trim(), self.find_rows_with_id(id.trim()));
        match (self.find_exact_row(id, source.unwrap_or_default().trim()), source, rows.next(), rows.next()) {
            (None, None, _, Some(_)) => {
                let message = "Several sources have a record with this id. Give its source too.";
                Err(Error::new(ErrorKind::InvalidInput, message).in_field("source"))
            }
            (None, None, only, None) => Ok(only),
            (exact, ..) => Ok(exact),
        }
    }
}

impl fmt::Debug for Roster {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Roster({} records)", self.len())
    }
}

/// Checks a query against what a site's own look-up found for it. `patients` is their [`PATIENT_COLUMN`].
pub fn rank(
    record: &Record,
    candidates: &Frame<'_>,
    patients: Option<&dyn Cells>,
    scorer: Scorer,
    options: &CheckOptions,
) -> Result<Check> {
    let mut roster = Roster::read(candidates, patients, scorer)?;
    let rows = 0..candidates.rows as u32;
    // The candidates were picked for being alike, so their frequencies say nothing of the population's.
    for row in rows.clone() {
        roster.table.retire(row);
        roster.index_patient(row);
    }
    let is_excluded = |&row: &u32| {
        let display_record = roster.display_records.get(row);
        let is_named =
            |key: &RosterKey| key.source.as_ref().is_none_or(|source| source.trim() == display_record.source);
        options.exclude.as_ref().is_some_and(|key| key.id.trim() == display_record.id && is_named(key))
    };
    let excluded_rows: Vec<u32> = rows.clone().filter(is_excluded).collect();
    roster.check_among(record, options, &excluded_rows, &|_| rows.clone().collect())
}

fn get_key(record: &Record) -> (&str, &str) {
    let part = |field| get_first_value(record.get(field).unwrap_or_default());
    (part(Field::Id), part(Field::Source))
}

fn check_size(records: usize) -> Result<()> {
    if records > MAX_ROSTER_RECORDS {
        return Err(Error::new(
            ErrorKind::LimitExceeded,
            format!("A roster holds at most {MAX_ROSTER_RECORDS} records."),
        ));
    }
    Ok(())
}

fn create_not_found_error() -> Error {
    Error::new(ErrorKind::NotFound, "The roster has no record with this id and source.").in_field("id")
}
