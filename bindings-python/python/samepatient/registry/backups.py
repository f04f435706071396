"""Verified copies of a registry and its access file. Both directions are safe while other processes use them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from samepatient.errors import Error
from samepatient.io.output import check_outputs, replace_atomically
from samepatient.registry import erasures
from samepatient.registry.connection import (
    connect,
    create_damage_error,
    create_private_file,
    translate_errors,
    truncate_wal,
)
from samepatient.registry.queries import Queries
from samepatient.registry.store import start_generation

_ACCESS_SUFFIX = ".access"
_SIDE_FILE_SUFFIXES = ("-wal", "-shm", "-journal")


class BackupResult(NamedTuple):
    """What a backup wrote.

    Attributes:
        files: The registry's file, and the access file if there is one.
        records: The live records in it.
        patients: Their patients.
    """

    files: list[Path]
    records: int
    patients: int


class RestoreResult(NamedTuple):
    """What a restore wrote.

    Attributes:
        files: The registry's file, and the access file unless the current one was kept.
        records: The live records in it.
        patients: Their patients.
        are_erasures_known: False if there was no readable registry to list the erasures since the backup.
        erased: The patients who were erased since the backup, and have been erased again.
        unerased: Those who have not, and whose values are back.
        removed_users: The backup's users, if there was no readable access file to show whose access had ended.
        damaged_files: Where the unreadable files that it replaced are now.
    """

    files: list[Path]
    records: int
    patients: int
    are_erasures_known: bool
    erased: tuple[str, ...]
    unerased: tuple[str, ...]
    removed_users: tuple[str, ...]
    damaged_files: tuple[Path, ...]


def back_up(path: Path, backup_path: Path) -> BackupResult:
    """Copy the registry at `path` and its access file. An earlier backup is replaced only by a verified one."""
    copies = _list_copies(path, backup_path)
    with ExitStack() as stack:
        staged_paths = []
        # The registry goes first, so that the access trail covers every look at the state that is copied.
        for source, target in copies:
            if _add_suffix(target, "-wal").exists():
                raise Error("usage", f"{target} is a database in use. Choose another name for the backup.")
            staged_paths.append(stack.enter_context(replace_atomically(target)))
            _copy_database(source, staged_paths[-1])
        record_count, patient_count = _replay(staged_paths[0], path)
        for _, target in copies:
            if target.exists():
                target.chmod(0o600)
    if len(copies) == 1:
        _add_suffix(backup_path, _ACCESS_SUFFIX).unlink(missing_ok=True)
    return BackupResult([target for _, target in copies], record_count, patient_count)


def restore(path: Path, backup_path: Path, *, repeat_erasures: bool, restore_access: bool) -> RestoreResult:
    """Verify and edit temporary copies of the backup first, so that no erased value or revoked key is served."""
    if not backup_path.is_file():
        raise Error("not_found", f"There is no backup at {backup_path}.")
    copies = _list_copies(backup_path, path)
    damaged_files: list[Path] = []
    with translate_errors(path), TemporaryDirectory(prefix=".samepatient-", dir=path.resolve().parent) as directory:
        staged_paths = {target: Path(directory, target.name) for _, target in copies}
        for source, target in copies:
            _copy_database(source, staged_paths[target])
        _replay(staged_paths[path], backup_path)

        # The events may still be readable in a file that fails SQLite's integrity check, so they are read first.
        known_erasures = None
        with _move_if_damaged(path, damaged_files):
            known_erasures = erasures.list_erasures(path) if _has_content(path) else None
        _move_unless_intact(path, damaged_files)
        erased_ids: tuple[str, ...] = ()
        if known_erasures and repeat_erasures:
            erased_ids = erasures.repeat_erasures(staged_paths[path], known_erasures)
        # Opening the copy also purges the erased values from its free pages.
        with Queries(staged_paths[path], None, create=False) as registry:
            figures, unerased_ids = registry.figures(), erasures.list_unerased_ids(registry, known_erasures or [])
        with closing(connect(staged_paths[path])) as database:
            start_generation(database)

        removed_users: tuple[str, ...] = ()
        if (access_path := _add_suffix(path, _ACCESS_SUFFIX)) in staged_paths:
            _move_unless_intact(access_path, damaged_files)
            if not restore_access and _has_content(access_path):
                del staged_paths[access_path]
            elif not restore_access:
                removed_users = _remove_users(staged_paths[access_path])
        for target, staged_path in staged_paths.items():
            _overwrite_database(staged_path, target)
    return RestoreResult(
        files=list(staged_paths),
        records=figures["records"],
        patients=figures["patients"],
        are_erasures_known=known_erasures is not None,
        erased=erased_ids,
        unerased=unerased_ids,
        removed_users=removed_users,
        damaged_files=tuple(damaged_files),
    )


def _add_suffix(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _list_copies(source: Path, target: Path) -> list[tuple[Path, Path]]:
    """The registry's file and its access file, if it has one, each with its target."""
    sources, targets = ([path, _add_suffix(path, _ACCESS_SUFFIX)] for path in (source, target))
    side_files = [_add_suffix(path, suffix) for path in sources for suffix in _SIDE_FILE_SUFFIXES]
    check_outputs(targets, [*sources, *side_files])
    return [(source, target) for source, target in zip(sources, targets, strict=True) if source.exists()]


def _copy_database(source: Path, target: Path) -> None:
    """Copy one consistent state, with what is in the write-ahead log and without free pages."""
    create_private_file(target)
    with translate_errors(source):
        with closing(connect(source)) as database:
            database.execute("VACUUM INTO ?", [os.fspath(target)])
        with closing(connect(target)) as database:
            _check_integrity(database, source)


def _check_integrity(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA integrity_check").fetchall() != [("ok",)]:
        raise create_damage_error(path)


def _replay(copy: Path, original: Path) -> tuple[int, int]:
    """Verify every checksum and event of a copy, and return its record and patient counts."""
    try:
        with Queries(copy, None, create=False) as registry:
            figures = registry.figures()
    except Error as error:
        raise Error(error.kind, error.message.replace(str(copy), str(original))) from None
    return figures["records"], figures["patients"]


def _overwrite_database(source: Path, target: Path) -> None:
    """Write through SQLite, which takes the write lock and supersedes a write-ahead log that a crash left behind."""
    create_private_file(target)
    target.chmod(0o600)
    with closing(connect(source)) as original, closing(connect(target)) as database:
        original.backup(database)
        truncate_wal(database)


@contextmanager
def _move_if_damaged(path: Path, damaged_files: list[Path]) -> Iterator[None]:
    """If the block finds `path` damaged, rename it and its side files, which may hold later commands."""
    try:
        with translate_errors(path):
            yield
    except Error as error:
        if error.kind != "damaged":
            raise
        damaged_files.append(_add_suffix(path, f".damaged-{os.urandom(3).hex()}"))
        for suffix in ("", *_SIDE_FILE_SUFFIXES):
            if _add_suffix(path, suffix).exists():
                _add_suffix(path, suffix).rename(_add_suffix(damaged_files[-1], suffix))


def _move_unless_intact(path: Path, damaged_files: list[Path]) -> None:
    if path.exists():
        with _move_if_damaged(path, damaged_files), closing(connect(path)) as database:
            _check_integrity(database, path)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _remove_users(access_path: Path) -> tuple[str, ...]:
    """Return their names. Deleting credentials is not enough, because MLLP admits a user by a certificate's name."""
    with closing(connect(access_path)) as database:
        names = tuple(name for (name,) in database.execute("SELECT name FROM users ORDER BY name"))
        database.executescript("DELETE FROM credentials; DELETE FROM users")
    return names
