"""pyarrow tables."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from samepatient._native import Text
from samepatient.tables.base import Input
from samepatient.tables.column import ArrowColumn, Column, build_arrow_table, to_arrow_array


class ArrowInput(Input):
    def __init__(self, table: Any) -> None:
        self.table = table.read_all() if isinstance(table, pa.RecordBatchReader) else table
        self.names = self.table.schema.names
        self.row_count = self.table.num_rows

    def get_text(self, column: int) -> Text:
        return self.get_values(column).get_text()

    def get_values(self, column: int) -> ArrowColumn:
        cells = self.table.column(column)
        return ArrowColumn(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))

    def take(self, column: int, rows: memoryview) -> Column:
        return self.get_values(column).take(rows)

    def with_column(self, name: str, column: Text) -> Any:
        if name in self.names:
            return self.table.set_column(self.names.index(name), name, to_arrow_array(column))
        return self.table.append_column(name, to_arrow_array(column))

    @staticmethod
    def build(columns: Mapping[str, Any]) -> Any:
        return build_arrow_table(columns)
