"""Evaluations and estimates for a terminal."""

from collections.abc import Iterable, Mapping
from typing import Any

from samepatient.results.display.content import format_interval
from samepatient.results.display.text import align_columns

_STAGES = {"links": "Links", "with_review": "Links and reviews", "after_review": "After a perfect review"}


def format_evaluation(figures: Mapping[str, Any]) -> str:
    def format_accuracy(stage: str) -> list[str]:
        found = figures[stage]
        shares = [f"{found[name]:.4f}" for name in ("precision", "recall", "f1")]
        return [_STAGES[stage], *shares, f"{found['false_links']:,}", f"{found['missed']:,}"]

    rules = [[rule["name"], rule["action"], f"{rule['pairs']:,}", f"{rule['wrong']:,}"] for rule in figures["rules"]]
    lines = [
        f"Reviews: {figures['reviews']:,} ({figures['reviews_per_100_rows']:.2f} for every 100 rows).",
        f"Blocking found {figures['blocking_recall']:.2%} of the true pairs.",
    ]
    if figures["precision_interval"]:
        precision, recall = (
            format_interval(figures["links"][it], figures[f"{it}_interval"]) for it in ("precision", "recall")
        )
        lines.append(f"Weighted from a sample, with 95% intervals: precision {precision}, recall {recall}.")
    if chosen := figures["chosen_thresholds"]:
        lines.append(
            f"Chosen thresholds: link from {chosen['certain']:.1f} bits, review from {chosen['possible']:.1f}."
        )
    parts = [
        f"{figures['rows']:,} rows, {figures['true_pairs']:,} true pairs, model {figures['model']}.",
        align_columns(
            [["", "Precision", "Recall", "F1", "False pairs", "Missed"], *map(format_accuracy, _STAGES)], words=1
        ),
        align_columns([["Rule", "Action", "Pairs", "Wrong"], *rules], words=2) if rules else "",
        "\n".join(lines),
        "\n".join(f"Below the bar: {shortfall}." for shortfall in figures["shortfalls"]),
    ]
    return "\n\n".join(filter(None, parts))


def format_estimate(figures: Mapping[str, Any]) -> str:
    rates = ("u", "fuzzy_u", "m", "model_u", "proposed_u")
    rows = [[it["field"], f"{it['values']:,}", *(format_rate(it[name]) for name in rates)] for it in figures["fields"]]
    notes: dict[str, list[str]] = {}
    for field in figures["fields"]:
        if field["note"]:
            notes.setdefault(field["note"], []).append(field["field"])
    parts = [
        align_columns([["Field", "Values", "u", "Fuzzy u", "Model's m", "Model's u", "Proposed u"], *rows], words=1),
        "\n".join(align_columns([[f"{', '.join(fields)}: {note}."]], words=1) for note, fields in notes.items()),
        "\n".join(format_collision(rule["name"], rule["collision"]) for rule in figures["rules"]),
    ]
    return "\n\n".join(filter(None, parts))


def format_population(figures: Iterable[Mapping[str, Any]]) -> str:
    rows = [
        [
            it["field"],
            it["kind"].replace("_", " "),
            it["source"],
            *map(format_rate, (it["u"], it["conservative_u"], it["lower_bound"], it["coverage"])),
        ]
        for it in figures
    ]
    return align_columns([["Field", "Kind", "Source", "u", "CMS u", "Lower bound", "Coverage"], *rows], words=3)


def format_collision(name: str, found: Mapping[str, Any]) -> str:
    outcome = "meets" if found["meets_bar"] else "does not meet"
    empirical, conservative = format_rate(found["probability"]), format_rate(found["conservative_probability"])
    return align_columns(
        [[f"{name}: collision probability {empirical}; by conservative u {conservative}, which {outcome} 2e-12."]],
        words=1,
    )


def format_quality_estimate(estimate: Mapping[str, Any]) -> str:
    rows = [
        [f"Estimated {it}", format_interval(estimate[it], estimate[f"{it}_interval"])] for it in ("precision", "recall")
    ]
    return "\n".join([align_columns(rows, words=1), *estimate["limitations"]])


def format_rate(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}" if value >= 0.01 or value == 0 else f"{value:.3e}"
