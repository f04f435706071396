//! Selects between the current text rules and those that match key version 1 froze.

/// A set of rules for folding and normalizing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Rules {
    /// The rules for matching.
    #[default]
    Current,
    /// The subset that defines match key version 1. Other parties hold such keys, so it never changes: a new rule for
    /// names, dates, sex or SSNs must apply only if [`Rules::is_current`].
    MatchKeyV1,
}

impl Rules {
    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self == Self::Current
    }
}
