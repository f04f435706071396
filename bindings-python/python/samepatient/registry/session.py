"""Synchronizes the registry in memory with the one in the file, across threads and processes."""

import getpass
import os
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Self

from samepatient._native import RegistryEngine
from samepatient.errors import Error
from samepatient.registry.arguments import coerce_text
from samepatient.registry.store import Head, Store


class Session:
    """An open registry. Every call first catches up with what other processes have written."""

    def __init__(self, path: str | os.PathLike[str] | None, actor: str | None, create: bool) -> None:
        self.path = None if path in (None, ":memory:") else Path(path or "")
        self._actor = actor
        self._engine = RegistryEngine()
        self._lock = threading.RLock()
        self._is_closed = False
        self._head = Head()
        self._reading_depth = 0
        self._store = None if self.path is None else Store(self.path, create=create)
        try:
            self._catch_up()
            try:
                self._purge_erased_values()
            except Error as error:
                warnings.warn(error.message, stacklevel=3)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        """Close the file. Every command is already on disk."""
        self._is_closed = True
        if self._store is not None:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def reading(self, *, build_indexes: bool = True) -> Iterator[RegistryEngine]:
        """Yield the engine, up to date. Every call inside the block sees this one state."""
        with self._current() as engine:
            if build_indexes:
                engine.prepare()
            self._reading_depth += 1
            try:
                yield engine
            finally:
                self._reading_depth -= 1

    @contextmanager
    def _current(self) -> Iterator[RegistryEngine]:
        with self._lock:
            if not self._reading_depth:
                self._catch_up()
            yield self._engine

    @contextmanager
    def writing(self, *, keep: bool = True) -> Iterator[RegistryEngine]:
        """One transaction: what the block does to the engine is on disk afterwards, or is rolled back."""
        store = self._store if keep else None
        # The file's lock comes first, so that readers here never wait for a writer that is itself waiting.
        with store.writing() if store else nullcontext(), self._lock:
            self._catch_up()
            engine, position = self._engine, self._engine.position
            try:
                yield engine
                if store and engine.last_erasure_position > position:
                    self._head = self._head._replace(generation=store.rewrite(engine.events_since(0)))
                elif store and engine.position > position:
                    store.append(position, engine.events_since(position))
            except BaseException:
                engine.rewind(position)
                raise
            if not keep:
                engine.rewind(position)

    def _catch_up(self) -> None:
        if self._is_closed:
            raise Error("invalid_input", "This registry is closed.")
        if self._store is None:
            return
        head, events = self._store.read(self._head._replace(position=self._engine.position))
        engine = self._engine if head.generation == self._head.generation else RegistryEngine()
        try:
            if events:
                engine.apply(*events)
        except Error as error:
            raise Error(error.kind, f"Cannot use {self.path}. {error.message}") from None
        self._engine, self._head = engine, head

    def _purge_erased_values(self) -> None:
        """Finish the last erasure, also one that was interrupted after its commit."""
        with self._current() as engine:
            head, is_purged = self._head, engine.last_erasure_position <= self._head.purged
        if self._store is None or is_purged:
            return
        try:
            self._store.purge(head)
        except Error as error:
            message = (
                f"A patient is erased, but unused parts of {self.path} may hold their values until it is opened again."
            )
            raise Error(error.kind, f"{message} {error.message.removesuffix(' Nothing was changed.')}") from None

    def get_context(self, actor: str | None) -> tuple[str, int]:
        """The actor and time of a command for the engine."""
        if actor is None and self._actor is None:
            self._actor = _get_login_name()
        return coerce_text(self._actor if actor is None else actor), get_time_ms()


def get_time_ms() -> int:
    """Milliseconds since 1970 began."""
    return time.time_ns() // 1_000_000


def _get_login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise Error("invalid_input", "Name the actor: this process has no login name to record.", "actor") from None
