//! Read-only views of a registry.

mod audit;
mod changes;
mod check;
mod figures;
mod identifiers;
mod patient;
mod prefix_search;
pub(super) mod queue;

pub use audit::{Action, AuditEvent, AuditQuery};
pub use changes::{Change, ChangeKind};
pub use check::{Candidate, Check};
pub use figures::Figures;
pub(crate) use identifiers::{IdentifierIndex, MrnStatus};
pub use patient::{GoldenRecords, Origin, Patient, RecordStatus, StoredRecord};
pub(crate) use prefix_search::{PrefixFilter, has_word_prefix};
pub use queue::{QueuePage, QueueQuery, Review, ReviewDetail, ReviewKind, ReviewedRecord};
