//! A decoded message, and access to its values.

use encoding_rs::{Encoding, UTF_8};
use er7::escape::Escape;
use er7::{Repetition, Separators};
use xxhash_rust::xxh3::Xxh3;

use super::acknowledgement::{ErrorCode, Rejection};
use super::batch::split_segments;

/// The largest message that is read. ADT messages are a few kilobytes.
pub const MAX_MESSAGE_BYTES: usize = 1 << 20;

/// The segments that are parsed. The others hold nothing about the patient's identity.
const PARSED_SEGMENTS: [&[u8]; 4] = [b"MSH", b"EVN", b"PID", b"MRG"];

pub(super) struct Message {
    parsed: er7::Message,
    pub encoding: &'static Encoding,
}

impl Message {
    /// Parses the MSH segment alone, so that a message that cannot be decoded can still be acknowledged.
    pub fn parse_header(bytes: &[u8]) -> Option<Self> {
        let line = split_segments(bytes).next().filter(|line| line.starts_with(b"MSH"))?;
        let line = &line[..line.len().min(MAX_MESSAGE_BYTES)];
        let parse = |encoding: &'static Encoding| {
            Some(Self { parsed: er7::parse(&encoding.decode_without_bom_handling(line).0).ok()?, encoding })
        };
        // MSH-18 itself is ASCII.
        parse(parse(UTF_8)?.find_declared_encoding().unwrap_or(UTF_8))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Rejection> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(Rejection::new(
                ErrorCode::TooLarge,
                "",
                format!("The message exceeds {MAX_MESSAGE_BYTES} bytes."),
            ));
        }
        let no_header =
            || Rejection::new(ErrorCode::NoHeader, "", "The message does not start with a valid MSH segment.");
        let encoding = Self::parse_header(bytes).ok_or_else(no_header)?.find_declared_encoding().ok_or_else(|| {
            Rejection::new(ErrorCode::CharacterSet, "MSH-18", "MSH-18 names an unsupported character set.")
        })?;
        let is_parsed = |segment: &&[u8]| PARSED_SEGMENTS.iter().any(|name| segment.starts_with(name));
        let segments = split_segments(bytes).filter(is_parsed).collect::<Vec<_>>().join(&b'\r');
        let text = encoding.decode_without_bom_handling_and_without_replacement(&segments).ok_or_else(|| {
            let reason = format!("The message is not valid {}. Name its character set in MSH-18.", encoding.name());
            Rejection::new(ErrorCode::CharacterSet, "MSH-18", reason)
        })?;
        let message = Self { parsed: er7::parse(&text).map_err(|_| no_header())?, encoding };
        if message.get_segments("MSH").count() > 1 {
            return Err(Rejection::new(ErrorCode::NoHeader, "", "The frame holds several messages. Send one a frame."));
        }
        Ok(message)
    }

    /// The character set of HL7 table 0211 that MSH-18 names. UTF-8 covers the default, which is ASCII.
    fn find_declared_encoding(&self) -> Option<&'static Encoding> {
        let label = match self.get_declared_name().to_ascii_uppercase().as_str() {
            "" | "ASCII" | "ISO IR6" | "UNICODE" | "UNICODE UTF-8" => "utf-8".into(),
            "GB 18030-2000" => "gb18030".into(),
            "KS X 1001" => "euc-kr".into(),
            "BIG-5" => "big5".into(),
            "ISO IR87" => "iso-2022-jp".into(),
            name => name.replace("8859/", "iso-8859-"),
        };
        // UTF-16 has another output encoding, and cannot be framed or split as bytes.
        Encoding::for_label(label.as_bytes()).filter(|&encoding| encoding.output_encoding() == encoding)
    }

    /// Japanese senders name their character set in the second repetition, after an empty one.
    fn get_declared_name(&self) -> String {
        self.get_header().get_field(18).last().map(|name| name.get(1)).unwrap_or_default()
    }

    /// MSH-18, unless it names an unsupported character set.
    pub fn get_character_set(&self) -> Option<String> {
        self.find_declared_encoding().map(|_| self.get_declared_name())
    }

    /// Whether the fields up to the control id are in their positions, judging by the version and message type.
    pub fn has_intact_header(&self) -> bool {
        let (header, version) = (self.get_header(), self.get_header().get(12, 1));
        let has_no_version = version.is_empty() && header.fields.len() <= 12;
        is_version(&version) || (is_code(&header.get(9, 1)) && (version.contains("2.") || has_no_version))
    }

    pub fn get_segments<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Segment<'a>> {
        self.parsed.segments_named(name).map(|segment| Segment { message: self, fields: &segment.fields })
    }

    pub fn get_header(&self) -> Segment<'_> {
        self.get_segments("MSH").next().unwrap_or(Segment { message: self, fields: &[] })
    }

    /// MSH-9.2, or EVN-1 in versions before 2.3.
    pub fn get_trigger_event(&self) -> String {
        let event = Some(self.get_header().get(9, 2)).filter(|event| !event.is_empty());
        event.or_else(|| Some(self.get_segments("EVN").next()?.get(1, 1))).unwrap_or_default()
    }

    fn unescape(&self, raw: &str) -> String {
        let (separators, mut text) = (&self.parsed.separators, String::new());
        for token in er7::escape::escapes(raw, separators) {
            match token {
                Escape::Highlight | Escape::Normal => {}
                Escape::Formatting(_) => text.push(' '),
                // The bytes are in the message's character set, where er7 assumes UTF-8.
                Escape::Hex(digits) if let Some(bytes) = decode_hex(digits) => {
                    text += &self.encoding.decode_without_bom_handling(&bytes).0;
                }
                token => {
                    let mut sequence = String::new();
                    token.write_er7(&mut sequence, separators);
                    text += &er7::escape::unescape(&sequence, separators);
                }
            }
        }
        text.trim().to_owned()
    }
}

/// Whether `text` has the form of a message type or trigger event.
pub(super) fn is_code(text: &str) -> bool {
    text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

pub(super) fn is_version(text: &str) -> bool {
    text.starts_with("2.") && text.len() <= 5 && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn decode_hex(digits: &str) -> Option<Vec<u8>> {
    (0..digits.len()).step_by(2).map(|index| u8::from_str_radix(digits.get(index..index + 2)?, 16).ok()).collect()
}

/// Identifies a message of a source, whatever its line endings.
pub(super) fn compute_digest(bytes: &[u8], source: &str) -> u128 {
    let mut hasher = Xxh3::new();
    for line in split_segments(bytes).chain([source.as_bytes()]) {
        hasher.update(line);
        hasher.update(b"\r");
    }
    hasher.digest128()
}

/// Fields and components are numbered from 1, as in the standard.
#[derive(Clone, Copy)]
pub(super) struct Segment<'a> {
    message: &'a Message,
    fields: &'a [er7::Field],
}

impl<'a> Segment<'a> {
    /// The repetitions of a field that are neither empty nor null.
    pub fn get_field(self, number: usize) -> impl Iterator<Item = Composite<'a>> {
        let repetitions = self.fields.get(number - 1).into_iter().flat_map(|field| &field.repetitions);
        repetitions
            .filter(|repetition| !repetition.is_empty() && !repetition.is_null())
            .map(move |repetition| Composite { message: self.message, repetition })
    }

    /// A component of a field's first repetition.
    pub fn get(self, field: usize, component: usize) -> String {
        self.get_field(field).next().map(|value| value.get(component)).unwrap_or_default()
    }

    /// Whether the field holds `""` and nothing else, which tells the receiver to delete its value.
    pub fn is_null(self, number: usize) -> bool {
        let repetitions = self.fields.get(number - 1).into_iter().flat_map(|field| &field.repetitions);
        let mut parts = repetitions.flat_map(|item| &item.components).flat_map(|item| &item.subcomponents);
        parts.clone().any(er7::Subcomponent::is_null) && parts.all(|part| part.is_null() || part.is_empty())
    }

    /// The first three components of a field, escaped for a message with the default delimiters.
    pub fn copy_field(self, number: usize) -> String {
        let components = [1, 2, 3].map(|component| escape(&self.get(number, component)));
        components.join("^").trim_end_matches('^').to_owned()
    }
}

/// One repetition of a field.
#[derive(Clone, Copy)]
pub(super) struct Composite<'a> {
    message: &'a Message,
    repetition: &'a Repetition,
}

impl Composite<'_> {
    /// The first subcomponent of a component, unescaped. It is empty if absent or null.
    pub fn get(self, component: usize) -> String {
        self.get_subcomponent(component, 1)
    }

    pub fn get_subcomponent(self, component: usize, subcomponent: usize) -> String {
        let part = self.repetition.component(component).and_then(|component| component.subcomponent(subcomponent));
        part.filter(|part| !part.is_null()).map(|part| self.message.unescape(&part.raw)).unwrap_or_default()
    }
}

pub(super) fn escape(text: &str) -> String {
    er7::escape::escape(&text.replace(char::is_control, " "), &Separators::default()).into_owned()
}
