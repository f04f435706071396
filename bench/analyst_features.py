#!/usr/bin/env python3
"""Measures the accuracy of the pipeline, checking and token features.

bench/analyst_features.py quality|groups|ids|tokens LABELLED.csv ...

Each file has the true `person` of each row. Prints one JSON line for each measure.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from workload import SECRET, run_dedupe

import samepatient as sp

Measure = dict[str, Any]


def measure_quality(frame: pl.DataFrame) -> Iterator[Measure]:
    result = run_dedupe(frame)
    estimate, truth = result.estimate_quality(), sp.evaluate(result, "person")
    for name in ("precision", "recall"):
        low, high = estimate[f"{name}_interval"]
        yield {"of": name, "true": getattr(truth, name), "estimate": estimate[name], "low": low, "high": high}


def measure_groups(frame: pl.DataFrame) -> Iterator[Measure]:
    result = run_dedupe(frame, must_link="person")
    groups = result.records.select("person", "patient_id").unique()
    yield {
        "groups": groups["person"].n_unique(),
        "split": len(groups) - groups["person"].n_unique(),
        "joined_share": groups["patient_id"].is_duplicated().mean(),
        "conflicts": len(result.must_link_conflicts),
    }


def measure_ids(frame: pl.DataFrame) -> Iterator[Measure]:
    old = run_dedupe(frame.head(len(frame) * 10 // 11)).records
    result = run_dedupe(pl.concat([old, frame.slice(len(old))], how="diagonal"), previous_ids="patient_id")
    kept_share = (result.records["patient_id"].head(len(old)) == old["patient_id"]).mean()
    yield {"kept_share": kept_share, **result.summary["id_changes"]}


def find_pairs(links: pl.DataFrame) -> set[tuple[str, str]]:
    """Every left and right id that the links connect."""
    patients: dict[tuple[int, str], frozenset[tuple[int, str]]] = {}
    for ids in links.select("left", "right").rows():
        members = frozenset().union(*(patients.get(key, {key}) for key in enumerate(ids)))
        patients.update(dict.fromkeys(members, members))
    return {(a, b) for members in set(patients.values()) for i, a in members for j, b in members if i < j}


def measure_tokens(frame: pl.DataFrame) -> Iterator[Measure]:
    frame = frame.drop("mrn", strict=False)
    if "source" in frame.columns:
        left, right = sorted(frame.partition_by("source"), key=len)[-2:]
    else:
        left, right = (frame.gather_every(2, offset) for offset in (0, 1))
    people = dict(frame.select("id", "person").rows())
    clear = {pair for pair in find_pairs(sp.link(left, right).links) if people[pair[0]] == people[pair[1]]}
    result = sp.link_tokens(sp.tokenize(left, SECRET), sp.tokenize(right, SECRET))
    found = find_pairs(result.links)
    yield {
        "share_of_link": len(found & clear) / len(clear),
        "precision": sum(people[a] == people[b] for a, b in found) / max(len(found), 1),
        "pairs": len(found),
        "reviews": len(result.review),
    }


MEASURES = {
    "quality": measure_quality,
    "groups": measure_groups,
    "ids": measure_ids,
    "tokens": measure_tokens,
}

if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in MEASURES:
        sys.exit(__doc__)
    for path in map(Path, sys.argv[2:]):
        for measure in MEASURES[sys.argv[1]](pl.read_csv(path, infer_schema=False)):
            rounded = {key: round(value, 4) if isinstance(value, float) else value for key, value in measure.items()}
            print(json.dumps({"file": path.stem, **rounded}), flush=True)
