//! u-probabilities: how often two different people agree on a field by chance.

mod collision;
mod counts;
mod neighbours;
mod population;
mod records;

pub use collision::{CMS_BAR, Collision, collision_probability};
pub use counts::{UOptions, UProbability, u_probability};
pub use population::{Figure, FigureKind, PopulationTable, TableKind, national_figures, population_figures};
pub use records::{Estimate, FieldEstimate, MIN_VALUE_COUNT, RuleEstimate, estimate};
