"""Summaries for a terminal."""

import textwrap
from collections.abc import Sequence
from typing import Any

from samepatient import _native
from samepatient.results.display import content


def format_summary(figures: dict[str, Any]) -> str:
    headline = align_columns([[label, f"{count:,}"] for label, count in content.get_headline_counts(figures)], words=1)
    quality = align_columns([content.QUALITY_HEADINGS, *content.get_quality_rows(figures)], words=2)
    source_rows = content.get_source_rows(figures)
    sources = align_columns([content.SOURCE_HEADINGS, *source_rows], words=3) if source_rows else ""
    remarks = map(_escape_controls, [*content.get_warnings(figures), *content.get_remarks(figures)])
    return "\n\n".join(filter(None, [headline, quality, sources, "\n".join(remarks)]))


def format_match(found: dict[str, Any]) -> str:
    evidence = align_columns([content.EVIDENCE_HEADINGS, *content.get_evidence_rows(found)], words=4)
    return f"{content.format_grade(found)}\n{found['reason']}\n\n{evidence}"


def format_training(report: dict[str, Any]) -> str:
    """What training learned, for the first level of each field."""
    learned = [field for field in report["fields"] if field["learned"]]
    rows = [
        [
            _native.field_label(field["field"]),
            level["level"],
            f"{level['m']:.3f}",
            f"{level['u']:.2g}",
            f"{level['bits']:+.1f}",
        ]
        for field in learned
        for level in field["levels"][:1]
    ]
    notes: dict[str, list[str]] = {}
    for field in report["fields"]:
        if not field["learned"]:
            notes.setdefault(field["note"], []).append(_native.field_label(field["field"]))
    parts = [
        f"Learned from {content.format_count(report['pairs'], 'pair')}, {report['labels']:,} of them labelled.",
        align_columns([["Field", "Best level", "m", "u", "Bits"], *rows], words=2) if rows else "",
        "\n".join(textwrap.fill(f"{note.capitalize()}: {', '.join(fields)}.", 100) for note, fields in notes.items()),
    ]
    return "\n\n".join(filter(None, parts))


def align_columns(rows: Sequence[Sequence[str]], words: int) -> str:
    """Rows as columns: the first `words` of them flush left, and the numbers after them flush right."""
    rows = [[_escape_controls(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            (str.ljust if index < words else str.rjust)(cell, widths[index]) for index, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )


def _escape_controls(text: str) -> str:
    """A column's name must not inject terminal control sequences."""
    return "".join(character if character.isprintable() else " " for character in text)
