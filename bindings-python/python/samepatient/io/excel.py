"""Excel workbooks."""

import datetime
import math
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from samepatient._native import HEADER_SEARCH_ROWS, Text, choose_sheet, detect_layout, write_xlsx
from samepatient.errors import Error, import_optional
from samepatient.progress import report_progress
from samepatient.tables import Input
from samepatient.tables.column import Column, flatten_value, get_string_cells, to_list
from samepatient.tables.table import Table

# Excel keeps 15 significant digits.
_MAX_EXACT_NUMBER = 10**15
# Excel has no dates before 1900, and treats that year as a leap year.
_EXACT_YEARS = range(1901, 10_000)
_EPOCH = datetime.date(1899, 12, 30).toordinal()


class ReviewStyle(NamedTuple):
    """The formatting of a review sheet, whose columns are decision, reason, score, then two for each field.

    Attributes:
        differs: For each field, whether its two values differ in each row.
        choices: The entries of the decision column's drop-down list.
        hint: The text shown on a selected decision cell.
    """

    differs: Sequence[Sequence[bool]]
    choices: Sequence[str]
    hint: str


class _Worksheet(NamedTuple):
    name: str
    rows: list[list[Any]]
    first_row_number: int


def read_table(path: Path, sheet: str | None, expected_names: Sequence[str]) -> Table:
    sheets = [it for it in _load_sheets(path, sheet) if it.rows]
    heads = [
        (it.name, [[cell or "" for cell in Text(row).tolist()] for row in it.rows[:HEADER_SEARCH_ROWS]])
        for it in sheets
    ]
    chosen = sheets[choose_sheet(heads, expected_names)]
    cells = [list(map(_decode_cell, column)) for column in zip(*chosen.rows, strict=True)]
    names, sections, notes = detect_layout(list(map(Text, cells)), expected_names, chosen.first_row_number)
    columns: list[list[Any]] = [[] for _ in names]
    for rows, source_columns in sections:
        for column, source in zip(columns, source_columns, strict=True):
            column += [None] * len(rows) if source is None else map(cells[source].__getitem__, rows)
    return Table(names, columns, notes)


def _load_sheets(path: Path, sheet: str | None) -> list[_Worksheet]:
    """The sheet named `sheet`, or every visible one."""
    calamine = import_optional("python_calamine", "excel")
    with path.open("rb") as file:
        try:
            book = calamine.CalamineWorkbook.from_filelike(file)
            metadata = [it for it in book.sheets_metadata if it.typ == calamine.SheetTypeEnum.WorkSheet]
            if sheet is None:
                names = [it.name for it in metadata if it.visible == calamine.SheetVisibleEnum.Visible]
            elif any(it.name == sheet for it in metadata):
                names = [sheet]
            else:
                choices = ", ".join(repr(it.name) for it in metadata)
                raise Error("not_found", f"It has no sheet named {sheet!r}. Its sheets are {choices}.")
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
            return [_Worksheet(it.name, it.to_python(), it.start[0] + 1 if it.start else 1) for it in sheets]
        except calamine.PasswordError:
            raise Error("invalid_input", "It is protected by a password. Save a copy without one.") from None
        except calamine.CalamineError:
            raise Error("damaged", "It is truncated, corrupt or not an Excel workbook.") from None


def write_table(table: Input, path: Path, review: ReviewStyle | None = None) -> None:
    columns = [_encode_column(column) for column in table.get_columns()]
    with report_progress(None) as on_progress:
        write_xlsx(path, table.names, columns, table.row_count, review, on_progress)


def _encode_column(column: Column) -> Text | list[Any]:
    strings = get_string_cells(column)
    return list(map(_encode_cell, to_list(column))) if strings is None else strings


def _encode_cell(value: Any) -> Any:
    """A value with its type where Excel can hold it exactly, or else as text."""
    if value is None or isinstance(value, str | bool):
        return value
    if _is_exact_number(value):
        return float(value)
    if isinstance(value, datetime.date) and value.year in _EXACT_YEARS and not getattr(value, "tzinfo", None):
        days = value.toordinal() - _EPOCH
        if not isinstance(value, datetime.datetime):
            return days, False
        return days + (value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6) / 86_400, True
    return Text([flatten_value(value)]).tolist()[0]


def _decode_cell(value: Any) -> Any:
    """Excel stores every number as a float, and calamine reads an empty cell as empty text."""
    if type(value) not in (float, int):
        return None if value == "" else value
    if abs(value) >= _MAX_EXACT_NUMBER:
        # The core treats scientific notation as a number that lost digits.
        return f"{value:.16e}"
    return int(value) if float(value).is_integer() else value


def _is_exact_number(value: Any) -> bool:
    is_finite = isinstance(value, int) or (isinstance(value, float | Decimal) and math.isfinite(value))
    return is_finite and bool(abs(value) < _MAX_EXACT_NUMBER)
