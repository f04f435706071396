//! Titles before a name and honorifics after it.

use crate::text::fold::split_first_word;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

static TITLES: Lexicon = Lexicon::new(
    "MR MRS MS MX MISS MISTER MASTER MSTR MADAM MADAME MME MLLE SIR DAME LORD DR DOCTOR PROF PROFESSOR REV REVD \
     REVEREND RT HONOURABLE HONORABLE FR FATHER SISTER BROTHER SR SRA SRTA SENOR SENORA RABBI MSGR ARCHBISHOP \
     CAPT CPT CAPTAIN LT LIEUT LIEUTENANT COLONEL GENERAL BRIG BRIGADIER ADMIRAL COMMANDER CDR SGT SERGEANT CPL \
     CORPORAL PVT VISCOUNT VISCOUNTESS COUNTESS BARONESS
     +
     MONSIEUR MADEMOISELLE MELLE DOCTEUR HERR HERRN FRAU FRAULEIN FRL DIPL DOKTOR SENORITA DOCTORA DRA DNA SENHOR \
     SENHORA DOUTOR DOUTORA SIGNOR SIGNORE SIGNORA SIGNORINA SIGRA DOTT DOTTOR DOTTORE DOTTORESSA DOTTSSA DHR MEVR \
     MEVROUW MENEER MIJNHEER DRS PANI SAYIN SHRI SHRIMATI SRIMATI SMT SUSHRI BAPAK ENCIK PUAN ΚΥΡΙΟΣ ΚΥΡΙΑ \
     ГОСПОДИН ГОСПОЖА السيد السيده الدكتور श्री श्रीमती",
);

/// Titles that are also given names. They count as titles only with a period, or before another title.
static AMBIGUOUS_TITLES: Lexicon = Lexicon::new(
    "MAJOR MAJ GEN COL HON ADM VICE REAR RIGHT VERY PASTOR\n+\nSRI SHREE KUM KU SIG ING LIC MAG AVV HR MW PR NY TN",
);

/// The second half of a title such as "Dr. med." or "Dott.ssa".
static TITLE_CONTINUATIONS: Lexicon = Lexicon::new("MED DENT ING JUR SSA");

/// The titles and markers that are removed from a family name, because they are never a part of one.
static FAMILY_TITLES: Lexicon = Lexicon::new(
    "MR MRS MS MISS DR PROF REV\n+\nMME MLLE MONSIEUR MADAME HERR FRAU SRA SRTA DHR MEVR SHRI SMT NEE GEB",
);

static HONORIFICS: Lexicon = Lexicon::new("MD PHD DDS DMD DVM RN LPN CPA ESQ ESQUIRE OBE MBE CBE BARONET DECEASED");

pub(super) fn is_honorific(word: &str) -> bool {
    HONORIFICS.has(word)
}

/// Folded `words` without their leading titles. `text` is what they were folded from.
pub(super) fn strip_titles<'a>(mut words: &'a str, text: &str, rules: Rules) -> &'a str {
    let mut previous = "";
    loop {
        let (first, rest) = split_first_word(words);
        let is_title = TITLES.has_under(rules, first)
            || is_ordinal(first)
            // Without the tilde, Dona is a given name.
            || rules.is_current() && first == "DONA" && text.to_ascii_lowercase().replace('Ñ', "ñ").contains("doña")
            || AMBIGUOUS_TITLES.has_under(rules, first)
                && (TITLES.has_under(rules, split_first_word(rest).0) || is_followed_by_period(first, text))
            || rules.is_current()
                && (!previous.is_empty() && TITLE_CONTINUATIONS.has(first)
                    || previous == "SIG" && matches!(first, "RA" | "NA"));
        if !is_title {
            return words;
        }
        (previous, words) = (first, rest);
    }
}

pub(super) fn strip_family_titles(mut words: &str, rules: Rules) -> &str {
    while let Some((first, rest)) = words.split_once(' ')
        && FAMILY_TITLES.has_under(rules, first)
    {
        words = rest;
    }
    words
}

/// As in "7th Earl".
fn is_ordinal(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_digit())
        && matches!(word.trim_start_matches(|letter: char| letter.is_ascii_digit()), "ST" | "ND" | "RD" | "TH")
}

fn is_followed_by_period(word: &str, text: &str) -> bool {
    let mut windows = text.as_bytes().windows(word.len() + 1);
    windows.any(|window| window.strip_suffix(b".").is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes())))
}
