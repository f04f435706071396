//! Made-up records for tests.

use samepatient::text::names;
use samepatient::util::hash;
use samepatient::{Dedupe, DedupeOptions, Field, Frame, Progress, Record};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u64) -> u64 {
        self.0 += 1;
        hash::hash_bytes(&self.0.to_le_bytes()) % bound
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|index| items.swap(index, self.below(index as u64 + 1) as usize));
    }

    fn word(&mut self) -> String {
        (0..7)
            .map(|index| ["BDGKLMNRSTVZ", "AEIOU"][index % 2].as_bytes())
            .map(|letters| char::from(letters[self.below(letters.len() as u64) as usize]))
            .collect()
    }

    fn date(&mut self) -> String {
        format!("{}-{:02}-{:02}", 1930 + self.below(90), 1 + self.below(12), 1 + self.below(28))
    }

    /// The text, lost or mistyped now and then.
    fn corrupt(&mut self, text: &str) -> String {
        let mut letters = text.as_bytes().to_vec();
        match self.below(25) {
            0 => letters.clear(),
            1 if letters.len() > 3 => letters.swap(2, 3),
            _ => {}
        }
        String::from_utf8_lossy(&letters).into_owned()
    }
}

/// A record from text such as `given=Mia; family=Okafor`.
pub fn record(text: &str) -> Record {
    let cells = text.split("; ").filter_map(|cell| cell.split_once('='));
    cells.filter_map(|(field, value)| Some((Field::from_name(field)?, value))).collect()
}

/// Households with twins, namesakes and up to `max_records` records a person; and each row's person.
pub fn generate_households(seed: u64, count: usize, max_records: u64) -> (Vec<Record>, Vec<usize>) {
    let (mut random, mut records, mut people) = (Random(seed << 32), Vec::new(), Vec::new());
    for _ in 0..count {
        let (family, street, phone) = (
            random.word(),
            format!("{} {} St", 1 + random.below(900), random.word()),
            format!("617{}", 2_000_000 + random.below(7_000_000)),
        );
        let (mut given, mut born) = ("", random.date());
        for _ in 0..=random.below(4) {
            let relation = random.below(30);
            let mut suffix = "";
            if relation == 0 && !given.is_empty() {
                suffix = ["Jr", "III"][random.below(2) as usize];
            } else {
                given = loop {
                    let id = random.below(9000) as u16;
                    if names::given_share(id) > 5e-5 {
                        break names::given_name(id);
                    }
                };
            }
            if !suffix.is_empty() {
                born = format!("{}{}", born[..4].parse::<u32>().unwrap_or_default() + 27, &random.date()[4..]);
            } else if relation != 1 {
                born = random.date();
            }
            let (person, sex) = (records.len(), ["F", "M"][random.below(2) as usize]);
            for _ in 0..=random.below(max_records) {
                let [given, family, born, street, phone] =
                    [given, &family, &born, &street, &phone].map(|text| random.corrupt(text));
                let id = records.len();
                records.push(record(&format!("id={id}; given={given}; family={family}; suffix={suffix}; birth_date={born}; sex={sex}; street={street}; phone={phone}")));
                people.push(person);
            }
        }
    }
    (records, people)
}

pub fn dedupe(records: &[Record], options: &DedupeOptions) -> samepatient::Result<Dedupe> {
    samepatient::dedupe(&Frame::from_records(records, None), options, &Progress::default())
}

/// For each row, the first row of its patient.
pub fn groups(result: &Dedupe) -> Vec<usize> {
    let mut first = hash::Map::default();
    result.patients.iter().enumerate().map(|(row, patient)| *first.entry(patient).or_insert(row)).collect()
}
