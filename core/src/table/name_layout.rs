//! Rewriting a source's names into the layout that the normalizer reads: given name first, in the given column.

use std::borrow::Cow;

use crate::input::frame::{Cells, Column, Frame, Role, TextColumn};
use crate::input::record::Record;
use crate::model::NameLayout;
use crate::schema::field::{Field, VALUE_SEPARATOR, split_values};
use crate::schema::options::NameOrder;
use crate::text::fold::fold_words;
use crate::text::names;

/// Puts a comma after the family name of a full name that is written family name first.
fn mark_family_name(full_name: &str) -> Cow<'_, str> {
    if full_name.contains([',', '^', '\u{ff0c}']) {
        return full_name.into();
    }
    let words: Vec<&str> = full_name.split_whitespace().collect();
    let folded: Vec<String> = words.iter().map(|word| fold_words(word)).collect();
    let is_prefix = |index: usize| names::is_particle(&folded[index]) || words[index].ends_with('.');
    let mut end = (0..words.len().saturating_sub(2)).take_while(|&index| is_prefix(index)).count() + 1;
    // A second surname or a suffix belongs to the family name, if a given name is left.
    let continues_family_name = |word: &str| names::is_likelier_family_name(word) || matches!(word, "JR" | "SR");
    while end + 1 < words.len() && folded[end + 1].len() > 1 && continues_family_name(&folded[end]) {
        end += 1;
    }
    if end >= words.len() {
        return full_name.into();
    }
    format!("{}, {}", words[..end].join(" "), words[end..].join(" ")).into()
}

/// The cell of `field` under `layout`. `get_cell` gives the cells as the source wrote them.
fn rewrite_cell<'a>(layout: &NameLayout, field: Field, get_cell: impl Fn(Field) -> &'a str) -> Cow<'a, str> {
    match field {
        Field::Given if layout.swapped_columns => get_cell(Field::Family).into(),
        Field::Family if layout.swapped_columns => get_cell(Field::Given).into(),
        Field::FullName if layout.name_order == NameOrder::FamilyFirst => {
            let full_names: Vec<_> = split_values(get_cell(field)).map(mark_family_name).collect();
            full_names.join(VALUE_SEPARATOR.encode_utf8(&mut [0; 4])).into()
        }
        _ => get_cell(field).into(),
    }
}

const NAME_FIELDS: [Field; 3] = [Field::Given, Field::Family, Field::FullName];

/// `record` with its names in the default layout.
pub(crate) fn rewrite_record<'a>(layouts: &[NameLayout], record: &'a Record) -> Cow<'a, Record> {
    let get_cell = |field| record.get(field).unwrap_or_default();
    let Some(layout) = NameLayout::find(layouts, get_cell(Field::Source)).filter(|layout| !layout.is_default()) else {
        return Cow::Borrowed(record);
    };
    let mut rewritten = record.clone();
    NAME_FIELDS.into_iter().for_each(|field| rewritten.set(field, &rewrite_cell(layout, field, get_cell)));
    Cow::Owned(rewritten)
}

/// `record`, whose names are written in `order`, with its names in the default layout.
pub fn apply_name_order(record: &Record, order: NameOrder) -> Record {
    rewrite_record(&[NameLayout::from_order(order, record.get(Field::FullName).is_some())], record).into_owned()
}

/// `frame` with its names in the default layout. `unnamed_source` is the source of rows that name none.
pub(super) fn rewrite_frame<'a>(layouts: &[NameLayout], frame: &'a Frame<'_>, unnamed_source: &str) -> Frame<'a> {
    let has_both_parts = frame.column(Field::Given).and(frame.column(Field::Family)).is_some();
    let rewrite_column = |column: &'a Column<'_>| {
        let is_rewritten = |&field: &Field| {
            let is_first = frame.column(field).is_some_and(|first| std::ptr::eq(first, column));
            is_first && (has_both_parts || field == Field::FullName) && !layouts.iter().all(NameLayout::is_default)
        };
        let cells: Box<dyn Cells + 'a> = match NAME_FIELDS.into_iter().find(is_rewritten) {
            None => Box::new(&*column.cells),
            Some(field) => {
                let rewrite_row = |row| {
                    let get_cell = |field| frame.column(field).map_or("", |column| column.cells.get(row));
                    let source = Some(get_cell(Field::Source).trim()).filter(|source| !source.is_empty());
                    let layout = NameLayout::find(layouts, source.unwrap_or(unnamed_source));
                    layout.map_or_else(|| get_cell(field).into(), |layout| rewrite_cell(layout, field, get_cell))
                };
                Box::new((0..frame.rows).map(rewrite_row).collect::<TextColumn>())
            }
        };
        Column { name: column.name.clone(), role: Role::clone(&column.role), cells }
    };
    Frame { columns: frame.columns.iter().map(rewrite_column).collect(), ..*frame }
}
