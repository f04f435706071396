//! The change feed: the merges, splits and erasures that downstream systems must follow. It is plain JSON.

use jiff::Timestamp;
use serde_json::json;

use super::disclosure::list_identifiers;
use super::json::Object;
use super::response::Answer;
use crate::registry::{Change, Registry};
use crate::util::error::Result;

/// The largest `limit` of a page.
pub const MAX_CHANGES: usize = 1000;

/// Answers with the changes from `cursor` on, oldest first, and the cursor of the next page. The first cursor is 0.
///
/// A page ends with the event that reaches `limit` changes, so it can hold more.
pub fn list_changes(registry: &Registry, cursor: u32, limit: usize, time: i64) -> Answer {
    Answer::from_result(registry.get_change_page(cursor, limit.clamp(1, MAX_CHANGES)).and_then(|page| {
        let changes = page.changes.iter().map(|change| write_change(registry, change, time));
        let changes = format!("[{}]", changes.collect::<Result<Vec<_>>>()?.join(","));
        let body = Object::default().raw("changes", &changes).raw("cursor", &page.next_cursor.to_string());
        let mut patient_ids: Vec<_> = page.changes.into_iter().map(|change| change.new_patient_id).collect();
        patient_ids.retain(|id| !id.is_empty());
        patient_ids.sort_unstable();
        patient_ids.dedup();
        Ok(Answer::new(200, body.raw("more", &page.has_more.to_string()), patient_ids))
    }))
}

/// The record is named by its disclosable identifiers, because its id may be confidential. An erased one has none.
fn write_change(registry: &Registry, change: &Change, time: i64) -> Result<String> {
    let mut identifiers = Vec::new();
    if !change.record.id.is_empty() {
        let (latest, accepted) = registry.get_current_versions(&change.record)?;
        // Another record of the patient may show that this one's id is an SSN.
        let patient = registry.patient_of(&change.record).and_then(|id| registry.patient(&id)).ok();
        let known_records = patient.iter().flat_map(|patient| &patient.records).map(|stored| &stored.record);
        let record = accepted.as_ref().unwrap_or(&latest);
        for identifier in list_identifiers(registry, [record], known_records.chain([record]))? {
            identifiers.push(identifier.to_json(time));
        }
    }
    Ok(Object::default()
        .raw("event", &change.event.to_string())
        .text("time", &Timestamp::from_millisecond(change.time).unwrap_or_default().to_string())
        .raw("kind", &json!(change.kind).to_string())
        .text("old_patient_id", &change.old_patient_id)
        .text("new_patient_id", &change.new_patient_id)
        .raw("identifiers", &format!("[{}]", identifiers.join(",")))
        .end())
}
