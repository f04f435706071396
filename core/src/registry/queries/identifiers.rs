//! Exact look-up by identifier. Case and punctuation count, and a source's record ids and MRNs are two namespaces.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::input::entry::Use;
use crate::input::record::Record;
use crate::registry::store::event::{RecordNumber, Word};
use crate::registry::store::state::{Status, key_hash};
use crate::registry::{Command, Key, Registry};
use crate::schema::field::{EntryKind, Field};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{Map, Set, hash_bytes};

/// Starts the id of a record that is fed by MRN into a source whose ids are not its MRNs, so that no later id equals it.
const MRN_ID_PREFIX: &str = "mrn:";

/// Derived from the versions on first use, and extended as they are added.
#[derive(Default)]
pub(crate) struct IdentifierIndex(Mutex<Index>);

#[derive(Default)]
struct Index {
    version_count: usize,
    /// By the hash of a system and a value: each record that has had it in any version, as an MRN or as an identifier.
    holders: Map<u64, Vec<RecordNumber>>,
    system_hashes: Set<u64>,
    /// By source: the records whose latest version has MRNs, none of which is the record's id.
    separate_mrn_records: Map<Word, Set<RecordNumber>>,
}

/// What a source's MRN stands for, when that source writes to it.
pub(crate) enum MrnStatus {
    /// No live record has it. A feed stores its record under this key.
    Unused { key: Key, was_removed: bool },
    /// These records, all of one patient, have it. A feed updates the first.
    Live(Vec<Key>),
    /// It was retired in favour of this record's, if that is still live.
    Replaced(Option<Key>),
}

impl MrnStatus {
    /// The key that a feed writes to.
    pub fn into_feed_key(self) -> Result<Key> {
        match self {
            Self::Unused { key, .. } => Ok(key),
            Self::Live(mut keys) => Ok(keys.swap_remove(0)),
            Self::Replaced(_) => {
                Err(conflict("This id was replaced by another. Feed that one, or undo the replacement."))
            }
        }
    }

    /// The live record that the MRN leads to.
    pub fn into_survivor_key(self) -> Option<Key> {
        match self {
            Self::Unused { .. } => None,
            Self::Live(keys) => keys.into_iter().next(),
            Self::Replaced(successor) => successor,
        }
    }

    /// The commands that retire the MRN in favour of `successor`: none if that is already done.
    pub fn into_replace_commands(self, successor: &Key) -> Result<Vec<Command>> {
        let build_command = |key| Command::Replace { key, successor: successor.id.clone(), reason: String::new() };
        match self {
            Self::Unused { .. } => {
                Err(Error::new(ErrorKind::NotFound, "The registry holds no record with the id to replace."))
            }
            Self::Live(keys) if keys.contains(successor) => Err(conflict("An id cannot replace itself.")),
            Self::Live(keys) => Ok(keys.into_iter().map(build_command).collect()),
            Self::Replaced(Some(key)) if key == *successor => Ok(Vec::new()),
            Self::Replaced(_) => Err(conflict("This id was already replaced by another.")),
        }
    }
}

fn conflict(message: &str) -> Error {
    Error::new(ErrorKind::Conflict, message)
}

impl Registry {
    /// The patients who have an identifier, exactly as written.
    ///
    /// In a source's system the value is an MRN, or a record id if the source has no MRNs apart from its ids. Other
    /// records' `identifiers` are searched unless the source itself has issued the value: their copies may be stale.
    pub fn find_identifier(&self, system: &str, value: &str) -> Result<Vec<String>> {
        let (system, value) = (system.trim(), value.trim());
        let mut records = self.find_issued(system, value)?;
        if records.is_empty() {
            let identifier = format!("{system}|{value}");
            let is_carrier = |record: &Record| {
                let parts = record.values(Field::Identifiers).filter_map(|text| text.split_once('|'));
                parts
                    .map(|(system, value)| format!("{}|{}", system.trim(), value.trim()))
                    .any(|text| text == identifier)
            };
            records = self.filter_holders(system, value, |record| {
                Ok(self.state.is_live(record)
                    && is_carrier(&self.version(record, self.state.record(record).accepted_version)?))
            })?;
        }
        let live_records = records.into_iter().filter_map(|record| self.state.successor(record));
        let mut patients: Vec<_> = live_records.map(|record| self.state.get_patient_number(record)).collect();
        patients.sort_unstable();
        patients.dedup();
        Ok(patients.into_iter().map(|patient| self.state.patient_id(patient)).collect())
    }

    /// Whether a name is that of a source, or of the system of an identifier that a record has had.
    pub fn knows_system(&self, system: &str) -> Result<bool> {
        Ok(self.is_source(system) || self.lock_index()?.system_hashes.contains(&hash_bytes(system.trim().as_bytes())))
    }

    pub(crate) fn is_source(&self, name: &str) -> bool {
        self.state.words.numbers.get(name.trim()).is_some_and(|word| self.state.sources.contains_key(word))
    }

    /// Whether a record of `source` has MRNs of which none is its id.
    pub(crate) fn has_separate_mrns(&self, source: &str) -> Result<bool> {
        let Some(word) = self.state.words.numbers.get(source) else { return Ok(false) };
        Ok(self.lock_index()?.separate_mrn_records.get(word).is_some_and(|records| !records.is_empty()))
    }

    /// The records, of any status, to which `source` has issued `value`.
    pub(crate) fn find_issued_keys(&self, source: &str, value: &str) -> Result<Vec<Key>> {
        Ok(self.find_issued(source, value)?.into_iter().map(|record| self.state.key(record)).collect())
    }

    /// Finds the record that a write to an MRN is about. It is a conflict if several patients have the MRN.
    pub(crate) fn get_mrn_status(&self, source: &str, mrn: &str) -> Result<MrnStatus> {
        let (state, is_separate) = (&self.state, self.has_separate_mrns(source)?);
        let new_id = if is_separate { format!("{MRN_ID_PREFIX}{mrn}") } else { mrn.to_owned() };
        let mut records = if is_separate {
            self.find_mrn_holders(source, mrn, Use::Current)?
        } else {
            state.find_record(source, mrn).into_iter().collect()
        };
        // A record that a feed created for this MRN comes first, then the most recently updated.
        let is_keyed = |record| [mrn, &new_id].contains(&&*state.record(record).id);
        records.sort_by_key(|&record| (!is_keyed(record), std::cmp::Reverse(state.record(record).latest)));
        match records.first() {
            Some(&first) if state.is_live(first) => {
                let is_same_patient =
                    |&record: &RecordNumber| state.get_patient_number(record) == state.get_patient_number(first);
                if !is_keyed(first) && !records.iter().all(is_same_patient) {
                    return Err(conflict(
                        "Records of several patients have this MRN. A steward must merge or correct them.",
                    ));
                }
                Ok(MrnStatus::Live(
                    records.into_iter().filter(is_same_patient).map(|record| state.key(record)).collect(),
                ))
            }
            Some(&first) => Ok(self.get_key_status(state.key(first))),
            None if is_separate
                && let Some(&holder) = self.find_mrn_holders(source, mrn, Use::Former)?.first()
                && let Some(successor) = state.successor(holder) =>
            {
                Ok(MrnStatus::Replaced(Some(state.key(successor))))
            }
            None => {
                // The id may belong to a record whose MRN a load has since changed.
                let mut id = new_id;
                while state.find_record(source, &id).is_some() {
                    id.insert_str(0, MRN_ID_PREFIX);
                }
                Ok(MrnStatus::Unused { key: Key { source: source.to_owned(), id }, was_removed: false })
            }
        }
    }

    /// As [`get_mrn_status`](Self::get_mrn_status), for a write that names a record by its id.
    pub(crate) fn get_key_status(&self, key: Key) -> MrnStatus {
        match self.state.get_record_number(&key).map(|record| (record, self.state.record(record).status)) {
            Ok((_, Status::Live)) => MrnStatus::Live(vec![key]),
            Ok((record, Status::ReplacedBy(_))) => {
                MrnStatus::Replaced(self.state.successor(record).map(|successor| self.state.key(successor)))
            }
            record => MrnStatus::Unused { key, was_removed: record.is_ok() },
        }
    }

    /// A record's latest version, and its accepted version if the latest is a suspected overlay.
    pub(crate) fn get_current_versions(&self, key: &Key) -> Result<(Record, Option<Record>)> {
        let record = self.state.get_record_number(key)?;
        let (latest, accepted) = (self.state.record(record).latest, self.state.record(record).accepted_version);
        Ok((self.version(record, latest)?, (latest != accepted).then(|| self.version(record, accepted)).transpose()?))
    }

    /// The accepted version of each of a patient's records, with its former entries.
    pub(crate) fn list_matched_records(&self, patient_id: &str) -> Result<Vec<Record>> {
        let mut members: Vec<_> = self.state.live_members(self.state.get_live_patient(patient_id)?).collect();
        members.sort_unstable();
        members.into_iter().map(|record| self.get_record_with_former_entries(record)).collect()
    }

    fn find_issued(&self, source: &str, value: &str) -> Result<Vec<RecordNumber>> {
        if let Some(record) = self.state.find_record(source, value)
            && !self.has_separate_mrns(source)?
        {
            return Ok(vec![record]);
        }
        let holders = self.find_mrn_holders(source, value, Use::Current)?;
        if holders.is_empty() { self.find_mrn_holders(source, value, Use::Former) } else { Ok(holders) }
    }

    /// The live records that have the MRN, or else the removed and replaced ones.
    fn find_mrn_holders(&self, source: &str, mrn: &str, usage: Use) -> Result<Vec<RecordNumber>> {
        let mut records = self.filter_holders(source, mrn, |record| {
            let stored = self.state.record(record);
            let has_mrn = |version| {
                let entries = self.version(record, version)?.entries(EntryKind::Identifier);
                Ok::<_, Error>(entries.iter().any(|entry| entry.usage == usage && entry.get(Field::Mrn).trim() == mrn))
            };
            Ok(self.state.word(stored.source) == source
                && (has_mrn(stored.accepted_version)? || has_mrn(stored.latest)?))
        })?;
        if records.iter().any(|&record| self.state.is_live(record)) {
            records.retain(|&record| self.state.is_live(record));
        }
        Ok(records)
    }

    fn filter_holders(
        &self,
        system: &str,
        value: &str,
        predicate: impl Fn(RecordNumber) -> Result<bool>,
    ) -> Result<Vec<RecordNumber>> {
        let mut candidates = self.lock_index()?.holders.get(&key_hash(system, value)).cloned().unwrap_or_default();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
            .into_iter()
            .filter_map(|record| predicate(record).map(|is_held| is_held.then_some(record)).transpose())
            .collect()
    }

    /// Builds the identifier index now. Otherwise the first look-up does.
    pub fn prepare_identifier_index(&self) -> Result<()> {
        self.lock_index().map(drop)
    }

    fn lock_index(&self) -> Result<MutexGuard<'_, Index>> {
        let mut index = self.identifier_index.0.lock().unwrap_or_else(PoisonError::into_inner);
        while let Some(version) = self.state.versions.get(index.version_count) {
            let cells = self.content(index.version_count as u32)?.cells();
            let cells = cells.filter_map(|(word, text)| Some((self.get_field(word)?, text)));
            let is_indexed = |field| matches!(field, Field::Mrn | Field::Identifiers | Field::IdentifierEntries);
            let (record, values) = (version.record, cells.filter(|cell| is_indexed(cell.0)).collect::<Record>());
            let stored = self.state.record(record);
            let entries = values.entries(EntryKind::Identifier);
            for entry in &entries {
                let mrn = Some((self.state.word(stored.source), entry.get(Field::Mrn))).filter(|mrn| !mrn.1.is_empty());
                let Some((system, value)) = mrn.or(entry.get(Field::Identifiers).split_once('|')) else { continue };
                index.system_hashes.insert(hash_bytes(system.trim().as_bytes()));
                let holders = index.holders.entry(key_hash(system.trim(), value.trim())).or_default();
                if holders.last() != Some(&record) {
                    holders.push(record);
                }
            }
            let separate_mrn_records = index.separate_mrn_records.entry(stored.source).or_default();
            if values.get(Field::Mrn).is_some()
                && entries.iter().all(|entry| entry.get(Field::Mrn).trim() != &*stored.id)
            {
                separate_mrn_records.insert(record);
            } else {
                separate_mrn_records.remove(&record);
            }
            index.version_count += 1;
        }
        Ok(index)
    }
}
