"""Loads whose tables a history in fixtures/registry/ cannot express."""

import json

import pandas as pd
import pytest

import samepatient as sp
from samples import CLINIC, EXAMPLE, expect_error, find_duplicates, get_column

KATHERINE, WALTER = CLINIC[0], CLINIC[13]


@pytest.fixture(scope="module")
def example():
    return pd.read_csv(EXAMPLE, dtype=str, keep_default_na=False)


def list_streets(registry, record_id):
    return [version["record"]["street"] for version in registry.versions("clinic", record_id)]


def list_queue(registry):
    return [{**entry, "revision": None} for entry in registry.queue()]


def test_rows_of_one_key_are_versions_in_order_of_time_and_load_once():
    streets = {"2024-03-01": "2 Elm St", "2021-05-09": "1 Oak St", "2025-01-20": "3 Ash St"}
    rows = [{**KATHERINE, "street": street, "updated_at": day} for day, street in streets.items()] + [WALTER] * 2
    registry = sp.Registry()
    loaded = registry.load(rows, source="clinic")
    assert get_column(loaded.crosswalk, "status") == ["repeated", "repeated", "new", "repeated", "new"]
    assert (list_streets(registry, "001"), len(list_streets(registry, "014"))) == (
        ["1 Oak St", "2 Elm St", "3 Ash St"],
        1,
    )
    event_count = len(registry.audit())
    assert registry.load(rows[::-1], source="clinic").summary["unchanged"] == 2
    assert registry.load(rows[:2], source="clinic").summary["stale"] == 1
    assert len(registry.audit()) == event_count


def test_a_growing_visit_file_without_times_adds_only_its_new_rows():
    rows = [{**KATHERINE, "street": street} for street in ("1 Oak St", "2 Elm St", "3 Ash St")]
    registry = sp.Registry()
    for count in (2, 2, 3):
        registry.load(rows[:count], source="clinic")
    assert list_streets(registry, "001") == ["1 Oak St", "2 Elm St", "3 Ash St"]


def test_another_person_under_a_repeated_key_is_an_overlay():
    registry = sp.Registry()
    registry.load([KATHERINE, {**WALTER, "id": "001"}], source="clinic")
    assert registry.queue()["kind"] == ["overlay"]


def test_an_absent_column_keeps_its_values_and_an_empty_cell_clears_one():
    registry = sp.Registry()
    registry.load([{**KATHERINE, "member_id": "W2231907"}], source="clinic", columns={"identifiers": "member_id"})
    assert registry.load([{"id": "001", "given": "Katherine"}], source="clinic").summary["unchanged"] == 1
    registry.load([{"id": "001", "phone": "", "mbi": "1EG4TE5MK73"}], source="clinic")
    record = registry.versions("clinic", "001")[-1]["record"]
    assert (record["street"], record.get("phone"), len(record["identifiers"])) == (KATHERINE["street"], None, 2)


@pytest.mark.parametrize("reformat", [lambda id: str(int(id)), lambda id: f"{int(id)}.0", lambda id: id.zfill(9)])
def test_reformatted_ids_do_not_double_a_source(reformat):
    registry = sp.Registry()
    registry.load(CLINIC, source="clinic")
    rows = [{**row, "id": reformat(row["id"])} for row in CLINIC]
    summary = registry.load(rows, source="clinic", full_snapshot=True).summary
    assert (summary["reformatted"], summary["unchanged"], summary["removed"]) == (len(CLINIC), len(CLINIC), 0)


def test_a_fhir_files_replacements_and_deletions_are_applied_once(tmp_path):
    def create_entry(id, given, **elements):
        patient = {"resourceType": "Patient", "id": id, "name": [{"family": "Pruitt", "given": [given]}], **elements}
        return {"resource": patient, "request": {"method": "PUT", "url": f"Patient/{id}"}}

    link = [{"type": "replaced-by", "other": {"reference": "Patient/new"}}]
    entries = [
        {"request": {"method": "DELETE", "url": "Patient/gone"}},
        create_entry("old", "Renie", active=False, link=link),
        create_entry("new", "Irene"),
        create_entry("new", "Irene"),
    ]
    path = tmp_path / "history.json"
    path.write_text(json.dumps({"resourceType": "Bundle", "type": "history", "entry": entries}))
    registry = sp.Registry()
    registry.feed({**WALTER, "id": "gone"}, source="clinic")
    registry.load(path, source="clinic")
    assert registry.crosswalk()["id"] == ["new"]
    assert registry.patient_of("clinic", "old") == registry.patient_of("clinic", "new")
    event_count = len(registry.audit())
    registry.load(path, source="clinic")
    assert len(registry.audit()) == event_count


def test_an_mrn_without_an_id_never_reaches_the_record_with_that_id():
    registry = sp.Registry()
    registry.load(
        [{**KATHERINE, "id": "1001", "mrn": "2002"}, {**WALTER, "id": "2002", "mrn": "3003"}], source="clinic"
    )
    katherine = {field: value for field, value in KATHERINE.items() if field != "id"} | {"mrn": "2002"}
    registry.feed({**katherine, "street": "1 Oak St"}, source="clinic")
    registry.load([{**katherine, "street": "2 Elm St"}], source="clinic")
    assert (list_streets(registry, "1001")[1:], len(list_streets(registry, "2002"))) == (["1 Oak St", "2 Elm St"], 1)


def test_a_loads_name_order_holds_for_its_source_in_later_matching(tmp_path):
    with sp.Registry(tmp_path / "mpi.db") as registry:
        registry.load(CLINIC, source="clinic")
        row = {"id": "1", "full_name": "Nagy Zsofia", "birth_date": "1990-04-17"}
        registry.load([row], source="budapest", name_order="family_first")
    query = {"given": "Zsofia", "family": "Nagy", "birth_date": "1990-04-17"}
    (match,) = sp.Registry(tmp_path / "mpi.db").check(query).matches
    assert "name_order" not in [line["field"] for line in match.to_dict()["evidence"]]


def test_a_former_name_is_found_also_after_reopening(tmp_path):
    registry = sp.Registry(tmp_path / "mpi.db")
    registry.load(CLINIC[12:], source="clinic")
    registry.search("Priya")
    patient_id = registry.feed({**CLINIC[12], "family": "Holloway", "street": "8 Dune Rd"}, source="clinic").patient_id
    for session in (registry, sp.Registry(tmp_path / "mpi.db")):
        assert session.check(CLINIC[12]).matches[0].grade == "certain"
        assert [found["patient_id"] for found in session.search("Raghavan")] == [patient_id]
        assert session.patient(patient_id).golden["family"] == "Holloway"


def test_two_loads_find_the_patients_of_dedupe_and_an_undo_restores_the_queue(example):
    batch = sp.dedupe(example)
    registry = sp.Registry(model=batch.model)
    registry.load(example[:600])
    summary = registry.load(example[600:]).summary
    assert summary["certain"] == batch.summary["duplicates"]
    queue = list_queue(registry)
    accepted = registry.accept_certain()
    assert find_duplicates(registry.crosswalk()) == find_duplicates(batch.records)
    registry.undo(accepted)
    assert list_queue(registry) == queue


def test_adopted_groups_stay_as_they_are_and_doubtful_links_are_queued():
    ids = {"001": "E1", "002": "E1", "014": "E1", "003": "E2", "004": "E3"}
    rows = [{**row, "eid": ids.get(row["id"], "")} for row in CLINIC]
    registry = sp.Registry(auto_link=True)
    registry.load(rows, source="clinic", patient_id_column="eid")
    assert {id: registry.patient_of("clinic", id) for id in ids} == ids
    assert "eid" not in registry.patient("E1").golden
    (doubt,) = registry.queue(conflict="doubted_link")
    assert doubt["left_id"] == "014"
    assert {"E2", "E3"} in [{entry["left_patient_id"], entry["right_patient_id"]} for entry in registry.queue()]

    registry.decide(doubt["entry"], False)
    registry.load([*rows, {**KATHERINE, "id": "100", "eid": "E1"}], source="clinic", patient_id_column="eid")
    assert [record["id"] for record in registry.patient("E1").records] == ["001", "002", "100"]
    with expect_error("conflict", match="Row 1"):
        registry.load([{**KATHERINE, "eid": "E9"}], source="clinic", patient_id_column="eid")
    with expect_error("invalid_input", match="Row 1"):
        registry.load([{**KATHERINE, "eid": "a/b"}], source="lab", patient_id_column="eid")
    with expect_error("missing_column"):
        registry.load(CLINIC, source="lab", patient_id_column="eid")


def test_a_generated_id_never_equals_an_adopted_one():
    taken = sp.Registry().feed(WALTER, source="clinic").patient_id
    for loads in ([[KATHERINE, WALTER]], [[KATHERINE], [WALTER]]):
        registry = sp.Registry()
        for rows in loads:
            rows = [{**row, "eid": taken if row is KATHERINE else ""} for row in rows]
            registry.load(rows, source="clinic", patient_id_column="eid")
        assert registry.patient_of("clinic", "001") == taken != registry.patient_of("clinic", "014")


def test_a_stewards_commands_are_refused_if_what_was_shown_has_changed():
    registry = sp.Registry()
    registry.load(CLINIC[:4], source="clinic")
    shown = [(entry["entry"], entry["revision"]) for entry in registry.queue(grade="certain")]
    ids = [registry.patient_of("clinic", id) for id in ("001", "002")]
    revisions = [registry.patient(id).revision for id in ids]
    registry.feed({**KATHERINE, "email": "kn@example.org"}, source="clinic")
    registry.load(CLINIC[4:6], source="clinic")
    with expect_error("conflict"):
        registry.merge(*ids, reason="one chart", revisions=revisions)
    accepted = registry.accept_certain(entries=shown)
    assert find_duplicates(registry.crosswalk()) == [[2, 3]]

    revision, event_count = registry.patient(registry.patient_of("clinic", "003")).revision, len(registry.audit())
    registry.feed({**CLINIC[2], "email": "cn@example.org"}, source="clinic")
    with expect_error("conflict"):
        registry.split([("clinic", "003")], reason="two people", revision=revision)
    with expect_error("conflict"):
        registry.undo(accepted, as_of=event_count)
    assert registry.undo(accepted, as_of=len(registry.audit())).pairs == 1
