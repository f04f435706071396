"""Reading text files, with the path in every error."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from samepatient import _native
from samepatient.errors import Error

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def name_file_in_errors(path: Path, verb: str) -> Iterator[None]:
    """Turn errors about a file into errors that name it."""
    try:
        yield
    except OSError as cause:
        raise Error("io", f"Cannot {verb} {path}: {cause.strerror or type(cause).__name__}.") from None
    except Error as error:
        raise Error(error.kind, f"Cannot {verb} {path}. {error.message}", error.field, error.row) from None


def read_text(path: Path, encoding: str | None = None) -> bytes:
    """A text file's content as UTF-8."""
    data = _decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise Error(
            "invalid_input", "It is a workbook or an archive, not text. Give it the right extension, or unpack it."
        )
    if encoding is not None:
        try:
            data = data.decode(encoding).encode()
        except LookupError:
            raise Error("usage", f"There is no encoding named {encoding!r}.") from None
        except UnicodeError:
            raise Error("invalid_input", f"It is not {encoding} text.") from None
    text = _native.to_utf8(data)
    if text is None:
        advice = 'Save it as "CSV UTF-8", or name its encoding: for most Windows files, --encoding cp1252.'
        raise Error("invalid_input", f"It is not UTF-8 text. {advice}")
    if not text or text.isspace():
        raise Error("invalid_input", "The file is empty.")
    return text


def _decompress(data: bytes) -> bytes:
    import gzip
    import zlib

    try:
        return gzip.decompress(data)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Error("damaged", "It is a truncated or corrupt gzip file.") from None
