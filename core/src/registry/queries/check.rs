//! Finding the patients who look like a record.

use serde::Serialize;

use crate::input::record::Record;
use crate::normalize::DateOrder;
use crate::policy::{self, CheckStatus, Query, RankedPatient};
use crate::registry::store::event::{PatientNumber, RecordNumber};
use crate::registry::store::log::create_corruption_error;
use crate::registry::{Key, Registry};
use crate::schema::field::Field;
use crate::score::Match;
use crate::util::error::Result;
use crate::util::hash::Set;

/// A patient who may be the person asked about.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "RegistryMatch"))]
pub struct Candidate {
    /// The patient.
    pub patient_id: String,
    /// The source of the patient's best-fitting record.
    pub source: String,
    /// Its id there.
    pub id: String,
    /// The score against the whole patient.
    pub result: Match,
    /// Whether the patient may be a relative or another person, so that choosing them needs confirmation.
    pub caution: bool,
}

/// Who looks like a record.
#[derive(Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "RegistryCheck"))]
pub struct Check {
    /// False when the record says too little to look for, which is not the same as finding nobody.
    pub enough: bool,
    /// `None` only if the record says enough to rule the person out.
    pub status: CheckStatus,
    /// Whether `limit` excluded any patient.
    pub more: bool,
    /// One for each patient, best first. A likely twin or namesake is listed even if `certainly-not`.
    pub matches: Vec<Candidate>,
}

impl Registry {
    /// The patients who look like a record.
    pub fn check(&self, record: &Record, date_order: Option<DateOrder>, limit: usize) -> Result<Check> {
        let (state, matcher) = (&self.state, self.matcher()?);
        let date_order = date_order.or_else(|| self.get_date_order(record.get(Field::Source)?.trim()));
        let query = Query::new(matcher.table(), &state.scorer.model().name_layouts, record, date_order);
        if !query.is_specific() {
            return Ok(Check { enough: false, status: CheckStatus::TooLittle, more: false, matches: Vec::new() });
        }
        let mut patients: Vec<_> =
            self.list_distinct_patients(matcher.find_partial_candidates(query.row()).collect()).collect();
        patients.sort_unstable_by_key(|&patient| std::cmp::Reverse(state.patient(patient).id));
        let members: Vec<_> = patients.iter().map(|&patient| self.select_representatives(patient)).collect();
        let candidates = members.iter().map(|records| policy::Patient::from_rows(&matcher.rows(records)));
        let candidates: Vec<_> = candidates.collect::<Option<_>>().ok_or_else(create_corruption_error)?;
        let are_held_apart = |first: usize, second: usize| self.are_held_apart(patients[first], patients[second]);
        let ranking = query.rank(&state.scorer, &candidates, &are_held_apart);
        let matches = ranking.patients.iter().take(limit).map(|&RankedPatient { index, pair_score }| {
            let best_index = query.find_best_row(&state.scorer, &matcher.rows(&members[index]));
            let Key { source, id } = state.key(members[index][best_index]);
            let result = query.explain(&state.scorer, &candidates[index], pair_score);
            Candidate {
                patient_id: state.patient_id(patients[index]),
                source,
                id,
                result,
                caution: policy::needs_caution(&pair_score),
            }
        });
        Ok(Check {
            enough: true,
            status: ranking.status,
            more: ranking.patients.len() > limit,
            matches: matches.collect(),
        })
    }

    /// The sources that have fed a record, in the order in which they first did.
    pub fn sources(&self) -> Vec<String> {
        let mut words: Vec<_> = self.state.sources.keys().copied().collect();
        words.sort_unstable();
        words.into_iter().map(|word| self.state.word(word).to_owned()).collect()
    }

    /// Each patient once, in the order of the records.
    fn list_distinct_patients(&self, records: Vec<RecordNumber>) -> impl Iterator<Item = PatientNumber> {
        let mut seen = Set::default();
        records
            .into_iter()
            .map(|record| self.state.get_patient_number(record))
            .filter(move |&patient| seen.insert(patient))
    }
}
