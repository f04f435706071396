//! One record after normalizing.

use std::fmt;

use super::contact::is_well_formed_email;
use super::placeholder::is_placeholder_pair;
use super::{DateOrder, Normalizer, to_iso_date};
use crate::input::fragments::{DATE_PARTS, join_date_parts};
use crate::input::record::Record;
use crate::schema::attribute::Attribute;
use crate::schema::field::{Field, Kind, split_values};
use crate::util::limits::MAX_VALUES_IN_FIELD;

/// A record's normalized values, each once. It is a type of its own so that raw text cannot reach a comparison.
#[derive(Clone, Default)]
pub struct Normalized {
    text: String,
    /// In the order of their attributes, each with its range in `text`.
    values: Vec<(Attribute, u32, u32)>,
    extras: Vec<(String, String)>,
}

impl Normalized {
    /// Normalizes a record. Without an `order`, an ambiguous birth date keeps both interpretations.
    pub fn new(record: &Record, order: Option<DateOrder>) -> Self {
        Self::build(record, order, Normalizer { folded: String::with_capacity(64), ..Normalizer::default() })
    }

    pub(super) fn build(record: &Record, order: Option<DateOrder>, mut normalizer: Normalizer) -> Self {
        let mut normalized =
            Self { text: String::with_capacity(160), values: Vec::with_capacity(20), extras: Vec::new() };
        let source = record.get(Field::Source).unwrap_or_default().trim();
        let mut emit = |attribute, text: &str| match attribute {
            Attribute::Mrn => normalized.push(attribute, &[source, text].join("|")),
            _ => normalized.push(attribute, text),
        };
        for (field, cell) in record.iter() {
            if field == Field::BirthYear {
                let parts = DATE_PARTS.map(|part| record.get(part).unwrap_or_default());
                normalizer.value(Field::BirthDate, &join_date_parts(parts), order, &mut emit);
            } else if !normalizer.is_redundant(field, |part| record.get(part).unwrap_or_default()) {
                normalizer.cell(field, cell, order, &mut emit);
            }
        }
        for (name, cell) in record.extras() {
            for text in split_values(cell).take(MAX_VALUES_IN_FIELD) {
                normalizer.extra(text, &mut |text| normalized.push_extra(name, text));
            }
        }
        let first = |attribute| normalized.values(attribute).next().unwrap_or_default();
        if is_placeholder_pair(first(Attribute::Given), first(Attribute::Family), normalizer.rules) {
            normalized.values.retain(|value| !matches!(value.0, Attribute::Given | Attribute::Family));
        }
        normalized
    }

    /// Every value, in the order of the attributes.
    pub fn iter(&self) -> impl Iterator<Item = (Attribute, &str)> {
        self.values.iter().map(|&(attribute, start, end)| (attribute, &self.text[start as usize..end as usize]))
    }

    /// The values of one attribute.
    pub fn values(&self, attribute: Attribute) -> impl Iterator<Item = &str> {
        let values = self.values.iter().filter(move |value| value.0 == attribute);
        values.map(|&(_, start, end)| &self.text[start as usize..end as usize])
    }

    /// Each value of each extra column, with the column's name.
    pub fn extras(&self) -> impl Iterator<Item = (&str, &str)> {
        self.extras.iter().map(|(name, text)| (name.as_str(), text.as_str()))
    }

    /// Adds a value that is already normalized.
    pub fn push(&mut self, attribute: Attribute, text: &str) {
        if self.values(attribute).all(|known| known != text) {
            let start = self.text.len() as u32;
            self.text.push_str(text);
            let index = self.values.partition_point(|value| value.0 <= attribute);
            self.values.insert(index, (attribute, start, self.text.len() as u32));
        }
    }

    /// Adds an extra column's value that is already normalized.
    pub fn push_extra(&mut self, name: &str, text: &str) {
        if self.extras().all(|known| known != (name, text)) {
            self.extras.push((name.into(), text.into()));
        }
    }

    /// The valid values as a record, with dates in ISO form and the unit as `street2`.
    pub fn to_record(&self) -> Record {
        let mut record = Record::default();
        for (attribute, text) in self.iter() {
            match attribute {
                _ if attribute.kind() == Kind::Date => {
                    record.push(attribute.field(), &to_iso_date(text).unwrap_or_default())
                }
                Attribute::Email if !is_well_formed_email(text) => {}
                // As input, "F" means false.
                Attribute::Newborn if text == "F" => record.push(Field::Newborn, "FETUS"),
                Attribute::Mrn => {
                    let (source, mrn) = text.rsplit_once('|').unwrap_or(("", text));
                    record.set(Field::Source, source);
                    record.push(Field::Mrn, mrn);
                }
                _ => record.push(attribute.field(), text),
            }
        }
        self.extras().for_each(|(name, text)| record.push_extra(name, text));
        record
    }
}

impl PartialEq for Normalized {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter()) && self.extras == other.extras
    }
}

impl Eq for Normalized {}

impl fmt::Debug for Normalized {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.iter().map(|value| value.0.name()).collect();
        write!(formatter, "Normalized[{}]", names.join(", "))
    }
}

/// The record as it is compared, with its key and time of change kept.
///
/// ```
/// use samepatient::{Field, Record, normalize};
///
/// let record = Record::from_iter([(Field::Family, "Muñoz"), (Field::Ssn, "999-99-9999")]);
/// assert_eq!(normalize(&record, None), Record::from_iter([(Field::Family, "MUNOZ")]));
/// ```
pub fn normalize(record: &Record, order: Option<DateOrder>) -> Record {
    let mut normalized =
        Normalized::build(record, order, Normalizer { omits_variants: true, ..Normalizer::default() }).to_record();
    for field in Field::ALL.into_iter().filter(|field| field.kind() == Kind::Metadata) {
        normalized.set(field, record.get(field).unwrap_or_default());
    }
    normalized
}
