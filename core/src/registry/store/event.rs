//! What a command did. Events hold outcomes, so replaying them scores nothing.
//!
//! This file is the stored format: variants and fields keep their order, and new variants go last.
//! Records, patients, words, evidence, queue entries and audited events are each numbered from zero
//! in the order in which they first appear.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::registry::queries::queue::ReviewKind;
use crate::score::Grade;

pub(crate) type RecordNumber = u32;
pub(crate) type PatientNumber = u32;
pub(crate) type EntryNumber = u32;
pub(crate) type EventNumber = u32;
pub(crate) type EvidenceNumber = u32;
pub(crate) type VersionNumber = u32;
/// The number of an interned string.
pub(crate) type Word = u32;

#[derive(Serialize, Deserialize)]
pub(crate) enum Event<'a> {
    /// The first event of each transaction.
    Began {
        actor: &'a str,
        time: i64,
        reason: &'a str,
    },
    /// Text that later events repeat, such as a source's name or a comparison level.
    Word(&'a str),
    /// [`Event::Scored`] in format version 1, which had eight conflicts. It is migrated as it is read.
    ScoredV1 {
        weight: f32,
        grade: Grade,
        conflicts: u8,
        detail: Bytes<'a>,
    },
    /// New settings, as JSON.
    Configured(&'a str),
    /// A new model, as JSON.
    ModelSet {
        model: &'a str,
        origin: ModelOrigin,
    },
    /// A load, whose changes follow.
    Loaded {
        new: u32,
        changed: u32,
        removed: u32,
    },
    /// A new record, which is a new patient until it is joined to another.
    Added {
        source: Word,
        id: &'a str,
        patient_id: u64,
        content: Content<'a>,
    },
    /// A new version of a record. One that is not `trusted` may be about another person.
    Revised {
        record: RecordNumber,
        content: Content<'a>,
        trusted: bool,
    },
    /// The version that is now current for a record.
    Trusted {
        record: RecordNumber,
        version: u32,
    },
    Removed {
        record: RecordNumber,
    },
    Replaced {
        record: RecordNumber,
        successor: RecordNumber,
    },
    /// A replaced record is in use again.
    Reinstated {
        record: RecordNumber,
    },
    Joined(Join),
    Separated(Separation),
    /// Records that may not be joined, for the reason that `kind` gives.
    Held {
        left: Vec<RecordNumber>,
        right: Vec<RecordNumber>,
        kind: HoldKind,
        cause: EventNumber,
    },
    /// Opens a queue entry, or brings it up to date.
    Queued {
        entry: EntryNumber,
        left: RecordNumber,
        right: RecordNumber,
        kind: ReviewKind,
        evidence: EvidenceNumber,
    },
    /// An entry that another event has answered.
    Closed {
        entry: EntryNumber,
    },
    /// An entry that needs no review any more.
    Withdrawn {
        entry: EntryNumber,
    },
    /// A reviewer's answer that moves no record. `trusted` is the version of the left record that was current before it.
    Decided {
        review: Reviewed,
        same: bool,
        trusted: u32,
    },
    /// Accepts a batch: the links and decisions in the rest of this transaction.
    Accepted,
    Undone {
        event: EventNumber,
        records: Vec<RecordNumber>,
    },
    /// A score, kept for the links and queue entries that cite it. `conflicts` has one bit for each conflict.
    Scored {
        weight: f32,
        grade: Grade,
        conflicts: u32,
        detail: Bytes<'a>,
    },
    /// An undo restores an entry to what it was when the event `scored` queued it.
    Requeued {
        review: Reviewed,
        scored: EventNumber,
    },
    /// The record that a merged-away id follows from now on, if any.
    Anchored {
        patient: PatientNumber,
        record: Option<RecordNumber>,
    },
    /// A new patient takes the id that it had in another index.
    Adopted {
        patient: PatientNumber,
        id: &'a str,
    },
    /// The digest of the message that this transaction applies.
    Received(u128),
    /// The sorted byte ranges of the log that an erasure overwrites. It directly follows [`Event::Began`].
    Redacted(Vec<Range<usize>>),
    /// Erases a patient's records, and the `versions` of other records that held the patient's values.
    Erased {
        patient: PatientNumber,
        versions: Vec<VersionNumber>,
    },
}

impl Event<'_> {
    pub fn migrate(self) -> Self {
        match self {
            Self::ScoredV1 { weight, grade, conflicts, detail } => {
                Self::Scored { weight, grade, conflicts: conflicts.into(), detail }
            }
            current => current,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ModelOrigin {
    #[default]
    Default,
    Trained,
    /// A person set it, so no load trains another.
    Chosen,
}

/// A version's values, and the order of day and month in its dates if that was known.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Content<'a> {
    pub day_first: Option<bool>,
    #[serde(borrow)]
    pub values: Bytes<'a>,
}

/// Bytes that are written in one piece; serde would write a plain slice one item at a time.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Bytes<'a>(pub &'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}

/// A queue entry as it stood when it was answered.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Reviewed {
    pub entry: EntryNumber,
    pub left: RecordNumber,
    pub right: RecordNumber,
    pub kind: ReviewKind,
    pub evidence: EvidenceNumber,
}

/// The pair of records on whose account two patients were joined.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Link {
    pub left: RecordNumber,
    pub right: RecordNumber,
    pub event: EventNumber,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Join {
    pub survivor: PatientNumber,
    pub absorbed: PatientNumber,
    /// The absorbed patient's records.
    pub records: Vec<RecordNumber>,
    /// The record that the survivor's id stays with in a later separation.
    pub anchor: RecordNumber,
    /// The join's own link, or those that an undone split had cut.
    pub links: Vec<Link>,
    pub method: JoinMethod,
    pub evidence: Option<EvidenceNumber>,
    pub review: Option<Reviewed>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum JoinMethod {
    Score,
    Authoritative,
    Batch,
    Review,
    Steward,
    Replacement,
    Undo,
    /// Another index had the records under one id.
    Adopted,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Separation {
    pub from: PatientNumber,
    /// A merged-away patient, or the next number with `patient_id` as its id.
    pub to: PatientNumber,
    pub patient_id: u64,
    pub records: Vec<RecordNumber>,
    /// The anchor of `from` before this event.
    pub anchor: RecordNumber,
    pub cut: Vec<Link>,
    pub method: SeparationMethod,
    pub evidence: Option<EvidenceNumber>,
    pub review: Option<Reviewed>,
    /// The version of the first record that was current before this event.
    pub trusted: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum SeparationMethod {
    Steward,
    Review,
    /// The record is now about another person, so it takes no patient id with it.
    Overlay,
    Undo,
    /// An undo of the join that last changed the patient, so its records, links and ids are the last in their lists.
    UndoLast,
}

/// Ordered from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum HoldKind {
    /// Their batch was undone: a person may join them, singly or in another batch.
    BatchUndone,
    /// Their link was undone: a person may join them after looking at the pair.
    Undone,
    /// A person said that they are not the same.
    Apart,
}
