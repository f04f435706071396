#!/usr/bin/env python3
"""Look closer at accuracy than bench/yardstick.py does, and print JSON lines.

bench/accuracy.py SET.csv...       accuracy by name group, calibration, and false links of each rule
bench/accuracy.py --pairs FILE     the untrained model on pairs: columns a_*, b_*, same_person, published_grade
bench/accuracy.py --without twin_names SET.csv     the same sets with one conflict taken out of the model
"""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd
from workload import drop_truth, read_table
from yardstick import accuracy

import samepatient as sp

SCORE_BANDS = [0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1.01]


def calibration(table: pd.DataFrame, result: Any) -> list[dict[str, float]]:
    """For links and reviews in each band of scores: their mean score, and the share that are true."""
    pairs, person = pd.concat([result.links, result.review]), table.set_index("id").person
    pairs["true"] = pairs["left"].map(person) == pairs["right"].map(person)
    bands = pairs.groupby(pd.cut(pairs.score, SCORE_BANDS, right=False), observed=True)
    return [{"pairs": len(b), "score": round(b.score.mean(), 3), "true": round(b.true.mean(), 3)} for _, b in bands]


def on_set(path: Path, without: str | None) -> dict[str, Any]:
    table = read_table(path)
    records = drop_truth(table)
    extra = [column for column in records if column.startswith("extra_")]
    result = sp.dedupe(records, extra=extra)
    if without:
        document = json.loads(result.model.to_json())
        document["conflicts"].remove(without)
        result = sp.dedupe(records, extra=extra, model=sp.Model.from_json(json.dumps(document)))
    found, person, links = result.records["patient_id"], table.set_index("id").person, result.links
    false_links = links[links["left"].map(person) != links["right"].map(person)]
    figures = {"set": path.stem, **accuracy(table, found), "calibration": calibration(table, result)}
    figures["false_links_by_method"] = false_links.method.astype(str).value_counts().to_dict()
    if "name_group" in table:
        figures["name_groups"] = {name: accuracy(rows, found[rows.index]) for name, rows in table.groupby("name_group")}
    return figures


def on_pairs(path: Path) -> dict[str, Any]:
    table = read_table(path)
    sides = [table.filter(regex=f"^{side}_").rename(columns=lambda name: name[2:]).to_dict("records") for side in "ab"]
    grade = pd.Series([sp.compare(a, b).grade for a, b in zip(*sides, strict=True)])
    same, certain = table.same_person == "1", grade == "certain"
    return {
        "set": path.stem,
        "published_not_a_match_but_certain": int((certain & (table.published_grade == "Not a Match")).sum()),
        "two_people_two_given_names_but_certain": int((certain & ~same & (table.a_given != table.b_given)).sum()),
        "two_people_but_certain": int((certain & ~same).sum()),
        "one_person_possible_or_better": round((grade[same] != "certainly-not").mean(), 4),
        "one_person_certain": round(certain[same].mean(), 4),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--pairs", type=Path)
    parser.add_argument("--without", metavar="CONFLICT")
    options = parser.parse_args()
    for path in options.sets:
        print(json.dumps(on_set(path, options.without)), flush=True)
    if options.pairs:
        print(json.dumps(on_pairs(options.pairs)))
