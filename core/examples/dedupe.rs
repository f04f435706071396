//! Deduplicates a few made-up records, and explains the pairs that need a person.
//!
//! Run it with `cargo run -p samepatient --example dedupe`.

use samepatient::{DedupeOptions, Field, Frame, Progress, Record, dedupe};

const FIELDS: [Field; 5] = [Field::Given, Field::Family, Field::BirthDate, Field::Street, Field::PostalCode];
const ROWS: [[&str; 5]; 5] = [
    ["Katherine", "Nguyen", "1984-03-21", "418 Larkspur Ave", "02143"],
    ["KATHERINE", "NGUYEN", "03/21/1984", "418 Larkspur Avenue", "2143"],
    ["Baby Girl", "Thibodeaux", "2024-09-14", "61 Orchard Dr", "01604"],
    ["Amelia", "Thibodeaux", "2024-09-14", "61 Orchard Dr", "01604"],
    ["Walter", "Szymanski", "1963-06-15", "32 Foundry St", "01040"],
];

fn main() -> samepatient::Result<()> {
    let records: Vec<Record> = ROWS.iter().map(|row| FIELDS.into_iter().zip(*row).collect()).collect();
    let result = dedupe(&Frame::from_records(&records, None), &DedupeOptions::default(), &Progress::default())?;

    for (row, patient) in result.patients.iter().enumerate() {
        println!("row {row} is patient {patient}");
    }
    for pair in &result.review {
        println!("\nreview rows {} and {}: {}", pair.left, pair.right, pair.reason.describe());
        for line in result.explain(pair.left, pair.right)?.evidence {
            println!("{:+6.1} bits  {}: {}", line.bits, line.field, line.level);
        }
    }
    Ok(())
}
