//! Adopting another index's patient ids and groups.

use super::extract::{Extract, locate_error};
use super::plan::Plan;
use crate::registry::Registry;
use crate::registry::linking::batch::Batch;
use crate::registry::linking::{doubt, moves};
use crate::registry::store::event::{Event, JoinMethod, RecordNumber};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::Map;

/// A patient id of another index, and the keys of a [`Plan`] that are new records and have it.
pub(super) struct Group<'a> {
    pub id: &'a str,
    key_indexes: Vec<usize>,
}

/// A stored record stays with its patient, whom a steward may have corrected since its id was adopted.
pub(super) fn find_groups<'a>(registry: &Registry, extract: &'a Extract, plan: &Plan) -> Result<Vec<Group<'a>>> {
    let mut groups: Map<&str, Vec<usize>> = Map::default();
    for (index, key) in plan.keys.iter().enumerate() {
        let Some(id) = extract.get_patient_id(key.row)? else { continue };
        if key.record.is_none() {
            groups.entry(id).or_default().push(index);
        } else if registry.state.find_issued_patient(id).is_none() {
            let message = "Its record is already stored under another patient id. A record adopts an id only in the load that adds it.";
            return Err(locate_error(Error::new(ErrorKind::Conflict, message).in_field("patient_id_column"), key.row));
        }
    }
    let mut groups = Vec::from_iter(groups.into_iter().map(|(id, key_indexes)| Group { id, key_indexes }));
    groups.sort_unstable_by_key(|group| group.id);
    Ok(groups)
}

/// Joins each group's records under its id, and queues the links that the policy doubts.
pub(super) fn adopt_groups(registry: &mut Registry, batch: &Batch, plan: &Plan, groups: &[Group]) -> Result<()> {
    for group in groups {
        let state = &registry.state;
        let mut records = Vec::from_iter(group.key_indexes.iter().filter_map(|&index| plan.keys[index].record));
        records.retain(|&record| state.is_live(record));
        let anchor = match state.find_issued_patient(group.id) {
            Some(_) => state
                .get_live_patient(group.id)
                .ok()
                .and_then(|patient| state.live_members(patient).next())
                .ok_or_else(|| {
                    let error = Error::new(
                        ErrorKind::Conflict,
                        "Its patient id belongs to a patient who was removed or erased.",
                    );
                    locate_error(error.in_field("patient_id_column"), plan.keys[group.key_indexes[0]].row)
                })?,
            None => {
                let Some(anchor) = choose_anchor(registry, batch, &records) else { continue };
                registry.emit(&Event::Adopted { patient: state.get_patient_number(anchor), id: group.id })?;
                anchor
            }
        };
        for &record in &records {
            let patients = [anchor, record].map(|record| registry.state.get_patient_number(record));
            if patients[0] != patients[1] {
                let evidence = registry.store_evidence(&registry.explain_groups(&[anchor], &[record])?.1)?;
                moves::join_into(registry, patients, [anchor, record], JoinMethod::Adopted, Some(evidence), None)?;
            }
        }
        let is_with_anchor = |record: &RecordNumber| batch.get_cluster(*record) == batch.get_cluster(anchor);
        records.retain(|record| !is_with_anchor(record));
        let mut undoubted = registry.select_representatives(registry.state.get_patient_number(anchor));
        undoubted.retain(|record| is_with_anchor(record) && *record != anchor);
        undoubted.push(anchor);
        records.into_iter().try_for_each(|record| doubt::doubt_adopted_link(registry, record, &undoubted))?;
    }
    Ok(())
}

/// A record of the group's largest cluster, so that the id stays with most of its records if the others are split out.
fn choose_anchor(registry: &Registry, batch: &Batch, records: &[RecordNumber]) -> Option<RecordNumber> {
    let mut sizes: Map<u32, usize> = Map::default();
    records.iter().for_each(|&record| *sizes.entry(batch.get_cluster(record)).or_default() += 1);
    let state = &registry.state;
    let get_rank = |&record: &RecordNumber| {
        (
            state.is_master(state.get_patient_number(record)),
            sizes[&batch.get_cluster(record)],
            state.record(record).key_hash,
        )
    };
    records.iter().copied().max_by_key(get_rank)
}
