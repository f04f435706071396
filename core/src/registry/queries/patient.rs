//! Patients and their golden records, as a caller sees them.

use std::fmt;

use serde::Serialize;

use crate::input::frame::{Frame, Role};
use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalizer};
use crate::registry::store::content::date_order;
use crate::registry::store::event::{PatientNumber, RecordNumber};
use crate::registry::store::frame::Dates;
use crate::registry::store::ids::create_record_not_found_error;
use crate::registry::store::state::Status;
use crate::registry::{Key, Registry};
use crate::schema::field::Field;
use crate::survivorship::{self, GoldenTable, read_time};
use crate::util::error::Result;

/// What a version of a record is today.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RecordStatus {
    /// It is the current version.
    Live,
    /// It may be about another person, and waits for review. The version before it stays current.
    Overlay,
    /// A later version has taken its place.
    Superseded,
    /// The record was removed.
    Removed,
    /// The record's id was retired in favour of another.
    Replaced,
}

/// A version of a source record.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct StoredRecord {
    /// The record's source.
    pub source: String,
    /// Its id there.
    pub id: String,
    /// Counted from 1.
    pub version: u32,
    /// When it was stored.
    pub time: i64,
    /// What it is today.
    pub status: RecordStatus,
    /// The order of day and month in its dates, if that is known.
    pub date_order: Option<DateOrder>,
    /// Its values, as the source sent them.
    #[cfg_attr(feature = "typescript", ts(type = "import(\"../input.js\").TextRecord"))]
    pub record: Record,
}

/// The record that a golden value came from.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ValueOrigin"))]
pub struct Origin {
    /// The field, or an extra column's name.
    pub field: String,
    /// The record's source.
    pub source: String,
    /// Its id there.
    pub id: String,
}

/// A person, as the registry knows them.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "RegistryPatient"))]
pub struct Patient {
    /// The lasting id.
    pub patient_id: String,
    /// Whether one of the records is from a master source.
    pub master: bool,
    /// Changes whenever one of its records does, or a link between them is confirmed.
    pub revision: u32,
    /// The surviving value of each field.
    #[cfg_attr(feature = "typescript", ts(type = "import(\"../input.js\").TextRecord"))]
    pub golden: Record,
    /// Where each of those came from.
    pub origins: Vec<Origin>,
    /// The order of day and month in the golden birth date, if that is known.
    pub date_order: Option<DateOrder>,
    /// The version of the survivorship policy that chose the values.
    pub survivorship_version: u32,
    /// The latest version of each live record.
    pub records: Vec<StoredRecord>,
    /// Merged-away ids that now stand for this patient.
    pub former_ids: Vec<String>,
    /// Open queue entries.
    pub reviews: Vec<u32>,
}

/// The golden records of many patients, column by column.
pub struct GoldenRecords {
    /// The id of each patient in `table`.
    pub patient_ids: Vec<String>,
    /// The patients' live records, with their sources and ids.
    pub frame: Frame<'static>,
    /// Which of the frame's cells survive.
    pub table: GoldenTable,
    date_orders: Vec<Option<DateOrder>>,
}

impl fmt::Debug for Patient {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Patient({}, {} records)", self.patient_id, self.records.len())
    }
}

impl Registry {
    /// The patient that an id stands for, also if the id was merged away.
    pub fn patient(&self, id: &str) -> Result<Patient> {
        self.describe_patient(self.state.get_live_patient(id)?)
    }

    /// The id of a record's patient. A replaced id gives its successor's; a removed one is not found.
    pub fn patient_of(&self, key: &Key) -> Result<String> {
        let record =
            self.state.successor(self.state.get_record_number(key)?).ok_or_else(create_record_not_found_error)?;
        Ok(self.state.patient_id(self.state.get_patient_number(record)))
    }

    /// Every version of a record, oldest first, also if it was removed or replaced.
    pub fn versions(&self, key: &Key) -> Result<Vec<StoredRecord>> {
        let record = self.state.get_record_number(key)?;
        let versions: Vec<_> = self.state.list_versions(record).collect();
        (1..)
            .zip(versions.into_iter().rev())
            .map(|(count, version)| self.describe_version(record, version, count))
            .collect()
    }

    /// Each live record with its patient's id, in the order in which they were added.
    pub fn crosswalk(&self) -> impl Iterator<Item = (Key, String)> {
        let state = &self.state;
        state
            .live_records()
            .into_iter()
            .map(|record| (state.key(record), state.patient_id(state.get_patient_number(record))))
    }

    /// The golden record of every patient.
    pub fn golden_records(&self) -> Result<GoldenRecords> {
        self.build_golden_records(&self.state.live_records())
    }

    fn build_golden_records(&self, records: &[RecordNumber]) -> Result<GoldenRecords> {
        let state = &self.state;
        let frame = self.build_frame(records, Dates::AsSent)?;
        let order =
            |&record: &RecordNumber| Ok(date_order(self.content(state.record(record).accepted_version)?.day_first));
        let date_orders = records.iter().map(order).collect::<Result<Vec<_>>>()?;

        let (updated_at, mut normalizer) = (frame.column(Field::UpdatedAt), Normalizer::default());
        let time = |(row, &record): (usize, &RecordNumber)| {
            let event = state.versions[state.record(record).accepted_version as usize].event;
            // The first load is a backlog of any age: when it arrived says nothing about how recent a row is.
            let arrived = (Some(state.events[event as usize].transaction) != state.first_load)
                .then(|| state.get_event_time(event));
            updated_at
                .and_then(|column| read_time(&mut normalizer, column.cells.get(row), date_orders[row]))
                .or(arrived)
        };
        let times: Vec<_> = records.iter().enumerate().map(time).collect();
        let patients: Vec<_> = records.iter().map(|&record| state.get_patient_number(record).into()).collect();
        let table = survivorship::choose(&frame, &patients, &times, &state.settings.survivorship);
        let patient_ids = table
            .first_rows
            .iter()
            .map(|&row| state.patient_id(state.get_patient_number(records[row as usize])))
            .collect();
        Ok(GoldenRecords { patient_ids, frame, table, date_orders })
    }

    pub(crate) fn describe_patient(&self, patient: PatientNumber) -> Result<Patient> {
        let state = &self.state;
        let mut members: Vec<_> = state.live_members(patient).collect();
        members.sort_unstable();
        let mut merged_away = state.patient(patient).merged_away.clone();
        merged_away.sort_unstable();
        let latest = |&record: &RecordNumber| {
            self.describe_version(record, state.record(record).latest, self.state.list_versions(record).count() as u32)
        };
        let mut described = Patient {
            patient_id: state.patient_id(patient),
            master: state.is_master(patient),
            revision: state.patient(patient).changed,
            golden: Record::default(),
            origins: Vec::new(),
            date_order: None,
            survivorship_version: state.settings.survivorship_version,
            records: members.iter().map(latest).collect::<Result<_>>()?,
            former_ids: merged_away.into_iter().map(|former| state.patient_id(former)).collect(),
            reviews: self.open_entries(patient),
        };

        let golden = self.build_golden_records(&members)?;
        for chosen in &golden.table.columns {
            let Some(&Some(row)) = chosen.rows.first() else { continue };
            let (column, row) = (&golden.frame.columns[chosen.column], row as usize);
            match &column.role {
                Role::Field(field) => described.golden.push(*field, column.cells.get(row)),
                Role::Extra(name) => described.golden.push_extra(name, column.cells.get(row)),
            }
            if matches!(column.role, Role::Field(Field::BirthDate)) {
                described.date_order = golden.date_orders[row];
            }
            let Key { source, id } = state.key(members[row]);
            described.origins.push(Origin { field: column.name.clone(), source, id });
        }
        Ok(described)
    }

    fn describe_version(&self, record: RecordNumber, version: u32, count: u32) -> Result<StoredRecord> {
        let stored = self.state.record(record);
        let status = match stored.status {
            Status::Live if version == stored.accepted_version => RecordStatus::Live,
            _ if version != stored.latest => RecordStatus::Superseded,
            Status::Live => RecordStatus::Overlay,
            Status::Removed | Status::Erased => RecordStatus::Removed,
            Status::ReplacedBy(_) => RecordStatus::Replaced,
        };
        let Key { source, id } = self.state.key(record);
        Ok(StoredRecord {
            source,
            id,
            version: count,
            time: self.state.get_event_time(self.state.versions[version as usize].event),
            status,
            date_order: date_order(self.content(version)?.day_first),
            record: self.version(record, version)?,
        })
    }
}
