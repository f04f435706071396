"""The content of a summary, before it is laid out as text or HTML."""

from collections import Counter
from typing import Any

from samepatient import _native

QUALITY_HEADINGS = ["Column", "Read as", "Missing", "Invalid", "Placeholder", "Over-shared"]
EVIDENCE_HEADINGS = ["Field", "Left", "Right", "Finding", "Bits"]
SOURCE_HEADINGS = ["Source", "Names", "Dates"]
_COUNT_KEYS = ("missing", "invalid", "placeholder", "over_shared")
_KEY_FIELDS = ("id", "source", "updated_at", "must_link", "previous_ids")
_MAX_UNREAD_SHOWN = 12
_MAX_SOURCES_SHOWN = 20
_DATE_ORDERS = {"mdy": "month first", "dmy": "day first", None: "mixed: both are compared"}
_SOURCE_LABELS = {"": "(unnamed)", "*": "(any)"}


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def get_headline_counts(summary: dict[str, Any]) -> list[tuple[str, int]]:
    tables = summary["tables"]
    if summary["is_link"]:
        counts = [("Left rows", tables[0]["rows"]), ("Right rows", tables[1]["rows"]), ("Links", summary["duplicates"])]
    else:
        counts = [("Rows", summary["rows"]), ("Patients", summary["patients"]), ("Duplicates", summary["duplicates"])]
    changes = Counter(summary["id_changes"])
    optional = [
        ("Decisions applied", summary["decisions"]),
        ("must_link conflicts", summary["must_link_conflicts"]),
        ("Ids merged", changes["merged"]),
        ("Ids split", changes["split"]),
        ("New ids", changes["new"]),
    ]
    return [*counts, ("Reviews waiting", summary["reviews"]), *(item for item in optional if item[1])]


def get_quality_rows(summary: dict[str, Any]) -> list[list[str]]:
    """For each column that is evidence, its field and its counts of unusable cells."""
    return [
        [line["column"], line["field"], *(f"{line[key]:,}" if line[key] else "-" for key in _COUNT_KEYS)]
        for line in summary["quality"]
    ]


def get_remarks(summary: dict[str, Any], *, with_column_names: bool = True) -> list[str]:
    """How the rest of each table was read."""
    lines = []
    for table in summary["tables"]:
        suffix = "" if table["name"] is None else f" in the {table['name']} table"
        keys = [
            f"{it['column']} as {it['field']}" if with_column_names else it["field"]
            for it in table["columns"]
            if it["field"] in _KEY_FIELDS
        ]
        unread = table["unread"]
        if unread and not with_column_names:
            unread = [format_count(len(unread), "column")]
        elif len(unread) > _MAX_UNREAD_SHOWN:
            unread = [*unread[:_MAX_UNREAD_SHOWN], f"and {len(unread) - _MAX_UNREAD_SHOWN} more"]
        for label, items in (("Also read", keys), ("Not read", unread), ("Left out", table["left_out"])):
            if items:
                lines.append(f"{label}{suffix}: {', '.join(items)}")
    return lines


def format_interval(value: float, interval: tuple[float, float]) -> str:
    return f"{value:.4f} ({interval[0]:.4f} to {interval[1]:.4f})"


def format_grade(match: dict[str, Any]) -> str:
    method = "" if match["method"] == "score" else f", by {match['method']}"
    return f"{match['grade']}: score {match['score']:.4f}, {match['weight']:.1f} bits{method}"


def get_evidence_rows(match: dict[str, Any]) -> list[list[str]]:
    return [
        [_native.field_label(line["field"]), line["left"], line["right"], line["level"], f"{line['bits']:+.1f}"]
        for line in match["evidence"]
    ]


def get_warnings(summary: dict[str, Any]) -> list[str]:
    """What the run learned that a reader must know."""
    lines = [f"A safe model was used: {summary['fallback']}"] if summary["fallback"] else []
    if days := ", ".join(f"{month:02}-{day:02}" for month, day in summary["estimated_days"]):
        lines.append(f"Birth dates on {days} (month-day) are common, so they count as estimated years.")
    if shared := [
        f"{it['field']} on {format_count(it['over_shared'], 'row')}" for it in summary["quality"] if it["over_shared"]
    ]:
        lines.append(f"Values that many different people hold count as placeholders: {', '.join(shared)}.")
    return lines


def get_source_rows(summary: dict[str, Any]) -> list[list[str]]:
    """Each source's name order and date order, where the data showed one."""
    dates = {source: _DATE_ORDERS[order] for table in summary["tables"] for source, order in _get_date_orders(table)}
    names = {layout["source"]: _describe_layout(layout) for layout in summary["name_layouts"]}
    sources = sorted(dates.keys() | names.keys())[:_MAX_SOURCES_SHOWN]
    return [[_SOURCE_LABELS.get(it, it), names.get(it, "as labelled"), dates.get(it, "-")] for it in sources]


def _get_date_orders(table: dict[str, Any]) -> list[tuple[str, str | None]]:
    return [(source or table["name"] or "", order) for source, order in table["date_orders"].items()]


def _describe_layout(layout: dict[str, Any]) -> str:
    if layout["swapped_columns"]:
        return "given and family columns swapped"
    return "family name first" if layout["name_order"] == "family_first" else "given name first"
