//! A master patient index as a state machine.
//!
//! A command goes in with its actor and time, events come out, and the events alone rebuild the same
//! state. The host stores them; this module only hands out and takes back bytes.
//!
//! ```
//! use samepatient::registry::{Command, Context, Outcome, Registry};
//!
//! let record = |id: &str, given: &str| {
//!     let record = serde_json::json!({
//!         "source": "clinic", "id": id, "given": given, "family": "Okonkwo", "birth_date": "1984-03-11",
//!         "phone": "617-555-0143", "ssn": "529-41-7736",
//!     });
//!     Command::Feed { record: serde_json::from_value(record).unwrap(), date_order: None }
//! };
//! let context = Context { actor: "front desk".into(), time: 1_790_000_000_000 };
//!
//! let mut registry = Registry::default();
//! registry.execute(&context, record("1", "Katherine"))?;
//! let receipt = registry.execute(&context, record("2", "Kathy"))?;
//! assert_eq!(receipt.outcome, Outcome::Queued);
//!
//! registry.execute(&context, Command::AcceptCertain { entries: None, reason: String::new() })?;
//! let mut reopened = Registry::default();
//! reopened.apply(registry.snapshot().to_vec())?;
//! assert_eq!(reopened.figures(context.time).patients, 1);
//! # Ok::<(), samepatient::Error>(())
//! ```

mod commands;
pub mod console;
mod linking;
mod queries;
mod store;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use commands::load::{DEFAULT_MAX_CHANGE, LoadOptions, LoadReport, LoadSummary, LoadedRow, RowStatus};
pub use commands::settings::{Settings, SettingsChange};
pub use commands::steward::Decision;
pub use commands::{Command, Context, Outcome, Receipt};
pub use queries::*;
pub use store::ids::Key;
pub use store::log::FORMAT_VERSION;

use self::linking::batch::Batch;
use self::linking::matcher::Matcher;
use self::store::log::Log;
use self::store::state::State;
use crate::score::Scorer;

/// Source records, the patients that they link to, the review queue and the audit trail.
#[derive(Default)]
pub struct Registry {
    log: Log,
    state: State,
    /// Built on first use: reading history, or reloading an unchanged file, matches nothing.
    matcher: OnceLock<Matcher>,
    identifier_index: IdentifierIndex,
    /// Set while a load links its records.
    batch: Option<Arc<Batch>>,
}

impl Registry {
    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// The model in force.
    pub fn scorer(&self) -> &Scorer {
        &self.state.scorer
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Registry({} patients, {} events)", self.state.live_patients, self.state.events.len())
    }
}
