"""Made-up patients, and helpers that tests share."""

import csv
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import samepatient as sp

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "patients.csv"

FIELDS = ["id", "given", "family", "birth_date", "sex", "street", "postal_code", "phone", "ssn"]
ROWS = [
    ["001", "Katherine", "Nguyen", "1984-03-21", "F", "418 Larkspur Ave", "02143", "6175550142", "021547788"],
    ["002", "Katherine", "Nguyen", "1984-03-21", "F", "418 Larkspur Avenue", "02143", "", "021547788"],
    ["003", "Christopher", "Null", "1971-07-30", "M", "9 Quarry Rd", "01852", "9785550117", "034219911"],
    ["004", "Chris", "Null", "1971-07-30", "M", "9 Quarry Road", "01852", "9785550117", "034219911"],
    ["005", "José", "Muñoz", "1958-11-17", "M", "77 Alder St", "02118", "6175550163", ""],
    ["006", "Jose", "Munoz", "1958-11-17", "M", "77 Alder St", "02118", "6175550163", ""],
    ["007", "Jayden", "Okafor", "2015-05-19", "M", "230 Birchwood Ln", "02458", "8575550178", ""],
    ["008", "Kayden", "Okafor", "2015-05-19", "M", "230 Birchwood Ln", "02458", "8575550178", ""],
    ["009", "Margaret", "Lindqvist", "1949-01-26", "F", "5 Harbor Ct", "01970", "9785550129", "018663420"],
    ["010", "Margaret", "Lindquist", "1949-01-26", "F", "5 Harbor Ct", "01970", "9785550129", "018663420"],
    ["011", "Baby Girl", "Thibodeaux", "2024-09-14", "F", "61 Orchard Dr", "01604", "5085550191", ""],
    ["012", "Amelia", "Thibodeaux", "2024-09-14", "F", "61 Orchard Dr", "01604", "5085550191", ""],
    ["013", "Priya", "Raghavan", "1992-12-23", "F", "1400 Summit Way", "01002", "4135550156", "027781265"],
    ["014", "Walter", "Szymanski", "1963-06-15", "M", "32 Foundry St", "01040", "4135550134", ""],
]
CLINIC = [dict(zip(FIELDS, row, strict=True)) for row in ROWS]
DUPLICATES = [[0, 1], [2, 3], [4, 5], [8, 9]]
NEWBORN = ("011", "012")


def write_csv(path, records, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]), **dialect)
        writer.writeheader()
        writer.writerows(records)
    return path


def run_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def get_column(frame, name):
    """One column of any kind of table, as a list."""
    if isinstance(frame, list):
        return [row[name] for row in frame]
    cells = frame[name]
    return cells.to_pylist() if hasattr(cells, "to_pylist") else list(cells)


def find_duplicates(frame, name="patient_id"):
    """The positions of the rows of each patient who has several."""
    rows = {}
    for row, patient in enumerate(get_column(frame, name)):
        rows.setdefault(patient, []).append(row)
    return [group for group in rows.values() if len(group) > 1]


def get_pair_set(frame):
    return {frozenset(pair) for pair in zip(get_column(frame, "left"), get_column(frame, "right"), strict=True)}


def find_sample_values(text):
    """The sample's names, numbers and addresses that `text` contains."""
    private = ("given", "family", "birth_date", "street", "phone", "ssn")
    return {row[field] for row in CLINIC for field in private if row[field] and row[field].lower() in text.lower()}


@contextmanager
def expect_error(kind, match=None):
    with pytest.raises(sp.Error, match=match) as caught:
        yield caught
    assert caught.value.kind == kind
    assert not find_sample_values(str(caught.value))
