"""A Spark cluster of two executor processes that listens on loopback only."""

import os
import sys
from contextlib import contextmanager
from unittest import mock

from pyspark.sql import SparkSession

# On a job this short, three JVMs would spend most of their time compiling.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def local_cluster(scratch, memory_mb=1024, settings=None):
    environment = {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(scratch),
        "PYSPARK_PYTHON": sys.executable,
        "JAVA_TOOL_OPTIONS": QUICK_START,
    }
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.executor.memory": f"{memory_mb}m",
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    with mock.patch.dict(os.environ, environment):
        builder = SparkSession.builder.master(f"local-cluster[2,1,{memory_mb}]")
        session = builder.config(map={**defaults, **(settings or {})}).getOrCreate()
    try:
        yield session
    finally:
        session.stop()
