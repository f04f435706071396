//! Scoring, training and the batch job.
#![allow(clippy::unwrap_used)]

mod batch;
mod people;
mod populations;
mod scoring;
mod training;
