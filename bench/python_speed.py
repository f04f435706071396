#!/usr/bin/env python3
"""Time the Python package on a file from make_households.py, and print one JSON line for each measure.

    bench/python_speed.py pandas|polars|calls|roster|skew HOUSEHOLDS.csv

pandas, polars   each batch feature, from a frame of raw text that is already loaded
calls            the calls that take single records, and fuzzy u for as many names as the Census lists
roster           a roster of every row: building, snapshots, and checks of whole and half-typed forms
skew             dedupe when one value is shared by a large part of the rows
"""

import os
import random
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from population import from_embedded_tables, from_reference
from timing import Timer, iterate_runs
from workload import READERS, SECRET, drop_truth, run_dedupe

import samepatient as sp

CALL_COUNT = 20_000
EXPLAIN_COUNT = 1000
QUERY_COUNT = 1000
CENSUS_SURNAMES = 156_619


def measure_batch(timer: Timer, table: Any) -> None:
    frame = drop_truth(table)
    halves = {"left": frame[: len(frame) // 2], "right": frame[len(frame) // 2 :]}
    result = timer.measure("dedupe", lambda: run_dedupe(frame))
    pairs = islice(cycle(zip(result.links["left"], result.links["right"], strict=True)), EXPLAIN_COUNT)
    # The first call builds the index of ids, which is part of the cost.
    timer.measure_calls("explain", lambda pair: result.explain(*pair).evidence, list(pairs))
    features: dict[str, Callable[[], object]] = {
        "golden records": lambda: result.patients,
        "evaluate": lambda: sp.evaluate(result, table["person"]),
        "get_pairs": result.get_pairs,
        "get_cluster_metrics": result.get_cluster_metrics,
        "estimate_quality": result.estimate_quality,
        "sample_pairs": lambda: result.sample_pairs(200),
        "must_link": lambda: run_dedupe(table, must_link="person"),
        "previous_ids": lambda: run_dedupe(result.records, previous_ids="patient_id").id_changes,
        "two tables": lambda: sp.dedupe(halves).records,
        "train": lambda: sp.train(frame),
        "link": lambda: sp.link(*halves.values()).links,
        "estimate": lambda: sp.estimate(frame),
    }
    for measure, work in features.items():
        timer.measure(measure, work)
    tokens = timer.measure("tokenize", lambda: [sp.tokenize(half, SECRET) for half in halves.values()])
    timer.measure("link_tokens", lambda: sp.link_tokens(*tokens).links)


def measure_single_calls(timer: Timer, table: pd.DataFrame) -> None:
    records = drop_truth(table.head(CALL_COUNT)).to_dict("records")
    calls: dict[str, Callable[[Any], object]] = {
        "compare": lambda pair: sp.compare(*pair).grade,
        "compare, with evidence": lambda pair: sp.compare(*pair).evidence,
        "normalize": lambda pair: sp.normalize(pair[0]),
        "match_key": lambda pair: sp.match_key(pair[0]),
    }
    for measure, call in calls.items():
        timer.measure_calls(measure, call, pairwise(records))
    counts = dict.fromkeys(list_surnames(), 100)
    timer.measure("fuzzy u", lambda: sp.u_probability(counts, fuzzy=True), names=len(counts))


def list_surnames() -> list[str]:
    """The Census list, or without the reference tables as many names spliced from the embedded ones."""
    if reference := os.environ.get("SAMEPATIENT_REFERENCE"):
        return from_reference(Path(reference)).family["white"].items
    rng, common, names = random.Random(1), from_embedded_tables().family["white"].items, set[str]()
    while len(names) < CENSUS_SURNAMES:
        names.add(rng.choice(common)[:4] + rng.choice(common)[-3:])
    return sorted(names)


def measure_roster(timer: Timer, table: pd.DataFrame) -> None:
    frame = drop_truth(table)
    records = frame.head(QUERY_COUNT).to_dict("records")
    forms = frame.head(QUERY_COUNT).drop(columns=["id", "source", "mrn"]).to_dict("records")
    half_typed = [{"given": form["given"][:3], "family": form["family"][:4]} for form in forms]
    roster = timer.measure("build", lambda: sp.Roster(frame))
    snapshot = timer.measure("save snapshot", roster.to_bytes)
    timer.measure("load snapshot", lambda: sp.Roster.from_bytes(snapshot))
    timer.measure_calls("check, whole form", roster.check, forms)
    timer.measure_calls("check, half typed", roster.check, half_typed)
    timer.measure_calls("rank 50 candidates", lambda form: sp.rank(form, records[:50]), forms[:100])


def measure_skew(timer: Timer, table: pd.DataFrame) -> None:
    frame = drop_truth(table)
    index = pd.Series(range(len(frame)))
    copies = {name: frame[name].mask(index % 20 == 0, frame[name][0]) for name in frame if name != "id"}
    for measure, changes in {
        "dedupe": {},
        "90% share a ZIP": {"postal_code": frame.postal_code.mask(index % 10 > 0, "02143")},
        "a tenth share a birth date": {"birth_date": frame.birth_date.mask(index % 10 == 0, "1970-01-01")},
        "a twentieth are one record": copies,
    }.items():
        timer.measure(measure, partial(run_dedupe, frame.assign(**changes)))


SCENARIOS: dict[str, Callable[[Timer, Any], None]] = {
    "pandas": measure_batch,
    "polars": measure_batch,
    "calls": measure_single_calls,
    "roster": measure_roster,
    "skew": measure_skew,
}


def main(scenario: str, path: Path) -> None:
    table = READERS.get(scenario, READERS["pandas"])(path)
    for timer in iterate_runs(len(table)):
        SCENARIOS[scenario](timer, table)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in SCENARIOS:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
