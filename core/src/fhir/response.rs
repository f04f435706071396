//! The response to a FHIR request.

use std::fmt;

use super::json::Object;
use crate::util::error::{Error, ErrorKind, Result};

/// An HTTP status and a resource. For a refused request the resource is an OperationOutcome.
#[derive(Clone, PartialEq, Eq)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The resource, as JSON text.
    pub body: String,
    /// The ids of the patients that it is about, for an access trail.
    pub patients: Vec<String>,
}

impl Answer {
    pub(super) fn new(status: u16, resource: Object, patients: Vec<String>) -> Self {
        Self { status, body: resource.end(), patients }
    }

    /// An OperationOutcome with the issue type that goes with this status.
    pub fn from_status(status: u16, message: &str) -> Self {
        let code = match status {
            200 => "informational",
            401 => "login",
            403 => "forbidden",
            404 => "not-found",
            405 | 406 | 415 => "not-supported",
            409 => "conflict",
            410 => "deleted",
            412 => "multiple-matches",
            413 => "too-long",
            422 => "business-rule",
            429 => "throttled",
            503 => "transient",
            500.. => "exception",
            _ => "invalid",
        };
        Self::from_issue(status, code, message)
    }

    pub(super) fn from_issue(status: u16, code: &str, message: &str) -> Self {
        let issue = Object::default().text("severity", if status < 400 { "information" } else { "error" });
        let issue = issue.text("code", code).text("diagnostics", message).end();
        Self::new(status, Object::resource("OperationOutcome").list("issue", &[issue]), Vec::new())
    }

    pub(super) fn from_result(result: Result<Self>) -> Self {
        result.unwrap_or_else(|Error { kind, message, .. }| Self::from_status(get_http_status(kind), &message))
    }
}

/// The HTTP status of an error.
pub fn get_http_status(kind: ErrorKind) -> u16 {
    match kind {
        ErrorKind::NotFound => 404,
        ErrorKind::Conflict => 409,
        ErrorKind::Io | ErrorKind::Cancelled => 503,
        ErrorKind::Damaged | ErrorKind::UnsupportedVersion => 500,
        _ => 400,
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Answer({}, {} patients)", self.status, self.patients.len())
    }
}
