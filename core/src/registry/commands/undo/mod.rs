//! Reverting an event, also after later ones. An undo adds events; it erases none.
//!
//! Undoing a whole command restores the queue entries that it changed. Only the patients that have changed since
//! are matched again.

mod preconditions;

use self::preconditions::{
    require_no_confirmation, require_no_later_version, require_no_new_member, require_unchanged_copy,
};
use super::{create_receipt, refuse};
use crate::registry::linking::{list_patients, match_patient, moves};
use crate::registry::store::event::{
    EntryNumber, Event, EventNumber, HoldKind, Join, JoinMethod, RecordNumber, Reviewed, Separation, SeparationMethod,
    VersionNumber,
};
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::{EntryBackup, State, Status};
use crate::registry::{Action, Receipt, Registry, ReviewKind};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{Map, Set};

/// One undo in progress.
struct Undo<'a> {
    registry: &'a mut Registry,
    is_batch: bool,
    /// The records whose patients have to be matched again, as a set and in a deterministic order.
    outdated: Set<RecordNumber>,
    outdated_order: Vec<RecordNumber>,
    /// The answered entries to open again, unless the whole command's entries are restored.
    reopened: Vec<Reviewed>,
}

pub(crate) fn is_undoable(state: &State, number: EventNumber, event: &Event) -> bool {
    let is_reversible = match event {
        Event::Joined(join) => join.method != JoinMethod::Undo,
        Event::Separated(separation) => {
            !matches!(separation.method, SeparationMethod::Undo | SeparationMethod::UndoLast)
        }
        Event::Decided { .. } | Event::Accepted | Event::Replaced { .. } => true,
        _ => false,
    };
    let is_erased = |&record: &RecordNumber| state.record(record).status == Status::Erased;
    is_reversible && !state.undone.contains_key(&number) && !list_moved_records(event).iter().any(is_erased)
}

/// The records that a reversible event moved or was decided on.
fn list_moved_records(event: &Event) -> Vec<RecordNumber> {
    match event {
        Event::Joined(join) => join.links.iter().flat_map(|link| [link.left, link.right]).collect(),
        Event::Separated(it) => {
            it.records.iter().copied().chain(it.cut.iter().flat_map(|link| [link.left, link.right])).collect()
        }
        Event::Decided { review, .. } => vec![review.left, review.right],
        &Event::Replaced { record, successor } => vec![record, successor],
        _ => Vec::new(),
    }
}

/// With `as_of`, refuses if event `as_of` or a later one changed a patient that the undo would change.
pub(super) fn undo_event(registry: &mut Registry, number: EventNumber, as_of: Option<EventNumber>) -> Result<Receipt> {
    let state = &registry.state;
    if number >= state.next_event() {
        return Err(Error::new(ErrorKind::NotFound, format!("The audit trail has no event {number}.")));
    }
    if let Some(undo) = state.undone.get(&number) {
        return refuse(format!("Event {number} was already undone, by event {undo}."));
    }
    let event = registry.event(number)?;
    if !is_undoable(state, number, &event) {
        return refuse(format!(
            "Event {number} cannot be undone: it is no link, merge, split, decision, replacement or batch, or its patient was erased."
        ));
    }
    if matches!(event, Event::Joined(Join { method: JoinMethod::Replacement, .. })) {
        return undo_event(registry, number.saturating_sub(1), as_of);
    }
    let (is_batch, transaction) = (matches!(event, Event::Accepted), state.events[number as usize].transaction);
    let command = state.get_transaction_events(transaction);
    let reverted = number..if is_batch { command.end } else { number + 1 };
    let mut records = Vec::new();
    for number in reverted.clone().filter(|&number| state.events[number as usize].action.is_reversible()) {
        records.extend(list_moved_records(&registry.event(number)?));
    }
    if as_of.is_some_and(|as_of| {
        records.iter().any(|&record| state.patient(state.get_patient_number(record)).changed >= as_of)
    }) {
        return refuse(format!("A patient of event {number} has changed since it was shown. Look at it again."));
    }

    let own_events = match event {
        // A rename first adds the record's copy.
        Event::Replaced { .. } if is_rename(registry, number)? => number.saturating_sub(1)..number + 2,
        Event::Replaced { .. } => number..number + 2,
        _ => reverted.clone(),
    };
    let is_own = |number: EventNumber| match state.events[number as usize].action {
        Action::Queued | Action::Withdrawn => true,
        action => own_events.contains(&number) && action != Action::Linked || reverted.contains(&number),
    };
    let is_whole_command = own_events.start == command.start && command.into_iter().all(is_own);
    let backups = if is_whole_command { state.get_entry_backups(transaction).to_vec() } else { Vec::new() };
    let is_outdated = |&record: &RecordNumber| {
        !is_whole_command
            || state.scorer_changed > number
            || state.patient(state.get_patient_number(record)).last_transaction > transaction
    };
    records.extend(backups.iter().flat_map(|backup| [backup.entry.left, backup.entry.right]));
    let outdated = list_patients(state, records.into_iter().filter(is_outdated));
    let outdated_order =
        Vec::from_iter(outdated.into_iter().flat_map(|patient| state.patient(patient).members.iter().copied()));
    let (outdated, undo_number) = (outdated_order.iter().copied().collect(), state.next_event());

    let mut undo = Undo { registry, is_batch, outdated, outdated_order, reopened: Vec::new() };
    let mut receipt = Receipt::from_event(undo_number);
    let (mut subject, mut kept_entries) = (None, Set::default());
    if is_batch {
        undo.registry.emit(&Event::Undone { event: number, records: Vec::new() })?;
        for number in reverted.skip(1).rev() {
            receipt.pairs += u32::from(undo.revert_in_batch(number, &mut kept_entries)?);
        }
    } else {
        subject = Some(undo.revert(number)?);
    }
    if is_whole_command {
        let is_restored = |backup: &&EntryBackup| !kept_entries.contains(&backup.number);
        backups.iter().filter(is_restored).try_for_each(|backup| restore_entry(undo.registry, backup))?;
    } else {
        undo.reopened.iter().try_for_each(|&review| reopen_entry(undo.registry, review))?;
    }
    for patient in list_patients(&undo.registry.state, undo.outdated_order) {
        match_patient(undo.registry, patient)?;
    }
    Ok(match subject {
        Some(record) => create_receipt(registry, record, receipt),
        None => receipt,
    })
}

impl Undo<'_> {
    /// Returns whether the event was reverted. If it is refused, the entry that it answered is added to `kept_entries`.
    fn revert_in_batch(&mut self, number: EventNumber, kept_entries: &mut Set<EntryNumber>) -> Result<bool> {
        if !self.registry.state.events[number as usize].action.is_reversible() {
            return Ok(false);
        }
        let event = self.registry.event(number)?;
        let review = match event {
            Event::Joined(Join { review, .. }) | Event::Separated(Separation { review, .. }) => review,
            Event::Decided { review, .. } => Some(review),
            _ => None,
        };
        if is_undoable(&self.registry.state, number, &event) {
            match self.revert(number) {
                Err(error) if error.kind == ErrorKind::Conflict => {}
                result => return result.map(|_| true),
            }
        }
        kept_entries.extend(review.map(|review| review.entry));
        Ok(false)
    }

    /// Returns a record of the patient that was taken out or rejoined. A refusal comes before any change.
    fn revert(&mut self, number: EventNumber) -> Result<RecordNumber> {
        match self.registry.event(number)? {
            Event::Joined(join) => self.revert_join(number, &join),
            Event::Separated(separation) => self.revert_separation(number, &separation),
            Event::Decided { review, trusted, .. } => {
                require_no_later_version(&self.registry.state, number, Some(review))?;
                self.registry.emit(&Event::Undone { event: number, records: vec![review.left, review.right] })?;
                self.revert_answer(Some(review), trusted)?;
                Ok(review.left)
            }
            Event::Replaced { record, successor } => self.revert_replacement(number, record, successor),
            _ => Err(create_corruption_error()),
        }
    }

    fn revert_join(&mut self, number: EventNumber, join: &Join) -> Result<RecordNumber> {
        let (state, &link) = (&self.registry.state, join.links.first().ok_or_else(create_corruption_error)?);
        let (undone, undo) =
            (Event::Undone { event: number, records: vec![link.left, link.right] }, state.next_event());
        let (from, patient) = (state.get_patient_number(link.left), state.patient(state.get_patient_number(link.left)));
        let kind =
            if self.is_batch && join.method == JoinMethod::Batch { HoldKind::BatchUndone } else { HoldKind::Undone };
        let is_last_change = !self.outdated.contains(&link.left)
            && patient.links.last().is_some_and(|last| last.event == number)
            && patient.merged_away.last() == Some(&join.absorbed)
            && patient.members.ends_with(&join.records);
        let sides = if is_last_change {
            let separation = Separation {
                from,
                to: join.absorbed,
                patient_id: state.patient(join.absorbed).id,
                records: join.records.clone(),
                anchor: patient.anchor,
                cut: vec![link],
                method: SeparationMethod::UndoLast,
                evidence: join.evidence,
                review: None,
                trusted: state.record(link.left).accepted_version,
            };
            self.registry.emit(&undone)?;
            self.registry.emit(&Event::Separated(separation))?;
            [join.absorbed, from]
        } else {
            let Some(side) = find_joined_side(state, number, join) else {
                return refuse(format!("The records that event {number} joined have been separated since."));
            };
            require_no_confirmation(self.registry, number, &side)?;
            self.registry.emit(&undone)?;
            moves::separate(self.registry, &side, Some(join.absorbed), SeparationMethod::Undo, join.evidence, None)?.1
        };
        if self.is_batch {
            // Only the pair itself: all of a large patient's records, for each of its links, would be quadratic.
            self.registry.emit(&Event::Held { left: vec![link.left], right: vec![link.right], kind, cause: undo })?;
        } else {
            moves::hold(self.registry, sides, kind, undo)?;
        }
        self.reopened.extend(join.review);
        let taken_out = if sides[0] == from { sides[1] } else { sides[0] };
        self.registry.state.patient(taken_out).members.first().copied().ok_or_else(create_corruption_error)
    }

    fn revert_separation(&mut self, number: EventNumber, separation: &Separation) -> Result<RecordNumber> {
        let (state, first) = (&self.registry.state, separation.records[0]);
        let (survivor, absorbed) =
            (state.resolve(separation.from).unwrap_or(separation.from), state.get_patient_number(first));
        if survivor == absorbed {
            return refuse(format!("The records that event {number} separated are one patient again."));
        }
        moves::require_no_hold(state, [survivor, absorbed], Some(number))?;
        moves::require_one_master(state, [survivor, absorbed])?;
        require_no_later_version(state, number, separation.review)?;
        let members =
            Set::from_iter([survivor, absorbed].iter().flat_map(|&it| state.patient(it).members.iter().copied()));
        require_no_new_member(state, number, first, &members)?;

        let anchors = [separation.anchor, state.patient(survivor).anchor].into_iter();
        let join = Join {
            survivor,
            absorbed,
            records: state.patient(absorbed).members.clone(),
            anchor: anchors
                .skip(usize::from(survivor != separation.from))
                .find(|it| members.contains(it))
                .unwrap_or(first),
            links: separation
                .cut
                .iter()
                .copied()
                .filter(|it| members.contains(&it.left) && members.contains(&it.right))
                .collect(),
            method: JoinMethod::Undo,
            evidence: separation.evidence,
            review: None,
        };
        self.registry.emit(&Event::Undone { event: number, records: separation.records.clone() })?;
        self.registry.emit(&Event::Joined(join))?;
        if separation.method == SeparationMethod::Overlay {
            // The record is its earlier person again: it gets its ids back, and the other person's id leads nowhere.
            let restored =
                self.registry.state.reanchored.get(&number).into_iter().flatten().map(|&id| (id, Some(first)));
            for (patient, record) in Vec::from_iter(restored.chain([(separation.to, None)])) {
                let state = &self.registry.state;
                if state.patient(survivor).merged_away.contains(&patient) {
                    self.registry.emit(&Event::Anchored { patient, record })?;
                }
            }
        }
        self.revert_answer(separation.review, separation.trusted)?;
        Ok(first)
    }

    fn revert_replacement(
        &mut self,
        number: EventNumber,
        record: RecordNumber,
        successor: RecordNumber,
    ) -> Result<RecordNumber> {
        let state = &self.registry.state;
        if state.record(record).status != Status::ReplacedBy(successor) {
            return refuse(format!("The id that event {number} retired is in use again."));
        }
        if is_rename(self.registry, number)? {
            return self.revert_rename(number, record, successor);
        }
        let join = find_replacement_join(self.registry, number)?;
        let join = join.filter(|join| find_joined_side(state, number + 1, join).is_some());
        self.registry.emit(&Event::Undone { event: number, records: vec![record, successor] })?;
        self.registry.emit(&Event::Reinstated { record })?;
        if let Some(join) = join {
            self.revert_join(number + 1, &join)?;
        }
        Ok(record)
    }

    /// Reinstates `record` and removes `copy`, which the rename stored under the new id. Later links stay.
    fn revert_rename(&mut self, number: EventNumber, record: RecordNumber, copy: RecordNumber) -> Result<RecordNumber> {
        require_unchanged_copy(&self.registry.state, number, record, copy)?;
        for event in [number, number + 1] {
            self.registry.emit(&Event::Undone { event, records: vec![record, copy] })?;
        }
        self.registry.emit(&Event::Reinstated { record })?;
        self.registry.emit(&Event::Removed { record: copy })?;
        Ok(record)
    }

    /// `earlier` is the version that was current before an overlay was decided.
    fn revert_answer(&mut self, review: Option<Reviewed>, earlier: VersionNumber) -> Result<()> {
        if let Some(overlay) = review.filter(|review| review.kind == ReviewKind::Overlay) {
            self.registry.emit(&Event::Trusted { record: overlay.left, version: earlier })?;
        }
        self.reopened.extend(review);
        Ok(())
    }
}

/// The join that the replacement `number` caused, if its records were two patients.
fn find_replacement_join(registry: &Registry, number: EventNumber) -> Result<Option<Join>> {
    let next_event = (number + 1 < registry.state.next_event()).then(|| registry.event(number + 1)).transpose()?;
    Ok(match next_event {
        Some(Event::Joined(join)) if join.method == JoinMethod::Replacement => Some(join),
        _ => None,
    })
}

/// Whether the replacement `number` is a rename, which compares no records and so has no evidence.
fn is_rename(registry: &Registry, number: EventNumber) -> Result<bool> {
    Ok(find_replacement_join(registry, number)?.is_some_and(|join| join.evidence.is_none()))
}

/// The records that came with a join, and those that were later linked to one of them. `None` if they are
/// no longer in one patient with any other record of the join.
fn find_joined_side(state: &State, number: EventNumber, join: &Join) -> Option<Set<RecordNumber>> {
    let (moved, link) = (Set::from_iter(join.records.iter().copied()), join.links.first()?);
    let stationary = if moved.contains(&link.left) { link.right } else { link.left };
    [stationary, join.anchor, state.patient(join.survivor).anchor].into_iter().find_map(|record| {
        let patient = state.patient(state.records.get(record as usize)?.patient);
        let mut linked: Map<RecordNumber, Vec<RecordNumber>> = Map::default();
        for link in patient.links.iter().filter(|link| link.event != number) {
            linked.entry(link.left).or_default().push(link.right);
            linked.entry(link.right).or_default().push(link.left);
        }
        let mut unvisited = Vec::from_iter(patient.members.iter().copied().filter(|record| moved.contains(record)));
        let mut side = Set::default();
        while let Some(record) = unvisited.pop() {
            side.insert(record);
            unvisited.extend(linked.remove(&record).unwrap_or_default());
        }
        (1..patient.members.len()).contains(&side.len()).then_some(side)
    })
}

fn is_duplicate_entry(state: &State, review: Reviewed) -> bool {
    review.kind.is_within_patient()
        && state.find_entry_about(review.left, review.kind).is_some_and(|entry| entry != review.entry)
}

fn reopen_entry(registry: &mut Registry, review: Reviewed) -> Result<()> {
    let Reviewed { entry, left, right, kind, evidence } = review;
    if is_duplicate_entry(&registry.state, review) {
        return Ok(());
    }
    registry.emit(&Event::Queued { entry, left, right, kind, evidence }).map(drop)
}

/// Returns an entry to what it was before the undone command, unless a later command has changed it.
fn restore_entry(registry: &mut Registry, &EntryBackup { transaction, number, entry }: &EntryBackup) -> Result<()> {
    let (state, current) = (&registry.state, registry.state.entry(number));
    let review =
        Reviewed { entry: number, left: entry.left, right: entry.right, kind: entry.kind, evidence: entry.evidence };
    let is_erased = [entry.left, entry.right].iter().any(|&record| state.record(record).status == Status::Erased);
    if current.last_transaction != transaction || is_erased {
        return Ok(());
    }
    if entry.is_open && !is_duplicate_entry(state, review) {
        registry.emit(&Event::Requeued { review, scored: entry.scored })?;
    } else if current.is_open {
        registry.emit(&Event::Closed { entry: number })?;
    }
    Ok(())
}
