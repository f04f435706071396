//! Graph metrics of each patient, for finding the doubtful ones.

use super::scored_pairs::count_row_pairs;
use super::{Dedupe, Link, Members};
use crate::schema::attribute::Attribute;
use crate::score::{Grade, PairScore};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::{hash, parallel};

/// The attributes of which one person usually has one value.
pub const COUNTED_ATTRIBUTES: [Attribute; 6] =
    [Attribute::Given, Attribute::Family, Attribute::BirthDate, Attribute::Sex, Attribute::Ssn, Attribute::NationalId];

/// One patient as a graph, whose edges are its links and its other pairs that are graded `certain`.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterMetrics {
    /// One of the patient's rows.
    pub row: u32,
    /// The number of rows.
    pub size: u32,
    /// The share of its pairs of rows that are edges. It is 1 for a single row.
    pub density: f64,
    /// The link with the lowest weight.
    pub weakest_link: Option<Link>,
    /// The number of edges whose removal would split the patient.
    pub bridges: u32,
    /// The number of distinct complete values of each of [`COUNTED_ATTRIBUTES`].
    pub distinct_values: [u32; COUNTED_ATTRIBUTES.len()],
}

/// The certain pairs inside patients.
#[derive(Default)]
struct CertainPairs {
    /// A row, and a number of such pairs in its patient.
    counts: Vec<(u32, u64)>,
    /// The pairs, lesser row first. Between sets of identical rows, only enough to preserve 2-edge-connectivity.
    edges: Vec<(u32, u32)>,
}

impl Dedupe {
    /// The metrics of each patient, with the lowest weakest link first and single rows last.
    pub fn get_cluster_metrics(&self, progress: &Progress) -> Result<Vec<ClusterMetrics>> {
        let members = Members::new(self);
        let chunks = parallel::map_ranges(members.patient_count(), 1 << 12, |patients| {
            patients.map(|patient| count_values(&members, patient as u32)).collect::<Vec<_>>()
        });
        let mut metrics = chunks.concat();
        let mut edge_counts = vec![0; metrics.len()];
        let CertainPairs { counts, mut edges } = self.find_certain_pairs(progress)?;
        counts.into_iter().for_each(|(row, count)| edge_counts[members.get_patient(row) as usize] += count);
        parallel::sort(&mut edges);
        edges.dedup();

        let mut certain_records: Vec<_> = edges.iter().map(|&(a, b)| self.get_record_pair(a, b)).collect();
        parallel::sort(&mut certain_records);
        for (link, is_bridge) in self.links.iter().zip(self.find_bridges(&edges)) {
            let patient = members.get_patient(link.left) as usize;
            let is_counted = certain_records.binary_search(&self.get_record_pair(link.left, link.right)).is_ok();
            edge_counts[patient] += u64::from(!is_counted);
            let metrics = &mut metrics[patient];
            metrics.bridges += u32::from(is_bridge);
            if metrics.weakest_link.is_none_or(|weakest| link.weight < weakest.weight) {
                metrics.weakest_link = Some(*link);
            }
        }
        for (patient, metrics) in (0..).zip(&mut metrics).filter(|(_, metrics)| metrics.size > 1) {
            let pair_count = members.count_pairs(patient).max(1);
            metrics.density = (edge_counts[patient as usize] as f64 / pair_count as f64).min(1.0);
        }
        let get_weight = |metrics: &ClusterMetrics| metrics.weakest_link.map_or(f64::INFINITY, |link| link.weight);
        metrics.sort_by(|a, b| get_weight(a).total_cmp(&get_weight(b)));
        Ok(metrics)
    }

    fn get_record_pair(&self, left: u32, right: u32) -> (u32, u32) {
        order_pair(self.distinct_records.get_record_index(left), self.distinct_records.get_record_index(right))
    }

    fn find_certain_pairs(&self, progress: &Progress) -> Result<CertainPairs> {
        let visit = |found: &mut CertainPairs, sets @ [rows, others]: [&[u32]; 2], _, score: Option<PairScore>| {
            let is_inside = self.patients[rows[0] as usize] == self.patients[others[0] as usize];
            if is_inside && score.is_some_and(|score| score.grade == Grade::Certain) {
                found.counts.push((rows[0], count_row_pairs(sets)));
                for (ends, hubs) in [(rows, others), (others, rows)] {
                    let pairs = ends.iter().flat_map(|&end| hubs.iter().take(2).map(move |&hub| order_pair(end, hub)));
                    found.edges.extend(pairs.filter(|(a, b)| a != b));
                }
            }
        };
        let mut all = CertainPairs::default();
        for chunk in self.fold_candidates(CertainPairs::default, visit, progress)? {
            all.counts.extend(chunk.counts);
            all.edges.extend(chunk.edges);
        }
        Ok(all)
    }

    /// For each link, whether it is a bridge.
    ///
    /// The links are a spanning forest. Every other edge XORs its hash into both of its rows, so the hashes below a
    /// link cancel exactly when no other edge leaves that subtree.
    fn find_bridges(&self, edges: &[(u32, u32)]) -> Vec<bool> {
        let tree_edges: hash::Set<_> = self.links.iter().map(|link| order_pair(link.left, link.right)).collect();
        let mut hashes = vec![0; self.patients.len()];
        for &(left, right) in edges.iter().filter(|edge| !tree_edges.contains(*edge)) {
            let edge_hash = hash::hash_bytes(&(u64::from(left) << 32 | u64::from(right)).to_le_bytes());
            hashes[left as usize] ^= edge_hash;
            hashes[right as usize] ^= edge_hash;
        }
        let mut is_bridge = vec![false; self.links.len()];
        self.visit_links_bottom_up(|link, child, parent| {
            is_bridge[link] = hashes[child] == 0;
            hashes[parent] ^= hashes[child];
        });
        is_bridge
    }

    /// Calls `visit(link_index, child_row, parent_row)` for each link, after all the links below the child.
    pub(crate) fn visit_links_bottom_up(&self, mut visit: impl FnMut(usize, usize, usize)) {
        // A row's degree, and the XOR of its links' indexes: the index of the last one once the row is a leaf.
        let mut nodes = vec![(0_u32, 0_usize); self.patients.len()];
        for (index, link) in self.links.iter().enumerate() {
            for row in [link.left as usize, link.right as usize] {
                nodes[row] = (nodes[row].0 + 1, nodes[row].1 ^ index);
            }
        }
        for mut child in 0..nodes.len() {
            while let (1, index) = nodes[child] {
                let parent = (self.links[index].left ^ self.links[index].right) as usize ^ child;
                visit(index, child, parent);
                (nodes[child].0, nodes[parent]) = (0, (nodes[parent].0 - 1, nodes[parent].1 ^ index));
                child = parent;
            }
        }
    }
}

fn order_pair(a: u32, b: u32) -> (u32, u32) {
    (a.min(b), a.max(b))
}

fn count_values(members: &Members<'_>, patient: u32) -> ClusterMetrics {
    let (rows, records) = (members.get_rows(patient), members.get_records(patient));
    let mut hashes = Vec::new();
    let distinct_values = COUNTED_ATTRIBUTES.map(|attribute| {
        // A record's further values are former names or the other reading of an ambiguous date.
        let values = records.iter().filter_map(|record| record.values(attribute).next());
        hashes.clear();
        hashes.extend(values.filter(|value| value.is_whole()).map(|value| value.hash()));
        hashes.sort_unstable();
        hashes.chunk_by(u32::eq).count() as u32
    });
    ClusterMetrics {
        row: rows[0],
        size: rows.len() as u32,
        density: 1.0,
        weakest_link: None,
        bridges: 0,
        distinct_values,
    }
}
