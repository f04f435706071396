"""``samepatient users``."""

import argparse
import getpass
from contextlib import closing
from pathlib import Path

from samepatient.cli.outcome import Outcome
from samepatient.errors import Error
from samepatient.server.access import CONSOLE_ROLES, ROLES, Access
from samepatient.server.address import Address

DEFAULT_PORT = 8000

EXAMPLES = [
    "samepatient users add mpi.db maria --role steward",
    "samepatient users add mpi.db lab-feed --role source --source urn:oid:1.2.3.4",
    "samepatient users add mpi.db front-desk --role desk",
    "samepatient users add mpi.db privacy-office --role auditor",
    "samepatient users link mpi.db maria    # a sign-in link that works once",
    "samepatient users key mpi.db lab-feed  # a new key; the old one ends",
    "samepatient users remove mpi.db maria",
    "samepatient users list mpi.db",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["add", "list", "link", "key", "remove"])
    parser.add_argument("registry", type=Path, help="the registry's file")
    parser.add_argument("name", nargs="?", help="the user, as the audit trail will name them")
    parser.add_argument(
        "--role",
        action="append",
        default=[],
        choices=ROLES,
        help="a steward works the console, an auditor reads its trail, a source feeds, a reader queries, "
        "a desk calls the look-up, a monitor reads metrics; may repeat",
    )
    parser.add_argument("--source", help="the one source, or FHIR identifier system, that the user may feed")
    parser.add_argument(
        "--url", default=f"http://127.0.0.1:{DEFAULT_PORT}", help="the server's address in links (default: %(default)s)"
    )


def run(options: argparse.Namespace) -> Outcome:
    action, name = options.action, options.name
    if (name is None) != (action == "list"):
        raise Error("usage", "`list` takes no name." if name else f"`{action}` needs a user's name.")
    if action != "add" and (options.role or options.source):
        raise Error("usage", "--role and --source go with `add`. To change them, remove the user and add them again.")
    if not options.registry.is_file():
        raise Error("io", f"There is no registry at {options.registry}. `load` or `serve` makes one.")
    url = Address(options.url).url or ""
    with closing(Access(options.registry)) as access:
        if action == "list":
            return _list_users(access)
        if action == "remove":
            access.remove_user(name, by=get_operator_name())
            return Outcome(f"Removed {name}. Their key and sessions have ended.", {"name": name})
        if action == "add":
            access.add_user(name, options.role, source=options.source, by=get_operator_name())
        key = None if action == "link" else access.issue_key(name, by=get_operator_name())
        needs_link = action == "link" or not set(options.role).isdisjoint(CONSOLE_ROLES)
        link = build_sign_in_link(url, access.issue_code(name, by=get_operator_name())) if needs_link else None
    lines = [f"Key for {name}, shown only now:\n  {key}"] if key else []
    lines += [f"Sign-in link for {name}, good once within a day:\n  {link}"] if link else []
    return Outcome("\n".join(lines), {"name": name, "key": key, "sign_in": link})


def get_operator_name() -> str:
    """The account that runs this command."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container's user may have no name.
        return "admin"


def build_sign_in_link(url: str, code: str) -> str:
    return f"{url}/sign-in#{code}"


def _list_users(access: Access) -> Outcome:
    users = access.list_users()
    width = max((len(user.name) for user in users), default=0)
    lines = [
        f"{user.name:<{width}}  {', '.join(sorted(user.roles))}{f' (feeds {user.source})' if user.source else ''}"
        for user in users
    ]
    data = [{"name": user.name, "roles": sorted(user.roles), "source": user.source} for user in users]
    return Outcome("\n".join(lines) or "There are no users yet.", data)
