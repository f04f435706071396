//! A score's evidence as the log holds it: what repeats is a word, and only the masked values are text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::{Thresholds, Unit};
use crate::registry::Registry;
use crate::registry::store::event::{Bytes, Event, EvidenceNumber, Word};
use crate::registry::store::log::{create_corruption_error, encode};
use crate::score::{Conflict, Conflicts, Evidence, Grade, Match, Rival};
use crate::util::error::Result;

#[derive(Serialize, Deserialize)]
struct Detail<'a> {
    weight: f64,
    score: f64,
    rival: Option<Rival>,
    /// The method, the reason and the model's fingerprint.
    words: [Word; 3],
    pass: Option<Word>,
    unit: Unit,
    thresholds: [f64; 3],
    #[serde(borrow)]
    lines: Vec<Line<'a>>,
}

#[derive(Serialize, Deserialize)]
struct Line<'a> {
    /// The field, the comparator and the level.
    words: [Word; 3],
    bits: f64,
    reading: Option<f32>,
    u: Option<f32>,
    left: &'a str,
    right: &'a str,
}

pub(crate) fn decode_conflicts(bits: u32) -> Conflicts {
    Conflict::ALL.into_iter().filter(|&conflict| bits >> conflict as u32 & 1 == 1).collect()
}

impl Registry {
    pub(crate) fn store_evidence(&mut self, found: &Match) -> Result<EvidenceNumber> {
        self.store_graded_evidence(found, found.grade)
    }

    pub(crate) fn store_graded_evidence(&mut self, found: &Match, grade: Grade) -> Result<EvidenceNumber> {
        let mut lines = Vec::with_capacity(found.evidence.len());
        for line in &found.evidence {
            lines.push(Line {
                words: self.intern_all([&line.field, &line.comparator, &line.level])?,
                bits: line.bits,
                reading: line.reading.map(|reading| reading as f32),
                u: line.u.map(|u| u as f32),
                left: &line.left,
                right: &line.right,
            });
        }
        let Thresholds { unit, certain, probable, possible } = found.thresholds;
        let detail = Detail {
            weight: found.weight,
            score: found.score,
            rival: found.rival,
            words: self.intern_all([&found.method, &found.reason, &found.model])?,
            pass: found.pass.as_ref().map(|pass| self.intern(pass)).transpose()?,
            unit,
            thresholds: [certain, probable, possible],
            lines,
        };
        let mut bytes = Vec::with_capacity(512);
        encode(&detail, &mut bytes)?;
        let conflicts = found.conflicts.iter().fold(0, |bits, &conflict| bits | 1 << conflict as u32);
        self.emit(&Event::Scored { weight: found.weight as f32, grade, conflicts, detail: Bytes(&bytes) })?;
        Ok(self.state.evidence.len() as EvidenceNumber - 1)
    }

    fn intern_all(&mut self, [first, second, third]: [&str; 3]) -> Result<[Word; 3]> {
        Ok([self.intern(first)?, self.intern(second)?, self.intern(third)?])
    }

    fn read_detail(&self, number: EvidenceNumber) -> Result<(Grade, u32, Detail<'_>)> {
        let position = self.state.evidence.get(number as usize).ok_or_else(create_corruption_error)?.position;
        let Event::Scored { grade, conflicts, detail, .. } = self.log.event(position)? else {
            return Err(create_corruption_error());
        };
        Ok((grade, conflicts, postcard::take_from_bytes(detail.0).map_err(|_| create_corruption_error())?.0))
    }

    /// Where the log holds the masked values of a score.
    pub(crate) fn locate_masked_values(&self, number: EvidenceNumber) -> Result<Vec<Range<usize>>> {
        let values = self.read_detail(number)?.2.lines.into_iter().flat_map(|line| [line.left, line.right]);
        Ok(values.map(|value| self.log.locate(value.as_bytes())).collect())
    }

    pub(crate) fn evidence(&self, number: EvidenceNumber) -> Result<Match> {
        let (grade, conflicts, detail) = self.read_detail(number)?;
        let text = |word| self.state.word(word).to_owned();
        let line = |line: &Line| {
            let [field, comparator, level] = line.words.map(text);
            let (reading, u) = (line.reading.map(f64::from), line.u.map(f64::from));
            Evidence {
                field,
                comparator,
                level,
                reading,
                bits: line.bits,
                u,
                left: line.left.trim_matches('\0').into(),
                right: line.right.trim_matches('\0').into(),
            }
        };
        let ([method, reason, model], [certain, probable, possible]) = (detail.words.map(text), detail.thresholds);
        Ok(Match {
            weight: detail.weight,
            score: detail.score,
            grade,
            method,
            evidence: detail.lines.iter().map(line).collect(),
            conflicts: decode_conflicts(conflicts).iter().collect(),
            rival: detail.rival,
            reason,
            pass: detail.pass.map(text),
            thresholds: Thresholds { unit: detail.unit, certain, probable, possible },
            model,
        })
    }
}
