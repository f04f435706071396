//! Dropping and reordering a table's rows and values.
//!
//! Reading memory out of order is most of a large job's time, so the values are laid out in the rows' new order too.

use super::columns::{CellColumn, for_each_filled_cell};
use super::{Dictionary, EMPTY, LIST, Table, row};
use crate::util::parallel;

/// A dictionary of fewer values stays in the processor's cache in any order.
const MIN_RENUMBERED_VALUES: usize = 1 << 15;

impl Table {
    /// Empties the cells of a column whose values no other row has.
    pub(crate) fn clear_unique_values(&mut self, column_index: usize) {
        if !self.uses(column_index) {
            return;
        }
        let mut columns = self.gather_columns([column_index].into_iter(), self.len(), |row| row as u32);
        let is_unique = |&id: &u32| self.dictionaries[column_index].value(id).count() == 1;
        for cell in columns[0].1.iter_mut().filter(|cell| row::ids(cell, &self.lists).iter().all(is_unique)) {
            *cell = EMPTY;
        }
        self.renumber_values(&mut columns);
        self.scatter_columns(&columns, false);
    }

    /// Keeps only `rows`, in that order. Frequencies stay as they are; ids do not.
    pub(crate) fn select(&mut self, rows: &[u32]) {
        let used_columns = (0..self.width()).filter(|&column_index| self.uses(column_index));
        let mut columns = self.gather_columns(used_columns, rows.len(), |index| rows[index]);
        self.renumber_values(&mut columns);
        self.cells.truncate(rows.len() * self.width());
        self.cells.shrink_to_fit();
        self.scatter_columns(&columns, false);
    }

    /// Renumbers the large dictionaries of `columns`, which must be in ascending order, and drops their unused values.
    fn renumber_values(&mut self, columns: &mut [CellColumn]) {
        let mut columns = columns.iter_mut().peekable();
        let dictionaries = self.dictionaries.iter_mut().enumerate();
        let tasks = dictionaries.filter_map(|(index, it)| Some((it, columns.next_if(|column| column.0 == index)?)));
        let tasks = tasks.filter(|(dictionary, _)| dictionary.len() >= MIN_RENUMBERED_VALUES).collect();
        let list_ids = parallel::map(tasks, |(dictionary, (_, cells))| renumber_column(dictionary, cells, &self.lists));
        list_ids.into_iter().flatten().for_each(|(index, id)| self.lists[index] = id);
        self.find_large_columns();
    }
}

/// Numbers a column's values in the order of their first use. Returns indexes in `lists`, with the id that belongs there.
fn renumber_column(dictionary: &mut Dictionary, cells: &mut [u32], lists: &[u32]) -> Vec<(usize, u32)> {
    let (mut new_ids, mut old_ids, mut count) = (vec![EMPTY; dictionary.len()], vec![0; dictionary.len() + 1], 0);
    let mut assign_id = |old_id: u32| {
        let id = &mut new_ids[old_id as usize];
        old_ids[count] = old_id;
        (*id, count) = ((*id).min(count as u32), count + usize::from(*id == EMPTY));
        *id
    };
    let mut list_ids = Vec::new();
    for_each_filled_cell(cells, |_, cell| {
        if *cell < LIST {
            *cell = assign_id(*cell);
        } else {
            let ids = row::ids(cell, lists).iter().map(|&old_id| assign_id(old_id));
            list_ids.extend(((*cell & !LIST) as usize + 1..).zip(ids));
        }
    });
    dictionary.select(&old_ids[..count]);
    list_ids
}

#[cfg(test)]
mod tests {
    use super::{MIN_RENUMBERED_VALUES, Table};
    use crate::normalize::Normalized;
    use crate::schema::attribute::Attribute::{self, Mrn, Phone, Sex};
    use crate::util::hash;

    fn list_values(table: &Table, row: u32, attribute: Attribute) -> Vec<(String, u32)> {
        table.row(row).values(attribute).map(|value| (value.text().to_owned(), value.count())).collect()
    }

    #[test]
    fn rows_of_large_dictionaries_keep_their_values_and_counts() {
        let row_count = 2 * MIN_RENUMBERED_VALUES as u32;
        let mut original = Table::new(Vec::new());
        for row in 0..u64::from(row_count) {
            let mut record = Normalized::default();
            (0..row % 3).for_each(|index| record.push(Phone, &(hash::combine(row, index) % 99_991).to_string()));
            record.push(Mrn, &(hash::combine(row, 7) % 200_003).to_string());
            record.push(Sex, ["F", "M"][row as usize % 2]);
            original.push(&record);
        }
        assert!([Phone, Mrn].iter().all(|&it| original.values(it).count() > MIN_RENUMBERED_VALUES));

        let rows: Vec<u32> = (0..row_count).map(|index| index * 7919 % row_count).filter(|row| row % 11 != 0).collect();
        let mut table = original.clone();
        table.clear_unique_values(Mrn as usize);
        table.select(&rows);
        assert_eq!(table.len(), rows.len());
        for (row, &original_row) in (0..).zip(&rows) {
            for attribute in [Phone, Mrn, Sex] {
                let mut expected = list_values(&original, original_row, attribute);
                expected.retain(|&(_, count)| attribute != Mrn || count > 1);
                assert_eq!(list_values(&table, row, attribute), expected);
            }
        }
    }
}
