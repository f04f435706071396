"""What the console's forms have in common."""

from starlette.responses import Response

from samepatient.errors import Error
from samepatient.server.render import redirect_with_error
from samepatient.server.site import Call

MISSING_REASON = "Give a reason. It goes in the audit trail."


def get_queue_filters(call: Call) -> dict[str, str]:
    """The queue's filters, which are passed on from pair to pair."""
    return {name: value for name in ("grade", "conflict", "source") if (value := call.get_text(name))}


def save_draft(call: Call, name: str) -> str:
    """Keeps the submitted note or reason as the draft `name` until its form succeeds, and returns it."""
    reason = call.get_text("reason")
    if reason:
        call.workspace.drafts[name] = reason
    else:
        call.workspace.drafts.pop(name, None)
    return reason


def report_refusal(call: Call, error: Error, summary: str, url: str) -> Response:
    """Returns to `url` with the registry's refusal, and a link to the event that caused it. Raises other errors."""
    if error.kind != "conflict":
        raise error
    links = [(f"Review event {error.row}", f"/audit/{error.row}/undo")] if error.field == "event" else []
    return redirect_with_error(call, f"{summary} {error.message}", url, *links)
