"""What Python adds to the roster. Its results are tested by the shared fixtures."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import samepatient as sp
from samples import ROOT

RECORDS = [
    {"id": 17, "source": "clinic", "First Name": "Cathy", "surname": "Nguyen", "DOB": "1984-03-11", "ssn": "214583307"},
    {"id": 17, "source": "lab", "First Name": "Omar", "surname": "Haddad", "DOB": "1971-09-30", "ssn": None},
]
KATHY = {"given": "Kathy", "family": "Nguyen", "birth_date": "03/11/1984"}


@pytest.mark.parametrize("kind", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_any_table_makes_a_roster(kind):
    (match,) = sp.Roster(kind(RECORDS)).check(KATHY).matches
    assert (match.id, match.source, match.shown["name"]) == ("17", "clinic", "Cathy Nguyen")
    assert sum(line.bits for line in match.evidence) == pytest.approx(match.weight)


def test_a_record_is_named_by_source_and_id():
    roster = sp.Roster(RECORDS)
    assert roster.check(KATHY, exclude=("clinic", 17)).status == "none"
    assert roster.check(KATHY, exclude=("lab", 17)).status == "matches"
    roster.remove(17, "clinic")
    assert (len(roster), roster.check(KATHY).status) == (1, "none")


def test_the_patients_of_dedupe_are_listed_once_each(clinic):
    records = sp.dedupe(clinic).records
    roster = sp.Roster(records)
    for record in records:
        patients = [match.patient_id for match in roster.check(record).matches]
        assert patients.count(record["patient_id"]) == 1


def test_a_pickle_keeps_identifiers_and_columns():
    roster = pickle.loads(pickle.dumps(sp.Roster([{"A": "214583307"}], columns={"ssn": "A"})))
    assert roster.check({"A": "214-58-3307"}).status == "matches"


def test_snapshots_are_opened_or_refused_by_kind():
    snapshot = (ROOT / "fixtures" / "roster-v1.bin").read_bytes()
    assert sp.Roster.from_bytes(snapshot).check(KATHY).matches[0].id == "1"
    for wrong, kind in [(snapshot[:-9], "damaged"), (b"", "damaged"), ("roster.bin", "invalid_input")]:
        with pytest.raises(sp.Error) as caught:
            sp.Roster.from_bytes(wrong)
        assert caught.value.kind == kind


def test_threads_may_change_and_check_one_roster():
    roster = sp.Roster(RECORDS[:1])

    def add_check_and_remove(number):
        roster.add({"id": f"v{number}", "given": "Omar", "family": "Haddad"})
        found = roster.check(KATHY).matches[0].id
        roster.remove(f"v{number}")
        return found

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(add_check_and_remove, range(400))) == {"17"}
    assert len(roster) == 1


def test_no_repr_shows_a_value():
    roster = sp.Roster(RECORDS)
    assert "nguyen" not in repr((roster, roster.check(KATHY))).lower()
