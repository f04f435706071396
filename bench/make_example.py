#!/usr/bin/env python3
"""Rewrites examples/patients.csv: 1,000 synthetic rows under the headers of an ordinary hospital extract."""

import csv
import random
from datetime import timedelta
from pathlib import Path

from make_households import COLUMNS, TODAY, generate
from population import from_embedded_tables

HEADERS = {
    "id": "record_id", "given": "first_name", "middle": "middle_name", "family": "last_name", "birth_date": "dob",
    "sex": "gender", "street": "address", "postal_code": "zip", "person": "true_person",
}  # fmt: skip

if __name__ == "__main__":
    rng = random.Random(0)
    truth = COLUMNS.index("person")
    with (Path(__file__).resolve().parent.parent / "examples" / "patients.csv").open("w", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([HEADERS.get(name, name) for name in [*COLUMNS[:truth], "last_visit", "person"]])
        for row in generate(1_000, seed=7, noise=1.0, population=from_embedded_tables()):
            writer.writerow([int(row[0]) + 1, *row[1:truth], TODAY - timedelta(days=rng.randrange(60)), row[truth]])
