//! Undoing a rename.

use samepatient::registry::{Command, Key, QueueQuery, Receipt, Registry};
use samepatient::{ErrorKind, Field, Result};
use serde_json::json;

use crate::support::{describe_patients, describe_patients_and_queue, describe_registry, execute_command, feed_record};

const PERSON: [(Field, &str); 4] = [
    (Field::Given, "Katherine"),
    (Field::Family, "Okonkwo"),
    (Field::BirthDate, "1984-03-11"),
    (Field::Phone, "617-402-7718"),
];

fn create_key(id: &str) -> Key {
    Key { source: "clinic".into(), id: id.into() }
}

fn rename_record(registry: &mut Registry, id: &str, new_id: &str) -> Receipt {
    let command = Command::Rename { key: create_key(id), new_id: new_id.into(), reason: "typo".into() };
    execute_command(registry, command).expect("new_id is unused")
}

fn undo_command(registry: &mut Registry, receipt: &Receipt) -> Result<Receipt> {
    let event = receipt.event.expect("the command has an event");
    execute_command(registry, Command::Undo { event, as_of: None, reason: "wrong id".into() })
}

/// Records 1 and 2 of one person, with an open queue entry.
fn create_registry() -> Registry {
    let mut registry = Registry::default();
    feed_record(&mut registry, "1", &PERSON);
    assert_eq!(feed_record(&mut registry, "2", &PERSON).reviews.len(), 1);
    registry
}

#[test]
fn undoing_a_rename_restores_the_old_id_and_removes_the_new_one() {
    let mut registry = create_registry();
    let expected = describe_patients_and_queue(&registry);
    let renamed = rename_record(&mut registry, "1", "5");
    undo_command(&mut registry, &renamed).unwrap();
    assert_eq!(describe_patients_and_queue(&registry), expected);
    assert_eq!(registry.patient_of(&create_key("5")).unwrap_err().kind, ErrorKind::NotFound);

    let mut replayed = Registry::default();
    replayed.apply(registry.snapshot().to_vec()).unwrap();
    assert_eq!(describe_registry(&replayed), describe_registry(&registry));
}

#[test]
fn undoing_a_rename_keeps_a_later_link() {
    let mut registry = create_registry();
    let renamed = rename_record(&mut registry, "1", "5");
    execute_command(&mut registry, Command::AcceptCertain { entries: None, reason: "checked".into() }).unwrap();
    let patient_id = registry.patient_of(&create_key("5")).unwrap();
    undo_command(&mut registry, &renamed).unwrap();
    let records: Vec<_> = registry.crosswalk().map(|(key, patient_id)| (key.id, patient_id)).collect();
    assert_eq!(records, ["1", "2"].map(|id| (id.to_owned(), patient_id.clone())));
}

#[test]
fn undoing_a_rename_moves_a_later_queue_entry_to_the_old_id() {
    let mut registry = Registry::default();
    feed_record(&mut registry, "1", &PERSON);
    let renamed = rename_record(&mut registry, "1", "5");
    feed_record(&mut registry, "2", &PERSON);
    undo_command(&mut registry, &renamed).unwrap();
    let entries = registry.queue(&QueueQuery::default()).unwrap().entries;
    let mut ids: Vec<_> =
        entries.iter().flat_map(|entry| [json!(entry.left)["id"].take(), json!(entry.right)["id"].take()]).collect();
    ids.sort_by_key(ToString::to_string);
    assert_eq!(ids, ["1", "2"]);
}

#[test]
fn consecutive_renames_are_undone_in_reverse_order() {
    let mut registry = create_registry();
    let expected = describe_patients(&registry);
    let (first, second) = (rename_record(&mut registry, "1", "5"), rename_record(&mut registry, "5", "6"));
    assert_eq!(undo_command(&mut registry, &first).err().map(|error| error.kind), Some(ErrorKind::Conflict));
    undo_command(&mut registry, &second).unwrap();
    undo_command(&mut registry, &first).unwrap();
    assert_eq!(describe_patients(&registry), expected);
}

#[test]
fn undoing_a_rename_is_refused_if_it_would_discard_a_later_change() {
    let record = [(Field::Source, "clinic"), (Field::Id, "5"), (Field::Sex, "F")].into_iter().chain(PERSON).collect();
    for later_command in [
        Command::Feed { record, date_order: None },
        Command::Replace { key: create_key("2"), successor: "5".into(), reason: "duplicate".into() },
        Command::Remove { key: create_key("5"), reason: "entered in error".into() },
    ] {
        let mut registry = create_registry();
        let renamed = rename_record(&mut registry, "1", "5");
        execute_command(&mut registry, later_command).unwrap();
        let expected = describe_registry(&registry);
        assert_eq!(undo_command(&mut registry, &renamed).err().map(|error| error.kind), Some(ErrorKind::Conflict));
        assert_eq!(describe_registry(&registry), expected);
    }
}
