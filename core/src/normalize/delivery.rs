//! Address lines that are not a house number and a street: "c/o" recipients, rural routes and name-first streets.

use super::blank::{has_digit, is_digits};
use super::street::{is_unambiguous_designator, strip_post_box};
use crate::text::lexicon::Lexicon;

/// Street types that precede the name, in countries that write the house number after it.
static LEADING_STREET_TYPES: Lexicon = Lexicon::new(
    "CALLE CL CALLEJON AVENIDA AVDA AV PASEO PLAZA PZA CARRERA CARRETERA CTRA CAMINO RONDA CARRER RUA TRAVESSA PRACA \
     ALAMEDA ESTRADA LARGO VIA VIALE CORSO PIAZZA VICOLO STRADA UL ULICA ALEJA JALAN JL УЛ УЛИЦА",
);

/// Whether `words` start with a street type, as "Calle Mayor" does.
pub(super) fn has_leading_street_type(words: &[&str]) -> bool {
    matches!(words, [first, _, ..] if LEADING_STREET_TYPES.has(first) || *first == "C")
}

/// The number of words in the "care of" marker at `index`.
#[inline]
fn measure_care_of_marker(words: &[&str], index: usize) -> Option<usize> {
    let length = match words[index..] {
        ["IN", "CARE", "OF", ..] => 3,
        ["C", "O", ..] | ["CARE", "OF", ..] | ["Z", "HD", ..] => 2,
        ["ATTN" | "ATTENTION", ..] => 1,
        ["CHEZ" | "BEI" | "PRESSO", _, ..] if index == 0 => 1,
        _ => return None,
    };
    // "12 C O Smith Rd" has no recipient.
    let is_marker = index != 1 || !has_digit(words[0]);
    is_marker.then_some(length)
}

/// `words` without "c/o" recipients, whom strangers may share. `None` if there is none.
#[inline]
pub(super) fn remove_recipients<'a>(words: &[&'a str]) -> Option<Vec<&'a str>> {
    let (start, length) = (0..words.len()).find_map(|index| Some((index, measure_care_of_marker(words, index)?)))?;
    let starts_address = |&index: &usize| {
        let rest = &words[index..];
        let is_before_last_number =
            start == 0 && matches!(rest, [_, number] | [_, number, ",", ..] if has_digit(number));
        rest[0] == ","
            || has_digit(rest[0])
            || is_before_last_number
            || is_unambiguous_designator(rest[0])
            || index > start + length && LEADING_STREET_TYPES.has(rest[0]) && rest.iter().any(|word| has_digit(word))
            || strip_post_box(rest).is_some()
            || parse_route(rest).is_some()
    };
    let end = (start + length..words.len()).find(starts_address).unwrap_or(words.len());
    let kept = [&words[..start], &words[end..]].concat();
    Some(remove_recipients(&kept).unwrap_or(kept))
}

/// A rural route or highway contract in the form of USPS Publication 28: `RR 6 BOX 147`, `HC 68 BOX 23A`.
/// A street name after the box is not part of that form.
#[inline]
pub(super) fn parse_route(words: &[&str]) -> Option<String> {
    if !words.first()?.starts_with(['R', 'H', 'S']) {
        return None;
    }
    let words: Vec<&str> = words.iter().copied().filter(|word| !matches!(*word, "," | "#" | "NO" | "NUMBER")).collect();
    // The number may be attached: "RR03".
    let number_index = words.iter().position(|word| has_digit(word))?;
    let (attached, number) =
        words[number_index].split_at(words[number_index].find(|letter: char| letter.is_ascii_digit())?);
    let box_words = &words[number_index + 1..];
    let designator = match (words[..number_index].concat() + attached).as_str() {
        "RR" | "RFD" | "RURALROUTE" | "RURALRT" | "RURALRTE" | "RURALFREEDELIVERY" | "RFDROUTE" | "RURALDELIVERY" => {
            "RR"
        }
        "HC"
        | "HCR"
        | "HIGHWAYCONTRACT"
        | "HIGHWAYCONTRACTROUTE"
        | "HWYCONTRACT"
        | "STARROUTE"
        | "STARRT"
        | "STARRTE" => "HC",
        // Without a box these are roads.
        "RD" | "RT" | "RTE" | "ROUTE" if !box_words.is_empty() => "RR",
        _ => return None,
    };
    let number: u32 = number.parse().ok()?;
    match *box_words {
        [] => Some(format!("{designator} {number}")),
        ["BOX" | "BX", digits, letter] if is_digits(digits) && letter.len() == 1 && !is_digits(letter) => {
            Some(format!("{designator} {number} BOX {digits}{letter}"))
        }
        ["BOX" | "BX", label, ..] if has_digit(label) => Some(format!("{designator} {number} BOX {label}")),
        _ => None,
    }
}
