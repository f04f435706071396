"""Linking two tables without sharing names."""

import os
from dataclasses import dataclass
from typing import Any

from samepatient import _native, io
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateEpoch, DateOrder, NameOrder, build_read_options, open_table
from samepatient.io.side import Side
from samepatient.results.pairs import get_link_columns, take_cells
from samepatient.tables import Input
from samepatient.tables.column import to_indices


@dataclass(frozen=True, repr=False)
class TokenLinks:
    """The patients that two token tables share.

    Attributes:
        links: Enough linked pairs to span each patient: left, right, weight, score, grade and method.
        review: One pair of rows for each pair of patients in doubt, best first: the same columns, and the reason.
        summary: The row counts of the two tables, and the numbers of links and reviews.
    """

    links: Any
    review: Any
    summary: dict[str, int]

    def __repr__(self) -> str:
        return f"<TokenLinks: {self.summary['links']:,} links, {self.summary['reviews']:,} reviews>"


def tokenize(
    table: Any,
    secret: str | bytes,
    *,
    columns: ColumnMap | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> Any:
    """Replace each row by its id and a set of HMAC tokens. The result is still protected health information.

    Args:
        table: A table or a file's path, read as by `dedupe`. The result is of its kind.
        secret: At least 16 bytes, the same for both parties. Use 32 random bytes or more.
    """
    if not isinstance(secret, str | bytes):
        raise Error("invalid_input", "secret must be str or bytes.", "secret")
    side = Side(table, build_read_options(columns, None, date_order, name_order, date_epoch))
    tokens = _native.tokenize(side.columns, secret.encode() if isinstance(secret, str) else secret)
    rows = to_indices(range(side.table.row_count))
    # A row label may be a name or an MRN, so a table without ids gets row numbers.
    keys = {"id": rows if side.id_column is None else side.table.take(side.id_column, rows)}
    if side.source_column is not None:
        keys["source"] = side.table.take(side.source_column, rows)
    return side.table.build({**keys, **dict(zip(_native.TOKEN_COLUMNS, tokens, strict=True))})


def link_tokens(left: Any, right: Any) -> TokenLinks:
    """Link two tables that `tokenize` made with the same secret. The result's tables are of the left one's kind."""
    tables = [_open_tokens(left), _open_tokens(right)]
    links, review = _native.link_tokens(*map(_get_token_columns, tables))
    summary = {
        "left_rows": tables[0].row_count,
        "right_rows": tables[1].row_count,
        "links": len(links.left),
        "reviews": len(review.left),
    }
    return TokenLinks(
        _build_table(tables, links, with_reason=False), _build_table(tables, review, with_reason=True), summary
    )


def _open_tokens(table: Any) -> Input:
    return open_table(io.read(table, expect=_native.TOKEN_COLUMNS) if isinstance(table, str | os.PathLike) else table)


def _get_token_columns(table: Input) -> tuple[int, list[_native.Text | None]]:
    names = table.names
    return table.row_count, [table.get_text(names.index(it)) if it in names else None for it in _native.TOKEN_COLUMNS]


def _build_table(tables: list[Input], pairs: _native.Links, *, with_reason: bool) -> Any:
    host, ids, sources = tables[0], {}, {}
    right_rows = to_indices(row - host.row_count for row in pairs.right)
    for end, table, rows in (("left", host, pairs.left), ("right", tables[1], right_rows)):
        ids[end] = take_cells(table, table.names.index("id") if "id" in table.names else None, rows, host)
        if "source" in table.names:
            sources[f"{end}_source"] = take_cells(table, table.names.index("source"), rows, host)
    return host.build({**ids, **get_link_columns(pairs, with_reason=with_reason), **sources})
