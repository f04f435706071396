//! What the events add up to. Values and evidence stay in the log; the state holds their positions.

use hashbrown::HashTable;

use crate::registry::queries::queue::ReviewKind;
use crate::registry::store::event::{
    Content, EntryNumber, EventNumber, EvidenceNumber, HoldKind, Link, ModelOrigin, PatientNumber, RecordNumber,
    Reviewed, VersionNumber, Word,
};
use crate::registry::{Action, Settings};
use crate::schema::field::Field;
use crate::score::{Conflicts, Grade, Scorer};
use crate::util::hash::{self, Map, Set};

/// The end of a list that is threaded through a vector.
pub(crate) const END: u32 = u32::MAX;

/// These bound the time of one update of a record that has very many versions.
const MAX_COMPARED_VERSIONS: usize = 32;
const MAX_SEARCHED_RUNS: usize = 512;

#[derive(Default)]
pub(crate) struct State {
    pub settings: Settings,
    /// The model as it was set, without the settings' authoritative systems.
    pub model: Scorer,
    pub scorer: Scorer,
    pub model_origin: ModelOrigin,
    /// Scores from before this event are out of date.
    pub scorer_changed: EventNumber,
    pub words: Words,
    pub sources: Map<Word, Source>,
    pub records: Vec<RecordState>,
    pub record_keys: HashTable<RecordNumber>,
    pub versions: Vec<Version>,
    pub patients: Vec<PatientState>,
    pub patient_ids: Map<u64, PatientNumber>,
    /// The ids that patients brought from another index, in both directions.
    pub adopted_ids: Map<PatientNumber, Box<str>>,
    pub adopted_patients: Map<Box<str>, PatientNumber>,
    /// For an overlay's separation, the ids whose anchor was the overlaid record.
    pub reanchored: Map<EventNumber, Vec<PatientNumber>>,
    pub entries: Vec<Entry>,
    /// Each entry as it was before a steward's transaction first changed it, in the order of the transactions.
    pub entry_backups: Vec<EntryBackup>,
    pub evidence: Vec<Score>,
    pub holds: Vec<Hold>,
    /// For a record, each hold that names it and whether it is on the left.
    pub held: Map<RecordNumber, Vec<(u32, bool)>>,
    /// For a record, the decisions that confirmed its place in its patient.
    pub confirmed: Map<RecordNumber, Vec<u32>>,
    pub transactions: Vec<Transaction>,
    pub events: Vec<Audited>,
    /// The lists of each record's events: an event and the list's next item.
    pub mentions: Vec<(EventNumber, u32)>,
    /// For an undone event, the event that undid it.
    pub undone: Map<EventNumber, EventNumber>,
    pub live_patients: u32,
    /// The transaction of the load that filled an empty registry.
    pub first_load: Option<u32>,
    /// The digests of the messages that were applied.
    pub messages: Set<u128>,
    pub last_erasure_position: usize,
}

#[derive(Default)]
pub(crate) struct Words {
    pub texts: Vec<String>,
    /// The field that a word names, if any.
    pub fields: Vec<Option<Field>>,
    pub numbers: Map<String, Word>,
}

#[derive(Default)]
pub(crate) struct Source {
    pub live_records: u32,
    /// The date order of the last version that had one.
    pub day_first: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    Live,
    Removed,
    ReplacedBy(RecordNumber),
    Erased,
}

pub(crate) struct RecordState {
    pub source: Word,
    pub id: Box<str>,
    pub key_hash: u64,
    pub status: Status,
    /// Kept when the record is removed, for its history.
    pub patient: PatientNumber,
    /// The transaction that added it.
    pub added: u32,
    pub latest: u32,
    /// The version that is matched and survives: the latest, unless that may be an overlay.
    pub accepted_version: u32,
    pub last_mention: u32,
    pub is_linked_by_score: bool,
}

pub(crate) struct Version {
    pub record: RecordNumber,
    pub event: EventNumber,
    /// The version that was stored before it, or `END`.
    pub previous: VersionNumber,
    /// The accepted version that it updates, or `END` if the earlier versions are another person's.
    pub parent: VersionNumber,
    /// The first version that later ones are compared with: the record's first, or the last that was an overlay.
    pub baseline: VersionNumber,
    /// The first of the consecutive accepted versions that have its values.
    pub run_start: VersionNumber,
    /// A hash of its values other than `updated_at`, which some systems set to the time of the export.
    pub values_hash: u64,
    pub is_erased: bool,
}

/// A patient with no members has been merged away; its id then follows its anchor.
pub(crate) struct PatientState {
    pub id: u64,
    /// The transaction that created it.
    pub created: u32,
    /// The record that the id was issued for, and stays with. If an overlay makes that record another person's,
    /// another member takes over, or `END` if there is none.
    pub anchor: RecordNumber,
    pub members: Vec<RecordNumber>,
    /// The lowest number in `members`.
    pub first_member: RecordNumber,
    pub live_members: u32,
    pub links: Vec<Link>,
    pub merged_away: Vec<PatientNumber>,
    pub open_entries: Vec<EntryNumber>,
    /// The last event that changed its records or confirmed a link: its revision.
    pub changed: EventNumber,
    /// The last transaction that changed it or one of its queue entries.
    pub last_transaction: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub left: RecordNumber,
    pub right: RecordNumber,
    pub kind: ReviewKind,
    pub evidence: EvidenceNumber,
    /// The event that last opened, updated or restored it.
    pub event: EventNumber,
    /// The event that queued it with this evidence.
    pub scored: EventNumber,
    pub last_transaction: u32,
    pub is_open: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct EntryBackup {
    pub transaction: u32,
    pub number: EntryNumber,
    pub entry: Entry,
}

/// What the queue sorts and filters by, and where the rest of the evidence is.
#[derive(Clone, Copy)]
pub(crate) struct Score {
    pub position: usize,
    pub weight: f32,
    pub grade: Grade,
    pub conflicts: Conflicts,
}

pub(crate) struct Hold {
    pub left: Vec<RecordNumber>,
    pub right: Vec<RecordNumber>,
    pub kind: HoldKind,
    /// Undoing this event lifts the hold.
    pub cause: EventNumber,
}

pub(crate) struct Transaction {
    pub position: usize,
    pub time: i64,
    /// See [`hash_actor`].
    pub actor: u64,
    pub first_event: EventNumber,
}

pub(crate) struct Audited {
    pub position: usize,
    pub transaction: u32,
    pub action: Action,
}

pub(crate) fn key_hash(source: &str, id: &str) -> u64 {
    hash::combine(hash::hash_bytes(source.as_bytes()), hash::hash_bytes(id.as_bytes()))
}

/// Actors' names are compared without regard to letter case.
pub(crate) fn hash_actor(actor: &str) -> u64 {
    hash::hash_bytes(actor.trim().to_lowercase().as_bytes())
}

impl State {
    pub fn record(&self, record: RecordNumber) -> &RecordState {
        &self.records[record as usize]
    }

    pub fn patient(&self, patient: PatientNumber) -> &PatientState {
        &self.patients[patient as usize]
    }

    pub fn entry(&self, entry: EntryNumber) -> Entry {
        self.entries[entry as usize]
    }

    pub fn word(&self, word: Word) -> &str {
        self.words.texts.get(word as usize).map_or("", String::as_str)
    }

    pub fn next_event(&self) -> EventNumber {
        self.events.len() as EventNumber
    }

    pub fn get_event_time(&self, event: EventNumber) -> i64 {
        self.transactions[self.events[event as usize].transaction as usize].time
    }

    pub fn find_record(&self, source: &str, id: &str) -> Option<RecordNumber> {
        let is_key = |&record: &RecordNumber| {
            let record = self.record(record);
            &*record.id == id && self.word(record.source) == source
        };
        self.record_keys.find(key_hash(source, id), is_key).copied()
    }

    pub fn get_patient_number(&self, record: RecordNumber) -> PatientNumber {
        self.record(record).patient
    }

    /// The patient that an id stands for today.
    pub fn resolve(&self, patient: PatientNumber) -> Option<PatientNumber> {
        self.records.get(self.patient(patient).anchor as usize).map(|anchor| anchor.patient)
    }

    /// The live record that a record stands for: itself, or the end of its chain of replacements.
    pub fn successor(&self, mut record: RecordNumber) -> Option<RecordNumber> {
        for _ in 0..self.records.len() {
            match self.record(record).status {
                Status::Live => return Some(record),
                Status::Removed | Status::Erased => break,
                Status::ReplacedBy(successor) => record = successor,
            }
        }
        None
    }

    pub fn is_live(&self, record: RecordNumber) -> bool {
        self.record(record).status == Status::Live
    }

    pub fn live_records(&self) -> Vec<RecordNumber> {
        (0..self.records.len() as RecordNumber).filter(|&record| self.is_live(record)).collect()
    }

    pub fn live_members(&self, patient: PatientNumber) -> impl DoubleEndedIterator<Item = RecordNumber> {
        self.patient(patient).members.iter().copied().filter(|&record| self.is_live(record))
    }

    pub fn count_live_records(&self) -> u32 {
        self.sources.values().map(|source| source.live_records).sum()
    }

    /// Whether an entry is open, and is a certain match that nothing speaks against.
    pub fn is_certain(&self, entry: EntryNumber) -> bool {
        let Entry { is_open, kind, evidence, .. } = self.entry(entry);
        is_open && kind == ReviewKind::Match && self.evidence[evidence as usize].grade == Grade::Certain
    }

    /// The decisions in force that confirmed a record's link to its patient.
    pub fn list_confirmations(&self, record: RecordNumber) -> impl Iterator<Item = EventNumber> {
        self.confirmed.get(&record).into_iter().flatten().copied().filter(|event| !self.undone.contains_key(event))
    }

    /// Panics outside a command.
    pub fn get_open_transaction(&self) -> &Transaction {
        self.transactions.last().expect("a command has begun")
    }

    pub fn get_entry_backups(&self, transaction: u32) -> &[EntryBackup] {
        let find_start = |transaction| self.entry_backups.partition_point(|backup| backup.transaction < transaction);
        &self.entry_backups[find_start(transaction)..find_start(transaction + 1)]
    }

    /// Whether the latest version of a live record waits for review as an overlay.
    pub fn is_overlaid(&self, record: RecordNumber) -> bool {
        self.is_live(record) && self.record(record).latest != self.record(record).accepted_version
    }

    pub fn has_pending_overlay(&self, patient: PatientNumber) -> bool {
        self.patient(patient).open_entries.iter().any(|&entry| self.entry(entry).kind == ReviewKind::Overlay)
    }

    /// A record's stored versions, newest first.
    pub fn list_versions(&self, record: RecordNumber) -> impl Iterator<Item = VersionNumber> {
        let get_previous = |&version: &VersionNumber| Some(self.version(version).previous).filter(|&it| it != END);
        std::iter::successors(Some(self.record(record).latest), get_previous)
            .filter(|&version| !self.version(version).is_erased)
    }

    /// A record's current version and the earlier ones that are about the same person, newest first.
    pub fn list_accepted_versions(&self, record: RecordNumber) -> impl Iterator<Item = VersionNumber> {
        let get_parent = |&version: &VersionNumber| Some(self.version(version).parent).filter(|&it| it < version);
        std::iter::successors(Some(self.record(record).accepted_version), get_parent)
    }

    /// Whether a version was queued as an overlay when it was stored.
    pub fn was_overlay(&self, number: VersionNumber) -> bool {
        self.version(number).baseline == number && self.version(number).previous != END
    }

    /// The accepted versions that a record is matched by, newest first: those with distinct values, and the baseline.
    pub fn select_accepted_versions(&self, record: RecordNumber) -> Vec<VersionNumber> {
        let current = self.record(record).accepted_version;
        let get_previous_run = |&version: &VersionNumber| {
            Some(self.version(self.version(version).run_start).parent).filter(|&parent| parent < version)
        };
        let runs = std::iter::successors(Some(current), get_previous_run).take(MAX_SEARCHED_RUNS);
        let mut seen = Set::default();
        let mut is_distinct = |&version: &VersionNumber| seen.insert(self.version(version).values_hash);
        let mut selected = Vec::from_iter(runs.filter(&mut is_distinct).take(MAX_COMPARED_VERSIONS - 1));
        selected.extend(Some(self.version(current).baseline).filter(is_distinct));
        selected
    }

    pub fn hash_values(&self, content: Content) -> u64 {
        let is_about_patient =
            |&(word, _): &(Word, &str)| self.words.fields.get(word as usize) != Some(&Some(Field::UpdatedAt));
        let add_cell = |sum, (word, text): (Word, &str)| {
            hash::combine(sum, hash::combine(word.into(), hash::hash_bytes(text.as_bytes())))
        };
        content.cells().filter(is_about_patient).fold(0, add_cell)
    }

    pub fn version(&self, version: VersionNumber) -> &Version {
        &self.versions[version as usize]
    }

    /// The numbers of a transaction's audited events.
    pub fn get_transaction_events(&self, transaction: u32) -> std::ops::Range<EventNumber> {
        let get_start =
            |index: u32| self.transactions.get(index as usize).map_or(self.next_event(), |it| it.first_event);
        get_start(transaction)..get_start(transaction + 1)
    }

    pub fn is_master(&self, patient: PatientNumber) -> bool {
        let masters = &self.settings.master_sources;
        let is_from_master = |record| masters.iter().any(|source| source == self.word(self.record(record).source));
        !masters.is_empty() && self.live_members(patient).any(is_from_master)
    }

    pub fn are_masters(&self, first: PatientNumber, second: PatientNumber) -> bool {
        let (smaller, larger) = self.order_by_size(first, second);
        self.is_master(smaller) && self.is_master(larger)
    }

    fn order_by_size(&self, first: PatientNumber, second: PatientNumber) -> (PatientNumber, PatientNumber) {
        let size = |patient| self.patient(patient).members.len();
        if size(first) <= size(second) { (first, second) } else { (second, first) }
    }

    /// The strongest hold between two patients.
    pub fn find_hold_between(&self, first: PatientNumber, second: PatientNumber) -> Option<&Hold> {
        self.list_holds_between(first, second).max_by_key(|hold| hold.kind)
    }

    pub fn list_holds_between(&self, first: PatientNumber, second: PatientNumber) -> impl Iterator<Item = &Hold> {
        let (smaller, larger) = self.order_by_size(first, second);
        let holds = self.patient(smaller).members.iter().filter_map(|record| self.held.get(record)).flatten();
        let mut seen = Set::default();
        holds
            .filter(move |&&(hold, is_left)| seen.insert(hold * 2 + u32::from(is_left)))
            .map(|&(hold, is_left)| (&self.holds[hold as usize], is_left))
            .filter(move |&(hold, is_left)| {
                let others = if is_left { &hold.right } else { &hold.left };
                !self.undone.contains_key(&hold.cause)
                    && others.iter().any(|&other| self.get_patient_number(other) == larger)
            })
            .map(|(hold, _)| hold)
    }

    pub fn to_reviewed(&self, entry: EntryNumber) -> Reviewed {
        let Entry { left, right, kind, evidence, .. } = self.entry(entry);
        Reviewed { entry, left, right, kind, evidence }
    }

    /// The open entry that is about these two patients, or about one patient if they are the same.
    pub fn find_entry_between(&self, first: PatientNumber, second: PatientNumber) -> Option<EntryNumber> {
        let open = |patient| &self.patient(patient).open_entries;
        let (near, far) = if open(first).len() <= open(second).len() { (first, second) } else { (second, first) };
        open(near).iter().copied().find(|&entry| self.get_other_patient(entry, near) == far)
    }

    /// The open entry of one kind whose left record this is.
    pub fn find_entry_about(&self, record: RecordNumber, kind: ReviewKind) -> Option<EntryNumber> {
        let is_it = |&entry: &EntryNumber| self.entry(entry).left == record && self.entry(entry).kind == kind;
        self.patient(self.get_patient_number(record)).open_entries.iter().copied().find(is_it)
    }

    /// The patient at the far end of an entry.
    pub fn get_other_patient(&self, entry: EntryNumber, patient: PatientNumber) -> PatientNumber {
        let Entry { left, right, .. } = self.entry(entry);
        self.get_patient_number(if self.get_patient_number(left) == patient { right } else { left })
    }

    /// A number that changes whenever what a reviewer would see of the entry does.
    pub fn revision(&self, entry: EntryNumber) -> EventNumber {
        let Entry { left, right, event, .. } = self.entry(entry);
        [left, right]
            .into_iter()
            .map(|record| self.patient(self.get_patient_number(record)).changed)
            .fold(event, u32::max)
    }

    /// The events that name a record, newest first.
    pub fn list_events(&self, record: RecordNumber) -> impl Iterator<Item = EventNumber> {
        let get_mention = |at: u32| self.mentions.get(at as usize).copied();
        std::iter::successors(get_mention(self.record(record).last_mention), move |&(_, next)| get_mention(next))
            .map(|(event, _)| event)
    }
}
