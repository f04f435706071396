//! Refusing a model that could not score sanely, by the name of the part at fault.

use serde::Deserialize;

use super::{AUTHORITATIVE_FIELD, Comparison, FORMAT_VERSION, Follows, Form, KeyPart, Level, Model, Pass, Test, Unit};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::limits::MAX_EXTRA_COLUMNS;

/// With these two bounds no product of likelihood ratios overflows.
const MAX_COMPARISONS: usize = 32;
pub(crate) const MIN_PROBABILITY: f64 = 1e-9;

const MAX_JSON_BYTES: usize = 1 << 20;
const MAX_LIST: usize = 64;
const MAX_KEYS: usize = 4;
const MAX_BLOCK: u32 = 10_000;

fn require(holds: bool, path: &str, problem: &str) -> Result<()> {
    if holds {
        return Ok(());
    }
    Err(Error::new(ErrorKind::InvalidModel, format!("the model's {path} {problem}")).in_field(path))
}

fn check_format(format: u32) -> Result<()> {
    if format > FORMAT_VERSION {
        let message = format!(
            "the model has format {format}, and this release reads up to {FORMAT_VERSION}: upgrade samepatient"
        );
        return Err(Error::new(ErrorKind::UnsupportedVersion, message).in_field("format"));
    }
    require(format > 0, "format", "must be 1 or 2")
}

pub(super) fn parse(json: &str) -> Result<Model> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    if json.len() > MAX_JSON_BYTES {
        return Err(Error::new(ErrorKind::LimitExceeded, "a model may be at most 1 MB of JSON"));
    }
    let json = json.trim_start_matches('\u{feff}');
    // The parser's words can quote the text, which may be a patient file passed by mistake.
    let versioned: Versioned = serde_json::from_str(json).map_err(|error| {
        let position = format!("line {}, column {}", error.line(), error.column());
        Error::new(
            ErrorKind::InvalidModel,
            format!("not a model: expected a JSON object with a \"format\" number ({position})"),
        )
    })?;
    check_format(versioned.format)?;
    serde_json::from_str(json)
        .map_err(|error| Error::new(ErrorKind::InvalidModel, format!("the model is not valid: {error}")))
}

pub(super) fn check(model: &Model) -> Result<()> {
    check_format(model.format)?;
    let priors = model.priors;
    require(
        priors.same_person >= 1e-15 && priors.same_person <= 1.0,
        "priors.same_person",
        "must be above 0 and at most 1",
    )?;
    let rivals = [priors.housemate, priors.twin, priors.namesake];
    require(rivals.iter().all(|prior| (0.0..=1.0).contains(prior)), "priors", "must lie between 0 and 1")?;
    require((0.0..1.0).contains(&model.swapped_names), "swapped_names", "must be at least 0 and below 1")?;

    let is_in_range = model.namesake_suffixes.iter().all(|factor| (1e-3..=1e3).contains(factor));
    require(is_in_range, "namesake_suffixes", "must be from 0.001 to 1000")?;

    require(model.name_layouts.len() <= MAX_LIST, "name_layouts", "must number at most 64")?;
    let dates = &model.birth_dates;
    require(dates.estimated_days.len() <= MAX_LIST, "birth_dates.estimated_days", "must number at most 64")?;
    require((0.0..=1.0).contains(&dates.placeholder_share), "birth_dates.placeholder_share", "must be from 0 to 1")?;

    let thresholds = model.thresholds;
    require(
        thresholds.possible <= thresholds.probable && thresholds.probable <= thresholds.certain,
        "thresholds",
        "must be in order: possible <= probable <= certain",
    )?;
    match thresholds.unit {
        Unit::Score => require(
            thresholds.possible > 0.0 && thresholds.certain <= 1.0,
            "thresholds",
            "must be scores above 0 and at most 1",
        )?,
        Unit::Bits => require(
            thresholds.possible >= -500.0 && thresholds.certain <= 500.0,
            "thresholds",
            "must lie between -500 and 500 bits",
        )?,
    }

    require((1..=MAX_COMPARISONS).contains(&model.comparisons.len()), "comparisons", "must number 1 to 32")?;
    require(model.extras().len() <= MAX_EXTRA_COLUMNS, "comparisons", "have too many extra columns")?;
    for (index, comparison) in model.comparisons.iter().enumerate() {
        let repeated = model.comparisons[..index].iter().any(|earlier| earlier.field == comparison.field);
        require(!repeated, &comparison.field, "is compared twice")?;
        check_comparison(model, comparison)?;
    }

    require(model.rules.len() <= MAX_LIST, "rules", "must number at most 64")?;
    for rule in &model.rules {
        let path = format!("rules.{}", rule.name);
        require((1..=MAX_LIST).contains(&rule.fields.len()), &path, "must list a field")?;
        rule.fields
            .iter()
            .filter(|field| *field != AUTHORITATIVE_FIELD)
            .try_for_each(|field| check_field(model, field, &path))?;
    }

    require((2..=MAX_BLOCK).contains(&model.blocking.max_block), "blocking.max_block", "must be from 2 to 10000")?;
    require((1..=MAX_LIST).contains(&model.blocking.passes.len()), "blocking.passes", "must number 1 to 64")?;
    model.blocking.passes.iter().try_for_each(|pass| check_pass(model, pass))
}

fn check_field(model: &Model, field: &str, path: &str) -> Result<()> {
    if model.find_column(field).is_some() {
        return Ok(());
    }
    require(false, path, &format!("names \"{field}\", which is not a field"))
}

fn is_probability(rate: f64) -> bool {
    (MIN_PROBABILITY..1.0).contains(&rate)
}

fn check_comparison(model: &Model, comparison: &Comparison) -> Result<()> {
    let (field, levels) = (&comparison.field, &comparison.levels);
    comparison.unless.iter().chain([field]).try_for_each(|name| check_field(model, name, field))?;
    require((2..=MAX_LIST).contains(&levels.len()), field, "must have 2 to 64 levels")?;
    for (index, level) in levels.iter().enumerate() {
        let is_catch_all = level.when.is_empty() && level.also.is_empty();
        require(is_catch_all == (index + 1 == levels.len()), field, "must have tests in every level but the last")?;
        check_level(model, level, field)?;
    }
    require(comparison.correlations.len() <= MAX_LIST, field, "must have at most 64 correlations")?;
    for correlation in &comparison.correlations {
        check_field(model, &correlation.field, field)?;
        require((0.0..=1.0).contains(&correlation.exponent), field, "must have every exponent from 0 to 1")?;
    }
    require(levels[0].u < levels[0].m, field, "must have u below m in its first level")?;
    require(comparison.housemate != Follows::Housemate, field, "cannot have housemates follow housemates")?;
    for rival in [&comparison.housemate, &comparison.twin, &comparison.namesake] {
        if let Follows::Partly(share) = rival {
            require((0.0..=1.0).contains(share), field, "must have partly between 0 and 1")?;
        }
        if let Follows::Rates(rates) = rival {
            let sound = rates.len() == levels.len() && rates.iter().copied().all(is_probability);
            require(sound, field, "must give a rival one rate for each level, each from 1e-9 to below 1")?;
        }
    }
    Ok(())
}

fn check_level(model: &Model, level: &Level, field: &str) -> Result<()> {
    require(is_probability(level.m) && is_probability(level.u), field, "must have every m and u from 1e-9 to below 1")?;
    require(level.share.is_none_or(|share| (0.0..=1.0).contains(&share)), field, "must have a share between 0 and 1")?;
    require(
        level.variants.is_none_or(|count| (0.0..=1e6).contains(&count)),
        field,
        "must have variants between 0 and a million",
    )?;
    require(level.when.len() + level.also.len() <= MAX_LIST, field, "must have at most 64 tests in a level")?;
    level.also.iter().try_for_each(|condition| check_field(model, &condition.field, field))?;
    let own = level.when.iter().map(|&test| (test, field));
    own.chain(level.also.iter().map(|condition| (condition.test, condition.field.as_str()))).try_for_each(
        |(test, tested)| match test {
            Test::JaroWinkler(min) => {
                require((0.0..=1.0).contains(&min), field, "must have jaro_winkler between 0 and 1")
            }
            Test::Edits(max) => require(max <= 3, field, "may allow at most 3 edits"),
            Test::DayMonthSwapped | Test::DaysApart(_) | Test::Estimated => {
                require(tested == "birth_date", field, "has a date test on what is not a date")
            }
            _ => Ok(()),
        },
    )
}

fn check_pass(model: &Model, pass: &Pass) -> Result<()> {
    let path = format!("blocking.{}", pass.name);
    require((1..=MAX_KEYS).contains(&pass.keys.len()), &path, "must have 1 to 4 keys")?;
    require(pass.split_by.len() <= MAX_LIST, &path, "must have at most 64 keys in split_by")?;
    require(
        pass.split_over.is_some() != pass.split_by.is_empty(),
        &path,
        "must have both split_over and split_by, or neither",
    )?;
    pass.keys.iter().chain(&pass.split_by).try_for_each(|KeyPart { field, form }| {
        check_field(model, field, &path)?;
        let fits = match form {
            Form::Year | Form::MonthDay => field == "birth_date",
            Form::Soundex => ["given", "middle", "family", "mothers_maiden_name"].contains(&field.as_str()),
            _ => true,
        };
        require(fits, &path, "takes a key in a form that its field does not have")
    })
}
