use samepatient::{
    DedupeOptions, ErrorKind, Field, Frame, Grade, Label, Model, Pin, Progress, Record, Scorer, TrainOptions,
    TrainingReport,
};

use crate::people::{Random, dedupe, generate_households, record};

fn train(records: &[Record], options: &TrainOptions) -> samepatient::Result<(Scorer, TrainingReport)> {
    samepatient::train(&Frame::from_records(records, None), options, &Progress::default())
}

#[test]
fn it_learns_how_often_records_agree_and_says_what_it_could_not() {
    let (records, _) = generate_households(1, 1500, 3);
    let (scorer, report) = train(&records, &TrainOptions::default()).unwrap();
    let field = |name| report.fields.iter().find(|field| field.field == name).unwrap();
    // One value in 25 has two letters swapped, so about 92% of pairs agree exactly.
    assert!(field("family").learned && (0.9..0.945).contains(&field("family").levels[0].m));
    assert!(!field("ssn").learned && field("ssn").note.is_some());
    let json = scorer.model().to_json().to_uppercase();
    assert!(records.iter().filter_map(|record| record.get(Field::Family)).all(|name| !json.contains(name)));
}

#[test]
fn awkward_tables_give_a_valid_model() {
    let edits: [fn(usize, &mut Record); 3] = [
        |_, record| record.set(Field::Sex, "F"),
        |_, record| record.set(Field::Family, "Singh"),
        |row, record| record.set(Field::Ssn, if row % 100 == 0 { "214-58-3307" } else { "" }),
    ];
    for (edit, max_records) in edits.into_iter().flat_map(|edit| [(edit, 1), (edit, 3)]) {
        let (mut records, _) = generate_households(2, 300, max_records);
        records.iter_mut().enumerate().for_each(|(row, record)| edit(row, record));
        let (scorer, report) = train(&records, &TrainOptions::default()).unwrap();
        assert_eq!(&Model::from_json(&scorer.model().to_json()).unwrap(), scorer.model());
        assert!(report.fields.iter().flat_map(|field| &field.levels).all(|level| level.bits.is_finite()));
    }
}

#[test]
fn a_table_without_duplicates_does_not_make_its_relatives_into_them() {
    let (mut records, _) = generate_households(3, 3000, 1);
    records.retain(|record| record.get(Field::Given).is_some() && record.get(Field::BirthDate).is_some());
    assert_eq!(dedupe(&records, &DedupeOptions::default()).unwrap().links, []);
}

#[test]
fn relatives_stay_below_certain_after_training_where_names_and_dates_are_often_wrong() {
    let (mut records, _) = generate_households(4, 1500, 4);
    let mut random = Random(4);
    for row in 0..records.len() {
        for field in [Field::Given, Field::BirthDate] {
            if random.below(12) == 0 {
                let other =
                    records[random.below(records.len() as u64) as usize].get(field).unwrap_or_default().to_owned();
                records[row].set(field, &other);
            }
        }
    }
    let (scorer, _) = train(&records, &TrainOptions::default()).unwrap();
    let relatives = [
        ("given=Luis; birth_date=1961-05-17", "given=Luis; birth_date=1993-08-24"),
        ("given=Renee; birth_date=1985-07-15; ssn=133725904", "given=Chloe; birth_date=2014-12-22; ssn=133725904"),
        ("given=Noah; birth_date=2018-03-25; ssn=512406618", "given=Liam; birth_date=2018-03-25; ssn=512406618"),
    ];
    for (a, b) in relatives {
        let [a, b] =
            [a, b].map(|own| record(&format!("{own}; family=Vega; street=418 Larkspur Ave; phone=617-402-7718")));
        assert!(scorer.compare(&a, &b, None).grade < Grade::Certain);
    }
}

#[test]
fn labels_alone_give_counts_plus_a_half() {
    let records = ["family=Okafor", "family=Okafor", "family=Okafor", "family=Lindqvist"].map(record);
    let labels = [(0, 1, true), (0, 2, true), (1, 3, true), (0, 3, false), (2, 3, false)]
        .map(|(left, right, same)| Label { left, right, same });
    let mut options = TrainOptions {
        model: Some(Scorer::new(Model::preset("tiered").unwrap()).unwrap()),
        labels: labels.into(),
        labels_only: true,
        pins: Vec::new(),
    };
    let (scorer, _) = train(&records, &options).unwrap();
    let agree = &scorer.model().comparisons[0].levels[0];
    assert_eq!((agree.m, agree.u), (2.5 / 4.0, 0.5 / 3.0));
    options.labels.retain(|label| label.same);
    assert_eq!(train(&records, &options).err().unwrap().kind, ErrorKind::TooLittleData);
}

#[test]
fn pinned_rates_stay() {
    let (records, _) = generate_households(5, 300, 3);
    let pinned = |field: &str| {
        train(
            &records,
            &TrainOptions {
                pins: vec![Pin { field: field.to_owned(), level: None, m: Some(0.7), u: Some(0.002) }],
                ..TrainOptions::default()
            },
        )
    };
    let (scorer, report) = pinned("family").unwrap();
    let levels = &scorer.model().comparisons[1].levels;
    assert_eq!((levels[0].m, levels[0].u, report.fields[1].levels[0].pinned), (0.7, 0.002, true));
    assert!((levels.iter().map(|level| level.m).sum::<f64>() - 1.0).abs() < 1e-6);
    assert_eq!(pinned("shoe").err().unwrap().field.as_deref(), Some("shoe"));
}
