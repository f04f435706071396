//! Phonetic codes of normalized names.

use rphonetic::{Encoder, Nysiis, Soundex};

/// The American Soundex code, or `None` for a name that is not in Latin letters.
///
/// ```
/// assert_eq!(samepatient::text::phonetic::soundex("SMITH JONES").as_deref(), Some("S532"));
/// assert_eq!(samepatient::text::phonetic::soundex("王"), None);
/// ```
pub fn soundex(name: &str) -> Option<String> {
    extract_latin_letters(name).map(|letters| Soundex::default().encode(&letters))
}

/// [`soundex`] as its four bytes.
pub(crate) fn soundex_bytes(name: &str) -> Option<[u8; 4]> {
    soundex(name)?.as_bytes().try_into().ok()
}

/// The NYSIIS code, or `None` for a name that is not in Latin letters.
///
/// ```
/// assert_eq!(samepatient::text::phonetic::nysiis("KNIGHT").as_deref(), Some("NAGT"));
/// ```
pub fn nysiis(name: &str) -> Option<String> {
    extract_latin_letters(name).map(|letters| Nysiis::default().encode(&letters))
}

/// A phonetic spelling that homophones share, such as Cathy and Kathy or Sara and Sarah.
/// Twins are not given homophones. Vowels are kept: Francis is not Frances.
pub(crate) fn encode_sounds(name: &str) -> Vec<u8> {
    let letters = name.as_bytes();
    let is_vowel = |letter: Option<&u8>| letter.is_some_and(|letter| b"AEIOUY".contains(letter));
    let mut sounds = Vec::with_capacity(letters.len());
    for (index, &letter) in letters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|earlier| letters[earlier]), letters.get(index + 1));
        let sound = match (letter, after) {
            (b'P', Some(b'H')) => b'F',
            (b'H', None) if matches!(before, Some(b'C' | b'S' | b'T')) => letter,
            (b'H', _) if before == Some(b'P') || before.is_some() && !is_vowel(after) => continue,
            (b'C', Some(b'E' | b'I' | b'Y')) | (b'Z', _) => b'S',
            (b'C', _) => b'K',
            (b'Y', _) => b'I',
            (b'E', None) if before == Some(b'I') => continue,
            (b'E', Some(b'Y')) if index + 2 == letters.len() => continue,
            _ => letter,
        };
        if sounds.last() != Some(&sound) || !sound.is_ascii() {
            sounds.push(sound);
        }
    }
    sounds
}

/// Whether two names have one [`encode_sounds`]. Most are told apart by the letters that it never changes or drops.
pub(crate) fn have_same_sounds(a: &str, b: &str) -> bool {
    let get_letters = |word: &[u8]| word.iter().fold(0_u32, |bits, letter| bits | 1 << (letter % 32));
    (get_letters(a.as_bytes()) ^ get_letters(b.as_bytes())) & !get_letters(b"CEFHIKPSYZ") == 0
        && encode_sounds(a) == encode_sounds(b)
}

/// The encoder panics on anything but ASCII letters.
fn extract_latin_letters(name: &str) -> Option<String> {
    let letters: String = name.chars().filter(char::is_ascii_alphabetic).collect();
    (name.is_ascii() && !letters.is_empty()).then_some(letters)
}

#[cfg(test)]
mod tests {
    use super::{encode_sounds, soundex};

    #[test]
    fn soundex_gives_the_published_codes() {
        for (name, code) in [("ASHCRAFT", "A261"), ("TYMCZAK", "T522"), ("PFISTER", "P236"), ("LEE", "L000")] {
            assert_eq!(soundex(name).as_deref(), Some(code));
        }
    }

    #[test]
    fn spellings_of_one_name_sound_the_same() {
        let same = [
            ("CATHY", "KATHY"),
            ("SARA", "SARAH"),
            ("JON", "JOHN"),
            ("BRYAN", "BRIAN"),
            ("SOFIA", "SOPHIA"),
            ("TRACEY", "TRACIE"),
        ];
        for (a, b) in same {
            assert_eq!(encode_sounds(a), encode_sounds(b), "{a} {b}");
        }
    }

    #[test]
    fn names_that_twins_are_given_do_not() {
        let different = [
            ("JAYDEN", "KAYDEN"),
            ("DANIEL", "DANIELLE"),
            ("FRANCIS", "FRANCES"),
            ("ANNA", "HANNA"),
            ("SARON", "SHARON"),
            ("JOS", "JOSH"),
        ];
        for (a, b) in different {
            assert_ne!(encode_sounds(a), encode_sounds(b), "{a} {b}");
        }
    }
}
