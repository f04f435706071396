"""The registry's file: crashes, damage, and several writers."""

import json
import multiprocessing
import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import samepatient as sp
from samepatient.registry import store
from samples import CLINIC, EXAMPLE, ROOT, expect_error, run_sql

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes, limits and fork")


@pytest.fixture
def path(tmp_path):
    with sp.Registry(tmp_path / "mpi.db") as registry:
        registry.load(CLINIC, source="clinic")
    return tmp_path / "mpi.db"


def assert_refused_untouched(path, kind):
    before = path.read_bytes()
    with expect_error(kind, match=path.name):
        sp.Registry(path)
    assert path.read_bytes() == before


@posix_only
def test_only_the_owner_can_read_the_file_and_its_side_files(tmp_path):
    (tmp_path / "touched.db").touch(0o644)
    for name in ("mpi.db", "touched.db"):
        with sp.Registry(tmp_path / name) as registry:
            registry.feed(CLINIC[0], source="clinic")
            modes = [stat.S_IMODE(file.stat().st_mode) for file in tmp_path.glob(f"{name}*")]
        assert modes == [0o600] * 3


@posix_only
def test_kills_and_a_full_disk_lose_no_acknowledged_command():
    script = [sys.executable, ROOT / "bench" / "registry_durability.py", "--kills", "6"]
    kills, disk = map(json.loads, subprocess.run(script, capture_output=True, check=True).stdout.splitlines())
    assert (kills["lost"], disk["lost"], disk["refused"]) == (0, 0, "io")
    assert disk["acknowledged"] > 0


def test_a_command_that_cannot_be_stored_is_rolled_back_and_can_be_given_again(path):
    registry = sp.Registry(path)
    run_sql(path, "CREATE TRIGGER refuse BEFORE UPDATE ON head BEGIN SELECT RAISE(ABORT, 'no room'); END")
    with expect_error("io", match="Nothing was changed"):
        registry.feed(CLINIC[0], source="lab")
    assert registry.sources() == ["clinic"]
    run_sql(path, "DROP TRIGGER refuse")
    assert registry.feed(CLINIC[0], source="lab").created
    assert sp.Registry(path).sources() == ["clinic", "lab"]


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    path, rng = tmp_path / "mpi.db", random.Random(1)
    with sp.Registry(path) as registry:
        registry.load(EXAMPLE)
        for record in CLINIC:
            registry.feed(record, source="desk")
        expected = list(registry.crosswalk())
    whole, refusals = path.read_bytes(), 0
    for start in [*range(0, 4 * 4096, 512), *(rng.randrange(len(whole) - 64) for _ in range(40))]:
        damaged = whole[:start] + rng.randbytes(64) + whole[start + 64 :]
        path.write_bytes(damaged)
        try:
            with sp.Registry(path) as registry:
                assert list(registry.crosswalk()) == expected
        except sp.Error as error:
            refusals += 1
            assert (error.kind, path.read_bytes()) == ("damaged", damaged)
    assert refusals > 30


@pytest.mark.parametrize("damage", ["cut", "lost command", "other database", "text"])
def test_a_damaged_file_is_refused_by_name_and_left_untouched(path, damage):
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-4096])
    elif damage == "lost command":
        with sp.Registry(path) as registry:
            registry.feed(CLINIC[0], source="lab")
        run_sql(path, "DELETE FROM events WHERE stop = (SELECT stop FROM head)")
    elif damage == "other database":
        path.unlink()
        run_sql(path, "CREATE TABLE visits (day)")
    else:
        shutil.copy(EXAMPLE, path)
    assert_refused_untouched(path, "damaged")


def test_a_newer_format_is_refused_by_name_and_left_untouched(path):
    run_sql(path, f"PRAGMA user_version = {store.FILE_VERSION + 1}")
    assert_refused_untouched(path, "unsupported_version")


def test_a_missing_file_or_directory_is_named(tmp_path):
    with expect_error("not_found", match="typo"):
        sp.Registry(tmp_path / "typo.db", create=False)
    with expect_error("io", match="nowhere"):
        sp.Registry(tmp_path / "nowhere" / "mpi.db")
    assert not list(tmp_path.iterdir())


def test_a_reader_catches_up_across_snapshots(path, monkeypatch):
    monkeypatch.setattr(store, "COMMANDS_PER_BLOCK", 3)
    monkeypatch.setattr(store, "MAX_BLOCK_BYTES", 5000)
    writer, reader = sp.Registry(path), sp.Registry(path)
    for count, record in enumerate(CLINIC, start=1):
        writer.feed(record, source="lab")
        if count % 5 == 0:
            assert list(reader.audit()) == list(writer.audit())
    assert run_sql(path, "SELECT count(*) FROM events")[0][0] <= 3
    assert list(sp.Registry(path).audit()) == list(writer.audit())


def test_a_read_does_not_wait_for_a_writer(path):
    registry = sp.Registry(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        waiting = threading.Thread(target=registry.feed, args=[{**CLINIC[0], "source": "lab"}])
        waiting.start()
        waiting.join(0.1)
        assert registry.sources() == ["clinic"]
    waiting.join()
    assert registry.sources() == ["clinic", "lab"]


def feed_and_merge(path, source):
    with sp.Registry(path, actor=source) as registry:
        ids = [registry.feed(record, source=source).patient_id for record in CLINIC]
        for other in registry.sources():
            registry.merge(ids[0], registry.patient_of(other, CLINIC[0]["id"]), reason="one chart")


@pytest.mark.parametrize(
    "start", [method for method in ("spawn", "fork") if method in multiprocessing.get_all_start_methods()]
)
def test_racing_processes_lose_nothing_and_their_merges_leave_one_patient(tmp_path, start):
    path, sources = tmp_path / "mpi.db", ["a", "b", "c", "d"]
    # A fork starts from a parent that has the file open; the others race to make it.
    parent = sp.Registry(path) if start == "fork" else None
    with multiprocessing.get_context(start).Pool(len(sources)) as pool:
        work = pool.starmap_async(feed_and_merge, [(path, source) for source in sources])
        if parent:
            parent.close()
        work.get(120)
    registry = sp.Registry(path)
    assert registry.figures()["records"] == len(sources) * len(CLINIC)
    assert len({registry.patient_of(source, CLINIC[0]["id"]) for source in sources}) == 1
    assert len(registry.audit(action="merged")) == len(sources) - 1


def test_threads_share_one_registry(path):
    registry = sp.Registry(path)

    def feed_and_check(source):
        for record in CLINIC:
            registry.feed(record, source=source)
            assert registry.check(record).status == "matches"

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed_and_check, "abcd"))
    assert sp.Registry(path).figures()["records"] == 5 * len(CLINIC)


def test_the_second_of_two_stewards_on_one_entry_is_refused(path):
    first, second = sp.Registry(path, actor="Ana"), sp.Registry(path, actor="Ben")
    entry = second.queue_page()["entries"][0]
    first.decide(entry["entry"], True, revision=entry["revision"])
    with expect_error("conflict"):
        second.decide(entry["entry"], False, revision=entry["revision"])


def test_a_version_1_file_opens(tmp_path):
    directory = ROOT / "fixtures" / "registry"
    registry = sp.Registry(shutil.copy(directory / "version_1.db", tmp_path))
    expected = json.loads((directory / "version_1.expected").read_text())
    assert [" ".join(row.values()) for row in registry.crosswalk()] == expected["crosswalk"]
    assert registry.feed(CLINIC[0], source="desk").created
