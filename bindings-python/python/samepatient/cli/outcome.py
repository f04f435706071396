"""What a command gives back."""

from enum import IntEnum
from typing import Any, NamedTuple

from samepatient.errors import Error

EXIT_CODES = """exit codes:
  0 done   1 below a bar that you set   2 wrong usage   3 input refused
  4 a file could not be read or written   130 interrupted"""


class ExitCode(IntEnum):
    DONE = 0
    BELOW_BAR = 1
    USAGE = 2
    REFUSED = 3
    FILE = 4
    INTERRUPTED = 130

    @classmethod
    def of(cls, error: Error) -> "ExitCode":
        return {"io": cls.FILE, "usage": cls.USAGE}.get(error.kind, cls.REFUSED)


class Outcome(NamedTuple):
    """`text` is printed for a person, or `data` under ``--json``."""

    text: str
    data: Any
    exit_code: ExitCode = ExitCode.DONE
