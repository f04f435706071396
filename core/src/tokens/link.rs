//! Linking two token tables.

use super::table::{TokenInput, TokenKind, TokenTable};
use crate::score::Grade;
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::hash::{self, Map, Set};
use crate::util::parallel;
use crate::util::progress::Progress;
use crate::util::union_find::UnionFind;

/// A token that pairs more distinct rows than this is a placeholder's, and forms no candidates.
const MAX_BLOCK_PAIRS: usize = 40_000;

/// A patient is checked for conflicts on at most this many distinct rows.
const MAX_ROWS_CHECKED: usize = 32;

/// The tokens that two rows must share to be compared.
const BLOCKING_KINDS: [TokenKind; 5] =
    [TokenKind::Given, TokenKind::Family, TokenKind::Contact, TokenKind::Identifier, TokenKind::NameAndYear];

/// The tokens that hold a pair at review when both rows have them and share none.
const CONFLICTS: [(TokenKind, &str); 5] = [
    (TokenKind::Suffix, "different suffixes: may be a parent and child"),
    (TokenKind::BirthOrder, "different birth orders: may be twins"),
    (TokenKind::Sex, "different sex: may be twins"),
    (TokenKind::MiddleInitial, "different middle names: may be twins or namesakes"),
    (TokenKind::MiddleName, "different middle names: may be twins or namesakes"),
];

/// Two rows that were linked, or that need review. Rows are numbered through the left table and then the right.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TokenPair {
    /// A row of the left table.
    pub left: u32,
    /// A row of the right table.
    pub right: u32,
    /// The agreeing fields' evidence against two strangers, in bits. It only orders the pairs.
    pub weight: f64,
    /// That weight as a probability. It says nothing about twins, so go by the grade.
    pub score: f64,
    /// `Certain` for a link; less for a review.
    pub grade: Grade,
    /// The combination of fields that agrees.
    pub method: &'static str,
    /// Why the pair was linked or needs review.
    pub reason: &'static str,
}

/// The patients that two token tables share.
pub struct TokenLinks {
    /// Enough links to span each patient.
    pub links: Vec<TokenPair>,
    /// One pair of rows for each pair of patients in doubt, best first.
    pub review: Vec<TokenPair>,
}

/// Links the rows of two token tables. A pair that could be twins or namesakes is never linked.
pub fn link_tokens(left: TokenInput<'_>, right: TokenInput<'_>, progress: &Progress) -> Result<TokenLinks> {
    if left.0 + right.0 > crate::dedupe::MAX_BATCH_ROWS {
        let message = format!("The token tables have more than {} rows.", crate::dedupe::MAX_BATCH_ROWS);
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let table = TokenTable::parse([left, right])?;
    let first_copies = table.find_first_copies();
    let candidates = table.find_candidates(&first_copies, progress)?;
    let grade_chunk =
        |chunk: &[(u32, u32)]| chunk.iter().filter_map(|&(a, b)| table.grade_pair(a, b)).collect::<Vec<_>>();
    let mut pairs = parallel::map(candidates.chunks(1 << 12).collect(), grade_chunk).concat();
    progress.advance(0)?;
    table.demote_ambiguous_pairs(&mut pairs);
    pairs.sort_by(|a, b| b.grade.cmp(&a.grade).then(b.weight.total_cmp(&a.weight)));

    let (mut patients, mut links) = (UnionFind::new(table.row_count as usize), Vec::new());
    for pair in pairs.iter().filter(|pair| pair.grade == Grade::Certain) {
        if patients.find(pair.left) != patients.find(pair.right) {
            patients.join(pair.left, pair.right);
            links.push(*pair);
        }
    }
    let link_of_row: Map<u32, TokenPair> =
        links.iter().rev().flat_map(|it| [(it.left, *it), (it.right, *it)]).collect();
    for (row, first) in (0..).zip(&first_copies).filter(|(row, first)| row != *first) {
        let is_left = row < table.right_start;
        let copy_link = |&link: &TokenPair| {
            if is_left { TokenPair { left: row, ..link } } else { TokenPair { right: row, ..link } }
        };
        links.extend(link_of_row.get(first).map(copy_link));
    }
    let mut reviewed = Set::default();
    pairs.retain(|pair| {
        let (a, b) = (patients.find(pair.left), patients.find(pair.right));
        a != b && reviewed.insert((a.min(b), a.max(b)))
    });
    Ok(TokenLinks { links, review: pairs })
}

impl TokenTable {
    /// For each row, the first row of its table with the same tokens.
    fn find_first_copies(&self) -> Vec<u32> {
        let mut first_rows: Map<(bool, u64), u32> = Map::default();
        let find_first = |row: u32| {
            let tokens = TokenKind::ALL.iter().flat_map(|kind| self.get_tokens(row, kind.0).iter().chain([&0]));
            let content = tokens.fold(0, |content, &token| hash::combine(content, token as u64));
            *first_rows.entry((row < self.right_start, content)).or_insert(row)
        };
        (0..self.row_count).map(find_first).collect()
    }

    fn find_candidates(&self, first_copies: &[u32], progress: &Progress) -> Result<Vec<(u32, u32)>> {
        let mut index: Vec<(u64, u32)> = Vec::new();
        for row in (0..self.row_count).filter(|&row| first_copies[row as usize] == row) {
            let tokens = BLOCKING_KINDS.iter().flat_map(|&kind| self.get_tokens(row, kind));
            index.extend(tokens.map(|&token| (token as u64, row)));
        }
        parallel::sort(&mut index);
        progress.advance(0)?;
        let mut candidates = Vec::new();
        for block in index.chunk_by(|a, b| a.0 == b.0) {
            let (lefts, rights) = block.split_at(block.partition_point(|entry| entry.1 < self.right_start));
            if lefts.len().saturating_mul(rights.len()) <= MAX_BLOCK_PAIRS {
                candidates.extend(lefts.iter().flat_map(|left| rights.iter().map(|right| (left.1, right.1))));
            }
        }
        parallel::sort(&mut candidates);
        candidates.dedup();
        Ok(candidates)
    }

    fn share_token(&self, (left, left_kind): (u32, TokenKind), (right, right_kind): (u32, TokenKind)) -> bool {
        self.get_tokens(left, left_kind).iter().any(|token| self.get_tokens(right, right_kind).contains(token))
    }

    /// `None` if either row has no token of this kind.
    fn agree(&self, left: u32, right: u32, kind: TokenKind) -> Option<bool> {
        let are_present = [left, right].iter().all(|&row| !self.get_tokens(row, kind).is_empty());
        are_present.then(|| self.share_token((left, kind), (right, kind)))
    }

    /// Whether the given names agree and the family names agree, allowing for variants and for swapped names.
    fn compare_names(&self, left: u32, right: u32) -> (bool, bool) {
        let cross = |a, b| [(left, right), (right, left)].map(|(one, other)| self.share_token((one, a), (other, b)));
        if cross(TokenKind::Given, TokenKind::Family) == [true; 2] {
            return (true, true);
        }
        let agrees = |kind| self.agree(left, right, kind) == Some(true);
        (
            agrees(TokenKind::Given) || cross(TokenKind::Given, TokenKind::GivenVariant) != [false; 2],
            agrees(TokenKind::Family),
        )
    }

    fn find_conflict(&self, left: u32, right: u32) -> Option<&'static str> {
        CONFLICTS.iter().find(|conflict| self.agree(left, right, conflict.0) == Some(false)).map(|conflict| conflict.1)
    }

    fn grade_pair(&self, left: u32, right: u32) -> Option<TokenPair> {
        use TokenKind::{Contact, Identifier, NameAndYear, PostalCode, RareName};
        let (given, family) = self.compare_names(left, right);
        let [contact, identifier, postal_code, name_and_year] =
            [Contact, Identifier, PostalCode, NameAndYear].map(|kind| self.agree(left, right, kind) == Some(true));
        let is_rare = self.agree(left, right, RareName).is_some();
        let identifiers_differ = self.agree(left, right, Identifier) == Some(false);
        let same_date = given || family || contact || identifier;
        let (method, doubt) = match () {
            () if given && identifier => ("given_birth_date_identifier", None),
            () if given && contact => ("given_birth_date_contact", None),
            () if given && family && identifiers_differ => {
                ("name_birth_date", Some("different identifiers: may be namesakes"))
            }
            () if given && family && is_rare => ("name_birth_date", None),
            () if given && family && postal_code => ("name_birth_date_postal_code", None),
            () if given && family => {
                ("name_birth_date", Some("only a common name and the birth date agree: may be namesakes"))
            }
            () if name_and_year => ("name_birth_year_contact", None),
            () if family && (contact || identifier) || contact && identifier => {
                ("birth_date_contact", Some("the first name differs or is missing: may be twins"))
            }
            () => return None,
        };
        let doubt = self.find_conflict(left, right).or(doubt);
        // Each field's bits are those of its conservative u in the CMS draft.
        let bits = [
            (given || name_and_year, 5.6),
            (family || name_and_year, 7.6),
            (true, if same_date { 13.3 } else { 6.1 }),
            (contact || name_and_year && !same_date, 15.0),
            (identifier, 13.3),
            (postal_code && !contact, 11.7),
        ];
        let weight: f64 = bits.iter().filter(|field| field.0).map(|field| field.1).sum();
        let grade = match doubt {
            None => Grade::Certain,
            Some(_) if given => Grade::Probable,
            Some(_) => Grade::Possible,
        };
        let score = 1.0 / (1.0 + f64::from(self.row_count) * libm::exp2(-weight));
        Some(TokenPair { left, right, weight, score, grade, method, reason: doubt.unwrap_or("linked") })
    }

    /// Sends to review every link of a connected group that holds two rows with a conflict or different given names.
    fn demote_ambiguous_pairs(&self, pairs: &mut [TokenPair]) {
        let mut groups = UnionFind::new(self.row_count as usize);
        let mut rows = Vec::new();
        for pair in pairs.iter().filter(|pair| pair.grade == Grade::Certain) {
            groups.join(pair.left, pair.right);
            rows.extend([pair.left, pair.right]);
        }
        let mut members: Vec<(u32, u32)> = rows.into_iter().map(|row| (groups.find(row), row)).collect();
        parallel::sort(&mut members);
        members.dedup();
        // Tokens of rows with different birth dates differ whatever their values, so only rows of one date are compared.
        let are_distinct = |a: u32, b: u32| {
            let (given, family) = self.compare_names(a, b);
            family && !given || (given || family) && self.find_conflict(a, b).is_some()
        };
        let is_ambiguous = |group: &&[(u32, u32)]| {
            let earlier = |index: usize| &group[index.saturating_sub(MAX_ROWS_CHECKED)..index];
            group.len() > 2
                && (1..group.len()).any(|index| earlier(index).iter().any(|it| are_distinct(it.1, group[index].1)))
        };
        let ambiguous: Set<u32> =
            members.chunk_by(|a, b| a.0 == b.0).filter(is_ambiguous).map(|group| group[0].0).collect();
        for pair in pairs.iter_mut().filter(|pair| pair.grade == Grade::Certain) {
            if ambiguous.contains(&groups.find(pair.left)) {
                (pair.grade, pair.reason) = (Grade::Probable, "fits more than one patient");
            }
        }
    }
}
