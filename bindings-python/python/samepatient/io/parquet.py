"""Parquet, through pyarrow."""

from pathlib import Path
from types import ModuleType

from samepatient.errors import Error, import_optional
from samepatient.tables import Input
from samepatient.tables.column import ArrowColumn
from samepatient.tables.table import Table


def import_library() -> ModuleType:
    return import_optional("pyarrow.parquet", "parquet")


def read_table(path: Path) -> Table:
    parquet = import_library()
    import pyarrow

    with path.open("rb") as file:
        try:
            # The default of nanoseconds overflows outside the years 1677 to 2262.
            table = parquet.ParquetFile(file, coerce_int96_timestamp_unit="us").read()
        except (pyarrow.ArrowException, OSError):
            raise Error("damaged", "It is truncated, corrupt or not a Parquet file.") from None
    return Table(table.column_names, [ArrowColumn(column) for column in table.columns])


def write_table(table: Input, path: Path) -> None:
    import_library().write_table(table.to_arrow(), path)
