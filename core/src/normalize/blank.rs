//! What people and programs write when they have no value.

use super::Outcome;
use crate::text::fold::fold_words;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

static BLANKS: Lexicon = Lexicon::new(concat!(
    "UNKNOWN UNK UNKN UKN UNKOWN UNKNOW NOT_KNOWN DONT_KNOW UNAVAILABLE NOT_AVAILABLE NOT_APPLICABLE NOT_GIVEN \
     NOT_PROVIDED NOT_STATED NOT_RECORDED NOT_SPECIFIED NOT_LISTED NOT_ON_FILE UNSPECIFIED NONE NONE_GIVEN NO_DATA \
     REFUSED DECLINED WITHHELD REDACTED MISSING PENDING TBD UNDEFINED DESCONOCIDO N_A NA NULL NAN NAT NIL\n+\n",
    include_str!("../../data/unknown_words.txt"),
));

/// Whether folded `words` only say that there is no value.
#[inline]
pub(super) fn is_blank_marker(words: &str, rules: Rules) -> bool {
    BLANKS.get_phrase(rules, words).is_some() || (words.len() > 2 && words.bytes().all(|byte| byte == b'X'))
}

/// The outcome for `text` that could not be parsed as its field.
#[cold]
pub(super) fn classify_unparsed(text: &str) -> Outcome {
    let words = fold_words(text);
    if words.is_empty() || is_blank_marker(&words, Rules::Current) { Outcome::Placeholder } else { Outcome::Invalid }
}

#[inline]
pub(super) fn is_one_repeated(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes.iter().all(|&byte| byte == bytes[0])
}

#[inline]
pub(super) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
pub(super) fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}
