"""The FHIR endpoints: HTTP in and out, around the core's answers."""

import json

from starlette.responses import Response

from samepatient import _native, fhir
from samepatient.server.capabilities import build_capability_statement
from samepatient.server.saved_searches import SavedSearches
from samepatient.server.site import Call, HttpError

FHIR_JSON = "application/fhir+json"

_FORMAT_PARAMETERS = ("_format", "_pretty")


def build_response(answer: fhir.Answer) -> Response:
    """The answer as an HTTP response."""
    return Response(answer.text, answer.status, media_type=f"{FHIR_JSON}; charset=utf-8")


def get_metadata(call: Call) -> Response:
    """`GET metadata`."""
    _check_formats(call)
    return build_response(fhir.Answer(200, json.dumps(build_capability_statement(_get_base(call))), []))


def match_patient(call: Call) -> Response:
    """`POST Patient/$match`."""
    _check_formats(call)
    check_parameters(call)
    include_relatives = "include-relatives" in ",".join(call.request.headers.getlist("prefer"))
    answer = fhir.match(call.site.registry, call.body, base=_get_base(call), include_relatives=include_relatives)
    return _disclose_answer(call, "$match", answer)


def query_pix(call: Call) -> Response:
    """`GET Patient/$ihe-pix`."""
    _check_formats(call)
    check_parameters(call, "sourceIdentifier", "targetSystem")
    identifier, targets = _get_token(call, "sourceIdentifier"), call.request.query_params.getlist("targetSystem")
    return _disclose_answer(call, "$ihe-pix", fhir.pix(call.site.registry, identifier, targets, base=_get_base(call)))


def search_patients(call: Call) -> Response:
    """`GET Patient` and `POST Patient/_search`."""
    _check_formats(call)
    saved_searches: SavedSearches = call.request.app.state.saved_searches
    parameters, is_posted = call.request.query_params.multi_items(), call.request.method == "POST"
    if is_posted:
        if call.body and "x-www-form-urlencoded" not in call.request.headers.get("content-type", ""):
            raise HttpError(415, "The body of a search must be application/x-www-form-urlencoded.")
        parameters += call.form.multi_items()
    token = dict(parameters).get("_search")
    parameters = [(name, value) for name, value in parameters if name not in (*_FORMAT_PARAMETERS, "_search")]
    if token is not None:
        if any(name != "_offset" for name, _ in parameters):
            raise HttpError(400, "A link to another page takes no further parameter.")
        parameters = saved_searches.load(call.user.name, token) + parameters
    elif is_posted:
        token = saved_searches.save(call.user.name, parameters)
    with call.site.registry.reading() as engine:
        answer = fhir.Answer(*_native.fhir_search(engine, parameters, token and f"_search={token}", _get_base(call)))
    return _disclose_answer(call, "searched over FHIR", answer)


def read_patient(call: Call) -> Response:
    """`GET Patient/{id}`."""
    _check_formats(call)
    return _disclose_answer(call, "read over FHIR", fhir.read(call.site.registry, call.get_text("patient")))


def feed_patient(call: Call) -> Response:
    """Conditional `PUT Patient`."""
    _check_formats(call)
    check_parameters(call, "identifier")
    user, identifier, base = call.user, _get_token(call, "identifier"), _get_base(call)
    answer = fhir.feed(call.site.registry, identifier, call.body, actor=user.name, source=user.source, base=base)
    response = build_response(answer)
    if answer.patients:
        response.headers["location"] = f"{base}/Patient/{answer.patients[0]}"
    return response


def remove_patient(call: Call) -> Response:
    """Conditional `DELETE Patient`."""
    _check_formats(call)
    check_parameters(call, "identifier")
    user, identifier = call.user, _get_token(call, "identifier")
    return build_response(fhir.remove(call.site.registry, identifier, actor=user.name, source=user.source))


def check_parameters(call: Call, *known_names: str) -> None:
    """Ignoring an unknown parameter would silently widen a condition or a filter."""
    if not {*known_names, *_FORMAT_PARAMETERS}.issuperset(call.request.query_params):
        raise HttpError(400, f"This route's query parameters are {', '.join((*known_names, '_format'))}.")


def _get_base(call: Call) -> str:
    return f"{call.origin}/fhir"


def _disclose_answer(call: Call, action: str, answer: fhir.Answer) -> Response:
    call.record_look(action, *answer.patients)
    return build_response(answer)


def _get_token(call: Call, name: str) -> str:
    values = call.request.query_params.getlist(name)
    if len(values) != 1:
        raise HttpError(400, f"Give exactly one query parameter {name}=system|value.")
    return values[0]


def _check_formats(call: Call) -> None:
    headers = call.request.headers
    if "xml" in headers.get("content-type", ""):
        raise HttpError(415, f"This server reads {FHIR_JSON} only.")
    accepted = call.request.query_params.get("_format") or headers.get("accept") or "*"
    if "json" not in accepted and "*" not in accepted:
        raise HttpError(406, f"This server writes {FHIR_JSON} only.")
