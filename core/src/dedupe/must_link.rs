//! Groups of rows that the caller declares to be one patient, such as the visits of one member id.

use super::{ClusterLinks, Link};
use crate::batch::DistinctRecords;
use crate::cluster::{Edge, Method, Reason};
use crate::normalize::{Normalizer, Outcome};
use crate::score::{Conflict, Grade, PairScore, Scorer};
use crate::table::Row;
use crate::util::union_find::UnionFind;
use crate::util::{hash, parallel};

/// The group hash of a row without a group.
pub(super) const NO_GROUP: u64 = 0;

/// Set in the hash of a value such as `0`, `-1` or `999999`, which may be a real id or a system's default.
const SENTINEL_FLAG: u64 = 1;

/// Each record of a group is checked against at most this many earlier ones, which keeps the check linear.
const MAX_RECORDS_COMPARED: usize = 16;

const GROUPS_PER_TASK: usize = 256;

/// The identifier in a cell, or `None` for an empty cell, a placeholder, or a number that a spreadsheet rounded.
pub(super) fn parse_identifier<'a>(cell: &'a str, normalizer: &mut Normalizer) -> Option<&'a str> {
    let text = cell.trim();
    let is_integer = |digits: &&str| digits.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
    match normalizer.extra(text, &mut |_| {}) {
        Outcome::Missing | Outcome::Placeholder | Outcome::Invalid => None,
        Outcome::Valid => Some(text.strip_suffix(".0").filter(is_integer).unwrap_or(text)),
    }
}

/// The group hash of one `must_link` cell.
pub(super) fn hash_group(cell: &str, normalizer: &mut Normalizer) -> u64 {
    let Some(text) = parse_identifier(cell, normalizer) else { return NO_GROUP };
    let repeats = |digit: u8| text.bytes().all(|byte| byte == digit || byte == b'-');
    let is_sentinel = text == "-1" || repeats(b'0') || repeats(b'9');
    (hash::hash_bytes(text.as_bytes()) & !SENTINEL_FLAG).max(2) | u64::from(is_sentinel)
}

/// The distinct records of each group.
#[derive(Default)]
pub(super) struct Groups {
    /// A group hash and a distinct record, sorted.
    members: Vec<(u64, u32)>,
}

impl Groups {
    /// `row_groups` has a group hash for each frame row, or is empty.
    pub fn new(scorer: &Scorer, distinct_records: &DistinctRecords, row_groups: &[u64]) -> Self {
        let get_group = |record: u32| row_groups.get(distinct_records.rows(record)[0] as usize).copied();
        let records = (0..distinct_records.table.len() as u32).map_while(|record| Some((get_group(record)?, record)));
        let mut members: Vec<(u64, u32)> = records.filter(|member| member.0 != NO_GROUP).collect();
        parallel::sort(&mut members);
        let is_default_value = |group: &&[(u64, u32)]| {
            let row = |index: usize| distinct_records.table.row(group[index].1);
            let rejected = (1..group.len()).filter(|&index| is_rejection(&scorer.score(row(index - 1), row(index))));
            group[0].0 & SENTINEL_FLAG != 0 && 2 * rejected.count() >= group.len()
        };
        let defaults: Vec<u64> =
            members.chunk_by(|a, b| a.0 == b.0).filter(is_default_value).map(|group| group[0].0).collect();
        members.retain(|member| !defaults.contains(&member.0));
        Self { members }
    }

    fn map_groups<T: Send>(&self, work: impl Fn(&[(u64, u32)], &mut Vec<T>) + Sync) -> impl Iterator<Item = T> {
        let groups: Vec<_> = self.members.chunk_by(|a, b| a.0 == b.0).filter(|group| group.len() > 1).collect();
        let chunks = parallel::map(groups.chunks(GROUPS_PER_TASK).collect(), |groups| {
            let mut found = Vec::new();
            groups.iter().for_each(|group| work(group, &mut found));
            found
        });
        chunks.into_iter().flatten()
    }

    /// The distinct records that belong to a group.
    pub fn iter_records(&self) -> impl Iterator<Item = u32> {
        self.members.iter().map(|member| member.1)
    }

    /// Forced edges that span each group.
    pub fn build_edges(&self, scorer: &Scorer, distinct_records: &DistinctRecords) -> impl Iterator<Item = Edge> {
        self.map_groups(move |group, edges| {
            edges.extend(group.array_windows().map(|&[(_, left), (_, right)]| {
                let pair_score = scorer.score(distinct_records.table.row(left), distinct_records.table.row(right));
                Edge { left, right, pair_score, pass: None, decision: Some(true) }
            }));
        })
    }

    /// Gives the forced links inside a group their own method, since clustering reports them as decisions.
    pub fn mark_links(cluster_links: &mut ClusterLinks, row_groups: &[u64]) {
        let get_group = |row: u32| row_groups.get(row as usize).copied().filter(|&group| group != NO_GROUP);
        for link in cluster_links.links.iter_mut().filter(|link| link.method == Method::Decision) {
            if get_group(link.left).is_some_and(|group| get_group(link.right) == Some(group)) {
                link.method = Method::MustLink;
            }
        }
    }

    /// One pair of rows for each group whose records look like two people, lowest weight first.
    pub fn find_conflicts(&self, scorer: &Scorer, distinct_records: &DistinctRecords) -> Vec<Link> {
        let conflicts = self.map_groups(|group, conflicts| {
            let rows: Vec<Row<'_>> = group.iter().map(|member| distinct_records.table.row(member.1)).collect();
            conflicts.extend(find_conflict(scorer, &rows).map(|(indexes, pair_score, reason)| {
                let [left, right] = indexes.map(|index| distinct_records.rows(group[index].1)[0]);
                let PairScore { weight, score, grade, .. } = pair_score;
                Link { left, right, weight, score, grade, method: Method::MustLink, reason, pass: None }
            }));
        });
        let mut conflicts: Vec<Link> = conflicts.collect();
        conflicts.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        conflicts
    }
}

fn is_rejection(pair_score: &PairScore) -> bool {
    pair_score.contradicted && pair_score.grade == Grade::CertainlyNot
}

/// Two records with a conflict that means two people, or else two parts of the group that the scorer rejects.
fn find_conflict(scorer: &Scorer, rows: &[Row<'_>]) -> Option<([usize; 2], PairScore, Reason)> {
    let mut parts = UnionFind::new(rows.len());
    for right in 1..rows.len() {
        for left in right.saturating_sub(MAX_RECORDS_COMPARED)..right {
            let pair_score = scorer.score(rows[left], rows[right]);
            if pair_score.conflicts.iter().any(Conflict::implies_two_people) {
                return Some(([left, right], pair_score, Reason::for_review(&pair_score)));
            }
            if pair_score.grade > Grade::CertainlyNot {
                parts.join(left as u32, right as u32);
            }
        }
    }
    let mut by_part: Vec<(u32, usize)> = (0..rows.len()).map(|index| (parts.find(index as u32), index)).collect();
    by_part.sort_unstable();
    let mut parts: Vec<&[(u32, usize)]> = by_part.chunk_by(|a, b| a.0 == b.0).collect();
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    let get_rows =
        |part: &[(u32, usize)]| part.iter().take(MAX_RECORDS_COMPARED).map(|member| rows[member.1]).collect::<Vec<_>>();
    let (largest, others) = parts.split_first()?;
    others.iter().find_map(|part| {
        let pair_score = scorer.score_groups(&get_rows(largest), &get_rows(part));
        is_rejection(&pair_score).then_some(([largest[0].1, part[0].1], pair_score, Reason::OthersDisagree))
    })
}
