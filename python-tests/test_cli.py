"""The dedupe, link and train commands."""

import os
import signal
import subprocess
import sys

import pytest

import samepatient as sp
from samepatient.cli import COMMANDS
from samples import CLINIC, DUPLICATES, NEWBORN, find_duplicates, find_sample_values, write_csv


def test_dedupe_adds_one_column_and_changes_no_other_byte(command, clinic_csv, tmp_path):
    code, printed = command("dedupe", clinic_csv, "--out", "out.csv")
    assert code == 0
    assert "Patients 10 Duplicates 4" in " ".join(printed.split())
    assert not find_sample_values(printed)
    lines = (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()
    assert [line.rpartition(",")[0] for line in lines] == clinic_csv.read_text(encoding="utf-8").splitlines()
    assert find_duplicates(sp.read("out.csv")) == DUPLICATES


def test_every_output_is_written_and_listed(command, clinic_csv):
    flags = ["--links", "l.tsv", "--patients", "p.parquet", "--review", "r.xlsx", "--report", "r.html", "--truth", "id"]
    code, data = command("dedupe", clinic_csv, "--out", "o.jsonl", *flags, "--save-model", "m.json", "--json")
    assert code == 0
    rows = {name: len(sp.read(data["written"][name])) for name in ("records", "links", "patients", "review")}
    assert rows == {"records": 14, "links": 4, "patients": 10, "review": data["reviews"]}
    assert command("dedupe", clinic_csv, "--model", "m.json", "--json")[1]["model"] == data["model"]


def test_an_input_with_a_patient_id_keeps_it(command, tmp_path):
    write_csv(tmp_path / "in.csv", [{"patient_id": "ours", **record} for record in CLINIC])
    assert "samepatient_id" in command("dedupe", "in.csv", "--out", "out.csv")[1]
    assert set(sp.read("out.csv")["patient_id"]) == {"ours"}
    assert find_duplicates(sp.read("out.csv"), "samepatient_id") == DUPLICATES


def test_decisions_and_column_names_are_passed_on(command, tmp_path):
    write_csv(tmp_path / "in.csv", [{name.replace("family", "NM2"): it for name, it in row.items()} for row in CLINIC])
    write_csv(tmp_path / "decided.csv", [{"left": NEWBORN[0], "right": NEWBORN[1], "decision": "same"}])
    _, data = command(
        "dedupe", "in.csv", "--column", "family=NM2", "--column", "ssn=", "--decisions", "decided.csv", "--json"
    )
    assert (data["patients"], data["decisions"], data["tables"][0]["unread"]) == (9, 1, ["ssn"])


def test_link_writes_pairs_and_both_files(command, tmp_path):
    write_csv(tmp_path / "a.csv", CLINIC[0:6:2])
    sp.write(CLINIC[1:6:2], tmp_path / "b.xlsx")
    code, _ = command(
        "link", "a.csv", "b.xlsx", "--one-to-one", "--out", "l.csv", "--out-left", "x.csv", "--out-right", "y.csv"
    )
    assert code == 0
    assert sorted((link["left"], link["right"]) for link in sp.read("l.csv")) == [
        ("001", "002"),
        ("003", "004"),
        ("005", "006"),
    ]
    assert sp.read("x.csv")["patient_id"] == sp.read("y.csv")["patient_id"]


def test_train_writes_a_model_with_its_pins(command, clinic_csv, tmp_path):
    code, printed = command("train", clinic_csv, "--pin", "ssn.m=0.5", "--out", "model.json")
    model = sp.Model.from_json((tmp_path / "model.json").read_text())
    assert code == 0
    assert model == sp.train(CLINIC, pins=[{"field": "ssn", "m": 0.5}])
    assert model.fingerprint in printed


@pytest.mark.parametrize(
    ("arguments", "code", "kind"),
    [
        (["absent.csv"], 4, "io"),
        (["clinic.csv", "--out", "absent/out.csv"], 4, "io"),
        (["clinic.csv", "--out", "./clinic.csv"], 2, "usage"),
        (["clinic.csv", "--out", "a.csv", "--report", "clinic.csv"], 2, "usage"),
        (["clinic.csv", "--out", "a.csv", "--links", "a.csv"], 2, "usage"),
        (["clinic.csv", "--out", "a.csv", "--patients", "a.docx"], 2, "usage"),
        (["clinic.csv", "--out", "a.csv", "--column", "given=absent"], 3, "missing_column"),
        (["clinic.csv", "--out", "a.csv", "--model", "clinic.csv"], 3, "invalid_model"),
    ],
)
def test_a_refusal_has_its_exit_code_and_writes_nothing(command, clinic_csv, arguments, code, kind):
    before = clinic_csv.read_bytes()
    exit_code, data = command("dedupe", *arguments, "--json")
    assert (exit_code, data["error"]["kind"]) == (code, kind)
    assert list(clinic_csv.parent.iterdir()) == [clinic_csv]
    assert clinic_csv.read_bytes() == before


def test_a_missing_extra_is_named_before_the_work(command, clinic_csv, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    _, printed = command("dedupe", clinic_csv, "--out", "a.csv", "--patients", "patients.parquet")
    assert "samepatient[parquet]" in printed
    assert list(clinic_csv.parent.iterdir()) == [clinic_csv]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_examples_and_exit_codes(command, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        command(name, "--help")
    printed = capsys.readouterr().out
    assert f"examples:\n  samepatient {name}" in printed
    assert "exit codes:" in printed


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_run_stopped_while_writing_leaves_the_old_file_and_no_temporary_file(clinic_csv, stop):
    out = clinic_csv.with_name("out.csv")
    out.write_text("earlier")
    stop_at_sync = f"""import os, sys, samepatient.cli
os.fsync = lambda _: os.kill(os.getpid(), {stop:d})
sys.exit(samepatient.cli.main())"""
    run = subprocess.run([sys.executable, "-c", stop_at_sync, "dedupe", clinic_csv, "--out", out], capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"samepatient: interrupted\n")
    assert out.read_text() == "earlier"
    assert sorted(out.parent.iterdir()) == [clinic_csv, out]
