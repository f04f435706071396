//! Given, middle and family names.

use super::blank::{classify_unparsed, is_blank_marker, is_digits};
use super::coded::{BARE_SUFFIXES, BIRTH_ORDERS, SUFFIXES};
use super::newborn::{is_twin_word, parse_newborn};
use super::number::strip_float_format;
use super::placeholder::is_filler_name;
use super::title::{is_honorific, strip_family_titles, strip_titles};
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::text::fold::{WORDS, fold_words_under, split_first_word, split_last_word};
use crate::text::lexicon::Lexicon;
use crate::text::names::{family_id, given_id};
use crate::text::rules::Rules;

/// Words between two family names of one person.
pub(super) static FORMER_NAME_MARKERS: Lexicon =
    Lexicon::new("NEE\n+\nGEB GEBORENE GEBOREN VERH NATA NACIDA NASCIDA EPOUSE VEUVE FORMERLY FKA УРОЖД");

/// Words that begin a family name.
pub(super) static PARTICLES: Lexicon =
    Lexicon::new("VAN VON DER DEN DE DEL DELLA DI DA DOS DAS DU LA LAS LOS TER TEN ST MC AL EL BIN");

/// Notes that many patients share, and that are therefore no former name.
static REMARKS: Lexicon = Lexicon::new(
    "OLD NEW DUP DUPE MERGED MERGE INACTIVE ACTIVE TEST TEMP VIP STAFF EMPLOYEE MINOR CHILD SON FATHER MOM MUM DAD \
     HUSBAND TWIN BABY MAIDEN MARRIED DIVORCED WIDOW ALIAS AKA PREFERRED LEGAL CONFIDENTIAL PRIVATE DNR DNU ERROR VOID \
     DELETE DELETED EXPIRED DEAD DECD RIP MOVED HOSPICE MALE SIC DOUBLON DECEDE DECEDEE DUBLETTE VERSTORBEN DUPLICADO \
     FALLECIDO FALECIDO MADRE PADRE HIJO HIJA PERE MERE FILS",
);

/// Parses one name field. `attribute` is the given, middle, family or mother's maiden name.
pub(super) fn parse_name(
    text: &str,
    attribute: Attribute,
    rules: Rules,
    words: &mut String,
    emit: Emit<'_>,
) -> Outcome {
    if let Some((name, note)) = split_note(text, rules) {
        return parse_name_with_note(&name, note, attribute, rules, words, emit);
    }
    if matches!(text, "NaN" | "<NA>") || text.eq_ignore_ascii_case("n/a") || text.eq_ignore_ascii_case("#n/a") {
        return Outcome::Placeholder;
    }
    let words = WORDS.fold_under(rules, text, words);
    if attribute != Attribute::Family || words.len() <= 8 && !rules.is_current() {
        return parse_folded_name(words, text, attribute, rules, emit);
    }
    let (mut outcome, mut rest) = (Outcome::Missing, words);
    while let Some((name, after)) = split_at_marker(rest, rules) {
        outcome = outcome.or(parse_folded_name(name, text, attribute, rules, emit));
        rest = after;
    }
    outcome.or(parse_folded_name(rest, text, attribute, rules, emit))
}

/// Splits folded "Pruitt née Dalton" into its two names.
fn split_at_marker(words: &str, rules: Rules) -> Option<(&str, &str)> {
    if !rules.is_current() {
        return words.split_once(" NEE ");
    }
    words.match_indices(' ').find_map(|(index, _)| {
        let (word, after) = split_first_word(&words[index + 1..]);
        let follows_particle = || PARTICLES.has(split_last_word(&words[..index]).1);
        (FORMER_NAME_MARKERS.has(word) && !after.is_empty() && !follows_particle()).then(|| (&words[..index], after))
    })
}

/// `text` is what `words` were folded from.
fn parse_folded_name(words: &str, text: &str, attribute: Attribute, rules: Rules, emit: Emit<'_>) -> Outcome {
    let words = match attribute {
        Attribute::Given => strip_titles(words, text, rules),
        // Lord, Dame and Pastor are family names too, and a middle name may be anything.
        Attribute::Family => strip_family_titles(words, rules),
        _ => words,
    };
    if !words.is_empty() && !words.chars().any(char::is_alphabetic) {
        return classify_unparsed(text);
    }
    let is_own_name = matches!(attribute, Attribute::Given | Attribute::Family);
    if is_own_name && parse_newborn(words, attribute, rules, emit) || is_filler_name(words, attribute, rules) {
        return Outcome::Placeholder;
    }
    let name = extract_endings(words, attribute, rules, emit);
    if name.len() < words.len() && (is_filler_name(name, attribute, rules) || !name.chars().any(char::is_alphabetic)) {
        return Outcome::Placeholder;
    }
    emit(attribute, name);
    Outcome::Valid
}

/// Removes trailing suffixes, honorifics, birth orders and a given name's middle initials, and emits them.
fn extract_endings<'a>(mut words: &'a str, attribute: Attribute, rules: Rules, emit: Emit<'_>) -> &'a str {
    let is_patients = attribute != Attribute::MothersMaidenName;
    let mut initials = "";
    loop {
        let (rest, last) = split_last_word(words);
        if rest.is_empty() && !matches!(last, "JR" | "III") {
            break;
        }
        let (before_previous, previous) = split_last_word(rest);
        let order = BIRTH_ORDERS.get_under(rules, last).filter(|order| is_digits(order));
        if let Some(order) =
            order.filter(|_| is_twin_word(previous, rules) && (rules.is_current() || !SUFFIXES.has(last)))
        {
            emit(Attribute::BirthOrder, order);
            words = before_previous;
        } else if let Some(suffix) = SUFFIXES.get(last) {
            if is_patients {
                emit(Attribute::Suffix, suffix);
            }
            words = rest;
        } else if is_honorific(last) {
            words = rest;
        } else if last == "D"
            && matches!(previous, "M" | "PH")
            && attribute == Attribute::Family
            && !before_previous.is_empty()
        {
            words = before_previous;
        } else if attribute == Attribute::Given && last.len() == 1 && !is_digits(last) {
            (words, initials) = (rest, last);
        } else if let Some(order) =
            order.filter(|_| rules.is_current() && attribute == Attribute::Given && is_digits(last))
        {
            // "Niña 1" and "Niña 2" are twins in any language, and must not pass for a typo.
            emit(Attribute::BirthOrder, order);
            words = rest;
        } else {
            break;
        }
    }
    if !initials.is_empty() {
        emit(Attribute::Middle, initials);
    }
    words
}

/// Whether folded `words` are only what follows a name, such as `JR MD`.
pub(super) fn is_ending(words: &str) -> bool {
    matches!(words, "M D" | "PH D") || words.split(' ').all(|word| SUFFIXES.has(word) || is_honorific(word))
}

/// Splits `Robert (Bob)` or `Robert "Bob" J` into the name and the note.
pub(super) fn split_note(text: &str, rules: Rules) -> Option<(String, &str)> {
    let is_opening = |letter| matches!(letter, '(' | '"') || letter == '[' && rules.is_current();
    let is_closing = |letter| matches!(letter, ')' | '"') || letter == ']' && rules.is_current();
    let (before, rest) = text.split_once(is_opening)?;
    let (note, after) = rest.split_once(is_closing)?;
    let name = format!("{before} {after}").replace(is_opening, " ");
    name.chars().any(char::is_alphabetic).then_some((name, note))
}

/// The family name in a folded `note`, unless it is a remark such as "do not use".
pub(super) fn find_family_in_note(note: &str, rules: Rules) -> Option<&str> {
    let (first, rest) = split_first_word(note);
    if FORMER_NAME_MARKERS.has_under(rules, first) && !rest.is_empty() {
        return Some(rest);
    }
    if !rules.is_current() {
        return family_id(note).map(|_| note);
    }
    let (particles, last) = split_last_word(note);
    let is_word = last.chars().count() > 2 && last.chars().all(|letter| !letter.is_ascii_digit()) && !REMARKS.has(last);
    let is_name = is_word && particles.split_terminator(' ').all(|word| PARTICLES.has(word));
    (is_name || family_id(note).is_some() && !REMARKS.has(note)).then_some(note)
}

/// A note is another name, an ending or a remark.
fn parse_name_with_note(
    text: &str,
    note: &str,
    attribute: Attribute,
    rules: Rules,
    words: &mut String,
    emit: Emit<'_>,
) -> Outcome {
    let note = fold_words_under(rules, note);
    if is_ending(&note) || note.split_once(' ').is_some_and(|(first, _)| is_twin_word(first, rules)) {
        return parse_name(&format!("{text} {note}"), attribute, rules, words, emit);
    }
    let outcome = parse_name(text, attribute, rules, words, emit);
    let other_name = match attribute {
        Attribute::Given => Some(note.as_str()).filter(|note| given_id(note).is_some()),
        Attribute::Family => find_family_in_note(&note, rules),
        _ => None,
    };
    other_name.map_or(outcome, |other| outcome.or(parse_name(other, attribute, rules, words, emit)))
}

pub(super) fn parse_suffix(text: &str, words: &mut String, emit: Emit<'_>) -> Outcome {
    let words = WORDS.fold(strip_float_format(text).unwrap_or(text), words);
    match BARE_SUFFIXES
        .get_phrase(Rules::Current, words)
        .or_else(|| words.split(' ').find_map(|word| SUFFIXES.get(word)))
    {
        Some(suffix) => {
            emit(Attribute::Suffix, suffix);
            Outcome::Valid
        }
        None if words.is_empty() || is_blank_marker(words, Rules::Current) => Outcome::Placeholder,
        None if is_ending(words) => Outcome::Missing,
        None => Outcome::Invalid,
    }
}
