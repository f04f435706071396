//! From links between distinct records to links, reviews and patient ids for the rows of the frame.

use std::fmt;

use super::must_link::Groups;
use crate::batch::DistinctRecords;
use crate::cluster::{ClusterLink, Edge, Method, Outcome, Reason};
use crate::score::{Grade, Scorer};
use crate::util::hash::Map;
use crate::util::parallel;
use crate::util::union_find::UnionFind;

/// A patient's id within one job. It comes from the key of one of the patient's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatientId(pub u64);

impl PatientId {
    /// `P` and 13 letters and digits, which no spreadsheet takes for a number.
    pub fn ascii(self) -> [u8; 14] {
        const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
        std::array::from_fn(|index| if index == 0 { b'P' } else { DIGITS[(self.0 >> (65 - 5 * index)) as usize & 31] })
    }
}

impl fmt::Display for PatientId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(str::from_utf8(&self.ascii()).unwrap_or_default())
    }
}

/// Two rows that were linked, or that need review.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    /// A row of the frame; in a link of two tables, of the first.
    pub left: u32,
    /// Another row.
    pub right: u32,
    /// The evidence for one person, in bits.
    pub weight: f64,
    /// The probability of one person.
    pub score: f64,
    /// `Certain` for a link; less for a review.
    pub grade: Grade,
    /// What decided.
    pub method: Method,
    /// Why.
    pub reason: Reason,
    /// The index in the model of the blocking pass that found the pair.
    pub pass: Option<u8>,
}

/// The links and reviews of a job, between rows of the frame.
#[derive(Default)]
pub(super) struct ClusterLinks {
    pub links: Vec<Link>,
    pub review: Vec<Link>,
    /// For two rows that were judged as whole patients, the distinct records of each side.
    pub wholes: Map<(u32, u32), Box<[Vec<u32>; 2]>>,
}

fn to_row_link(cluster_link: &ClusterLink, left: u32, right: u32) -> Link {
    let Edge { pair_score, pass, .. } = cluster_link.edge;
    Link {
        left,
        right,
        weight: pair_score.weight,
        score: pair_score.score,
        grade: pair_score.grade,
        method: cluster_link.method,
        reason: cluster_link.reason,
        pass,
    }
}

impl ClusterLinks {
    /// In a link of two tables, rows of one table are never linked to each other directly, except by `must_link`.
    pub fn new(
        scorer: &Scorer,
        distinct_records: &DistinctRecords,
        outcomes: Vec<Outcome>,
        groups: &Groups,
        two_tables: bool,
    ) -> Self {
        let mut cluster_links = Self::default();
        let first = |distinct_record: u32| distinct_records.rows(distinct_record)[0];
        let mut joined = vec![false; distinct_records.table.len()];
        let mut is_grouped = vec![false; distinct_records.table.len()];
        groups.iter_records().for_each(|record| is_grouped[record as usize] = true);
        let mut self_edges =
            score_copies(scorer, distinct_records, |record| !two_tables || is_grouped[record as usize]);
        for edge in self_edges.iter_mut().filter(|edge| is_grouped[edge.left as usize]) {
            (edge.decision, edge.pair_score.grade) = (Some(true), Grade::Certain);
        }
        for &Edge { left: distinct_record, .. } in
            self_edges.iter().filter(|edge| edge.pair_score.grade == Grade::Certain)
        {
            joined[distinct_record as usize] = true;
        }
        for cluster_link in outcomes.into_iter().flat_map(|outcome| outcome.links.into_iter().chain(outcome.review)) {
            let (left, right) = (cluster_link.edge.left, cluster_link.edge.right);
            cluster_links.add(&cluster_link, first(left), first(right));
            // Copies with too little evidence to link to each other still follow a link of any one of them.
            if cluster_link.reason == Reason::Linked && !std::mem::replace(&mut joined[left as usize], true) {
                distinct_records.rows(left)[1..]
                    .iter()
                    .for_each(|&copy| cluster_links.add(&cluster_link, copy, first(right)));
            }
            if cluster_link.reason == Reason::Linked && !std::mem::replace(&mut joined[right as usize], true) {
                distinct_records.rows(right)[1..]
                    .iter()
                    .for_each(|&copy| cluster_links.add(&cluster_link, first(left), copy));
            }
        }
        for edge in self_edges {
            let cluster_link = match edge.pair_score.grade {
                Grade::Certain => ClusterLink::link(edge),
                Grade::Possible | Grade::Probable if !joined[edge.left as usize] => {
                    ClusterLink::review(edge, Reason::for_review(&edge.pair_score))
                }
                _ => continue,
            };
            distinct_records.rows(edge.left)[1..]
                .iter()
                .for_each(|&copy| cluster_links.add(&cluster_link, first(edge.left), copy));
        }
        cluster_links.review.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        if two_tables {
            for link in cluster_links.links.iter_mut().chain(&mut cluster_links.review) {
                (link.left, link.right) = (link.left.min(link.right), link.left.max(link.right));
            }
        }
        cluster_links
    }

    fn add(&mut self, cluster_link: &ClusterLink, left: u32, right: u32) {
        let list = if cluster_link.reason == Reason::Linked { &mut self.links } else { &mut self.review };
        list.push(to_row_link(cluster_link, left, right));
        if let Some(patients) = &cluster_link.patients {
            self.wholes.insert((left, right), patients.clone());
        }
    }

    /// Each row's patient, identified by the minimum of its rows' keys.
    pub fn assign_patients(&self, keys: &[u64]) -> Vec<PatientId> {
        let mut sets = UnionFind::new(keys.len());
        let mut min_keys = keys.to_vec();
        for link in &self.links {
            let (a, b) = (sets.find(link.left), sets.find(link.right));
            min_keys[sets.join(a, b) as usize] = min_keys[a as usize].min(min_keys[b as usize]);
        }
        (0..keys.len() as u32).map(|row| PatientId(min_keys[sets.find(row) as usize])).collect()
    }
}

/// Each distinct record that stands for several rows, scored against itself: identical rows need not be one person.
pub(super) fn score_copies(
    scorer: &Scorer,
    distinct_records: &DistinctRecords,
    is_selected: impl Fn(u32) -> bool + Sync,
) -> Vec<Edge> {
    let chunks = parallel::map_ranges(distinct_records.table.len(), 1 << 13, |range| {
        let repeated = (range.start as u32..range.end as u32).filter(|&distinct_record| {
            distinct_records.rows(distinct_record).len() > 1 && is_selected(distinct_record)
        });
        let against_itself = |distinct_record: u32| {
            let row = distinct_records.table.row(distinct_record);
            Edge {
                left: distinct_record,
                right: distinct_record,
                pair_score: scorer.score(row, row),
                pass: None,
                decision: None,
            }
        };
        repeated.map(against_itself).collect::<Vec<_>>()
    });
    chunks.concat()
}
