//! The table of fields and attributes. It drives normalizing, masking, labels, survivorship, display and FHIR.

use serde::{Deserialize, Serialize};

use super::field::{Definition, EntryKind, Kind};

macro_rules! define_table {
    ($(#[$doc:meta])* $table:ident: $row:ty { $($(#[$row_doc:meta])* $variant:ident $name:literal => $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
        #[serde(rename_all = "snake_case")]
        pub enum $table {
            $($(#[$row_doc])* $variant,)*
        }

        impl $table {
            /// Every variant, in the order of its discriminant.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The name in records, models and evidence, such as `birth_date`.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The variant with exactly this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }

            #[inline]
            pub(super) const fn row(self) -> &'static $row {
                const ROWS: &[$row] = &[$($value),*];
                &ROWS[self as usize]
            }
        }
    };
}

use Attribute as A;
use EntryKind::{Address, Identifier, Name, Telecom};

const fn define(kind: Kind, label: &'static str) -> Definition {
    Definition::new(kind, label)
}

define_table! {
    /// A field of a raw record. All are optional. Values of an earlier field precede those of a later one.
    Field: Definition {
        /// The record's key within its source. Never evidence.
        Id "id" => define(Kind::Metadata, "id"),
        /// The system that the record came from.
        Source "source" => define(Kind::Metadata, "source"),
        /// A medical record number, issued by the record's source.
        Mrn "mrn" => define(Kind::Identifier, "MRN").with_attribute(A::Mrn).with_entry_kind(Identifier).heading("MRN"),
        /// The given name.
        Given "given" => define(Kind::Name, "first name").with_attribute(A::Given).with_entry_kind(Name).heading("Given name"),
        /// A middle name or initial.
        Middle "middle" => define(Kind::Name, "middle name").with_attribute(A::Middle).with_entry_kind(Name).heading("Middle name"),
        /// The family name.
        Family "family" => define(Kind::Name, "last name").with_attribute(A::Family).with_entry_kind(Name).heading("Family name"),
        /// A generational suffix, such as Jr.
        Suffix "suffix" => define(Kind::Suffix, "suffix").with_attribute(A::Suffix).with_entry_kind(Name).heading("Suffix").mark_weak(),
        /// A whole name: `Last, First M`, `First M Last` or an HL7 v2 XPN.
        FullName "full_name" => define(Kind::FullName, "name").with_attribute(A::Family).with_entry_kind(Name).heading("Name"),
        /// A maiden or other earlier family name.
        FormerFamily "former_family" =>
            define(Kind::Name, "former last name").with_attribute(A::Family).heading("Former family name").repeatable(),
        /// The date of birth, whole or partial.
        BirthDate "birth_date" =>
            define(Kind::Date, "birth date").with_attribute(A::BirthDate).heading("Birth date").fhir("birthDate"),
        /// The recorded sex.
        Sex "sex" => define(Kind::Sex, "sex").with_attribute(A::Sex).heading("Sex").fhir("gender").mark_weak(),
        /// The first address line.
        Street "street" => define(Kind::AddressLine, "address").with_attribute(A::Street).with_entry_kind(Address).heading("Address"),
        /// The second address line.
        Street2 "street2" => define(Kind::AddressLine, "unit").with_attribute(A::Unit).with_entry_kind(Address).heading("Address"),
        /// The city or town.
        City "city" => define(Kind::City, "city").with_attribute(A::City).with_entry_kind(Address).heading("Address").mark_weak(),
        /// The state or province.
        State "state" => define(Kind::State, "state").with_attribute(A::State).with_entry_kind(Address).heading("Address").mark_weak(),
        /// A ZIP or other postal code.
        PostalCode "postal_code" =>
            define(Kind::PostalCode, "postal code").with_attribute(A::PostalCode).with_entry_kind(Address).heading("Address"),
        /// A phone number.
        Phone "phone" => define(Kind::Phone, "phone").with_attribute(A::Phone).with_entry_kind(Telecom).heading("Phone").repeatable(),
        /// An email address.
        Email "email" => define(Kind::Email, "email").with_attribute(A::Email).with_entry_kind(Telecom).heading("Email").repeatable(),
        /// A US Social Security number, or its last four digits.
        Ssn "ssn" => define(Kind::Ssn, "SSN").with_attribute(A::Ssn).with_entry_kind(Identifier).heading("SSN"),
        /// Another country's personal number.
        NationalId "national_id" =>
            define(Kind::Identifier, "national id").with_attribute(A::NationalId).with_entry_kind(Identifier).heading("National id"),
        /// Identifiers with their issuing systems.
        Identifiers "identifiers" => define(Kind::SystemIdentifier, "identifier")
            .with_attribute(A::Identifier).with_entry_kind(Identifier).heading("Identifiers").repeatable(),
        /// The mother's family name at birth.
        MothersMaidenName "mothers_maiden_name" =>
            define(Kind::Name, "mother's maiden name").with_attribute(A::MothersMaidenName).heading("Mother's maiden name"),
        /// The position in a multiple birth, from 1.
        BirthOrder "birth_order" => define(Kind::BirthOrder, "birth order")
            .with_attribute(A::BirthOrder).heading("Birth order").fhir("multipleBirthInteger").mark_weak(),
        /// Whether the patient is a twin, triplet and so on.
        MultipleBirth "multiple_birth" => define(Kind::MultipleBirth, "multiple birth")
            .with_attribute(A::MultipleBirth).heading("Multiple birth").fhir("multipleBirthBoolean").mark_weak(),
        /// When the source last changed the record. Never evidence.
        UpdatedAt "updated_at" => define(Kind::Metadata, "time of update"),
        /// A whole address on one line.
        Address "address" => define(Kind::AddressLine, "address").with_attribute(A::Street).with_entry_kind(Address).heading("Address"),
        /// The year of a birth date that comes in parts.
        BirthYear "birth_year" => define(Kind::Date, "birth year").with_attribute(A::BirthDate).heading("Birth date"),
        /// The month of a birth date that comes in parts.
        BirthMonth "birth_month" => define(Kind::Fragment, "birth month").heading("Birth date"),
        /// The day of a birth date that comes in parts.
        BirthDay "birth_day" => define(Kind::Fragment, "birth day").heading("Birth date"),
        /// Whether the patient has no name yet. A normalized record has it instead of "Baby Girl".
        Newborn "newborn" => define(Kind::Newborn, "newborn").with_attribute(A::Newborn),
        /// A second surname in a column of its own. It is appended to `family` on input.
        SecondFamily "second_family" => define(Kind::Fragment, "second last name").mark_weak(),
        /// A house number in a column of its own. It is appended to `street` on input.
        HouseNumber "house_number" => define(Kind::Fragment, "house number").mark_weak(),
        /// Another whole name of the patient.
        Alias "alias" => define(Kind::Alias, "alias").with_attribute(A::Family).heading("Alias").repeatable(),
        /// The date of death, whole or partial.
        DeathDate "death_date" =>
            define(Kind::Date, "death date").with_attribute(A::DeathDate).heading("Death date").fhir("deceasedDateTime").mark_weak(),
        /// Whether the patient has died.
        Deceased "deceased" =>
            define(Kind::VitalStatus, "deceased").with_attribute(A::Deceased).heading("Deceased").fhir("deceasedBoolean").mark_weak(),
        /// Whether the source still uses the record. Never evidence.
        Active "active" => define(Kind::Status, "active").fhir("active").mark_weak(),
        /// Further and former names, and the details of the primary one.
        NameEntries "name_entries" => define(Kind::Entries, "other names").with_attribute(A::Family).with_entry_kind(Name),
        /// Further and former addresses, and the details of the primary one.
        AddressEntries "address_entries" => define(Kind::Entries, "other addresses").with_attribute(A::Street).with_entry_kind(Address),
        /// Former phones and emails, and the details of the current ones.
        TelecomEntries "telecom_entries" => define(Kind::Entries, "other contacts").with_attribute(A::Phone).with_entry_kind(Telecom),
        /// Former identifiers, and the details of the current ones. Never evidence.
        IdentifierEntries "identifier_entries" => define(Kind::Entries, "other identifiers").with_entry_kind(Identifier).mark_weak(),
    }
}

define_table! {
    /// One kind of normalized value. A record may hold several values of each.
    Attribute: Field {
        /// Folded words with one space between them: `MARY ANN`.
        Given "given" => Field::Given,
        /// Folded words, or an initial.
        Middle "middle" => Field::Middle,
        /// Folded words. Former family names are further values.
        Family "family" => Field::Family,
        /// `JR`, `SR`, `II`, `III` and so on.
        Suffix "suffix" => Field::Suffix,
        /// `Y` when the given name was a newborn's placeholder, `F` when it was a fetus's.
        Newborn "newborn" => Field::Newborn,
        /// `YYYYMMDD`, `YYYYMM` or `YYYY`, one value for each interpretation of an ambiguous date.
        /// Eight digits and `?` are an impossible date, kept only as a possible typo.
        BirthDate "birth_date" => Field::BirthDate,
        /// `M` or `F`.
        Sex "sex" => Field::Sex,
        /// House number and street with USPS abbreviations, without the unit: `418 LARKSPUR AVE`.
        Street "street" => Field::Street,
        /// The unit without its designator (`2B`), or the folded words of a second address line.
        Unit "unit" => Field::Street2,
        /// Folded words.
        City "city" => Field::City,
        /// A USPS code, or folded words.
        State "state" => Field::State,
        /// Five digits for a ZIP code, else letters and digits without spaces.
        PostalCode "postal_code" => Field::PostalCode,
        /// Digits without a country code or trunk zero.
        Phone "phone" => Field::Phone,
        /// Lower case.
        Email "email" => Field::Email,
        /// Nine digits, or the last four.
        Ssn "ssn" => Field::Ssn,
        /// Letters and digits.
        NationalId "national_id" => Field::NationalId,
        /// `source|VALUE`.
        Mrn "mrn" => Field::Mrn,
        /// `system|VALUE`.
        Identifier "identifier" => Field::Identifiers,
        /// Folded words.
        MothersMaidenName "mothers_maiden_name" => Field::MothersMaidenName,
        /// `1`, `2` and so on.
        BirthOrder "birth_order" => Field::BirthOrder,
        /// `Y` or `N`.
        MultipleBirth "multiple_birth" => Field::MultipleBirth,
        /// In the form of a birth date.
        DeathDate "death_date" => Field::DeathDate,
        /// `Y` or `N`.
        Deceased "deceased" => Field::Deceased,
    }
}
