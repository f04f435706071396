"""Latency and recall of the stewards' text search.

    python bench/make_households.py 1000000 households.csv
    python bench/search_speed.py households.csv

Prints one JSON line for each kind of query. `share` is the share whose patient is among the console's 25 results.
"""

import argparse
import random
from collections.abc import Callable
from pathlib import Path

from timing import Timer, iterate_runs

import samepatient as sp
from samepatient.server.display import format_line, format_name
from samepatient.server.search import RESULT_LIMIT
from samepatient.server.site import Json

QUERIES: dict[str, Callable[[Json], str]] = {
    "displayed name and birth date": lambda golden: f"{format_name(golden)} {format_line(golden, 'Birth date')}",
    "pasted row": lambda golden: "\t".join(str(value) for value in golden.values()),
    "family name and phone": lambda golden: f"{golden.get('family', '')} {golden.get('phone', '')}",
    "name": format_name,
    "name prefixes": lambda golden: " ".join(word[:3] for word in format_name(golden).split()),
    "mrn": lambda golden: str(golden.get("mrn", "")),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("households", type=Path, help="a file from make_households.py; its size is the registry's")
    parser.add_argument("--patients", type=int, default=1000, help="how many patients to search for")
    options = parser.parse_args()
    with sp.Registry(actor="bench") as registry:
        registry.load(options.households)
        registry.accept_certain()
        record_count = registry.figures()["records"]
        Timer().measure("first search, with the index", lambda: registry.search("first"), records=record_count)
        patient_ids = sorted(set(registry.crosswalk()["patient_id"]))
        sample = random.Random(1).sample(patient_ids, min(options.patients, len(patient_ids)))
        goldens = {patient_id: registry.patient_page(patient_id)["golden"] for patient_id in sample}

        def is_found(query: tuple[str, str]) -> bool:
            patient_id, text = query
            return any(hit["patient_id"] == patient_id for hit in registry.search(text, limit=RESULT_LIMIT))

        for timer in iterate_runs(record_count):
            for name, build_text in QUERIES.items():
                queries = [(key, text) for key, golden in goldens.items() if (text := build_text(golden).strip())]
                timer.measure_calls(name, is_found, queries)


if __name__ == "__main__":
    main()
