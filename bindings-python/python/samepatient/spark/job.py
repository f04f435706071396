"""The order of the steps, and the frames that come of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from samepatient import _native
from samepatient._native import Model
from samepatient.api.matching import ThresholdOptions, parse_thresholds
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateEpoch, DateOrder, NameOrder, build_read_options
from samepatient.spark.messages import aggregate_tokens, checkpoint, filter_kind, run
from samepatient.spark.source import ROW, Reader, Source, get_column_name

ROW_ID_COLUMN = "samepatient_row"
MAX_ROWS = 2**32 - 1

_ID_CHANGE_SCHEMA = "change string, previous_id string, patient_id string, rows long"


@dataclass(frozen=True)
class SparkResult:
    """The patients of a DataFrame.

    Attributes:
        records: The input, in no particular order, with a patient id on each row.
        links: Enough linked pairs to span each patient: left, right, weight, score, grade and method. ``left`` and
            ``right`` are values of the id column; without one, of a ``samepatient_row`` that `records` gains.
        review: One pair of rows for each pair of patients in doubt, best first: the same columns, and the reason.
        must_link_conflicts: One pair of rows for each ``must_link`` group that looks like two people.
        id_changes: With ``previous_ids``, the ids that merged, split or are new.
        model: The model that was used.
    """

    records: DataFrame
    links: DataFrame
    review: DataFrame
    model: Model
    must_link_conflicts: DataFrame
    id_changes: DataFrame


def dedupe(
    frame: DataFrame,
    *,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    model: Model | None = None,
    thresholds: ThresholdOptions | None = None,
    must_link: str | None = None,
    previous_ids: str | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
    output_column: str = "patient_id",
    training_rows: int = 2_000_000,
) -> SparkResult:
    """Find the rows of a Spark DataFrame that are the same patient.

    Under the same model, the patients, links and reviews are exactly those of `samepatient.dedupe`, whose arguments
    these are. Without a model, one executor learns it from about `training_rows` of the rows.
    """
    if not isinstance(frame, DataFrame):
        raise Error("invalid_input", "This takes a Spark DataFrame. For any other table, use samepatient.dedupe.")
    if model is not None and not isinstance(model, Model):
        raise Error("invalid_input", "model takes a Model: see Model.from_json.", "model")
    if training_rows < 1:
        raise Error("invalid_input", "training_rows must be at least 1.", "training_rows")
    if output_column != previous_ids and output_column.lower() in map(str.lower, frame.columns):
        message = f"The table already has a column {output_column!r}. Name the new one with output_column."
        raise Error("invalid_input", message, "output_column")

    threshold_options = parse_thresholds(thresholds)
    # Invalid thresholds are refused before any job starts.
    _native.apply_thresholds(model or Model.default(), threshold_options)
    options = build_read_options(columns, extra, date_order, name_order, date_epoch)
    source = Source(frame, Reader(frame.columns, options, model, must_link, previous_ids))
    model = _native.apply_thresholds(
        _native.shard_model(source.plan.columns, source.fit_model(training_rows)), threshold_options
    )
    rows = checkpoint(source.read(model, [] if date_order else source.count_dates()))
    _check_unique_ids(rows)
    found = _match(rows, model, has_previous_ids=previous_ids is not None)
    pair = ["weight", "score", "grade", "method"]
    return SparkResult(
        records=_build_records(source, filter_kind(found, "patient"), output_column),
        links=_build_pairs(source, filter_kind(found, "link"), pair),
        review=_build_pairs(source, filter_kind(found, "review"), [*pair, "reason"]).orderBy(F.desc("weight")),
        model=model,
        must_link_conflicts=_build_pairs(source, filter_kind(found, "conflict"), [*pair, "reason"]).orderBy("weight"),
        id_changes=filter_kind(found, "id_change")
        .select(F.from_json(F.col("body").cast("string"), _ID_CHANGE_SCHEMA).alias("body"))
        .select("body.*"),
    )


def _check_unique_ids(rows: DataFrame) -> None:
    repeated = filter_kind(rows, "id").groupBy("body").count().where(F.col("count") > 1).count()
    if repeated:
        message = (
            f"Ids that occur more than once within one source: {repeated:,}. Give each row its own id, add a source "
            "column if the ids come from several systems, or read that column as mrn if it numbers charts."
        )
        raise Error("duplicate_id", message, "id")


def _match(rows: DataFrame, model: Model, has_previous_ids: bool) -> DataFrame:
    collapsed = checkpoint(
        run("collapse", [run("identify", [filter_kind(rows, "row"), aggregate_tokens(rows)], model)], model)
    )
    population = filter_kind(collapsed, "distinct_record").agg(F.sum("amount")).collect()[0][0] or 0
    if population > MAX_ROWS:
        raise Error("limit_exceeded", f"One job takes at most {MAX_ROWS:,} rows.")
    salt = (filter_kind(collapsed, "salt").agg(F.bit_xor("amount")).collect()[0][0] or 0) if has_previous_ids else None

    def step(name: str, *parts: DataFrame) -> DataFrame:
        return run(name, parts, model, population, salt)

    blocked = checkpoint(step("block", filter_kind(collapsed, "distinct_record"), aggregate_tokens(collapsed)))
    records = filter_kind(blocked, "distinct_record")
    scored = checkpoint(step("score", step("replicate", records, step("rank", filter_kind(blocked, "block_entry")))))
    connections = checkpoint(step("connect", filter_kind(scored, "connection"), filter_kind(collapsed, "connection")))
    while not filter_kind(connections, "changed").isEmpty():
        connections = checkpoint(step("connect", filter_kind(connections, "connection")))
    return checkpoint(step("cluster", step("gather", records, filter_kind(scored, "edge"), connections)))


def _build_records(source: Source, patients: DataFrame, output_column: str) -> DataFrame:
    names = source.reader.names
    ids = patients.select(F.col("key").alias(ROW), F.col("body").cast("string").alias("patient"))
    own = [F.col(get_column_name(index)).alias(name) for index, name in enumerate(names) if name != output_column]
    numbers = [F.col(ROW).alias(ROW_ID_COLUMN)] if source.plan.id_column is None else []
    return source.rows.join(ids, ROW).select(*own, *numbers, F.col("patient").alias(output_column))


def _build_pairs(source: Source, found: DataFrame, described: list[str]) -> DataFrame:
    shape = "weight double, score double, grade string, method string, reason string"
    pairs = found.withColumn("body", F.from_json(F.col("body").cast("string"), shape))
    id_column, source_column = source.plan.id_column, source.plan.source_column
    sources = []
    for side, number in (("left", "key"), ("right", "other")):
        names = [F.col(ROW).alias(number), F.col(ROW if id_column is None else get_column_name(id_column)).alias(side)]
        if source_column is not None:
            sources.append(f"{side}_source")
            names.append(F.col(get_column_name(source_column)).alias(sources[-1]))
        pairs = pairs.join(source.rows.select(*names), number)
    return pairs.select("left", "right", *(f"body.{name}" for name in described), *sources)
