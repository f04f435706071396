"""Runs every case in fixtures/, as the Rust and JavaScript suites do."""

import json

import pytest

import samepatient as sp
from samples import ROOT, get_column

CASES = {
    f"{path.stem}: {case['name']}": case
    for path in sorted((ROOT / "fixtures").glob("*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
}


def parse_model(model):
    if isinstance(model, str):
        return sp.Model.default() if model == "default" else sp.Model.preset(model)
    return sp.Model.from_json(json.dumps(model))


def dedupe(records, **options):
    result = sp.dedupe(records, **options)
    patients = get_column(result.records, "patient_id")
    return {"patients": [patients.index(patient) for patient in patients], "reviews": len(result.review)}


def fhir_exchange(settings, requests):
    registry = sp.Registry(actor="fixture")
    registry.configure(**settings)

    def send_request(call, **arguments):
        if call == "hl7":
            return vars(sp.hl7v2.apply_message(registry, **arguments))
        answer = getattr(sp.fhir, call)(registry, **arguments)
        return {"status": answer.status, "resource": answer.resource}

    return [send_request(**request) for request in requests]


def roster(records, record, changes=(), reload=None, limit=5, exclude=None, **options):
    held = sp.Roster(records, **options)
    for method, argument in changes:
        getattr(held, method)(argument)
    if reload:
        held = sp.Roster.from_bytes(held.to_bytes(**reload))
    return held.check(record, limit=limit, exclude=exclude).to_dict()


OPERATIONS = {
    "u_probability": lambda counts, **options: sp.u_probability(counts, **options)._asdict(),
    "estimate": lambda records, **options: sp.estimate(records, **options).to_dict(),
    "evaluate": lambda records, truth, **options: sp.evaluate(sp.dedupe(records, **options), truth).to_dict(),
    "normalize": sp.normalize,
    "match_key": sp.match_key,
    "hash_key": sp.hash_key,
    "blocking_keys": lambda **given: [{"pass": name, "key": key} for name, key in sp.blocking_keys(**given)],
    "compare": lambda a, b, **options: sp.compare(a, b, **options).to_dict(),
    "model": lambda model: {"fingerprint": model.fingerprint},
    "dedupe": dedupe,
    "fhir_read": sp.fhir.to_records,
    "fhir_write": sp.fhir.to_patient,
    "fhir_exchange": fhir_exchange,
    "roster": roster,
    "rank": lambda record, records, **options: sp.rank(record, records, **options).to_dict(),
}


def run(case):
    arguments = dict(case["input"])
    if "model" in arguments:
        arguments["model"] = parse_model(arguments["model"])
    return OPERATIONS[case["operation"]](**arguments)


def contains_expected(found, expected, tolerance):
    """Whether `found` has all that `expected` lists."""
    if isinstance(expected, dict) and "one_of" in expected:
        return any(contains_expected(found, choice, tolerance) for choice in expected["one_of"])
    if isinstance(expected, dict):
        return isinstance(found, dict) and all(
            contains_expected(found.get(key), it, tolerance) for key, it in expected.items()
        )
    if isinstance(expected, list):
        same_length = isinstance(found, list | tuple) and len(found) == len(expected)
        return same_length and all(contains_expected(*pair, tolerance) for pair in zip(found, expected, strict=True))
    if type(expected) in (int, float):
        return type(found) in (int, float) and abs(found - expected) <= tolerance
    return found == expected


def test_the_fixture_directory_is_not_empty():
    assert CASES


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_fixture(case):
    if "error" in case:
        with pytest.raises(sp.Error) as caught:
            run(case)
        assert caught.value.kind == case["error"]
        assert caught.value.field == case.get("error_field", caught.value.field)
    elif case["operation"] == "normalize":
        assert run(case) == case["output"]
    else:
        found = run(case)
        assert contains_expected(found, case["output"], case.get("tolerance", 1e-9)), found
