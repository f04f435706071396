"""Runs the histories in fixtures/registry/, as the Rust and JavaScript suites do. Its README gives the format."""

import json
import time
from pathlib import Path

import pytest

import samepatient as sp

DIRECTORY = Path(__file__).parent.parent / "fixtures" / "registry"
FILES = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(DIRECTORY.glob("*.json"))]
HISTORIES = [
    pytest.param(file["people"], steps, id=name) for file in FILES for name, steps in file["histories"].items()
]


def run_step(registry, step, people, receipts):
    def build_record(name, person):
        return dict(zip(("source", "id"), name.split("/"), strict=True), **people[person])

    keys = [tuple(name.split("/")) for name in step.get("records", [step.get("record", "/")])]
    return {
        "feed": lambda: registry.feed(build_record(step["record"], step["person"])),
        "remove": lambda: registry.remove(*keys[0]),
        "replace": lambda: registry.replace(*keys[0], step["successor"]),
        "rename": lambda: registry.rename(*keys[0], step["successor"]),
        "erase": lambda: registry.erase_patient(registry.patient_of(*keys[0]), reason="checked"),
        "decide": lambda: registry.decide(registry.queue(conflict=step.get("kind"))["entry"][0], step["same"]),
        "merge": lambda: registry.merge(*(registry.patient_of(*key) for key in keys), reason="checked"),
        "split": lambda: registry.split(keys, reason="checked"),
        "undo": lambda: registry.undo(receipts[step["step"]]),
        "accept_certain": registry.accept_certain,
        "configure": lambda: registry.configure(**step["change"]),
        "set_model": lambda: registry.set_model(sp.Model.preset(step["preset"])),
        "load": lambda: registry.load([build_record(*row) for row in step["rows"].items()], **step.get("options", {})),
    }[step["do"]]()


def get_patient_ids(registry):
    return {f"{row['source']}/{row['id']}": row["patient_id"] for row in registry.crosswalk()}


def list_patients(registry):
    ids = get_patient_ids(registry)
    return sorted({" ".join(sorted(name for name in ids if ids[name] == patient)) for patient in ids.values()})


def list_queue(registry):
    def describe_entry(kind, result, **_):
        return " ".join([kind, *["certain"] * (result["grade"] == "certain"), *result["conflicts"]])

    return sorted(describe_entry(**entry) for entry in registry.queue_page()["entries"])


def describe_registry(registry):
    return [list(table()) for table in (registry.patients, registry.queue, registry.audit, registry.changes)]


@pytest.mark.parametrize(("people", "steps"), HISTORIES)
def test_history(people, steps, tmp_path):
    registry, receipts, first_ids = sp.Registry(tmp_path / "mpi.db"), {}, {}
    for step in steps:
        # Recency is told by the clock, in milliseconds.
        time.sleep(0.002)
        if "error" in step:
            with pytest.raises(sp.Error) as refusal:
                run_step(registry, step, people, receipts)
            assert refusal.value.kind == step["error"], step
        else:
            receipt = receipts[step.get("as")] = run_step(registry, step, people, receipts)
            assert "outcome" not in step or receipt.outcome == step["outcome"], step
        first_ids = get_patient_ids(registry) | first_ids
        assert step.get("patients", list_patients(registry)) == list_patients(registry), step
        assert step.get("queue", list_queue(registry)) == list_queue(registry), step
        for name, values in step.get("golden", {}).items():
            assert values.items() <= registry.patient(registry.patient_of(*name.split("/"))).golden.items(), step
        for name, first in step.get("has_first_id_of", {}).items():
            assert registry.patient_of(*name.split("/")) == first_ids[first], step
    assert describe_registry(sp.Registry(tmp_path / "mpi.db")) == describe_registry(registry)
