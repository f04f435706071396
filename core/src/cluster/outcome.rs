//! What clustering finds: links, and pairs for review.

use serde::{Deserialize, Serialize};

use super::Edge;
use crate::score::{Conflict, Grade, PairScore, Rival, Scorer};

/// What decided a link or a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// The score of the two records.
    Score,
    /// The model's rule at this index.
    Rule(u8),
    /// The score of all that is known about the two records' patients.
    Patient,
    /// A person.
    Decision,
    /// The two rows have the same `must_link` value.
    MustLink,
}

impl Method {
    pub(crate) fn name(self, scorer: &Scorer) -> &str {
        match self {
            Self::Score => scorer.method_name(None),
            Self::Rule(rule) => scorer.method_name(Some(rule)),
            Self::Patient => "patient",
            Self::Decision => "decision",
            Self::MustLink => "must_link",
        }
    }
}

/// Why a pair was linked, or needs review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// It was linked.
    Linked,
    /// A conflict holds between the two patients.
    Conflict(Conflict),
    /// A rival hypothesis is a serious alternative.
    Rival(Rival),
    /// One record fits two different patients.
    TwoPatients,
    /// The two records agree, but other records of their patients do not.
    OthersDisagree,
    /// One of them already has its one record from the other table.
    Taken,
    /// Too little agrees.
    Uncertain,
}

impl Reason {
    /// The reason in plain words.
    pub const fn describe(self) -> &'static str {
        match self {
            Self::Linked => "linked",
            Self::Conflict(conflict) => conflict.describe(),
            Self::Rival(rival) => rival.describe(),
            Self::TwoPatients => "fits more than one patient",
            Self::OthersDisagree => "other records of these patients disagree",
            Self::Taken => "a better match from the other table was linked",
            Self::Uncertain => "alike, but too little agrees to be sure",
        }
    }

    pub(crate) fn for_review(pair_score: &PairScore) -> Self {
        let conflict = pair_score.conflicts.iter().next().map(Self::Conflict);
        conflict.or(pair_score.rival.map(Self::Rival)).unwrap_or(Self::Uncertain)
    }
}

/// A link or a review between two rows of the table.
#[derive(Clone)]
pub(crate) struct ClusterLink {
    pub edge: Edge,
    pub method: Method,
    pub reason: Reason,
    /// For [`Method::Patient`], the rows of each side that were scored.
    pub patients: Option<Box<[Vec<u32>; 2]>>,
}

impl ClusterLink {
    pub fn link(mut edge: Edge) -> Self {
        edge.pair_score.grade = Grade::Certain;
        let method = if edge.decision.is_some() { Method::Decision } else { Self::get_edge_method(&edge) };
        Self { edge, method, reason: Reason::Linked, patients: None }
    }

    pub fn review(mut edge: Edge, reason: Reason) -> Self {
        edge.pair_score.grade = edge.pair_score.grade.min(Grade::Probable);
        Self { edge, method: Self::get_edge_method(&edge), reason, patients: None }
    }

    /// Says that the pair score is that of two whole patients.
    pub fn with_patients(self, patients: [Vec<u32>; 2]) -> Self {
        if patients.iter().all(|rows| rows.len() == 1) {
            return self;
        }
        Self { method: Method::Patient, patients: Some(Box::new(patients)), ..self }
    }

    fn get_edge_method(edge: &Edge) -> Method {
        edge.pair_score.rule.map_or(Method::Score, Method::Rule)
    }
}

/// Links that span each patient, and one review for each pair of patients in doubt.
#[derive(Default)]
pub(crate) struct Outcome {
    pub links: Vec<ClusterLink>,
    pub review: Vec<ClusterLink>,
}
