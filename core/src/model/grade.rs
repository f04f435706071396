//! The four outcomes for a pair.

use serde::{Deserialize, Serialize};

/// FHIR's match grades, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Grade {
    /// Two people.
    CertainlyNot,
    /// A person should look.
    Possible,
    /// A person should look, and will likely link them.
    Probable,
    /// One person.
    Certain,
}

impl Grade {
    /// FHIR's code.
    pub const fn name(self) -> &'static str {
        match self {
            Self::CertainlyNot => "certainly-not",
            Self::Possible => "possible",
            Self::Probable => "probable",
            Self::Certain => "certain",
        }
    }
}
