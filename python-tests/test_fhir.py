"""What we write as FHIR, checked by an independent library."""

import json

import pytest
from fhir.resources.R4B import get_fhir_model_class
from hypothesis import given
from hypothesis import strategies as st

import samepatient as sp
from samepatient import fhir
from samples import EXAMPLE

FIELDS = "id source mrn given middle family suffix former_family full_name birth_date sex street street2 city state"
FIELDS += " postal_code address phone email ssn national_id identifiers mothers_maiden_name birth_order multiple_birth"
VALUES = (
    st.sampled_from(["1984-03-11", "0984", "03/04/05", "F", "2", "yes", "a b|c", "urn:a b|1", "|", " "]) | st.text()
)
ADA = {"resourceType": "Patient", "name": [{"family": "Okafor", "given": ["Ada"]}], "birthDate": "1984-03-11"}


def validate_resource(resource):
    get_fhir_model_class(resource["resourceType"]).model_validate(resource)


@given(st.dictionaries(st.sampled_from(FIELDS.split()), VALUES | st.lists(VALUES, max_size=3)))
def test_any_record_is_written_as_a_valid_patient(record):
    validate_resource(fhir.to_patient(record))


def test_the_example_file_survives_a_round_trip():
    rows = list(sp.read(EXAMPLE))
    records = [{key: row[key] for key in row if key not in ("last_visit", "true_person")} for row in rows]
    patients = [fhir.to_patient(record) for record in records]
    for patient in patients[:100]:
        validate_resource(patient)
    for record, patient in zip(records, patients, strict=True):
        before, after = sp.normalize(record), sp.normalize(fhir.to_record(patient))
        for field in ("given", "family", "sex", "street", "postal_code", "phone", "email", "ssn"):
            assert after.get(field) == before.get(field)


def test_a_file_of_patients_from_several_systems_loads_as_one_source(tmp_path):
    kind = {"coding": [{"code": "MR"}]}
    numbers = [[{"type": kind, "system": f"urn:oid:1.{system}", "value": "7730915"}] for system in (1, 2)] + [[]]
    lines = [json.dumps(ADA | {"id": str(row), "identifier": number}) for row, number in enumerate(numbers)]
    (tmp_path / "patients.ndjson").write_text("\n".join(lines))
    registry = sp.Registry(actor="test")
    registry.load(tmp_path / "patients.ndjson", source="export")
    assert registry.sources() == ["export"]
    assert registry.find_identifier("urn:oid:1.2", "7730915") == [registry.patient_of("export", "1")]


def test_requests_may_be_data_or_text_and_are_stored(tmp_path):
    with sp.Registry(tmp_path / "mpi.db", actor="lab") as registry:
        fed = fhir.feed(registry, "lab|1", ADA | {"identifier": [{"system": "lab", "value": "1"}]})
    with sp.Registry(tmp_path / "mpi.db") as registry:
        for request in (ADA, json.dumps(ADA), json.dumps(ADA).encode("utf-8-sig")):
            answer = fhir.match(registry, request)
            validate_resource(answer.resource)
            assert answer.patients == fed.patients
        assert "Okafor" in fhir.read(registry, fed.patients[0]).text
        assert "Okafor" not in repr(answer)


@pytest.mark.parametrize("call", [fhir.to_record, lambda patient: fhir.match(sp.Registry(), patient)])
def test_what_is_not_json_is_refused(call):
    with pytest.raises(sp.Error, match="plain JSON"):
        call(ADA | {"birthDate": object()})


def test_a_bulk_export_is_read_like_the_same_patients_in_an_array(tmp_path):
    patients = [{**ADA, "id": str(index % 590), "gender": ["female", "male"][index % 2]} for index in range(600)]
    patients[300] |= {"identifier": [{"system": "urn:a", "value": "1"}], "name": [*ADA["name"], {"family": "Eze"}]}
    lines, array = tmp_path / "lines.ndjson", tmp_path / "array.json"
    lines.write_text("\r\n\r\n".join(map(json.dumps, patients)))
    array.write_text(json.dumps(patients))
    table, expected = sp.read(lines), sp.read(array)
    assert len(table) == 590
    assert (list(table), table.notes) == (list(expected), expected.notes)
    assert table["identifiers"][300] == [{"system": "urn:a", "value": "1"}]

    lines.write_text("\n".join([*map(json.dumps, patients), '{"resourceType": "Patient", "name": 1}']))
    with pytest.raises(sp.Error, match="Patient 601"):
        sp.read(lines)
