"""The patient page, with its merge and split."""

from starlette.responses import Response

from samepatient.errors import Error
from samepatient.server.display import LINES, normalize_birth_date
from samepatient.server.forms import MISSING_REASON, report_refusal, save_draft
from samepatient.server.render import build_url, format_count, redirect, redirect_with_error, render_console_page
from samepatient.server.search import find_patient_ids
from samepatient.server.site import Call, Json
from samepatient.server.workspace import Notice, UndoStep

_HISTORY_LIMIT = 20


def _get_path(patient: Json) -> str:
    return f"/patients/{patient['patient_id']}"


def _get_references(call: Call, patient: Json) -> list[str]:
    """Names each record in a form without showing its id."""
    with call.site.open_queries() as queries:
        return queries.get_record_references([(record["source"], record["id"]) for record in patient["records"]])


def reveal_patient(call: Call) -> Response:
    """Unmasks the patient's next page view. The redirect keeps the browser's Back button working."""
    path = _get_path(call.site.registry.patient_page(call.get_text("patient")))
    save_draft(call, path)
    call.workspace.reveal_path = path
    return redirect(path)


def show_patient(call: Call) -> Response:
    """The golden record, the linked records and the history."""
    registry, requested_id = call.site.registry, call.get_text("patient")
    try:
        patient = registry.patient_page(requested_id)
    except Error as error:
        if error.kind != "not_found" or not registry.audit_page(patient_id=requested_id, limit=1):
            raise
        message = "This patient's records were all removed or erased. Only the audit trail is left."
        return redirect_with_error(call, message, build_url("/audit", patient=requested_id))
    patient_id, revealed = patient["patient_id"], call.workspace.pop_reveal(_get_path(patient))
    call.record_look("revealed a patient's identifiers" if revealed else "opened a patient", patient_id)
    numbers = {(record["source"], record["id"]): number for number, record in enumerate(patient["records"], 1)}
    origins = {
        line.label: {
            numbers[origin["source"], origin["id"]]: origin["source"]
            for origin in patient["origins"]
            if origin["field"] in (*line.fields, line.entries_field)
        }
        for line in LINES
    }
    with call.site.open_queries() as queries:
        anchor = queries.get_anchor_record(patient_id)
    return render_console_page(
        call,
        "patient.html",
        patient=patient,
        merged_from=requested_id if requested_id in patient["former_ids"] else None,
        origins=origins,
        record_numbers=numbers,
        references=_get_references(call, patient),
        anchor_number=anchor and numbers.get((anchor["source"], anchor["id"])),
        history=registry.audit_page(patient_id=patient_id, limit=_HISTORY_LIMIT),
        history_limit=_HISTORY_LIMIT,
        revealed=revealed,
    )


def resolve_merge_target(call: Call) -> Response:
    """Resolves the typed id or MRN, so that the merge page's URL holds only patient ids."""
    patient = call.site.registry.patient_page(call.get_text("patient"))
    path, found_ids = _get_path(patient), find_patient_ids(call, call.get_text("other"))
    other_ids = [other_id for other_id in found_ids if other_id != patient["patient_id"]]
    if len(other_ids) == 1:
        return redirect(f"{path}/merge", other=other_ids[0])
    if other_ids:
        links = [(other_id, build_url(f"{path}/merge", other=other_id)) for other_id in other_ids]
        return redirect_with_error(call, "Several patients have that MRN or record id. Choose one:", path, *links)
    if found_ids:
        return redirect_with_error(call, "That is this same patient.", path)
    return redirect_with_error(call, "No patient has that id or MRN.", path, ("Search by name", "/search"))


def preview_merge(call: Call) -> Response:
    """Shows two patients side by side, scored as the merge would score them."""
    registry = call.site.registry
    left, right = (registry.patient_page(call.get_text(name)) for name in ("patient", "other"))
    if left["patient_id"] == right["patient_id"]:
        call.workspace.notice = call.workspace.notice or Notice("These two ids are now one patient.")
        return redirect(_get_path(left))
    call.record_look("compared two patients", left["patient_id"], right["patient_id"])
    with call.site.open_queries() as queries:
        preview = queries.preview_merge(left["patient_id"], right["patient_id"])
    golden_records = [_get_comparable_record(patient) for patient in (left, right)]
    return render_console_page(call, "merge.html", left=left, right=right, golden_records=golden_records, **preview)


def _get_comparable_record(patient: Json) -> Json:
    """The golden record with the source of its MRN, which is the only scope in which an MRN can agree."""
    source = next((origin["source"] for origin in patient["origins"] if origin["field"] == "mrn"), None)
    return normalize_birth_date({**patient["golden"], "source": source}, patient["date_order"])


def merge_patients(call: Call) -> Response:
    """Merges the two patients, unless either has changed since they were compared."""
    patient_ids = call.get_text("patient"), call.get_text("other")
    revisions = call.get_number("revision"), call.get_number("other_revision")
    url = build_url(f"/patients/{patient_ids[0]}/merge", other=patient_ids[1])
    reason = save_draft(call, url)
    if not reason:
        return redirect_with_error(call, MISSING_REASON, url)
    try:
        receipt = call.site.registry.merge(*patient_ids, revisions=revisions, reason=reason, actor=call.user.name)
    except Error as error:
        return report_refusal(call, error, "Nothing was merged.", url)
    if receipt.event is None:
        return redirect_with_error(call, "Nothing was merged: these two ids are already one patient.", url)
    label = f"Merged {' and '.join(patient_ids)}"
    notice = Notice(f"{label}. The patient's id is {receipt.patient_id}.", saved_draft=url)
    call.workspace.report_success(UndoStep(receipt.event, "Merge"), notice)
    return redirect(f"/patients/{receipt.patient_id}")


def split_patient(call: Call) -> Response:
    """Separates the selected records from the others, unless the patient has changed since it was shown."""
    registry, revision = call.site.registry, call.get_number("revision")
    patient = registry.patient_page(call.get_text("patient"))
    path, selected = _get_path(patient), set(call.form.getlist("record"))
    reason = save_draft(call, path)
    if patient["revision"] != revision:
        return redirect_with_error(call, "Nothing was split: this patient changed after the page was shown.", path)
    keys: dict[bool, list[tuple[str, str]]] = {True: [], False: []}
    for record, reference in zip(patient["records"], _get_references(call, patient), strict=True):
        keys[reference in selected].append((record["source"], record["id"]))
    if not all(keys.values()):
        return redirect_with_error(call, "Tick the records that belong to someone else, and leave at least one.", path)
    if not reason:
        return redirect_with_error(call, MISSING_REASON, path)
    try:
        receipt = registry.split(keys[True], revision=revision, reason=reason, actor=call.user.name)
    except Error as error:
        return report_refusal(call, error, "Nothing was split.", path)
    selected_id, other_id = receipt.patient_id, receipt.other_patient_id
    notice = Notice(
        f"Split: patient {selected_id} has the {format_count(len(keys[True]), 'ticked record')}, "
        f"and patient {other_id} has the rest.",
        links=tuple(
            (f"Open {one}", f"/patients/{one}") for one in (selected_id, other_id) if one != patient["patient_id"]
        ),
        saved_draft=path,
    )
    if receipt.event is not None:
        call.workspace.report_success(UndoStep(receipt.event, "Split"), notice)
    return redirect(path)
