//! The identifiers of PID-3 and MRG-1, and the one among them that is the record's MRN.

use serde_json::{Value, json};

use super::acknowledgement::{ErrorCode, Rejection};
use super::message::{Composite, Segment};
use super::pid::convert_period;
use crate::fhir::system::{IDENTIFIER_TYPES, IdentifierClass, classify_identifier, to_system_name};

/// A CX.
#[derive(Clone)]
pub(super) struct Identifier {
    pub value: String,
    /// The assigning authority, or empty.
    pub system: String,
    /// A code of HL7 table 0203, or empty.
    type_code: String,
    period: Value,
}

impl Identifier {
    pub fn to_json(&self) -> Value {
        let coding = json!({"coding": [{"system": IDENTIFIER_TYPES, "code": self.type_code}]});
        let coding = if self.type_code.is_empty() { Value::Null } else { coding };
        json!({"system": self.system, "value": self.value, "type": coding, "period": self.period})
    }

    pub fn is_mrn_or_ssn(&self) -> bool {
        self.get_mrn_rank().is_some() || self.classify() == IdentifierClass::Ssn
    }

    fn classify(&self) -> IdentifierClass {
        classify_identifier(&self.system, &[&self.type_code], "", &self.value)
    }

    /// Lower is more likely to be the MRN. An account number, SSN or other kind of identifier has no rank.
    fn get_mrn_rank(&self) -> Option<(bool, bool)> {
        let class = self.classify();
        let is_mrn = matches!(&*self.type_code, "MR" | "MRN" | "PI" | "PT" | "") && !class.is_confidential();
        is_mrn.then_some((class != IdentifierClass::Mrn, !self.period["end"].is_null()))
    }
}

/// Reads a list of CX. `sources` are the names to prefer for an authority that has both a namespace and a universal id.
pub(super) fn read_identifiers(segment: Segment<'_>, field: usize, sources: &[String]) -> Vec<Identifier> {
    let read = |identifier: Composite<'_>| Identifier {
        value: identifier.get(1),
        system: read_authority(identifier, sources),
        type_code: identifier.get(5).to_ascii_uppercase(),
        period: convert_period(identifier, [7, 8], None),
    };
    segment.get_field(field).map(read).filter(|identifier| !identifier.value.is_empty()).collect()
}

fn read_authority(identifier: Composite<'_>, sources: &[String]) -> String {
    let [namespace, universal_id, universal_id_type] = [1, 2, 3].map(|number| identifier.get_subcomponent(4, number));
    let uri = match universal_id_type.as_str() {
        _ if universal_id.is_empty() || universal_id.starts_with("urn:") => universal_id,
        "ISO" => format!("urn:oid:{universal_id}"),
        "UUID" | "GUID" => format!("urn:uuid:{universal_id}"),
        _ => universal_id,
    };
    let names = [to_system_name(&namespace), to_system_name(&uri)];
    let known = sources.iter().find(|source| names.contains(source));
    known.or_else(|| names.iter().find(|name| !name.is_empty())).cloned().unwrap_or_default()
}

/// Finds the MRN. With `source`, it must be of that assigning authority, and an MRN without one is assigned to it.
pub(super) fn find_mrn(
    identifiers: &mut [Identifier],
    source: Option<&str>,
    location: &'static str,
) -> Result<usize, Rejection> {
    let mut candidates: Vec<_> =
        (0..identifiers.len()).filter(|&index| identifiers[index].get_mrn_rank().is_some()).collect();
    if candidates.is_empty() {
        let reason = format!("{location} holds no medical record number: an identifier of type MR, PI, PT or none.");
        return Err(Rejection::new(ErrorCode::MissingField, location, reason));
    }
    candidates.retain(|&index| source.is_none_or(|source| ["", source].contains(&&*identifiers[index].system)));
    let get_rank = |&index: &usize| (identifiers[index].get_mrn_rank(), identifiers[index].system.is_empty());
    let Some(index) = candidates.into_iter().min_by_key(get_rank) else {
        let reason = format!("{location} holds no medical record number of the source that this sender may write.");
        return Err(Rejection::new(ErrorCode::Forbidden, location, reason));
    };
    if let Some(source) = source {
        source.clone_into(&mut identifiers[index].system);
    } else if identifiers[index].system.is_empty() {
        let reason = format!("{location}.4 names no assigning authority, and no source is set for this sender.");
        return Err(Rejection::new(ErrorCode::MissingField, location, reason));
    }
    Ok(index)
}
