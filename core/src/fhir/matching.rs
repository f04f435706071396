//! `Patient/$match`, as IHE PDQm's transaction ITI-119 profiles it.

use serde_json::Value;

use super::element::{get_boolean, get_objects, get_string, get_unsigned, invalid_input, is_resource};
use super::json::Object;
use super::patient::{PatientView, write_search_entry};
use super::read::{Identifier, PatientReader};
use super::request::{RequestContext, parse_body, reject_modifiers};
use super::response::Answer;
use crate::registry::{Candidate, Registry};
use crate::schema::field::Field;
use crate::score::Grade;
use crate::util::error::Result;
use crate::util::hash::Set;

/// The most patients in one answer.
pub const MAX_MATCHES: usize = 100;

const DEFAULT_COUNT: usize = 10;
const MATCH_GRADE: &str = "http://hl7.org/fhir/StructureDefinition/match-grade";

struct Query<'a> {
    patient: &'a Value,
    only_certain: bool,
    count: usize,
}

/// Answers `$match` for the JSON text of a Parameters resource or a bare Patient.
///
/// With `include_relatives`, likely twins, namesakes and housemates follow the matches, graded `certainly-not`.
pub fn match_patient(
    registry: &Registry,
    request: &[u8],
    include_relatives: bool,
    context: RequestContext<'_>,
) -> Answer {
    let min_grade = if include_relatives { Grade::CertainlyNot } else { Grade::Possible };
    Answer::from_result(
        parse_body(request).and_then(|request| run_query(registry, &read_query(&request)?, min_grade, context)),
    )
}

fn read_query(request: &Value) -> Result<Query<'_>> {
    let mut query = Query { patient: request, only_certain: false, count: DEFAULT_COUNT };
    if !is_resource(request, "Parameters") {
        return Ok(query);
    }
    let mut seen = Vec::new();
    for parameter in get_objects(request, "parameter")? {
        let name = get_string(parameter, "name")?;
        match name {
            _ if seen.contains(&name) => return Err(invalid_input("Each parameter of $match may be given once.")),
            "resource" => query.patient = &parameter["resource"],
            "onlyCertainMatches" => {
                let missing = || invalid_input("The parameter `onlyCertainMatches` takes a `valueBoolean`.");
                query.only_certain = get_boolean(parameter, "valueBoolean")?.ok_or_else(missing)?;
            }
            "count" => {
                let count = get_unsigned(parameter, "valueInteger")?.filter(|&count| count > 0);
                let count =
                    count.ok_or_else(|| invalid_input("The parameter `count` takes a `valueInteger` of 1 or more."))?;
                query.count = count.min(MAX_MATCHES as u64) as usize;
            }
            // Ignoring a misspelt `onlyCertainMatches` would return uncertain matches as certain ones.
            _ => {
                return Err(invalid_input(
                    "The parameters of $match are `resource`, `onlyCertainMatches` and `count`.",
                ));
            }
        }
        seen.push(name);
    }
    if seen.contains(&"resource") {
        Ok(query)
    } else {
        Err(invalid_input("$match needs a Patient as the parameter `resource`."))
    }
}

fn run_query(registry: &Registry, query: &Query<'_>, min_grade: Grade, context: RequestContext<'_>) -> Result<Answer> {
    reject_modifiers(query.patient)?;
    let Some(mut candidates) = find_candidates(registry, query.patient, context.time)? else {
        let advice = "Too little to match on. Give a name and a birth date, or a phone number or an identifier.";
        return Ok(Answer::from_issue(400, "required", advice));
    };
    candidates
        .retain(|candidate| candidate.result.grade >= if query.only_certain { Grade::Certain } else { min_grade });
    if query.only_certain && candidates.len() > 1 {
        candidates.clear();
    }
    candidates.truncate(query.count);

    let mut entries = Vec::new();
    for Candidate { patient_id, result, .. } in &candidates {
        let grade = Object::default().text("url", MATCH_GRADE).text("valueCode", result.grade.name()).end();
        let score = serde_json::to_string(&Value::from(result.score)).unwrap_or_default();
        let search = Object::default().list("extension", &[grade]).raw("score", &score);
        let resource = PatientView::new(registry, &registry.patient(patient_id)?)?.to_json(context.time);
        entries.push(write_search_entry(patient_id, resource, search, context));
    }
    let bundle = Object::resource("Bundle").text("type", "searchset").raw("total", &entries.len().to_string());
    Ok(Answer::new(
        200,
        bundle.list("entry", &entries),
        candidates.into_iter().map(|candidate| candidate.patient_id).collect(),
    ))
}

/// Each candidate once, best first. `None` if the Patient holds too little to match on.
///
/// A record's MRNs are of one source, so the Patient is checked once for each source that its identifiers name.
fn find_candidates(registry: &Registry, patient: &Value, time: i64) -> Result<Option<Vec<Candidate>>> {
    let without_source = PatientReader { time, source: None }.read(patient)?;
    let mut sources: Vec<_> = Identifier::read_all(patient)?.into_iter().map(|identifier| identifier.system).collect();
    sources.retain(|system| registry.is_source(system));
    sources.sort_unstable();
    sources.dedup();
    let mut records = Vec::new();
    for source in &sources {
        let mut record = PatientReader { time, source: Some(source) }.read(patient)?;
        // Other sources' records carry these MRNs among their `identifiers`.
        record.set(Field::Identifiers, without_source.get(Field::Identifiers).unwrap_or_default());
        records.push(record);
    }
    if records.is_empty() {
        records.push(without_source);
    }
    let (mut candidates, mut is_enough) = (Vec::new(), false);
    for record in &records {
        let check = registry.check(record, None, MAX_MATCHES)?;
        is_enough |= check.enough;
        candidates.extend(check.matches);
    }
    if records.len() > 1 {
        candidates.sort_by(|left, right| {
            right.result.grade.cmp(&left.result.grade).then(right.result.score.total_cmp(&left.result.score))
        });
        let mut seen = Set::default();
        candidates.retain(|candidate| seen.insert(candidate.patient_id.clone()));
    }
    Ok(is_enough.then_some(candidates))
}
