//! Reading the table of a version 1 snapshot.

use crate::input::record::Record;
use crate::normalize::Normalized;
use crate::schema::attribute::Attribute;
use crate::table::{FIRST_EXTRA, Table};

/// Folds non-ASCII values again. Version 1 folded fewer Unicode variants, so a query would not equal them.
pub(super) fn refold_values(table: Table) -> Table {
    if (0..table.width()).all(|column_index| table.column_values(column_index).all(|value| value.text().is_ascii())) {
        return table;
    }
    let mut refolded = Table::new(table.extras().to_vec());
    for row in (0..table.len() as u32).map(|row| table.row(row)) {
        let (mut normalized, mut non_ascii) = (Normalized::default(), Record::default());
        for attribute in Attribute::ALL {
            for text in row.values(attribute).map(|value| value.text()) {
                // An MRN or identifier starts with its system, which is not folded.
                if text.is_ascii() || attribute.is_identifier() {
                    normalized.push(attribute, text);
                } else {
                    non_ascii.push(attribute.field(), text);
                }
            }
        }
        for (column_index, name) in (FIRST_EXTRA..).zip(table.extras()) {
            row.column(column_index).for_each(|value| non_ascii.push_extra(name, value.text()));
        }
        let folded = Normalized::new(&non_ascii, None);
        folded.iter().for_each(|(attribute, text)| normalized.push(attribute, text));
        folded.extras().for_each(|(name, text)| normalized.push_extra(name, text));
        refolded.push(&normalized);
    }
    refolded
}
