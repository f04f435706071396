//! From a table of patients to a table of tokens.

use std::fmt::Write;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::given_names::find_variants;
use super::table::{MAX_TOKENS_PER_CELL, TOKEN_PREFIX, TOKEN_VERSION, TokenKind};
use crate::batch::{Batch, DistinctRecords};
use crate::input::frame::{Cells, Frame, TextColumn};
use crate::schema::attribute::Attribute;
use crate::table::{Row, Table, Value};
use crate::text::phonetic;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;
use crate::util::progress::Progress;

/// The minimum length of a secret. Whoever guesses it can test any name against the tokens.
pub const MIN_SECRET_BYTES: usize = 16;

/// Both names and the birth date link by themselves only if fewer people than this are expected to share them.
const MAX_EXPECTED_NAMESAKES: f64 = 1e-3;

/// The other party's table may be larger than this one, so namesakes are counted in at least this population.
const MIN_POPULATION: f64 = 1e6;

/// The share of people with one birth date, under either order of day and month.
const BIRTH_DATE_SHARE: f64 = 6e-5;

/// The share that is assumed for a name that neither the table nor the Census list shows to be commoner.
const MIN_NAME_SHARE: f64 = 1e-4;

const RECORDS_PER_TASK: usize = 1024;

/// Each row's tokens, as columns in the order of [`get_token_columns`](super::get_token_columns).
pub fn tokenize(frame: &Frame<'_>, secret: &[u8], progress: &Progress) -> Result<Vec<TextColumn>> {
    let mac = Hmac::<Sha256>::new_from_slice(secret).ok().filter(|_| secret.len() >= MIN_SECRET_BYTES);
    let mac = mac.ok_or_else(|| {
        let message = format!("`secret` must have at least {MIN_SECRET_BYTES} bytes. Use 32 random bytes or more.");
        Error::new(ErrorKind::InvalidInput, message).in_field("secret")
    })?;
    let hasher = TokenHasher(mac.chain_update(TOKEN_VERSION));
    let records = DistinctRecords::read(&Batch::new(vec![frame], None, &[])?, progress)?;
    let table = &records.table;
    let has_values = |attribute| table.values(attribute).next().is_some();
    if frame.rows > 0
        && !(has_values(Attribute::BirthDate) && [Attribute::Given, Attribute::Family].into_iter().any(has_values))
    {
        let message = "Tokens need a name and a birth date, and the table lacks one of them.";
        return Err(Error::new(ErrorKind::NoUsableColumns, message));
    }
    let chunks = parallel::map_ranges(table.len(), RECORDS_PER_TASK, |range| {
        let mut columns = TokenKind::ALL.map(|_| TextColumn::default());
        for record in range {
            let tokens = hasher.hash_record(table, table.row(record as u32));
            columns.iter_mut().zip(tokens).for_each(|(column, tokens)| column.push(&format_cell(tokens)));
        }
        progress.advance(0).map(|()| columns)
    });
    let chunks = chunks.into_iter().collect::<Result<Vec<_>>>()?;
    let secret_check = format_cell(vec![hasher.hash_parts(&["secret_check"])]);
    let mut columns = Vec::from([TOKEN_VERSION, &secret_check].map(|cell| (0..frame.rows).map(|_| cell).collect()));
    columns.extend(parallel::map((0..TokenKind::ALL.len()).collect(), |kind| {
        let get_cell = |record: usize| chunks[record / RECORDS_PER_TASK][kind].get(record % RECORDS_PER_TASK);
        (0..frame.rows as u32).map(|row| get_cell(records.get_record_index(row) as usize)).collect()
    }));
    Ok(columns)
}

/// Sorted, so that a token's position says nothing about its field.
fn format_cell(mut tokens: Vec<u128>) -> String {
    tokens.sort_unstable();
    tokens.dedup();
    let mut cell = String::with_capacity(34 * tokens.len());
    for token in tokens {
        let _ = write!(cell, "{}{TOKEN_PREFIX}{token:032x}", if cell.is_empty() { "" } else { " " });
    }
    cell
}

struct TokenHasher(Hmac<Sha256>);

impl TokenHasher {
    fn hash_parts(&self, parts: &[&str]) -> u128 {
        let mac = parts.iter().fold(self.0.clone(), |mac, part| mac.chain_update([0x1F]).chain_update(part));
        mac.finalize().into_bytes().first_chunk().copied().map_or(0, u128::from_be_bytes)
    }

    fn hash_record(&self, table: &Table, row: Row<'_>) -> [Vec<u128>; TokenKind::ALL.len()] {
        let mut tokens: [Vec<u128>; TokenKind::ALL.len()] = Default::default();
        let mut add = |kind: TokenKind, parts: &[&str]| {
            if tokens[kind as usize].len() < MAX_TOKENS_PER_CELL {
                tokens[kind as usize].push(self.hash_parts(parts));
            }
        };
        let values = TokenValues::new(row);
        let given = values.given.as_deref();
        let mut anchors: Vec<String> = Vec::new();
        if let Some(date) = values.birth_date.as_deref() {
            // Given and family names share a domain, so that swapped names can be recognized.
            given.inspect(|given| add(TokenKind::Given, &["name", date, given]));
            values.given_variants.iter().for_each(|variant| add(TokenKind::GivenVariant, &["name", date, variant]));
            values.families.iter().for_each(|family| add(TokenKind::Family, &["name", date, family]));
            if is_rare_name(table, row) {
                // Only its presence matters, since the names' own tokens are compared.
                add(
                    TokenKind::RareName,
                    &["rare", date, given.unwrap_or_default(), values.families.first().map_or("", String::as_str)],
                );
            }
            values.contacts.iter().for_each(|contact| add(TokenKind::Contact, &["contact", date, contact]));
            values.identifiers.iter().for_each(|id| add(TokenKind::Identifier, &["identifier", date, id]));
            row.values(Attribute::PostalCode)
                .for_each(|code| add(TokenKind::PostalCode, &["postal", date, code.text()]));
            anchors.extend(given.map(|given| [date, given].join("|")));
            anchors.extend(values.families.iter().map(|family| [date, family].join("|")));
        }
        if let Some((given, year)) = given.zip(values.birth_year) {
            for anchor in values.families.iter().map(|family| [year, given, family].join("|")) {
                let details = values.contacts.iter().chain(&values.identifiers);
                details.for_each(|detail| add(TokenKind::NameAndYear, &["year", &anchor, detail]));
                anchors.push(anchor);
            }
        }
        for (kind, value) in values.distinguishing.into_iter().filter_map(|(kind, value)| Some((kind, value?))) {
            anchors.iter().for_each(|anchor| add(kind, &[TokenKind::ALL[kind as usize].1, anchor, value]));
        }
        tokens
    }
}

/// The forms in which a record's values are hashed.
struct TokenValues<'a> {
    /// The first word of the first given name. All names are in a spelling that homophones share.
    given: Option<String>,
    given_variants: Vec<String>,
    /// Each family name without spaces, and each long word of it.
    families: Vec<String>,
    /// The year, then day and month in ascending order, so that either order of the two agrees.
    birth_date: Option<String>,
    birth_year: Option<&'a str>,
    contacts: Vec<&'a str>,
    identifiers: Vec<&'a str>,
    distinguishing: [(TokenKind, Option<&'a str>); 5],
}

impl<'a> TokenValues<'a> {
    fn new(row: Row<'a>) -> Self {
        let get_texts = |attribute| row.values(attribute).map(Value::text);
        let given = row.values(Attribute::Given).next().filter(|_| !row.has(Attribute::Newborn));
        let mut given_words = given.into_iter().flat_map(|given| given.text().split(' '));
        let given = given.zip(given_words.next().filter(|word| word.len() > 1));
        let middle = given_words.next().or_else(|| get_texts(Attribute::Middle).next()?.split(' ').next());
        let mut families: Vec<String> = Vec::new();
        for family in get_texts(Attribute::Family).filter(|family| family.len() > 1) {
            families.push(to_phonetic(&family.replace(' ', "")));
            families.extend(family.split(' ').filter(|word| word.len() > 3 && *word != family).map(to_phonetic));
        }
        let date = row.values(Attribute::BirthDate).next();
        let format_date = |date: u32| {
            let (month, day) = (date / 100 % 100, date % 100);
            format!("{}-{}-{}", date / 10_000, month.min(day), month.max(day))
        };
        let ssn_endings = get_texts(Attribute::Ssn).filter_map(|ssn| ssn.get(ssn.len().saturating_sub(4)..));
        Self {
            given: given.map(|given| to_phonetic(given.1)),
            given_variants: given
                .into_iter()
                .flat_map(|(value, name)| find_variants(value, name))
                .map(to_phonetic)
                .collect(),
            families,
            birth_date: date.filter(|date| date.is_whole()).map(|date| format_date(date.date())),
            birth_year: date.and_then(|date| date.text().get(..4)),
            contacts: [Attribute::Street, Attribute::Phone, Attribute::Email].into_iter().flat_map(get_texts).collect(),
            identifiers: ssn_endings.chain(get_texts(Attribute::NationalId)).collect(),
            distinguishing: [
                (TokenKind::Sex, get_texts(Attribute::Sex).next()),
                (TokenKind::MiddleInitial, middle.map(|name| &name[..name.ceil_char_boundary(1)])),
                (TokenKind::MiddleName, middle.filter(|name| name.chars().count() > 1)),
                (TokenKind::Suffix, get_texts(Attribute::Suffix).next()),
                (TokenKind::BirthOrder, get_texts(Attribute::BirthOrder).next()),
            ],
        }
    }
}

fn to_phonetic(name: &str) -> String {
    String::from_utf8_lossy(&phonetic::encode_sounds(name)).into_owned()
}

/// Whether both names and the birth date are unlikely to be anyone else's, by the table's and the Census frequencies.
fn is_rare_name(table: &Table, row: Row<'_>) -> bool {
    let population = f64::from(table.population());
    let get_share = |attribute, min_share: f64| {
        let value = row.values(attribute).next().filter(|value| value.is_whole())?;
        // One person's own rows say nothing about how common the value is.
        let table_share = f64::from(value.count().saturating_sub(3)) / population;
        Some(table_share.max(value.census_share().unwrap_or(0.0)).max(min_share))
    };
    let is_new_year = row.values(Attribute::BirthDate).any(|date| date.date() % 10_000 == 101);
    let shares = [
        get_share(Attribute::Given, MIN_NAME_SHARE),
        get_share(Attribute::Family, MIN_NAME_SHARE),
        get_share(Attribute::BirthDate, BIRTH_DATE_SHARE),
    ];
    let share: Option<f64> = shares.into_iter().product();
    !is_new_year && share.is_some_and(|share| share * population.max(MIN_POPULATION) <= MAX_EXPECTED_NAMESAKES)
}
