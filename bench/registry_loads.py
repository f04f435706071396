#!/usr/bin/env python3
"""Compare a registry's second load, batch accept and undo with dedupe, in time, queue size and accuracy.

    bench/registry_loads.py LABELLED.csv [--later-rows N] [--patient-sizes 4000 16000]

The last rows (half, by default) are loaded into a registry of the others, and `dedupe` runs on those last rows. Prints
one JSON line for each measure. Make the file with make_households.py, or make_population.py visits.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
from timing import Timer, iterate_runs, report
from workload import drop_truth, read_table, run_dedupe
from yardstick import accuracy

import samepatient as sp


def measure_accept_and_undo(timer: Timer, registry: sp.Registry, suffix: str = "") -> float:
    """Returns the undo's best time so far."""
    queue_size = registry.figures()["queue"]
    batch = timer.measure(f"accept_certain{suffix}", registry.accept_certain)
    timer.measure(f"undo{suffix}", lambda: registry.undo(batch))
    seconds = timer.get_seconds(f"undo{suffix}")
    timer.report(
        f"undo against accept{suffix}",
        times_accept=seconds / timer.get_seconds(f"accept_certain{suffix}"),
        pairs=batch.pairs,
        is_restored=registry.figures()["queue"] == queue_size,
    )
    return seconds


def measure_second_load(timer: Timer, table: pd.DataFrame, later_count: int, auto_link: bool) -> None:
    first, later = drop_truth(table[:-later_count]), drop_truth(table[-later_count:])
    suffix = ", auto_link" if auto_link else ""
    with (
        tempfile.TemporaryDirectory() as directory,
        sp.Registry(Path(directory, "mpi.db"), actor="bench", auto_link=auto_link) as registry,
    ):
        before = timer.measure(f"first load{suffix}", lambda: registry.load(first, progress=False), rows=len(first))
        after = timer.measure(f"second load{suffix}", lambda: registry.load(later, progress=False), rows=len(later))
        if not auto_link:
            measure_accept_and_undo(timer, registry)
            registry.accept_certain()
        if timer.is_last_run:
            found = table[["source", "id"]].merge(registry.crosswalk().to_pandas(), how="left").patient_id
            entries_added = after.summary["queue"] - before.summary["queue"]
            report(f"registry accuracy{suffix}", **accuracy(table, found), entries_added=entries_added)


def measure_large_patients(records: pd.DataFrame, model: sp.Model, sizes: list[int]) -> None:
    """`growth` is the undo's time for each record of the larger patient over the smaller's: 1 if it is linear."""
    fullest = records.iloc[int((records != "").sum(axis=1).argmax())].to_dict()
    for timer in iterate_runs(max(sizes)):
        seconds_each = []
        for size in sizes:
            with sp.Registry(actor="bench", model=model) as registry:
                registry.load([{**fullest, "id": str(number)} for number in range(size)], progress=False)
                seconds_each.append(measure_accept_and_undo(timer, registry, f", one patient of {size}") / size)
        timer.report("undo by patient size", sizes=sizes, growth=seconds_each[1] / seconds_each[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--later-rows", type=int)
    parser.add_argument("--patient-sizes", type=int, nargs=2, help="default: 4000 and 16000, or fewer for a small file")
    options = parser.parse_args()
    table = read_table(options.file)
    table = table.assign(source=table.get("source", "file"), id=table.get("id", table.index.astype(str)))
    records, later_count = drop_truth(table), options.later_rows or len(table) // 2
    batch = run_dedupe(records)
    report("dedupe accuracy", **accuracy(table, batch.records.patient_id))
    for timer in iterate_runs(len(table)):
        timer.measure("dedupe", lambda: run_dedupe(records[-later_count:]), rows=later_count)
        for auto_link in (False, True):
            measure_second_load(timer, table, later_count, auto_link)
    size = min(4000, len(table) // 10)
    measure_large_patients(records.head(size), batch.model, sorted(options.patient_sizes or [size, 4 * size]))


if __name__ == "__main__":
    main()
