//! The normalized, indexed form of the live records. It follows from the state and is never stored.

use std::sync::{Mutex, OnceLock};

use crate::normalize::Normalized;
use crate::policy::{self, ScoredPatient};
use crate::registry::Registry;
use crate::registry::console::TextIndex;
use crate::registry::store::event::{HoldKind, PatientNumber, RecordNumber};
use crate::registry::store::frame::Dates;
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::END;
use crate::score::{Match, PairScore};
use crate::search::index::Index;
use crate::search::partial::Search;
use crate::table::{Row, Table};
use crate::util::error::Result;

/// A larger patient is scored by its first and its last this many records, so that growing it is not quadratic.
const REPRESENTATIVES_AT_EACH_END: usize = 64;

pub(crate) struct Matcher {
    index: Index,
    /// Built when the first partial entry is checked.
    search: OnceLock<Search>,
    /// Each record's row, or `END` if it is not live.
    rows: Vec<u32>,
    /// Each row's record.
    records: Vec<RecordNumber>,
    /// Brought up to date by each text search.
    pub(in crate::registry) text_index: Mutex<TextIndex>,
}

impl Matcher {
    pub fn table(&self) -> &Table {
        self.index.table()
    }

    /// Retires a record's row, and adds one for its present version if it has one.
    pub fn update(&mut self, record: RecordNumber, version: Option<&Normalized>) {
        self.rows.resize(self.rows.len().max(record as usize + 1), END);
        let row = &mut self.rows[record as usize];
        if *row != END {
            self.index.retire(*row);
        }
        *row = version.map_or(END, |version| self.index.add(version));
        if let Some(search) = self.search.get_mut().filter(|_| *row != END) {
            search.add(self.index.table(), *row);
        }
        self.records.extend(version.map(|_| record));
    }

    pub fn row(&self, record: RecordNumber) -> Option<Row<'_>> {
        self.rows.get(record as usize).filter(|&&row| row != END).map(|&row| self.table().row(row))
    }

    pub fn get_record(&self, row: usize) -> RecordNumber {
        self.records[row]
    }

    pub fn rows(&self, records: &[RecordNumber]) -> Vec<Row<'_>> {
        records.iter().filter_map(|&record| self.row(record)).collect()
    }

    /// The live records that share a block with a row.
    pub fn candidates(&self, row: Row<'_>) -> Vec<RecordNumber> {
        self.index.candidates(row).into_iter().map(|row| self.records[row as usize]).collect()
    }

    /// The live records that hold the values of a partial entry, or values that start with them.
    pub fn find_partial_candidates(&self, row: Row<'_>) -> impl Iterator<Item = RecordNumber> {
        let rows = self.search().candidates(row, self.table().len(), &|row| self.index.is_live(row));
        rows.into_iter().map(|row| self.records[row as usize])
    }

    fn search(&self) -> &Search {
        self.search.get_or_init(|| Search::new(self.table()))
    }

    pub fn find_record_candidates(&self, record: RecordNumber) -> Vec<RecordNumber> {
        self.row(record).map(|row| self.candidates(row)).unwrap_or_default()
    }
}

impl Registry {
    /// Builds the indexes now. Otherwise the first call that needs each does.
    pub fn prepare(&self) -> Result<()> {
        self.matcher()?.search();
        Ok(())
    }

    /// Whether a feed would find its index built. Only building one uses threads.
    pub fn is_indexed(&self) -> bool {
        self.matcher.get().is_some()
    }

    /// Whether [`prepare`](Self::prepare) has nothing to do.
    pub fn is_prepared(&self) -> bool {
        self.matcher.get().is_some_and(|matcher| matcher.search.get().is_some())
    }

    pub(crate) fn matcher(&self) -> Result<&Matcher> {
        if let Some(matcher) = self.matcher.get() {
            return Ok(matcher);
        }
        let built = self.build_matcher()?;
        Ok(self.matcher.get_or_init(|| built))
    }

    fn build_matcher(&self) -> Result<Matcher> {
        let (records, scorer) = (self.state.live_records(), &self.state.scorer);
        let table = Table::read(&self.build_frame(&records, Dates::Resolved)?, scorer.model())?.0;
        let mut rows = vec![END; self.state.records.len()];
        (0..).zip(&records).for_each(|(row, &record)| rows[record as usize] = row);
        let text_index = Mutex::default();
        Ok(Matcher { index: Index::new(table, scorer), search: OnceLock::new(), rows, records, text_index })
    }

    /// The live records by which a patient is scored.
    pub(crate) fn select_representatives(&self, patient: PatientNumber) -> Vec<RecordNumber> {
        let mut members = self.state.live_members(patient);
        let mut chosen: Vec<_> = members.by_ref().take(REPRESENTATIVES_AT_EACH_END).collect();
        chosen.extend(members.rev().take(REPRESENTATIVES_AT_EACH_END));
        chosen
    }

    /// The rows of those of `records` that are live.
    pub(crate) fn get_rows(&self, records: &[RecordNumber]) -> Result<Vec<Row<'_>>> {
        Ok(match &self.batch {
            Some(batch) => records.iter().filter_map(|&record| batch.get_row(record)).collect(),
            None => self.matcher()?.rows(records),
        })
    }

    /// Panics if a side is empty.
    pub(crate) fn assess(&self, left: &[Row], right: &[Row]) -> PairScore {
        let [left, right] = [left, right].map(|rows| policy::Patient::from_rows(rows).expect("a side has a record"));
        policy::assess(&self.state.scorer, &left, &right)
    }

    /// A patient as the policy sees it, or `None` if it has no live record.
    pub(crate) fn load_patient(&self, patient: PatientNumber) -> Result<Option<policy::Patient<'_>>> {
        Ok(policy::Patient::from_rows(&self.get_rows(&self.select_representatives(patient))?))
    }

    /// Whether a steward or their master sources say that two patients are different people.
    pub(crate) fn are_held_apart(&self, first: PatientNumber, second: PatientNumber) -> bool {
        self.state.find_hold_between(first, second).is_some_and(|hold| hold.kind == HoldKind::Apart)
            || self.state.are_masters(first, second)
    }

    /// Whether `subject` also fits one of `others`, who is a different person from `best`.
    pub(crate) fn is_ambiguous(&self, [subject, best]: [PatientNumber; 2], others: &[PatientNumber]) -> Result<bool> {
        let mut others = others.iter().filter(|&&other| other != subject && other != best).peekable();
        if others.peek().is_none() || self.state.patient(subject).live_members as usize > policy::MAX_AMBIGUOUS_RECORDS
        {
            return Ok(false);
        }
        let scorer = &self.state.scorer;
        let Some((subject, best_patient)) = self.load_patient(subject)?.zip(self.load_patient(best)?) else {
            return Ok(false);
        };
        let best_scored =
            ScoredPatient { patient: &best_patient, pair_score: policy::assess(scorer, &subject, &best_patient) };
        for &other in others {
            let Some(patient) = &self.load_patient(other)? else { continue };
            let other_scored = ScoredPatient { patient, pair_score: policy::assess(scorer, &subject, patient) };
            if policy::is_ambiguous(scorer, &subject, [best_scored, other_scored], self.are_held_apart(best, other)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a conflict or the score now speaks against linking two patients.
    pub(crate) fn have_conflict(&self, first: PatientNumber, second: PatientNumber) -> Result<bool> {
        Ok(self.load_patient(first)?.zip(self.load_patient(second)?).is_some_and(|(first, second)| {
            let pair_score = policy::assess(&self.state.scorer, &first, &second);
            !pair_score.conflicts.is_empty() || policy::are_distinct(&pair_score)
        }))
    }

    pub(crate) fn explain_patients(
        &self,
        first: PatientNumber,
        second: PatientNumber,
    ) -> Result<([RecordNumber; 2], Match)> {
        self.explain_groups(&self.select_representatives(first), &self.select_representatives(second))
    }

    /// The evidence for two sets of live records, and the pair of them that fits best.
    pub(crate) fn explain_groups(
        &self,
        left: &[RecordNumber],
        right: &[RecordNumber],
    ) -> Result<([RecordNumber; 2], Match)> {
        let (left_rows, right_rows, scorer) = (self.get_rows(left)?, self.get_rows(right)?, &self.state.scorer);
        let mut best: Option<(f64, [RecordNumber; 2])> = None;
        for (&record, &row) in left.iter().zip(&left_rows) {
            let (other, weight) = self.find_best_fit(row, right, &right_rows).ok_or_else(create_corruption_error)?;
            best = best.filter(|&(best, _)| best >= weight).or(Some((weight, [record, other])));
        }
        let [left, right] = [&left_rows, &right_rows].map(|rows| policy::Patient::from_rows(rows));
        let (left, right) = left.zip(right).ok_or_else(create_corruption_error)?;
        let evidence = policy::explain(scorer, &left, &right, policy::assess(scorer, &left, &right));
        Ok((best.ok_or_else(create_corruption_error)?.1, evidence))
    }

    /// The record whose row fits `row` best, and the weight.
    pub(crate) fn find_best_fit(
        &self,
        row: Row,
        records: &[RecordNumber],
        rows: &[Row],
    ) -> Option<(RecordNumber, f64)> {
        let weights =
            records.iter().zip(rows).map(|(&record, &other)| (record, self.state.scorer.score(row, other).weight));
        weights.reduce(|best, next| if next.1 > best.1 { next } else { best })
    }
}
