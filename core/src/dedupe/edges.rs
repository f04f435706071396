//! Keeping the scored pairs that could matter.

use super::Pairs;
use super::summary::Counts;
use crate::batch::DistinctRecords;
use crate::blocking::Candidate;
use crate::cluster::Edge;
use crate::score::{Grade, MIN_EDGE_SCORE, PairScore, Scorer};
use crate::train::Label;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Whether clustering needs to know of a pair.
#[inline]
pub(crate) fn may_affect_clusters(scorer: &Scorer, pair_score: &PairScore) -> bool {
    pair_score.grade > Grade::CertainlyNot
        || pair_score.score >= MIN_EDGE_SCORE && pair_score.rule.is_none() && scorer.model().whole_patients
}

/// Scores the candidates. The edges come in chunks, which the caller can join once it has freed the candidates.
pub(super) fn score(pairs: &Pairs<'_>, progress: &Progress) -> Result<(Vec<Vec<Edge>>, Counts)> {
    let passes = pairs.scorer.passes().len();
    let keep = |(edges, total_counts): &mut (Vec<Edge>, Counts),
                Candidate { left, right, pass },
                pair_score: Option<PairScore>| {
        total_counts.by_pass[usize::from(pass)] += 1;
        let Some(pair_score) = pair_score else { return };
        total_counts.count(&pair_score);
        if may_affect_clusters(pairs.scorer, &pair_score) {
            edges.push(Edge { left, right, pair_score, pass: Some(pass), decision: None });
        }
    };
    let chunks = pairs.fold(|| (Vec::new(), Counts::new(passes)), keep, progress)?;
    let (mut edges, mut total_counts) = (Vec::new(), Counts::new(passes));
    for (more, counts) in chunks {
        edges.push(more);
        total_counts.add(&counts);
    }
    Ok((edges, total_counts))
}

/// The edges of pairs that a person has decided on.
pub(super) fn create_decided_edges<'a>(
    scorer: &'a Scorer,
    distinct_records: &'a DistinctRecords,
    labels: &'a [Label],
) -> impl Iterator<Item = Edge> + 'a {
    labels.iter().filter(|label| label.left != label.right).map(|label| {
        let (a, b) = (distinct_records.get_record_index(label.left), distinct_records.get_record_index(label.right));
        let pair_score = scorer.score(distinct_records.table.row(a), distinct_records.table.row(b));
        Edge { left: a.min(b), right: a.max(b), pair_score, pass: None, decision: Some(label.same) }
    })
}
