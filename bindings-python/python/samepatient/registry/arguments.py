"""Validates a caller's arguments and converts them to the types that the engine takes."""

from collections.abc import Mapping
from typing import Any

from samepatient._native import Text
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateOrder, build_read_options

_MAX_INTEGER = 2**32 - 1


def coerce_text(value: object) -> str:
    """An id or a name as the core reads it from a table, so that 1042 and 1042.0 are "1042"."""
    return value if isinstance(value, str) else Text([value]).tolist()[0] or ""


def build_record_options(columns: ColumnMap | None, date_order: DateOrder | None) -> dict[str, Any] | None:
    return None if columns is None and date_order is None else build_read_options(columns, None, date_order)


def parse_integer(value: Any, name: str, minimum: int = 0) -> int:
    """A whole number, also as a frame or a file holds one."""
    digits = coerce_text(value).strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) <= 10 and minimum <= int(digits) <= _MAX_INTEGER):
        raise Error("invalid_input", f"{name} must be a whole number from {minimum} to {_MAX_INTEGER:,}.", name)
    return int(digits)


def build_key(source: str, id: Any) -> dict[str, str]:
    return {"source": coerce_text(source), "id": coerce_text(id)}


def parse_optional_integer(value: Any, name: str) -> int | None:
    return None if value is None else parse_integer(value, name)


def validate_flag(value: Any, name: str) -> bool:
    """By truth value alone, "no" would link two patients."""
    if value not in (True, False):
        raise Error("invalid_input", f"{name} must be True or False.", name)
    return bool(value)


def build_settings_change(settings: Mapping[str, Any]) -> dict[str, Any]:
    change = {name: value for name, value in settings.items() if value is not None}
    if "auto_link" in change:
        change["auto_link"] = validate_flag(change["auto_link"], "auto_link")
    # One name in place of a list would be read as a list of its letters.
    names = [
        name for name in ("authoritative", "master_sources", "disclosed_systems") if isinstance(change.get(name), str)
    ]
    return change | {name: [change[name]] for name in names}
