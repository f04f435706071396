//! Linking two tables by keyed hashes, so that neither party shares a name.
//!
//! Each token is an HMAC of two or more normalized fields. No token hashes a single field, whose frequencies would
//! identify its values.

mod given_names;
mod link;
mod table;
mod tokenize;

pub use link::{TokenLinks, TokenPair, link_tokens};
pub use table::{TOKEN_VERSION, TokenInput, get_token_columns};
pub use tokenize::{MIN_SECRET_BYTES, tokenize};
