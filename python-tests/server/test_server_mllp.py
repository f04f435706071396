"""HL7 v2 from files, and over MLLP from the independent `hl7` client to a server process on loopback."""

import json
import random
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress

import hl7
import pytest
from hl7.client import MLLPClient, MLLPException

import samepatient as sp
from samepatient._native import HL7_MAX_MESSAGE_BYTES
from samepatient.server.access import Access
from samepatient.server.metrics import Metrics
from samepatient.server.mllp import FrameDecoder, MllpServer

COMMAND = [sys.executable, "-m", "samepatient"]


def build_message(mrn, authority="clinic", event="A04", birth_date="19840311"):
    header = f"MSH|^~\\&|REG|CLINIC|MPI|HUB|20260105090000||ADT^{event}|{event}-{sum(mrn.encode())}|P|2.5"
    return f"{header}\rPID|1||{mrn}^^^{authority}^MR||Okafor^Ada||{birth_date}\r"


def build_frame(message):
    return b"\x0b" + message.encode() + b"\x1c\r"


def parse_code(frame):
    return str(hl7.parse(frame.strip(b"\x0b\x1c\r").decode()).segment("MSA")[1])


def receive_codes(connection, count):
    data = b""
    while data.count(b"\x1c\r") < count and (chunk := connection.recv(1 << 16)):
        data += chunk
    return [parse_code(frame) for frame in data.split(b"\x1c\r")[:-1]]


def run_command(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=120)


@contextmanager
def start_server(directory, *options):
    command = [*COMMAND, "serve", directory / "mpi.db", "--port", "0", "--mllp-port", "0", "--json", *options]
    with (directory / "log").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process:
        try:
            host, port = json.loads(process.stdout.readline())["mllp"].split(":")
            yield process, (host, int(port))
        finally:
            process.terminate()


def test_bad_messages_do_not_stop_the_stream_and_nothing_logs_a_value(tmp_path):
    exchanges = [
        (build_message("4471"), "AA"),
        (build_message("4471"), "AA"),
        ("Okafor^Ada is not a message", "AR"),
        (build_message("4472", birth_date="19840231"), "AE"),
        (build_message("4473", event="A03"), "AR"),
        (build_message("4474", authority="lab"), "AR"),
        (build_message("4475") + "NTE|" + "x" * HL7_MAX_MESSAGE_BYTES, "AR"),
        (build_message("4476") + build_message("4477"), "AR"),
        (build_message("4478", authority=""), "AA"),
    ]
    with start_server(tmp_path) as (_, address), MLLPClient(*address) as client:
        acknowledgements = [client.send_message(message) for message, _ in exchanges]
    assert address[0] == "127.0.0.1"
    assert list(map(parse_code, acknowledgements)) == [code for _, code in exchanges]
    output = b"".join([*acknowledgements, (tmp_path / "log").read_bytes()])
    assert b"MLLP AE refused" in output
    assert [value for value in (b"Okafor", b"4471^", b"19840231", b"19840311") if value in output] == []
    with sp.Registry(tmp_path / "mpi.db") as registry:
        assert registry.crosswalk()["id"] == ["4471", "4478"]
        assert len(registry.versions("clinic", "4471")) == 1


def test_killing_the_server_loses_no_acknowledged_message(tmp_path):
    acknowledged, generator = [], random.Random(1)
    for attempt in range(3):
        with (
            start_server(tmp_path) as (process, address),
            MLLPClient(*address) as client,
            suppress(OSError, MLLPException),
        ):
            for index in range(100_000):
                mrn = f"{attempt}-{index}"
                message = build_message(mrn, birth_date=f"{1900 + index % 99}05{10 + index % 19}")
                assert parse_code(client.send_message(message)) == "AA"
                acknowledged.append(mrn)
                if index == 10:
                    threading.Timer(generator.uniform(0, 0.2), process.kill).start()
        with sp.Registry(tmp_path / "mpi.db") as registry:
            assert set(acknowledged) <= set(registry.crosswalk()["id"])
    assert len(acknowledged) >= 33


def test_a_failed_commit_is_rejected_and_can_be_resent(tmp_path, monkeypatch):
    def fail_commit(*_, **__):
        raise sp.Error("io", "The disk is full.")

    with (
        sp.Registry(tmp_path / "mpi.db") as registry,
        closing(Access(tmp_path / "mpi.db")) as access,
        socket.create_server(("127.0.0.1", 0)) as listener,
        MllpServer(listener, registry, access, Metrics(registry)),
        MLLPClient(*listener.getsockname()) as client,
    ):
        with monkeypatch.context() as patch:
            patch.setattr("samepatient.registry.store.Store.append", fail_commit)
            assert parse_code(client.send_message(build_message("4471"))) == "AR"
        assert registry.figures()["records"] == 0
        assert parse_code(client.send_message(build_message("4471"))) == "AA"
        assert registry.figures()["records"] == 1


def test_frames_are_decoded_however_the_stream_is_split():
    stream = b"\r\n\x0bone\x1c\r\n\x0babandoned\x0btwo\r\x1c\rnoise\x0b\x1c\r\x0bincomplete"
    for size in range(1, len(stream) + 1):
        decoder = FrameDecoder()
        chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
        assert [message for chunk in chunks for message in decoder.decode(chunk)] == [b"one", b"two\r", b""]


def test_a_stream_that_starts_as_http_is_closed():
    with pytest.raises(ConnectionError):
        FrameDecoder().decode(b"POST / HTTP/1.1\r\n\r\n" + build_frame(build_message("4471")))


def test_with_tls_the_client_certificate_names_the_only_source(tmp_path):
    def create_certificate(name, *options):
        command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    def connect(name):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(tmp_path / "ca.pem")
        if name:
            context.load_cert_chain(tmp_path / f"{name}.pem", tmp_path / f"{name}.key")
        return context.wrap_socket(socket.create_connection(address, timeout=60), server_hostname="localhost")

    def send_messages(connection, *messages):
        connection.sendall(b"".join(map(build_frame, messages)))
        return receive_codes(connection, len(messages))

    create_certificate("ca")
    create_certificate("self-signed")
    for name in ("localhost", "lab-feed", "nobody"):
        create_certificate(name, "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=DNS:{name}")
    options = ["--certificate", tmp_path / "localhost.pem", "--private-key", tmp_path / "localhost.key"]
    with (
        start_server(tmp_path, *options, "--mllp-client-ca", tmp_path / "ca.pem") as (_, address),
        closing(Access(tmp_path / "mpi.db")) as access,
    ):
        for name in ("lab-feed", "self-signed"):
            access.add_user(name, ["source"], source="lab", by="test")
        for name in (None, "self-signed"):
            with suppress(OSError), connect(name) as connection:
                assert send_messages(connection, build_message("1", "lab")) == []
        with connect("nobody") as connection:
            assert send_messages(connection, build_message("2", "lab")) == ["AR"]
        with connect("lab-feed") as connection:
            assert send_messages(connection, build_message("3", "clinic"), build_message("4", "lab")) == ["AR", "AA"]
            access.remove_user("lab-feed", by="test")
            assert send_messages(connection, build_message("5", "lab")) == ["AR"]
    with sp.Registry(tmp_path / "mpi.db") as registry:
        assert (registry.crosswalk()["id"], set(registry.audit()["actor"])) == (["4"], {"lab-feed"})


def test_beyond_loopback_mllp_needs_client_certificates(tmp_path):
    # The options are checked before any socket is bound, and this name never resolves.
    result = run_command("serve", tmp_path / "mpi.db", "--mllp-port", "0", "--mllp-host", "mpi.invalid")
    assert (result.returncode, "client certificates" in result.stderr) == (2, True)


def test_load_applies_a_batch_file_and_reports_each_refusal(tmp_path):
    messages = [build_message("4471"), build_message("4472", birth_date="19840231"), build_message("4473", "")]
    database, path = tmp_path / "mpi.db", tmp_path / "feed.txt"
    path.write_text("FHS|^~\\&\nBHS|^~\\&\n" + "".join(messages) + "BTS|3\nFTS|1\n", encoding="utf-8-sig")
    assert "Refused message 2: PID-7" in run_command("load", database, path, "--dry-run").stdout
    assert not database.exists()

    result = run_command("load", database, path, "--json")
    summary = json.loads(result.stdout)
    assert (result.returncode, summary["applied"], [one["message"] for one in summary["refusals"]]) == (3, 1, [2, 3])
    summary = json.loads(run_command("load", database, path, "--source", "clinic", "--json").stdout)
    assert (summary["resent"], summary["applied"], summary["refused"]) == (1, 1, 1)
    assert run_command("load", database, path, "--full-snapshot").returncode == 2
