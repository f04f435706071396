//! Email addresses that follow from a name, and so would count that name a second time.

use super::Pair;
use crate::schema::attribute::Attribute::{Family, Given, Middle};
use crate::table::{Row, Value};
use crate::text::fold::iter_words;

/// The probability that two people of one name pick the same pattern and domain.
const SAME_PATTERN_PROBABILITY: f64 = 0.25;

/// The probability that they also pick the same digit, for each digit.
const SAME_DIGIT_PROBABILITY: f64 = 0.15;

/// Letters of a local part that may be initials.
const MAX_INITIALS: usize = 2;

/// A shorter prefix of a name occurs in a local part by chance.
const MIN_PREFIX_LENGTH: usize = 4;

/// The probability that two different people with the pair's names have `email`, if those names predict it.
pub(crate) fn get_predicted_probability(pair: &Pair<'_>, email: Value<'_>) -> Option<f64> {
    let local_part = email.as_bytes().split(|&byte| byte == b'@').next()?;
    let (mut letters, mut letter_count) = ([0; 64], 0);
    for (letter, byte) in letters.iter_mut().zip(local_part.iter().filter(|byte| byte.is_ascii_alphabetic())) {
        (*letter, letter_count) = (byte.to_ascii_uppercase(), letter_count + 1);
    }
    let is_predicted = [pair.left, pair.right].iter().all(|&row| is_made_of_names(&letters[..letter_count], row));
    let digits = local_part.iter().filter(|byte| byte.is_ascii_digit());
    is_predicted.then(|| digits.fold(SAME_PATTERN_PROBABILITY, |probability, _| probability * SAME_DIGIT_PROBABILITY))
}

fn is_made_of_names(letters: &[u8], row: Row<'_>) -> bool {
    let measure_prefix = |word: &str| {
        let get_shared_length = |start| word.bytes().zip(&letters[start..]).take_while(|(a, b)| a == *b).count();
        let length = (0..letters.len()).map(get_shared_length).max().unwrap_or(0);
        if length >= MIN_PREFIX_LENGTH.min(word.len()).max(2) { length } else { 0 }
    };
    let names = [Given, Middle, Family].into_iter().flat_map(|attribute| row.values(attribute));
    let covered_count: usize = names.flat_map(|name| iter_words(name.text())).map(measure_prefix).sum();
    covered_count > 0 && covered_count + MAX_INITIALS >= letters.len()
}
