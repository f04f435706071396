//! Read-only queries for a stewards' console.

mod cursor;
mod dashboard;
mod preview;
mod search;
mod trace;

pub use cursor::QueueSlice;
pub use dashboard::{AgeBucket, Dashboard, DecisionCounts, SourceStatistics};
pub use preview::MergePreview;
pub(super) use search::TextIndex;
pub use search::{MatchLevel, SearchHit, TermMatch};
pub use trace::RecordReference;
