//! Edges, and the groups of rows that they connect.

use super::{Edge, Outcome};
use crate::score::Grade;
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::union_find::UnionFind;

const EDGES_PER_TASK: usize = 1024;

/// An edge with its rows numbered within a group.
#[derive(Clone, Copy)]
pub(super) struct LocalEdge {
    pub ends: [u32; 2],
    pub edge: Edge,
}

/// The rows and edges of one group.
pub(super) struct Graph {
    /// In ascending order.
    pub rows: Vec<u32>,
    /// Best first.
    pub edges: Vec<LocalEdge>,
}

impl Graph {
    pub fn new(edges: &[Edge]) -> Self {
        let mut rows: Vec<u32> = edges.iter().flat_map(|edge| [edge.left, edge.right]).collect();
        parallel::sort(&mut rows);
        rows.dedup();
        let mut graph = Self { rows, edges: Vec::new() };
        let local = |&edge: &Edge| LocalEdge { ends: [edge.left, edge.right].map(|row| graph.member(row)), edge };
        graph.edges = edges.iter().map(local).collect();
        let rank = |edge: &Edge| (edge.decision.is_some(), edge.pair_score.grade == Grade::Certain);
        parallel::sort_by(&mut graph.edges, |LocalEdge { edge: a, .. }, LocalEdge { edge: b, .. }| {
            rank(b)
                .cmp(&rank(a))
                .then(b.pair_score.weight.total_cmp(&a.pair_score.weight))
                .then((a.left, a.right).cmp(&(b.left, b.right)))
        });
        graph
    }

    /// A row's number within the group.
    pub fn member(&self, row: u32) -> u32 {
        self.rows.partition_point(|&less| less < row) as u32
    }
}

/// Splits edges into connected groups, and gives a few groups to each task. Their ends must be below `members`.
pub(super) fn map_groups<T: Sync>(
    edges: &[T],
    members: usize,
    view: impl Fn(&T) -> LocalEdge + Sync,
    work: impl Fn(&[&[Edge]]) -> Result<Outcome> + Sync,
) -> Result<Vec<Outcome>> {
    let mut connected = UnionFind::new(members);
    for LocalEdge { ends: [a, b], .. } in edges.iter().map(&view) {
        connected.join(a, b);
    }
    let mut order: Vec<u64> = edges
        .iter()
        .zip(0..)
        .map(|(edge, index)| u64::from(connected.find(view(edge).ends[0])) << 32 | index)
        .collect();
    parallel::sort(&mut order);

    let same_group = |a: &u64, b: &u64| a >> 32 == b >> 32;
    let (mut tasks, mut rest) = (Vec::new(), order.as_slice());
    while !rest.is_empty() {
        let min = EDGES_PER_TASK.min(rest.len());
        let (task, after) = rest.split_at(min + rest[min..].partition_point(|entry| same_group(entry, &rest[min - 1])));
        tasks.push(task);
        rest = after;
    }
    let outcomes = parallel::map(tasks, |task| {
        let edges: Vec<Edge> = task.iter().map(|&entry| view(&edges[entry as u32 as usize]).edge).collect();
        let mut rest = edges.as_slice();
        let groups: Vec<_> = task.chunk_by(same_group).filter_map(|group| rest.split_off(..group.len())).collect();
        work(&groups)
    });
    outcomes.into_iter().collect()
}
