//! A few made-up households whose members are hard to tell apart, and ways to look at a registry.

use samepatient::registry::{AuditQuery, Command, Context, QueueQuery, Receipt, Registry};
use samepatient::util::hash;
use samepatient::{Field, Record, Result};
use serde_json::{Value, json};

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 += 1;
        (hash::hash_bytes(&self.0.to_le_bytes()) % bound as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }
}

/// Given name, family name, suffix, birth date, sex, street and SSN.
pub const PEOPLE: [[&str; 7]; 7] = [
    ["Jayden", "Whitlock", "", "2019-06-18", "M", "418 Larkspur Ave", "529-41-7736"],
    ["Kayden", "Whitlock", "", "2019-06-18", "M", "418 Larkspur Ave", "529-41-7737"],
    ["Marisol", "Whitlock", "", "1990-11-02", "F", "418 Larkspur Ave", "431-77-2058"],
    ["Robert", "Pruitt", "Sr", "1958-01-30", "M", "7 Quarry Rd", "218-55-9034"],
    ["Robert", "Pruitt", "Jr", "1985-04-09", "M", "7 Quarry Rd", "607-23-1148"],
    ["Katherine", "Okonkwo", "", "1984-03-11", "F", "92 Alder St", "344-60-8217"],
    ["Thanh", "Dang", "", "1971-09-25", "F", "1500 Mill Pond Dr", "155-38-4402"],
];

/// One person's record, with some fields left out or cut short.
pub fn create_visit(random: &mut Random, person: usize, source: &str, id: &str) -> Record {
    let fields = [Field::Given, Field::Family, Field::Suffix, Field::BirthDate, Field::Sex, Field::Street, Field::Ssn];
    let mut record = Record::from_iter([(Field::Source, source), (Field::Id, id)]);
    for (field, value) in fields.into_iter().zip(PEOPLE[person]) {
        match field {
            Field::Given if random.one_in(6) => record.push(field, &value[..1]),
            Field::Ssn if random.one_in(2) => {}
            _ if random.one_in(9) => {}
            _ => record.push(field, value),
        }
    }
    if random.one_in(5) {
        record.push(Field::Identifiers, &format!("state-id|S4471{}", person + usize::from(random.one_in(6))));
    }
    record
}

pub fn execute_command(registry: &mut Registry, command: Command) -> Result<Receipt> {
    registry.execute(&Context { actor: "steward".into(), time: 0 }, command)
}

/// Feeds a record of the source `clinic`.
pub fn feed_record(registry: &mut Registry, id: &str, cells: &[(Field, &str)]) -> Receipt {
    let record = [(Field::Source, "clinic"), (Field::Id, id)].into_iter().chain(cells.iter().copied()).collect();
    execute_command(registry, Command::Feed { record, date_order: None }).expect("a valid record")
}

/// Each patient's id, records and golden record.
pub fn describe_patients(registry: &Registry) -> Value {
    let describe = |(key, patient_id): (samepatient::registry::Key, String)| {
        let patient = registry.patient(&patient_id).expect("a live record has a patient");
        json!([key, patient.patient_id, patient.golden, patient.origins])
    };
    registry.crosswalk().map(describe).collect()
}

/// Each patient, and each open entry without its revision: what an undo restores.
pub fn describe_patients_and_queue(registry: &Registry) -> Value {
    let mut queue = json!(registry.queue(&QueueQuery::default()).expect("a queue").entries);
    queue.as_array_mut().into_iter().flatten().for_each(|entry| entry["revision"] = Value::Null);
    json!([describe_patients(registry), queue])
}

/// All that a registry shows.
pub fn describe_registry(registry: &Registry) -> Value {
    json!({
        "patients": describe_patients(registry),
        "queue": registry.queue(&QueueQuery::default()).expect("a queue"),
        "audit": registry.audit(&AuditQuery::default()).expect("an audit trail"),
        "changes": registry.changes(None).expect("changes"),
        "figures": registry.figures(0),
        "settings": registry.settings(),
    })
}
