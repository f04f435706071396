"""Atomic writes that never overwrite an input."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from samepatient.errors import Error
from samepatient.io.source import name_file_in_errors

_OWNER_ONLY = 0o600


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are an input or each other, or whose directory does not exist."""
    input_paths = [path for path in inputs if path is not None]
    output_paths: list[Path] = []
    for path in filter(None, outputs):
        with name_file_in_errors(path, "write"):
            if any(_is_same_file(path, other) for other in input_paths):
                raise Error("usage", "It is an input, and inputs are never overwritten. Choose another name.")
            if any(_is_same_file(path, other) for other in output_paths):
                raise Error("usage", "Two outputs have this name.")
            if path.exists() and not path.is_file():
                raise Error("io", "It is not a regular file.")
            if not path.resolve().parent.is_dir():
                raise Error("io", "Its directory does not exist.")
        output_paths.append(path)


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` unless the block raises."""
    check_outputs([path], [])
    target = path.resolve()
    temporary_path = target.with_name(f".samepatient-{os.urandom(6).hex()}{target.suffix}")
    with name_file_in_errors(path, "write"):
        try:
            temporary_path.touch(_OWNER_ONLY, exist_ok=False)
            yield temporary_path
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
            temporary_path.replace(target)
        finally:
            temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file atomically."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def _is_same_file(first: Path, second: Path) -> bool:
    return first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
