"""Single records, models and errors."""

import copy
import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samepatient as sp
from samples import CLINIC, FIELDS, expect_error, find_sample_values


def test_a_match_explains_itself_without_showing_values():
    match = sp.compare(CLINIC[0], CLINIC[1])
    assert match.grade == "certain"
    assert sum(line.bits for line in match.evidence) == pytest.approx(match.weight)
    assert match.to_dict()["weight"] == match.weight
    assert "birth date" in str(match)
    assert not find_sample_values(f"{match!r} {match} {match.evidence} {match._repr_html_()} {match.to_dict()}")


def test_a_match_pickles_without_its_records():
    match = sp.compare(CLINIC[6], CLINIC[7])
    assert match.conflicts == ["twin_names"]
    assert pickle.loads(pickle.dumps(match)) == match
    assert b"Okafor" not in pickle.dumps(match)


def test_evidence_is_of_the_records_as_they_were_when_compared(clinic):
    match = sp.compare(clinic[0], clinic[1])
    clinic[1].clear()
    assert match == sp.compare(CLINIC[0], CLINIC[1])


def test_python_values_read_as_their_text():
    typed = {
        "First Name": "Katherine",
        "DOB": datetime.datetime(1984, 3, 21, 23, 30),
        "zip": 2143.0,
        "phone": (np.int64(6175550142), None, "617-555-0143"),
        "email": pd.NA,
        "ssn": float("nan"),
        "identifiers": [{"system": "payer", "value": 778812}],
    }
    text = {
        "given": "Katherine",
        "birth_date": "1984-03-21",
        "postal_code": "02143",
        "phone": ["6175550142", "6175550143"],
        "identifiers": "payer|778812",
    }
    assert sp.normalize(typed) == sp.normalize(text)
    assert sp.normalize(typed).keys() == text.keys()


def test_a_pandas_row_is_a_record_and_a_frame_is_not():
    frame = pd.DataFrame(CLINIC)
    assert sp.compare(frame.iloc[0], frame.iloc[1]) == sp.compare(CLINIC[0], CLINIC[1])
    with expect_error("invalid_input"):
        sp.compare(frame, frame)


def test_an_unknown_key_names_the_nearest_field():
    with expect_error("unknown_field", "family") as caught:
        sp.compare({"famly": "Nguyen"}, {})
    assert caught.value.field == "famly"


@pytest.mark.parametrize(("key", "secret"), [(None, "secret"), ("KEY", None), ("KEY", "")])
def test_hashing_needs_a_key_and_a_secret(key, secret):
    with expect_error("invalid_input"):
        sp.hash_key(key, secret)


def test_an_error_survives_pickling():
    error = pickle.loads(pickle.dumps(sp.Error("duplicate_id", "Twice.", "id", 3)))
    assert (error.kind, str(error), error.field, error.row) == ("duplicate_id", "Twice.", "id", 3)


@pytest.mark.parametrize("make", [sp.Model.default, lambda: sp.Model.preset("graded"), lambda: sp.train(CLINIC)])
def test_a_model_survives_json_pickling_and_copying(make):
    model = make()
    for again in (sp.Model.from_json(model.to_json()), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert {again} == {model}
        assert sp.compare(CLINIC[2], CLINIC[3], again) == sp.compare(CLINIC[2], CLINIC[3], model)
    assert pickle.loads(pickle.dumps(model)).training == model.training
    assert model != sp.Model.preset("basic")


def test_an_edited_model_is_checked():
    document = json.loads(sp.Model.default().to_json())
    document["comparisons"][0]["levels"][0]["m"] = 2
    with expect_error("invalid_model"):
        sp.Model.from_json(json.dumps(document))


SURROGATES = st.text(st.characters(categories=["Cs", "L"]), max_size=5)
SCALARS = st.none() | st.text() | SURROGATES | st.integers() | st.floats() | st.dates() | st.binary() | st.decimals()
RECORDS = st.dictionaries(st.sampled_from(FIELDS), SCALARS | st.lists(SCALARS, max_size=3))


@given(RECORDS, RECORDS)
def test_any_values_compare_the_same_in_either_order(left, right):
    forward, backward = sp.compare(left, right), sp.compare(right, left)
    assert (forward.weight, forward.grade) == (backward.weight, backward.grade)


def test_date_epoch_applies_to_single_records():
    record = {"given": "Ana", "family": "Ruiz", "birth_date": "1990-01-13"}
    sas_record = {**record, "birth_date": (datetime.date(1990, 1, 13) - datetime.date(1960, 1, 1)).days}
    for function in (sp.normalize, sp.match_key, sp.blocking_keys):
        assert function(sas_record, date_epoch="sas") == function(record)
    assert sp.compare(sas_record, record, date_epoch="sas") == sp.compare(record, record)


def test_name_order_applies_to_single_records():
    record = {"given": "Anna", "family": "Nagy", "birth_date": "1990-01-13"}
    family_first = {"full_name": "Nagy Anna", "birth_date": "1990-01-13"}
    for function in (sp.normalize, sp.match_key, sp.blocking_keys):
        assert function(family_first, name_order="family_first") == function(record)
    assert sp.compare(family_first, family_first, name_order="family_first") == sp.compare(record, record)
