"""Column representations, and conversions between them."""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import Any, TypeAlias

from samepatient._native import Text


class ArrowColumn:
    """A pyarrow column of any type, which preserves a Parquet file's types."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return len(self.cells)

    def tolist(self) -> list[Any]:
        try:
            return list(self.cells.to_pylist())
        except (OverflowError, ValueError):
            return list(map(_convert_arrow_scalar, self.cells))

    def get_text(self) -> Text:
        borrowed = Text.from_arrow(self.cells) if hasattr(self.cells, "__arrow_c_stream__") else None
        return Text(self.tolist()) if borrowed is None else borrowed

    def take(self, rows: memoryview) -> Column:
        # Older pyarrow has no `take` for views.
        is_view = str(self.cells.type) == "string_view"
        return self.get_text().take(rows) if is_view else ArrowColumn(self.cells.take(_to_arrow_indices(rows)))


Column: TypeAlias = "Text | memoryview | ArrowColumn | list[Any]"
"""Text, numbers (a memoryview of format ``d`` or ``q``), an Arrow column, or Python values."""


def to_list(column: Column) -> list[Any]:
    """A column as Python values."""
    return column if isinstance(column, list) else column.tolist()


def to_text(column: Column) -> Text:
    """A column as the text that the core reads."""
    if isinstance(column, ArrowColumn):
        return column.get_text()
    return column if isinstance(column, Text) else Text(column)


def get_string_cells(column: Column) -> Text | None:
    """The column as `Text` if it holds only strings and nulls, so that no type is lost."""
    if isinstance(column, ArrowColumn):
        return column.get_text() if str(column.cells.type) in ("string", "large_string", "string_view") else None
    if isinstance(column, list):
        return Text(column) if set(map(type, column)) <= {str, NoneType} else None
    return column if isinstance(column, Text) else None


def take(column: Column, rows: memoryview) -> Column:
    """The cells of a column in `rows`, and a null for -1."""
    return (
        column.take(rows)
        if isinstance(column, Text | ArrowColumn)
        else [None if row < 0 else column[row] for row in rows]
    )


def to_indices(rows: Iterable[int]) -> memoryview:
    """Row indices in the form that columns take."""
    return memoryview(array("q", rows))


def flatten_value(value: Any) -> Any:
    """A value for a format without nesting: lists and objects become JSON, so that nothing is lost."""
    if type(value) is list and len(value) == 1 and isinstance(value[0], str):
        return value[0]
    return JSON_ENCODER.encode(value) if isinstance(value, list | tuple | dict) else value


def to_flat_text(column: Column) -> Text:
    if isinstance(column, ArrowColumn) and column.cells.type.num_fields:
        column = column.tolist()
    return Text(map(flatten_value, column)) if isinstance(column, list) else to_text(column)


def _convert_arrow_scalar(scalar: Any) -> Any:
    """A date outside Python's years 1 to 9999 becomes text."""
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        return scalar.cast("string").as_py()


def _to_arrow_indices(rows: memoryview) -> Any:
    """Row indices for `take`, with a null for -1."""
    import pyarrow.compute as pc

    indices = to_arrow_array(rows)
    return pc.if_else(pc.less(indices, 0), None, indices)


def to_arrow_array(column: Any) -> Any:
    """Convert a column to a pyarrow array."""
    import pyarrow as pa

    if isinstance(column, memoryview):
        data_type = pa.float64() if column.format == "d" else pa.int64()
        return pa.Array.from_buffers(data_type, len(column), [None, pa.py_buffer(column)])
    if isinstance(column, ArrowColumn):
        return column.cells
    try:
        return pa.array(column)
    except (pa.ArrowException, OverflowError, TypeError):
        # A spreadsheet's column may mix types, and Arrow's may not.
        return pa.array(to_flat_text(column))


def build_arrow_table(columns: Mapping[str, Any]) -> Any:
    """Build a pyarrow table from columns by name."""
    import pyarrow as pa

    return pa.table({name: to_arrow_array(column) for name, column in columns.items()})


def make_unique(names: Iterable[str]) -> list[str]:
    """Append underscores to repeated names, which as dict keys would lose a column."""
    unique: dict[str, None] = {}
    for name in names:
        while name in unique:
            name += "_"
        unique[name] = None
    return list(unique)


def _to_json_value(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else Text([value]).tolist()[0]


JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_to_json_value)
