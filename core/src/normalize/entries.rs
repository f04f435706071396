//! Fields that supplement others: aliases, stored entries, and whole values beside their parts.

use super::{Emit, Normalizer, Outcome, is_placeholder_name};
use crate::input::entry::Entry;
use crate::input::record::Record;
use crate::schema::attribute::Attribute;
use crate::schema::field::Field;
use crate::text::names::{family_id, given_id};

impl Normalizer {
    /// Whether `field` is a whole name or address that is skipped because its parts, from `get_cell`, are valid.
    pub(crate) fn is_redundant<'a>(&mut self, field: Field, get_cell: impl Fn(Field) -> &'a str) -> bool {
        if !matches!(field, Field::FullName | Field::Address) || !self.rules.is_current() {
            return false;
        }
        let mut is_valid = |part| self.cell(part, get_cell(part), None, &mut |_, _| {}) == Outcome::Valid;
        match field {
            Field::FullName => is_valid(Field::Given) && is_valid(Field::Family),
            Field::Address => is_valid(Field::Street) && (is_valid(Field::PostalCode) || is_valid(Field::City)),
            _ => false,
        }
    }

    /// Normalizes one JSON value of an entries field.
    pub(super) fn normalize_entry(&mut self, field: Field, json: &str, emit: Emit<'_>) -> Outcome {
        let Some(entry) = Entry::from_json(field, json) else { return Outcome::Invalid };
        if let Some(parts) = entry.get_matched_parts() {
            emit_secondary_values(&self.collect_values(parts), emit);
        }
        Outcome::Valid
    }

    pub(super) fn normalize_alias(&mut self, text: &str, emit: Emit<'_>) -> Outcome {
        let mut values = Vec::new();
        let outcome =
            self.value(Field::FullName, text, None, &mut |attribute, text| values.push((attribute, text.to_owned())));
        // A single word is parsed as a family name, but "Peggy" is a given name.
        if matches!(&values[..], [(Attribute::Family, name)] if given_id(name).is_some() && family_id(name).is_none()) {
            let name = values.remove(0).1;
            self.value(Field::Given, &name, None, &mut |attribute, text| values.push((attribute, text.to_owned())));
        }
        if emit_secondary_values(&values, emit) { outcome } else { Outcome::Placeholder }
    }

    fn collect_values(&mut self, parts: &Record) -> Vec<(Attribute, String)> {
        let mut values = Vec::new();
        for (field, text) in parts.iter() {
            if !self.is_redundant(field, |part| parts.get(part).unwrap_or_default()) {
                self.value(field, text, None, &mut |attribute, text| values.push((attribute, text.to_owned())));
            }
        }
        values
    }
}

/// Emits the values of an entry that is not the primary one. Returns false, emitting nothing, for a placeholder name.
fn emit_secondary_values(values: &[(Attribute, String)], emit: Emit<'_>) -> bool {
    let get_first = |attribute| values.iter().find(|value| value.0 == attribute).map_or("", |value| &value.1);
    if is_placeholder_name(get_first(Attribute::Given), get_first(Attribute::Family)) {
        return false;
    }
    // A patient who was once "Baby Girl" is not an unnamed newborn now.
    values.iter().filter(|value| value.0 != Attribute::Newborn).for_each(|(attribute, text)| emit(*attribute, text));
    true
}
