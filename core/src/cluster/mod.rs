//! Turning scored pairs into patients, without chaining across a conflict.
//!
//! Certain pairs join first, best first, if their whole patients agree. Patients that only fit as wholes join next.
//! If that leaves strong pairs unjoined, the group is clustered again, this time refusing a record that fits two patients.

mod component;
mod graph;
mod outcome;
mod scores;

use component::{Component, is_strong};
use graph::{Graph, LocalEdge, map_groups};
pub(crate) use outcome::{ClusterLink, Outcome};
pub use outcome::{Method, Reason};

use crate::score::{Grade, PairScore, Scorer};
use crate::table::Table;
use crate::util::error::Result;
use crate::util::progress::{Progress, Stage};

/// A group with this many edges nearly always has rivals, so it gets the ambiguity check from the start.
const LARGE_GROUP_EDGES: usize = 1000;

/// A scored pair of rows, the earlier row first.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub left: u32,
    pub right: u32,
    pub pair_score: PairScore,
    /// The blocking pass that found it.
    pub pass: Option<u8>,
    /// A reviewer's decision on whether they are one patient.
    pub decision: Option<bool>,
}

/// What clustering works on.
#[derive(Clone, Copy)]
pub(crate) struct ClusterInput<'a> {
    pub scorer: &'a Scorer,
    pub table: &'a Table,
    /// When a patient may have only one row from each of two tables: whether each row is from the second.
    pub one_to_one: Option<&'a [bool]>,
}

/// Clusters each group of rows that edges connect, by itself.
pub(crate) fn find_clusters(input: ClusterInput<'_>, edges: &[Edge], progress: &Progress) -> Result<Vec<Outcome>> {
    progress.begin(Stage::Clustering, edges.len())?;
    let as_local = |&edge: &Edge| LocalEdge { ends: [edge.left, edge.right], edge };
    map_groups(edges, input.table.len(), as_local, |groups| {
        let mut outcome = Outcome::default();
        for (index, edges) in groups.iter().enumerate() {
            input.table.prefetch_ahead(|distance| {
                let edges = groups.get(index + distance).filter(|edges| (2..LARGE_GROUP_EDGES).contains(&edges.len()));
                edges.into_iter().copied().flatten().flat_map(|edge| [edge.left, edge.right])
            });
            cluster_group(input, edges, &mut outcome, progress)?;
        }
        progress.advance(groups.iter().map(|edges| edges.len()).sum()).map(|()| outcome)
    })
}

fn cluster_group(input: ClusterInput<'_>, edges: &[Edge], outcome: &mut Outcome, progress: &Progress) -> Result<()> {
    if let [edge @ Edge { decision: None, .. }] = *edges {
        match edge.pair_score.grade {
            Grade::Certain => outcome.links.push(ClusterLink::link(edge)),
            Grade::CertainlyNot => {}
            _ => outcome.review.push(ClusterLink::review(edge, Reason::for_review(&edge.pair_score))),
        }
        return Ok(());
    }
    let graph = Graph::new(edges);
    let mut component = Component::new(input, &graph);
    if edges.len() >= LARGE_GROUP_EDGES {
        component = component.with_ambiguity_check();
        link_subgraphs(input, &graph, progress)?.for_each(|link| component.adopt(link));
        component.join_patients(progress)?;
    } else {
        component.join_records(progress)?;
        component.join_patients(progress)?;
        if component.has_unlinked_strong_pair() {
            component = Component::new(input, &graph).with_ambiguity_check();
            component.join_records(progress)?;
            component.join_patients(progress)?;
        }
    }
    component.collect_reviews(&mut outcome.review);
    outcome.links.append(&mut component.links);
    Ok(())
}

/// Weak edges hold a large group together but have no say in how records join, so its parts are joined side by side.
fn link_subgraphs(
    input: ClusterInput<'_>,
    graph: &Graph,
    progress: &Progress,
) -> Result<impl Iterator<Item = ClusterLink>> {
    let strong: Vec<&LocalEdge> = graph.edges.iter().filter(|local| is_strong(&local.edge)).collect();
    let outcomes = map_groups(
        &strong,
        graph.rows.len(),
        |local| **local,
        |parts| {
            let mut outcome = Outcome::default();
            for part in parts.iter().map(|edges| Graph::new(edges)) {
                let mut component = Component::new(input, &part).with_ambiguity_check();
                component.join_records(progress)?;
                outcome.links.append(&mut component.links);
            }
            Ok(outcome)
        },
    )?;
    Ok(outcomes.into_iter().flat_map(|outcome| outcome.links))
}
