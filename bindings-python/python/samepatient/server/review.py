"""The queue, and one pair at a time."""

from dataclasses import replace

from starlette.responses import Response

from samepatient.errors import Error
from samepatient.server import labels
from samepatient.server.display import normalize_birth_date
from samepatient.server.forms import get_queue_filters, report_refusal, save_draft
from samepatient.server.render import build_url, format_count, redirect, redirect_with_error, render_console_page
from samepatient.server.site import Call, HttpError, Json
from samepatient.server.workspace import Notice, UndoStep

PAGE_SIZE = 25
_SIDES = ("left", "right")


def _get_cursor(call: Call) -> int:
    return call.get_number("after", 0, maximum=2**64 - 1)


def show_queue(call: Call) -> Response:
    """A page of the queue, best first, under the registry's figures."""
    if "steward" not in call.user.roles:
        return redirect("/audit")
    registry, filters = call.site.registry, get_queue_filters(call)
    with call.site.open_queries() as queries:
        page = queries.slice_queue(filters, _get_cursor(call), PAGE_SIZE)
        if page["total"] and not page["entries"]:
            return redirect("/", after=page["previous_cursor"], **filters)
        has_next = page["offset"] + PAGE_SIZE < page["total"]
        next_cursor = queries.get_queue_cursor(page["entries"][-1]) if has_next else None
    pairs = [registry.review(entry) for entry in page["entries"]]
    records = [pair["review"][side] for pair in pairs for side in _SIDES]
    call.record_look("listed the queue", *(record["patient_id"] for record in records), records=records)
    return render_console_page(
        call, "queue.html", pairs=pairs, page=page, next_cursor=next_cursor, filters=filters, figures=registry.figures()
    )


def accept_certain(call: Call) -> Response:
    """Links, as one batch, the pairs that were certain at the page's revision and have not changed since."""
    shown_count = call.get_number("certain")
    with call.site.open_queries() as queries:
        entries = queries.list_certain_pairs(call.get_number("revision"))
    receipt = call.site.registry.accept_certain(entries=entries, actor=call.user.name)
    if receipt.event is None:
        message = "Nothing was linked: those pairs were decided or changed after the page was shown."
        return redirect_with_error(call, message, "/")
    label = f"Linked {format_count(receipt.pairs, 'certain pair')}"
    remainder = shown_count - receipt.pairs
    detail = f" The other {remainder:,} had changed, or were joined through another pair." if remainder > 0 else ""
    call.workspace.report_success(UndoStep(receipt.event, label), Notice(f"{label}.{detail}"))
    return redirect("/")


def open_next_pair(call: Call) -> Response:
    """Opens the first pair after the cursor that the steward has not skipped, wrapping around at the end.

    Pairs that a colleague has open come last. Without a cursor, a new pass through the queue begins.
    """
    workspace, filters, cursor = call.workspace, get_queue_filters(call), _get_cursor(call)
    skipped = workspace.skipped_entries
    if call.get_text("skip"):
        skipped.add(call.get_number("skip"))
    elif not cursor:
        skipped.clear()
    colleague_entries = call.site.workspaces.get_colleague_entries(call.user.name)
    limit = len(skipped) + len(colleague_entries) + 1
    with call.site.open_queries() as queries:
        pages = [queries.slice_queue(filters, start, limit) for start in (cursor, 0)]
    entries = [entry for page in pages for entry in page["entries"] if entry not in skipped]
    if entries:
        return redirect(f"/pairs/{min(entries, key=colleague_entries.__contains__)}", **filters)
    total = pages[0]["total"]
    ending = f"You skipped the {format_count(total, 'pair')} left." if total else "That was the last pair of this list."
    notice = workspace.notice or Notice("")
    workspace.notice = replace(notice, text=f"{notice.text} {ending}".strip())
    skipped.clear()
    return redirect("/", **filters)


def reveal_pair(call: Call) -> Response:
    """Unmasks the pair's next page view. The redirect keeps the browser's Back button working."""
    path = f"/pairs/{call.get_number('entry')}"
    save_draft(call, path)
    call.workspace.reveal_path = path
    return redirect(path, **get_queue_filters(call))


def show_pair(call: Call) -> Response:
    """One pair side by side."""
    entry, filters = call.get_number("entry"), get_queue_filters(call)
    pair, revealed = call.site.registry.review(entry), call.workspace.pop_reveal(f"/pairs/{entry}")
    with call.site.open_queries() as queries:
        cursor, total = queries.get_queue_cursor(entry), queries.slice_queue(filters, 0, 0)["total"]
    keys, patients = [pair["review"][side] for side in _SIDES], [pair[f"{side}_patient"] for side in _SIDES]
    call.record_look(
        f"{'revealed the identifiers of' if revealed else 'opened'} pair {entry}",
        *(key["patient_id"] for key in keys),
        records=keys + [stored for patient in patients for stored in patient["records"]],
    )
    call.workspace.mark_open(entry)
    for side, key, patient in zip(_SIDES, keys, patients, strict=True):
        records = (one for one in patient["records"] if (one["source"], one["id"]) == (key["source"], key["id"]))
        pair[side] = normalize_birth_date(pair[side], next((one["date_order"] for one in records), None))
    return render_console_page(
        call,
        "pair.html",
        pair=pair,
        overlays=[] if pair["review"]["kind"] == "overlay" else _list_overlay_entries(call, patients),
        revealed=revealed,
        cursor=cursor,
        total=total,
        filters=filters,
        colleague=call.site.workspaces.get_colleague_entries(call.user.name).get(entry),
    )


def _list_overlay_entries(call: Call, patients: list[Json]) -> list[int]:
    """The open overlay entries of these patients' records."""
    overlaid = [patient for patient in patients if any(one["status"] == "overlay" for one in patient["records"])]
    entries = sorted({entry for patient in overlaid for entry in patient["reviews"]})
    return [entry for entry in entries if call.site.registry.review(entry)["review"]["kind"] == "overlay"]


def decide_pair(call: Call) -> Response:
    """Links the pair or holds it apart, unless it has changed since it was shown."""
    registry, entry, choice = call.site.registry, call.get_number("entry"), call.get_text("choice")
    if choice not in ("same", "apart"):
        raise HttpError(400, "'choice' must be 'same' or 'apart'.")
    path, revision = f"/pairs/{entry}", call.get_number("revision")
    choices, reason = labels.get_choices(registry.review(entry)["review"]["kind"]), save_draft(call, path)
    try:
        receipt = registry.decide(entry, choice == "same", revision=revision, reason=reason, actor=call.user.name)
    except Error as error:
        return report_refusal(call, error, "Your decision was not saved.", build_url(path, **get_queue_filters(call)))
    if receipt.event is not None:
        label = f"{choices.same_done if choice == 'same' else choices.apart_done} pair {entry}"
        call.workspace.report_success(UndoStep(receipt.event, label, entry), Notice(f"{label}.", saved_draft=path))
    return open_next_pair(call)
