"""Which identifiers a reader sees, and which patient an identifier leads to."""

import itertools

import pytest

import samepatient as sp
from samepatient import fhir

SSN = "529417736"
TYPES = "http://terminology.hl7.org/CodeSystem/v2-0203"
ADA = {"resourceType": "Patient", "name": [{"family": "Okafor", "given": ["Ada"]}], "birthDate": "1984-03-11"}
MARIA = {"resourceType": "Patient", "name": [{"family": "Haddad", "given": ["Maria"]}], "birthDate": "1961-10-02"}


def build_identifier(system, value, *codes, **elements):
    codings = {"type": {"coding": [{"system": TYPES, "code": code} for code in codes]}} if codes else {}
    return {"system": system, "value": value, **codings, **elements}


def feed_patient(registry, system, value, *identifiers, patient=ADA, **elements):
    resource = patient | {"identifier": [build_identifier(system, value), *identifiers]} | elements
    return fhir.feed(registry, f"{system}|{value}", resource)


def list_pix_values(registry, identifier):
    parameters = fhir.pix(registry, identifier).resource["parameter"]
    return {one["valueIdentifier"]["value"] for one in parameters if one["name"] == "targetIdentifier"}


@pytest.fixture
def registry():
    return sp.Registry(actor="test")


@pytest.fixture
def clinic(registry):
    """Ada's MRN is Maria's record id."""
    rows = [
        {"id": "1001", "mrn": "2002", "given": "Ada", "family": "Okafor", "birth_date": "1984-03-11"},
        {"id": "2002", "mrn": "3003", "given": "Maria", "family": "Haddad", "birth_date": "1961-10-02"},
    ]
    registry.load(rows, source="clinic")
    return registry.patient_of("clinic", "1001"), registry.patient_of("clinic", "2002")


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize(
    "identifiers",
    [
        *([build_identifier("urn:oid:1.9", SSN, *codes)] for codes in (["SB"], ["TAX"], ["NI"], ["NNUSA"])),
        *([build_identifier("urn:oid:1.9", SSN, *codes)] for codes in (["SS", "MR"], ["MR", "SS"])),
        [build_identifier("urn:oid:1.9", SSN, type={"text": "SSN"})],
        [build_identifier("urn:oid:1.9", SSN, type={"coding": [{"code": "7", "display": "Social Security no."}]})],
        [build_identifier("urn:oid:1.9", "529-41-7736", "MR")],
        [build_identifier("lab", SSN, "SS")],
        [build_identifier("lab", SSN, "NI")],
        [build_identifier("https://hl7.org/fhir/sid/us-ssn/", SSN)],
        [build_identifier("2.16.840.1.113883.4.1", SSN)],
        [build_identifier("http://hospital.example.org/ids/SSN", SSN)],
        [build_identifier("http://hl7.org/fhir/sid/us-medicare", f"{SSN}A")],
        [build_identifier("urn:oid:1.9", f"{SSN}A", "MR"), build_identifier("http://hl7.org/fhir/sid/us-ssn", SSN)],
    ],
)
def test_no_answer_holds_an_ssn_or_national_id(registry, identifiers, is_listed):
    registry.configure(disclosed_systems=[identifiers[0]["system"]] if is_listed else [])
    fed = feed_patient(registry, "lab", "L-1", *identifiers)
    answers = [
        fed,
        fhir.read(registry, fed.patients[0]),
        fhir.pix(registry, "lab|L-1"),
        fhir.match(registry, ADA),
        fhir.search(registry, {"identifier": "lab|L-1"}),
    ]
    for answer in answers:
        assert (answer.status // 100, answer.patients) == (2, fed.patients)
        assert "7736" not in answer.text


def test_a_system_is_disclosed_only_when_listed_or_typed_as_an_mrn(registry):
    feed_patient(registry, "lab", "L-1", build_identifier("plan", "M-1"), build_identifier("ward", "W-1", "MR"))
    assert list_pix_values(registry, "lab|L-1") == {"W-1"}
    assert list_pix_values(registry, "plan|M-1") == {"L-1", "W-1"}
    registry.configure(disclosed_systems=["urn:samepatient:plan"])
    assert list_pix_values(registry, "lab|L-1") == {"M-1", "W-1"}


def test_an_ssn_as_a_key_is_refused_or_withheld(registry):
    assert fhir.feed(registry, f"lab|{SSN}", ADA | {"identifier": [build_identifier("lab", SSN, "SS")]}).status == 400
    assert feed_patient(registry, "https://hl7.org/fhir/sid/us-ssn", SSN).status == 400

    # Only the clinic's record shows that the lab's key is an SSN.
    lab_id = feed_patient(registry, "lab", SSN).patients[0]
    clinic_id = registry.feed({"source": "clinic", "id": "C-1", "ssn": "529-41-7736"}).patient_id
    registry.merge(lab_id, clinic_id, reason="Same")
    assert list_pix_values(registry, "clinic|C-1") == set()
    assert "7736" not in fhir.read(registry, lab_id).text


def test_a_token_means_the_mrn_in_every_operation(registry, clinic):
    ada, maria = clinic
    query = {"resourceType": "Patient", "identifier": [build_identifier("clinic", "2002")]}
    assert fhir.pix(registry, "clinic|2002").patients == fhir.match(registry, query).patients == [ada]
    assert fhir.search(registry, {"identifier": "clinic|2002"}).patients == [ada]
    assert fhir.pix(registry, "clinic|1001").status == 404
    assert fhir.pix(registry, "urn:samepatient:record-id:clinic|2002").patients == [maria]

    updated = feed_patient(registry, "clinic", "2002", gender="female")
    assert (updated.status, updated.patients) == (200, [ada])
    fhir.remove(registry, "clinic|2002")
    assert [row["patient_id"] for row in registry.crosswalk()] == [maria]
    assert fhir.pix(registry, "clinic|2002").status == 404


def test_each_identifier_of_an_answer_leads_back_to_its_patient(registry, clinic):
    created = feed_patient(registry, "clinic", "1001", patient=MARIA | {"birthDate": "2001-01-09"})
    assert created.status == 201
    for patient_id in (*clinic, *created.patients):
        identifiers = fhir.read(registry, patient_id).resource["identifier"]
        assert len(identifiers) == 2
        for identifier in identifiers:
            assert fhir.pix(registry, "{system}|{value}".format(**identifier)).patients == [patient_id]


def test_an_mrn_of_several_patients_is_not_written_to(registry, clinic):
    registry.feed({"source": "clinic", "id": "1003", "mrn": "2002", "given": "Luz", "family": "Soto"})
    answers = (
        fhir.pix(registry, "clinic|2002"),
        feed_patient(registry, "clinic", "2002"),
        fhir.remove(registry, "clinic|2002"),
    )
    assert [answer.status for answer in answers] == [409] * 3


def test_an_unrelated_put_leaves_other_identifiers_of_its_system_resolving(registry):
    carried = [{"system": "urn:oid:1.2", "value": "A-1"}]
    carrier = registry.feed({"source": "export", "id": "1", "family": "Okafor", "identifiers": carried}).patient_id
    feed_patient(registry, "urn:oid:1.2", "B-2", patient=MARIA)
    feed_patient(registry, "export", "2", patient=MARIA)
    query = ADA | {"identifier": carried, "name": None, "birthDate": None}
    assert fhir.pix(registry, "urn:oid:1.2|A-1").patients == fhir.match(registry, query).patients == [carrier]
    assert list_pix_values(registry, "export|1") == {"A-1"}


def test_the_order_of_identifiers_does_not_change_a_match(registry):
    ada, maria = feed_patient(registry, "lab", "L-4471"), feed_patient(registry, "ward", "W-9020", patient=MARIA)
    feed_patient(registry, "clinic", "C-5512", patient={"resourceType": "Patient"})
    identifiers = [build_identifier(*parts) for parts in (("clinic", "C-0"), ("lab", "L-4471"), ("ward", "W-9020"))]
    queries = [{"resourceType": "Patient", "identifier": order} for order in itertools.permutations(identifiers)]
    answers = [fhir.match(registry, query) for query in queries]
    assert len({answer.text for answer in answers}) == 1
    assert set(answers[0].patients) == {*ada.patients, *maria.patients}


@pytest.mark.parametrize(("stored", "similar"), [("12-345", "123-45"), ("aB3x", "Ab3X"), ("007", "7")])
def test_a_look_up_by_identifier_is_exact(registry, stored, similar):
    identifiers = [{"system": "plan", "value": stored}]
    registry.feed({"source": "clinic", "id": "row", "mrn": stored, "family": "Okafor", "identifiers": identifiers})
    for system in ("clinic", "plan"):
        assert [fhir.pix(registry, f"{system}|{value}").status for value in (stored, similar)] == [200, 404]
        assert registry.find_identifier(system, similar) == []


@pytest.mark.parametrize(
    ("elements", "is_current"),
    [({"use": "old"}, False), ({"period": {"end": "2019"}}, False), ({"period": {"end": "2190-01-01"}}, True)],
)
def test_an_expired_identifier_is_not_current_and_links_nobody(registry, elements, is_current):
    registry.configure(authoritative=["plan"], disclosed_systems=["plan"])
    sparse = {"resourceType": "Patient", "name": [{"family": "Okafor"}]}
    first = feed_patient(registry, "lab", "L-1", build_identifier("plan", "M-4471", **elements), patient=sparse)
    assert list_pix_values(registry, "lab|L-1") == ({"M-4471"} if is_current else set())
    assert fhir.read(registry, first.patients[0]).resource["identifier"][1].get("use") == (
        None if is_current else "old"
    )
    second = feed_patient(registry, "ward", "W-1", build_identifier("plan", "M-4471"))
    assert (first.patients == second.patients) == is_current


@pytest.mark.parametrize(
    "reference", ["Patient/{}", "http://localhost/fhir/Patient/{}", "Patient?identifier=lab%7CL-1"]
)
def test_replaced_by_may_be_a_reference(registry, reference):
    (survivor,) = feed_patient(registry, "lab", "L-1").patients
    feed_patient(registry, "lab", "L-2", name=[{"family": "Eze"}])

    def replace_by(reference):
        return feed_patient(registry, "lab", "L-2", link=[{"type": "replaced-by", "other": {"reference": reference}}])

    assert replace_by("Patient/L-1").status == 422
    assert replace_by(f"https://other.example.org/fhir/Patient/{survivor}").status == 400
    assert [replace_by(reference.format(survivor)).status for _ in range(2)] == [200, 200]
    assert registry.patient_of("lab", "L-2") == survivor
