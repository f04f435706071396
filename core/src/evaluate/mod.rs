//! Measuring a job against the truth, choosing thresholds, and gating on the result.

mod candidates;
mod figures;
mod goals;
mod sample;
mod truth;
mod unlabelled;
mod unlinked;

use candidates::CandidateFigures;
pub use figures::{Accuracy, CurvePoint, Evaluation, PassAccuracy, RuleAccuracy};
pub use goals::Goals;
use sample::LabelledSample;
pub use sample::{MIN_SAMPLE_SIZE, SampledPair, Stratum};
pub use truth::Truth;
use truth::{Pairs, TruthIndex};
pub use unlabelled::QualityEstimate;

use crate::dedupe::{Dedupe, Members};
use crate::train::Label;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// Measures a deduplication or a link. For a link, only pairs across the two tables count.
pub fn evaluate(job: &Dedupe, truth: Truth<'_>, goals: &Goals, progress: &Progress) -> Result<Evaluation> {
    goals.validate()?;
    let rows = job.patients.len();
    let truth_index = TruthIndex::new(truth, rows, job.second_table())?;
    let known = truth_index.count_within(&|_| 0);
    if known.total() == 0 {
        let message = "The truth says nothing about any pair of rows. Give each row its person, or label some pairs.";
        return Err(Error::new(ErrorKind::TooLittleData, message).in_field("truth"));
    }
    let (candidates, [links, with_review, after_review]) = parallel::join(
        || CandidateFigures::new(job, &truth_index, known.same, progress),
        || count_patient_pairs(job, &truth_index).map(|found| Accuracy::new(found, known.same)),
    );
    let candidates = candidates?;
    let sample = if let Truth::Sample(labels) = truth { Some(LabelledSample::new(labels)?) } else { None };
    let is_linked = |label: &Label| job.patients[label.left as usize] == job.patients[label.right as usize];
    Ok(Evaluation {
        precision_interval: sample
            .as_ref()
            .map(|it| it.compute_interval(links.precision, |label, is_same| is_linked(label).then_some(is_same))),
        recall_interval: sample
            .as_ref()
            .map(|it| it.compute_interval(links.recall, |label, is_same| is_same.then(|| is_linked(label)))),
        model: job.scorer.fingerprint().to_owned(),
        thresholds: job.scorer.model().thresholds,
        rows: rows as u32,
        true_pairs: known.same,
        links,
        with_review,
        after_review,
        reviews: job.review.len() as u32,
        reviews_per_100_rows: 100.0 * job.review.len() as f64 / rows as f64,
        blocking_recall: figures::compute_share(candidates.true_pairs, known.same),
        chosen_thresholds: goals.choose_thresholds(job, &candidates, &truth_index)?,
        shortfalls: goals.find_shortfalls(&links),
        passes: candidates.passes,
        rules: candidates.rules,
        curve: candidates.curve,
    })
}

/// The pairs inside patients; those and the pairs under review; and the pairs inside patients after review.
fn count_patient_pairs(job: &Dedupe, truth_index: &TruthIndex) -> [Pairs; 3] {
    let members = Members::new(job);
    let get_rows = |row: u32| members.get_rows(members.get_patient(row));
    let linked = truth_index.count_within(&|row| members.get_patient(row));
    let (mut with_review, mut merged) = (linked, UnionFind::new(members.patient_count()));
    for review in &job.review {
        let across = truth_index.count_between(get_rows(review.left), get_rows(review.right));
        with_review += across;
        // The reviewer sees one pair. If it is unlabelled, the patients' other rows decide.
        let shown = Some(truth_index.count_between(&[review.left], &[review.right])).filter(|pair| pair.total() > 0);
        if shown.map_or(across.same > across.different, |pair| pair.same > 0) {
            merged.join(members.get_patient(review.left), members.get_patient(review.right));
        }
    }
    let reviewed: Vec<u32> = (0..job.patients.len() as u32).map(|row| merged.find(members.get_patient(row))).collect();
    [linked, with_review, truth_index.count_within(&|row| reviewed[row as usize])]
}
