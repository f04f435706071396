"""A Patient that is fed, or loaded from a file, keeps its content."""

import json

import pytest
from fhir.resources.R4B.patient import Patient
from hypothesis import given, settings
from hypothesis import strategies as st

import samepatient as sp
from samepatient import fhir

KEY = {"system": "urn:oid:1.1", "value": "A-1"}
ADA = {"name": [{"use": "official", "family": "Okafor", "given": ["Ada"]}], "birthDate": "1984-03-11"}
HOME = {"use": "home", "line": ["418 Larkspur Ave"], "city": "Lowell", "postalCode": "01852"}
FORMER_HOME = {"use": "old", "line": ["9 Elm St", "Unit 4"], "city": "Salem", "postalCode": "01970"}

WORDS = st.sampled_from(["Ada", "Ngozi", "Okafor", "Eze", "Mary Ann", "Jr", "Đặng", "李", "9 Elm St", "O'Neil"])
WORD_LISTS = st.lists(WORDS, min_size=1, max_size=3)
PERIODS = st.sampled_from([{"start": "2001"}, {"end": "2190-05-01"}, {"start": "2001", "end": "2019-02-03T04:05:06Z"}])


def build_entries(uses, value_elements, **other_elements):
    optional = {"use": st.sampled_from(uses.split()), "period": PERIODS, **value_elements, **other_elements}
    entries = st.fixed_dictionaries({}, optional=optional).filter(lambda entry: entry.keys() & value_elements.keys())
    return st.lists(entries, min_size=1, max_size=4, unique_by=serialize)


def serialize(entry):
    return json.dumps(entry, sort_keys=True)


CONTACT_POINTS = st.sampled_from(
    [("phone", "617-402-7718"), ("sms", "978-311-0429"), ("email", "ada@post.org"), ("fax", "413-208-5561")]
)
PATIENTS = st.fixed_dictionaries(
    {},
    optional={
        "name": build_entries(
            "official usual nickname old maiden temp anonymous",
            {"family": WORDS, "given": WORD_LISTS, "text": WORDS},
            prefix=WORD_LISTS,
            suffix=WORD_LISTS,
        ),
        "address": build_entries(
            "home work temp old billing",
            {"line": WORD_LISTS, "city": WORDS, "state": WORDS, "postalCode": WORDS, "text": WORDS},
            country=WORDS,
            district=WORDS,
        ),
        "telecom": build_entries("home work mobile old", {"value": CONTACT_POINTS}, rank=st.integers(1, 3)).map(
            lambda entries: [entry | dict(zip(("system", "value"), entry["value"], strict=True)) for entry in entries]
        ),
        "active": st.booleans(),
        "gender": st.sampled_from(["male", "female", "other", "unknown"]),
        "birthDate": st.sampled_from(["1984", "1984-03", "1984-03-11"]),
        "deceasedDateTime": st.sampled_from(["2020-02-03", "2020-02-03T04:05:06-05:00"]),
        "multipleBirthInteger": st.integers(1, 3),
    },
)


def feed_patient(registry, elements, key=KEY):
    patient = {"resourceType": "Patient", "identifier": [key], **elements}
    return fhir.feed(registry, "{system}|{value}".format(**key), patient)


def read_back(elements):
    registry = sp.Registry(actor="test")
    return fhir.read(registry, feed_patient(registry, elements).patients[0]).resource


def write_export(directory, *resources):
    path = directory / "patients.ndjson"
    path.write_text("".join(json.dumps({"resourceType": "Patient", **resource}) + "\n" for resource in resources))
    return path


@settings(max_examples=200, derandomize=True, deadline=None)
@given(PATIENTS)
def test_a_fed_patient_reads_back_with_whole_entries(elements):
    patient = read_back(elements)
    Patient.model_validate(patient)
    for name, expected in elements.items():
        if not isinstance(expected, list):
            assert patient[name] == expected
            continue
        assert sorted(map(serialize, patient[name])) == sorted(map(serialize, expected))


def test_the_parts_of_two_names_are_not_recombined():
    names = [{"use": "old", "family": "Eze", "given": ["Robert", "John"], "suffix": ["Jr"]}, *ADA["name"]]
    patient = read_back({"name": names, "address": [FORMER_HOME, {"city": "Quincy"}], "deceasedBoolean": True})
    assert (patient["name"], patient["address"]) == (names[::-1], [{"city": "Quincy"}, FORMER_HOME])
    assert patient["deceasedBoolean"] is True


def test_use_period_and_rank_choose_the_primary_entry():
    names = [{"family": "Eze", "period": {"end": "2019"}}, {"family": "Okafor", "period": {"end": "2190"}}]
    telecom = [{"value": "617-402-7718", "rank": 2}, {"value": "978-311-0429", "rank": 1}, {"value": "ada@post.org"}]
    record = fhir.to_record({"resourceType": "Patient", "name": names, "telecom": telecom})
    assert (record["family"], record["former_family"]) == ("Okafor", "Eze")
    assert (record["phone"], record["email"]) == (["978-311-0429", "617-402-7718"], "ada@post.org")


def test_text_completes_the_parts_of_a_name():
    record = fhir.to_record({"resourceType": "Patient", "name": [{"family": "Okafor", "text": "Ada Okafor"}]})
    assert sp.normalize(record)["given"] == "ADA"


def test_a_feed_with_only_an_old_address_keeps_the_home_address():
    registry = sp.Registry(actor="test")
    (first,) = feed_patient(registry, ADA | {"address": [HOME]}).patients
    (second,) = feed_patient(registry, ADA | {"address": [FORMER_HOME]}, {"system": "lab", "value": "1"}).patients
    registry.merge(first, second, reason="Same")
    assert fhir.read(registry, first).resource["address"] == [HOME, FORMER_HOME]


@pytest.mark.parametrize("element", ["birthDate", "deceasedDateTime"])
@pytest.mark.parametrize("date", ["1984-02-30", "1984-13", "0000", "11.03.1984", "1984-03-11T25:00:00Z"])
def test_an_impossible_date_is_refused_and_the_stored_one_stays(element, date):
    registry = sp.Registry(actor="test")
    (patient_id,) = feed_patient(registry, ADA).patients
    answer = feed_patient(registry, ADA | {element: date})
    assert (answer.status, element in answer.text, date in answer.text) == (400, True, False)
    assert registry.patient(patient_id).golden["birth_date"] == "1984-03-11"


def test_an_older_version_is_refused():
    registry = sp.Registry(actor="test")
    times = ["2025-06-01T09:00:00Z", "2025-06-01T10:00:00+02:00"]
    answers = [feed_patient(registry, ADA | {"meta": {"lastUpdated": time}, "id": time[12]}) for time in times]
    assert [answer.status for answer in answers] == [201, 409]


def test_match_finds_and_returns_a_former_name_and_address():
    registry = sp.Registry(actor="test")
    before = {"name": [{"family": "Eze", "given": ["Ada"]}], "birthDate": "1984-03-11", "gender": "female"}
    before |= {"address": [FORMER_HOME | {"use": "home"}]}
    phone = {"telecom": [{"system": "phone", "value": "617-402-7718"}]}
    feed_patient(registry, before | phone)
    feed_patient(registry, ADA | phone | {"address": [HOME], "gender": "female"})
    (entry,) = fhir.match(registry, {"resourceType": "Patient", **before}).resource["entry"]
    assert entry["search"]["extension"][0]["valueCode"] == "certain"
    assert entry["resource"]["name"] == [*ADA["name"], {"use": "old", "family": "Eze", "given": ["Ada"]}]
    assert entry["resource"]["address"] == [HOME, FORMER_HOME]


def test_match_grades_do_not_depend_on_count():
    registry = sp.Registry(actor="test")
    household = {"birthDate": "2016-08-02", "gender": "female", "address": [HOME]}
    for index, name in enumerate(["Nora", "Naomi"]):
        feed_patient(
            registry, household | {"name": [{"family": "Brooks", "given": [name]}]}, KEY | {"value": str(index)}
        )

    def get_grades(name, count):
        query = {"resourceType": "Patient", "name": [{"family": "Brooks", "given": [name]}], **household}
        parameters = [{"name": "resource", "resource": query}, {"name": "count", "valueInteger": count}]
        bundle = fhir.match(registry, {"resourceType": "Parameters", "parameter": parameters}).resource
        return [entry["search"]["extension"][0]["valueCode"] for entry in bundle.get("entry", [])]

    assert get_grades("N", 1) == get_grades("N", 5)[:1] != ["certain"]
    assert get_grades("Nora", 1) == get_grades("Nora", 5)[:1] == ["certain"]


def test_match_lists_a_namesake_only_on_request():
    registry = sp.Registry(actor="test")
    name = {"family": "Whitlock", "given": ["Robert"]}
    father = feed_patient(registry, {"name": [name | {"suffix": ["Sr"]}], "birthDate": "1957-08-29", "address": [HOME]})
    son = {"resourceType": "Patient", "name": [name | {"suffix": ["Jr"]}], "birthDate": "1984-03-11", "address": [HOME]}
    assert fhir.match(registry, son).patients == []
    answer = fhir.match(registry, son, include_relatives=True)
    assert (answer.patients, "certainly-not" in answer.text) == (father.patients, True)


@pytest.mark.parametrize(
    "other", [{"reference": "Patient/new"}, {"reference": "Patient/new/_history/2"}, {"identifier": KEY}]
)
def test_a_replaced_patient_in_a_file_is_one_with_its_successor(tmp_path, other):
    old = {
        "id": "old",
        "active": False,
        "name": [{"family": "Dalton"}],
        "link": [{"type": "replaced-by", "other": other}],
    }
    path = write_export(tmp_path, old, ADA | {"id": "new", "identifier": [KEY]})
    assert sp.dedupe(path).summary["patients"] == 1
    assert "replaced-by" in sp.read(path).notes[0]
    registry = sp.Registry(actor="test")
    for _ in range(2):
        registry.load(path, source="export")
        assert registry.patient_of("export", "old") == registry.patient_of("export", "new")
        assert registry.figures()["records"] == 1


def test_a_patient_whose_successor_is_missing_or_circular_stays(tmp_path):
    links = {"a": "b", "b": "a", "c": "absent"}
    patients = [
        {"id": id, "link": [{"type": "replaced-by", "other": {"reference": f"Patient/{to}"}}]}
        for id, to in links.items()
    ]
    assert sp.read(write_export(tmp_path, *patients))["id"] == list(links)


def test_the_same_patient_twice_is_two_versions_in_order_of_time(tmp_path):
    newer = ADA | {"id": "1", "meta": {"lastUpdated": "2025-06-01T09:00:00Z"}, "address": [HOME]}
    older = ADA | {"id": "1", "meta": {"lastUpdated": "2025-06-01T10:00:00+02:00"}, "address": [{"city": "Salem"}]}
    path = write_export(tmp_path, newer, older)
    assert (sp.read(path)["city"], sp.dedupe(path).summary["patients"]) == (["Lowell"], 1)
    registry = sp.Registry(actor="test")
    registry.load(path, source="export")
    assert [version["record"]["city"] for version in registry.versions("export", "1")] == ["Salem", "Lowell"]


def test_a_history_bundle_deletes_and_lists_the_newest_version_first(tmp_path):
    registry = sp.Registry(actor="test")
    registry.load(write_export(tmp_path, ADA | {"id": "1"}, ADA | {"id": "2", "address": [HOME]}), source="export")
    versions = [ADA | {"id": "1"}, ADA | {"id": "2", "gender": "female"}, ADA | {"id": "2", "address": [HOME]}]
    entries = [{"resource": {"resourceType": "Patient", **version}} for version in versions]
    deletion = {"request": {"method": "DELETE", "url": "Patient/1"}}
    path = write_export(tmp_path, {"resourceType": "Bundle", "type": "history", "entry": [deletion, *entries]})
    assert (sp.read(path)["id"], sp.read(path)["sex"]) == (["2"], ["female"])
    registry.load(path, source="export")
    assert registry.crosswalk()["id"] == ["2"]
    assert "city" not in registry.versions("export", "2")[-1]["record"]

    registry.load(
        write_export(
            tmp_path,
            {
                "resourceType": "Bundle",
                "type": "history",
                "entry": [{"request": {"method": "DELETE", "url": "Patient/2"}}],
            },
        ),
        source="export",
    )
    assert registry.figures()["records"] == 0


def test_a_modifier_leaves_one_patient_out_and_an_inactive_one_stays_inactive(tmp_path):
    modified = {"id": "2", "modifierExtension": [{"url": "urn:test-patient", "valueBoolean": True}]}
    path = write_export(tmp_path, ADA | {"id": "1", "active": False}, ADA | modified)
    table = sp.read(path)
    assert (table["id"], table["active"], len(table.notes)) == (["1"], ["false"], 2)
    registry = sp.Registry(actor="test")
    registry.load(path, source="export")
    assert fhir.read(registry, registry.patient_of("export", "1")).resource["active"] is False
    with pytest.raises(sp.Error, match="modifierExtension"):
        fhir.to_records({"resourceType": "Patient", **modified})


def test_a_transaction_bundle_with_only_full_urls_loads(tmp_path):
    link = [{"type": "replaced-by", "other": {"reference": "urn:uuid:0a"}}]
    patients = {"urn:uuid:0a": ADA, "urn:uuid:0b": {"link": link}, "https://ehr.example.org/fhir/Patient/77": ADA}
    entries = [
        {"fullUrl": url, "resource": {"resourceType": "Patient", **patient}, "request": {"method": "POST"}}
        for url, patient in patients.items()
    ]
    registry = sp.Registry(actor="test")
    registry.load(
        write_export(tmp_path, {"resourceType": "Bundle", "type": "transaction", "entry": entries}), source="ehr"
    )
    assert sorted(registry.crosswalk()["id"]) == ["0a", "77"]
    assert registry.patient_of("ehr", "0b") == registry.patient_of("ehr", "0a")


def test_a_patient_with_too_many_identifiers_does_not_refuse_the_file(tmp_path):
    identifiers = [{"system": "urn:oid:1.9", "value": f"V{index}", "use": "old"} for index in range(70)] + [KEY]
    path = write_export(tmp_path, ADA | {"id": "1", "identifier": identifiers}, ADA | {"id": "2"})
    assert "64" in sp.read(path).notes[0]
    registry = sp.Registry(actor="test")
    registry.load(path, source="export")
    assert registry.find_identifier(**KEY) == [registry.patient_of("export", "1")]
