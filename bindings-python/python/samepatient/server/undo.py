"""Undo: at once for the steward's own last pair, and otherwise after a confirmation with a reason."""

from starlette.responses import Response

from samepatient.errors import Error
from samepatient.server.forms import MISSING_REASON, get_queue_filters, report_refusal, save_draft
from samepatient.server.render import redirect, redirect_with_error, render_console_page
from samepatient.server.site import Call, HttpError, Json
from samepatient.server.workspace import Notice

_LATER_EVENT_LIMIT = 50
_BOOKKEEPING_ACTIONS = ("queued", "withdrawn")


def _get_event(call: Call) -> Json:
    number = call.get_number("event", maximum=2**32 - 2)
    events = call.site.registry.audit_page(before=number + 1, limit=1)
    if not events or events[0]["event"] != number:
        raise HttpError(404, f"The audit trail has no event {number}.")
    return events[0]


def _list_later_events(call: Call, event: Json) -> list[Json]:
    """What has happened since to the patients of `event`, newest first."""
    later = {
        other["event"]: other
        for patient_id in filter(None, {event["patient_id"], event["other_patient_id"]})
        for other in call.site.registry.audit_page(patient_id=patient_id, limit=_LATER_EVENT_LIMIT)
        if other["event"] > event["event"] and other["action"] not in _BOOKKEEPING_ACTIONS
    }
    return [later[number] for number in sorted(later, reverse=True)]


def confirm_undo(call: Call) -> Response:
    """Shows an event and what followed it, and asks for a reason."""
    event = _get_event(call)
    if not event["undoable"]:
        call.workspace.remove_undo_step(event["event"])
    step = next((step for step in call.workspace.undo_steps if step.event == event["event"]), None)
    call.record_look("read the audit trail")
    return render_console_page(call, "undo.html", event=event, step=step, later=_list_later_events(call, event))


def undo_event(call: Call) -> Response:
    """Reverts an event, unless its patients have changed since the page was shown.

    A refused event leaves the undo key, so that it does not block the steward's earlier steps.
    """
    workspace, event = call.workspace, _get_event(call)
    number, path = event["event"], f"/audit/{event['event']}/undo"
    revision, reason = call.get_number("revision"), save_draft(call, path)
    if not reason:
        last = workspace.undo_steps[-1] if workspace.undo_steps else None
        if last is None or last.event != number or last.entry is None:
            return redirect_with_error(call, MISSING_REASON, path)
        if any(other["actor"] != call.user.name for other in _list_later_events(call, event)):
            workspace.remove_undo_step(number)
            message = "Nothing was undone: someone else has worked on these patients since your decision."
            return redirect_with_error(call, message, path)
    try:
        receipt = call.site.registry.undo(number, as_of=revision, reason=reason, actor=call.user.name)
    except Error as error:
        workspace.remove_undo_step(number)
        return report_refusal(call, error, "Nothing was undone.", path)
    step = workspace.remove_undo_step(number)
    workspace.drafts.pop(path, None)
    workspace.notice = Notice(f"Undone: {step.label}." if step else f"Event {number} is undone.", saved_draft=path)
    if step is not None and step.entry is not None and not reason:
        workspace.skipped_entries.discard(step.entry)
        return redirect(f"/pairs/{step.entry}", **get_queue_filters(call))
    return redirect(f"/patients/{receipt.patient_id}" if receipt.patient_id else "/")
