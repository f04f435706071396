//! The one linking policy: record against patient, ambiguity, overlays, and the link, review or reject decision.
//!
//! `dedupe`, `Roster`, `Registry` and `$match` differ in how they find candidates and in what they store. Every
//! decision about who is whom is made here.

mod ambiguity;
mod bridge;
mod decision;
mod overlay;
mod patient;
mod query;

pub(crate) use ambiguity::{MAX_AMBIGUOUS_RECORDS, MIN_CONTENDER_SCORE, ScoredPatient, is_ambiguous, is_contender};
pub(crate) use bridge::is_bridged;
pub(crate) use decision::{are_distinct, assess, explain, grade_patients, is_authoritative, is_provisional};
pub(crate) use overlay::find_overlay;
pub(crate) use patient::Patient;
pub use query::{CheckStatus, prepare_query};
pub(crate) use query::{Query, RankedPatient, create_name_layout, needs_caution};
