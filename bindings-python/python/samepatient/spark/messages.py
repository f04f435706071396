"""Carries the core's messages between its steps. What they mean is set out in the core's `shard` module."""

from collections.abc import Iterable, Iterator
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from samepatient import _native
from samepatient._native import Model
from samepatient.tables.column import to_arrow_array

NUMBERS = ("kind", "key", "other", "amount")
SCHEMA = ", ".join(f"{name} long" for name in NUMBERS) + ", body binary"

# The core gets about this many messages at a time, which bounds an executor's memory.
MESSAGES_PER_CALL = 200_000


def to_batches(packed: tuple[list[memoryview], bytes]) -> list[pa.RecordBatch]:
    """What a step gave, in batches small enough for the JVM."""
    (*numbers, offsets), bodies = packed
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(bodies)]
    body = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers).cast(pa.binary())
    batches: list[pa.RecordBatch] = pa.table([*map(to_arrow_array, numbers), body], [*NUMBERS, "body"]).to_batches(
        50_000
    )
    return batches


def run(step: str, parts: Iterable[DataFrame], model: Model, population: int = 0, salt: int | None = None) -> DataFrame:
    """Bring the messages of each key together, and run one step of the core on them."""

    def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for groups in _batch_whole_groups(batches):
            body = groups["body"].cast(pa.large_binary()).combine_chunks()
            offsets = memoryview(body.buffers()[1]).cast("q")[body.offset :]
            columns = [*(groups[name].to_numpy() for name in NUMBERS), offsets]
            yield from to_batches(
                _native.shard_run(step, columns, body.buffers()[2].to_pybytes(), model, population, salt)
            )

    messages = reduce(DataFrame.unionByName, parts)
    return messages.repartition("key").sortWithinPartitions("key").mapInArrow(work, SCHEMA)


def _batch_whole_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Joins batches that are sorted by key, and cuts them only where the key changes."""
    pending: list[pa.RecordBatch] = []
    count = 0
    for batch in batches:
        keys = batch["key"].to_numpy()
        split = int(keys.searchsorted(keys[-1])) if count >= MESSAGES_PER_CALL and len(keys) else 0
        if split:
            yield pa.Table.from_batches([*pending, batch.slice(0, split)])
            pending, count = [], 0
        pending.append(batch.slice(split))
        count += len(batch) - split
    if count:
        yield pa.Table.from_batches(pending)


def filter_kind(messages: DataFrame, kind: str) -> DataFrame:
    """The messages of one kind."""
    return messages.where(F.col("kind") == _native.SHARD_KINDS.index(kind))


def aggregate_tokens(messages: DataFrame) -> DataFrame:
    """Sum each token's counts and OR its holder masks, and answer each sender whose own value is not the result."""
    answers = []
    for kind, answer_kind, aggregate in (("counts", "total", F.sum), ("holders", "all_holders", F.bit_or)):
        terms = filter_kind(messages, kind)
        joined = terms.join(terms.groupBy("key").agg(aggregate("amount").alias("total")), "key")
        # An absent count is read as one, and an absent mask as the sender's own.
        default = F.lit(1) if kind == "counts" else F.col("amount")
        answers.append(
            joined.where(F.col("total") != default).select(
                F.lit(_native.SHARD_KINDS.index(answer_kind)).cast("long").alias("kind"),
                F.col("other").alias("key"),
                F.col("key").alias("other"),
                F.col("total").alias("amount"),
                F.lit(b"").alias("body"),
            )
        )
    return reduce(DataFrame.unionByName, answers)


def checkpoint(frame: DataFrame) -> DataFrame:
    """Compute a frame once, because it is read several times or its row numbers must not change."""
    is_durable = frame.sparkSession.conf.get("spark.checkpoint.dir", None)
    return frame.checkpoint() if is_durable else frame.localCheckpoint()
