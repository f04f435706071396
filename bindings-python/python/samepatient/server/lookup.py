"""The look-up that a registration form calls."""

import json

from starlette.responses import JSONResponse, Response

from samepatient import _native
from samepatient.server.api import check_parameters
from samepatient.server.site import Call, HttpError

_LOOKUP_OPTIONS = ("date_order", "name_order")


def look_up(call: Call) -> Response:
    """`POST /lookup`: the patients who resemble a partly filled registration form."""
    check_parameters(call, *_LOOKUP_OPTIONS)
    try:
        query = json.loads(call.body)
    except (ValueError, RecursionError):
        query = None
    if not isinstance(query, dict):
        raise HttpError(400, "The body must be one record as a JSON object.")
    options = {name: value for name in _LOOKUP_OPTIONS if (value := call.request.query_params.get(name))}
    with call.site.registry.reading() as engine:
        result = _native.look_up(engine, query, {**options, "restricted": call.user.is_desk_only})
    call.record_look("looked up from a form", *(match["id"] for match in result["matches"]))
    return JSONResponse(result)
