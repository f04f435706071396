"""dedupe, link and train."""

import datetime
import multiprocessing
import os
import signal
import sys
import threading

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import samepatient as sp
from samples import (
    CLINIC,
    DUPLICATES,
    EXAMPLE,
    FIELDS,
    expect_error,
    find_duplicates,
    find_sample_values,
    get_column,
    get_pair_set,
)

LEFT = [CLINIC[row] for row in (0, 2, 4, 10, 12)]
RIGHT = [{**CLINIC[row], "id": f"r{row}"} for row in (13, 5, 3, 1, 11)]
SHARED = [("001", "r1"), ("003", "r3"), ("005", "r5")]


def list_sorted_pairs(frame):
    return sorted(zip(get_column(frame, "left"), get_column(frame, "right"), strict=True))


def test_the_tables_have_their_documented_columns():
    result = sp.dedupe(pd.DataFrame(CLINIC))
    assert list(result.records) == [*FIELDS, "patient_id"]
    assert list(result.links) == ["left", "right", "weight", "score", "grade", "method"]
    assert list(result.review) == [*result.links, "reason"]
    assert result.review.weight.is_monotonic_decreasing
    for link in result.links.itertuples():
        assert result.explain(link.left, link.right).weight == link.weight


def test_summaries_hold_counts_and_no_values(clinic):
    clinic[12]["birth_date"], clinic[13]["birth_date"] = "1900-01-01", "soon"
    result = sp.dedupe([{**record, "<b>ward</b>": "3"} for record in clinic])
    [dates] = [line for line in result.summary["quality"] if line["field"] == "birth_date"]
    assert (dates["missing"], dates["invalid"], dates["placeholder"]) == (0, 1, 1)
    assert [result.summary[name] for name in ("rows", "patients", "duplicates")] == [14, 10, 4]
    assert "Not read: <b>ward</b>" in repr(result)
    assert "Not read: &lt;b&gt;ward" in result._repr_html_()
    assert not find_sample_values(f"{result} {result._repr_html_()} {result.summary} {result.model.to_json()}")


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("records", [CLINIC[:1], CLINIC[12:]], ids=["one row", "no duplicates"])
def test_a_table_without_pairs_gives_empty_tables(make, records):
    result = sp.dedupe(make(records))
    assert len(set(get_column(result.records, "patient_id"))) == len(result.patients) == len(records)
    assert len(result.links) == len(result.review) == 0


@pytest.mark.parametrize("empty", [[], pd.DataFrame(columns=FIELDS), pl.DataFrame(CLINIC).clear()], ids=type)
def test_an_empty_table_gives_an_empty_result(empty, tmp_path):
    result = sp.dedupe(empty)
    assert len(result.records) == len(result.links) == len(result.review) == len(result.patients) == 0
    result.write_review(tmp_path / "review.xlsx")
    assert len(sp.read(tmp_path / "review.xlsx")) == 0


def test_an_existing_patient_id_is_never_overwritten():
    frame = pd.DataFrame(CLINIC).assign(patient_id="ours")
    with expect_error("invalid_input", "output_column"):
        sp.dedupe(frame)
    records = sp.dedupe(frame, output_column="person").records
    assert set(records.patient_id) == {"ours"}
    assert find_duplicates(records, "person") == DUPLICATES


def test_ids_may_repeat_only_across_sources(clinic):
    clinic[1]["id"] = "001"
    with expect_error("duplicate_id", "source"):
        sp.dedupe(clinic)
    result = sp.dedupe([{**record, "source": "lab" if row == 1 else "ward"} for row, record in enumerate(clinic)])
    [link] = [link for link in result.links if link["left"] == "001"]
    assert {link["left_source"], link["right_source"]} == {"lab", "ward"}
    assert result.explain(("lab", "001"), ("ward", "001")).weight == link["weight"]
    with expect_error("duplicate_id", r"\(source, id\)"):
        result.explain("001", "003")
    with expect_error("not_found"):
        result.explain("003", "999")


def test_other_peoples_columns_are_not_read_and_two_candidates_are_ambiguous():
    frame = pd.DataFrame(CLINIC).assign(guarantor_last_name="Ruiz", provider_name="Lee", visit_date="2025-01-31")
    assert sp.dedupe(frame).summary["tables"][0]["unread"] == ["guarantor_last_name", "provider_name", "visit_date"]
    with expect_error("ambiguous_column", "`family` or `surname`"):
        sp.dedupe(frame.assign(surname="Ruiz"))
    assert find_duplicates(sp.dedupe(frame.assign(surname="Ruiz"), columns={"family": "family"}).records) == DUPLICATES


def test_one_name_column_one_address_line_several_phones_and_a_date_in_parts():
    def reshape_record(row, record):
        year, month, day = map(int, record["birth_date"].split("-"))
        return {
            "Patient Name": f"{record['family']}, {record['given']} M",
            "Address": f"{record['street']}, Salem, MA {record['postal_code']}",
            "Home Phone": record["phone"] if row % 2 else None,
            "Cell Phone": None if row % 2 else record["phone"],
            **{"Birth Year": year, "Birth Month": month, "Birth Day": day},
        }

    result = sp.dedupe([reshape_record(*item) for item in enumerate(CLINIC)])
    assert find_duplicates(result.records) == DUPLICATES
    agreeing = {line.field for line in result.explain(4, 5).evidence if line.bits > 0}
    assert {"given", "family", "birth_date", "street", "phone"} <= agreeing


def test_a_model_reads_the_extra_columns_that_it_was_trained_with():
    records = [{**record, "born_in": record["family"][:3]} for record in CLINIC]
    model = sp.train(records, extra=["born_in"])
    for match in (sp.dedupe(records, model=model).explain("001", "002"), sp.compare(*records[:2], model)):
        assert "extra:born_in" in [line.field for line in match.evidence]


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_golden_records_keep_their_types_and_name_their_sources(make, clinic):
    for record in clinic:
        record["birth_date"] = datetime.date.fromisoformat(record["birth_date"])
    result = sp.dedupe(make(clinic), survivorship={"fields": {"given": "longest"}})
    patients = result.patients
    assert get_column(patients, "patient_id") == list(dict.fromkeys(get_column(result.records, "patient_id")))
    assert get_column(patients, "records") == [2, 2, 2, 1, 1, 2, 1, 1, 1, 1]
    assert (get_column(patients, "phone")[0], get_column(patients, "phone_from")[0]) == ("6175550142", "001")
    assert (get_column(patients, "given")[1], get_column(patients, "given_from")[1]) == ("Christopher", "003")
    assert get_column(patients, "birth_date")[0] == datetime.date(1984, 3, 21)
    assert pd.isna(get_column(patients, "ssn")[2])
    assert pd.isna(get_column(patients, "ssn_from")[2])


def test_a_wrong_option_is_refused_before_the_work():
    for options in ({"survivorship": {"default": "best"}}, {"model": "model.json"}, {"date_order": "soon"}):
        with expect_error("invalid_input"):
            sp.dedupe(CLINIC, **options)


@pytest.mark.parametrize("left", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("right", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_link_joins_tables_of_any_two_kinds(left, right):
    result = sp.link(left(LEFT), right(RIGHT))
    assert list_sorted_pairs(result.links) == SHARED
    assert list_sorted_pairs(result.review) == [("011", "r11")]
    assert type(result.records.right) is type(right(RIGHT))
    assert get_column(result.records.left, "patient_id")[0] == get_column(result.records.right, "patient_id")[3]
    assert get_column(result.patients, "phone_from")[0] == "left:001"
    assert result.explain("001", "r1").grade == "certain"


def test_link_reads_each_table_by_its_own_columns():
    right = pd.DataFrame(RIGHT).rename(columns={"family": "NM2"})
    assert list_sorted_pairs(sp.link(LEFT, right, right_columns={"family": "NM2"}).links) == SHARED
    with expect_error("missing_column", "In the left table"):
        sp.link(LEFT, right, columns={"family": "NM2"})


def test_one_to_one_gives_a_record_at_most_one_link():
    right = [*RIGHT, {**CLINIC[0], "id": "again"}]
    assert get_column(sp.link(LEFT, right).links, "left").count("001") == 2
    assert get_column(sp.link(LEFT, right, one_to_one=True).links, "left").count("001") <= 1


def test_train_gives_the_model_that_dedupe_learns_and_keeps_pins():
    assert sp.train(EXAMPLE) == sp.dedupe(EXAMPLE).model
    report = sp.train(EXAMPLE, pins=[{"field": "ssn", "m": 0.5}]).training
    [ssn] = [field for field in report["fields"] if field["field"] == "ssn"]
    assert (ssn["levels"][0]["m"], ssn["levels"][0]["pinned"]) == (0.5, True)


def test_row_order_and_threads_change_no_patient(monkeypatch):
    rows = list(sp.read(EXAMPLE))
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")
    forward = sp.dedupe(rows)
    monkeypatch.setenv("RAYON_NUM_THREADS", "5")
    backward = sp.dedupe(rows[::-1])
    assert forward.records == backward.records[::-1]
    assert get_pair_set(forward.review) == get_pair_set(backward.review)


def count_patients(records):
    return sp.dedupe(records).summary["patients"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_match_after_its_parent_has():
    assert count_patients(CLINIC) == 10
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_patients, [CLINIC]).get(timeout=60) == 10


@pytest.fixture(scope="module")
def long_job():
    example = sp.read(EXAMPLE).to_polars().drop("record_id")
    return pl.concat(example.with_columns(pl.col("last_name") + "x" * (copy % 20), mrn=copy) for copy in range(200))


def test_long_work_reports_progress_lets_other_threads_run_and_stops_on_ctrl_c(long_job):
    reports = []

    def interrupt_from_another_thread(stage, fraction):
        reports.append((stage, fraction))
        if len(reports) == 1:
            threading.Thread(target=os.kill, args=(os.getpid(), signal.SIGINT)).start()

    with pytest.raises(KeyboardInterrupt):
        sp.dedupe(long_job, progress=interrupt_from_another_thread)
    assert len(reports) <= 3
    assert 0 <= reports[0][1] < 1
    assert find_duplicates(sp.dedupe(CLINIC).records) == DUPLICATES


def test_a_bar_is_drawn_for_long_work_and_then_cleared(long_job, capsys, monkeypatch):
    monkeypatch.setattr("samepatient.progress._BAR_DELAY_SECONDS", 0)
    sp.dedupe(long_job.head(40_000), progress=True)
    drawn = capsys.readouterr().err.split("\r")
    assert "%" in drawn[1]
    assert drawn[-2].isspace()
