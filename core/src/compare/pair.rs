//! Two rows to compare, with their given and family names in matching roles.

use super::outline::Outline;
use super::test::{exact, is_comparable, passes, passes_possible};
use crate::model::{BirthDates, Test};
use crate::schema::attribute::Attribute::{self, BirthDate, BirthOrder, Family, Given, Middle, MultipleBirth};
use crate::table::{Row, Value, Values};
use crate::text::fold::iter_words;

/// The properties of a pair that scale a hypothesis before any field is compared.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub swapped: bool,
    pub has_suffix: bool,
    /// Whether a multiple birth is stated, and the `multiple_birth` comparison does not see it.
    pub is_multiple_birth: bool,
}

/// Two rows to compare.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub left: Row<'a>,
    pub right: Row<'a>,
    /// Which of the two has its given and family names in each other's fields.
    swapped: [bool; 2],
    birth_dates: &'a BirthDates,
    /// When the two rows are whole patients, their records.
    pub records: [&'a [Row<'a>]; 2],
}

impl<'a> Pair<'a> {
    /// With `try_swap`, names that agree only across the given and family fields are compared that way.
    #[inline(always)]
    pub fn new(left: Row<'a>, right: Row<'a>, try_swap: bool, birth_dates: &'a BirthDates) -> Self {
        let mut pair = Self { left, right, swapped: [false; 2], birth_dates, records: [&[]; 2] };
        if try_swap && pair.may_be_swapped() && pair.agrees_only_when_swapped() {
            // Either could be the swapped one: take the one whose names are rarer in their fields.
            let (left, right) = (rank_name_roles(left), rank_name_roles(right));
            pair.swapped = [left < right, left >= right];
        }
        pair
    }

    #[inline]
    pub fn shape(&self) -> Shape {
        Shape {
            swapped: self.is_swapped(),
            has_suffix: self.left.has(Attribute::Suffix) || self.right.has(Attribute::Suffix),
            is_multiple_birth: !self.both_have(MultipleBirth as usize) && self.is_multiple_birth(),
        }
    }

    #[inline]
    pub fn is_swapped(&self) -> bool {
        self.swapped != [false; 2]
    }

    /// Whether either side states a multiple birth, or a birth order after the first.
    #[inline]
    pub fn is_multiple_birth(&self) -> bool {
        let is_stated = |row: Row<'_>| row.has(MultipleBirth) || row.has(BirthOrder);
        (is_stated(self.left) || is_stated(self.right))
            && [self.left, self.right].iter().any(|row| {
                row.values(MultipleBirth).any(|flag| flag.is_one_letter('Y'))
                    || row.values(BirthOrder).any(|order| !order.is_one_letter('1')) && !row.has(MultipleBirth)
            })
    }

    /// The number of rows that the two sides' frequencies were counted over.
    #[inline]
    pub fn population(&self) -> u32 {
        self.left.population().max(self.right.population())
    }

    /// How many of the counted records are these two sides' own.
    #[inline]
    pub fn count_own_records(&self) -> u32 {
        (self.records[0].len() + self.records[1].len()).max(2) as u32
    }

    /// How many separate pairs of records could have agreed in a column.
    #[inline]
    pub fn count_trials(&self, column_index: usize) -> usize {
        let [left, right] =
            self.records.map(|records| records.iter().filter(|record| record.has_column(column_index)).count());
        left.min(right).max(1)
    }

    /// Both sides' values in a column.
    #[inline(always)]
    pub fn column(&self, column_index: usize) -> (Values<'a>, Values<'a>) {
        let other_index = match column_index {
            _ if column_index == Given as usize => Family as usize,
            _ if column_index == Family as usize => Given as usize,
            _ => column_index,
        };
        let select_index = |swapped: bool| if swapped { other_index } else { column_index };
        (self.left.column(select_index(self.swapped[0])), self.right.column(select_index(self.swapped[1])))
    }

    #[inline]
    pub fn values(&self, attribute: Attribute) -> (Values<'a>, Values<'a>) {
        self.column(attribute as usize)
    }

    #[inline(always)]
    pub fn both_have(&self, column_index: usize) -> bool {
        self.left.has_column(column_index) & self.right.has_column(column_index)
    }

    /// One bit for each column that both sides have.
    #[inline(always)]
    pub fn find_filled_columns(&self) -> u64 {
        // Swapped names are each in the other's column.
        let names = u64::from(self.is_swapped()) * (1 << Given as usize | 1 << Family as usize);
        self.left.find_filled_columns() & self.right.find_filled_columns() | names
    }

    /// Whether a birth date is one that is entered when only the year is known.
    #[inline]
    pub fn is_estimated(&self, value: Value<'_>) -> bool {
        value.attribute() == Some(BirthDate) && value.is_whole() && self.birth_dates.is_estimated(value.date())
    }

    /// Whether two values are evidence at all. Otherwise they count as missing.
    #[inline(always)]
    pub fn is_comparable(&self, a: Value<'_>, b: Value<'_>) -> bool {
        let is_placeholder = |value: Value<'_>| value.is_placeholder_under(self.population(), self.birth_dates);
        is_comparable(a, b) && !is_placeholder(a) && !is_placeholder(b)
    }

    /// Whether `a` of the left side and `b` of the right pass a test, which may look at the sides' other fields.
    #[inline(always)]
    pub fn passes_test(&self, test: Test, a: Value<'_>, b: Value<'_>) -> bool {
        if test == Test::Exact {
            exact(a, b)
        } else {
            Outline::new(a, b).may_pass(test) && self.passes_possible_test(test, a, b)
        }
    }

    /// [`Pair::passes_test`] for two values whose outline allows `test`.
    #[inline(always)]
    pub fn passes_possible_test(&self, test: Test, a: Value<'_>, b: Value<'_>) -> bool {
        match test {
            Test::Estimated => self.is_estimated(a) || self.is_estimated(b),
            Test::OthersMiddleName => {
                is_middle_name(a, self.right)
                    || is_middle_name(b, self.left)
                    || is_later_word(a, b)
                    || is_later_word(b, a)
            }
            Test::JoinedNames => is_joined_name(a, b, self.right) || is_joined_name(b, a, self.left),
            _ => passes_possible(test, a, b),
        }
    }

    /// Whether the sides have a value of an attribute in common, be it partial or a placeholder.
    #[inline(always)]
    pub fn has_equal_value(&self, attribute: Attribute) -> bool {
        let (left, right) = self.values(attribute);
        left.any_pair(&right, Value::same_as)
    }

    /// Whether some comparable pair of an attribute's values passes a test.
    #[inline]
    pub fn passes(&self, attribute: Attribute, test: Test) -> bool {
        self.passes_in(attribute as usize, test)
    }

    #[inline]
    pub fn passes_in(&self, column_index: usize, test: Test) -> bool {
        (self.both_have(column_index) || self.is_swapped()) && self.test_values(column_index, test)
    }

    fn test_values(&self, column_index: usize, test: Test) -> bool {
        let (left, right) = self.column(column_index);
        left.any_pair(&right, |a, b| self.passes_test(test, a, b) && self.is_comparable(a, b))
    }

    /// Whether an attribute has comparable values on both sides, and no pair of them passes any of `tests`.
    #[inline(always)]
    pub fn differs(&self, attribute: Attribute, tests: &[Test]) -> bool {
        self.both_have(attribute as usize) && self.fails_tests(attribute, tests)
    }

    fn fails_tests(&self, attribute: Attribute, tests: &[Test]) -> bool {
        let (left, right) = self.values(attribute);
        left.any_pair(&right, |a, b| self.is_comparable(a, b))
            && !tests.iter().any(|&test| self.passes(attribute, test))
    }

    /// A quick test that nearly all pairs fail, and predictably so.
    #[inline(always)]
    fn may_be_swapped(&self) -> bool {
        let may_be_alike = |left: Row<'_>, right: Row<'_>| {
            left.values(Given).any_pair(&right.values(Family), |a, b| a.letters_not_in(b).max(b.letters_not_in(a)) <= 1)
        };
        may_be_alike(self.left, self.right) || may_be_alike(self.right, self.left)
    }

    fn agrees_only_when_swapped(&self) -> bool {
        let is_alike = |left: Attribute, right: Attribute| {
            let (left, right) = (self.left.values(left), self.right.values(right));
            left.any_pair(&right, |a, b| passes(Test::Edits(1), a, b))
        };
        let is_equal = |name| self.left.values(name).any_pair(&self.right.values(name), exact);
        !is_equal(Given)
            && !is_equal(Family)
            && (is_alike(Given, Family) || is_alike(Family, Given))
            && !is_alike(Given, Given)
            && !is_alike(Family, Family)
    }
}

/// Whether `name` is a middle name of `row`, or a word of one.
#[inline]
fn is_middle_name(name: Value<'_>, row: Row<'_>) -> bool {
    let has_word = |middle: Value<'_>| middle.has_space() && iter_words(middle.text()).any(|word| word == name.text());
    name.is_whole() && row.values(Middle).any(|middle| exact(name, middle) || has_word(middle))
}

/// Whether `name` is a word of `other` after the first.
#[inline]
fn is_later_word(name: Value<'_>, other: Value<'_>) -> bool {
    other.has_space() && name.is_whole() && iter_words(other.text()).skip(1).any(|word| word == name.text())
}

/// Whether `joined` is `first` and a middle name of `row` run together.
fn is_joined_name(joined: Value<'_>, first: Value<'_>, row: Row<'_>) -> bool {
    let rest = || joined.text().strip_prefix(first.text()).map(str::trim_start);
    row.has(Middle)
        && rest().is_some_and(|rest| row.values(Middle).any(|middle| middle.is_whole() && middle.text() == rest))
}

/// Orders rows by how common their names are in their fields, and then by content.
fn rank_name_roles(row: Row<'_>) -> (u64, u64) {
    let get_frequency = |attribute| {
        let counts = row
            .values(attribute)
            .map(|name| u64::from(name.count()) + (name.census_share().unwrap_or(0.0) * 1e5) as u64);
        counts.max().unwrap_or(0) + 1
    };
    (get_frequency(Given).saturating_mul(get_frequency(Family)), row.content_hash())
}
