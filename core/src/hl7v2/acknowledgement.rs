//! The result of a message, and the ACK that reports it. Neither holds a patient's value.

use encoding_rs::UTF_8;
use jiff::Timestamp;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::message::{Message, escape, is_code, is_version};
use crate::util::error::{Error, ErrorKind};

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It changed the registry.
    Applied,
    /// The registry already held what it says.
    Unchanged,
    /// The same message was accepted before.
    Resent,
    /// It is older than the stored version of its record, which stays current.
    Stale,
    /// It was not applied. The reason says why.
    Refused,
}

/// The result of one message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Response {
    /// What became of it.
    pub status: Status,
    /// The acknowledgement code: `AA`, `AE` or `AR`.
    pub code: &'static str,
    /// Why it was refused or is stale; otherwise empty.
    pub reason: String,
    /// The source that it wrote to, unless it was refused.
    pub source: Option<String>,
    /// The ACK, in the message's character set and without MLLP framing.
    #[serde(skip)]
    pub acknowledgement: Vec<u8>,
}

#[derive(Clone, Copy)]
pub(super) enum ErrorCode {
    NoHeader,
    TooLarge,
    CharacterSet,
    MessageType,
    Event,
    Forbidden,
    Internal,
    MissingSegment,
    MissingField,
    DataType,
    UnknownKey,
    DuplicateKey,
    Conflict,
}

impl ErrorCode {
    /// The acknowledgement code, and the error condition from HL7 table 0357.
    const fn get_codes(self) -> (&'static str, &'static str) {
        match self {
            Self::NoHeader => ("AR", "100^Segment sequence error"),
            Self::CharacterSet => ("AR", "103^Table value not found"),
            Self::MessageType => ("AR", "200^Unsupported message type"),
            Self::Event => ("AR", "201^Unsupported event code"),
            Self::TooLarge | Self::Forbidden | Self::Internal => ("AR", "207^Application internal error"),
            Self::MissingSegment => ("AE", "100^Segment sequence error"),
            Self::MissingField => ("AE", "101^Required field missing"),
            Self::DataType => ("AE", "102^Data type error"),
            Self::UnknownKey => ("AE", "204^Unknown key identifier"),
            Self::DuplicateKey => ("AE", "205^Duplicate key identifier"),
            Self::Conflict => ("AE", "207^Application internal error"),
        }
    }
}

pub(super) struct Rejection {
    code: ErrorCode,
    /// The field at fault, such as `PID-3`, or empty.
    location: &'static str,
    reason: String,
}

impl Rejection {
    pub fn new(code: ErrorCode, location: &'static str, reason: impl Into<String>) -> Self {
        Self { code, location, reason: reason.into() }
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::NotFound => ErrorCode::UnknownKey,
            ErrorKind::Conflict => ErrorCode::Conflict,
            ErrorKind::InvalidInput | ErrorKind::LimitExceeded => ErrorCode::DataType,
            _ => ErrorCode::Internal,
        };
        Self::new(code, "", error.message)
    }
}

/// Answers `AR` to a message that the host could not process, for example because its commit failed.
pub fn reject_message(message: &[u8], time: i64, reason: &str) -> Response {
    build_response(message, time, Err(Rejection::new(ErrorCode::Internal, "", reason)))
}

/// `result` holds the status and source of an accepted message.
pub(super) fn build_response(message: &[u8], time: i64, result: Result<(Status, String), Rejection>) -> Response {
    let (status, code, reason, source, error_segment) = match result {
        Ok((status, source)) => {
            let reason =
                if status == Status::Stale { "MSH-7 is older than the stored version, which stays." } else { "" };
            (status, "AA", reason.to_owned(), Some(source), String::new())
        }
        Err(Rejection { code, location, reason }) => {
            let ((code, condition), location) = (code.get_codes(), location.replace('-', "^1^"));
            let segment = format!("ERR||{location}|{condition}^HL70357|E||||{}\r", escape(&reason));
            (Status::Refused, code, reason, None, segment)
        }
    };
    // In a truncated header the fields may be PID's, and what they hold must not be sent back.
    let request = Message::parse_header(message).filter(Message::has_intact_header);
    let copy = |number| request.as_ref().map(|request| request.get_header().copy_field(number)).unwrap_or_default();
    let event = request.as_ref().map(Message::get_trigger_event).filter(|event| is_code(event)).unwrap_or_default();
    let version = request
        .as_ref()
        .map(|request| request.get_header().get(12, 1))
        .filter(|version| is_version(version))
        .unwrap_or("2.5".into());
    let character_set = request.as_ref().and_then(Message::get_character_set).unwrap_or_default();
    let header = [
        "MSH|^~\\&".to_owned(),
        copy(5),
        copy(6),
        copy(3),
        copy(4),
        Timestamp::from_millisecond(time).unwrap_or_default().strftime("%Y%m%d%H%M%S+0000").to_string(),
        String::new(),
        format!("ACK^{event}^ACK"),
        format!("{:016X}", xxh3_64_with_seed(copy(10).as_bytes(), time.cast_unsigned())),
        Some(copy(11)).filter(|id| id.len() == 1).unwrap_or("P".into()),
        version,
        format!("|||||{}", escape(&character_set)),
    ]
    .join("|");
    let result_segment = format!("MSA|{code}|{}|{}", copy(10), escape(&reason));
    let text = format!("{}\r{}\r{error_segment}", header.trim_end_matches('|'), result_segment.trim_end_matches('|'));
    let acknowledgement = request.map_or(UTF_8, |request| request.encoding).encode(&text).0.into_owned();
    Response { status, code, reason, source, acknowledgement }
}
