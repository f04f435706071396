"""The stewards' text search."""

import random
from pathlib import Path

import pytest

import samepatient as sp
from samepatient.server.display import format_line, format_name

KIMBERLY = {"given": "Kimberly", "middle": "A", "family": "Lee", "birth_date": "05/25/2001", "sex": "F"}
RECORDS = {
    "kimberly": {**KIMBERLY, "phone": "532-306-5539", "mrn": "00481207", "street": "9 Alder Ct", "city": "Salem"},
    "other-lee": {"given": "Marcus", "family": "Lee", "birth_date": "1962-09-14", "phone": "617-481-2070"},
    "cruz": {"given": "Inés", "family": "de la Cruz", "birth_date": "1975-11-02", "mrn": "AB 123 456"},
    "vandyke": {"given": "Margaret", "family": "Vandyke", "birth_date": "1950-02-17", "email": "m.vd@example.org"},
    "junior": {"given": "Otis", "family": "Pruitt", "suffix": "Jr", "birth_date": "1990-04-08", "mrn": "MR000731"},
    "senior": {"given": "Otis", "family": "Pruitt Sr.", "birth_date": "1961-01-22", "ssn": "529-41-7736"},
    "newborn": {"given": "Baby Girl", "family": "Okafor", "birth_date": "2026-12-30"},
    "mother": {"given": "Adaeze", "family": "Okafor-Reyes", "birth_date": "1994-07-03"},
    "doe": {"given": "John", "family": "Doe", "birth_date": "1900-01-01"},
    "may": {"given": "April", "family": "May", "birth_date": "1988-06-21"},
    "wang": {"given": "秀英", "family": "王", "birth_date": "1957-03-19"},
    "ivanova": {"full_name": "Иванова, Ольга", "birth_year": "1983", "birth_month": "10", "birth_day": "27"},
    "noor": {"given": "Noor", "family": "Haddad", "birth_date": "1991-07-19", "mrn": "6174812070"},
    "tomasz": {"given": "Tomasz", "family": "Wielgosz", "birth_date": "1959-06-30", "mrn": "4812070"},
}
RECORD_IDS = {label: f"R{index}" for index, label in enumerate(RECORDS)} | {
    "noor": "4812070",
    "tomasz": "urn:uuid:7f3a-19",
}


@pytest.fixture
def registry():
    with sp.Registry() as registry:
        for label, record in RECORDS.items():
            registry.feed({"source": "clinic", "id": RECORD_IDS[label], **record})
        yield registry


def search_labels(registry, text):
    labels = {record_id: label for label, record_id in RECORD_IDS.items()}
    return [labels[hit["records"][0]["id"]] for hit in registry.search(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kimberly Lee 05/25/2001", "kimberly"),
        ("Kimberly Lee May 25, 2001", "kimberly"),
        ("lee, kimberly 25th of May 2001", "kimberly"),
        ("Kimberly Lee 2001-05-25 00:00:00", "kimberly"),
        ("Kimberly Lee 5/25/01", "kimberly"),
        ("Kimberly Lee 05/52/2001", "kimberly"),
        ("clinic\tLee\tKimberly\t2001-05-25\tF\t9 Alder Court\tSalem\n", "kimberly"),
        ("LEE^KIMBERLY^A|20010525", "kimberly"),
        ("Name: Ms. Kimberly Lee DOB:05/25/2001 MRN# 481207", "kimberly"),
        ("Patient Kimberly Lee, date of birth 25.05.2001", "kimberly"),
        ("Lee (532) 306-5539", "kimberly"),
        ("+1 532 306 5539", "kimberly"),
        ("Lee 306-5539", "kimberly"),
        ("Kimberley", "kimberly"),
        ("Kim Lee 2001", "kimberly"),
        ("Kimberly Anne Lee", "kimberly"),
        ("0048 1207", "kimberly"),
        ("481207.0", "kimberly"),
        ("Delacruz", "cruz"),
        ("ines cruz", "cruz"),
        ("AB 123 456", "cruz"),
        ("ab123456", "cruz"),
        ("Peggy van Dyke", "vandyke"),
        ("M.VD@example.org", "vandyke"),
        ("MR731", "junior"),
        ("MRN 000731", "junior"),
        ("Otis Pruitt 529-41-7736", "senior"),
        ("Baby Girl Okafor 2026-12-30", "newborn"),
        ("Reyes, Adaeze", "mother"),
        ("John Doe 1900-01-01", "doe"),
        ("April May June 21 1988", "may"),
        ("王秀英", "wang"),
        ("ольга иванова 1983, 10, 27", "ivanova"),
        ("urn:uuid:7f3a-19", "tomasz"),
    ],
)
def test_typed_or_pasted_text_finds_only_its_patient(registry, text, expected):
    assert search_labels(registry, text) == [expected]
    assert registry.search(text)[0]["unmatched"] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Otis Pruitt Jr", ["junior", "senior"]),
        ("Otis Pruitt Sr", ["senior", "junior"]),
        ("Baby Girl Okafor", ["newborn", "mother"]),
        ("6174812070", ["noor", "other-lee"]),
        ("4812070", ["tomasz", "noor", "other-lee"]),
        ("Zebulon Abara", []),
        ("Lee 1999", []),
        ("DOB:", []),
        (" , ", []),
    ],
)
def test_results_are_ranked_and_a_whole_mrn_comes_first(registry, text, expected):
    assert search_labels(registry, text) == expected


def test_a_result_says_what_matched_and_what_did_not(registry):
    (hit,) = registry.search("Kimberley Lee May 25, 2001 Tucson")
    assert [(match["text"], match["field"], match["level"]) for match in hit["matches"]][1:] == [
        ("Lee", "family", "exact"),
        ("May 25 2001", "birth_date", "exact"),
    ]
    assert (hit["matches"][0]["field"], hit["unmatched"]) == ("given", ["Tucson"])


def test_search_follows_feeds_merges_and_removals(registry):
    assert search_labels(registry, "Brandvold") == []
    registry.feed({"source": "lab", "id": "L1", "given": "Ilse", "family": "Brandvold"})
    patient_ids = [registry.patient_of("lab", "L1"), registry.patient_of("clinic", RECORD_IDS["may"])]
    survivor = registry.merge(*patient_ids, reason="Same person").patient_id
    for text in ("Ilse May 1988-06-21", *patient_ids):
        assert [hit["patient_id"] for hit in registry.search(text)] == [survivor]
    registry.remove("lab", "L1")
    assert search_labels(registry, "Brandvold") == []


def test_a_former_name_is_found_but_not_a_waiting_overlay(registry):
    key = {"source": "clinic", "id": RECORD_IDS["kimberly"]}
    assert search_labels(registry, "Kimberly Lee") == ["kimberly"]
    registry.feed({**key, **RECORDS["kimberly"], "family": "Sandoval"})
    registry.feed({**key, "given": "Walter", "family": "Szymanski", "birth_date": "1950-10-02", "sex": "M"})
    assert [search_labels(registry, f"Kimberly {family}") for family in ("Lee", "Sandoval")] == [["kimberly"]] * 2
    assert search_labels(registry, "Walter Szymanski") == []


def test_random_text_never_fails(registry):
    generator = random.Random(1)
    fragments = [*"0123456789 \t,:/-.()+@|^#'?é王ß\u0301\u0663", "May", "Lee", "MRN", "2001", ".0", "T00:00"]
    for _ in range(300):
        text = "".join(generator.choices(fragments, k=generator.randrange(1, 30)))
        assert all(hit["matches"] for hit in registry.search(text))


def test_an_overlong_search_is_refused(registry):
    with pytest.raises(sp.Error) as error:
        registry.search("lee " * 65)
    assert error.value.kind == "limit_exceeded"


def test_every_patient_is_found_by_the_displayed_name_and_birth_date():
    with sp.Registry() as registry:
        registry.load(Path(__file__).parents[1] / "examples/patients.csv")
        registry.accept_certain()
        for patient_id in set(registry.crosswalk()["patient_id"]):
            golden = registry.patient_page(patient_id)["golden"]
            text = f"{format_name(golden)} {format_line(golden, 'Birth date')}"
            assert patient_id in [hit["patient_id"] for hit in registry.search(text) if not hit["unmatched"]], text
