//! The clusters of one connected group of rows, and the rules by which they join.

use super::graph::{Graph, LocalEdge};
use super::scores::{PAIRS_PER_TASK, Scores, Side};
use super::{ClusterInput, ClusterLink, Edge, Reason};
use crate::policy::{self, MAX_AMBIGUOUS_RECORDS, MIN_CONTENDER_SCORE, Patient, ScoredPatient};
use crate::score::{Grade, PairScore};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Set;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// Rounds in which patients that have grown are compared again.
const MAX_PATIENT_ROUNDS: usize = 4;

/// Whether an edge can join two records or make a rival.
pub(super) fn is_strong(edge: &Edge) -> bool {
    edge.pair_score.score >= MIN_CONTENDER_SCORE || edge.pair_score.grade == Grade::Certain || edge.decision.is_some()
}

struct Cluster<'a> {
    patient: Patient<'a>,
    /// The members that `patient` kept.
    members: Vec<u32>,
    /// The number of members, kept or not.
    size: u32,
    /// Whether it has a row from the first table, and from the second.
    tables: [bool; 2],
    /// Members of other clusters that a person held apart from this one.
    held_apart: Vec<u32>,
}

fn get_sides<'p, 'a>(clusters: &'p [Cluster<'a>], [a, b]: [u32; 2]) -> [Side<'p, 'a>; 2] {
    let get_side =
        |Cluster { members, size, patient, .. }: &'p Cluster<'a>| Side { id: members[0], size: *size, patient };
    [get_side(&clusters[a.min(b) as usize]), get_side(&clusters[a.max(b) as usize])]
}

pub(super) struct Component<'a> {
    input: ClusterInput<'a>,
    graph: &'a Graph,
    sets: UnionFind,
    clusters: Vec<Cluster<'a>>,
    /// For each member, its strong edges. Empty until records that fit two patients are looked for.
    strong: Vec<Vec<&'a LocalEdge>>,
    scores: Scores,
    pub links: Vec<ClusterLink>,
}

impl<'a> Component<'a> {
    pub fn new(input: ClusterInput<'a>, graph: &'a Graph) -> Self {
        let Graph { rows, edges } = graph;
        let create_cluster = |(member, &row): (usize, &u32)| Cluster {
            patient: Patient::new(input.table.row(row)),
            members: vec![member as u32],
            size: 1,
            tables: input.one_to_one.map_or([false; 2], |second| [!second[row as usize], second[row as usize]]),
            held_apart: Vec::new(),
        };
        let mut clusters: Vec<Cluster<'a>> = rows.iter().enumerate().map(create_cluster).collect();
        for &LocalEdge { ends: [a, b], .. } in edges.iter().filter(|local| local.edge.decision == Some(false)) {
            clusters[a as usize].held_apart.push(b);
            clusters[b as usize].held_apart.push(a);
        }
        Self {
            input,
            graph,
            sets: UnionFind::new(rows.len()),
            clusters,
            strong: Vec::new(),
            scores: Scores::default(),
            links: Vec::new(),
        }
    }

    fn scores_whole_patients(&self) -> bool {
        self.input.scorer.model().whole_patients
    }

    /// The clusters of an edge's two ends, if they are two.
    fn find_distinct_clusters(&mut self, local: &LocalEdge) -> Option<[u32; 2]> {
        Some([self.sets.find(local.ends[0]), self.sets.find(local.ends[1])]).filter(|[a, b]| a != b)
    }

    /// Whether some records joined and yet a strong pair did not.
    pub fn has_unlinked_strong_pair(&mut self) -> bool {
        self.scores_whole_patients()
            && !self.links.is_empty()
            && self.graph.edges.iter().any(|local| {
                local.edge.pair_score.score >= MIN_CONTENDER_SCORE && self.find_distinct_clusters(local).is_some()
            })
    }

    /// Makes the component refuse a record that fits two patients.
    pub fn with_ambiguity_check(mut self) -> Self {
        self.strong = vec![Vec::new(); self.graph.rows.len()];
        for local in self
            .graph
            .edges
            .iter()
            .filter(|local| local.edge.pair_score.score >= MIN_CONTENDER_SCORE && local.edge.decision.is_none())
        {
            local.ends.iter().for_each(|&member| self.strong[member as usize].push(local));
        }
        self
    }

    /// Joins what people decided to, and then the certain pairs.
    pub fn join_records(&mut self, progress: &Progress) -> Result<()> {
        for local in &self.graph.edges {
            let Some(pair) = self.find_distinct_clusters(local) else { continue };
            match local.edge.decision {
                Some(true) if self.is_held_apart(pair) => {
                    return Err(Error::new(
                        ErrorKind::Conflict,
                        "the decisions contradict each other: two rows that they hold apart are also joined",
                    ));
                }
                Some(true) => self.join(pair, ClusterLink::link(local.edge)),
                None if local.edge.pair_score.grade == Grade::Certain && self.may_join(pair, local) => {
                    self.join(pair, ClusterLink::link(local.edge))
                }
                _ => {}
            }
            progress.advance(0)?;
        }
        Ok(())
    }

    /// Makes a link that was found in a part of this component.
    pub fn adopt(&mut self, link: ClusterLink) {
        let pair = [link.edge.left, link.edge.right].map(|row| self.sets.find(self.graph.member(row)));
        self.join(pair, link);
    }

    /// Joins patients that are certain as wholes, though no two of their records are.
    pub fn join_patients(&mut self, progress: &Progress) -> Result<()> {
        for _ in 0..if self.scores_whole_patients() { MAX_PATIENT_ROUNDS } else { 0 } {
            let before = self.links.len();
            self.join_certain_patients();
            progress.advance(0)?;
            if self.links.len() == before {
                break;
            }
        }
        Ok(())
    }

    fn join_certain_patients(&mut self) {
        let mut certain_edges: Vec<LocalEdge> = Vec::new();
        for (pair, local) in self.find_best_edges() {
            let pair_score = self.score_edge(pair, &local);
            if pair_score.grade == Grade::Certain {
                certain_edges.push(LocalEdge { edge: Edge { pair_score, ..local.edge }, ..local });
            }
        }
        certain_edges.sort_by(|a, b| b.edge.pair_score.weight.total_cmp(&a.edge.pair_score.weight));
        for local in certain_edges {
            let Some(pair) = self.find_distinct_clusters(&local) else { continue };
            let pair_score = self.score_edge(pair, &local);
            if pair_score.grade == Grade::Certain && self.may_join(pair, &local) {
                self.join(
                    pair,
                    ClusterLink::link(Edge { pair_score, ..local.edge }).with_patients(self.get_rows(pair)),
                );
            }
        }
    }

    /// The best edge between each two clusters that no person has decided on.
    fn find_best_edges(&mut self) -> Vec<([u32; 2], LocalEdge)> {
        let (mut seen, mut best) = (Set::default(), Vec::new());
        for local in &self.graph.edges {
            if let Some(pair @ [a, b]) = self.find_distinct_clusters(local)
                && seen.insert((a.min(b), a.max(b)))
                && !self.is_held_apart(pair)
            {
                best.push((pair, *local));
            }
        }
        if best.len() > PAIRS_PER_TASK {
            let pairs = best.iter().map(|&(pair, _)| get_sides(&self.clusters, pair));
            self.scores.precompute(self.input.scorer, pairs.filter(|[a, b]| a.size + b.size > 2).collect());
        }
        best
    }

    /// The pair score on two whole clusters, of which `local` is an edge.
    fn score_edge(&mut self, pair: [u32; 2], local: &LocalEdge) -> PairScore {
        if pair.iter().all(|&cluster| self.clusters[cluster as usize].size == 1) {
            local.edge.pair_score
        } else {
            self.score_clusters(pair)
        }
    }

    fn score_clusters(&mut self, pair: [u32; 2]) -> PairScore {
        self.scores.get_score(self.input.scorer, get_sides(&self.clusters, pair))
    }

    fn is_held_apart(&mut self, [a, b]: [u32; 2]) -> bool {
        self.clusters[a as usize].held_apart.iter().any(|&member| self.sets.find(member) == b)
    }

    fn violates_one_to_one(&self, pair: [u32; 2]) -> bool {
        let [a, b] = pair.map(|cluster| self.clusters[cluster as usize].tables);
        a[0] && b[0] || a[1] && b[1]
    }

    fn may_join(&mut self, pair @ [a, b]: [u32; 2], local: &LocalEdge) -> bool {
        if self.violates_one_to_one(pair) || self.is_held_apart(pair) {
            return false;
        }
        let model = self.input.scorer.model();
        if !model.whole_patients && model.conflicts.is_empty() {
            return true;
        }
        let whole = self.score_edge(pair, local);
        policy::grade_patients(model, &whole, true) == Grade::Certain
            && !self.is_ambiguous(a, b, whole)
            && !self.is_ambiguous(b, a, whole)
    }

    /// Whether `subject`, whose score against `best` is `best_score`, also fits a different person.
    fn is_ambiguous(&mut self, subject: u32, best: u32, best_score: PairScore) -> bool {
        let members = &self.clusters[subject as usize].members;
        if self.strong.is_empty() || members.len() > MAX_AMBIGUOUS_RECORDS || !self.scores_whole_patients() {
            return false;
        }
        let edges: Vec<&LocalEdge> =
            members.iter().flat_map(|&member| &self.strong[member as usize]).copied().collect();
        let mut visited = Set::with_capacity_and_hasher(edges.len(), Default::default());
        edges.into_iter().any(|local| {
            let Some(pair @ [a, b]) = self.find_distinct_clusters(local).filter(|pair| !pair.contains(&best)) else {
                return false;
            };
            let other = if a == subject { b } else { a };
            if !visited.insert(other) || self.is_held_apart(pair) {
                return false;
            }
            let (are_held_apart, other_score) = (self.is_held_apart([best, other]), self.score_edge(pair, local));
            let get_patient = |cluster: u32| &self.clusters[cluster as usize].patient;
            let scored = [(best, best_score), (other, other_score)]
                .map(|(cluster, pair_score)| ScoredPatient { patient: get_patient(cluster), pair_score });
            // The two halves of `policy::is_ambiguous`, so that the score of `best` against `other` is cached.
            policy::is_contender(self.input.scorer, get_patient(subject), scored, are_held_apart)
                && (are_held_apart || policy::are_distinct(&self.score_clusters([best, other])))
        })
    }

    fn join(&mut self, [a, b]: [u32; 2], link: ClusterLink) {
        let (kept, removed) = (a.min(b) as usize, a.max(b) as usize);
        self.sets.join(a, b);
        // The larger cluster takes in the smaller, so that a big patient is not copied again and again.
        if self.clusters[kept].size < self.clusters[removed].size {
            self.clusters.swap(kept, removed);
        }
        let Ok([kept, removed]) = self.clusters.get_disjoint_mut([kept, removed]) else { return };
        for &member in &removed.members {
            if kept.patient.add(self.input.table.row(self.graph.rows[member as usize])) {
                kept.members.push(member);
            }
        }
        kept.size += removed.size;
        kept.tables = [kept.tables[0] || removed.tables[0], kept.tables[1] || removed.tables[1]];
        kept.held_apart.append(&mut removed.held_apart);
        self.links.push(link);
    }

    fn get_rows(&self, pair: [u32; 2]) -> [Vec<u32>; 2] {
        pair.map(|cluster| {
            self.clusters[cluster as usize].members.iter().map(|&member| self.graph.rows[member as usize]).collect()
        })
    }

    pub fn collect_reviews(&mut self, review: &mut Vec<ClusterLink>) {
        for (pair, local) in self.find_best_edges() {
            let (edge, whole) = (local.edge, self.score_edge(pair, &local));
            let pair_score = if self.scores_whole_patients() { whole } else { edge.pair_score };
            let reason = match () {
                () if !whole.conflicts.is_empty() => Reason::for_review(&whole),
                () if self.violates_one_to_one(pair) => Reason::Taken,
                () if pair_score.grade == Grade::Certain => Reason::TwoPatients,
                () if edge.pair_score.grade == Grade::Certain => Reason::OthersDisagree,
                () => Reason::for_review(&pair_score),
            };
            if self.scores_whole_patients() && whole.grade > Grade::CertainlyNot {
                review
                    .push(ClusterLink::review(Edge { pair_score, ..edge }, reason).with_patients(self.get_rows(pair)));
            } else if pair_score.grade > Grade::CertainlyNot || edge.pair_score.grade == Grade::Certain {
                review.push(ClusterLink::review(edge, reason));
            }
        }
    }
}
