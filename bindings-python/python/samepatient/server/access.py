"""The server's users and credentials. Keys, sign-in codes and sessions are random, and only their hashes are stored."""

import hashlib
import re
import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

from samepatient.errors import Error
from samepatient.server.access_file import SIGNED_IN
from samepatient.server.access_trail import AccessTrail

Role = Literal["steward", "auditor", "source", "reader", "desk", "monitor"]
ROLES: tuple[Role, ...] = get_args(Role)
CONSOLE_ROLES: tuple[Role, ...] = ("steward", "auditor")
Credential = Literal["key", "code", "session"]

CODE_SECONDS = 24 * 3600
SESSION_SECONDS = 12 * 3600
IDLE_SECONDS = 30 * 60

_NAME = re.compile(r"\w[\w.@'$\\ -]{0,63}")


@dataclass(frozen=True)
class User:
    """A named person or system. `source` is the one source that it may feed."""

    name: str
    roles: frozenset[str]
    source: str | None = None

    @property
    def is_desk_only(self) -> bool:
        """Whether the user may call the look-up only as a desk, under its restrictions."""
        return "desk" in self.roles and self.roles.isdisjoint(("reader", "steward"))


class Access(AccessTrail):
    """The users and the access trail of the registry at `registry_path`. Safe to share between threads."""

    def list_users(self) -> list[User]:
        """Every user, by name."""
        with self._lock:
            return [
                _parse_user(*row) for row in self._db.execute("SELECT name, roles, source FROM users ORDER BY name")
            ]

    def get_user(self, name: str) -> User:
        """The user of this name."""
        with self._lock:
            row = self._db.execute("SELECT name, roles, source FROM users WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise Error("not_found", f"There is no user named {name!r}.")
        return _parse_user(*row)

    def add_user(self, name: str, roles: Iterable[str], *, source: str | None = None, by: str) -> User:
        """Adds a user who has no credential yet."""
        user = User(name, frozenset(roles), source or None)
        if not _NAME.fullmatch(name):
            raise Error("invalid_input", "A user's name is 1 to 64 letters, digits, spaces or .@'-")
        if not user.roles or not user.roles <= set(ROLES):
            raise Error("invalid_input", f"A user has one or more of the roles {', '.join(ROLES)}.")
        if ("source" in user.roles) != (user.source is not None):
            raise Error("invalid_input", "The role 'source' and the source that it feeds go together.")
        roles_text = " ".join(sorted(user.roles))
        with self._transaction(durable=True):
            if not self._db.execute(
                "INSERT OR IGNORE INTO users VALUES (?, ?, ?)", (name, roles_text, user.source)
            ).rowcount:
                raise Error("conflict", f"There is already a user named {name!r}.")
            self._append_look(by, f"added the user {name} ({roles_text})")
        return user

    def remove_user(self, name: str, *, by: str) -> None:
        """Removes a user and ends their keys and sessions. The trail keeps their name."""
        with self._transaction(durable=True):
            name = self.get_user(name).name
            self._db.execute("DELETE FROM credentials WHERE user = ?", (name,))
            self._db.execute("DELETE FROM users WHERE name = ?", (name,))
            self._append_look(by, f"removed the user {name}")

    def issue_key(self, name: str, *, by: str) -> str:
        """Issues a key that never expires, and revokes the user's earlier key, links and sessions."""
        with self._transaction(durable=True):
            name = self.get_user(name).name
            self._db.execute("DELETE FROM credentials WHERE user = ?", (name,))
            self._append_look(by, f"issued a key to {name}")
            return self._issue_credential("key", name, None)

    def issue_code(self, name: str, *, by: str) -> str:
        """The code of a sign-in link. It works once, and the user's earlier link ends."""
        with self._transaction(durable=True):
            user = self.get_user(name)
            if user.roles.isdisjoint(CONSOLE_ROLES):
                raise Error("invalid_input", "Only stewards and auditors sign in. Other users send their key.")
            self._db.execute("DELETE FROM credentials WHERE user = ? AND kind = 'code'", (user.name,))
            self._append_look(by, f"issued a sign-in link to {user.name}")
            return self._issue_credential("code", user.name, CODE_SECONDS)

    def _issue_credential(self, kind: Credential, name: str, lifetime: float | None) -> str:
        now, secret = self.clock(), f"sp{kind[0]}_{secrets.token_urlsafe(32)}"
        self._db.execute("DELETE FROM credentials WHERE expires < ?", (now,))
        expires = None if lifetime is None else now + lifetime
        self._db.execute(
            "INSERT INTO credentials VALUES (?, ?, ?, ?, ?)", (_hash_secret(secret), kind, name, now, expires)
        )
        return secret

    def authenticate(self, kind: Credential, secret: str) -> User | None:
        """The user whom this credential names, unless it has expired. Using a session extends it."""
        now, digest = self.clock(), _hash_secret(secret)
        with self._lock:
            row = self._db.execute(
                "SELECT name, roles, source FROM credentials JOIN users ON name = user"
                " WHERE hash = ? AND kind = ? AND (expires IS NULL OR expires > ?)",
                (digest, kind, now),
            ).fetchone()
        if row is not None and kind == "session":
            with self._transaction():
                self._db.execute(
                    "UPDATE credentials SET expires = min(?, issued + ?) WHERE hash = ?",
                    (now + IDLE_SECONDS, SESSION_SECONDS, digest),
                )
        return None if row is None else _parse_user(*row)

    def sign_in(self, secret: str) -> str | None:
        """Exchanges a console user's code or key for a session."""
        with self._transaction():
            user = self.authenticate("code", secret) or self.authenticate("key", secret)
            if user is None or user.roles.isdisjoint(CONSOLE_ROLES):
                return None
            self._db.execute("DELETE FROM credentials WHERE hash = ? AND kind = 'code'", (_hash_secret(secret),))
            self._append_look(user.name, SIGNED_IN)
            return self._issue_credential("session", user.name, IDLE_SECONDS)

    def sign_out(self, session: str) -> None:
        """Ends a session."""
        with self._transaction():
            self._db.execute("DELETE FROM credentials WHERE hash = ? AND kind = 'session'", (_hash_secret(session),))


def _parse_user(name: str, roles: str, source: str | None) -> User:
    return User(name, frozenset(roles.split()), source)


def _hash_secret(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
