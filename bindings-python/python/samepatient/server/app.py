"""Every route, and who may call it."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route

from samepatient.registry import Registry
from samepatient.server import (
    api,
    audit,
    dashboard,
    lookup,
    operations,
    patients,
    render,
    review,
    search,
    sign_in,
    undo,
)
from samepatient.server.access import CONSOLE_ROLES, Access, Role
from samepatient.server.address import Address
from samepatient.server.guard import Action, Guard, Limiters
from samepatient.server.metrics import Metrics, RequestTimer
from samepatient.server.saved_searches import SavedSearches
from samepatient.server.site import Site

_PUBLIC: tuple[Role, ...] = ()
_STEWARDS: tuple[Role, ...] = ("steward",)
_READERS: tuple[Role, ...] = ("reader", "steward")
_LOOKUP: tuple[Role, ...] = ("desk", *_READERS)
_MONITORS: tuple[Role, ...] = ("monitor", *_READERS)
_SOURCES: tuple[Role, ...] = ("source",)

API: dict[str, dict[str, Action]] = {
    "/fhir/Patient/$match": {"POST": Action(api.match_patient, _READERS)},
    "/fhir/Patient/$ihe-pix": {"GET": Action(api.query_pix, _READERS)},
    "/fhir/Patient/_search": {"POST": Action(api.search_patients, _READERS)},
    "/fhir/Patient/{patient}": {"GET": Action(api.read_patient, _READERS)},
    "/fhir/Patient": {
        "GET": Action(api.search_patients, _READERS),
        "PUT": Action(api.feed_patient, _SOURCES, writes=True),
        "DELETE": Action(api.remove_patient, _SOURCES, writes=True),
    },
    "/fhir/metadata": {"GET": Action(api.get_metadata, _PUBLIC)},
    "/fhir": {},
    "/fhir/{rest:path}": {},
    "/lookup": {"POST": Action(lookup.look_up, _LOOKUP)},
    "/changes": {"GET": Action(operations.list_changes, _READERS)},
    "/health": {"GET": Action(operations.check_health, _PUBLIC)},
    "/metrics": {"GET": Action(operations.export_metrics, _MONITORS)},
}

CONSOLE: dict[str, dict[str, Action]] = {
    "/": {"GET": Action(review.show_queue, CONSOLE_ROLES)},
    "/accept": {"POST": Action(review.accept_certain, _STEWARDS, writes=True)},
    "/next": {"GET": Action(review.open_next_pair, _STEWARDS)},
    "/pairs/{entry}": {
        "GET": Action(review.show_pair, _STEWARDS),
        "POST": Action(review.decide_pair, _STEWARDS, writes=True),
    },
    "/pairs/{entry}/reveal": {"POST": Action(review.reveal_pair, _STEWARDS)},
    "/search": {"GET": Action(search.show_results, _STEWARDS), "POST": Action(search.submit_search, _STEWARDS)},
    "/patients/{patient}": {"GET": Action(patients.show_patient, _STEWARDS)},
    "/patients/{patient}/reveal": {"POST": Action(patients.reveal_patient, _STEWARDS)},
    "/patients/{patient}/compare": {"POST": Action(patients.resolve_merge_target, _STEWARDS)},
    "/patients/{patient}/merge": {
        "GET": Action(patients.preview_merge, _STEWARDS),
        "POST": Action(patients.merge_patients, _STEWARDS, writes=True),
    },
    "/patients/{patient}/split": {"POST": Action(patients.split_patient, _STEWARDS, writes=True)},
    "/dashboard": {"GET": Action(dashboard.show_dashboard, _STEWARDS)},
    "/audit": {"GET": Action(audit.show_changes, CONSOLE_ROLES), "POST": Action(audit.show_changes, CONSOLE_ROLES)},
    "/audit/looks": {"GET": Action(audit.show_looks, CONSOLE_ROLES), "POST": Action(audit.show_looks, CONSOLE_ROLES)},
    "/audit/export": {"GET": Action(audit.export_changes, CONSOLE_ROLES)},
    "/audit/looks/export": {"GET": Action(audit.export_looks, CONSOLE_ROLES)},
    "/audit/{event}/undo": {
        "GET": Action(undo.confirm_undo, _STEWARDS),
        "POST": Action(undo.undo_event, _STEWARDS, writes=True),
    },
    "/sign-in": {"GET": Action(sign_in.show_form, _PUBLIC), "POST": Action(sign_in.sign_in, _PUBLIC)},
    "/sign-out": {"POST": Action(sign_in.sign_out, CONSOLE_ROLES)},
    "/static/{name}": {"GET": Action(render.send_static_file, _PUBLIC)},
    "/{rest:path}": {},
}


def create_app(registry: Registry, access: Access, address: Address | None = None) -> Starlette:
    """The console and the FHIR endpoints as an ASGI application. It must run in one process."""
    render.compile_templates()
    metrics = Metrics(registry)
    site, limiters = Site(registry, access, address or Address()), Limiters(access.clock)
    with site.open_queries() as queries:
        queries.prepare_search()
        access.resolve_version_1_looks(queries.get_past_references)
    app = Starlette(
        routes=[
            Route(path, Guard(site, limiters, path, actions, api=routes is API))
            for routes in (API, CONSOLE)
            for path, actions in routes.items()
        ],
        middleware=[Middleware(RequestTimer, metrics)],
    )
    app.state.metrics, app.state.saved_searches = metrics, SavedSearches()
    return app
