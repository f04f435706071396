//! Folding, masking, phonetic codes, edit distance and name tables.

pub mod fold;
mod letters;
pub(crate) mod lexicon;
pub(crate) mod mask;
pub(crate) mod name_model;
pub mod names;
pub mod phonetic;
pub(crate) mod rules;
pub(crate) mod variants;
