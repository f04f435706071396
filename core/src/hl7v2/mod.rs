//! HL7 version 2 ADT messages as registry commands, and their acknowledgements.
//!
//! ```
//! use samepatient::hl7v2::{self, Status};
//! use samepatient::registry::{Context, Registry};
//!
//! let message = b"MSH|^~\\&|REG|CLINIC|||20260105090000||ADT^A04|1|P|2.5\rPID|1||4471^^^clinic^MR||Okafor^Ada";
//! let (mut registry, context) = (Registry::default(), Context { actor: "clinic".into(), time: 1_790_000_000_000 });
//! assert_eq!(hl7v2::apply_message(&mut registry, &context, message, None).status, Status::Applied);
//! assert_eq!(hl7v2::apply_message(&mut registry, &context, message, None).status, Status::Resent);
//! ```

mod acknowledgement;
mod adt;
mod batch;
mod identifier;
mod message;
mod pid;
mod update;

pub use acknowledgement::{Response, Status, reject_message};
pub use adt::apply_message;
pub use batch::{is_hl7, split_batch};
pub use message::MAX_MESSAGE_BYTES;
