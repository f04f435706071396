//! The patient identity feed: IHE PIXm's transaction ITI-104. The identifier in the condition names the record.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::date::parse_date_time;
use super::disclosure::list_identifiers;
use super::element::{get_objects, get_string, invalid_input};
use super::export::{find_replaced_by_links, parse_patient_id};
use super::json::Object;
use super::read::{Identifier, PatientReader};
use super::request::{RequestContext, Token, parse_body, reject_modifiers};
use super::response::Answer;
use super::system::{IdentifierClass, is_ssn_system, to_system_name};
use super::write::write_demographics;
use crate::input::record::Record;
use crate::registry::{Command, Context, Key, MrnStatus, Outcome, Registry};
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};

const SSN_AS_KEY: &str = "An SSN cannot be a record's key. Use the source's own id.";

/// Answers `PUT Patient?identifier=system|value`: adds or revises a record, or with a `replaced-by` link retires it.
///
/// With `only_source`, an identifier of any other source is refused. The answer holds nothing of other records.
/// `base` is the server's FHIR base URL, against which a link's reference is resolved.
pub fn feed_patient(
    registry: &mut Registry,
    context: &Context,
    condition: &str,
    patient: &[u8],
    only_source: Option<&str>,
    base: &str,
) -> Answer {
    Answer::from_result(Token::parse(condition).and_then(|token| {
        if let Some(refusal) = check_permission(&token, only_source) {
            return Ok(refusal);
        }
        let patient = parse_body(patient)?;
        let record = read_fed_record(registry, &token, &patient, context.time)?;
        let result = match find_replaced_by_links(&patient)?[..] {
            [] => return store_record(registry, context, &token, record),
            [other] => find_successor(registry, &token, other, RequestContext { base, time: context.time })
                .and_then(|successor| replace_record(registry, context, &token, &successor)),
            _ => Err(invalid_input("A Patient may have one `replaced-by` link.")),
        };
        match result {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(Answer::from_status(422, &error.message)),
            result => result,
        }
    }))
}

/// Answers `DELETE Patient?identifier=system|value`. As FHIR requires, deleting what is not there succeeds.
pub fn remove_patient(
    registry: &mut Registry,
    context: &Context,
    condition: &str,
    only_source: Option<&str>,
) -> Answer {
    Answer::from_result(Token::parse(condition).and_then(|token| {
        if let Some(refusal) = check_permission(&token, only_source) {
            return Ok(refusal);
        }
        let MrnStatus::Live(keys) = get_status(registry, &token)? else {
            return Ok(Answer::from_status(200, "No record has this identifier."));
        };
        for key in keys {
            registry.execute(context, Command::Remove { key, reason: String::new() })?;
        }
        Ok(Answer::from_status(200, "The record is removed."))
    }))
}

fn check_permission(token: &Token, only_source: Option<&str>) -> Option<Answer> {
    if only_source.is_some_and(|source| to_system_name(source.trim()) != token.system) {
        return Some(Answer::from_status(403, "A source may change only the records of its own identifier system."));
    }
    is_ssn_system(&token.system).then(|| Answer::from_status(400, SSN_AS_KEY))
}

fn get_status(registry: &Registry, token: &Token) -> Result<MrnStatus> {
    if token.is_record_id {
        return Ok(registry.get_key_status(Key { source: token.system.clone(), id: token.value.clone() }));
    }
    registry.get_mrn_status(&token.system, &token.value)
}

fn read_fed_record(registry: &Registry, token: &Token, patient: &Value, time: i64) -> Result<Record> {
    reject_modifiers(patient)?;
    let record = read_source_record(registry, patient, &token.system, time)?;
    let mut holds_token = false;
    for identifier in get_objects(patient, "identifier")? {
        if read_token(identifier)? == *token {
            holds_token = true;
            if Identifier::read(identifier)?.class == IdentifierClass::Ssn {
                return Err(invalid_input(SSN_AS_KEY));
            }
        }
    }
    if !holds_token {
        return Err(invalid_input("The Patient must hold the identifier that the request's condition names."));
    }
    // A PUT replaces the record, so accepting an unreadable date would delete the stored one.
    for name in ["birthDate", "deceasedDateTime"] {
        if let date = get_string(patient, name)?
            && !date.is_empty()
            && parse_date_time(date).is_none()
        {
            return Err(invalid_input(format!("`{name}` is not a calendar date as YYYY[-MM[-DD]].")).in_field(name));
        }
    }
    Ok(record)
}

/// Reads a Patient that `source` sends to the registry.
pub(crate) fn read_source_record(registry: &Registry, patient: &Value, source: &str, time: i64) -> Result<Record> {
    let mut record = PatientReader { time, source: Some(source) }.read(patient)?;
    // An MRN is evidence only within its source, and an authoritative identifier must match other sources' copies.
    if registry.scorer().model().authoritative.iter().any(|system| system == source) {
        let identifiers: Vec<_> = record.values(Field::Mrn).map(|mrn| format!("{source}|{mrn}")).collect();
        identifiers.iter().for_each(|identifier| record.push(Field::Identifiers, identifier));
    }
    Ok(record)
}

fn read_token(identifier: &Value) -> Result<Token> {
    Ok(Token::new(get_string(identifier, "system")?, get_string(identifier, "value")?))
}

fn store_record(registry: &mut Registry, context: &Context, token: &Token, mut record: Record) -> Result<Answer> {
    record.set(Field::Id, &get_status(registry, token)?.into_feed_key()?.id);
    let receipt = registry.execute(context, Command::Feed { record: record.clone(), date_order: None })?;
    if receipt.outcome == Outcome::Stale {
        return Ok(Answer::from_status(
            409,
            "`meta.lastUpdated` is older than that of the stored version, which stays.",
        ));
    }
    let id = receipt.patient_id.unwrap_or_default();
    let identifiers = list_identifiers(registry, [&record], [&record])?;
    let identifiers: Vec<_> = identifiers.iter().map(|identifier| identifier.to_json(context.time)).collect();
    let resource =
        write_demographics(Object::resource("Patient").text("id", &id).list("identifier", &identifiers), &record, None);
    Ok(Answer::new(if receipt.created { 201 } else { 200 }, resource, vec![id]))
}

/// The record of the same source that a `replaced-by` link's `other` names.
fn find_successor(registry: &Registry, token: &Token, other: &Value, context: RequestContext<'_>) -> Result<Key> {
    let (mut successor, reference) = (read_token(&other["identifier"])?, get_string(other, "reference")?);
    let reference = reference.strip_prefix(context.get_base()).map_or(reference, |path| path.trim_start_matches('/'));
    if successor.value.is_empty() {
        if let Some(condition) = reference.strip_prefix("Patient?identifier=") {
            successor = Token::parse(&percent_decode_str(condition).decode_utf8_lossy())?;
        } else if let Some(patient_id) = parse_patient_id(reference).filter(|_| reference.starts_with("Patient/")) {
            return find_record_of_patient(registry, token, patient_id);
        }
    }
    if successor.system != token.system || successor.value.is_empty() {
        let message =
            "A `replaced-by` link needs an `other.identifier` in the same system, or a reference to this server.";
        return Err(invalid_input(message));
    }
    get_status(registry, &successor)?.into_survivor_key().ok_or_else(|| {
        Error::new(ErrorKind::NotFound, "The registry holds no record with the surviving id. Feed it first.")
    })
}

fn find_record_of_patient(registry: &Registry, token: &Token, patient_id: &str) -> Result<Key> {
    let retired_keys = if let MrnStatus::Live(keys) = get_status(registry, token)? { keys } else { Vec::new() };
    let keys =
        registry.patient(patient_id)?.records.into_iter().map(|stored| Key { source: stored.source, id: stored.id });
    let mut candidates = keys.filter(|key| key.source == token.system && !retired_keys.contains(key));
    candidates.next().filter(|_| candidates.next().is_none()).ok_or_else(|| {
        let message = "The referenced Patient has no other record of this source, or several. Give `other.identifier`.";
        Error::new(ErrorKind::NotFound, message)
    })
}

fn replace_record(registry: &mut Registry, context: &Context, token: &Token, successor: &Key) -> Result<Answer> {
    for command in get_status(registry, token)?.into_replace_commands(successor)? {
        registry.execute(context, command)?;
    }
    let patients = vec![registry.patient_of(successor)?];
    Ok(Answer { patients, ..Answer::from_status(200, "The identifier is replaced by the surviving one.") })
}
