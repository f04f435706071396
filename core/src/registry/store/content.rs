//! A version's values as the log holds them: pairs of a field's word and its text.

use crate::input::record::Record;
use crate::normalize::{DateOrder, Normalized};
use crate::registry::Registry;
use crate::registry::store::event::{Bytes, Content, Event, RecordNumber, Word};
use crate::registry::store::log::{create_corruption_error, encode};
use crate::schema::field::Field;
use crate::util::error::Result;

/// Keeps an extra column's name from being read as a field's.
const EXTRA_PREFIX: &str = "extra:";

/// A reusable buffer for one record's values.
#[derive(Default)]
pub(crate) struct Values(Vec<u8>);

impl Values {
    pub fn content(&self, order: Option<DateOrder>) -> Content<'_> {
        Content { day_first: order.map(|order| order == DateOrder::DayFirst), values: Bytes(&self.0) }
    }
}

pub(crate) fn date_order(day_first: Option<bool>) -> Option<DateOrder> {
    day_first.map(|day_first| if day_first { DateOrder::DayFirst } else { DateOrder::MonthFirst })
}

impl<'a> Content<'a> {
    pub fn cells(self) -> impl Iterator<Item = (Word, &'a str)> {
        let mut unread = self.values.0;
        std::iter::from_fn(move || {
            let cell;
            (cell, unread) = postcard::take_from_bytes(unread).ok()?;
            Some(cell)
        })
    }
}

impl Registry {
    /// Writes all but the key, in an order that makes equal records equal bytes.
    pub(crate) fn encode_record(&mut self, record: &Record, values: &mut Values) -> Result<()> {
        let mut cells: Vec<(Word, &str)> = Vec::with_capacity(Field::ALL.len());
        let mut insert = |word, text| cells.insert(cells.partition_point(|&(earlier, _)| earlier < word), (word, text));
        for (field, text) in record.iter().filter(|(field, _)| !matches!(field, Field::Id | Field::Source)) {
            insert(self.intern(field.name())?, text);
        }
        for (name, text) in record.extras() {
            insert(self.intern(&[EXTRA_PREFIX, name].concat())?, text);
        }
        values.0.clear();
        cells.iter().try_for_each(|cell| encode(cell, &mut values.0))
    }

    pub(crate) fn content(&self, version: u32) -> Result<Content<'_>> {
        if self.state.version(version).is_erased {
            return Ok(Content { day_first: None, values: Bytes(&[]) });
        }
        match self.event(self.state.versions[version as usize].event)? {
            Event::Added { content, .. } | Event::Revised { content, .. } => Ok(content),
            _ => Err(create_corruption_error()),
        }
    }

    pub(crate) fn get_field(&self, word: Word) -> Option<Field> {
        self.state.words.fields.get(word as usize).copied().flatten()
    }

    pub(crate) fn get_extra_name(&self, word: Word) -> &str {
        self.state.word(word).strip_prefix(EXTRA_PREFIX).unwrap_or_default()
    }

    fn decode(&self, record: RecordNumber, content: Content) -> Record {
        let (stored, mut decoded) = (self.state.record(record), Record::default());
        decoded.push(Field::Id, &stored.id);
        decoded.push(Field::Source, self.state.word(stored.source));
        for (word, text) in content.cells() {
            match self.get_field(word) {
                Some(field) => decoded.push(field, text),
                None => decoded.push_extra(self.get_extra_name(word), text),
            }
        }
        decoded
    }

    pub(crate) fn version(&self, record: RecordNumber, version: u32) -> Result<Record> {
        Ok(self.decode(record, self.content(version)?))
    }

    pub(crate) fn normalize(&self, record: RecordNumber, content: Content) -> Result<Normalized> {
        Ok(self.state.scorer.normalize(&self.decode(record, content), date_order(content.day_first)))
    }

    pub(crate) fn normalized(&self, record: RecordNumber, version: u32) -> Result<Normalized> {
        self.normalize(record, self.content(version)?)
    }

    /// A record's current version, with the names, addresses and telecoms of its accepted versions as former entries.
    pub(crate) fn get_record_with_former_entries(&self, record: RecordNumber) -> Result<Record> {
        let mut current = self.version(record, self.state.record(record).accepted_version)?;
        for version in self.state.select_accepted_versions(record).into_iter().skip(1) {
            current.add_former_entries(&self.version(record, version)?);
        }
        Ok(current)
    }

    pub(crate) fn normalize_for_matching(&self, record: RecordNumber) -> Result<Normalized> {
        let order = date_order(self.content(self.state.record(record).accepted_version)?.day_first);
        Ok(self.state.scorer.normalize(&self.get_record_with_former_entries(record)?, order))
    }

    /// Whether a record's latest version has these values, and reads them the same way.
    pub(crate) fn has_content(&self, record: RecordNumber, content: Content) -> Result<bool> {
        let latest = self.content(self.state.record(record).latest)?;
        Ok(latest.values.0 == content.values.0
            && (content.day_first.is_none_or(|order| Some(order) == latest.day_first)
                || self.normalize(record, latest)? == self.normalize(record, content)?))
    }

    /// The order of day and month that a source was last seen to use.
    pub(crate) fn get_date_order(&self, source: &str) -> Option<DateOrder> {
        date_order(self.state.sources.get(self.state.words.numbers.get(source)?)?.day_first)
    }
}
