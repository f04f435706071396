//! How callers name records and patients, and how those names are found in the state.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::registry::store::event::{PatientNumber, RecordNumber};
use crate::registry::store::state::{State, key_hash};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{self, Set};

/// Crockford's base 32, which leaves out the letters that are misread.
const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const ID_DIGITS: u32 = 11;

/// Names a source record. Ids repeat across sources.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "SourceKey"))]
#[serde(deny_unknown_fields)]
pub struct Key {
    /// The system that the record came from.
    pub source: String,
    /// That system's id for it.
    pub id: String,
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Key(from {})", self.source)
    }
}

impl State {
    pub fn key(&self, record: RecordNumber) -> Key {
        let record = self.record(record);
        Key { source: self.word(record.source).to_owned(), id: record.id.to_string() }
    }

    /// The record with this key, also if it was removed or replaced.
    pub fn get_record_number(&self, key: &Key) -> Result<RecordNumber> {
        self.find_record(key.source.trim(), key.id.trim()).ok_or_else(create_record_not_found_error)
    }

    pub fn get_live_record(&self, key: &Key) -> Result<RecordNumber> {
        self.get_record_number(key)
            .ok()
            .filter(|&record| self.is_live(record))
            .ok_or_else(create_record_not_found_error)
    }

    /// The id that the patient adopted, or else the generated one.
    pub fn patient_id(&self, patient: PatientNumber) -> String {
        self.adopted_ids.get(&patient).map_or_else(|| format_patient_id(self.patient(patient).id), |id| id.to_string())
    }

    /// The patient that was given this id, also if it was merged away.
    pub fn find_issued_patient(&self, id: &str) -> Option<PatientNumber> {
        if let Some(&patient) = self.adopted_patients.get(id.trim()) {
            return Some(patient);
        }
        let digits = id.trim().strip_prefix(['P', 'p']).filter(|digits| digits.len() == ID_DIGITS as usize)?;
        let number = digits.bytes().try_fold(0, |number, digit| {
            Some(number << 5 | DIGITS.iter().position(|&known| known == digit.to_ascii_uppercase())? as u64)
        })?;
        self.patient_ids.get(&number).copied().filter(|patient| !self.adopted_ids.contains_key(patient))
    }

    /// The patient that an id stands for today, if it has a live record.
    pub fn get_live_patient(&self, id: &str) -> Result<PatientNumber> {
        let patient = self.find_issued_patient(id).and_then(|patient| self.resolve(patient));
        patient.filter(|&patient| self.patient(patient).live_members > 0).ok_or_else(create_patient_not_found_error)
    }

    /// An id that is not issued, adopted or `reserved`. It comes from a record's key, so the order of a file's rows does not change it.
    pub fn generate_patient_id(&self, source: &str, id: &str, reserved: &Set<String>) -> u64 {
        let is_adopted = |candidate| {
            let text = format_patient_id(candidate);
            self.adopted_patients.contains_key(&*text) || reserved.contains(&text)
        };
        let has_adopted_ids = !(self.adopted_ids.is_empty() && reserved.is_empty());
        let mut seed = key_hash(source, id);
        loop {
            let candidate = seed >> (64 - 5 * ID_DIGITS);
            if !(self.patient_ids.contains_key(&candidate) || has_adopted_ids && is_adopted(candidate)) {
                return candidate;
            }
            seed = hash::combine(seed, 1);
        }
    }
}

/// `P` and eleven digits. The letter keeps a spreadsheet from reading the id as a number.
fn format_patient_id(id: u64) -> String {
    let digits = (0..ID_DIGITS).rev().map(|index| DIGITS[(id >> (5 * index)) as usize & 31]);
    std::iter::once(b'P').chain(digits).map(char::from).collect()
}

pub(crate) fn create_record_not_found_error() -> Error {
    Error::new(ErrorKind::NotFound, "The registry holds no record with this source and id.")
}

pub(crate) fn create_patient_not_found_error() -> Error {
    Error::new(ErrorKind::NotFound, "The registry holds no patient with this id.")
}
