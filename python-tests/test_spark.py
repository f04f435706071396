import datetime
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

import samepatient as sp
import samepatient.spark
from local_cluster import local_cluster
from samepatient.spark import messages

pytestmark = [
    pytest.mark.skipif(not (shutil.which("java") or os.environ.get("JAVA_HOME")), reason="Spark needs Java 17"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

EXAMPLE = Path(__file__).parent.parent / "examples" / "patients.csv"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Without coalescing, even a small table's groups are spread over both executors.
    settings = {"spark.sql.adaptive.coalescePartitions.enabled": False, "spark.sql.session.timeZone": "Asia/Tokyo"}
    with local_cluster(tmp_path_factory.mktemp("spark"), settings=settings) as session:
        yield session


@pytest.fixture(scope="module")
def table():
    """The example, with copies of one row and a phone that many share."""
    names = EXAMPLE.read_text(encoding="utf-8").partition("\n")[0].split(",")
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    rows = pyarrow.csv.read_csv(EXAMPLE, convert_options=as_text).to_pylist()
    rows += [{**rows[0], "record_id": f"copy {copy}"} for copy in range(60)]
    for row in rows[100:200]:
        row["phone"] = "617-402-7718"
    return pa.Table.from_pylist(rows)


def list_sorted_rows(table):
    return sorted(tuple(row.items()) for row in table.to_pylist())


def test_two_executors_give_exactly_the_local_result(spark, table):
    result = samepatient.spark.dedupe(spark.createDataFrame(table).repartition(3))
    local = sp.dedupe(table, model=result.model)

    assert result.model == sp.train(table)
    assert len(local.links) > 100
    assert len(local.review) > 0
    assert list_sorted_rows(result.records.toArrow()) == list_sorted_rows(local.records)
    assert list_sorted_rows(result.links.toArrow()) == list_sorted_rows(local.links)
    review = result.review.toArrow()
    assert list_sorted_rows(review) == list_sorted_rows(local.review)
    assert review["weight"].to_pylist() == local.review["weight"].to_pylist()
    # The driver is listed beside the executors.
    assert len(spark.sparkContext.statusTracker().getExecutorInfos()) == 3


def test_known_groups_previous_ids_and_thresholds_give_the_local_result(spark, table):
    rows = sp.dedupe(table.slice(0, 300)).records.to_pylist() + table.slice(300, 60).to_pylist()
    grown = pa.Table.from_pylist(
        [{**row, "member": f"M{index // 2}" if index < 20 else None} for index, row in enumerate(rows)]
    )
    options = {
        "must_link": "member",
        "previous_ids": "patient_id",
        "thresholds": {"link": 0.99},
        "model": sp.Model.default(),
    }
    result, local = samepatient.spark.dedupe(spark.createDataFrame(grown), **options), sp.dedupe(grown, **options)
    assert list_sorted_rows(result.records.toArrow().select(local.records.column_names)) == list_sorted_rows(
        local.records
    )
    assert list_sorted_rows(result.id_changes.toArrow()) == list_sorted_rows(local.id_changes)
    assert result.must_link_conflicts.count() == len(local.must_link_conflicts) > 0


def test_typed_columns_under_other_names_and_without_ids(spark):
    midnight_in_tokyo = datetime.datetime(1984, 3, 10, 15, tzinfo=datetime.UTC)
    rows = [
        ("Kathy", "Nguyen", midnight_in_tokyo, 2143, ["617-402-7718"], "Hue"),
        ("Cathy", "Nguyen", midnight_in_tokyo, 2143, ["978-311-0429", "617-402-7718"], "Hue"),
        ("Omar", "Haddad", None, None, None, None),
    ]
    schema = "`pt.fn` string, surname string, dob timestamp, zip int, phone array<string>, birth_place string"
    options = {"columns": {"given": "pt.fn"}, "extra": ["birth_place"], "model": sp.Model.default()}
    result = samepatient.spark.dedupe(spark.createDataFrame(rows, schema), **options)

    plain = [dict(zip(result.records.columns, row, strict=False)) for row in rows]
    local = sp.dedupe([{**row, "dob": row["dob"] and "1984-03-11"} for row in plain], **options)
    records = result.records.orderBy("samepatient_row").collect()
    assert [row.patient_id for row in records] == [row["patient_id"] for row in local.records]
    (link,) = result.links.collect()
    assert {link.left, link.right} == {row.samepatient_row for row in records[:2]}
    assert link.weight == local.links[0]["weight"]


def test_bad_input_is_refused_on_the_driver_without_its_values(spark):
    def get_error_kind(rows, schema):
        with pytest.raises(sp.Error) as caught:
            samepatient.spark.dedupe(spark.createDataFrame(rows, schema), model=sp.Model.default(), date_order="mdy")
        assert "Nguyen" not in str(caught.value)
        return caught.value.kind

    assert get_error_kind([("Nguyen",)], "remark string") == "no_usable_columns"
    assert get_error_kind([("Nguyen", "1")], "family string, patient_id string") == "invalid_input"
    assert get_error_kind([("Nguyen", "Nguyen"), ("Tran", "Nguyen")], "family string, id string") == "duplicate_id"


def test_a_group_is_never_split_between_calls(monkeypatch):
    monkeypatch.setattr(messages, "MESSAGES_PER_CALL", 3)
    keys = [[1, 1], [1, 2], [2, 2], [2, 2], [], [2, 3], [4, 5], [5, 5], [6, 7]]
    batches = [pa.record_batch([pa.array(batch, pa.int64())], ["key"]) for batch in keys]
    calls = [groups["key"].to_pylist() for groups in messages._batch_whole_groups(batches)]
    assert calls == [[1, 1, 1, 2, 2, 2, 2, 2, 2], [3, 4, 5, 5, 5, 6], [7]]


def test_the_package_does_not_import_spark_until_asked():
    script = "import sys, samepatient as sp; assert 'pyspark' not in sys.modules; sp.spark.dedupe"
    subprocess.run([sys.executable, "-c", script], check=True)
