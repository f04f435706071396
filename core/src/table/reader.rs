//! Reading one raw column into dictionaries of its own. Each repeated value is normalized once.

use std::ops::Range;

use super::memo::{Memo, pack_cell};
use super::staging::{Staged, StagedCell};
use super::{ColumnQuality, Dictionary, EMPTY};
use crate::input::frame::{Column, Frame, Role};
use crate::normalize::{DateOrder, DateOrders, Outcome};
use crate::schema::field::{Field, Kind};
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::progress::Progress;

/// Cells that are normalized before any is looked up, so that their dictionary entries are fetched together.
const CELLS_PER_BATCH: usize = 256;
const BATCHES_PER_STEP: usize = 16;

/// One cell in this many is sampled, so that a large dictionary need not grow by copying.
const SAMPLE_STEP: usize = 64;

/// One column to read.
pub(super) struct Task<'a> {
    pub frame: &'a Frame<'a>,
    pub column: &'a Column<'a>,
    /// Where the frame's rows start in the table.
    pub first_row: usize,
    /// The system of MRNs that have no source.
    pub unnamed_source: &'a str,
    /// The column index that most of the column's values go to.
    pub column_index: usize,
    /// How sources write dates, when that is known from more rows than the frame's.
    pub orders: Option<&'a DateOrders>,
}

/// The result of normalizing one cell.
#[derive(Clone, Copy)]
struct Parsed {
    /// The first value for the task's column index.
    id: u32,
    /// The other values, as a range of [`Reader::further`].
    further_start: u32,
    further_count: u16,
    outcome: Outcome,
    /// The rows that have this cell.
    row_count: u32,
}

/// A column's values, interned in dictionaries of its own.
pub(super) struct Reader {
    pub dictionaries: Vec<Dictionary>,
    /// For each row, its first value for the task's column index.
    pub ids: Vec<u32>,
    /// Column indexes and ids of other values.
    pub further: Vec<(u32, u32)>,
    /// Rows that have other values, and their indexes in `further`.
    pub spills: Vec<(u32, Range<u32>)>,
    pub quality: ColumnQuality,
}

impl<'a> Task<'a> {
    pub fn field(&self) -> Option<Field> {
        if let Role::Field(field) = self.column.role { Some(field) } else { None }
    }

    /// The cells of `rows`, and their sources if `needs_sources` and the frame has any.
    pub fn get_cells(&self, rows: Range<usize>, needs_sources: bool) -> (Vec<&'a str>, Vec<&'a str>) {
        let sources = self.frame.column(Field::Source).filter(|_| needs_sources);
        (self.column.cells.get_range(rows.clone()), sources.map_or_default(|sources| sources.cells.get_range(rows)))
    }

    /// Visits the rows in order, a step at a time, each step as its batches.
    fn for_each_step(&self, progress: &Progress, mut visit: impl FnMut(Vec<Range<usize>>)) -> Result<()> {
        for rows in parallel::split_range(0..self.frame.rows, BATCHES_PER_STEP * CELLS_PER_BATCH) {
            progress.advance(rows.len())?;
            visit(parallel::split_range(rows, CELLS_PER_BATCH).collect());
        }
        Ok(())
    }
}

impl Reader {
    pub fn read(task: &Task<'_>, width: usize, progress: &Progress) -> Result<Self> {
        let (field, rows) = (task.field(), task.frame.rows);
        let quality = ColumnQuality {
            column: task.column.name.clone(),
            field: field.map_or("extra", Field::name).to_owned(),
            ..ColumnQuality::default()
        };
        let dictionaries = (0..width).map(Dictionary::new).collect();
        let mut reader =
            Self { dictionaries, ids: Vec::with_capacity(rows), further: Vec::new(), spills: Vec::new(), quality };
        if field.is_none_or(Field::has_low_cardinality) {
            reader.read_cached(task, progress)?;
        } else {
            reader.read_uncached(task, progress)?;
        }
        // A batch looks nothing up after this, and the next column can use the memory.
        reader.dictionaries[task.column_index].drop_index();
        Ok(reader)
    }

    fn read_cached(&mut self, task: &Task<'_>, progress: &Progress) -> Result<()> {
        let orders: Option<DateOrders> = (task.field().map(Field::kind) == Some(Kind::Date))
            .then(|| task.orders.cloned().unwrap_or_else(|| task.frame.date_orders()));
        let (mut staged, mut memos) = (Staged::default(), <[Memo<'_, Parsed>; 3]>::default());
        let default_order = orders.as_ref().and_then(|orders| orders.get_order(""));
        let (mut keys, mut orders_by_source) = (Vec::new(), Memo::default());
        let mut read_batch = |rows| {
            let (cells, sources) = task.get_cells(rows, orders.is_some());
            // The look-ups get a loop of their own, where few branches keep their cache misses from overlapping.
            keys.clear();
            keys.extend(cells.iter().map(|cell| (pack_cell(cell), default_order)));
            for ((_, order), source) in keys.iter_mut().zip(sources) {
                let find_order = || orders.as_ref().and_then(|orders| orders.get_order(source));
                *order = *orders_by_source.get_or_insert_with(source, pack_cell(source), find_order);
            }
            for (cell, &(packed, order)) in cells.into_iter().zip(&keys) {
                let memo = &mut memos[order.map_or(2, |order| order as usize)];
                let parsed = memo.get_or_insert_with(cell, packed, || self.parse_cell(task, &mut staged, cell, order));
                parsed.row_count += 1;
                self.add_spill(task, self.ids.len(), parsed);
                self.ids.push(parsed.id);
            }
        };
        task.for_each_step(progress, |batches| batches.into_iter().for_each(&mut read_batch))?;
        memos.iter().flat_map(Memo::values).for_each(|parsed| self.count_rows(task, parsed));
        Ok(())
    }

    #[inline(never)]
    fn parse_cell(&mut self, task: &Task<'_>, staged: &mut Staged, cell: &str, order: Option<DateOrder>) -> Parsed {
        staged.clear();
        staged.push(task, self.ids.len(), cell, order, "");
        Parsed { row_count: 0, ..self.intern(task, staged, &staged.cells[0]) }
    }

    /// Batches are normalized side by side, since one slow column would otherwise keep a job waiting.
    fn read_uncached(&mut self, task: &Task<'_>, progress: &Progress) -> Result<()> {
        let rows = task.frame.rows;
        let lengths = (0..rows).step_by(SAMPLE_STEP).map(|row| task.column.cells.get(row).len());
        let (filled, bytes) =
            lengths.fold((0, 0), |(filled, bytes), length| (filled + usize::from(length > 0), bytes + length.min(64)));
        self.dictionaries[task.column_index].reserve((filled * SAMPLE_STEP).min(rows), bytes * SAMPLE_STEP);

        let (mut buffers, mut filled_count) = (<[Staged; BATCHES_PER_STEP]>::default(), 0);
        task.for_each_step(progress, |batches| {
            let work = buffers.iter_mut().zip(batches).collect();
            for staged in parallel::map(work, |(staged, rows)| staged.read_rows(task, rows)) {
                self.store_batch(task, staged);
                filled_count += staged.cells.len();
            }
        })?;
        self.ids.resize(rows, EMPTY);
        self.quality.missing += (rows - filled_count) as u32;
        Ok(())
    }

    fn store_batch(&mut self, task: &Task<'_>, staged: &Staged) {
        let dictionary = &self.dictionaries[task.column_index];
        let hashes = staged.values.iter().filter(|it| it.column_index as usize == task.column_index).map(|it| it.hash);
        hashes.clone().for_each(|hash| dictionary.prefetch_hash(hash));
        let ids: Vec<u32> = hashes.filter_map(|hash| dictionary.find_by_hash(hash)).collect();
        ids.iter().for_each(|&id| dictionary.prefetch_entry(id));
        ids.iter().for_each(|&id| dictionary.prefetch_text(id));
        self.ids.resize(staged.cells.last().map_or(self.ids.len(), |cell| cell.row + 1), EMPTY);
        for cell in &staged.cells {
            let parsed = self.intern(task, staged, cell);
            self.ids[cell.row] = parsed.id;
            self.add_spill(task, cell.row, &parsed);
            self.count_rows(task, &parsed);
        }
    }

    #[inline(always)]
    fn intern(&mut self, task: &Task<'_>, staged: &Staged, cell: &StagedCell) -> Parsed {
        let (start, mut first) = (self.further.len(), EMPTY);
        for value in &staged.values[cell.values.clone()] {
            let dictionary = &mut self.dictionaries[value.column_index as usize];
            let id = dictionary.intern_hashed(&staged.text[value.range.clone()], value.hash);
            if value.column_index as usize == task.column_index && first == EMPTY {
                first = id;
            } else {
                self.further.push((value.column_index, id));
            }
        }
        let further_count = u16::try_from(self.further.len() - start).unwrap_or(u16::MAX);
        Parsed { id: first, further_start: start as u32, further_count, outcome: cell.outcome, row_count: 1 }
    }

    #[inline(always)]
    fn add_spill(&mut self, task: &Task<'_>, row: usize, parsed: &Parsed) {
        if parsed.further_count > 0 {
            let further = parsed.further_start..parsed.further_start + u32::from(parsed.further_count);
            self.spills.push(((task.first_row + row) as u32, further));
        }
    }

    #[inline(always)]
    fn count_rows(&mut self, task: &Task<'_>, parsed: &Parsed) {
        if parsed.id != EMPTY {
            *self.dictionaries[task.column_index].count_mut(parsed.id) += parsed.row_count;
        }
        match parsed.outcome {
            Outcome::Valid => {}
            Outcome::Missing => self.quality.missing += parsed.row_count,
            Outcome::Invalid => self.quality.invalid += parsed.row_count,
            Outcome::Placeholder => self.quality.placeholder += parsed.row_count,
        }
    }
}
