"""The SQLite file of users and looks. It is separate from the registry's, so that a look never waits for a load."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from samepatient.errors import Error
from samepatient.registry.connection import connect, create_private_file, truncate_wal

FORMAT_VERSION = 2
SIGNED_IN = "signed in"

_WRITES_PER_CHECKPOINT = 200
_VERSION_1 = (
    "CREATE TABLE users (name TEXT PRIMARY KEY COLLATE NOCASE, roles TEXT NOT NULL, source TEXT)",
    """CREATE TABLE credentials (
        hash BLOB PRIMARY KEY, kind TEXT NOT NULL, user TEXT NOT NULL COLLATE NOCASE,
        issued REAL NOT NULL, expires REAL)""",
    """CREATE TABLE looks (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, user TEXT NOT NULL COLLATE NOCASE,
        action TEXT NOT NULL, patients TEXT NOT NULL)""",
    "CREATE INDEX looks_by_user ON looks (user, id)",
    f"CREATE INDEX sign_ins ON looks (action) WHERE action = '{SIGNED_IN}'",
    "CREATE TABLE seen (patient TEXT, look INTEGER, PRIMARY KEY (patient, look)) WITHOUT ROWID",
    "CREATE TRIGGER looks_stay BEFORE DELETE ON looks BEGIN SELECT RAISE(ABORT, 'append-only'); END",
    "CREATE TRIGGER looks_hold BEFORE UPDATE ON looks BEGIN SELECT RAISE(ABORT, 'append-only'); END",
)
# Version 1 indexed looks by patient id, in `seen`. Its rows wait in `unresolved_looks` for `resolve_version_1_looks`.
_VERSION_2 = (
    "ALTER TABLE seen RENAME TO unresolved_looks",
    "CREATE TABLE shown_records (record TEXT, look INTEGER, PRIMARY KEY (record, look)) WITHOUT ROWID",
    "CREATE INDEX shown_records_by_look ON shown_records (look)",
    *(
        f"CREATE TRIGGER shown_records_no_{change} BEFORE {change} ON shown_records"
        " BEGIN SELECT RAISE(ABORT, 'append-only'); END"
        for change in ("delete", "update")
    ),
)
_MIGRATIONS = (_VERSION_1, _VERSION_2)


class AccessFile:
    """The access file of the registry at `registry_path`, migrated on opening. Safe to share between threads."""

    def __init__(self, registry_path: str | os.PathLike[str], *, clock: Callable[[], float] = time.time) -> None:
        self.path = Path(f"{os.fspath(registry_path)}.access")
        self.clock = clock
        self._write_count = 0
        self._lock = threading.RLock()
        try:
            create_private_file(self.path)
        except OSError as cause:
            raise Error("io", f"Cannot make {self.path}: {cause.strerror}.") from None
        try:
            self._db = connect(self.path)
            self._migrate()
        except sqlite3.OperationalError as cause:
            raise Error("io", f"Cannot open {self.path}: {cause}.") from None
        except sqlite3.DatabaseError:
            raise Error("damaged", f"{self.path} is damaged or is not an access file.") from None

    def _migrate(self) -> None:
        with self._transaction():
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise Error("unsupported_version", f"{self.path} was written by a newer samepatient.")
            for number, statements in enumerate(_MIGRATIONS[version:], version + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    self._db.execute(statement)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        """Closes the file."""
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self, *, durable: bool = False) -> Iterator[None]:
        with self._lock:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
            self._write_count += 1
            # A revoked key must not come back after a power cut.
            if durable or self._write_count % _WRITES_PER_CHECKPOINT == 0:
                truncate_wal(self._db)
