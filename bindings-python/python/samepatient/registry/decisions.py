"""Reads a reviewer's answers from the queue's table or file."""

import os
from typing import Any

from samepatient import io, tables
from samepatient.errors import Error
from samepatient.io.options import find_column
from samepatient.registry.arguments import parse_integer
from samepatient.results import labels


def read_decisions(source: Any) -> list[dict[str, Any]]:
    """The rows that hold a decision, as the core takes them."""
    is_path = isinstance(source, str | os.PathLike)
    table = tables.wrap_table(io.read(source, expect=("entry", "decision", "revision")) if is_path else source)
    if not table.row_count:
        return []
    entries, words = (table.get_text(find_column(table, name)).tolist() for name in ("entry", "decision"))
    revisions = (
        table.get_text(table.names.index("revision")).tolist()
        if "revision" in table.names
        else [None] * table.row_count
    )
    decisions = []
    for row, (entry, word, revision) in enumerate(zip(entries, words, revisions, strict=True)):
        same = labels.parse_decision((word or "").strip(), row)
        if same is None:
            continue
        try:
            seen = parse_integer(revision, "revision") if revision else None
            decisions.append({"entry": parse_integer(entry, "entry"), "same": same, "revision": seen})
        except Error as error:
            raise Error(error.kind, f"In pair {row + 1}, {error.message}", error.field, row) from None
    return decisions
