//! Properties of normalizing that hold for any text, and what fixtures cannot show.

use samepatient::normalize::Outcome;
use samepatient::schema::columns::recognize;
use samepatient::schema::field::Kind;
use samepatient::text::fold::fold_words;
use samepatient::util::hash;
use samepatient::{
    Attribute, ColumnPlan, DateOrder, ErrorKind, Field, Frame, Normalized, Normalizer, ReadOptions, Record, match_key,
    normalize,
};
use serde_json::json;
use unicode_normalization::UnicodeNormalization;

const CHUNKS: &str = "John|mary|O'Neil|Jr|III|Dr.|Gen.|Major|Baby|girl|Twin|A|b|N|M|D|MD|nee|Doe|Test|of|the|unknown|\
    NULL|Muñoz|ß|ŉ|İ|ǆ|王|秀英|й|\u{306}|\u{301}|ｶ|ﾞ|\u{1100}|\u{1161}|٣|😀|\0|\u{1f}|\u{a0}|0|00|1|12|31|99|418|1980|02143|\
    6174027718|19800115|.0|E+09|Jan|th|T|Main|Street|St|North|Apt|Floor|PO|Box|Key|MA|New York|USA|x|mail.org|\
    Herr|med.|Bébé|RN|de|née|geb.|Inconnu|Gemelo|II|Müller|Коваль|أ|ی|c/o|RR|Route|Calle|Straße|&#39;|<b>|[|]|~|2058|\
    -|/|.|,|#|@|+|(|)|\"|^|:|;|\n|\\n";

/// Up to six chunks of names, addresses and numbers, run together or spaced.
fn generate_mixed_text(seed: u64) -> String {
    generate_text(&CHUNKS.split('|').chain(["|"]).collect::<Vec<_>>(), seed)
}

fn generate_text(chunks: &[&str], seed: u64) -> String {
    let random = |step: u64| hash::combine(hash::combine(seed, step), 7) as usize;
    let chunk = |step| [chunks[random(step) % chunks.len()], ["", " ", " "][random(step + 10) % 3]];
    (1..=1 + random(0) as u64 % 6).flat_map(chunk).collect()
}

fn collect_values(field: Field, text: &str, order: Option<DateOrder>) -> (Outcome, Vec<String>) {
    let mut values = Vec::new();
    let outcome = Normalizer::default().value(field, text, order, &mut |_, value| values.push(value.to_owned()));
    (outcome, values)
}

fn assert_idempotent(texts: impl Iterator<Item = String>, fields: &[Field]) {
    let mut failures = Vec::new();
    for text in texts {
        for &field in fields {
            let once = normalize(&Record::from_iter([(field, text.as_str())]), None);
            let twice = normalize(&once, None);
            if twice != once {
                failures.push(format!("{field:?} {text:?}: {} then {}", json!(once), json!(twice)));
            }
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn normalizing_twice_changes_nothing() {
    assert_idempotent((0..6_000).map(generate_mixed_text), &Field::ALL);
}

#[test]
fn address_abbreviation_is_idempotent() {
    let words = "12 |7 |2B |N |St |Saint |Street |Dr |Apt |Suite |Fl |Rear |Lot |Box |# |, |First |Main |Unknown |MA |c/o |RR |Route |Calle |Strasse |No ";
    let words: Vec<_> = words.split('|').collect();
    let texts = (0..20_000).map(|seed| generate_text(&words, seed));
    assert_idempotent(texts, &[Field::Street, Field::Street2, Field::Address, Field::City]);
}

#[test]
fn every_character_folds_to_a_fixed_point() {
    for letter in '\0'..'\u{20000}' {
        let once = fold_words(&format!("a{letter}z"));
        assert_eq!(fold_words(&once), once, "{letter:?}");
    }
}

#[test]
fn canonically_equivalent_text_normalizes_equally() {
    let decomposable = ('\0'..='\u{2ffff}').filter(|&letter| !unicode_normalization::is_nfd(&letter.to_string()));
    // Hangul syllables decompose arithmetically, so a sample covers them.
    for letter in decomposable.filter(|&letter| !('\u{ac40}'..='\u{d7a3}').contains(&letter)) {
        let text = format!("{letter}\u{323}{letter}@b.org");
        let forms: [String; 3] = [text.nfc().collect(), text.nfd().collect(), text];
        for field in [Field::Given, Field::FullName, Field::Street, Field::Email, Field::Mrn] {
            let [composed, decomposed, written] = forms.each_ref().map(|form| collect_values(field, form, None));
            assert!(composed == decomposed && composed == written, "{field:?} {letter:?}");
        }
    }
}

#[test]
fn word_lists_are_in_folded_form_and_column_names_are_unambiguous() {
    let lists = [include_str!("../data/unknown_words.txt"), include_str!("../data/newborn_words.txt")];
    for word in lists.iter().flat_map(|list| list.split_whitespace()) {
        assert_eq!(fold_words(word), word.replace('_', " "));
    }
    for line in include_str!("../data/column_names.txt").lines() {
        let mut words = line.split(' ').skip(1);
        let field = Field::from_name(words.next().unwrap());
        words.for_each(|name| assert!(field.is_some() && recognize(name) == field, "{name}"));
    }
}

#[test]
fn any_record_survives_json_and_yields_no_empty_value() {
    for seed in 0..500 {
        let texts = Field::ALL.map(|field| generate_mixed_text(seed * 100 + field as u64).replace("\u{1f}\u{1f}", ""));
        let fields = Field::ALL
            .into_iter()
            .filter(|&field| field != Field::BirthYear && !matches!(field.kind(), Kind::Fragment | Kind::Entries));
        let mut record: Record =
            fields.rev().map(|field| (field, texts[field as usize].trim_matches('\u{1f}'))).collect();
        record.push_extra("ward", "4 West");
        assert_eq!(json!(serde_json::from_value::<Record>(json!(record)).unwrap()), json!(record));
        assert!(Normalized::new(&record, None).iter().all(|(_, text)| !text.is_empty()), "{}", json!(record));
        assert!(match_key(&record, None).is_none_or(|key| key.split('|').count() == 5));
    }
}

#[test]
fn a_possible_typo_is_invalid_but_kept() {
    for (field, text, kept) in [
        (Field::BirthDate, "1862-81-24", "18628124?"),
        (Field::BirthDate, "O7/25/|972", "19720725?"),
        (Field::BirthDate, "11/19/196G", "19661119?"),
        (Field::BirthDate, "19741 127", "19741127?"),
        (Field::Email, "charpe@r@miller.biz", "charpe@r@miller.biz"),
        (Field::Email, "charpermiller.biz", "charpermiller.biz"),
    ] {
        assert_eq!(collect_values(field, text, Some(DateOrder::MonthFirst)), (Outcome::Invalid, vec![kept.to_owned()]));
    }
}

#[test]
fn outcomes_tell_blanks_from_placeholders_and_errors() {
    for (text, outcome) in [(" ", Outcome::Missing), ("N/A", Outcome::Placeholder), ("soon", Outcome::Invalid)] {
        for field in [Field::BirthDate, Field::Sex, Field::Ssn, Field::Phone, Field::Email, Field::PostalCode] {
            assert_eq!(collect_values(field, text, None), (outcome, vec![]), "{field:?} {text}");
        }
    }
}

#[test]
fn no_listed_name_is_lost() {
    let is_lost = |field, attribute, name| {
        Normalized::new(&Record::from_iter([(field, name)]), None).values(attribute).next().is_none()
    };
    let names = |table: &'static str| table.lines().flat_map(|line| line.split(' ').skip(1));
    let given =
        names(include_str!("../data/given_names.txt")).filter(|name| is_lost(Field::Given, Attribute::Given, *name));
    let family =
        names(include_str!("../data/family_names.txt")).filter(|name| is_lost(Field::Family, Attribute::Family, *name));
    // The Census lists what people wrote, and some wrote these.
    assert_eq!(given.collect::<Vec<_>>().join(" "), "MALE FEMALE BOY GIRL BABY MISTER MISS SISTER SIR BEBE");
    assert_eq!(family.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_source_is_read_in_the_order_that_its_dates_show() {
    let rows =
        [("us", "01/15/1980"); 9].into_iter().chain([("us", "26/05/2017"), ("uk", "15.01.80"), ("uk", "03/04/1980")]);
    let rows = rows.chain([("mixed", "01/15/1980"), ("mixed", "15/01/1980"), ("iso", "1980-01-15")]);
    let records: Vec<Record> =
        rows.map(|(source, date)| Record::from_iter([(Field::Source, source), (Field::BirthDate, date)])).collect();
    let orders = Frame::from_records(&records, None).date_orders();
    let (month_first, day_first) = (Some(DateOrder::MonthFirst), Some(DateOrder::DayFirst));
    assert_eq!(
        ["us", "uk", "mixed", "iso"].map(|source| orders.get_order(source)),
        [month_first, day_first, None, None]
    );
    assert_eq!(Frame::from_records(&records, day_first).date_orders().get_order("us"), day_first);
}

fn plan_columns(headers: &str) -> samepatient::Result<String> {
    let plan = ColumnPlan::new(&headers.split(',').collect::<Vec<_>>(), &ReadOptions::default())?;
    Ok(plan
        .columns
        .iter()
        .map(|column| format!("{}={}", column.name, column.role.name()))
        .collect::<Vec<_>>()
        .join(","))
}

#[test]
fn columns_are_read_by_their_names_and_neighbours() {
    for (headers, expected) in [
        ("Name,Address,Phone 1,Phone 2", "Name=full_name,Address=address,Phone 1=phone,Phone 2=phone"),
        ("name,first,last", "name=full_name,first=given,last=family"),
        ("address,address2,ZIP Code", "address=street,address2=street2,ZIP Code=postal_code"),
        ("birth_day,birth_month,birth_year", "birth_day=birth_day,birth_month=birth_month,birth_year=birth_year"),
        ("Birthday,birth_year", "Birthday=birth_date"),
        ("patient_id,id,DOB (MM/DD/YYYY)", "id=id,DOB (MM/DD/YYYY)=birth_date"),
        ("\u{feff}PatientLastName,Social Security No.", "\u{feff}PatientLastName=family,Social Security No.=ssn"),
    ] {
        assert_eq!(plan_columns(headers).unwrap(), expected);
    }
}

#[test]
fn other_peoples_and_other_things_columns_are_not_recognised() {
    let others = "guarantor_last_name,provider_name,visit_date,emergency_contact_phone,Phone (emergency contact),\
        mother_first_name,last_visit,member_id,street_number,family_id,family_number,city_code,date,status,spouse_dob";
    for name in others.split(',') {
        assert_eq!(recognize(name), None, "{name}");
    }
    assert!(
        Field::ALL
            .iter()
            .all(|&field| matches!(field, Field::Newborn | Field::HouseNumber) || recognize(field.name()).is_some())
    );
}

#[test]
fn ambiguous_and_unusable_headers_are_errors() {
    let error = plan_columns("last_name,dob,date_of_birth").unwrap_err();
    assert_eq!(error.kind, ErrorKind::AmbiguousColumn);
    assert!(error.message.contains("`dob` or `date_of_birth`?"), "{error}");

    let error = plan_columns("Nguyen,Cathy,1984-03-11,sex").unwrap_err();
    assert_eq!(error.kind, ErrorKind::NoUsableColumns);
    assert!(!error.message.contains("Nguyen"));
}
