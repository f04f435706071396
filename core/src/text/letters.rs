//! Folds one non-ASCII letter or digit, on the Unicode normalization forms.

use std::iter::once;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::compose;

use super::rules::Rules;

/// Appends the folded form of an upper-case `letter`, or nothing for an accent or symbol.
pub(super) fn push_folded(letter: char, rules: Rules, out: &mut String) {
    // Basic Cyrillic, Arabic and Devanagari letters never change or compose with the previous one, and look-ups are slow.
    if matches!(letter, 'А'..='Я' | '\u{628}'..='\u{63a}' | '\u{641}'..='\u{64a}' | '\u{915}'..='\u{928}') {
        return out.push(letter);
    }
    // Chinese characters and Hangul syllables have no other form.
    let is_final = matches!(letter, '\u{4e00}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}');
    if is_final || !letter.is_alphanumeric() || !(rules.is_current() || is_folded_in_key_v1(letter)) {
        return push_composed(letter, rules, out);
    }
    if let Some(digit) = convert_digit(letter) {
        return out.push(digit);
    }
    if once(letter).nfkd().any(|part| part == ' ') {
        return push_composed(letter, rules, out);
    }
    if once(letter).nfkd().next().is_some_and(is_latin_or_greek) {
        for part in once(letter).nfkd().filter(|&part| is_significant(part)).flat_map(char::to_uppercase) {
            match transliterate_latin(part) {
                Some(plain) => out.push_str(plain),
                None => out.push(part),
            }
        }
    } else {
        for part in once(letter).nfkc().flat_map(char::to_uppercase) {
            push_composed(if part == 'Ё' { 'Е' } else { part }, rules, out);
        }
    }
}

fn is_latin_or_greek(letter: char) -> bool {
    matches!(letter, '\0'..='\u{2af}' | '\u{370}'..='\u{3ff}' | '\u{1e00}'..='\u{1fff}')
}

fn is_folded_in_key_v1(letter: char) -> bool {
    matches!(letter as u32,
        0xaa | 0xba | 0xc0..=0x24f | 0x370..=0x557 | 0x590..=0xdff | 0xe50..=0xe59 | 0x1e00..=0x1eff | 0xfb1d..=0xfb4f | 0xfe70..=0xfefc
        | 0xff66..=0xff9f)
}

/// The Latin capitals that NFKD leaves intact.
fn transliterate_latin(letter: char) -> Option<&'static str> {
    Some(match letter {
        'Æ' => "AE",
        'Œ' => "OE",
        'ẞ' => "SS",
        'Þ' => "TH",
        'Ɓ' => "B",
        'Ð' | 'Đ' | 'Ɗ' => "D",
        'Ə' | 'Ɛ' => "E",
        'Ħ' => "H",
        'Ɨ' => "I",
        'Ƙ' => "K",
        'Ł' => "L",
        'Ŋ' => "N",
        'Ø' | 'Ɔ' => "O",
        'Ŧ' => "T",
        'Ʉ' => "U",
        'Ƴ' => "Y",
        _ => return None,
    })
}

/// The ASCII form of an Arabic, Persian, N'Ko, Indic or Thai digit.
fn convert_digit(letter: char) -> Option<char> {
    let value = match letter as u32 {
        code @ (0x660..=0x669 | 0x6f0..=0x6f9 | 0x7c0..=0x7c9 | 0xe50..=0xe59) => code % 16,
        code @ 0x900..=0xdff => (code % 0x80).checked_sub(0x66)?,
        _ => return None,
    };
    char::from_digit(value, 10)
}

/// Appends `letter`, composed with the previous one where the composite is a letter of its own, as Й and が are.
fn push_composed(letter: char, rules: Rules, out: &mut String) {
    let is_distinct_letter = |composite: &char| {
        *composite != 'Ё'
            && (rules.is_current() || !matches!(composite, '\u{ccb}' | '\u{ddd}'))
            && matches!(*composite as u32, 0x400..=0x45f | 0x620..=0x6ff | 0x900..=0xdff | 0x3040..=0x30ff | 0xac00..=0xd7a3)
    };
    let last = out.chars().next_back();
    if let Some(composite) = last.and_then(|last| compose(last, letter)).filter(is_distinct_letter) {
        out.pop();
        out.push(composite);
    } else if is_significant(letter) && !last.is_some_and(|last| is_dropped_after(last, letter, rules)) {
        out.push(letter);
    }
}

fn is_dropped_after(last: char, letter: char, rules: Rules) -> bool {
    match (last, letter) {
        // Writers often omit the nukta, which marks a sound in a loanword.
        (_, '\u{93c}' | '\u{9bc}' | '\u{a3c}' | '\u{b3c}') => {
            "कखगजडढफयডঢযਲਸਖਗਜਫଡଢ".contains(last) && last as u32 >> 7 == letter as u32 >> 7
        }
        // Match key version 1 keeps only the first letter of a pair that has a ligature.
        ('ل', 'ا' | 'آ' | 'أ' | 'إ') | ('ا' | 'و' | 'ۇ' | 'ي', '\u{674}') | ('א', 'ל') => {
            !rules.is_current()
        }
        _ => false,
    }
}

/// Whether `letter` is part of a name's spelling, and not an optional accent or symbol.
fn is_significant(letter: char) -> bool {
    match letter {
        // Modifier letters and combining accents; Hebrew points; Arabic vowel signs and the tatweel.
        '\u{2b0}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{640}' | '\u{670}' => false,
        // The signs of Indic and Southeast Asian scripts distinguish names.
        '\u{900}'..='\u{109f}' | '\u{1780}'..='\u{17dd}' => true,
        _ => letter.is_alphanumeric(),
    }
}
