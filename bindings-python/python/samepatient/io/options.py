"""Read options, and opening a frame or a path as a table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from samepatient import io, tables
from samepatient._native import Model
from samepatient.errors import Error
from samepatient.tables import Input

ColumnMap: TypeAlias = Mapping[str, str | Sequence[str] | None]
"""For a field, the name of its column or columns; `None` to leave the field unread."""

DateOrder: TypeAlias = Literal["mdy", "dmy"]
NameOrder: TypeAlias = Literal["given_first", "family_first"]
DateEpoch: TypeAlias = Literal["excel", "sas", "stata", "r", "unix"]


def open_table(frame: Any, options: Mapping[str, Any] | None = None) -> Input:
    """Adapt a table, or read the file at a path. `options` from `build_read_options` help to find a file's header."""
    if isinstance(frame, str | os.PathLike):
        frame = io.read(frame, expect=get_named_columns(options or {}))
    return tables.wrap_table(frame)


def build_read_options(
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> dict[str, Any]:
    """The options in the shape that the core reads."""
    if columns is not None and not isinstance(columns, Mapping):
        raise Error("invalid_input", 'columns maps fields to column names, as in {"given": "PT_FN"}.', "columns")
    return {
        "columns": {field: _to_names(names) for field, names in (columns or {}).items()},
        "extra": _to_names(extra),
        "date_order": date_order,
        **{key: value for key, value in (("name_order", name_order), ("date_epoch", date_epoch)) if value is not None},
    }


def get_named_columns(options: Mapping[str, Any]) -> list[str]:
    """The columns that `build_read_options` names."""
    return [name for names in (*options.get("columns", {}).values(), options.get("extra", ())) for name in names]


def find_column(table: Input, name: str) -> int:
    """A column's index."""
    if name not in table.names:
        raise Error("missing_column", f"The table has no column named {name!r}.", name)
    return table.names.index(name)


def _to_names(names: Any) -> list[str]:
    if names is None:
        return []
    # A frame's labels may be numbers.
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def validate_model(model: Any) -> Model | None:
    """Refuse a path or a name passed as `model`."""
    if model is None or isinstance(model, Model):
        return model
    raise Error("invalid_input", "model must be a Model, such as Model.from_json(text) or Model.preset(name).", "model")
