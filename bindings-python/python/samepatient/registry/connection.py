"""SQLite connections that threads can share and that survive a fork."""

from __future__ import annotations

import itertools
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from samepatient.errors import Error

BUSY_TIMEOUT_SECONDS = 60

_PRAGMAS = (
    "synchronous = FULL",
    "fullfsync = ON",
    # Up to SQLite 3.51.2, a checkpoint that races another connection's write can corrupt the file. An automatic
    # checkpoint runs after the write lock is released, so callers checkpoint under that lock instead.
    "wal_autocheckpoint = 0",
    "journal_size_limit = 8000000",
    # Patients' values stay out of the system's temporary directory.
    "temp_store = MEMORY",
)


def connect(path: Path) -> sqlite3.Connection:
    """Open an existing database in autocommit mode."""
    uri = f"{path.resolve().as_uri()}?mode=rw"
    database = sqlite3.connect(
        uri, uri=True, timeout=BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
    except BaseException:
        database.close()
        raise
    return database


def create_private_file(path: Path) -> None:
    """Create an empty file that only its owner can read, if there is none. SQLite gives its side files that mode."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)


def truncate_wal(database: sqlite3.Connection) -> bool:
    """Move the write-ahead log into the file and empty it, under the write lock. False if a reader prevented that."""
    return not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]


def get_error_code(error: sqlite3.Error) -> int:
    """The primary result code."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def create_damage_error(path: Path) -> Error:
    message = f"{path} is damaged, or is not a samepatient registry. It was left as it is."
    return Error("damaged", f"{message} Restore it from a backup.")


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Raise SQLite's and the system's errors as ``damaged`` or ``io``, naming `path`."""
    try:
        yield
    except UnicodeDecodeError:
        # SQLite's message about a damaged schema quotes the damaged bytes.
        raise create_damage_error(path) from None
    except sqlite3.Error as error:
        if get_error_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise create_damage_error(path) from None
        raise Error("io", f"Could not use {path}: {error}. Nothing was changed.") from None
    except OSError as error:
        raise Error("io", f"Could not open {path}: {error.strerror}.") from None


class SharedConnection:
    """A connection that one thread uses at a time, and that opens when it is needed."""

    def __init__(self, path: Path) -> None:
        self.lock = threading.RLock()
        self._path = path.resolve()
        self._database: sqlite3.Connection | None = None
        _CONNECTIONS[next(_CONNECTION_NUMBERS)] = self

    @contextmanager
    def use(self) -> Iterator[sqlite3.Connection]:
        with self.lock:
            if self._database is None:
                with translate_errors(self._path):
                    self._database = connect(self._path)
            yield self._database

    def close(self) -> None:
        with self.lock:
            if self._database is not None:
                self._database.close()
                self._database = None


_CONNECTIONS: weakref.WeakValueDictionary[int, SharedConnection] = weakref.WeakValueDictionary()
_CONNECTION_NUMBERS = itertools.count()
_LOCKED_CONNECTIONS: list[SharedConnection] = []


def _close_before_fork() -> None:
    """A child would assume that it holds its parent's file locks, and its commits could be lost."""
    # Newest first: a store's writer is locked before its reader, as in a command.
    for connection in reversed(list(_CONNECTIONS.values())):
        connection.lock.acquire()
        _LOCKED_CONNECTIONS.append(connection)
        connection.close()


def _release_after_fork() -> None:
    while _LOCKED_CONNECTIONS:
        _LOCKED_CONNECTIONS.pop().lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork, after_in_parent=_release_after_fork, after_in_child=_release_after_fork
    )
