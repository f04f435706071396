#!/usr/bin/env python3
"""Feed a labelled file to a registry one record at a time, and compare its patients with dedupe's.

    bench/registry_accuracy.py HOUSEHOLDS.csv

Auto-link is on and the model is the one that dedupe trained. Prints one JSON line for dedupe and one
for each of three arrival orders. Make the file with make_households.py.
"""

import json
import sys
from pathlib import Path

import pandas as pd
from workload import drop_truth, read_table
from yardstick import accuracy

import samepatient as sp


def arrival_orders(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The last is the hardest: each sparse record meets the first twin before the second is known."""
    filled = (table != "").sum(axis=1)
    return {
        "shuffled": table.sample(frac=1, random_state=1),
        "source by source": table.sort_values("source", kind="stable"),
        "emptiest first": table.loc[filled.sort_values(kind="stable").index],
    }


def main(path: Path) -> None:
    table = read_table(path)
    records = drop_truth(table)
    batch = sp.dedupe(records, progress=False)
    print(json.dumps({"order": "dedupe", **accuracy(table, batch.records.patient_id), "queue": len(batch.review)}))
    for order, arriving in arrival_orders(records).items():
        registry = sp.Registry(actor="bench", model=batch.model, auto_link=True)
        for record in arriving.to_dict("records"):
            registry.feed(record)
        found = table[["source", "id"]].merge(registry.crosswalk().to_pandas(), how="left").patient_id
        print(json.dumps({"order": order, **accuracy(table, found), "queue": registry.figures()["queue"]}), flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
