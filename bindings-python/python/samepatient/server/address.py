"""The names by which the server may be reached, and the pages that may call it."""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from samepatient.errors import Error

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Address:
    """`url` is the public address, `hosts` are further host names, and `origins` may call the API from a browser."""

    def __init__(self, url: str | None = None, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> None:
        self.url = None if url is None else _validate_origin(url)
        self.origins = frozenset(_validate_origin(origin) for origin in origins)
        listed = [*hosts, urlsplit(self.url).netloc] if self.url else hosts
        self._hosts = {*_LOOPBACK_NAMES, *(_validate_host(host) for host in listed)}

    def is_known_host(self, host: str) -> bool:
        """Whether a Host header names this server. Any other name may be a rebound DNS record."""
        return _parse_host_name(host) in self._hosts

    def get_origin(self, scheme: str, host: str) -> str:
        """The origin that goes into links."""
        return self.url or f"{scheme}://{host}"

    def is_own_origin(self, origin: str, scheme: str, host: str) -> bool:
        """Whether an Origin header names one of this server's own pages."""
        return origin in (self.url, f"{scheme}://{host.lower()}")


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a server that listens here."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse_host_name(host: str) -> str | None:
    try:
        parts = urlsplit(f"//{host}")
        _ = parts.port
    except ValueError:
        return None
    return parts.hostname if parts.netloc == host and "@" not in host and "*" not in host else None


def _validate_host(host: str) -> str:
    name = _parse_host_name(host)
    if name is None:
        raise Error("invalid_input", f"{host!r} is not a host name such as mpi.example.org.")
    return name


def _validate_origin(text: str) -> str:
    """The origin as a browser spells it."""
    scheme, _, host = text.lower().removesuffix("/").partition("://")
    if scheme not in _DEFAULT_PORTS or _parse_host_name(host) is None:
        raise Error(
            "invalid_input", f"{text!r} is not an origin such as https://mpi.example.org (no path, no wildcard)."
        )
    return f"{scheme}://{host.removesuffix(f':{_DEFAULT_PORTS[scheme]}')}"
