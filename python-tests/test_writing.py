"""What we write reads back the same, runs no formula, and appears whole or not at all."""

import csv
import datetime
import os
import stat
import subprocess
import sys

import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samepatient as sp
from samples import CLINIC, expect_error

FORMULAS = ["=1+1", "+SUM(A1)", "-2+A1", "@SUM(A1)", "\t=1+1", "{=1+1}", "<r><t>x</t></r>"]


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "jsonl", "json"])
def test_a_table_reads_back_as_written(tmp_path, suffix, make):
    sp.write(make(CLINIC), tmp_path / f"out.{suffix}")
    rows = sp.read(tmp_path / f"out.{suffix}")
    assert [{name: value or "" for name, value in row.items()} for row in rows] == CLINIC


@given(st.lists(st.text("a,;\"' \n\ré", max_size=8).map("x{}".format), min_size=1, max_size=6))
def test_any_text_survives_csv(tmp_path_factory, notes):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    records = [{"family": "Null", "given": "Ana", "note": note} for note in notes]
    sp.write(records, path)
    assert list(sp.read(path)) == records


def test_no_csv_cell_or_header_starts_a_formula(tmp_path):
    sp.write([{"=A1": formula, "weight": -3.5} for formula in FORMULAS], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert [row[1] for row in rows[1:]] == ["-3.5"] * len(FORMULAS)
    assert not [row[0] for row in rows if row[0].lstrip()[0] in "=+-@"]


def test_every_workbook_cell_of_text_is_stored_as_text(tmp_path):
    sp.write([{"=A1": formula} for formula in FORMULAS], tmp_path / "out.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()]
    assert [(cell.data_type, cell.value.rstrip()) for cell in cells] == [("s", text) for text in ["=A1", *FORMULAS]]


def test_values_that_excel_cannot_hold_exactly_become_text(tmp_path):
    row = {"born": datetime.date(1888, 2, 3), "id": 12345678901234567, "seen": datetime.date(2020, 2, 3), "count": 3}
    sp.write([row], tmp_path / "out.xlsx")
    assert list(sp.read(tmp_path / "out.xlsx")) == [{**row, "born": "1888-02-03", "id": "12345678901234567"}]


def test_parquet_keeps_a_frames_types_and_takes_mixed_columns(tmp_path):
    frame = pd.DataFrame(CLINIC).astype({"sex": "category", "id": "int8"})
    sp.write(frame, tmp_path / "typed.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "typed.parquet"), frame)
    sp.write(pd.DataFrame({"zip": [2143, "02143-1100"]}), tmp_path / "mixed.parquet")
    assert sp.read(tmp_path / "mixed.parquet")["zip"] == ["2143", "02143-1100"]


def test_nested_values_are_written_to_csv_as_json(tmp_path):
    sp.write([{"family": "Ruiz", "visits": [{"ward": 3}]}], tmp_path / "out.csv")
    assert sp.read(tmp_path / "out.csv")["visits"] == ['[{"ward": 3}]']


def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_text("earlier")
    with expect_error("limit_exceeded", "row 2"):
        sp.write([{"note": "short"}, {"note": "x" * 40_000}], path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_the_input_is_not_overwritten_under_any_name(clinic_csv, alias):
    before, other = clinic_csv.read_bytes(), clinic_csv.with_name("other.csv")
    alias(clinic_csv, other)
    result = sp.dedupe(clinic_csv)
    for write in (
        lambda: sp.write(result.records, other),
        lambda: result.write_review(other),
        lambda: result.write_report(other),
    ):
        with expect_error("usage", "never overwritten"):
            write()
    assert clinic_csv.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_new_file_is_private_and_a_replaced_one_keeps_its_permissions(tmp_path):
    path = tmp_path / "out.csv"
    sp.write(CLINIC, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.chmod(0o640)
    sp.write(CLINIC, path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "json"])
def test_types_and_unusual_text_round_trip(tmp_path, suffix):
    notes = [" padded ", "a\nb\tc", "<&>\"'", "_x0041_", "\x01", "\U0001f600"]
    records = [
        {"family": "Ruiz", "note": note, "count": 3, "weight": 2.5, "active": True, "empty": None} for note in notes
    ]
    sp.write(records, tmp_path / f"out.{suffix}")
    assert repr(list(sp.read(tmp_path / f"out.{suffix}"))) == repr(records)


def test_a_workbook_keeps_the_time_of_day(tmp_path):
    records = [{"family": "Ruiz", "updated_at": datetime.datetime(2020, 2, 3, 14, 30, 59)}]
    sp.write(records, tmp_path / "out.xlsx")
    assert list(sp.read(tmp_path / "out.xlsx")) == records


def test_json_has_null_for_a_number_that_is_not_finite(tmp_path):
    sp.write([{"a": float("nan"), "b": 10**20, "c": datetime.date(2020, 2, 3)}], tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == '{"a": null, "b": 100000000000000000000, "c": "2020-02-03"}\n'


@pytest.mark.skipif(os.name != "posix", reason="needs RLIMIT_FSIZE")
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("max_bytes", [100, 20_000])
def test_a_write_error_is_reported_and_leaves_no_file(tmp_path, suffix, max_bytes):
    code = f"""import resource, samepatient as sp
resource.setrlimit(resource.RLIMIT_FSIZE, ({max_bytes}, {max_bytes}))
try:
    sp.write([{{"id": str(row * 7919)}} for row in range(10_000)], "out.{suffix}")
except sp.Error as error:
    print(error.kind)"""
    process = subprocess.run([sys.executable, "-B", "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (process.stdout, list(tmp_path.iterdir())) == ("io\n", [])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_entries_are_still_evidence_after_a_round_trip(tmp_path, suffix):
    record = {"given": "Irene", "birth_date": "1983-07-19", "family": "Dalton", "name_entries": None}
    former_names = [{"use": "former", "family": family} for family in ("Okoro", "Dalton")]
    records = [{**record, "family": "Pruitt", "name_entries": former_names}, record]
    sp.write(records, tmp_path / f"out.{suffix}")
    assert sp.dedupe(tmp_path / f"out.{suffix}").explain(0, 1) == sp.dedupe(records).explain(0, 1)
