//! The commands that change a registry, and their receipts.

mod erase;
mod feed;
pub(super) mod load;
pub(super) mod settings;
pub(super) mod steward;
pub(super) mod undo;
mod versions;

use serde::{Deserialize, Serialize};

use self::steward::Decision;
use crate::input::record::Record;
use crate::normalize::DateOrder;
use crate::registry::store::event::{Event, EventNumber, ModelOrigin, RecordNumber};
use crate::registry::{Key, Registry, SettingsChange};
use crate::score::Scorer;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::MAX_NOTE_BYTES;

/// Who gives a command, and when.
#[derive(Clone, Debug, Deserialize)]
pub struct Context {
    /// The person or system that the audit trail names.
    pub actor: String,
    /// Milliseconds since 1970 began, in UTC.
    pub time: i64,
}

/// One transaction's worth of work. Loading a table is [`Registry::load`].
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[expect(missing_docs, reason = "each variant's text covers its fields")]
pub enum Command {
    /// Stores a new record or version and matches it. It needs a `source`, and an `id` or else an `mrn`.
    #[serde(skip)]
    Feed { record: Record, date_order: Option<DateOrder> },
    /// Gives a record an id that its source has not used. The patient keeps its id, and the old id counts as replaced.
    Rename { key: Key, new_id: String, reason: String },
    /// Destroys every stored value of a patient. It cannot be undone.
    ErasePatient { patient_id: String, reason: String },
    /// Makes an id "not found". Its history stays.
    Remove { key: Key, reason: String },
    /// Retires a source's id in favour of another of its ids, and merges their patients.
    Replace { key: Key, successor: String, reason: String },
    /// Answers queue entries: all of them, or none if one is refused. With `skip_settled`, an answer that already
    /// holds is passed over, so that a file of decisions can be sent again with more filled in.
    Decide { decisions: Vec<Decision>, skip_settled: bool, reason: String },
    /// Joins two patients. With the `revisions` that were shown, a patient that has changed since is refused.
    Merge { patients: [String; 2], revisions: Option<[u32; 2]>, reason: String },
    /// Takes records out of their patient, and holds them apart from the rest. The id stays with its anchor record.
    /// With the `revision` that was shown, a patient that has changed since is refused.
    Split { records: Vec<Key>, revision: Option<u32>, reason: String },
    /// Reverts a link, merge, split, decision, replacement or accepted batch. With `as_of`, the number of events
    /// when it was shown, it is refused if one of its patients has changed since.
    Undo { event: u32, as_of: Option<u32>, reason: String },
    /// Links every `certain` pair in the queue, as one batch. With `entries`, pairs of an entry and the revision
    /// that was shown, only those that are unchanged.
    AcceptCertain { entries: Option<Vec<(u32, u32)>>, reason: String },
    /// Changes settings.
    Configure { change: SettingsChange, reason: String },
    /// Changes the model and rescores the queue.
    #[serde(skip)]
    SetModel { model: Scorer, reason: String },
}

/// What became of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "CommandOutcome"))]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The fed record is a new patient, and looks like nobody else.
    Created,
    /// The fed record joined a patient.
    Linked,
    /// The fed record is stored, and something about it waits for review.
    Queued,
    /// The fed record is a new version that changed no link.
    Updated,
    /// There was nothing to do, and nothing was recorded.
    Unchanged,
    /// The fed record has an earlier `updated_at` than the stored version, and was not stored.
    Stale,
    /// Any other command was carried out.
    Done,
}

/// The answer to a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Receipt {
    /// What became of it.
    pub outcome: Outcome,
    /// The patient that the command was about, as it is now called. After a split, that of the named records.
    pub patient_id: Option<String>,
    /// After a split, the patient of the other records.
    pub other_patient_id: Option<String>,
    /// Whether a fed record was new, or had been removed.
    pub created: bool,
    /// That patient's open queue entries.
    pub reviews: Vec<u32>,
    /// The number that `undo` takes and that the audit trail shows.
    pub event: Option<u32>,
    /// How many pairs were decided or accepted.
    pub pairs: u32,
}

impl Receipt {
    pub(crate) fn unchanged() -> Self {
        Self {
            outcome: Outcome::Unchanged,
            patient_id: None,
            other_patient_id: None,
            created: false,
            reviews: Vec::new(),
            event: None,
            pairs: 0,
        }
    }

    pub(crate) fn from_event(event: EventNumber) -> Self {
        Self { outcome: Outcome::Done, event: Some(event), ..Self::unchanged() }
    }
}

impl Context {
    pub(crate) fn validate(&self, reason: &str) -> Result<()> {
        require_text(&self.actor, "actor", "Name the actor: the audit trail records who gave each command.")?;
        if self.actor.len().max(reason.len()) > MAX_NOTE_BYTES {
            let message = format!("An actor's name or a reason may be at most {MAX_NOTE_BYTES} bytes long.");
            return Err(Error::new(ErrorKind::LimitExceeded, message));
        }
        Ok(())
    }
}

pub(crate) fn require_text(text: &str, field: &str, message: &str) -> Result<()> {
    if text.trim().is_empty() { Err(Error::new(ErrorKind::InvalidInput, message).in_field(field)) } else { Ok(()) }
}

pub(crate) fn refuse<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(ErrorKind::Conflict, message))
}

/// A refusal that undoing `event` would lift. The error's `row` is that event's number.
pub(crate) fn refuse_for_event<T>(event: EventNumber, cause: &str) -> Result<T> {
    Err(Error::new(ErrorKind::Conflict, format!("{cause} Undo event {event} first."))
        .in_field("event")
        .at_row(event as usize))
}

impl Command {
    fn validate_reason(&self) -> Result<&str> {
        match self {
            Self::Feed { .. } => Ok(""),
            Self::Merge { reason, .. } | Self::Split { reason, .. } | Self::ErasePatient { reason, .. } => {
                require_text(
                    reason,
                    "reason",
                    "Give a reason: the audit trail keeps one for each merge, split and erasure.",
                )?;
                Ok(reason)
            }
            Self::Remove { reason, .. }
            | Self::Replace { reason, .. }
            | Self::Rename { reason, .. }
            | Self::Decide { reason, .. }
            | Self::Undo { reason, .. }
            | Self::AcceptCertain { reason, .. }
            | Self::Configure { reason, .. }
            | Self::SetModel { reason, .. } => Ok(reason),
        }
    }
}

impl Registry {
    /// Executes a command as one transaction. Store [`events_since`](Self::events_since) the position before it.
    pub fn execute(&mut self, context: &Context, command: Command) -> Result<Receipt> {
        let reason = command.validate_reason()?.to_owned();
        match command {
            Command::ErasePatient { patient_id, .. } => erase::erase_patient(self, context, &patient_id, &reason),
            _ => self.transact(context, &reason, |registry| dispatch(registry, command)),
        }
    }

    /// Executes the commands of one message as one transaction. Returns `None`, and does nothing, if a message with
    /// this `digest` was executed before.
    pub fn execute_once(
        &mut self,
        context: &Context,
        digest: u128,
        commands: Vec<Command>,
    ) -> Result<Option<Vec<Receipt>>> {
        if self.has_message(digest) {
            return Ok(None);
        }
        let reasons = commands.iter().map(Command::validate_reason).collect::<Result<Vec<_>>>()?;
        let reason = reasons.into_iter().find(|reason| !reason.is_empty()).unwrap_or_default().to_owned();
        self.transact(context, &reason, |registry| {
            let receipts = commands.into_iter().map(|command| dispatch(registry, command)).collect::<Result<_>>()?;
            registry.emit(&Event::Received(digest))?;
            Ok(Some(receipts))
        })
    }

    /// Whether [`execute_once`](Self::execute_once) has executed a message with this digest.
    pub fn has_message(&self, digest: u128) -> bool {
        self.state.messages.contains(&digest)
    }
}

fn dispatch(registry: &mut Registry, command: Command) -> Result<Receipt> {
    match command {
        Command::Feed { record, date_order } => feed::feed_record(registry, record, date_order),
        Command::Remove { key, .. } => feed::remove_record(registry, &key),
        Command::Replace { key, successor, .. } => feed::replace_record(registry, &key, successor),
        Command::Rename { key, new_id, .. } => feed::rename_record(registry, &key, &new_id),
        Command::Decide { decisions, skip_settled, .. } => steward::decide_entries(registry, &decisions, skip_settled),
        Command::Merge { patients, revisions, .. } => steward::merge_patients(registry, &patients, revisions),
        Command::Split { records, revision, .. } => steward::split_patient(registry, &records, revision),
        Command::AcceptCertain { entries, .. } => steward::accept_certain(registry, entries),
        Command::Undo { event, as_of, .. } => undo::undo_event(registry, event, as_of),
        Command::Configure { change, .. } => settings::configure(registry, change),
        Command::SetModel { model, .. } => settings::set_model(registry, &model, ModelOrigin::Chosen),
        Command::ErasePatient { .. } => {
            Err(Error::new(ErrorKind::InvalidInput, "An erasure must be a transaction of its own."))
        }
    }
}

/// Completes a receipt with a record's patient.
fn create_receipt(registry: &Registry, record: RecordNumber, receipt: Receipt) -> Receipt {
    let patient = registry.state.get_patient_number(record);
    Receipt { patient_id: Some(registry.state.patient_id(patient)), reviews: registry.open_entries(patient), ..receipt }
}
