//! The signs of two people that no score may overrule. None of them depends on learned rates or on name roles.

mod agreement;
mod identifiers;

use std::cell::LazyCell;

use agreement::{
    DateAgreement, may_share_household, shares_contact, shares_email, shares_extra, shares_household, shares_number,
};
pub(super) use identifiers::find_shared_authoritative;
use identifiers::{
    differs_in_authoritative_system, differs_in_national_number, has_no_families, shares_chart_identifier,
    shares_identifier, shares_national_id,
};

use crate::compare::{NameDifferences, Pair, Relation, TypoContext, Word, align_names, may_be_alike, relate};
use crate::model::{Conflict, Conflicts, Model, Test};
use crate::schema::attribute::Attribute::{
    self, BirthDate, BirthOrder, DeathDate, Email, Family, Given, Middle, MothersMaidenName, MultipleBirth, Newborn,
    Phone, Sex, Ssn, Street, Suffix,
};
use crate::table::{Row, Value};
use crate::text::fold::iter_words;
use crate::text::names;

/// The share of the population that bears each of the hundred commonest given names, at the least.
const COMMON_NAME_SHARE: f64 = 0.0015;

/// The tests under which two values of a name count as one name.
const ALIKE_NAMES: [Test; 6] =
    [Test::Exact, Test::Initial, Test::Nickname, Test::Contains, Test::SharedWord, Test::Edits(2)];

/// The columns whose comparisons speak for one person, one bit for each.
#[derive(Clone, Copy, Default)]
pub(super) struct Support(u64);

impl Support {
    #[inline(always)]
    pub fn add(&mut self, column_index: usize, is_supporting: bool) {
        self.0 |= u64::from(is_supporting) << column_index;
    }

    fn has(self, attribute: Attribute) -> bool {
        self.0 >> attribute as usize & 1 == 1
    }

    /// Whether there is one beyond the names, sex and birth.
    fn has_further_field(self) -> bool {
        let weak_attributes = [Given, Middle, Family, Suffix, Sex, BirthOrder, MultipleBirth, BirthDate];
        weak_attributes.into_iter().fold(self.0, |bits, attribute| bits & !(1 << attribute as usize)) != 0
    }
}

/// The `listed` conflicts between two records that no chain of links may cross, before any identifier releases them.
pub(super) fn find_record_conflicts(model: &Model, listed: Conflicts, pair: &Pair<'_>) -> Conflicts {
    listed.select(Conflict::Suffix, || pair.differs(Suffix, &[Test::Exact]))
        | listed.select(Conflict::BirthOrder, || pair.differs(BirthOrder, &[Test::Exact]))
        | listed.select(Conflict::DeathDate, || pair.differs(DeathDate, &[Test::Consistent]))
        | listed.select(Conflict::DifferentIdentifiers, || differs_in_authoritative_system(model, pair))
        | listed.select(Conflict::Identifier, || {
            find_shared_authoritative(model, pair, |_| true) && has_identity_mismatch(model, pair)
        })
        | listed.select(Conflict::TwinNames, || has_twin_names(model, pair))
}

/// The `listed` conflicts of two whole patients, given those between their records.
///
/// `support` is `None` for a pair that is likelier two people than one, where most conflicts would add nothing.
pub(super) fn find_conflicts(
    model: &Model,
    listed: Conflicts,
    pair: &Pair<'_>,
    of_records: Conflicts,
    support: Option<Support>,
) -> Conflicts {
    let released = of_records.select(Conflict::TwinNames, || {
        shares_chart_identifier(model, pair) || model.trained && shares_national_id(model, pair)
    });
    let found = (of_records - released) | listed.select(Conflict::Newborn, || is_unidentified_newborn(model, pair));
    let Some(support) = support.filter(|_| found.is_empty() && !listed.is_empty()) else { return found };
    let dates = DateAgreement::new(pair);
    let differences = LazyCell::new(|| find_name_differences(model, pair));
    let is_identified = || shares_identifier(model, pair);
    // Training measures what a middle name is worth, but two bare names stay two bare names.
    let has_further_field = support.has_further_field()
        || model.trained && support.has(Middle) && (pair.left.has(BirthDate) || pair.right.has(BirthDate));
    listed.select(Conflict::NameAndBirthDate, || {
        // With another first name too, the pair itself shows the identifier on two people.
        let is_personal = || differences.first_name.is_none() || has_no_families(model);
        dates.differs_outright() && differences.has_other_word && !(is_personal() && is_identified())
    }) | listed.select(Conflict::BirthDateAndIdentifier, || {
        let shares_home = || [Street, Phone].into_iter().any(|contact| pair.passes(contact, Test::Exact));
        dates.differs_outright()
            && differs_in_national_number(pair)
            && !(shares_chart_identifier(model, pair) || model.trained && shares_home())
    }) | listed.select(Conflict::NamesOnly, || {
        let has_birth_date = dates != DateAgreement::NearEstimate && (dates.is_compatible() || support.has(BirthDate));
        !has_birth_date && !has_further_field
    }) | listed.select(Conflict::NoName, || {
        let is_nameless = |row: Row<'_>| !row.has(Given) && !row.has(Family);
        (is_nameless(pair.left) || is_nameless(pair.right))
            && !(is_identified() || dates == DateAgreement::Equal && pair.passes(Email, Test::Exact))
    }) | listed.select(Conflict::EstimatedBirthDate, || {
        dates == DateAgreement::Estimated && !model.birth_dates.estimates_are_common && !has_further_field
    }) | listed.select(Conflict::StableField, || {
        !shares_contact(pair) && differs_in_stable_field(pair, &differences) && !is_identified()
    }) | listed.select(Conflict::Generation, || {
        (dates == DateAgreement::Generation || dates == DateAgreement::GenerationTypo && !model.trained)
            && (differences.first_name.is_some() || !is_identified())
    }) | listed.select(Conflict::Names, || {
        !shares_chart_identifier(model, pair) && has_doubtful_name(model, pair, *differences)
    })
}

fn get_typo_context(model: &Model, pair: &Pair<'_>) -> TypoContext {
    TypoContext {
        population: pair.population(),
        is_trained: model.trained,
        is_multiple_birth: pair.is_multiple_birth(),
        is_one_household: false,
    }
}

fn find_name_differences<'a>(model: &Model, pair: &Pair<'a>) -> NameDifferences<'a> {
    align_names(pair, get_typo_context(model, pair))
}

/// Whether the given name of `pair.left` only stands for another of `pair.right`, which is all of its patient: as a
/// typo of a commoner name, or, with `allows_short_form`, as a short form of a longer one.
pub(super) fn has_derived_given_name(model: &Model, pair: &Pair<'_>, allows_short_form: bool) -> bool {
    let get_rank = |name: Value<'_>| (name.count_people(), name.census_share().unwrap_or(0.0), name.count());
    let (left, right) = pair.values(Given);
    left.any_pair(&right, |derived, name| {
        let words = iter_words(derived.text()).zip(iter_words(name.text()));
        let relate_words = |(a, b)| relate(Word::new(a, derived), Word::new(b, name), get_typo_context(model, pair));
        iter_words(derived.text()).count() <= iter_words(name.text()).count()
            && match words.map(relate_words).max() {
                Some(Relation::Variant) => allows_short_form && derived.bytes() + 1 < name.bytes(),
                Some(Relation::Typo) => get_rank(name) > get_rank(derived),
                _ => false,
            }
    })
}

/// A fetus is filed under the mother's MRN, so no identifier shows which one it is.
fn is_unidentified_newborn(model: &Model, pair: &Pair<'_>) -> bool {
    let is_unnamed = |row: Row<'_>| row.has(Newborn) && !row.has(Given);
    let is_fetus = |row: Row<'_>| row.values(Newborn).any(|kind| kind.is_one_letter('F'));
    let rows = [pair.left, pair.right];
    rows.into_iter().any(is_fetus) || rows.into_iter().any(is_unnamed) && !shares_chart_identifier(model, pair)
}

/// Whether the birth dates and household are those of twins, and a given or middle name is another name.
fn has_twin_names(model: &Model, pair: &Pair<'_>) -> bool {
    let is_equal = |name| pair.has_equal_value(name);
    let has_equal_other_names = || is_equal(Family) && (!pair.both_have(Middle as usize) || is_equal(Middle));
    if is_equal(Given) && (has_equal_other_names() || !may_share_household(pair)) {
        return false;
    }
    let dates = DateAgreement::new(pair);
    if dates > DateAgreement::Missing || has_same_name_but_for_initial(pair) {
        return false;
    }
    let is_one_household = shares_household(pair);
    let has_alike_names = || {
        let (left, right) = pair.values(Given);
        left.any_pair(&right, |a, b| may_be_alike(a, b, get_typo_context(model, pair)))
    };
    if !is_one_household && (dates > DateAgreement::NearEstimate || !has_alike_names()) {
        return false;
    }
    let differences = align_names(pair, TypoContext { is_one_household, ..get_typo_context(model, pair) });
    // A lone name is read as a family name, though it may be all the name that a person has.
    let has_unclear_roles = (model.unreliable_surnames || !pair.left.has(Given) && !pair.right.has(Given))
        && pair.both_have(Family as usize);
    let has_other_given_name = differences.has_other_forename
        || has_unclear_roles && differences.has_other_word && dates != DateAgreement::Missing
        || differences.family_words.is_some_and(|words| may_be_given_names(pair, words));
    if !has_other_given_name {
        return false;
    }
    // With no sign of one household, first names that are far apart are left to the twin hypothesis.
    let is_same_birth = dates <= DateAgreement::NearEstimate && differences.family_words.is_none();
    let is_error = || model.trained && differences.first_words.is_some_and(|words| contradicts_sex(pair, words));
    is_same_birth && differences.first_name == Some(Relation::Alike) && !is_error() || is_one_household
}

/// The commonest difference between one person's names, which needs no alignment: a middle name and its initial.
fn has_same_name_but_for_initial(pair: &Pair<'_>) -> bool {
    let is_word = |name: Value<'_>| !name.has_space();
    let (left, right) = pair.values(Middle);
    left.len() * right.len() == 1
        && left.any_pair(&right, |a, b| is_word(a) && is_word(b) && pair.passes_test(Test::Initial, a, b))
        && [Given, Family].into_iter().all(|name| pair.passes(name, Test::Exact))
}

/// Whether both records state one sex, and exactly one of two given names is borne by the other sex.
fn contradicts_sex(pair: &Pair<'_>, names: [&str; 2]) -> bool {
    let [is_male, is_female] = ['M', 'F'].map(|code| pair.passes(Sex, Test::Both(code)));
    let [a, b] = names.map(|name| {
        let male_share = names::given_id(name).and_then(names::male_share).unwrap_or(0.5);
        is_male && male_share < 0.1 || is_female && male_share > 0.9
    });
    a != b
}

/// Whether two different words in the family name's field may be given names, as when the family name is written first.
fn may_be_given_names(pair: &Pair<'_>, words: [&str; 2]) -> bool {
    let [odds_a, odds_b] = words.map(names::get_family_odds);
    let first_words =
        pair.values(Given).0.chain(pair.values(Given).1).filter_map(|name| iter_words(name.text()).next());
    let first_odds = first_words.map(names::get_family_odds).fold(f64::INFINITY, f64::min);
    first_odds.is_finite() && (first_odds > 10.0 * odds_a.min(odds_b).max(0.3) || odds_a.max(odds_b) < 0.05)
}

fn differs_in_stable_field<'a>(
    pair: &Pair<'a>,
    differences: &LazyCell<NameDifferences<'a>, impl FnOnce() -> NameDifferences<'a>>,
) -> bool {
    let has_further_word = |row: Row<'_>| row.has(Middle) || row.values(Given).any(Value::has_space);
    let differs_in_middle_name = has_further_word(pair.left)
        && has_further_word(pair.right)
        && differences.has_other_forename
        && differences.first_name.is_none();
    // Strangers with a common first name, or with surnames of one tradition, often share a birth date and an area.
    let is_one_community = || {
        let (left, right) = pair.values(Family);
        left.any_pair(&right, |a, b| iter_words(a.text()).any(|word| iter_words(b.text()).any(|other| other == word)))
            || pair.values(Given).0.any(|name| name.census_share().is_some_and(|share| share >= COMMON_NAME_SHARE))
                && pair.passes(Given, Test::Exact)
    };
    let has_unexplained_family_name = || {
        pair.differs(Family, &[Test::Exact, Test::Edits(1)])
            && is_one_community()
            && differences.family_words.is_some()
            && !(shares_number(pair) || shares_extra(pair) || pair.passes(MothersMaidenName, Test::Exact))
            && ![Test::Exact, Test::Initial].into_iter().any(|test| pair.passes(Middle, test))
    };
    differs_in_middle_name
        || pair.differs(MothersMaidenName, &ALIKE_NAMES)
        || differs_in_national_number(pair)
        || has_unexplained_family_name()
}

/// Whether a name differs in a way that only measured rates could excuse.
fn has_doubtful_name(model: &Model, pair: &Pair<'_>, differences: NameDifferences<'_>) -> bool {
    let is_identified = shares_identifier(model, pair);
    // A changed family name is excused by an identifier, or by two ways to reach one household, if the roles are clear.
    let is_family_name_excused = || {
        let contacts = [pair.passes(Street, Test::Exact), pair.passes(Phone, Test::Exact), shares_email(pair)];
        let is_given_name = pair
            .values(Given)
            .0
            .chain(pair.values(Given).1)
            .any(|name| iter_words(name.text()).next().is_some_and(|word| names::get_family_odds(word) < 1.0));
        is_identified
            || is_given_name && (pair.passes(Ssn, Test::Consistent) || contacts.iter().filter(|&&it| it).count() >= 2)
    };
    // Twins are sometimes given each other's first names as middle names.
    let goes_by_middle_name = pair.passes(Given, Test::OthersMiddleName) && pair.differs(Given, &ALIKE_NAMES);
    differences.has_other_forename
        || goes_by_middle_name
        || differences.family_words.is_some() && !is_family_name_excused()
}

/// Whether two records that share an authoritative identifier differ in birth year, sex or a twin's given name.
pub(super) fn has_identity_mismatch(model: &Model, pair: &Pair<'_>) -> bool {
    let (left, right) = pair.values(BirthDate);
    let differs_in_year = DateAgreement::new(pair) != DateAgreement::Missing
        && !left.any_pair(&right, |a, b| a.date() / 10_000 == b.date() / 10_000);
    differs_in_year
        || pair.differs(Sex, &[Test::Exact])
        || find_name_differences(model, pair).first_name == Some(Relation::Different)
}
