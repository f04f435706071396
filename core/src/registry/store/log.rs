//! The stored form of a registry: a sequence of transactions, each sealed by a checksum.
//!
//! A transaction is `SPRG`, the format version, the length of its events, their checksum, and the
//! events in postcard's encoding. Each checksum is seeded with the previous one, so a transaction
//! that is missing, repeated or from another registry is detected.
//!
//! An erasure overwrites byte ranges of earlier transactions with zeros and recomputes their checksums, so no
//! position changes. Its own transaction lists the ranges, and so applies to a log that is not yet redacted too.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::event::Event;
use crate::util::error::{Error, ErrorKind, Result};

/// The version of the events and snapshots that this release writes. Version 1 has a subset of its events.
pub const FORMAT_VERSION: u8 = 2;

const MAGIC: &[u8; 4] = b"SPRG";
const CHECKSUM_OFFSET: usize = MAGIC.len() + 1 + size_of::<u32>();
const HEADER_BYTES: usize = CHECKSUM_OFFSET + size_of::<u64>();

#[derive(Default)]
pub(crate) struct Log {
    bytes: Vec<u8>,
    /// The position of each sealed transaction.
    starts: Vec<usize>,
    /// What erasures overwrote, in memory only, so that one that the host fails to store can be rolled back.
    overwritten: Vec<Overwritten>,
}

struct Overwritten {
    erasure_position: usize,
    position: usize,
    bytes: Vec<u8>,
}

impl Log {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Reserves space for a header, and returns the transaction's position.
    pub fn begin(&mut self) -> usize {
        self.bytes.extend([0; HEADER_BYTES]);
        self.len() - HEADER_BYTES
    }

    /// Appends an event to the open transaction, and returns its position.
    pub fn push(&mut self, event: &Event) -> Result<usize> {
        let position = self.len();
        encode(event, &mut self.bytes)?;
        Ok(position)
    }

    pub fn seal(&mut self, start: usize) -> Result<()> {
        let length = u32::try_from(self.len() - start - HEADER_BYTES).map_err(|_| {
            Error::new(ErrorKind::LimitExceeded, "One command may write at most 4 GB. Load the rows in several parts.")
        })?;
        let header = [&MAGIC[..], &[FORMAT_VERSION], &length.to_le_bytes()].concat();
        self.bytes[start..start + CHECKSUM_OFFSET].copy_from_slice(&header);
        self.starts.push(start);
        self.update_checksums(self.starts.len() - 1, self.len());
        Ok(())
    }

    /// Drops everything from the transaction at `position` on, and reverts the erasures among it.
    pub fn truncate(&mut self, position: usize) {
        self.bytes.truncate(position);
        self.starts.truncate(self.starts.partition_point(|&start| start < position));
        let mut first_restored = position;
        while let Some(patch) = self.overwritten.pop_if(|patch| patch.erasure_position >= position) {
            if let Some(target) = self.bytes.get_mut(patch.position..patch.position + patch.bytes.len()) {
                target.copy_from_slice(&patch.bytes);
                first_restored = first_restored.min(patch.position);
            }
        }
        if first_restored < position {
            self.update_checksums(self.find_transaction(first_restored), position);
        }
    }

    pub fn is_transaction_start(&self, position: usize) -> bool {
        self.starts.binary_search(&position).is_ok()
    }

    /// Verifies and appends sealed transactions. Returns whether one of them redacted earlier bytes.
    pub fn extend(&mut self, bytes: Vec<u8>) -> Result<bool> {
        let (mut start, patch_count) = (self.len(), self.overwritten.len());
        if self.bytes.is_empty() {
            self.bytes = bytes;
        } else {
            self.bytes.extend(bytes);
        }
        while start < self.len() {
            let events = start + HEADER_BYTES..start + HEADER_BYTES + read_event_length(&self.bytes[start..])?;
            let is_valid =
                |log: &Self| log.read_checksum(start) == log.compute_checksum(log.starts.len(), events.clone());
            if !is_valid(self) {
                let (_, second_event) = self.read(events.clone())?;
                let (Event::Redacted(ranges), _) = self.read(second_event..events.end)? else {
                    return Err(create_corruption_error());
                };
                self.redact(&ranges, start)?;
                is_valid(self).then_some(()).ok_or_else(create_corruption_error)?;
            }
            self.starts.push(start);
            start = events.end;
        }
        Ok(self.overwritten.len() > patch_count)
    }

    /// Overwrites `ranges` with zeros. They lie in the sealed transactions before `erasure_position`.
    pub fn redact(&mut self, ranges: &[Range<usize>], erasure_position: usize) -> Result<()> {
        let is_in_events = |range: &Range<usize>| {
            let events = self.get_event_range(self.find_transaction(range.start), erasure_position);
            events.start <= range.start && range.start <= range.end && range.end <= events.end
        };
        let is_sorted = ranges.array_windows().all(|[first, second]| first.end <= second.start);
        if self.starts.is_empty() || !is_sorted || !ranges.iter().all(is_in_events) {
            return Err(create_corruption_error());
        }
        for range in ranges {
            let bytes = self.bytes[range.clone()].to_vec();
            self.overwritten.push(Overwritten { erasure_position, position: range.start, bytes });
            self.bytes[range.clone()].fill(0);
        }
        if let Some(first) = ranges.first() {
            self.update_checksums(self.find_transaction(first.start), erasure_position);
        }
        Ok(())
    }

    /// The position in the log of `part`, which an event borrows from it.
    pub fn locate(&self, part: &[u8]) -> Range<usize> {
        let start = part.as_ptr().addr() - self.bytes.as_ptr().addr();
        start..start + part.len()
    }

    /// The byte range of the events of each transaction from `position` on.
    pub fn list_event_ranges(&self, position: usize) -> Vec<Range<usize>> {
        let first = self.starts.partition_point(|&start| start < position);
        (first..self.starts.len()).map(|index| self.get_event_range(index, self.len())).collect()
    }

    /// The event at the start of `range`, and the position after it.
    pub fn read(&self, range: Range<usize>) -> Result<(Event<'_>, usize)> {
        let end = range.end;
        let (event, rest): (Event, _) =
            postcard::take_from_bytes(&self.bytes[range]).map_err(|_| create_corruption_error())?;
        Ok((event.migrate(), end - rest.len()))
    }

    pub fn event(&self, position: usize) -> Result<Event<'_>> {
        Ok(self.read(position..self.len())?.0)
    }

    fn find_transaction(&self, position: usize) -> usize {
        self.starts.partition_point(|&start| start <= position).saturating_sub(1)
    }

    /// `end` is where the last sealed transaction ends.
    fn get_event_range(&self, index: usize, end: usize) -> Range<usize> {
        self.starts[index] + HEADER_BYTES..self.starts.get(index + 1).copied().unwrap_or(end)
    }

    fn read_checksum(&self, start: usize) -> u64 {
        self.bytes[start + CHECKSUM_OFFSET..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    fn compute_checksum(&self, index: usize, events: Range<usize>) -> u64 {
        let seed = index.checked_sub(1).map_or(0, |previous| self.read_checksum(self.starts[previous]));
        xxh3_64_with_seed(&self.bytes[events], seed)
    }

    fn update_checksums(&mut self, first_index: usize, end: usize) {
        for index in first_index..self.starts.len() {
            let (start, checksum) =
                (self.starts[index], self.compute_checksum(index, self.get_event_range(index, end)));
            self.bytes[start + CHECKSUM_OFFSET..start + HEADER_BYTES].copy_from_slice(&checksum.to_le_bytes());
        }
    }
}

/// Validates the header at the start of `bytes`, and returns the length of the transaction's events.
fn read_event_length(bytes: &[u8]) -> Result<usize> {
    let (&version, rest) =
        bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first).ok_or_else(create_corruption_error)?;
    if version > FORMAT_VERSION {
        let message = format!(
            "The registry has format version {version}, and this release reads up to version {FORMAT_VERSION}. \
             Upgrade samepatient."
        );
        return Err(Error::new(ErrorKind::UnsupportedVersion, message));
    }
    let length = u32::from_le_bytes(*rest.first_chunk().ok_or_else(create_corruption_error)?) as usize;
    let is_complete = bytes.len().checked_sub(HEADER_BYTES).is_some_and(|available| available >= length);
    (version > 0 && is_complete).then_some(length).ok_or_else(create_corruption_error)
}

pub(crate) fn encode(value: &impl serde::Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    postcard::serialize_with_flavor(value, Appender(bytes)).map_err(|_| create_corruption_error())
}

/// Appends slices with one copy each, where `postcard::to_extend` copies byte by byte.
struct Appender<'a>(&'a mut Vec<u8>);

impl postcard::ser_flavors::Flavor for Appender<'_> {
    type Output = ();

    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

pub(crate) fn create_corruption_error() -> Error {
    Error::new(
        ErrorKind::Damaged,
        "The registry's events are damaged, out of order or from another registry. Restore it from a backup.",
    )
}
