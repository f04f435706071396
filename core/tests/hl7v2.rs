//! ADT messages against a registry.
#![allow(clippy::unwrap_used)]

use samepatient::fhir::{self, RequestContext};
use samepatient::hl7v2::{self, Response, Status};
use samepatient::registry::{Command, Context, Key, Registry};
use samepatient::util::hash;
use samepatient::{Field, Record};
use serde_json::{Value, json};

/// 2026-09-21.
const NOW: i64 = 1_790_000_000_000;
const ADA: &str = "PID|1||4471^^^clinic^MR||Okafor^Ada^Ngozi^^^^L|Nwosu|19840311|F|||418 Larkspur Ave^Apt 2^Lowell^MA^01852^USA^H\
    ||^PRN^PH^^^617^4027718~^NET^Internet^ada@post.org|978-311-0429|||||529417736";

#[derive(Default)]
struct Sender {
    registry: Registry,
    message_count: u32,
}

fn create_context() -> Context {
    Context { actor: "test".into(), time: NOW }
}

impl Sender {
    fn build_message(&mut self, event: &str, time: &str, segments: &str) -> String {
        self.message_count += 1;
        format!("MSH|^~\\&|REG|CLINIC|MPI|HUB|{time}||ADT^{event}|{}|P|2.5\r{segments}", self.message_count)
    }

    fn apply_bytes(&mut self, message: &[u8]) -> Response {
        hl7v2::apply_message(&mut self.registry, &create_context(), message, None)
    }

    fn send_at(&mut self, event: &str, time: &str, segments: &str) -> Response {
        let message = self.build_message(event, time, segments);
        self.apply_bytes(message.as_bytes())
    }

    #[track_caller]
    fn expect_status(&mut self, event: &str, segments: &str, expected: Status) -> Response {
        let response = self.send_at(event, "20260105090000", segments);
        assert_eq!(response.status, expected, "{}", response.reason);
        response
    }

    fn get_record(&self, id: &str) -> Record {
        let versions = self.registry.versions(&Key { source: "clinic".into(), id: id.into() }).unwrap();
        versions.into_iter().next_back().unwrap().record
    }

    fn find_patients(&self, mrn: &str) -> Vec<String> {
        self.registry.find_identifier("clinic", mrn).unwrap()
    }

    fn read_patient(&self, mrn: &str) -> Value {
        serde_json::from_str(&fhir::get_patient(&self.registry, &self.find_patients(mrn)[0], NOW).body).unwrap()
    }

    fn store_record(&mut self, id: &str, mrn: &str, given: &str) {
        let values = [(Field::Source, "clinic"), (Field::Id, id), (Field::Mrn, mrn), (Field::Given, given)];
        let command = Command::Feed { record: Record::from_iter(values), date_order: None };
        self.registry.execute(&create_context(), command).unwrap();
    }
}

fn create_sender_with_ada() -> Sender {
    let mut sender = Sender::default();
    sender.expect_status("A04", ADA, Status::Applied);
    sender
}

fn get_ack_text(response: &Response) -> String {
    String::from_utf8_lossy(&response.acknowledgement).into_owned()
}

#[test]
fn each_feed_event_stores_the_pid_under_its_authority_and_mrn() {
    for event in ["A01", "A04", "A05", "A08", "A28", "A31"] {
        let mut sender = Sender::default();
        sender.expect_status(event, ADA, Status::Applied);
        let record = sender.get_record("4471");
        let expected = [
            (Field::Mrn, "4471"),
            (Field::Given, "Ada"),
            (Field::Middle, "Ngozi"),
            (Field::MothersMaidenName, "Nwosu"),
            (Field::BirthDate, "1984-03-11"),
            (Field::Street2, "Apt 2"),
            (Field::Email, "ada@post.org"),
            (Field::Ssn, "529417736"),
            (Field::UpdatedAt, "2026-01-05T09:00:00"),
        ];
        for (field, value) in expected {
            assert_eq!(record.get(field), Some(value), "{field:?}");
        }
        assert_eq!(record.values(Field::Phone).collect::<Vec<_>>(), ["617 4027718", "978-311-0429"]);
    }
}

#[test]
fn an_empty_field_keeps_the_stored_value_and_a_null_clears_it() {
    let mut sender = create_sender_with_ada();
    sender.expect_status("A08", "PID|1||4471^^^clinic^MR", Status::Unchanged);
    sender.expect_status("A08", ADA, Status::Unchanged);
    sender.expect_status("A08", r#"PID|1||4471^^^clinic^MR|||""|||||""^""||413-208-5561||||||"""#, Status::Applied);
    let record = sender.get_record("4471");
    for field in [Field::MothersMaidenName, Field::Street, Field::City, Field::Ssn] {
        assert_eq!(record.get(field), None, "{field:?}");
    }
    assert_eq!((record.get(Field::Family), record.get(Field::Email)), (Some("Okafor"), Some("ada@post.org")));
    assert_eq!(record.values(Field::Phone).collect::<Vec<_>>(), ["413-208-5561", "978-311-0429"]);
}

#[test]
fn a_new_name_or_address_replaces_the_whole_entry_and_a_former_one_replaces_nothing() {
    let mut sender = create_sender_with_ada();
    sender.expect_status("A08", "PID|1||4471^^^clinic^MR||Eze^Ada^^^^^M||||||9 Elm St^^Salem^^^^BA", Status::Applied);
    let record = sender.get_record("4471");
    assert_eq!((record.get(Field::Family), record.get(Field::FormerFamily)), (Some("Okafor"), Some("Eze")));
    assert_eq!(record.values(Field::City).collect::<Vec<_>>(), ["Lowell", "Salem"]);

    sender.expect_status("A08", "PID|1||4471^^^clinic^MR||Okafor^Ada||||||77 Quarry Rd^^Quincy", Status::Applied);
    let record = sender.get_record("4471");
    assert_eq!([Field::Middle, Field::Street2, Field::PostalCode].map(|field| record.get(field)), [None; 3]);
}

#[test]
fn a_death_is_stored_and_can_be_retracted() {
    let mut sender = create_sender_with_ada();
    let build_pid = |fields| format!("PID|1||4471^^^clinic^MR{}{fields}", "|".repeat(26));
    sender.expect_status("A08", &build_pid("202601021130|Y"), Status::Applied);
    assert_eq!(sender.read_patient("4471")["deceasedDateTime"], "2026-01-02");
    sender.expect_status("A08", &build_pid("|N"), Status::Applied);
    let patient = sender.read_patient("4471");
    assert_eq!((&patient["deceasedDateTime"], &patient["deceasedBoolean"]), (&Value::Null, &json!(false)));
}

#[test]
fn escapes_and_other_delimiters_are_decoded() {
    let mut sender = Sender::default();
    let pid = r"PID|1||4471^^^clinic^MR||\H\O\X27\Neil\N\^Zo\XC3AB\||||||1 A \T\ B Rd\S\\F\\R\\E\";
    sender.expect_status("A04", pid, Status::Applied);
    let record = sender.get_record("4471");
    assert_eq!([Field::Family, Field::Given].map(|field| record.get(field)), [Some("O'Neil"), Some("Zoë")]);
    assert_eq!(record.get(Field::Street), Some(r"1 A & B Rd^|~\"));

    let response =
        sender.apply_bytes(b"MSH#:*!@#A|B######ADT:A04#77#P#2.3\nPID#1##88:::clinic##Ruiz:Luz*Soto:Luz:::::M");
    assert!(get_ack_text(&response).contains("|A\\F\\B|"), "{}", get_ack_text(&response));
    assert_eq!(sender.get_record("88").get(Field::FormerFamily), Some("Soto"));
}

#[test]
fn msh_18_selects_the_character_set_and_nothing_is_guessed() {
    let cases: [(&str, &[u8], Option<&str>); 8] = [
        ("8859/1", b"Mu\xf1oz", Some("Muñoz")),
        ("8859/1", br"Mu\XF1\oz", Some("Muñoz")),
        ("8859/2", b"Wa\xb3\xeasa", Some("Wałęsa")),
        ("UNICODE UTF-8", "Đặng".as_bytes(), Some("Đặng")),
        ("", "Muñoz".as_bytes(), Some("Muñoz")),
        // The second byte is a field separator.
        ("BIG-5", b"\xa5\x7c", Some("四")),
        ("", b"Mu\xf1oz", None),
        ("UNICODE UTF-16", b"Munoz", None),
    ];
    for (character_set, family, expected) in cases {
        let mut sender = Sender::default();
        let header = format!("MSH|^~\\&|||||||ADT^A04|1|P|2.5||||||{character_set}\rPID|1||4471^^^clinic||");
        let response = sender.apply_bytes(&[header.as_bytes(), family, b"^Ana"].concat());
        match expected {
            Some(_) => assert_eq!(sender.get_record("4471").get(Field::Family), expected),
            None => assert!(response.code == "AR" && response.reason.contains("MSH-18"), "{response:?}"),
        }
        let (ack, echoed) = (get_ack_text(&response), expected.map_or("", |_| character_set));
        assert_eq!(ack.split('\r').next().unwrap().split('|').nth(17).unwrap_or_default(), echoed);
    }
}

#[test]
fn the_mrn_is_found_among_other_identifiers_and_under_either_name_of_its_authority() {
    let mut sender = Sender::default();
    let pid = "PID|1||529417736^^^USSSA^SS~A900^^^clinic^AN~M77^^^plan^MB~4471^^^clinic&1.2.3&ISO^MR||Okafor^Ada";
    sender.expect_status("A04", pid, Status::Applied);
    let record = sender.get_record("4471");
    assert_eq!((record.get(Field::Ssn), record.get(Field::Identifiers)), (Some("529417736"), Some("plan|M77")));
    assert_eq!(record.get(Field::Mrn), Some("4471"), "an account number is no MRN");

    let response = sender.expect_status("A04", "PID|1||1^^^&1.2.4&ISO^MR||Ruiz^Luz", Status::Applied);
    assert_eq!(response.source.as_deref(), Some("urn:oid:1.2.4"));
    let response = sender.expect_status("A04", "PID|1||1^^^LAB&1.2.4&ISO^MR||Ruiz^Luz", Status::Unchanged);
    assert_eq!(response.source.as_deref(), Some("urn:oid:1.2.4"));
}

#[test]
fn a_sender_with_a_source_writes_no_other() {
    let mut sender = create_sender_with_ada();
    let mut send_as_lab = |event, segments| {
        let message = sender.build_message(event, "", segments);
        hl7v2::apply_message(&mut sender.registry, &create_context(), message.as_bytes(), Some("lab"))
    };
    assert_eq!(send_as_lab("A29", "PID|1||4471^^^clinic^MR").code, "AR");
    assert_eq!(send_as_lab("A04", "PID|1||4471^^^clinic^MR~7^^^^MR||Ruiz^Luz").source.as_deref(), Some("lab"));
    assert_eq!(send_as_lab("A40", "PID|1||7^^^lab^MR\rMRG|4471^^^clinic^MR").code, "AE");
    assert_eq!(sender.get_record("4471").get(Field::Given), Some("Ada"));
    assert_eq!(sender.registry.figures(NOW).patients, 2);
}

#[test]
fn a_message_updates_the_record_with_its_mrn_and_not_the_one_with_that_id() {
    let mut sender = Sender::default();
    sender.store_record("1001", "2002", "Ada");
    sender.store_record("2002", "3003", "Maria");
    sender.expect_status("A08", "PID|1||2002^^^clinic^MR||Okafor^Ada", Status::Applied);
    sender.expect_status("A04", "PID|1||1001^^^clinic^MR||Ruiz^Luz", Status::Applied);
    assert_eq!(sender.get_record("1001").get(Field::Family), Some("Okafor"));
    assert_eq!(sender.get_record("2002").get(Field::Family), None);
    assert_eq!(sender.read_patient("1001")["name"][0]["family"], "Ruiz");
}

#[test]
fn a40_merges_and_the_retired_mrn_leads_to_the_survivor() {
    let mut sender = create_sender_with_ada();
    sender.expect_status("A04", "PID|1||9020^^^clinic^MR||Unknown^Female", Status::Applied);
    let merge = "PID|1||4471^^^clinic^MR||Ignored^Name\rMRG|9020^^^clinic^MR";
    sender.expect_status("A40", merge, Status::Applied);
    sender.expect_status("A40", merge, Status::Unchanged);
    assert_eq!(sender.find_patients("9020"), sender.find_patients("4471"));
    assert_eq!(sender.get_record("4471").get(Field::Family), Some("Okafor"));
    assert_eq!(sender.expect_status("A08", "PID|1||9020^^^clinic^MR||Eze^Ada", Status::Refused).code, "AE");
}

#[test]
fn a47_changes_the_mrn_and_keeps_the_patient_id() {
    for (event, id) in [("A47", "4471"), ("A47", "row-1"), ("A40", "4471"), ("A40", "row-1")] {
        let mut sender = Sender::default();
        sender.store_record(id, "4471", "Ada");
        sender.store_record("other", "5000", "Maria");
        let patient_ids = sender.find_patients("4471");
        let change = "PID|1||8800^^^clinic^MR\rMRG|4471^^^clinic^MR";
        sender.expect_status(event, change, Status::Applied);
        sender.expect_status(event, change, Status::Unchanged);
        sender.expect_status("A08", "PID|1||8800^^^clinic^MR||Okafor^Ada", Status::Applied);
        assert_eq!([sender.find_patients("8800"), sender.find_patients("4471")], [&patient_ids[..]; 2]);
        assert_eq!((sender.registry.figures(NOW).records, sender.registry.figures(NOW).queue), (2, 0));

        let context = RequestContext { base: "https://mpi.example.org/fhir", time: NOW };
        assert!(!fhir::query_pix(&sender.registry, "clinic|8800", &[], context).body.contains("4471"));
        let duplicate = sender.expect_status("A47", "PID|1||5000^^^clinic^MR\rMRG|8800^^^clinic^MR", Status::Refused);
        assert!(get_ack_text(&duplicate).contains("|205^"));
    }
}

#[test]
fn a47_changes_an_identifier_of_another_system() {
    let mut sender = Sender::default();
    sender.expect_status("A04", "PID|1||4471^^^clinic^MR~M77^^^plan^MB||Okafor^Ada", Status::Applied);
    sender.expect_status("A47", "PID|1||4471^^^clinic^MR~M78^^^plan^MB\rMRG|M77^^^plan^MB", Status::Applied);
    assert_eq!(["M77", "M78"].map(|value| sender.registry.find_identifier("plan", value).unwrap().len()), [0, 1]);
}

#[test]
fn a29_removes_and_a_later_registration_inherits_nothing() {
    let mut sender = create_sender_with_ada();
    sender.expect_status("A29", "PID|1||4471^^^clinic^MR", Status::Applied);
    sender.expect_status("A29", "PID|1||4471^^^clinic^MR", Status::Unchanged);
    assert!(sender.find_patients("4471").is_empty());
    sender.expect_status("A04", "PID|1||4471^^^clinic^MR||Okafor^Ada", Status::Applied);
    assert_eq!(sender.get_record("4471").get(Field::Ssn), None);
}

#[test]
fn an_overlay_is_queued_and_its_correction_inherits_none_of_its_values() {
    let mut sender = create_sender_with_ada();
    let stranger = "PID|1||4471^^^clinic^MR||Wielgosz^Tomasz||19590630|M|||3 Pier Way^^Salem^MA^01970";
    sender.expect_status("A08", stranger, Status::Applied);
    assert_eq!(sender.registry.figures(NOW).queue, 1);
    sender.expect_status("A08", "PID|1||4471^^^clinic^MR||Okafor^Ada||19840311", Status::Applied);
    assert_eq!((sender.registry.figures(NOW).queue, sender.get_record("4471").get(Field::City)), (0, Some("Lowell")));
}

#[test]
fn replaying_a_stream_changes_nothing_even_after_reopening() {
    let mut sender = Sender::default();
    let events = [("A04", ADA), ("A08", "PID|1||4471^^^clinic^MR||||||||9 Elm St"), ("A29", "PID|1||4471^^^clinic^MR")];
    let messages = events.map(|(event, segments)| sender.build_message(event, "20260105090000", segments));
    messages.iter().for_each(|message| assert_eq!(sender.apply_bytes(message.as_bytes()).status, Status::Applied));
    let mut reopened = Sender::default();
    reopened.registry.apply(sender.registry.snapshot().to_vec()).unwrap();
    for message in messages {
        let response = reopened.apply_bytes(message.replace('\r', "\r\n").as_bytes());
        assert_eq!((response.status, response.code), (Status::Resent, "AA"));
    }
    assert_eq!(reopened.registry.position(), sender.registry.position());
}

#[test]
fn only_a_certainly_older_message_is_stale() {
    let cases = [
        ("20260105090000", "20251201090000", Status::Stale),
        ("20260105090000-0500", "20260105080000-0500", Status::Stale),
        ("20260105090000+0000", "20260105050000-0500", Status::Applied),
        // The hour that repeats when daylight saving time ends.
        ("20251102015500", "20251102010500", Status::Applied),
        ("20990101000000", "20260921140000", Status::Applied),
        ("20260105090000", "", Status::Applied),
    ];
    for (first_time, second_time, expected) in cases {
        let mut sender = Sender::default();
        sender.send_at("A04", first_time, ADA);
        let response = sender.send_at("A08", second_time, "PID|1||4471^^^clinic^MR||||||||9 Elm St");
        assert_eq!((response.status, response.code), (expected, "AA"), "{first_time} {second_time}");
        let is_updated = sender.get_record("4471").get(Field::Street) == Some("9 Elm St");
        assert_eq!(is_updated, expected == Status::Applied);
    }
}

#[test]
fn a_refusal_names_its_cause_and_changes_nothing() {
    let cases = [
        ("A03", ADA, "AR", "MSH^1^9|201^"),
        ("A04", "EVN|A04", "AE", "|100^"),
        ("A04", "PID|1||||Okafor^Ada", "AE", "PID^1^3|101^"),
        ("A04", "PID|1||4471||Okafor^Ada", "AE", "PID^1^3|101^"),
        ("A04", "PID|1||529417736^^^clinic^SS||Okafor^Ada", "AE", "PID^1^3|101^"),
        ("A08", "PID|1||4471^^^clinic^MR||||19840231", "AE", "PID^1^7|102^"),
        ("A29", "PID|1||9020^^^clinic^MR", "AE", "PID^1^3|204^"),
        ("A40", "PID|1||4471^^^clinic^MR\rMRG|9020^^^clinic^MR", "AE", "MRG^1^1|204^"),
        ("A40", "PID|1||4471^^^clinic^MR\rMRG|4471^^^clinic^MR", "AE", "|207^"),
        ("A40", "PID|1||4471^^^clinic^MR", "AE", "|100^"),
    ];
    let mut sender = create_sender_with_ada();
    let position = sender.registry.position();
    for (event, segments, code, error) in cases {
        let ack = get_ack_text(&sender.expect_status(event, segments, Status::Refused));
        assert!(ack.starts_with("MSH|^~\\&|MPI|HUB|REG|CLINIC|20260921141320+0000||ACK^"), "{ack}");
        assert!(ack.contains(&format!("\rMSA|{code}|{}|", sender.message_count)) && ack.contains(error), "{ack}");
        assert_eq!(sender.registry.position(), position);
    }
}

#[test]
fn a_corrupted_message_is_acknowledged_without_a_patients_value() {
    let (mut sender, mut refusal_count) = (create_sender_with_ada(), 0);
    for seed in 0..1500 {
        let draw = |step: u64| hash::combine(hash::combine(seed, step), 7) as usize;
        let event = ["A08", "A40", "A47", "A04"][draw(0) % 4];
        let mut message =
            sender.build_message(event, "20260105090000", &format!("{ADA}\rMRG|9020^^^clinic")).into_bytes();
        for step in 1..4 {
            let start = draw(step) % message.len();
            let end = message.len().min(start + draw(step + 10) % 3 * (draw(step + 20) % 20));
            message.splice(start..end, [b"|^~\\&\r\"0X\xff\0"[draw(step + 30) % 11]]);
        }
        let response = sender.apply_bytes(&message);
        let ack = get_ack_text(&response);
        assert!(ack.starts_with("MSH|^~\\&|") && ack.contains(&format!("\rMSA|{}", response.code)), "{ack}");
        for value in ["Okafor", "Ngozi", "Nwosu", "19840311", "Larkspur", "529417736", "4471^", "|4471|"] {
            assert!(!ack.contains(value), "seed {seed}: {ack}");
        }
        refusal_count += usize::from(response.status == Status::Refused);
    }
    assert!((300..1400).contains(&refusal_count), "{refusal_count}");
}

#[test]
fn a_batch_file_splits_into_its_messages_unless_its_count_is_wrong() {
    let build_file = |count: &str| {
        format!("\u{feff}FHS|^~\\&\nBHS|^~\\&\nMSH|1\r\nPID|1\n\n\x0bMSH|2\rPID|2\x1c\rBTS|{count}\nFTS|1\n")
    };
    assert!(hl7v2::is_hl7(build_file("2").as_bytes()) && !hl7v2::is_hl7(b"MSH,given,family"));
    for count in ["2", ""] {
        assert_eq!(hl7v2::split_batch(build_file(count).as_bytes()).unwrap(), [b"MSH|1\rPID|1", b"MSH|2\rPID|2"]);
    }
    assert!(hl7v2::split_batch(build_file("3").as_bytes()).unwrap_err().message.contains("BTS-1"));
}
