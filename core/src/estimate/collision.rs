//! How often a deterministic rule links two strangers.

use serde::{Deserialize, Serialize};

use super::Figure;
use crate::schema::columns::recognize;
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};

/// The highest collision probability that the CMS draft on patient matching allows a rule.
pub const CMS_BAR: f64 = 2e-12;

/// The conservative u of each field, from Table 3 of the CMS draft as the cms-hte-patient-matching project reports it.
const CONSERVATIVE_U: [(&str, f64); 21] = [
    ("family", 0.005),
    ("family_fuzzy", 0.01),
    ("given", 0.02),
    ("given_fuzzy", 0.03),
    ("middle", 0.01),
    ("suffix", 0.2),
    ("birth_year", 0.015),
    ("birth_date", 1e-4),
    ("postal_code", 3e-4),
    ("state", 0.06),
    ("city", 0.01),
    // The draft's figures for a street assume that the postal code agrees.
    ("street", 3e-5),
    ("street_fuzzy", 6e-5),
    ("phone", 1e-6),
    ("email", 1e-6),
    ("ssn_last4", 1e-4),
    ("itin_last4", 1e-4),
    ("mbi", 1e-6),
    ("legal_id", 1e-6),
    ("member_id", 1e-6),
    ("subscriber_id", 1e-4),
];

/// Fields that the draft does not list, each with the listed field that bounds it and a factor.
const CONSERVATIVE_PROXIES: [(&str, &str, f64); 10] = [
    ("mothers_maiden_name", "family", 1.0),
    ("birth_date_within_a_day", "birth_date", 3.0),
    ("street_given_postal_code", "street", 1.0),
    ("landline_phone", "phone", 1.0),
    ("mobile_phone", "phone", 1.0),
    ("ssn", "legal_id", 1.0),
    ("itin", "legal_id", 1.0),
    ("national_id", "legal_id", 1.0),
    ("mrn", "member_id", 1.0),
    ("identifier", "member_id", 1.0),
];

/// The chance that two strangers agree on all of a rule's fields, taking the fields as independent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Collision {
    /// The product of the fields' empirical u.
    pub probability: f64,
    /// The product of their conservative u, from the CMS draft.
    pub conservative_probability: f64,
    /// Whether both products are at most [`CMS_BAR`].
    pub meets_bar: bool,
}

impl Collision {
    /// The collision probability of these fields, each with its empirical u.
    ///
    /// A field that the draft does not list, or one without a name, has its own u in both products.
    pub fn from_fields(fields: &[(&str, f64)]) -> Result<Self> {
        if fields.is_empty() || fields.iter().any(|&(_, u)| !(u > 0.0 && u <= 1.0)) {
            let message = "A rule needs fields, each with a u above 0 and at most 1.";
            return Err(Error::new(ErrorKind::InvalidInput, message));
        }
        let probability: f64 = fields.iter().map(|field| field.1).product();
        let get_conservative = |&(field, u): &(&str, f64)| find_by_name(field, find_conservative_u).unwrap_or(u);
        let conservative_probability: f64 = fields.iter().map(get_conservative).product();
        // The bar is inclusive, so the product's rounding must not decide.
        let meets_bar = conservative_probability.max(probability) <= CMS_BAR * (1.0 + 1e-12);
        Ok(Self { probability, conservative_probability, meets_bar })
    }
}

pub(super) fn find_conservative_u(field: &str) -> Option<f64> {
    let proxy = CONSERVATIVE_PROXIES.iter().find(|proxy| proxy.0 == field);
    let (listed, factor) = proxy.map_or((field, 1.0), |proxy| (proxy.1, proxy.2));
    CONSERVATIVE_U.iter().find(|entry| entry.0 == listed).map(|entry| entry.1 * factor)
}

/// Looks up a name as written, in lower case, and as a spelling of a column.
fn find_by_name<T>(name: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    // "SSN last 4" and "middle initial" are spellings of a column, but must not get the whole value's u.
    let is_whole = |field: &Field| !matches!(field, Field::Ssn | Field::Middle);
    find(name).or_else(|| find(&name.to_ascii_lowercase())).or_else(|| find(recognize(name).filter(is_whole)?.name()))
}

/// The collision probability of a rule on these fields. A field without a figure has its conservative u.
///
/// ```
/// use samepatient::estimate::{collision_probability, national_figures};
///
/// let rule = |fields: &[&str]| collision_probability(fields, &national_figures());
/// assert!(!rule(&["given", "family", "birth_date", "zip"])?.meets_bar);
/// assert!(rule(&["given", "family", "birth_date", "ssn_last4"])?.meets_bar);
/// # Ok::<(), samepatient::Error>(())
/// ```
pub fn collision_probability(fields: &[&str], figures: &[Figure]) -> Result<Collision> {
    let known = || figures.iter().map(|figure| (figure.field.as_str(), figure.u)).chain(CONSERVATIVE_U);
    let mut terms: Vec<(&str, f64)> = Vec::new();
    for &field in fields {
        let term = find_by_name(field, |name| known().find(|term| term.0 == name)).ok_or_else(|| {
            let mut names: Vec<&str> = known().map(|term| term.0).collect();
            names.sort_unstable();
            names.dedup();
            let message = format!("There is no figure for `{field}`. Choose from {}.", names.join(", "));
            Error::new(ErrorKind::UnknownField, message).in_field(field)
        })?;
        if !terms.contains(&term) {
            terms.push(term);
        }
    }
    // A street's national u already includes its postal code's, which must not count twice.
    let conditional_street = known().find(|term| term.0 == "street_given_postal_code");
    if let Some(conditional) = conditional_street.filter(|_| terms.iter().any(|term| term.0 == "postal_code")) {
        terms.iter_mut().filter(|term| term.0 == "street").for_each(|term| *term = conditional);
    }
    Collision::from_fields(&terms)
}
