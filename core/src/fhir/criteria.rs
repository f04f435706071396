//! The search parameters of IHE PDQm's transaction ITI-78, and what each matches.

use super::date::{Interval, parse_date_time};
use super::element::invalid_input;
use super::patient::PatientView;
use super::request::{Token, split_parameter};
use super::write::{format_date, get_gender, is_active};
use crate::input::record::Record;
use crate::normalize::Normalized;
use crate::registry::{PrefixFilter, has_word_prefix};
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::text::fold::fold_words;
use crate::util::error::Result;

/// The most comma-separated alternatives in one parameter.
const MAX_ALTERNATIVES: usize = 20;

/// A shorter prefix, in bytes, does not count towards identifying someone.
const MIN_PREFIX_BYTES: usize = 2;

const NAME_ATTRIBUTES: &[Attribute] = &[Attribute::Family, Attribute::Given, Attribute::Middle];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameter {
    Id,
    Identifier,
    Name(&'static [Field]),
    /// A part of an address that narrows a name down to a few people.
    Address(&'static [Field]),
    OtherText(&'static [Field]),
    Telecom(&'static [Field]),
    BirthDate,
    Gender,
    Active,
}

const PARAMETERS: [(&str, Parameter); 16] = {
    use Field::*;
    [
        ("_id", Parameter::Id),
        ("identifier", Parameter::Identifier),
        ("name", Parameter::Name(&[Family, Given, Middle, Suffix, FullName])),
        ("family", Parameter::Name(&[Family, FullName])),
        ("given", Parameter::Name(&[Given, Middle, FullName])),
        ("birthdate", Parameter::BirthDate),
        ("gender", Parameter::Gender),
        ("address", Parameter::Address(&[Street, Street2, City, State, PostalCode, Address])),
        ("address-city", Parameter::OtherText(&[City])),
        ("address-state", Parameter::OtherText(&[State])),
        ("address-postalcode", Parameter::Address(&[PostalCode])),
        ("telecom", Parameter::Telecom(&[Phone, Email])),
        ("phone", Parameter::Telecom(&[Phone])),
        ("email", Parameter::Telecom(&[Email])),
        ("mothersMaidenName", Parameter::OtherText(&[MothersMaidenName])),
        ("active", Parameter::Active),
    ]
};

/// The name and FHIR type of each search parameter, for a CapabilityStatement.
pub fn list_search_parameters() -> Vec<(&'static str, &'static str)> {
    let get_type = |parameter| match parameter {
        Parameter::Name(_) | Parameter::Address(_) | Parameter::OtherText(_) => "string",
        Parameter::BirthDate => "date",
        _ => "token",
    };
    PARAMETERS.iter().map(|&(name, parameter)| (name, get_type(parameter))).collect()
}

/// One parameter of a search. A patient satisfies it with any of its alternatives.
pub(super) struct Criterion {
    parameter: Parameter,
    pub values: Values,
}

pub(super) enum Values {
    PatientIds(Vec<String>),
    /// A token may lack its system.
    Identifiers(Vec<Token>),
    /// `identifier=system|`: the systems whose identifiers are returned.
    Domains(Vec<Token>),
    Prefixes(&'static [Field], Vec<String>),
    ExactTexts(&'static [Field], Vec<String>),
    /// Normalized phone numbers and email addresses.
    Telecoms(Vec<String>),
    /// The ranges in which a birth date must lie, and the date if the comparator is `eq`.
    Dates(Vec<(Interval, Option<String>)>),
    Codes(Vec<String>),
}

impl Criterion {
    pub fn parse(key: &str, text: &str) -> Result<Self> {
        let (name, is_exact) = key.strip_suffix(":exact").map_or((key, false), |name| (name, true));
        // The key is not quoted: a malformed query may have a patient's value in its position.
        let unknown = || {
            let names = PARAMETERS.map(|(name, _)| name).join(", ");
            invalid_input(format!("The search parameters are {names} and _count. Those of type string take `:exact`."))
        };
        let &(name, parameter) = PARAMETERS.iter().find(|known| known.0 == name).ok_or_else(unknown)?;
        let alternatives = split_parameter(text);
        if alternatives.len() > MAX_ALTERNATIVES {
            return Err(invalid_input(format!("`{name}` may have at most {MAX_ALTERNATIVES} alternatives.")));
        }
        let texts = alternatives.iter().map(|parts| parts.join("|").trim().to_owned());
        let codes = alternatives.iter().filter_map(|parts| parts.last()).map(|code| code.trim().to_owned());
        let values = match parameter {
            Parameter::Name(fields) | Parameter::Address(fields) | Parameter::OtherText(fields) if is_exact => {
                Values::ExactTexts(fields, texts.collect())
            }
            _ if is_exact => return Err(unknown()),
            Parameter::Name(fields) | Parameter::Address(fields) | Parameter::OtherText(fields) => {
                Values::Prefixes(fields, texts.map(|text| fold_words(&text)).collect())
            }
            Parameter::Id => Values::PatientIds(texts.collect()),
            Parameter::Identifier => parse_identifiers(&alternatives)?,
            Parameter::Telecom(fields) => {
                let get_field = |code: &str| if code.contains('@') { Field::Email } else { Field::Phone };
                let codes: Vec<_> = codes.filter(|code| fields.contains(&get_field(code))).collect();
                Values::Telecoms(normalize_telecoms(codes.iter().map(|code| (get_field(code), &**code))))
            }
            Parameter::BirthDate => Values::Dates(texts.map(|text| parse_date_range(&text)).collect::<Result<_>>()?),
            Parameter::Gender | Parameter::Active => Values::Codes(codes.collect()),
        };
        Ok(Self { parameter, values })
    }

    /// Whether this criterion alone identifies someone.
    pub fn is_identifying(&self) -> bool {
        matches!(self.values, Values::PatientIds(_) | Values::Identifiers(_) | Values::Telecoms(_))
    }

    /// The prefixes, if this is a name of at least [`MIN_PREFIX_BYTES`].
    pub fn get_name_prefixes(&self) -> Option<Vec<String>> {
        self.get_long_prefixes().filter(|_| matches!(self.parameter, Parameter::Name(_)))
    }

    /// Whether this criterion identifies someone together with a name.
    pub fn is_qualifier(&self) -> bool {
        match &self.values {
            Values::Dates(ranges) => ranges.iter().all(|(range, _)| range.is_within_one_day()),
            _ => matches!(self.parameter, Parameter::Address(_)) && self.get_long_prefixes().is_some(),
        }
    }

    fn get_long_prefixes(&self) -> Option<Vec<String>> {
        let (Values::Prefixes(_, texts) | Values::ExactTexts(_, texts)) = &self.values else { return None };
        let prefixes: Vec<_> = texts.iter().map(|text| fold_words(text)).collect();
        prefixes.iter().all(|prefix| prefix.len() >= MIN_PREFIX_BYTES).then_some(prefixes)
    }

    /// A filter that every match passes, because normalizing never changes what it looks for.
    pub fn to_exact_filter(&self) -> Option<PrefixFilter> {
        match &self.values {
            Values::Telecoms(values) => {
                Some(PrefixFilter { attributes: &[Attribute::Phone, Attribute::Email], prefixes: values.clone() })
            }
            Values::Dates(ranges) if self.is_qualifier() => {
                let prefixes =
                    ranges.iter().map(|(_, date)| Some(date.as_ref()?.replace('-', ""))).collect::<Option<_>>()?;
                Some(PrefixFilter { attributes: &[Attribute::BirthDate], prefixes })
            }
            _ => None,
        }
    }

    /// A filter that misses placeholders, which normalizing drops.
    pub fn to_approximate_filter(&self) -> Option<PrefixFilter> {
        let (attributes, prefixes) = match self.parameter {
            Parameter::Name(_) => (NAME_ATTRIBUTES, self.get_long_prefixes()?),
            Parameter::Address([Field::PostalCode]) => (&[Attribute::PostalCode][..], self.get_long_prefixes()?),
            _ => return None,
        };
        // Normalizing splits a name at its words, and drops the last four digits of a ZIP code.
        let shorten = |prefix: &String| prefix.split(' ').next().unwrap_or_default().chars().take(5).collect();
        Some(PrefixFilter { attributes, prefixes: prefixes.iter().map(shorten).collect() })
    }

    /// Ids and identifiers are not tested here: they select the candidates.
    pub fn is_satisfied_by(&self, view: &PatientView) -> bool {
        let normalize = || Normalized::new(&view.record, view.date_order);
        match &self.values {
            Values::PatientIds(_) | Values::Identifiers(_) => true,
            Values::Domains(domains) => view.identifiers.iter().any(|identifier| identifier.is_in_domains(domains)),
            Values::Prefixes(fields, prefixes) => list_values(&view.record, fields).iter().any(|(_, value)| {
                let words = fold_words(value);
                prefixes.iter().any(|prefix| !prefix.is_empty() && has_word_prefix(&words, prefix))
            }),
            Values::ExactTexts(fields, texts) => {
                list_values(&view.record, fields).iter().any(|(_, value)| texts.contains(value))
            }
            Values::Telecoms(expected) => {
                let values = list_values(&view.record, &[Field::Phone, Field::Email]);
                normalize_telecoms(values.iter().map(|(field, value)| (*field, &**value)))
                    .iter()
                    .any(|value| expected.contains(value))
            }
            Values::Dates(ranges) => parse_date_time(&format_date(&normalize(), Attribute::BirthDate))
                .is_some_and(|date| ranges.iter().any(|(range, _)| range.start <= date.start && date.end <= range.end)),
            Values::Codes(codes) if self.parameter == Parameter::Gender => {
                codes.iter().any(|code| code == get_gender(&view.record, &normalize()))
            }
            Values::Codes(codes) => codes.iter().any(|code| code.parse().ok() == is_active(&view.record)),
        }
    }
}

fn parse_identifiers(alternatives: &[Vec<String>]) -> Result<Values> {
    let parse = |parts: &Vec<String>| match &parts[..] {
        [value] => Some(Token::new("", value)),
        [system, value] => Some(Token::new(system, value)),
        _ => None,
    };
    match alternatives.iter().map(parse).collect::<Option<Vec<_>>>() {
        Some(tokens) if tokens.iter().all(|token| !token.value.is_empty()) => Ok(Values::Identifiers(tokens)),
        Some(tokens) if tokens.iter().all(|token| token.value.is_empty()) => Ok(Values::Domains(tokens)),
        _ => Err(invalid_input(
            "`identifier` takes `system|value` or `value`, or `system|` to select the systems returned.",
        )),
    }
}

fn parse_date_range(text: &str) -> Result<(Interval, Option<String>)> {
    let (comparator, date_text) = text.split_at(text.find(|letter: char| letter.is_ascii_digit()).unwrap_or_default());
    let malformed = || invalid_input("`birthdate` takes YYYY[-MM[-DD]], optionally after eq, ge, gt, le or lt.");
    let date = parse_date_time(date_text).filter(|_| !date_text.contains('T')).ok_or_else(malformed)?;
    // No date is near these bounds, and their difference does not overflow.
    let (min_time, max_time) = (i64::MIN / 4, i64::MAX / 4);
    let (start, end) = match comparator {
        "" | "eq" => return Ok((date, Some(date_text.to_owned()))),
        "ge" => (date.start, max_time),
        "gt" => (date.end, max_time),
        "le" => (min_time, date.end),
        "lt" => (min_time, date.start),
        _ => return Err(malformed()),
    };
    Ok((Interval { start, end, ..date }, None))
}

fn normalize_telecoms<'a>(values: impl Iterator<Item = (Field, &'a str)>) -> Vec<String> {
    Normalized::new(&values.collect(), None).iter().map(|(_, text)| text.to_owned()).collect()
}

/// The values of `fields` in current and former entries alike.
fn list_values(record: &Record, fields: &[Field]) -> Vec<(Field, String)> {
    let mut values: Vec<_> = match fields[0].entry_kind() {
        Some(kind) => {
            let entries = record.entries(kind);
            entries
                .iter()
                .flat_map(|entry| entry.parts())
                .map(|(field, text)| (field, text.trim().to_owned()))
                .collect()
        }
        None => record.values(fields[0]).map(|text| (fields[0], text.trim().to_owned())).collect(),
    };
    values.retain(|(field, _)| fields.contains(field));
    values
}
