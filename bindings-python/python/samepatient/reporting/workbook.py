"""The review workbook: each doubtful pair side by side, with a column for a person's decision."""

from pathlib import Path
from typing import Any, NamedTuple

from samepatient import _native, io
from samepatient.errors import Error
from samepatient.io import excel
from samepatient.io.output import replace_atomically
from samepatient.io.side import Sides
from samepatient.results import labels
from samepatient.tables import wrap_table
from samepatient.tables.column import to_indices
from samepatient.tables.table import Table

_LEADING_FIELDS = ("given", "family", "full_name", "birth_date", "sex", "middle", "suffix")
_CHOICES = [labels.SAME, labels.DIFFERENT, "unsure"]
_HINT = "same: one patient.\ndifferent: two patients, never to be joined.\nIf in doubt, leave it: nothing is joined."


class Pairs(NamedTuple):
    """The rows of a workbook."""

    left: memoryview
    right: memoryview
    decisions: list[str | None]
    reasons: list[str | None]
    scores: list[float | None]
    notes: list[str | None]


class Workbook(NamedTuple):
    """A workbook's columns, and for each compared field the rows where its two values differ."""

    columns: dict[str, list[Any]]
    differs: list[list[bool]]


def build_review(sides: Sides, review: _native.Links, decided: labels.Labels) -> Workbook:
    """The open pairs and then the earlier decisions, so that the newest file always holds them all."""
    empty, decided_count = [None] * len(review.left), len(decided.pairs)
    pairs = Pairs(
        to_indices([*review.left, *(left for left, _, _ in decided.pairs)]),
        to_indices([*review.right, *(right for _, right, _ in decided.pairs)]),
        [*empty, *(labels.SAME if same else labels.DIFFERENT for _, _, same in decided.pairs)],
        [*review.reason.tolist(), *["decided earlier"] * decided_count],
        [*(round(score, 4) for score in review.score), *[None] * decided_count],
        [*empty, *decided.notes],
    )
    return _build_workbook(sides, pairs)


def build_sample(sides: Sides, sample: list[dict[str, Any]]) -> Workbook:
    """The pairs of a stratified sample, with the columns from which `evaluate` weights them."""
    left, right = (to_indices(pair[end] for pair in sample) for end in ("left", "right"))
    scores = [round(pair["score"], 4) for pair in sample]
    pairs = Pairs(left, right, [None] * len(sample), ["sampled"] * len(sample), scores, [None] * len(sample))
    workbook = _build_workbook(sides, pairs)
    workbook.columns.update({name: [pair[name] for pair in sample] for name in labels.STRATUM_COLUMNS})
    return workbook


def write_workbook(path: Path, workbook: Workbook) -> None:
    """``.xlsx`` gets colours and a drop-down list."""
    io.check_writable(path)
    check_replaceable(path)
    table = Table(list(workbook.columns), list(workbook.columns.values()))
    if path.suffix.lower() != ".xlsx":
        io.write(table, path)
        return
    with replace_atomically(path) as temporary_path:
        excel.write_table(wrap_table(table), temporary_path, excel.ReviewStyle(workbook.differs, _CHOICES, _HINT))


def check_replaceable(path: Path) -> None:
    """Refuse to write over a workbook that someone has filled in."""
    if not path.is_file() or not path.stat().st_size:
        return
    advice = "Choose another name, or delete the file."
    try:
        has_decisions = bool(labels.parse_decisions(labels.read_file(path)))
    except Error:
        raise Error("usage", f"Cannot write {path}. It may hold decisions, which would be lost. {advice}") from None
    if has_decisions:
        raise Error("usage", f"Cannot write {path}. It holds decisions, which would be lost. {advice}")


def _build_workbook(sides: Sides, pairs: Pairs) -> Workbook:
    columns: dict[str, list[Any]] = {"decision": pairs.decisions, "reason": pairs.reasons, "score": pairs.scores}
    differs = []
    fields = [field for field in sides.fields if field not in ("id", "source")]
    for field in [*(it for it in _LEADING_FIELDS if it in fields), *(it for it in fields if it not in _LEADING_FIELDS)]:
        left, right = (_native.Text(sides.get_cells(field, rows)) for rows in (pairs.left, pairs.right))
        columns[f"{field} (left)"], columns[f"{field} (right)"], flags = _native.format_review_columns(
            field, left, right
        )
        differs.append(flags)
    return Workbook({**columns, "note": pairs.notes, **_build_key_columns(sides, pairs)}, differs)


def _build_key_columns(sides: Sides, pairs: Pairs) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for end, rows in (("left", pairs.left), ("right", pairs.right)):
        keys = sides.get_keys(rows)
        columns[end] = [key.id for key in keys]
        if "source" in sides.fields:
            columns[f"{end}_source"] = [key.source for key in keys]
        if any(key.digest for key in keys):
            columns[f"{end}_digest"] = [key.digest for key in keys]
    return columns
