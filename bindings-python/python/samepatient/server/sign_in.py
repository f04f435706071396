"""Signing in to the console and out of it."""

import hashlib
import os

from starlette.responses import Response

from samepatient.server.render import redirect, render_page
from samepatient.server.site import Call, Site


def get_cookie_name(site: Site) -> str:
    """The cookie's name. Cookies ignore ports, so two registries on one host need two names."""
    return f"samepatient_{hashlib.sha256(os.fsencode(site.access.path.absolute())).hexdigest()[:8]}"


def show_form(_: Call) -> Response:
    """The sign-in page. A link's code is in the fragment, which reaches no server, proxy or log."""
    return render_page("sign_in.html", user=None, error=None)


def sign_in(call: Call) -> Response:
    """Starts a session."""
    session = call.site.access.sign_in(call.get_text("secret"))
    if session is None:
        error = "That is not a steward's or auditor's key, or the link was already used or has expired."
        return render_page("sign_in.html", user=None, status=401, error=error)
    response = redirect("/")
    secure = call.origin.startswith("https:")
    response.set_cookie(get_cookie_name(call.site), session, httponly=True, samesite="strict", secure=secure)
    return response


def sign_out(call: Call) -> Response:
    """Ends the session."""
    cookie = get_cookie_name(call.site)
    call.site.access.sign_out(call.request.cookies.get(cookie, ""))
    call.site.workspaces.clear(call.user.name)
    response = redirect("/sign-in")
    response.delete_cookie(cookie)
    return response
