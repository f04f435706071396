//! Recognizing the text that report writers print between and below the data rows.
//!
//! Page, Total and Count are also family names, so a keyword alone never decides.

use super::header::is_mostly_digits;

const TOTAL_WORDS: &str = "total totals subtotal subtotals totaal totale totales totaux gesamt gesamtsumme summe \
    zwischensumme";
/// Nouns that follow a row count.
const ROW_NOUNS: &str = "row rows record records patient patients result results entries lignes enregistrements \
    zeilen datensätze patienten filas registros pacientes linhas righe pazienti rijen patiënten";
/// Participles that start a label, such as "Printed by". None is a name.
const PARTICIPLES: &str = "printed generated created exported extracted prepared produced imprimé généré édité \
    gedruckt erstellt impreso generado impresso gerado stampato generato afgedrukt";
const PREPOSITIONS: &str = "by on at for from par le von am por el em da il door op";
/// Words that start a label, such as "Page 2" and "End of report". Some are names.
const LEADING_WORDS: &str = "run report page end number count grand sub record row patient seite página pagina";
/// Words that follow one of `LEADING_WORDS`.
const FOLLOWING_WORDS: &str = "by on at of date time total totals count generated printed created run";
/// Maximum number of non-empty cells in a footer that has several cells of text.
pub(super) const MAX_FOOTER_CELLS: usize = 3;
/// No name or address has this many words without a digit.
const MIN_SENTENCE_WORD_COUNT: usize = 9;

/// A row with few cells, which may be a footer.
pub(super) struct SparseRow<'a> {
    /// The first cell that has a letter.
    pub label: &'a str,
    pub label_column: usize,
    filled_count: usize,
    text_count: usize,
    has_birth_date: bool,
    /// Whether every cell before the label is empty. A note after a patient's id is no footer.
    is_label_first: bool,
}

impl<'a> SparseRow<'a> {
    /// `None` if `cells` has no text, or as much text as a patient's row.
    pub fn new(cells: &[&'a str], birth_date_column: Option<usize>) -> Option<Self> {
        let filled_count = cells.iter().filter(|cell| !cell.is_empty()).count();
        let mut texts = cells.iter().enumerate().filter(|(_, cell)| cell.chars().any(char::is_alphabetic));
        let (label_column, label) = texts.next()?;
        let text_count = 1 + texts.take(2).count();
        let has_birth_date = birth_date_column.is_some_and(|column| is_mostly_digits(cells[column]));
        let is_sparse = text_count == 1 || (filled_count <= MAX_FOOTER_CELLS && filled_count < cells.len());
        let is_label_first = cells[..label_column].iter().all(|cell| cell.is_empty());
        is_sparse.then_some(Self { label, label_column, filled_count, text_count, has_birth_date, is_label_first })
    }

    /// Whether the wording marks a total, a row count or a page footer, wherever the row is.
    pub fn has_footer_wording(&self) -> bool {
        let label = self.label.trim_start_matches(|character: char| !character.is_alphanumeric()).to_lowercase();
        let mut words = label.split_whitespace().map(|word| word.trim_end_matches([':', '.', ')', '!', '*']));
        let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
        let second = second.trim_end_matches("(s");
        let is_single_cell = self.filled_count == 1;
        if !self.is_label_first {
            return contains_word(TOTAL_WORDS, first) && self.text_count == 1 && label.ends_with(':');
        }
        if is_number(first) {
            // "12 Patients Way" is a street.
            let is_count = words.next().is_none_or(|word| ["affected", "selected", "in", "found"].contains(&word));
            return contains_word(ROW_NOUNS, second) && self.text_count == 1 && (is_count || is_single_cell);
        }
        if contains_word(TOTAL_WORDS, first) {
            let is_phrase = label.contains(':') || is_number(second) || contains_word(ROW_NOUNS, second);
            return is_phrase || (self.text_count == 1 && !self.has_birth_date);
        }
        let is_page_number = is_number(second) && is_single_cell && first != "patient" && first != "record";
        let is_label =
            contains_word(LEADING_WORDS, first) && (contains_word(FOLLOWING_WORDS, second) || is_page_number);
        (is_label && !self.has_birth_date) || (contains_word(PARTICIPLES, first) && contains_word(PREPOSITIONS, second))
    }

    /// Whether the label is prose in any language. `is_code_column` says that the data rows have codes or dates there.
    pub fn is_prose(&self, is_code_column: bool) -> bool {
        if !self.is_label_first {
            return false;
        }
        let word_count = self.label.split_whitespace().count();
        let has_digit = self.label.bytes().any(|byte| byte.is_ascii_digit());
        let has_caption =
            self.label.split_whitespace().any(|word| word.ends_with(':')) || self.label.contains(['：', '©']);
        let is_single_cell = self.filled_count == 1;
        (has_caption && (is_single_cell || is_code_column || self.label.ends_with(':')))
            || (is_code_column
                && ((word_count >= 3 && !self.has_birth_date) || (is_single_cell && (word_count >= 2 || !has_digit))))
            || (is_single_cell && !has_digit && word_count >= MIN_SENTENCE_WORD_COUNT)
    }
}

fn contains_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

fn is_number(word: &str) -> bool {
    word.starts_with(|character: char| character.is_ascii_digit())
        && word.bytes().all(|byte| byte.is_ascii_digit() || b",./".contains(&byte))
}
