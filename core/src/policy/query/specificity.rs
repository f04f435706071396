//! Whether a query holds enough to be searched for.

use super::{MIN_PREFIX_LENGTH, Query};
use crate::schema::attribute::Attribute::{
    BirthDate, Email, Family, Given, Identifier, Mrn, NationalId, Phone, Ssn, Street,
};
use crate::table::{FIRST_EXTRA, Value};

/// The minimum specificity for a search: both names, for example, or a name and a whole birth date.
const MIN_SPECIFICITY: u32 = 4;

/// A shorter phone number may be partly typed.
const MIN_WHOLE_PHONE_DIGITS: usize = 9;

impl Query<'_> {
    /// Whether there is enough to look anyone up by.
    pub fn is_specific(&self) -> bool {
        let row = self.row();
        let get_max = |attribute, rate: &dyn Fn(Value<'_>) -> u32| row.values(attribute).map(rate).max().unwrap_or(0);
        let rate_name = |name: Value<'_>| {
            let is_listed = name.is_whole() && name.census_share().is_some();
            1 + u32::from(name.bytes() >= MIN_PREFIX_LENGTH || is_listed)
        };
        let specificity = get_max(Given, &rate_name)
            + get_max(Family, &rate_name)
            + if self.has_incomplete_date { 1 } else { get_max(BirthDate, &|date| 1 + u32::from(date.bytes() >= 8)) }
            + get_max(Street, &|_| 2)
            + get_max(Ssn, &|ssn| if ssn.is_whole() { MIN_SPECIFICITY } else { 2 })
            + (FIRST_EXTRA..self.record.width()).filter(|&column_index| row.has_column(column_index)).count() as u32;
        specificity >= MIN_SPECIFICITY
            || [Phone, Email, NationalId, Mrn, Identifier].into_iter().any(|attribute| row.has(attribute))
    }

    /// Whether the query singles out a person, so that answering it does not let a caller browse the patients.
    pub fn is_identifying(&self) -> bool {
        let row = self.row();
        let has_contact = row.has(Email)
            || row.values(Street).any(Value::has_space)
            || row.values(Phone).any(|phone| phone.bytes() >= MIN_WHOLE_PHONE_DIGITS);
        (self.has_whole(Given) || self.has_whole(Family)) && (self.has_whole(BirthDate) || has_contact)
            || [Ssn, NationalId, Mrn, Identifier].into_iter().any(|attribute| self.has_whole(attribute))
    }
}
