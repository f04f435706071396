//! A roster as bytes.
//!
//! After a signature and the version come sections: the header, the display records, and each table column.
//! Each is its length, its checksum and its postcard encoding, so that a reader need hold only one at a time.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::display::DisplayRecords;
use super::migration::refold_values;
use super::{Roster, check_size};
use crate::model::Model;
use crate::normalize::DateOrder;
use crate::schema::attribute::Attribute;
use crate::score::Scorer;
use crate::table::{FIRST_EXTRA, StoredColumn, Table};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash;

/// The format that [`Roster::save`] writes.
pub const SNAPSHOT_VERSION: u8 = 2;

const SIGNATURE: &[u8] = b"samepatient roster\0";
const U64_BYTES: usize = size_of::<u64>();

#[derive(Serialize, Deserialize)]
struct Header {
    /// The model as JSON, or None for the default.
    model: Option<String>,
    date_order: Option<DateOrder>,
    added_count: u64,
}

fn write_section(bytes: &mut Vec<u8>, section: &impl Serialize) {
    let body = postcard::to_allocvec(section).unwrap_or_default();
    bytes.extend_from_slice(&(body.len() as u64).to_le_bytes());
    bytes.extend_from_slice(&hash::hash_bytes(&body).to_le_bytes());
    bytes.extend_from_slice(&body);
}

fn create_damaged_error() -> Error {
    Error::new(ErrorKind::Damaged, "The roster snapshot is damaged or truncated. Save or fetch it again.")
}

struct Reader<'a, 'bytes> {
    fetch: &'a dyn Fn(Range<usize>) -> Cow<'bytes, [u8]>,
    unread: Range<usize>,
}

impl<'bytes> Reader<'_, 'bytes> {
    fn take(&mut self, length: u64) -> Result<Cow<'bytes, [u8]>> {
        let length = usize::try_from(length)
            .ok()
            .filter(|&length| length <= self.unread.len())
            .ok_or_else(create_damaged_error)?;
        self.unread.start += length;
        Ok((self.fetch)(self.unread.start - length..self.unread.start))
    }

    fn read_u64(&mut self) -> Result<u64> {
        (*self.take(U64_BYTES as u64)?).try_into().map(u64::from_le_bytes).map_err(|_| create_damaged_error())
    }

    fn read_section<T: DeserializeOwned>(&mut self) -> Result<T> {
        let (length, checksum) = (self.read_u64()?, self.read_u64()?);
        let body = self.take(length)?;
        (hash::hash_bytes(&body) == checksum)
            .then(|| postcard::from_bytes(&body).ok())
            .flatten()
            .ok_or_else(create_damaged_error)
    }

    fn read_version(&mut self) -> Result<u8> {
        let start = self.take(SIGNATURE.len() as u64 + 1).unwrap_or_default();
        match start.strip_prefix(SIGNATURE) {
            Some(&[version @ 1..=SNAPSHOT_VERSION]) => Ok(version),
            Some(&[version]) if version > SNAPSHOT_VERSION => {
                let message = format!("The roster snapshot has format {version}, which needs a newer samepatient.");
                Err(Error::new(ErrorKind::UnsupportedVersion, message))
            }
            _ => Err(Error::new(ErrorKind::Damaged, "These bytes are not a roster snapshot.")),
        }
    }
}

impl Roster {
    /// The records and the model. SSNs, national ids, MRNs and other identifiers are left out unless asked for, and so
    /// are extra columns, which may be identifiers too.
    pub fn save(&self, identifiers: bool) -> Vec<u8> {
        let mut bytes = [SIGNATURE, &[SNAPSHOT_VERSION]].concat();
        let is_default = self.scorer.fingerprint() == Scorer::default().fingerprint();
        let model = (!is_default).then(|| self.scorer.model().to_json());
        write_section(&mut bytes, &Header { model, date_order: self.date_order, added_count: self.added_count });

        let rows: Vec<u32> = (0..self.live.len() as u32).filter(|&row| self.live[row as usize]).collect();
        let mut display_records = DisplayRecords::default();
        rows.iter().for_each(|&row| display_records.push(self.display_records.get(row)));
        write_section(&mut bytes, &display_records);
        drop(display_records);

        let is_identifier =
            |column_index: usize| column_index >= FIRST_EXTRA || Attribute::ALL[column_index].is_identifier();
        for column_index in (0..self.table.width()).filter(|&column_index| identifiers || !is_identifier(column_index))
        {
            if let stored @ Some(_) = self.table.store_column(column_index, &rows) {
                write_section(&mut bytes, &stored);
            }
        }
        write_section(&mut bytes, &None::<StoredColumn>);
        bytes
    }

    /// Reads what [`Roster::save`] wrote.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        Self::load_in_chunks(bytes.len(), &|range| Cow::Borrowed(&bytes[range]))
    }

    /// Reads a snapshot of `length` bytes from external memory, asking `fetch` for one range at a time.
    pub fn load_in_chunks<'a>(length: usize, fetch: &dyn Fn(Range<usize>) -> Cow<'a, [u8]>) -> Result<Self> {
        let mut reader = Reader { fetch, unread: 0..length };
        let version = reader.read_version()?;
        let Header { model, date_order, added_count } = reader.read_section()?;
        let scorer = model.map_or(Ok(Scorer::default()), |json| Scorer::new(Model::from_json(&json)?))?;
        let display_records: DisplayRecords = reader.read_section()?;
        check_size(display_records.len())?;

        let mut table = Table::blank(scorer.extras().to_vec(), display_records.len() as u32);
        while let Some(stored) = reader.read_section::<Option<StoredColumn>>()? {
            table.restore_column(&stored).ok_or_else(create_damaged_error)?;
        }
        if !reader.unread.is_empty() || !display_records.is_valid() || added_count > u64::MAX / 2 {
            return Err(create_damaged_error());
        }
        table.summarize_holders();
        if version == 1 {
            table = refold_values(table);
        }
        let mut roster = Self { added_count, ..Self::without_indexes(table, display_records, scorer, date_order) };
        roster.build_indexes().map_err(|_| create_damaged_error())?;
        Ok(roster)
    }
}
