"""Known groups, lasting ids, several sources and thresholds."""

import json

import pytest

import samepatient as sp
from samepatient.cli import main

ADA = {"given": "Ada", "family": "Okafor", "birth_date": "1984-03-21", "street": "418 Larkspur Ave", "sex": "F"}
BEN = {"given": "Ben", "family": "Rourke", "birth_date": "1961-07-22", "street": "9 Quarry Rd", "sex": "M"}
CORA = {"given": "Cora", "family": "Lindqvist", "birth_date": "1999-11-25", "street": "77 Elm St", "sex": "F"}


def get_ids(result):
    return [row["patient_id"] for row in result.records]


def get_partition(result):
    ids = get_ids(result)
    return [ids.index(it) for it in ids]


def test_a_must_link_group_is_scored_as_one_patient():
    halves = [
        {"given": "Ada", "family": "Okafor", "birth_date": "1984-03-21", "member": "M1"},
        {"given": "Ada", "family": "Okafor", "phone": "617-402-7718", "member": "M1"},
    ]
    other = {"given": "Ada", "family": "Okafor", "birth_date": "1984-03-21", "phone": "617-402-7718"}
    result = sp.dedupe([*halves, other, {**BEN, "member": "M2"}], must_link="member")
    assert get_partition(result) == [0, 0, 0, 3]
    assert "must_link" in [link["method"] for link in result.links]
    assert result.explain(0, 1).method == "must_link"
    assert result.must_link_conflicts == []


def test_identical_sparse_rows_follow_their_own_groups():
    rows = [{"given": "John", "family": "Smith", "member": member} for member in ("a", "b", "a", "b", None)]
    assert get_partition(sp.dedupe(rows, must_link="member")) == [0, 1, 0, 1, 4]


@pytest.mark.parametrize("value", ["", None, "NULL", "N/A", "unknown", "0", "-1", "999999999", "1.23457E+15"])
def test_a_placeholder_is_no_group(value):
    result = sp.dedupe([{**row, "member": value} for row in (ADA, BEN, CORA)], must_link="member")
    assert get_partition(result) == [0, 1, 2]


def test_zero_is_a_group_when_its_rows_could_be_one_person():
    rows = [{**ADA, "member": 0}, {"given": "Ada", "member": 0}, {**BEN, "member": 1}]
    assert get_partition(sp.dedupe(rows, must_link="member")) == [0, 0, 2]


def test_groups_with_a_conflict_stay_joined_and_are_listed():
    rows = [{**BEN, "suffix": "Jr"}, {**BEN, "suffix": "Sr"}, ADA, CORA]
    result = sp.dedupe([{**row, "patient": index // 2 + 1} for index, row in enumerate(rows)], must_link="patient")
    assert get_partition(result) == [0, 0, 2, 2]
    assert sorted(sorted((it["left"], it["right"])) for it in result.must_link_conflicts) == [[0, 1], [2, 3]]
    assert "must_link conflicts" in str(result)


def test_a_must_link_column_that_is_named_like_an_id_may_repeat():
    rows = [{**ADA, "id": 5}, {**ADA, "id": 5}, {**BEN, "id": 6}]
    assert get_partition(sp.dedupe(rows, must_link="id")) == [0, 0, 2]
    with pytest.raises(sp.Error) as error:
        sp.dedupe(rows[1:], must_link="member")
    assert error.value.kind == "missing_column"


def test_a_rerun_keeps_ids_and_replaces_their_column():
    first = sp.dedupe([ADA, BEN])
    second = sp.dedupe([CORA, ADA, *first.records], previous_ids="patient_id")
    ids = get_ids(second)
    assert ids[1:] == [get_ids(first)[0], *get_ids(first)]
    assert second.id_changes == [{"change": "new", "previous_id": None, "patient_id": ids[0], "rows": 1}]
    assert sorted(row["patient_id"] for row in second.patients) == sorted(set(ids))
    assert sp.dedupe(second.records, previous_ids="patient_id").id_changes == []


def test_an_id_follows_the_majority_of_its_rows():
    rows = [
        {**row, "old": old} for row, old in [(ADA, "A"), (ADA, "B"), (ADA, "B"), (BEN, "C"), (BEN, "C"), (CORA, "C")]
    ]
    result = sp.dedupe(rows, previous_ids="old")
    ids = get_ids(result)
    assert ids[:5] == ["B", "B", "B", "C", "C"]
    assert [tuple(change.values()) for change in result.id_changes] == [
        ("merged", "A", "B", 1),
        ("split", "C", ids[5], 1),
    ]


def test_a_retired_id_is_not_reused():
    rows = [{**ADA, "id": 1}, {**BEN, "id": 2}]
    merged = sp.dedupe(sp.dedupe(rows).records, previous_ids="patient_id", decisions=[(1, 2, True)])
    split = sp.dedupe(merged.records, previous_ids="patient_id")
    [retired] = [change["previous_id"] for change in merged.id_changes]
    assert len(set(get_ids(split))) == 2
    assert retired not in get_ids(split)


def test_several_tables_equal_their_concatenation():
    clinic = [{**ADA, "id": 1}, {**BEN, "id": 2}]
    lab = [{"record_id": 1, "FN": "Ben", "surname": "Rourke", "dob": "07/22/1961", "address": "9 Quarry Road"}]
    result = sp.dedupe({"clinic": clinic, "lab": lab}, columns={"given": "FN"})
    stacked = sp.dedupe([*({**row, "source": "clinic"} for row in clinic), {**BEN, "id": 1, "source": "lab"}])
    assert [row["patient_id"] for table in result.records.values() for row in table] == get_ids(stacked)
    assert list(result.records["lab"][0]) == [*lab[0], "patient_id"]
    [link] = result.links
    assert {(link["left_source"], link["left"]), (link["right_source"], link["right"])} == {("clinic", 2), ("lab", 1)}
    assert result.explain(("clinic", 2), ("lab", 1)).grade == "certain"
    assert len(result.patients) == 2
    by_source = {"lab": {"given": "FN"}}
    apart = sp.dedupe({"clinic": clinic, "lab": lab}, columns=by_source, decisions=[(("clinic", 2), ("lab", 1), False)])
    assert apart.links == []


def test_thresholds_replace_the_models():
    rows = [ADA, {**ADA, "street": None, "given": "Adaa"}]
    score = sp.dedupe(rows).explain(0, 1).score
    strict = sp.dedupe(rows, thresholds={"link": 1, "review": score / 2})
    assert (len(strict.links), len(strict.review)) == (0, 1)
    assert json.loads(strict.model.to_json())["thresholds"]["certain"] == 1
    assert sp.dedupe(rows, thresholds=(1, 1)).review == []


@pytest.mark.parametrize("thresholds", [{"link": 0.5, "review": 0.9}, {"link": 95}, {"lnk": 0.9}, "0.9"])
def test_invalid_thresholds_are_refused(thresholds):
    with pytest.raises(sp.Error) as error:
        sp.dedupe([ADA], thresholds=thresholds)
    assert (error.value.kind, error.value.field) == ("invalid_input", "thresholds")


def test_the_command_stacks_files_and_keeps_their_ids(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sp.write([{**ADA, "id": 1, "note": "x"}, {**BEN, "id": 2}], "clinic.csv")
    sp.write([{**BEN, "id": 1}], "lab.csv")
    sp.write([{**CORA, "id": 1}], "new.csv")
    assert main(["dedupe", "clinic.csv", "lab.csv", "--out", "first.csv", "--thresholds", "link=0.9,review=0.2"]) == 0
    first = sp.read("first.csv")
    assert first["source"] == ["clinic", "clinic", "lab"]
    outputs = [
        "--out",
        "second.csv",
        "--id-changes",
        "changes.csv",
        "--pairs",
        "pairs.csv",
        "--cluster-metrics",
        "m.csv",
    ]
    capsys.readouterr()
    assert (
        main(
            ["dedupe", "first.csv", "new.csv", "--previous-ids", "patient_id", "--estimate-quality", "--json", *outputs]
        )
        == 0
    )
    assert json.loads(capsys.readouterr().out)["quality_estimate"]["linked_pairs"] == 1
    second = sp.read("second.csv")
    assert (second.names, second["source"][3], second["patient_id"][:3]) == (first.names, "new", first["patient_id"])
    assert sp.read("changes.csv")["change"] == ["new"]
    assert (len(sp.read("pairs.csv")), len(sp.read("m.csv"))) == (1, 3)
