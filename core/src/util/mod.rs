//! Support code with no knowledge of patients.

pub(crate) mod bits;
pub mod error;
pub mod hash;
pub mod limits;
pub mod parallel;
pub mod progress;
pub(crate) mod union_find;
