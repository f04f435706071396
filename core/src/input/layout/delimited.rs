//! Splitting CSV, TSV and similar text into columns.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};

use super::header::{Candidate, HEADER_SEARCH_ROWS, Header};
use super::rows::Layout;
use super::{formula, invalid_input, quoting};
use crate::input::frame::{Cells, TextColumn};

use crate::util::error::{Error, ErrorKind, Result};
use crate::util::parallel;

pub(super) const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header must end within this many bytes.
const MAX_HEAD_BYTES: usize = 128 << 10;
const CHUNK_BYTES: usize = 4 << 20;
/// Short rows are padded to the header's width. This bounds the memory that a small file can claim.
const MAX_CELLS_PER_BYTE: usize = 64;

/// The table of a delimited file.
pub struct TextTable {
    /// The column names.
    pub names: Vec<String>,
    /// One column of `row_count` cells for each name.
    pub columns: Vec<TextColumn>,
    /// The number of data rows.
    pub row_count: usize,
    /// Counts of the omitted rows, such as "2 rows above the header".
    pub notes: Vec<String>,
}

/// Reads text delimited by commas, semicolons, tabs or pipes. `expected_names` help to find an unusual header.
///
/// ```
/// use samepatient::input::layout::read_delimited;
///
/// let table = read_delimited("Monthly extract\nGiven;Family\nAna;Ruiz\nTotal: 1 patient\n", &[])?;
/// assert_eq!((table.names.join(","), table.row_count), ("Given,Family".into(), 1));
/// # Ok::<(), samepatient::Error>(())
/// ```
pub fn read_delimited(text: &str, expected_names: &[String]) -> Result<TextTable> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let (header, dialect, body) = read_header(text, expected_names)?;
    let body = if dialect.is_padded { Cow::Owned(remove_padding(body, dialect.delimiter)) } else { body.into() };
    let (dialect, columns) = match dialect.parse_body(&body) {
        Ok(columns) => (dialect, columns),
        Err(error) if dialect.may_be_unquoted => {
            let unquoted = Dialect { quoting: false, ..dialect };
            (unquoted, unquoted.parse_body(&body).map_err(|_| error)?)
        }
        Err(error) => return Err(error),
    };
    let parsed_count = columns.first().map_or(0, TextColumn::len);
    let describe_row = |row| dialect.describe_line(&body, dialect.parse_records(&body).nth(row).map_or(0, |it| it.1));
    let Layout { names, sections, notes } = Layout::detect(&header, &columns, 0..parsed_count, describe_row)?;
    let row_count = sections.iter().map(|section| section.rows.len()).sum();
    if row_count == parsed_count && names.len() == columns.len() {
        return Ok(TextTable { names, columns, row_count, notes });
    }
    let columns = parallel::map((0..names.len()).collect(), |index| {
        let cells = sections.iter().flat_map(|section| {
            let column = section.source_columns[index].map(|source| &columns[source]);
            section.rows.iter().map(move |&row| column.map_or("", |column| column.get(row)))
        });
        cells.collect()
    });
    Ok(TextTable { names, columns, row_count, notes })
}

#[derive(Clone, Copy, Default)]
struct Dialect {
    delimiter: u8,
    quoting: bool,
    may_be_unquoted: bool,
    /// Whether spaces follow each delimiter.
    is_padded: bool,
    width: usize,
    /// The number of lines before the body.
    head_line_count: usize,
}

impl Dialect {
    fn build_reader(self, text: &str) -> csv::Reader<&[u8]> {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(self.delimiter).quoting(self.quoting);
        builder.from_reader(text.as_bytes())
    }

    /// Each record with its start and end offsets.
    fn parse_records(self, text: &str) -> impl Iterator<Item = (StringRecord, usize, usize)> {
        let mut reader = self.build_reader(text);
        std::iter::from_fn(move || {
            let (mut record, start) = (StringRecord::new(), reader.position().byte() as usize);
            reader.read_record(&mut record).ok()?.then(|| (record, start, reader.position().byte() as usize))
        })
    }

    fn parse_body(self, body: &str) -> Result<Vec<TextColumn>> {
        let chunks: Result<Vec<_>> =
            parallel::map(split_chunks(body), |chunk| self.parse_chunk(chunk)).into_iter().collect();
        let mut chunks = match chunks {
            // A chunk boundary inside a quoted cell looks like an unclosed quote.
            Err(_) if body.len() > CHUNK_BYTES => return self.parse_chunk(body),
            chunks => chunks?.into_iter().map(Vec::into_iter).collect::<Vec<_>>(),
        };
        let parts = (0..self.width).map(|_| chunks.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>());
        Ok(parallel::map(parts.collect(), |parts| parts.into_iter().reduce(concatenate).unwrap_or_default()))
    }

    fn parse_chunk(self, chunk: &str) -> Result<Vec<TextColumn>> {
        let mut reader = self.build_reader(chunk);
        let mut columns = vec![TextColumn::default(); self.width];
        let (mut record, mut start) = (StringRecord::new(), 0);
        while reader.read_record(&mut record).map_err(|_| invalid_input("It is not UTF-8 text."))? {
            let end = reader.position().byte() as usize;
            if let Some(problem) = self.find_problem(&record, chunk.get(start..end).unwrap_or_default()) {
                return Err(invalid_input(format!("{} {problem}", self.describe_line(chunk, start))));
            }
            for (index, column) in columns.iter_mut().enumerate() {
                column.push(formula::unescape(record.get(index).unwrap_or_default()));
            }
            if columns[0].len() * self.width / MAX_CELLS_PER_BYTE > end + MAX_HEAD_BYTES {
                let message = format!("Its rows have far fewer cells than the header's {}.", self.width);
                return Err(Error::new(ErrorKind::LimitExceeded, message));
            }
            start = end;
        }
        Ok(columns)
    }

    /// Faults that the parser tolerates although they shift values into other columns or merge rows.
    fn find_problem(self, record: &StringRecord, raw: &str) -> Option<&'static str> {
        let has_stray_quote = if self.quoting {
            quoting::has_stray_quote(record, raw, self.delimiter, self.width)
        } else {
            !quoting::is_unquoted(record, self.width)
        };
        if has_stray_quote {
            return Some("opens a quote that is not closed. Close it, or remove it.");
        }
        (record.len() > self.width && record.iter().skip(self.width).any(|cell| !cell.trim().is_empty()))
            .then_some("has more cells than the header. Put quotes around the value that holds a separator.")
    }

    fn describe_line(self, body: &str, record_start: usize) -> String {
        format!("Line {}", self.head_line_count + get_line_index(body, record_start) + 1)
    }
}

/// The leading rows under one delimiter. A blank line is an empty row.
struct Head {
    delimiter: u8,
    rows: Vec<Vec<String>>,
    /// For each row, the number of lines up to its end.
    line_counts: Vec<usize>,
    candidate: Candidate,
}

impl Head {
    fn parse(head: &str, delimiter: u8, expected_names: &[String]) -> Self {
        let head = remove_padding(head, delimiter);
        let (mut rows, mut line_counts) = (Vec::new(), Vec::new());
        let dialect = Dialect { delimiter, quoting: true, ..Dialect::default() };
        for (record, start, end) in dialect.parse_records(&head).take(HEADER_SEARCH_ROWS) {
            for line_index in line_counts.last().copied().unwrap_or(0)..get_line_index(&head, start) {
                rows.push(Vec::new());
                line_counts.push(line_index + 1);
            }
            rows.push(record.iter().map(|cell| formula::unescape(cell).to_owned()).collect());
            line_counts.push(split_lines(head.get(..end).unwrap_or_default()).count());
        }
        Self { delimiter, candidate: Candidate::find(&rows, expected_names), rows, line_counts }
    }
}

/// The header, the dialect and the text below the header.
fn read_header<'a>(text: &'a str, expected_names: &[String]) -> Result<(Header, Dialect, &'a str)> {
    let head_text = &text[..text.floor_char_boundary(MAX_HEAD_BYTES)];
    let heads = DELIMITERS.into_iter().rev().map(|delimiter| Head::parse(head_text, delimiter, expected_names));
    let Some(Head { delimiter, rows, line_counts, candidate }) =
        heads.max_by_key(|head| head.candidate.rank()).filter(|head| head.candidate.filled_count > 0)
    else {
        return Err(invalid_input("It has no header row."));
    };
    let names = &rows[candidate.row_index];
    if names.iter().any(|name| name.contains('\0')) {
        return Err(invalid_input("It is not UTF-8 text. If it is UTF-16 without a mark, add --encoding utf-16-le."));
    }
    if candidate.known_count == 0 && names.iter().any(|name| name.contains(['\n', '\r'])) {
        return Err(invalid_input("A quote in its first lines is not closed. Close it, or remove it."));
    }
    let header = Header::find(&rows, expected_names)?;
    let head_line_count = line_counts[header.row_index];
    let head_lines: Vec<_> = split_lines(text).take(head_line_count).collect();
    let body_start = head_lines.iter().map(|line| line.len()).sum();
    if body_start > MAX_HEAD_BYTES {
        let message = format!("Its header does not end within the first {} KB.", MAX_HEAD_BYTES >> 10);
        return Err(Error::new(ErrorKind::LimitExceeded, message));
    }
    let header_line = head_lines.last().copied().unwrap_or_default();
    let padding_count = header_line.as_bytes().array_windows().filter(|pair| **pair == [delimiter, b' ']).count();
    let dialect = Dialect {
        delimiter,
        quoting: true,
        may_be_unquoted: quoting::may_be_unquoted(delimiter) && !header_line.contains('"'),
        is_padded: padding_count >= (names.len() - 1).max(1),
        width: names.len(),
        head_line_count,
    };
    Ok((header, dialect, &text[body_start..]))
}

fn concatenate(mut first: TextColumn, second: TextColumn) -> TextColumn {
    (0..second.len()).for_each(|row| first.push(second.get(row)));
    first
}

/// Splits text at line ends into chunks that can be parsed in parallel.
pub fn split_chunks(mut body: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    while let Some(offset) = body.bytes().skip(CHUNK_BYTES).position(|byte| byte == b'\n') {
        let (chunk, remainder) = body.split_at(CHUNK_BYTES + offset + 1);
        chunks.push(chunk);
        body = remainder;
    }
    chunks.push(body);
    chunks
}

/// Removes the spaces after each delimiter that is outside quotes.
fn remove_padding(text: &str, delimiter: u8) -> String {
    let (mut output, mut is_quoted, mut is_cell_start, mut was_quoted) = (String::new(), false, true, false);
    for character in text.chars() {
        if !is_quoted && character == ' ' && output.ends_with(char::from(delimiter)) {
            continue;
        }
        // Only a quote at the start of a cell opens quoting; a doubled one reopens it.
        let is_quote = character == '"' && (is_quoted || is_cell_start || was_quoted);
        was_quoted = is_quote && is_quoted;
        is_quoted ^= is_quote;
        is_cell_start = !is_quoted && [char::from(delimiter), '\n', '\r'].contains(&character);
        output.push(character);
    }
    output
}

/// Lines with their terminators: LF, CRLF or CR.
fn split_lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = text.find(['\n', '\r']).map(|index| index + if text[index..].starts_with("\r\n") { 2 } else { 1 });
        let line;
        (line, text) = text.split_at(end.unwrap_or(text.len()));
        (!line.is_empty()).then_some(line)
    })
}

/// The zero-based line of the record at `record_start`, which the parser places before any blank lines.
fn get_line_index(text: &str, record_start: usize) -> usize {
    let remainder = text.get(record_start..).unwrap_or_default().trim_start_matches(['\n', '\r']);
    split_lines(&text[..text.len() - remainder.len()]).count()
}
