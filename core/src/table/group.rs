//! Several records of one table read as a single row: all that is known about a patient.

use super::{Row, Table, add_to_cell};

/// The distinct values of several rows.
pub(crate) struct Group<'a> {
    table: &'a Table,
    cells: Vec<u32>,
    lists: Vec<u32>,
}

impl<'a> Group<'a> {
    pub fn new(first: Row<'a>) -> Self {
        let mut group = Self { table: first.table, cells: vec![super::EMPTY; first.cells.len()], lists: Vec::new() };
        group.add(first);
        group
    }

    /// Adds a row of the same table.
    pub fn add(&mut self, row: Row<'_>) {
        for (column_index, cell) in self.cells.iter_mut().enumerate() {
            for &id in row.ids(column_index) {
                add_to_cell(cell, &mut self.lists, id);
            }
        }
    }

    pub fn row(&self) -> Row<'_> {
        Row { table: self.table, cells: &self.cells, lists: &self.lists }
    }
}
