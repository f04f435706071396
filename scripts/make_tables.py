#!/usr/bin/env python3
"""Rebuilds the tables that the core embeds (core/data) from the public reference tables.

    scripts/make_tables.py REFERENCE_DIRECTORY

core/data/README.md says which files the directory must hold and where they come from.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "core" / "data"
GIVEN_NAMES = 10_000
FAMILY_NAMES = 4_000


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_table(name: str, lines: Iterable[str]) -> None:
    (DATA / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def format_thousands(count: str) -> str:
    """Two significant figures are within 0.07 bits, and keep the table small."""
    return f"{float(f'{int(count) / 1000:.2g}'):g}"


def group_by_frequency(rows: list[dict[str, str]]) -> list[str]:
    groups = defaultdict(list)
    for row in rows:
        groups[format_thousands(row["count"])].append(row["name"])
    return [" ".join([count, *sorted(names)]) for count, names in groups.items()]


def write_names(reference: Path) -> None:
    nicknames = defaultdict(set)
    for row in read_rows(reference / "nicknames.csv"):
        name, nickname = ("".join(filter(str.isalpha, row[key].upper())) for key in ("name", "nickname"))
        if name != nickname:
            nicknames[name].add(nickname)
    write_table("nicknames.txt", (" ".join([name, *sorted(nicknames[name])]) for name in sorted(nicknames)))

    related = set(nicknames).union(*nicknames.values())
    census = read_rows(reference / "first_names_2020.csv")
    given = [row for rank, row in enumerate(census) if rank < GIVEN_NAMES or row["name"] in related]
    lines = group_by_frequency(given)
    write_table("given_names.txt", lines)
    male_tenths = {row["name"]: min(9, int(float(row["pctmale"]) / 10)) for row in given}
    write_table("given_sexes.txt", ("".join(str(male_tenths[name]) for name in line.split()[1:]) for line in lines))
    write_table("family_names.txt", group_by_frequency(read_rows(reference / "surnames_2020.csv")[:FAMILY_NAMES]))


def write_abbreviations(reference: Path) -> None:
    for name in ("street_suffixes", "directionals", "unit_designators", "states"):
        variants = defaultdict(set)
        for row in read_rows(reference / f"{name}.csv"):
            variants[row["standard"]].add(row["variant"].replace(" ", "_"))
        write_table(f"{name}.txt", (" ".join([key, *sorted(variants[key] - {key})]) for key in sorted(variants)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference", type=Path)
    directory = parser.parse_args().reference
    write_names(directory)
    write_abbreviations(directory)
