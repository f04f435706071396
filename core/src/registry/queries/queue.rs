//! The review queue, as a reviewer sees it.

use serde::{Deserialize, Serialize};

use crate::input::record::Record;
use crate::registry::store::event::{EntryNumber, PatientNumber, RecordNumber};
use crate::registry::store::state::Entry;
use crate::registry::{Patient, Registry};
use crate::score::{Conflict, Conflicts, Grade, Match};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;

/// Why an entry is in the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ReviewKind {
    /// Two patients may be one person.
    Match,
    /// One of the two also certainly matches a third patient, who conflicts with the other.
    Ambiguous,
    /// Both patients are master identities.
    MasterIdentities,
    /// A record's new version is plainly another person than the one before.
    Overlay,
    /// A record may not belong to the patient that it is linked to.
    DoubtedLink,
    /// The two were joined once, and a person undid that.
    Undone,
    /// Two patients may be one person, but a record of one waits for review as an overlay.
    PendingOverlay,
}

impl ReviewKind {
    pub(crate) fn is_within_patient(self) -> bool {
        matches!(self, Self::Overlay | Self::DoubtedLink)
    }

    /// Only a pair that nothing else speaks against may be shown as certain.
    pub(crate) fn limit_grade(self, grade: Grade) -> Grade {
        if self == Self::Match { grade } else { grade.clamp(Grade::Possible, Grade::Probable) }
    }

    fn describe(self) -> Option<&'static str> {
        Some(match self {
            Self::Match => return None,
            Self::Ambiguous => "also matches another patient, and cannot be both",
            Self::MasterIdentities => "both are master identities: only their source can join them",
            Self::Overlay => "the record's new version looks like another person",
            Self::DoubtedLink => "already linked, but newer data casts doubt on the link",
            Self::Undone => "an earlier link between these two was undone",
            Self::PendingOverlay => "a record of one of these patients may have been overwritten: decide that first",
        })
    }
}

/// Which open entries to list.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct QueueQuery {
    /// Only those of this grade.
    pub grade: Option<Grade>,
    /// Only those with this [`Conflict`] or of this [`ReviewKind`]. `any` is all but plain matches with no conflict.
    pub conflict: Option<String>,
    /// Only those with a record from this source.
    pub source: Option<String>,
    /// How many to skip.
    pub offset: Option<usize>,
    /// How many to list at most.
    pub limit: Option<usize>,
}

/// Part of the queue: certain pairs first, then overlays and doubted links, then the rest by weight.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct QueuePage {
    /// How many entries pass the filters.
    pub total: usize,
    /// The entries asked for.
    pub entries: Vec<Review>,
}

/// One side of an entry.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ReviewedRecord {
    /// The record's source.
    pub source: String,
    /// Its id there.
    pub id: String,
    /// Its patient today.
    pub patient_id: String,
}

/// A queue entry.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "QueueEntry"))]
pub struct Review {
    /// Its lasting number.
    pub entry: u32,
    /// Changes whenever the entry or either patient does.
    pub revision: u32,
    /// Why it is queued.
    pub kind: ReviewKind,
    /// The same in plain words.
    pub reason: String,
    /// When it was last scored.
    pub time: i64,
    /// Of the two patients' best-fitting records, one. In an overlay or a doubted link, the record in question.
    pub left: ReviewedRecord,
    /// The other.
    pub right: ReviewedRecord,
    /// The score and its masked evidence.
    pub result: Match,
}

/// An entry with all that is needed to decide it.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ReviewDetail {
    /// The entry.
    pub review: Review,
    /// Whether it still waits for a decision.
    pub open: bool,
    /// The left record. In an overlay, its earlier version.
    #[cfg_attr(feature = "typescript", ts(type = "import(\"../input.js\").TextRecord"))]
    pub left: Record,
    /// The right record. In an overlay, the new version.
    #[cfg_attr(feature = "typescript", ts(type = "import(\"../input.js\").TextRecord"))]
    pub right: Record,
    /// The left record's patient.
    pub left_patient: Patient,
    /// The right record's patient.
    pub right_patient: Patient,
}

impl std::fmt::Debug for ReviewedRecord {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "ReviewedRecord({})", self.patient_id)
    }
}

pub(crate) fn create_entry_not_found_error(entry: EntryNumber) -> Error {
    Error::new(ErrorKind::NotFound, format!("The queue has no entry {entry}."))
}

impl Registry {
    /// Lists open entries.
    pub fn queue(&self, query: &QueueQuery) -> Result<QueuePage> {
        let ranked = self.ranked_entries(query)?;
        let shown = ranked.iter().skip(query.offset.unwrap_or(0)).take(query.limit.unwrap_or(usize::MAX));
        Ok(QueuePage {
            total: ranked.len(),
            entries: shown.map(|&entry| self.queue_entry(entry)).collect::<Result<_>>()?,
        })
    }

    /// One entry, open or not, with its records and patients.
    pub fn review(&self, entry: u32) -> Result<ReviewDetail> {
        let ([left, right], sides) = (self.reviewed_versions(entry)?, self.state.entry(entry));
        Ok(ReviewDetail {
            review: self.queue_entry(entry)?,
            open: sides.is_open,
            left,
            right,
            left_patient: self.describe_patient(self.state.get_patient_number(sides.left))?,
            right_patient: self.describe_patient(self.state.get_patient_number(sides.right))?,
        })
    }

    /// The two records of an entry. Those of an overlay are one record's earlier and new version.
    pub fn reviewed_versions(&self, entry: u32) -> Result<[Record; 2]> {
        let &Entry { left, right, kind, .. } =
            self.state.entries.get(entry as usize).ok_or_else(|| create_entry_not_found_error(entry))?;
        let later = self.state.record(right);
        let later = if kind == ReviewKind::Overlay { later.latest } else { later.accepted_version };
        Ok([self.version(left, self.state.record(left).accepted_version)?, self.version(right, later)?])
    }

    /// The numbers of the open entries that pass a query's filters, in the queue's order.
    pub fn ranked_entries(&self, query: &QueueQuery) -> Result<Vec<u32>> {
        let state = &self.state;
        let conflict = query.conflict.as_deref().map(ConflictFilter::from_name).transpose()?;
        let source = query.source.as_ref().map(|source| state.words.numbers.get(source).copied());
        let mut ranks = Vec::new();
        for (number, entry) in (0u64..).zip(&state.entries).filter(|(_, entry)| entry.is_open) {
            let score = state.evidence[entry.evidence as usize];
            let is_from =
                |source| [entry.left, entry.right].iter().any(|&record| Some(state.record(record).source) == source);
            if query.grade.is_none_or(|grade| grade == score.grade)
                && conflict.as_ref().is_none_or(|filter| filter.passes(entry.kind, score.conflicts))
                && source.is_none_or(is_from)
            {
                ranks.push(rank(entry.kind, score.grade, score.weight) << 32 | number);
            }
        }
        parallel::sort(&mut ranks);
        Ok(ranks.into_iter().map(|rank| rank as EntryNumber).collect())
    }

    /// One entry, open or not.
    pub fn queue_entry(&self, entry: u32) -> Result<Review> {
        let &Entry { left, right, kind, evidence, scored, .. } =
            self.state.entries.get(entry as usize).ok_or_else(|| create_entry_not_found_error(entry))?;
        let result = self.evidence(evidence)?;
        Ok(Review {
            entry,
            revision: self.state.revision(entry),
            kind,
            reason: kind.describe().unwrap_or(&result.reason).to_owned(),
            time: self.state.get_event_time(scored),
            left: self.describe_reviewed_record(left),
            right: self.describe_reviewed_record(right),
            result,
        })
    }

    fn describe_reviewed_record(&self, record: RecordNumber) -> ReviewedRecord {
        let key = self.state.key(record);
        ReviewedRecord {
            source: key.source,
            id: key.id,
            patient_id: self.state.patient_id(self.state.get_patient_number(record)),
        }
    }

    pub(crate) fn open_entries(&self, patient: PatientNumber) -> Vec<EntryNumber> {
        let mut entries = self.state.patient(patient).open_entries.clone();
        entries.sort_unstable();
        entries
    }
}

/// Smaller is earlier.
pub(crate) fn rank(kind: ReviewKind, grade: Grade, weight: f32) -> u64 {
    let band = match grade {
        Grade::Certain => 0,
        _ if kind.is_within_patient() => 1,
        Grade::Probable => 2,
        _ => 3,
    };
    band << 28 | ((4096.0 - weight.clamp(-4000.0, 4000.0)) * 16384.0) as u64
}

enum ConflictFilter {
    Any,
    Kind(ReviewKind),
    Conflict(Conflict),
}

impl ConflictFilter {
    fn from_name(name: &str) -> Result<Self> {
        let text = serde::de::value::StrDeserializer::<serde_json::Error>::new(name);
        match (ReviewKind::deserialize(text), Conflict::deserialize(text)) {
            (Ok(kind), _) => Ok(Self::Kind(kind)),
            (_, Ok(conflict)) => Ok(Self::Conflict(conflict)),
            _ if name == "any" => Ok(Self::Any),
            _ => Err(Error::new(
                ErrorKind::InvalidInput,
                "conflict must be \"any\", or name a conflict or a kind of entry.",
            )
            .in_field("conflict")),
        }
    }

    fn passes(&self, kind: ReviewKind, conflicts: Conflicts) -> bool {
        match *self {
            Self::Any => kind != ReviewKind::Match || !conflicts.is_empty(),
            Self::Kind(expected) => kind == expected,
            Self::Conflict(expected) => conflicts.contains(expected),
        }
    }
}
