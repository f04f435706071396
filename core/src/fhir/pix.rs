//! `Patient/$ihe-pix`: IHE PIXm's transaction ITI-83. The three refusals are worded as it requires.

use super::disclosure::list_patient_identifiers;
use super::json::Object;
use super::request::{RequestContext, Token};
use super::response::Answer;
use super::system::is_ssn_system;
use crate::registry::{Key, Patient, RecordStatus, Registry};
use crate::util::error::{ErrorKind, Result};

/// Answers with the other current identifiers of the patient whom `source_identifier`, a `system|value`, names.
///
/// With `target_systems`, only theirs. The server's base URL is the system of the patients' own ids.
pub fn query_pix(
    registry: &Registry,
    source_identifier: &str,
    target_systems: &[String],
    context: RequestContext<'_>,
) -> Answer {
    Answer::from_result(
        Token::parse(source_identifier).and_then(|token| run_query(registry, &token, target_systems, context)),
    )
}

fn run_query(
    registry: &Registry,
    token: &Token,
    target_systems: &[String],
    context: RequestContext<'_>,
) -> Result<Answer> {
    let targets: Vec<_> =
        target_systems.iter().flat_map(|list| list.split(',')).map(|system| Token::new(system, "")).collect();
    if !is_system_known(registry, token, context)? {
        return Ok(Answer::from_issue(400, "code-invalid", "sourceIdentifier Assigning Authority not found"));
    }
    for target in &targets {
        if !is_system_known(registry, target, context)? {
            return Ok(Answer::from_issue(403, "code-invalid", "targetSystem not found"));
        }
    }
    let patient = match find_patient_ids(registry, token, context)?.as_slice() {
        [] => return Ok(Answer::from_status(404, "sourceIdentifier Patient Identifier not found")),
        [id] => registry.patient(id)?,
        _ => return Ok(Answer::from_issue(409, "multiple-matches", "Several patients carry this identifier.")),
    };
    if is_overlay_pending(registry, token, &patient)? {
        return Ok(Answer::from_status(
            409,
            "This record's newest version may be another person. It waits for review.",
        ));
    }

    let is_target = |system_uri: &str| targets.is_empty() || targets.contains(&Token::new(system_uri, ""));
    let write_parameter =
        |name, element, value: String| Object::default().text("name", name).raw(element, &value).end();
    let mut parameters = Vec::new();
    for identifier in list_patient_identifiers(registry, &patient)? {
        let is_source_identifier = Token::new(&identifier.system_uri, &identifier.value) == *token;
        if identifier.is_current(context.time) && is_target(&identifier.system_uri) && !is_source_identifier {
            let value = Object::default().text("system", &identifier.system_uri).text("value", &identifier.value);
            parameters.push(write_parameter("targetIdentifier", "valueIdentifier", value.end()));
        }
    }
    if is_target(context.get_base())
        && *token != Token::new(context.get_base(), &format!("Patient/{}", patient.patient_id))
    {
        let reference = Object::default().text("reference", &context.get_patient_url(&patient.patient_id));
        parameters.push(write_parameter("targetId", "valueReference", reference.end()));
    }
    Ok(Answer::new(200, Object::resource("Parameters").list("parameter", &parameters), vec![patient.patient_id]))
}

/// An SSN system is never known, so that no request can confirm a guessed SSN.
pub(super) fn is_system_known(registry: &Registry, token: &Token, context: RequestContext<'_>) -> Result<bool> {
    Ok(token.system == context.get_base() || (!is_ssn_system(&token.system) && registry.knows_system(&token.system)?))
}

pub(super) fn find_patient_ids(registry: &Registry, token: &Token, context: RequestContext<'_>) -> Result<Vec<String>> {
    let patient_id = if token.system == context.get_base() {
        registry.patient(token.value.strip_prefix("Patient/").unwrap_or_default()).map(|patient| patient.patient_id)
    } else if token.is_record_id {
        registry.patient_of(&Key { source: token.system.clone(), id: token.value.clone() })
    } else {
        return registry.find_identifier(&token.system, &token.value);
    };
    match patient_id {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(Vec::new()),
        patient_id => Ok(vec![patient_id?]),
    }
}

/// Whether the record that `token` names has been overwritten with what may be another person.
pub(super) fn is_overlay_pending(registry: &Registry, token: &Token, patient: &Patient) -> Result<bool> {
    let ids = if token.is_record_id {
        vec![token.value.clone()]
    } else {
        registry.find_issued_keys(&token.system, &token.value)?.into_iter().map(|key| key.id).collect()
    };
    let mut overlays = patient.records.iter().filter(|stored| stored.status == RecordStatus::Overlay);
    Ok(overlays.any(|stored| stored.source == token.system && ids.contains(&stored.id)))
}
