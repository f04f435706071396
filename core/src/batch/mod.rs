//! The validated input of one job.

mod distinct_records;
mod name_layout;

pub(crate) use distinct_records::DistinctRecords;
#[cfg(feature = "shard")]
pub(crate) use distinct_records::{COPIES_COUNTED, drop_lone_mrns, get_sort_key};
pub(crate) use name_layout::learn_name_layouts;
use serde::{Deserialize, Serialize};

use crate::blocking::ROW_BITS;
use crate::input::frame::{Frame, Role};
use crate::model::NameLayout;
use crate::schema::field::Field;
use crate::score::Scorer;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::{hash, parallel};

/// The maximum row count of one job on one machine.
pub const MAX_BATCH_ROWS: usize = 50_000_000;
const _: () = assert!(MAX_BATCH_ROWS < 1 << ROW_BITS);

/// A reviewer's decision on two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// A row of the frame.
    pub left: u32,
    /// Another row.
    pub right: u32,
    /// Whether they are one person.
    pub same: bool,
}

/// The tables to deduplicate, or two tables to link.
pub(crate) struct Batch<'a> {
    pub frames: Vec<&'a Frame<'a>>,
    /// The model to use or start from, with a comparison for each extra column.
    pub scorer: Scorer,
    pub labels: &'a [Label],
    /// Whether a patient may have only one row from each table.
    pub one_to_one: bool,
    /// Whether only pairs across the two tables count.
    pub is_link: bool,
    /// Each row's `must_link` group hash, or empty.
    pub groups: Vec<u64>,
    /// How each source was found to write names.
    pub name_layouts: Vec<NameLayout>,
}

impl<'a> Batch<'a> {
    pub fn new(frames: Vec<&'a Frame<'a>>, scorer: Option<&Scorer>, labels: &'a [Label]) -> Result<Self> {
        let mut batch = Self {
            frames,
            scorer: scorer.cloned().unwrap_or_default(),
            labels,
            one_to_one: false,
            is_link: false,
            groups: Vec::new(),
            name_layouts: Vec::new(),
        };
        let rows = batch.rows();
        if rows > MAX_BATCH_ROWS {
            return Err(Error::new(
                ErrorKind::LimitExceeded,
                format!("The job has {rows} rows, and the limit is {MAX_BATCH_ROWS}. Use Spark for more."),
            ));
        }
        if let Some(index) = labels.iter().position(|label| label.left.max(label.right) as usize >= rows) {
            return Err(
                Error::new(ErrorKind::NotFound, "A labelled pair names a row that is not in the table.").at_row(index)
            );
        }
        let columns = batch.frames.iter().flat_map(|frame| &frame.columns);
        let mut extras: Vec<&String> =
            columns.filter_map(|column| if let Role::Extra(name) = &column.role { Some(name) } else { None }).collect();
        extras.retain(|name| !batch.scorer.extras().contains(name));
        if !extras.is_empty() {
            extras.sort_unstable();
            let mut model = batch.scorer.model().clone();
            extras.into_iter().for_each(|name| model.add_extra(name));
            batch.scorer = Scorer::new(model)?;
        }
        batch.name_layouts = learn_name_layouts(&batch.frames);
        batch.scorer = batch.scorer.with_name_layouts(&batch.name_layouts);
        Ok(batch)
    }

    pub fn rows(&self) -> usize {
        self.frames.iter().map(|frame| frame.rows).sum()
    }

    /// In a link, the index of the second table's first row.
    pub fn second_table(&self) -> Option<u32> {
        self.is_link.then(|| self.frames[0].rows as u32)
    }

    /// A hash of each row's source and id, or zero for a row without an id.
    pub fn keys(&self) -> Result<Vec<u64>> {
        let columns: Vec<_> =
            self.frames.iter().map(|frame| [Field::Source, Field::Id].map(|field| frame.column(field))).collect();
        let get_key = |mut row: usize| {
            let mut table = 0;
            while row >= self.frames[table].rows {
                (row, table) = (row - self.frames[table].rows, table + 1);
            }
            let [source, id] = columns[table].map(|column| column.map_or("", |column| column.cells.get(row).trim()));
            (if self.is_link { table } else { 0 }, source, id)
        };
        let keys = (0..self.rows()).map(get_key).map(|(side, source, id)| hash_row_key(side, source, id));
        let keys: Vec<u64> = keys.collect();
        check_unique_ids(&keys, get_key)?;
        Ok(keys)
    }
}

pub(crate) fn hash_row_key(side: usize, source: &str, id: &str) -> u64 {
    if id.is_empty() {
        return 0;
    }
    hash::combine(hash::combine(side as u64, hash::hash_bytes(source.as_bytes())), hash::hash_bytes(id.as_bytes()))
        .max(1)
}

fn check_unique_ids<'a>(keys: &[u64], get_key: impl Fn(usize) -> (usize, &'a str, &'a str)) -> Result<()> {
    let mut sorted: Vec<u64> = keys.iter().copied().filter(|&key| key != 0).collect();
    parallel::sort(&mut sorted);
    if sorted.windows(2).all(|pair| pair[0] != pair[1]) {
        return Ok(());
    }
    let mut first_rows = hash::Map::default();
    for row in (0..keys.len()).filter(|&row| keys[row] != 0) {
        if let Some(first) = first_rows.insert(get_key(row), row) {
            let message = format!(
                "Duplicate key (source, id): rows {first} and {row} (counted from 0) have the same id. Give each row its own id, \
                 add a source column if the ids come from several systems, read that column as mrn if it numbers charts, \
                 or pass it as must_link if it identifies patients."
            );
            return Err(Error::new(ErrorKind::DuplicateId, message).in_field("id").at_row(row));
        }
    }
    Ok(())
}
