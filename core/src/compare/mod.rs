//! The comparison level that a pair reaches in each field.

mod alignment;
mod comparator;
mod distance;
mod email;
mod frequency;
mod outline;
mod pair;
mod romanized;
mod test;
mod typo;

pub(crate) use alignment::{NameDifferences, align_names};
pub(crate) use comparator::{Comparator, ComparisonResult, ResultWithValues, get_coarse_frequency};
pub(crate) use distance::jaro_winkler;
pub use distance::within_edits;
pub(crate) use email::get_predicted_probability;
pub(crate) use frequency::PSEUDOCOUNT_RECORDS;
pub(crate) use pair::{Pair, Shape};
pub(crate) use test::{exact, system};
pub(crate) use typo::{Relation, TypoContext, Word, may_be_alike, relate};
