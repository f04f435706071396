"""Charts of a whole run."""

from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from samepatient.charts.style import AGAINST, INK, LINK, MUTED, REVIEW, Chart, create_chart, label_rows, show_message
from samepatient.results.evaluation import evaluate
from samepatient.results.run import Run

_NO_PAIRS = "No two rows were alike enough to score."
_INTEGER_FORMAT = "{x:,.0f}"


def score_histogram(result: Run) -> Chart:
    """The weights of the pairs that were scored, over the three bands: apart, review and link."""
    chart, axes = create_chart(_describe_scored_pairs(result), 3.6)
    bins = result.summary["histogram"]
    if not any(bin["pairs"] for bin in bins):
        show_message(axes, _NO_PAIRS)
        return chart
    axes.bar([bin["bits"] for bin in bins], [bin["pairs"] for bin in bins], 0.9, align="edge", color=INK, log=True)
    _shade_bands(axes, result)
    axes.set_ylim(0.6, 2 * max(10, *(bin["pairs"] for bin in bins)))
    axes.yaxis.set_major_formatter(StrMethodFormatter(_INTEGER_FORMAT))
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.set_ylabel("Pairs (log scale)")
    axes.set_xlabel("Weight in bits (the outermost bars hold everything beyond them)")
    return chart


def precision_recall(result: Run, truth: Any = None) -> Chart:
    """Precision and recall if every scored pair from some weight up were linked.

    Args:
        result: What `samepatient.dedupe` or `samepatient.link` gave.
        truth: A truth column or labelled pairs, as `samepatient.evaluate` takes them. Without it, the curves are
            the model's own estimate.
    """
    basis = "estimated over the scored pairs" if truth is None else "measured against the truth"
    chart, axes = create_chart(f"Precision and recall by threshold, {basis}", 3.6)
    if truth is None:
        points = _estimate_curve(result.summary["histogram"])
    else:
        points = [
            (point["bits"], point["precision"], point["recall"])
            for point in evaluate(result, truth).curve
            if point["pairs"]
        ]
    if not points:
        show_message(axes, _NO_PAIRS)
        return chart
    true_pairs = "scored true pairs" if truth is None else "true pairs"
    bits, precision, recall = zip(*points, strict=True)
    axes.plot(bits, precision, color=LINK, linewidth=2, label="Precision: links that are right")
    axes.plot(bits, recall, color=AGAINST, linewidth=2, linestyle="--", label=f"Recall: {true_pairs} that are linked")
    _shade_bands(axes, result)
    axes.set_ylim(0, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("Threshold in bits")
    chart.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=9)
    return chart


def blocking_passes(result: Run) -> Chart:
    """The pairs that each blocking pass found and no earlier pass did. Passes that found none are left out."""
    passes = [it for it in result.summary["passes"] if it["pairs"]]
    chart, axes = create_chart("New pairs from each blocking pass", 1.2 + 0.24 * max(len(passes), 4))
    if not passes:
        show_message(axes, _NO_PAIRS)
        return chart
    bars = axes.barh(range(len(passes)), [it["pairs"] for it in passes], 0.7, color=LINK)
    axes.bar_label(bars, [f"{it['pairs']:,}" for it in passes], padding=3, fontsize=9, color=INK)
    label_rows(axes, [it["name"] for it in passes])
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter(_INTEGER_FORMAT))
    axes.margins(x=0.14)
    axes.set_xlabel("Pairs")
    return chart


def _describe_scored_pairs(result: Run) -> str:
    scored_count = sum(bin["pairs"] for bin in result.summary["histogram"])
    return f"Weights of the {scored_count:,} scored pairs, of {result.summary['candidate_pairs']:,} candidates"


def _estimate_curve(histogram: list[dict[str, float]]) -> list[tuple[float, float, float]]:
    """Each threshold with its precision and recall, if scores are true probabilities."""
    bins = histogram[::-1]
    pairs = accumulate(bin["pairs"] for bin in bins)
    true = list(accumulate(bin["expected_matches"] for bin in bins))
    return [(bin["bits"], t / n, t / true[-1]) for bin, n, t in zip(bins, pairs, true, strict=True) if t]


def _shade_bands(axes: Axes, result: Run) -> None:
    """Shade the three bands, over the range that holds them and every pair."""
    possible, _, certain = result.summary["cuts_in_bits"]
    filled = [bin["bits"] for bin in result.summary["histogram"] if bin["pairs"]]
    lowest, highest = min([possible - 4, *filled]) - 1, max([certain + 4, *filled]) + 2
    bands = [
        ("apart", lowest, possible, MUTED),
        ("review", possible, certain, REVIEW),
        ("link", certain, highest, LINK),
    ]
    for name, start, end, colour in bands:
        axes.axvspan(start, end, color=colour, alpha=0.28 if colour == REVIEW else 0.12, linewidth=0, zorder=0)
        axes.text(
            (start + end) / 2, 1.02, name, ha="center", fontsize=9, color=INK, transform=axes.get_xaxis_transform()
        )
    axes.set_xlim(lowest, highest)
