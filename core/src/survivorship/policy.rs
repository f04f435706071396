//! Which of a patient's values survives.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::schema::field::{EntryKind, Field};
use crate::util::error::{Error, ErrorKind, Result};

/// What decides first between two usable values. The other two, and how many records agree, break ties.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "SurvivorshipRule"))]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The record with the latest `updated_at`.
    #[default]
    MostRecent,
    /// The record whose source comes first in [`Policy::source_priority`].
    SourcePriority,
    /// The longest value.
    Longest,
}

/// A rule for each field. Under every rule a real value beats a placeholder, and a whole one beats a part.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "SurvivorshipPolicy"))]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The rule for the fields that `fields` does not name.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Rule>", optional))]
    pub default: Rule,
    /// Rules by field name. `address` stands for all the parts of an address.
    #[cfg_attr(feature = "typescript", ts(as = "Option<BTreeMap<String, Rule>>", optional))]
    pub fields: BTreeMap<String, Rule>,
    /// Sources, the most trusted first. The others come after them.
    #[cfg_attr(feature = "typescript", ts(as = "Option<Vec<String>>", optional))]
    pub source_priority: Vec<String>,
}

impl Policy {
    /// Rejects unknown fields, rules for parts of an address, and `source_priority` without sources.
    pub fn validate(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::new(ErrorKind::InvalidInput, message).in_field("survivorship"));
        for name in self.fields.keys() {
            match Field::from_name(name) {
                None => return refuse(format!("The survivorship policy names \"{name}\", which is not a field.")),
                Some(field) if field != Field::Address && field.entry_kind() == Some(EntryKind::Address) => {
                    return refuse(format!(
                        "An address survives as a whole. Give the rule for \"address\", not \"{name}\"."
                    ));
                }
                Some(_) => {}
            }
        }
        if self.source_priority.is_empty()
            && self.fields.values().chain([&self.default]).any(|&rule| rule == Rule::SourcePriority)
        {
            return refuse("The rule source_priority needs the list of sources in source_priority.".to_owned());
        }
        Ok(())
    }

    pub(super) fn get_rule(&self, field: Option<Field>) -> Rule {
        field.and_then(|field| self.fields.get(field.name())).copied().unwrap_or(self.default)
    }

    /// Higher for a more trusted source.
    pub(super) fn get_priority(&self, source: &str) -> u32 {
        self.source_priority
            .iter()
            .position(|listed| listed == source.trim())
            .map_or(0, |index| u32::MAX - index as u32)
    }
}
