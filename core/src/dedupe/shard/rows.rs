//! From the rows of a frame to distinct records.

use serde::{Deserialize, Serialize};

use super::Job;
use super::blocks::get_block_tokens;
use super::distinct_record::{Counted, DistinctRecord, Order, pack};
use super::message::{Kind, Message, build_mismatch_error, filter_kind};
use crate::batch::{COPIES_COUNTED, DistinctRecords, drop_lone_mrns, get_sort_key, hash_row_key};
use crate::dedupe::must_link::{NO_GROUP, hash_group, parse_identifier};
use crate::dedupe::previous_ids::compute_salt;
use crate::input::frame::{Cells, Frame};
use crate::normalize::{DateOrders, Normalizer, OrderVotes};
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::table::Table;
use crate::util::error::Result;
use crate::util::hash;
use crate::util::progress::Progress;

#[derive(Serialize, Deserialize)]
struct PackedRow<'a> {
    key: u64,
    group: u64,
    previous_id: &'a str,
    #[serde(borrow)]
    values: Vec<Counted<'a>>,
}

/// The cells of the `must_link` and `previous_ids` columns, where the job has them.
#[derive(Clone, Copy, Default)]
pub struct OptionColumns<'a> {
    /// Rows with an equal value are one patient.
    pub must_link: Option<&'a dyn Cells>,
    /// Each row's patient id from an earlier run.
    pub previous_ids: Option<&'a dyn Cells>,
}

/// How each source writes dates in these rows. [`Job::read`] needs the sums over all rows.
pub fn count_dates(frame: &Frame<'_>) -> Vec<(String, OrderVotes)> {
    frame.date_orders().votes.into_iter().collect()
}

impl Job {
    /// Normalizes some rows of the frame, whose numbers are `numbers`.
    pub fn read(
        &self,
        frame: &Frame<'_>,
        options: OptionColumns<'_>,
        numbers: &[i64],
        dates: &[(String, OrderVotes)],
    ) -> Result<Vec<Message>> {
        if numbers.len() != frame.rows {
            return Err(build_mismatch_error());
        }
        let orders = DateOrders { forced: frame.date_order, votes: dates.iter().cloned().collect() };
        let (table, _) = Table::read_frames(&[frame], self.scorer.model(), Some(&orders), &Progress::default())?;
        let columns = [Field::Source, Field::Id].map(|field| frame.column(field));
        let (mut out, mut normalizer) = (Vec::new(), Normalizer::default());
        for (row, &number) in numbers.iter().enumerate() {
            let [source, id] = columns.map(|column| column.map_or("", |column| column.cells.get(row).trim()));
            let (key, values) = (hash_row_key(0, source, id), pack(&table, row as u32));
            if !id.is_empty() {
                out.push(Message::new(Kind::Id, key as i64, number, 1).with(&(source, id)));
            }
            let mrns = values.iter().filter(|value| value.column_index == Attribute::Mrn as u8);
            out.extend(mrns.map(|mrn| Message::new(Kind::Counts, mrn.token(), number, 1)));
            let group = options.must_link.map_or(NO_GROUP, |cells| hash_group(cells.get(row), &mut normalizer));
            let previous_id = options.previous_ids.map_or("", |cells| cells.get(row));
            out.push(Message::new(Kind::Row, number, number, 1).with(&PackedRow { key, group, previous_id, values }));
        }
        Ok(out)
    }

    pub(super) fn identify(&self, messages: &[Message], out: &mut Vec<Message>) -> Result<()> {
        let mut rows: Vec<(i64, PackedRow<'_>)> = Vec::new();
        for group in messages.chunk_by(|a, b| a.key == b.key) {
            let mut row: PackedRow<'_> =
                filter_kind(group, Kind::Row).next().ok_or_else(build_mismatch_error)?.read()?;
            apply_totals(&mut row.values, group);
            rows.push((group[0].key, row));
        }
        let mut table = self.build_table(rows.iter().map(|(_, row)| row.values.as_slice()))?;
        drop_lone_mrns(&mut table);
        for (row, (number, packed)) in (0..).zip(&rows) {
            let content = table.row(row).content_hash() ^ packed.group;
            let packed = PackedRow { values: pack(&table, row), ..*packed };
            out.push(Message::new(Kind::Row, content as i64, *number, 1).with(&packed));
        }
        Ok(())
    }

    pub(super) fn collapse(&self, messages: &[Message], out: &mut Vec<Message>) -> Result<()> {
        let mut messages: Vec<&Message> = messages.iter().collect();
        messages.sort_unstable_by_key(|message| message.other);
        let rows: Vec<PackedRow<'_>> = messages.iter().map(|message| message.read()).collect::<Result<_>>()?;
        let mut table = self.build_table(rows.iter().map(|row| row.values.as_slice()))?;
        table.summarize_holders();
        let (keys, groups): (Vec<u64>, Vec<u64>) = rows.iter().map(|row| (row.key, row.group)).unzip();
        let distinct_records =
            DistinctRecords::collapse(table, keys, &vec![false; rows.len()], &groups, None, &Progress::default())?;
        let salt = compute_salt(&distinct_records, |row| rows[row as usize].previous_id);
        out.push(Message::new(Kind::Salt, 0, 0, salt as i64));
        let mut normalizer = Normalizer::default();

        for distinct_record in 0..distinct_records.table.len() as u32 {
            let (row, copies) = (distinct_records.table.row(distinct_record), distinct_records.rows(distinct_record));
            let (first, counted) = (copies[0] as usize, copies.len().min(COPIES_COUNTED) as i64);
            let id = messages[first].other;
            let group = rows[first].group;
            let order = Order {
                position: get_sort_key(row),
                content: row.content_hash() ^ group,
                key: rows[first].key,
                row: id,
            };
            let values = pack(&distinct_records.table, distinct_record);
            out.extend(values.iter().map(|value| Message::new(Kind::Counts, value.token(), id, counted)));
            out.extend(
                get_block_tokens(&self.scorer, row).iter().map(|block| Message::new(Kind::Counts, block.1, id, 1)),
            );
            let held = values.iter().filter(|value| value.holders != 0);
            out.extend(held.map(|value| Message::new(Kind::Holders, value.token(), id, value.holders as i64)));
            let previous_ids: Vec<&str> = copies.iter().map(|&copy| rows[copy as usize].previous_id).collect();
            // Records that share a group or a previous id must be clustered together. A negative node connects them.
            let previous_hashes = previous_ids.iter().filter_map(|cell| parse_identifier(cell, &mut normalizer));
            let previous_hashes = previous_hashes.map(|text| hash::hash_bytes(text.as_bytes()));
            for node in previous_hashes.chain((group != NO_GROUP).then_some(group)).map(|hash| hash as i64 | i64::MIN) {
                out.extend([Message::new(Kind::Connection, id, node, 1), Message::new(Kind::Connection, node, id, 1)]);
            }
            let rows = copies
                .iter()
                .map(|&copy| (messages[copy as usize].other, distinct_records.keys[copy as usize]))
                .collect();
            out.push(Message::new(Kind::DistinctRecord, id, id, counted).with(&DistinctRecord {
                order,
                values,
                rows,
                group,
                previous_ids,
            }));
        }
        Ok(())
    }
}

/// A token's count over the whole job, for the row or distinct record whose group this is.
pub(super) fn get_total(group: &[Message], token: i64) -> i64 {
    filter_kind(group, Kind::Total).find(|total| total.other == token).map_or(1, |total| total.amount)
}

pub(super) fn apply_totals(values: &mut [Counted<'_>], group: &[Message]) {
    for value in values {
        let token = value.token();
        value.count = get_total(group, token) as u32;
        value.holders |=
            filter_kind(group, Kind::AllHolders).find(|all| all.other == token).map_or(0, |all| all.amount as u64);
    }
}
