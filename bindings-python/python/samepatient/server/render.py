"""Pages, redirects and static files."""

from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse, RedirectResponse, Response

from samepatient.server import display, labels
from samepatient.server.access import User
from samepatient.server.site import Call, HttpError
from samepatient.server.workspace import Notice

_STATIC_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


def build_url(path: str, **query: object) -> str:
    """A path with the query parameters that have a value. No patient's value belongs in one."""
    parameters = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(parameters)}" if parameters else path


def _format_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")


def _format_age(seconds: float) -> str:
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return format_count(int(seconds // length), unit)
    return "under a minute"


def format_count(count: int, noun: str) -> str:
    """`count` with the singular or plural of `noun`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_score(score: float) -> str:
    """Rounded down, so that an uncertain score never reads as 1.000."""
    return f"{min(int(score * 1000), 999) / 1000:.3f}"


_templates = Environment(
    loader=PackageLoader("samepatient.server"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(url=build_url, zip=zip, labels=labels, lines=display.LINES)
_templates.globals.update(compare_lines=display.compare_lines)
_templates.filters.update(
    age=_format_age,
    bits=lambda bits: f"{bits:+.1f}".replace("-", "\N{MINUS SIGN}"),
    count="{:,}".format,
    label=labels.get_label,
    line=display.format_line,
    name=display.format_name,
    plural=format_count,
    record_id=display.format_record_id,
    score=_format_score,
    time=_format_time,
)


def compile_templates() -> None:
    """Compiles every template now, not under its first request."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def render_page(
    template: str, *, user: User | None, status: int = 200, notice: Notice | None = None, **values: object
) -> Response:
    """A page with every value escaped."""
    is_steward = user is not None and "steward" in user.roles
    html = _templates.get_template(template).render(
        values, user=user, is_steward=is_steward, status=status, notice=notice
    )
    return HTMLResponse(html, status)


def render_console_page(call: Call, template: str, **values: object) -> Response:
    """A signed-in user's page, with their notice, drafts and last decision, and the registry's revision."""
    workspace = call.workspace
    with call.site.open_queries() as queries:
        revision = queries.get_event_count()
    return render_page(
        template,
        user=call.user,
        status=200,
        notice=workspace.pop_notice(),
        undo_step=workspace.undo_steps[-1] if workspace.undo_steps else None,
        drafts=workspace.drafts,
        registry_revision=revision,
        **values,
    )


def redirect(path: str, **query: object) -> Response:
    """A redirect within the console."""
    return RedirectResponse(build_url(path, **query), 303)


def redirect_with_error(call: Call, message: str, url: str, *links: tuple[str, str]) -> Response:
    """Returns to `url` with an error notice and its `links`."""
    call.workspace.notice = Notice(message, is_error=True, links=links)
    return redirect(url)


def send_static_file(call: Call) -> Response:
    """The console's own style sheet, script or icon."""
    name = call.get_text("name")
    if name not in _STATIC_TYPES:
        raise HttpError(404, "There is no such file.")
    headers = {"cache-control": "max-age=600"}
    return Response(_read_static_file(name), media_type=_STATIC_TYPES[name], headers=headers)


@cache
def _read_static_file(name: str) -> bytes:
    return (files("samepatient.server") / "static" / name).read_bytes()
