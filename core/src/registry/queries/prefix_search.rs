//! Finds the candidates of a demographic query by scanning the normalized values.

use crate::registry::Registry;
use crate::registry::store::event::{PatientNumber, RecordNumber};
use crate::schema::attribute::Attribute;
use crate::util::error::Result;
use crate::util::hash::Set;
use crate::util::parallel;

const RECORDS_PER_TASK: usize = 1 << 15;

/// Selects the patients who have, in one of `attributes`, a word that starts with one of `prefixes`.
pub(crate) struct PrefixFilter {
    pub attributes: &'static [Attribute],
    pub prefixes: Vec<String>,
}

/// Whether `prefix` starts at a word of `words`. Both are folded, and spaces are ignored: `DELA` starts `DE LA CRUZ`.
pub(crate) fn has_word_prefix(words: &str, prefix: &str) -> bool {
    let mut starts = std::iter::once(0).chain(words.match_indices(' ').map(|(index, _)| index + 1));
    starts.any(|start| {
        let mut letters = words[start..].bytes().filter(|&byte| byte != b' ');
        prefix.bytes().filter(|&byte| byte != b' ').all(|byte| letters.next() == Some(byte))
    })
}

impl Registry {
    /// The ids of the patients that pass every filter, each with any of their records, oldest patient first.
    pub(crate) fn find_patients_by_prefix(&self, filters: &[PrefixFilter]) -> Result<Vec<String>> {
        let matcher = self.matcher()?;
        let mut selected: Option<Set<PatientNumber>> = None;
        for PrefixFilter { attributes, prefixes } in filters {
            // Each distinct value is tested once.
            let test_values = |&attribute: &Attribute| {
                let values = matcher.table().values(attribute);
                values.map(|value| prefixes.iter().any(|prefix| has_word_prefix(value.text(), prefix))).collect()
            };
            let is_value_selected: Vec<Vec<bool>> = attributes.iter().map(test_values).collect();
            let find_patient = |record: usize| {
                let row = matcher.row(record as RecordNumber)?;
                let mut columns = attributes.iter().zip(&is_value_selected);
                columns
                    .any(|(&attribute, flags)| row.ids(attribute as usize).iter().any(|&id| flags[id as usize]))
                    .then(|| self.state.get_patient_number(record as RecordNumber))
                    .filter(|patient| selected.as_ref().is_none_or(|selected| selected.contains(patient)))
            };
            let chunks = parallel::map_ranges(self.state.records.len(), RECORDS_PER_TASK, |records| {
                records.filter_map(find_patient).collect::<Vec<_>>()
            });
            selected = Some(chunks.into_iter().flatten().collect());
        }
        let mut patients: Vec<_> = selected.into_iter().flatten().collect();
        patients.sort_unstable();
        Ok(patients.into_iter().map(|patient| self.state.patient_id(patient)).collect())
    }
}
