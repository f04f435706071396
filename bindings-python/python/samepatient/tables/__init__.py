"""One interface over every supported table type, so that results have the type of the input."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

from samepatient.errors import Error
from samepatient.tables.base import Input
from samepatient.tables.plain import DictsInput, TableInput
from samepatient.tables.table import Table

__all__ = ["Input", "wrap_table"]


def wrap_table(frame: Any) -> Input:
    """Adapt a pandas, polars or pyarrow table, a `Table`, or an iterable of dicts. It imports no unused library."""
    if isinstance(frame, Input):
        return frame
    if isinstance(frame, Table):
        return TableInput(frame)
    if _is_instance(frame, "pandas", "DataFrame"):
        from samepatient.tables.pandas import PandasInput

        return PandasInput(frame)
    if _is_instance(frame, "polars", "DataFrame", "LazyFrame"):
        from samepatient.tables.polars import PolarsInput

        return PolarsInput(frame)
    if _is_instance(frame, "pyarrow", "Table", "RecordBatch", "RecordBatchReader"):
        from samepatient.tables.arrow import ArrowInput

        return ArrowInput(frame)
    if isinstance(frame, Iterable) and not isinstance(frame, str | bytes | Mapping):
        return DictsInput(list(frame))
    expected_types = "a pandas, polars or pyarrow table, a list of dicts or a file's path"
    raise Error("invalid_input", f"Expected {expected_types}, but got {type(frame).__name__}.")


def _is_instance(frame: object, library: str, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(frame, tuple(getattr(module, name) for name in classes))
