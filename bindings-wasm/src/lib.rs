//! The private glue under the npm package. It converts values and decides nothing.

mod convert;
#[cfg(feature = "whole")]
mod dedupe;
#[cfg(feature = "whole")]
mod delimited;
mod error;
#[cfg(feature = "whole")]
mod estimate;
#[cfg(feature = "whole")]
mod evaluate;
mod fhir;
#[cfg(feature = "whole")]
mod fhir_registry;
mod form;
#[cfg(feature = "whole")]
mod hl7v2;
mod input;
#[cfg(feature = "whole")]
mod lookup;
mod model;
#[cfg(feature = "whole")]
mod progress;
#[cfg(feature = "whole")]
mod record;
#[cfg(feature = "whole")]
mod registry;
mod roster;
#[cfg(feature = "whole")]
mod tokens;

pub use convert::{from_js, to_js};
pub use error::{Failure, Result};
#[cfg(feature = "whole")]
pub use progress::create_progress;
