#!/usr/bin/env python3
"""Time every feature through every interface on new synthetic files, with Splink in the same run.

    bench/run.py                                     every part at 1,000, 100,000 and 1,000,000 rows
    bench/run.py --parts pandas splink --sizes 300000 1000000 --sets historical_50k.csv
    bench/run.py --parts pandas polars --sizes 1000000 10000000

Run it in a Python environment that has a release build (`maturin develop --release`), the `dev`
dependency group and splink 5, after `npm run build`. Each part is a process of its own. Times are the best of three
runs below a million rows; Splink, Spark and the servers run once. Every figure is printed as a JSON line, and the
lines with "ratio" come last. A part that fails is named and makes the exit code 1.
"""

import argparse
import csv
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from ratios import compute_ratios, compute_scaling
from timing import SINGLE_RUN_ROWS, Figures

ROOT = Path(__file__).resolve().parent.parent
SIZES = [1_000, 100_000, 1_000_000]
# 70,000 patients at the size of 100,000.
ROSTER_SHARE = 0.7


class Part(NamedTuple):
    """A command that prints JSON lines. `run_part` fills in the names in braces."""

    command: str
    min_rows: int = 0
    max_rows: int = 1_000_000
    one_thread: bool = False
    # Below a million rows its file has twice the rows: to load as many again, or to query with the rest.
    doubles_file: bool = False
    takes_any_set: bool = False


RUST = "cargo bench --quiet -p samepatient --features threads --bench speed -- {file} {messages}"
NODE = "node --max-old-space-size=12000"
PARTS = {
    "pandas": Part("{python} bench/dedupe_speed.py pandas {file}", max_rows=10_000_000, takes_any_set=True),
    "polars": Part("{python} bench/dedupe_speed.py polars {file}", max_rows=10_000_000, takes_any_set=True),
    "splink": Part("{splink_python} bench/yardstick.py splink {file}", takes_any_set=True),
    "rust": Part(RUST),
    "rust-one-thread": Part(RUST, max_rows=100_000, one_thread=True),
    "pandas-features": Part("{python} bench/python_speed.py pandas {file}"),
    "polars-features": Part("{python} bench/python_speed.py polars {file}"),
    "calls": Part("{python} bench/python_speed.py calls {file}", max_rows=100_000),
    "skew": Part("{python} bench/python_speed.py skew {file}", max_rows=100_000),
    "python-roster": Part("{python} bench/python_speed.py roster {file}"),
    "files": Part("{python} bench/file_speed.py {file}"),
    "registry": Part("{python} bench/registry_speed.py {file} --messages {messages}"),
    "loads": Part("{python} bench/registry_loads.py {file}", doubles_file=True),
    "search": Part("{python} bench/search_speed.py {file}"),
    "serve": Part("{python} bench/serve_speed.py {file}"),
    "mllp": Part("{python} bench/mllp_speed.py {file}"),
    "cli": Part("{python} bench/cli_speed.py python {file} {messages}"),
    "npm-cli": Part("{python} bench/cli_speed.py npm {file} {messages}"),
    **{host: Part(f"{NODE} bench/js_batch.js {{file}} {{messages}} --in {host}") for host in ("node", "chromium")},
    **{
        f"{host}-roster": Part(f"{NODE} bench/roster.js {{file}} --records {{records}} --in {host}", doubles_file=True)
        for host in ("node", "chromium")
    },
    "spark": Part("{python} bench/spark_speed.py {file}", min_rows=100_000, max_rows=100_000),
}


def print_line(line: Figures) -> None:
    print(json.dumps(line), flush=True)


def generate_file(path: Path, script: str, source: object, *options: str) -> Path:
    """Write `path` with `script`, unless it exists. An interrupted run leaves no file to reuse."""
    if not path.exists():
        partial_path = path.with_suffix(".part")
        subprocess.run([sys.executable, ROOT / "bench" / script, str(source), partial_path, *options], check=True)
        partial_path.rename(path)
    return path


def run_part(name: str, file: Path, heading: Figures, splink_python: str) -> list[Figures]:
    """Run one part on one file, and print and return its figures."""
    part, lines = PARTS[name], []
    records = round(ROSTER_SHARE * heading["size"])
    settings = {"file": file, "records": records, "python": sys.executable, "splink_python": splink_python}
    if "{messages}" in part.command:
        settings["messages"] = generate_file(file.with_suffix(".hl7"), "make_messages.py", file)
    command = [word.format(**settings) for word in part.command.split()]
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"} if part.one_thread else None

    def report(figures: Figures) -> None:
        lines.append({"part": name, **heading, **figures} | heading)
        print_line(lines[-1])

    start = time.perf_counter()
    try:
        with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or []:
                if line.startswith("{"):
                    report(json.loads(line))
        if process.returncode:
            report({"failed": f"exit code {process.returncode}"})
    except FileNotFoundError:
        report({"failed": f"{command[0]} is not installed"})
    report({"part_seconds": round(time.perf_counter() - start, 1)})
    return lines


def run_size(row_count: int, directory: Path, options: argparse.Namespace) -> list[Figures]:
    lines = []
    for name in options.parts:
        if PARTS[name].min_rows <= row_count <= PARTS[name].max_rows:
            file_rows = 2 * row_count if PARTS[name].doubles_file and row_count < SINGLE_RUN_ROWS else row_count
            file = directory / f"households_{file_rows}_{get_name_source()}_{options.seed}.csv"
            generate_file(file, "make_households.py", file_rows, "--seed", str(options.seed))
            lines += run_part(name, file, {"set": "households", "size": row_count}, options.splink_python)
    return lines


def run_set(file: Path, options: argparse.Namespace) -> list[Figures]:
    with file.open(newline="", encoding="utf-8") as text:
        heading = {"set": file.stem, "size": sum(1 for _ in csv.DictReader(text))}
    names = [name for name in options.parts if PARTS[name].takes_any_set]
    return [line for name in names for line in run_part(name, file.resolve(), heading, options.splink_python)]


def get_name_source() -> str:
    return "census" if os.environ.get("SAMEPATIENT_REFERENCE") else "embedded"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=" ".join(PARTS))
    parser.add_argument("--sizes", nargs="*", type=int, default=SIZES, metavar="ROWS", help="none runs only --sets")
    parser.add_argument(
        "--sets", nargs="+", type=Path, default=[], metavar="CSV", help="labelled sets, for pandas, polars and splink"
    )
    parser.add_argument("--seed", type=int, default=random.randrange(1_000, 1_000_000), help="default: a new one")
    parser.add_argument(
        "--files", type=Path, metavar="DIRECTORY", help="keep the files here, and reuse those of this seed"
    )
    parser.add_argument("--reference", type=Path, metavar="DIRECTORY", help="draw names from the whole Census tables")
    parser.add_argument("--splink-python", default=sys.executable, metavar="PYTHON", help="an interpreter with splink")
    options = parser.parse_args()
    if missing := [str(path) for path in options.sets if not path.is_file()]:
        parser.error(f"--sets: no such file: {', '.join(missing)}")
    return options


def main() -> int:
    options = parse_options()
    if options.reference:
        os.environ["SAMEPATIENT_REFERENCE"] = str(options.reference.resolve())
    system = {"cores": os.cpu_count(), "system": platform.platform()}
    print_line({"seed": options.seed, "names": get_name_source(), **system})

    with tempfile.TemporaryDirectory() as scratch:
        directory = (options.files or Path(scratch)).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        size_runs = [lines for size in sorted(options.sizes) if (lines := run_size(size, directory, options))]
    runs = size_runs + [lines for file in options.sets if (lines := run_set(file, options))]
    for index, lines in enumerate(runs):
        scaling = compute_scaling(size_runs[index - 1], lines) if 0 < index < len(size_runs) else []
        for ratio in (*compute_ratios(lines, lines[0]["size"]), *scaling):
            print_line({"set": lines[0]["set"], "size": lines[0]["size"], **ratio})
    return int(any("failed" in line for lines in runs for line in lines))


if __name__ == "__main__":
    sys.exit(main())
