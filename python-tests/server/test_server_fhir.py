"""The FHIR endpoints, called by fhirpy and checked by fhir.resources."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fhir.resources.R4B import get_fhir_model_class
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import ResourceNotFound

import samepatient as sp

RED, BLUE = "urn:oid:1.2.3.1", "urn:oid:1.2.3.2"
ALICE = {
    "name": [{"family": "Vandermolen", "given": ["Alice"]}],
    "gender": "female",
    "birthDate": "1958-01-30",
    "telecom": [{"system": "phone", "value": "312-407-1186"}],
    "address": [{"line": ["820 Jorie Blvd"], "city": "Oak Brook", "state": "IL", "postalCode": "60523"}],
}


def validate_resource(resource):
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)
    return resource


def build_alice(system, value, **more):
    return {"resourceType": "Patient", "identifier": [{"system": system, "value": value}], **ALICE, **more}


def test_an_independent_client_feeds_matches_and_queries(server):
    red, blue, desk = (
        SyncFHIRClient(f"{server.url}/fhir", authorization=f"Bearer {server.keys[name]}")
        for name in ("red-feed", "blue-feed", "desk")
    )

    def feed(client, system, value, **more):
        patient = client.resource("Patient", **build_alice(system, value, **more))
        return client.resources("Patient").search(identifier=f"{system}|{value}").update(patient)

    def list_other_values(identifier):
        answer = validate_resource(
            desk.execute("Patient/$ihe-pix", method="get", params={"sourceIdentifier": identifier})
        )
        return {one["valueIdentifier"]["value"] for one in answer["parameter"] if one["name"] == "targetIdentifier"}

    server.registry.configure(auto_link=True)
    first, created = feed(red, RED, "R-1")
    assert created
    assert not feed(red, RED, "R-1", multipleBirthBoolean=False)[1]
    assert feed(blue, BLUE, "B-1")[0].id == first.id
    assert list_other_values(f"{RED}|R-1") == {"B-1"}

    query = {"resourceType": "Patient", **ALICE}
    parameters = {"resourceType": "Parameters", "parameter": [{"name": "resource", "resource": query}]}
    (entry,) = validate_resource(desk.execute("Patient/$match", data=parameters))["entry"]
    assert (entry["resource"]["id"], entry["search"]["extension"][0]["valueCode"]) == (first.id, "certain")
    assert validate_resource(desk.reference("Patient", first.id).to_resource().serialize()) == entry["resource"]

    feed(red, RED, "R-2", name=[{"family": "Maiden", "given": ["Alice"]}], telecom=None, address=None)
    link = [{"type": "replaced-by", "other": {"identifier": {"system": RED, "value": "R-1"}}}]
    feed(red, RED, "R-2", active=False, link=link)
    assert list_other_values(f"{RED}|R-2") == {"R-1", "B-1"}

    blue.resources("Patient").search(identifier=f"{BLUE}|B-1").delete()
    assert list_other_values(f"{RED}|R-1") == set()
    with pytest.raises(ResourceNotFound):
        list_other_values(f"{BLUE}|B-1")
    assert {event["actor"] for event in server.registry.audit_page(patient_id=first.id)} == {"red-feed", "blue-feed"}
    assert {look.user for look in server.list_looks(first.id)} == {"desk"}


def test_the_capability_statement_claims_only_what_works(server):
    statement = validate_resource(server.create_client().get("/fhir/metadata").json())
    (patient,) = statement["rest"][0]["resource"]
    assert [one["code"] for one in patient["interaction"]] == ["read", "search-type", "update", "delete"]
    assert [one["name"] for one in patient["operation"]] == ["match", "ihe-pix"]
    assert "xml" not in statement["format"]


def test_every_error_is_an_operation_outcome(server):
    desk, red, pix = (
        server.create_client("desk"),
        server.create_client("red-feed"),
        "/fhir/Patient/$ihe-pix?sourceIdentifier=",
    )
    cases = [
        (404, desk.get("/fhir/Observation/1")),
        (404, desk.get("/fhir/Patient/nobody")),
        (400, desk.get("/fhir/Patient?family=Nguyen")),
        (405, desk.post("/fhir/Patient", json=build_alice(RED, "R-1"))),
        (405, desk.get("/fhir/Patient/$match")),
        (406, desk.get("/fhir/metadata?_format=xml")),
        (406, desk.get("/fhir/metadata", headers={"accept": "application/fhir+xml"})),
        (415, desk.post("/fhir/Patient/$match", content="<a/>", headers={"content-type": "application/fhir+xml"})),
        (400, desk.post("/fhir/Patient/$match", content=b'{"name": "Nguyen\xff')),
        (400, desk.post("/fhir/Patient/$match", content="[" * 100_000)),
        (400, desk.post("/fhir/Patient/$match", json={"resourceType": "Patient", "gender": "female"})),
        (400, desk.post("/fhir/Patient/$match?onlyCertainMatches=true", json=build_alice(RED, "R-1"))),
        (400, desk.post("/lookup", content="[" * 100_000)),
        (400, desk.post("/lookup", json={"famly": "Nguyen"})),
        (400, desk.get(f"{pix}lab|L-552207&sourceIdentifier=lab|L-552300")),
        (400, desk.get(f"{pix}urn:oid:9.9|1")),
        (403, desk.get(f"{pix}lab|L-552207&targetSystem=urn:oid:9.9")),
        (404, desk.get(f"{pix}lab|Nguyen")),
        (400, red.put("/fhir/Patient", json=build_alice(RED, "R-1"))),
        (400, red.delete(f"/fhir/Patient?identifier={RED}|R-1&family=Nguyen")),
    ]
    for status, response in cases:
        assert response.status_code == status, response.request
        assert response.headers["content-type"].startswith("application/fhir+json")
        assert validate_resource(response.json())["issue"][0]["severity"] == "error"
        assert "Nguyen" not in response.text


def test_the_form_look_up_gives_records_that_rank_and_hold_no_identifier(server):
    typed = {"given": "Kath", "family": "Nguyen", "birth_date": "1984-03-11"}
    response = server.create_client("desk").post("/lookup", json=typed)
    best = sp.rank(typed, response.json()["records"]).matches[0]
    assert best.id in server.access.list_looks(user="desk")[0].patients
    assert server.registry.patient_page(best.id)["golden"]["family"] == "Nguyen"
    assert not [secret for secret in ("7736", "7730915", "100481", "552207") if secret in response.text]
    assert server.create_client("desk").post("/lookup", json={"given": "K"}).json()["status"] == "too_little"


def test_match_lists_a_namesake_when_the_client_prefers_it(server):
    name = {"family": "Vandermolen", "given": ["Alice"]}
    server.create_client("red-feed").put(f"/fhir/Patient?identifier={RED}|R-1", json=build_alice(RED, "R-1"))
    daughter = {"resourceType": "Patient", **ALICE, "name": [name | {"suffix": ["II"]}], "birthDate": "1987-09-14"}
    response = server.create_client("desk").post(
        "/fhir/Patient/$match", json=daughter, headers={"prefer": "include-relatives"}
    )
    assert validate_resource(response.json())["total"] == 1


def test_a_desk_key_gets_no_records_and_must_identify_someone(server):
    server.access.add_user("kiosk", ["desk"], by="test")
    server.keys["kiosk"] = server.access.issue_key("kiosk", by="test")
    client, names = server.create_client("kiosk"), {"given": "Jayden", "family": "Brooks"}
    assert client.post("/lookup", json=names).json()["status"] == "too_little"
    result = client.post("/lookup?date_order=dmy", json=names | {"birth_date": "02/08/2016"}).json()
    assert (result["status"], len(result["matches"]), "records" in result) == ("matches", 2, False)


def test_eight_feeders_and_a_load_from_another_process_lose_nothing(server, tmp_path):
    extract = tmp_path / "extract.csv"
    rows = [f"{number},Pia,Lund{chr(97 + number % 26)},{1900 + number // 3}-05-17" for number in range(300)]
    extract.write_text("\n".join(["id,given,family,birth_date", *rows]))
    before = server.registry.figures()["records"]
    command = [sys.executable, "-m", "samepatient", "load", server.path, extract, "--source", "rehab"]

    def feed_patients(number):
        client, fed = server.create_client("red-feed"), []
        while len(fed) < 5 or (load.poll() is None and len(fed) < 200):
            fed.append(f"{number}-{len(fed)}")
            patient = build_alice(
                RED, fed[-1], birthDate=f"{1800 + len(fed)}-0{number + 1}-15", address=None, telecom=None
            )
            assert client.put(f"/fhir/Patient?identifier={RED}|{fed[-1]}", json=patient, timeout=60).status_code == 201
        return fed

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load, ThreadPoolExecutor(8) as feeders:
        fed = [value for values in feeders.map(feed_patients, range(8)) for value in values]
    assert load.returncode == 0
    assert server.create_client("desk").get("/fhir/Patient/$ihe-pix?sourceIdentifier=rehab|299").status_code == 200
    with sp.Registry(server.path) as reopened:
        assert reopened.figures()["records"] == before + len(rows) + len(fed)
        assert all(reopened.patient_of(RED, value) for value in fed)
