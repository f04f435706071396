//! What the steps of a distributed job send each other.

use serde::{Deserialize, Serialize};

use crate::util::error::{Error, ErrorKind, Result};

/// What a message is. A row is known by a number that rises through the frame, and a distinct record by its first row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The normalized row `other`.
    Row,
    /// Row `other` has the source and id in the body, which no other row may have.
    Id,
    /// `other` adds `amount` to the token `key`. The cluster answers with a total.
    Counts,
    /// To `key`: the token `other` came to `amount`. A total of one is not sent.
    Total,
    /// `other` ORs the mask `amount` into the token `key`. The cluster answers with the combined mask.
    Holders,
    /// To `key`: the masks of the token `other` combine to `amount`. A mask equal to the sender's own is not sent.
    AllHolders,
    /// A term of the salt of new patient ids. The cluster XORs the amounts.
    Salt,
    /// Identical rows, `amount` of which count towards frequencies.
    DistinctRecord,
    /// Distinct record `other` belongs in the block `key`.
    BlockEntry,
    /// To a distinct record: its position in the block `other`.
    Membership,
    /// Distinct record `other`, in the block `key`.
    Member,
    /// The pair score on two distinct records.
    Edge,
    /// Two distinct records are in one connected group.
    Connection,
    /// A connection was changed in this round.
    Changed,
    /// The patient id of the row `key`, as text.
    Patient,
    /// A link between two rows, described in JSON.
    Link,
    /// A pair of rows for review, described in JSON.
    Review,
    /// A pair of rows from a `must_link` group that looks like two people, described in JSON.
    Conflict,
    /// A change to the patient ids, in JSON.
    IdChange,
}

impl Kind {
    /// Every kind, in the order of its discriminant.
    pub const ALL: [Self; 19] = [
        Self::Row,
        Self::Id,
        Self::Counts,
        Self::Total,
        Self::Holders,
        Self::AllHolders,
        Self::Salt,
        Self::DistinctRecord,
        Self::BlockEntry,
        Self::Membership,
        Self::Member,
        Self::Edge,
        Self::Connection,
        Self::Changed,
        Self::Patient,
        Self::Link,
        Self::Review,
        Self::Conflict,
        Self::IdChange,
    ];
}

/// One message. Its body may hold a patient's values, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    /// What it is, which gives the other fields their meaning.
    pub kind: Kind,
    /// What it is grouped by.
    pub key: i64,
    /// A second row, distinct record, block or token.
    pub other: i64,
    /// A count.
    pub amount: i64,
    /// Anything more. Only the release that wrote it can read it.
    pub body: Vec<u8>,
}

impl Message {
    pub(super) fn new(kind: Kind, key: i64, other: i64, amount: i64) -> Self {
        Self { kind, key, other, amount, body: Vec::new() }
    }

    pub(super) fn with(self, body: &impl Serialize) -> Self {
        Self { body: postcard::to_allocvec(body).unwrap_or_default(), ..self }
    }

    pub(super) fn read<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        postcard::from_bytes(&self.body).map_err(|_| build_mismatch_error())
    }
}

pub(super) fn build_mismatch_error() -> Error {
    Error::new(ErrorKind::Damaged, "A step got messages that it cannot read. Run one samepatient on every machine.")
}

/// The messages of one kind.
pub(super) fn filter_kind(messages: &[Message], kind: Kind) -> impl Iterator<Item = &Message> {
    messages.iter().filter(move |message| message.kind == kind)
}
