import json
from pathlib import Path

import pandas as pd
import pytest

import samepatient as sp

EXAMPLE = Path(__file__).parent.parent / "examples" / "patients.csv"


@pytest.mark.parametrize(
    ("field", "published", "within"),
    [
        ("family", 6.779e-4, 1e-4),
        ("family_fuzzy", 8.325e-4, 1e-4),
        ("given", 1.793e-3, 3e-4),
        ("given_fuzzy", 2.257e-3, 3e-4),
        # These were published from other years' tables.
        ("birth_year", 0.01178, 0.02),
        ("birth_date", 3.226e-5, 0.02),
        ("postal_code", 9.698e-5, 0.02),
        ("state", 0.04455, 0.02),
    ],
)
def test_national_figures_agree_with_the_published_ones(field, published, within):
    assert sp.national_figures()[field].u == pytest.approx(published, rel=within)


def test_figures_follow_from_a_populations_own_tables():
    figures = sp.population_figures(
        [
            {"of": "given", "source": "ours", "counts": {"ANN": 2, "AMY": 1, "BO": 1}, "population": 8},
            {"of": "age", "source": "ours", "counts": {0: 2, 1: 2}},
            {"of": "household_size", "source": "ours", "counts": {1: 2, 2: 1}},
            {"of": "issued_ids", "source": "ours", "counts": {"health_card": 500}},
        ]
    )
    assert figures["given"] == ("given", 2 / 12, "frequency", "ours", 2 / 56, 0.5, 0.02)
    assert figures["middle_initial"][1:3] == (6 / 12, "proxy")
    assert figures["birth_date_within_a_day"].u == pytest.approx(1 / 365.25)
    assert figures["street"][1:3] == (2 / 12, "floor")
    assert sp.collision_probability(["given", "health_card"], figures).probability == pytest.approx(1 / 3000)


def test_the_collision_threshold_is_inclusive():
    assert sp.collision_probability([1e-5, 2e-7]).meets_bar
    assert not sp.collision_probability({"a": 1e-5, "b": 2.001e-7}).meets_bar


def test_part_of_a_value_never_gets_the_whole_values_u():
    assert sp.collision_probability(["ssn_last4"]).probability == pytest.approx(1 / 9999, rel=1e-5)
    with pytest.raises(sp.Error, match="Choose from"):
        sp.collision_probability(["SSN last 4"])


def test_an_estimate_is_the_u_of_the_normalized_values():
    frame = pd.read_csv(EXAMPLE, dtype=str, keep_default_na=False)
    names = pd.Series([sp.normalize({"family": name}).get("family") for name in frame.last_name])
    found = sp.estimate(frame)
    assert found.fields["family"].u == sp.u_probability(names.value_counts()).unbiased
    family = next(it for it in json.loads(found.model.to_json())["comparisons"] if it["field"] == "family")
    assert family["levels"][0]["u"] == pytest.approx(found.fields["family"].proposed_u)


def test_the_command_prints_no_value_and_writes_a_usable_model(command, tmp_path):
    code, text = command("estimate", EXAMPLE, "--rule", "given,family", "--out", "model.json")
    assert code == 0
    assert "given,family: collision probability" in text
    frame = pd.read_csv(EXAMPLE, dtype=str)
    assert not {name.upper() for name in frame.last_name} & set(text.upper().split())
    assert sp.Model.from_json((tmp_path / "model.json").read_text()) != sp.Model.default()


def test_the_command_reads_a_table_of_counts(command, tmp_path):
    (tmp_path / "names.csv").write_text("name,count\nSMITH,3\nSMYTH,1\nNULL,2\n")
    assert command("estimate", "--counts", "names.csv", "--fuzzy", "--json")[1]["unbiased"] == 14 / 30
    assert "Census 2020 surnames" in command("estimate")[1]


def test_a_rule_is_judged_by_conservative_u():
    rule = sp.collision_probability(["given", "family", "birth_date", "postal_code"])
    assert rule.probability < 2e-12
    assert (rule.conservative_probability, rule.meets_bar) == (pytest.approx(3e-12, rel=1e-9, abs=0), False)
    assert sp.collision_probability(["given", "birth_date", "mbi"]).meets_bar
    assert not sp.collision_probability({"given": 1e-3, "family": 1e-4, "birth_date": 1e-5}).meets_bar


def test_a_street_does_not_count_its_postal_code_twice():
    rule = sp.collision_probability(["street", "postal_code"])
    assert rule.probability == pytest.approx(sp.national_figures()["street"].u, rel=1e-4, abs=0)
