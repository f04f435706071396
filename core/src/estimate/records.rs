//! u for each field from a user's own records. Only counts leave: never a value.

use serde::{Deserialize, Serialize};

use super::collision::Collision;
use super::counts::{UOptions, u_probability};
use crate::batch::Batch;
use crate::input::frame::Frame;
use crate::model::{Action, Comparison, EXTRA_PREFIX, MIN_PROBABILITY, Model, Test};
use crate::schema::attribute::Attribute;
use crate::score::Scorer;
use crate::table::{Table, Value};
use crate::util::error::Result;

/// The fewest values from which a field's u is estimated.
pub const MIN_VALUE_COUNT: u32 = 100;

/// What a table says about chance agreement.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Estimate {
    /// Rows read.
    pub rows: u32,
    /// Each field that has any value.
    pub fields: Vec<FieldEstimate>,
    /// Each of the model's linking rules whose fields all have a u.
    pub rules: Vec<RuleEstimate>,
}

/// One field's u, next to the model's m.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FieldEstimate {
    /// The field, as a model names it.
    pub field: String,
    /// Its valid, whole values.
    pub values: u32,
    /// How often two rows agree exactly. None for too few values.
    pub u: Option<f64>,
    /// For a name, how often they are at most one edit apart.
    pub fuzzy_u: Option<f64>,
    /// The model's m for agreeing, if it compares the field.
    pub m: Option<f64>,
    /// The model's present u for agreeing.
    pub model_u: Option<f64>,
    /// The u to put in the model, measured as the model compares the field.
    pub proposed_u: Option<f64>,
    /// Why nothing is proposed, or what to bear in mind.
    pub note: Option<String>,
}

/// How often a rule would link two strangers of this table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RuleEstimate {
    /// The rule.
    pub name: String,
    /// Its collision probability.
    pub collision: Collision,
}

/// Estimates each field's u. Also returns the model (by default the untrained one) with the proposals applied.
///
/// Rows of one person count as chance agreements, so u errs high in a table with duplicates.
pub fn estimate(frame: &Frame<'_>, scorer: Option<&Scorer>) -> Result<(Estimate, Scorer)> {
    let scorer = Batch::new(vec![frame], scorer, &[])?.scorer;
    let (table, _) = Table::read(frame, scorer.model())?;
    let mut model = scorer.model().clone();
    let attributes = Attribute::ALL.iter().map(|attribute| attribute.name().to_owned());
    let names = attributes.chain(scorer.extras().iter().map(|name| format!("{EXTRA_PREFIX}{name}")));
    let mut fields = Vec::new();
    for (column_index, field) in names.enumerate().filter(|field| field.0 != Attribute::Newborn as usize) {
        let values: Vec<Value<'_>> = table.column_values(column_index).filter(|value| value.count() > 0).collect();
        if !values.is_empty() {
            fields.push(estimate_field(field, &values, &mut model)?);
        }
    }
    let get_u = |name: &String| fields.iter().find(|field| field.field == *name)?.get_nonzero_u();
    let links = model.rules.iter().filter(|rule| rule.action == Action::Link);
    let rules = links.filter_map(|rule| {
        let collision = Collision::from_fields(
            &rule.fields.iter().map(|name| Some((name.as_str(), get_u(name)?))).collect::<Option<Vec<_>>>()?,
        )
        .ok()?;
        Some(RuleEstimate { name: rule.name.clone(), collision })
    });
    Ok((Estimate { rows: frame.rows as u32, rules: rules.collect(), fields }, Scorer::new(model)?))
}

impl FieldEstimate {
    /// `u`, but never zero: where no two rows agree, half a pair is taken to.
    fn get_nonzero_u(&self) -> Option<f64> {
        let pairs = f64::from(self.values) * (f64::from(self.values) - 1.0) / 2.0;
        self.u.map(|u| u.max(0.5 / (pairs + 1.0)).max(MIN_PROBABILITY))
    }
}

fn estimate_field(field: String, values: &[Value<'_>], model: &mut Model) -> Result<FieldEstimate> {
    let whole = values.iter().filter(|value| value.is_whole());
    let counts: Vec<(&str, f64)> = whole.map(|value| (value.text(), value.count().into())).collect();
    let index = model.comparisons.iter().position(|comparison| comparison.field == field);
    let agreeing = index.map(|index| &model.comparisons[index]).map(|it| &it.levels[..count_agreeing_levels(it)]);
    let test = agreeing.and_then(|levels| levels.first()?.when.first().copied());
    let mut found = FieldEstimate {
        values: counts.iter().map(|count| count.1 as u32).sum(),
        m: agreeing.map(|levels| levels.iter().map(|level| level.m).sum()),
        model_u: agreeing.map(|levels| levels.iter().map(|level| level.u).sum()),
        field,
        ..FieldEstimate::default()
    };
    if found.values < MIN_VALUE_COUNT {
        return Ok(FieldEstimate { note: Some(format!("fewer than {MIN_VALUE_COUNT} values")), ..found });
    }
    let unbiased = |counts: &[(&str, f64)], fuzzy| {
        u_probability(counts, &UOptions { fuzzy, ..UOptions::default() }).map(|found| Some(found.unbiased))
    };
    found.u = unbiased(&counts, false)?;
    if matches!(found.field.as_str(), "given" | "middle" | "family" | "mothers_maiden_name") {
        found.fuzzy_u = unbiased(&counts, true)?;
    }
    let as_compared = match test {
        Some(Test::JaroWinkler(_) | Test::Edits(_)) => found.fuzzy_u,
        Some(Test::Ending(length)) => {
            unbiased(&counts.iter().map(|count| (get_ending(count.0, length), count.1)).collect::<Vec<_>>(), false)?
        }
        _ => None,
    };
    let u = as_compared.unwrap_or(0.0).max(found.get_nonzero_u().unwrap_or(0.0));
    let (proposed_u, note) = match index {
        None => (Some(u), Some("the model does not compare this field")),
        Some(_) if found.m.is_some_and(|m| u >= m) => {
            (None, Some("u would not be below m: agreeing on this field is no evidence in these records"))
        }
        Some(index) if !set_u(model, index, u) => (None, Some("this u does not fit the model's other levels")),
        Some(_) => (Some(u), (found.u == Some(0.0)).then_some("no two rows agree, so the real u may be far lower")),
    };
    Ok(FieldEstimate { proposed_u, note: note.map(String::from), ..found })
}

fn get_ending(text: &str, length: u8) -> &str {
    text.char_indices().rev().take(length.into()).last().map_or(text, |(start, _)| &text[start..])
}

/// How many of the first levels mean "the same": one, or one for each code of a field such as sex.
fn count_agreeing_levels(comparison: &Comparison) -> usize {
    comparison.levels.iter().take_while(|level| matches!(level.when[..], [Test::Both(_)])).count().max(1)
}

/// Gives the agreeing levels this u in all, at the last level's expense, if the model stays valid.
fn set_u(model: &mut Model, index: usize, u: f64) -> bool {
    let before = model.comparisons[index].clone();
    let (agreeing, others) = model.comparisons[index].levels.split_at_mut(count_agreeing_levels(&before));
    let old: f64 = agreeing.iter().map(|level| level.u).sum();
    agreeing.iter_mut().for_each(|level| level.u = level.u / old * u);
    others.last_mut().into_iter().for_each(|level| level.u += old - u);
    let is_valid = model.validate().is_ok();
    if !is_valid {
        model.comparisons[index] = before;
    }
    is_valid
}
