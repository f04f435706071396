"""Scored pairs, cluster metrics, the quality estimate and samples."""

from collections import Counter
from itertools import combinations
from pathlib import Path

import pytest

import samepatient as sp

EXAMPLE = Path(__file__).parents[1] / "examples" / "patients.csv"
ADA = {"given": "Ada", "family": "Okafor", "birth_date": "1984-03-21", "street": "418 Larkspur Ave"}


@pytest.fixture(scope="module")
def result():
    return sp.dedupe(list(sp.read(EXAMPLE)))


def test_two_rows_that_each_match_two_rows_give_four_pairs():
    linked = sp.link([ADA, ADA], [ADA, {**ADA, "street": "418 Larkspur Avenue Apt 2"}])
    assert len(linked.links) == 3
    assert sorted((pair["left"], pair["right"]) for pair in linked.get_pairs()) == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_a_pairs_columns_are_its_evidence(result):
    pairs = result.get_pairs(0.2)
    assert min(pair["score"] for pair in pairs) >= 0.2
    assert len(result.get_pairs(0.99)) < len(pairs)
    for pair in pairs:
        assert sum(value for name, value in pair.items() if name.endswith("_bits")) == pytest.approx(pair["weight"])
    evidence = result.explain(pairs[0]["left"], pairs[0]["right"]).evidence
    assert [pairs[0][f"{line.field}_level"] for line in evidence] == [line.level for line in evidence]


def count_components(nodes, edges):
    component = {node: {node} for node in nodes}
    for left, right in edges:
        merged = component[left] | component[right]
        component.update(dict.fromkeys(merged, merged))
    return len(set(map(frozenset, component.values())))


def test_cluster_metrics_equal_brute_force(result):
    certain = [pair for pair in result.get_pairs() if pair["linked"] and pair["grade"] == "certain"]
    all_edges = {frozenset((pair["left"], pair["right"])) for pair in [*certain, *result.links]}
    metrics = result.get_cluster_metrics()
    assert len(metrics) == result.summary["patients"]
    weights = [it["weakest_link_weight"] for it in metrics if it["size"] > 1]
    assert weights == sorted(weights) == [it["weakest_link_weight"] for it in metrics[: len(weights)]]
    for patient in metrics[: len(weights)]:
        nodes = [row["record_id"] for row in result.records if row["patient_id"] == patient["patient_id"]]
        edges = all_edges.intersection(map(frozenset, combinations(nodes, 2)))
        assert patient["size"] == len(nodes)
        assert patient["density"] == pytest.approx(len(edges) / len(list(combinations(nodes, 2))))
        assert patient["bridges"] == sum(count_components(nodes, edges - {edge}) > 1 for edge in edges)
    assert max(it["distinct_given"] for it in metrics) > 1


def test_the_quality_estimate_is_close_to_the_truth(result):
    estimate, truth = result.estimate_quality(), sp.evaluate(result, "true_person")
    for name in ("precision", "recall"):
        low, high = estimate[f"{name}_interval"]
        assert low <= estimate[name] <= high
        assert estimate[name] == pytest.approx(getattr(truth, name), abs=0.03)
    assert any("blocking" in line for line in estimate["limitations"])


def test_a_table_without_pairs_has_an_estimate_and_an_empty_sample():
    alone = sp.dedupe([ADA])
    assert (alone.estimate_quality()["precision"], alone.sample_pairs(20)) == (1, [])


def label_sample(result, sample):
    people = {row["record_id"]: row["true_person"] for row in result.records}
    return [{**pair, "decision": people[pair["left"]] == people[pair["right"]]} for pair in sample]


def test_a_labelled_sample_estimates_the_whole_table(result, tmp_path):
    sample = result.sample_pairs(120, tmp_path / "sample.xlsx")
    assert len({(pair["left"], pair["right"]) for pair in sample}) == len(sp.read(tmp_path / "sample.xlsx")) == 120
    assert sample == result.sample_pairs(120) != result.sample_pairs(120, seed=1)
    sp.write(label_sample(result, sample), tmp_path / "filled.csv")
    weighted, truth = sp.evaluate(result, tmp_path / "filled.csv"), sp.evaluate(result, "true_person")
    assert weighted.links.true_links + weighted.links.false_links == truth.links.true_links + truth.links.false_links
    assert weighted.precision_interval[0] <= truth.precision <= weighted.precision_interval[1]
    assert weighted.recall == pytest.approx(truth.recall, abs=0.04)


def test_a_sample_of_every_pair_is_exact(result):
    weighted = sp.evaluate(result, label_sample(result, result.sample_pairs(10**6)))
    assert weighted.links[3:5] == sp.evaluate(result, "true_person").links[3:5]
    assert weighted.precision_interval == (weighted.precision, weighted.precision)


def test_a_stratum_without_labels_is_refused(result):
    sample = label_sample(result, result.sample_pairs(60))
    [(largest, _)] = Counter(pair["stratum"] for pair in sample).most_common(1)
    with pytest.raises(sp.Error) as error:
        sp.evaluate(result, [pair for pair in sample if pair["stratum"] != largest])
    assert error.value.kind == "too_little_data"


def test_values_that_became_column_names_stay_out_of_the_summary_and_report(tmp_path):
    keyed = sp.dedupe([{**ADA, "ward": "B", key: "x"} for key in ("617-402-7718", "Whitlock", "ada@example.org")])
    rows = ["Ada,Okafor,1984-03-21,Boston,Whitlock", "Ben,Rourke,1961-07-22,Salem,Pruitt"]
    (tmp_path / "fused.csv").write_text("given,family,dob,city,kin" + "\n".join([rows[0], rows[1], rows[1]]))
    keyed.write_report(tmp_path / "report.html")
    shown = str(keyed) + str(sp.dedupe(tmp_path / "fused.csv").summary) + (tmp_path / "report.html").read_text()
    assert "ward" in str(keyed)
    assert [value for value in ("617-402", "Whitlock", "ada@", "Okafor", "kinAda", "1984-03") if value in shown] == []
