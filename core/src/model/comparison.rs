//! The part of a model that says how one field is compared.

use serde::{Deserialize, Serialize};

/// How one field is compared, and what each outcome is worth.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Comparison {
    /// An attribute's name, or `extra:` and a column's name.
    pub field: String,
    /// The comparison is left out when both records have any of these fields, so that one fact counts once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<String>,
    /// What a missing value means.
    #[serde(default)]
    pub missing: Missing,
    /// Outcomes, best first. A pair reaches the first whose tests it passes; the last has no tests.
    pub levels: Vec<Level>,
    /// How often housemates reach each level.
    #[serde(default)]
    pub housemate: Follows,
    /// How often twins reach each level.
    #[serde(default)]
    pub twin: Follows,
    /// How often a parent and child of one name reach each level.
    #[serde(default)]
    pub namesake: Follows,
    /// Coarse fields within whose values strangers agree on this one more often.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub correlations: Vec<Correlation>,
}

/// Where a pair agrees on a value of `field` with frequency f, an agreement's u is divided by f to the `exponent`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Correlation {
    /// The coarse field.
    pub field: String,
    /// From 0, for independent fields, to 1, where each name occurs with one value of the coarse field.
    pub exponent: f64,
}

/// What a missing value means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// It adds nothing.
    #[default]
    Neutral,
    /// It counts as the last level.
    Disagrees,
}

/// How often the pairs of a rival hypothesis reach each level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Follows {
    /// As strangers do: u.
    #[default]
    Stranger,
    /// As one person's records do: m.
    SamePerson,
    /// As housemates do.
    Housemate,
    /// This share of them as one person's records do, and the rest as strangers do.
    Partly(f64),
    /// At these rates, one for each level.
    Rates(Vec<f64>),
}

/// One outcome of a comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct Level {
    /// The outcome in plain words.
    pub label: String,
    /// Tests that one pair of the field's values must all pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub when: Vec<Test>,
    /// Tests on other fields that must pass too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Condition>,
    /// How often two records of one person reach this level.
    pub m: f64,
    /// How often two strangers do.
    pub u: f64,
    /// Whether u follows the frequency of the value that agreed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_frequency: bool,
    /// For a near agreement: how many variants a value has at this level. With it, u follows both values' frequencies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variants: Option<f64>,
    /// The level adds only this share of log2(m / u).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

/// A test on another field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The field.
    pub field: String,
    /// What some pair of its values must pass.
    pub test: Test,
    /// Whether the condition also holds when either record lacks the field.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub or_missing: bool,
}

/// A test on two values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// Both are whole, and equal but for spaces.
    Exact,
    /// Equal as far as both go: a partial date, or the last four digits of an SSN, will do.
    Consistent,
    /// One is a nickname of the other.
    Nickname,
    /// Spellings that sound the same.
    SameSound,
    /// One is no known name, but one edit from the other's first word or one of its nicknames.
    MisspelledVariant,
    /// One is the other's initial.
    Initial,
    /// One starts or ends the other.
    Contains,
    /// They have a word in common.
    SharedWord,
    /// Half of the shorter one's words are in the other.
    HalfOfWords,
    /// One record's value is the other's middle name, or a word of it.
    OthersMiddleName,
    /// One is the other record's given and middle names run together.
    JoinedNames,
    /// They have as many words, and each is a variant of the other's or one edit from it.
    AlignedWords,
    /// Their usual romanizations are at most one edit apart.
    SimilarSound,
    /// Equal but for two neighbouring characters that have changed places.
    Transposition,
    /// At least one is a birth date on an estimated day.
    Estimated,
    /// At most this many insertions, deletions, replacements or swaps of neighbours apart.
    Edits(u8),
    /// At most this many characters differ, position by position.
    Replacements(u8),
    /// A Jaro-Winkler similarity of at least this.
    JaroWinkler(f64),
    /// Equal but for their digits.
    SameLetters,
    /// This many first characters are equal.
    Prefix(u8),
    /// This many last characters are equal.
    Ending(u8),
    /// Numbers that were issued one after the other.
    InSequence,
    /// Both start with the same house number.
    HouseNumber,
    /// Without their house numbers, at most one edit apart.
    StreetName,
    /// Dates with day and month in each other's place.
    DayMonthSwapped,
    /// Dates at most about this many days apart.
    DaysApart(u16),
    /// Both are this one-letter code.
    Both(char),
}

impl Test {
    /// The test's name in evidence.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Consistent => "consistent",
            Self::Nickname => "nickname",
            Self::SameSound => "same_sound",
            Self::MisspelledVariant => "misspelled_variant",
            Self::Initial => "initial",
            Self::Contains => "contains",
            Self::SharedWord => "shared_word",
            Self::HalfOfWords => "half_of_words",
            Self::OthersMiddleName => "others_middle_name",
            Self::JoinedNames => "joined_names",
            Self::AlignedWords => "aligned_words",
            Self::SimilarSound => "similar_sound",
            Self::Transposition => "transposition",
            Self::Estimated => "estimated",
            Self::Edits(_) => "edits",
            Self::Replacements(_) => "replacements",
            Self::JaroWinkler(_) => "jaro_winkler",
            Self::SameLetters => "same_letters",
            Self::Prefix(_) => "prefix",
            Self::Ending(_) => "ending",
            Self::InSequence => "in_sequence",
            Self::HouseNumber => "house_number",
            Self::StreetName => "street_name",
            Self::DayMonthSwapped => "day_month_swapped",
            Self::DaysApart(_) => "days_apart",
            Self::Both(_) => "both",
        }
    }
}

impl Comparison {
    /// Nothing is known about an extra column, so relatives are taken to share it until training shows otherwise.
    pub(super) fn for_extra(field: String) -> Self {
        let level = |label: &str, when: &[Test], m, u| Level {
            label: label.to_owned(),
            when: when.to_vec(),
            also: Vec::new(),
            m,
            u,
            by_frequency: when == [Test::Exact],
            variants: None,
            share: None,
        };
        Self {
            field,
            unless: Vec::new(),
            missing: Missing::Neutral,
            levels: vec![
                level("the same", &[Test::Exact], 0.75, 0.01),
                level("nearly the same", &[Test::JaroWinkler(0.9)], 0.05, 0.005),
                level("different", &[], 0.2, 0.985),
            ],
            housemate: Follows::Rates(vec![0.5, 0.05, 0.45]),
            twin: Follows::Partly(0.95),
            namesake: Follows::Housemate,
            correlations: Vec::new(),
        }
    }
}
