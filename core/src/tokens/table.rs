//! The columns of a token table, and reading them back.

use crate::input::frame::Cells;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;

/// The version of the token rules. Tables of different versions cannot be linked.
pub const TOKEN_VERSION: &str = "v1";

const VERSION_COLUMN: &str = "token_version";
const SECRET_COLUMN: &str = "secret_check";

/// A token is this prefix, which keeps spreadsheets from reading it as a number, and 128 bits in hex.
pub(super) const TOKEN_PREFIX: &str = "t";

/// A column of tokens. A cell holds one token for each combination of the row's values, separated by spaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// Birth date and given name.
    Given,
    /// Birth date and each nickname or corrected spelling of the given name.
    GivenVariant,
    /// Birth date and family name.
    Family,
    /// Birth date and both names, only where few people would share them.
    RareName,
    /// Birth date and street, phone or email.
    Contact,
    /// Birth date and postal code.
    PostalCode,
    /// Birth date and SSN ending or national id.
    Identifier,
    /// Both names, birth year, and a contact or an identifier.
    NameAndYear,
    // These only ever prevent a link. Each is hashed with the birth date, and with both names and the birth year.
    Sex,
    MiddleInitial,
    MiddleName,
    Suffix,
    BirthOrder,
}

impl TokenKind {
    pub const ALL: [(Self, &str); 13] = [
        (Self::Given, "token_given"),
        (Self::GivenVariant, "token_given_variant"),
        (Self::Family, "token_family"),
        (Self::RareName, "token_rare_name"),
        (Self::Contact, "token_contact"),
        (Self::PostalCode, "token_postal_code"),
        (Self::Identifier, "token_identifier"),
        (Self::NameAndYear, "token_name_and_year"),
        (Self::Sex, "token_sex"),
        (Self::MiddleInitial, "token_middle_initial"),
        (Self::MiddleName, "token_middle_name"),
        (Self::Suffix, "token_suffix"),
        (Self::BirthOrder, "token_birth_order"),
    ];
}

/// The names of a token table's columns, other than the row's key.
pub fn get_token_columns() -> Vec<&'static str> {
    [VERSION_COLUMN, SECRET_COLUMN].into_iter().chain(TokenKind::ALL.map(|kind| kind.1)).collect()
}

/// One column's tokens, and where each row's end.
struct TokenColumn {
    tokens: Vec<u128>,
    ends: Vec<usize>,
}

/// The tokens of two tables, with rows numbered through the left and then the right.
pub(super) struct TokenTable {
    columns: Vec<TokenColumn>,
    pub right_start: u32,
    pub row_count: u32,
}

/// A token table's row count, and its columns in the order of [`get_token_columns`]. An absent column is `None`.
pub type TokenInput<'a> = (usize, &'a [Option<&'a dyn Cells>]);

impl TokenTable {
    pub fn parse(tables: [TokenInput<'_>; 2]) -> Result<Self> {
        let get_cells = |index: usize| {
            tables.into_iter().flat_map(move |(row_count, columns)| {
                let column = columns.get(index).copied().flatten();
                (0..row_count).map(move |row| column.map_or("", |column| column.get(row).trim()))
            })
        };
        if get_cells(0).any(str::is_empty) {
            let message = format!("A row has no `{VERSION_COLUMN}`. Pass the tables that `tokenize` returned.");
            return Err(Error::new(ErrorKind::MissingColumn, message).in_field(VERSION_COLUMN));
        }
        if get_cells(0).any(|version| version != TOKEN_VERSION) {
            let message =
                format!("This release links `{VERSION_COLUMN}` {TOKEN_VERSION} only. Tokenize both tables with it.");
            return Err(Error::new(ErrorKind::UnsupportedVersion, message).in_field(VERSION_COLUMN));
        }
        let names = get_token_columns();
        // A dropped column could be one that keeps twins apart.
        let is_absent =
            |index: &usize| tables.iter().any(|it| it.0 > 0 && it.1.get(*index).is_none_or(Option::is_none));
        if let Some(name) = (0..names.len()).find(is_absent).map(|index| names[index]) {
            return Err(
                Error::new(ErrorKind::MissingColumn, format!("A token table has no column `{name}`.")).in_field(name)
            );
        }
        let secret_check = get_cells(1).next();
        if get_cells(1).any(|cell| Some(cell) != secret_check) {
            let message = "The tokens were made with different secrets. Tokenize both tables with the same secret.";
            return Err(Error::new(ErrorKind::Conflict, message).in_field(SECRET_COLUMN));
        }
        let columns = parallel::map((2..names.len()).collect(), |index| parse_column(get_cells(index), names[index]));
        let columns = columns.into_iter().collect::<Result<_>>()?;
        Ok(Self { columns, right_start: tables[0].0 as u32, row_count: (tables[0].0 + tables[1].0) as u32 })
    }

    pub fn get_tokens(&self, row: u32, kind: TokenKind) -> &[u128] {
        let TokenColumn { tokens, ends } = &self.columns[kind as usize];
        &tokens[row.checked_sub(1).map_or(0, |previous| ends[previous as usize])..ends[row as usize]]
    }
}

/// The most tokens that `tokenize` puts in one cell.
pub(super) const MAX_TOKENS_PER_CELL: usize = 64;

fn parse_column<'a>(cells: impl Iterator<Item = &'a str>, name: &str) -> Result<TokenColumn> {
    let mut column = TokenColumn { tokens: Vec::new(), ends: Vec::new() };
    for cell in cells {
        for (index, token) in cell.split_ascii_whitespace().enumerate() {
            let digits =
                token.strip_prefix(TOKEN_PREFIX).filter(|digits| digits.len() == 32 && index < MAX_TOKENS_PER_CELL);
            let token = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok());
            let refuse = || Error::new(ErrorKind::Damaged, format!("`{name}` has a truncated or altered token."));
            column.tokens.push(token.ok_or_else(|| refuse().in_field(name))?);
        }
        column.ends.push(column.tokens.len());
    }
    Ok(column)
}
