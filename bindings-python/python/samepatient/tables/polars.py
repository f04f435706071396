"""polars frames. They need neither numpy nor pyarrow."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from samepatient._native import Text
from samepatient.tables.base import Input
from samepatient.tables.column import ArrowColumn, Column


class PolarsInput(Input):
    def __init__(self, frame: pl.DataFrame | pl.LazyFrame) -> None:
        self.frame = frame.collect() if isinstance(frame, pl.LazyFrame) else frame.clone()
        self.names = self.frame.columns
        self.row_count = self.frame.height

    def get_text(self, column: int) -> Text:
        series = self.frame.to_series(column)
        borrowed = None if series.dtype == pl.Object else Text.from_arrow(series)
        return Text(_to_list(series)) if borrowed is None else borrowed

    def get_values(self, column: int) -> Column:
        series = self.frame.to_series(column)
        return self.get_text(column) if series.dtype == pl.String else _to_list(series)

    def take(self, column: int, rows: memoryview) -> pl.Series:
        return self.frame.to_series(column).gather(_to_series("", rows).replace(-1, None))

    def with_column(self, name: str, column: Text) -> pl.DataFrame:
        return self.frame.with_columns(_to_series(name, column))

    def to_arrow(self) -> Any:
        return self.frame.to_arrow()

    @staticmethod
    def build(columns: Mapping[str, Any]) -> pl.DataFrame:
        return pl.DataFrame([_to_series(name, column) for name, column in columns.items()])


def _to_series(name: str, column: Any) -> pl.Series:
    if isinstance(column, memoryview):
        return pl.Series(name, column.tolist(), dtype=pl.Float64 if column.format == "d" else pl.Int64)
    return pl.Series(column.cells if isinstance(column, ArrowColumn) else column, strict=False).alias(name)


def _to_list(series: pl.Series) -> list[Any]:
    """A date outside Python's years 1 to 9999 becomes text."""
    if not isinstance(series.dtype, pl.Date | pl.Datetime):
        return series.to_list()
    rows = series.dt.year().is_between(1, 9999).not_().arg_true()
    values = series.clone().scatter(rows, None).to_list()
    for row, text in zip(rows, series.gather(rows).cast(pl.String), strict=True):
        values[row] = text
    return values
