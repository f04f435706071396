//! The result of a check: one match for each patient, best first.

use serde::{Deserialize, Serialize};

use super::Roster;
use super::display::{DisplayRecord, Shown, to_optional};
use crate::normalize::DateOrder;
use crate::policy::{CheckStatus, Patient, Query, RankedPatient, needs_caution};
use crate::schema::options::NameOrder;
use crate::score::{Grade, Match, PairScore};
use crate::table::Row;
use crate::util::hash::Set;

/// How many people a check returns unless it is told otherwise.
pub const DEFAULT_LIMIT: usize = 5;

/// A record joins a line of the answer only if it is certain of this many of the records there.
const MAX_CROSS_CHECKS: usize = 5;

/// Names one record of a roster.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct RosterKey {
    /// The record's id.
    pub id: String,
    /// Its source, which may be left out if no other source has that id.
    pub source: Option<String>,
}

/// How to check a query.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    /// The most people to return; [`DEFAULT_LIMIT`] if not given.
    pub limit: Option<usize>,
    /// The record being edited. It is left out, with the other records of its `patient_id`.
    pub exclude: Option<RosterKey>,
    /// How to read the query's birth date, if not as the roster does.
    pub date_order: Option<DateOrder>,
    /// Which name comes first in the query's full name, if not as the roster's model says.
    pub name_order: Option<NameOrder>,
    /// Lists every candidate, because a server has already graded each as a match.
    pub list_all: bool,
}

/// The people who resemble a query.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Check {
    /// Tells "too little typed" from "nobody like this".
    pub status: CheckStatus,
    /// Best first.
    pub matches: Vec<RosterMatch>,
    /// Whether the limit left anyone out.
    pub more: bool,
}

/// One person who resembles the query, through the record of theirs that fits best.
#[derive(Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RosterMatch {
    /// The record's id.
    pub id: String,
    /// The record's source.
    pub source: Option<String>,
    /// The record's `patient_id`.
    pub patient_id: Option<String>,
    /// The person's other records that resemble the query.
    pub others: Vec<RosterKey>,
    /// What to show a clerk.
    pub shown: Shown,
    /// Whether the patient may be a relative or another person, so that choosing them needs confirmation.
    pub caution: bool,
    /// The query compared with the record.
    #[serde(flatten)]
    pub result: Match,
}

/// The rows that fill one line of the answer. The first patient among them gives the grade.
struct Person<'a> {
    best: RankedPatient,
    patient: &'a Patient<'a>,
    rows: Vec<u32>,
}

impl Roster {
    /// Grades the patients of `rows` and lists those worth showing.
    pub(super) fn rank_rows(&self, query: &Query, mut rows: Vec<u32>, limit: usize) -> Check {
        rows.sort_by_cached_key(|&row| {
            let DisplayRecord { id, source, .. } = self.display_records.get(row);
            (id, source)
        });
        let mut visited = Set::default();
        let members: Vec<Vec<u32>> = rows
            .into_iter()
            .filter_map(|row| match self.display_records.get(row).patient {
                "" => Some(vec![row]),
                patient_id => visited.insert(patient_id).then(|| self.get_patient_rows(patient_id)),
            })
            .filter(|rows| !rows.is_empty())
            .collect();
        let candidates: Vec<_> = members.iter().filter_map(|rows| Patient::from_rows(&self.get_rows(rows))).collect();
        // The site's own `patient_id` says who is a different person.
        let has_patient_id = |index: usize| !self.display_records.get(members[index][0]).patient.is_empty();
        let ranking = query.rank(&self.scorer, &candidates, &|a, b| has_patient_id(a) && has_patient_id(b));
        let (mut people, mut more) = (Vec::<Person<'_>>::new(), false);
        for ranked in ranking.patients {
            let rows = &members[ranked.index];
            if let Some(person) = people.iter_mut().find(|person| self.belongs_to(rows[0], person)) {
                person.rows.extend(rows);
            } else if people.len() < limit {
                people.push(Person { best: ranked, patient: &candidates[ranked.index], rows: rows.clone() });
            } else {
                more = true;
                break;
            }
        }
        let describe = |person: &Person<'_>| self.describe(query, person, members[person.best.index].len());
        Check { status: ranking.status, matches: people.iter().map(describe).collect(), more }
    }

    fn get_rows(&self, rows: &[u32]) -> Vec<Row<'_>> {
        rows.iter().map(|&row| self.table.row(row)).collect()
    }

    /// A record without a `patient_id` is listed with the records that it is certain of.
    fn belongs_to(&self, row: u32, person: &Person<'_>) -> bool {
        let has_patient_id = |row: u32| !self.display_records.get(row).patient.is_empty();
        let is_certain =
            |&other: &u32| self.scorer.score(self.table.row(row), self.table.row(other)).grade == Grade::Certain;
        // A sparse record is certain of both twins, and must not put them on one line.
        !(has_patient_id(row) && has_patient_id(person.rows[0]))
            && person.rows.iter().take(MAX_CROSS_CHECKS).all(is_certain)
    }

    /// `member_count` is how many of the person's rows belong to its first patient.
    fn describe(&self, query: &Query, person: &Person<'_>, member_count: usize) -> RosterMatch {
        let compared_rows = self.get_rows(&person.rows[..person.rows.len().min(member_count.max(MAX_CROSS_CHECKS))]);
        let best_index = query.find_best_row(&self.scorer, &compared_rows);
        let best_row = person.rows[best_index];
        let other_patient = Patient::new(compared_rows[best_index]);
        let (patient, pair_score) = if best_index < member_count {
            (person.patient, person.best.pair_score)
        } else {
            let ranked = query.rank(&self.scorer, std::slice::from_ref(&other_patient), &|_, _| false).patients.pop();
            let pair_score = ranked.map_or(person.best.pair_score, |ranked| ranked.pair_score);
            (&other_patient, PairScore { grade: person.best.pair_score.grade, ..pair_score })
        };
        let display_record = self.display_records.get(best_row);
        let to_key = |&row: &u32| RosterKey {
            id: self.display_records.id(row).to_owned(),
            source: to_optional(self.display_records.get(row).source),
        };
        RosterMatch {
            id: display_record.id.to_owned(),
            source: to_optional(display_record.source),
            patient_id: to_optional(display_record.patient),
            others: person.rows.iter().filter(|&&row| row != best_row).map(to_key).collect(),
            shown: Shown::new(display_record.name, self.table.row(best_row)),
            caution: needs_caution(&pair_score),
            result: query.explain(&self.scorer, patient, pair_score),
        }
    }
}
