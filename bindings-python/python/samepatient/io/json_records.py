"""JSON Lines, JSON arrays, and FHIR resources in either."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from samepatient import _native
from samepatient.errors import Error
from samepatient.io import fhir_export
from samepatient.tables import Input
from samepatient.tables.column import JSON_ENCODER, Column, get_string_cells, make_unique, to_list
from samepatient.tables.plain import DictsInput
from samepatient.tables.table import Table

JSON_PREFIX = re.compile(rb'\s*(\[\s*)?\{\s*"')
_NEXT_VALUE = re.compile(r"\S")
_MAX_COLUMNS = 16_384
_ROWS_PER_WRITE = 1 << 17


def read_table(data: bytes) -> Table:
    if flat_lines := _native.read_json_lines(data):
        names, columns = flat_lines
        return Table(names, [_merge_values(*column) for column in columns])
    if fhir_reader := _native.FhirExportReader.read_lines(data):
        return fhir_export.build_table(fhir_reader, [])
    records: list[dict[str, Any]] = []
    for record in _parse_objects(data.decode()):
        if "resourceType" in record:
            fhir_reader = fhir_reader or _native.FhirExportReader()
            fhir_reader.add_resource(record)
        else:
            records.append(_flatten_object(record) if dict in map(type, record.values()) else record)
    if fhir_reader:
        return fhir_export.build_table(fhir_reader, records)
    if not any(records):
        raise Error("invalid_input", "It holds no records and no FHIR Patient.")
    table = DictsInput(records)
    if len(table.names) > _MAX_COLUMNS:
        raise Error("limit_exceeded", f"Its records have more than {_MAX_COLUMNS:,} different keys.")
    return Table(table.names, table.get_columns())


def write_lines(table: Input, path: Path) -> None:
    with path.open("wb") as file:
        _write_objects(table, file, "\n")


def write_array(table: Input, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"[\n")
        _write_objects(table, file, ",\n")
        file.write(b"]\n")


def _write_objects(table: Input, file: BinaryIO, separator: str) -> None:
    names, columns = make_unique(table.names), [_encode_column(column) for column in table.get_columns()]
    for start in range(0, table.row_count, _ROWS_PER_WRITE):
        stop = min(start + _ROWS_PER_WRITE, table.row_count)
        file.writelines(_native.write_json_objects(names, columns, start, stop, separator))
    if table.row_count:
        file.write(b"\n")


def _encode_column(column: Column) -> tuple[_native.Text, bool]:
    """A column's cells, and whether they are JSON text rather than plain strings."""
    strings = get_string_cells(column)
    if strings is None:
        return _native.encode_json_values(to_list(column), JSON_ENCODER.encode), True
    return strings, False


def _merge_values(strings: _native.Text, rows: list[int], json_array: str) -> Column:
    """A column of `strings`, with the items of `json_array` in `rows`."""
    if not rows:
        return strings
    values: list[Any] = strings.tolist()
    try:
        for row, value in zip(rows, json.loads(json_array), strict=True):
            values[row] = value
    except (ValueError, RecursionError):
        raise Error("limit_exceeded", "A value is nested too deeply or has too many digits.") from None
    return values


def _parse_objects(text: str) -> Iterator[dict[str, Any]]:
    """The objects of one JSON document, or of several concatenated ones."""
    decoder, position, is_first = json.JSONDecoder(), 0, True
    while start := _NEXT_VALUE.search(text, position):
        try:
            document, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as cause:
            raise Error("invalid_input", f"Line {cause.lineno} is not valid JSON: {cause.msg}.") from None
        except (ValueError, RecursionError):
            message = f"Line {_get_line_number(start)} is nested too deeply or has a number with too many digits."
            raise Error("limit_exceeded", message) from None
        is_whole_file = is_first and not _NEXT_VALUE.search(text, position)
        is_first = False
        for item in _get_items(document, is_whole_file):
            if not isinstance(item, dict):
                raise Error("invalid_input", f"Line {_get_line_number(start)} holds a value that is not a JSON object.")
            yield item


def _get_items(document: Any, is_whole_file: bool) -> list[Any]:
    """An array's items, also when an API response wraps it: ``{"count": 2, "patients": [...]}``."""
    if is_whole_file and isinstance(document, dict) and "resourceType" not in document:
        tables = [
            value
            for key, value in document.items()
            if key != "identifiers"
            and not key.endswith("_entries")
            and isinstance(value, list)
            and value
            and isinstance(value[0], dict)
        ]
        if len(tables) == 1:
            return tables[0]
        if len(document) > 1 and {type(value) for value in document.values()} in ({dict}, {list}):
            advice = 'Save one object for each record; in pandas, to_json(orient="records").'
            raise Error("invalid_input", f"It holds columns or an index, not a list of records. {advice}")
    return document if isinstance(document, list) else [document]


def _get_line_number(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def _flatten_object(record: dict[str, Any]) -> dict[str, Any]:
    """Nested objects as columns named like ``address.city``."""
    columns = {}
    for key, value in record.items():
        if isinstance(value, dict):
            columns.update({f"{key}.{inner}": item for inner, item in _flatten_object(value).items()})
        else:
            columns[key] = value
    return columns
