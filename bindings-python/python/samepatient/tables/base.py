"""The interface of an input table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from samepatient._native import Text
from samepatient.tables.column import Column, build_arrow_table, make_unique


class Input(ABC):
    """A caller's table. It is never modified. Columns are addressed by index, since names may repeat."""

    names: list[str]
    row_count: int
    origins: Sequence[Path] = ()
    notes: Sequence[str] = ()

    @abstractmethod
    def get_text(self, column: int) -> Text:
        """One column as text."""

    @abstractmethod
    def get_values(self, column: int) -> Column:
        """One column with its values' types, for writing to a file."""

    @abstractmethod
    def take(self, column: int, rows: memoryview) -> Any:
        """Some cells of one column with their type, and a null for -1, in a form that `build` accepts."""

    def get_labels(self, rows: memoryview) -> Any:
        """The index labels of `rows`, in a form that `build` accepts."""
        return rows

    def get_label_text(self) -> Text:
        """Every row's label as text."""
        return Text(range(self.row_count))

    @abstractmethod
    def with_column(self, name: str, column: Text) -> Any:
        """A table like the caller's, with `column` appended, or in place of the first column named `name`."""

    @staticmethod
    @abstractmethod
    def build(columns: Mapping[str, Any]) -> Any:
        """A new table of this kind from `Column`s and what `take` and `labels` give."""

    def get_columns(self) -> list[Column]:
        """Every column, with its values' types."""
        return [self.get_values(column) for column in range(len(self.names))]

    def to_arrow(self) -> Any:
        """The same rows as a pyarrow table."""
        return build_arrow_table(dict(zip(make_unique(self.names), self.get_columns(), strict=True)))
