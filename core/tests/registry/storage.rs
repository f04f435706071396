//! Stored events are input: damage is refused, and nothing in them can cause a panic.

use samepatient::ErrorKind;
use samepatient::registry::{AuditQuery, Command, Context, FORMAT_VERSION, QueueQuery, Registry};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::histories::get_fixture_directory;
use crate::random_histories::create_random_registry;
use crate::support::{Random, describe_registry};

const HEADER: usize = 17;

fn split_transactions(mut log: &[u8]) -> Vec<Vec<u8>> {
    let mut parts = Vec::new();
    while let [_, _, _, _, _, a, b, c, d, ..] = *log {
        let part;
        (part, log) = log.split_at(HEADER + u32::from_le_bytes([a, b, c, d]) as usize);
        parts.push(part.to_vec());
    }
    parts
}

fn get_error_kind(log: Vec<u8>) -> Option<ErrorKind> {
    let mut registry = Registry::default();
    let kind = registry.apply(log).err()?.kind;
    assert_eq!(registry.position(), 0);
    Some(kind)
}

#[test]
fn a_changed_byte_or_a_truncation_is_refused() {
    let (log, mut random) = (create_random_registry(1, 30).0.snapshot().to_vec(), Random(1));
    for _ in 0..200 {
        let (mut changed, at) = (log.clone(), random.below(log.len()));
        changed[at] ^= 1 << random.below(8);
        assert!(matches!(get_error_kind(changed), Some(ErrorKind::Damaged | ErrorKind::UnsupportedVersion)));
    }
    assert_eq!(get_error_kind(log[..log.len() - 1].to_vec()), Some(ErrorKind::Damaged));
}

#[test]
fn missing_repeated_and_foreign_events_are_refused_and_change_nothing() {
    let [own, foreign] = [1, 2].map(|seed| split_transactions(create_random_registry(seed, 30).0.snapshot()));
    let mut registry = Registry::default();
    registry.apply(own[..5].concat()).unwrap();
    let before = describe_registry(&registry);
    for events in [own[6].clone(), own[4].clone(), foreign[5].clone(), [&own[5][..], &own[7]].concat()] {
        assert_eq!(registry.apply(events).unwrap_err().kind, ErrorKind::Damaged);
        assert_eq!(describe_registry(&registry), before);
    }
    registry.apply(own[5..].concat()).unwrap();
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut log = create_random_registry(1, 3).0.snapshot().to_vec();
    log[4] = FORMAT_VERSION + 1;
    assert_eq!(get_error_kind(log), Some(ErrorKind::UnsupportedVersion));
}

#[test]
fn a_rewind_discards_exactly_the_later_commands() {
    let (mut later, earlier) = (create_random_registry(4, 60).0, create_random_registry(4, 30).0);
    later.rewind(earlier.position()).unwrap();
    assert_eq!(describe_registry(&later), describe_registry(&earlier));
}

#[test]
fn forged_events_cause_no_panic() {
    let (parts, mut random) = (split_transactions(create_random_registry(6, 120).0.snapshot()), Random(6));
    let (mut opened, context) = (0, Context { actor: "steward".into(), time: 0 });
    let rounds = std::env::var("HISTORIES").map_or(600, |count| count.parse::<usize>().unwrap() * 15);
    for _ in 0..rounds {
        let mut forged = parts[..2 + random.below(parts.len() - 1)].to_vec();
        let last = forged.len() - 1;
        let at = HEADER + random.below(forged[last].len() - HEADER);
        forged[last][at] = random.below(30) as u8;
        let seed = u64::from_le_bytes(forged[last - 1][9..HEADER].try_into().unwrap());
        let checksum = xxh3_64_with_seed(&forged[last][HEADER..], seed);
        forged[last][9..HEADER].copy_from_slice(&checksum.to_le_bytes());

        let mut registry = Registry::default();
        if registry.apply(forged.concat()).is_err() {
            continue;
        }
        opened += 1;
        let _ = (registry.queue(&QueueQuery::default()), registry.changes(None), registry.golden_records().is_ok());
        let lines = registry.audit(&AuditQuery { limit: Some(6), ..AuditQuery::default() }).unwrap_or_default();
        for line in lines.iter().filter(|line| line.undoable) {
            let _ = registry.execute(&context, Command::Undo { event: line.event, as_of: None, reason: String::new() });
        }
        let _ = registry.execute(&context, Command::AcceptCertain { entries: None, reason: String::new() });
    }
    assert!(0 < opened && opened < rounds);
}

#[test]
fn a_version_1_registry_opens_and_can_be_changed() {
    let mut registry = Registry::default();
    registry.apply(std::fs::read(get_fixture_directory().join("version_1.events")).unwrap()).unwrap();
    let expected: Value =
        serde_json::from_slice(&std::fs::read(get_fixture_directory().join("version_1.expected")).unwrap()).unwrap();
    let audit = registry.audit(&AuditQuery::default()).unwrap();
    let scored = audit.iter().filter_map(|line| line.result.as_ref());
    let found = json!({
        "crosswalk": Vec::from_iter(registry.crosswalk().map(|(key, patient)| [key.source, key.id, patient].join(" "))),
        "audit": Vec::from_iter(audit.iter().map(|line| json!([line.action, line.method]))),
        "scores": Vec::from_iter(scored.map(|it| json!([it.grade, it.conflicts, it.rival, it.thresholds.unit]))),
    });
    assert_eq!(found, expected);
    let context = Context { actor: "steward".into(), time: 0 };
    let event = audit.iter().find(|line| line.undoable).unwrap().event;
    registry.execute(&context, Command::Undo { event, as_of: None, reason: String::new() }).unwrap();
}
