"""Linking by tokens."""

from pathlib import Path

import pytest

import samepatient as sp
from samepatient.cli import main

SECRET = "0f9c1e7a5b3d42e8a6c4f1b7d9e2a3c5"
EXAMPLE = Path(__file__).parents[1] / "examples" / "patients.csv"
HOME = {"family": "Whitlock", "birth_date": "2019-06-18", "street": "418 Larkspur Ave", "ssn": "219-09-9998"}
WALTER = {**HOME, "given": "Walter", "sex": "M"}


def link_rows(left, right):
    return sp.link_tokens(sp.tokenize(left, SECRET), sp.tokenize(right, SECRET))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"family": "Whitlokc"},
        {"family": "Whitlock-Vega", "street": "9 Quarry Rd", "ssn": None},
        {"given": "Walt"},
        {"given": "Wallter", "family": "Whytlock", "street": None, "ssn": None},
        {"given": "Waltre"},
        {"given": "Whitlock", "family": "Walter"},
        {"birth_date": "2019-06-13"},
    ],
)
def test_one_difference_still_links(change):
    assert [(link["left"], link["right"]) for link in link_rows([WALTER], [{**WALTER, **change}]).links] == [(0, 0)]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ({"given": "Jayden"}, {"given": "Kayden"}),
        ({"given": "Zayan"}, {"given": "Rayan"}),
        ({"given": "Emma"}, {"given": "Emily"}),
        ({"given": "Daniel"}, {"given": "Daniela"}),
        ({"given": "Alex", "sex": "M"}, {"given": "Alexandra", "sex": "F"}),
        ({"given": "Muhammad Hamza"}, {"given": "Muhammad Hassan"}),
        ({"given": "Baby Girl"}, {"given": "Baby Girl"}),
        ({"given": "J"}, {"given": "J"}),
        ({"given": "Walter", "birth_order": 1}, {"given": "Walter", "birth_order": 2}),
        ({"given": "Walter", "suffix": "Jr"}, {"given": "Walter", "suffix": "Sr"}),
        ({"given": "Walter"}, {"given": "Walter", "birth_date": "1988-06-18"}),
        ({"given": "Walter"}, {"given": "Walter", "street": "9 Quarry Rd", "ssn": "536-22-4107"}),
        ({"given": "James", "family": "Smith"}, {"given": "James", "family": "Smith", "street": None, "ssn": None}),
    ],
)
def test_twins_and_namesakes_are_not_linked(left, right):
    assert link_rows([{**HOME, **left}, WALTER | {"birth_date": "1950-02-03"}], [{**HOME, **right}]).links == []


def test_a_row_that_fits_both_twins_goes_to_review():
    result = link_rows([{**HOME, "given": "Maria"}], [{**HOME, "given": f"Maria {it}"} for it in ("Clara", "Eduarda")])
    assert (result.links, [pair["reason"] for pair in result.review]) == ([], ["fits more than one patient"] * 2)


def test_copies_are_all_linked():
    assert len(link_rows([WALTER] * 3, [WALTER] * 2).links) == 4


@pytest.mark.parametrize(
    ("alter", "kind"),
    [
        (lambda _: sp.tokenize([WALTER], SECRET[::-1]), "conflict"),
        (lambda row: [{**row, "token_version": "v2"}], "unsupported_version"),
        (lambda row: [{**row, "token_given": row["token_given"][:20]}], "damaged"),
        (lambda row: [{name: cell for name, cell in row.items() if name != "token_suffix"}], "missing_column"),
        (lambda _: [WALTER], "missing_column"),
    ],
)
def test_mismatched_tokens_are_an_error(alter, kind):
    tokens = sp.tokenize([WALTER], SECRET)
    with pytest.raises(sp.Error) as error:
        sp.link_tokens(tokens, alter(tokens[0]))
    assert error.value.kind == kind


@pytest.mark.parametrize("secret", ["", "hunter2", b"x" * 15, None])
def test_a_short_secret_is_refused(secret):
    with pytest.raises(sp.Error) as error:
        sp.tokenize([WALTER], secret)
    assert error.value.field == "secret"


def test_the_commands_link_two_sources_without_sharing_a_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = list(sp.read(EXAMPLE))
    Path("secret.txt").write_text(SECRET + "\r\n")
    monkeypatch.setenv("SAMEPATIENT_SECRET", SECRET)
    for source, secret_arguments in (("clinic", ["--secret-file", "secret.txt"]), ("hospital", [])):
        sp.write([row for row in rows if row["source"] == source], f"{source}.csv")
        assert main(["tokenize", f"{source}.csv", "--out", f"{source}_tokens.csv", *secret_arguments]) == 0
    assert [name for name in sp.read("clinic_tokens.csv").names if "token" not in name] == [
        "id",
        "source",
        "secret_check",
    ]
    assert main(["link-tokens", "clinic_tokens.csv", "hospital_tokens.csv", "--out", "links.csv"]) == 0
    people, links = {row["record_id"]: row["true_person"] for row in rows}, list(sp.read("links.csv"))
    assert all(people[link["left"]] == people[link["right"]] for link in links)
    assert len(links) > 0.8 * len(sp.link("clinic.csv", "hospital.csv").links)
