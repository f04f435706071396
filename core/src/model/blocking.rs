//! The part of a model that says which pairs are compared at all.

use serde::{Deserialize, Serialize};

/// Which pairs are compared: the union of what the passes find.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct Blocking {
    /// The passes.
    pub passes: Vec<Pass>,
    /// In a block larger than this, a record is compared only with its nearest neighbours by birth date and name.
    pub max_block: u32,
    /// Whether a batch drops a pair whose score cannot reach the review threshold.
    #[serde(default)]
    pub screen: bool,
}

/// Records that agree on every key form a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "BlockingPass", optional_fields))]
#[serde(deny_unknown_fields)]
pub struct Pass {
    /// Reported with each pair that the pass finds first.
    pub name: String,
    /// What the records of a block share.
    pub keys: Vec<KeyPart>,
    /// Whether the keys may stand in any order, as when names are in each other's fields.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub any_order: bool,
    /// In a block larger than this, a pair must also share one of `split_by`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub split_over: Option<u32>,
    /// The further keys for large blocks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub split_by: Vec<KeyPart>,
    /// A block larger than this is left to the other passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_over: Option<u32>,
}

/// A field, and the form of it that is a key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct KeyPart {
    /// The field.
    pub field: String,
    /// The form.
    #[serde(default)]
    pub form: Form,
}

/// The form of a value that serves as a key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "KeyForm"))]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The whole value.
    #[default]
    Exact,
    /// A name's Soundex code.
    Soundex,
    /// The Soundex code of a name's last word.
    LastWordSoundex,
    /// A name's NYSIIS code.
    Nysiis,
    /// The first character.
    Initial,
    /// The last three characters.
    Ending,
    /// A birth date's year.
    Year,
    /// A birth date's month and day, in either order.
    MonthDay,
}

impl Pass {
    /// Worth a pass only where few records share a value, as they do an identifier.
    pub(super) fn for_extra(field: &str) -> Self {
        Self {
            name: field.to_owned(),
            keys: vec![KeyPart { field: field.to_owned(), form: Form::Exact }],
            any_order: false,
            split_over: None,
            split_by: Vec::new(),
            skip_over: Some(16),
        }
    }
}
