"""The package's one exception."""

import importlib
from types import ModuleType


class Error(Exception):
    """An input or operation that samepatient rejects. The message never holds a patient's value.

    Attributes:
        kind: A stable name to branch on, such as ``"duplicate_id"``.
        field: The field, column or model path at fault, if there is one.
        row: The index of the row at fault, counted from zero, if there is one.
    """

    def __init__(self, kind: str, message: str, field: str | None = None, row: int | None = None) -> None:
        super().__init__(kind, message, field, row)
        self.kind = kind
        self.message = message
        self.field = field
        self.row = row

    def __str__(self) -> str:
        return self.message


def import_optional(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as cause:
        message = f"This needs {module.partition('.')[0]}. Install it with: pip install 'samepatient[{extra}]'"
        raise Error("missing_dependency", message) from cause
