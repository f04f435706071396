"""The audit trail: who decided and who looked, as pages and as CSV."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from starlette.responses import Response, StreamingResponse

from samepatient._native import Text, write_delimited
from samepatient.errors import Error
from samepatient.server.access_trail import MAX_LOOK_ID, Look
from samepatient.server.display import format_record_id
from samepatient.server.render import redirect, render_console_page
from samepatient.server.search import find_patient_ids
from samepatient.server.site import Call, HttpError, Json

PAGE_SIZE = 50
_EXPORT_PAGE_SIZE = 2000
_EVENT_COLUMNS = ("action", "method", "patient_id", "other_patient_id", "entry", "undoes", "undone_by", "reason")

Filters = dict[str, str]


def _get_filters(call: Call, *names: str) -> Filters:
    return {name: value for name in names if (value := call.get_text(name))}


def _resolve_filters(call: Call, template: str, filters: Filters) -> Response | None:
    """The response for filters that cannot be listed as they are.

    The filter form is posted and redirected, so that a typed MRN becomes a patient id before it reaches a URL.
    """
    text = filters.get("patient")
    patient_ids = find_patient_ids(call, text) if text else []
    if text and len(patient_ids) != 1:
        other_filters = {name: value for name, value in filters.items() if name != "patient"}
        return render_console_page(
            call, template, filters=other_filters, patient_text=text, patient_choices=patient_ids, older=None
        )
    resolved = {**filters, "patient": patient_ids[0]} if text else filters
    if call.request.method == "POST" or resolved != filters:
        return redirect(call.request.url.path, **resolved)
    return None


def _list_events(call: Call, filters: Filters, before: int | None, limit: int) -> list[Json]:
    patient_id, actor, action = (filters.get(name) for name in ("patient", "user", "action"))
    return call.site.registry.audit_page(patient_id=patient_id, actor=actor, action=action, before=before, limit=limit)


def _list_looks(call: Call, filters: Filters, before: int | None, limit: int) -> list[Look]:
    """A patient's looks are those that showed a record that the patient has today, under whatever id."""
    records: list[str] = []
    patient_ids: list[str] = []
    if patient_id := filters.get("patient"):
        with call.site.open_queries() as queries:
            records, patient_ids = queries.get_patient_references(patient_id, False), [patient_id]
        try:
            patient_ids += call.site.registry.patient_page(patient_id)["former_ids"]
        except Error as error:
            # The trail outlives a patient whose records were all removed.
            if error.kind != "not_found":
                raise
    return call.site.access.list_looks(
        records=records, patients=patient_ids, user=filters.get("user"), before=before, limit=limit
    )


def _find_moved_patient_ids(call: Call, look: Look) -> list[str]:
    """The patients that now hold a record of `look`, other than those that it showed."""
    with call.site.open_queries() as queries:
        return sorted(set(filter(None, queries.resolve_references(look.records))) - set(look.patients))


def _record_trail_look(call: Call, action: str, filters: Filters) -> None:
    patient_ids = [filters["patient"]] if "patient" in filters else []
    call.record_look(action, *patient_ids)


def show_changes(call: Call) -> Response:
    """What was linked, merged, queued, decided, removed and undone, newest first."""
    filters = _get_filters(call, "patient", "user", "action")
    if response := _resolve_filters(call, "changes.html", filters):
        return response
    events = _list_events(call, filters, call.get_number("before") if call.get_text("before") else None, PAGE_SIZE + 1)
    _record_trail_look(call, "read the audit trail", filters)
    older = events[PAGE_SIZE - 1]["event"] if len(events) > PAGE_SIZE else None
    return render_console_page(call, "changes.html", events=events[:PAGE_SIZE], filters=filters, older=older)


def show_looks(call: Call) -> Response:
    """Who looked at which patients, newest first."""
    filters = _get_filters(call, "patient", "user")
    if response := _resolve_filters(call, "looks.html", filters):
        return response
    looks = _list_looks(call, filters, call.get_number("before", MAX_LOOK_ID, maximum=MAX_LOOK_ID), PAGE_SIZE + 1)
    rows = [(look, _find_moved_patient_ids(call, look)) for look in looks[:PAGE_SIZE]]
    if "patient" in filters:
        _record_trail_look(call, "read who looked", filters)
    older = looks[PAGE_SIZE - 1].id if len(looks) > PAGE_SIZE else None
    return render_console_page(call, "looks.html", looks=rows, filters=filters, older=older)


def export_changes(call: Call) -> Response:
    """Every event that passes the filters, as CSV. Record ids are masked."""
    filters = _get_filters(call, "patient", "user", "action")

    def list_rows(before: int | None) -> list[list[object]]:
        return [
            [
                event["event"],
                _format_iso_time(event["time"] / 1000),
                event["actor"],
                *(event[name] for name in _EVENT_COLUMNS),
                "; ".join(f"{key['source']} {format_record_id(key)}" for key in event["records"]),
                *((event["result"] or {}).get(name) for name in ("grade", "score")),
            ]
            for event in _list_events(call, filters, before, _EXPORT_PAGE_SIZE)
        ]

    header = ("event", "time", "actor", *_EVENT_COLUMNS, "records", "grade", "score")
    return _export_csv(call, "decisions", filters, header, list_rows)


def export_looks(call: Call) -> Response:
    """Every look that passes the filters, as CSV."""
    filters = _get_filters(call, "patient", "user")

    def list_rows(before: int | None) -> list[list[object]]:
        return [
            [
                look.id,
                _format_iso_time(look.time),
                look.user,
                look.action,
                " ".join(look.patients),
                " ".join(_find_moved_patient_ids(call, look)),
            ]
            for look in _list_looks(call, filters, before, _EXPORT_PAGE_SIZE)
        ]

    header = ("look", "time", "user", "action", "patients_shown", "records_now_in")
    return _export_csv(call, "looks", filters, header, list_rows)


def _export_csv(
    call: Call,
    name: str,
    filters: Filters,
    header: Sequence[str],
    list_rows: Callable[[int | None], list[list[object]]],
) -> Response:
    """Streams pages of `list_rows`, whose first column is the cursor, so that the registry is never held long."""
    if "patient" in filters and find_patient_ids(call, filters["patient"]) != [filters["patient"]]:
        raise HttpError(404, "'patient' must be the current id of a patient.")
    # Invalid filters fail here, before the response starts.
    first_rows = list_rows(None)
    _record_trail_look(call, f"exported the {name} of the audit trail", filters)

    def generate_chunks() -> Iterator[bytes]:
        yield _format_csv([header])
        rows = first_rows
        while rows:
            yield _format_csv(rows)
            rows = list_rows(int(str(rows[-1][0])))

    headers = {"content-disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(generate_chunks(), media_type="text/csv", headers=headers)


def _format_csv(rows: Sequence[Iterable[object]]) -> bytes:
    """The core's writer, which escapes text that a spreadsheet would run as a formula."""
    return b"".join(write_delimited([Text(list(column)) for column in zip(*rows, strict=True)], 0, len(rows), ord(",")))


def _format_iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
