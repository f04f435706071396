//! The pairs of different patients that have a scored pair of rows.

use crate::dedupe::{Dedupe, Members, count_row_pairs};
use crate::score::PairScore;
use crate::util::error::Result;
use crate::util::parallel;
use crate::util::progress::Progress;

/// Below this score, no other record of the two patients is likely to lift their score as wholes.
const MIN_RESCORED_SCORE: f64 = 1e-4;

const PAIRS_PER_TASK: usize = 1024;

/// Two patients, as indexes in [`Members`].
#[derive(Clone, Copy)]
pub(super) struct UnlinkedPair {
    pub patients: [u32; 2],
    /// Their score as whole patients.
    pub pair_score: PairScore,
    /// The number of pairs of a row from each. In a link, only pairs across the two tables count.
    pub row_pairs: u64,
}

/// The scored pairs of a job, by patient.
pub(super) struct PatientPairs {
    /// Each pair of different patients once, in the order of the patients.
    pub unlinked: Vec<UnlinkedPair>,
    /// The number of pairs of rows inside patients that were scored.
    pub scored_linked_pairs: u64,
}

pub(super) fn find_patient_pairs(job: &Dedupe, members: &Members<'_>, progress: &Progress) -> Result<PatientPairs> {
    type Found = (Vec<([u32; 2], PairScore)>, u64);
    let visit = |(found, linked_count): &mut Found, sets @ [rows, others]: [&[u32]; 2], _, pair_score: Option<_>| {
        let Some(pair_score) = pair_score else { return };
        if members.get_patient(rows[0]) == members.get_patient(others[others.len() - 1]) {
            return *linked_count += count_row_pairs(sets);
        }
        // Identical rows are all in one patient, or each in its own. Then one pair stands for each further row.
        let is_linked = |rows: &[u32]| members.get_patient(rows[0]) == members.get_patient(rows[rows.len() - 1]);
        let count = if is_linked(others) { 1 } else { others.len() };
        for &other in &others[..count] {
            let (a, b) = (members.get_patient(rows[0]), members.get_patient(other));
            found.extend((a != b).then_some(([a.min(b), a.max(b)], pair_score)));
        }
    };
    let (chunks, linked_counts): (Vec<_>, Vec<u64>) =
        job.fold_candidates(Found::default, visit, progress)?.into_iter().unzip();
    let mut scored = chunks.concat();
    parallel::sort_by(&mut scored, |a, b| a.0.cmp(&b.0).then(b.1.weight.total_cmp(&a.1.weight)));
    scored.dedup_by_key(|pair| pair.0);

    let rescore = |&(patients, best): &([u32; 2], PairScore)| {
        let has_several_rows = patients.iter().any(|&patient| members.get_rows(patient).len() > 1);
        let pair_score = if has_several_rows && best.score >= MIN_RESCORED_SCORE {
            job.scorer.score_groups(&members.get_records(patients[0]), &members.get_records(patients[1]))
        } else {
            best
        };
        let row_pairs = members.get_row_products(patients).iter().map(|[a, b]| a.len() as u64 * b.len() as u64).sum();
        UnlinkedPair { patients, pair_score, row_pairs }
    };
    let chunks = scored.chunks(PAIRS_PER_TASK).collect();
    let unlinked = parallel::map(chunks, |chunk| chunk.iter().map(rescore).collect::<Vec<_>>()).concat();
    Ok(PatientPairs { unlinked, scored_linked_pairs: linked_counts.iter().sum() })
}
