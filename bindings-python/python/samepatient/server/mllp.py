"""Receives HL7 v2 messages over MLLP. Each is acknowledged after its commit is on disk."""

import logging
import socket
import ssl
import threading
import time
import traceback
from typing import Self

from samepatient import hl7v2
from samepatient._native import HL7_MAX_MESSAGE_BYTES, hl7_reject_message
from samepatient.errors import Error
from samepatient.registry import Registry
from samepatient.server.access import Access
from samepatient.server.metrics import Metrics

START_BLOCK = b"\x0b"
END_BLOCK = b"\x1c"

MAX_CONNECTIONS = 128
HANDSHAKE_TIMEOUT_SECONDS = 10
SEND_TIMEOUT_SECONDS = 60

# The actor of a connection that has no client certificate.
_LOOPBACK_ACTOR = "mllp"
_POLL_INTERVAL_SECONDS = 0.2
_RECEIVE_BYTES = 1 << 16

log = logging.getLogger("samepatient.mllp")


class FrameDecoder:
    """Splits a byte stream into messages. Bytes between frames are skipped."""

    def __init__(self) -> None:
        self._frame: bytearray | None = None
        self._has_started = False

    def decode(self, data: bytes) -> list[bytes]:
        """The messages that `data` completes. One over the size limit is cut just past it, so that it is refused."""
        # A web page can make a browser POST a frame to a loopback port, but not as the first bytes of the stream.
        if not self._has_started and (first_bytes := data.lstrip(b"\r\n")):
            if not first_bytes.startswith(START_BLOCK):
                raise ConnectionError("the stream does not start with an MLLP frame")
            self._has_started = True
        messages = []
        while data:
            if self._frame is None:
                _, start, data = data.partition(START_BLOCK)
                self._frame = bytearray() if start else None
                continue
            chunk, end, data = data.partition(END_BLOCK)
            # A second start block means that the sender abandoned a frame.
            _, restart, chunk = chunk.rpartition(START_BLOCK)
            if restart:
                self._frame.clear()
            self._frame += chunk[: HL7_MAX_MESSAGE_BYTES + 1 - len(self._frame)]
            if end:
                messages.append(bytes(self._frame))
                self._frame = None
        return messages


class MllpServer:
    """Serves `listener` on background threads, one for each connection, until the ``with`` block ends.

    Args:
        tls: A context that requires client certificates. A certificate's common name must be a user with the role
            ``source``, and the connection writes only that user's source.
        source: Without `tls`, the source of every connection. By default, that of its first accepted message.
    """

    def __init__(
        self,
        listener: socket.socket,
        registry: Registry,
        access: Access,
        metrics: Metrics,
        *,
        tls: ssl.SSLContext | None = None,
        source: str | None = None,
    ) -> None:
        self._listener, self._registry, self._access, self._metrics = listener, registry, access, metrics
        self._tls, self._source = tls, source
        self._stopping = threading.Event()
        self._accept_thread = threading.Thread(target=self._accept_connections, daemon=True)
        self._connection_threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self._accept_thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._accept_thread.join()
        deadline = time.monotonic() + HANDSHAKE_TIMEOUT_SECONDS
        for thread in self._connection_threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _accept_connections(self) -> None:
        self._listener.settimeout(_POLL_INTERVAL_SECONDS)
        while not self._stopping.is_set():
            try:
                connection, (peer, *_) = self._listener.accept()
            except TimeoutError:
                continue
            except OSError as error:
                log.warning("MLLP cannot accept a connection: %s", error.strerror)
                self._stopping.wait(_POLL_INTERVAL_SECONDS)
                continue
            self._connection_threads = [thread for thread in self._connection_threads if thread.is_alive()]
            if len(self._connection_threads) >= MAX_CONNECTIONS:
                log.warning("MLLP %s closed: %d connections are open", peer, MAX_CONNECTIONS)
                connection.close()
                continue
            self._connection_threads.append(threading.Thread(target=self._serve, args=(connection, peer), daemon=True))
            self._connection_threads[-1].start()

    def _serve(self, connection: socket.socket, peer: str) -> None:
        try:
            # Senders keep a connection open for weeks, so only keepalive detects one that has gone.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            user_name = None
            if self._tls is not None:
                connection.settimeout(HANDSHAKE_TIMEOUT_SECONDS)
                connection = self._tls.wrap_socket(connection, server_side=True)
                user_name = _get_common_name(connection)
            self._exchange_messages(connection, user_name)
        except OSError as error:
            log.warning("MLLP %s closed: %s", peer, error)
        finally:
            connection.close()

    def _exchange_messages(self, connection: socket.socket, user_name: str | None) -> None:
        decoder, source = FrameDecoder(), self._source
        while not self._stopping.is_set():
            connection.settimeout(_POLL_INTERVAL_SECONDS)
            try:
                data = connection.recv(_RECEIVE_BYTES)
            except TimeoutError:
                continue
            if not data:
                return
            if messages := decoder.decode(data):
                responses = self._apply_messages(messages, user_name, source)
                source = source or next((response.source for response in responses if response.source), None)
                connection.settimeout(SEND_TIMEOUT_SECONDS)
                connection.sendall(b"".join(START_BLOCK + one.acknowledgement + END_BLOCK + b"\r" for one in responses))

    def _apply_messages(self, messages: list[bytes], user_name: str | None, source: str | None) -> list[hl7v2.Response]:
        """Messages that arrive together share one commit."""
        started, actor = time.perf_counter(), user_name or _LOOPBACK_ACTOR
        try:
            # The user is read for each commit, so that removing one takes effect on an open connection.
            if user_name is not None and (source := self._find_source(user_name)) is None:
                responses = _reject_messages(messages, "The certificate's common name is no user with the role source.")
            else:
                responses = hl7v2.apply_messages(
                    self._registry, messages, source=source, actor=actor, single_source=True
                )
        except Exception as error:
            # Another library's message may quote a patient's value; its type and traceback cannot.
            details = error if isinstance(error, Error) else "".join(traceback.format_tb(error.__traceback__))
            log.error("MLLP %s: %s", type(error).__name__, details)
            responses = _reject_messages(messages, "The server could not store the message. Send it again later.")
        elapsed = time.perf_counter() - started
        for response in responses:
            self._metrics.record_message(response.status, elapsed)
            level = logging.WARNING if response.reason else logging.INFO
            log.log(
                level, "%s MLLP %s %s %.1fms %s", actor, response.code, response.status, elapsed * 1000, response.reason
            )
        return responses

    def _find_source(self, user_name: str) -> str | None:
        try:
            return self._access.get_user(user_name).source
        except Error as error:
            if error.kind != "not_found":
                raise
            return None


def _get_common_name(connection: ssl.SSLSocket) -> str:
    """The common name of the verified client certificate, or empty text unless it has exactly one."""
    subject = (connection.getpeercert() or {}).get("subject", ())
    names = [attribute[1] for attributes in subject for attribute in attributes if attribute[0] == "commonName"]
    return names[0] if len(names) == 1 and names[0].isprintable() else ""


def _reject_messages(messages: list[bytes], reason: str) -> list[hl7v2.Response]:
    results = (hl7_reject_message(message, time.time_ns() // 1_000_000, reason) for message in messages)
    return [hl7v2.Response(**fields, acknowledgement=acknowledgement) for fields, acknowledgement in results]
