//! The model: one JSON document that says how records are compared, weighed and graded.
//!
//! It holds no patient's value, so it can be shared.

mod blocking;
mod comparison;
mod conflict;
mod conventions;
mod grade;
mod validate;

use std::sync::LazyLock;

pub use blocking::{Blocking, Form, KeyPart, Pass};
pub use comparison::{Comparison, Correlation, Follows, Level, Missing, Test};
pub use conflict::{Conflict, Conflicts};
pub use conventions::{ANY_SOURCE, BirthDates, NameLayout};
pub use grade::Grade;
use serde::{Deserialize, Serialize};
pub(crate) use validate::MIN_PROBABILITY;

use crate::schema::attribute::Attribute;
use crate::schema::attribute::FIRST_EXTRA;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash;

/// The version of the model format that this release writes.
pub const FORMAT_VERSION: u32 = 2;

/// Rises whenever one model and one pair of normalized records can give another score or grade.
const SCORER_VERSION: u64 = 2;

/// What marks a field name as an extra column's.
pub const EXTRA_PREFIX: &str = "extra:";

/// In a rule, stands for an identifier in one of the model's `authoritative` systems.
pub(crate) const AUTHORITATIVE_FIELD: &str = "authoritative_identifier";

const PRESETS: [(&str, &str); 3] = [
    ("basic", include_str!("../../models/basic.json")),
    ("tiered", include_str!("../../models/tiered.json")),
    ("graded", include_str!("../../models/graded.json")),
];

/// How records are compared, weighed and graded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "ModelDocument"))]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The version of the format.
    pub format: u32,
    /// A name for people.
    pub name: String,
    /// The odds of each hypothesis for two records picked at random.
    pub priors: Priors,
    /// The thresholds between grades.
    pub thresholds: Thresholds,
    /// How often one of a person's two records has its names in each other's fields. Zero: never tried.
    #[serde(default)]
    pub swapped_names: f64,
    /// What the namesake hypothesis is multiplied by when neither record has a suffix, and when either has.
    #[serde(default = "get_neutral_factors")]
    pub namesake_suffixes: [f64; 2],
    /// Whether the rates were measured on enough matching pairs to be trusted.
    #[serde(default)]
    pub trained: bool,
    /// How each source writes names. A source without a layout is read as labelled, given name first.
    #[serde(default)]
    pub name_layouts: Vec<NameLayout>,
    /// Whether the family name is often a second given name, as where people have no surname.
    #[serde(default)]
    pub unreliable_surnames: bool,
    /// Which birth dates are estimates or placeholders.
    #[serde(default)]
    pub birth_dates: BirthDates,
    /// What is compared, and what each outcome is worth.
    pub comparisons: Vec<Comparison>,
    /// Deterministic rules, tried in order before the score.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Identifier systems in which one value is one person.
    #[serde(default)]
    pub authoritative: Vec<String>,
    /// The conflicts that hold a pair at review.
    #[serde(default)]
    pub conflicts: Vec<Conflict>,
    /// Whether a record must fit a whole patient to join it. Otherwise any one link joins.
    #[serde(default)]
    pub whole_patients: bool,
    /// Which pairs are compared at all.
    pub blocking: Blocking,
}

fn get_neutral_factors() -> [f64; 2] {
    [1.0; 2]
}

/// The odds of each hypothesis against "strangers", for two records picked at random.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Priors {
    /// One person.
    pub same_person: f64,
    /// Two people of one household.
    #[serde(default)]
    pub housemate: f64,
    /// Twins.
    #[serde(default)]
    pub twin: f64,
    /// A parent and a child of the same name.
    #[serde(default)]
    pub namesake: f64,
}

/// The minimum that a pair needs for each grade.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// What the thresholds measure.
    pub unit: Unit,
    /// The minimum for a link.
    pub certain: f64,
    /// The minimum for `probable`.
    pub probable: f64,
    /// The minimum for review.
    pub possible: f64,
}

/// What thresholds measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    /// The score, from 0 to 1.
    Score,
    /// The weight.
    Bits,
}

/// Fields that decide a pair by themselves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Reported as the pair's method.
    pub name: String,
    /// What the rule does, and so whether its fields must be equal or different.
    pub action: Action,
    /// The fields, all of which both records must have.
    pub fields: Vec<String>,
}

/// What a rule does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Links a pair whose fields are all equal.
    Link,
    /// Rejects a pair whose fields are all different.
    Reject,
}

impl Default for Model {
    /// The untrained model: Census name frequencies and a population of a million.
    fn default() -> Self {
        static DEFAULT: LazyLock<Model> = LazyLock::new(|| {
            Model::from_json(include_str!("../../models/default.json")).expect("the built-in model is valid")
        });
        DEFAULT.clone()
    }
}

impl Model {
    /// One of the textbook configurations: `basic`, `tiered` or `graded`. They link twins.
    pub fn preset(name: &str) -> Result<Self> {
        match PRESETS.iter().find(|preset| preset.0 == name) {
            Some((_, json)) => Self::from_json(json),
            None => Err(Error::new(ErrorKind::InvalidModel, "no such preset: choose basic, tiered or graded")),
        }
    }

    /// Reads and validates a model.
    pub fn from_json(json: &str) -> Result<Self> {
        let mut model = validate::parse(json)?;
        if model.format == 1 {
            model.migrate_from_format_1();
        }
        validate::check(&model)?;
        Ok(model)
    }

    /// Format 1 had fewer conflicts, and marked a trained model by leaving out `names`.
    fn migrate_from_format_1(&mut self) {
        self.format = FORMAT_VERSION;
        if !self.conflicts.is_empty() {
            self.trained = !self.conflicts.contains(&Conflict::Names);
            self.birth_dates = Self::default().birth_dates;
            self.conflicts.extend(Conflict::ALL.into_iter().skip_while(|&conflict| conflict != Conflict::DeathDate));
        }
    }

    /// The model as indented JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }

    /// Sixteen hex digits that change with any part of the model, and with the version of the scorer.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", hash::combine(SCORER_VERSION, hash::hash_bytes(self.to_json().as_bytes())))
    }

    /// Checks every part, and names the first one that is wrong.
    pub fn validate(&self) -> Result<()> {
        validate::check(self)
    }

    /// The extra columns that the model compares.
    pub fn extras(&self) -> Vec<String> {
        let mut extras: Vec<String> = Vec::new();
        for name in self.comparisons.iter().filter_map(|comparison| comparison.field.strip_prefix(EXTRA_PREFIX)) {
            if !extras.iter().any(|held| held == name) {
                extras.push(name.to_owned());
            }
        }
        extras
    }

    /// Makes an extra column evidence, at untrained rates, unless it is already.
    pub fn add_extra(&mut self, column: &str) {
        let field = format!("{EXTRA_PREFIX}{column}");
        if self.comparisons.iter().all(|comparison| comparison.field != field) {
            self.blocking.passes.push(Pass::for_extra(&field));
            self.comparisons.push(Comparison::for_extra(field));
        }
    }

    /// Where a row keeps the field of this name.
    pub(crate) fn find_column(&self, field: &str) -> Option<usize> {
        match field.strip_prefix(EXTRA_PREFIX) {
            Some(column) => self.extras().iter().position(|name| name == column).map(|extra| FIRST_EXTRA + extra),
            None => Attribute::ALL.iter().position(|attribute| attribute.name() == field),
        }
    }
}
