//! Patient matching that does not merge twins.
//!
//! This crate makes every decision about patients and does no I/O: it reads no file, clock, network,
//! environment or source of randomness. The caller supplies time, and results depend on content alone.
//!
//! [`Scorer`] compares two [`Record`]s under a [`Model`] and returns a [`Match`] with its [`Grade`] and [`Evidence`].
//! [`dedupe()`], [`link`] and [`train()`] work on a [`Frame`] of columns. [`roster`] checks a form against the patients
//! on file, and [`registry`] is the master patient index, which [`fhir`] and [`hl7v2`] feed and query.

mod batch;
mod blocking;
mod cluster;
mod compare;
mod model;
mod policy;
mod score;
mod search;
mod table;

pub mod dedupe;
pub mod estimate;
pub mod evaluate;
pub mod fhir;
pub mod hl7v2;
pub mod registry;
pub mod roster;
pub mod tokens;
pub mod train;

// These are public for the Python and JavaScript bindings only, and may change in any release.
#[doc(hidden)]
pub mod input;
#[doc(hidden)]
pub mod normalize;
#[doc(hidden)]
pub mod output;
#[doc(hidden)]
pub mod schema;
#[doc(hidden)]
pub mod survivorship;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod util;

pub use blocking::BlockingKey;
pub use cluster::{Method, Reason};
pub use dedupe::{Dedupe, DedupeOptions, Link, PatientId, Summary, dedupe, link};
pub use input::frame::{Cells, Column, Frame, Role, TextColumn};
pub use input::record::{ReadOptions, Record, RecordBuilder};
pub use model::{Model, Thresholds};
pub use normalize::match_key::{hash_key, match_key};
pub use normalize::{DateOrder, DateOrders, Normalized, Normalizer, normalize};
pub use schema::attribute::Attribute;
pub use schema::columns::ColumnPlan;
pub use schema::field::{Field, VALUE_SEPARATOR};
pub use score::{Conflict, Conflicts, Evidence, Grade, Match, PairScore, Rival, Scorer, field_label};
pub use table::{Quality, Row, Table, Value, apply_name_order};
pub use text::mask::mask;
pub use train::{Label, Pin, TrainOptions, TrainingReport, train};
pub use util::error::{Error, ErrorKind, Result};
pub use util::progress::Progress;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct ReadmeExample;
