"""Who may call what, from where, and what the log keeps."""

import logging
import re

import pytest

from samepatient.server.address import Address
from samepatient.server.app import API, CONSOLE
from samepatient.server.guard import MAX_BODY_BYTES

STEWARDS, READERS, SOURCES = {"maria"}, {"maria", "desk"}, {"lab-feed"}
PUBLIC = {"GET /fhir/metadata", "GET /health", "GET /sign-in", "POST /sign-in", "GET /static/{name}"}
CONSOLE_USERS, DESKS = {"maria", "priya"}, {"kiosk-1"}
AUDITOR_ROUTES = ["GET /", "POST /sign-out", "GET /audit/export", "GET /audit/looks/export"]
AUDITOR_ROUTES += [f"{method} {path}" for method in ("GET", "POST") for path in ("/audit", "/audit/looks")]
ALLOWED = {
    "POST /fhir/Patient/$match": READERS,
    "GET /fhir/Patient/$ihe-pix": READERS,
    "GET /fhir/Patient/{patient}": READERS,
    "PUT /fhir/Patient": SOURCES,
    "DELETE /fhir/Patient": SOURCES,
    "GET /fhir/Patient": READERS,
    "POST /fhir/Patient/_search": READERS,
    "GET /changes": READERS,
    "GET /metrics": READERS,
    "POST /lookup": READERS | DESKS,
    **dict.fromkeys(AUDITOR_ROUTES, CONSOLE_USERS),
}
ROUTES = [f"{method} {path}" for path, actions in (API | CONSOLE).items() for method in actions]
CATHY = {"resourceType": "Patient", "name": [{"family": "Nguyen", "given": ["Cathy"]}], "birthDate": "1984-03-11"}


def test_every_route_refuses_no_credential_and_the_wrong_role(server):
    parts = {
        "patient": server.registry.patient_of("clinic", "C-100481"),
        "entry": server.find_entry("C-100481"),
        "event": 1,
    }
    history = server.registry.audit_page()
    server.keys["stranger"] = "spk_not-a-key"
    clients = {
        name: server.create_client(name) for name in (None, "stranger", "maria", "desk", "lab-feed", "priya", "kiosk-1")
    }
    assert PUBLIC | set(ALLOWED) <= set(ROUTES)
    for route in set(ROUTES) - PUBLIC:
        method, path = route.format(**parts).split()
        for name, client in clients.items():
            response = client.request(method, path)
            if name in ALLOWED.get(route, STEWARDS):
                assert response.status_code in (200, 303, 400, 404), (route, name)
                continue
            expected = 403 if name in READERS | SOURCES | CONSOLE_USERS | DESKS else 303 if route == "GET /" else 401
            assert response.status_code == expected, (route, name)
            assert "Nguyen" not in response.text
            if route.split()[1] in API:
                assert response.json()["resourceType"] == "OperationOutcome"
    assert server.registry.audit_page() == history


def test_public_routes_show_no_patient(server):
    for path in ("/fhir/metadata", "/sign-in", "/static/console.js"):
        response = server.create_client().get(path)
        assert response.status_code == 200
        assert "Nguyen" not in response.text
    assert server.create_client().get("/static/access.py").status_code == 404


def test_a_source_changes_only_its_own_records(server):
    lab, theirs = server.create_client("lab-feed"), {"system": "urn:samepatient:clinic", "value": "C-100481"}
    condition = {"identifier": "urn:samepatient:clinic|C-100481"}
    history = server.registry.audit_page()
    assert lab.put("/fhir/Patient", params=condition, json=CATHY | {"identifier": [theirs]}).status_code == 403
    assert lab.delete("/fhir/Patient", params=condition).status_code == 403
    own = {"system": "urn:samepatient:lab", "value": "L-552207"}
    retired = CATHY | {"identifier": [own], "link": [{"type": "replaced-by", "other": {"identifier": theirs}}]}
    assert lab.put("/fhir/Patient?identifier=urn:samepatient:lab|L-552207", json=retired).status_code == 400
    assert server.registry.audit_page() == history


@pytest.mark.parametrize("address", [Address("https://mpi.example.org", ["mpi.internal"])])
def test_only_listed_host_names_are_answered(server):
    maria = server.create_client("maria")
    for host in ("localhost:8000", "[::1]:8000", "MPI.example.org", "mpi.internal:8000"):
        assert maria.get("/", headers={"host": host}).status_code == 200
    for host in ("other.example", "localhost.other.example", "other.example@localhost", "localhost/x", "localhost:x"):
        assert maria.get("/", headers={"host": host}).status_code == 400


@pytest.mark.parametrize("address", [Address("https://mpi.example.org")])
def test_behind_tls_the_cookie_is_secure_and_links_use_the_public_address(server):
    origin = {"origin": "https://mpi.example.org"}
    response = server.create_client().post("/sign-in", data={"secret": server.keys["maria"]}, headers=origin)
    assert {"httponly", "secure", "samesite=strict"} <= set(response.headers["set-cookie"].lower().split("; "))
    entry = server.create_client("desk").post("/fhir/Patient/$match", json=CATHY).json()["entry"][0]
    assert entry["fullUrl"] == f"https://mpi.example.org/fhir/Patient/{entry['resource']['id']}"


def test_a_listed_origin_may_call_the_api_and_nothing_else(server):
    maria, listed = server.create_client("maria"), {"origin": "https://desk.example.org"}
    for path in ("/lookup", "/fhir/Patient/$match"):
        preflight = server.create_client().options(path, headers=listed)
        assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (204, listed["origin"])
        for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
            refused = maria.post(path, json=CATHY, headers={"origin": origin})
            assert refused.status_code == 403
            assert "access-control-allow-origin" not in refused.headers
    answer = maria.post("/fhir/Patient/$match", json=CATHY, headers=listed)
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, listed["origin"])
    assert maria.get("/", headers=listed).status_code == 403


def test_a_session_counts_only_on_the_consoles_own_pages(server):
    browser, own = server.create_client(), {"origin": server.url}
    browser.post("/sign-in", data={"secret": server.keys["maria"]}, headers=own)
    assert browser.get("/").status_code == 200
    assert browser.post("/search", headers=own).status_code == 303
    assert browser.post("/search").status_code == 401
    assert browser.post("/search", headers={"origin": "http://127.0.0.1:1"}).status_code == 403
    assert browser.post("/fhir/Patient/$match", json=CATHY, headers=own).status_code == 401

    cookies = dict(browser.cookies)
    browser.post("/sign-out", headers=own)
    browser.cookies.update(cookies)
    assert browser.get("/search").status_code == 401


def test_only_stewards_and_auditors_sign_in(server):
    for secret in (server.keys["desk"], server.keys["lab-feed"], server.keys["kiosk-1"], "", "é"):
        assert server.create_client().post("/sign-in", data={"secret": secret}).status_code == 401


def test_a_large_body_is_refused_whether_or_not_its_length_is_declared(server):
    body = b" " * (MAX_BODY_BYTES + 1)
    for content in (body, iter([body])):
        response = server.create_client("desk").post("/fhir/Patient/$match", content=content)
        assert (response.status_code, response.json()["issue"][0]["code"]) == (413, "too-long")


def test_pages_are_not_cached_and_load_no_external_resource(server):
    response = server.create_client("maria").get("/")
    assert response.headers["cache-control"] == "no-store"
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert not re.search(r'(src|href|action)="(https?:)?//', response.text)


def test_the_log_holds_no_value_even_when_a_handler_fails(server, caplog, monkeypatch):
    def fail(text, **_):
        raise ValueError(text)

    caplog.set_level(logging.INFO, "samepatient.server")
    maria = server.create_client("maria")
    maria.get("/fhir/Patient/$ihe-pix?sourceIdentifier=urn:samepatient:lab|L-552207")
    maria.get("/fhir/Nguyen")
    monkeypatch.setattr(type(server.registry), "search", staticmethod(fail))
    failed = maria.post("/search", data={"text": "Nguyen"}, follow_redirects=True)
    maria.get("/sign-in")
    assert failed.status_code == 500
    assert "maria GET /fhir/Patient/$ihe-pix 200" in caplog.text
    assert "ValueError" in caplog.text
    for value in ("552207", "Nguyen", server.keys["maria"]):
        assert value not in caplog.text + failed.text
