//! Stated limits, all far above real use.

/// The longest value that is read, in bytes. A longer one is invalid: it is counted and its row survives.
pub const MAX_VALUE_BYTES: usize = 1024;

/// The maximum number of values in one field. A single record with more is refused; in a table the cell is invalid.
pub const MAX_VALUES_IN_FIELD: usize = 64;

/// The maximum number of columns that may be named in `extra`.
pub const MAX_EXTRA_COLUMNS: usize = 12;

/// The maximum text length in a single record, in bytes.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// The maximum number of rows in one table. WebAssembly addresses only 4 GB.
pub const MAX_ROWS: usize = if cfg!(target_family = "wasm") { 2_000_000 } else { 1_000_000_000 };

/// The longest source name or record id in a registry, in bytes.
pub const MAX_KEY_BYTES: usize = 1024;

/// The longest actor's name or reason in a registry's audit trail, in bytes.
pub const MAX_NOTE_BYTES: usize = 16 << 10;
