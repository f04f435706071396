//! A whole name in one field.

use super::blank::is_blank_marker;
use super::coded::SUFFIXES;
use super::name::{
    FORMER_NAME_MARKERS, PARTICLES, find_family_in_note, is_ending, parse_name, parse_suffix, split_note,
};
use super::newborn::{is_bare_newborn_phrase, parse_newborn};
use super::placeholder::is_filler_name;
use super::title::strip_titles;
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::text::fold::{fold_words, fold_words_under};
use crate::text::names::{are_nicknames, family_id, given_id};
use crate::text::rules::Rules;

/// Parses `First M Last`, `Last, First M` or an HL7 v2 XPN.
pub(super) fn parse_full_name(text: &str, rules: Rules, words: &mut String, emit: Emit<'_>) -> Outcome {
    if rules.is_current() && text.contains('^') {
        return text.split('~').map(|name| parse_xpn(name, words, emit)).fold(Outcome::Missing, Outcome::or);
    }
    let whole = fold_words_under(rules, text);
    if is_blank_marker(&whole, rules) || is_filler_name(&whole, Attribute::Family, rules) {
        return Outcome::Placeholder;
    }
    let (name, note) = split_note(text, rules).unwrap_or_else(|| (text.into(), ""));
    if !rules.is_current() {
        return parse_parts(&name, note, rules, words, emit);
    }
    let (name, former_family) = split_former_family(&name).unwrap_or((&name, ""));
    let outcome = parse_parts(name, note, rules, words, emit);
    let folded_note = fold_words(note);
    let other_name = classify_note(text, name, &folded_note);
    for (attribute, other) in other_name.into_iter().chain([(Attribute::Family, former_family)]) {
        if !other.is_empty() {
            parse_name(other, attribute, rules, words, emit);
        }
    }
    outcome
}

/// Parses `family^given^middle^suffix^prefix^degree^type`. Later components hold no part of the name.
fn parse_xpn(text: &str, words: &mut String, emit: Emit<'_>) -> Outcome {
    let mut components = text.split('^').map(|component| if component == "\"\"" { "" } else { component.trim() });
    let [family, given, middle, suffix, prefix, _, name_type] = [(); 7].map(|()| components.next().unwrap_or_default());
    // HL7 table 0200: a pseudonym that ensures anonymity, and a name that was entered in error.
    if matches!(name_type, "S" | "BAD") {
        return Outcome::Placeholder;
    }
    // The subcomponents after the surname repeat its parts.
    let family = family.split('&').next().filter(|surname| !surname.is_empty()).unwrap_or(family);
    let mut parse = |text: &str, attribute| match text {
        "" => Outcome::Missing,
        _ => parse_name(text, attribute, Rules::Current, words, emit),
    };
    let outcome = parse(family, Attribute::Family).or(parse(given, Attribute::Given));
    let is_middle_ending = !middle.is_empty() && SUFFIXES.has(&fold_words(middle));
    parse(if is_middle_ending { "" } else { middle }, Attribute::Middle);
    // DICOM swaps the prefix and the suffix. A prefix "Sr" is more often Señor or Sister.
    let dicom_suffix = if matches!(SUFFIXES.get(&fold_words(prefix)), None | Some("SR")) { "" } else { prefix };
    for suffix in [if is_middle_ending { middle } else { "" }, suffix, dicom_suffix] {
        parse_suffix(suffix, words, emit);
    }
    outcome
}

/// Splits "Irene Pruitt née Dalton" at its marker. In "Pruitt née Dalton, Irene" the family name holds both.
fn split_former_family(text: &str) -> Option<(&str, &str)> {
    text.match_indices(' ').find_map(|(index, _)| {
        let (before, (marker, after)) = (&text[..index], text[index + 1..].split_once(' ')?);
        // Nee and Nata are also given names, so as the second word they need the accent or period of a marker.
        let is_unambiguous = before.trim().contains(' ') || !marker.bytes().all(|byte| byte.is_ascii_alphabetic());
        let (former, ending) = after.split_once(',').unwrap_or((after, ""));
        let is_last = || ending.is_empty() || is_ending(&fold_words(ending));
        (is_unambiguous && (marker == "né" || FORMER_NAME_MARKERS.has(&fold_words(marker))) && is_last())
            .then_some((before, former))
    })
}

/// The other given or family name in a folded `note`. `name` is `text` without the note.
fn classify_note<'a>(text: &str, name: &str, note: &'a str) -> Option<(Attribute, &'a str)> {
    if note.is_empty() || is_ending(note) {
        return None;
    }
    let is_quoted = text.matches(['(', '[', '"']).next() == Some("\"");
    let is_given = given_id(note).is_some_and(|id| {
        let is_nickname = || fold_words(name).split(' ').filter_map(given_id).any(|other| are_nicknames(id, other));
        is_quoted || family_id(note).is_none() || is_nickname()
    });
    if is_given {
        return Some((Attribute::Given, note));
    }
    Some((Attribute::Family, find_family_in_note(note, Rules::Current).filter(|_| !is_quoted)?))
}

fn parse_parts(text: &str, note: &str, rules: Rules, words: &mut String, emit: Emit<'_>) -> Outcome {
    let fold = |text| fold_words_under(rules, text);
    let mut parts: Vec<&str> = text.split([',', '^', '\u{ff0c}']).map(str::trim).collect();
    parts.push(if is_ending(&fold(note)) { note } else { "" });
    // In "Smith, Junior" and "Silva, RN" there is no other given name.
    let is_given = matches!(parts[..], [family, given, ""]
        if !family.contains(' ') && (given_id(&fold(given)).is_some() || rules.is_current() && given == "RN"));
    let mut index = 0;
    parts.retain(|part| {
        index += 1;
        let is_name = index == 1 || index == 2 && is_given || !part.is_empty() && !is_ending(&fold(part));
        if !is_name {
            parse_suffix(part, words, emit);
        }
        is_name
    });
    let (family, forenames): (String, Vec<&str>) = match parts[..] {
        [only] => split_family(only, rules),
        _ => (parts[0].into(), parts[1..].iter().flat_map(|part| part.split_whitespace()).collect()),
    };
    parse_name(&family, Attribute::Family, rules, words, emit).or(parse_forenames(&forenames, rules, words, emit))
}

/// Splits a name without a comma into the family name and the other words.
fn split_family(text: &str, rules: Rules) -> (String, Vec<&str>) {
    let fold = |text: &str| fold_words_under(rules, text);
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let is_east_asian = |letter| matches!(letter, '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7a3}');
    if let Some(first) = text.chars().next().filter(|&first| is_east_asian(first)) {
        // The family name comes first, and in a short unspaced name it is one character.
        let is_unspaced = words.len() == 1 && text.chars().count() <= 3;
        let (family, given) = text.split_at(if is_unspaced { first.len_utf8() } else { words[0].len() });
        return (family.into(), given.split_whitespace().collect());
    }
    // "Bébé 2" and "Tremblay Bébé 2" end with the placeholder, not with a family name.
    if rules.is_current() && words.last().is_some_and(|last| last.len() <= 2) {
        let mut starts = words.len().saturating_sub(3)..words.len();
        if let Some(start) = starts.find(|&start| is_bare_newborn_phrase(&fold(&words[start..].join(" ")))) {
            return (words[..start].join(" "), words.split_off(start));
        }
    }
    let mut start = words.len().saturating_sub(1);
    while start > 1 && is_ending(&fold(words[start])) {
        start -= 1;
    }
    while start > 1 && PARTICLES.has(&fold(words[start - 1])) {
        start -= 1;
    }
    if matches!(fold(words.get(start).unwrap_or(&"")).as_str(), "GIRL" | "BOY") {
        start = words.len();
    }
    (words.split_off(start).join(" "), words)
}

fn parse_forenames(forenames: &[&str], rules: Rules, words: &mut String, emit: Emit<'_>) -> Outcome {
    let is_title = |&index: &usize| {
        // The previous word makes "med." a title in "Dr. med.".
        let text = forenames[index.saturating_sub(rules.is_current().into())..=index].join(" ");
        strip_titles(&fold_words_under(rules, &text), &text, rules).is_empty()
    };
    let is_title_alone = |word: &str| strip_titles(&fold_words_under(rules, word), word, rules).is_empty();
    let title_count = (0..forenames.len())
        .take_while(|index| is_title_alone(forenames[*index]) || *index > 0 && is_title(index))
        .count();
    let Some((given, middle)) = forenames[title_count..].split_first() else { return Outcome::Missing };
    if parse_newborn(&fold_words_under(rules, &forenames[title_count..].join(" ")), Attribute::Given, rules, emit) {
        return Outcome::Placeholder;
    }
    let middle = middle.join(" ");
    if is_ending(&fold_words_under(rules, &middle)) {
        parse_suffix(&middle, words, emit);
    } else {
        parse_name(&middle, Attribute::Middle, rules, words, emit);
    }
    parse_name(given, Attribute::Given, rules, words, emit)
}
