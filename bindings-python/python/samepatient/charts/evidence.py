"""Charts of what evidence is worth."""

from collections.abc import Collection
from itertools import accumulate

from samepatient import _native
from samepatient._native import Model
from samepatient.charts.style import AGAINST, INK, LINK, MUTED, Chart, create_chart, label_rows, show_message
from samepatient.results.display import content
from samepatient.results.match import Match
from samepatient.results.run import Run


def waterfall(match: Match) -> Chart:
    """How one pair's weight builds up, field by field, from `samepatient.compare` or `Result.explain`."""
    lines = match.evidence
    bits = [line.bits for line in lines]
    starts = list(accumulate(bits, initial=0.0))
    chart, axes = create_chart(
        f"Evidence for one pair ({content.format_grade(match.to_dict())})", 1.2 + 0.32 * (len(lines) + 1)
    )
    colours = [LINK if step >= 0 else AGAINST for step in bits]
    axes.barh(range(len(lines) + 1), [*bits, match.weight], 0.62, [*starts[:-1], 0], color=[*colours, INK])
    for row, (start, step) in enumerate(zip(starts, bits, strict=False)):
        axes.plot([start + step] * 2, [row, row + 1], color=MUTED, linewidth=0.8, zorder=0.9)
    for row, (start, step) in enumerate([*zip(starts, bits, strict=False), (0, match.weight)]):
        end = (max(start, start + step), row)
        axes.annotate(f"{step:+.1f}", end, (4, 0), textcoords="offset points", va="center", fontsize=9, color=INK)
    label_rows(axes, [*(f"{_native.field_label(line.field)}: {line.level}" for line in lines), "total"])
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.set_xlabel("Weight in bits: each one doubles the odds of one patient")
    return chart


def model_weights(model: Model | Run, fields: Collection[str] | None = None) -> Chart:
    """What each level of each field adds, before a value's own frequency adjusts it.

    Args:
        model: A model, or a result for its model.
        fields: The fields to show. By default those that training saw, or all of an untrained model's.
    """
    model = model.model if isinstance(model, Run) else model
    if fields is None and model.training:
        seen = model.training["fields"]
        fields = [it["field"] for it in seen if any(level["pairs"] for level in it["levels"])] or None
    levels = [level for level in model.weights if fields is None or level[0] in fields]
    chart, axes = create_chart("What each finding is worth", 1.2 + 0.19 * max(len(levels), 4))
    if not levels:
        show_message(axes, "The model compares none of these fields.")
        return chart
    bits = [weight for _, _, weight in levels]
    bars = axes.barh(range(len(levels)), bits, 0.7, color=[LINK if weight >= 0 else AGAINST for weight in bits])
    axes.bar_label(bars, [f"{weight:+.1f}" for weight in bits], padding=3, fontsize=8, color=INK)
    label_rows(axes, [f"{_native.field_label(field)}: {label}" for field, label, _ in levels])
    axes.tick_params(axis="y", labelsize=8)
    for row in range(1, len(levels)):
        if levels[row][0] != levels[row - 1][0]:
            axes.axhline(row - 0.5, color="#D0D5DA", linewidth=0.8)
    axes.axvline(0, color=MUTED, linewidth=0.8)
    axes.margins(x=0.08)
    axes.set_xlabel("Bits for two people (left) or for one patient (right)")
    return chart
