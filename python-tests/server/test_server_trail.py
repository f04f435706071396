"""Looks follow the records that were shown; exports; and the migration of version 1 access files."""

import csv
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import samepatient as sp
from samepatient._native import ConsoleQueries
from samepatient.server import audit
from samepatient.server.access import Access
from samepatient.server.app import create_app

VERSION_1_DIRECTORY = Path(__file__).with_name("version_1")


def read_csv(response):
    assert response.status_code == 200
    return list(csv.DictReader(response.text.splitlines()))


def list_keys(registry):
    return [(row["source"], row["id"]) for row in registry.crosswalk()]


def apply_random_command(registry, generator, events):
    """A merge, split or undo. Those that the registry refuses change nothing."""
    first, second = generator.sample(list_keys(registry), 2)
    commands = [
        lambda: registry.merge(registry.patient_of(*first), registry.patient_of(*second), reason="Test"),
        lambda: registry.split([first], reason="Test"),
        lambda: registry.undo(generator.choice(events or [0])),
    ]
    try:
        event = generator.choice(commands)().event
    except sp.Error as error:
        assert error.kind in ("conflict", "invalid_input")
    else:
        events += [] if event is None else [event]


@pytest.mark.parametrize("seed", range(4))
def test_every_look_stays_findable_from_exactly_the_records_that_it_showed(server, seed):
    registry, maria, generator = server.registry, server.create_client("maria"), random.Random(seed)
    events, shown_records = [], {}

    def get_members(key):
        return {(one["source"], one["id"]) for one in registry.patient_page(registry.patient_of(*key))["records"]}

    for _ in range(30):
        apply_random_command(registry, generator, events)
        key = generator.choice(list_keys(registry))
        path = generator.choice(["/patients/{}", "/fhir/Patient/{}"]).format(registry.patient_of(*key))
        assert maria.get(path).status_code == 200
        shown_records[server.access.list_looks(limit=1)[0].id] = get_members(key)

    assert len(events) > 5
    for key in list_keys(registry):
        filters = {"patient": registry.patient_of(*key), "user": "maria"}
        rows = read_csv(server.create_client("priya").get("/audit/looks/export", params=filters))
        expected = {look for look, records in shown_records.items() if records & get_members(key)}
        assert {int(row["look"]) for row in rows} == expected


def test_the_trail_of_a_removed_record_is_found_by_its_id(server):
    server.create_client("desk").get(f"/fhir/Patient/{server.registry.patient_of('lab', 'L-552300')}")
    server.registry.remove("lab", "L-552300")
    response = server.create_client("priya").post("/audit/looks", data={"patient": "L-552300"}, follow_redirects=True)
    assert "read over FHIR" in response.text


@pytest.mark.parametrize("path", ["/audit", "/audit/looks"])
def test_a_user_is_found_in_any_letter_case(server, path):
    server.access.add_user("Éloïse", ["steward"], by="test")
    server.keys["Éloïse"] = server.access.issue_key("Éloïse", by="test")
    server.create_client("Éloïse").get("/")
    server.registry.decide(server.find_entry("C-100481"), True, actor="Éloïse")
    assert "Éloïse" in server.create_client("priya").get(path, params={"user": "éLOÏSE"}).text


def test_exports_are_whole_masked_escaped_and_recorded(server, monkeypatch):
    monkeypatch.setattr(audit, "_EXPORT_PAGE_SIZE", 3)
    server.registry.decide(server.find_entry("C-100481"), True, reason='=SUM(A1), "twice"')
    auditor = server.create_client("priya")
    response = auditor.get("/audit/export")
    rows = read_csv(response)
    assert [int(row["event"]) for row in rows] == [event["event"] for event in server.registry.audit_page(limit=999)]
    assert '\'=SUM(A1), "twice"' in [row["reason"] for row in rows]
    assert "C-100481" not in response.text
    looks = read_csv(auditor.get("/audit/looks/export", params={"user": "priya"}))
    assert "exported the decisions of the audit trail" in [look["action"] for look in looks]
    assert auditor.get("/audit/looks/export", params={"patient": "nobody"}).status_code == 404


def test_the_access_file_holds_no_value_of_a_patient(server):
    maria = server.create_client("maria")
    maria.post("/search", data={"text": "Cathy Nguyen 7730915"}, follow_redirects=True)
    maria.post(f"/pairs/{server.find_entry('C-100481')}/reveal", data={"reason": "Nguyen"}, follow_redirects=True)
    content = b"".join(file.read_bytes() for file in server.path.parent.glob("*.access*"))
    assert b"revealed" in content
    assert not [value for value in (b"Nguyen", b"7730915", b"100481", b"552207") if value in content]


def test_the_trail_persists_through_an_erasure_and_a_restore(server, tmp_path):
    registry, auditor = server.registry, server.create_client("priya")
    erased_id, kept_id = registry.patient_of("clinic", "C-100481"), registry.patient_of("lab", "L-552300")
    for patient_id in (erased_id, kept_id):
        server.create_client("desk").get(f"/fhir/Patient/{patient_id}")
    registry.erase_patient(erased_id, reason="On request")
    registry.backup(tmp_path / "backup.db")
    sp.Registry.restore(server.path, tmp_path / "backup.db")
    for patient_id in (erased_id, kept_id):
        rows = read_csv(auditor.get("/audit/looks/export", params={"patient": patient_id, "user": "desk"}))
        assert [row["patients_shown"] for row in rows] == [patient_id]
    assert "On request" in server.create_client("maria").get(f"/patients/{erased_id}", follow_redirects=True).text
    for path in ("/", "/audit", "/audit/export", "/dashboard", "/pairs/0"):
        response = server.create_client("maria").get(path)
        assert (response.status_code in (200, 404), "Cathy" in response.text) == (True, False), path


def dump_tables(path):
    with closing(sqlite3.connect(path)) as connection:
        return [connection.execute(f"SELECT * FROM {name}").fetchall() for name in ("users", "credentials", "looks")]


@pytest.mark.parametrize("name", ["users_only.access", "mpi.db.access"])
def test_a_released_access_file_opens_whole(tmp_path, name):
    file = shutil.copyfile(VERSION_1_DIRECTORY / name, tmp_path / "mpi.db.access")
    expected = dump_tables(file)
    for _ in range(2):
        with closing(Access(tmp_path / "mpi.db")) as access:
            assert [user.name for user in access.list_users()] == sorted(row[0] for row in expected[0])
            assert [(look.id, look.action) for look in access.list_looks()] == [
                (row[0], row[3]) for row in reversed(expected[2])
            ]
        assert dump_tables(file) == expected


def test_released_looks_are_linked_to_the_records_that_their_patients_had_at_the_time(tmp_path):
    """The release recorded one look by each user, in this history of the records a, b, c and d:

    first reads a; a and b merge; second reads them; c joins; b is split off; third reads a and c; the join of c is
    undone; d is added and joins a. `stray` names a patient id that this registry never issued.
    """
    for name in ("mpi.db", "mpi.db.access"):
        shutil.copyfile(VERSION_1_DIRECTORY / name, tmp_path / name)
    with sp.Registry(tmp_path / "mpi.db") as registry, closing(Access(tmp_path / "mpi.db")) as access:
        create_app(registry, access)
        with registry.reading() as engine:
            references = ConsoleQueries(engine).get_record_references([("clinic", name) for name in "abcd"])
        assert [[look.user for look in access.list_looks(records=[reference])] for reference in references] == [
            ["third", "second", "first"],
            ["second"],
            ["third"],
            [],
        ]
        assert [look.user for look in access.list_looks(patients=["P00000000000"])] == ["stray"]
