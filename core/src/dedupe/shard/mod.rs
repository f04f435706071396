//! The batch job split into steps for a cluster. It gives exactly the patients, links and reviews of [`dedupe`].
//!
//! Steps exchange [`Message`]s. Between two steps the cluster brings the messages of one key together, and that is all
//! it does, except for combining counts and masks. A step may be given any number of whole groups at once.
//!
//! | Step | Groups | Gives |
//! |---|---|---|
//! | [`count_dates`] | rows of the frame | how each source writes dates |
//! | [`Job::read`] | rows of the frame | normalized rows, their ids, and counts of MRNs |
//! | [`Step::Identify`] | a row and its totals | the row, under the hash of its content |
//! | [`Step::Collapse`] | identical rows | a distinct record, and counts of its values and blocking keys |
//! | [`Step::Block`] | a distinct record and its totals | the distinct record with its frequencies, and an entry for each block |
//! | [`Step::Rank`] | the entries of one block | a membership for each, unless it is alone |
//! | [`Step::Replicate`] | a distinct record and its memberships | a copy for each block |
//! | [`Step::Score`] | the members of one block | edges |
//! | [`Step::Connect`] | the connections of one distinct record | shorter connections; repeated until none is [`Kind::Changed`] |
//! | [`Step::Gather`] | a distinct record, its edges and its connection | the same, under the key of their connected group |
//! | [`Step::Cluster`] | one connected group | patients, links and reviews |
//!
//! [`dedupe`]: crate::dedupe()

mod blocks;
mod distinct_record;
mod groups;
mod message;
mod rows;

use serde::Deserialize;

pub use message::{Kind, Message};
pub use rows::{OptionColumns, count_dates};

use crate::batch::Batch;
use crate::input::frame::Frame;
use crate::score::Scorer;
use crate::util::error::Result;

/// A step that works on groups of messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the module's table describes them")]
pub enum Step {
    Identify,
    Collapse,
    Block,
    Rank,
    Replicate,
    Score,
    Connect,
    Gather,
    Cluster,
}

/// What every step needs to know of the whole job.
#[derive(Clone)]
pub struct Job {
    /// From [`model_for`].
    pub scorer: Scorer,
    /// The sum of the amounts of all [`Kind::DistinctRecord`] messages. Steps up to [`Step::Collapse`] do not use it.
    pub population: u32,
    /// With previous ids, the XOR of the amounts of all [`Kind::Salt`] messages. Only [`Step::Cluster`] uses it.
    pub salt: Option<u64>,
}

/// The model that a job on this frame uses: `scorer`, with a comparison for each extra column and the
/// name layouts that the frame shows.
pub fn model_for(frame: &Frame<'_>, scorer: &Scorer) -> Result<Scorer> {
    Ok(Batch::new(vec![frame], Some(scorer), &[])?.scorer)
}

impl Job {
    /// Runs a step on whole groups, in which the messages of one key lie side by side in any order.
    pub fn run(&self, step: Step, messages: &[Message]) -> Result<Vec<Message>> {
        let mut out = Vec::new();
        let mut groups = messages.chunk_by(|a, b| a.key == b.key);
        match step {
            Step::Identify => self.identify(messages, &mut out),
            Step::Collapse => self.collapse(messages, &mut out),
            Step::Block => self.assign_blocks(messages, &mut out),
            Step::Rank => groups.try_for_each(|entries| blocks::rank_members(entries, &mut out)),
            Step::Replicate => groups.try_for_each(|group| blocks::replicate_record(group, &mut out)),
            Step::Score => self.score(messages, &mut out),
            Step::Connect => return Ok(groups::connect(messages)),
            Step::Gather => return Ok(groups.flat_map(groups::gather).collect()),
            Step::Cluster => self.cluster_components(messages, &mut out),
        }?;
        Ok(out)
    }
}
