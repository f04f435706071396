//! Folding case, accents and punctuation.

use std::borrow::Cow;
use std::sync::LazyLock;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::letters::push_folded;
use super::rules::Rules;
use super::variants::{unify_arabic, unify_script};

const DROP: u8 = 0;
const SPACE: u8 = b' ';
const MAX_SHORT_BYTES: usize = 64;

/// Maps each ASCII character to its folded form.
pub(crate) struct Style([u8; 128]);

/// Words with one space between them. A stray symbol is dropped, so `Zoi;a` stays one edit from `ZOILA`.
pub(crate) static WORDS: Style = Style::new(b" \t\r\n-,./_&+()\"^", b"");
/// Like [`WORDS`], but `#` and `,` are words of their own, and a line break is a `,`.
pub(crate) static ADDRESS: Style = Style::new(b" \t-./_&+()\":", b"#,").with(b'\n', b',').with(b'^', b',');
/// Letters and digits, run together.
pub(crate) static CODE: Style = Style::new(b"", b"");

/// The folded form of each Latin, Greek or Cyrillic letter that folds to one letter, whatever precedes it.
static COMMON_LETTERS: LazyLock<Vec<Option<char>>> = LazyLock::new(|| {
    let fold_letter = |letter: char| {
        let mut folded = String::new();
        CODE.push_uppercase(letter, Rules::Current, &mut folded);
        folded.parse().ok()
    };
    let is_common = |letter| matches!(letter, 'À'..='ſ' | 'Ά'..='ώ' | 'Ѐ'..='џ');
    ('\0'..='џ').map(|letter| is_common(letter).then(|| fold_letter(letter)).flatten()).collect()
});

impl Style {
    const fn new(spaces: &[u8], marks: &[u8]) -> Self {
        let mut table = [DROP; 128];
        let mut index = 0;
        while index < table.len() {
            if (index as u8).is_ascii_alphanumeric() {
                table[index] = (index as u8).to_ascii_uppercase();
            }
            if index < spaces.len() {
                table[spaces[index] as usize] = SPACE;
            }
            if index < marks.len() {
                table[marks[index] as usize] = marks[index];
            }
            index += 1;
        }
        Self(table)
    }

    const fn with(mut self, from: u8, to: u8) -> Self {
        self.0[from as usize] = to;
        self
    }

    /// Folds `text` into `out`, replacing its contents.
    #[inline]
    pub(crate) fn fold<'a>(&self, text: &str, out: &'a mut String) -> &'a str {
        self.fold_under(Rules::Current, text, out)
    }

    pub(crate) fn fold_under<'a>(&self, rules: Rules, text: &str, out: &'a mut String) -> &'a str {
        out.clear();
        if text.is_ascii() {
            match self.fold_short(text, &mut [0; MAX_SHORT_BYTES]) {
                Some(folded) => out.push_str(folded),
                None => text.bytes().for_each(|byte| self.push_ascii(byte, out)),
            }
        } else if rules.is_current() {
            let common_letters = &*COMMON_LETTERS;
            for letter in compose_text(text).chars() {
                match common_letters.get(letter as usize) {
                    _ if letter.is_ascii() => self.push_ascii(letter as u8, out),
                    Some(&Some(folded)) => out.push(folded),
                    _ => self.push_uppercase(letter, rules, out),
                }
            }
            unify_variants(out);
        } else {
            text.chars().for_each(|letter| self.push_uppercase(letter, rules, out));
        }
        out.trim_ascii_end()
    }

    /// Folds ASCII text without a branch on each byte. Returns `None` if it is long or has a mark.
    #[inline(always)]
    fn fold_short<'a>(&self, text: &str, buffer: &'a mut [u8; MAX_SHORT_BYTES]) -> Option<&'a str> {
        let (mut length, mut is_in_word, mut has_mark) = (0, false, false);
        for byte in Some(text).filter(|text| text.len() <= MAX_SHORT_BYTES)?.bytes() {
            let folded = self.0[usize::from(byte & 0x7f)];
            let (is_kept, is_space) = (folded >= b'0', folded == SPACE);
            buffer[length % MAX_SHORT_BYTES] = folded;
            length += usize::from(is_kept | is_space & is_in_word);
            is_in_word = is_kept | is_in_word & !is_space;
            has_mark |= !is_kept & (folded > SPACE);
        }
        str::from_utf8(&buffer[..length]).ok().filter(|_| !has_mark)
    }

    fn push_uppercase(&self, letter: char, rules: Rules, out: &mut String) {
        // These scripts have no case, and `to_uppercase` would search a table to say so.
        if matches!(letter, '\u{590}'..='\u{109f}' | '\u{3000}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}') {
            return self.push(letter, rules, out);
        }
        letter.to_uppercase().for_each(|capital| self.push(capital, rules, out));
    }

    #[inline(always)]
    fn push_ascii(&self, byte: u8, out: &mut String) {
        match self.0[usize::from(byte & 0x7f)] & 0x7f {
            kept @ b'0'.. => out.push(kept.into()),
            DROP => {}
            mark => {
                if out.as_bytes().last().is_some_and(|&last| last != SPACE) {
                    out.push(' ');
                }
                if mark != SPACE {
                    out.extend([char::from(mark), ' ']);
                }
            }
        }
    }

    fn push(&self, letter: char, rules: Rules, out: &mut String) {
        match letter {
            '\0'..='\x7f' => self.push_ascii(letter as u8, out),
            // Full-width forms of ASCII.
            '\u{ff01}'..='\u{ff5e}' => self.push_ascii((letter as u32 - 0xfee0) as u8, out),
            '\u{2010}'..='\u{2015}' | '\u{2212}' | '\u{b7}' | '\u{30fb}' | '\u{5be}' => self.push_ascii(b'-', out),
            '\u{60c}' | '\u{3001}' => self.push_ascii(b',', out),
            _ if letter.is_whitespace() => self.push_ascii(b' ', out),
            _ => push_folded(letter, rules, out),
        }
    }
}

/// `text` in NFC.
pub(crate) fn compose_text(text: &str) -> Cow<'_, str> {
    // No text of these letters has another form, and the general check is slow.
    let is_stable = |letter| matches!(letter, ..'\u{300}' | '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}');
    if is_latin_or_cyrillic(text) || text.chars().all(is_stable) || is_nfc(text) {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// Whether every character is below U+0300 or from U+0400 to U+047F. It has no early exit, so that it is vectorized.
fn is_latin_or_cyrillic(text: &str) -> bool {
    text.bytes().fold(true, |all, byte| all & matches!(byte, ..0xcc | 0xd0 | 0xd1))
}

fn unify_variants(folded: &mut String) {
    if folded.is_ascii() {
        return;
    }
    // Dropping a character can leave its neighbors out of canonical order.
    if let Cow::Owned(composed) = compose_text(folded) {
        *folded = composed;
    }
    if !is_latin_or_cyrillic(folded) && folded.chars().any(|letter| unify_arabic(letter) != letter) {
        *folded = folded.chars().map(unify_arabic).collect();
    }
    if folded.bytes().any(|byte| byte.is_ascii_uppercase()) {
        let words: Vec<_> = folded.split(' ').map(|word| unify_script(word).unwrap_or_else(|| word.into())).collect();
        *folded = words.join(" ");
    }
}

/// Text in capitals without accents or punctuation, with one space between words.
///
/// ```
/// use samepatient::text::fold::fold_words;
///
/// assert_eq!(fold_words("Đặng  O'Neil-Muñoz"), "DANG ONEIL MUNOZ");
/// assert_eq!(fold_words("王秀英"), "王秀英");
/// ```
pub fn fold_words(text: &str) -> String {
    fold_words_under(Rules::Current, text)
}

pub(crate) fn fold_words_under(rules: Rules, text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let length = WORDS.fold_under(rules, text, &mut out).len();
    out.truncate(length);
    out
}

/// The first word of folded text, and the rest.
#[inline]
pub(crate) fn split_first_word(words: &str) -> (&str, &str) {
    words.bytes().position(|byte| byte == SPACE).map_or((words, ""), |at| (&words[..at], &words[at + 1..]))
}

/// The words of folded text. `str::split` is slower on text this short.
#[inline]
pub(crate) fn iter_words(mut words: &str) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let word;
        (word, words) = split_first_word(words);
        (!word.is_empty()).then_some(word)
    })
}

/// All but the last word of folded text, and the last.
#[inline]
pub(crate) fn split_last_word(words: &str) -> (&str, &str) {
    words.bytes().rposition(|byte| byte == SPACE).map_or(("", words), |at| (&words[..at], &words[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::hash;

    #[test]
    fn the_fast_paths_agree_with_folding_letter_by_letter() {
        let ranges = [
            0..0x80,
            0x20..0x30,
            0xa0..0x180,
            0x300..0x310,
            0x380..0x490,
            0x620..0x660,
            0x1100..0x1180,
            0xac00..0xac40,
        ];
        let (mut folded, mut expected) = (String::new(), String::new());
        for seed in 0..20_000 {
            let create_letter = |index: u64| {
                let bits = hash::combine(seed, index) as usize;
                let range = &ranges[bits / 997 % (1 + seed as usize % ranges.len())];
                char::from_u32(range.start + (bits % range.len()) as u32)
            };
            let text: String = (0..[1, 3, 9, 70][seed as usize / 8 % 4]).filter_map(create_letter).collect();
            for style in [&WORDS, &ADDRESS, &CODE] {
                expected.clear();
                text.nfc().flat_map(char::to_uppercase).for_each(|it| style.push(it, Rules::Current, &mut expected));
                expected = expected.nfc().map(unify_arabic).collect();
                unify_variants(&mut expected);
                assert_eq!(style.fold(&text, &mut folded), expected.trim_ascii_end(), "{text:?}");
            }
        }
    }
}
