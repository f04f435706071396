//! Grading a query, which may be partly typed, against candidate patients.

mod incomplete;
mod relatives;
mod specificity;

use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;

use incomplete::{PREFIX_ATTRIBUTES, is_prefix, normalize_query, truncate_incomplete_date};
pub(crate) use relatives::needs_caution;
use relatives::{MAX_HOUSEHOLD_SIZE, classify_relative, share_contact, share_household};

use super::{Patient, ScoredPatient, assess, explain, is_ambiguous};
use crate::input::record::Record;
use crate::model::{ANY_SOURCE, Conflict, Grade, NameLayout, Test, Unit};
use crate::normalize::{DateOrder, Normalized};
use crate::schema::attribute::Attribute::{
    self, BirthDate, Email, Family, Given, Identifier, Mrn, NationalId, Newborn, Phone, PostalCode, Ssn, Street,
};
use crate::schema::options::NameOrder;
use crate::score::{Match, PairScore, RIVALS_FIELD, Rival, Scorer};
use crate::table::{Row, Table, Value, rewrite_record};

/// The scorer takes a shorter prefix of a name for another name.
const MIN_PREFIX_LENGTH: usize = 3;

/// At a desk about half of arrivals are on file, whatever prior a model has. A patient this many bits short of even
/// odds there is still listed.
const DESK_MARGIN_BITS: f64 = 4.0;

/// However small the table, a patient with less evidence than this is not listed.
const MIN_LISTED_BITS: f64 = 10.0;

/// An unnamed newborn is filed under the mother's family name, so a different one is weaker evidence than usual.
const NEWBORN_BITS: f64 = 3.0;

/// How many of the best patients can contest a certain one. It bounds the work for a very common query.
const MAX_CONTENDERS: usize = 32;

/// Fields beyond the names and birth date that can confirm a match.
const CONFIRMING_ATTRIBUTES: [Attribute; 8] = [Street, PostalCode, Phone, Email, Ssn, NationalId, Mrn, Identifier];

/// The attributes that both the query and the table need before a patient can be ruled out.
const REQUIRED_ATTRIBUTES: [Attribute; 3] = [Given, Family, BirthDate];

/// The outcome of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    /// No patient is listed, but the query or the records hold too little to rule the person out.
    TooLittle,
    /// Both names and the birth date were compared, and no patient is similar.
    None,
    /// At least one patient is listed.
    Matches,
}

/// A record to look up, with the frequencies that it would have in one table.
pub(crate) struct Query<'a> {
    table: &'a Table,
    normalized: Normalized,
    record: Rc<Table>,
    has_incomplete_date: bool,
    /// The record without each set of incomplete attributes that a candidate has needed so far.
    variants: RefCell<Vec<(Vec<Attribute>, Rc<Table>)>>,
    min_listed_bits: f64,
    /// Lists every candidate, for candidates that a server has already graded as matches.
    pub lists_all: bool,
}

/// A patient worth listing for a query.
#[derive(Clone, Copy)]
pub(crate) struct RankedPatient {
    /// Its index among the candidates.
    pub index: usize,
    /// Its score, with the final grade.
    pub pair_score: PairScore,
}

/// The answer to a query.
pub(crate) struct Ranking {
    /// Best first. Patients of equal weight keep the order of the candidates.
    pub patients: Vec<RankedPatient>,
    pub status: CheckStatus,
}

impl<'a> Query<'a> {
    pub fn new(table: &'a Table, name_layouts: &[NameLayout], record: &Record, date_order: Option<DateOrder>) -> Self {
        let (normalized, has_incomplete_date) = normalize_query(&rewrite_record(name_layouts, record), date_order);
        let min_listed_bits =
            (libm::log2(f64::from(table.population().max(1))) - DESK_MARGIN_BITS).max(MIN_LISTED_BITS);
        let record = Rc::new(table.probe(&normalized));
        Self {
            table,
            normalized,
            record,
            has_incomplete_date,
            variants: RefCell::default(),
            min_listed_bits,
            lists_all: false,
        }
    }

    pub fn row(&self) -> Row<'_> {
        self.record.row(0)
    }

    /// Grades every candidate, so that no grade depends on how many the caller then returns.
    ///
    /// `are_held_apart` says whether a steward holds the candidates at two indexes to be different people.
    pub fn rank(
        &self,
        scorer: &Scorer,
        candidates: &[Patient<'_>],
        are_held_apart: &dyn Fn(usize, usize) -> bool,
    ) -> Ranking {
        let graded = candidates.iter().enumerate().map(|(index, patient)| self.grade(scorer, index, patient));
        let (mut patients, unlisted): (Vec<_>, Vec<_>) =
            graded.partition(|ranked| self.lists_all || self.is_listed(scorer, &ranked.pair_score));
        let to_pair = |ranked: &RankedPatient| scorer.pair(self.row(), candidates[ranked.index].values());
        let (household, mut contact_holders): (Vec<&RankedPatient>, Vec<_>) =
            unlisted.iter().partition(|ranked| share_household(&to_pair(ranked)));
        // A shared phone or email weighs too little to list its holders, yet a partial query may be any of them.
        contact_holders
            .retain(|ranked| !self.is_whole() && !ranked.pair_score.contradicted && share_contact(&to_pair(ranked)));
        for group in [household, contact_holders] {
            if group.len() <= MAX_HOUSEHOLD_SIZE {
                patients.extend(group);
            }
        }
        let is_certain = |ranked: &RankedPatient| ranked.pair_score.grade == Grade::Certain;
        let sort_best_first = |patients: &mut Vec<RankedPatient>| {
            patients.sort_by(|a, b| {
                is_certain(b).cmp(&is_certain(a)).then(b.pair_score.weight.total_cmp(&a.pair_score.weight))
            });
        };
        sort_best_first(&mut patients);

        let subject = Patient::new(self.row());
        let contenders: Vec<RankedPatient> = patients.iter().take(MAX_CONTENDERS).copied().collect();
        let to_scored = |ranked: &RankedPatient| ScoredPatient {
            patient: &candidates[ranked.index],
            pair_score: ranked.pair_score,
        };
        for best in patients.iter_mut().filter(|ranked| is_certain(ranked)) {
            if contenders.iter().filter(|other| other.index != best.index).any(|other| {
                let pair = [to_scored(best), to_scored(other)];
                is_ambiguous(scorer, &subject, pair, are_held_apart(best.index, other.index))
            }) {
                best.pair_score.grade = Grade::Probable;
            }
        }
        sort_best_first(&mut patients);
        for ranked in &mut patients {
            classify_relative(&to_pair(ranked), self.has_whole(BirthDate), &mut ranked.pair_score);
        }
        let status = match () {
            () if !patients.is_empty() => CheckStatus::Matches,
            () if self.can_exclude_all(candidates, &unlisted) => CheckStatus::None,
            () => CheckStatus::TooLittle,
        };
        Ranking { patients, status }
    }

    /// The evidence for a patient that [`Query::rank`] listed.
    pub fn explain(&self, scorer: &Scorer, patient: &Patient<'_>, pair_score: PairScore) -> Match {
        explain(scorer, &Patient::new(self.select_variant(scorer, patient).0.row(0)), patient, pair_score)
    }

    /// The index of the row that fits the query best.
    ///
    /// Weight levels off once only a twin could fit as well, so the fields' own bits are compared.
    pub fn find_best_row(&self, scorer: &Scorer, rows: &[Row<'_>]) -> usize {
        if rows.len() < 2 {
            return 0;
        }
        let rank_row = |row: &Row<'_>| {
            let found = scorer.explain(self.select_variant(scorer, &Patient::new(*row)).0.row(0), *row);
            let fields = found.evidence.iter().filter(|line| line.field != RIVALS_FIELD);
            (found.grade, fields.map(|line| line.bits).sum::<f64>())
        };
        let ranks = rows.iter().map(rank_row).enumerate();
        ranks.reduce(|best, next| if next.1 > best.1 { next } else { best }).map_or(0, |best| best.0)
    }

    /// Whole records get the grade that `compare` and `dedupe` give. A partial query is never certain, and where either
    /// side is partial, less evidence makes a patient possible.
    fn grade(&self, scorer: &Scorer, index: usize, patient: &Patient<'_>) -> RankedPatient {
        let mut pair_score = self.select_variant(scorer, patient).1;
        let is_partial = self.is_partial(patient.values());
        if is_partial {
            pair_score.grade = pair_score.grade.min(Grade::Probable);
        }
        if (is_partial || !is_whole_row(patient.values())) && self.is_plausible(scorer, &pair_score) {
            pair_score.grade = pair_score.grade.max(Grade::Possible);
        }
        RankedPatient { index, pair_score }
    }

    /// Whether the query may be unfinished: it lacks a name, a whole birth date or every further field of `patient`,
    /// or stops inside one of the patient's names at a point where it is no name of its own.
    fn is_partial(&self, patient: Row<'_>) -> bool {
        let has_confirming_field = |row: Row<'_>| CONFIRMING_ATTRIBUTES.iter().any(|&attribute| row.has(attribute));
        let is_truncated = |attribute| {
            let (prefixes, names) = (self.row().values(attribute), patient.values(attribute));
            let stops_inside = |prefix: Value<'_>, name: Value<'_>| {
                let rest = name.text().strip_prefix(prefix.text());
                rest.is_some_and(|rest| !rest.starts_with(' '))
                    && prefix.census_share().is_none_or(|share| share == 0.0)
            };
            !prefixes.any_pair(&names, Value::same_as) && prefixes.any_pair(&names, stops_inside)
        };
        !self.is_whole()
            || !has_confirming_field(self.row()) && has_confirming_field(patient)
            || [Given, Family].into_iter().any(is_truncated)
    }

    /// A twin or namesake is listed though it is another person, because that is the chart a clerk picks by mistake.
    fn is_listed(&self, scorer: &Scorer, pair_score: &PairScore) -> bool {
        pair_score.grade > Grade::CertainlyNot
            || matches!(pair_score.rival, Some(Rival::Twin | Rival::Namesake))
            || self.is_plausible(scorer, pair_score)
    }

    /// Whether the weight is enough under a desk's prior, which is higher than that of two random records.
    fn is_plausible(&self, scorer: &Scorer, pair_score: &PairScore) -> bool {
        let has_prior = scorer.model().thresholds.unit == Unit::Score;
        let is_relative = pair_score.contradicted && pair_score.rival == Some(Rival::Housemate);
        let allowance = if pair_score.conflicts.contains(Conflict::Newborn) { NEWBORN_BITS } else { 0.0 };
        has_prior && pair_score.rule.is_none() && !is_relative && pair_score.weight + allowance >= self.min_listed_bits
    }

    fn has_whole(&self, attribute: Attribute) -> bool {
        !(attribute == BirthDate && self.has_incomplete_date) && self.row().values(attribute).any(Value::is_whole)
    }

    fn is_whole(&self) -> bool {
        is_whole_row(self.row()) && !self.has_incomplete_date
    }

    /// Whether enough was compared, on both sides, that the patient would have been listed if on file.
    fn can_exclude_all(&self, candidates: &[Patient<'_>], unlisted: &[RankedPatient]) -> bool {
        let is_newborn = |attribute| attribute == Given && self.row().has(Newborn);
        let is_comparable = |attribute| {
            is_newborn(attribute)
                || self.has_whole(attribute) && (self.table.is_empty() || self.table.uses(attribute as usize))
        };
        // A common name without a birth date scores too low to be listed, yet may be this person's.
        let could_fit = |&RankedPatient { index, pair_score }: &RankedPatient| {
            !pair_score.contradicted
                && pair_score.weight > MIN_LISTED_BITS / 2.0
                && !is_whole_row(candidates[index].values())
        };
        REQUIRED_ATTRIBUTES.into_iter().all(is_comparable) && !unlisted.iter().any(could_fit)
    }

    /// Scores the query against `patient`, without the values that may be incomplete if that scores higher.
    fn select_variant(&self, scorer: &Scorer, patient: &Patient<'_>) -> (Rc<Table>, PairScore) {
        let score = |record: Rc<Table>| {
            let pair_score = assess(scorer, &Patient::new(record.row(0)), patient);
            (record, pair_score)
        };
        let as_typed = score(Rc::clone(&self.record));
        let incomplete = self.find_incomplete_attributes(scorer, patient.values());
        if incomplete.is_empty() {
            return as_typed;
        }
        let variant = score(self.get_variant(incomplete));
        if variant.1.weight > as_typed.1.weight { variant } else { as_typed }
    }

    fn find_incomplete_attributes(&self, scorer: &Scorer, patient: Row<'_>) -> Vec<Attribute> {
        let row = self.row();
        let is_short = |name: Value<'_>| name.is_ascii() && name.bytes() < MIN_PREFIX_LENGTH;
        let short_names = [Given, Family].into_iter().filter(|&name| row.values(name).any(is_short));
        // A whole query is scored as typed, so that it gets the grade that `compare` gives.
        let others = if self.is_whole() { &[][..] } else { &PREFIX_ATTRIBUTES };
        let mut attributes: Vec<_> =
            short_names.chain(others.iter().copied()).filter(|&attribute| is_prefix(attribute, row, patient)).collect();
        if self.has_incomplete_date
            && row.has(BirthDate)
            && !scorer.pair(row, patient).passes(BirthDate, Test::Consistent)
        {
            attributes.push(BirthDate);
        }
        attributes
    }

    /// The query without `attributes`, except that a given name keeps its initial.
    fn get_variant(&self, attributes: Vec<Attribute>) -> Rc<Table> {
        let mut variants = self.variants.borrow_mut();
        if let Some((_, variant)) = variants.iter().find(|variant| variant.0 == attributes) {
            return Rc::clone(variant);
        }
        let mut normalized = Normalized::default();
        for (attribute, text) in self.normalized.iter() {
            match attribute {
                _ if !attributes.contains(&attribute) => normalized.push(attribute, text),
                Given => normalized.push(Given, &text[..text.ceil_char_boundary(1)]),
                _ => {}
            }
        }
        self.normalized.extras().for_each(|(column, text)| normalized.push_extra(column, text));
        let variant = Rc::new(self.table.probe(&normalized));
        variants.push((attributes, Rc::clone(&variant)));
        variant
    }
}

/// The layout that reads every full name in `name_order`. Separate name fields are read as they are labelled.
pub(crate) fn create_name_layout(name_order: NameOrder) -> NameLayout {
    NameLayout { source: ANY_SOURCE.to_owned(), name_order, swapped_columns: false }
}

/// Returns `record` as it should be sent to another system's search, or `None` if it is not specific enough.
pub fn prepare_query(record: &Record, date_order: Option<DateOrder>, name_order: Option<NameOrder>) -> Option<Record> {
    let record = rewrite_record(name_order.map(create_name_layout).as_slice(), record);
    let is_specific = Query::new(&Table::new(Vec::new()), &[], &record, date_order).is_specific();
    is_specific.then(|| truncate_incomplete_date(&record).unwrap_or_else(|| record.into_owned()))
}

/// Whether a row has both names and a whole birth date.
fn is_whole_row(row: Row<'_>) -> bool {
    REQUIRED_ATTRIBUTES.into_iter().all(|attribute| row.values(attribute).any(Value::is_whole))
}
