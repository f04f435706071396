//! Street lines and units, after USPS Publication 28.

use super::blank::{has_digit, is_blank_marker, is_digits, is_one_repeated};
use super::delivery::parse_route;
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

pub(super) static STREET_TYPES: Lexicon = Lexicon::new(include_str!("../../data/street_suffixes.txt"));
pub(super) static DIRECTIONS: Lexicon = Lexicon::new(include_str!("../../data/directionals.txt"));
static DESIGNATORS: Lexicon = Lexicon::new(concat!(include_str!("../../data/unit_designators.txt"), "FLAT\n"));

/// Words that are abbreviated in any position.
pub(super) static ABBREVIATIONS: Lexicon = Lexicon::new(
    "ST SAINT\nMT MOUNT\nFT FORT\n1ST FIRST\n2ND SECOND\n3RD THIRD\n4TH FOURTH\n5TH FIFTH\n6TH SIXTH\n7TH SEVENTH
     8TH EIGHTH\n9TH NINTH\n10TH TENTH",
);

static NO_ADDRESS: Lexicon = Lexicon::new(
    "HOMELESS UNHOUSED UNSHELTERED UNDOMICILED TRANSIENT NFA NO_FIXED_ABODE NO_FIXED_ADDRESS NO_ADDRESS \
     NO_KNOWN_ADDRESS NO_PERMANENT_ADDRESS BAD_ADDRESS GENERAL_DELIVERY SAME SAME_AS_ABOVE RETURN_MAIL N_F_A NO_ABODE \
     ROUGH_SLEEPER ROUGH_SLEEPING NO_HOME SDF S_D_F SANS_ABRI SANS_ADRESSE OFW O_F_W OBDACHLOS WOHNUNGSLOS SIN_HOGAR \
     SIN_TECHO SIN_DIRECCION SEM_ABRIGO SEM_TETO SEM_ENDERECO MORADOR_DE_RUA SENZATETTO SENZA_TETTO DAKLOOS ZVW \
     ZVWOVP BEZDOMNY BEZDOMNA БОМЖ",
);

/// Phrases that mean "no address" anywhere in a line without a number.
const NO_ADDRESS_PHRASES: [&str; 14] = [
    "HOMELESS",
    "UNKNOWN",
    "NO FIXED",
    "SANS DOMICILE",
    "INCONNU",
    "OHNE FESTEN",
    "UNBEKANNT",
    "SIN DOMICILIO",
    "SITUACION DE CALLE",
    "SITUACAO DE RUA",
    "SEM RESIDENCIA",
    "FISSA DIMORA",
    "ZONDER VASTE",
    "ONBEKEND",
];

/// Whether folded words say that there is no address.
pub(super) fn is_address_placeholder(words: &str) -> bool {
    if words.starts_with(|first: char| first.is_ascii_digit()) {
        return is_one_repeated(words) && (words.len() > 3 || words.starts_with('0')) || words.ends_with(" UNKNOWN");
    }
    words.is_empty()
        || is_blank_marker(words, Rules::Current)
        || NO_ADDRESS.get_phrase(Rules::Current, words).is_some()
        || words.len() > 8 && !has_digit(words) && NO_ADDRESS_PHRASES.iter().any(|phrase| words.contains(phrase))
}

/// Emits the street and any unit of one address line.
pub(super) fn parse_street_line(words: &[&str], out: &mut String, emit: Emit<'_>) -> Outcome {
    let (street, unit_words) = split_unit(words);
    if let Some(route) = parse_route(street) {
        emit(Attribute::Street, &route);
        return Outcome::Valid.or(parse_unit(unit_words, out, emit));
    }
    write_street(street, out);
    if is_address_placeholder(out) {
        return if unit_words.is_empty() { Outcome::Placeholder } else { parse_unit(unit_words, out, emit) };
    }
    // Parse again after abbreviation so that normalization is idempotent.
    let may_reparse = |word: &&str| {
        DESIGNATORS.has(word)
            || matches!(*word, "STRASSE" | "NO" | "NR")
            || ABBREVIATIONS.get(word).is_some_and(|short| short != *word)
    };
    let ends_with_number = !unit_words.is_empty() && street.last().is_some_and(|last| has_digit(last));
    let outcome = if (ends_with_number || street.iter().any(may_reparse)) && !out.split(' ').eq(words.iter().copied()) {
        let line = out.clone();
        parse_street_line(&line.split(' ').collect::<Vec<_>>(), out, emit)
    } else {
        emit(Attribute::Street, out);
        Outcome::Valid
    };
    outcome.or(parse_unit(unit_words, out, emit))
}

fn split_unit<'a, 'b>(words: &'a [&'b str]) -> (&'a [&'b str], &'a [&'b str]) {
    match words {
        // In "#12 Main St" the number is the house's.
        ["#", _, next, ..] if !is_unit_number(next) => split_unit(&words[1..]),
        ["#", number, ..] if !is_unit_number(number) => split_unit(&words[1..]),
        [first, number, ..] if is_unambiguous_designator(first) && is_unit_number(number) => (&words[2..], &words[..2]),
        [first, _] if is_unambiguous_designator(first) => (&[], words),
        _ => words.split_at((1..words.len()).find(|&index| starts_unit(words, index)).unwrap_or(words.len())),
    }
}

/// Whether the unit starts at `index`, which is not the first.
pub(super) fn starts_unit(words: &[&str], index: usize) -> bool {
    let (before, word, after) = (words[index - 1], words[index], &words[index + 1..]);
    // A bare number after "Highway" or "County Road" is the road's, and after "Karl Marx Str" the house's.
    let follows_street = || {
        index > 2
            && has_digit(words[0])
            && matches!(STREET_TYPES.get(before), Some("ST" | "AVE" | "DR" | "LN" | "CT" | "BLVD" | "PL" | "CIR"))
    };
    match (DESIGNATORS.get(word), after) {
        (Some("#"), _) => before != "BOX",
        (Some(_), [number, ..]) if is_unambiguous_designator(word) && (index > 1 || is_unit_number(number)) => {
            is_unit_number(number) || !STREET_TYPES.has(number)
        }
        (Some(_), [] | [_]) => index > 2 && STREET_TYPES.has(before) && after.iter().all(|next| is_unit_number(next)),
        (Some(_), _) => false,
        (None, ["FL" | "FLOOR"]) => index > 1 && has_digit(word),
        (None, []) => has_digit(word) && follows_street(),
        (None, _) => false,
    }
}

/// The street types that are seldom anything else, as Lake, Park and Hill may be.
pub(super) fn is_unambiguous_street_type(word: &str) -> bool {
    matches!(
        STREET_TYPES.get(word),
        Some("ST" | "AVE" | "RD" | "DR" | "LN" | "CT" | "BLVD" | "PL" | "WAY" | "CIR" | "TER" | "PKWY" | "HWY")
    )
}

/// The other designators, such as Key, Pier and Front, are also street names.
pub(super) fn is_unambiguous_designator(word: &str) -> bool {
    matches!(
        DESIGNATORS.get(word),
        Some("#" | "APT" | "UNIT" | "STE" | "RM" | "BLDG" | "FLAT" | "TRLR" | "DEPT" | "LOT")
    )
}

pub(super) fn is_unit_number(word: &str) -> bool {
    word.len() == 1 || has_digit(word)
}

/// The words after "PO Box", however that is spelled.
pub(super) fn strip_post_box<'a, 'b>(words: &'a [&'b str]) -> Option<&'a [&'b str]> {
    match words {
        ["P", "O", "BOX" | "B", rest @ ..] | ["POST", "OFFICE", "BOX", rest @ ..] | ["PO", "BOX", rest @ ..] => {
            Some(rest)
        }
        ["POBOX" | "POB" | "BOX", rest @ ..] if matches!(rest, ["#", number, ..] | [number, ..] if has_digit(number)) => {
            Some(rest)
        }
        _ => None,
    }
}

/// Abbreviates a street type or direction only where it is one, so "12 North Lake Drive" is `12 N LAKE DR`.
fn write_street(words: &[&str], out: &mut String) {
    out.clear();
    let words = strip_post_box(words).inspect(|_| out.push_str("PO BOX")).unwrap_or(words);
    let name_start = usize::from(words.first().is_some_and(|number| has_digit(number)));
    for (index, &word) in words.iter().enumerate().filter(|word| *word.1 != "#") {
        // "Calle Mayor nº 7".
        if index > 0
            && name_start == 0
            && matches!(word, "NO" | "NR")
            && words.get(index + 1).is_some_and(|next| is_digits(next))
        {
            continue;
        }
        let ends_name = match words[index + 1..] {
            [] => true,
            [next] => DIRECTIONS.has(next) || is_digits(next),
            [next, ..] => is_digits(next),
        };
        let short = if index < name_start || index > 0 && is_unambiguous_designator(words[index - 1]) {
            None
        } else {
            (if ends_name { STREET_TYPES.get(word) } else { None })
                .or_else(|| DIRECTIONS.get(word).filter(|_| index == name_start || index + 1 == words.len()))
                .or_else(|| ABBREVIATIONS.get(word))
        };
        if !out.is_empty() {
            out.push(' ');
        }
        out.push_str(if word == "STRASSE" { "ST" } else { short.unwrap_or(word) });
        // German attaches the street type to the name: "Hauptstr." is "Hauptstraße".
        if word.len() > 5 && word.ends_with("STR") {
            out.push_str("ASSE");
        }
    }
}

/// Emits a unit without its designators, so that "Apt 2-B" and "#2B" agree. Other words stay.
pub(super) fn parse_unit(words: &[&str], out: &mut String, emit: Emit<'_>) -> Outcome {
    if words.is_empty() {
        return Outcome::Missing;
    }
    out.clear();
    let is_numbered = words.iter().any(|word| is_unit_number(word) && !matches!(*word, "#" | ","));
    let mut previous = "";
    for &word in words {
        let designator = DESIGNATORS.get(word);
        if word == "," || designator.is_some() && (is_numbered || is_unambiguous_designator(word)) {
            continue;
        }
        let is_letter = |word: &str| word.len() == 1 && !is_digits(word);
        let is_one_label = is_digits(previous) && is_letter(word) || is_letter(previous) && is_digits(word);
        if !out.is_empty() && !is_one_label {
            out.push(' ');
        }
        out.push_str(designator.unwrap_or(word));
        previous = word;
    }
    if out.contains(' ') {
        let line = out.clone();
        let words: Vec<&str> = line.split(' ').collect();
        if is_whole_street(&words) {
            return parse_street_line(&words, out, emit);
        }
    }
    // Unit 1111 is real.
    if !is_digits(out) && is_address_placeholder(out) || out == "0" {
        return Outcome::Placeholder;
    }
    emit(Attribute::Unit, out);
    Outcome::Valid
}

/// Whether a second line holds the street, as it does below "c/o" or a building's name.
pub(super) fn is_whole_street(words: &[&str]) -> bool {
    match words {
        [number, _, rest @ ..] if is_digits(number) => rest.iter().any(|word| is_unambiguous_street_type(word)),
        _ => strip_post_box(words).is_some() || parse_route(words).is_some(),
    }
}
