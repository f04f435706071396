"""Keeps a registry's events in SQLite. It knows them only as a sequence of bytes."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from samepatient.errors import Error
from samepatient.registry.connection import (
    SharedConnection,
    connect,
    create_damage_error,
    create_private_file,
    get_error_code,
    translate_errors,
    truncate_wal,
)

APPLICATION_ID = int.from_bytes(b"SPRG")
FILE_VERSION = 2

# A writer outwaits any load, in short attempts so that Ctrl-C is handled.
WRITE_TIMEOUT_SECONDS = 30 * 60
ATTEMPT_TIMEOUT_SECONDS = 0.25

# Recent commands have a row each. After this many they move to the snapshot, whose large blocks open quickly.
COMMANDS_PER_BLOCK = 256
MAX_BLOCK_BYTES = 4 << 20

# Small checkpoints keep any one command short.
COMMANDS_PER_CHECKPOINT = 64

# A row's `stop` is the position just after its bytes.
_VERSION_1_SCHEMA = (
    "CREATE TABLE snapshot (stop INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",
    "CREATE TABLE events (stop INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",
    "CREATE TABLE head (stop INTEGER NOT NULL)",
    "INSERT INTO head VALUES (0)",
    f"PRAGMA application_id = {APPLICATION_ID}",
)
_MIGRATION_FROM_VERSION_1 = (
    "ALTER TABLE head ADD COLUMN generation INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE head ADD COLUMN purged INTEGER NOT NULL DEFAULT 0",
    f"PRAGMA user_version = {FILE_VERSION}",
)


class Head(NamedTuple):
    """The state of the file.

    Attributes:
        position: The length of the events.
        generation: Changes when an erasure or a restore replaces the events, which must then be read from the start.
        purged: No free page or write-ahead log holds a value that was erased before this position.
    """

    position: int = 0
    generation: int = 0
    purged: int = 0


class Store:
    """One registry file. Reads have their own connection, so they never wait for a writer."""

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._reader = SharedConnection(path)
        self._writer = SharedConnection(path)
        self._is_wal_enabled = False
        self._is_checkpoint_due = False
        try:
            with translate_errors(path):
                self._open(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._reader.close()
        self._writer.close()

    def read(self, known: Head) -> tuple[Head, list[bytes]]:
        """The file's head and, in parts, the events after `known`: all of them if the generation has changed."""
        with translate_errors(self.path), self._reader.use() as database:
            if (head := self._read_head(database))[:2] == known[:2]:
                return head, []
            database.execute("BEGIN")
            try:
                head = self._read_head(database)
                position = known.position if head.generation == known.generation else 0
                query = "SELECT CAST(bytes AS BLOB) FROM {} WHERE stop > ? ORDER BY stop"
                tables = ("snapshot", "events")
                parts = [row[0] or b"" for table in tables for row in database.execute(query.format(table), [position])]
            finally:
                database.rollback()
        if not parts and head.position == position:
            return head, []
        overlap = sum(map(len, parts)) - (head.position - position)
        if not parts or not 0 <= overlap < len(parts[0]):
            raise create_damage_error(self.path)
        parts[0] = parts[0][overlap:]
        return head, parts

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock. What `append` or `rewrite` has not stored by the end is dropped."""
        with self._writer.use() as database:
            try:
                with translate_errors(self.path):
                    if not self._is_wal_enabled:
                        _execute_when_unlocked(database, "PRAGMA journal_mode = WAL")
                        self._is_wal_enabled = True
                    _execute_when_unlocked(database, "BEGIN IMMEDIATE")
                yield
            finally:
                with suppress(sqlite3.Error):
                    database.rollback()
            if self._is_checkpoint_due:
                self._checkpoint(database)

    def append(self, position: int, events: bytes) -> None:
        """Store the events that follow `position`, inside `writing`. They are on disk when it returns."""
        with translate_errors(self.path), self._writer.use() as database:
            _migrate(database)
            is_large = len(events) > MAX_BLOCK_BYTES // COMMANDS_PER_BLOCK
            command_count = database.execute("SELECT count(*) FROM events").fetchone()[0]
            if is_large or command_count >= COMMANDS_PER_BLOCK:
                recent = b"".join(row[0] for row in database.execute("SELECT bytes FROM events ORDER BY stop"))
                database.execute("DELETE FROM events")
                _insert_blocks(database, "snapshot", position - len(recent), recent)
            _insert_blocks(database, "snapshot" if is_large else "events", position, events)
            database.execute("UPDATE head SET stop = ?", [position + len(events)])
            database.commit()
            self._is_checkpoint_due |= is_large or (command_count + 1) % COMMANDS_PER_CHECKPOINT == 0

    def rewrite(self, snapshot: bytes) -> int:
        """Replace all events, inside `writing`, and return the new generation."""
        with translate_errors(self.path), self._writer.use() as database:
            database.execute("DELETE FROM events")
            database.execute("DELETE FROM snapshot")
            _insert_blocks(database, "snapshot", 0, snapshot)
            database.execute("UPDATE head SET stop = ?", [len(snapshot)])
            generation = start_generation(database)
            database.commit()
        return generation

    def purge(self, head: Head) -> None:
        """Destroy the free pages and write-ahead log frames that may hold values erased before `head`."""
        with translate_errors(self.path), self._writer.use() as database:
            _execute_when_unlocked(database, "VACUUM")
            with closing(connect(self.path)) as checkpointer:
                if not truncate_wal(checkpointer):
                    raise Error("io", f"Another process is still reading an earlier state of {self.path}.")
            with self.writing():
                _migrate(database)
                database.execute("UPDATE head SET purged = max(purged, ?) WHERE generation = ?", head[:2])
                database.commit()

    def _checkpoint(self, writer: sqlite3.Connection) -> None:
        """Checkpoint through the reader while the writer holds the write lock. If that fails, a later command does."""
        with suppress(sqlite3.Error):
            try:
                writer.execute("BEGIN IMMEDIATE")
                with self._reader.use() as reader:
                    reader.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                self._is_checkpoint_due = False
            finally:
                writer.rollback()

    def _open(self, create: bool) -> None:
        if create:
            create_private_file(self.path)
        elif not self.path.exists():
            raise Error("not_found", f"There is no registry at {self.path}.")
        with self._writer.use() as database:
            if create and _is_blank(database):
                self.path.chmod(0o600)
                with self.writing():
                    for statement in _VERSION_1_SCHEMA + _MIGRATION_FROM_VERSION_1 if _is_blank(database) else ():
                        database.execute(statement)
                    database.commit()
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise create_damage_error(self.path)
            version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FILE_VERSION:
            message = f"{self.path} has format version {version}, and this release reads up to version {FILE_VERSION}."
            raise Error("unsupported_version", f"{message} Upgrade samepatient.")

    def _read_head(self, database: sqlite3.Connection) -> Head:
        # A version 1 file has only the first column, until its first write.
        match database.execute("SELECT * FROM head").fetchall():
            case [(int(), int(), int()) as row] | [(int(),) as row]:
                return Head(*row)
        raise create_damage_error(self.path)


def start_generation(database: sqlite3.Connection) -> int:
    """Make every process that has the registry open read it from the start."""
    _migrate(database)
    generation = secrets.randbits(63)
    database.execute("UPDATE head SET generation = ?", [generation])
    return generation


def _migrate(database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA user_version").fetchone()[0] == 1:
        for statement in _MIGRATION_FROM_VERSION_1:
            database.execute(statement)


def _execute_when_unlocked(database: sqlite3.Connection, statement: str) -> None:
    deadline = time.monotonic() + WRITE_TIMEOUT_SECONDS
    database.execute(f"PRAGMA busy_timeout = {ATTEMPT_TIMEOUT_SECONDS * 1000:.0f}")
    while True:
        try:
            database.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            if get_error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
        time.sleep(0.001)


def _is_blank(database: sqlite3.Connection) -> bool:
    query = "SELECT (SELECT count(*) FROM sqlite_master) = 0 AND application_id = 0 FROM pragma_application_id"
    return bool(database.execute(query).fetchone()[0])


def _insert_blocks(database: sqlite3.Connection, table: str, position: int, events: bytes) -> None:
    for start in range(0, len(events), MAX_BLOCK_BYTES):
        block = memoryview(events)[start : start + MAX_BLOCK_BYTES]
        database.execute(f"INSERT INTO {table} VALUES (?, ?)", [position + start + len(block), block])
