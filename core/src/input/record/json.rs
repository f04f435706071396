//! A record as JSON: text or a list for each field, `{system, value}` for identifiers, and extras under `extra`.

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::{ReadOptions, Record, RecordBuilder, format_number};
use crate::schema::field::{Field, Kind, VALUE_SEPARATOR};
use crate::util::error::{Error, ErrorKind, Result};

impl Record {
    /// Reads a JSON object whose keys are fields in any usual spelling.
    ///
    /// ```
    /// use samepatient::{ErrorKind, Field, ReadOptions, Record};
    /// use serde_json::json;
    ///
    /// let read = |json| Record::from_json(&json, &ReadOptions::default());
    /// assert_eq!(read(json!({"Last Name": "Nguyen"}))?.get(Field::Family), Some("Nguyen"));
    /// assert_eq!(read(json!({"famly": "Nguyen"})).map_err(|error| error.kind), Err(ErrorKind::UnknownField));
    /// # Ok::<(), samepatient::Error>(())
    /// ```
    pub fn from_json(json: &Value, options: &ReadOptions) -> Result<Self> {
        let not_an_object = || Error::new(ErrorKind::InvalidInput, "A record must map field names to values.");
        let mut builder = RecordBuilder::new(options);
        for (key, value) in json.as_object().ok_or_else(not_an_object)? {
            if let ("extra", Value::Object(extras)) = (key.as_str(), value) {
                for (name, value) in extras {
                    builder.extra_key(name)?;
                    add_values(&mut builder, value)?;
                }
            } else if builder.key(key)? {
                add_values(&mut builder, value)?;
            }
        }
        builder.finish()
    }
}

fn add_values(builder: &mut RecordBuilder<'_>, json: &Value) -> Result<()> {
    for value in json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice) {
        if let Some(text) = format_scalar(value) {
            builder.text(&text)?;
        } else if let Some((system, value)) = split_identifier(value) {
            builder.identifier(&system, &value)?;
        } else if builder.accepts_entries() {
            builder.text(&value.to_string())?;
        } else {
            return Err(builder.wrong_type());
        }
    }
    Ok(())
}

fn split_identifier(json: &Value) -> Option<(String, String)> {
    Some((format_scalar(json.get("system")?)?, format_scalar(json.get("value")?)?))
}

fn format_scalar(json: &Value) -> Option<String> {
    match json {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(number) if number.is_f64() => number.as_f64().map(format_number),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?, &ReadOptions::default()).map_err(de::Error::custom)
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        for (field, cell) in self.iter() {
            map.serialize_entry(field.name(), &JsonCell { field, cell })?;
        }
        if self.extras().next().is_some() {
            map.serialize_entry("extra", &Extras(self))?;
        }
        map.end()
    }
}

/// The cell of a field, which serializes as it does in a record.
pub struct JsonCell<'a> {
    /// The field.
    pub field: Field,
    /// Its values.
    pub cell: &'a str,
}

impl JsonCell<'_> {
    /// Whether it serializes as its own text.
    pub fn is_text(&self) -> bool {
        self.field != Field::Identifiers && self.field.kind() != Kind::Entries && !self.cell.contains(VALUE_SEPARATOR)
    }
}

impl Serialize for JsonCell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let values = self.cell.split(VALUE_SEPARATOR);
        if self.field == Field::Identifiers {
            values.map(Identifier).collect::<Vec<_>>().serialize(serializer)
        } else if self.field.kind() == Kind::Entries {
            let parse = |json| serde_json::from_str(json).unwrap_or_else(|_| Value::from(json));
            values.map(parse).collect::<Vec<_>>().serialize(serializer)
        } else {
            Values(self.cell).serialize(serializer)
        }
    }
}

struct Values<'a>(&'a str);

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        if self.0.contains(VALUE_SEPARATOR) {
            serializer.collect_seq(self.0.split(VALUE_SEPARATOR))
        } else {
            serializer.serialize_str(self.0)
        }
    }
}

struct Identifier<'a>(&'a str);

impl Serialize for Identifier<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0.split_once('|') {
            Some((system, value)) if !value.is_empty() => {
                serializer.collect_map([("system", system), ("value", value)])
            }
            _ => serializer.serialize_str(self.0),
        }
    }
}

struct Extras<'a>(&'a Record);

impl Serialize for Extras<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.extras().map(|(name, cell)| (name, Values(cell))))
    }
}
