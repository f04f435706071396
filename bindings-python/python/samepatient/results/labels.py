"""Reviewers' decisions on pairs, from a review workbook, a table or tuples, as rows of the tables being matched."""

import os
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from samepatient import io, tables
from samepatient.errors import Error
from samepatient.io.side import End, Key, Sides
from samepatient.tables import Input
from samepatient.tables.table import Table

SAME, DIFFERENT = "same", "different"
STRATUM_COLUMNS = ("stratum", "stratum_pairs", "total_pairs")
_DECISION_COLUMNS = ("decision", "same", "same_person", "label", "match", "is_match")
_DECISIONS: dict[str, bool | None] = {
    **dict.fromkeys((SAME, "same person", "same patient", "yes", "y", "true", "1", "match", "link"), True),
    **dict.fromkeys((DIFFERENT, "not the same", "not same", "no", "n", "false", "0", "no match", "apart"), False),
    **dict.fromkeys(("", "unsure", "skip", "?"), None),
}


Stratum: TypeAlias = tuple[str, int, int]
"""A sampled pair's stratum, its number of pairs, and the number in all strata."""


class Decision(NamedTuple):
    """One decision. In a link, `left` is in the first table and `right` in the second."""

    left: Key
    right: Key
    same: bool
    note: str
    stratum: Stratum | None = None


class Labels(NamedTuple):
    """Decisions as rows, counted through the run's tables in turn, with their notes and the files they came from."""

    pairs: list[tuple[int, int, bool]]
    notes: list[str]
    origins: list[Path]
    strata: list[Stratum | None]


def load_labels(pairs: Any, sides: Sides) -> Labels:
    """Read decisions and find their records. Of two decisions on one pair, the one in a later file applies."""
    latest: dict[frozenset[int], tuple[int, int, Decision]] = {}
    inputs = _open_tables(pairs, sides)
    for table in inputs:
        decisions = parse_decisions(table)
        rows = [_find_pair(decision, number, sides) for number, decision in enumerate(decisions, start=1)]
        in_table: dict[frozenset[int], bool] = {}
        for decision, (left, right) in zip(decisions, rows, strict=True):
            if left is None or right is None or left == right:
                continue
            pair = frozenset((left, right))
            if in_table.setdefault(pair, decision.same) != decision.same:
                raise Error("conflict", f"The records at rows {left} and {right} are marked both same and different.")
            latest[pair] = left, right, decision
        _check_found(sum(None in pair for pair in rows), len(decisions))
    return Labels(
        [(left, right, decision.same) for left, right, decision in latest.values()],
        [decision.note for *_, decision in latest.values()],
        [origin for table in inputs for origin in table.origins],
        [decision.stratum for *_, decision in latest.values()],
    )


def read_file(path: io.FilePath) -> Input:
    """A file of pairs."""
    return tables.wrap_table(io.read(path, expect=("left", "right", *_DECISION_COLUMNS)))


def parse_decisions(table: Input) -> list[Decision]:
    """The rows of a table of pairs that hold a decision."""
    if not table.row_count:
        return []
    names = [re.sub(r"\W+", "_", name.strip().lower()) for name in table.names]

    def get_cells(*choices: str) -> list[str] | None:
        name = next((name for name in choices if name in names), None)
        return None if name is None else [(cell or "").strip() for cell in table.get_text(names.index(name)).tolist()]

    def get_keys(end: str) -> list[Key] | None:
        ids, absent = get_cells(end, f"{end}_id"), [None] * table.row_count
        sources, digests = get_cells(f"{end}_source") or absent, get_cells(f"{end}_digest") or absent
        return None if ids is None else list(map(Key, ids, sources, digests))

    lefts, rights, words = get_keys("left"), get_keys("right"), get_cells(*_DECISION_COLUMNS)
    if not (lefts and rights and words):
        raise Error("missing_column", "A table of pairs needs the columns left, right and decision.")
    decisions = [parse_decision(word, row) for row, word in enumerate(words)]
    stratum_columns = [cells for name in STRATUM_COLUMNS if (cells := get_cells(name))]
    is_sample = len(stratum_columns) == len(STRATUM_COLUMNS)
    strata = list(map(_parse_stratum, *stratum_columns)) if is_sample else [None] * table.row_count
    rows = zip(lefts, rights, decisions, get_cells("note") or [""] * table.row_count, strata, strict=True)
    return [Decision(left, right, same, note, stratum) for left, right, same, note, stratum in rows if same is not None]


def _parse_stratum(name: str, *counts: str) -> Stratum:
    digits = [count.removesuffix(".0").replace(",", "") for count in counts]
    if not all(count.isdecimal() and len(count) < 19 for count in digits):
        raise Error(
            "invalid_input", "stratum_pairs and total_pairs must be the sample's own integers.", "stratum_pairs"
        )
    return name, int(digits[0]), int(digits[1])


def _open_tables(pairs: Any, sides: Sides) -> list[Input]:
    if pairs is None:
        return []
    if isinstance(pairs, str | os.PathLike):
        return [read_file(pairs)]
    if isinstance(pairs, list | tuple) and pairs:
        if all(isinstance(item, str | os.PathLike) for item in pairs):
            return [read_file(path) for path in pairs]
        if all(isinstance(item, tuple | list) and len(item) == 3 for item in pairs):
            return [tables.wrap_table(_build_table(pairs, sides))]
    return [tables.wrap_table(pairs)]


def _build_table(pairs: Sequence[Sequence[Any]], sides: Sides) -> Table:
    names, columns = ["decision"], [[pair[2] for pair in pairs]]
    ends: tuple[End, End] = ("left", "right")
    for index, end in enumerate(ends):
        keys = [sides.parse_key(pair[index], end) for pair in pairs]
        names += [end, f"{end}_source"]
        columns += [[key.id for key in keys], [key.source for key in keys]]
    return Table(names, columns)


def parse_decision(word: str, row: int) -> bool | None:
    """Whether a reviewer's word means one patient, or `None` if it decides nothing."""
    try:
        return _DECISIONS[word.lower().rstrip(".").removesuffix(".0")]
    except KeyError:
        message = (
            f'The decision of pair {row + 1} is not understood. Write "{SAME}" or "{DIFFERENT}", or leave it empty.'
        )
        raise Error("invalid_input", message, "decision", row) from None


def _find_pair(decision: Decision, number: int, sides: Sides) -> tuple[int | None, int | None]:
    left, right = sides.find_rows(decision.left, "left"), sides.find_rows(decision.right, "right")
    if len(left) > 1 or len(right) > 1:
        advice = "Add the columns left_source and right_source, or give each row its own id."
        raise Error("duplicate_id", f"Decided pair {number} names an id that several rows have. {advice}")
    return left[0] if left else None, right[0] if right else None


def _check_found(missing_count: int, decided_count: int) -> None:
    if missing_count and missing_count == decided_count:
        message = "No decided pair names two records of this table. left and right must hold values of its id column."
        raise Error("not_found", message)
    if missing_count:
        message = f"{missing_count:,} of {decided_count:,} decided pairs name a missing record, and were left out."
        warnings.warn(message, stacklevel=4)
