//! Finding the connected components of distinct records, and clustering each.

use serde::Serialize;

use super::Job;
use super::distinct_record::DistinctRecord;
use super::message::{Kind, Message, build_mismatch_error, filter_kind};
use crate::batch::DistinctRecords;
use crate::cluster::{self, ClusterInput, Edge};
use crate::dedupe::must_link::Groups;
use crate::dedupe::previous_ids::LastingIds;
use crate::dedupe::{ClusterLinks, Link};
use crate::input::frame::{Cells, TextColumn};
use crate::score::{Grade, PairScore};
use crate::util::error::Result;
use crate::util::hash::Map;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// Connects each distinct record here to the minimum one that these connections connect it with.
///
/// Every connection is held at both of its ends. So once no round moves any, each distinct record has one connection to a lesser distinct record,
/// the minimum of its whole group.
pub(super) fn connect(connections: &[Message]) -> Vec<Message> {
    let mut distinct_records: Vec<i64> =
        connections.iter().flat_map(|connection| [connection.key, connection.other]).collect();
    distinct_records.sort_unstable();
    distinct_records.dedup();
    let position = |distinct_record: i64| distinct_records.partition_point(|&less| less < distinct_record) as u32;
    let mut sets = UnionFind::new(distinct_records.len());
    for connection in connections {
        sets.join(position(connection.key), position(connection.other));
    }
    let changed = connections.iter().any(|connection| {
        distinct_records[sets.find(position(connection.key)) as usize] != connection.key.min(connection.other)
    });
    let mut out = Vec::from_iter(changed.then(|| Message::new(Kind::Changed, 0, 0, 1)));
    for (member, &distinct_record) in (0..).zip(&distinct_records) {
        let minimum = distinct_records[sets.find(member) as usize];
        if minimum != distinct_record {
            out.extend([
                Message::new(Kind::Connection, distinct_record, minimum, 1),
                Message::new(Kind::Connection, minimum, distinct_record, 1),
            ]);
        }
    }
    out
}

pub(super) fn gather(group: &[Message]) -> impl Iterator<Item = Message> {
    let key = filter_kind(group, Kind::Connection).map(|connection| connection.other).fold(group[0].key, i64::min);
    group
        .iter()
        .filter(|message| message.kind != Kind::Connection)
        .map(move |message| Message { key, ..message.clone() })
}

#[derive(Serialize)]
struct PairDescription<'a> {
    weight: f64,
    score: f64,
    grade: Grade,
    method: &'a str,
    reason: &'a str,
}

impl Job {
    pub(super) fn cluster_components(&self, messages: &[Message], out: &mut Vec<Message>) -> Result<()> {
        let mut packed: Vec<DistinctRecord<'_>> =
            filter_kind(messages, Kind::DistinctRecord).map(Message::read).collect::<Result<_>>()?;
        packed.sort_unstable_by_key(|distinct_record| distinct_record.order);
        let table = self.build_table(packed.iter().map(|distinct_record| distinct_record.values.as_slice()))?;
        let (numbers, keys): (Vec<i64>, Vec<u64>) =
            packed.iter().flat_map(|distinct_record| &distinct_record.rows).copied().unzip();
        let distinct_records = DistinctRecords::in_order(
            table,
            packed.iter().map(|distinct_record| distinct_record.rows.len() as u32),
            keys,
        );

        let indexes: Map<i64, u32> = packed.iter().map(|distinct_record| distinct_record.order.row).zip(0..).collect();
        let position = |distinct_record: i64| indexes.get(&distinct_record).copied().ok_or_else(build_mismatch_error);
        let edge = |message: &Message| {
            let (left, pair_score, pass): (i64, PairScore, u8) = message.read()?;
            Ok(Edge {
                left: position(left)?,
                right: position(message.other)?,
                pair_score,
                pass: Some(pass),
                decision: None,
            })
        };
        let mut edges: Vec<Edge> = filter_kind(messages, Kind::Edge).map(edge).collect::<Result<_>>()?;
        let row_groups: Vec<u64> = packed.iter().flat_map(|record| record.rows.iter().map(|_| record.group)).collect();
        let groups = Groups::new(&self.scorer, &distinct_records, &row_groups);
        edges.extend(groups.build_edges(&self.scorer, &distinct_records));
        let input = ClusterInput { scorer: &self.scorer, table: &distinct_records.table, one_to_one: None };
        let outcomes = cluster::find_clusters(input, &edges, &Progress::default())?;
        let mut cluster_links = ClusterLinks::new(&self.scorer, &distinct_records, outcomes, &groups, false);
        Groups::mark_links(&mut cluster_links, &row_groups);
        let conflicts = groups.find_conflicts(&self.scorer, &distinct_records);

        let patients = cluster_links.assign_patients(&distinct_records.keys);
        let lasting_ids = self.salt.map(|salt| {
            let previous_ids: TextColumn = packed.iter().flat_map(|record| &record.previous_ids).collect();
            LastingIds::new(&patients, &previous_ids, salt)
        });
        for (index, (patient, &row)) in patients.iter().zip(&numbers).enumerate() {
            let body = lasting_ids.as_ref().map_or_else(|| patient.ascii().to_vec(), |it| it.ids.get(index).into());
            out.push(Message { body, ..Message::new(Kind::Patient, row, row, 1) });
        }
        for change in lasting_ids.iter().flat_map(|lasting_ids| &lasting_ids.changes) {
            let body = serde_json::to_vec(change).unwrap_or_default();
            out.push(Message { body, ..Message::new(Kind::IdChange, 0, 0, 1) });
        }
        for (kind, links) in
            [(Kind::Link, &cluster_links.links), (Kind::Review, &cluster_links.review), (Kind::Conflict, &conflicts)]
        {
            for &Link { left, right, weight, score, grade, method, reason, .. } in links {
                let (method, reason) = (method.name(&self.scorer), reason.describe());
                let body =
                    serde_json::to_vec(&PairDescription { weight, score, grade, method, reason }).unwrap_or_default();
                out.push(Message { body, ..Message::new(kind, numbers[left as usize], numbers[right as usize], 1) });
            }
        }
        Ok(())
    }
}
