#!/usr/bin/env python3
"""Kill a registry's writer at random moments, fill its disk, and check that no acknowledged command is lost.

    bench/registry_durability.py [--kills 200] [--seed 1] [--small-disk DIRECTORY]

Without --small-disk, a limit on the size of the writer's files stands in for a full disk.
Prints one JSON line for each trial, and exits with 1 if anything was lost.
"""

import argparse
import itertools
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import samepatient as sp

LOAD_ROWS = 150
MAX_LIFETIME_SECONDS = 0.3
FILE_LIMIT_BYTES = 600_000


def create_record(source: str, number: int, rng: random.Random) -> dict[str, str]:
    names = ["".join(rng.choices("aeioulmnrst", k=7)).title() for _ in range(2)]
    birth_date = f"{rng.randint(1930, 2020)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return {"source": source, "id": str(number), "given": names[0], "family": names[1], "birth_date": birth_date}


def run_command(registry: sp.Registry, source: str, number: int, rng: random.Random) -> dict[str, object]:
    """Give one command, and say what must be true ever after."""
    if number % 20 == 19:
        loaded = f"load-{source}-{number}"
        registry.load([create_record(loaded, row, rng) for row in range(LOAD_ROWS)])
        return {"loaded": loaded}
    if number % 5 == 2:
        registry.merge(*(registry.patient_of(source, number - back) for back in (1, 2)), reason="one chart")
        return {"source": source, "together": [number - 1, number - 2]}
    registry.feed(create_record(source, number, rng))
    return {"source": source, "together": [number]}


def write(path: Path, source: str, limit: int) -> None:
    """Write until killed, or until the disk is full. Each acknowledgement is one line."""
    if limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    print("{}", flush=True)
    registry, rng = sp.Registry(path, actor=source), random.Random(source)
    for number in itertools.count():
        before = registry.figures()["records"]
        try:
            print(json.dumps(run_command(registry, source, number, rng)), flush=True)
        except sp.Error as error:
            print(json.dumps({"refused": error.kind, "unchanged": registry.figures()["records"] == before}), flush=True)
            return


def start_writer(path: Path, source: str, limit: int = 0) -> subprocess.Popen[str]:
    arguments = [sys.executable, __file__, "--write", str(path), source, str(limit)]
    writer = subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)
    assert writer.stdout is not None
    writer.stdout.readline()
    return writer


def read_acknowledgements(writer: subprocess.Popen[str]) -> list[dict]:
    assert writer.stdout is not None
    with writer:
        return [json.loads(line) for line in writer.stdout if line.endswith("\n")]


def count_losses(path: Path, acknowledged: list[dict]) -> int:
    """Acknowledged commands that the file lacks, and loads that it holds only part of."""
    with sp.Registry(path) as registry:
        patients = {(row["source"], row["id"]): row["patient_id"] for row in registry.crosswalk()}
    sizes = Counter(source for source, _ in patients if source.startswith("load-"))
    lost = sum(size != LOAD_ROWS for size in sizes.values())
    for claim in acknowledged:
        found = {patients.get((claim["source"], str(number))) for number in claim.get("together", ())}
        lost += None in found or len(found) > 1 or ("loaded" in claim and claim["loaded"] not in sizes)
    return lost


def run_kills(directory: Path, count: int, rng: random.Random) -> dict[str, object]:
    total, lost, acknowledged = 0, 0, []
    for kill in range(count):
        # A new file now and then, so that some kills fall while one is being made.
        path = directory / f"killed-{kill // 10}.db"
        acknowledged = acknowledged if kill % 10 else []
        writer = start_writer(path, f"writer-{kill}")
        time.sleep(rng.random() ** 2 * MAX_LIFETIME_SECONDS)
        writer.kill()
        claims = read_acknowledgements(writer)
        acknowledged += claims
        total += len(claims)
        lost += count_losses(path, acknowledged)
    return {"trial": "kills", "kills": count, "acknowledged": total, "lost": lost}


def run_full_disk(directory: Path, limit: int) -> dict[str, object]:
    path, ballast = directory / "full.db", directory / "ballast"
    ballast.write_bytes(bytes(FILE_LIMIT_BYTES))
    *acknowledged, last = read_acknowledgements(start_writer(path, "writer", limit))
    ballast.unlink()
    lost = count_losses(path, acknowledged) + (last != {"refused": "io", "unchanged": True})
    return {"trial": "full disk", "real": not limit, "acknowledged": len(acknowledged), **last, "lost": lost}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--small-disk", type=Path, help="a directory on a file system of a few megabytes")
    parser.add_argument("--write", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write(Path(options.write[0]), options.write[1], int(options.write[2]))
        return 0
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryDirectory(dir=options.small_disk) as small:
        trials = [
            run_kills(Path(directory), options.kills, random.Random(options.seed)),
            run_full_disk(Path(small), 0 if options.small_disk else FILE_LIMIT_BYTES),
        ]
    print(*map(json.dumps, trials), sep="\n")
    return int(any(trial["lost"] for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
