//! What the scorer decides about a pair.

use serde::{Deserialize, Serialize};

use crate::model::{Conflicts, Grade};

/// A way for two people to look like one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Rival {
    /// They live together.
    Housemate,
    /// They are twins.
    Twin,
    /// One is named after the other.
    Namesake,
}

impl Rival {
    /// The rivals in the order of their hypotheses.
    pub const ALL: [Self; 3] = [Self::Housemate, Self::Twin, Self::Namesake];

    /// The warning in plain words.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::Housemate => "may be a relative or housemate",
            Self::Twin => "may be a twin",
            Self::Namesake => "may be a parent or child of the same name",
        }
    }
}

/// The decision about a pair, without its evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairScore {
    /// The evidence for one person against every other hypothesis, in bits.
    pub weight: f64,
    /// The probability of one person.
    pub score: f64,
    /// The grade, after rules and conflicts.
    pub grade: Grade,
    /// The rule that decided, as its index in the model.
    pub rule: Option<u8>,
    /// What holds the pair at review.
    pub conflicts: Conflicts,
    /// The rival hypothesis, if one is a serious alternative.
    pub rival: Option<Rival>,
    /// Whether fields speak strongly against one person, as opposed to too few speaking for it.
    pub contradicted: bool,
}
