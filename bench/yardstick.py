#!/usr/bin/env python3
"""Run one matcher on labelled sets and print accuracy, time and memory, one JSON line a set.

    bench/yardstick.py samepatient|splink|splink-tuned SET.csv...

A set has our field names as columns, `id`, and the truth in `person`; bench/make_households.py writes one.
Columns named `extra_*` are further evidence. The matcher never sees the truth columns.
Figures are pairwise over the final patients.
`splink` clusters at probability 0.95, as Splink's quickstart does. `splink-tuned` is given
the truth to choose its best threshold for each set, which no real user can do.
Time runs from a DataFrame of raw text to patient ids. Splink's time leaves out the
cleaning that it needs. `peak_mb` is the whole process, the input frame included: run one
set a process when it matters.
"""

import json
import logging
import resource
import sys
import time
from pathlib import Path
from typing import Any

import pandas as pd

TRUTH = ["person", "household", "name_group"]
PLACEHOLDERS = ["", "u", "unknown", "homeless", "19000101", "0000000000", "9999999999", "999999999", "nonenonecom"]


def pairs(*labels: pd.Series) -> int:
    """How many pairs of rows agree on every one of `labels`."""
    sizes = pd.DataFrame({i: label.to_numpy() for i, label in enumerate(labels)}).value_counts()
    return int((sizes * (sizes - 1) // 2).sum())


def accuracy(table: pd.DataFrame, found: pd.Series) -> dict[str, float]:
    right, linked, true = pairs(found, table.person), pairs(found), pairs(table.person)
    figures = {
        "precision": right / max(linked, 1),
        "recall": right / true,
        "f1": 2 * right / (linked + true),
        "false_links": linked - right,
    }
    if "household" in table:
        figures["relatives_linked"] = pairs(found, table.household) - pairs(found, table.household, table.person)
    return {name: round(value, 5) for name, value in figures.items()}


def after_review(table: pd.DataFrame, found: pd.Series, review: pd.DataFrame) -> pd.Series:
    """The patients once a reviewer who is always right has worked the whole queue."""
    patient, person = dict(zip(table.id, found, strict=True)), dict(zip(table.id, table.person, strict=True))
    parent: dict[str, str] = {}

    def root(p: str) -> str:
        while p in parent:
            p = parent[p]
        return p

    for left, right in zip(review["left"], review["right"], strict=True):
        a, b = root(patient[left]), root(patient[right])
        if person[left] == person[right] and a != b:
            parent[a] = b
    return found.map(root)


def run_samepatient(table: pd.DataFrame) -> dict[str, Any]:
    import samepatient

    records = table.drop(columns=TRUTH, errors="ignore")
    start = time.perf_counter()
    result = samepatient.dedupe(records, extra=[c for c in records if c.startswith("extra_")])
    found, review = result.records["patient_id"], result.review
    seconds = time.perf_counter() - start
    return {
        **accuracy(table, found),
        "review_per_100_rows": round(100 * len(review) / len(table), 2),
        "f1_after_review": accuracy(table, after_review(table, found, review))["f1"],
        "seconds": round(seconds, 3),
    }


def cleaned(table: pd.DataFrame) -> pd.DataFrame:
    """What a careful Splink user does first: fold, strip, null the placeholders, unify dates."""
    frame = table.drop(columns=[*TRUTH, "id", "source", "mrn"], errors="ignore")
    if frame.birth_date.str.match(r"\d\d/\d\d/\d{4}").mean() > 0.5:
        frame["birth_date"] = frame.birth_date.str[6:] + frame.birth_date.str[:5]
    frame["given"] = frame.given.mask(frame.given.str.match(r"(?i)baby|b[bg] "), "")
    if "suffix" in frame:
        frame["suffix"] = frame.family.str.extract(r"(?i) (jr|sr)$")[0].fillna(frame.suffix)
        frame["family"] = frame.family.str.replace(r"(?i) (jr|sr)$", "", regex=True)
    for column in frame:
        text = frame[column].str.normalize("NFKD").str.lower()
        if column == "street":
            for long, short in [
                ("street", "st"),
                ("avenue", "ave"),
                ("road", "rd"),
                ("drive", "dr"),
                ("lane", "ln"),
                ("apt", ""),
                ("unit", ""),
            ]:
                text = text.str.replace(rf"\b{long}\b", short, regex=True)
        text = text.str.replace(r"[^a-z0-9]", "", regex=True)
        frame[column] = text.mask(text.isin(PLACEHOLDERS))
    if "middle" in frame:
        frame["middle"] = frame.middle.str[0]
    return frame.assign(unique_id=range(len(frame)))


def contact_comparison(columns: list[str]) -> dict[str, Any]:
    """Street, postal code, phone and email as one comparison, so that a household counts once."""
    street = "levenshtein(street_l, street_r) <= 2"
    reach = " OR ".join(f"{c}_l = {c}_r" for c in ("phone", "email") if c in columns)
    conditions = [f"({reach}) AND {street}", reach] if reach else ["street_l = street_r"]
    conditions += [street, "postal_code_l = postal_code_r", "ELSE"]
    missing = " AND ".join(f"({c}_l IS NULL OR {c}_r IS NULL)" for c in columns)
    levels = [{"sql_condition": missing, "is_null_level": True}, *({"sql_condition": c} for c in conditions)]
    return {"output_column_name": "contact", "comparison_levels": levels}


def run_splink(table: pd.DataFrame, tuned: bool) -> dict[str, Any]:
    import splink.comparison_library as cl
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    logging.disable(logging.WARNING)
    frame = cleaned(table)
    start = time.perf_counter()
    exact = [c for c in frame if c in ("middle", "suffix", "sex") or c.startswith("extra_")]
    exact += [c for c in ("city", "state") if c in frame and "postal_code" not in frame][:1]
    numbers = [c for c in ("ssn", "national_id", "phone", "email") if c in frame]
    places = [c for c in ("postal_code", "street") if c in frame]
    comparisons = [
        cl.NameComparison("given"),
        cl.NameComparison("family"),
        cl.DateOfBirthComparison("birth_date", input_is_string=True, datetime_format="%Y%m%d"),
    ]
    comparisons += [cl.ExactMatch(c).configure(term_frequency_adjustments=True) for c in exact]
    contact = [c for c in places + numbers if c not in ("ssn", "national_id")] if len(places) == 2 else []
    comparisons += [contact_comparison(contact)] if contact else []
    comparisons += [
        cl.LevenshteinAtThresholds(c, [1, 2]).configure(term_frequency_adjustments=True)
        for c in numbers + places
        if c not in contact
    ]
    small = len(frame) < 30_000
    rules = [block_on("given", "family"), *(block_on(c) for c in numbers)]
    rules += (
        [block_on("birth_date")]
        if len(frame) < 200_000
        else [block_on("birth_date", c) for c in ("substr(given, 1, 1)", "substr(family, 1, 1)", "postal_code")]
    )
    rules += [block_on(c) for c in places if small or c == "street"]
    rules += [
        block_on(name) if small else block_on(name, "postal_code" if places else "substr(birth_date, 1, 4)")
        for name in ("given", "family")
    ]
    api = DuckDBAPI()
    linker = Linker(
        api.register(frame),
        SettingsCreator(link_type="dedupe_only", comparisons=comparisons, blocking_rules_to_generate_predictions=rules),
    )
    linker.training.estimate_probability_two_random_records_match(
        [block_on("given", "family", "birth_date"), *(block_on("birth_date", c) for c in numbers)], recall=0.6
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for rule in (block_on("given", "family"), block_on("birth_date")):
        linker.training.estimate_parameters_using_expectation_maximisation(rule, estimate_without_term_frequencies=True)
    predictions = linker.inference.predict(threshold_match_weight=-8 if tuned else 0)

    def patients(weight: float) -> pd.Series:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(
            predictions, threshold_match_weight=weight
        )
        return clusters.as_duckdbpyrelation().select("unique_id, cluster_id").order("unique_id").df().cluster_id

    if not tuned:
        found = patients(4.25)
        seconds = time.perf_counter() - start
        return {**accuracy(table, found), "seconds": round(seconds, 3)}
    tried = [
        {**accuracy(table, patients(w + 0.01)), "threshold": w}
        for w in (-8, -5, -3, -1, 1, 3, 5, 8, 11, 14, 18, 22, 26, 32)
    ]
    safe = [t["recall"] for t in tried if t["precision"] >= 0.999]
    return {**max(tried, key=lambda t: t["f1"]), "recall_at_precision_0.999": max(safe, default=None)}


def get_peak_mb() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(matcher: str, path: Path) -> dict[str, Any]:
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    figures = run_samepatient(table) if matcher == "samepatient" else run_splink(table, matcher == "splink-tuned")
    return {"matcher": matcher, "set": path.stem, "rows": len(table), **figures, "peak_mb": get_peak_mb()}


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in ("samepatient", "splink", "splink-tuned"):
        sys.exit(__doc__)
    for name in sys.argv[2:]:
        print(json.dumps(measure(sys.argv[1], Path(name))), flush=True)
