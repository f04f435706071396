//! The fields of a raw record, and look-ups in their table.

use super::attribute::Attribute;
pub use super::table::Field;

/// Separates the values of one cell. An identifier is written `system|value`.
pub const VALUE_SEPARATOR: char = '\u{1f}';

/// The syntax of a field's values, which selects its normalizer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Describes the record rather than the patient. Never evidence, and not part of a golden record.
    Metadata,
    /// Kept in a golden record, but never evidence.
    Status,
    /// Joined to another field on input.
    Fragment,
    /// One part of a person's name.
    Name,
    /// A generational suffix.
    Suffix,
    /// A whole name.
    FullName,
    /// A whole name that supplements the primary one.
    Alias,
    /// A newborn or fetus flag.
    Newborn,
    /// A whole or partial date.
    Date,
    /// A sex code.
    Sex,
    /// A position in a multiple birth.
    BirthOrder,
    /// A multiple-birth flag or count.
    MultipleBirth,
    /// Dead or alive.
    VitalStatus,
    /// A street line or a one-line address.
    AddressLine,
    /// A city.
    City,
    /// A state or province.
    State,
    /// A postal code.
    PostalCode,
    /// A phone number.
    Phone,
    /// An email address.
    Email,
    /// A US Social Security number.
    Ssn,
    /// An identifier whose system is implied by its field.
    Identifier,
    /// `system|value`.
    SystemIdentifier,
    /// Entries as JSON objects.
    Entries,
}

/// A group of fields whose values belong together as one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryKind {
    /// Given, middle, family, suffix and full name.
    Name,
    /// Street lines, city, state, postal code and one-line address.
    Address,
    /// A phone or an email.
    Telecom,
    /// An MRN, SSN, national id or `system|value`.
    Identifier,
}

impl EntryKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Name, Self::Address, Self::Telecom, Self::Identifier];

    /// The fields that are parts of an entry of this kind.
    pub fn parts(self) -> impl Iterator<Item = Field> + Clone {
        Field::ALL.into_iter().filter(move |field| field.entry_kind() == Some(self) && field.kind() != Kind::Entries)
    }

    /// The field that stores what the parts' own fields cannot express.
    pub const fn entries_field(self) -> Field {
        match self {
            Self::Name => Field::NameEntries,
            Self::Address => Field::AddressEntries,
            Self::Telecom => Field::TelecomEntries,
            Self::Identifier => Field::IdentifierEntries,
        }
    }
}

/// One row of the table of fields.
pub(super) struct Definition {
    kind: Kind,
    label: &'static str,
    heading: Option<&'static str>,
    attribute: Option<Attribute>,
    entry_kind: Option<EntryKind>,
    fhir_element: Option<&'static str>,
    is_repeatable: bool,
    is_weak: bool,
}

impl Definition {
    pub const fn new(kind: Kind, label: &'static str) -> Self {
        Self {
            kind,
            label,
            heading: None,
            attribute: None,
            entry_kind: None,
            fhir_element: None,
            is_repeatable: false,
            is_weak: matches!(kind, Kind::Metadata),
        }
    }

    pub const fn with_attribute(self, attribute: Attribute) -> Self {
        Self { attribute: Some(attribute), ..self }
    }

    pub const fn with_entry_kind(self, entry_kind: EntryKind) -> Self {
        Self { entry_kind: Some(entry_kind), ..self }
    }

    pub const fn heading(self, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..self }
    }

    pub const fn fhir(self, element: &'static str) -> Self {
        Self { fhir_element: Some(element), ..self }
    }

    pub const fn repeatable(self) -> Self {
        Self { is_repeatable: true, ..self }
    }

    pub const fn mark_weak(self) -> Self {
        Self { is_weak: true, ..self }
    }
}

impl Field {
    /// The syntax of the field's values.
    #[inline]
    pub const fn kind(self) -> Kind {
        self.row().kind
    }

    /// The name for use inside a sentence, such as `first name`.
    pub const fn label(self) -> &'static str {
        self.row().label
    }

    /// The title of the line that displays the field. Fields may share one; a field without one is not displayed.
    pub const fn heading(self) -> Option<&'static str> {
        self.row().heading
    }

    /// The attribute that the field mainly yields. `None` if it is not evidence by itself.
    #[inline]
    pub const fn attribute(self) -> Option<Attribute> {
        self.row().attribute
    }

    /// The kind of entry that the field is a part of, or stores.
    pub const fn entry_kind(self) -> Option<EntryKind> {
        self.row().entry_kind
    }

    /// The top-level element of a FHIR Patient that holds the field as a single value.
    pub const fn fhir_element(self) -> Option<&'static str> {
        self.row().fhir_element
    }

    /// Whether an authority issues the value to one person.
    pub const fn is_identifier(self) -> bool {
        matches!(self.entry_kind(), Some(EntryKind::Identifier))
    }

    /// Whether the value is masked wherever a record is displayed. A record's id is often its MRN.
    pub const fn is_masked(self) -> bool {
        self.is_identifier() || matches!(self, Self::Id)
    }

    /// Whether several columns or keys may all hold this field.
    pub(crate) const fn is_repeatable(self) -> bool {
        self.row().is_repeatable
    }

    /// Whether the field cannot by itself suggest that two records are one person.
    pub(crate) const fn is_weak(self) -> bool {
        self.row().is_weak
    }

    /// Whether few distinct values fill a column, so that caching their normalized forms saves time.
    pub(crate) const fn has_low_cardinality(self) -> bool {
        let is_whole = matches!(self.kind(), Kind::FullName | Kind::Alias | Kind::Entries | Kind::Phone | Kind::Email);
        !(is_whole || self.is_identifier() || matches!(self, Self::Street | Self::Address))
    }
}

/// The values of one cell.
pub fn split_values(cell: &str) -> impl Iterator<Item = &str> {
    // `str::split` is slower on cells this short.
    let mut rest = cell;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(VALUE_SEPARATOR);
        let end = rest.bytes().position(|byte| byte == VALUE_SEPARATOR as u8).unwrap_or(rest.len());
        let (value, after) = rest.split_at(end);
        rest = after;
        (end > 0).then_some(value)
    })
}
