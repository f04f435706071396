"""The input tables and the baseline call that the Python benchmarks share."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
from yardstick import TRUTH

import samepatient as sp

PYTHON_COMMAND = [sys.executable, "-m", "samepatient"]
SECRET = "a secret that only the benchmark uses"
# pandas holds every cell of a chunk as a Python string, which ten million rows cannot afford at once.
ROWS_PER_CHUNK = 1_000_000


def read_table(path: Path, row_count: int | None = None) -> pd.DataFrame:
    """The file as raw text, with its truth columns."""
    with pd.read_csv(path, dtype=str, keep_default_na=False, nrows=row_count, chunksize=ROWS_PER_CHUNK) as chunks:
        return pd.concat(chunks, ignore_index=True)


READERS: dict[str, Callable[[Path], Any]] = {"pandas": read_table, "polars": partial(pl.read_csv, infer_schema=False)}


def drop_truth(frame: Any) -> Any:
    return frame[[name for name in frame.columns if name not in TRUTH]]


def run_dedupe(frame: Any, **options: Any) -> sp.Result:
    """`dedupe` of a pandas or polars frame, with its `extra_*` columns, up to the finished output tables."""
    extra = [name for name in frame.columns if name.startswith("extra_")]
    result = sp.dedupe(frame, extra=extra, progress=False, **options)
    # Tables are built on first use.
    _ = result.records, result.review
    return result
