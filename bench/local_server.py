"""Starts and stops `samepatient serve` on loopback."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from timing import report
from workload import PYTHON_COMMAND


class Server(NamedTuple):
    process: psutil.Process
    addresses: dict[str, str]

    def get_port(self, key: str) -> int:
        """The port of the address under `key` in the server's start-up line: "url" or "mllp"."""
        return int(self.addresses[key].rpartition(":")[2])

    def get_cpu_seconds(self) -> float:
        """Unlike wall time, this hardly depends on the machine's other load."""
        return float(sum(self.process.cpu_times()[:2]))


@contextmanager
def start_server(registry: Path, *options: str) -> Iterator[Server]:
    """The server on a free port with its default settings, its request log included."""
    start, log_path = time.perf_counter(), registry.with_name("server.log")
    command = [*PYTHON_COMMAND, "serve", str(registry), "--port", "0", "--json", *options]
    with log_path.open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
        try:
            assert process.stdout is not None
            line = process.stdout.readline()
            if "url" not in (addresses := json.loads(line or "{}")):
                raise SystemExit(f"The server did not start: {line}{log_path.read_text()}")
            report("start", seconds=time.perf_counter() - start)
            yield Server(psutil.Process(process.pid), addresses)
        finally:
            process.terminate()
