"""The review workbook, there and back."""

import openpyxl
import pandas as pd
import pytest

import samepatient as sp
from samples import CLINIC, DUPLICATES, NEWBORN, expect_error, find_duplicates, get_pair_set

WITH_NEWBORN = [*DUPLICATES, [10, 11]]


def write_decision(path, given, word):
    """Fill in the decision of the pair that has this given name, as a reviewer would."""
    book = openpyxl.load_workbook(path)
    [row] = [row for row in book.active.iter_rows() if given in [cell.value for cell in row]]
    row[0].value = word
    book.save(path)
    return path


@pytest.fixture
def review(tmp_path):
    sp.dedupe(CLINIC).write_review(tmp_path / "review.xlsx")
    return tmp_path / "review.xlsx"


def test_pairs_are_side_by_side_with_differences_marked(review):
    sheet = openpyxl.load_workbook(review).active
    header, *rows = sheet.iter_rows()
    [pair] = [
        {name.value: cell for name, cell in zip(header, row, strict=True)}
        for row in rows
        if "Amelia" in [cell.value for cell in row]
    ]
    assert list(pair)[:5] == ["decision", "reason", "score", "given (left)", "given (right)"]
    assert {pair["left"].value, pair["right"].value} == set(NEWBORN)
    assert pair["given (left)"].fill.fill_type == "solid"
    assert pair["family (left)"].fill.fill_type is None
    assert "same" in sheet.data_validations.dataValidation[0].formula1


def test_two_spellings_of_one_value_are_not_marked(clinic, tmp_path):
    clinic[11].update(street="61 ORCHARD DRIVE", phone="(508) 555-0191", birth_date="09/14/2024")
    sp.dedupe(clinic[10:12]).write_review(tmp_path / "review.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "review.xlsx").active.iter_rows()
    filled = [name.value for name, cell in zip(header, row, strict=True) if cell.fill.fill_type]
    assert filled == ["decision", "given (left)", "given (right)"]


def test_identifiers_are_masked_formulas_are_text_and_other_columns_stay_out(clinic, tmp_path):
    clinic[10].update(ssn="019448213", diagnosis="jaundice", city='=HYPERLINK("x")')
    sp.dedupe(clinic).write_review(tmp_path / "review.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "review.xlsx").active.iter_rows() for cell in row]
    text = " ".join(str(cell.value) for cell in cells)
    assert "HYPERLINK" in text
    assert "019448" not in text
    assert "jaundice" not in text
    assert "f" not in {cell.data_type for cell in cells}


def test_same_joins_a_pair_whatever_the_row_order(review):
    result = sp.dedupe(pd.DataFrame(CLINIC[::-1]), decisions=write_decision(review, "Amelia", " Same "))
    assert find_duplicates(result.records.iloc[::-1]) == WITH_NEWBORN
    assert list(result.links.method).count("decision") == 1
    assert frozenset(NEWBORN) not in get_pair_set(result.review)


def test_different_closes_a_review_and_breaks_a_link(review):
    result = sp.dedupe(CLINIC, decisions=write_decision(review, "Amelia", "different"))
    assert find_duplicates(result.records) == DUPLICATES
    assert frozenset(NEWBORN) not in get_pair_set(result.review)
    assert find_duplicates(sp.dedupe(CLINIC, decisions=[("001", "002", False)]).records) == DUPLICATES[1:]


def test_rows_without_ids_are_found_again_by_their_content(tmp_path):
    records = [{name: value for name, value in record.items() if name != "id"} for record in CLINIC]
    sp.dedupe(records).write_review(tmp_path / "review.xlsx")
    result = sp.dedupe(records[::-1], decisions=write_decision(tmp_path / "review.xlsx", "Amelia", "same"))
    assert find_duplicates(result.records[::-1]) == WITH_NEWBORN


def test_a_row_with_a_blank_id_is_found_again(clinic, tmp_path):
    clinic[10]["id"] = clinic[12]["id"] = ""
    sp.dedupe(clinic).write_review(tmp_path / "review.xlsx")
    assert (
        find_duplicates(sp.dedupe(clinic, decisions=write_decision(tmp_path / "review.xlsx", "Amelia", "same")).records)
        == WITH_NEWBORN
    )


def test_a_csv_review_works_too(tmp_path):
    sp.dedupe(CLINIC).write_review(tmp_path / "review.csv")
    filled = sp.read(tmp_path / "review.csv").to_pandas()
    filled.loc[filled.left.isin(NEWBORN), "decision"] = "yes"
    assert find_duplicates(sp.dedupe(CLINIC, decisions=filled).records) == WITH_NEWBORN


def test_the_next_workbook_carries_earlier_decisions(review, tmp_path):
    sp.dedupe(CLINIC, decisions=write_decision(review, "Amelia", "same")).write_review(tmp_path / "second.xlsx")
    assert find_duplicates(sp.dedupe(CLINIC, decisions=tmp_path / "second.xlsx").records) == WITH_NEWBORN
    changed = write_decision(tmp_path / "second.xlsx", "Amelia", "different")
    assert find_duplicates(sp.dedupe(CLINIC, decisions=[review, changed]).records) == DUPLICATES


def test_a_workbook_with_decisions_is_never_overwritten(review):
    sp.dedupe(CLINIC).write_review(review)
    before = write_decision(review, "Amelia", "same").read_bytes()
    with expect_error("usage", "holds decisions"):
        sp.dedupe(CLINIC).write_review(review)
    assert review.read_bytes() == before


def test_decisions_serve_as_labels(review):
    assert sp.train(CLINIC, labels=write_decision(review, "Amelia", "same")).training["labels"] == 1
    labels = pd.DataFrame({"left": ["001", "007"], "right": ["002", "008"], "same": [1.0, 0.0]})
    assert sp.train(CLINIC, labels, labels_only=True).training["pairs"] == 2


def test_decisions_bind_a_link(tmp_path):
    left, right = CLINIC[:11], [{**CLINIC[11], "id": "001"}]
    sp.link(left, right).write_review(tmp_path / "review.xlsx")
    [link] = sp.link(left, right, decisions=write_decision(tmp_path / "review.xlsx", "Amelia", "same")).links
    assert (link["left"], link["right"], link["method"]) == ("011", "001", "decision")


def test_decisions_that_cannot_be_followed_are_never_dropped_silently(review):
    with expect_error("invalid_input", "not understood"):
        sp.dedupe(CLINIC, decisions=write_decision(review, "Amelia", "probably Amelia"))
    with expect_error("conflict", "both same and different"):
        sp.dedupe(CLINIC, decisions=[("001", "002", True), ("002", "001", False)])
    with expect_error("not_found"):
        sp.dedupe(CLINIC, decisions=[("x", "y", True)])
    with expect_error("missing_column", "left, right and decision"):
        sp.dedupe(CLINIC, decisions=CLINIC)
    with pytest.warns(UserWarning, match="1 of 2 decided pairs"):
        sp.dedupe(CLINIC, decisions=[(*NEWBORN, True), ("001", "gone", False)])
