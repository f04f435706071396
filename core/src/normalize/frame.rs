//! What only a whole table can show about its dates: each source's date order and epoch.

use super::date::OrderVotes;
use super::epoch::convert_day_numbers;
use crate::input::frame::{Column, Frame, TextColumn};
use crate::input::null_marker::is_null_marker;
use crate::schema::columns::Role;
use crate::schema::field::Field;
use crate::schema::options::{DateOrder, ReadOptions};
use crate::util::error::Result;
use crate::util::hash::Map;

/// How each source of a frame writes dates such as 03/04/1980.
#[derive(Clone, Debug, Default)]
pub struct DateOrders {
    pub(crate) forced: Option<DateOrder>,
    pub(crate) votes: Map<String, OrderVotes>,
}

impl DateOrders {
    /// The order of one source (`""` for rows with none). `None` means that both interpretations are kept.
    pub fn get_order(&self, source: &str) -> Option<DateOrder> {
        self.forced.or_else(|| self.votes.get(source.trim())?.get_majority())
    }
}

impl<'a> Frame<'a> {
    /// Makes a frame from a caller's table. Day numbers become dates, or an error if their epoch is ambiguous.
    pub fn from_columns(row_count: usize, columns: Vec<Column<'a>>, options: &ReadOptions) -> Result<Self> {
        let mut frame = Self { name_order: options.name_order, ..Self::new(row_count, columns, options.date_order)? };
        // Keys are not normalized, and rows must not share a null marker as their key.
        for column in frame.columns.iter_mut().filter(|it| matches!(it.role, Role::Field(Field::Id | Field::Source))) {
            let cells = (0..row_count).map(|row| column.cells.get(row));
            if cells.clone().any(is_null_marker) {
                let cells: TextColumn = cells.map(|cell| if is_null_marker(cell) { "" } else { cell }).collect();
                column.cells = Box::new(cells);
            }
        }
        convert_day_numbers(&mut frame, options.date_epoch)?;
        Ok(frame)
    }

    /// The date order of each source: the caller's, or else what its unambiguous birth dates show.
    pub fn date_orders(&self) -> DateOrders {
        let mut orders = DateOrders { forced: self.date_order, votes: Map::default() };
        let (None, Some(dates)) = (self.date_order, self.column(Field::BirthDate)) else { return orders };
        let sources = self.column(Field::Source);
        for row in 0..self.rows {
            if let Some(order) = DateOrder::infer_from(dates.cells.get(row)) {
                let source = sources.map_or("", |sources| sources.cells.get(row));
                orders.votes.entry_ref(source.trim()).or_default().add(order);
            }
        }
        orders
    }
}
