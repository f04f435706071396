import itertools
import json
from pathlib import Path

import pandas as pd
import pytest

import samepatient as sp

# bench/make_households.py 4000 --seed 2027. It stays as it is when the generator changes.
FROZEN = Path(__file__).with_name("frozen_households.csv")


@pytest.fixture(scope="module")
def households():
    return pd.read_csv(FROZEN, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def result(households):
    """A preset's result, which has errors of every kind to count."""
    return sp.dedupe(households, model=sp.Model.preset("tiered"))


def find_pairs_with_equal_key(values):
    groups = pd.Series(list(values)).groupby(list(values)).groups.values()
    return {pair for rows in groups for pair in itertools.combinations(rows, 2)}


def test_accuracy_has_not_regressed(command):
    bars = ["--min-precision", 0.999, "--min-f1", 0.975]
    code, figures = command("evaluate", FROZEN, "--truth", "person", *bars, "--json")
    assert (code, figures["shortfalls"]) == (0, [])
    assert figures["reviews_per_100_rows"] <= 2
    assert figures["after_review"]["f1"] >= 0.995
    assert [rule["name"] for rule in figures["rules"] if rule["wrong"]] == []


def test_figures_equal_a_count_of_every_pair(households, result):
    true, linked = find_pairs_with_equal_key(households.person), find_pairs_with_equal_key(result.records.patient_id)
    found = sp.evaluate(result, "person")
    assert found.links[3:] == (len(true & linked), len(linked - true), len(true - linked))
    assert min(found.links[3:]) > 0
    assert found.precision == len(true & linked) / len(linked)
    assert found.recall < found.with_review.recall <= 1
    assert found.after_review.precision > found.with_review.precision
    assert found.model == result.model.fingerprint


def test_blocking_recall_counts_the_pairs_that_share_a_key(households, result):
    records = households.drop(columns=["person", "household", "name_group"]).to_dict("records")
    keys = [set(sp.blocking_keys(record, model=result.model)) for record in records]
    true = find_pairs_with_equal_key(households.person)
    shared = sum(bool(keys[a] & keys[b]) for a, b in true)
    assert sp.evaluate(result, "person").blocking_recall == pytest.approx(shared / len(true), abs=0.002)


def test_every_form_of_the_truth_gives_the_same_figures(households, result):
    expected = sp.evaluate(result, "person").to_dict()
    shuffled = households.person.sample(frac=1, random_state=1)
    by_id = dict(zip(households.id, households.person, strict=True))
    for truth in (households.person, shuffled, households.person.astype(int).to_numpy(), by_id):
        assert sp.evaluate(result, truth).to_dict() == expected


def test_labelled_pairs_count_only_themselves(households, result):
    true, linked = find_pairs_with_equal_key(households.person), find_pairs_with_equal_key(result.records.patient_id)
    chosen = [*sorted(true & linked)[:3], *sorted(linked - true)[:1], *sorted(true - linked)[:2]]
    labels = [(households.id[a], households.id[b], (a, b) in true) for a, b in chosen]
    assert sp.evaluate(result, labels).links == (3 / 4, 3 / 5, 6 / 9, 3, 1, 2)


def test_a_link_counts_only_pairs_across_the_tables(households):
    linked = sp.link(households[:2000], households[2000:])
    across = [(a, b) for a, b in find_pairs_with_equal_key(households.person) if a < 2000 <= b]
    found = sp.evaluate(linked, "person")
    assert found.to_dict()["true_pairs"] == len(across)
    assert found.f1 > 0.95


def test_many_copies_of_one_record_are_counted_without_listing_their_pairs():
    record = {"given": "Odalys", "family": "Brennan", "birth_date": "1983-09-27", "ssn": "214-58-3307"}
    rows = [{**record, "person": row % 2, "phone": "617-402-7718" * (row < 10_000)} for row in range(20_000)]
    found = sp.evaluate(sp.dedupe(rows, model=sp.Model.default()), "person")
    assert found.links[3:] == (10_000 * 9_999, 10_000**2, 0)
    assert found.blocking_recall == 1


def test_chosen_thresholds_reach_the_precision_and_keep_to_the_budget(households):
    basic = sp.dedupe(households, model=sp.Model.preset("basic"))
    before = sp.evaluate(basic, "person", target_precision=0.995, review_budget=20)
    after = sp.evaluate(sp.dedupe(households, model=before.chosen_model), "person")
    assert before.precision < 0.995 <= after.precision
    assert after.reviews <= 20 < before.reviews


def test_the_command_saves_its_figures_and_fails_below_the_minimum(command, tmp_path):
    arguments = ["--model", "tiered", "--min-precision", 0.9999, "--out", "figures.json"]
    code, text = command("evaluate", FROZEN, "--truth", "person", *arguments)
    assert code == 1
    assert "Below the bar: precision" in text
    assert json.loads((tmp_path / "figures.json").read_text())["model"] == sp.Model.preset("tiered").fingerprint


def test_the_command_hides_the_truth_from_the_matcher(command, tmp_path):
    (tmp_path / "two.csv").write_text("first_name,last_name,patient_id\nAnn,Lee,1\nBo,Kim,1\n")
    code, figures = command("evaluate", "two.csv", "--truth", "patient_id", "--json")
    assert (code, figures["links"]["missed"]) == (0, 1)


@pytest.mark.parametrize(
    ("truth", "goals", "kind"),
    [
        ("nobody", {}, "missing_column"),
        ([1, 2], {}, "invalid_input"),
        (None, {}, "invalid_input"),
        ("person", {"min_precision": 99.9}, "invalid_input"),
    ],
)
def test_a_wrong_argument_is_refused(result, truth, goals, kind):
    with pytest.raises(sp.Error) as refusal:
        sp.evaluate(result, truth, **goals)
    assert refusal.value.kind == kind
