//! The numbers that an operator watches.

use serde::Serialize;

use crate::registry::{Registry, ReviewKind};
use crate::score::Grade;

const DAY_MILLISECONDS: i64 = 24 * 60 * 60 * 1000;

/// How large a registry is and how it is doing.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "RegistryFigures"))]
pub struct Figures {
    /// Records that are neither removed nor replaced.
    pub records: u32,
    /// Patients with such a record.
    pub patients: u32,
    /// Open queue entries.
    pub queue: usize,
    /// Those of them that are certain.
    pub certain: usize,
    /// Records added in the past 24 hours.
    pub new_records_past_day: usize,
    /// Those of them that a score linked, at once or in an accepted batch.
    pub linked_by_score_past_day: usize,
    /// The second over the first, if there were new records.
    pub share_linked_by_score: Option<f64>,
    /// The sources that have fed a record.
    pub sources: Vec<String>,
    /// Whether certain pairs are linked at once.
    pub auto_link: bool,
    /// The fingerprint of the model in force.
    pub model: String,
}

impl Registry {
    /// The figures at a time, in milliseconds since 1970 began.
    pub fn figures(&self, now: i64) -> Figures {
        let state = &self.state;
        let (mut queue, mut certain, mut new, mut linked) = (0, 0, 0, 0);
        for entry in state.entries.iter().filter(|entry| entry.is_open) {
            queue += 1;
            certain += usize::from(
                entry.kind == ReviewKind::Match && state.evidence[entry.evidence as usize].grade == Grade::Certain,
            );
        }
        let yesterday = now.saturating_sub(DAY_MILLISECONDS);
        for record in
            state.records.iter().rev().take_while(|record| state.transactions[record.added as usize].time > yesterday)
        {
            new += 1;
            linked += usize::from(record.is_linked_by_score);
        }
        Figures {
            records: state.sources.values().map(|source| source.live_records).sum(),
            patients: state.live_patients,
            queue,
            certain,
            new_records_past_day: new,
            linked_by_score_past_day: linked,
            share_linked_by_score: (new > 0).then(|| linked as f64 / new as f64),
            sources: self.sources(),
            auto_link: state.settings.auto_link,
            model: state.scorer.fingerprint().to_string(),
        }
    }
}
