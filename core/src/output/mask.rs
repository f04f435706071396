//! Masking the cells of a review file.

use crate::schema::columns::Role;
use crate::schema::field::{Field, split_values};
use crate::text::mask::mask;

/// A cell's values as one line of a review file. MRNs stay readable there, since reviewers look up charts by them.
pub fn format_review_cell(role: &Role, cell: &str) -> String {
    let is_masked = matches!(*role, Role::Field(field) if field.is_identifier() && field != Field::Mrn);
    let values = split_values(cell).map(str::trim).filter(|value| !value.is_empty());
    values.map(|value| if is_masked { mask(value) } else { value.to_owned() }).collect::<Vec<_>>().join("; ")
}
