"""Erasing a patient, and backing up and restoring a registry."""

import json
import os
import shutil
import stat
import subprocess
import sys
from contextlib import closing

import pytest

import samepatient as sp
from samepatient.cli import main
from samepatient.server.access import Access
from samples import CLINIC, ROOT, expect_error, run_sql

ERASED = {
    "source": "desk",
    "id": "CHART-55102",
    "given": "Zenobia",
    "family": "Quarrington",
    "birth_date": "1967-02-13",
    "street": "811 Halcyon Terrace",
    "phone": "413-267-9054",
    "ssn": "518-72-3390",
}
MOVED = {**ERASED, "street": "4 Vesper Close"}
VALUES = [*(value for field, value in ERASED.items() if field != "source"), MOVED["street"], "Zeny"]

KILL_DURING_ERASURE = """
import os, sys
import samepatient as sp
from samepatient.registry import store
setattr(store.Store if sys.argv[3] == "purge" else store, sys.argv[3], lambda *_: os._exit(9))
sp.Registry(sys.argv[1]).erase_patient(sys.argv[2], reason="request")
"""


def find_values(directory, values=VALUES):
    """Another process reads the files: closing one here would release this process's SQLite locks."""
    script = (
        "import pathlib, sys; [sys.stdout.buffer.write(f.read_bytes()) for f in pathlib.Path(sys.argv[1]).iterdir()]"
    )
    stored = subprocess.run([sys.executable, "-c", script, directory], capture_output=True, check=True).stdout
    return [value for value in values if value.encode() in stored]


@pytest.fixture
def registry(tmp_path):
    with sp.Registry(tmp_path / "mpi.db", actor="Dana") as registry:
        registry.load([*({**row, "source": "clinic"} for row in CLINIC), ERASED], reason="with Quarrington's chart")
        registry.feed(MOVED)
        other = registry.feed({**ERASED, "source": "lab"})
        registry.merge(other.patient_id, registry.patient_of("desk", ERASED["id"]), reason="Zeny said so")
        registry.remove("lab", ERASED["id"])
        yield registry


def list_history(registry):
    return [{**event, "reason": None} for event in registry.history(registry.patient_of("clinic", "001"))]


def erase_patient(registry, reason="request"):
    return registry.erase_patient(registry.patient_of("desk", ERASED["id"]), reason=reason, actor="Priya")


def test_no_file_holds_an_erased_value_while_others_have_it_open(registry, tmp_path):
    with sp.Registry(registry.path) as other, sp.Registry(registry.path) as behind:
        history = list_history(registry)
        registry.feed(CLINIC[0], source="ward")
        assert find_values(tmp_path) == VALUES
        receipt = erase_patient(other, "request 7 of Zenobia Quarrington")
        assert find_values(tmp_path) == []
        for session in (registry, behind):
            with expect_error("not_found"):
                session.patient(receipt.patient_id)
            assert session.search("Quarrington") == []
        assert list_history(behind)[: len(history)] == history
        assert behind.audit(action="loaded")["reason"] == ["with [erased]'s chart"]
        assert behind.feed(CLINIC[1], source="ward").created

    with sp.Registry(registry.path) as reopened:
        (event,) = reopened.audit(action="erased")
        assert (event["actor"], event["patient_id"]) == ("Priya", receipt.patient_id)
        assert event["reason"] == "request 7 of [erased] [erased]"
        assert [change["kind"] for change in reopened.changes(receipt.event - 1)] == ["erase", "erase"]
        assert reopened.erase_patient(receipt.patient_id, reason="again").outcome == "unchanged"
        results = [event["result"] for event in reopened.audit_page(patient_id=receipt.patient_id) if event["result"]]
        assert {line[side] for result in results for line in result["evidence"] for side in ("left", "right")} == {""}


def test_an_erasure_needs_a_reason_and_a_known_patient(registry):
    with expect_error("invalid_input", match="reason"):
        erase_patient(registry, " ")
    with expect_error("not_found"):
        registry.erase_patient("P00000000000", reason="request")


@pytest.mark.parametrize("is_decided", [False, True])
def test_values_that_an_overlay_left_in_another_patients_record_are_erased(registry, tmp_path, is_decided):
    walter = {**CLINIC[13], "source": "ward"}
    first, second = (ERASED, walter) if is_decided else (walter, ERASED)
    registry.feed({**first, "source": "ward", "id": "1"})
    if is_decided:
        registry.merge(registry.patient_of("ward", "1"), registry.patient_of("desk", ERASED["id"]), reason="one chart")
    registry.feed({**second, "source": "ward", "id": "1"})
    if is_decided:
        registry.decide(registry.queue(conflict="overlay")["entry"][0], False)
    erase_patient(registry)
    assert find_values(tmp_path) == []
    assert [version["record"]["given"] for version in registry.versions("ward", "1")] == ["Walter"]
    assert len(registry.queue(conflict="overlay")) == 0


@pytest.mark.parametrize("step", ["start_generation", "purge", "truncate_wal"])
def test_a_kill_during_erasure_leaves_the_patient_whole_or_erased(registry, tmp_path, step):
    patient_id = registry.patient_of("desk", ERASED["id"])
    registry.close()
    killed = subprocess.run([sys.executable, "-c", KILL_DURING_ERASURE, registry.path, patient_id, step], check=False)
    assert killed.returncode == 9
    with sp.Registry(registry.path) as reopened:
        if step == "start_generation":
            assert reopened.patient(patient_id).golden["street"] == MOVED["street"]
            erase_patient(reopened)
        assert find_values(tmp_path) == []
        assert reopened.figures()["records"] == len(CLINIC)


def test_an_erasure_that_cannot_be_stored_is_rolled_back(registry):
    run_sql(registry.path, "CREATE TRIGGER refuse BEFORE UPDATE ON head BEGIN SELECT RAISE(ABORT, 'disk full'); END")
    with expect_error("io"):
        erase_patient(registry)
    run_sql(registry.path, "DROP TRIGGER refuse")
    registry.feed(CLINIC[0], source="ward")
    assert sp.Registry(registry.path).versions("desk", ERASED["id"]) == registry.versions("desk", ERASED["id"]) != []


def test_the_released_registry_opens_whole_and_can_be_backed_up_and_erased_from(tmp_path):
    fixtures = ROOT / "fixtures" / "registry"
    expected = json.loads((fixtures / "released.expected").read_text())
    (tmp_path / "live").mkdir()
    with sp.Registry(shutil.copy(fixtures / "released.db", tmp_path / "live")) as registry:
        registry.backup(tmp_path / "backup.db")
        for session in (registry, sp.Registry(tmp_path / "backup.db")):
            assert sorted(list(row.values()) for row in session.crosswalk()) == expected["crosswalk"]
            assert sorted(session.queue()["entry"]) == expected["queue"]
            assert len(session.audit()) == expected["audit_events"]
            assert len(session.versions("desk", "1")) == expected["versions_of_desk_1"]
        assert registry.model.to_json() != sp.Model.default().to_json()
        assert all(entry["result"]["evidence"] for entry in registry.queue_page()["entries"])
        assert run_sql(registry.path, "PRAGMA user_version") == [(1,)]

        values = [registry.versions("desk", "1")[0]["record"][field] for field in ("family", "birth_date")]
        assert find_values(tmp_path / "live", values) == values
        registry.erase_patient(registry.patient_of("desk", "1"), reason="request")
        assert find_values(tmp_path / "live", values) == []
        assert list(sp.Registry(registry.path).audit()) == list(registry.audit())
        assert run_sql(registry.path, "PRAGMA user_version") == [(2,)]

        assert len(sp.Registry.restore(registry.path, tmp_path / "backup.db").erased) == 1
        assert find_values(tmp_path / "live", values) == []


def test_a_backup_of_an_open_registry_is_restored_under_it(registry, tmp_path):
    Access(registry.path).close()
    backup = tmp_path / "copy.db"
    backup.touch(0o644)
    assert main(["registry", str(registry.path), "backup", str(backup)]) == 0
    copies = sorted(tmp_path.glob("copy*"))
    assert [path.name for path in copies] == ["copy.db", "copy.db.access"]
    assert os.name != "posix" or {stat.S_IMODE(path.stat().st_mode) for path in copies} == {0o600}

    expected = list(registry.audit())
    registry.feed(CLINIC[0], source="ward")
    assert main(["registry", str(registry.path), "restore", str(backup)]) == 0
    assert list(registry.audit()) == expected
    assert registry.feed(CLINIC[1], source="lab").created
    assert list(sp.Registry(registry.path).audit()) == list(registry.audit())


@pytest.fixture
def backup_path(tmp_path_factory):
    """Outside the registry's directory, which `find_values` reads."""
    return tmp_path_factory.mktemp("backups") / "copy.db"


def list_erasure_events(registry):
    return [(event["actor"], event["time"], event["reason"]) for event in registry.audit(action="erased")]


def test_a_restore_repeats_the_erasures_since_the_backup(registry, backup_path, tmp_path, capsys):
    registry.erase_patient(registry.patient_of("clinic", "014"), reason="before the backup")
    registry.backup(backup_path)
    patient_id = erase_patient(registry).patient_id
    expected = list_erasure_events(registry)
    registry.erase_patient(registry.feed(CLINIC[13], source="ward").patient_id, reason="not in the backup")

    assert main(["registry", str(registry.path), "restore", str(backup_path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["erased"], result["unerased"], result["records"]) == ([patient_id], [], len(CLINIC) - 1)
    assert find_values(tmp_path) == []
    assert list_erasure_events(registry) == expected
    assert find_values(backup_path.parent) == VALUES


def test_a_restore_can_bring_back_an_erased_patient(registry, backup_path, capsys):
    registry.backup(backup_path)
    patient_id = erase_patient(registry).patient_id
    assert main(["registry", str(registry.path), "restore", str(backup_path), "--no-repeat-erasures"]) == 0
    assert f"erased after the backup: {patient_id}" in capsys.readouterr().out
    assert registry.patient(patient_id).golden["street"] == MOVED["street"]
    assert main(["registry", str(registry.path), "status", "--no-repeat-erasures"]) == 2


def test_a_restore_erases_both_patients_of_a_later_merge(registry, backup_path, tmp_path):
    registry.feed({**ERASED, "source": "ward"})
    patient_ids = [registry.patient_of(source, ERASED["id"]) for source in ("desk", "ward")]
    registry.backup(backup_path)
    registry.merge(*patient_ids, reason="one person")
    erase_patient(registry)
    assert sorted(sp.Registry.restore(registry.path, backup_path).erased) == sorted(patient_ids)
    assert find_values(tmp_path) == []


@pytest.mark.parametrize("is_erased_id_older", [False, True])
def test_a_restore_keeps_the_other_person_of_a_false_merge(tmp_path, backup_path, is_erased_id_older):
    records = [ERASED, {**CLINIC[13], "source": "clinic"}]
    with sp.Registry(tmp_path / "mpi.db", actor="Dana") as registry:
        patient_ids = [registry.feed(record).patient_id for record in records[:: 1 if is_erased_id_older else -1]]
        merge = registry.merge(*patient_ids, reason="by mistake")
        registry.backup(backup_path)
        registry.undo(merge)
        patient_id, expected = erase_patient(registry).patient_id, list(registry.crosswalk())

        result = sp.Registry.restore(registry.path, backup_path)
        assert (result.erased, result.unerased) == ((patient_id,), ())
        assert list(registry.crosswalk()) == expected != []
        assert find_values(tmp_path) == []


def test_a_restore_lists_a_patient_whose_erased_record_cannot_be_split_off(registry, backup_path):
    merge = registry.merge(registry.patient_of("clinic", "014"), registry.patient_of("desk", ERASED["id"]), reason="x")
    registry.remove("desk", ERASED["id"])
    registry.backup(backup_path)
    registry.feed(ERASED)
    registry.undo(merge)
    erase_patient(registry)
    result = sp.Registry.restore(registry.path, backup_path)
    assert (result.erased, result.unerased) == ((), (registry.patient_of("clinic", "014"),))


def test_a_restore_lists_an_erased_patient_whose_record_became_another_persons(tmp_path, backup_path):
    with sp.Registry(tmp_path / "mpi.db", actor="Dana") as registry:
        patient_id = registry.feed(ERASED).patient_id
        registry.backup(backup_path)
        registry.feed({**CLINIC[13], "source": "desk", "id": ERASED["id"]})
        registry.decide(registry.queue(conflict="overlay")["entry"][0], False)
        assert registry.erase_patient(patient_id, reason="request").outcome != "unchanged"
        result = sp.Registry.restore(registry.path, backup_path)
        assert (result.erased, result.unerased) == ((), (patient_id,))


@pytest.fixture
def keys(registry, backup_path):
    """The keys at the time of the backup. Since then `leaver` was removed and `rotated` got a new key."""
    with closing(Access(registry.path)) as access:
        names = ("leaver", "rotated", "unchanged")
        keys = {name: access.issue_key(access.add_user(name, ["reader"], by="Dana").name, by="Dana") for name in names}
        registry.backup(backup_path)
        access.remove_user("leaver", by="Dana")
        return {**keys, "new": access.issue_key("rotated", by="Dana")}


def list_valid_keys(access, keys):
    return [name for name, key in keys.items() if access.authenticate("key", key)]


def test_a_restore_keeps_the_current_users_keys_and_access_trail(registry, backup_path, keys):
    with closing(Access(registry.path)) as access:
        expected = access.list_looks()
        assert sp.Registry.restore(registry.path, backup_path).files == [registry.path]
        assert (list_valid_keys(access, keys), access.list_looks()) == (["unchanged", "new"], expected)
        assert [user.name for user in access.list_users()] == ["rotated", "unchanged"]

        assert main(["registry", str(registry.path), "restore", str(backup_path), "--restore-access"]) == 0
        assert list_valid_keys(access, keys) == ["leaver", "rotated", "unchanged"]


@pytest.mark.parametrize("content", [None, b"", b"x" * 8192], ids=["deleted", "empty", "damaged"])
def test_a_restore_without_the_current_access_file_restores_no_user(registry, backup_path, keys, content, capsys):
    access_path = registry.path.with_name("mpi.db.access")
    access_path.unlink()
    if content is not None:
        access_path.write_bytes(content)
    assert main(["registry", str(registry.path), "restore", str(backup_path)]) == 0
    assert "--restore-access: leaver, rotated, unchanged" in capsys.readouterr().out
    with closing(Access(registry.path)) as access:
        assert (list_valid_keys(access, keys), access.list_users()) == ([], [])
        assert access.list_looks()[0].action == "issued a key to unchanged"


@pytest.mark.parametrize("state", ["crashed", "damaged", "deleted"])
def test_a_restore_is_not_changed_by_what_a_crash_left(registry, tmp_path, state):
    registry.backup(tmp_path / "copy.db")
    expected = list(registry.audit())
    registry.close()
    script = (
        "import os, sys, samepatient as sp; r = sp.Registry(sys.argv[1]); r.feed(dict(source='a', id=1)); os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, registry.path], check=False)
    assert (tmp_path / "mpi.db-wal").stat().st_size > 0
    if state == "damaged":
        registry.path.write_bytes(b"x" * 8192)
    elif state == "deleted":
        registry.path.unlink()
    result = sp.Registry.restore(registry.path, tmp_path / "copy.db")
    assert list(sp.Registry(registry.path).audit()) == expected
    assert len(result.damaged_files) == (state == "damaged")
    assert result.are_erasures_known == (state == "crashed")


def test_a_damaged_backup_or_a_wrong_name_changes_nothing(registry, tmp_path):
    backup, expected = tmp_path / "copy.db", list(registry.audit())
    registry.backup(backup)
    backup.write_bytes(backup.read_bytes().replace(b"Zenobia", b"Zenobix"))
    with expect_error("damaged", match="copy.db"):
        sp.Registry.restore(registry.path, backup)
    with expect_error("not_found"):
        sp.Registry.restore(registry.path, tmp_path / "typo.db")
    for name in ("mpi.db", "mpi.db-wal", "mpi.db.access"):
        with expect_error("usage"):
            registry.backup(tmp_path / name)
    assert list(sp.Registry(registry.path).audit()) == expected
    assert not list(tmp_path.glob(".samepatient*"))
