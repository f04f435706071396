//! Raw records and frames, as their sources wrote them.

pub(crate) mod day_number;
pub mod entry;
pub mod form;
pub(crate) mod fragments;
pub mod frame;
pub mod layout;
pub mod null_marker;
pub mod record;
