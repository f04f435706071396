//! Watching and stopping a long job from another thread.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::util::error::{Error, ErrorKind, Result};

/// A part of a batch job.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Reading,
    Blocking,
    Training,
    Scoring,
    Clustering,
}

/// Each stage's name, and the rough share of a job that is done when it starts.
const STAGES: [(&str, f64); 5] =
    [("reading", 0.0), ("blocking", 0.35), ("training", 0.55), ("scoring", 0.6), ("clustering", 0.9)];

/// How far a job has come. Share it with the job, and poll or cancel it from another thread.
#[derive(Debug, Default)]
pub struct Progress {
    cancelled: AtomicBool,
    stage: AtomicUsize,
    steps: AtomicUsize,
    steps_done: AtomicUsize,
    observer: Option<fn(&Self)>,
}

impl Progress {
    /// Calls `observer` whenever the job advances, for a host that has no second thread to poll from.
    pub fn with_observer(observer: fn(&Self)) -> Self {
        Self { observer: Some(observer), ..Self::default() }
    }

    /// Asks the job to stop; it then ends with [`ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// What the job is doing.
    pub fn stage(&self) -> &'static str {
        STAGES[self.stage.load(Relaxed)].0
    }

    /// The rough share of the job that is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let stage = self.stage.load(Relaxed);
        let (start, end) = (STAGES[stage].1, STAGES.get(stage + 1).map_or(1.0, |next| next.1));
        let within = self.steps_done.load(Relaxed) as f64 / self.steps.load(Relaxed).max(1) as f64;
        start + (end - start) * within.min(1.0)
    }

    pub(crate) fn begin(&self, stage: Stage, steps: usize) -> Result<()> {
        self.steps_done.store(0, Relaxed);
        self.steps.store(steps, Relaxed);
        self.stage.store(stage as usize, Relaxed);
        self.advance(0)
    }

    pub(crate) fn advance(&self, steps: usize) -> Result<()> {
        self.steps_done.fetch_add(steps, Relaxed);
        if let Some(observer) = self.observer {
            observer(self);
        }
        if self.cancelled.load(Relaxed) {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        Ok(())
    }
}
