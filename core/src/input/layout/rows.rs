//! Separating data rows from layout rows below the header.

use std::ops::Range;

use super::delimited::DELIMITERS;
use super::footer::{MAX_FOOTER_CELLS, SparseRow};
use super::header::{Header, MIN_CERTAIN_FIELD_COUNT};
use super::invalid_input;
use crate::input::frame::Cells;
use crate::schema::columns::recognize;
use crate::schema::field::Field;
use crate::util::error::Result;
use crate::util::hash::Map;
use crate::util::parallel;

const ROWS_PER_TASK: usize = 16_384;
/// Maximum number of rows at the end of a section that are tested as footers or as the next section's titles.
const MAX_FOOTER_ROWS: usize = 10;
/// Number of data rows that decide whether a column holds codes.
const SAMPLE_ROWS: usize = 20;

/// The data rows under one header. Concatenated exports have several.
pub struct Section {
    /// Indices of the data rows.
    pub rows: Vec<usize>,
    /// For each of [`Layout::names`], the column that holds it in these rows.
    pub source_columns: Vec<Option<usize>>,
}

/// Which cells of a file form the table.
pub struct Layout {
    /// The column names. An empty column without a name is dropped.
    pub names: Vec<String>,
    /// The data rows, in file order.
    pub sections: Vec<Section>,
    /// Counts of the omitted rows, such as "2 rows above the header".
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum RowKind {
    Data,
    Blank,
    Header,
    Footer,
}

impl Layout {
    /// Classifies `rows`, which lie below `header`. `describe_row` names a row in an error, as in "Line 7".
    pub fn detect<C: Cells>(
        header: &Header,
        columns: &[C],
        rows: Range<usize>,
        describe_row: impl Fn(usize) -> String,
    ) -> Result<Self> {
        let grid = Grid::new(header, &columns[..columns.len().min(header.cells.len())]);
        let kinds = parallel::map_ranges(rows.len(), ROWS_PER_TASK, |range| {
            let mut cells = Vec::new();
            range.map(|offset| grid.classify_row(rows.start + offset, &mut cells)).collect::<Vec<_>>()
        });
        let mut sections =
            vec![Section { rows: Vec::new(), source_columns: (0..grid.columns.len()).map(Some).collect() }];
        let (mut blank_count, mut unit_count, mut footer_count) = (0, 0, 0);
        for (row, kind) in rows.zip(kinds.into_iter().flatten()) {
            let last = sections.len() - 1;
            match kind {
                RowKind::Data if sections[last].rows.is_empty() && is_units_row(&grid.get_cells(row)) => {
                    unit_count += 1
                }
                RowKind::Data => sections[last].rows.push(row),
                RowKind::Blank => blank_count += 1,
                RowKind::Footer => footer_count += 1,
                RowKind::Header if sections[last].rows.is_empty() && last == 0 && grid.is_label_row(row) => {
                    blank_count += 1
                }
                RowKind::Header => {
                    let source_columns = grid.map_columns(row).ok_or_else(|| {
                        let advice = "Give both parts the same columns and delimiter, or save them as two files.";
                        invalid_input(format!("{} is a second header with other columns. {advice}", describe_row(row)))
                    })?;
                    blank_count += 1;
                    sections.push(Section { rows: Vec::new(), source_columns });
                }
            }
        }
        for section in &mut sections {
            footer_count += grid.trim_footers(&mut section.rows);
            if let Some(row) = grid.find_unmapped_value(section) {
                return Err(invalid_input(format!("{} has more cells than the header above it.", describe_row(row))));
            }
        }
        let mut names = header.build_names();
        let has_data = |index: usize, section: &Section| {
            let column = section.source_columns.get(index).copied().flatten().map(|source| &columns[source]);
            column.is_some_and(|column| section.rows.iter().any(|&row| !column.get(row).trim().is_empty()))
        };
        let kept: Vec<_> = (0..grid.columns.len())
            .filter(|&index| !names[index].is_empty() || sections.iter().any(|section| has_data(index, section)))
            .collect();
        for section in &mut sections {
            section.source_columns = kept.iter().map(|&index| section.source_columns[index]).collect();
        }
        let omitted = [
            (header.row_index, "above the header"),
            (unit_count, "of units"),
            (blank_count, "with no data"),
            (footer_count, "of totals or footers"),
        ];
        let notes = omitted.into_iter().filter(|note| note.0 > 0).map(|(count, kind)| format_note(count, kind));
        let names = kept.iter().map(|&index| std::mem::take(&mut names[index])).collect();
        Ok(Self { names, sections, notes: notes.collect() })
    }
}

/// The cells below a header.
struct Grid<'a, C> {
    header: &'a Header,
    columns: &'a [C],
    fields: Vec<Option<Field>>,
    /// The columns of each lower-case name.
    columns_by_name: Map<String, Vec<usize>>,
    has_numeric_name: bool,
    birth_date_column: Option<usize>,
}

impl<'a, C: Cells> Grid<'a, C> {
    fn new(header: &'a Header, columns: &'a [C]) -> Self {
        let names = &header.cells[..columns.len()];
        let fields: Vec<_> = names.iter().map(|name| recognize(name)).collect();
        let mut columns_by_name: Map<String, Vec<usize>> = Map::default();
        for (index, name) in names.iter().enumerate() {
            columns_by_name.entry(to_name_key(name)).or_default().push(index);
        }
        let birth_date_column = fields.iter().position(|&field| field == Some(Field::BirthDate));
        let has_numeric_name = names.iter().any(|name| starts_with_digit(name));
        Self { header, columns, fields, columns_by_name, has_numeric_name, birth_date_column }
    }

    fn get_cells(&self, row: usize) -> Vec<&'a str> {
        self.columns.iter().map(|column| column.get(row).trim()).collect()
    }

    fn classify_row(&self, row: usize, cells: &mut Vec<&'a str>) -> RowKind {
        if self.is_clearly_data(row) {
            return RowKind::Data;
        }
        cells.clear();
        cells.extend(self.columns.iter().map(|column| column.get(row).trim()));
        if cells.iter().all(|cell| cell.bytes().all(|byte| b"-=_`+ \x1a".contains(&byte))) {
            RowKind::Blank
        } else if self.is_header(cells) {
            RowKind::Header
        } else if SparseRow::new(cells, self.birth_date_column).is_some_and(|row| row.has_footer_wording()) {
            RowKind::Footer
        } else {
            RowKind::Data
        }
    }

    /// A fast test on the first cell bytes that nearly every data row passes: too full for a footer, and with a
    /// number that is no column name.
    fn is_clearly_data(&self, row: usize) -> bool {
        let (mut text_count, mut filled_count, mut has_number) = (0, 0, false);
        self.columns.iter().map(|column| column.get(row)).any(|cell| {
            let first_byte = cell.bytes().next().unwrap_or_default();
            text_count += usize::from(first_byte.is_ascii_alphabetic());
            filled_count += usize::from(first_byte.is_ascii_alphanumeric());
            has_number = has_number || (first_byte.is_ascii_digit() && !self.is_column_name(cell));
            has_number && text_count > 1 && filled_count > MAX_FOOTER_CELLS
        })
    }

    fn is_column_name(&self, number: &str) -> bool {
        self.has_numeric_name && self.columns_by_name.contains_key(&to_name_key(number.trim()))
    }

    fn is_header(&self, cells: &[&str]) -> bool {
        if cells.iter().any(|&cell| starts_with_digit(cell) && !self.is_column_name(cell)) {
            return false;
        }
        let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
        if let [line] = filled[..] {
            let count_fields = |delimiter| line.split(char::from(delimiter)).filter_map(recognize).count();
            let has_other_delimiter = || DELIMITERS.into_iter().any(|it| count_fields(it) >= MIN_CERTAIN_FIELD_COUNT);
            return cells.iter().eq(&self.header.cells) || has_other_delimiter();
        }
        let is_known =
            |cell: &&&&str| self.columns_by_name.contains_key(&to_name_key(cell)) || recognize(cell).is_some();
        let known_count = filled.iter().filter(is_known).count();
        let is_repeat = || filled.iter().all(|cell| self.columns_by_name.contains_key(&to_name_key(cell)));
        (known_count >= MIN_CERTAIN_FIELD_COUNT && known_count * 3 > filled.len()) || (known_count == 2 && is_repeat())
    }

    /// Whether `row` relabels the columns in place, as in survey exports with a row of codes and a row of labels.
    fn is_label_row(&self, row: usize) -> bool {
        let is_consistent = |(column, (cell, field)): (usize, (&str, &Option<Field>))| {
            let is_moved = self.columns_by_name.get(&to_name_key(cell)).is_some_and(|it| !it.contains(&column));
            let is_other_field = recognize(cell)
                .is_some_and(|it| Some(it) != *field && (field.is_some() || self.fields.contains(&Some(it))));
            cell.is_empty() || !(is_moved || is_other_field)
        };
        let cells = self.get_cells(row);
        cells.iter().filter(|cell| !cell.is_empty()).count() > 1
            && cells.into_iter().zip(&self.fields).enumerate().all(is_consistent)
    }

    /// For each column of the first header, its index under the header in `row`. `None` if a name has no counterpart.
    fn map_columns(&self, row: usize) -> Option<Vec<Option<usize>>> {
        let cells = self.get_cells(row);
        let is_same_order =
            cells.iter().zip(&self.header.cells).all(|(cell, name)| to_name_key(cell) == to_name_key(name));
        if is_same_order {
            return Some((0..cells.len()).map(Some).collect());
        }
        let mut source_columns = vec![None; cells.len()];
        for (source, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
            let targets = self.columns_by_name.get(&to_name_key(cell)).cloned().or_else(|| {
                let field = Some(recognize(cell)?);
                Some((0..cells.len()).filter(|&index| self.fields[index] == field).collect())
            })?;
            // A repeated name could be the patient's or the guarantor's.
            let [target] = targets[..] else { return None };
            if source_columns[target].replace(source).is_some() {
                return None;
            }
        }
        // Values under no name, such as a row index, keep their column.
        for index in (0..cells.len()).filter(|&index| cells[index].is_empty() && self.header.cells[index].is_empty()) {
            source_columns[index] = Some(index);
        }
        Some(source_columns)
    }

    /// A row with a value in a column that the section's header does not name.
    fn find_unmapped_value(&self, section: &Section) -> Option<usize> {
        let mut unmapped: Vec<_> = self.columns.iter().map(Some).collect();
        section.source_columns.iter().flatten().for_each(|&source| unmapped[source] = None);
        let find_value = |column: &C| section.rows.iter().copied().find(|&row| !column.get(row).trim().is_empty());
        unmapped.into_iter().flatten().filter_map(find_value).min()
    }

    /// Removes the prose and the repeated titles that end a section, and returns their count.
    fn trim_footers(&self, rows: &mut Vec<usize>) -> usize {
        let is_footer = |&&row: &&usize| {
            let cells = self.get_cells(row);
            let filled = || cells.iter().copied().filter(|cell| !cell.is_empty());
            let is_title = |title: &Vec<String>| title.iter().filter(|cell| !cell.is_empty()).eq(filled());
            self.header.title_rows.iter().any(is_title)
                || SparseRow::new(&cells, self.birth_date_column)
                    .is_some_and(|sparse| sparse.is_prose(self.is_code_column(sparse.label_column, rows)))
        };
        let footer_count = rows.iter().rev().take(MAX_FOOTER_ROWS).take_while(is_footer).count();
        rows.truncate(rows.len() - footer_count);
        footer_count
    }

    /// Whether the column's values are mostly single tokens with a digit, such as ids and dates.
    fn is_code_column(&self, column: usize, rows: &[usize]) -> bool {
        let values = rows.iter().take(SAMPLE_ROWS).map(|&row| self.columns[column].get(row).trim());
        let is_code = |value: &&str| value.bytes().any(|byte| byte.is_ascii_digit()) && !value.contains(' ');
        self.columns.len() > 1 && values.filter(is_code).count() * 2 > rows.len().min(SAMPLE_ROWS)
    }
}

fn starts_with_digit(cell: &str) -> bool {
    cell.starts_with(|character: char| character.is_ascii_digit())
}

/// Concatenating files leaves a byte order mark, and the quotes after it, in the later headers.
fn to_name_key(name: &str) -> String {
    name.trim_matches(['\u{feff}', '"']).to_lowercase()
}

/// Whether every value is a bracketed unit or format, such as `(YYYY-MM-DD)`.
fn is_units_row(cells: &[&str]) -> bool {
    let is_unit = |cell: &&str| {
        let inner = cell.strip_circumfix('(', ')').or_else(|| cell.strip_circumfix('[', ']'));
        inner.is_some_and(|inner| {
            inner.chars().any(|character| !character.is_ascii_digit() && !" ()[]".contains(character))
        })
    };
    cells.iter().filter(|cell| !cell.is_empty()).all(is_unit)
}

fn format_note(row_count: usize, kind: &str) -> String {
    let mut number = row_count.to_string();
    for index in (1..number.len()).rev().skip(2).step_by(3) {
        number.insert(index, ',');
    }
    format!("{number} row{} {kind}", if row_count == 1 { "" } else { "s" })
}
