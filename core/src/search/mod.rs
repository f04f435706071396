//! Incremental indexes that return the candidate rows for one record or query.

pub mod index;
mod key_filter;
pub(crate) mod partial;
pub(crate) mod postings;
mod spelling;
