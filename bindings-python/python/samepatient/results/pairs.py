"""Tables of pairs, with each row identified as the caller identifies it."""

from collections.abc import Mapping
from typing import Any

from samepatient import _native
from samepatient.io.side import Side, Sides
from samepatient.tables import Input
from samepatient.tables.column import to_indices


def get_link_columns(pairs: _native.Links, *, with_reason: bool) -> dict[str, Any]:
    columns = {"weight": pairs.weight, "score": pairs.score, "grade": pairs.grade, "method": pairs.method}
    return {**columns, "reason": pairs.reason} if with_reason else columns


def build_pair_table(sides: Sides, left: memoryview, right: memoryview, columns: Mapping[str, Any]) -> Any:
    """A table of the first input's kind: the two ids, then `columns`, then the two sources."""
    ids, sources = {}, {}
    for end, rows, index in (("left", left, 0), ("right", right, int(sides.is_link))):
        if sides.names is not None:
            ids[end], sources[f"{end}_source"] = (
                _gather_ids(sides, rows),
                _native.Text(sides.gather(rows, Side.get_sources)),
            )
            continue
        side = sides[index]
        own_rows = to_indices(row - sides.starts[index] for row in rows) if index else rows
        ids[end] = take_cells(side.table, side.id_column, own_rows, sides[0].table)
        if side.source_column is not None:
            sources[f"{end}_source"] = take_cells(side.table, side.source_column, own_rows, sides[0].table)
    return sides[0].table.build({**ids, **columns, **sources})


def take_values(table: Input, column: int | None, rows: memoryview) -> list[Any]:
    """Cells of a column, or row labels, as Python values."""
    cells = table.get_labels(rows) if column is None else table.take(column, rows)
    return cells if isinstance(cells, list) else list(cells.to_list() if hasattr(cells, "to_list") else cells.tolist())


def take_cells(table: Input, column: int | None, rows: memoryview, host: Input) -> Any:
    """Cells of a column, or row labels, in a form that the host's library takes."""
    cells = table.get_labels(rows) if column is None else table.take(column, rows)
    if type(table) is type(host) or isinstance(cells, _native.Text | memoryview):
        return cells
    return take_values(table, column, rows)


def _gather_ids(sides: Sides, rows: memoryview) -> Any:
    """Ids keep their type if it is the same in every table. Otherwise they become text."""
    ids = sides.gather(rows, lambda side, own: take_values(side.table, side.id_column, own))
    first_ids = (take_values(side.table, side.id_column, to_indices([0]))[0] for side in sides if side.table.row_count)
    return ids if len(set(map(type, first_ids))) == 1 else _native.Text(ids)
