//! The attributes of a normalized record, and look-ups in their table.

use super::field::{Field, Kind};
pub use super::table::Attribute;

impl Attribute {
    /// The field that holds this attribute in a normalized record.
    pub const fn field(self) -> Field {
        *self.row()
    }

    /// The kind of the attribute's values.
    pub const fn kind(self) -> Kind {
        self.field().kind()
    }

    /// The name for use inside a sentence, such as `first name`.
    pub const fn label(self) -> &'static str {
        self.field().label()
    }

    /// Whether an authority issues the value to one person.
    pub const fn is_identifier(self) -> bool {
        self.field().is_identifier()
    }

    /// Whether the value is masked wherever a record is displayed.
    pub const fn is_masked(self) -> bool {
        self.field().is_masked()
    }
}

/// The first column index of a row that holds an extra column; the column indexes before it are the attributes.
pub(crate) const FIRST_EXTRA: usize = Attribute::ALL.len();
