//! Placeholder names of newborns and fetuses, and the birth order that they state.

use super::Emit;
use super::blank::is_digits;
use super::coded::BIRTH_ORDERS;
use crate::schema::attribute::Attribute;
use crate::text::fold::split_first_word;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

/// Words that mark a placeholder at the start of a given name. Each line starts with its class.
static NEWBORN_WORDS: Lexicon = Lexicon::new(concat!(
    "BABY BABYGIRL BABYBOY BG BB BGIRL BBOY NB NEWBORN INFANT NEONATE GIRL BOY\nTWIN\nFETUS\nTRIPLET\n+\n",
    include_str!("../../data/newborn_words.txt"),
));

/// Whether `word` means twin, as in "Ana Gemelar 2".
pub(super) fn is_twin_word(word: &str, rules: Rules) -> bool {
    NEWBORN_WORDS.get_under(rules, word) == Some("TWIN")
}

/// If folded `words` are a placeholder such as "Baby Girl B", "BG Maria" or "RN de Ana", emits what it states.
pub(super) fn parse_newborn(words: &str, attribute: Attribute, rules: Rules, emit: Emit<'_>) -> bool {
    let (first, rest) = split_first_word(words);
    let after_phrase = strip_newborn_phrase(words).filter(|_| rules.is_current());
    let chinese_mark = find_chinese_mark(words).filter(|_| rules.is_current());
    let is_fetus = rules.is_current()
        && words.split(' ').any(|word| split_marked_word(word, rules).is_some_and(|it| it.0 == "FETUS"));
    let is_placeholder = if attribute == Attribute::Given {
        split_marked_word(first, rules).is_some() || is_possessive_form(first) || has_later_newborn_word(words, rules)
    } else {
        // Baby, Boy and Infante are family names, so only a whole phrase in the wrong field counts.
        first.starts_with("BABYGIRL")
            || first.starts_with("BABYBOY")
            || !rest.is_empty()
                && (matches!(first, "BG" | "BB") || rules.is_current() && matches!(first, "RN" | "BEBE"))
            || first == "BABY" && matches!(split_first_word(rest).0, "GIRL" | "BOY")
    };
    if !(is_placeholder || is_fetus || after_phrase.is_some() || chinese_mark.is_some()) {
        return false;
    }
    emit(Attribute::Newborn, if is_fetus { "F" } else { "Y" });
    let marks = after_phrase.unwrap_or(words).split(' ').map(|word| match split_marked_word(word, rules) {
        Some((_, mark)) => mark,
        None if is_possessive_form(word) => word.get(..1).filter(|mark| is_digits(mark)).unwrap_or_default(),
        None => word,
    });
    let mut marks = chinese_mark.into_iter().chain(marks);
    if let Some(order) = marks.find_map(|mark| BIRTH_ORDERS.get(mark).filter(|order| is_digits(order))) {
        emit(Attribute::BirthOrder, order);
    }
    true
}

/// Whether folded `words` consist of a newborn word and at least one more such word or birth order: "Bébé 2".
pub(super) fn is_bare_newborn_phrase(words: &str) -> bool {
    let (first, rest) = split_first_word(words);
    let is_marker = |word| NEWBORN_WORDS.has(word) || BIRTH_ORDERS.get(word).is_some_and(is_digits);
    NEWBORN_WORDS.has(first) && !rest.is_empty() && rest.split(' ').all(is_marker)
}

/// The class of a newborn word, and the birth order attached to it: `A` of `BABYGIRLA`, or `""`.
fn split_marked_word(word: &str, rules: Rules) -> Option<(&'static str, &str)> {
    if let Some(class) = NEWBORN_WORDS.get_under(rules, word) {
        return Some((class, ""));
    }
    if let Some(mark) = word.strip_prefix("BABYGIRL").or_else(|| word.strip_prefix("BABYBOY")) {
        return Some(("BABY", mark));
    }
    let (stem, mark) = word.split_at_checked(word.len().checked_sub(1)?)?;
    // Boyd is a name.
    let is_mark = is_digits(mark) || matches!(mark, "A" | "B" | "C");
    Some((is_mark.then(|| NEWBORN_WORDS.get_under(rules, stem))??, mark))
}

/// The words after a leading two-word phrase for a newborn.
fn strip_newborn_phrase(words: &str) -> Option<&str> {
    let (first, rest) = split_first_word(words);
    let (second, rest) = split_first_word(rest);
    match (first, second) {
        ("NOUVEAU", "NE" | "NEE") | ("RECIEN", "NACIDO" | "NACIDA") | ("RECEM", "NASCIDO" | "NASCIDA") => Some(rest),
        ("NEW", "BORN") | ("SO", "SINH") | ("BY", "NY") => Some(rest),
        // "B/O Priya" is "baby of Priya". Without a name after them these are initials.
        ("B", "O") | ("R", "N") if rest.len() > 2 => Some(rest),
        _ => None,
    }
}

/// The birth order in the Chinese form "王芳之女" (daughter of Wang Fang), or `""` if it states none.
fn find_chinese_mark(words: &str) -> Option<&str> {
    if words.is_ascii() {
        return None;
    }
    let (_, child) = words.rsplit_once('之')?;
    match child.split_once(['子', '女', '婴', '嬰'])? {
        ("大" | "长" | "長", _) => Some("1"),
        ("小" | "次" | "二", _) => Some("2"),
        ("", mark) => Some(mark.trim_start()),
        _ => None,
    }
}

/// The form "Judysgirl".
fn is_possessive_form(word: &str) -> bool {
    word.len() > 6 && (word.ends_with("SGIRL") || word.ends_with("SBOY"))
}

/// The forms "A Baby Girl", "Female Infant", "Maria Girl", "Judy's Boy" and "1º RN de Ana". Billy Boy is a name.
fn has_later_newborn_word(words: &str, rules: Rules) -> bool {
    words.split(' ').zip(words.split(' ').skip(1)).any(|(before, word)| match word {
        "BOY" => before.ends_with('S') || before == "BABY" || before.len() == 1,
        "BABY" if before.len() == 1 || before.ends_with("MALE") => true,
        "GIRL" | "BABYGIRL" | "BABYBOY" | "INFANT" | "NEWBORN" => true,
        "BEBEK" => rules.is_current(),
        _ => rules.is_current() && NEWBORN_WORDS.has(word) && before.starts_with(|first: char| first.is_ascii_digit()),
    })
}
