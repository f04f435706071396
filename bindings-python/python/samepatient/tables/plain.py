"""Tables that need no library: our own, and lists of dicts."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

from samepatient._native import Text
from samepatient.errors import Error
from samepatient.tables.base import Input
from samepatient.tables.column import Column, take, to_text
from samepatient.tables.table import Table


class TableInput(Input):
    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = table.names
        self.row_count = len(table)
        self.origins = table.origins
        self.notes = table.notes

    def get_text(self, column: int) -> Text:
        return to_text(self.table.columns[column])

    def get_values(self, column: int) -> Column:
        return self.table.columns[column]

    def take(self, column: int, rows: memoryview) -> Column:
        return take(self.table.columns[column], rows)

    def with_column(self, name: str, column: Text) -> Table:
        table = Table(self.names, self.table.columns)
        index = self.names.index(name) if name in self.names else len(self.names)
        table.names[index : index + 1], table.columns[index : index + 1] = [name], [column]
        table.origins = self.table.origins
        return table

    @staticmethod
    def build(columns: Mapping[str, Any]) -> Table:
        return Table(list(columns), list(columns.values()))


class DictsInput(Input):
    def __init__(self, records: list[Any]) -> None:
        for row, record in enumerate(records):
            if type(record) is not dict and not isinstance(record, Mapping):
                message = f"Each record must be a dict, but the one at index {row} is {type(record).__name__}."
                raise Error("invalid_input", message, row=row)
        self.records = records
        self.keys = list(dict.fromkeys(chain.from_iterable(records)))
        self.names = [str(key) for key in self.keys]
        self.row_count = len(records)

    def get_text(self, column: int) -> Text:
        return Text(self.get_values(column))

    def get_values(self, column: int) -> list[Any]:
        key = self.keys[column]
        return [record.get(key) for record in self.records]

    def take(self, column: int, rows: memoryview) -> list[Any]:
        key = self.keys[column]
        return [None if row < 0 else self.records[row].get(key) for row in rows]

    def with_column(self, name: str, column: Text) -> list[dict[str, Any]]:
        return [{**record, name: value} for record, value in zip(self.records, column.tolist(), strict=True)]

    @staticmethod
    def build(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
        return list(TableInput.build(columns))
