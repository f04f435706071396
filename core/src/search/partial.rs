//! Finds the candidate rows for a query whose values may be incomplete.
//!
//! Blocking keys need whole values, so this is an inverted index: each query value sets a flag on the rows that hold
//! it or a near value, and the rows whose flags score highest go to the scorer.

use super::key_filter::KeyFilter;
use super::spelling::{DateDigits, Spelling};
use crate::schema::attribute::Attribute;
use crate::search::postings::{Hits, Postings, key_from_hash, posting};
use crate::table::{Row, Table, Value};
use crate::text::names;
use crate::util::hash::hash_bytes;

/// A value flags at most this many rows. A longer posting list is too unselective to justify its scan.
const MAX_HITS_PER_VALUE: usize = 40_000;
/// Rows are selected in descending order of score while their count is at most this.
const TARGET_CANDIDATE_COUNT: usize = 50;
/// The rows with the highest score are always selected, up to this many.
const MAX_CANDIDATES: usize = 600;

const GIVEN: u8 = 1;
const NEAR_GIVEN: u8 = 1 << 1;
const FAMILY: u8 = 1 << 2;
const NEAR_FAMILY: u8 = 1 << 3;
const DATE: u8 = 1 << 4;
const NEAR_DATE: u8 = 1 << 5;
/// A street or phone, which a household shares.
const HOUSEHOLD: u8 = 1 << 6;
/// An email or identifier.
const PERSONAL: u8 = 1 << 7;

/// Rough bits of evidence for a set of flags. They choose candidates and never reach a score.
fn score_flags(flags: u8) -> usize {
    let score_field = |exact: u8, near: u8, bits: usize| match (flags & exact, flags & near) {
        (0, 0) => 0,
        (0, _) => bits - 4,
        _ => bits,
    };
    score_field(GIVEN, NEAR_GIVEN, 9)
        + score_field(FAMILY, NEAR_FAMILY, 10)
        + score_field(DATE, NEAR_DATE, 13)
        + score_field(HOUSEHOLD, 0, 15)
        + score_field(PERSONAL, 0, 20)
}
const SCORE_COUNT: usize = 68;

/// Each has its own posting list.
const INDEXED_ATTRIBUTES: [Attribute; 10] = [
    Attribute::Given,
    Attribute::Family,
    Attribute::BirthDate,
    Attribute::Street,
    Attribute::Phone,
    Attribute::Email,
    Attribute::Ssn,
    Attribute::NationalId,
    Attribute::Mrn,
    Attribute::Identifier,
];
const GIVEN_LIST: usize = 0;
const FAMILY_LIST: usize = 1;
const DATE_LIST: usize = 2;

fn visit_keys(value: Value<'_>, visit: &mut dyn FnMut(u64)) {
    match value.attribute() {
        Some(Attribute::Given | Attribute::Family) => Spelling::visit_forms(value.text(), |form| visit(form.key())),
        Some(Attribute::BirthDate) => visit(DateDigits::new(value.text()).key()),
        // The last four digits find both forms of an SSN.
        Some(Attribute::Ssn) => {
            visit(key_from_hash(hash_bytes(&value.text().as_bytes()[value.bytes().saturating_sub(4)..])))
        }
        _ => visit(value.hash().into()),
    }
}

/// Computes each distinct value's keys once.
fn build_postings(table: &Table, attribute: Attribute) -> Postings {
    let (mut all_keys, mut starts, mut size) = (Vec::new(), vec![0], 0);
    for value in table.values(attribute) {
        let start = all_keys.len();
        visit_keys(value, &mut |key| all_keys.push(key));
        starts.push(all_keys.len());
        size += (all_keys.len() - start) * value.count() as usize;
    }
    let mut postings = Vec::with_capacity(size);
    for row in 0..if all_keys.is_empty() { 0 } else { table.len() as u32 } {
        for &id in table.row(row).ids(attribute as usize) {
            for &key in &all_keys[starts[id as usize]..starts[id as usize + 1]] {
                postings.push(posting(key, row));
            }
        }
    }
    Postings::new(postings)
}

#[derive(Clone, Default)]
pub(crate) struct Search {
    lists: [Postings; INDEXED_ATTRIBUTES.len()],
    /// The keys of the lists that are searched for typos, which come first.
    filters: [KeyFilter; DATE_LIST + 1],
}

impl Search {
    pub fn new(table: &Table) -> Self {
        let mut filters: [KeyFilter; DATE_LIST + 1] = Default::default();
        for (filter, attribute) in filters.iter_mut().zip(INDEXED_ATTRIBUTES) {
            table.values(attribute).for_each(|value| visit_keys(value, &mut |key| filter.insert(key)));
        }
        Self { lists: INDEXED_ATTRIBUTES.map(|attribute| build_postings(table, attribute)), filters }
    }

    pub fn add(&mut self, table: &Table, row: u32) {
        for (list, attribute) in self.lists.iter_mut().zip(INDEXED_ATTRIBUTES) {
            table.row(row).values(attribute).for_each(|value| visit_keys(value, &mut |key| list.insert(key, row)));
        }
        for (filter, attribute) in self.filters.iter_mut().zip(INDEXED_ATTRIBUTES) {
            table.row(row).values(attribute).for_each(|value| visit_keys(value, &mut |key| filter.insert(key)));
        }
    }

    /// The highest-scoring of the first `rows` rows for which `is_live` holds.
    pub fn candidates(&self, query: Row<'_>, rows: usize, is_live: &dyn Fn(u32) -> bool) -> Vec<u32> {
        let mut flags = RowFlags { by_row: vec![0; rows], flagged_rows: Vec::new(), remaining_hits: 0 };
        for value in query.values(Attribute::Given) {
            self.flag_name_hits(&mut flags, value.text(), GIVEN_LIST, GIVEN, NEAR_GIVEN);
        }
        for value in query.values(Attribute::Family) {
            self.flag_name_hits(&mut flags, value.text(), FAMILY_LIST, FAMILY, NEAR_FAMILY);
        }
        for value in query.values(Attribute::BirthDate) {
            self.flag_date_hits(&mut flags, DateDigits::new(value.text()));
        }
        for (list, attribute) in self.lists.iter().zip(INDEXED_ATTRIBUTES).skip(DATE_LIST + 1) {
            let flag = if matches!(attribute, Attribute::Street | Attribute::Phone) { HOUSEHOLD } else { PERSONAL };
            flags.remaining_hits = MAX_HITS_PER_VALUE;
            query.values(attribute).for_each(|value| visit_keys(value, &mut |key| flags.add(list.get(key), flag)));
        }
        flags.select_top_rows(is_live)
    }

    fn flag_name_hits(&self, flags: &mut RowFlags, name: &str, list_index: usize, exact: u8, near: u8) {
        let (list, other_name_list) = (&self.lists[list_index], &self.lists[GIVEN_LIST + FAMILY_LIST - list_index]);
        flags.remaining_hits = MAX_HITS_PER_VALUE;
        Spelling::visit_forms(name, |form| flags.add(list.get(form.key()), exact));
        let whole = Spelling::new(name);
        flags.add(list.range(whole.get_completion_range()), near);
        flags.add(other_name_list.get(whole.key()), near);
        if list_index == GIVEN_LIST {
            for nickname in names::given_id(name).into_iter().flat_map(names::get_nicknames) {
                flags.add(list.get(Spelling::new(names::given_name(nickname)).key()), near);
            }
        }
        whole.get_prefix_keys().for_each(|key| flags.add(list.get(key), near));
        // A typo keeps the letters before it, so it is looked for only among the names that start with those.
        let mut prefix_hits = list.all();
        for position in whole.get_positions() {
            prefix_hits = prefix_hits.range(whole.get_prefix_range(position));
            if prefix_hits.len() > 0 {
                whole.visit_typo_keys(position, &mut |key| {
                    if self.filters[list_index].may_contain(key) {
                        flags.add(prefix_hits.range(key..=key), near);
                    }
                });
            }
        }
    }

    fn flag_date_hits(&self, flags: &mut RowFlags, date: DateDigits) {
        let list = &self.lists[DATE_LIST];
        flags.remaining_hits = MAX_HITS_PER_VALUE;
        flags.add(list.range(date.get_completion_range()), if date.is_whole() { DATE } else { NEAR_DATE });
        date.get_prefix_keys().into_iter().for_each(|key| flags.add(list.get(key), NEAR_DATE));
        if date.is_whole() {
            date.visit_typo_keys(&mut |key| {
                if self.filters[DATE_LIST].may_contain(key) {
                    flags.add(list.get(key), NEAR_DATE);
                }
            });
        }
    }
}

struct RowFlags {
    by_row: Vec<u8>,
    flagged_rows: Vec<u32>,
    /// How many more rows the current value may flag.
    remaining_hits: usize,
}

impl RowFlags {
    fn add(&mut self, hits: Hits<'_>, flag: u8) {
        let Some(remaining_hits) = self.remaining_hits.checked_sub(hits.len()) else { return };
        self.remaining_hits = remaining_hits;
        for row in hits.rows() {
            let flags = &mut self.by_row[row as usize];
            if *flags == 0 {
                self.flagged_rows.push(row);
            }
            *flags |= flag;
        }
    }

    /// Rows of equal score are selected together, so the result does not depend on row order.
    fn select_top_rows(self, is_live: &dyn Fn(u32) -> bool) -> Vec<u32> {
        let scores: [u8; 256] = std::array::from_fn(|flags| score_flags(flags as u8) as u8);
        let get_score = |row: u32| usize::from(scores[usize::from(self.by_row[row as usize])]);
        let mut rows = self.flagged_rows;
        rows.retain(|&row| is_live(row));
        let mut counts = [0; SCORE_COUNT];
        rows.iter().for_each(|&row| counts[get_score(row)] += 1);
        let (mut min_score, mut selected_count) = (SCORE_COUNT, 0);
        while min_score > 0 && (selected_count == 0 || selected_count + counts[min_score - 1] <= TARGET_CANDIDATE_COUNT)
        {
            min_score -= 1;
            selected_count += counts[min_score];
        }
        rows.retain(|&row| get_score(row) >= min_score);
        rows.truncate(MAX_CANDIDATES);
        rows
    }
}
