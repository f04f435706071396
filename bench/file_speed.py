#!/usr/bin/env python3
"""Time writing and reading each file format against `dedupe` on the same rows, and print one JSON line for each.

bench/file_speed.py HOUSEHOLDS.csv
"""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from timing import Timer, iterate_runs
from workload import drop_truth, read_table, run_dedupe

import samepatient as sp

EXTENSIONS = ["csv", "jsonl", "parquet", "xlsx"]


def write_fhir_export(frame: pd.DataFrame, path: Path) -> None:
    """One Patient a line, as a bulk export has them. `fhir.to_patient` on each row would take longer than the read."""

    def build_list(**elements: Any) -> pl.Expr:
        return pl.concat_list(pl.struct(**elements))

    date = pl.coalesce(
        pl.col("birth_date").str.to_date(layout, strict=False) for layout in ("%F", "%m/%d/%Y", "%Y%m%d")
    )
    pl.from_pandas(frame).select(
        resourceType=pl.lit("Patient"),
        id="id",
        identifier=build_list(system="urn:example:" + pl.col("source"), value="mrn"),
        name=build_list(family="family", given=pl.concat_list("given", "middle")),
        gender=pl.col("sex").replace_strict({"F": "female", "M": "male"}, default="unknown"),
        birthDate=date,
        address=build_list(line=pl.concat_list("street"), city="city", state="state", postalCode="postal_code"),
        telecom=build_list(system=pl.lit("phone"), value="phone"),
    ).write_ndjson(path)


def measure_read(timer: Timer, format_name: str, path: Path, row_count: int) -> None:
    table = timer.measure(f"read {format_name}", partial(sp.read, path))
    assert len(table) == row_count, f"{path.name} gave {len(table)} rows, not {row_count}."


def main(path: Path, directory: Path) -> None:
    frame = drop_truth(read_table(path))
    write_fhir_export(frame, export := directory / "Patient.ndjson")
    for timer in iterate_runs(len(frame)):
        records = timer.measure("dedupe", lambda: run_dedupe(frame)).records
        for extension in EXTENSIONS:
            output = directory / f"output.{extension}"
            timer.measure(f"write {extension}", partial(sp.write, records, output))
            measure_read(timer, extension, output, len(frame))
        seconds = timer.get_seconds("write jsonl") + timer.get_seconds("read jsonl")
        timer.report("write and read jsonl", seconds=seconds, times_dedupe=seconds / timer.get_seconds("dedupe"))
        measure_read(timer, "FHIR export", export, len(frame))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
