"""Time and shuffled bytes of the Spark job, on a local cluster of two executors. Prints JSON lines.

python bench/spark_speed.py HOUSEHOLDS.csv [ROWS ...]

Each size takes that many rows of the file, whole households at a time, and is checked against the local call.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from yardstick import TRUTH

import samepatient as sp
import samepatient.spark

sys.path.append(str(Path(__file__).parent.parent / "python-tests"))
from local_cluster import local_cluster


def households(path: Path) -> pa.Table:
    with path.open(encoding="utf-8") as file:
        names = file.readline().strip().split(",")
    types = {**dict.fromkeys(names, pa.string()), "household": pa.int64()}
    table = pyarrow.csv.read_csv(path, convert_options=pyarrow.csv.ConvertOptions(column_types=types))
    return table.sort_by("household").drop_columns(TRUTH)


def costs(log: Path) -> dict[str, Counter[str]]:
    """What the tasks of each job group cost, from Spark's event log."""
    group_of_stage: dict[int, str] = {}
    totals: dict[str, Counter[str]] = {}
    for event in map(json.loads, log.read_text(encoding="utf-8").splitlines()):
        if event["Event"] == "SparkListenerJobStart":
            group_of_stage |= dict.fromkeys(event["Stage IDs"], event["Properties"].get("spark.jobGroup.id"))
        elif event["Event"] == "SparkListenerTaskEnd":
            total = totals.setdefault(group_of_stage[event["Stage ID"]], Counter())
            total["bytes"] += event["Task Metrics"]["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            total["task_ms"] += event["Task Metrics"]["Executor Run Time"]
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("rows", type=int, nargs="*", default=[20_000, 100_000])
    options = parser.parse_args()
    table, lines = households(options.file), []

    with tempfile.TemporaryDirectory() as scratch:
        logs = Path(scratch, "logs")
        logs.mkdir()
        log_settings = {"enabled": True, "dir": logs.as_uri(), "compress": False, "rolling.enabled": False}
        settings = {f"spark.eventLog.{name}": value for name, value in log_settings.items()}
        with local_cluster(scratch, 2048, settings) as spark:
            for rows in options.rows:
                part = table.slice(0, rows)
                local = sp.dedupe(part, progress=False)
                spark.sparkContext.setJobGroup(str(len(part)), "dedupe")
                start = time.perf_counter()
                result = sp.spark.dedupe(spark.createDataFrame(part).repartition(2), model=local.model)
                records, reviews = result.records.toArrow(), result.review.count()
                seconds = time.perf_counter() - start
                same = (
                    records.sort_by("id")["patient_id"].to_pylist()
                    == local.records.sort_by("id")["patient_id"].to_pylist()
                )
                lines.append(
                    {
                        "rows": len(part),
                        "seconds": round(seconds, 1),
                        "same_as_local": same and reviews == len(local.review),
                    }
                )
        totals = costs(next(path for path in logs.iterdir() if not path.name.startswith(".")))

    for line in lines:
        rows, total = line["rows"], totals[str(line["rows"])]
        each = {
            "shuffled_bytes_a_row": round(total["bytes"] / rows),
            "task_us_a_row": round(1000 * total["task_ms"] / rows),
        }
        print(json.dumps({"bench": "spark", **line, **each}))


if __name__ == "__main__":
    main()
