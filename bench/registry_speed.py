#!/usr/bin/env python3
"""Time a registry that holds a whole file: loading, reopening, feeding, looking up, backing up and erasing.

    bench/registry_speed.py HOUSEHOLDS.csv [--messages MESSAGES.hl7] [--rows N] [--feeds 2000] [--no-auto-link]

The last rows of the file are kept back and fed one at a time. Prints one JSON line for each measure.
Make the files with make_households.py and make_messages.py.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from timing import Timer, iterate_runs, report
from workload import drop_truth, read_table
from yardstick import get_peak_mb

import samepatient as sp

Records = list[dict[Any, Any]]


def measure_loads(timer: Timer, path: Path, extract: Path, auto_link: bool) -> None:
    def load_extract() -> None:
        with sp.Registry(path, actor="bench") as registry:
            registry.load(extract, auto_link=auto_link, progress=False)

    timer.measure("first load", load_extract)
    if not auto_link:
        with sp.Registry(path, actor="bench") as registry:
            timer.measure("accept_certain", registry.accept_certain)
    timer.measure("open and reload unchanged", load_extract)
    timer.report("file", mb=path.stat().st_size / 1e6)


def measure_daily_use(timer: Timer, registry: sp.Registry, stored: pd.DataFrame, later: Records) -> None:
    timer.measure("first feed after reopening", lambda: registry.feed(later[0]))
    timer.measure("first check", lambda: registry.check(later[0]))
    timer.measure_calls("check", registry.check, later)
    timer.measure_calls("durable feed", registry.feed, later[1:])
    timer.measure_calls("queue page", lambda page: registry.queue_page(offset=50 * page), range(10))
    timer.measure("changes", registry.changes)
    names = [{"family": record["family"], "given": record["given"]} for record in later[:200]]
    timer.measure_calls("PDQm search", lambda name: sp.fhir.search(registry, name).status == 200, names)
    changed = stored.sample(frac=0.01, random_state=1).assign(phone="617-402-7718")
    timer.measure("load with 1% changed", lambda: registry.load(changed, progress=False))


def measure_feeds_in_memory(timer: Timer, stored_registry: sp.Registry, later: Records) -> None:
    with sp.Registry(actor="bench") as registry:
        with stored_registry.reading() as source, registry.writing() as engine:
            engine.apply(source.events_since(0))
            engine.prepare()
        timer.measure_calls("feed in memory", registry.feed, later)


def measure_scenario(timer: Timer, table: pd.DataFrame, directory: Path, options: argparse.Namespace) -> None:
    later_count = min(2 * options.feeds, len(table) // 10)
    stored, later = table[:-later_count], table[-later_count:].to_dict("records")
    path, extract, backup = (directory / name for name in ("mpi.db", "extract.csv", "backup.db"))
    sp.write(stored, extract)
    measure_loads(timer, path, extract, options.auto_link)
    with timer.measure("reopen", lambda: sp.Registry(path, actor="bench")) as registry:
        measure_daily_use(timer, registry, stored, later[::2])
        measure_feeds_in_memory(timer, registry, later[1::2])
        if options.messages:
            responses = timer.measure("load HL7 v2 file", lambda: sp.hl7v2.load_file(registry, options.messages))
            timer.report("HL7 v2 messages", count=len(responses), accepted=sum(it.code == "AA" for it in responses))
        timer.measure("backup", lambda: registry.backup(backup))
        patient_id = registry.patient_of(later[0]["source"], later[0]["id"])
        timer.measure("erase_patient", lambda: registry.erase_patient(patient_id, reason="benchmark"))
    timer.measure("restore", lambda: sp.Registry.restore(path, backup))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--messages", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--feeds", type=int, default=2000, help="of each kind, and at most a twentieth of the rows")
    parser.add_argument("--auto-link", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    table = drop_truth(read_table(options.file, options.rows))
    for timer in iterate_runs(len(table)):
        with tempfile.TemporaryDirectory() as directory:
            measure_scenario(timer, table, Path(directory), options)
    report("peak memory", mb=get_peak_mb())


if __name__ == "__main__":
    main()
