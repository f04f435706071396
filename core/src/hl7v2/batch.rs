//! Splits a file into messages. It works on bytes, because each message names its own character set.

use crate::util::error::{Error, ErrorKind, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Segment terminators, and the MLLP frame bytes that a captured stream contains.
const LINE_BREAKS: &[u8] = b"\r\n\x0b\x1c";

/// The non-blank lines of `bytes`. Concatenated files may have a byte order mark on any line.
pub(super) fn split_segments(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes
        .split(|byte| LINE_BREAKS.contains(byte))
        .map(|line| line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii_start())
        // 0x1A is the end-of-file marker of DOS programs.
        .filter(|line| !matches!(line, [] | [0x1a]))
}

/// Whether `bytes`, the start of a file, is an HL7 v2 message header, batch header or file header.
pub fn is_hl7(bytes: &[u8]) -> bool {
    split_segments(bytes).next().is_some_and(|line| {
        let is_header = [b"MSH", b"BHS", b"FHS"].iter().any(|name| line.starts_with(*name));
        is_header && line.get(3..7).is_some_and(|delimiters| delimiters.iter().all(u8::is_ascii_punctuation))
    })
}

/// The messages of a file, without batch headers and trailers.
///
/// A batch whose trailer (BTS-1) gives another message count than it holds is an error: the file is incomplete.
pub fn split_batch(file: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (mut messages, mut batch_start, mut is_in_message) = (Vec::<Vec<u8>>::new(), 0, false);
    for segment in split_segments(file) {
        match segment.get(..3).unwrap_or_default() {
            name @ (b"FHS" | b"BHS" | b"BTS" | b"FTS") => {
                if name == b"BTS" {
                    check_message_count(segment, messages.len() - batch_start)?;
                }
                (batch_start, is_in_message) = (messages.len(), false);
            }
            name => match messages.last_mut().filter(|_| is_in_message && name != b"MSH") {
                Some(message) => message.extend([b"\r", segment].concat()),
                None => {
                    messages.push(segment.to_vec());
                    is_in_message = true;
                }
            },
        }
    }
    Ok(messages)
}

fn check_message_count(trailer: &[u8], message_count: usize) -> Result<()> {
    let field = trailer.split(|byte| Some(byte) == trailer.get(3)).nth(1).unwrap_or_default();
    match String::from_utf8_lossy(field).trim().parse::<usize>() {
        Ok(expected) if expected != message_count => Err(Error::new(
            ErrorKind::InvalidInput,
            format!("BTS-1 gives a message count of {expected}, but the batch holds {message_count}."),
        )),
        _ => Ok(()),
    }
}
