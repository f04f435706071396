//! FHIR R4 in JSON: Patients as records and back, and a registry's answers to IHE's PDQm and PIXm transactions.

mod change_feed;
mod criteria;
pub(crate) mod date;
mod details;
mod disclosure;
mod element;
mod export;
pub(crate) mod feed;
mod json;
mod lookup;
mod matching;
mod patient;
mod pix;
mod read;
mod request;
mod response;
mod search;
pub(crate) mod system;
pub(crate) mod write;

pub use change_feed::{MAX_CHANGES, list_changes};
pub use criteria::list_search_parameters;
pub use export::{Export, ExportReader, read_patients};
pub use feed::{feed_patient, remove_patient};
pub use lookup::{Lookup, LookupOptions, look_up};
pub use matching::{MAX_MATCHES, match_patient};
pub use patient::get_patient;
pub use pix::query_pix;
pub use read::read_patient;
pub use request::RequestContext;
pub use response::{Answer, get_http_status};
pub use search::search_patients;
pub use system::{to_system_name, to_system_uri};
pub use write::write_patient;
