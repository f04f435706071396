//! The elements of a name, address, contact point or identifier that are kept but not matched.

use serde_json::{Map, Value};

use super::date::{parse_date_time, to_valid_date_time};
use crate::schema::field::EntryKind;

type Elements = &'static [(&'static str, DataType)];

enum DataType {
    String,
    /// A `code` or `uri`.
    Token,
    Enumeration(&'static [&'static str]),
    DateTime,
    PositiveInteger,
    Object(Elements),
    List(&'static DataType),
}

const STRINGS: DataType = DataType::List(&DataType::String);
const PERIOD: DataType = DataType::Object(&[("start", DataType::DateTime), ("end", DataType::DateTime)]);
const CODING: DataType =
    DataType::Object(&[("system", DataType::Token), ("code", DataType::Token), ("display", DataType::String)]);

const NAME: Elements = &[
    ("use", DataType::Enumeration(&["usual", "official", "temp", "nickname", "anonymous", "old", "maiden"])),
    ("given", STRINGS),
    ("prefix", STRINGS),
    ("suffix", STRINGS),
    ("period", PERIOD),
];
const ADDRESS: Elements = &[
    ("use", DataType::Enumeration(&["home", "work", "temp", "old", "billing"])),
    ("type", DataType::Enumeration(&["postal", "physical", "both"])),
    ("line", STRINGS),
    ("district", DataType::String),
    ("country", DataType::String),
    ("period", PERIOD),
];
const CONTACT_POINT: Elements = &[
    ("system", DataType::Enumeration(&["phone", "fax", "email", "pager", "url", "sms", "other"])),
    ("value", DataType::String),
    ("use", DataType::Enumeration(&["home", "work", "temp", "old", "mobile"])),
    ("rank", DataType::PositiveInteger),
    ("period", PERIOD),
];
const IDENTIFIER: Elements = &[
    ("use", DataType::Enumeration(&["usual", "official", "temp", "secondary", "old"])),
    ("type", DataType::Object(&[("coding", DataType::List(&CODING)), ("text", DataType::String)])),
    ("period", PERIOD),
    ("assigner", DataType::Object(&[("display", DataType::String)])),
];

/// Copies the elements that are valid FHIR. Writing uses it too, because a caller may have supplied an entry's details.
pub(super) fn copy_details<'a>(kind: EntryKind, get_element: impl Fn(&str) -> Option<&'a Value>) -> Map<String, Value> {
    let elements = match kind {
        EntryKind::Name => NAME,
        EntryKind::Address => ADDRESS,
        EntryKind::Telecom => CONTACT_POINT,
        EntryKind::Identifier => IDENTIFIER,
    };
    copy_elements(elements, &get_element)
}

fn copy_elements<'a>(elements: Elements, get_element: &dyn Fn(&str) -> Option<&'a Value>) -> Map<String, Value> {
    let copy =
        |(name, data_type): &(&str, DataType)| Some((name.to_string(), copy_value(get_element(name)?, data_type)?));
    elements.iter().filter_map(copy).collect()
}

fn copy_value(value: &Value, data_type: &DataType) -> Option<Value> {
    let text = value.as_str().unwrap_or_default().replace(char::is_control, " ");
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    match data_type {
        DataType::String => text.map(Value::from),
        DataType::Token => text.filter(|text| !text.contains(char::is_whitespace)).map(Value::from),
        DataType::Enumeration(codes) => text.filter(|text| codes.contains(text)).map(Value::from),
        DataType::DateTime => to_valid_date_time(text?).map(Value::from),
        DataType::PositiveInteger => {
            value.as_i64().filter(|number| (1..=i32::MAX.into()).contains(number)).map(Value::from)
        }
        DataType::Object(elements) => Some(copy_elements(elements, &|name| value.get(name)))
            .filter(|members| !members.is_empty())
            .map(Value::Object),
        DataType::List(item_type) => {
            let items: Vec<_> = value.as_array()?.iter().filter_map(|item| copy_value(item, item_type)).collect();
            (!items.is_empty()).then_some(Value::Array(items))
        }
    }
}

/// Whether a Period's `end` has passed at `time`. An `end` that is not a date counts as passed.
pub(super) fn has_ended(period: &Value, time: i64) -> bool {
    let end = period["end"].as_str().map(str::trim).filter(|end| !end.is_empty());
    end.is_some_and(|end| parse_date_time(end).is_none_or(|end| end.end <= time))
}

pub(super) fn has_started(period: &Value, time: i64) -> bool {
    period["start"].as_str().and_then(parse_date_time).is_none_or(|start| start.start <= time)
}
