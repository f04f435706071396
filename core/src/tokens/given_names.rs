//! The variants of a given name that may stand for it without making twins agree.

use crate::table::Value;
use crate::text::names;

/// An unlisted name that more rows hold is a name of its own rather than a typo.
const MAX_TYPO_COUNT: u32 = 2;

/// A shorter name is one edit from too many others.
const MIN_TYPO_LENGTH: usize = 4;

/// The nicknames of a listed name, or the listed names of which a rare unlisted one is a typo.
pub(super) fn find_variants(value: Value<'_>, name: &str) -> Vec<&'static str> {
    match names::given_id(name) {
        Some(id) => {
            // Each pair needs a token on one side only: the rarer name's, which keeps cells short.
            let is_commoner = |other: u16| (names::given_share(other), id) > (names::given_share(id), other);
            let nicknames = names::get_nicknames(id).filter(|&other| !names::are_separate_names(id, other));
            nicknames.filter(|&other| is_commoner(other)).map(names::given_name).collect()
        }
        None if value.count() <= MAX_TYPO_COUNT && name.len() >= MIN_TYPO_LENGTH && name.is_ascii() => {
            find_corrections(name.as_bytes())
        }
        None => Vec::new(),
    }
}

/// Listed names that differ by a transposition, an omission or an insertion.
///
/// Twins' names often differ in the first letter, the last letter or one replaced letter, so those are no typos.
fn find_corrections(name: &[u8]) -> Vec<&'static str> {
    let mut corrections = Vec::new();
    let mut look_up = |parts: &[&[u8]]| {
        corrections.extend(str::from_utf8(&parts.concat()).ok().and_then(names::given_id).map(names::given_name));
    };
    for index in 1..name.len() {
        let (head, tail) = name.split_at(index);
        if let [first, second, rest @ ..] = tail {
            look_up(&[head, &[*second, *first], rest]);
            look_up(&[head, &tail[1..]]);
        }
        (b'A'..=b'Z').for_each(|letter| look_up(&[head, &[letter], tail]));
    }
    corrections.sort_unstable();
    corrections.dedup();
    corrections
}
