//! The only code that changes the state. Live commands and replay both come through here.
//!
//! Stored events are input: every number in them is checked before it is used.

use std::mem::take;

use crate::model::Model;
use crate::registry::store::event::{
    Content, EntryNumber, Event, EventNumber, Join, JoinMethod, Link, PatientNumber, RecordNumber, Reviewed,
    Separation, SeparationMethod, VersionNumber, Word,
};
use crate::registry::store::evidence::decode_conflicts;
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::{
    Audited, END, Entry, EntryBackup, Hold, PatientState, RecordState, Score, State, Status, Transaction, Version,
    hash_actor, key_hash,
};
use crate::registry::{Action, ReviewKind};
use crate::schema::field::Field;
use crate::score::Scorer;
use crate::util::error::Result;
use crate::util::hash::Set;

/// Capacity is reserved for at most this many records, since a stored count may be forged.
const MAX_RESERVED: usize = 1 << 21;

/// What an event means for the matcher's index.
pub(crate) enum Reindex {
    Nothing,
    Record(RecordNumber),
    Everything,
}

fn require(condition: bool) -> Result<()> {
    condition.then_some(()).ok_or_else(create_corruption_error)
}

impl State {
    /// Applies the event that the log holds at `position`.
    pub fn apply(&mut self, event: &Event, position: usize) -> Result<Reindex> {
        let number = self.next_event();
        if let Some(action) = Action::from_event(event) {
            let transaction = self.transactions.len().checked_sub(1).ok_or_else(create_corruption_error)? as u32;
            self.events.push(Audited { position, transaction, action });
        }
        match *event {
            Event::Began { actor, time, .. } => {
                self.transactions.push(Transaction { position, time, actor: hash_actor(actor), first_event: number });
            }
            Event::Word(text) => {
                self.words.numbers.insert(text.to_owned(), self.words.texts.len() as Word);
                self.words.fields.push(Field::from_name(text));
                self.words.texts.push(text.to_owned());
            }
            Event::Scored { weight, grade, conflicts, .. } => {
                self.evidence.push(Score { position, weight, grade, conflicts: decode_conflicts(conflicts) });
            }
            Event::Configured(settings) => {
                self.settings = serde_json::from_str(settings).map_err(|_| create_corruption_error())?;
                return self.update_scorer(number);
            }
            Event::ModelSet { model, origin } => {
                self.model = Scorer::new(Model::from_json(model)?)?;
                self.model_origin = origin;
                return self.update_scorer(number);
            }
            Event::Loaded { new, .. } if self.records.is_empty() => {
                self.first_load = Some(self.get_current_transaction());
                self.patient_ids.reserve(MAX_RESERVED.min(new as usize));
                self.record_keys.reserve(MAX_RESERVED.min(new as usize), |_| 0);
            }
            Event::Loaded { .. } | Event::Accepted => {}
            Event::Added { source, id, patient_id, content } => return self.add(source, id, patient_id, content),
            Event::Revised { record, content, trusted } => {
                self.append_to_histories(&[record])?;
                require(self.record(record).status != Status::Erased)?;
                self.add_version(record, content, !trusted);
                self.set_status(record, Status::Live);
                let state = &mut self.records[record as usize];
                state.accepted_version = if trusted { state.latest } else { state.accepted_version };
                return Ok(Reindex::Record(record));
            }
            Event::Trusted { record, version } => {
                require(self.versions.get(version as usize).is_some_and(|version| version.record == record))?;
                let latest = self.record(record).latest;
                if version != latest {
                    self.versions[latest as usize].parent = version;
                }
                self.records[record as usize].accepted_version = version;
                self.update_member_count(self.get_patient_number(record), 0);
                return Ok(Reindex::Record(record));
            }
            Event::Removed { record } => return self.change_status(record, record, Status::Removed),
            Event::Replaced { record, successor } => {
                return self.change_status(record, successor, Status::ReplacedBy(successor));
            }
            Event::Reinstated { record } => return self.change_status(record, record, Status::Live),
            Event::Joined(ref join) => self.join(join)?,
            Event::Separated(ref separation) => self.separate(separation)?,
            Event::Held { ref left, ref right, kind, cause } => {
                for (records, is_left) in [(left, true), (right, false)] {
                    for &record in records {
                        require((record as usize) < self.records.len())?;
                        self.held.entry(record).or_default().push((self.holds.len() as u32, is_left));
                    }
                }
                self.holds.push(Hold { left: left.clone(), right: right.clone(), kind, cause });
            }
            Event::Queued { entry, left, right, kind, evidence } => {
                self.append_to_histories(&[left, right])?;
                self.open(Reviewed { entry, left, right, kind, evidence }, number)?;
            }
            Event::Requeued { review, scored } => {
                require((review.left.max(review.right) as usize) < self.records.len() && scored < number)?;
                self.open(review, scored)?;
            }
            Event::Closed { entry } => self.close(entry)?,
            Event::Withdrawn { entry } => {
                self.close(entry)?;
                self.append_to_histories(&[self.entry(entry).left, self.entry(entry).right])?;
            }
            Event::Decided { review, same, .. } => {
                self.answer(Some(review))?;
                if same && review.kind == ReviewKind::DoubtedLink {
                    self.confirmed.entry(review.left).or_default().push(number);
                    self.update_member_count(self.get_patient_number(review.left), 0);
                }
            }
            Event::Undone { event, ref records } => {
                require(event < number)?;
                self.append_to_histories(records)?;
                self.undone.insert(event, number);
            }
            Event::Anchored { patient, record } => self.set_anchor(patient, record)?,
            Event::Adopted { patient, id } => {
                require(
                    (patient as usize) < self.patients.len() && self.adopted_ids.insert(patient, id.into()).is_none(),
                )?;
                require(self.adopted_patients.insert(id.into(), patient).is_none())?;
            }
            Event::Received(digest) => _ = self.messages.insert(digest),
            Event::Redacted(_) => self.last_erasure_position = position,
            Event::Erased { patient, ref versions } => return self.erase(patient, versions),
            Event::ScoredV1 { .. } => return Err(create_corruption_error()),
        }
        Ok(Reindex::Nothing)
    }

    fn update_scorer(&mut self, event: EventNumber) -> Result<Reindex> {
        let scorer = self.settings.scorer(&self.model)?;
        if scorer.fingerprint() == self.scorer.fingerprint() {
            return Ok(Reindex::Nothing);
        }
        (self.scorer, self.scorer_changed) = (scorer, event);
        Ok(Reindex::Everything)
    }

    fn get_current_event(&self) -> EventNumber {
        self.next_event() - 1
    }

    fn get_current_transaction(&self) -> u32 {
        self.transactions.len() as u32 - 1
    }

    /// Checks that the records exist, and adds this event to their histories.
    fn append_to_histories(&mut self, records: &[RecordNumber]) -> Result<()> {
        let event = self.get_current_event();
        for &record in records {
            let last = &mut self.records.get_mut(record as usize).ok_or_else(create_corruption_error)?.last_mention;
            self.mentions.push((event, *last));
            *last = self.mentions.len() as u32 - 1;
        }
        Ok(())
    }

    fn add(&mut self, source: Word, id: &str, patient_id: u64, content: Content) -> Result<Reindex> {
        let record = self.records.len() as RecordNumber;
        let key_hash = key_hash(self.word(source), id);
        let patient = self.add_patient(patient_id, record)?;
        self.patients[patient as usize].members = vec![record];
        self.patients[patient as usize].first_member = record;
        self.records.push(RecordState {
            source,
            id: id.into(),
            key_hash,
            status: Status::Removed,
            patient,
            added: self.get_current_transaction(),
            latest: END,
            accepted_version: self.versions.len() as u32,
            last_mention: END,
            is_linked_by_score: false,
        });
        self.record_keys.insert_unique(key_hash, record, |&other| self.records[other as usize].key_hash);
        self.add_version(record, content, false);
        self.change_status(record, record, Status::Live)
    }

    fn add_patient(&mut self, id: u64, anchor: RecordNumber) -> Result<PatientNumber> {
        let patient = self.patients.len() as PatientNumber;
        require(self.patient_ids.insert(id, patient).is_none())?;
        self.patients.push(PatientState {
            id,
            created: self.get_current_transaction(),
            anchor,
            members: Vec::new(),
            first_member: END,
            live_members: 0,
            links: Vec::new(),
            merged_away: Vec::new(),
            open_entries: Vec::new(),
            changed: self.get_current_event(),
            last_transaction: self.get_current_transaction(),
        });
        Ok(patient)
    }

    fn add_version(&mut self, record: RecordNumber, content: Content, is_overlay: bool) {
        let (event, number, values_hash) =
            (self.get_current_event(), self.versions.len() as VersionNumber, self.hash_values(content));
        let state = &mut self.records[record as usize];
        let parent = if state.latest == END { END } else { state.accepted_version };
        let updated = self.versions.get(parent as usize).filter(|_| !is_overlay);
        let baseline = updated.map_or(number, |updated| updated.baseline);
        let run_start =
            updated.filter(|updated| updated.values_hash == values_hash).map_or(number, |updated| updated.run_start);
        self.versions.push(Version {
            record,
            event,
            previous: state.latest,
            parent,
            baseline,
            run_start,
            values_hash,
            is_erased: false,
        });
        state.latest = number;
        if content.day_first.is_some() {
            self.sources.entry(state.source).or_default().day_first = content.day_first;
        }
    }

    fn change_status(&mut self, record: RecordNumber, other: RecordNumber, status: Status) -> Result<Reindex> {
        self.append_to_histories(&[record, other][..1 + usize::from(other != record)])?;
        require(self.record(record).status != Status::Erased)?;
        self.set_status(record, status);
        Ok(Reindex::Record(record))
    }

    fn set_status(&mut self, record: RecordNumber, status: Status) {
        let gained = i32::from(status == Status::Live) - i32::from(self.is_live(record));
        let state = &mut self.records[record as usize];
        state.status = status;
        let source = self.sources.entry(state.source).or_default();
        source.live_records = source.live_records.wrapping_add_signed(gained);
        self.update_member_count(self.get_patient_number(record), gained);
    }

    fn update_member_count(&mut self, patient: PatientNumber, gained: i32) {
        let (event, transaction) = (self.get_current_event(), self.get_current_transaction());
        let patient = &mut self.patients[patient as usize];
        self.live_patients -= u32::from(patient.live_members > 0);
        patient.live_members = patient.live_members.wrapping_add_signed(gained);
        self.live_patients += u32::from(patient.live_members > 0);
        (patient.changed, patient.last_transaction) = (event, transaction);
    }

    fn move_records(&mut self, records: &[RecordNumber], from: PatientNumber, to: PatientNumber) -> Result<()> {
        self.append_to_histories(records)?;
        let mut live = 0;
        for &record in records {
            require(self.get_patient_number(record) == from)?;
            self.records[record as usize].patient = to;
            live += i32::from(self.is_live(record));
        }
        let target = &mut self.patients[to as usize];
        target.members.extend(records);
        target.first_member = records.iter().copied().fold(target.first_member, u32::min);
        self.update_member_count(from, -live);
        self.update_member_count(to, live);
        Ok(())
    }

    fn join(&mut self, join: &Join) -> Result<()> {
        let Join { survivor, absorbed, anchor, ref records, .. } = *join;
        require(survivor != absorbed && (survivor.max(absorbed) as usize) < self.patients.len())?;
        require(join.evidence.is_none_or(|evidence| (evidence as usize) < self.evidence.len()))?;
        require(take(&mut self.patients[absorbed as usize].members).len() == records.len())?;
        self.answer(join.review)?;
        let newcomer = self.patient(survivor).first_member.max(self.patient(absorbed).first_member);
        self.patients[absorbed as usize].first_member = END;
        self.move_records(records, absorbed, survivor)?;
        // A link makes one more record a duplicate: the later of the two patients' first records.
        if let (Some(record), JoinMethod::Score | JoinMethod::Batch) =
            (self.records.get_mut(newcomer as usize), join.method)
        {
            record.is_linked_by_score = true;
        }
        for link in &join.links {
            self.append_to_histories(&[link.left, link.right])?;
        }
        require(self.records.get(anchor as usize).is_some_and(|anchor| anchor.patient == survivor))?;

        let gone = &mut self.patients[absorbed as usize];
        let (links, merged_away, entries) =
            (take(&mut gone.links), take(&mut gone.merged_away), take(&mut gone.open_entries));
        let kept = &mut self.patients[survivor as usize];
        kept.anchor = anchor;
        kept.links.extend(links.iter().chain(&join.links));
        kept.merged_away.extend(merged_away.iter().chain([&absorbed]));
        for entry in entries {
            self.attach_to(entry, survivor);
        }
        Ok(())
    }

    fn separate(&mut self, separation: &Separation) -> Result<()> {
        let Separation { from, to, ref records, .. } = *separation;
        let &first = records.first().ok_or_else(create_corruption_error)?;
        require(separation.cut.iter().all(|link| (link.left.max(link.right) as usize) < self.records.len()))?;
        require(from != to && (from as usize) < self.patients.len() && (to as usize) <= self.patients.len())?;
        if to as usize == self.patients.len() {
            self.add_patient(separation.patient_id, first)?;
        }
        require(self.patient(to).members.is_empty())?;
        self.answer(separation.review)?;
        self.move_records(records, from, to)?;
        let leaving: Set<RecordNumber> = records.iter().copied().collect();
        if separation.method == SeparationMethod::UndoLast {
            self.split_list_suffixes(separation, &leaving)?;
        } else {
            self.partition_lists(separation, &leaving);
        }
        if separation.method == SeparationMethod::Overlay {
            let latest = self.record(first).latest;
            self.versions[latest as usize].parent = END;
        }
        let remaining = &mut self.patients[from as usize];
        if leaving.contains(&remaining.first_member) {
            remaining.first_member = remaining.members.iter().copied().fold(END, u32::min);
        }
        for patient in [from, to] {
            if let Some(record) = self.records.get_mut(self.patients[patient as usize].first_member as usize) {
                record.is_linked_by_score = false;
            }
        }
        self.append_to_histories(self.find_representative(from).as_slice())?;
        require(leaving.contains(&self.patient(to).anchor))?;
        for entry in take(&mut self.patients[from as usize].open_entries) {
            let Entry { left, right, .. } = self.entry(entry);
            let ends = [left, right].map(|record| self.get_patient_number(record));
            for patient in [from, to].into_iter().filter(|patient| ends.contains(patient)) {
                self.patients[patient as usize].open_entries.push(entry);
            }
        }
        Ok(())
    }

    /// The first live member, or else the first member.
    fn find_representative(&self, patient: PatientNumber) -> Option<RecordNumber> {
        self.live_members(patient).next().or(self.patient(patient).members.first().copied())
    }

    /// Divides a patient's members, links and ids between the two sides of a separation.
    fn partition_lists(&mut self, &Separation { from, to, method, .. }: &Separation, leaving: &Set<RecordNumber>) {
        self.patients[from as usize].members.retain(|record| !leaving.contains(record));
        for link in take(&mut self.patients[from as usize].links) {
            let patient = self.get_patient_number(link.left);
            if patient == self.get_patient_number(link.right) {
                self.patients[patient as usize].links.push(link);
            }
        }
        let (event, next_anchor) = (self.get_current_event(), self.find_representative(from).unwrap_or(END));
        for patient in take(&mut self.patients[from as usize].merged_away).into_iter().chain([from]) {
            let anchor = &mut self.patients[patient as usize].anchor;
            // Other than in an overlay, only format version 1 has separations that take the anchor of `from`.
            if (patient == from || method == SeparationMethod::Overlay) && leaving.contains(anchor) {
                *anchor = next_anchor;
                self.reanchored.entry(event).or_default().push(patient);
            }
            let owner = if leaving.contains(anchor) { to } else { from };
            if patient != from && patient != to {
                self.patients[owner as usize].merged_away.push(patient);
            }
        }
    }

    /// [`Self::partition_lists`] for [`SeparationMethod::UndoLast`], in time proportional to the records that leave.
    fn split_list_suffixes(&mut self, separation: &Separation, leaving: &Set<RecordNumber>) -> Result<()> {
        let &Separation { from, to, ref records, .. } = separation;
        let source = self.patient(from);
        require(source.members.ends_with(records) && !leaving.contains(&source.anchor))?;
        require(source.merged_away.last() == Some(&to))?;
        let is_leaving = |link: &&Link| leaving.contains(&link.left) || leaving.contains(&link.right);
        let link_count = source.links.iter().rev().take_while(is_leaving).count();
        let id_count =
            source.merged_away.iter().rev().take_while(|&&id| leaving.contains(&self.patient(id).anchor)).count();

        let source = &mut self.patients[from as usize];
        source.members.truncate(source.members.len() - records.len());
        let mut links = source.links.split_off(source.links.len() - link_count);
        links.retain(|link| leaving.contains(&link.left) && leaving.contains(&link.right));
        let mut merged_away = source.merged_away.split_off(source.merged_away.len() - id_count);
        merged_away.pop();
        (self.patients[to as usize].links, self.patients[to as usize].merged_away) = (links, merged_away);
        Ok(())
    }

    fn set_anchor(&mut self, patient: PatientNumber, record: Option<RecordNumber>) -> Result<()> {
        require(self.patients.get(patient as usize).is_some_and(|patient| patient.members.is_empty()))?;
        require(record.is_none_or(|record| (record as usize) < self.records.len()))?;
        if let (None, Some(owner)) = (record, self.resolve(patient)) {
            self.patients[owner as usize].merged_away.retain(|&id| id != patient);
        }
        self.patients[patient as usize].anchor = record.unwrap_or(END);
        Ok(())
    }

    fn erase(&mut self, patient: PatientNumber, versions: &[VersionNumber]) -> Result<Reindex> {
        let members = self.patients.get(patient as usize).ok_or_else(create_corruption_error)?.members.clone();
        self.append_to_histories(&members)?;
        self.update_member_count(patient, 0);
        for record in members {
            self.set_status(record, Status::Erased);
            for version in Vec::from_iter(self.list_versions(record)) {
                self.versions[version as usize].is_erased = true;
            }
            let erased = &mut self.records[record as usize];
            if let Ok(entry) = self.record_keys.find_entry(take(&mut erased.key_hash), |&other| other == record) {
                entry.remove();
            }
            erased.id = Box::default();
        }
        for &number in versions {
            let version = self.versions.get_mut(number as usize).ok_or_else(create_corruption_error)?;
            version.is_erased = true;
            let record = &mut self.records[version.record as usize];
            if record.latest == number {
                record.latest = record.accepted_version;
            }
        }
        Ok(Reindex::Everything)
    }

    fn answer(&mut self, review: Option<Reviewed>) -> Result<()> {
        let Some(review) = review else { return Ok(()) };
        require((review.evidence as usize) < self.evidence.len())?;
        self.append_to_histories(&[review.left, review.right])?;
        self.close(review.entry)
    }

    fn open(&mut self, review: Reviewed, scored: EventNumber) -> Result<()> {
        let Reviewed { entry: number, left, right, kind, evidence } = review;
        require((evidence as usize) < self.evidence.len())?;
        let event = self.get_current_event();
        let entry = Entry { left, right, kind, evidence, event, scored, last_transaction: END, is_open: false };
        if number as usize == self.entries.len() {
            self.entries.push(entry);
        }
        self.close(number)?;
        self.entries[number as usize] =
            Entry { last_transaction: self.get_current_transaction(), is_open: true, ..entry };
        self.attach(number);
        Ok(())
    }

    fn attach(&mut self, entry: EntryNumber) {
        let Entry { left, right, .. } = self.entry(entry);
        for record in [left, right] {
            let patient = self.get_patient_number(record);
            self.attach_to(entry, patient);
            self.patients[patient as usize].last_transaction = self.get_current_transaction();
        }
    }

    fn attach_to(&mut self, entry: EntryNumber, patient: PatientNumber) {
        let entries = &mut self.patients[patient as usize].open_entries;
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }

    fn close(&mut self, number: EntryNumber) -> Result<()> {
        let (entry, transaction) =
            (*self.entries.get(number as usize).ok_or_else(create_corruption_error)?, self.get_current_transaction());
        let first_event = self.transactions[transaction as usize].first_event as usize;
        let get_action = |offset: usize| self.events.get(first_event + offset).map(|event| event.action);
        // A rename adds the record's copy before the replacement.
        let is_reversible = get_action(0).is_some_and(Action::is_reversible) || get_action(1) == Some(Action::Replaced);
        if entry.last_transaction != transaction && is_reversible {
            self.entry_backups.push(EntryBackup { transaction, number, entry });
        }
        self.entries[number as usize] = Entry { last_transaction: transaction, is_open: false, ..entry };
        for record in [entry.left, entry.right].into_iter().filter(|_| entry.is_open) {
            let patient = &mut self.patients[self.records[record as usize].patient as usize];
            patient.last_transaction = transaction;
            if let Some(index) = patient.open_entries.iter().position(|&open| open == number) {
                patient.open_entries.swap_remove(index);
            }
        }
        Ok(())
    }
}
