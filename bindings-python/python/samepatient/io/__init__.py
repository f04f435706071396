"""Tables from and to files, in the format given by the file extension."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from samepatient import tables
from samepatient.errors import Error
from samepatient.io import delimited, excel, json_records, parquet
from samepatient.io.output import check_outputs, replace_atomically
from samepatient.io.source import name_file_in_errors, read_text
from samepatient.progress import run_in_thread
from samepatient.tables.table import Table

FilePath: TypeAlias = str | os.PathLike[str]

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_PARQUET_SUFFIXES = (".parquet", ".pq")
_WRITERS = {
    ".csv": delimited.write_csv,
    ".tsv": delimited.write_tsv,
    ".xlsx": excel.write_table,
    ".parquet": parquet.write_table,
    ".jsonl": json_records.write_lines,
    ".ndjson": json_records.write_lines,
    ".json": json_records.write_array,
}


def read(path: FilePath, *, sheet: str | None = None, encoding: str | None = None, expect: Iterable[str] = ()) -> Table:
    """Read a CSV, TSV, Excel, Parquet, JSON Lines, JSON or FHIR file without changing any value.

    Args:
        path: The file. An unknown extension is read as CSV, unless the content starts like JSON.
        sheet: The workbook's sheet, when several hold patients.
        encoding: The encoding of a text file that is neither UTF-8 nor marked as UTF-16, such as ``"cp1252"``.
        expect: Names of columns that the header holds, to find it when they are not usual spellings.
    """
    file = Path(path).expanduser()
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    with name_file_in_errors(file, "read"):
        if suffix in _WORKBOOK_SUFFIXES:
            table = run_in_thread("reading the workbook", lambda: excel.read_table(file, sheet, list(expect)))
        elif suffix in _PARQUET_SUFFIXES:
            table = run_in_thread("reading the file", lambda: parquet.read_table(file))
        else:
            text = read_text(file, encoding)
            is_json = suffix in _JSON_SUFFIXES or json_records.JSON_PREFIX.match(text)
            table = json_records.read_table(text) if is_json else delimited.read_table(text, list(expect))
    table.origins = [file.resolve()]
    return table


def write(frame: Any, path: FilePath) -> None:
    """Write any table as ``.csv``, ``.tsv``, ``.xlsx``, ``.parquet``, ``.jsonl`` or ``.json``.

    The write is atomic, a new file is readable by its owner only, and no cell is evaluated as a formula.
    """
    file = Path(path).expanduser()
    check_writable(file)
    table = tables.wrap_table(frame)
    check_outputs([file], table.origins)
    with replace_atomically(file) as temporary_path:
        _WRITERS[file.suffix.lower()](table, temporary_path)


def check_writable(path: Path) -> None:
    """Validate an output's extension before a long job starts."""
    suffix = path.suffix.lower()
    if suffix not in _WRITERS:
        raise Error("usage", f"Unknown format for {path}. Its extension must be one of {', '.join(_WRITERS)}.")
    if suffix == ".parquet":
        parquet.import_library()
