//! Options that control how records and tables are read.

use std::str::FromStr;

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use crate::schema::columns::{compact_name, parse_field};
use crate::schema::field::Field;
use crate::util::error::{Error, ErrorKind, Result};

/// How a source writes a date such as 03/04/1980.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub enum DateOrder {
    /// 4 March.
    #[serde(rename = "mdy", alias = "MDY", alias = "month_first", alias = "month-first")]
    MonthFirst,
    /// 3 April.
    #[serde(rename = "dmy", alias = "DMY", alias = "day_first", alias = "day-first")]
    DayFirst,
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match compact_name(name).as_str() {
            "MDY" | "MONTHFIRST" | "MMDDYYYY" => Ok(Self::MonthFirst),
            "DMY" | "DAYFIRST" | "DDMMYYYY" => Ok(Self::DayFirst),
            _ => Err(make_option_error("date_order", "\"mdy\" (month first) or \"dmy\" (day first)")),
        }
    }
}

/// Which part comes first in a whole name that has no comma.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum NameOrder {
    /// Anna Nagy.
    GivenFirst,
    /// Nagy Anna.
    FamilyFirst,
}

impl FromStr for NameOrder {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match compact_name(name).as_str() {
            "GIVENFIRST" => Ok(Self::GivenFirst),
            "FAMILYFIRST" => Ok(Self::FamilyFirst),
            _ => Err(make_option_error("name_order", "\"given_first\" or \"family_first\"")),
        }
    }
}

/// The date from which day numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum DateEpoch {
    /// 1899-12-30, as in spreadsheets.
    Excel,
    /// 1960-01-01, as in SAS and Stata.
    #[serde(alias = "stata")]
    Sas,
    /// 1970-01-01, as in R, Arrow and Parquet.
    #[serde(alias = "r")]
    Unix,
}

impl FromStr for DateEpoch {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match compact_name(name).as_str() {
            "EXCEL" => Ok(Self::Excel),
            "SAS" | "STATA" => Ok(Self::Sas),
            "R" | "UNIX" => Ok(Self::Unix),
            _ => Err(make_option_error("date_epoch", "\"excel\", \"sas\", \"stata\", \"r\" or \"unix\"")),
        }
    }
}

/// Which columns or keys to read, and how to read dates and names.
///
/// In JSON: `{"columns": {"given": "PT_FN", "phone": ["TEL1", "TEL2"], "ssn": null}, "extra": ["birth_place"],
/// "date_order": "dmy", "date_epoch": "sas", "name_order": "family_first"}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct ReadOptions {
    /// The columns that hold a field, instead of any that would be recognized. An empty list leaves it unread.
    #[serde(serialize_with = "serialize_columns")]
    pub columns: Vec<(Field, Vec<String>)>,
    /// Other columns to use as evidence.
    pub extra: Vec<String>,
    /// How to read dates such as 03/04/1980. By default each source's own dates decide.
    pub date_order: Option<DateOrder>,
    /// The epoch of dates that are day numbers. By default it is inferred for each source.
    pub date_epoch: Option<DateEpoch>,
    /// The order of the parts of a name. By default it is learned for each source.
    pub name_order: Option<NameOrder>,
}

impl ReadOptions {
    /// Reads a field, given by any usual spelling, from these columns.
    pub fn read_as(&mut self, field: &str, columns: Vec<String>) -> Result<()> {
        let field = parse_field(field).map_err(|error| Error {
            message: format!("In `columns`, which maps each field to its column: {}", error.message),
            ..error
        })?;
        match self.columns.iter_mut().find(|entry| entry.0 == field) {
            Some(entry) => entry.1.extend(columns),
            None => self.columns.push((field, columns)),
        }
        Ok(())
    }

    /// Reads the options from their JSON form. Absent and null options keep their defaults.
    pub fn from_json(json: &Value) -> Result<Self> {
        let mut options = Self::default();
        if json.is_null() {
            return Ok(options);
        }
        for (key, value) in json.as_object().ok_or_else(|| make_option_error("options", "an object"))? {
            match (key.as_str(), value) {
                ("columns" | "extra" | "date_order" | "dateOrder" | "date_epoch" | "name_order", Value::Null) => {}
                ("columns", Value::Object(columns)) => {
                    for (field, names) in columns {
                        options.read_as(field, parse_column_names(names, "columns")?)?;
                    }
                }
                ("columns", _) => return Err(make_option_error(key, "a mapping from fields to column names")),
                ("extra", _) => options.extra = parse_column_names(value, key)?,
                ("date_order" | "dateOrder", _) => {
                    options.date_order = Some(value.as_str().unwrap_or_default().parse()?);
                }
                ("date_epoch", _) => options.date_epoch = Some(value.as_str().unwrap_or_default().parse()?),
                ("name_order", _) => options.name_order = Some(value.as_str().unwrap_or_default().parse()?),
                _ => {
                    let message = format!(
                        "There is no option `{key}`. Use `columns`, `extra`, `date_order`, `date_epoch` or `name_order`."
                    );
                    return Err(Error::new(ErrorKind::InvalidInput, message).in_field(key));
                }
            }
        }
        Ok(options)
    }

    /// Whether `columns` has an entry for `field`.
    pub(crate) fn is_mapped(&self, field: Field) -> bool {
        self.columns.iter().any(|entry| entry.0 == field)
    }
}

fn parse_column_names(json: &Value, option: &str) -> Result<Vec<String>> {
    let names = match json {
        Value::Null => &[],
        Value::Array(names) => names.as_slice(),
        name => std::slice::from_ref(name),
    };
    let name = |name: &Value| name.as_str().map(String::from).ok_or_else(|| make_option_error(option, "column names"));
    names.iter().map(name).collect()
}

fn make_option_error(option: &str, expected: &str) -> Error {
    Error::new(ErrorKind::InvalidInput, format!("`{option}` takes {expected}.")).in_field(option)
}

fn serialize_columns<S: Serializer>(
    columns: &[(Field, Vec<String>)],
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(Some(columns.len()))?;
    columns.iter().try_for_each(|(field, names)| map.serialize_entry(field.name(), names))?;
    map.end()
}

impl<'de> Deserialize<'de> for ReadOptions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
