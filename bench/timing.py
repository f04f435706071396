"""Wall time, CPU time and latency percentiles, printed as JSON lines."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
Figures = dict[str, Any]

SINGLE_RUN_ROWS = 1_000_000


def report(measure: str, **figures: Any) -> None:
    rounded = {name: round(value, 5) if isinstance(value, float) else value for name, value in figures.items()}
    print(json.dumps({"measure": measure, **rounded}), flush=True)


def compute_percentiles(seconds: list[float]) -> Figures:
    ordered = sorted(seconds)
    indexes = {"p50_ms": len(ordered) // 2, "p99_ms": len(ordered) * 99 // 100, "max_ms": -1}
    return {name: ordered[index] * 1000 for name, index in indexes.items()}


def get_cpu_seconds() -> float:
    """The CPU time of this process and of its finished children."""
    return time.process_time() + sum(os.times()[2:4])


class Timer:
    """Keeps the fastest run of each measure, and prints it during the last run.

    Once a measure named "dedupe" exists, the others are also given as multiples of its wall time.
    """

    def __init__(self) -> None:
        self.best: dict[str, Figures] = {}
        self.is_last_run = True

    def report(self, measure: str, **figures: Any) -> None:
        if self.is_last_run:
            report(measure, **figures)

    def get_seconds(self, measure: str) -> float:
        return float(self.best[measure]["seconds"])

    def measure(self, measure: str, work: Callable[[], T], **figures: Any) -> T:
        start, cpu_start = time.perf_counter(), get_cpu_seconds()
        result = work()
        self._record(measure, time.perf_counter() - start, get_cpu_seconds() - cpu_start, figures)
        return result

    def measure_calls(self, measure: str, call: Callable[[T], object], items: Iterable[T]) -> None:
        """Time `call` on each item. If it returns booleans, `share` is the share that are true."""
        latencies, outcomes, cpu_start = [], [], get_cpu_seconds()
        for item in items:
            start = time.perf_counter()
            outcome = call(item)
            latencies.append(time.perf_counter() - start)
            if isinstance(outcome, bool):
                outcomes.append(outcome)
        cpu_seconds, seconds = get_cpu_seconds() - cpu_start, sum(latencies)
        figures: Figures = {"calls": len(latencies)}
        if latencies:
            figures |= {"microseconds_each": 1e6 * seconds / len(latencies), **compute_percentiles(latencies)}
        share = {"share": sum(outcomes) / len(outcomes)} if outcomes else {}
        self._record(measure, seconds, cpu_seconds, figures | share)

    def _record(self, measure: str, seconds: float, cpu_seconds: float, figures: Figures) -> None:
        if measure not in self.best or seconds < self.get_seconds(measure):
            self.best[measure] = {"seconds": seconds, "cpu_seconds": cpu_seconds, **figures}
        has_baseline = measure != "dedupe" and "dedupe" in self.best
        ratio = {"times_dedupe": self.get_seconds(measure) / self.get_seconds("dedupe")} if has_baseline else {}
        self.report(measure, **self.best[measure], **ratio)


def iterate_runs(row_count: int) -> Iterator[Timer]:
    """Yield one timer for each run of a whole scenario, so that no run finds the previous one's caches or state."""
    timer = Timer()
    for remaining_count in reversed(range(1 if row_count >= SINGLE_RUN_ROWS else 3)):
        timer.is_last_run = remaining_count == 0
        yield timer
