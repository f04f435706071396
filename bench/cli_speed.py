#!/usr/bin/env python3
"""Time each command as its own process, start-up and files included, and print one JSON line for each.

    bench/cli_speed.py python|npm HOUSEHOLDS.csv MESSAGES.hl7

The files come from make_households.py and make_messages.py.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import iterate_runs
from workload import PYTHON_COMMAND, SECRET, read_table

import samepatient as sp

NPM_COMMAND = ["node", str(Path(__file__).resolve().parent.parent / "bindings-wasm" / "dist" / "cli.js")]

# Each table runs in order in one directory, so a command can read an earlier one's output. Options that each need a
# whole run share one; python_speed.py and the Rust benchmark time them apart.
SHARED_COMMANDS = {
    "dedupe": "dedupe {file} --out deduped.csv",
    "dedupe two files with must_link and previous_ids": (
        "dedupe {left} {right} --must-link person --previous-ids household --id-changes id_changes.csv --out both.jsonl"
    ),
    "dedupe JSON Lines with pairs, metrics, sample and quality": (
        "dedupe both.jsonl --pairs pairs.csv --cluster-metrics metrics.csv --sample sample.csv --estimate-quality"
    ),
    "link": "link {left} {right} --out links.csv",
}
PYTHON_COMMANDS = {
    "train": "train {file} --out model.json",
    "evaluate": "evaluate {file} --truth person",
    "estimate": "estimate {file}",
    "tokenize the left half": "tokenize {left} --out left_tokens.csv",
    "tokenize the right half": "tokenize {right} --out right_tokens.csv",
    "link-tokens": "link-tokens left_tokens.csv right_tokens.csv --out token_links.csv",
    "load": "load mpi.db {file} --out crosswalk.csv",
    "registry accept": "registry mpi.db accept",
    "load HL7 v2 messages": "load mpi.db {messages}",
    "registry export changes": "registry mpi.db export --changes changes.csv",
    "registry backup": "registry mpi.db backup backup.db",
    "registry erase": "registry mpi.db erase {patient_id} --reason benchmark",
    "registry restore": "registry mpi.db restore backup.db",
}
INTERFACES = {
    "python": (PYTHON_COMMAND, SHARED_COMMANDS | PYTHON_COMMANDS),
    "npm": (NPM_COMMAND, SHARED_COMMANDS | {"compare": "compare {pair}"}),
}


def run_command(command: list[str], directory: Path) -> None:
    environment = {**os.environ, "SAMEPATIENT_SECRET": SECRET}
    process = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited with code {process.returncode}: {process.stderr}")


def main(interface: str, file: Path, messages: Path, input_directory: Path) -> None:
    program, commands = INTERFACES[interface]
    table, inputs = read_table(file), dict[str, str | Path](file=file, messages=messages)
    for name, rows in {"left": table[: len(table) // 2], "right": table[len(table) // 2 :], "pair": table[:2]}.items():
        sp.write(rows, inputs.setdefault(name, input_directory / f"{name}.csv"))
    for timer in iterate_runs(len(table)):
        directory = Path(tempfile.mkdtemp(dir=input_directory))
        for measure, template in commands.items():
            if "{patient_id}" in template:
                inputs["patient_id"] = read_table(directory / "crosswalk.csv", 1).patient_id[0]
            arguments = [word.format(**inputs) for word in template.split()]
            timer.measure(measure, partial(run_command, [*program, *arguments], directory))


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in INTERFACES:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(sys.argv[2]).resolve(), Path(sys.argv[3]).resolve(), Path(scratch))
