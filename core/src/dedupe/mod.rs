//! The batch job: from a table of raw records to patients, links and a review list.

mod cluster_metrics;
mod column_names;
mod edges;
mod members;
mod must_link;
mod pairs;
mod patients;
mod previous_ids;
mod scored_pairs;
#[cfg(feature = "shard")]
pub mod shard;
mod summary;
mod thresholds;

pub use cluster_metrics::{COUNTED_ATTRIBUTES, ClusterMetrics};
pub use column_names::{COLUMN_SAMPLE_ROWS, redact_column_names};
#[cfg(feature = "shard")]
pub(crate) use edges::may_affect_clusters;
pub(crate) use members::Members;
use must_link::Groups;
use pairs::Pairs;
use patients::ClusterLinks;
pub use patients::{Link, PatientId};
use previous_ids::LastingIds;
pub use previous_ids::{IdChange, IdChangeKind};
pub(crate) use scored_pairs::count_row_pairs;
pub use scored_pairs::{FieldColumn, MAX_SCORED_PAIRS, ScoredPairs};
pub use summary::{PassSummary, Summary, WeightBin};
pub use thresholds::ThresholdOptions;

pub use crate::batch::MAX_BATCH_ROWS;
use crate::batch::{Batch, DistinctRecords};
use crate::blocking::{Candidate, Candidates};
use crate::cluster::{self, ClusterInput, Method};
use crate::input::frame::{Cells, Frame, TextColumn};
use crate::model::Unit;
use crate::normalize::Normalizer;
use crate::score::{Conflict, Grade, Match, PairScore, Scorer};
use crate::table::{Row, Table};
use crate::train::{self, Label, TrainOptions, TrainingReport};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;
use crate::util::progress::Progress;

/// How to deduplicate or link.
#[derive(Clone, Default)]
pub struct DedupeOptions {
    /// The model to use as it is. Without one, a model is learned from the table.
    pub model: Option<Scorer>,
    /// Reviewers' decisions, which bind the result.
    pub decisions: Vec<Label>,
    /// Thresholds that replace the model's.
    pub thresholds: ThresholdOptions,
    /// A cell for each row. Rows with an equal value are one patient.
    pub must_link: Option<TextColumn>,
    /// Each row's patient id from an earlier run, or an empty cell for a new row.
    pub previous_ids: Option<TextColumn>,
}

/// The patients of a table.
pub struct Dedupe {
    /// Each row's patient. With `previous_ids`, [`Dedupe::get_patient_id`] gives the id to store.
    pub patients: Vec<PatientId>,
    /// Enough links to span each patient.
    pub links: Vec<Link>,
    /// One pair of rows for each pair of patients in doubt, best first.
    pub review: Vec<Link>,
    /// One pair of rows for each `must_link` group whose records look like two people.
    pub must_link_conflicts: Vec<Link>,
    /// The model that was used.
    pub scorer: Scorer,
    /// The job's figures.
    pub summary: Summary,
    /// What training learned, if no model was given.
    pub training: Option<TrainingReport>,
    distinct_records: DistinctRecords,
    wholes: Map<(u32, u32), Box<[Vec<u32>; 2]>>,
    /// The decisions, under each pair's lesser row and then its greater.
    decisions: Map<(u32, u32), bool>,
    /// Each row's `must_link` group hash, or empty.
    groups: Vec<u64>,
    lasting_ids: Option<LastingIds>,
    second_table: Option<u32>,
}

/// Finds the rows of a table that are one patient.
pub fn dedupe(frame: &Frame<'_>, options: &DedupeOptions, progress: &Progress) -> Result<Dedupe> {
    dedupe_tables(&[frame], options, progress)
}

/// Finds the rows of several tables that are one patient. Rows are numbered through the tables in order.
pub fn dedupe_tables(frames: &[&Frame<'_>], options: &DedupeOptions, progress: &Progress) -> Result<Dedupe> {
    if frames.is_empty() {
        return Err(Error::new(ErrorKind::InvalidInput, "`dedupe` needs at least one table."));
    }
    run_job(Batch::new(frames.to_vec(), options.model.as_ref(), &options.decisions)?, options, progress)
}

/// Finds the rows of two tables that are one patient. Rows are numbered through `left`, then on through `right`.
///
/// With `one_to_one`, a patient has at most one row from each.
pub fn link(
    left: &Frame<'_>,
    right: &Frame<'_>,
    options: &DedupeOptions,
    one_to_one: bool,
    progress: &Progress,
) -> Result<Dedupe> {
    run_job(
        Batch {
            one_to_one,
            is_link: true,
            ..Batch::new(vec![left, right], options.model.as_ref(), &options.decisions)?
        },
        options,
        progress,
    )
}

fn run_job(mut batch: Batch<'_>, options: &DedupeOptions, progress: &Progress) -> Result<Dedupe> {
    // Invalid thresholds are refused before the work.
    options.thresholds.apply(&batch.scorer)?;
    if let Some(cells) = &options.must_link {
        let mut normalizer = Normalizer::default();
        batch.groups = (0..batch.rows()).map(|row| must_link::hash_group(cells.get(row), &mut normalizer)).collect();
    }
    let mut distinct_records = DistinctRecords::read(&batch, progress)?;
    let candidates = Candidates::new(&distinct_records.table, batch.scorer.passes(), progress)?;
    let (scorer, training) = match options.model {
        Some(_) => (batch.scorer.clone(), None),
        None => {
            let (scorer, report) =
                train::learn(&batch.scorer, &distinct_records, &candidates, &TrainOptions::default(), progress)?;
            (scorer, Some(report))
        }
    };
    let scorer = options.thresholds.apply(&scorer)?;

    let second_table = batch.second_table();
    let is_second = second_table.map(|start| distinct_records.are_from(start));
    let pairs = Pairs {
        scorer: &scorer,
        table: &distinct_records.table,
        signatures: distinct_records.get_signatures(&scorer),
        candidates: &candidates,
        is_second: is_second.as_deref(),
    };
    let (edge_chunks, counts) = edges::score(&pairs, progress)?;
    let summarize = |(index, (pass, &pairs)): (usize, (&crate::model::Pass, &u64))| PassSummary {
        name: pass.name.clone(),
        pairs,
        largest_blocks: candidates.largest_blocks(index).to_vec(),
    };
    let passes = scorer.model().blocking.passes.iter().zip(&counts.by_pass).enumerate().map(summarize).collect();
    drop(candidates);
    distinct_records.drop_signatures();
    let mut edges = edge_chunks.concat();
    drop(edge_chunks);
    edges.extend(edges::create_decided_edges(&scorer, &distinct_records, batch.labels));
    let groups = Groups::new(&scorer, &distinct_records, &batch.groups);
    edges.extend(groups.build_edges(&scorer, &distinct_records));

    let input = ClusterInput {
        scorer: &scorer,
        table: &distinct_records.table,
        one_to_one: is_second.as_deref().filter(|_| batch.one_to_one),
    };
    let mut cluster_links = ClusterLinks::new(
        &scorer,
        &distinct_records,
        cluster::find_clusters(input, &edges, progress)?,
        &groups,
        batch.is_link,
    );
    Groups::mark_links(&mut cluster_links, &batch.groups);
    let must_link_conflicts = groups.find_conflicts(&scorer, &distinct_records);
    let patients = cluster_links.assign_patients(&distinct_records.keys);
    let lasting_ids = options.previous_ids.as_ref().map(|previous_ids| {
        let salt = previous_ids::compute_salt(&distinct_records, |row| previous_ids.get(row as usize));
        LastingIds::new(&patients, previous_ids, salt)
    });
    let ClusterLinks { links, review, wholes } = cluster_links;
    // Training can change which birth dates are placeholders.
    let mut quality = distinct_records.quality.clone();
    distinct_records.table.count_placeholders(&scorer.model().birth_dates, &mut quality);
    let birth_dates = &scorer.model().birth_dates;
    let summary = Summary {
        rows: patients.len() as u32,
        patients: (patients.len() - links.len()) as u32,
        duplicates: links.len() as u32,
        reviews: review.len() as u32,
        candidate_pairs: counts.by_pass.iter().sum(),
        largest_patients: summary::find_largest_patients(&patients, &links),
        must_link_conflicts: must_link_conflicts.len() as u32,
        quality,
        name_layouts: batch.name_layouts,
        estimated_days: if birth_dates.estimates_are_common { birth_dates.estimated_days.clone() } else { Vec::new() },
        fallback: training.as_ref().and_then(|report| report.fallback.clone()),
        passes,
        histogram: counts.histogram,
        cuts_in_bits: thresholds::convert_thresholds(scorer.model(), Unit::Bits),
    };
    Ok(Dedupe {
        patients,
        links,
        review,
        must_link_conflicts,
        scorer,
        summary,
        training,
        distinct_records,
        wholes,
        decisions: batch.labels.iter().map(|it| ((it.left.min(it.right), it.left.max(it.right)), it.same)).collect(),
        groups: batch.groups,
        lasting_ids,
        second_table,
    })
}

impl Dedupe {
    /// The evidence for any two rows. For a link or review whose method is `patient`, that of the two whole patients.
    pub fn explain(&self, left: u32, right: u32) -> Result<Match> {
        if left.max(right) as usize >= self.distinct_records.frame_rows() {
            return Err(Error::new(ErrorKind::NotFound, "`left` or `right` is not a row of the table."));
        }
        let rows = |distinct_records: &[u32]| {
            distinct_records.iter().map(|&distinct_record| self.table().row(distinct_record)).collect::<Vec<_>>()
        };
        let wholes = self.wholes.get(&(left, right)).map(|sides| [&sides[0], &sides[1]]);
        let mut found = match wholes.or_else(|| self.wholes.get(&(right, left)).map(|sides| [&sides[1], &sides[0]])) {
            Some([a, b]) => Match {
                method: self.method_name(Method::Patient).to_owned(),
                ..self.scorer.explain_groups(&rows(a), &rows(b))
            },
            None => self.scorer.explain(self.row(left), self.row(right)),
        };
        let get_group = |row: u32| self.groups.get(row as usize).filter(|&&group| group != must_link::NO_GROUP);
        if let Some(&is_same) = self.decisions.get(&(left.min(right), left.max(right))) {
            self.method_name(Method::Decision).clone_into(&mut found.method);
            found.grade = if is_same { Grade::Certain } else { Grade::CertainlyNot };
            found.conflicts.extend((!is_same).then_some(Conflict::HeldApart));
        } else if get_group(left).is_some_and(|group| get_group(right) == Some(group))
            && self.patients[left as usize] == self.patients[right as usize]
        {
            self.method_name(Method::MustLink).clone_into(&mut found.method);
            found.grade = Grade::Certain;
        }
        Ok(found)
    }

    /// A method's name: `score`, `patient`, `decision`, `must_link`, or a rule's name.
    pub fn method_name(&self, method: Method) -> &str {
        method.name(&self.scorer)
    }

    /// The distinct rows, normalized, with their frequencies.
    pub fn table(&self) -> &Table {
        &self.distinct_records.table
    }

    /// A frame row's normalized values. Panics if there is no such row.
    pub fn row(&self, row: u32) -> Row<'_> {
        self.table().row(self.distinct_records.get_record_index(row))
    }

    /// A row's patient id as text: the id of an earlier run where `previous_ids` kept one.
    pub fn get_patient_id<'a>(&'a self, row: usize, buffer: &'a mut [u8; 14]) -> &'a str {
        match &self.lasting_ids {
            Some(lasting_ids) => lasting_ids.ids.get(row),
            None => {
                *buffer = self.patients[row].ascii();
                str::from_utf8(buffer).unwrap_or_default()
            }
        }
    }

    /// The ids that merged, split or are new. Empty without `previous_ids`.
    pub fn get_id_changes(&self) -> &[IdChange] {
        self.lasting_ids.as_ref().map_or(&[], |lasting_ids| &lasting_ids.changes)
    }

    pub(crate) fn is_in_second_table(&self, row: u32) -> bool {
        self.second_table.is_some_and(|start| row >= start)
    }

    /// In a link, the index of the second table's first row.
    pub(crate) fn second_table(&self) -> Option<u32> {
        self.second_table
    }

    /// Visits each two sets of identical frame rows that a pass paired, with that pass, and each such set with
    /// itself. There is no pair score for a pair that the prefilter rejected. Each task accumulates into a `T`.
    pub(crate) fn fold_candidates<T: Send>(
        &self,
        start: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, [&[u32]; 2], Option<u8>, Option<PairScore>) + Sync,
        progress: &Progress,
    ) -> Result<Vec<T>> {
        let Self { scorer, distinct_records, .. } = self;
        let (table, is_second) = (self.table(), self.second_table.map(|start| distinct_records.are_from(start)));
        let candidates = Candidates::new(table, scorer.passes(), progress)?;
        let signatures = distinct_records.get_signatures(scorer);
        let pairs = Pairs { scorer, table, signatures, candidates: &candidates, is_second: is_second.as_deref() };
        let visit_pair = |found: &mut T, candidate: Candidate, pair_score| {
            visit(
                found,
                [candidate.left, candidate.right].map(|distinct_record| distinct_records.rows(distinct_record)),
                Some(candidate.pass),
                pair_score,
            );
        };
        let (mut found, mut copies) = (pairs.fold(&start, visit_pair, progress)?, start());
        if is_second.is_none() {
            for edge in patients::score_copies(scorer, distinct_records, |_| true) {
                visit(&mut copies, [distinct_records.rows(edge.left); 2], None, Some(edge.pair_score));
            }
        }
        found.push(copies);
        Ok(found)
    }
}
