//! Conditions that hold a pair at review, however high it scores.

use serde::{Deserialize, Serialize};

use crate::util::bits::iter_set_bits;

macro_rules! conflicts {
    ($($(#[$doc:meta])* $variant:ident $description:literal,)*) => {
        /// A condition that holds a pair at review, however high it scores.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[serde(rename_all = "snake_case")]
        pub enum Conflict {
            $($(#[$doc])* $variant,)*
        }

        impl Conflict {
            /// Every conflict, in the order of its discriminant. Stored formats rely on it, so new ones go last.
            pub const ALL: [Self; [$($description),*].len()] = [$(Self::$variant),*];

            /// The conflict in plain words.
            pub const fn describe(self) -> &'static str {
                match self {
                    $(Self::$variant => $description,)*
                }
            }
        }
    };
}

conflicts! {
    /// Different generational suffixes.
    Suffix "different suffixes: may be a parent and child",
    /// Different birth orders.
    BirthOrder "different birth orders: may be twins",
    /// A newborn's or fetus's placeholder name.
    Newborn "a newborn without a name: could be either of twins",
    /// One birth date and household, and a given or middle name that is another name rather than a variant.
    TwinNames "one family and birth date, different first names: may be twins",
    /// A steward said that they are not the same.
    HeldApart "held apart by a reviewer",
    /// An authoritative identifier is shared by what look like two people.
    Identifier "one identifier, but a different birth year, sex or first name",
    /// Birth dates a generation apart.
    Generation "born a generation apart: may be a parent and child",
    /// A name that differs. Training replaces this with measured rates.
    Names "a name differs",
    /// Different death dates.
    DeathDate "different death dates",
    /// Different values in one authoritative system.
    DifferentIdentifiers "different identifiers in one authoritative system",
    /// A name and the birth date both differ outright.
    NameAndBirthDate "a name and the birth date both differ",
    /// The birth date and the SSN or national id both differ outright.
    BirthDateAndIdentifier "the birth date and the SSN or national id both differ",
    /// Nothing but the names and sex agree.
    NamesOnly "nothing but the names agree",
    /// A record has no name.
    NoName "a record has no name",
    /// Nothing but the names, sex and an estimated birth date agree.
    EstimatedBirthDate "only the names and an estimated birth date agree",
    /// No address, phone or email agrees, and a middle, family or mother's name, SSN or national id differs outright.
    StableField "no address, phone or email agrees, and a name or id differs",
}

impl Conflict {
    /// Whether the conflict is evidence of two people, as opposed to too little evidence of one.
    pub const fn implies_two_people(self) -> bool {
        !matches!(
            self,
            Self::Newborn | Self::Names | Self::NamesOnly | Self::NoName | Self::EstimatedBirthDate | Self::StableField
        )
    }
}

/// A set of conflicts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conflicts(u32);

impl Conflicts {
    /// Whether there are none.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether `conflict` is one of them.
    pub const fn contains(self, conflict: Conflict) -> bool {
        self.0 & 1 << conflict as u8 != 0
    }

    /// The set of `conflict` alone, if it is one of them and `holds`. Otherwise the empty set.
    #[inline(always)]
    pub(crate) fn select(self, conflict: Conflict, holds: impl FnOnce() -> bool) -> Self {
        Self(u32::from(self.contains(conflict) && holds()) << conflict as u8)
    }

    /// Each of them.
    pub fn iter(self) -> impl Iterator<Item = Conflict> {
        iter_set_bits(self.0.into()).filter_map(|index| Conflict::ALL.get(index).copied())
    }
}

impl FromIterator<Conflict> for Conflicts {
    fn from_iter<I: IntoIterator<Item = Conflict>>(conflicts: I) -> Self {
        Self(conflicts.into_iter().fold(0, |bits, conflict| bits | 1 << conflict as u8))
    }
}

impl std::ops::Sub for Conflicts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl std::ops::BitOr for Conflicts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
