//! Every row's key codes, computed once for all passes.

use std::sync::Arc;

use super::Keys;
use super::keys::{Part, encode_value};
use crate::table::Table;
use crate::util::parallel;

/// The row has no code.
pub(super) const NO_CODE: u32 = u32::MAX;
/// The row has several values, or a code that equals one of these markers, so the table must be read.
pub(super) const READ_TABLE: u32 = u32::MAX - 1;

/// One code for each row, or `None` if no row has a value. The last pass that needs a column frees it.
type CodeColumn = Option<Arc<Vec<u32>>>;

/// The codes of one pass.
pub(super) struct Codes {
    pub parts: Vec<CodeColumn>,
    pub splits: Vec<CodeColumn>,
}

/// Returns the codes of each of `passes`.
pub(super) fn compute_codes(table: &Table, passes: &[Keys]) -> Vec<Codes> {
    let mut parts: Vec<Part> = Vec::new();
    for &part in passes.iter().flat_map(|keys| keys.parts.iter().chain(&keys.splits)) {
        if table.uses(part.0) && !parts.contains(&part) {
            parts.push(part);
        }
    }
    let codes_by_id = parallel::map(parts.clone(), |(column_index, form)| {
        let codes = table.column_values(column_index).map(|value| encode_value(value, form));
        (column_index, codes.map(|code| code.map_or(NO_CODE, |code| code.min(READ_TABLE))).collect())
    });
    let columns: Vec<_> = table.map_ids(codes_by_id, NO_CODE, READ_TABLE).into_iter().map(Arc::new).collect();
    let get_column = |part: &Part| Some(Arc::clone(&columns[parts.iter().position(|known| known == part)?]));
    let get_columns = |parts: &[Part]| parts.iter().map(get_column).collect();
    passes.iter().map(|keys| Codes { parts: get_columns(&keys.parts), splits: get_columns(&keys.splits) }).collect()
}
