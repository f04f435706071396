"""The parameters of posted searches, kept in memory so that the links to further pages hold no patient's value."""

import secrets
import threading
import time
from typing import NamedTuple

from samepatient.server.site import HttpError

LIFETIME_SECONDS = 30 * 60
MAX_SEARCHES = 4096
MAX_QUERY_CHARACTERS = 8192

Parameters = list[tuple[str, str]]


class _Search(NamedTuple):
    user_name: str
    parameters: Parameters
    expires: float


class SavedSearches:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._searches: dict[str, _Search] = {}
        self._lock = threading.Lock()

    def save(self, user_name: str, parameters: Parameters) -> str:
        """Returns the token under which only this user can load the search."""
        if sum(len(name) + len(value) + 2 for name, value in parameters) > MAX_QUERY_CHARACTERS:
            raise HttpError(413, f"A search's parameters may hold at most {MAX_QUERY_CHARACTERS} characters.")
        token, now = secrets.token_hex(16), time.monotonic()
        with self._lock:
            self._searches[token] = _Search(user_name, parameters, now + LIFETIME_SECONDS)
            while len(self._searches) > MAX_SEARCHES or next(iter(self._searches.values())).expires < now:
                del self._searches[next(iter(self._searches))]
        return token

    def load(self, user_name: str, token: str) -> Parameters:
        """The parameters that `save` was given."""
        search = self._searches.get(token)
        if search is None or search.user_name != user_name or search.expires < time.monotonic():
            raise HttpError(410, "This search has expired. Send it again.")
        return search.parameters
