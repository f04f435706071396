//! Statistics for the stewards' lead. They hold no patient's value.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::registry::store::event::{Event, EventNumber, Word};
use crate::registry::{Action, Registry};
use crate::schema::attribute::Attribute;
use crate::util::error::Result;
use crate::util::hash::Map;

const DAY_MILLISECONDS: i64 = 24 * 60 * 60 * 1000;
/// The lower bound of each age bucket.
const AGE_BUCKET_DAYS: [i64; 4] = [0, 1, 7, 30];
const QUALITY_ATTRIBUTES: [Attribute; 8] = [
    Attribute::Given,
    Attribute::Family,
    Attribute::BirthDate,
    Attribute::Sex,
    Attribute::Street,
    Attribute::Phone,
    Attribute::Email,
    Attribute::Ssn,
];

/// The state of the queue, the stewards' work and the sources' data.
#[derive(Debug, Serialize)]
pub struct Dashboard {
    /// When the oldest open entry was first queued.
    pub oldest_entry_time: Option<i64>,
    /// Open entries by age, youngest first.
    pub queue_ages: Vec<AgeBucket>,
    /// One row for each UTC day and actor, newest day first.
    pub decisions: Vec<DecisionCounts>,
    /// The attributes of [`SourceStatistics::usable_values`].
    pub attributes: Vec<&'static str>,
    /// Sources with live records, by name.
    pub sources: Vec<SourceStatistics>,
}

/// The open entries that have waited at least `min_days`, and less than the next bucket's.
#[derive(Debug, Serialize)]
pub struct AgeBucket {
    /// The lower bound.
    pub min_days: i64,
    /// How many entries.
    pub count: u32,
}

/// What one actor decided on one day.
#[derive(Debug, Default, Serialize)]
pub struct DecisionCounts {
    /// The start of the day.
    pub time: i64,
    /// Who decided.
    pub actor: String,
    /// Pairs linked or confirmed one at a time.
    pub linked: u32,
    /// Pairs held apart.
    pub held_apart: u32,
    /// Pairs linked by accepting all certain ones.
    pub batch_linked: u32,
    /// Merges of two patients.
    pub merged: u32,
    /// Splits of a patient.
    pub split: u32,
    /// Undo commands.
    pub undone: u32,
}

/// The duplicates and data quality of one source.
#[derive(Debug, Default, Serialize)]
pub struct SourceStatistics {
    /// Its name.
    pub source: String,
    /// Its live records.
    pub records: u32,
    /// Those beyond the first that it has for one patient.
    pub duplicates: u32,
    /// Open entries with a record of this source.
    pub open_entries: u32,
    /// For each attribute, the records with a whole value that is neither invalid nor a placeholder.
    pub usable_values: [u32; QUALITY_ATTRIBUTES.len()],
}

impl Registry {
    /// The dashboard at `now`, in milliseconds since 1970, with the decisions of the last `day_count` UTC days.
    pub fn get_dashboard(&self, now: i64, day_count: u32) -> Result<Dashboard> {
        let times = self.list_queue_times()?;
        let mut queue_ages: Vec<_> = AGE_BUCKET_DAYS.map(|min_days| AgeBucket { min_days, count: 0 }).into();
        for &time in &times {
            let days = now.saturating_sub(time).max(0) / DAY_MILLISECONDS;
            queue_ages[AGE_BUCKET_DAYS.partition_point(|&min_days| min_days <= days) - 1].count += 1;
        }
        Ok(Dashboard {
            oldest_entry_time: times.into_iter().min(),
            queue_ages,
            decisions: self.count_decisions(now.div_euclid(DAY_MILLISECONDS) + 1 - i64::from(day_count))?,
            attributes: QUALITY_ATTRIBUTES.map(Attribute::name).into(),
            sources: self.summarize_sources()?,
        })
    }

    /// When each open entry was first queued. Rescoring an entry does not make it younger.
    pub fn list_queue_times(&self) -> Result<Vec<i64>> {
        let state = &self.state;
        let mut times = Vec::new();
        for (number, entry) in (0..).zip(&state.entries).filter(|(_, entry)| entry.is_open) {
            let mut first = entry.event;
            for event in [entry.left, entry.right].into_iter().flat_map(|record| state.list_events(record)) {
                let audited = &state.events[event as usize];
                if audited.action == Action::Queued
                    && audited.transaction < state.events[first as usize].transaction
                    && matches!(self.event(event)?, Event::Queued { entry, .. } if entry == number)
                {
                    first = event;
                }
            }
            times.push(state.get_event_time(first));
        }
        Ok(times)
    }

    fn count_decisions(&self, first_day: i64) -> Result<Vec<DecisionCounts>> {
        let state = &self.state;
        let mut rows: BTreeMap<(i64, String), DecisionCounts> = BTreeMap::new();
        let mut next_event: EventNumber = 0;
        for events in state.events.chunk_by(|left, right| left.transaction == right.transaction) {
            let (start, first) = (next_event, &events[0]);
            next_event += events.len() as EventNumber;
            let day = state.get_event_time(start).div_euclid(DAY_MILLISECONDS);
            // A steward's command begins with the decision itself; links within a feed or load are the model's.
            let is_decision = |action| {
                use Action::{Accepted, Confirmed, HeldApart, Linked, Merged, Split, Undone};
                matches!(action, Accepted | Confirmed | HeldApart | Linked | Merged | Split | Undone)
            };
            if day < first_day || !is_decision(first.action) {
                continue;
            }
            let actor = self.audit_event(start)?.actor;
            let row = DecisionCounts { time: day * DAY_MILLISECONDS, actor: actor.clone(), ..Default::default() };
            let row = rows.entry((-day, actor)).or_insert(row);
            if first.action == Action::Undone {
                row.undone += 1;
                continue;
            }
            let mut is_batch = false;
            for (number, event) in (start..).zip(events).filter(|(_, event)| is_decision(event.action)) {
                // The links of one batch share their method, so only the first is decoded.
                is_batch = is_batch || event.action == Action::Linked && self.audit_event(number)?.method == "batch";
                match event.action {
                    Action::Linked if is_batch => row.batch_linked += 1,
                    Action::Linked | Action::Confirmed => row.linked += 1,
                    Action::HeldApart => row.held_apart += 1,
                    Action::Merged => row.merged += 1,
                    Action::Split if self.audit_event(number)?.method == "review" => row.held_apart += 1,
                    Action::Split => row.split += 1,
                    _ => {}
                }
            }
        }
        Ok(rows.into_values().collect())
    }

    fn summarize_sources(&self) -> Result<Vec<SourceStatistics>> {
        let (state, matcher) = (&self.state, self.matcher()?);
        let mut sources: Map<Word, SourceStatistics> = Map::default();
        let mut patient_sources = Vec::new();
        for patient in 0..state.patients.len() as u32 {
            patient_sources.clear();
            for record in state.live_members(patient) {
                let source = state.record(record).source;
                let statistics = sources.entry(source).or_default();
                statistics.records += 1;
                if patient_sources.contains(&source) {
                    statistics.duplicates += 1;
                } else {
                    patient_sources.push(source);
                }
                for (count, attribute) in statistics.usable_values.iter_mut().zip(QUALITY_ATTRIBUTES) {
                    let row = matcher.row(record);
                    *count += u32::from(row.is_some_and(|row| row.values(attribute).any(|value| value.is_whole())));
                }
            }
        }
        for entry in state.entries.iter().filter(|entry| entry.is_open) {
            let [left, right] = [entry.left, entry.right].map(|record| state.record(record).source);
            for source in std::iter::once(left).chain((right != left).then_some(right)) {
                sources.entry(source).or_default().open_entries += 1;
            }
        }
        let name = |(source, statistics)| SourceStatistics { source: state.word(source).to_owned(), ..statistics };
        let mut sources: Vec<_> = sources.into_iter().map(name).collect();
        sources.sort_unstable_by(|left, right| left.source.cmp(&right.source));
        Ok(sources)
    }
}
