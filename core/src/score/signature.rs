//! A row in 64 bytes: enough to bound the score of most candidate pairs without reading either row.

use crate::compare::{PSEUDOCOUNT_RECORDS, Pair};
use crate::model::BirthDates;
use crate::schema::attribute::Attribute::{
    self, BirthDate, City, Email, Family, Given, Identifier, Middle, MothersMaidenName, Mrn, NationalId, Phone,
    PostalCode, Ssn, Street,
};
use crate::table::{FIRST_EXTRA, Row, Value};
use crate::text::names::UNLISTED;
use crate::util::hash;

/// The anchors of identifiers, of contact details, and of fields that are weighed by their frequency.
const IDENTIFIER_ANCHORS: std::ops::Range<usize> = 0..6;
const CONTACT_ANCHORS: std::ops::Range<usize> = 6..12;
const WEIGHTED_ANCHORS: std::ops::Range<usize> = 12..16;
const MIDDLE_NAME_ANCHOR: usize = 13;

/// What the prefilter knows of one name.
#[derive(Clone, Copy, Default)]
pub(super) struct NameSignature {
    /// One bit for each kind of character. Zero for a missing name.
    pub letters: u32,
    pub sound: u16,
    /// Five bits each of the first and the last letter, and the length.
    outline: u16,
}

/// What the prefilter knows of a row. Zero stands for a missing part.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(crate) struct Signature {
    /// The birth date, four bits for each digit, or [`Signature::INEXACT_DATE`].
    pub(super) date: u32,
    pub(super) year: u16,
    pub(super) names: [NameSignature; 2],
    /// Hashes of parts of values, chosen so that two values one typo apart keep at least one part in common.
    anchors: [u16; 16],
    /// The maximum bits that agreement adds: on the given name, the family name and the birth date.
    pub(super) rarities: [u8; 3],
    /// Likewise for each of the weighted anchors.
    anchor_rarities: [u8; 4],
    /// Whether the row has more values than a signature holds.
    pub(super) is_incomplete: bool,
    /// The given name's id in the name table, or [`UNLISTED`].
    pub(super) given_id: u16,
}

/// Which anchors two signatures share.
#[derive(Clone, Copy)]
pub(super) struct SharedAnchors {
    pub has_identifier: bool,
    pub has_contact: bool,
    pub has_middle_name: bool,
    /// The maximum bits that the shared weighted anchors add.
    pub weighted_bits: u32,
}

impl NameSignature {
    fn new(name: Value<'_>) -> Self {
        let text = name.as_bytes();
        let [first, last] =
            [text.first(), text.last()].map(|letter| letter.map_or(0, |&letter| u16::from(letter & 31)));
        Self {
            letters: name.letters(),
            sound: name.sound(),
            outline: first << 11 | last << 6 | text.len().min(63) as u16,
        }
    }

    /// Whether two edits could relate the names: their lengths are close, and one end is intact.
    #[inline]
    pub fn has_similar_outline(self, other: Self) -> bool {
        let difference = self.outline ^ other.outline;
        let has_intact_end = (difference >> 11 == 0) | (difference >> 6 & 31 == 0);
        ((self.outline & 63).abs_diff(other.outline & 63) <= 2) & has_intact_end
    }

    #[inline]
    pub fn has_same_initial(self, other: Self) -> bool {
        (self.outline ^ other.outline) >> 11 == 0
    }
}

#[inline(always)]
fn hash_anchor(bytes: &[u8]) -> u16 {
    (hash::hash_bytes(bytes) as u16).max(1)
}

/// The two ends of a value, with a gap between them so that a transposition changes only one.
#[inline(always)]
fn hash_ends(bytes: &[u8]) -> [u16; 2] {
    let suffix_length = if bytes.len() <= 4 { bytes.len() } else { ((bytes.len() - 1) / 2).min(4) };
    let prefix_length = bytes.len().saturating_sub(suffix_length + 1);
    [
        hash_anchor(if prefix_length == 0 { bytes } else { &bytes[..prefix_length.min(6)] }),
        hash_anchor(&bytes[bytes.len() - suffix_length..]),
    ]
}

impl Signature {
    /// Stands for a partial, impossible or estimated date, or a placeholder.
    pub(super) const INEXACT_DATE: u32 = 1;

    pub(super) fn new(row: Row<'_>, birth_dates: &BirthDates) -> Self {
        let get_first = |attribute: Attribute| row.values(attribute).next();
        let get_usable = |attribute| get_first(attribute).filter(|value| !value.is_placeholder(row.population()));
        let row_count = row.population() + PSEUDOCOUNT_RECORDS as u32;
        let get_rarity =
            |value: Value<'_>| (row_count / value.count().saturating_sub(2).max(1)).max(1).ilog2() as u8 + 1;
        let mut signature = Self::default();
        if let Some(date) = get_first(BirthDate) {
            let digits = date.as_bytes().iter().fold(0, |digits, digit| digits << 4 | u32::from(digit & 15));
            let is_inexact = !date.is_whole()
                || birth_dates.is_estimated(date.date())
                || date.is_placeholder_under(row.population(), birth_dates);
            signature.date = if is_inexact { Self::INEXACT_DATE } else { digits };
            signature.year = (date.date() / 10_000) as u16;
            // A small table cannot show how rare a date is.
            signature.rarities[2] = get_rarity(date).max(if row.population() < 30_000 { 15 } else { 0 });
        }
        for (index, name) in [Given, Family].map(get_first).into_iter().enumerate() {
            if let Some(name) = name {
                (signature.names[index], signature.rarities[index]) = (NameSignature::new(name), get_rarity(name));
            }
        }
        signature.given_id = get_first(Given).and_then(Value::given_id).unwrap_or(UNLISTED);

        let get_ends = |attribute| get_usable(attribute).map_or([0; 2], |value| hash_ends(value.as_bytes()));
        let get_whole = |value: Option<Value<'_>>| value.map_or(0, |value| (value.hash() as u16).max(1));
        let (ssn, national_id, phone) = (get_ends(Ssn), get_ends(NationalId), get_ends(Phone));
        let street = get_usable(Street).map_or([0; 2], |street| {
            let text = street.as_bytes();
            let (number, name) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
            if number.is_empty() { hash_ends(text) } else { [number, name].map(hash_anchor) }
        });
        let email = get_usable(Email)
            .map_or([0; 2], |email| hash_ends(email.as_bytes().split(|&byte| byte == b'@').next().unwrap_or_default()));
        let issued = [Mrn, Identifier].map(|attribute| get_whole(get_usable(attribute)));
        signature.anchors[..12].copy_from_slice([ssn, national_id, issued, street, phone, email].as_flattened());

        // Two anchors serve the remaining fields. A row that needs more is incomplete.
        let further_columns = (FIRST_EXTRA..row.width()).chain([MothersMaidenName as usize]);
        let (mut further, mut further_count) = ([None; 2], 0);
        for column_index in further_columns {
            for value in row.column(column_index) {
                further_count += usize::from(further[column_index % 2].replace(value).is_some());
            }
        }
        let weighted = [get_first(PostalCode).or_else(|| get_first(City)), get_first(Middle), further[0], further[1]];
        for (index, value) in weighted.into_iter().enumerate() {
            signature.anchors[WEIGHTED_ANCHORS.start + index] = get_whole(value);
            signature.anchor_rarities[index] = value.map_or(0, get_rarity);
        }
        if let Some(middle) = get_first(Middle) {
            signature.anchors[MIDDLE_NAME_ANCHOR] = middle.as_bytes().first().map_or(0, |&initial| initial.into());
        }
        const SINGLE_VALUED: [Attribute; 11] =
            [Given, Family, BirthDate, Street, Phone, Email, PostalCode, Ssn, NationalId, Mrn, Identifier];
        signature.is_incomplete =
            further_count > 0 || SINGLE_VALUED.iter().any(|&attribute| row.has_several(attribute as usize));
        signature
    }

    #[inline(always)]
    pub(super) fn find_shared_anchors(&self, other: &Self) -> SharedAnchors {
        let is_shared = |index: usize| (self.anchors[index] == other.anchors[index]) & (self.anchors[index] != 0);
        let shared_bits = (0..16).fold(0_u16, |bits, index| bits | u16::from(is_shared(index)) << index);
        let shares_any =
            |anchors: std::ops::Range<usize>| shared_bits >> anchors.start & ((1 << anchors.len()) - 1) != 0;
        let get_bits = |index: usize| {
            let rarity = self.anchor_rarities[index].min(other.anchor_rarities[index]);
            u32::from(shared_bits >> (WEIGHTED_ANCHORS.start + index) & 1) * u32::from(rarity)
        };
        SharedAnchors {
            has_identifier: shares_any(IDENTIFIER_ANCHORS),
            has_contact: shares_any(CONTACT_ANCHORS),
            has_middle_name: shared_bits >> MIDDLE_NAME_ANCHOR & 1 == 1,
            weighted_bits: (0..WEIGHTED_ANCHORS.len()).map(get_bits).sum(),
        }
    }

    /// The signature of the row with its given and family names in each other's fields.
    pub(super) fn swap_names(mut self) -> Self {
        self.names.reverse();
        self.rarities.swap(0, 1);
        Self { given_id: UNLISTED, ..self }
    }
}

impl SharedAnchors {
    /// What two rows may share. If a signature holds only some of a row's values, that is anything that both have.
    #[inline]
    pub fn new(&Pair { left, right, .. }: &Pair<'_>, a: &Signature, b: &Signature) -> Self {
        if !a.is_incomplete && !b.is_incomplete {
            return a.find_shared_anchors(b);
        }
        let has_both = |attributes: &[Attribute]| attributes.iter().any(|&it| left.has(it) && right.has(it));
        let is_shared = |attribute: Attribute| left.shares_id(right, attribute as usize);
        Self {
            has_identifier: has_both(&[Ssn, NationalId]) || [Mrn, Identifier].into_iter().any(is_shared),
            has_contact: true,
            has_middle_name: has_both(&[Middle]),
            weighted_bits: 0,
        }
    }
}
