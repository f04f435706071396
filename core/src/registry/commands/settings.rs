//! A registry's policy and model. Changing either is a recorded event.

use serde::{Deserialize, Serialize};

use crate::model::{AUTHORITATIVE_FIELD, Action, NameLayout, Rule};
use crate::registry::linking::refresh_entries;
use crate::registry::store::event::{Event, ModelOrigin, PatientNumber};
use crate::registry::store::log::create_corruption_error;
use crate::registry::{Receipt, Registry};
use crate::score::{Conflict, Scorer};
use crate::survivorship::Policy;
use crate::util::error::Result;

/// How a registry links records and builds golden records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(rename = "RegistrySettings"))]
pub struct Settings {
    /// Links `certain` pairs at once. When off, they wait at the head of the queue.
    pub auto_link: bool,
    /// Identifier systems in which one shared value links two records.
    pub authoritative: Vec<String>,
    /// Sources whose records are master identities.
    pub master_sources: Vec<String>,
    /// Which value of each field survives.
    pub survivorship: Policy,
    /// Counts the changes of `survivorship`.
    pub survivorship_version: u32,
    /// Identifier systems that FHIR readers may see, besides the sources' own.
    #[serde(default)]
    pub disclosed_systems: Vec<String>,
}

/// The settings to change. The others stay as they are.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(deny_unknown_fields)]
pub struct SettingsChange {
    /// See [`Settings::auto_link`].
    pub auto_link: Option<bool>,
    /// See [`Settings::authoritative`].
    pub authoritative: Option<Vec<String>>,
    /// See [`Settings::master_sources`].
    pub master_sources: Option<Vec<String>>,
    /// See [`Settings::survivorship`].
    pub survivorship: Option<Policy>,
    /// See [`Settings::disclosed_systems`].
    pub disclosed_systems: Option<Vec<String>>,
}

impl Settings {
    /// The model with these settings' authoritative systems added to its own.
    pub(crate) fn scorer(&self, model: &Scorer) -> Result<Scorer> {
        if self.authoritative.is_empty() {
            return Ok(model.clone());
        }
        let mut model = model.model().clone();
        model.authoritative.retain(|system| !self.authoritative.contains(system));
        model.authoritative.extend_from_slice(&self.authoritative);
        // A preset has neither the rule that links on such an identifier nor the conflict that stops it.
        let is_the_rule = |rule: &Rule| rule.action == Action::Link && rule.fields == [AUTHORITATIVE_FIELD];
        if !model.rules.iter().any(is_the_rule) {
            let fields = vec![AUTHORITATIVE_FIELD.to_owned()];
            model.rules.insert(0, Rule { name: "authoritative identifier".to_owned(), action: Action::Link, fields });
        }
        if !model.conflicts.contains(&Conflict::Identifier) {
            model.conflicts.push(Conflict::Identifier);
        }
        Scorer::new(model)
    }
}

pub(super) fn configure(registry: &mut Registry, change: SettingsChange) -> Result<Receipt> {
    let old = registry.state.settings.clone();
    let survivorship = change.survivorship.unwrap_or_else(|| old.survivorship.clone());
    survivorship.validate()?;
    let new = Settings {
        auto_link: change.auto_link.unwrap_or(old.auto_link),
        authoritative: change.authoritative.unwrap_or_else(|| old.authoritative.clone()),
        master_sources: change.master_sources.unwrap_or_else(|| old.master_sources.clone()),
        survivorship_version: old.survivorship_version.saturating_add(u32::from(survivorship != old.survivorship)),
        survivorship,
        disclosed_systems: change.disclosed_systems.unwrap_or_else(|| old.disclosed_systems.clone()),
    };
    if new == old {
        return Ok(Receipt::unchanged());
    }
    new.scorer(&registry.state.model)?;
    let event =
        registry.emit(&Event::Configured(&serde_json::to_string(&new).map_err(|_| create_corruption_error())?))?;
    if new.authoritative != old.authoritative || new.master_sources != old.master_sources {
        rescore_queue(registry)?;
    }
    Ok(Receipt::from_event(event))
}

pub(super) fn set_model(registry: &mut Registry, model: &Scorer, origin: ModelOrigin) -> Result<Receipt> {
    if registry.state.model_origin == origin && model.fingerprint() == registry.state.model.fingerprint() {
        return Ok(Receipt::unchanged());
    }
    registry.state.settings.scorer(model)?;
    let event = registry.emit(&Event::ModelSet { model: &model.model().to_json(), origin })?;
    rescore_queue(registry)?;
    Ok(Receipt::from_event(event))
}

/// Records in the model how sources order their names, so that later feeds and checks read them in the same way.
pub(super) fn set_name_layouts(registry: &mut Registry, layouts: &[NameLayout]) -> Result<()> {
    let model = registry.state.model.with_name_layouts(layouts);
    if model.model().name_layouts != registry.state.model.model().name_layouts {
        registry.emit(&Event::ModelSet { model: &model.model().to_json(), origin: registry.state.model_origin })?;
    }
    Ok(())
}

/// Links nothing: pairs that have become certain wait for a person, who can accept them as one batch.
fn rescore_queue(registry: &mut Registry) -> Result<()> {
    for patient in 0..registry.state.patients.len() as PatientNumber {
        refresh_entries(registry, patient)?;
    }
    Ok(())
}
