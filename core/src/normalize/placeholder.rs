//! Placeholder names. A word that is also a real name in its field is never one of them.

use super::blank::{is_blank_marker, is_digits};
use crate::schema::attribute::Attribute;
use crate::text::fold::split_first_word;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

/// Placeholders in any name field.
static FILLERS: Lexicon = Lexicon::new(
    "UNKNOWN UNK UNIDENTIFIED UNNAMED NONAME ANONYMOUS PATIENT RESIDENT RESPONDENT OCCUPANT INMATE ADULT \
     FEMALE WOMAN GENTLEMAN WIFE SPOUSE DAUGHTER GRANDCHILD GRANDSON GRANDDAUGHTER MOTHER NAME FIRSTNAME LASTNAME \
     SURNAME FNU LNU NMI NMN NFN NLN REFUSED DECLINED DECEASED DUPLICATE TRAUMA BARONET MR MRS XX
     +
     NN PATIENTE PATIENTIN PACIENTE PAZIENTE",
);

/// Family names, but not given names.
static GIVEN_FILLERS: Lexicon = Lexicon::new(
    "CHILD KID MALE PERSON HUSBAND DAD MOM PARENT NEPHEW NIECE COUSIN FRIEND GUEST STUDENT CLIENT OLDEST YOUNGEST \
     FIRST NULL TENANT
     +
     HOMME FEMME HOMBRE MUJER HOMEM MULHER MASCULINO FEMENINO FEMININO MANNLICH WEIBLICH FULANO FULANA",
);

/// Placeholders only beside other ones: "Lady of the House", "No Name".
static DEPENDENT_FILLERS: Lexicon =
    Lexicon::new("OF THE IN NO LAST MIDDLE LADY MAN SON HEAD HOUSE HOME HOUSEHOLD\n+\nMANN FRAU UOMO DONNA VROUW X");

/// Given and family names. Match key version 1 knows only the first [`KEY_V1_PAIR_COUNT`].
const PLACEHOLDER_PAIRS: [[&str; 2]; 8] = [
    ["JOHN", "DOE"],
    ["JANE", "DOE"],
    ["DOE", "JOHN"],
    ["DOE", "JANE"],
    ["MICKEY", "MOUSE"],
    ["MAX", "MUSTERMANN"],
    ["ERIKA", "MUSTERMANN"],
    ["X", "X"],
];
const KEY_V1_PAIR_COUNT: usize = 5;

/// Whether a given and a family name, both normalized, are together a placeholder. Both are then missing.
///
/// ```
/// use samepatient::normalize::is_placeholder_name;
///
/// assert!(is_placeholder_name("JANE", "DOE"));
/// assert!(!is_placeholder_name("MARK", "DOE"));
/// ```
pub fn is_placeholder_name(given: &str, family: &str) -> bool {
    is_placeholder_pair(given, family, Rules::Current)
}

pub(super) fn is_placeholder_pair(given: &str, family: &str, rules: Rules) -> bool {
    let pairs = &PLACEHOLDER_PAIRS[..if rules.is_current() { PLACEHOLDER_PAIRS.len() } else { KEY_V1_PAIR_COUNT }];
    pairs.contains(&[given, family])
        || matches!(given, "TEST" | "TESTING" | "DUMMY" | "TESTPATIENT" | "TEST PATIENT")
        || given.starts_with("ZZTEST")
        || family.starts_with("ZZTEST")
}

/// Every placeholder has a given or a family name that passes this test.
pub(crate) fn may_be_placeholder_name(name: &str) -> bool {
    is_placeholder_name(name, "") || PLACEHOLDER_PAIRS.iter().any(|[_, family]| name == *family)
}

/// Whether the folded `words` of one name field are a placeholder.
pub(super) fn is_filler_name(words: &str, attribute: Attribute, rules: Rules) -> bool {
    let is_given_filler = |word| attribute == Attribute::Given && GIVEN_FILLERS.has_under(rules, word);
    let is_blank = |word| !matches!(word, "NULL" | "NA" | "NAN" | "NAT" | "NIL") && is_blank_marker(word, rules);
    // Unidentified patients are often numbered: "Inconnu2", "Unbekannt 14".
    let is_numbered_blank = |word: &str| {
        let stem = word.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == ' ');
        rules.is_current() && stem.len() > 3 && stem != "NULL" && is_blank_marker(stem, rules)
    };
    let (first, rest) = split_first_word(words);
    if rest.is_empty() {
        return first.is_empty()
            || FILLERS.has_under(rules, first)
            || is_given_filler(first)
            || is_blank(first)
            || is_numbered_blank(first);
    }
    let is_filler =
        |word| FILLERS.has_under(rules, word) || word == "OF" || is_given_filler(word) || is_numbered_blank(word);
    let is_compatible = |word| {
        is_filler(word)
            || DEPENDENT_FILLERS.has_under(rules, word)
            || GIVEN_FILLERS.has_under(rules, word)
            || is_digits(word)
    };
    words != "N A" && is_blank_marker(words, rules)
        || is_numbered_blank(words)
        || words == "TEST PATIENT"
        || rules.is_current() && matches!(words, "N N" | "FULANO DE TAL" | "FULANA DE TAL")
        || words.split(' ').all(is_compatible) && words.split(' ').any(is_filler)
}
