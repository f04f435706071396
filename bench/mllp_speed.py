"""Messages a second over MLLP, against a loopback server that this script starts and stops.

    python bench/make_households.py 100000 households.csv
    python bench/mllp_speed.py households.csv

The file's last rows are sent as A04 registrations, and rows of the registry as A08 changes of phone. The client waits
for each acknowledgement, as interface engines do, so every message is one durable commit. Prints JSON lines.
"""

import argparse
import socket
import tempfile
from pathlib import Path

from local_server import Server, start_server
from make_messages import build_message
from timing import Timer, report
from workload import drop_truth, read_table

import samepatient as sp

START_BLOCK, END_BLOCK = b"\x0b", b"\x1c\r"


def measure_stream(server: Server, event: str, messages: list[bytes]) -> None:
    """`share` is the share of messages that were accepted."""
    timer, start_cpu_seconds = Timer(), server.get_cpu_seconds()
    with socket.create_connection(("127.0.0.1", server.get_port("mllp")), timeout=60) as connection:

        def send_message(message: bytes) -> bool:
            connection.sendall(START_BLOCK + message + END_BLOCK)
            acknowledgement = b""
            while not acknowledgement.endswith(END_BLOCK):
                if not (chunk := connection.recv(4096)):
                    raise SystemExit("The server closed the connection.")
                acknowledgement += chunk
            return b"\rMSA|AA|" in acknowledgement

        timer.measure_calls(event, send_message, messages)
    report(
        f"{event} throughput",
        per_second=round(len(messages) / timer.get_seconds(event)),
        server_cpu_ms_each=(server.get_cpu_seconds() - start_cpu_seconds) / len(messages) * 1000,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("households", type=Path, help="a file from make_households.py; its size is the registry's")
    parser.add_argument("--messages", type=int, default=5000, help="of each kind, and at most a tenth of the rows")
    options = parser.parse_args()
    table = drop_truth(read_table(options.households))
    table = table.assign(source="clinic", id="M" + table.id, mrn="M" + table.id)
    message_count = min(options.messages, len(table) // 10)
    changed = table[:message_count].assign(phone=[f"617-402-{index % 10_000:04}" for index in range(message_count)])

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "mpi.db"
        with sp.Registry(path) as registry:
            registry.load(table[:-message_count], auto_link=True, progress=False)
        with start_server(path, "--mllp-port", "0") as server:
            for event, rows in {"A04": table[-message_count:], "A08": changed}.items():
                messages = [build_message(event, index, row) for index, row in enumerate(rows.to_dict("records"))]
                measure_stream(server, event, messages)


if __name__ == "__main__":
    main()
