//! What a run learns about its table: name layouts, placeholders and estimated dates.

use samepatient::{DedupeOptions, Field, Grade, Model, Record, Scorer};

use crate::people::{Random, dedupe, generate_households, groups, record};

const HOME: &str = "family=Whitlock; birth_date=2019-06-18; sex=M; street=418 Larkspur Ave; phone=617-402-7718";

fn find_groups(records: &[Record]) -> Vec<usize> {
    groups(&dedupe(records, &DedupeOptions::default()).unwrap())
}

fn swap_names(record: &mut Record) {
    let [given, family] = [Field::Given, Field::Family].map(|field| record.get(field).unwrap_or_default().to_owned());
    record.set(Field::Given, &family);
    record.set(Field::Family, &given);
}

#[test]
fn swapped_columns_in_one_source_change_no_patient() {
    for seed in 0..3 {
        let (mut records, _) = generate_households(seed, 300, 3);
        (0..).zip(&mut records).for_each(|(row, record)| record.set(Field::Source, ["north", "south"][row % 2]));
        let expected = find_groups(&records);
        records.iter_mut().step_by(2).for_each(swap_names);
        let result = dedupe(&records, &DedupeOptions::default()).unwrap();
        assert_eq!(groups(&result), expected);
        let layouts = &result.scorer.model().name_layouts;
        assert_eq!(
            layouts.iter().map(|it| (it.source.as_str(), it.swapped_columns)).collect::<Vec<_>>(),
            [("north", true)]
        );
    }
}

#[test]
fn the_order_of_a_full_name_changes_no_patient() {
    let (mut records, _) = generate_households(4, 300, 3);
    records.retain(|record| record.get(Field::Given).and(record.get(Field::Family)).is_some());
    let [given_first, family_first] = [[Field::Given, Field::Family], [Field::Family, Field::Given]].map(|fields| {
        let join_names = |record: &Record| {
            let mut joined = record.clone();
            joined.set(Field::FullName, &fields.map(|field| record.get(field).unwrap()).join(" "));
            fields.into_iter().for_each(|field| joined.set(field, ""));
            joined
        };
        find_groups(&records.iter().map(join_names).collect::<Vec<_>>())
    });
    assert_eq!(family_first, given_first);
}

#[test]
fn a_value_that_many_people_hold_is_no_evidence() {
    let placeholders = [
        (Field::Mrn, "TEMP"),
        (Field::Phone, "617-555-2200"),
        (Field::Street, "1 Infirmary Way"),
        (Field::BirthDate, "1970-06-15"),
    ];
    for (field, placeholder) in placeholders {
        let (mut records, _) = generate_households(5, 300, 2);
        records.iter_mut().step_by(9).for_each(|record| record.set(field, placeholder));
        let result = dedupe(&records, &DedupeOptions::default()).unwrap();
        for other_row in [9, 10] {
            let evidence = result.explain(0, other_row).unwrap().evidence;
            assert!(evidence.iter().all(|line| line.field != field.name()), "{field:?}");
        }
        let quality = result.summary.quality.iter().find(|column| column.field == field.name()).unwrap();
        assert_eq!(quality.over_shared as usize, records.len().div_ceil(9), "{field:?}");
    }
}

#[test]
fn an_mrn_that_a_parent_also_has_releases_no_twins() {
    let mut records = generate_households(6, 200, 3).0;
    let first_row = records.len();
    records.extend(["Jayden", "Kayden"].map(|given| record(&format!("given={given}; mrn=88120; {HOME}"))));
    assert_eq!(find_groups(&records)[first_row..], [first_row; 2]);
    records.push(record("given=Renee; family=Whitlock; birth_date=1988-02-03; mrn=88120"));
    assert_eq!(find_groups(&records)[first_row..], [first_row, first_row + 1, first_row + 2]);
}

#[test]
fn a_day_that_a_table_overuses_counts_as_a_year() {
    let (mut records, people) = generate_households(7, 300, 3);
    for (record, _) in records.iter_mut().zip(&people).filter(|(_, person)| *person % 3 == 0) {
        if let Some(year) = record.get(Field::BirthDate).map(|date| date[..4].to_owned()) {
            record.set(Field::BirthDate, &format!("{year}-07-01"));
        }
    }
    let result = dedupe(&records, &DedupeOptions::default()).unwrap();
    let birth_dates = &result.scorer.model().birth_dates;
    assert!(birth_dates.estimates_are_common && birth_dates.estimated_days == [[1, 1], [7, 1]]);
    let man = record("given=Tesfaye; family=Bekele; birth_date=1975-07-01");
    let evidence = result.scorer.compare(&man, &man, None).evidence;
    assert!(evidence.iter().any(|line| line.field == "birth_date" && line.bits < 7.0));
}

#[test]
fn an_email_that_the_name_predicts_is_weak_evidence() {
    let get_email_bits = |email: &str| {
        let person = record(&format!("given=Marta; family=Lopez; email={email}"));
        Scorer::default()
            .compare(&person, &person, None)
            .evidence
            .iter()
            .find(|line| line.field == "email")
            .unwrap()
            .bits
    };
    assert!(["mlopez@post.org", "marta.lopez@post.org"].into_iter().all(|email| get_email_bits(email) < 2.0));
    assert!(get_email_bits("sunflower@post.org") > 15.0);
}

#[test]
fn a_fit_that_absorbs_different_people_is_replaced_by_a_safe_model() {
    // Classmates: each pair shares only a school record, in columns that the model expects to be personal.
    let mut records = generate_households(8, 600, 1).0;
    let mut random = Random(8);
    random.shuffle(&mut records);
    for (index, pair) in records.chunks_mut(2).enumerate() {
        let national_id = format!("{}", 100_000_000 + random.below(800_000_000));
        for record in pair {
            record.set(Field::NationalId, &national_id);
            record.set(Field::Mrn, &format!("R{index}"));
        }
    }
    let result = dedupe(&records, &DedupeOptions::default()).unwrap();
    assert!(result.training.as_ref().unwrap().fallback.is_some());
    assert!(!result.scorer.model().trained);
    assert!(result.links.len() * 50 < records.len(), "{} links", result.links.len());
}

#[test]
fn the_prefilter_drops_no_pair_that_the_scorer_would_review() {
    for seed in 0..3 {
        let (mut records, _) = generate_households(seed, 150, 4);
        let mut random = Random(seed);
        for record in &mut records {
            for field in [Field::Family, Field::BirthDate, Field::Street, Field::Phone] {
                let mut bytes = record.get(field).unwrap_or_default().as_bytes().to_vec();
                if bytes.len() > 3 && random.below(4) == 0 {
                    let index = random.below(bytes.len() as u64) as usize;
                    bytes[index] = bytes[bytes.len() - 1];
                    record.set(field, str::from_utf8(&bytes).unwrap());
                }
            }
        }
        records.push(record(
            "given=Annika; family=Lindqvist; birth_date=1988-05-19; street=418 Larkspur Ave; ssn=214583307",
        ));
        records.push(record(
            "given=Annika; family=Delacroix; birth_date=1989-05-18; street=418 Larkspru Ave; ssn=214583370",
        ));
        let mut model: Model = dedupe(&records, &DedupeOptions::default()).unwrap().scorer.model().clone();
        let [filtered, unfiltered] = [true, false].map(|screen| {
            model.blocking.screen = screen;
            let options =
                DedupeOptions { model: Some(Scorer::new(model.clone()).unwrap()), ..DedupeOptions::default() };
            let result = dedupe(&records, &options).unwrap();
            let reviews = result.review.iter().filter(|link| link.grade > Grade::CertainlyNot);
            (groups(&result), reviews.map(|link| (link.left, link.right)).collect::<Vec<_>>())
        });
        assert_eq!(filtered, unfiltered);
    }
}
