"""What every request handler is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request

from samepatient._native import ConsoleQueries
from samepatient.registry import Registry
from samepatient.server.access import Access, User
from samepatient.server.address import Address
from samepatient.server.workspace import Workspace, Workspaces

Json = dict[str, Any]

# Entries, events and revisions are 32-bit numbers.
_MAX_NUMBER = 2**32 - 1


class HttpError(Exception):
    """Ends a request with a status and a message that is safe to show."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Site:
    """One running server."""

    registry: Registry
    access: Access
    address: Address
    workspaces: Workspaces = field(default_factory=Workspaces)

    @contextmanager
    def open_queries(self) -> Iterator[ConsoleQueries]:
        """Lends the console's queries. Every read of the registry within the block sees one state."""
        with self.registry.reading() as engine:
            yield ConsoleQueries(engine)


@dataclass(frozen=True)
class Call:
    """A request that has passed the guard, with its whole body."""

    site: Site
    request: Request
    body: bytes
    caller: User | None

    @property
    def user(self) -> User:
        """The caller of a route that needs one."""
        if self.caller is None:
            raise HttpError(401, "This route needs a user's credential.")
        return self.caller

    @property
    def workspace(self) -> Workspace:
        """The console's state for this user."""
        return self.site.workspaces.get(self.user.name)

    @property
    def origin(self) -> str:
        """The scheme, host and port by which clients reach the server."""
        return self.site.address.get_origin(self.request.scope["scheme"], self.request.headers["host"])

    @cached_property
    def form(self) -> ImmutableMultiDict[str, str]:
        """The fields of a posted form, or of the query."""
        if self.request.method != "POST":
            return self.request.query_params
        return ImmutableMultiDict(parse_qsl(self.body.decode(errors="replace")))

    def get_text(self, name: str) -> str:
        """A path parameter or form field; empty if absent."""
        return str(self.request.path_params.get(name) or self.form.get(name, "")).strip()

    def get_number(self, name: str, default: int | None = None, *, maximum: int = _MAX_NUMBER) -> int:
        """A path parameter or form field, as a non-negative integer."""
        text = self.get_text(name)
        if not text and default is not None:
            return default
        if not (text.isascii() and text.isdigit() and len(text) <= len(str(maximum)) and int(text) <= maximum):
            raise HttpError(400, f"'{name}' must be a whole number from 0 to {maximum}.")
        return int(text)

    def record_look(self, action: str, *patient_ids: str, records: list[Json] | None = None) -> None:
        """Appends a look to the access trail. Call it before answering: what cannot be recorded is not shown.

        Args:
            records: The `source` and `id` of each record shown. By default, the patients' live records.
        """
        with self.site.open_queries() as queries:
            if records is None:
                references = [one for patient in patient_ids for one in queries.get_patient_references(patient, True)]
            else:
                references = queries.get_record_references([(record["source"], record["id"]) for record in records])
        self.site.access.record_look(self.user.name, action, patient_ids, references)
