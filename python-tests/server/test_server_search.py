"""PDQm search, the change feed, health and metrics."""

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhirpy import SyncFHIRClient
from prometheus_client.parser import text_string_to_metric_families

from samepatient import fhir

ZOE = {
    "resourceType": "Patient",
    "identifier": [{"system": "ward", "value": "W-7"}, {"system": "plan", "value": "M-7"}],
    "extension": [{"url": "http://hl7.org/fhir/StructureDefinition/patient-mothersMaidenName", "valueString": "Soto"}],
    "name": [{"family": "de la Peña", "given": ["Zoë", "Inés"]}, {"use": "maiden", "family": "O'Neil"}],
    "gender": "female",
    "birthDate": "1990-11-12",
    "telecom": [{"system": "phone", "value": "(312) 407-1186"}, {"system": "email", "value": "zoe@post.org"}],
    "address": [{"line": ["820 Jorie Blvd"], "city": "Oak Brook", "state": "IL", "postalCode": "60523-1201"}],
}


def test_each_declared_search_parameter_selects_and_excludes(server):
    (patient_id,) = fhir.feed(server.registry, "ward|W-7", ZOE).patients
    values = {
        "_id": (patient_id, "P00000000000"),
        "identifier": ("W-7", "ward|w-7"),
        "name": ("ines", "nes"),
        "family": ("ONeil", "Zoe"),
        "given": ("x,Zo", "Pena"),
        "birthdate": ("le1990-11", "lt1990-11-12"),
        "gender": ("female", "male"),
        "address": ("820 Jorie", "821 Jorie"),
        "address-city": ("oak b", "Lowell"),
        "address-state": ("IL", "MA"),
        "address-postalcode": ("60523", "60524"),
        "telecom": ("+1 312 407 1186", "312-407-1187"),
        "phone": ("3124071186", "zoe@post.org"),
        "email": ("ZOE@post.org", "zoe@post.com"),
        "mothersMaidenName": ("soto", "Pena"),
        "active": ("true", "false"),
    }
    statement = server.create_client().get("/fhir/metadata").json()
    assert [parameter["name"] for parameter in statement["rest"][0]["resource"][0]["searchParam"]] == list(values)
    client = server.create_client("desk")
    for name, pair in [*values.items(), ("family:exact", ("de la Peña", "de la Pena"))]:
        for value, expected_total in zip(pair, (1, 0), strict=True):
            bundle = client.get("/fhir/Patient", params=[("family", "dela"), ("given", "zoe"), (name, value)]).json()
            assert Bundle.model_validate(bundle).total == expected_total, (name, value)


@pytest.mark.parametrize(
    ("query", "expected_status", "expected_total"),
    [
        ("family=Brooks&birthdate=2016-08-02", 200, 2),
        ("family=Brooks&address-postalcode=01852", 200, 2),
        ("name=Brooks&name=Kay", 200, 1),
        ("phone=978-311-0429", 200, 2),
        ("identifier=clinic|7730915", 200, 1),
        ("identifier=http://hl7.org/fhir/sid/us-ssn|529-41-7736", 200, 0),
        ("phone=978-311-0429&identifier=lab|", 200, 0),
        ("phone=978-311-0429&identifier=urn:oid:9.9|", 404, None),
        ("", 400, None),
        ("family=Brooks", 400, None),
        ("family=Brooks&family=Brooks&gender=male&birthdate=2016", 400, None),
        ("family=B&given=K", 400, None),
        ("family=Brooks,&birthdate=2016-08-02", 400, None),
        ("birthdate=2016-08-02&address=77", 400, None),
        ("identifier=clinic|", 400, None),
        ("family=Brooks&birthdate=2016-02-30", 400, None),
        ("family=Brooks&given=Kayden&Brooks=1", 400, None),
    ],
)
def test_a_search_needs_enough_to_identify_someone(server, query, expected_status, expected_total):
    response = server.create_client("desk").get(f"/fhir/Patient?{query}")
    assert (response.status_code, response.json().get("total")) == (expected_status, expected_total)
    assert expected_status == 200 or "Brooks" not in response.text


def test_pages_cover_every_match_once_and_are_recorded_as_looks(server):
    records = [
        {"id": str(year), "given": "Luz", "family": "Soto", "birth_date": f"{year}-05-17"} for year in range(1950, 1957)
    ]
    expected_ids = [server.registry.feed(record, source="ward").patient_id for record in records]
    client = SyncFHIRClient(f"{server.url}/fhir", authorization=f"Bearer {server.keys['desk']}")
    patients = client.resources("Patient").search(family="Soto", given="Luz").limit(3).fetch_all()
    assert [patient.id for patient in patients] == expected_ids
    assert [len(look.patients) for look in server.access.list_looks(user="desk")] == [1, 3, 3]

    desk = server.create_client("desk")
    first_page = desk.post("/fhir/Patient/_search?_count=4", data={"family": "Soto", "given": "Luz"}).json()
    next_url = next(link["url"] for link in first_page["link"] if link["relation"] == "next")
    assert "Soto" not in next_url
    entries = first_page["entry"] + desk.get(next_url).json()["entry"]
    assert [entry["resource"]["id"] for entry in entries] == expected_ids
    assert server.create_client("maria").get(next_url).status_code == 410
    assert server.create_client("lab-feed").get(next_url).status_code == 403


def test_a_search_with_too_many_matches_is_refused(server):
    server.registry.load([{"id": str(index), "given": "Luz", "family": "Soto"} for index in range(201)], source="ward")
    response = server.create_client("desk").get("/fhir/Patient?family=Soto&given=Luz")
    assert (response.status_code, response.json()["issue"][0]["code"]) == (400, "too-costly")


def test_the_change_feed_pages_through_merges_splits_and_erasures(server):
    registry, client = server.registry, server.create_client("desk")
    first, second = registry.patient_of("clinic", "C-100481"), registry.patient_of("lab", "L-552207")
    registry.merge(first, second, reason="Same")
    registry.split([("lab", "L-552207")], reason="Different")
    pages = [client.get("/changes?limit=1").json()]
    pages.append(client.get(f"/changes?limit=1&cursor={pages[-1]['cursor']}").json())
    registry.erase_patient(second, reason="Requested")
    for _ in range(2):
        pages.append(client.get(f"/changes?cursor={pages[-1]['cursor']}").json())

    changes = [change for page in pages for change in page["changes"]]
    summary = [(change["kind"], change["old_patient_id"], change.get("new_patient_id")) for change in changes]
    assert summary == [("merge", second, first), ("split", first, second), ("erase", second, None)]
    assert changes[0]["identifiers"] == [{"system": "urn:samepatient:lab", "value": "L-552207"}]
    assert [page["more"] for page in pages] == [True, False, False, False]
    assert "552207" not in client.get("/changes").text
    assert client.get(f"/changes?cursor={pages[-1]['cursor'] + 1}").status_code == 409
    assert [server.create_client(name).get("/changes").status_code for name in (None, "lab-feed")] == [401, 403]


def test_health_is_public_and_fails_when_the_registry_cannot_be_read(server):
    assert server.create_client().get("/health").json() == {"status": "pass"}
    server.registry.close()
    assert server.create_client().get("/health").status_code == 503


def test_metrics_count_feeds_and_hold_no_patients_value(server):
    client = server.create_client("desk")
    client.get("/fhir/Patient/Nguyen")
    client.request("SEARCH", "/Nguyen")
    server.create_client("lab-feed").delete("/fhir/Patient?identifier=lab|L-552300")
    text = client.get("/metrics").text
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert samples["samepatient_queue_entries",] == server.registry.figures()["queue"] > 0
    assert 0 < samples["samepatient_queue_oldest_entry_age_seconds",] < 3600
    assert samples["samepatient_feed_messages_total", "fhir", "accepted"] == 1
    assert samples["samepatient_http_request_duration_seconds_count", "GET", "/fhir/Patient/{patient}", "404"] == 1
    assert [value for value in ("Nguyen", "L-552300", "SEARCH") if value in text] == []
    assert server.create_client().get("/metrics").status_code == 401
