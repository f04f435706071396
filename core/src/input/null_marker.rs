//! The text that databases, spreadsheets and programs write for a null.

/// Spreadsheet errors that end in neither `!` nor `?`, in several locales.
const SPREADSHEET_ERRORS: [&str; 9] = ["N/A", "NA", "N/D", "NV", "N/B", "Н/Д", "ERROR", "GETTING_DATA", "DELETED"];

/// Words that are null markers inside brackets.
const BRACKETED_WORDS: [&str; 12] =
    ["null", "nil", "none", "na", "n/a", "nan", "blank", "empty", "missing", "undefined", "no value", "object Object"];

/// Whether trimmed `text` is a null marker in every field. Null, Na and Nat are names, so they are not.
///
/// ```
/// use samepatient::input::null_marker::is_null_marker;
///
/// assert!(is_null_marker(r"\N") && is_null_marker("#DIV/0!") && is_null_marker("(null)"));
/// assert!(!is_null_marker("Null") && !is_null_marker("#12"));
/// ```
#[inline]
pub fn is_null_marker(text: &str) -> bool {
    let is_among = |word: &str, words: &[&str]| words.iter().any(|listed| listed.eq_ignore_ascii_case(word));
    match text.as_bytes() {
        [b'\\', ..] => matches!(text.trim_start_matches('\\'), "N" | "n" | "0"),
        [b'#', .., b'!' | b'?'] => !text.contains(' '),
        [b'#', ..] => is_among(text.trim_matches('#'), &SPREADSHEET_ERRORS) || text.bytes().all(|byte| byte == b'#'),
        [b'(', .., b')'] | [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] => {
            is_among(&text[1..text.len() - 1], &BRACKETED_WORDS)
        }
        // SAS and Stata have special missing values from .a to .z.
        [b'.'] | [b'.', b'a'..=b'z' | b'A'..=b'Z' | b'_'] => true,
        [b'N' | b'n', b'/', b'A' | b'a'] | b"NaN" | b"NaT" | b"DBNull" | b"System.DBNull" => true,
        b"NA_character_" | b"NA_real_" | b"NA_integer_" | b"inf" | b"-inf" | b"Inf" | b"-Inf" | b"-Infinity" => true,
        // LibreOffice.
        [b'E', b'r', b'r', b':', b'0'..=b'9', _, _] => true,
        _ => false,
    }
}
