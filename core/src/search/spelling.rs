//! Names and dates as integer keys that sort like their text, and the keys one typing error away.

use std::ops::{Range, RangeInclusive};

const SYMBOL_BITS: usize = 5;
const SYMBOLS: u8 = 31;
/// A name's key holds this many symbols. Longer names with the same prefix share a key.
const KEY_LENGTH: usize = 7;
/// Scripts from here up have thousands of characters and short names, so a character takes two symbols.
const FIRST_WIDE_CODE_POINT: u32 = 0x2E80;

/// The start of a name, in symbols from 1 to 31 padded with zeros. One more than a key holds is kept, to replace a
/// deleted one.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    symbols: [u8; KEY_LENGTH + 1],
    length: usize,
}

impl Spelling {
    /// Encodes the concatenated words of `name`.
    pub fn new(name: &str) -> Self {
        let mut spelling = Self { symbols: [0; KEY_LENGTH + 1], length: 0 };
        for code_point in name.chars().filter(|&code_point| code_point != ' ').take(KEY_LENGTH + 1).map(u32::from) {
            spelling.push(code_point);
            if code_point >= FIRST_WIDE_CODE_POINT {
                spelling.push(code_point / u32::from(SYMBOLS));
            }
        }
        spelling
    }

    /// The whole name, then each word of a name that has several.
    pub fn visit_forms(name: &str, mut visit: impl FnMut(Self)) {
        visit(Self::new(name));
        if name.bytes().any(|byte| byte == b' ') {
            name.split(' ').filter(|word| word.len() > 1).map(Self::new).for_each(visit);
        }
    }

    fn push(&mut self, code_point: u32) {
        if let Some(symbol) = self.symbols.get_mut(self.length) {
            *symbol = (code_point % u32::from(SYMBOLS)) as u8 + 1;
            self.length += 1;
        }
    }

    pub fn key(self) -> u64 {
        self.symbols[..KEY_LENGTH].iter().fold(0, |key, &symbol| key << SYMBOL_BITS | u64::from(symbol))
    }

    /// The keys of the names that start with this one.
    pub fn get_completion_range(self) -> RangeInclusive<u64> {
        self.get_prefix_range(self.length.min(KEY_LENGTH))
    }

    /// The keys that share this one's first `length` symbols.
    pub fn get_prefix_range(self, length: usize) -> RangeInclusive<u64> {
        self.key() & !get_tail_mask(length)..=self.key() | get_tail_mask(length)
    }

    /// The keys of this name's proper prefixes.
    pub fn get_prefix_keys(self) -> impl Iterator<Item = u64> {
        (1..self.length.min(KEY_LENGTH)).map(move |length| self.key() & !get_tail_mask(length))
    }

    /// The positions where a typo would change the key.
    pub fn get_positions(self) -> Range<usize> {
        0..(self.length + 1).min(KEY_LENGTH)
    }

    /// The keys that one letter replaced, added, dropped or swapped at this position gives.
    pub fn visit_typo_keys(self, position: usize, visit: &mut dyn FnMut(u64)) {
        let (key, shift) = (self.key(), (KEY_LENGTH - 1 - position) * SYMBOL_BITS);
        let (head, tail) = (key & !get_tail_mask(position), key & get_tail_mask(position));
        for symbol in 1..=u64::from(SYMBOLS) {
            visit(head | symbol << shift | tail >> SYMBOL_BITS);
            if position < self.length && symbol != u64::from(self.symbols[position]) {
                visit(head | symbol << shift | key & get_tail_mask(position + 1));
            }
        }
        if position < self.length {
            visit(head | (tail << SYMBOL_BITS) & get_tail_mask(position) | u64::from(self.symbols[KEY_LENGTH]));
        }
        if position + 1 < self.length {
            let mut swapped = self;
            swapped.symbols.swap(position, position + 1);
            visit(swapped.key());
        }
    }
}

/// The bits of a key after its first `length` symbols.
fn get_tail_mask(length: usize) -> u64 {
    (1 << ((KEY_LENGTH - length) * SYMBOL_BITS)) - 1
}

const DATE_DIGITS: usize = 8;

/// A normalized birth date, whole or partial, with four bits for each digit and zeros for those it lacks.
#[derive(Clone, Copy)]
pub(super) struct DateDigits {
    key: u64,
    length: usize,
}

impl DateDigits {
    pub fn new(date: &str) -> Self {
        let digits = date.bytes().take_while(u8::is_ascii_digit).take(DATE_DIGITS);
        let (key, length) =
            digits.fold((0, 0), |(key, length), digit| (key << 4 | u64::from(digit - b'0'), length + 1));
        Self { key: key << (4 * (DATE_DIGITS - length)), length }
    }

    pub fn key(self) -> u64 {
        self.key
    }

    pub fn is_whole(self) -> bool {
        self.length == DATE_DIGITS
    }

    /// The keys of the dates within this year or month.
    pub fn get_completion_range(self) -> RangeInclusive<u64> {
        self.key..=self.key | ((1 << (4 * (DATE_DIGITS - self.length))) - 1)
    }

    /// The keys of this date's month and year alone.
    pub fn get_prefix_keys(self) -> [u64; 2] {
        [self.key & !0xFF, self.key & !0xFFFF]
    }

    /// The keys that one wrong digit, two swapped digits, or a swap of day and month gives.
    pub fn visit_typo_keys(self, visit: &mut dyn FnMut(u64)) {
        let key = self.key;
        visit(key & !0xFFFF | (key & 0xFF) << 8 | key >> 8 & 0xFF);
        for shift in (0..DATE_DIGITS).map(|position| 4 * position) {
            let digit = key >> shift & 0xF;
            (0..10).filter(|&other| other != digit).for_each(|other| visit(key ^ (digit ^ other) << shift));
            let difference = digit ^ (key >> (shift + 4) & 0xF);
            visit(key ^ (difference * 0x11) << shift);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_typo(query: &str, stored: &str) -> bool {
        let mut found = false;
        let (query, stored) = (Spelling::new(query), Spelling::new(stored).key());
        for position in query.get_positions().filter(|&position| query.get_prefix_range(position).contains(&stored)) {
            query.visit_typo_keys(position, &mut |key| found |= key == stored);
        }
        found
    }

    #[test]
    fn every_kind_of_typo_is_reached_from_either_side() {
        let pairs = [
            ("KATHY", "CATHY"),
            ("JON", "JOHN"),
            ("ANN", "ANNE"),
            ("NGUYEN", "NUGYEN"),
            ("CHRISTOPHER", "CRISTOPHER"),
            ("GONZALEZ", "GONZALZE"),
            ("ИВАНОВ", "ИВОНОВ"),
        ];
        for (left, right) in pairs {
            assert!(is_typo(left, right) && is_typo(right, left), "{left} {right}");
        }
        assert!(!is_typo("KATHY", "CATHI"));
    }

    #[test]
    fn a_prefix_completes_to_the_name_and_no_other() {
        let completes =
            |query, stored| Spelling::new(query).get_completion_range().contains(&Spelling::new(stored).key());
        assert!(completes("KATH", "KATHERINE") && completes("DE LA C", "DELACRUZ") && completes("王", "王芳"));
        assert!(!completes("KATH", "KATE") && !completes("KATH", "KAT"));
    }

    #[test]
    fn date_typos_are_reached() {
        let mut keys = Vec::new();
        DateDigits::new("19840311").visit_typo_keys(&mut |key| keys.push(key));
        for near in ["19841103", "19480311", "19840317", "19843011?", "19540311"] {
            assert!(keys.contains(&DateDigits::new(near).key()), "{near}");
        }
        assert!(DateDigits::new("198403").get_completion_range().contains(&DateDigits::new("19840331").key()));
        assert!(!DateDigits::new("198403").get_completion_range().contains(&DateDigits::new("19840401").key()));
    }
}
