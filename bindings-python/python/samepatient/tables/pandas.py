"""pandas frames, with or without pyarrow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from samepatient._native import Text
from samepatient.tables.base import Input
from samepatient.tables.column import ArrowColumn, Column


class PandasInput(Input):
    def __init__(self, frame: pd.DataFrame) -> None:
        # A shallow copy: results are built lazily, and the caller may sort or drop rows in place meanwhile.
        self.frame = frame.copy(deep=False)
        self.names = [_format_label(label) for label in frame.columns.tolist()]
        # After `set_index("mrn")` that column is still the patient's.
        self.levels = [level for level, name in enumerate(frame.index.names) if name and str(name) not in self.names]
        self.names += [str(frame.index.names[level]) for level in self.levels]
        self.row_count = len(frame)

    def get_text(self, column: int) -> Text:
        series = self._get_series(column)
        array: Any = series.array
        if isinstance(array, pd.arrays.ArrowExtensionArray):
            return ArrowColumn(array.__arrow_array__()).get_text()
        if isinstance(array, pd.Categorical) or series.dtype.kind == "M":
            codes, distinct = series.factorize()
            return Text(_to_list(distinct)).take(codes.astype(np.int64).data)
        if str(series.dtype).lower() == "float32":
            # `tolist` would widen the values, and hide that they have only 24 bits.
            return Text(series.to_numpy(np.float32, na_value=np.nan))
        return Text(series.tolist())

    def get_values(self, column: int) -> Column:
        series = self._get_series(column)
        if isinstance(series.dtype, pd.StringDtype):
            return self.get_text(column)
        array: Any = series.array
        if isinstance(array, pd.arrays.ArrowExtensionArray):
            return ArrowColumn(array.__arrow_array__())
        if series.dtype == object:
            return series.where(series.notna(), None).tolist()
        return [
            None if is_missing else value for value, is_missing in zip(_to_list(series), series.isna(), strict=True)
        ]

    def take(self, column: int, rows: memoryview) -> Any:
        series = self._get_series(column)
        if _is_default_text(series.dtype):
            return self.get_text(column).take(rows)
        return series.array.take(np.asarray(rows), allow_fill=True)

    def get_labels(self, rows: memoryview) -> Any:
        return self.frame.index.take(np.asarray(rows)).to_flat_index().array

    def get_label_text(self) -> Text:
        return Text(self.frame.index.tolist())

    def with_column(self, name: str, column: Text) -> pd.DataFrame:
        frame = self.frame.copy(deep=False)
        if name in self.names[: len(frame.columns)]:
            frame.isetitem(self.names.index(name), _to_array(column))
        else:
            frame.insert(len(frame.columns), name, _to_array(column))
        return frame

    def to_arrow(self) -> Any:
        import pyarrow

        try:
            return pyarrow.Table.from_pandas(self.frame, preserve_index=bool(self.levels))
        except (pyarrow.ArrowException, ValueError, OverflowError):
            # Mixed types or repeated names, which our own table turns into text or tells apart.
            return super().to_arrow()

    @staticmethod
    def build(columns: Mapping[str, Any]) -> pd.DataFrame:
        return pd.DataFrame({name: _to_array(column) for name, column in columns.items()}, copy=False)

    def _get_series(self, column: int) -> "pd.Series[Any]":
        labels = self.frame.columns
        if column >= len(labels):
            return self.frame.index.get_level_values(self.levels[column - len(labels)]).to_series()
        return self.frame[labels[column]] if labels.is_unique and labels.nlevels == 1 else self.frame.iloc[:, column]


def _to_list(values: Any) -> list[Any]:
    """pandas cannot format a zoned timestamp outside the years 1 to 9999, so that one loses its zone."""
    if not isinstance(values.dtype, pd.DatetimeTZDtype):
        return list(values.tolist())
    return [value if value is pd.NaT or 1 <= value.year <= 9999 else value.tz_convert(None) for value in values]


def _format_label(label: object) -> str:
    return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)


def _is_default_text(dtype: object) -> bool:
    """Whether this is pandas 3's `str`, held in Arrow buffers."""
    return (
        isinstance(dtype, pd.StringDtype) and dtype.storage == "pyarrow" and dtype == pd.api.types.pandas_dtype("str")
    )


def _to_array(column: Any) -> Any:
    if isinstance(column, memoryview):
        return np.asarray(column)
    if isinstance(column, ArrowColumn):
        return column.cells.to_pandas().array
    if not isinstance(column, Text):
        return column
    dtype: Any = pd.api.types.pandas_dtype("str")
    if _is_default_text(dtype):
        import pyarrow

        return dtype.construct_array_type()(pyarrow.array(column), dtype=dtype)
    return pd.array(column.tolist(), dtype=dtype if isinstance(dtype, pd.StringDtype) else object)
