"""``samepatient serve``."""

import argparse
import json
import logging
import socket
import ssl
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from samepatient._native import prepare_identifier_index
from samepatient.cli.outcome import Outcome
from samepatient.cli.users import DEFAULT_PORT, build_sign_in_link, get_operator_name
from samepatient.errors import Error, import_optional
from samepatient.registry import Registry
from samepatient.server.access import Access
from samepatient.server.address import Address, is_loopback

EXAMPLES = [
    "samepatient serve mpi.db",
    "samepatient serve mpi.db --url https://mpi.example.org  # behind a TLS proxy",
    "samepatient serve mpi.db --allow-origin https://desk.example.org",
    "samepatient serve mpi.db --mllp-port 2575",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("registry", type=Path, help="the registry's file; an empty one is made if there is none")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")
    parser.add_argument("--host", default="127.0.0.1", help="where to listen; beyond loopback needs TLS")
    parser.add_argument("--url", help="the address that users see, such as https://mpi.example.org")
    parser.add_argument("--certificate", type=Path, metavar="PEM", help="speak TLS with this certificate chain")
    parser.add_argument("--private-key", type=Path, metavar="PEM", help="its key, if not in the same file")
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="a further name to answer to; may repeat"
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may call the API with a key; may repeat",
    )
    mllp = parser.add_argument_group("HL7 v2 over MLLP")
    mllp.add_argument("--mllp-port", type=int, metavar="PORT", help="receive ADT messages here; 0 picks a free one")
    mllp.add_argument(
        "--mllp-host", metavar="HOST", help="where to listen (default: 127.0.0.1); beyond loopback needs TLS"
    )
    mllp.add_argument(
        "--mllp-client-ca",
        type=Path,
        metavar="PEM",
        help="use TLS with --certificate, and require a client certificate from this CA that names a source user",
    )
    mllp.add_argument("--mllp-source", metavar="NAME", help="without TLS: the only source that may be written")
    parser.add_argument("--quiet", action="store_true", help="log errors only, not each request")


def run(options: argparse.Namespace) -> Outcome:
    for module in ("starlette", "uvicorn", "jinja2", "prometheus_client"):
        import_optional(module, "serve")
    import uvicorn

    from samepatient.server.app import create_app
    from samepatient.server.mllp import MllpServer

    address = Address(options.url, options.allow_host, options.allow_origin)
    _check_tls(options, address)
    mllp_host, mllp_tls = options.mllp_host or "127.0.0.1", _create_mllp_tls_context(options)
    is_new = not options.registry.exists()
    with ExitStack() as stack:
        listener = stack.enter_context(_bind_listener(options.host, options.port, "--port"))
        mllp_listener = None
        if options.mllp_port is not None:
            mllp_listener = stack.enter_context(_bind_listener(mllp_host, options.mllp_port, "--mllp-port"))
        registry = stack.enter_context(Registry(options.registry))
        access = stack.enter_context(closing(Access(options.registry)))
        # Builds the indexes now, not under the first request.
        with registry.reading() as engine:
            prepare_identifier_index(engine)
        app = create_app(registry, access, address)
        local_url = f"{'http' if options.certificate is None else 'https'}://{_get_local_address(listener)}"
        mllp_address = _get_local_address(mllp_listener) if mllp_listener else None
        _print_banner(options, address.url or local_url, mllp_address, registry, access, is_new=is_new)
        level = logging.WARNING if options.quiet else logging.INFO
        logging.basicConfig(stream=sys.stderr, level=level, format="%(asctime)s %(message)s")
        if mllp_listener:
            metrics, source = app.state.metrics, options.mllp_source
            stack.enter_context(MllpServer(mllp_listener, registry, access, metrics, tls=mllp_tls, source=source))
        config = uvicorn.Config(
            app,
            # Uvicorn's own access log would hold each query.
            access_log=False,
            log_config=None,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=10,
            ssl_certfile=options.certificate,
            ssl_keyfile=options.private_key,
        )
        # Ctrl-C is how a server is meant to end. Uvicorn finishes the open requests before it raises this.
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    return Outcome("", {"stopped": True})


def _check_tls(options: argparse.Namespace, address: Address) -> None:
    if options.certificate is not None:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(options.certificate, options.private_key)
        except OSError as cause:
            raise Error("io", f"Cannot use the certificate and its key: {cause.strerror}") from None
    elif options.private_key is not None:
        raise Error("usage", "--private-key needs --certificate.")
    elif not is_loopback(options.host) and not (address.url or "").startswith("https:"):
        raise Error(
            "usage",
            "Beyond loopback, keys and patients would cross the network in the clear. "
            "Give --certificate, or put a TLS proxy in front and give its address as --url https://...",
        )


def _create_mllp_tls_context(options: argparse.Namespace) -> ssl.SSLContext | None:
    """Validates the MLLP options. MLLP has no authentication of its own, so beyond loopback it needs mutual TLS."""
    if options.mllp_port is None and (options.mllp_host or options.mllp_client_ca or options.mllp_source):
        raise Error("usage", "--mllp-host, --mllp-client-ca and --mllp-source need --mllp-port.")
    if options.mllp_client_ca is None:
        if options.mllp_host and not is_loopback(options.mllp_host):
            raise Error(
                "usage", "Beyond loopback, MLLP needs TLS with client certificates: --certificate and --mllp-client-ca."
            )
        return None
    if options.certificate is None or options.mllp_source:
        raise Error(
            "usage", "--mllp-client-ca needs --certificate, and excludes --mllp-source: each user has a source."
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_cert_chain(options.certificate, options.private_key)
    try:
        context.load_verify_locations(options.mllp_client_ca)
    except OSError as cause:
        raise Error("io", f"Cannot use --mllp-client-ca: {cause.strerror}") from None
    return context


def _bind_listener(host: str, port: int, option: str) -> socket.socket:
    """Binds before the registry is read, so that a port in use is reported at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as cause:
        raise Error("io", f"Cannot listen on {host}, port {port}: {cause}. Choose another with {option}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _get_local_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    name = {"127.0.0.1": "127.0.0.1", "::1": "[::1]"}.get(host, "localhost")
    return f"{name}:{port}"


def _print_banner(
    options: argparse.Namespace, url: str, mllp_address: str | None, registry: Registry, access: Access, *, is_new: bool
) -> None:
    is_set_up = any("steward" in user.roles or user.name == get_operator_name() for user in access.list_users())
    if not is_set_up and not access.has_signed_in():
        access.add_user(get_operator_name(), ["steward"], by=get_operator_name())
    stewards = [user.name for user in access.list_users() if "steward" in user.roles]
    # Once anyone has signed in, a restart prints no credential into whatever keeps this output.
    steward = get_operator_name() if get_operator_name() in stewards and not access.has_signed_in() else None
    link = None if steward is None else build_sign_in_link(url, access.issue_code(steward, by=steward))
    figures = registry.figures()
    if options.json:
        print(json.dumps({"url": url, "fhir": f"{url}/fhir", "mllp": mllp_address, "sign_in": link}), flush=True)
        return
    contents = f"{figures['patients']:,} patients, {figures['queue']:,} pairs to review"
    lines = [
        f"Serving {options.registry}: {'a new, empty registry' if is_new else contents}. Ctrl-C stops it.",
        f"  Console  {url}/",
        f"  FHIR     {url}/fhir",
        *([f"  MLLP     {mllp_address}"] if mllp_address else []),
        f"Sign in as {steward} (the link works once):\n  {link}"
        if link
        else f"For a sign-in link: samepatient users link {options.registry} NAME --url {url}",
        f"For an API key: samepatient users add {options.registry} NAME --role reader",
    ]
    print("\n".join(lines), flush=True)
