//! `GET Patient?...`: IHE PDQm's transaction ITI-78.

use super::criteria::{Criterion, Values};
use super::element::invalid_input;
use super::json::Object;
use super::matching::MAX_MATCHES;
use super::patient::{PatientView, write_merged_patient, write_search_entry};
use super::pix::{find_patient_ids, is_overlay_pending, is_system_known};
use super::request::{RequestContext, Token};
use super::response::Answer;
use super::system::{encode_percent, to_system_uri};
use crate::registry::Registry;
use crate::util::error::{ErrorKind, Result};
use crate::util::hash::Set;

const DEFAULT_PAGE_SIZE: usize = 20;
const MAX_CRITERIA: usize = 32;

/// A search that matches more patients identifies nobody, and would let a reader list the registry.
const MAX_RESULTS: usize = 200;

/// The most patients that are read and tested for one search.
const MAX_CANDIDATES: usize = 5_000;

/// Answers a Patient search with a `searchset` Bundle. `parameters` are the decoded names and values of the query.
///
/// The links to other pages repeat the parameters, or else append `_offset` to `page_query`, which lets a server
/// keep patients' values out of URLs.
pub fn search_patients(
    registry: &Registry,
    parameters: &[(String, String)],
    page_query: Option<&str>,
    context: RequestContext<'_>,
) -> Answer {
    Answer::from_result(run_search(registry, parameters, page_query, context))
}

fn run_search(
    registry: &Registry,
    parameters: &[(String, String)],
    page_query: Option<&str>,
    context: RequestContext<'_>,
) -> Result<Answer> {
    if parameters.len() > MAX_CRITERIA {
        return Err(invalid_input(format!("A search may have at most {MAX_CRITERIA} parameters.")));
    }
    let (mut criteria, mut page_size, mut offset, mut query) = (Vec::new(), DEFAULT_PAGE_SIZE, 0, Vec::new());
    // FHIR says to ignore a parameter without a value.
    for (name, value) in parameters.iter().filter(|(_, value)| !value.trim().is_empty()) {
        let parse_count =
            || value.parse::<u16>().map_err(|_| invalid_input(format!("`{name}` takes a non-negative integer.")));
        match name.as_str() {
            "_offset" => offset = parse_count()?.into(),
            "_count" => page_size = MAX_MATCHES.min(parse_count()?.into()),
            _ => criteria.push(Criterion::parse(name, value)?),
        }
        query.extend((name != "_offset").then(|| format!("{name}={}", encode_percent(value))));
    }
    if !are_identifying(&criteria) {
        let advice = "Too little to search on. Give an identifier, a phone number or an email address; or a name \
            with a second name, a full birth date, an address or a postal code.";
        return Ok(Answer::from_issue(400, "required", advice));
    }
    let mut domains = Vec::new();
    for criterion in &criteria {
        if let Values::Domains(tokens) = &criterion.values {
            domains.extend_from_slice(tokens);
        }
    }
    for domain in &domains {
        if !is_system_known(registry, domain, context)? {
            return Ok(Answer::from_status(404, "targetSystem not found"));
        }
    }
    let Some(mut views) = find_matches(registry, &criteria, context)? else {
        return Ok(Answer::from_issue(400, "too-costly", "The search matches too many patients. Add a parameter."));
    };

    let total = views.len();
    let page = &mut views[offset.min(total)..(offset + page_size).min(total)];
    let entries: Vec<_> = page.iter_mut().map(|view| write_entry(view, &criteria, &domains, context)).collect();
    let query = page_query.map_or_else(|| query.join("&"), str::to_owned);
    let write_link = |(relation, offset): (&str, Option<usize>)| {
        let url = format!("{}/Patient?{query}&_offset={}", context.get_base(), offset?);
        Some(Object::default().text("relation", relation).text("url", &url).end())
    };
    let offsets = [
        ("self", Some(offset)),
        ("previous", (page_size > 0 && offset > 0).then(|| offset.saturating_sub(page_size))),
        ("next", Some(offset + page_size).filter(|&next| page_size > 0 && next < total)),
    ];
    let links: Vec<_> = offsets.into_iter().filter_map(write_link).collect();
    let bundle = Object::resource("Bundle").text("type", "searchset").raw("total", &total.to_string());
    Ok(Answer::new(
        200,
        bundle.list("link", &links).list("entry", &entries),
        page.iter().map(|view| view.id.clone()).collect(),
    ))
}

fn are_identifying(criteria: &[Criterion]) -> bool {
    let names: Set<_> = criteria.iter().filter_map(Criterion::get_name_prefixes).collect();
    criteria.iter().any(Criterion::is_identifying)
        || names.len() > 1
        || (!names.is_empty() && criteria.iter().any(Criterion::is_qualifier))
}

/// The matching patients in a stable order. `None` if there are too many.
fn find_matches(
    registry: &Registry,
    criteria: &[Criterion],
    context: RequestContext<'_>,
) -> Result<Option<Vec<PatientView>>> {
    let mut candidates: Option<Vec<String>> = None;
    for criterion in criteria {
        if let Some(mut ids) = find_by_id(registry, criterion, context)? {
            ids.retain(|id| candidates.as_ref().is_none_or(|candidates| candidates.contains(id)));
            candidates = Some(ids);
        }
    }
    let candidates = match candidates {
        Some(candidates) => candidates,
        None => {
            let mut filters: Vec<_> = criteria.iter().filter_map(Criterion::to_exact_filter).collect();
            if filters.is_empty() {
                filters.extend(criteria.iter().filter_map(Criterion::to_approximate_filter));
            }
            registry.find_patients_by_prefix(&filters)?
        }
    };
    if candidates.len() > MAX_CANDIDATES {
        return Ok(None);
    }
    let mut views = Vec::new();
    for id in candidates {
        let view = PatientView::new(registry, &registry.patient(&id)?)?;
        views.extend(criteria.iter().all(|criterion| criterion.is_satisfied_by(&view)).then_some(view));
        if views.len() > MAX_RESULTS {
            return Ok(None);
        }
    }
    Ok(Some(views))
}

/// The patients that an `_id` or `identifier` criterion selects. `None` for any other criterion.
fn find_by_id(registry: &Registry, criterion: &Criterion, context: RequestContext<'_>) -> Result<Option<Vec<String>>> {
    let mut ids = Vec::new();
    match &criterion.values {
        Values::PatientIds(requested_ids) => {
            for id in requested_ids {
                match registry.patient(id) {
                    Err(error) if error.kind == ErrorKind::NotFound => {}
                    patient => ids.push(patient?.patient_id),
                }
            }
        }
        Values::Identifiers(tokens) => {
            for token in tokens.iter().flat_map(|token| expand_token(registry, token)) {
                if !is_system_known(registry, &token, context)? {
                    continue;
                }
                for id in find_patient_ids(registry, &token, context)? {
                    ids.extend((!is_overlay_pending(registry, &token, &registry.patient(&id)?)?).then_some(id));
                }
            }
        }
        _ => return Ok(None),
    }
    ids.sort_unstable();
    ids.dedup();
    Ok(Some(ids))
}

/// A value without a system is looked up in every source and disclosed system.
fn expand_token(registry: &Registry, token: &Token) -> Vec<Token> {
    if !token.system.is_empty() {
        return vec![token.clone()];
    }
    let sources = registry.sources().into_iter().map(|source| to_system_uri(&source));
    sources
        .chain(registry.settings().disclosed_systems.iter().cloned())
        .map(|system| Token::new(&system, &token.value))
        .collect()
}

fn write_entry(
    view: &mut PatientView,
    criteria: &[Criterion],
    domains: &[Token],
    context: RequestContext<'_>,
) -> String {
    view.identifiers.retain(|identifier| domains.is_empty() || identifier.is_in_domains(domains));
    let merged_id = criteria.iter().find_map(|criterion| match &criterion.values {
        Values::PatientIds(ids) if !ids.contains(&view.id) => ids.iter().find(|id| view.former_ids.contains(id)),
        _ => None,
    });
    let resource = merged_id.map_or_else(|| view.to_json(context.time), |id| write_merged_patient(id, &view.id));
    write_search_entry(merged_id.unwrap_or(&view.id), resource, Object::default(), context)
}
