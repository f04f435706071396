//! Fields with a few possible values.

use super::blank::classify_unparsed;
use super::number::strip_float_format;
use super::{Emit, Outcome};
use crate::schema::attribute::Attribute;
use crate::text::fold::WORDS;
use crate::text::lexicon::Lexicon;
use crate::text::rules::Rules;

/// The standard form of the codes for "asked, but no answer".
const NO_ANSWER: &str = "?";

/// The digits are those of ISO 5218.
pub(super) static SEXES: Lexicon = Lexicon::new(
    "M MALE MAN BOY 1 MASCULINO MASCULIN HOMBRE HOMME MANNLICH 男
     F FEMALE FEM WOMAN GIRL 2 W FEMENINO FEMININO FEMININ MUJER FEMME WEIBLICH 女
     ? U UN O OTHER X NONBINARY NON_BINARY INDETERMINATE 0 9
     +
     M MAENNLICH VARON HOMEM MASCHIO MASCHILE UOMO MANNELIJK ERKEK М МУЖ МУЖСКОЙ ذكر 男性 남 남성
     F MULHER FEMMINA FEMMINILE VROUW VROUWELIJK KADIN Ж ЖЕН ЖЕНСКИЙ انثي 女性 여 여성
     ? D DIVERS AUTRE OTRO OUTRO",
);

pub(super) static YES_OR_NO: Lexicon = Lexicon::new(
    "Y YES T TRUE 1 2 3 4 TWIN TWINS TRIPLET TRIPLETS MULTIPLE
     N NO F FALSE 0 SINGLE SINGLETON
     ? U",
);

pub(super) static VITAL_STATUSES: Lexicon = Lexicon::new(
    "Y YES T TRUE 1 DECEASED DEAD DIED EXPIRED OUI JA SI SIM
     N NO F FALSE 0 ALIVE LIVING NON NEIN NAO NEE
     ? U",
);

pub(super) static BIRTH_ORDERS: Lexicon = Lexicon::new(
    "1 01 A 1ST FIRST ONE\n2 02 B 2ND SECOND TWO\n3 03 C 3RD THIRD THREE\n4 04 D 4TH FOURTH FOUR\n5\n6\n7\n8\n? 0 9 99 U
     +
     1 I 1O 1A 1ER 1ERE G1 J1 UNO PRIMERO PRIMERA PRIMEIRO PRIMEIRA PREMIER
     2 II 2O 2A 2E 2EME G2 J2 SEGUNDO SEGUNDA DEUXIEME
     3 III 3O 3A 3E 3EME G3 J3",
);

/// The generational suffixes that can be distinguished from a name. `JUNIOR`, `SENIOR` and `II` are also names by themselves.
pub(super) static SUFFIXES: Lexicon =
    Lexicon::new("JR JNR JUNIOR\nSR SNR SENIOR\nII 2ND\nIII 3RD\nIV 4TH\nVII 7TH\nVIII 8TH");

/// Read only in the suffix field: elsewhere these are initials, names or typos.
pub(super) static BARE_SUFFIXES: Lexicon =
    Lexicon::new("I 1 1ST\nII 2\nIII 3\nIV 4\nV 5 5TH\nVI 6 6TH\nJR J_R\nSR S_R");

pub(super) fn parse_code(
    text: &str,
    codes: &Lexicon,
    attribute: Attribute,
    rules: Rules,
    words: &mut String,
    emit: Emit<'_>,
) -> Outcome {
    let code = codes
        .get_under(rules, text)
        .or_else(|| codes.get_phrase(rules, WORDS.fold_under(rules, strip_float_format(text)?, words)));
    match code {
        Some(NO_ANSWER) => Outcome::Missing,
        Some(code) => {
            emit(attribute, code);
            Outcome::Valid
        }
        None => classify_unparsed(text),
    }
}
