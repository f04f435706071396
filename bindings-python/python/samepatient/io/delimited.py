"""CSV and TSV."""

from collections.abc import Sequence
from pathlib import Path

from samepatient import _native
from samepatient.tables import Input
from samepatient.tables.column import to_flat_text
from samepatient.tables.table import Table

_ROWS_PER_WRITE = 1 << 17


def read_table(data: bytes, expected_names: Sequence[str]) -> Table:
    return Table(*_native.read_delimited(data, expected_names))


def write_csv(table: Input, path: Path) -> None:
    _write_table(table, path, ord(","))


def write_tsv(table: Input, path: Path) -> None:
    _write_table(table, path, ord("\t"))


def _write_table(table: Input, path: Path, delimiter: int) -> None:
    columns = [to_flat_text(column) for column in table.get_columns()]
    with path.open("wb") as file:
        file.writelines(_native.write_delimited([_native.Text([name]) for name in table.names], 0, 1, delimiter))
        for start in range(0, table.row_count, _ROWS_PER_WRITE):
            file.writelines(_native.write_delimited(columns, start, start + _ROWS_PER_WRITE, delimiter))
