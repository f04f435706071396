"""`dedupe` on a Spark cluster. Install it with ``pip install 'samepatient[spark]'``, on every machine."""

from samepatient.errors import import_optional

for _module in ("pyspark", "pyarrow"):
    import_optional(_module, "spark")

from samepatient.spark.job import SparkResult, dedupe  # noqa: E402

__all__ = ["SparkResult", "dedupe"]
