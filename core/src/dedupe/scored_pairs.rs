//! Every scored pair of a job, with each field's comparison level and match weight.

use super::{Dedupe, Link};
use crate::cluster::{Method, Reason};
use crate::score::{Grade, PairScore};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;
use crate::util::progress::Progress;

/// The most pairs that [`Dedupe::get_pairs`] returns.
pub const MAX_SCORED_PAIRS: u64 = 20_000_000;

const PAIRS_PER_TASK: usize = 1024;

/// Scored pairs of rows, best first, as columns.
pub struct ScoredPairs {
    /// Each pair's own score. Its reason is `Linked` if the two rows ended up in one patient.
    pub pairs: Vec<Link>,
    /// One column for each evidence line that any of the pairs has. A pair's bits sum to its weight.
    pub fields: Vec<FieldColumn>,
}

/// One field's evidence for each pair.
pub struct FieldColumn {
    /// The field, as the evidence names it.
    pub field: String,
    /// The labels of the levels that were reached.
    pub labels: Vec<String>,
    /// Each pair's index in `labels`, or `None` where the field was not compared.
    pub levels: Vec<Option<u8>>,
    /// The bits that the field added to each pair.
    pub bits: Vec<f64>,
}

/// Two sets of identical rows, or one such set twice.
struct Candidate {
    rows: [Vec<u32>; 2],
    pass: Option<u8>,
    pair_score: PairScore,
}

/// The number of pairs of a row from each of two sets of identical rows, or inside one set that is given twice.
pub(crate) fn count_row_pairs([rows, others]: [&[u32]; 2]) -> u64 {
    let count = rows.len() as u64;
    if rows[0] == others[0] { count * (count - 1) / 2 } else { count * others.len() as u64 }
}

impl Dedupe {
    /// Every scored pair whose score is at least `min_score`; by default, every pair graded `possible` or higher.
    pub fn get_pairs(&self, min_score: Option<f64>, progress: &Progress) -> Result<ScoredPairs> {
        let candidates = self.find_candidates(min_score, progress)?;
        let mut scored = ScoredPairs { pairs: Vec::new(), fields: Vec::new() };
        // Evidence is large, so only a bounded number of pairs hold it at once.
        for chunk in candidates.chunks(64 * PAIRS_PER_TASK) {
            progress.advance(0)?;
            let evidence = parallel::map(chunk.chunks(PAIRS_PER_TASK).collect(), |candidates| {
                let explain = |it: &Candidate| self.scorer.explain(self.row(it.rows[0][0]), self.row(it.rows[1][0]));
                candidates.iter().map(|candidate| explain(candidate).evidence).collect::<Vec<_>>()
            });
            for (candidate, lines) in chunk.iter().zip(evidence.into_iter().flatten()) {
                let start = scored.pairs.len();
                scored.pairs.extend(self.expand_rows(candidate));
                lines.into_iter().for_each(|line| scored.set_level(start, line.field, line.level, line.bits));
            }
        }
        let comparisons = &self.scorer.model().comparisons;
        let get_index = |field: &str| comparisons.iter().position(|comparison| comparison.field == field);
        scored.fields.sort_by_key(|column| get_index(&column.field).unwrap_or(usize::MAX));
        scored.fields.iter_mut().for_each(|column| column.resize(scored.pairs.len(), None, 0.0));
        Ok(scored)
    }

    fn find_candidates(&self, min_score: Option<f64>, progress: &Progress) -> Result<Vec<Candidate>> {
        if min_score.is_some_and(|score| !(0.0..=1.0).contains(&score)) {
            return Err(Error::new(ErrorKind::InvalidInput, "`min_score` must be from 0 to 1.").in_field("min_score"));
        }
        let is_selected = |pair_score: &PairScore| {
            min_score.map_or(pair_score.grade > Grade::CertainlyNot, |min_score| pair_score.score >= min_score)
        };
        let select = |found: &mut Vec<Candidate>, rows: [&[u32]; 2], pass, pair_score: Option<PairScore>| {
            let to_candidate = |pair_score| Candidate { rows: rows.map(<[u32]>::to_vec), pass, pair_score };
            found.extend(pair_score.filter(is_selected).map(to_candidate));
        };
        let mut candidates: Vec<Candidate> =
            self.fold_candidates(Vec::new, select, progress)?.into_iter().flatten().collect();
        let pair_count: u64 = candidates.iter().map(|it| count_row_pairs([&it.rows[0], &it.rows[1]])).sum();
        if pair_count > MAX_SCORED_PAIRS {
            let message = format!(
                "{pair_count} pairs reach `min_score`, and the limit is {MAX_SCORED_PAIRS}. Raise `min_score`, or drop \
                 identical rows first."
            );
            return Err(Error::new(ErrorKind::LimitExceeded, message).in_field("min_score"));
        }
        candidates.sort_by(|a, b| b.pair_score.weight.total_cmp(&a.pair_score.weight));
        Ok(candidates)
    }

    fn expand_rows(&self, candidate: &Candidate) -> impl Iterator<Item = Link> {
        let Candidate { rows: [rows, others], pass, pair_score } = candidate;
        let (PairScore { weight, score, grade, .. }, pass) = (*pair_score, *pass);
        let method = pair_score.rule.map_or(Method::Score, Method::Rule);
        rows.iter().enumerate().flat_map(move |(index, &row)| {
            others[if rows[0] == others[0] { index + 1 } else { 0 }..].iter().map(move |&other| {
                let is_linked = self.patients[row as usize] == self.patients[other as usize];
                let reason = if is_linked { Reason::Linked } else { Reason::for_review(pair_score) };
                Link { left: row.min(other), right: row.max(other), weight, score, grade, method, reason, pass }
            })
        })
    }
}

impl ScoredPairs {
    /// Sets a field's level for the pairs from `start` on.
    fn set_level(&mut self, start: usize, field: String, label: String, bits: f64) {
        let column = match self.fields.iter().position(|column| column.field == field) {
            Some(index) => &mut self.fields[index],
            None => {
                self.fields.push_mut(FieldColumn { field, labels: Vec::new(), levels: Vec::new(), bits: Vec::new() })
            }
        };
        let level = column.labels.iter().position(|known| *known == label).unwrap_or_else(|| {
            column.labels.push(label);
            column.labels.len() - 1
        });
        column.resize(start, None, 0.0);
        column.resize(self.pairs.len(), Some(level as u8), bits);
    }
}

impl FieldColumn {
    fn resize(&mut self, length: usize, level: Option<u8>, bits: f64) {
        self.levels.resize(length, level);
        self.bits.resize(length, bits);
    }
}
