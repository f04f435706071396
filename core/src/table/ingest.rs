//! Making a table from raw columns: each is read by a task of its own, and then they are merged.

use super::name_layout::rewrite_frame;
use super::reader::{Reader, Task};
use super::{Dictionary, EMPTY, FIRST_EXTRA, Quality, Table};
use crate::input::frame::{Frame, Role};
use crate::model::Model;
use crate::normalize::{DateOrders, is_placeholder_name, may_be_placeholder_name};
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::progress::{Progress, Stage};

const ROWS_PER_TASK: usize = 1 << 14;

/// The source of a row that names none, in the frame at `frame_index` of `frame_count`.
pub(crate) fn get_unnamed_source(frame_count: usize, frame_index: usize) -> &'static str {
    if frame_count == 1 { "" } else { ["left", "right"][frame_index % 2] }
}

impl Table {
    /// Reads a frame with the extra columns and name layouts of the model that will score the table.
    pub fn read(frame: &Frame<'_>, model: &Model) -> Result<(Self, Quality)> {
        let (mut table, quality) = Self::read_frames(&[frame], model, None, &Progress::default())?;
        parallel::map(table.dictionaries.iter_mut().collect(), Dictionary::update_index);
        Ok((table, quality))
    }

    /// Reads frames one after the other. With `orders`, they are part of a larger table whose dates have been counted.
    ///
    /// The table's dictionaries are not indexed.
    pub(crate) fn read_frames(
        frames: &[&Frame<'_>],
        model: &Model,
        orders: Option<&DateOrders>,
        progress: &Progress,
    ) -> Result<(Self, Quality)> {
        let rewrite =
            |index| rewrite_frame(&model.name_layouts, frames[index], get_unnamed_source(frames.len(), index));
        let frames: Vec<Frame<'_>> = (0..frames.len()).map(rewrite).collect();
        let (table, mut quality) = Self::ingest(&frames.iter().collect::<Vec<_>>(), &model.extras(), orders, progress)?;
        table.count_placeholders(&model.birth_dates, &mut quality);
        Ok((table, quality))
    }

    fn ingest(
        frames: &[&Frame<'_>],
        extras: &[String],
        orders: Option<&DateOrders>,
        progress: &Progress,
    ) -> Result<(Self, Quality)> {
        let (mut table, mut tasks, mut rows) = (Self::new(extras.to_vec()), Vec::new(), 0);
        for (index, frame) in frames.iter().enumerate() {
            let unnamed_source = get_unnamed_source(frames.len(), index);
            let start = tasks.len();
            for column in &frame.columns {
                let column_index = match &column.role {
                    Role::Field(field) => field.attribute().map(|attribute| attribute as usize),
                    Role::Extra(name) => extras.iter().position(|extra| extra == name).map(|extra| FIRST_EXTRA + extra),
                };
                tasks.extend(column_index.map(|column_index| Task {
                    frame,
                    column,
                    first_row: rows,
                    unnamed_source,
                    column_index,
                    orders,
                }));
            }
            // The order of a file's columns must not change the order of a row's values.
            tasks[start..].sort_by_key(|task| task.field().map_or(usize::MAX, |field| field as usize));
            rows += frame.rows;
        }
        progress.begin(Stage::Reading, tasks.iter().map(|task| task.frame.rows).sum())?;
        let width = table.width();
        let mut readers: Vec<Reader> =
            parallel::map(tasks.iter().collect(), |task| Reader::read(task, width, progress))
                .into_iter()
                .collect::<Result<_>>()?;

        table.population = rows as u32;
        let adopted = table.adopt(&tasks, &mut readers);
        for ((task, reader), adopted) in tasks.iter().zip(&readers).zip(&adopted) {
            table.merge(task, reader, *adopted);
        }
        table.find_large_columns();
        table.dictionaries.iter_mut().for_each(Dictionary::drop_index);
        let mut quality: Quality = readers.into_iter().map(|reader| reader.quality).collect();
        table.drop_placeholder_names(&tasks, &mut quality);
        table.summarize_holders();
        Ok((table, quality))
    }

    /// Takes over the dictionary and ids of the first column for each column index, and says which columns those are.
    fn adopt(&mut self, tasks: &[Task<'_>], readers: &mut [Reader]) -> Vec<bool> {
        let is_first = |(index, task): (usize, &Task<'_>)| {
            task.first_row == 0 && tasks[..index].iter().all(|earlier| earlier.column_index != task.column_index)
        };
        let adopted: Vec<bool> = tasks.iter().enumerate().map(is_first).collect();
        let mut columns = Vec::new();
        for ((task, reader), _) in tasks.iter().zip(readers).zip(&adopted).filter(|(_, adopted)| **adopted) {
            std::mem::swap(&mut self.dictionaries[task.column_index], &mut reader.dictionaries[task.column_index]);
            columns.push((task.column_index, std::mem::take(&mut reader.ids)));
        }
        self.cells = vec![0; self.population as usize * self.width()];
        self.scatter_columns(&columns, true);
        adopted
    }

    /// Adds what is left of a column, translating its ids to the table's.
    fn merge(&mut self, task: &Task<'_>, reader: &Reader, adopted: bool) {
        let translate = |(own, theirs): (&mut Dictionary, &Dictionary)| {
            theirs.values().map(|value| own.intern(value.text())).collect()
        };
        let ids: Vec<Vec<u32>> = self.dictionaries.iter_mut().zip(&reader.dictionaries).map(translate).collect();
        let id_of = |column_index: usize, id: u32| {
            if adopted && column_index == task.column_index { id } else { ids[column_index][id as usize] }
        };
        for (row, &id) in reader.ids.iter().enumerate().filter(|(_, id)| **id != EMPTY) {
            self.add((task.first_row + row) as u32, task.column_index, id_of(task.column_index, id));
        }
        for (row, indexes) in &reader.spills {
            for &(column_index, id) in &reader.further[indexes.start as usize..indexes.end as usize] {
                self.add(*row, column_index as usize, id_of(column_index as usize, id));
            }
        }
    }

    /// John Doe is a placeholder though John and Doe are names, so this needs whole rows.
    fn drop_placeholder_names(&mut self, tasks: &[Task<'_>], quality: &mut Quality) {
        let suspects = [Attribute::Given, Attribute::Family].map(|attribute| {
            (
                attribute as usize,
                self.values(attribute).map(|name| may_be_placeholder_name(name.text())).collect::<Vec<_>>(),
            )
        });
        let is_placeholder = |&row: &u32| {
            let is_suspect = |(column_index, flags): &(usize, Vec<bool>)| {
                self.row(row).ids(*column_index).first().is_some_and(|&id| flags[id as usize])
            };
            let first = |attribute| self.row(row).values(attribute).next().map_or("", |name| name.text());
            suspects.iter().any(is_suspect) && is_placeholder_name(first(Attribute::Given), first(Attribute::Family))
        };
        let found = parallel::map_ranges(self.len(), ROWS_PER_TASK, |rows| {
            (rows.start as u32..rows.end as u32).filter(is_placeholder).collect::<Vec<_>>()
        });
        for row in found.into_iter().flatten() {
            self.clear(row, Attribute::Given as usize);
            self.clear(row, Attribute::Family as usize);
            for (task, quality) in tasks.iter().zip(&mut *quality) {
                let holds_name =
                    matches!(task.column.role, Role::Field(Field::Given | Field::Family | Field::FullName));
                quality.placeholder += u32::from(
                    holds_name && (task.first_row..task.first_row + task.frame.rows).contains(&(row as usize)),
                );
            }
        }
    }
}
