//! The results of normalizing each distinct cell of a column.

use crate::util::hash::Map;

/// A short cell's bytes and length, which spare following a pointer back into the column.
pub(super) type PackedCell = (u64, u64);

/// A map from cells.
pub(super) struct Memo<'a, T> {
    short: Map<PackedCell, T>,
    long: Map<&'a str, T>,
}

impl<T> Default for Memo<'_, T> {
    fn default() -> Self {
        Self { short: Map::default(), long: Map::default() }
    }
}

impl<'a, T> Memo<'a, T> {
    /// `packed` is what [`pack_cell`] returns for `cell`.
    #[inline(always)]
    pub fn get_or_insert_with(
        &mut self,
        cell: &'a str,
        packed: Option<PackedCell>,
        make: impl FnOnce() -> T,
    ) -> &mut T {
        match packed {
            Some(packed) => self.short.entry(packed).or_insert_with(make),
            None => self.long.entry(cell).or_insert_with(make),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.short.values().chain(self.long.values())
    }
}

/// Returns `None` for a cell of over 15 bytes.
#[inline(always)]
pub(super) fn pack_cell(cell: &str) -> Option<PackedCell> {
    let (text, length) = (cell.as_bytes(), cell.len() as u64);
    if text.len() < 4 {
        let get_byte = |index: usize| u64::from(text.get(index).copied().unwrap_or(0));
        return Some((get_byte(0) | get_byte(1) << 8 | get_byte(2) << 16, length));
    }
    // Four overlapping words cover any of these lengths without a branch.
    let get_word =
        |start: usize| Some(u64::from(u32::from_le_bytes(*text[start.min(text.len() - 4)..].first_chunk()?)));
    (length < 16).then_some((get_word(0)? << 32 | get_word(4)?, get_word(8)? << 32 | get_word(12)? & !0xFF | length))
}

#[cfg(test)]
mod tests {
    use super::{Memo, pack_cell};

    #[test]
    fn cells_that_differ_in_length_or_in_any_one_byte_are_told_apart() {
        let changed =
            |length: usize, index: usize| (0..length).map(|at| if at == index { 'b' } else { '\0' }).collect();
        let cells: Vec<String> =
            (0..20).flat_map(|length| (0..=length).map(move |index| changed(length, index))).collect();
        let mut memo = Memo::default();
        for (number, cell) in cells.iter().enumerate().chain(cells.iter().enumerate()) {
            assert_eq!(*memo.get_or_insert_with(cell, pack_cell(cell), || number), number);
        }
    }
}
