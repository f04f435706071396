"""Accuracy with no settings on frozen files from `bench/make_population.py --rows 2000 --seed 12`."""

from pathlib import Path

import pandas as pd
import pytest

import samepatient as sp

POPULATIONS = sorted(Path(__file__).with_name("frozen_populations").glob("*.csv.gz"))


def read_population(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("path", POPULATIONS, ids=lambda path: path.name.split(".")[0])
def test_a_population_is_matched_safely(path):
    table = read_population(path).drop(columns="household")
    result = sp.dedupe(table, extra=[column for column in table if column.startswith("extra_")])
    evaluation = sp.evaluate(result, "person")
    assert evaluation.precision >= 0.998
    assert evaluation.f1 >= 0.975


def test_the_summary_states_the_learned_name_order_and_an_option_overrides_it():
    table = read_population(next(path for path in POPULATIONS if path.name.startswith("hungary")))
    assert [layout["name_order"] for layout in sp.dedupe(table).summary["name_layouts"]] == ["family_first"]
    overridden = sp.dedupe(table, name_order="given_first")
    assert [layout["name_order"] for layout in overridden.summary["name_layouts"]] == ["given_first"]
    # The conflicts do not depend on the order, so a wrong one costs reviews rather than false links.
    assert sp.evaluate(overridden, "person").precision >= 0.99
