//! A row of a table, packed so that a table on another machine can take it in.

use serde::{Deserialize, Serialize};

use super::Job;
use super::message::build_mismatch_error;
use crate::table::{Row, Table};
use crate::util::error::Result;
use crate::util::hash;

/// One value of a row, and how many rows of the whole job hold it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Counted<'a> {
    pub column_index: u8,
    pub text: &'a str,
    pub count: u32,
    /// The summary of the people who hold it.
    pub holders: u64,
}

impl Counted<'_> {
    /// The key under which the value is counted.
    pub fn token(self) -> i64 {
        hash::combine(self.column_index.into(), hash::hash_bytes(self.text.as_bytes())) as i64
    }
}

/// A row's values, each counted once.
pub(super) fn pack<'a>(table: &'a Table, row: u32) -> Vec<Counted<'a>> {
    let row: Row<'a> = table.row(row);
    let of_column_index = |column_index| {
        row.column(column_index).map(move |value| Counted {
            column_index: column_index as u8,
            text: value.text(),
            count: 1,
            holders: value.entry.holders,
        })
    };
    (0..table.width()).flat_map(of_column_index).collect()
}

/// Sorts as the distinct records of a job on one machine do: by position, content, and then the first row's key and number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Order {
    pub position: u64,
    #[serde(with = "postcard::fixint::le")]
    pub content: u64,
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    pub row: i64,
}

/// Identical rows.
#[derive(Serialize, Deserialize)]
pub(super) struct DistinctRecord<'a> {
    pub order: Order,
    #[serde(borrow)]
    pub values: Vec<Counted<'a>>,
    /// Each row's number, and the hash that its patient's id may come from.
    pub rows: Vec<(i64, u64)>,
    /// Their `must_link` group hash.
    pub group: u64,
    /// Each row's previous id.
    #[serde(borrow)]
    pub previous_ids: Vec<&'a str>,
}

impl Job {
    /// A table of these rows, with the frequencies of the whole job.
    pub(super) fn build_table<'a>(&self, rows: impl Iterator<Item = &'a [Counted<'a>]>) -> Result<Table> {
        let mut table = Table::new(self.scorer.extras().to_vec());
        for values in rows {
            if values.iter().any(|value| usize::from(value.column_index) >= table.width()) {
                return Err(build_mismatch_error());
            }
            table.push_counted(
                values.iter().map(|value| (value.column_index.into(), value.text, value.count, value.holders)),
                self.population,
            );
        }
        Ok(table)
    }
}
