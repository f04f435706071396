//! A spelling that the usual romanizations of one name share, such as Wiktorija and Viktoriya.

use super::distance::is_within_distance;
use crate::table::{Value, get_letter_bits};

const MAX_LENGTH: usize = 32;

/// Shorter spellings are one edit from too many others.
const MIN_NEAR_LENGTH: usize = 4;

/// Whether two values can be near once romanized, by the letters that they have.
#[inline(always)]
pub(super) fn may_romanize_alike(a: Value<'_>, b: Value<'_>) -> bool {
    // Romanizing keeps these letters, and keeps some letter of each class. One edit removes one and adds one.
    const KEPT: u32 = get_letter_bits(b"ABDLMNRT");
    const CLASSES: [u32; 4] =
        [get_letter_bits(b"EIJY"), get_letter_bits(b"OU"), get_letter_bits(b"VW"), get_letter_bits(b"FP")];
    let get_classes = |value: Value<'_>| {
        let add_class = |bits, class: u32| bits | u32::from(value.letters() & class != 0) << class.trailing_zeros();
        CLASSES.into_iter().fold(value.letters() & KEPT, add_class)
    };
    let (left, right) = (get_classes(a), get_classes(b));
    ((left & !right).count_ones().max((right & !left).count_ones()) <= 1)
        & (a.bytes().abs_diff(b.bytes()) <= 3)
        & a.is_ascii()
        & b.is_ascii()
}

#[derive(PartialEq, Eq)]
pub(super) struct Romanized {
    letters: [u8; MAX_LENGTH],
    length: usize,
}

impl Romanized {
    pub fn new(name: &str) -> Self {
        let (mut romanized, mut rest) = (Self { letters: [0; MAX_LENGTH], length: 0 }, name.as_bytes());
        while !rest.is_empty() {
            let (letters, length): (&[u8], usize) = match rest {
                [b'S', b'C', b'H', ..] => (b"X", 3),
                [b'S' | b'Z', b'H' | b'Z', ..] | [b'C', b'H' | b'Z', ..] => (b"X", 2),
                [b'K' | b'G', b'H', ..] => (b"H", 2),
                [b'P', b'H', ..] => (b"F", 2),
                [b'O', b'U' | b'O', ..] => (b"U", 2),
                [b'E', b'E', ..] => (b"I", 2),
                [b'J' | b'Y', ..] => (b"I", 1),
                [b'W', ..] => (b"V", 1),
                [b'C' | b'Q', ..] => (b"K", 1),
                [b'X', ..] => (b"KS", 1),
                _ => (&rest[..1], 1),
            };
            letters.iter().for_each(|&letter| romanized.push(letter));
            rest = &rest[length..];
        }
        romanized
    }

    fn push(&mut self, letter: u8) {
        let is_repeated = letter.is_ascii() && self.as_bytes().last() == Some(&letter);
        if self.length < MAX_LENGTH && !is_repeated {
            self.letters[self.length] = letter;
            self.length += 1;
        }
    }

    fn as_bytes(&self) -> &[u8] {
        &self.letters[..self.length]
    }

    /// Whether the two are at most one edit apart.
    pub fn is_near(&self, other: &Self) -> bool {
        self == other
            || self.length.max(other.length) >= MIN_NEAR_LENGTH
                && is_within_distance(self.as_bytes(), other.as_bytes(), 1)
    }
}
