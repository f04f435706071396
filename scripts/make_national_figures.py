#!/usr/bin/env python3
"""Rebuilds core/data/national_figures.json with the installed package's own calculator.

scripts/make_national_figures.py REFERENCE_DIRECTORY
"""

import json
import sys
from collections import Counter
from pathlib import Path

from make_tables import read, write

import samepatient as sp
from samepatient.api.estimate import Figure

# The name tables leave out rare names. These are the shares of people that they are published as covering.
FAMILY_COVERAGE, GIVEN_COVERAGE = 0.8787, 0.9378
OLDEST_AGE = 100
HOUSEHOLD_SHARES = {1: 0.29, 2: 0.35, 3: 0.15, 4: 0.12, 5: 0.06, 6: 0.02, 7: 0.01}

# As the cms-hte-patient-matching project published them. Postal place names split large cities, which understates u.
LANDLINE_SHARE, MEDICARE_ENROLMENT = 0.207, 67_994_979
CITY = Figure("city", 3.121e-3, "frequency", "cms-hte-patient-matching", 1.243e-3, 0.6310, 0.01)


def sum_counts(rows: list[dict[str, str]], count: str, *keys: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in rows:
        counts[" ".join(row[key] for key in keys)] += int(row[count])
    return counts


def build_tables(reference: Path) -> list[dict[str, object]]:
    family = sum_counts(read(reference / "surnames_2020.csv"), "count", "name")
    given = sum_counts(read(reference / "first_names_2020.csv"), "count", "name")
    by_age, zips = read(reference / "us_age_2022.csv"), read(reference / "zip_population.csv")
    states = sum_counts(read(reference / "state_population_2022.csv"), "population", "state")
    sexes = {sex: sum(int(row[sex]) for row in by_age) for sex in ("male", "female")}
    # The last row holds everyone of its age or older, who were not all born in one year.
    oldest = range(int(by_age[-1]["age"]), OLDEST_AGE + 1)
    ages = sum_counts(by_age[:-1], "total", "age")
    ages.update({str(age): int(by_age[-1]["total"]) // len(oldest) for age in oldest})
    people = states.total()
    mean_size = sum(size * share for size, share in HOUSEHOLD_SHARES.items())
    households = {size: round(people / mean_size * share) for size, share in HOUSEHOLD_SHARES.items()}
    phones = {"landline": round(people * LANDLINE_SHARE), "mobile": round(people * (1 - LANDLINE_SHARE))}

    def build_table(of: str, source: str, counts: object, population: float | None = None) -> dict[str, object]:
        return {"of": of, "source": source, "counts": counts, "population": population}

    return [
        build_table("family", "Census 2020 surnames", family, family.total() / FAMILY_COVERAGE),
        build_table("given", "Census 2020 first names", given, given.total() / GIVEN_COVERAGE),
        build_table("age", "Census 2022 ages", ages),
        build_table("sex", "Census 2022 ages", sexes),
        build_table("postal_code", "Census ZIP populations", sum_counts(zips, "population", "zip")),
        build_table("state", "Census 2022 states", states),
        build_table("household_size", "household sizes, assumed", households),
        build_table("phone_type", "20.7% with a landline; one mobile each, assumed", phones),
        build_table("issued_ids", "0001 to 9999", {"ssn_last4": 9999, "itin_last4": 9999}),
        build_table("issued_ids", "one for each resident, assumed", {"ssn": people}),
        build_table("issued_ids", "Medicare enrolment 2024", {"mbi": MEDICARE_ENROLMENT}),
        build_table("issued_ids", "a plan of a million members, assumed", {"member_id": 1_000_000}),
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    lines = []
    for figure in [*sp.population_figures(build_tables(Path(sys.argv[1]))).values(), CITY]:
        known = {key: value for key, value in figure._asdict().items() if value is not None}
        lines.append(json.dumps({key: float(f"{it:.6g}") if type(it) is float else it for key, it in known.items()}))
    write("national_figures.json", ["[", ",\n".join(lines), "]"])
