"""Records as the console shows them: identity fields only, identifiers masked, differences marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from samepatient._native import FIELDS, compare_fields, list_entries, mask
from samepatient.api.records import normalize
from samepatient.io.options import DateOrder
from samepatient.server.site import Json

# Each segment is some text, and whether it is marked as differing.
Segments = list[tuple[str, bool]]
Agreement = Literal["same", "differs", "unknown"]

_MAX_MARKED_CHARACTERS = 200
_MIN_SIMILARITY = 0.5
_FORMER_LABELS = {
    "name_entries": "Former names",
    "address_entries": "Former addresses",
    "telecom_entries": "Former contacts",
}


@dataclass(frozen=True)
class Line:
    """One line of a record. A field that no line names is never shown.

    Attributes:
        entries_field: If set, the line shows whole entries, so that one address's street never gets another's city.
        usage: Which of those entries.
    """

    label: str
    fields: tuple[str, ...]
    masked: bool = False
    entries_field: str | None = None
    usage: str = "current"

    def format(self, record: Json, *, reveal: bool = False) -> str:
        """The line's values as one text."""
        cells = {field: record[field] for field in (*self.fields, self.entries_field) if field and record.get(field)}
        if self.entries_field and cells:
            entries = (parts for usage, parts in list_entries(cells, self.entries_field) if usage == self.usage)
            separator = " " if self.entries_field == "name_entries" else ", "
            return "; ".join(separator.join(parts) for parts in entries if parts)
        hide = self.masked and not reveal
        return ", ".join(text for cell in cells.values() for text in _format_cell(cell, hide=hide))


def _build_lines() -> tuple[Line, ...]:
    """One line for each heading of the core's field table, then former entries, then the masked lines."""
    lines = []
    for heading in dict.fromkeys(heading for _, heading, _ in FIELDS if heading):
        fields = {name: is_masked for name, own_heading, is_masked in FIELDS if own_heading == heading}
        entries_field = "address_entries" if "street" in fields else None
        lines.append(Line(heading, tuple(fields), any(fields.values()), entries_field))
    lines += [Line(label, (), False, field, "former") for field, label in _FORMER_LABELS.items()]
    return tuple(sorted(lines, key=lambda line: line.masked))


LINES = _build_lines()
_BY_LABEL = {line.label: line for line in LINES}


@dataclass(frozen=True)
class Row:
    """One line of two records, side by side."""

    label: str
    left: Segments
    right: Segments
    agreement: Agreement


def _format_cell(cell: object, *, hide: bool) -> Iterator[str]:
    for value in cell if isinstance(cell, list) else [cell]:
        if isinstance(value, dict):
            yield f"{mask(value['value']) if hide else value['value']} ({value['system']})"
        else:
            yield mask(str(value)) if hide else str(value)


def format_line(record: Json, label: str, reveal: bool = False) -> str:
    """One line of a record, by its label."""
    return _BY_LABEL[label].format(record, reveal=reveal)


def format_name(record: Json) -> str:
    """A record's name in reading order."""
    parts = (next(_format_cell(record.get(field, ""), hide=False)) for field in ("given", "middle", "family", "suffix"))
    return " ".join(filter(None, parts)) or format_line(record, "Name") or "No name"


def format_record_id(key: Json, reveal: bool = False) -> str:
    """A source's id for a record. It is often the MRN, so it is masked like one."""
    if not key["id"]:
        return "(erased)"
    return str(key["id"]) if reveal else mask(key["id"])


def normalize_birth_date(record: Json, date_order: DateOrder | None) -> Json:
    """The record with its birth date in ISO form where that is sure, so that two sources' dates can be compared."""
    dates = normalize({"birth_date": record.get("birth_date")}, date_order=date_order).get("birth_date")
    return {**record, "birth_date": dates} if isinstance(dates, str) else record


def compare_lines(left: Json, right: Json, *, reveal: bool = False) -> list[Row]:
    """Every line that either record has."""
    rows = []
    for line in LINES:
        first, second = line.format(left, reveal=reveal), line.format(right, reveal=reveal)
        if not (first or second):
            continue
        agreement = compare_fields(left, right, line.fields)
        if agreement == "differs" and (reveal or not line.masked):
            rows.append(Row(line.label, *mark_differences(first, second), agreement))
        else:
            rows.append(Row(line.label, _to_segments(first), _to_segments(second), agreement))
    return rows


def _to_segments(text: str) -> Segments:
    return [(text, False)] if text else []


def mark_differences(left: str, right: str) -> tuple[Segments, Segments]:
    """Both texts with what differs marked: single characters in similar words, else whole words."""
    if max(len(left), len(right)) > _MAX_MARKED_CHARACTERS:
        return [(left, True)], [(right, True)]
    first: Segments = []
    second: Segments = []
    for left_run, right_run, differs in _diff_runs(re.findall(r"\w+|\W", left), re.findall(r"\w+|\W", right)):
        is_similar = (
            differs and SequenceMatcher(None, left_run.casefold(), right_run.casefold()).ratio() >= _MIN_SIMILARITY
        )
        for own, other, mark in (
            _diff_runs(list(left_run), list(right_run)) if is_similar else [(left_run, right_run, differs)]
        ):
            first += [(own, mark)] if own else []
            second += [(other, mark)] if other else []
    return first, second


def _diff_runs(left: list[str], right: list[str]) -> list[tuple[str, str, bool]]:
    matcher = SequenceMatcher(None, [part.casefold() for part in left], [part.casefold() for part in right], False)
    return [
        ("".join(left[start:end]), "".join(right[other_start:other_end]), change != "equal")
        for change, start, end, other_start, other_end in matcher.get_opcodes()
    ]
