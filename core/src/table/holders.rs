//! A summary of the people who hold a value, which tells a personal value from a shared one or a placeholder.
//!
//! Each row sets one bit in each of a few masks. Masks combine by bitwise or, so the summary does not depend on the
//! order of the rows, and a typo seldom changes it.

use super::columns::for_each_filled_cell;
use super::{FIRST_EXTRA, Row, Table, Value};
use crate::model::BirthDates;
use crate::schema::attribute::Attribute::{
    self, BirthDate, Email, Family, Given, Identifier, Middle, Mrn, NationalId, Phone, Ssn, Street, Unit,
};
use crate::util::{hash, parallel};

/// The attributes whose values keep a summary.
const SUMMARIZED: [Attribute; 10] = [Given, Middle, BirthDate, Street, Phone, Email, Ssn, NationalId, Mrn, Identifier];

/// The first bit and the width of each mask. A street keeps its holders' units in place of their birthdays.
const INITIALS: (u32, u32) = (0, 21);
const BIRTH_YEARS: (u32, u32) = (21, 21);
const FAMILY_INITIALS: (u32, u32) = (42, 11);
const BIRTHDAYS: (u32, u32) = (53, 11);

/// The minimum number of rows for an address, phone, email or birth date to be a placeholder.
const MIN_PLACEHOLDER_ROWS: u32 = 20;

const MIN_PLACEHOLDER_IDENTIFIER_ROWS: u32 = 4;

/// One street line names many real homes in a large table, so a placeholder must also be on this share of its rows.
const MIN_STREET_PLACEHOLDER_SHARE: f64 = 0.001;

/// The rows whose bits are held at one time.
const ROWS_PER_STEP: usize = 1 << 15;

/// The bits that `row` sets in the summaries of its values, at the index that [`get_summary_kind`] gives.
#[inline]
fn get_holder_bits(row: Row<'_>) -> [u64; 3] {
    let get_first = |attribute| row.values(attribute).next();
    let get_initial = |name| get_first(name).and_then(|name| name.text().chars().next()).map(u32::from);
    let (given, family, date) = (get_initial(Given), get_initial(Family), get_first(BirthDate).map(Value::date));
    let month = date.map_or(0, |date| date / 100 % 100);
    let get_bit = |(start, width): (u32, u32), key: Option<u32>| key.map_or(0, |key| 1 << (start + key % width));
    // The sum is the same when the two names are in each other's fields.
    let person = get_bit(INITIALS, given.zip(family).map(|(given, family)| given + family))
        | get_bit(BIRTH_YEARS, date.map(|date| date / 10_000))
        | get_bit(FAMILY_INITIALS, family);
    [
        1 << (hash::combine(family.unwrap_or(0).into(), month.into()) % 64),
        person | get_bit(BIRTHDAYS, get_first(Unit).map(Value::hash)),
        person | get_bit(BIRTHDAYS, date.map(|date| date % 10_000)),
    ]
}

fn get_summary_kind(attribute: Attribute) -> usize {
    match attribute {
        Given | Middle => 0,
        Street => 1,
        _ => 2,
    }
}

impl Table {
    /// Adds one row to the summaries of its values.
    pub(super) fn add_holder(&mut self, row: u32) {
        let (width, bits) = (self.width(), get_holder_bits(self.row(row)));
        for attribute in SUMMARIZED {
            for &id in super::row::ids(&self.cells[row as usize * width + attribute as usize], &self.lists) {
                *self.dictionaries[attribute as usize].holders_mut(id) |= bits[get_summary_kind(attribute)];
            }
        }
    }

    /// Adds every row to the summaries of its values.
    pub(crate) fn summarize_holders(&mut self) {
        let column_indexes =
            (0..FIRST_EXTRA).filter(|&index| self.uses(index) && SUMMARIZED.contains(&Attribute::ALL[index]));
        let column_indexes: Vec<usize> = column_indexes.collect();
        for rows in parallel::split_range(0..self.len(), ROWS_PER_STEP) {
            let get_row = |index: usize| (rows.start + index) as u32;
            let bits = parallel::map_indexes(rows.len(), |index| get_holder_bits(self.row(get_row(index))));
            let columns = self.gather_columns(column_indexes.iter().copied(), rows.len(), get_row);
            let dictionaries =
                self.dictionaries.iter_mut().enumerate().filter(|(index, _)| column_indexes.contains(index));
            parallel::map(dictionaries.zip(columns).collect(), |((index, dictionary), (_, mut cells))| {
                let kind = get_summary_kind(Attribute::ALL[index]);
                for_each_filled_cell(&mut cells, |row, cell| {
                    super::row::ids(cell, &self.lists)
                        .iter()
                        .for_each(|&id| *dictionary.holders_mut(id) |= bits[row][kind]);
                });
            });
        }
    }
}

impl Value<'_> {
    #[inline]
    fn count_distinct(self, (start, width): (u32, u32)) -> u32 {
        (self.entry.holders >> start & ((1 << width) - 1)).count_ones()
    }

    /// For a given or middle name, about how many people bear it. One person's many records count once.
    pub(crate) fn count_people(self) -> u32 {
        // Beyond half of the mask, collisions hide most further people, and rows are the better measure.
        let distinct_count = self.entry.holders.count_ones();
        if distinct_count > 32 { self.count() } else { distinct_count.min(self.count()) }
    }

    /// Whether the table shows this identifier on the records of one person only.
    #[inline]
    pub(crate) fn is_personal(self) -> bool {
        let has_several_names = self.count_distinct(INITIALS) > 1;
        !(has_several_names && self.count_distinct(BIRTH_YEARS) > 1 || self.is_placeholder(0))
    }

    /// Whether more unrelated people hold this value than any household has.
    #[inline]
    fn is_widely_held(self) -> bool {
        self.count() >= MIN_PLACEHOLDER_ROWS
            && self.count_distinct(FAMILY_INITIALS) >= 6
            && !matches!(self.count_distinct(INITIALS), 1..8)
    }

    /// [`Value::is_placeholder`], for birth dates too.
    #[inline(always)]
    pub(crate) fn is_placeholder_under(self, population: u32, birth_dates: &BirthDates) -> bool {
        match self.attribute() {
            Some(BirthDate) => {}
            Some(Street | Phone | Email | Ssn | NationalId | Mrn | Identifier) => {
                return self.is_placeholder(population);
            }
            _ => return false,
        }
        f64::from(self.count()) >= birth_dates.placeholder_share * f64::from(population)
            && self.is_whole()
            && self.is_widely_held()
            && !(birth_dates.estimates_are_common && birth_dates.is_estimated(self.date()))
            && birth_dates.placeholder_share < 1.0
    }

    /// Whether a table of `population` rows shows this identifier, address, phone or email on many different people.
    #[inline]
    pub(crate) fn is_placeholder(self, population: u32) -> bool {
        self.count() >= MIN_PLACEHOLDER_IDENTIFIER_ROWS && self.has_many_holders(population)
    }

    fn has_many_holders(self, population: u32) -> bool {
        match self.attribute() {
            // Many people share the last four digits of an SSN by chance.
            Some(Ssn) if !self.is_whole() && self.count() <= population / 1000 => false,
            Some(Ssn | NationalId | Mrn | Identifier) => {
                (self.count_distinct(INITIALS) >= 5 || self.count_distinct(FAMILY_INITIALS) >= 4)
                    && (!matches!(self.count_distinct(BIRTH_YEARS), 1..4) || self.count_distinct(BIRTHDAYS) >= 5)
            }
            Some(Phone | Email) => self.is_widely_held(),
            Some(Street) => {
                let is_apartment_building = self.count_distinct(BIRTHDAYS) >= 4;
                self.is_widely_held()
                    && !is_apartment_building
                    && f64::from(self.count()) >= MIN_STREET_PLACEHOLDER_SHARE * f64::from(population)
            }
            _ => false,
        }
    }
}
