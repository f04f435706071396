//! The keys under which a row is filed.

use serde::{Deserialize, Serialize};

use crate::model::{Form, KeyPart, Model, Pass};
use crate::schema::attribute::Attribute;
use crate::table::{Row, Value};
use crate::text::phonetic;
use crate::util::hash;
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// A key's low bits are zero, so that a row number fits beside it in one word.
pub const ROW_BITS: u32 = 28;

/// In a block that stays too large, each row is paired with this many of the rows after it.
const NEIGHBOURS: usize = 2;

/// A column's index, and the form in which its values make keys.
pub(super) type Part = (usize, Form);

/// One pass of a model, with its fields resolved to column indexes.
pub struct Keys {
    pub(super) parts: Vec<Part>,
    any_order: bool,
    pub(super) splits: Vec<Part>,
    /// In a larger block, a pair must also share a split key.
    pub split_over: usize,
    /// A larger block is left to the other passes.
    pub skip_over: usize,
    /// In a larger block, once split, a row is paired only with its neighbours.
    pub max_block: usize,
}

/// A record's key in one pass, as text. It is protected health information.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct BlockingKey {
    /// The pass.
    pub pass: String,
    /// The key's parts, joined by hyphens.
    pub key: String,
}

impl Keys {
    pub(crate) fn new(model: &Model, pass: &Pass) -> Self {
        let resolve = |parts: &[KeyPart]| {
            parts.iter().map(|part| (model.find_column(&part.field).unwrap_or(usize::MAX), part.form)).collect()
        };
        let limit = |size: Option<u32>| size.map_or(usize::MAX, |size| size as usize);
        Self {
            parts: resolve(&pass.keys),
            any_order: pass.any_order,
            splits: resolve(&pass.split_by),
            split_over: limit(pass.split_over),
            skip_over: limit(pass.skip_over),
            max_block: model.blocking.max_block as usize,
        }
    }

    /// Appends the row's keys: one for each combination of its values, which may repeat.
    #[inline]
    pub fn append_keys(&self, row: Row<'_>, keys: &mut Vec<u64>) {
        let start = keys.len();
        self.combine(row, 0, 0, &mut |key| {
            if keys.len() - start < MAX_VALUES_IN_FIELD {
                keys.push(finish(key));
            }
        });
    }

    /// The key of a row that has one code for each part.
    #[inline]
    pub(super) fn make_key(&self, codes: impl Iterator<Item = u32>) -> u64 {
        finish(codes.fold(0, |key, code| self.mix(key, code)))
    }

    /// Appends the row's further keys, for a block that is too large.
    #[inline]
    pub fn append_split_keys(&self, row: Row<'_>, keys: &mut Vec<u64>) {
        (0..self.splits.len()).for_each(|index| self.append_split_keys_at(index, row, keys));
    }

    /// [`Keys::append_split_keys`] for the part at `index` alone.
    #[inline]
    pub(super) fn append_split_keys_at(&self, index: usize, row: Row<'_>, keys: &mut Vec<u64>) {
        let (column_index, form) = self.splits[index];
        let codes = row.column(column_index).filter_map(|value| encode_value(value, form));
        keys.extend(codes.map(|code| make_split_key(index, code)));
    }

    /// Whether a block of this size is left to the other passes.
    pub(crate) fn should_skip_block(&self, size: usize) -> bool {
        size > self.skip_over
    }

    /// Whether a block of this size is split.
    pub(crate) fn should_split_block(&self, size: usize) -> bool {
        size > self.split_over && !self.should_skip_block(size)
    }

    /// How many of the rows after it a row is paired with, in a block that has this size once split.
    pub(crate) fn get_window_size(&self, size: usize) -> usize {
        if size <= self.max_block { size } else { NEIGHBOURS }
    }

    #[inline]
    fn mix(&self, so_far: u64, code: u32) -> u64 {
        let code = code.into();
        if self.any_order { so_far.wrapping_add(hash::combine(0, code)) } else { hash::combine(so_far, code) }
    }

    fn combine(&self, row: Row<'_>, part: usize, so_far: u64, emit: &mut impl FnMut(u64)) {
        let (column_index, form) = self.parts[part];
        for code in row.column(column_index).filter_map(|value| encode_value(value, form)) {
            let key = self.mix(so_far, code);
            if part + 1 == self.parts.len() { emit(key) } else { self.combine(row, part + 1, key, emit) }
        }
    }

    pub(crate) fn format_keys(&self, row: Row<'_>) -> Vec<String> {
        let mut keys: Vec<Vec<String>> = vec![Vec::new()];
        for &(column_index, form) in &self.parts {
            let parts: Vec<String> = row.column(column_index).filter_map(|value| format_value(value, form)).collect();
            let longer = keys
                .iter()
                .flat_map(|key| parts.iter().map(move |part| [key.as_slice(), std::slice::from_ref(part)].concat()));
            keys = longer.take(MAX_VALUES_IN_FIELD).collect();
        }
        let mut texts = Vec::new();
        for mut key in keys {
            if self.any_order {
                key.sort_unstable();
            }
            let text = key.join("-");
            if !texts.contains(&text) {
                texts.push(text);
            }
        }
        texts
    }
}

/// The key of a code in the part at `index` of a pass's `split_by`.
#[inline]
pub(super) fn make_split_key(index: usize, code: u32) -> u64 {
    finish(hash::combine(index as u64 + 1, code.into()))
}

#[inline]
fn finish(key: u64) -> u64 {
    hash::combine(key, 0) >> ROW_BITS << ROW_BITS
}

/// A number that two values share when their keys are equal. A partial or impossible value forms no block.
#[inline(always)]
pub(super) fn encode_value(value: Value<'_>, form: Form) -> Option<u32> {
    let (month, day) = (value.date() / 100 % 100, value.date() % 100);
    let of_text = |text: &str| hash::hash_bytes(text.as_bytes()) as u32;
    match form {
        Form::Exact => value.is_whole().then(|| value.hash()),
        Form::Soundex => Some(value.sound().into()),
        Form::Year => (!value.is_impossible_date()).then(|| value.date() / 10_000),
        Form::MonthDay => value.is_whole().then(|| month.min(day) * 100 + month.max(day)),
        Form::Initial => value.text().chars().next().map(u32::from),
        Form::Ending => Some(of_text(get_ending(value.text()))),
        Form::LastWordSoundex | Form::Nysiis => format_value(value, form).map(|text| of_text(&text)),
    }
}

fn get_ending(text: &str) -> &str {
    &text[text.char_indices().rev().nth(2).map_or(0, |(start, _)| start)..]
}

fn format_value(value: Value<'_>, form: Form) -> Option<String> {
    let whole = value.text();
    // Other scripts have no sound code, so their first letters stand in.
    let sound_of = |name: &str, encode: fn(&str) -> Option<String>| {
        Some(encode(name).unwrap_or_else(|| name.chars().take(3).collect()))
    };
    match form {
        Form::Exact if value.attribute() == Some(Attribute::Street) => Some(whole.to_owned()),
        Form::Exact => value.is_whole().then(|| whole.replace(' ', "")),
        Form::Soundex => sound_of(whole, phonetic::soundex),
        Form::LastWordSoundex => sound_of(whole.rsplit(' ').next()?, phonetic::soundex),
        Form::Nysiis => sound_of(whole, phonetic::nysiis),
        Form::Initial => Some(whole.chars().take(1).collect()),
        Form::Ending => Some(get_ending(whole).to_owned()),
        Form::Year | Form::MonthDay => encode_value(value, form).map(|number| format!("{number:04}")),
    }
}
