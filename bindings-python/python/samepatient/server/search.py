"""Finding patients by typed text."""

from starlette.responses import Response

from samepatient.errors import Error
from samepatient.server.render import redirect, render_console_page
from samepatient.server.site import Call
from samepatient.server.workspace import Notice

RESULT_LIMIT = 25
_IDENTIFIER_FIELDS = ("patient_id", "mrn", "id")


def submit_search(call: Call) -> Response:
    """Keeps the text in the workspace, so that it is in no URL and Back returns to its results."""
    call.workspace.search_text = call.get_text("text")
    return redirect("/search")


def show_results(call: Call) -> Response:
    """The patients that the steward's last search finds."""
    text = call.workspace.search_text
    try:
        patients = call.site.registry.search(text, limit=RESULT_LIMIT) if text else None
    except Error as error:
        if error.kind != "limit_exceeded":
            raise
        call.workspace.notice, patients = Notice(error.message, is_error=True), None
    if patients is not None:
        call.record_look("searched", *(patient["patient_id"] for patient in patients))
    return render_console_page(call, "search.html", text=text, patients=patients, limit=RESULT_LIMIT)


def find_patient_ids(call: Call, text: str) -> list[str]:
    """The patients whose id is `text` or, failing that, who have it as a whole MRN or record id.

    Patients whose records were all removed are included, because their audit trail remains.
    """
    registry = call.site.registry
    with call.site.open_queries() as queries:
        try:
            references = queries.get_patient_references(text, False)
            return [next(filter(None, queries.resolve_references(references)), text.upper())]
        except Error as error:
            if error.kind != "not_found":
                raise
        patient_ids = [
            patient["patient_id"]
            for patient in registry.search(text, limit=RESULT_LIMIT)
            if not patient["unmatched"]
            and any(
                match["field"] in _IDENTIFIER_FIELDS and match["level"] != "partial" for match in patient["matches"]
            )
        ]
        for source in registry.sources():
            try:
                patient_ids += queries.resolve_references(queries.get_record_references([(source, text)]))
            except Error as error:
                if error.kind != "not_found":
                    raise
    return list(dict.fromkeys(patient_ids))
