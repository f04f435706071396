"""The checks that every request passes before a handler sees it."""

import logging
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from samepatient._native import fhir_outcome, fhir_status
from samepatient.errors import Error
from samepatient.fhir import Answer
from samepatient.server.access import Role, User
from samepatient.server.api import build_response
from samepatient.server.rate_limit import RateLimiter
from samepatient.server.render import render_page
from samepatient.server.sign_in import get_cookie_name
from samepatient.server.site import Call, HttpError, Site

MAX_BODY_BYTES = 1 << 20

log = logging.getLogger("samepatient.server")

_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Action:
    """One method of a route. `roles` may call it; none at all means that it is public."""

    handler: Callable[[Call], Response]
    roles: tuple[Role, ...]
    writes: bool = False


class Limiters:
    """Shared by all routes. Reads and writes have separate threads, so that a blocked writer never delays a reader."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.desks = RateLimiter(clock)
        self.reads = CapacityLimiter(4)
        self.writes = CapacityLimiter(1)


@dataclass(frozen=True)
class Guard:
    """The ASGI application of one path. An `api` path answers in FHIR and may be called by listed origins."""

    site: Site
    limiters: Limiters
    path: str
    actions: Mapping[str, Action]
    api: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answers one request and logs the route's pattern, never the path or query that was sent."""
        started = time.perf_counter()
        request, user = Request(scope, receive), None
        try:
            self._check_sender(request)
            if request.method == "OPTIONS" and self._is_allowed_origin(request):
                response = self._answer_preflight()
            else:
                user = self._authenticate(request)
                response = await self._dispatch(request, user)
        except ClientDisconnect:
            return
        except Exception as error:
            response = self._render_error(request, user, error)
        self._add_headers(request, response)
        await response(scope, receive, send)
        name, elapsed = user.name if user else "-", (time.perf_counter() - started) * 1000
        log.info("%s %s %s %d %.1fms", name, request.method, self.path, response.status_code, elapsed)

    def _is_allowed_origin(self, request: Request) -> bool:
        return self.api and request.headers.get("origin") in self.site.address.origins

    def _check_sender(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self.site.address.is_known_host(host):
            raise HttpError(400, "This server does not answer to that host name. List it with --allow-host or --url.")
        if origin is None or self.site.address.is_own_origin(origin, request.scope["scheme"], host):
            return
        if not self._is_allowed_origin(request):
            advice = "List it with --allow-origin." if self.api else "Behind a proxy, give the server its --url."
            raise HttpError(403, f"Pages of that origin may not call this route. {advice}")

    def _answer_preflight(self) -> Response:
        headers = {
            "access-control-allow-methods": ", ".join(self.actions),
            "access-control-allow-headers": "authorization, content-type, prefer",
            "access-control-max-age": "600",
        }
        return Response(status_code=204, headers=headers)

    def _authenticate(self, request: Request) -> User | None:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.site.access.authenticate("key", key.strip())
        # A browser sends the cookie by itself, so it counts only for the console, and for a change only
        # when the browser also says which page asked.
        session = request.cookies.get(get_cookie_name(self.site))
        if session is None or self.api or (request.method != "GET" and "origin" not in request.headers):
            return None
        return self.site.access.authenticate("session", session)

    async def _dispatch(self, request: Request, user: User | None) -> Response:
        action = self.actions.get(request.method)
        if action is None:
            if not self.actions:
                raise HttpError(404, "There is no such route.")
            raise HttpError(405, f"This route takes {' or '.join(self.actions)}.")
        if action.roles:
            if user is None:
                raise HttpError(401, "Send a user's key in the header 'Authorization: Bearer <key>'.")
            if user.roles.isdisjoint(action.roles):
                raise HttpError(403, f"This needs the role {' or '.join(action.roles)}.")
            if "desk" in action.roles and user.is_desk_only and not self.limiters.desks.try_acquire(user.name):
                raise HttpError(429, "This desk key has made too many look-ups. Retry after one second.")
        call = Call(self.site, request, await _read_body(request), user)
        limiter = self.limiters.writes if action.writes else self.limiters.reads
        return await to_thread.run_sync(self._run_handler, action, call, limiter=limiter)

    def _run_handler(self, action: Action, call: Call) -> Response:
        # An answer and its look come from one state of the registry, whatever other processes commit meanwhile.
        with self.site.registry.reading() if action.roles and not action.writes else nullcontext():
            return action.handler(call)

    def _render_error(self, request: Request, user: User | None, error: Exception) -> Response:
        if isinstance(error, HttpError):
            status, message = error.status, str(error)
        elif isinstance(error, Error):
            status, message = fhir_status(error.kind), str(error)
        else:
            # Another library's message may quote a patient's value; its type and traceback cannot.
            log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            status, message = 500, "The server failed. Its log says where."
        if self.api:
            response = build_response(Answer(*fhir_outcome(status, message)))
        elif status == 401:
            response = _ask_to_sign_in(request)
        else:
            response = render_page("error.html", user=user, status=status, message=message)
        if status == 401:
            response.headers["www-authenticate"] = 'Bearer realm="samepatient"'
        if status == 429:
            response.headers["retry-after"] = "1"
        if status == 405:
            response.headers["allow"] = ", ".join(self.actions)
        return response

    def _add_headers(self, request: Request, response: Response) -> None:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        if self._is_allowed_origin(request):
            response.headers["access-control-allow-origin"] = request.headers["origin"]
            response.headers["access-control-expose-headers"] = "location, retry-after"


def _ask_to_sign_in(request: Request) -> Response:
    if request.method == "GET" and request.scope["path"] == "/":
        return RedirectResponse("/sign-in", 303)
    error = (
        "Your session has ended, and nothing was changed. Sign in and repeat it." if request.method == "POST" else None
    )
    return render_page("sign_in.html", user=None, status=401, error=error)


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HttpError(413, f"A request's body may hold at most {MAX_BODY_BYTES} bytes.")
    return bytes(body)
