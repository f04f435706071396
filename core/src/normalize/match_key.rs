//! A deterministic key for exchanging matches with another organization, and its keyed hash.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalized, Normalizer};
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::text::rules::Rules;
use crate::util::error::{Error, ErrorKind, Result};

/// The version of the key's rules. They never change within one.
pub const MATCH_KEY_VERSION: u32 = 1;

const KEY_FIELDS: [Field; 9] = [
    Field::Given,
    Field::Family,
    Field::FullName,
    Field::BirthDate,
    Field::BirthYear,
    Field::BirthMonth,
    Field::BirthDay,
    Field::Sex,
    Field::Ssn,
];

/// `FAMILY|GIVEN|YYYYMMDD|SEX|SSN`, or `None` without a real family name, given name and whole unambiguous date.
///
/// ```
/// use samepatient::{Field, Record, match_key};
///
/// let record = Record::from_iter([
///     (Field::Family, "Smith-Jones"),
///     (Field::Given, "John A."),
///     (Field::BirthDate, "1980-01-15"),
///     (Field::Sex, "m"),
///     (Field::Ssn, "123-45-6789"),
/// ]);
/// assert_eq!(match_key(&record, None).as_deref(), Some("SMITHJONES|JOHN|19800115|M|123456789"));
/// ```
pub fn match_key(record: &Record, order: Option<DateOrder>) -> Option<String> {
    // Former names and aliases must not stand in for a missing name.
    let fields: Record = record.iter().filter(|(field, _)| KEY_FIELDS.contains(field)).collect();
    let normalized =
        Normalized::build(&fields, order, Normalizer { rules: Rules::MatchKeyV1, ..Normalizer::default() });
    let first = |attribute| normalized.values(attribute).next();
    let family = first(Attribute::Family)?.replace(' ', "");
    let given = first(Attribute::Given)?.split(' ').next()?;
    let is_unambiguous = normalized.values(Attribute::BirthDate).count() == 1;
    let birth_date = first(Attribute::BirthDate).filter(|date| date.len() == 8 && is_unambiguous)?;
    let sex = first(Attribute::Sex).unwrap_or("U");
    let ssn = first(Attribute::Ssn).map_or_else(|| extract_ssn_digits(record), String::from);
    Some(format!("{family}|{given}|{birth_date}|{sex}|{ssn}"))
}

/// The key keeps an SSN that could never have been issued, as the other party's key will.
fn extract_ssn_digits(record: &Record) -> String {
    let text = record.values(Field::Ssn).next().unwrap_or_default().trim();
    let digits: String = text.strip_suffix(".0").unwrap_or(text).chars().filter(char::is_ascii_digit).collect();
    if digits.bytes().all(|digit| digit == digits.as_bytes()[0]) { String::new() } else { digits }
}

/// HMAC-SHA-256 of a key, in lower-case hex. The result is still protected health information.
///
/// ```
/// let hash = samepatient::hash_key("what do ya want for nothing?", b"Jefe")?;
/// assert_eq!(hash, "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
/// # Ok::<(), samepatient::Error>(())
/// ```
pub fn hash_key(key: &str, secret: &[u8]) -> Result<String> {
    let refuse = |field, message| Error::new(ErrorKind::InvalidInput, message).in_field(field);
    if key.is_empty() {
        return Err(refuse("key", "There is no key to hash. Records without a key must not share one hash."));
    }
    let mac = Hmac::<Sha256>::new_from_slice(secret).ok().filter(|_| !secret.is_empty());
    let mac = mac.ok_or_else(|| refuse("secret", "A secret is needed: without one, anyone can guess the key."))?;
    Ok(mac.chain_update(key).finalize().into_bytes().iter().map(|byte| format!("{byte:02x}")).collect())
}
