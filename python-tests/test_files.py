"""Files as people really save them give the same patients, or a message that names the cause."""

import datetime
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samepatient as sp
from samples import CLINIC, DUPLICATES, FIELDS, ROWS, expect_error, find_duplicates, get_column, write_csv

LINES = [",".join(row) for row in [FIELDS, *ROWS]]
CSV = "\n".join(LINES) + "\n"


def quote_cells(separator):
    return "\n".join(separator.join(f'"{cell}"' for cell in row) for row in [FIELDS, *ROWS])


EQUIVALENT_FILES = {
    "plain": CSV,
    "semicolons": CSV.replace(",", ";"),
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "windows line ends": CSV.replace("\n", "\r\n"),
    "old mac line ends": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "byte-order mark": "\ufeff" + CSV,
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "all quoted": quote_cells(","),
    "spaces after separators": quote_cells(", "),
    "separator hint": "sep=;\n" + CSV.replace(",", ";"),
    "titles": 'Registrations, by name\n"Run by:\nnightly job",2025-01-31\n\n' + CSV,
    "blank rows": "\n".join([*LINES[:4], "", ",,,,,,,,", "   ", *LINES[4:], ",,,", ""]),
    "ruled line": "\n".join([LINES[0], ",".join(["---"] * 9), *LINES[1:]]),
    "repeated header": "\n".join([*LINES[:6], LINES[0], *LINES[6:]]),
    "units row": "\n".join([LINES[0], ",,,(YYYY-MM-DD),(M/F),,,,", *LINES[1:]]),
    "total row": CSV + "Total,14,,,,,,,\n",
    "row count": CSV + "\n(14 rows affected)\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "old end-of-file mark": CSV + "\x1a",
    "short rows": "\n".join(line.rstrip(",") for line in LINES),
}


def save_file(directory, content, name="patients.csv"):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def save_workbook(directory, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(directory / "patients.xlsx")
    return directory / "patients.xlsx"


@pytest.mark.parametrize("content", EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_layout_does_not_change_the_table(tmp_path, content):
    assert list(sp.read(save_file(tmp_path, content))) == CLINIC


def test_rows_that_were_left_out_are_reported(tmp_path):
    result = sp.dedupe(save_file(tmp_path, "Extract\n" + CSV + ",,,\nTotal,14\n"))
    assert "1 row above the header, 1 row with no data, 1 row of totals" in str(result)


def test_a_last_patient_named_total_is_kept(tmp_path):
    assert len(sp.read(save_file(tmp_path, CSV + "015,Ana,Total,1990-01-13,F,,,,\n"))) == 15


def test_a_gzipped_file_is_read(tmp_path):
    assert list(sp.read(save_file(tmp_path, gzip.compress(CSV.encode()), "patients.CSV.gz"))) == CLINIC


def test_another_encoding_is_named_rather_than_guessed(tmp_path):
    path = save_file(tmp_path, CSV.encode("cp1252"))
    with expect_error("invalid_input", "not UTF-8.*cp1252"):
        sp.read(path)
    assert list(sp.read(path, encoding="cp1252")) == CLINIC


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("9 Quarry Rd", "9 Quarry Rd, Apt 2", "Line 4 has more cells"),
        ("Christopher", '"Christopher', "Line 4 opens a quote"),
        ("034219911", '"034219911', "Line 4 opens a quote"),
    ],
)
def test_a_line_that_would_be_misread_is_refused_by_number(tmp_path, old, new, message, line_end):
    with expect_error("invalid_input", message):
        sp.read(save_file(tmp_path, CSV.replace(old, new).replace("\n", line_end)))


def test_line_breaks_in_cells_survive_in_a_file_that_is_read_in_chunks(tmp_path):
    note = 'said "no"\n' * 100
    records = [{"id": str(row), "family": "Null", "note": note} for row in range(9000)]
    assert list(sp.read(write_csv(tmp_path / "large.csv", records))) == records


@pytest.mark.parametrize("row", [None, 0, 5])
def test_a_file_with_no_header_is_refused_even_if_a_value_spells_a_field(tmp_path, row):
    lines = [f"{line},{'MI' if index == row else 'MA'}" for index, line in enumerate(LINES[1:])]
    with expect_error("no_usable_columns", "no header"):
        sp.dedupe(save_file(tmp_path, "\n".join(lines)))


def test_json_is_recognised_under_another_name(tmp_path):
    assert list(sp.read(save_file(tmp_path, "\n".join(map(json.dumps, CLINIC)), "patients.txt"))) == CLINIC


def test_a_header_of_unusual_names_is_found_by_the_names_given(tmp_path):
    content = "Name,City,Report,a,b,c,d,e,f,g\n" + CSV.replace(LINES[0], ",".join(f"c{n}" for n in range(9)))
    result = sp.dedupe(save_file(tmp_path, content), columns={field: f"c{n}" for n, field in enumerate(FIELDS)})
    assert find_duplicates(result.records) == DUPLICATES


def test_a_row_of_groups_disambiguates_repeated_names(tmp_path):
    table = sp.read(
        save_file(tmp_path, "Patient,,,Guarantor\nFirst name,Last name,DOB,Last name\nAna,Ruiz,1990-01-13,Diaz")
    )
    assert table.names == ["First name", "Patient Last name", "DOB", "Guarantor Last name"]


@pytest.mark.parametrize(
    "date_format", ["%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y%m%d", "%d-%b-%Y", "%B %d, %Y", "%Y-%m-%dT00:00:00Z"]
)
def test_date_formats_give_the_same_result(clinic, date_format):
    for record in clinic:
        record["birth_date"] = datetime.date.fromisoformat(record["birth_date"]).strftime(date_format)
    assert sp.dedupe(clinic).links == sp.dedupe(CLINIC).links


def test_a_workbook_with_a_cover_a_title_and_typed_cells_is_read(tmp_path):
    typed = [[*row[:3], datetime.date.fromisoformat(row[3]), *row[4:6], int(row[6]), *row[7:]] for row in ROWS]
    rows = [["Extract"], [], *([None, *row] for row in [FIELDS, *typed[:5], [], *typed[5:]])]
    result = sp.dedupe(save_workbook(tmp_path, About=[["Name", "Monthly extract"]], Data=rows))
    assert list(result.links) == sp.dedupe(CLINIC).links
    assert result.records["birth_date"][0] == datetime.date(1984, 3, 21)


def test_two_sheets_of_patients_are_ambiguous(tmp_path):
    path = save_workbook(tmp_path, North=[FIELDS, *ROWS[:4]], South=[FIELDS, *ROWS[4:]])
    with expect_error("invalid_input", "'North', 'South'"):
        sp.read(path)
    assert len(sp.read(path, sheet="South")) == 10
    with expect_error("not_found", "'North', 'South'"):
        sp.read(path, sheet="West")


@pytest.mark.parametrize(
    "content",
    ["\n\n".join(map(json.dumps, CLINIC)), json.dumps(CLINIC, indent=2), json.dumps({"count": 14, "patients": CLINIC})],
    ids=["lines", "array", "wrapped"],
)
def test_json_is_read(tmp_path, content):
    assert list(sp.read(save_file(tmp_path, content, "patients.jsonl"))) == CLINIC


def test_nested_json_becomes_columns(tmp_path):
    path = save_file(tmp_path, json.dumps({"family": "Ruiz", "address": {"city": "Salem"}}), "patients.jsonl")
    assert list(sp.read(path)) == [{"family": "Ruiz", "address.city": "Salem"}]


def build_fhir_patient(record):
    return {
        "resourceType": "Patient",
        "id": record["id"],
        "name": [{"given": [record["given"]], "family": record["family"]}],
        "birthDate": record["birth_date"],
        "gender": {"M": "male", "F": "female"}[record["sex"]],
        "address": [{"line": [record["street"]], "postalCode": record["postal_code"]}],
        "telecom": [{"system": "phone", "value": record["phone"]}] if record["phone"] else [],
    }


def test_fhir_lines_and_bundles_are_read(tmp_path):
    resources = [*map(build_fhir_patient, CLINIC), {"resourceType": "Practitioner", "name": [{"family": "Null"}]}]
    bundle = {"resourceType": "Bundle", "type": "collection", "entry": [{"resource": it} for it in resources]}
    for name, content in (("Patient.ndjson", "\n".join(map(json.dumps, resources))), ("all.json", json.dumps(bundle))):
        records = sp.dedupe(save_file(tmp_path, content, name)).records
        assert find_duplicates(records) == DUPLICATES
        assert get_column(records, "id") == get_column(CLINIC, "id")


def test_parquet_keeps_its_types(tmp_path):
    table = pa.Table.from_pylist(CLINIC).append_column("visits", pa.array(range(14), pa.int8()))
    table = table.set_column(3, "birth_date", table["birth_date"].cast(pa.date32()))
    pq.write_table(table, tmp_path / "in.parquet")
    sp.write(sp.dedupe(tmp_path / "in.parquet").records, tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.drop_columns("patient_id").equals(table)
    assert find_duplicates(written) == DUPLICATES


@pytest.mark.parametrize(
    ("name", "content", "kind", "message"),
    [
        ("patients.csv", "", "invalid_input", "empty"),
        ("patients.csv", CSV.encode("ascii", "ignore").decode().encode("utf-16-le"), "invalid_input", "UTF-16"),
        ("patients.csv", b"PK\x03\x04", "invalid_input", "workbook"),
        ("patients.csv", '"Monthly extract\n' + CSV, "invalid_input", "quote"),
        ("patients.json", '{"given": {"0": "Ana"}, "family": {"0": "Ruiz"}}', "invalid_input", "not a list"),
        ("patients.xlsx", CSV, "damaged", "Excel"),
        ("patients.parquet", CSV, "damaged", "Parquet"),
        ("patients.csv.gz", CSV, "damaged", "gzip"),
        ("patients.jsonl", '{"given": "Katherine"}\n{"given": Katherine}', "invalid_input", "Line 2"),
        ("patients.jsonl", '{"given": "Katherine"}\n"Katherine"', "invalid_input", "Line 2"),
        ("patients.json", "[" * 100_000, "limit_exceeded", "Line 1"),
    ],
    ids=lambda value: str(value[:20]).encode("unicode_escape").decode(),
)
def test_a_broken_file_is_refused_by_name(tmp_path, name, content, kind, message):
    with expect_error(kind, f"{name}.*{message}"):
        sp.read(save_file(tmp_path, content, name))


def test_a_missing_file_is_refused_by_name(tmp_path):
    with expect_error("io", r"absent\.csv"):
        sp.dedupe(tmp_path / "absent.csv")


def test_concatenated_sheets_are_aligned_by_name_and_keep_their_types(tmp_path):
    born = datetime.date(1990, 1, 13)
    rows = [["id", "given", "family", "dob"], [1, "Ana", "Ruiz", born], ["Total: 1 patient"]]
    rows += [["DOB", "Last name", "First name", "id"], [born, "Okafor", "Ben", 2], ["Printed by J. Smith"]]
    table = sp.read(save_workbook(tmp_path, Data=rows))
    assert [list(row.values()) for row in table] == [[1, "Ana", "Ruiz", born], [2, "Ben", "Okafor", born]]
    with expect_error("invalid_input", "Row 6 is a second header"):
        sp.read(save_workbook(tmp_path, Data=[[], [], *rows[:3], ["id", "given", "family", "phone"]]))


@pytest.mark.parametrize("sentinel", [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1)])
def test_int96_timestamps_do_not_overflow(tmp_path, sentinel):
    dates = [sentinel, datetime.datetime(1990, 1, 13)]
    table = pa.table({"family": ["Ruiz", "Okafor"], "birth_date": pa.array(dates, pa.timestamp("us"))})
    pq.write_table(table, tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    result = sp.dedupe(tmp_path / "spark.parquet")
    assert result.records["birth_date"] == dates
    [quality] = [line for line in result.summary["quality"] if line["field"] == "birth_date"]
    assert quality["invalid"] + quality["placeholder"] == 1


JSON_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text(), max_size=2)


@settings(derandomize=True)
@given(
    st.lists(st.dictionaries(st.sampled_from(["id", "given", 'é"']), JSON_VALUES, min_size=1), min_size=2),
    st.booleans(),
)
def test_json_lines_read_like_a_json_array(tmp_path_factory, records, ensure_ascii):
    directory = tmp_path_factory.getbasetemp()
    lines = "\r\n".join(json.dumps(record, ensure_ascii=ensure_ascii) for record in records)
    actual, expected = (sp.read(save_file(directory, text, "a.json")) for text in (lines, json.dumps(records)))
    assert repr(list(actual)) == repr(list(expected))


def test_json_lines_with_other_keys_in_a_later_chunk_are_read(tmp_path):
    records = [{"id": row, "note": "x" * 5000} for row in range(1000)] + [{"family": "Ruiz", "id": "last"}]
    table = sp.read(save_file(tmp_path, "\n".join(map(json.dumps, records)), "patients.jsonl"))
    assert list(table) == [{"note": None, "family": None, **record} for record in records]


@pytest.mark.parametrize("number", [10**15 + 4_127_355_801, 44_010_619_830_719_247, 440_106_198_307_192_473])
def test_an_excel_number_past_15_digits_is_invalid(tmp_path, number):
    rows = [["given", "family", "national_id"], ["Ana", "Ruiz", number], ["Ben", "Okafor", 841_273_558_013_624]]
    result = sp.dedupe(save_workbook(tmp_path, Data=rows))
    [quality] = [line for line in result.summary["quality"] if line["field"] == "national_id"]
    assert quality["invalid"] == 1
    assert float(result.records["national_id"][0]) == pytest.approx(number, rel=1e-15)
