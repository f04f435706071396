//! The usual spellings of each field's name.
//!
//! A name is recognized only when all of it is known, so `guarantor_last_name` and `visit_date` are never the
//! patient's.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::schema::field::{Field, Kind};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;

/// Words that may come before a field's name without changing whose it is.
const PREFIXES: &str = "PATIENTS PATIENT PAT PT PERSON MEMBER MBR CLIENT BENEFICIARY BENE LEGAL CURRENT PRIMARY \
    SECONDARY ALTERNATE ALT HOME RESIDENTIAL RESIDENCE MAILING ADDRESS ADDR PERSONAL PATIENTEN PACIENTE";

/// Words that may come after it without changing what it is.
const ENDINGS: &str = "NUMBER NUM NBR NO CODE CD TEXT TXT";

/// Phrases for "of the patient" that may follow a field's name.
const PATIENT_SUFFIXES: &str = "DUPATIENT DELPACIENTE DOPACIENTE DELPAZIENTE DESPATIENTEN PACIENTE PAZIENTE PATIENT";

/// Each spelling's field and rank. An earlier spelling has a lower rank.
static FIELDS: LazyLock<Map<&str, (Field, usize)>> =
    LazyLock::new(|| list_spellings().enumerate().map(|(rank, (name, field))| (name, (field, rank))).collect());

fn list_spellings() -> impl Iterator<Item = (&'static str, Field)> {
    include_str!("../../../data/column_names.txt").lines().flat_map(|line| {
        let mut words = line.split(' ').skip(1);
        let field = words.next().and_then(Field::from_name);
        words.filter_map(move |name| Some((name, field?)))
    })
}

/// `name` in upper case, without accents, spaces or punctuation.
pub(crate) fn compact_name(name: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() && !is_combining_mark(*letter);
    name.nfkd().filter(is_kept).flat_map(char::to_uppercase).collect()
}

/// The compact form of a header, without a note in parentheses such as `(MM/DD/YYYY)`.
fn compact_header(header: &str) -> String {
    // The "(e)" of "Né(e) le" is no note.
    compact_name(header.replace("(e)", "").split('(').next().unwrap_or_default())
}

/// The field that a column or key with this name holds, in any naming style.
///
/// ```
/// use samepatient::Field;
/// use samepatient::schema::columns::recognize;
///
/// assert_eq!(recognize("PT_FIRST_NAME"), Some(Field::Given));
/// assert_eq!(recognize("D.O.B."), Some(Field::BirthDate));
/// assert_eq!(recognize("guarantor_last_name"), None);
/// ```
pub fn recognize(name: &str) -> Option<Field> {
    // Longer than any spelling with all that may stand around it.
    if name.len() > 100 {
        return None;
    }
    if let Some(field) = Field::from_name(name).filter(|field| matches!(field.kind(), Kind::Entries | Kind::Status)) {
        return Some(field);
    }
    let compact = compact_header(name);
    if let Some(&(field, _)) = FIELDS.get(compact.as_str()) {
        // A note may say whose value it is: "Phone (emergency contact)".
        return (!refers_to_other_person(name)).then_some(field);
    }
    // `member_id` and `source_code` are not the record's key.
    find_without_affixes(&compact, 3)
        .filter(|field| !matches!(field, Field::Id | Field::Source) && !refers_to_other_person(name))
}

fn refers_to_other_person(name: &str) -> bool {
    const OTHERS: &str = "GUARANTOR PROVIDER EMERGENCY CONTACT KIN SPOUSE PARENT MOTHER FATHER GUARDIAN SUBSCRIBER \
        INSURED DOCTOR PHYSICIAN EMPLOYER FACILITY MEDECIN URGENCE CONJOINT ARZT NOTFALL MUTTER VATER MEDICO MADRE \
        PADRE EMERGENCIA RESPONSAVEL HUISARTS MOEDER VADER";
    name.split_once('(').is_some_and(|(_, note)| OTHERS.split(' ').any(|other| compact_name(note).contains(other)))
}

fn find_without_affixes(name: &str, max_affixes: u8) -> Option<Field> {
    if let Some(&(field, _)) = FIELDS.get(name) {
        return Some(field);
    }
    let shorter = |rest| find_without_affixes(rest, max_affixes.checked_sub(1)?);
    let numbered = || shorter(name.strip_suffix(|last: char| last.is_ascii_digit())?);
    (PREFIXES.split(' ').find_map(|prefix| shorter(name.strip_prefix(prefix)?)))
        .or_else(|| ENDINGS.split(' ').find_map(|ending| shorter(name.strip_suffix(ending)?)).filter(accepts_endings))
        .or_else(|| PATIENT_SUFFIXES.split(' ').find_map(|suffix| shorter(name.strip_suffix(suffix)?)))
        .or_else(|| numbered().filter(|field| matches!(field, Field::Phone | Field::Email | Field::Alias)))
}

/// `street_number` and `family_no` are not a street and a name.
fn accepts_endings(field: &Field) -> bool {
    !matches!(
        field,
        Field::Street | Field::Address | Field::Family | Field::Given | Field::FullName | Field::Alias | Field::City
    )
}

/// The field with this name or usual spelling, or an error that names the nearest one.
pub fn parse_field(name: &str) -> Result<Field> {
    Field::from_name(name).or_else(|| recognize(name)).ok_or_else(|| {
        let shown: String = name.chars().take(60).collect();
        let compact = compact_header(&shown);
        let nearest = list_spellings().min_by_key(|spelling| strsim::osa_distance(spelling.0, &compact));
        let nearest = nearest.map_or("", |spelling| spelling.1.name());
        let message = format!(
            "`{shown}` is not a field. Did you mean `{nearest}`? To ignore other keys, say which to read in `columns`."
        );
        Error::new(ErrorKind::UnknownField, message).in_field(shown)
    })
}

/// The preference for `header` among the spellings of its field. Lower is better.
pub(super) fn get_rank(header: &str) -> usize {
    FIELDS.get(compact_header(header).as_str()).map_or(usize::MAX, |found| found.1)
}

/// The field of a header that is recognized as `full_name`. "Nom" is the family name beside "Prénom", and "Nombre" the
/// given name beside "Apellidos".
pub(crate) fn resolve_generic_name(header: &str, headers: &[impl AsRef<str>], has: impl Fn(Field) -> bool) -> Field {
    let compact = compact_header(header);
    let stem = PATIENT_SUFFIXES.split(' ').find_map(|suffix| compact.strip_suffix(suffix)).unwrap_or(&compact);
    let stem = PREFIXES.split(' ').rev().find_map(|prefix| stem.strip_prefix(prefix)).unwrap_or(stem);
    let is_german = || headers.iter().any(|header| compact_header(header.as_ref()).contains("VORNAME"));
    match (stem, has(Field::Given), has(Field::Family)) {
        ("NOM" | "NAAM", true, false) => Field::Family,
        ("NAME", true, false) if is_german() => Field::Family,
        ("NOMBRE" | "NOME", false, true) => Field::Given,
        _ => Field::FullName,
    }
}

/// Whether this is spelled `birth_day`, which is a whole date unless it stands beside a year and a month.
pub(super) fn may_be_day_of_month(name: &str) -> bool {
    let compact = compact_header(name);
    compact.ends_with("BIRTHDAY") || compact.ends_with("BDAY")
}

/// The system that a column of bare identifiers stands for, such as `mbi`. `None` for `identifiers` itself.
pub(crate) fn identifier_system(name: &str) -> Option<String> {
    let system = compact_header(name).to_ascii_lowercase();
    let known = ["mbi", "itin"].into_iter().find(|known| system.contains(known) && recognize(name).is_some());
    (system != "identifiers").then(|| known.unwrap_or(name.trim()).replace('|', " "))
}
