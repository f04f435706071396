//! One normalized value, with what comparisons need to know about it worked out once.

use crate::schema::attribute::Attribute;
use crate::text::fold::split_first_word;
use crate::text::names::{self, UNLISTED};
use crate::text::phonetic;
use crate::util::hash;

const HAS_SPACE: u32 = 1 << 29;
const NOT_ASCII: u32 = 1 << 30;
const PARTIAL: u32 = 1 << 31;
const LETTERS: u32 = HAS_SPACE - 1;

/// A character's bit among a value's letters. The mark of an impossible date has none.
const fn get_letter_bit(letter: u32) -> u32 {
    match letter {
        0x20 => HAS_SPACE,
        0x3F => 0,
        _ => 1 << (letter % 29),
    }
}

/// The bits of `letters` among a value's [`Value::letters`].
pub(crate) const fn get_letter_bits(letters: &[u8]) -> u32 {
    match letters {
        [] => 0,
        [first, rest @ ..] => get_letter_bit(*first as u32) | get_letter_bits(rest),
    }
}

const ASCII_BITS: [u32; 128] = {
    let (mut bits, mut letter) = ([0; 128], 0);
    while letter < 128 {
        bits[letter] = get_letter_bit(letter as u32);
        letter += 1;
    }
    bits
};

/// A dictionary's facts about one value.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Where the text starts in the dictionary, shifted left past its 24-bit length.
    pub span: u64,
    pub hash: u32,
    /// One bit for each kind of character, so that unlike values are told apart without reading them.
    letters: u32,
    /// A name's sound and its index in the Census table, or a date's digits.
    code: u32,
    pub count: u32,
    /// Who holds the value: see [`super::holders`].
    pub holders: u64,
}

impl Entry {
    #[inline]
    pub fn new(attribute: Option<Attribute>, text: &str, hash: u32, start: usize) -> Self {
        let mut letters = if text.is_ascii() {
            text.bytes().fold(0, |bits, byte| bits | ASCII_BITS[usize::from(byte & 127)])
        } else {
            text.chars().fold(NOT_ASCII, |bits, letter| bits | get_letter_bit(letter as u32))
        };
        let name =
            |listed: Option<u16>| (sound_code(text) << 16 | u32::from(listed.unwrap_or(UNLISTED)), text.len() == 1);
        let (code, partial) = match attribute {
            Some(Attribute::Given | Attribute::Middle) => name(names::given_id(text)),
            Some(Attribute::Family | Attribute::MothersMaidenName) => name(names::family_id(text)),
            Some(Attribute::BirthDate | Attribute::DeathDate) => (date_digits(text), text.len() != 8),
            Some(Attribute::Ssn) => (0, text.len() != 9),
            _ => (0, false),
        };
        letters |= if partial { PARTIAL } else { 0 };
        Self { span: (start as u64) << 24 | text.len() as u64, hash, letters, code, count: 0, holders: 0 }
    }

    /// Says that the text now starts elsewhere, and returns where it was.
    pub fn move_to(&mut self, start: usize) -> std::ops::Range<usize> {
        let old = self.range();
        self.span = (start as u64) << 24 | old.len() as u64;
        old
    }

    #[inline]
    pub fn range(&self) -> std::ops::Range<usize> {
        let start = (self.span >> 24) as usize;
        start..start + (self.span & 0xFF_FFFF) as usize
    }
}

/// A hash that ignores spaces, so that `VAN DER MEULEN` and `VANDERMEULEN` share it.
#[inline]
pub(crate) fn hash_text(text: &str) -> u32 {
    let bytes = text.as_bytes();
    if !bytes.contains(&b' ') {
        return hash::hash_bytes(&bytes[..bytes.len().min(96)]) as u32;
    }
    let (mut joined, mut length) = ([0; 97], 0);
    for &byte in bytes {
        joined[length] = byte;
        length += usize::from(byte != b' ' && length < 96);
    }
    hash::hash_bytes(&joined[..length]) as u32
}

fn is_equal_without_spaces(a: &str, b: &str) -> bool {
    let is_letter = |byte: &u8| *byte != b' ';
    a == b || a.bytes().filter(is_letter).eq(b.bytes().filter(is_letter))
}

/// Soundex in 16 bits. Other scripts have no Soundex, so their first letters stand in.
fn sound_code(text: &str) -> u32 {
    match phonetic::soundex_bytes(text) {
        Some([letter, digits @ ..]) => {
            digits.iter().fold(u32::from(letter & 31), |packed, digit| packed << 3 | u32::from(digit & 7))
        }
        None => 0x8000 | text.chars().take(3).fold(0, |mixed, c| hash::combine(mixed, c.into())) as u32 & 0x7FFF,
    }
}

/// `YYYYMMDD` as a number, with zeros for the parts that a partial date lacks.
fn date_digits(text: &str) -> u32 {
    let digits = text.bytes().filter(u8::is_ascii_digit).chain(std::iter::repeat(b'0'));
    digits.take(8).fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
}

/// One normalized value of a row.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) dictionary: &'a super::Dictionary,
}

impl<'a> Value<'a> {
    /// The normalized text.
    #[inline]
    pub fn text(self) -> &'a str {
        self.dictionary.text(self.entry)
    }

    /// The bytes of the text, which spare checking its character boundaries.
    #[inline(always)]
    pub(crate) fn as_bytes(self) -> &'a [u8] {
        self.dictionary.get_bytes(self.entry)
    }

    #[inline]
    pub(crate) fn get_first_word(self) -> &'a str {
        if self.has_space() { split_first_word(self.text()).0 } else { self.text() }
    }

    /// A hash of the text without its spaces, the same on every platform.
    #[inline]
    pub fn hash(self) -> u32 {
        self.entry.hash
    }

    /// A code that names of one sound share.
    #[inline]
    pub fn sound(self) -> u16 {
        (self.entry.code >> 16) as u16
    }

    /// How many rows hold this value.
    #[inline]
    pub fn count(self) -> u32 {
        self.entry.count
    }

    /// False for an initial, a partial or impossible date, and the last four digits of an SSN.
    #[inline]
    pub fn is_whole(self) -> bool {
        self.entry.letters & PARTIAL == 0
    }

    /// A birth date's digits, `YYYYMMDD`, with zeros for missing parts.
    #[inline]
    pub fn date(self) -> u32 {
        self.entry.code
    }

    /// Whether the two have the same text but for spaces.
    #[inline(always)]
    pub fn same_as(self, other: Value<'_>) -> bool {
        self.hash() == other.hash()
            && (std::ptr::eq(self.entry, other.entry) || is_equal_without_spaces(self.text(), other.text()))
    }

    #[inline]
    pub(crate) fn has_space(self) -> bool {
        self.entry.letters & HAS_SPACE != 0
    }

    #[inline]
    pub(crate) fn attribute(self) -> Option<Attribute> {
        self.dictionary.attribute
    }

    #[inline]
    pub(crate) fn bytes(self) -> usize {
        (self.entry.span & 0xFF_FFFF) as usize
    }

    #[inline]
    pub(crate) fn is_ascii(self) -> bool {
        self.entry.letters & NOT_ASCII == 0
    }

    /// A date such as 1980-13-45.
    #[inline]
    pub(crate) fn is_impossible_date(self) -> bool {
        self.bytes() == 9 && matches!(self.attribute(), Some(Attribute::BirthDate | Attribute::DeathDate))
    }

    #[inline]
    pub(crate) fn is_one_letter(self, letter: char) -> bool {
        self.bytes() == 1 && self.dictionary.text(self.entry).starts_with(letter)
    }

    /// One bit for each kind of character in the value.
    #[inline]
    pub(crate) fn letters(self) -> u32 {
        self.entry.letters & LETTERS
    }

    /// At least this many of the value's characters are not in `other`.
    #[inline]
    pub(crate) fn letters_not_in(self, other: Value<'_>) -> usize {
        (self.letters() & !other.letters()).count_ones() as usize
    }

    /// The value's index among the listed given names, whichever field holds it.
    #[inline]
    pub(crate) fn given_id(self) -> Option<u16> {
        match self.attribute() {
            Some(Attribute::Given | Attribute::Middle) => self.get_census_id(),
            _ => names::given_id(self.text()),
        }
    }

    /// The share of people who bear this name, if the Census table lists it.
    #[inline]
    pub(crate) fn census_share(self) -> Option<f64> {
        match self.attribute()? {
            Attribute::Given | Attribute::Middle => self.get_census_id().map(names::given_share),
            Attribute::Family | Attribute::MothersMaidenName => self.get_census_id().map(names::family_share),
            _ => None,
        }
    }

    #[inline]
    fn get_census_id(self) -> Option<u16> {
        Some(self.entry.code as u16).filter(|&id| id != UNLISTED)
    }
}
