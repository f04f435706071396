//! Address fields, and whole addresses on one line.

use super::blank::{has_digit, is_digits};
use super::delivery::{has_leading_street_type, parse_route, remove_recipients};
use super::number::parse_postal_code;
use super::street::{
    ABBREVIATIONS, DIRECTIONS, STREET_TYPES, is_address_placeholder, is_unambiguous_designator,
    is_unambiguous_street_type, is_whole_street, parse_street_line, parse_unit, starts_unit, strip_post_box,
};
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::text::fold::{ADDRESS, WORDS, split_first_word};
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

static STATES: Lexicon = Lexicon::new(concat!(
    include_str!("../../data/states.txt"),
    "PR PUERTO_RICO\nGU GUAM\nVI VIRGIN_ISLANDS\nAS AMERICAN_SAMOA\nMP\nDC WASHINGTON_DC\n",
    "NSW NEW_SOUTH_WALES\nVIC VICTORIA\nQLD QUEENSLAND\nTAS TASMANIA\nSA SOUTH_AUSTRALIA\nWA WESTERN_AUSTRALIA\n",
    "ON ONTARIO\nQC QUEBEC\nBC BRITISH_COLUMBIA\nAB ALBERTA\nMB MANITOBA\nSK SASKATCHEWAN\nNS NOVA_SCOTIA\n",
));

static COUNTRIES: Lexicon = Lexicon::new("US USA U_S_A UNITED_STATES UK UNITED_KINGDOM CANADA AUSTRALIA");

const MAX_WORDS: usize = 32;

/// Reads `street`, `street2` or `address`.
pub(super) fn parse_address_line(
    text: &str,
    field: Field,
    folded: &mut String,
    out: &mut String,
    emit: Emit<'_>,
) -> Outcome {
    // Some exports write a line break as a backslash and an n.
    let unescaped = text.as_bytes().contains(&b'\\').then(|| text.replace("\\n", "\n"));
    let text = unescaped.as_deref().unwrap_or(text);
    let with_care_of = text.strip_prefix(['%', '℅']).map(|recipient| format!("c/o {recipient}"));
    let mut rest = ADDRESS.fold(with_care_of.as_deref().unwrap_or(text), folded);
    if field != Field::Street2 && is_address_placeholder(rest) {
        return Outcome::Placeholder;
    }
    let (mut buffer, mut count) = ([""; MAX_WORDS], 0);
    while !rest.is_empty() {
        let Some(word) = buffer.get_mut(count) else { return Outcome::Invalid };
        (*word, rest) = split_first_word(rest);
        count += 1;
    }
    let mut words = trim_commas(&buffer[..count]);
    if field == Field::Address || field == Field::Street && words.contains(&",") && ends_with_state_and_zip(words) {
        words = extract_locality(words, out, emit);
        if words.is_empty() {
            return Outcome::Valid;
        }
    }
    let without_recipients = remove_recipients(words);
    if let Some(kept) = &without_recipients {
        words = trim_commas(kept);
        if words.is_empty() {
            return Outcome::Placeholder;
        }
    }
    if field == Field::Street2 {
        if !is_whole_street(words) {
            return parse_unit(words, out, emit);
        }
        if words.contains(&",") && ends_with_state_and_zip(words) {
            words = extract_locality(words, out, emit);
        }
    }
    if let Some(route) = parse_route(words) {
        emit(Attribute::Street, &route);
        return Outcome::Valid;
    }
    if words.contains(&",") { parse_comma_separated(words, out, emit) } else { parse_street_line(words, out, emit) }
}

/// Finds the street in "Elm Care Home, 12 Main St, Apt 2". Strangers share the name before it.
fn parse_comma_separated(words: &[&str], out: &mut String, emit: Emit<'_>) -> Outcome {
    let parts: Vec<&[&str]> = words.split(|word| *word == ",").filter(|part| !part.is_empty()).collect();
    let is_unit = |part: &&[&str]| is_unambiguous_designator(part[0]) && part.len() <= 3;
    let (units, lines): (Vec<&[&str]>, Vec<&[&str]>) = parts.into_iter().partition(is_unit);
    let numbered = lines
        .iter()
        .position(|line| has_digit(line[0]) || strip_post_box(line).is_some() || parse_route(line).is_some());
    let start = numbered.map_or(0, |index| index - usize::from(continues_street(&lines, index)));
    let outcome = parse_street_line(&lines[start..].concat(), out, emit);
    outcome.or(parse_unit(&units.concat(), out, emit))
}

/// Whether the number that starts `lines[index]` belongs to the street before it: "Calle Mayor, 7".
fn continues_street(lines: &[&[&str]], index: usize) -> bool {
    let (line, Some(previous)) = (lines[index], index.checked_sub(1).map(|before| lines[before])) else { return false };
    let has_street_type = lines[index..].iter().take(2).flat_map(|line| *line).any(|word| STREET_TYPES.has(word));
    let has_name = line.iter().any(|word| !has_digit(word) && word.chars().count() > 3);
    let is_name_first = has_leading_street_type(previous) && !line.iter().any(|word| is_unambiguous_street_type(word));
    let is_numbered = previous.last().is_some_and(|last| has_digit(last));
    has_digit(line[0]) && (is_name_first || !has_street_type && (!has_name || is_numbered))
}

fn trim_commas<'a, 'b>(mut words: &'a [&'b str]) -> &'a [&'b str] {
    while let [",", rest @ ..] | [rest @ .., ","] = words {
        words = rest;
    }
    words
}

fn ends_with_state_and_zip(words: &[&str]) -> bool {
    let (rest, code) = split_postal_code(words);
    !code.is_empty() && split_listed(rest, &STATES).is_some()
}

/// Emits the postal code, state and city at the end of a one-line address, and returns what comes before them.
fn extract_locality<'a, 'b>(words: &'a [&'b str], out: &mut String, emit: Emit<'_>) -> &'a [&'b str] {
    let words = split_listed(words, &COUNTRIES).map_or(words, |split| trim_commas(split.0));
    let (words, code) = split_postal_code(words);
    if !code.is_empty() {
        parse_postal_code(&code.join(" "), out, emit);
    }
    let Some((rest, state)) = split_state(words, !code.is_empty()) else {
        return extract_city(words, !code.is_empty(), out, emit);
    };
    emit(Attribute::State, state);
    // In "12 Main St, New York" the name is the city's as well.
    let is_also_city = words.last() != Some(&state)
        && matches!(rest, [number, street @ .., ","] if has_digit(number) && !street.contains(&","));
    extract_city(if is_also_city { words } else { trim_commas(rest) }, true, out, emit)
}

/// Splits off a state, if the context shows that CT is not a street type and NE not a direction.
fn split_state<'a, 'b>(words: &'a [&'b str], has_code: bool) -> Option<(&'a [&'b str], &'static str)> {
    let (rest, state) = split_listed(words, &STATES)?;
    let is_plain = words.last() == Some(&state) && !STREET_TYPES.has(state) && !DIRECTIONS.has(state);
    let signals = [has_code, is_plain, find_city_start(rest).is_some()];
    (rest.contains(&",") || signals.into_iter().filter(|&signal| signal).count() >= 2).then_some((rest, state))
}

/// `has_region` says that a state or postal code came after these words.
fn extract_city<'a, 'b>(words: &'a [&'b str], has_region: bool, out: &mut String, emit: Emit<'_>) -> &'a [&'b str] {
    let is_numbered = |words: &[&str]| words.iter().any(|word| has_digit(word));
    let start = match words.iter().rposition(|word| *word == ",") {
        Some(comma) => Some(comma + 1),
        None if !has_region => None,
        None if is_numbered(words) => find_city_start(words),
        None => Some(0),
    };
    let Some((rest, locality)) = start.map(|start| words.split_at(start)) else { return words };
    let (code, city) = match locality {
        // Continental Europe puts the code before the city.
        [code, city @ ..] if is_digits(code) && code.len() >= 4 && !has_region && is_numbered(rest) => (*code, city),
        _ => ("", locality),
    };
    let is_street = matches!(rest, [number, ","] if has_digit(number));
    if city.is_empty() || is_street || is_numbered(city) || city.iter().any(|word| is_unambiguous_designator(word)) {
        return words;
    }
    parse_postal_code(code, out, emit);
    write_city(&city.join(" "), out, emit);
    trim_commas(rest)
}

/// The index of the city when no comma precedes it: after the unit or box number, else after the first street type.
fn find_city_start(words: &[&str]) -> Option<usize> {
    let last_number = words.iter().rposition(|word| has_digit(word))?;
    let unit = (1..words.len()).find(|&index| starts_unit(words, index));
    let street_type = || (2..words.len()).find(|&index| is_unambiguous_street_type(words[index]));
    let end = match unit {
        Some(unit) => last_number.max(unit + 1),
        None if strip_post_box(words).is_some() || parse_route(words).is_some() => last_number,
        None => {
            street_type().or_else(|| (2..words.len()).find(|&index| STREET_TYPES.has(words[index])))?.max(last_number)
        }
    };
    let has_quadrant = words.get(end + 1).is_some_and(|next| next.len() == 2 && DIRECTIONS.has(next));
    Some(end + 1 + usize::from(has_quadrant)).filter(|&start| start < words.len())
}

fn split_postal_code<'a, 'b>(words: &'a [&'b str]) -> (&'a [&'b str], &'a [&'b str]) {
    let is_number = |word: &str, digits| word.len() == digits && is_digits(word);
    let is_mixed = |word: &str| has_digit(word) && !is_digits(word) && word.len() <= 4;
    let lacks_house_number = |rest: &[&str]| has_leading_street_type(rest) && !rest.iter().any(|word| has_digit(word));
    let length = match words {
        [.., _, zip, plus_four] if is_number(zip, 5) && is_number(plus_four, 4) => 2,
        [.., "BOX" | "#", _] => 0,
        [.., before, zip] if (is_number(zip, 5) || is_number(zip, 9)) && !is_unambiguous_designator(before) => 1,
        [rest @ .., code]
            if is_number(code, 4)
                && (rest.ends_with(&[","]) && !lacks_house_number(rest) || split_listed(rest, &STATES).is_some()) =>
        {
            1
        }
        // British and Canadian codes.
        [.., _, outward, inward] if is_mixed(outward) && is_mixed(inward) && inward.len() == 3 => 2,
        _ => 0,
    };
    let (rest, code) = words.split_at(words.len() - length);
    (trim_commas(rest), code)
}

/// Splits off the longest listed phrase that ends the words.
fn split_listed<'a, 'b>(words: &'a [&'b str], list: &Lexicon) -> Option<(&'a [&'b str], &'static str)> {
    (words.len().saturating_sub(3).max(1)..words.len())
        .find_map(|index| Some((&words[..index], list.get(&words[index..].join("_"))?)))
}

pub(super) fn parse_city(text: &str, folded: &mut String, out: &mut String, emit: Emit<'_>) -> Outcome {
    write_city(WORDS.fold(text, folded), out, emit)
}

fn write_city(words: &str, out: &mut String, emit: Emit<'_>) -> Outcome {
    if is_address_placeholder(words) {
        return Outcome::Placeholder;
    }
    if is_digits(words) {
        return Outcome::Invalid;
    }
    out.clear();
    for word in words.split(' ') {
        out.extend([ABBREVIATIONS.get(word).unwrap_or(word), " "]);
    }
    let city = out.trim_ascii_end();
    if is_address_placeholder(city) {
        return Outcome::Placeholder;
    }
    emit(Attribute::City, city);
    Outcome::Valid
}

pub(super) fn parse_state(text: &str, folded: &mut String, emit: Emit<'_>) -> Outcome {
    let words = WORDS.fold(text, folded);
    let initials = || (words.len() == 3).then(|| STATES.get(&words.replace(' ', "")))?;
    match STATES.get_phrase(Rules::Current, words).or_else(initials) {
        Some(code) => emit(Attribute::State, code),
        None if is_address_placeholder(words) || matches!(words, "XX" | "ZZ") => return Outcome::Placeholder,
        None => emit(Attribute::State, words),
    }
    Outcome::Valid
}
