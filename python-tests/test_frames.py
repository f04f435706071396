"""Every kind of table gives the same patients, is left as it was, and comes back in its own kind."""

import datetime
import decimal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samepatient as sp
from samepatient._native import Text
from samepatient.tables import wrap_table
from samples import CLINIC, DUPLICATES, NEWBORN, expect_error, find_duplicates, get_column, get_pair_set


def build_object_frame():
    return pd.DataFrame(CLINIC, dtype=object)


def build_numeric_frame(dtype):
    frame = build_object_frame()
    return frame.assign(**{name: pd.to_numeric(frame[name]).astype(dtype) for name in ("postal_code", "phone", "ssn")})


def build_dated_frame(convert):
    return build_object_frame().assign(birth_date=lambda frame: convert(pd.to_datetime(frame.birth_date)))


def build_mixed_frame():
    frame = build_object_frame()
    frame.loc[0, ["birth_date", "postal_code"]] = [datetime.date(1984, 3, 21), 2143]
    frame.loc[1, ["birth_date", "postal_code", "phone"]] = [pd.Timestamp("1984-03-21"), 2143.0, pd.NA]
    frame.loc[2, ["birth_date", "phone"]] = [np.datetime64("1971-07-30"), np.int64(9785550117)]
    frame.loc[3, ["ssn", "given"]] = [decimal.Decimal("34219911"), b"Chris"]
    frame.loc[4:7, "ssn"] = [None, np.nan, pd.NaT, np.float32("nan")]
    return frame


def build_arrow_table(kind):
    return pa.Table.from_pylist(CLINIC).cast(pa.schema([(name, kind) for name in CLINIC[0]]))


FRAME_FACTORIES = {
    "pandas default": lambda: pd.DataFrame(CLINIC),
    "pandas object": build_object_frame,
    "pandas python strings": lambda: build_object_frame().astype("string[python]"),
    "pandas arrow strings": lambda: build_object_frame().astype("string[pyarrow]"),
    "pandas arrow dtype": lambda: build_object_frame().astype(pd.ArrowDtype(pa.string())),
    "pandas categorical": lambda: build_object_frame().replace("", None).astype("category"),
    "pandas floats": lambda: build_numeric_frame("float64"),
    "pandas nullable integers": lambda: build_numeric_frame("Int64"),
    "pandas datetimes": lambda: build_dated_frame(lambda dates: dates),
    "pandas datetimes east of UTC": lambda: build_dated_frame(lambda dates: dates.dt.tz_localize("Asia/Tokyo")),
    "pandas dates": lambda: build_dated_frame(lambda dates: dates.dt.date),
    "pandas mixed": build_mixed_frame,
    "pandas repeated index": lambda: build_object_frame().set_axis([7] * len(CLINIC)),
    "pandas multi-index": lambda: build_object_frame().set_axis(pd.MultiIndex.from_product([["b", "a"], range(7)])),
    "pandas slice of chunks": lambda: pd.concat([pd.DataFrame(CLINIC[-3:]), pd.DataFrame(CLINIC)]).iloc[3:],
    "polars": lambda: pl.DataFrame(CLINIC),
    "polars categorical": lambda: pl.DataFrame(CLINIC).cast(pl.Categorical),
    "polars typed": lambda: (
        pl.DataFrame(CLINIC).with_columns(pl.col("birth_date").str.to_date()).cast({"postal_code": pl.UInt16})
    ),
    "polars lists": lambda: pl.DataFrame(CLINIC).with_columns(pl.concat_list("phone")),
    "polars null column": lambda: pl.DataFrame(CLINIC).with_columns(email=None),
    "pyarrow": lambda: build_arrow_table(pa.string()),
    "pyarrow large": lambda: build_arrow_table(pa.large_string()),
    "pyarrow view": lambda: build_arrow_table(pa.string_view()),
    "pyarrow dictionary": lambda: build_arrow_table(pa.dictionary(pa.int8(), pa.string())),
    "pyarrow chunks": lambda: pa.Table.from_batches(build_arrow_table(pa.string()).to_batches(max_chunksize=3)),
    "pyarrow batch": lambda: pa.RecordBatch.from_pylist(CLINIC),
    "dicts with gaps": lambda: [{name: value for name, value in row.items() if value} for row in CLINIC],
}


@pytest.mark.parametrize("make", FRAME_FACTORIES.values(), ids=FRAME_FACTORIES)
def test_each_kind_is_read_like_plain_text_and_returned_as_it_came(make):
    frame, plain = make(), sp.dedupe(CLINIC)
    result = sp.dedupe(frame)
    assert find_duplicates(result.records) == DUPLICATES
    assert sorted(get_column(result.links, "weight")) == sorted(get_column(plain.links, "weight"))
    assert frozenset(NEWBORN) in get_pair_set(result.review)
    assert type(result.records) is type(frame)
    for table in (result.links, result.review, result.patients):
        assert type(table) is (pa.Table if isinstance(frame, pa.RecordBatch) else type(frame))
    if isinstance(frame, pd.DataFrame):
        pd.testing.assert_frame_equal(frame, make())
        pd.testing.assert_frame_equal(result.records.drop(columns="patient_id"), frame)
    elif isinstance(frame, list):
        assert frame == make()
    else:
        assert frame.equals(make())
        assert result.records.select(
            list(frame.schema.names() if isinstance(frame, pl.DataFrame) else frame.schema.names)
        ).equals(frame)


def test_pairs_are_named_by_row_label_when_there_is_no_id():
    frame = build_object_frame().drop(columns="id").set_axis(list("abcdefghijklmn"))
    result = sp.dedupe(frame)
    assert get_pair_set(result.links) == {frozenset(pair) for pair in ("ab", "cd", "ef", "ij")}
    assert result.explain("a", "b").grade == "certain"


def test_a_named_index_is_read_and_written_like_a_column(tmp_path):
    frame = pd.DataFrame(CLINIC).set_index(["id", "family"])
    result = sp.dedupe(frame)
    assert result.links.to_dict("records") == sp.dedupe(CLINIC).links
    assert result.records.index.equals(frame.index)
    for name in ("out.csv", "out.parquet"):
        sp.write(result.records, tmp_path / name)
        assert sp.read(tmp_path / name)["id"] == get_column(CLINIC, "id")


@pytest.mark.parametrize("make", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_a_column_of_nested_objects_is_refused_rather_than_read_as_empty(make):
    with expect_error("invalid_input", "`name` holds nested"):
        sp.dedupe(make([{"name": {"last": row["family"]}, "dob": row["birth_date"]} for row in CLINIC]))


def test_ids_keep_their_type():
    result = sp.dedupe(build_object_frame().assign(id=np.arange(100, 114, dtype="int16")))
    assert result.links.left.dtype == result.review.right.dtype == np.int16
    assert result.explain(100, 101).grade == "certain"


def test_changing_the_input_afterwards_does_not_change_the_result():
    frame = pd.DataFrame(CLINIC)
    result = sp.dedupe(frame)
    frame["id"] = "changed"
    assert find_duplicates(result.records) == DUPLICATES
    assert list(result.records.id) == get_column(CLINIC, "id")


def test_reordering_a_list_afterwards_does_not_change_the_result(clinic):
    result = sp.dedupe(clinic)
    clinic.reverse()
    assert get_column(result.records, "id") == get_column(CLINIC, "id")


def test_an_unconvertible_column_is_passed_through():
    notes = [object(), 3, "text", *[{"nested": [1]}] * 11]
    result = sp.dedupe(build_object_frame().assign(notes=notes))
    assert list(result.records.notes) == notes
    assert find_duplicates(result.records) == DUPLICATES


def test_a_lazy_frame_and_a_generator_are_read():
    assert find_duplicates(sp.dedupe(pl.LazyFrame(CLINIC)).records) == DUPLICATES
    assert find_duplicates(sp.dedupe(row for row in CLINIC).records) == DUPLICATES


def test_columns_named_by_number_can_be_mapped():
    frame = build_object_frame().set_axis(range(9), axis="columns")
    result = sp.dedupe(frame, columns={name: position for position, name in enumerate(CLINIC[0])})
    assert find_duplicates(result.records) == DUPLICATES


@pytest.mark.parametrize("invalid_input", [None, 3, CLINIC[0], [["Katherine", "Nguyen"]], pd.Series(["Katherine"])])
def test_what_is_not_a_table_is_refused(invalid_input):
    with expect_error("invalid_input"):
        sp.dedupe(invalid_input)


def run_without(hidden, code):
    prelude = (
        f"import sys\nsys.modules.update(dict.fromkeys({hidden!r}))\nimport samepatient as sp\nrows = {CLINIC!r}\n"
    )
    return subprocess.run([sys.executable, "-c", prelude + code], check=True, capture_output=True, text=True).stdout


def test_pandas_works_without_pyarrow():
    code = "import pandas; r = sp.dedupe(pandas.DataFrame(rows)); print(r.records.patient_id.nunique(), len(r.links))"
    assert run_without(["pyarrow"], code) == "10 4\n"


def test_polars_works_without_pyarrow_or_numpy():
    code = "import polars; r = sp.dedupe(polars.DataFrame(rows)); print(len(r.patients), len(r.links))"
    assert run_without(["pyarrow", "numpy", "pandas"], code) == "10 4\n"


@given(st.lists(st.lists(st.none() | st.text(), max_size=4), max_size=5), st.integers(1, 200))
def test_a_borrowed_column_reads_the_same_however_it_is_chunked(chunks, repeats):
    chunks = [chunk * repeats for chunk in chunks]
    text = Text.from_arrow(pa.chunked_array(chunks, pa.string()))
    assert text.tolist() == pa.array(text).to_pylist() == [cell for chunk in chunks for cell in chunk]


DAYS_TO_YEAR_ZERO = -719_528
DAYS_TO_YEAR_10000 = 2_932_897


@pytest.mark.parametrize("days", [DAYS_TO_YEAR_ZERO, DAYS_TO_YEAR_10000])
@pytest.mark.parametrize("data_type", [pa.timestamp("ms"), pa.timestamp("ms", "UTC"), pa.date64()], ids=str)
@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        pl.from_arrow,
        lambda it: it.to_pandas(types_mapper=pd.ArrowDtype),
        lambda it: it.to_pandas(date_as_object=False),
    ],
    ids=["pyarrow", "polars", "pandas arrow dtype", "pandas"],
)
def test_a_date_outside_pythons_range_is_no_evidence_and_is_written(tmp_path, convert, data_type, days):
    dates = pa.array([days * 86_400_000, 0, None], data_type)
    result = sp.dedupe(convert(pa.table({"family": ["Ruiz", "Okafor", "Lee"], "birth_date": dates})))
    [quality] = [line for line in result.summary["quality"] if line["field"] == "birth_date"]
    assert (quality["invalid"] + quality["placeholder"], quality["missing"]) == (1, 1)
    assert len(result.patients) == 3
    for suffix in ("csv", "xlsx", "jsonl"):
        sp.write(result.records, tmp_path / f"out.{suffix}")
        assert "0000-01-01" in sp.read(tmp_path / f"out.{suffix}")["birth_date"][0]


def count_invalid(frame, field):
    [quality] = [line for line in sp.dedupe(frame).summary["quality"] if line["field"] == field]
    return quality["invalid"]


@pytest.mark.parametrize("convert", [pa.table, pl.from_arrow, pa.Table.to_pandas])
@pytest.mark.parametrize(
    ("data_type", "exact", "rounded"),
    [
        (pa.float64(), 8_412_735_580_136_247, 9_412_735_580_136_247),
        (pa.float64(), 412_735_580, 44_010_619_830_719_247),
        (pa.float64(), 412_735_580, 440_106_198_307_192_473),
        (pa.float32(), 14_735_582, 21_735_583),
        (pa.float32(), 14_735_582, 412_735_581),
    ],
)
def test_a_float_that_may_have_lost_digits_is_invalid(convert, data_type, exact, rounded):
    ids = pa.array([float(exact), float(rounded), None]).cast(data_type, safe=False)
    assert (
        count_invalid(convert(pa.table({"family": ["Ruiz", "Okafor", "Lee"], "national_id": ids})), "national_id") == 1
    )


@pytest.mark.parametrize("make", [list, pd.DataFrame, pa.Table.from_pylist, pl.DataFrame])
def test_entries_are_read_from_a_column_of_dicts(make):
    record = {"given": "Irene", "birth_date": "1983-07-19", "phone": "617-402-7718"}
    renamed = {**record, "family": "Pruitt", "name_entries": [{"use": "former", "family": "Dalton"}]}
    result = sp.dedupe(make([renamed, {**record, "family": "Dalton", "name_entries": []}]))
    [family] = [line for line in result.explain(0, 1).evidence if line.field == "family"]
    assert family.bits > 0


@pytest.mark.parametrize(
    "make", [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, lambda rows: sp.Table(list(rows[0]), [[1], [2]])]
)
def test_with_column_replaces_a_column_of_that_name_in_a_copy(make):
    frame = make([{"a": 1, "b": 2}])
    replaced = wrap_table(frame).with_column("a", Text(["x"]))
    assert (wrap_table(replaced).names, get_column(replaced, "a"), get_column(frame, "a")) == (["a", "b"], ["x"], [1])
