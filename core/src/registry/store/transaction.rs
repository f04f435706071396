//! Writing events as transactions, and replaying stored ones.

use std::mem::take;
use std::sync::OnceLock;

use super::apply::Reindex;
use super::event::{Event, EventNumber, ModelOrigin, Word};
use super::log::create_corruption_error;
use crate::registry::{Context, Registry};
use crate::util::error::{Error, ErrorKind, Result};

/// When more than one record in this many changes at once, building a new index is faster than updating the old.
pub(crate) const REINDEX_RATIO: usize = 4;
/// This many index updates are faster than a rebuild at any size.
const MIN_INDEX_UPDATES: usize = 1024;

/// The sizes of the log and state when a transaction began.
pub(crate) struct Savepoint {
    position: usize,
    event_count: EventNumber,
    word_count: usize,
    message_count: usize,
}

impl Registry {
    /// The length of the events in bytes. It only grows.
    pub fn position(&self) -> usize {
        self.log.len()
    }

    /// The events after an earlier [`position`](Self::position), for the host to store.
    pub fn events_since(&self, position: usize) -> &[u8] {
        self.log.bytes().get(position..).unwrap_or_default()
    }

    /// All events in one block, without the values of erased patients.
    pub fn snapshot(&self) -> &[u8] {
        self.log.bytes()
    }

    /// The position of the last erasure, or zero. Bytes that were stored before it hold the erased values
    /// until the host replaces them with a [`snapshot`](Self::snapshot).
    pub fn last_erasure_position(&self) -> usize {
        self.state.last_erasure_position
    }

    /// Applies a snapshot to a new registry, or the events of one or more later commands. On an error nothing changes.
    pub fn apply(&mut self, events: Vec<u8>) -> Result<()> {
        let start = self.position();
        let replayed = match self.log.extend(events) {
            Ok(true) => self.rebuild(),
            Ok(false) => self.replay(start),
            Err(error) => {
                self.log.truncate(start);
                return Err(error);
            }
        };
        replayed.or_else(|error| self.roll_back(start).and(Err(error)))
    }

    /// Discards the commands after an earlier [`position`](Self::position), because the host could not store them.
    pub fn rewind(&mut self, position: usize) -> Result<()> {
        if position >= self.position() {
            return Ok(());
        }
        if !self.log.is_transaction_start(position) {
            let message = format!("position {position} is not the start of a command.");
            return Err(Error::new(ErrorKind::InvalidInput, message).in_field("position"));
        }
        self.roll_back(position)
    }

    fn roll_back(&mut self, position: usize) -> Result<()> {
        self.log.truncate(position);
        self.rebuild()
    }

    fn rebuild(&mut self) -> Result<()> {
        *self = Self { log: take(&mut self.log), ..Self::default() };
        self.replay(0)
    }

    fn replay(&mut self, position: usize) -> Result<()> {
        let mut updates_left = MIN_INDEX_UPDATES + self.state.records.len() / REINDEX_RATIO;
        for mut unread in self.log.list_event_ranges(position) {
            while !unread.is_empty() {
                let (event, next) = self.log.read(unread.clone())?;
                let reindex = self.state.apply(&event, unread.start)?;
                updates_left = updates_left.saturating_sub(usize::from(matches!(reindex, Reindex::Record(_))));
                self.reindex(if updates_left == 0 { Reindex::Everything } else { reindex })?;
                unread.start = next;
            }
        }
        Ok(())
    }

    /// Runs `work` as one transaction, which leaves no trace if it fails or changes nothing.
    pub(crate) fn transact<T>(
        &mut self,
        context: &Context,
        reason: &str,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let savepoint = self.begin(context, reason)?;
        let result = work(self);
        self.finish(&savepoint, result.is_ok())?;
        result
    }

    pub(crate) fn begin(&mut self, context: &Context, reason: &str) -> Result<Savepoint> {
        context.validate(reason)?;
        let savepoint = Savepoint {
            position: self.log.begin(),
            event_count: self.state.next_event(),
            word_count: self.state.words.texts.len(),
            message_count: self.state.messages.len(),
        };
        let position = savepoint.position;
        self.emit(&Event::Began { actor: context.actor.trim(), time: context.time, reason })?;
        if position == 0 {
            // A later release may have another default, which must not change this registry unrecorded.
            self.emit(&Event::ModelSet { model: &self.state.model.model().to_json(), origin: ModelOrigin::Default })?;
        }
        Ok(savepoint)
    }

    pub(crate) fn finish(&mut self, savepoint: &Savepoint, should_commit: bool) -> Result<()> {
        let &Savepoint { position, event_count, word_count, message_count } = savepoint;
        if (self.state.next_event(), self.state.messages.len()) == (event_count, message_count) {
            // Only words were added. Removing those is cheaper than a rollback, which replays everything.
            let words = &mut self.state.words;
            for text in words.texts.drain(word_count..) {
                words.numbers.remove(&text);
            }
            words.fields.truncate(word_count);
            self.state.transactions.pop();
            self.log.truncate(position);
            return Ok(());
        }
        if should_commit {
            return self.log.seal(position).or_else(|error| self.roll_back(position).and(Err(error)));
        }
        self.roll_back(position)
    }

    /// Logs and applies an event. Returns its number, if it is one that the audit trail shows.
    pub(crate) fn emit(&mut self, event: &Event) -> Result<EventNumber> {
        let number = self.state.next_event();
        let position = self.log.push(event)?;
        let reindex = self.state.apply(event, position)?;
        self.reindex(reindex)?;
        Ok(number)
    }

    fn reindex(&mut self, reindex: Reindex) -> Result<()> {
        match reindex {
            Reindex::Record(record) if self.matcher.get().is_some() => {
                let normalized = self.state.is_live(record).then(|| self.normalize_for_matching(record));
                if let Some(matcher) = self.matcher.get_mut() {
                    matcher.update(record, normalized.transpose()?.as_ref());
                }
            }
            Reindex::Everything => self.matcher = OnceLock::new(),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn intern(&mut self, text: &str) -> Result<Word> {
        if let Some(&word) = self.state.words.numbers.get(text) {
            return Ok(word);
        }
        self.emit(&Event::Word(text))?;
        Ok(self.state.words.texts.len() as Word - 1)
    }

    pub(crate) fn event(&self, number: EventNumber) -> Result<Event<'_>> {
        self.log.event(self.state.events.get(number as usize).ok_or_else(create_corruption_error)?.position)
    }
}
