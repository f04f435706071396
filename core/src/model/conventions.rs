//! The part of a model that says how its sources write names and birth dates.

use serde::{Deserialize, Serialize};

use crate::schema::options::NameOrder;

/// The `source` of a layout that applies to every source without one of its own.
pub const ANY_SOURCE: &str = "*";

/// How one source writes names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct NameLayout {
    /// The source, `""` for records without one, or `*` for every other source.
    pub source: String,
    /// The order of a full name that has no comma.
    pub name_order: NameOrder,
    /// Whether the given and family columns hold each other's names.
    pub swapped_columns: bool,
}

impl NameLayout {
    /// The layout for a stated order. It describes the full name if there is one, and else the two columns.
    pub fn from_order(name_order: NameOrder, has_full_name: bool) -> Self {
        let swapped_columns = name_order == NameOrder::FamilyFirst && !has_full_name;
        Self { source: ANY_SOURCE.to_owned(), name_order, swapped_columns }
    }

    /// Whether names are read as their columns are labelled, given name first.
    pub fn is_default(&self) -> bool {
        self.name_order == NameOrder::GivenFirst && !self.swapped_columns
    }

    /// The layout among `layouts` that applies to `source`.
    pub fn find<'a>(layouts: &'a [Self], source: &str) -> Option<&'a Self> {
        [source.trim(), ANY_SOURCE].iter().find_map(|name| layouts.iter().find(|layout| layout.source == *name))
    }
}

/// Which birth dates say less than a day.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct BirthDates {
    /// Each month and day that is entered when only the year is known.
    pub estimated_days: Vec<[u8; 2]>,
    /// Whether the model was trained on a table where such dates are common.
    pub estimates_are_common: bool,
    /// Any other date that many different people hold, on this share of a table's rows, is a placeholder.
    pub placeholder_share: f64,
}

impl BirthDates {
    /// The conventions under which every date counts in full, as in the presets.
    pub const NONE: Self = Self { estimated_days: Vec::new(), estimates_are_common: false, placeholder_share: 1.0 };

    /// Whether `date`, as `YYYYMMDD`, falls on an estimated day.
    #[inline]
    pub fn is_estimated(&self, date: u32) -> bool {
        self.estimated_days.iter().any(|&[month, day]| u32::from(month) * 100 + u32::from(day) == date % 10_000)
    }
}

impl Default for BirthDates {
    fn default() -> Self {
        Self::NONE
    }
}
