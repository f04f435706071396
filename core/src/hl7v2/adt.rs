//! Maps ADT events to registry commands. Each message is one transaction.

use jiff::Timestamp;

use super::acknowledgement::{ErrorCode, Rejection, Response, Status, build_response};
use super::identifier::{Identifier, find_mrn, read_identifiers};
use super::message::{Message, Segment, compute_digest, is_code};
use super::pid::{convert_date_time, convert_patient};
use super::update::{get_identifier_group, has_same_identity, merge_records};
use crate::fhir::date::parse_date_time;
use crate::fhir::feed::read_source_record;
use crate::fhir::system::to_system_name;
use crate::fhir::write::get_system_and_value;
use crate::input::entry::{Entry, Use};
use crate::input::record::Record;
use crate::normalize::Normalizer;
use crate::registry::{Command, Context, Key, MrnStatus, Outcome, Registry};
use crate::schema::field::{EntryKind, Field};
use crate::survivorship::read_time;

/// The largest UTC offset. A time without an offset is known only to within this.
const MAX_OFFSET_MILLISECONDS: i64 = 14 * 60 * 60 * 1000;
const MAX_CLOCK_SKEW_MILLISECONDS: i64 = 5 * 60 * 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    Feed,
    Remove,
    Merge,
    ChangeIdentifier,
}

/// Applies one message, without MLLP framing, and returns its acknowledgement.
///
/// With `only_source`, the MRN must be of that assigning authority or of none. Store the registry's new events
/// before sending the acknowledgement.
pub fn apply_message(
    registry: &mut Registry,
    context: &Context,
    message: &[u8],
    only_source: Option<&str>,
) -> Response {
    let only_source = only_source.map(|source| to_system_name(source.trim()));
    build_response(message, context.time, execute_message(registry, context, message, only_source.as_deref()))
}

/// Returns the status and the source.
fn execute_message(
    registry: &mut Registry,
    context: &Context,
    bytes: &[u8],
    only_source: Option<&str>,
) -> Result<(Status, String), Rejection> {
    let message = Message::parse(bytes)?;
    let event = read_event(&message)?;
    let pid = get_single_segment(&message, "PID")?;
    let sources: Vec<_> = only_source.map(str::to_owned).into_iter().chain(registry.sources()).collect();
    let mut identifiers = read_identifiers(pid, 3, &sources);
    let mrn_index = find_mrn(&mut identifiers, only_source, "PID-3")?;
    let source = identifiers[mrn_index].system.clone();
    let mrn = identifiers[mrn_index].clone();
    // An account or visit number of the same authority would be stored as an MRN.
    identifiers.retain(|identifier| identifier.system != source || identifier.is_mrn_or_ssn());
    let digest = compute_digest(bytes, &source);
    if registry.has_message(digest) {
        return Ok((Status::Resent, source));
    }

    let sent_at = convert_date_time(&message.get_header().get(7, 1));
    let request = Request { registry, time: context.time, sent_at, pid, identifiers: &identifiers, mrn: &mrn };
    let commands = match event {
        Event::Feed => request.plan_feed()?,
        Event::Remove => request.plan_removal()?,
        Event::Merge | Event::ChangeIdentifier => {
            let prior_identifiers = read_identifiers(get_single_segment(&message, "MRG")?, 1, &sources);
            Some(request.plan_replacement(event, prior_identifiers)?)
        }
    };
    let is_stale = commands.is_none();
    let receipts = registry.execute_once(context, digest, commands.unwrap_or_default())?.unwrap_or_default();
    let status = match () {
        () if is_stale || receipts.iter().any(|receipt| receipt.outcome == Outcome::Stale) => Status::Stale,
        () if receipts.iter().all(|receipt| receipt.outcome == Outcome::Unchanged) => Status::Unchanged,
        () => Status::Applied,
    };
    Ok((status, source))
}

fn read_event(message: &Message) -> Result<Event, Rejection> {
    if message.get_header().get(9, 1) != "ADT" {
        return Err(Rejection::new(ErrorCode::MessageType, "MSH-9", "The message type in MSH-9 must be ADT."));
    }
    match message.get_trigger_event().as_str() {
        "A01" | "A04" | "A05" | "A08" | "A28" | "A31" => Ok(Event::Feed),
        "A29" => Ok(Event::Remove),
        "A40" => Ok(Event::Merge),
        "A47" => Ok(Event::ChangeIdentifier),
        event => {
            let event = if is_code(event) { event } else { "in MSH-9" };
            let reason = format!("The event {event} is not one of A01, A04, A05, A08, A28, A29, A31, A40 and A47.");
            Err(Rejection::new(ErrorCode::Event, "MSH-9", reason))
        }
    }
}

fn get_single_segment<'a>(message: &'a Message, name: &'a str) -> Result<Segment<'a>, Rejection> {
    match message.get_segments(name).collect::<Vec<_>>()[..] {
        [segment] => Ok(segment),
        _ => Err(Rejection::new(
            ErrorCode::MissingSegment,
            "",
            format!("The message must have exactly one {name} segment."),
        )),
    }
}

struct Request<'a> {
    registry: &'a Registry,
    time: i64,
    /// MSH-7 as a FHIR dateTime.
    sent_at: Option<String>,
    pid: Segment<'a>,
    identifiers: &'a [Identifier],
    mrn: &'a Identifier,
}

/// `None` if the message is stale.
type Plan = Result<Option<Vec<Command>>, Rejection>;

impl Request<'_> {
    fn get_status(&self, mrn: &Identifier) -> Result<MrnStatus, Rejection> {
        Ok(self.registry.get_mrn_status(&mrn.system, &mrn.value)?)
    }

    fn read_record(&self) -> Result<Record, Rejection> {
        Ok(read_source_record(
            self.registry,
            &convert_patient(self.pid, self.identifiers)?,
            &self.mrn.system,
            self.time,
        )?)
    }

    fn plan_feed(&self) -> Plan {
        let (sent, status) = (self.read_record()?, self.get_status(self.mrn)?);
        let is_live = matches!(status, MrnStatus::Live(_));
        let key = status.into_feed_key()?;
        let (latest, accepted) = if is_live {
            self.registry.get_current_versions(&key)?
        } else {
            (Record::from_iter([(Field::Id, &*key.id), (Field::Source, &*key.source)]), None)
        };
        let Some(updated_at) = self.get_updated_at(&latest) else { return Ok(None) };
        // A message that corrects an overlay must not inherit the other person's values.
        let stored = accepted.as_ref().filter(|accepted| has_same_identity(&sent, accepted)).unwrap_or(&latest);
        let mut record = merge_records(stored, &sent, self.pid);
        // Most messages report a visit and repeat the demographics. They add no version.
        if record == latest {
            return Ok(Some(Vec::new()));
        }
        record.set(Field::UpdatedAt, &updated_at);
        Ok(Some(vec![Command::Feed { record, date_order: None }]))
    }

    /// The `updated_at` of the version that follows `stored`, or `None` if the message is certainly older.
    fn get_updated_at(&self, stored: &Record) -> Option<String> {
        let now = || Timestamp::from_millisecond(self.time).unwrap_or_default().to_string();
        // A sender's clock that is far ahead would make every later message stale.
        let is_plausible = |text: &String| {
            parse_date_time(text).is_some_and(|time| time.start - self.time <= get_tolerance(time.has_offset))
        };
        let sent_text = self.sent_at.clone().filter(is_plausible).unwrap_or_else(now);
        let (sent, stored_text) = (parse_date_time(&sent_text)?, stored.get(Field::UpdatedAt).unwrap_or_default());
        let Some(stored_time) = read_time(&mut Normalizer::default(), stored_text, None) else {
            return Some(sent_text);
        };
        // Senders' queues deliver in order, so arrival decides between times that time zones or clock skew may explain.
        let have_offsets = sent.has_offset && parse_date_time(stored_text).is_some_and(|time| time.has_offset);
        let tolerance = get_tolerance(have_offsets);
        match stored_time - sent.start {
            ..0 => Some(sent_text),
            difference => (difference <= tolerance).then(|| stored_text.to_owned()),
        }
    }

    fn plan_removal(&self) -> Plan {
        match self.get_status(self.mrn)? {
            MrnStatus::Live(keys)
                if self.get_updated_at(&self.registry.get_current_versions(&keys[0])?.0).is_none() =>
            {
                Ok(None)
            }
            MrnStatus::Live(keys) => {
                Ok(Some(keys.into_iter().map(|key| Command::Remove { key, reason: String::new() }).collect()))
            }
            MrnStatus::Unused { was_removed: true, .. } | MrnStatus::Replaced(_) => Ok(Some(Vec::new())),
            MrnStatus::Unused { .. } => Err(create_unknown_mrn_rejection("PID-3")),
        }
    }

    /// A40 and A47 change no demographics.
    fn plan_replacement(
        &self,
        event: Event,
        mut prior_identifiers: Vec<Identifier>,
    ) -> Result<Vec<Command>, Rejection> {
        let prior_mrn = match find_mrn(&mut prior_identifiers, Some(&self.mrn.system), "MRG-1") {
            Ok(index) => &prior_identifiers[index],
            Err(_) if prior_identifiers.is_empty() => {
                return Err(Rejection::new(ErrorCode::MissingField, "MRG-1", "MRG-1 holds no identifier."));
            }
            Err(_) if event == Event::ChangeIdentifier => return self.plan_other_identifier_change(&prior_identifiers),
            Err(_) => {
                let reason = "MRG-1 holds no medical record number of the assigning authority in PID-3.";
                return Err(Rejection::new(ErrorCode::UnknownKey, "MRG-1", reason));
            }
        };
        match (self.get_status(prior_mrn)?, self.get_status(self.mrn)?) {
            (MrnStatus::Unused { .. }, _) => Err(create_unknown_mrn_rejection("MRG-1")),
            (MrnStatus::Live(_), MrnStatus::Live(_)) if event == Event::ChangeIdentifier => {
                let reason = "A record already has the MRN in PID-3. Two records are merged with A40.";
                Err(Rejection::new(ErrorCode::DuplicateKey, "PID-3", reason))
            }
            // A40 to an MRN that was never sent is a change of identifier.
            (MrnStatus::Live(keys), MrnStatus::Unused { .. }) => self.plan_mrn_change(keys, prior_mrn),
            // The source takes back an earlier change.
            (MrnStatus::Live(keys), MrnStatus::Replaced(Some(successor)))
                if event == Event::ChangeIdentifier && keys.contains(&successor) =>
            {
                self.plan_mrn_change(keys, prior_mrn)
            }
            (prior_status, status) => {
                let successor = status.into_survivor_key().ok_or_else(|| create_unknown_mrn_rejection("PID-3"))?;
                Ok(prior_status.into_replace_commands(&successor)?)
            }
        }
    }

    fn plan_mrn_change(&self, keys: Vec<Key>, prior_mrn: &Identifier) -> Result<Vec<Command>, Rejection> {
        let mut commands = Vec::new();
        for key in keys {
            let mut record = self.read_with_new_identifiers(&key, std::slice::from_ref(prior_mrn))?;
            // Where the id is the MRN it changes too, so that a later load finds the record under the new one.
            if key.id == prior_mrn.value {
                record.set(Field::Id, &self.mrn.value);
                commands.push(Command::Rename { key, new_id: self.mrn.value.clone(), reason: String::new() });
            }
            commands.push(Command::Feed { record, date_order: None });
        }
        Ok(commands)
    }

    /// A47 for an identifier of another system, such as a member id. PID-3 names the record.
    fn plan_other_identifier_change(&self, prior_identifiers: &[Identifier]) -> Result<Vec<Command>, Rejection> {
        let MrnStatus::Live(keys) = self.get_status(self.mrn)? else {
            let reason = "MRG-1 is of another assigning authority than PID-3, and no record has the MRN in PID-3.";
            return Err(Rejection::new(ErrorCode::UnknownKey, "MRG-1", reason));
        };
        Ok(vec![Command::Feed {
            record: self.read_with_new_identifiers(&keys[0], prior_identifiers)?,
            date_order: None,
        }])
    }

    /// The stored record with `prior_identifiers` as former ones, and with the identifiers of PID-3 in their systems.
    fn read_with_new_identifiers(&self, key: &Key, prior_identifiers: &[Identifier]) -> Result<Record, Rejection> {
        let (mut record, _) = self.registry.get_current_versions(key)?;
        let is_prior = |entry: &Entry| {
            let (system, value) = get_system_and_value(entry).unwrap_or((&key.source, entry.get(Field::Mrn).trim()));
            prior_identifiers.iter().any(|prior| prior.system == system && prior.value == value)
        };
        let (mut prior_entries, mut entries): (Vec<_>, Vec<_>) =
            record.entries(EntryKind::Identifier).into_iter().partition(is_prior);
        let mut groups: Vec<_> = prior_entries.iter().map(get_identifier_group).collect();
        if groups.is_empty() && prior_identifiers.iter().all(|prior| prior.system != key.source) {
            return Err(Rejection::new(
                ErrorCode::UnknownKey,
                "MRG-1",
                "The record does not have the identifier in MRG-1.",
            ));
        }
        groups.push((Some(Field::Mrn), String::new()));
        prior_entries.iter_mut().for_each(|entry| entry.usage = Use::Former);
        for entry in self.read_record()?.entries(EntryKind::Identifier) {
            if groups.contains(&get_identifier_group(&entry)) && !is_prior(&entry) {
                entries.retain(|stored| !stored.parts().eq(entry.parts()));
                entries.push(entry);
            }
        }
        record.set_entries(EntryKind::Identifier, entries.into_iter().chain(prior_entries));
        Ok(record)
    }
}

const fn get_tolerance(has_offset: bool) -> i64 {
    if has_offset { MAX_CLOCK_SKEW_MILLISECONDS } else { MAX_OFFSET_MILLISECONDS }
}

fn create_unknown_mrn_rejection(location: &'static str) -> Rejection {
    Rejection::new(ErrorCode::UnknownKey, location, format!("The registry holds no record with the MRN in {location}."))
}
