#!/usr/bin/env python3
"""Time, added memory and accuracy of `dedupe` on a labelled set, from a frame that is already loaded.

    bench/dedupe_speed.py pandas|polars SET.csv

`added_mb` is the peak resident memory during the first call minus the resident memory just before it. It needs Linux.
"""

import ctypes
import gc
import re
import sys
import time
from pathlib import Path
from typing import Any

import pyarrow as pa
from timing import Timer, iterate_runs, report
from workload import READERS, drop_truth, run_dedupe

import samepatient as sp

PROCESS_DIRECTORY = Path("/proc/self")
# polars' allocator returns free pages from a background thread.
ALLOCATOR_DECAY_SECONDS = 2


def get_high_water_mb() -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", (PROCESS_DIRECTORY / "status").read_text())
    return int(kibibytes) * 1024 / 1e6


def reset_peak_memory() -> None:
    """Release the pages that reading freed, which would hide the call's own, and set the peak to the current size."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
    time.sleep(ALLOCATOR_DECAY_SECONDS)
    (PROCESS_DIRECTORY / "clear_refs").write_text("5")


def measure_first_call(frame: Any, timer: Timer) -> sp.Result:
    if sys.platform != "linux":
        return timer.measure("dedupe", lambda: run_dedupe(frame))
    reset_peak_memory()
    before_mb = get_high_water_mb()
    result = timer.measure("dedupe", lambda: run_dedupe(frame))
    report("memory", before_mb=before_mb, added_mb=get_high_water_mb() - before_mb)
    return result


def main(library: str, path: Path) -> None:
    table = READERS[library](path)
    frame, runs = drop_truth(table), iterate_runs(len(table))
    timer = next(runs)
    result = measure_first_call(frame, timer)
    report("dedupe, first call", **timer.best["dedupe"])
    evaluation = sp.evaluate(result, table["person"])
    report("accuracy", **evaluation.links._asdict(), reviews=evaluation.reviews)
    for timer in runs:
        timer.measure("dedupe", lambda: run_dedupe(frame))


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in READERS:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
