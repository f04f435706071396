//! The audit trail.

use serde::{Deserialize, Serialize};

use crate::registry::commands::undo::is_undoable;
use crate::registry::store::event::{Event, EventNumber, JoinMethod, ModelOrigin, RecordNumber, SeparationMethod};
use crate::registry::store::ids::create_patient_not_found_error;
use crate::registry::store::log::create_corruption_error;
use crate::registry::store::state::hash_actor;
use crate::registry::{Key, Registry};
use crate::score::Match;
use crate::util::error::Result;

/// What an audited event did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "AuditAction"))]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A source sent a new record.
    Added,
    /// A source sent a new version.
    Revised,
    /// A source removed a record.
    Removed,
    /// A source retired an id in favour of another.
    Replaced,
    /// A matched pair was joined.
    Linked,
    /// Two patients were joined by a steward, a replacement or an undo.
    Merged,
    /// Records were taken out of a patient.
    Split,
    /// A reviewer said that two patients are not the same.
    HeldApart,
    /// A reviewer upheld a link or a new version.
    Confirmed,
    /// An entry was opened or scored anew.
    Queued,
    /// An entry needs no review any more.
    Withdrawn,
    /// A batch of certain pairs, or of decisions, was accepted. Its events follow.
    Accepted,
    /// An earlier event was undone.
    Undone,
    /// A table was loaded.
    Loaded,
    /// The settings changed.
    Configured,
    /// The model changed.
    ModelChanged,
    /// A patient's values were destroyed.
    Erased,
}

impl Action {
    /// Whether `undo` takes some events of this kind.
    pub(crate) fn is_reversible(self) -> bool {
        matches!(
            self,
            Self::Linked
                | Self::Merged
                | Self::Split
                | Self::HeldApart
                | Self::Confirmed
                | Self::Accepted
                | Self::Replaced
        )
    }

    /// `None` for the events that the audit trail does not show.
    pub(crate) fn from_event(event: &Event) -> Option<Self> {
        Some(match event {
            Event::Added { .. } => Self::Added,
            Event::Revised { .. } => Self::Revised,
            Event::Removed { .. } => Self::Removed,
            Event::Replaced { .. } => Self::Replaced,
            Event::Joined(join) => match join.method {
                JoinMethod::Steward | JoinMethod::Replacement | JoinMethod::Undo => Self::Merged,
                _ => Self::Linked,
            },
            Event::Separated(_) => Self::Split,
            Event::Decided { same: false, .. } => Self::HeldApart,
            Event::Decided { same: true, .. } => Self::Confirmed,
            Event::Queued { .. } => Self::Queued,
            Event::Withdrawn { .. } => Self::Withdrawn,
            Event::Accepted => Self::Accepted,
            Event::Undone { .. } => Self::Undone,
            Event::Loaded { .. } => Self::Loaded,
            Event::Erased { .. } => Self::Erased,
            Event::Configured(_) => Self::Configured,
            Event::ModelSet { origin: ModelOrigin::Trained | ModelOrigin::Chosen, .. } => Self::ModelChanged,
            _ => return None,
        })
    }
}

/// Which events to list.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct AuditQuery {
    /// Only those about the records that this patient has today: its history.
    pub patient_id: Option<String>,
    /// Only this actor's.
    pub actor: Option<String>,
    /// Only those of this kind.
    pub action: Option<Action>,
    /// Only those before this event. Give the last event of one page to get the next.
    pub before: Option<u32>,
    /// How many to list at most.
    pub limit: Option<usize>,
}

/// A line of the audit trail.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct AuditEvent {
    /// Its number. Numbers count up from zero with no gaps.
    pub event: u32,
    /// When the command was given.
    pub time: i64,
    /// Who gave it.
    pub actor: String,
    /// What happened.
    pub action: Action,
    /// On what authority: `score`, `authoritative`, `batch`, `review`, `steward`, `source`, `adopted` or `undo`.
    pub method: &'static str,
    /// The reason that came with the command, with `[erased]` for what an erasure removed.
    pub reason: String,
    /// In a link or merge the survivor, in a split the patient that was split, else the first record's patient today.
    pub patient_id: Option<String>,
    /// The patient that was merged away or split off, else the second record's patient today.
    pub other_patient_id: Option<String>,
    /// The pair that was scored, or the records that were stored, removed or taken out. An erased one has an empty id.
    pub records: Vec<Key>,
    /// The queue entry that was opened or answered.
    pub entry: Option<u32>,
    /// The score, thresholds, model and masked evidence at the time.
    pub result: Option<Match>,
    /// The settings or a load's counts as JSON, or a model's fingerprint.
    pub detail: Option<String>,
    /// Whether `undo` takes this event.
    pub undoable: bool,
    /// The event that undid it.
    pub undone_by: Option<u32>,
    /// The event that it undid.
    pub undoes: Option<u32>,
}

impl Registry {
    /// Lists events, newest first.
    pub fn audit(&self, query: &AuditQuery) -> Result<Vec<AuditEvent>> {
        self.audited_events(query)?.into_iter().map(|event| self.audit_event(event)).collect()
    }

    /// The numbers of the events that [`audit`](Self::audit) lists.
    pub fn audited_events(&self, query: &AuditQuery) -> Result<Vec<u32>> {
        let state = &self.state;
        let end = query.before.unwrap_or(u32::MAX).min(state.next_event());
        let actor = query.actor.as_deref().map(hash_actor);
        let passes = |&number: &EventNumber| {
            let event = &state.events[number as usize];
            query.action.is_none_or(|action| action == event.action)
                && actor.is_none_or(|actor| actor == state.transactions[event.transaction as usize].actor)
        };
        let limit = query.limit.unwrap_or(usize::MAX);
        let Some(id) = &query.patient_id else { return Ok((0..end).rev().filter(passes).take(limit).collect()) };

        let issued = state.find_issued_patient(id).ok_or_else(create_patient_not_found_error)?;
        let patient = state.patient(state.resolve(issued).unwrap_or(issued));
        let mut history: Vec<_> = patient.members.iter().flat_map(|&record| state.list_events(record)).collect();
        history.push(patient.changed);
        history.sort_unstable();
        history.dedup();
        Ok(history.into_iter().rev().filter(|&number| number < end).filter(passes).take(limit).collect())
    }

    /// One line of the audit trail.
    pub fn audit_event(&self, number: u32) -> Result<AuditEvent> {
        let state = &self.state;
        let event = self.event(number)?;
        let audited = &state.events[number as usize];
        let Event::Began { actor, time, reason } =
            self.log.event(state.transactions[audited.transaction as usize].position)?
        else {
            return Err(create_corruption_error());
        };
        let mut line = AuditEvent {
            event: number,
            time,
            actor: actor.to_owned(),
            action: audited.action,
            method: get_method(&event),
            reason: mark_erased_text(reason),
            patient_id: None,
            other_patient_id: None,
            records: Vec::new(),
            entry: None,
            result: None,
            detail: None,
            undoable: is_undoable(state, number, &event),
            undone_by: state.undone.get(&number).copied(),
            undoes: None,
        };
        let subject = match event {
            Event::Undone { event, .. } => self.event(*line.undoes.insert(event))?,
            other => other,
        };
        self.describe_event(subject, &mut line)?;
        Ok(line)
    }

    fn describe_event(&self, event: Event, line: &mut AuditEvent) -> Result<()> {
        let state = &self.state;
        let (mut patients, mut evidence) = (None, None);
        let records: Vec<RecordNumber> = match event {
            Event::Added { .. } => {
                let version = state.versions.binary_search_by_key(&line.event, |version| version.event);
                version.map(|version| state.versions[version].record).into_iter().collect()
            }
            Event::Erased { patient, .. } => {
                line.patient_id = Some(state.patient_id(patient));
                line.detail = Some(format!(r#"{{"records":{}}}"#, state.patient(patient).members.len()));
                return Ok(());
            }
            Event::Revised { record, .. } | Event::Removed { record } => vec![record],
            Event::Replaced { record, successor } => vec![record, successor],
            Event::Joined(join) => {
                (patients, evidence) = (Some([join.survivor, join.absorbed]), join.evidence);
                line.entry = join.review.map(|review| review.entry);
                join.links.first().map_or(join.records, |link| vec![link.left, link.right])
            }
            Event::Separated(separation) => {
                (patients, evidence) = (Some([separation.from, separation.to]), separation.evidence);
                line.entry = separation.review.map(|review| review.entry);
                separation.records
            }
            Event::Decided { review, .. } => {
                (line.entry, evidence) = (Some(review.entry), Some(review.evidence));
                vec![review.left, review.right]
            }
            Event::Queued { entry, left, right, evidence: scored, .. } => {
                (line.entry, evidence) = (Some(entry), Some(scored));
                vec![left, right]
            }
            Event::Withdrawn { entry } => {
                line.entry = Some(entry);
                vec![state.entry(entry).left, state.entry(entry).right]
            }
            other => {
                line.detail = format_detail(&other)?;
                Vec::new()
            }
        };
        let patient = |side: usize| {
            patients
                .map(|patients| patients[side])
                .or(records.get(side).map(|&record| state.get_patient_number(record)))
        };
        [line.patient_id, line.other_patient_id] =
            [0, 1].map(|side| patient(side).map(|patient| state.patient_id(patient)));
        line.records = records.iter().map(|&record| state.key(record)).collect();
        line.result = evidence.map(|evidence| self.evidence(evidence)).transpose()?;
        Ok(())
    }
}

/// An erasure overwrites text with zero bytes.
fn mark_erased_text(text: &str) -> String {
    let runs = text.as_bytes().chunk_by(|&first, &second| (first == 0) == (second == 0));
    runs.map(|run| if run[0] == 0 { "[erased]".into() } else { String::from_utf8_lossy(run) }).collect()
}

fn get_method(event: &Event) -> &'static str {
    match event {
        Event::Joined(join) => match join.method {
            JoinMethod::Score => "score",
            JoinMethod::Authoritative => "authoritative",
            JoinMethod::Batch => "batch",
            JoinMethod::Review => "review",
            JoinMethod::Steward => "steward",
            JoinMethod::Replacement => "source",
            JoinMethod::Undo => "undo",
            JoinMethod::Adopted => "adopted",
        },
        Event::Separated(separation) => match separation.method {
            SeparationMethod::Steward => "steward",
            SeparationMethod::Review | SeparationMethod::Overlay => "review",
            SeparationMethod::Undo | SeparationMethod::UndoLast => "undo",
        },
        Event::Queued { .. } | Event::Withdrawn { .. } => "score",
        Event::Decided { .. } => "review",
        Event::Accepted => "batch",
        Event::Undone { .. } => "undo",
        Event::Configured(_) | Event::ModelSet { .. } | Event::Erased { .. } => "steward",
        _ => "source",
    }
}

fn format_detail(event: &Event) -> Result<Option<String>> {
    Ok(match *event {
        Event::Configured(settings) => Some(settings.to_owned()),
        Event::ModelSet { model, .. } => Some(crate::model::Model::from_json(model)?.fingerprint()),
        Event::Loaded { new, changed, removed } => {
            Some(format!(r#"{{"new":{new},"changed":{changed},"removed":{removed}}}"#))
        }
        _ => None,
    })
}
