"""Charts draw the result's own figures, and the report holds no patient's value."""

import base64
import re

import pytest

import samepatient as sp
from samples import CLINIC, EXAMPLE, expect_error, find_sample_values


@pytest.fixture(scope="module")
def result():
    return sp.dedupe(EXAMPLE)


def get_bars(chart):
    return list(chart.axes[0].containers[0])


def get_texts(chart):
    return [text.get_text() for text in chart.axes[0].texts]


def test_the_waterfall_steps_add_up_to_the_weight():
    match = sp.compare(CLINIC[6], CLINIC[7])
    *steps, total = get_bars(sp.charts.waterfall(match))
    assert [step.get_width() for step in steps] == pytest.approx([line.bits for line in match.evidence])
    assert steps[-1].get_x() + steps[-1].get_width() == pytest.approx(total.get_width()) == match.weight


def test_model_weights_are_those_of_the_model():
    agree, disagree = get_bars(sp.charts.model_weights(sp.Model.preset("basic"), ["family"]))
    assert (agree.get_width(), disagree.get_width()) == pytest.approx((6.49, -3.31), abs=0.005)


def test_the_histogram_has_every_pair_and_three_bands(result):
    chart = sp.charts.score_histogram(result)
    assert [bar.get_height() for bar in get_bars(chart)] == [bin["pairs"] for bin in result.summary["histogram"]]
    assert get_texts(chart) == ["apart", "review", "link"]


def test_a_higher_threshold_trades_recall_for_precision(result):
    precision, recall = (list(line.get_ydata()) for line in sp.charts.precision_recall(result).axes[0].lines)
    assert recall == sorted(recall)
    assert recall[-1] == 1
    assert precision[-1] < precision[0] == pytest.approx(1)


def test_with_the_truth_the_curves_are_measured(result):
    chart = sp.charts.precision_recall(result, "true_person")
    curve = [cut for cut in sp.evaluate(result, "true_person").curve if cut["pairs"]]
    assert list(chart.axes[0].lines[1].get_ydata()) == [cut["recall"] for cut in curve]
    assert "measured" in chart.get_suptitle()


def test_the_blocking_passes_add_up_to_the_candidates(result):
    assert (
        sum(bar.get_width() for bar in get_bars(sp.charts.blocking_passes(result))) == result.summary["candidate_pairs"]
    )


def test_the_link_graph_shows_ids_only_when_asked():
    result = sp.dedupe(CLINIC)
    patient = result.records[0]["patient_id"]
    assert get_texts(sp.charts.link_graph(result, patient))[1:] == ["record 1", "record 2"]
    assert get_texts(sp.charts.link_graph(result, patient, show_ids=True))[1:] == ["001", "002"]
    with expect_error("not_found"):
        sp.charts.link_graph(result, "nobody")


def test_the_report_is_one_offline_page_with_six_charts_and_no_values(tmp_path):
    odd = "<script>$x^$</script>"
    records = [{**record, "id": f"chart-{record['id']}", odd: record["family"]} for record in CLINIC]
    sp.dedupe(records, extra=[odd]).write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    image = re.compile(r'src="data:image/svg\+xml;base64,([^"]+)"')
    drawings = [base64.b64decode(data).decode() for data in image.findall(page)]
    page = image.sub("", page)
    assert len(drawings) == 6
    assert not re.search(r"<script|src=|href=|url\(|@import", page)
    # matplotlib writes each drawn text into a comment.
    words = page + " ".join(re.findall(r"<!--(.*?)-->", "".join(drawings)))
    assert "birth date" in words
    assert "chart-0" not in words
    assert not find_sample_values(words)


@pytest.mark.parametrize("records", [[], CLINIC[:1]])
def test_a_run_without_pairs_has_a_report(records, tmp_path):
    sp.dedupe(records).write_report(tmp_path / "report.html")
    assert f"in {len(records)} row" in (tmp_path / "report.html").read_text(encoding="utf-8")
