//! All that is known about one patient, and the score of one patient against another.

use crate::compare::{Pair, exact};
use crate::model::BirthDates;
use crate::schema::attribute::Attribute;
use crate::score::{Conflict, Conflicts, Match, PairScore, Scorer};
use crate::table::{Group, Row};

/// Beyond this many records, a patient keeps only those that could raise a new conflict, which bounds scoring time.
const MAX_UNFILTERED_RECORDS: usize = 64;

/// A new value of one of these can raise a conflict between two records.
const CONFLICT_ATTRIBUTES: [Attribute; 4] =
    [Attribute::Given, Attribute::Middle, Attribute::Suffix, Attribute::BirthOrder];

/// The records of one patient, all from one table, and the union of their values.
pub(crate) struct Patient<'a> {
    records: Vec<Row<'a>>,
    /// `None` while there is one record, which is its own union.
    union: Option<Group<'a>>,
}

impl<'a> Patient<'a> {
    pub fn new(record: Row<'a>) -> Self {
        Self { records: vec![record], union: None }
    }

    /// Returns `None` if `records` is empty.
    pub fn from_rows(records: &[Row<'a>]) -> Option<Self> {
        let (first, rest) = records.split_first()?;
        let mut patient = Self::new(*first);
        for &record in rest {
            patient.add(record);
        }
        Some(patient)
    }

    /// The records that are scored.
    pub fn records(&self) -> &[Row<'a>] {
        &self.records
    }

    /// Every value of the records, as one row.
    pub fn values(&self) -> Row<'_> {
        self.union.as_ref().map_or(self.records[0], Group::row)
    }

    /// Both patients' values, for tests that no model changes.
    pub fn pair_with<'p>(&'p self, other: &'p Patient<'_>) -> Pair<'p> {
        static NO_CONVENTIONS: BirthDates = BirthDates::NONE;
        Pair::new(self.values(), other.values(), true, &NO_CONVENTIONS)
    }

    /// Adds a record of the same table. Returns whether it was kept.
    pub fn add(&mut self, record: Row<'a>) -> bool {
        let has_new_value = |attribute: &Attribute| {
            let known_ids = self.values().ids(*attribute as usize);
            record.ids(*attribute as usize).iter().any(|id| !known_ids.contains(id))
        };
        let is_kept = self.records.len() < MAX_UNFILTERED_RECORDS || CONFLICT_ATTRIBUTES.iter().any(has_new_value);
        if is_kept {
            self.union.get_or_insert_with(|| Group::new(self.records[0])).add(record);
            self.records.push(record);
        }
        is_kept
    }
}

impl Scorer {
    /// Scores two sets of records, each from one table, as two whole patients: the best pair of values counts
    /// in each field, and a conflict between any two records holds. Panics if either is empty.
    pub fn score_groups(&self, left: &[Row<'_>], right: &[Row<'_>]) -> PairScore {
        let (left, right) = Patient::from_rows(left).zip(Patient::from_rows(right)).expect("a patient has a record");
        self.score_patients(&left, &right)
    }

    /// [`Scorer::score_groups`] with its evidence.
    pub fn explain_groups(&self, left: &[Row<'_>], right: &[Row<'_>]) -> Match {
        let (left, right) = Patient::from_rows(left).zip(Patient::from_rows(right)).expect("a patient has a record");
        self.explain_pair(&self.pair_patients(&left, &right), self.score_patients(&left, &right))
    }

    pub(crate) fn score_patients(&self, left: &Patient<'_>, right: &Patient<'_>) -> PairScore {
        self.rescore_patients([left, right], &mut [0; 2])
    }

    /// [`Scorer::score_patients`] for patients that may have grown since they were last scored.
    ///
    /// No two records among the first `clean_counts` of each side conflict. The counts are raised if that holds for all.
    pub(crate) fn rescore_patients(
        &self,
        [left, right]: [&Patient<'_>; 2],
        clean_counts: &mut [usize; 2],
    ) -> PairScore {
        if let (&[left], &[right]) = (left.records(), right.records()) {
            return self.score(left, right);
        }
        self.score_pair(&self.pair_patients(left, right), || self.find_patient_conflicts([left, right], clean_counts))
    }

    /// The conflicts between any record of `left` and any of `right`.
    fn find_patient_conflicts(&self, [left, right]: [&Patient<'_>; 2], clean_counts: &mut [usize; 2]) -> Conflicts {
        let (mut found, mut is_clean) = (Conflicts::default(), true);
        for (index, &a) in left.records.iter().enumerate() {
            for &b in &right.records[if index < clean_counts[0] { clean_counts[1] } else { 0 }..] {
                let conflicts = self.find_further_conflicts(&self.pair(a, b), found);
                let is_explained = || {
                    [(a, left, right), (b, right, left)].into_iter().any(|(record, own, other)| {
                        self.is_secondary_given_name(record, [own.values(), other.values()])
                    })
                };
                found = found | (conflicts - conflicts.select(Conflict::TwinNames, is_explained));
                is_clean &= conflicts.is_empty();
            }
        }
        if is_clean {
            *clean_counts = [left.records.len(), right.records.len()];
        }
        found
    }

    /// Whether a record's given name is a typo or nickname of its own patient's, or is a middle name of either patient.
    /// Two such forms of one name can look like two names, and the patients' own spellings are compared in any case.
    fn is_secondary_given_name(&self, record: Row<'_>, [own, other]: [Row<'_>; 2]) -> bool {
        let given_names = record.values(Attribute::Given);
        let is_middle_name = |patient: Row<'_>| given_names.any_pair(&patient.values(Attribute::Middle), exact);
        self.has_derived_given_name(record, own, true)
            || is_middle_name(other) && !record.has(Attribute::Middle)
            || is_middle_name(own) && own.values(Attribute::Given).len() > given_names.len()
    }

    pub(super) fn pair_patients<'a>(&'a self, left: &'a Patient<'a>, right: &'a Patient<'a>) -> Pair<'a> {
        let mut pair = self.pair(left.values(), right.values());
        pair.records = [&left.records, &right.records];
        pair
    }
}
