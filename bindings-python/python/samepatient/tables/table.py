"""The table that files are read into. It needs no frame library."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samepatient.errors import Error
from samepatient.tables.column import Column, build_arrow_table, make_unique, to_list

if TYPE_CHECKING:
    import pandas
    import polars


class Table:
    """Named columns of equal length, as `samepatient.read` gives them.

    ``table["name"]`` is one column as a list, and iterating gives each row as a dict.

    Attributes:
        names: The column names, in order.
        notes: Counts of the rows that the reader omitted, such as title rows.
        origins: The files that it was read from, which `samepatient.write` will not overwrite with it.
    """

    def __init__(self, names: Sequence[str], columns: Sequence[Column], notes: Sequence[str] = ()) -> None:
        self.names = list(names)
        self.columns = list(columns)
        self.notes = list(notes)
        self.origins: list[Path] = []
        # For a FHIR file, an `io.fhir_export.Export`: the history that `Registry.load` applies.
        self.export: Any = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def __getitem__(self, name: str) -> list[Any]:
        if name not in self.names:
            raise Error("missing_column", f"The table has no column named {name!r}.", name)
        return list(to_list(self.columns[self.names.index(name)]))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        names = make_unique(self.names)
        return (dict(zip(names, row, strict=True)) for row in zip(*map(to_list, self.columns), strict=True))

    def __repr__(self) -> str:
        return f"<samepatient.Table: {len(self):,} rows, {len(self.names)} columns>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.names, [to_list(column) for column in self.columns], self.notes)

    def to_pandas(self) -> pandas.DataFrame:
        """The table as a pandas frame. Text stays text, so leading zeros and the surname Null survive."""
        from samepatient.tables.pandas import PandasInput

        return PandasInput.build(self._get_columns_by_name())

    def to_polars(self) -> polars.DataFrame:
        """The table as a polars frame."""
        from samepatient.tables.polars import PolarsInput

        return PolarsInput.build(self._get_columns_by_name())

    def to_arrow(self) -> Any:
        """The table as a pyarrow table."""
        return build_arrow_table(self._get_columns_by_name())

    def _get_columns_by_name(self) -> dict[str, Column]:
        return dict(zip(make_unique(self.names), self.columns, strict=True))
