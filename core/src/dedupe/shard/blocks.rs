//! Taking distinct records to their blocks, and scoring each pair in one block only.

use serde::{Deserialize, Serialize};

use super::Job;
use super::distinct_record::{Counted, DistinctRecord, Order};
use super::message::{Kind, Message, build_mismatch_error, filter_kind};
use super::rows::{apply_totals, get_total};
use crate::dedupe::may_affect_clusters;
use crate::score::{Scorer, Signatures};
use crate::table::Row;
use crate::util::error::Result;
use crate::util::hash;

/// Sets blocks' tokens apart from values', which are numbered by column index.
const FIRST_PASS_SALT: u64 = 1 << 8;

/// A distinct record's position in a block that has been split as far as its pass says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Membership {
    pass: u8,
    #[serde(with = "postcard::fixint::le")]
    block: i64,
    size: u32,
    position: u32,
}

#[derive(Serialize, Deserialize)]
struct Member<'a> {
    #[serde(borrow)]
    values: Vec<Counted<'a>>,
    /// The distinct record's memberships in order, up to the one in this block.
    memberships: Vec<Membership>,
}

/// The row's blocks before any is split, each with its pass.
pub(super) fn get_block_tokens(scorer: &Scorer, row: Row<'_>) -> Vec<(u8, i64)> {
    let (mut tokens, mut keys) = (Vec::new(), Vec::new());
    for (pass, of_pass) in (0..=u8::MAX).zip(scorer.passes()) {
        of_pass.append_keys(row, &mut keys);
        tokens.extend(keys.drain(..).map(|key| (pass, hash::combine(FIRST_PASS_SALT + u64::from(pass), key) as i64)));
    }
    tokens.sort_unstable();
    tokens.dedup();
    tokens
}

pub(super) fn rank_members(entries: &[Message], out: &mut Vec<Message>) -> Result<()> {
    let mut members: Vec<(Order, u8)> = entries.iter().map(Message::read).collect::<Result<_>>()?;
    members.sort_unstable();
    members.dedup();
    let (block, size) = (entries[0].key, members.len() as u32);
    for (position, &(order, pass)) in (0..).zip(&members).filter(|_| size > 1) {
        out.push(Message::new(Kind::Membership, order.row, block, 1).with(&Membership { pass, block, size, position }));
    }
    Ok(())
}

pub(super) fn replicate_record(group: &[Message], out: &mut Vec<Message>) -> Result<()> {
    let DistinctRecord { values, .. } =
        filter_kind(group, Kind::DistinctRecord).next().ok_or_else(build_mismatch_error)?.read()?;
    let mut memberships: Vec<Membership> =
        filter_kind(group, Kind::Membership).map(Message::read).collect::<Result<_>>()?;
    memberships.sort_unstable();
    let mut member = Member { values, memberships: Vec::new() };
    for membership in memberships {
        member.memberships.push(membership);
        out.push(Message::new(Kind::Member, membership.block, group[0].key, membership.position.into()).with(&member));
    }
    Ok(())
}

impl Job {
    pub(super) fn assign_blocks(&self, messages: &[Message], out: &mut Vec<Message>) -> Result<()> {
        let mut distinct_records: Vec<(DistinctRecord<'_>, &[Message])> = Vec::new();
        for group in messages.chunk_by(|a, b| a.key == b.key) {
            let mut distinct_record: DistinctRecord<'_> =
                filter_kind(group, Kind::DistinctRecord).next().ok_or_else(build_mismatch_error)?.read()?;
            apply_totals(&mut distinct_record.values, group);
            distinct_records.push((distinct_record, group));
        }
        let table =
            self.build_table(distinct_records.iter().map(|(distinct_record, _)| distinct_record.values.as_slice()))?;
        for (row, (distinct_record, group)) in (0..table.len() as u32).map(|row| table.row(row)).zip(&distinct_records)
        {
            let id = distinct_record.order.row;
            for (pass, block) in get_block_tokens(&self.scorer, row) {
                let (keys, size) = (&self.scorer.passes()[usize::from(pass)], get_total(group, block) as usize);
                let mut add_entry = |part: i64| {
                    out.push(Message::new(Kind::BlockEntry, part, id, 1).with(&(distinct_record.order, pass)))
                };
                if size > 1 && keys.should_split_block(size) {
                    let mut split_keys = Vec::new();
                    keys.append_split_keys(row, &mut split_keys);
                    split_keys.iter().for_each(|&key| add_entry(hash::combine(block as u64, key) as i64));
                } else if size > 1 && !keys.should_skip_block(size) {
                    add_entry(block);
                }
            }
            out.push(Message::new(Kind::DistinctRecord, id, id, 1).with(distinct_record));
        }
        Ok(())
    }

    pub(super) fn score(&self, messages: &[Message], out: &mut Vec<Message>) -> Result<()> {
        let mut messages: Vec<&Message> = messages.iter().collect();
        messages.sort_unstable_by_key(|message| (message.key, message.amount));
        let members: Vec<Member<'_>> = messages.iter().map(|message| message.read()).collect::<Result<_>>()?;
        let table = self.build_table(members.iter().map(|member| member.values.as_slice()))?;
        let signatures = Signatures::new(&self.scorer, &table);
        let get_window_size = |membership: &Membership| {
            self.scorer
                .passes()
                .get(usize::from(membership.pass))
                .map_or(0, |keys| keys.get_window_size(membership.size as usize))
        };

        for (left, member) in members.iter().enumerate() {
            let (membership, earlier) = member.memberships.split_last().ok_or_else(build_mismatch_error)?;
            let block = (left + 1..members.len()).take_while(|&right| messages[right].key == membership.block);
            let mut candidates = Vec::new();
            for right in block.take(get_window_size(membership)) {
                let are_paired = |ours: &Membership| {
                    let is_near =
                        |theirs: &Membership| ours.position.abs_diff(theirs.position) as usize <= get_window_size(ours);
                    members[right].memberships.iter().any(|theirs| theirs.block == ours.block && is_near(theirs))
                };
                if !earlier.iter().any(are_paired)
                    && self.scorer.passes_prefilter(signatures.get(left as u32), signatures.get(right as u32))
                {
                    candidates.push([left as u32, right as u32]);
                }
            }
            self.scorer.score_candidates(
                (&table, &signatures),
                &candidates,
                |&rows| rows,
                |rows, pair_score| {
                    if let Some(pair_score) = pair_score.filter(|it| may_affect_clusters(&self.scorer, it)) {
                        let [left, right] = rows.map(|row| messages[row as usize].other);
                        out.push(Message::new(Kind::Edge, left, right, 1).with(&(left, pair_score, membership.pass)));
                        out.extend([
                            Message::new(Kind::Connection, left, right, 1),
                            Message::new(Kind::Connection, right, left, 1),
                        ]);
                    }
                },
            );
        }
        Ok(())
    }
}
