//! Identifier systems. FHIR wants a URI where a record may have any name.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

pub(crate) const SSN: &str = "http://hl7.org/fhir/sid/us-ssn";
pub(crate) const IDENTIFIER_TYPES: &str = "http://terminology.hl7.org/CodeSystem/v2-0203";
pub(crate) const MOTHERS_MAIDEN_NAME: &str = "http://hl7.org/fhir/StructureDefinition/patient-mothersMaidenName";

const SSN_OID: &str = "2.16.840.1.113883.4.1";
/// A Medicare claim number is an SSN, the patient's or a relative's, and a suffix.
const MEDICARE_CLAIM_SYSTEMS: [&str; 2] = ["us-medicare", "2.16.840.1.113883.4.572"];

const PREFIX: &str = "urn:samepatient:";
/// `PREFIX` is followed by percent-encoded text, so no source's own system starts like this.
const RECORD_ID_PREFIX: &str = "urn:samepatient:record-id:";

/// What an identifier's system and type say that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IdentifierClass {
    Mrn,
    Ssn,
    /// A national, tax or social insurance number other than a US SSN.
    National,
    Other,
}

impl IdentifierClass {
    /// Whether it is never disclosed, whatever the settings.
    pub fn is_confidential(self) -> bool {
        matches!(self, Self::Ssn | Self::National)
    }
}

/// `type_codes` are from HL7 table 0203, and `type_text` is any free text about the type.
pub(crate) fn classify_identifier(system: &str, type_codes: &[&str], type_text: &str, value: &str) -> IdentifierClass {
    let has_code =
        |codes: &[&str]| type_codes.iter().any(|code| codes.iter().any(|known| code.eq_ignore_ascii_case(known)));
    let is_typed_ssn = has_code(&["SS", "SB", "SSN"]) || mentions_ssn(type_text);
    let has_nine_digits = value.bytes().filter(u8::is_ascii_digit).count() == 9;
    if is_ssn_system(system) || (is_typed_ssn && (system.is_empty() || has_nine_digits)) {
        IdentifierClass::Ssn
    } else if is_typed_ssn
        || has_code(&["NI", "TAX"])
        || type_codes.iter().any(|code| code.starts_with("NN"))
        || MEDICARE_CLAIM_SYSTEMS.iter().any(|name| system.ends_with(name))
    {
        IdentifierClass::National
    } else if has_code(&["MR", "MRN"]) {
        IdentifierClass::Mrn
    } else {
        IdentifierClass::Other
    }
}

/// As [`classify_identifier`], from an Identifier's `type` element.
pub(super) fn classify_by_type(system: &str, concept: &Value, value: &str) -> IdentifierClass {
    let codings = concept["coding"].as_array().map_or(&[][..], Vec::as_slice);
    let codes: Vec<_> = codings.iter().filter_map(|coding| coding["code"].as_str()).map(str::trim).collect();
    let texts = codings.iter().map(|coding| &coding["display"]).chain([&concept["text"]]).filter_map(Value::as_str);
    classify_identifier(system, &codes, &texts.collect::<Vec<_>>().join(" "), value)
}

/// Senders spell the system with `https`, as a bare OID, or under their own host.
pub(super) fn is_ssn_system(system: &str) -> bool {
    let last_segment = system.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    last_segment == SSN_OID || mentions_ssn(last_segment)
}

fn mentions_ssn(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let words: Vec<_> = text.split(|letter: char| !letter.is_ascii_alphabetic()).collect();
    words.iter().any(|word| matches!(*word, "ssn" | "usssa")) || words.concat().contains("socialsecurity")
}

/// The system of a source's record ids, where those are not its MRNs.
pub(super) fn to_record_id_system(source: &str) -> String {
    format!("{RECORD_ID_PREFIX}{}", encode_percent(source))
}

/// The source whose record ids a system names: the inverse of [`to_record_id_system`].
pub(super) fn parse_record_id_system(system: &str) -> Option<String> {
    decode_percent(system.strip_prefix(RECORD_ID_PREFIX)?)
}

/// The FHIR system for a source or an identifier system. A name that is a URI stands for itself.
///
/// ```
/// use samepatient::fhir::{to_system_name, to_system_uri};
///
/// assert_eq!(to_system_uri("urn:oid:1.2.3"), "urn:oid:1.2.3");
/// assert_eq!(to_system_uri("St Ann's"), "urn:samepatient:St%20Ann%27s");
/// assert_eq!(to_system_name("urn:samepatient:St%20Ann%27s"), "St Ann's");
/// ```
pub fn to_system_uri(name: &str) -> String {
    let has_scheme = ["urn:", "http://", "https://"].iter().any(|scheme| name.starts_with(scheme));
    if has_scheme && !name.starts_with(PREFIX) && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'|') {
        return name.into();
    }
    format!("{PREFIX}{}", encode_percent(name))
}

/// The source or identifier system that a FHIR system stands for: the reverse of [`to_system_uri`].
pub fn to_system_name(system: &str) -> String {
    system.strip_prefix(PREFIX).and_then(decode_percent).unwrap_or_else(|| system.into())
}

pub(super) fn encode_percent(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED).collect()
}

fn decode_percent(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}
