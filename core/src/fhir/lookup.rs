//! The look-up for a registration form: a registry's check, in the shape of a roster's.

use serde::{Deserialize, Serialize};

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalized, to_iso_date};
use crate::policy::{CheckStatus, Query, create_name_layout};
use crate::registry::{RecordStatus, Registry};
use crate::roster::{RosterMatch, Shown};
use crate::schema::attribute::Attribute;
use crate::schema::field::{EntryKind, Field};
use crate::schema::options::NameOrder;
use crate::table::{Table, rewrite_record};
use crate::util::error::Result;

/// The maximum number of patients in one response.
const MAX_PATIENTS: usize = 10;

/// The options of [`look_up`].
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LookupOptions {
    /// How to read the query's birth date.
    pub date_order: Option<DateOrder>,
    /// Which name comes first in the query's full name.
    pub name_order: Option<NameOrder>,
    /// For a caller whose key is held by a page: the query must identify a person, and `records` is omitted.
    pub restricted: bool,
}

/// The response to a look-up. Each `id` in it is a patient id.
#[derive(Serialize)]
pub struct Lookup {
    /// As in a roster's check.
    pub status: CheckStatus,
    /// Best first, with masked values.
    pub matches: Vec<RosterMatch>,
    /// Whether there are more patients.
    pub more: bool,
    /// The closest record of each match, without identifiers, for a caller that ranks them itself.
    ///
    /// A restricted response omits it. An empty list would read as "nobody is on file".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<Vec<Record>>,
}

/// Finds the patients who resemble `query`, whose values may be incomplete.
pub fn look_up(registry: &Registry, query: &Record, options: LookupOptions) -> Result<Lookup> {
    let mut lookup = Lookup {
        status: CheckStatus::TooLittle,
        matches: Vec::new(),
        more: false,
        records: (!options.restricted).then(Vec::new),
    };
    let query = &*rewrite_record(options.name_order.map(create_name_layout).as_slice(), query);
    if options.restricted && !Query::new(&Table::new(Vec::new()), &[], query, options.date_order).is_identifying() {
        return Ok(lookup);
    }
    let check = registry.check(query, options.date_order, MAX_PATIENTS)?;
    (lookup.status, lookup.more) = (check.status, check.more);
    for candidate in check.matches {
        let patient = registry.patient(&candidate.patient_id)?;
        let closest = patient.records.iter().find(|stored| {
            stored.status == RecordStatus::Live && stored.source == candidate.source && stored.id == candidate.id
        });
        let (record, date_order) =
            closest.map_or((&patient.golden, patient.date_order), |stored| (&stored.record, stored.date_order));
        if let Some(records) = &mut lookup.records {
            records.push(redact_record(record, date_order, &patient.patient_id));
        }
        lookup.matches.push(RosterMatch {
            id: patient.patient_id.clone(),
            source: None,
            patient_id: Some(patient.patient_id.clone()),
            others: Vec::new(),
            shown: Shown::from_record(record, date_order),
            caution: candidate.caution,
            result: candidate.result,
        });
    }
    Ok(lookup)
}

/// Removes the identifiers. The caller does not know `date_order`, so the birth date is rewritten in ISO form.
fn redact_record(record: &Record, date_order: Option<DateOrder>, patient_id: &str) -> Record {
    let is_disclosed = |field: Field| {
        !field.is_identifier()
            && field.entry_kind() != Some(EntryKind::Identifier)
            && !matches!(field, Field::Source | Field::UpdatedAt)
    };
    let mut redacted: Record = record.iter().filter(|cell| is_disclosed(cell.0)).collect();
    redacted.set(Field::Id, patient_id);
    let dates: Vec<_> =
        Normalized::new(record, date_order).values(Attribute::BirthDate).filter_map(to_iso_date).collect();
    if let (Some(_), [date]) = (date_order, &dates[..]) {
        redacted.set(Field::BirthDate, date);
    }
    redacted
}
