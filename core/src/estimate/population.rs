//! u for each field from a population's published tables.

use serde::{Deserialize, Serialize};

use super::collision::find_conservative_u;
use super::counts::{UOptions, UProbability, u_probability};
use crate::util::error::{Error, ErrorKind, Result};

const DAYS_PER_YEAR: f64 = 365.25;

/// How a figure was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum FigureKind {
    /// Counted from a table of the field's own values.
    Frequency,
    /// Worked out from another figure.
    Derived,
    /// Another field's figure stands in.
    Proxy,
    /// The real figure is at least this.
    Floor,
    /// It follows from how many values there are.
    ClosedForm,
}

/// One field's u in a population.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Figure {
    /// The field, or a form of one such as `birth_year`.
    pub field: String,
    /// The chance that two people agree on it.
    pub u: f64,
    /// How it was reached.
    pub kind: FigureKind,
    /// The table that it came from.
    pub source: String,
    /// For a truncated list, u if everyone unlisted is unique.
    pub lower_bound: Option<f64>,
    /// For a truncated list, the share of people listed.
    pub coverage: Option<f64>,
    /// The CMS draft's conservative u, if it has one for the field.
    pub conservative_u: Option<f64>,
}

/// What a table counts people by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TableKind {
    Family,
    Given,
    /// Age or birth year, in single years.
    Age,
    Sex,
    PostalCode,
    City,
    State,
    /// Here the counts are of households, by their number of members.
    HouseholdSize,
    /// Here the counts are of numbers issued, by the identifier's name.
    IssuedIds,
    /// Here the counts are of people, by `landline`, `mobile` or `other`: the phone that a record would hold.
    PhoneType,
}

/// A published table of counts.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PopulationTable {
    /// What it counts people by.
    pub of: TableKind,
    /// Who published it.
    pub source: String,
    /// Each value with its count.
    pub counts: Vec<(String, f64)>,
    /// For a truncated list, the whole population.
    pub population: Option<f64>,
}

/// The figures for the United States, made by [`population_figures`] from Census tables.
pub fn national_figures() -> Vec<Figure> {
    serde_json::from_str(include_str!("../../data/national_figures.json")).expect("the built-in figures are valid")
}

/// Every figure that follows from these tables.
pub fn population_figures(tables: &[PopulationTable]) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    // The phone figures build on the household's.
    let (phones, others): (Vec<_>, Vec<_>) = tables.iter().partition(|table| table.of == TableKind::PhoneType);
    for table in others.into_iter().chain(phones) {
        table.add_figures(&mut figures)?;
    }
    let find_figure = |field: &str| figures.iter().find(|figure| figure.field == field);
    let conditional_street = find_figure("street").zip(find_figure("postal_code")).map(|(street, postal_code)| {
        Figure { field: "street_given_postal_code".into(), u: (street.u / postal_code.u).min(1.0), ..street.clone() }
    });
    figures.extend(conditional_street);
    Ok(figures)
}

impl PopulationTable {
    fn add_figures(&self, figures: &mut Vec<Figure>) -> Result<()> {
        use FigureKind::{ClosedForm, Derived, Floor, Frequency, Proxy};
        let counts: Vec<(&str, f64)> = self.counts.iter().map(|count| (count.0.as_str(), count.1)).collect();
        let options = UOptions { population: self.population, ..UOptions::default() };
        let exact = u_probability(&counts, &options)?;
        let fuzzy = || u_probability(&counts, &UOptions { fuzzy: true, ..options });
        let listed = |field, kind, u: UProbability| Figure {
            lower_bound: self.population.and(Some(u.lower_bound)),
            coverage: self.population.and(Some(u.coverage)),
            ..self.build_figure(field, kind, u.unbiased)
        };
        match self.of {
            TableKind::Family => figures.extend([
                listed("family", Frequency, exact),
                listed("family_fuzzy", Frequency, fuzzy()?),
                listed("mothers_maiden_name", Proxy, exact),
            ]),
            TableKind::Given => {
                let initials: Vec<_> = counts.iter().map(|&(name, count)| (get_initial(name), count)).collect();
                let initial = u_probability(&initials, &options)?.unbiased;
                figures.extend([
                    listed("given", Frequency, exact),
                    listed("given_fuzzy", Frequency, fuzzy()?),
                    self.build_figure("given_initial", Derived, initial),
                    listed("middle", Proxy, exact),
                    self.build_figure("middle_initial", Proxy, initial),
                ]);
            }
            TableKind::Age => figures.extend([
                self.build_figure("birth_year", Frequency, exact.unbiased),
                self.build_figure("birth_date", Derived, exact.unbiased / DAYS_PER_YEAR),
                self.build_figure("birth_date_within_a_day", Derived, 3.0 * exact.unbiased / DAYS_PER_YEAR),
            ]),
            TableKind::Sex => figures.push(listed("sex", Frequency, exact)),
            TableKind::PostalCode => figures.push(listed("postal_code", Frequency, exact)),
            TableKind::City => figures.push(listed("city", Frequency, exact)),
            TableKind::State => figures.push(listed("state", Frequency, exact)),
            TableKind::HouseholdSize => {
                let u = compute_household_u(&counts)?;
                figures.extend(["street", "phone"].map(|field| self.build_figure(field, Floor, u)));
            }
            TableKind::PhoneType => {
                // Housemates share a landline. A mobile number has one owner, so only the closed form is known.
                let get_count = |kind: &str| counts.iter().filter(|it| it.0 == kind).map(|it| it.1).sum::<f64>();
                let household = figures.iter().find(|figure| figure.field == "phone").map(|figure| figure.u);
                let (landline, mobile) = (get_count("landline") / exact.total, get_count("mobile"));
                figures.extend(
                    household
                        .filter(|_| landline > 0.0)
                        .map(|u| self.build_figure("landline_phone", Floor, u * landline)),
                );
                figures.extend((mobile > 0.0).then(|| self.build_figure("mobile_phone", ClosedForm, 1.0 / mobile)));
            }
            TableKind::IssuedIds => {
                let issued = counts.iter().filter(|count| count.1 > 0.0);
                figures.extend(issued.map(|&(name, count)| self.build_figure(name, ClosedForm, 1.0 / count)));
            }
        }
        Ok(())
    }

    fn build_figure(&self, field: &str, kind: FigureKind, u: f64) -> Figure {
        Figure {
            field: field.into(),
            u,
            kind,
            source: self.source.clone(),
            lower_bound: None,
            coverage: None,
            conservative_u: find_conservative_u(field),
        }
    }
}

fn get_initial(name: &str) -> &str {
    &name[..name.chars().next().map_or(0, char::len_utf8)]
}

/// The chance that two people live in one household.
fn compute_household_u(households: &[(&str, f64)]) -> Result<f64> {
    let (mut people, mut pairs) = (0.0, 0.0);
    for &(size, count) in households {
        let refuse = || Error::new(ErrorKind::InvalidInput, "A household's size must be a whole number from 1.");
        let size = f64::from(size.parse::<u32>().ok().filter(|&size| size > 0).ok_or_else(refuse)?);
        people += size * count;
        pairs += size * (size - 1.0) * count;
    }
    Ok(pairs / (people * (people - 1.0)))
}
