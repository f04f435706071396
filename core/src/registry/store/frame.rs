//! Stored records as a frame, for the code that works on whole columns.

use super::content::date_order;
use super::event::RecordNumber;
use super::state::END;
use crate::input::frame::{Cells, Column, Frame, Role, TextColumn};
use crate::normalize::{DateOrder, Normalizer, to_iso_date};
use crate::registry::Registry;
use crate::schema::field::{Field, VALUE_SEPARATOR};
use crate::util::error::Result;
use crate::util::parallel;

const ROWS_PER_CHUNK: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dates {
    AsSent,
    /// Each birth date as its own version read it. A frame would infer one order for all of a source's versions.
    /// This form is for matching, so it also has the former entries of earlier versions.
    Resolved,
}

/// A column in chunks. A chunk ends with its last value; the rows after that are empty.
struct ChunkedColumn(Vec<TextColumn>);

impl Cells for ChunkedColumn {
    fn get(&self, row: usize) -> &str {
        self.0.as_slice().get(row / ROWS_PER_CHUNK).map_or("", |chunk| chunk.get(row % ROWS_PER_CHUNK))
    }
}

/// The cells of consecutive records.
struct Chunk<'a> {
    fields: Vec<TextColumn>,
    extras: Vec<(&'a str, TextColumn)>,
}

impl Registry {
    /// The current versions of `records`, one per row, with a column for each field that any of them has.
    pub(crate) fn build_frame(&self, records: &[RecordNumber], dates: Dates) -> Result<Frame<'static>> {
        let chunks =
            parallel::map_ranges(records.len(), ROWS_PER_CHUNK, |rows| decode_chunk(self, &records[rows], dates));
        let mut columns: Vec<(Role, ChunkedColumn)> = Vec::new();
        for (chunk_index, chunk) in chunks.into_iter().enumerate() {
            let Chunk { fields, extras } = chunk?;
            let extras = extras.into_iter().map(|(name, cells)| (Role::Extra(name.to_owned()), cells));
            let fields = Field::ALL.into_iter().map(Role::Field).zip(fields);
            for (role, cells) in fields.chain(extras).filter(|(_, cells)| !cells.is_empty()) {
                let chunks = &mut find_or_insert(&mut columns, role, || ChunkedColumn(Vec::new())).0;
                chunks.resize(chunk_index, TextColumn::default());
                chunks.push(cells);
            }
        }
        let columns = columns.into_iter().map(|(role, cells)| Column {
            name: role.name().to_owned(),
            role,
            cells: Box::new(cells),
        });
        Frame::new(records.len(), columns.collect(), None)
    }
}

fn decode_chunk<'a>(registry: &'a Registry, records: &[RecordNumber], dates: Dates) -> Result<Chunk<'a>> {
    let mut chunk = Chunk { fields: vec![TextColumn::default(); Field::ALL.len()], extras: Vec::new() };
    let (state, mut normalizer) = (&registry.state, Normalizer::default());
    for (row, &record) in records.iter().enumerate() {
        let stored = state.record(record);
        let content = registry.content(stored.accepted_version)?;
        let mut set_field = |field: Field, text: &str| {
            let is_resolved = dates == Dates::Resolved && field == Field::BirthDate;
            let resolved = is_resolved.then(|| resolve_date(&mut normalizer, text, date_order(content.day_first)));
            set_cell(&mut chunk.fields[field as usize], row, resolved.flatten().as_deref().unwrap_or(text));
        };
        let has_former_entries = dates == Dates::Resolved && state.version(stored.accepted_version).parent != END;
        if has_former_entries {
            registry.get_record_with_former_entries(record)?.iter().for_each(|(field, text)| set_field(field, text));
        } else {
            set_field(Field::Source, state.word(stored.source));
            set_field(Field::Id, &stored.id);
        }
        for (word, text) in content.cells() {
            match registry.get_field(word) {
                Some(_) if has_former_entries => {}
                Some(field) => set_field(field, text),
                None => set_cell(
                    find_or_insert(&mut chunk.extras, registry.get_extra_name(word), TextColumn::default),
                    row,
                    text,
                ),
            }
        }
    }
    Ok(chunk)
}

fn set_cell(cells: &mut TextColumn, row: usize, text: &str) {
    if cells.len() <= row {
        (cells.len()..row).for_each(|_| cells.push(""));
        cells.push(text);
    }
}

fn find_or_insert<K: PartialEq, T>(items: &mut Vec<(K, T)>, key: K, create: impl FnOnce() -> T) -> &mut T {
    let index = items.iter().position(|(other, _)| *other == key).unwrap_or(items.len());
    if index == items.len() {
        items.push((key, create()));
    }
    &mut items[index].1
}

/// Each interpretation of a date in ISO form, or `None` if the date needs no rewriting or is invalid.
fn resolve_date(normalizer: &mut Normalizer, date: &str, order: Option<DateOrder>) -> Option<String> {
    if matches!(date.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]) {
        return None;
    }
    let (mut resolved, mut are_valid) = (String::new(), true);
    normalizer.cell(Field::BirthDate, date, order, &mut |_, normalized| match to_iso_date(normalized) {
        Some(iso) => resolved.extend(iso.chars().chain([VALUE_SEPARATOR])),
        None => are_valid = false,
    });
    (resolved.pop().is_some() && are_valid).then_some(resolved)
}
