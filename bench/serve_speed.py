"""Load figures of `samepatient serve`, against a loopback server that this script starts and stops.

    python bench/make_households.py 1000000 households.csv
    python bench/serve_speed.py households.csv

Prints one JSON line a measurement. The clients share the machine with the server, so their cost is in the figures.
"""

import argparse
import csv
import itertools
import json
import random
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from local_server import Server, start_server
from timing import Timer, compute_percentiles, report
from workload import PYTHON_COMMAND

import samepatient as sp
from samepatient import fhir
from samepatient.server.access import Access

QUERY_FIELDS = ("given", "family", "birth_date", "sex", "street", "city", "state", "postal_code", "phone")
SAMPLE_ROWS = 5000
API_CALLS = 200
POLL_COUNT = 10
CONNECTIONS = 8
FEEDERS = 8
FEEDS_EACH = 250
LOADED_ROWS = 2000

Row = dict[str, str]


class Client:
    """One kept-alive connection. A full HTTP library would cost more than the server's answer does."""

    def __init__(self, port: int, key: str) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = self.socket.makefile("rb")
        self.headers = f"Host: 127.0.0.1:{port}\r\nAuthorization: Bearer {key}\r\n"

    def request(self, method: str, path: str, body: bytes) -> tuple[int, bytes]:
        head = f"{method} {path} HTTP/1.1\r\n{self.headers}Content-Length: {len(body)}\r\n\r\n"
        self.socket.sendall(head.encode() + body)
        status, length = int(self.reader.readline().split()[1]), 0
        while (line := self.reader.readline()) not in (b"\r\n", b""):
            if line.startswith(b"content-length:"):
                length = int(line.partition(b":")[2])
        return status, self.reader.read(length)

    def send(self, method: str, path: str, body: bytes = b"", *, expect: int = 200) -> bytes:
        status, answer = self.request(method, path, body)
        if status != expect:
            raise SystemExit(f"{method} answered {status}: {answer[:300]!r}")
        return answer

    def close(self) -> None:
        self.reader.close()
        self.socket.close()


Connect = Callable[[], closing[Client]]


def encode_patient(row: Row, **more: str) -> bytes:
    return json.dumps(fhir.to_patient({field: row[field] for field in QUERY_FIELDS} | more)).encode()


def measure_match(server: Server, connect: Connect, rows: list[Row], rate: int | None, seconds: float) -> None:
    """At a fixed rate, each time counts from when the request was due. Without one, as fast as it answers."""
    bodies = [encode_patient(row) for row in rows]
    cpu, start = server.get_cpu_seconds(), time.perf_counter() + 0.1

    def run(worker: int) -> list[tuple[float, bool]]:
        results = []
        with connect() as client:
            for number in itertools.count(worker, CONNECTIONS):
                due = start + number / rate if rate else max(start, time.perf_counter())
                if max(due, time.perf_counter()) > start + seconds:
                    break
                time.sleep(max(0, due - time.perf_counter()))
                answer = client.send("POST", "/fhir/Patient/$match", bodies[number % len(bodies)])
                results.append((time.perf_counter() - due, b'"entry"' in answer))
        return results

    with ThreadPoolExecutor(CONNECTIONS) as workers:
        results = [result for worker in workers.map(run, range(CONNECTIONS)) for result in worker]
    report(
        "$match",
        offered_per_second=rate,
        answered_per_second=round(len(results) / seconds),
        server_cpu_ms=round((server.get_cpu_seconds() - cpu) / len(results) * 1000, 2),
        share_found=round(sum(found for _, found in results) / len(results), 4),
        **compute_percentiles([elapsed for elapsed, _ in results]),
    )


def measure_api(connect: Connect, rows: list[Row]) -> None:
    """`share` is the share answered with 200. PDQm refuses an impossible date, and a search with too many results."""

    def encode_form(row: Row, length: int | None = None) -> bytes:
        return json.dumps({field: row[field][:length] for field in QUERY_FIELDS}).encode()

    def encode_search(row: Row) -> str:
        return urlencode({"family": row["family"], "birthdate": row["birth_date"]})

    rows = rows[:API_CALLS]
    requests: dict[str, list[tuple[str, str, bytes]]] = {
        "look-up, whole form": [("POST", "/lookup", encode_form(row)) for row in rows],
        "look-up, half typed": [("POST", "/lookup", encode_form(row, 4)) for row in rows],
        "PDQm search": [("GET", f"/fhir/Patient?{encode_search(row)}", b"") for row in rows],
        "change feed": [("GET", "/changes?cursor=0&limit=100", b"")] * POLL_COUNT,
        "health": [("GET", "/health", b"")] * POLL_COUNT,
        "metrics": [("GET", "/metrics", b"")] * POLL_COUNT,
    }
    with connect() as client:
        for measure, arguments in requests.items():
            Timer().measure_calls(measure, lambda request: client.request(*request)[0] == 200, arguments)


def measure_console(server: Server, connect: Connect, rows: list[Row], reviews: list[dict[str, Any]]) -> None:
    times: dict[str, list[float]] = {}
    cpu: Counter[str] = Counter()
    with connect() as client:

        def timed(page: str, path: str, form: dict[str, object] | None = None, expect: int = 200) -> None:
            used, started = server.get_cpu_seconds(), time.perf_counter()
            client.send("GET" if form is None else "POST", path, urlencode(form or {}).encode(), expect=expect)
            times.setdefault(page, []).append(time.perf_counter() - started)
            cpu[page] += round((server.get_cpu_seconds() - used) * 1000)

        for row, review in zip(rows, reviews, strict=False):
            patient_id = review["left"]["patient_id"]
            timed("queue", "/")
            timed("queue, past its end", f"/?after={2**64 - 1}", expect=303)
            timed(
                "queue, filtered", f"/?{urlencode({'grade': 'possible', 'conflict': 'any', 'source': row['source']})}"
            )
            timed("pair", f"/pairs/{review['entry']}")
            timed("patient", f"/patients/{patient_id}")
            text = f"{row['given']} {row['family']} {row['birth_date']}"
            client.send("POST", "/search", urlencode({"text": text}).encode(), expect=303)
            timed("search", "/search")
            timed("dashboard", "/dashboard")
            timed("audit", "/audit")
            timed("audit of one user", "/audit?user=bench")
            timed("audit of one patient", f"/audit?patient={patient_id}")
            timed("who looked", f"/audit/looks?patient={patient_id}")
            timed("decision", f"/pairs/{review['entry']}", {"choice": "apart", "revision": review["revision"]}, 303)
    for page, seconds in times.items():
        report("console", page=page, server_cpu_ms=round(cpu[page] / len(seconds), 1), **compute_percentiles(seconds))


def measure_feeds(connect: Connect, rows: list[Row], registry: Path) -> None:
    extract = registry.with_name("extract.csv")
    loaded = rows[-LOADED_ROWS:]
    with extract.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("id", *QUERY_FIELDS), *((number, *map(row.get, QUERY_FIELDS)) for number, row in enumerate(loaded))]
        )
    command = [*PYTHON_COMMAND, "load", str(registry), str(extract), "--source", "extract"]

    def feeder(worker: int) -> list[tuple[str, float]]:
        fed = []
        with connect() as client:
            for number in range(worker, FEEDERS * FEEDS_EACH, FEEDERS):
                body, started = (
                    encode_patient(rows[number % len(rows)], source="feed", mrn=f"F{number}"),
                    time.perf_counter(),
                )
                client.send("PUT", f"/fhir/Patient?identifier=feed%7CF{number}", body, expect=201)
                fed.append((f"F{number}", time.perf_counter() - started))
                # Spread out, so that the feeds span the load.
                time.sleep(0.04 if load.poll() is None else 0)
        return fed

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as load, ThreadPoolExecutor(FEEDERS) as workers:
        fed = [feed for worker in workers.map(feeder, range(FEEDERS)) for feed in worker]
        overlapped = load.poll() is not None
    keys = [("feed", value) for value, _ in fed] + [("extract", str(number)) for number in range(len(loaded))]
    with sp.Registry(registry) as reopened:
        lost = sum(not reopened.find_identifier(source, value) for source, value in keys)
    times = compute_percentiles([seconds for _, seconds in fed])
    report("feeds", fed=len(fed), loaded=len(loaded), load_ended_meanwhile=overlapped, lost=lost, **times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("households", type=Path, help="a file from make_households.py; its size is the registry's")
    parser.add_argument("--rate", type=int, default=500, help="$match requests a second")
    parser.add_argument("--seconds", type=float, default=10, help="length of the fixed-rate run")
    options = parser.parse_args()
    with options.households.open(newline="", encoding="utf-8") as file:
        named = (row for row in csv.DictReader(file) if row["given"] and row["family"] and row["birth_date"])
        rows = list(itertools.islice(named, SAMPLE_ROWS))
    random.Random(1).shuffle(rows)

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "mpi.db"
        with sp.Registry(path) as registry:
            registry.load(options.households)
            registry.accept_certain()
            figures = registry.figures()
            # Far apart in the queue, so that deciding one does not change the next.
            offsets = range(0, figures["queue"], max(1, figures["queue"] // 20))
            reviews = [registry.queue_page(offset=offset, limit=1)["entries"][0] for offset in offsets]
        report("registry", records=figures["records"], patients=figures["patients"], queue=figures["queue"])
        with closing(Access(path)) as access:
            access.add_user("bench", ["steward", "reader", "source"], source="feed", by="bench")
            key = access.issue_key("bench", by="bench")
        with start_server(path) as server:

            def connect() -> closing[Client]:
                return closing(Client(server.get_port("url"), key))

            measure_match(server, connect, rows, options.rate, options.seconds)
            measure_match(server, connect, rows, None, options.seconds / 2)
            measure_api(connect, rows)
            measure_console(server, connect, rows, reviews)
            measure_feeds(connect, rows, path)


if __name__ == "__main__":
    main()
