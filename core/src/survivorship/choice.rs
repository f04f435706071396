//! Choosing the row from which one field, or the address, survives.

use super::{GoldenColumn, Members, Policy, Rule};
use crate::input::frame::{Frame, Role};
use crate::normalize::{Normalizer, Outcome, is_placeholder_name};
use crate::schema::attribute::Attribute;
use crate::schema::field::{Field, Kind};
use crate::util::hash;

/// The ranking criteria that apply to all of a row's values.
#[derive(Clone, Copy)]
pub(super) struct RecordFacts {
    time: i64,
    priority: u32,
    /// Breaks the last tie, so that the order of the rows never does.
    key: u32,
    has_placeholder_name: bool,
}

impl RecordFacts {
    pub fn read(frame: &Frame, row: usize, time: Option<i64>, policy: &Policy, normalizer: &mut Normalizer) -> Self {
        let [source, id] = [Field::Source, Field::Id].map(|field| frame.get_cell(field, row));
        let [given, family] =
            [(Field::Given, Attribute::Given), (Field::Family, Attribute::Family)].map(|(field, expected)| {
                let mut name = String::new();
                normalizer.value(field, frame.get_cell(field, row), None, &mut |attribute, text| {
                    name.extend((attribute == expected).then_some(text))
                });
                name
            });
        Self {
            time: time.unwrap_or(i64::MIN),
            priority: policy.get_priority(source),
            key: hash::combine(hash::hash_bytes(source.as_bytes()), hash::hash_bytes(id.as_bytes())) as u32,
            has_placeholder_name: is_placeholder_name(&given, &family),
        }
    }
}

/// A row's candidate value for one field, or for the address.
#[derive(Clone, Copy, Default)]
struct Candidate {
    /// A bit for each of the unit's columns that holds a usable value.
    usable: u32,
    is_whole: bool,
    length: u16,
    /// A hash of the normalized values.
    value_hash: u32,
    text_hash: u32,
}

impl Candidate {
    fn add(&mut self, index: usize, role: &Role, text: &str, normalizer: &mut Normalizer) {
        // Stored entries survive with their row, but a former address must not outrank a current one.
        if matches!(role, Role::Field(field) if field.kind() == Kind::Entries) {
            self.usable |= 1 << (index % 32);
            return;
        }
        let (mut is_newborn, mut is_whole, mut value_hash) = (false, false, u64::from(self.value_hash));
        let mut add_value = |attribute: Option<Attribute>, text: &str| {
            value_hash = hash::combine(value_hash, hash::hash_bytes(text.as_bytes()));
            is_whole |= attribute.is_none_or(|attribute| is_whole_value(attribute, text));
            is_newborn |= attribute == Some(Attribute::Newborn);
        };
        let outcome = match *role {
            Role::Field(field) => {
                normalizer.cell(field, text, None, &mut |attribute, text| add_value(Some(attribute), text))
            }
            Role::Extra(_) => normalizer.extra(text, &mut |text| add_value(None, text)),
        };
        // "Baby Girl" is a placeholder, but the only name that a newborn has.
        if outcome == Outcome::Valid || is_newborn {
            self.usable |= 1 << (index % 32);
            self.is_whole |= is_whole;
            self.length = self.length.saturating_add(text.trim().chars().count().min(u16::MAX.into()) as u16);
            self.value_hash = value_hash as u32;
            self.text_hash = hash::combine(self.text_hash.into(), hash::hash_bytes(text.as_bytes())) as u32;
        }
    }
}

/// False for an initial, a partial date, the last four of an SSN, what a newborn's name implies, and an address
/// without its street.
fn is_whole_value(attribute: Attribute, text: &str) -> bool {
    match attribute {
        Attribute::Given | Attribute::Middle => text.len() > 1,
        _ if attribute.kind() == Kind::Date => text.len() == 8,
        Attribute::Ssn => text.len() == 9,
        Attribute::Newborn | Attribute::Unit | Attribute::PostalCode => false,
        _ => attribute == Attribute::Suffix || !attribute.field().is_weak(),
    }
}

/// Chooses one row for each patient, from which all of `columns` survive.
pub(super) fn select_survivors(
    frame: &Frame,
    columns: &[usize],
    rule: Rule,
    members: &Members,
    records: &[RecordFacts],
) -> Vec<GoldenColumn> {
    let (mut candidates, mut normalizer) = (vec![Candidate::default(); frame.rows], Normalizer::default());
    for (index, column) in columns.iter().map(|&index| &frame.columns[index]).enumerate() {
        let is_name = matches!(column.role, Role::Field(Field::Given | Field::Family));
        for (row, candidate) in candidates.iter_mut().enumerate() {
            let text = column.cells.get(row);
            if !(text.is_empty() || is_name && records[row].has_placeholder_name) {
                candidate.add(index, &column.role, text, &mut normalizer);
            }
        }
    }

    let mut value_hashes = Vec::new();
    let winners = members.iter().map(|rows| {
        let usable = || rows.iter().copied().filter(|&row| candidates[row as usize].usable != 0);
        value_hashes.clear();
        value_hashes.extend(usable().map(|row| candidates[row as usize].value_hash));
        value_hashes.sort_unstable();
        usable().max_by_key(|&row| {
            let (candidate, record) = (candidates[row as usize], records[row as usize]);
            let votes = value_hashes.partition_point(|&other| other <= candidate.value_hash)
                - value_hashes.partition_point(|&other| other < candidate.value_hash);
            let first = match rule {
                Rule::MostRecent => record.time,
                Rule::SourcePriority => record.priority.into(),
                Rule::Longest => candidate.length.into(),
            };
            (
                candidate.is_whole,
                first,
                record.time,
                record.priority,
                votes,
                candidate.length,
                candidate.text_hash,
                record.key,
            )
        })
    });
    let winners: Vec<_> = winners.collect();
    let column = |(index, &column): (usize, &usize)| {
        let is_usable = |row: &u32| candidates[*row as usize].usable & 1 << (index % 32) != 0;
        GoldenColumn { column, rows: winners.iter().map(|winner| winner.filter(is_usable)).collect() }
    };
    columns.iter().enumerate().map(column).collect()
}
