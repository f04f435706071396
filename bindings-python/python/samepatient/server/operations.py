"""The endpoints for operators and downstream systems: health, metrics and the change feed."""

import logging

from prometheus_client.exposition import choose_encoder
from starlette.responses import JSONResponse, Response

from samepatient._native import fhir_list_changes
from samepatient.errors import Error
from samepatient.fhir import Answer
from samepatient.server.api import build_response, check_parameters
from samepatient.server.site import Call

DEFAULT_CHANGE_LIMIT = 100

log = logging.getLogger("samepatient.server")


def check_health(call: Call) -> Response:
    """`GET /health`: whether the registry's file can be read. It is public, so it says nothing more."""
    try:
        with call.site.registry.reading():
            return JSONResponse({"status": "pass"})
    except Error as error:
        log.error("The health check failed: %s", error)
        return JSONResponse({"status": "fail"}, 503)


def export_metrics(call: Call) -> Response:
    """`GET /metrics`."""
    encode, content_type = choose_encoder(call.request.headers.get("accept", ""))
    return Response(encode(call.request.app.state.metrics.collectors), headers={"content-type": content_type})


def list_changes(call: Call) -> Response:
    """`GET /changes`."""
    check_parameters(call, "cursor", "limit")
    cursor, limit = call.get_number("cursor", 0), call.get_number("limit", DEFAULT_CHANGE_LIMIT)
    with call.site.registry.reading() as engine:
        answer = Answer(*fhir_list_changes(engine, cursor, limit))
    if answer.status != 200:
        return build_response(answer)
    if answer.patients:
        call.record_look("read the change feed", *answer.patients)
    return Response(answer.text, media_type="application/json")
