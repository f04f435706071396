//! The blocking keys of single records under a scorer's model.

use super::Scorer;
use crate::blocking::BlockingKey;
use crate::input::record::Record;
use crate::normalize::DateOrder;
use crate::table::Row;

impl Scorer {
    /// A record's keys in each of the model's passes.
    pub fn blocking_keys(&self, record: &Record, date_order: Option<DateOrder>) -> Vec<BlockingKey> {
        let table = self.build_table(&[record], date_order);
        let mut found = Vec::new();
        for (keys, pass) in self.passes().iter().zip(&self.model().blocking.passes) {
            found.extend(
                keys.format_keys(table.row(0)).into_iter().map(|key| BlockingKey { pass: pass.name.clone(), key }),
            );
        }
        found
    }

    pub(crate) fn first_shared_pass(&self, left: Row<'_>, right: Row<'_>) -> Option<&str> {
        let mut keys = Vec::new();
        let found = self.passes().iter().position(|pass| {
            keys.clear();
            pass.append_keys(left, &mut keys);
            let own = keys.len();
            pass.append_keys(right, &mut keys);
            keys[..own].iter().any(|key| keys[own..].contains(key))
        })?;
        Some(&self.model().blocking.passes[found].name)
    }
}
