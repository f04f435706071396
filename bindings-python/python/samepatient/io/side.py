"""The input tables of a run, and the keys by which a caller identifies their rows."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from samepatient import _native
from samepatient.errors import Error
from samepatient.io.options import find_column, open_table
from samepatient.tables import Input
from samepatient.tables.column import to_indices, to_list

T = TypeVar("T")

_SOURCE_COLUMN = "(source)"


class Key(NamedTuple):
    """A record's id, else its row label. A digest of its fields backs up a label, which may change between extracts."""

    id: str
    source: str | None = None
    digest: str | None = None


class _WithSource:
    """A table's text columns, plus a source column that holds `source` wherever the table's own is empty or absent."""

    def __init__(self, table: Input, source: str, source_column: int | None) -> None:
        self._table, self._source, self._source_column = table, source, source_column
        self.names = [*table.names, _SOURCE_COLUMN] if source_column is None else table.names
        self.row_count = table.row_count

    def get_text(self, column: int) -> _native.Text:
        if column == len(self._table.names):
            return _native.Text([self._source] * self.row_count)
        text = self._table.get_text(column)
        if column == self._source_column:
            return _native.Text([cell if cell and cell.strip() else self._source for cell in text.tolist()])
        return text


class Side:
    """A table with the columns that the core reads from it.

    Args:
        source: The source of rows that name none.
        must_link: A column whose values repeat, so that it is not read as the row id.
        previous_ids: A column that is not read as any field.
    """

    def __init__(
        self,
        frame: Any,
        options: Mapping[str, Any],
        model: _native.Model | None = None,
        *,
        source: str | None = None,
        must_link: str | None = None,
        previous_ids: str | None = None,
    ) -> None:
        self.table = open_table(frame, options)
        names = self.table.names
        # A model that was trained with extra columns would otherwise silently lose their evidence.
        extra = [*options["extra"], *(name for name in (model.extras if model else ()) if name in names)]
        options = {**options, "extra": list(dict.fromkeys(extra))}
        self.columns = _native.Columns(self.table, options)
        roles = self.columns.roles
        for column, role in roles:
            if role not in extra and (names[column] == previous_ids or (names[column], role) == (must_link, "id")):
                others = [names[index] for index, other in roles if other == role and index != column]
                options["columns"] = {**options["columns"], role: others}
                self.columns = _native.Columns(self.table, options)
        if source is not None and names:
            source_column = self._find_role("source")
            if source_column is None:
                options["columns"] = {**options["columns"], "source": [_SOURCE_COLUMN]}
            self.columns = _native.Columns(_WithSource(self.table, source, source_column), options)
        self._check_nested_columns()
        self.id_column = self._find_role("id")
        self.source_column = self._find_role("source")

    def parse_key(self, record: Any) -> Key:
        """The key that a caller means by an id, a row label, or a ``(source, id)`` pair."""
        if type(record) in (str, int):
            return Key(str(record).strip())
        is_keyed = self.id_column is not None or self.source_column == len(self.table.names)
        has_source = isinstance(record, tuple) and len(record) == 2 and is_keyed
        parts = [(part or "").strip() for part in _native.Text(record if has_source else [record]).tolist()]
        return Key(*reversed(parts))

    def get_cells(self, field: str, rows: memoryview) -> list[str]:
        """One field of some rows, with the values of several columns joined by the core's separator."""
        parts = [self.columns.texts[column].take(rows).tolist() for column, role in self.columns.roles if role == field]
        if not parts:
            return [""] * len(rows)
        return [_native.VALUE_SEPARATOR.join(filter(None, cells)) for cells in zip(*parts, strict=True)]

    def get_keys(self, rows: memoryview) -> list[Key]:
        """Keys that find these records again in a later extract."""
        ids = [(text or "").strip() for text in self.id_text.take(rows).tolist()]
        is_stable = [bool(text) and self.id_column is not None for text in ids]
        digests = [None] * len(ids) if all(is_stable) else self._digests.take(rows).tolist()
        return [
            Key(text, source, None if stable else digest)
            for text, source, digest, stable in zip(ids, self.get_sources(rows), digests, is_stable, strict=True)
        ]

    def get_sources(self, rows: memoryview) -> list[str | None]:
        if self.source_column is None:
            return [None] * len(rows)
        return [(text or "").strip() for text in self._source_text.take(rows).tolist()]

    def find_rows(self, key: Key) -> list[int]:
        """The rows that a key could mean."""
        rows = self._id_index.find_rows(key.id)
        if key.digest:
            same_digest = self._digest_index.find_rows(key.digest)
            if key.source:
                same_digest = self._filter_by_source(same_digest, key.source)
            return [row for row in rows if row in same_digest] or same_digest[:1]
        if key.source is not None and (key.source or len(rows) > 1):
            return self._filter_by_source(rows, key.source)
        return rows

    @cached_property
    def id_text(self) -> _native.Text:
        return self.table.get_label_text() if self.id_column is None else self.columns.texts[self.id_column]

    def _filter_by_source(self, rows: list[int], source: str) -> list[int]:
        sources = self.get_sources(to_indices(rows))
        return [row for row, own in zip(rows, sources, strict=True) if own in (None, source)]

    def _check_nested_columns(self) -> None:
        """A column of objects, such as ``{"first": ..., "last": ...}``, would otherwise be read as empty."""
        for column, text in self.columns.texts.items():
            if not len(text) or not text.is_blank() or isinstance(cells := self.table.get_values(column), _native.Text):
                continue
            items = (item for cell in to_list(cells) for item in (cell if isinstance(cell, list) else [cell]))
            if any(isinstance(item, dict) and item and item.keys() != {"system", "value"} for item in items):
                name = self.table.names[column]
                message = f"The column `{name}` holds nested objects. Give each of their parts a column of its own."
                raise Error("invalid_input", message, name)

    def _find_role(self, field: str) -> int | None:
        return next((column for column, role in self.columns.roles if role == field), None)

    @cached_property
    def _source_text(self) -> _native.Text:
        assert self.source_column is not None
        return self.columns.texts[self.source_column]

    @cached_property
    def _digests(self) -> _native.Text:
        return self.columns.digests()

    @cached_property
    def _id_index(self) -> _native.RowIndex:
        return _native.RowIndex(self.id_text)

    @cached_property
    def _digest_index(self) -> _native.RowIndex:
        return _native.RowIndex(self._digests)


End = Literal["left", "right"]


class Sides:
    """The tables of a run. Its rows are numbered through them in order.

    Attributes:
        names: The source name of each table, if the run deduplicates several.
        is_link: Whether a pair has its left row in the first table and its right row in the second.
        starts: The number of each table's first row, and then the total row count.
    """

    def __init__(self, sides: Sequence[Side], *, names: Sequence[str] | None = None, is_link: bool = False) -> None:
        self._sides, self.names, self.is_link = list(sides), names, is_link
        self.starts = list(accumulate((side.table.row_count for side in sides), initial=0))

    def __iter__(self) -> Iterator[Side]:
        return iter(self._sides)

    def __len__(self) -> int:
        return len(self._sides)

    def __getitem__(self, index: int) -> Side:
        return self._sides[index]

    @property
    def fields(self) -> list[str]:
        """The fields and extra columns that any of the tables has."""
        return list(dict.fromkeys(role for side in self for _, role in side.columns.roles))

    @property
    def origins(self) -> list[Path]:
        """The files that the tables came from."""
        return [origin for side in self for origin in side.table.origins]

    def get_column(self, name: str) -> list[_native.Text]:
        """Each table's column of this name. It is empty in a table that lacks it, but one table must have it."""
        if self.starts[-1] and all(name not in side.table.names for side in self):
            find_column(self[0].table, name)
        return [
            side.table.get_text(find_column(side.table, name))
            if name in side.table.names
            else _native.Text([None] * side.table.row_count)
            for side in self
        ]

    def parse_key(self, record: Any, end: End) -> Key:
        """The key that a caller means by the left or right record of a pair."""
        keys = [self._sides[index].parse_key(record) for index in self._get_indexes(end)]
        return next((key for key in keys if key.source is not None), keys[0])

    def find_rows(self, key: Key, end: End) -> list[int]:
        """The rows that the left or right key of a pair could mean."""
        return [
            self.starts[index] + row for index in self._get_indexes(end) for row in self._sides[index].find_rows(key)
        ]

    def get_keys(self, rows: memoryview) -> list[Key]:
        """Keys that find these records again in a later extract."""
        return self.gather(rows, Side.get_keys)

    def get_cells(self, field: str, rows: memoryview) -> list[str]:
        return self.gather(rows, lambda side, own: side.get_cells(field, own))

    def gather(self, rows: memoryview, fetch: Callable[[Side, memoryview], list[T]]) -> list[T]:
        """Fetch each table's own rows, and return the values in the order of `rows`."""
        if len(self) == 1:
            return fetch(self[0], rows)
        indexes = [bisect_right(self.starts, row) - 1 for row in rows]
        own_rows: list[list[int]] = [[] for _ in self]
        for row, index in zip(rows, indexes, strict=True):
            own_rows[index].append(row - self.starts[index])
        values = [iter(fetch(side, to_indices(own))) for side, own in zip(self, own_rows, strict=True)]
        return [next(values[index]) for index in indexes]

    def _get_indexes(self, end: End) -> Sequence[int]:
        return (int(end == "right"),) if self.is_link else range(len(self._sides))
