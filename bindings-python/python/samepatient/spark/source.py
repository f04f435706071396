"""The caller's DataFrame, and the steps that read its rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import TimestampType

from samepatient import _native
from samepatient._native import Model
from samepatient.io.options import find_column
from samepatient.io.side import Side
from samepatient.spark import messages

ROW = "row"

Dates = Sequence[tuple[str, int, int]]


def get_column_name(index: int) -> str:
    """Columns go by position inside the job, since the caller's names may repeat or hold dots."""
    return f"c{index}"


@dataclass(frozen=True)
class Reader:
    """Reads batches of the planned columns. It holds nothing of Spark's, so that executors can be sent it."""

    names: Sequence[str]
    options: Mapping[str, Any]
    model: Model | None
    must_link: str | None
    previous_ids: str | None

    def open_side(self, rows: pa.Table) -> Side:
        """Columns that were not sent are empty, so that every machine makes the driver's plan."""
        sent = map(get_column_name, range(len(self.names)))
        columns = [rows[name] if name in rows.schema.names else pa.nulls(len(rows), pa.string()) for name in sent]
        return Side(
            pa.table(columns, list(self.names)),
            self.options,
            self.model,
            must_link=self.must_link,
            previous_ids=self.previous_ids,
        )


class Source:
    """A DataFrame with a stable number on each row."""

    def __init__(self, frame: DataFrame, reader: Reader) -> None:
        self.reader = reader
        # Planning here refuses bad columns before any job starts.
        self.plan = self.reader.open_side(pa.table({}))
        option_indexes = [
            find_column(self.plan.table, it) for it in (reader.must_link, reader.previous_ids) if it is not None
        ]
        by_position = frame.toDF(*map(get_column_name, range(len(frame.columns))))
        self.rows = messages.checkpoint(by_position.withColumn(ROW, F.monotonically_increasing_id()))

        # Arrow would give an instant in UTC, which can be the day before the one that Spark shows.
        instants = {field.name for field in self.rows.schema if isinstance(field.dataType, TimestampType)}
        self._fields = list(dict.fromkeys(get_column_name(index) for index, _ in self.plan.columns.roles))
        read = dict.fromkeys([*self._fields, *map(get_column_name, option_indexes)])
        self._read = self.rows.select(ROW, *(F.col(n).cast("string") if n in instants else F.col(n) for n in read))

    def count_dates(self) -> Dates:
        """For each source, how many of its birth dates can only be month first, and how many only day first."""
        reader = self.reader

        def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                if counts := _native.shard_count_dates(reader.open_side(pa.table(batch)).columns):
                    yield pa.record_batch(list(zip(*counts, strict=True)), ["source", "month_first", "day_first"])

        counts = self._read.mapInArrow(work, "source string, month_first long, day_first long")
        return [(row[0], row[1], row[2]) for row in counts.groupBy("source").sum().collect()]

    def fit_model(self, max_rows: int) -> Model:
        """Learn a model, or only the given model's name layouts, on one executor from rows chosen by content."""
        reader = self.reader

        def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            if parts := list(batches):
                columns = reader.open_side(pa.Table.from_batches(parts)).columns
                model = (
                    _native.shard_model(columns, reader.model)
                    if reader.model
                    else _native.train(columns, None, [], False, [], None)
                )
                yield pa.record_batch([[model.to_json()]], ["model"])

        content = F.xxhash64(F.to_json(F.struct(*self._fields)))
        sample = self._read.where(F.pmod(content, F.lit(max(self.rows.count(), 1))) < max_rows)
        trained = sample.repartition(1).mapInArrow(work, "model string").collect()
        return Model.from_json(trained[0].model) if trained else reader.model or Model.default()

    def read(self, model: Model, dates: Dates) -> DataFrame:
        """The first messages of the job."""
        reader = self.reader

        def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                side = reader.open_side(pa.table(batch))
                names = (reader.must_link, reader.previous_ids)
                texts = [None if it is None else side.table.get_text(find_column(side.table, it)) for it in names]
                yield from messages.to_batches(
                    _native.shard_read(side.columns, batch[ROW].to_numpy(), model, dates, texts)
                )

        return self._read.mapInArrow(work, messages.SCHEMA)
