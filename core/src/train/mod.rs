//! Learning a model from a table, with or without labels.
//!
//! Only rates are learned: a trained model holds no value from the table.

mod birth_dates;
mod correlation;
mod diagnosis;
mod fit;
mod observe;
mod pins;
mod report;
mod surnames;

use fit::Scale;
use observe::Observations;
pub use pins::Pin;
use pins::Pins;
pub use report::{FieldReport, LevelReport, TrainingReport};

pub use crate::batch::Label;
use crate::batch::{Batch, DistinctRecords};
use crate::blocking::Candidates;
use crate::input::frame::Frame;
use crate::model::{Model, Unit};
use crate::schema::attribute::Attribute;
use crate::score::{Conflict, Scorer};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::progress::{Progress, Stage};

/// Training starts from a table in which each row has this many matches, housemates, twins and namesakes.
const INITIAL_PAIRS_PER_ROW: [f64; 4] = [0.3, 0.6, 0.01, 0.01];

/// Likewise for the model that replaces a fit that looks wrong: few matches, and many relatives.
const SAFE_PAIRS_PER_ROW: [f64; 4] = [0.1, 1.0, 0.02, 0.02];

/// That model's link threshold. Whatever misled the fit, such as a shared identifier, also inflates its scores.
const SAFE_LINK_THRESHOLD: f64 = 0.999;

/// With this many matching pairs seen, the measured rates decide whether a differing name rules out a link.
const MIN_TRAINED_MATCHES: f64 = 100.0;

/// How to train.
#[derive(Clone, Default)]
pub struct TrainOptions {
    /// The model to start from, in place of the default.
    pub model: Option<Scorer>,
    /// Pairs whose truth is known.
    pub labels: Vec<Label>,
    /// Whether to learn from the labels alone.
    pub labels_only: bool,
    /// Rates to keep.
    pub pins: Vec<Pin>,
}

/// Learns a model from a table.
pub fn train(frame: &Frame<'_>, options: &TrainOptions, progress: &Progress) -> Result<(Scorer, TrainingReport)> {
    let batch = Batch::new(vec![frame], options.model.as_ref(), &options.labels)?;
    let distinct_records = DistinctRecords::read(&batch, progress)?;
    let candidates = Candidates::new(&distinct_records.table, batch.scorer.passes(), progress)?;
    learn(&batch.scorer, &distinct_records, &candidates, options, progress)
}

pub(crate) fn learn(
    start: &Scorer,
    distinct_records: &DistinctRecords,
    candidates: &Candidates,
    options: &TrainOptions,
    progress: &Progress,
) -> Result<(Scorer, TrainingReport)> {
    progress.begin(Stage::Training, 1)?;
    let start = start.model();
    let pins = Pins::new(start, &options.pins)?;
    let mut model = Model { name: "trained".to_owned(), ..start.clone() };
    pins.apply(&mut model);

    let (mut observations, mut scale) = (
        Observations::default(),
        Scale {
            rows: distinct_records.table.population().into(),
            sampled: 1.0,
            has_sex: distinct_records.table.uses(Attribute::Sex as usize),
        },
    );
    let mut fallback = None;
    let (counts, rounds) = if options.labels_only {
        if [true, false].iter().any(|&same| options.labels.iter().all(|label| label.same != same)) {
            return Err(Error::new(
                ErrorKind::TooLittleData,
                "training from labels alone needs both matching and non-matching pairs",
            ));
        }
        observations.add_labels(&Scorer::unchecked(model.clone()), distinct_records, &options.labels);
        (fit::fit_labels(&mut model, &observations), 0)
    } else {
        model.birth_dates = birth_dates::learn_birth_dates(&start.birth_dates, &distinct_records.table);
        model.unreliable_surnames = surnames::has_unreliable_surnames(&distinct_records.table);
        correlation::learn_correlations(&mut model, &distinct_records.table, &distinct_records.hashes);
        model.priors = scale.priors(start.priors, INITIAL_PAIRS_PER_ROW.map(|pairs| pairs * scale.rows));
        let random = Observations::random(&Scorer::unchecked(model.clone()), &distinct_records.table);
        fit::fit_u(&mut model, &random);
        pins.apply(&mut model);
        let scorer = Scorer::unchecked(model.clone());
        (observations, scale.sampled) = Observations::sample(&scorer, distinct_records, candidates, progress)?;
        observations.add_labels(&scorer, distinct_records, &options.labels);
        observations.count_disagreements(&diagnosis::get_identity_disagreements(start));
        let safe_model = Model {
            priors: scale.priors(start.priors, SAFE_PAIRS_PER_ROW.map(|pairs| pairs * scale.rows)),
            ..model.clone()
        };
        let fitted = fit::fit_hypotheses(&mut model, start, &observations, scale, |model| pins.apply(model));
        fallback = diagnosis::diagnose_fit(start, &fitted.0);
        if fallback.is_some() {
            model = Model { name: "safe".to_owned(), ..safe_model };
            if model.thresholds.unit == Unit::Score {
                model.thresholds.certain = model.thresholds.certain.max(SAFE_LINK_THRESHOLD);
            }
        }
        fitted
    };

    if counts.total(0, 0) >= MIN_TRAINED_MATCHES && fallback.is_none() {
        model.trained = true;
        model.conflicts.retain(|&conflict| conflict != Conflict::Names);
    }
    let uninformative = restore_uninformative_comparisons(&mut model, start);
    pins.apply(&mut model);
    let [matching_pairs, housemate_pairs, twin_pairs, namesake_pairs] = counts.pairs.map(|pairs| pairs / scale.sampled);
    let report = TrainingReport {
        pairs: observations.pairs.len() as u32,
        labels: options.labels.len() as u32,
        rounds,
        fallback,
        matching_pairs,
        housemate_pairs,
        twin_pairs,
        namesake_pairs,
        fields: report::fields(&model, &counts, &pins, &uninformative),
    };
    Ok((Scorer::new(model)?, report))
}

/// Puts back each comparison in which agreement is no evidence, such as a constant column's, and says which.
fn restore_uninformative_comparisons(model: &mut Model, start: &Model) -> Vec<bool> {
    let restore = |(comparison, start): (&mut crate::model::Comparison, &crate::model::Comparison)| {
        let last = comparison.levels.len() - 1;
        let [first, different] = [&comparison.levels[0], &comparison.levels[last]];
        let uninformative =
            first.u >= first.m || different.m > different.u && start.levels[last].m < start.levels[last].u;
        if uninformative {
            *comparison = start.clone();
        }
        uninformative
    };
    model.comparisons.iter_mut().zip(&start.comparisons).map(restore).collect()
}
