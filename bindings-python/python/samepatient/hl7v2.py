"""HL7 version 2 ADT messages, applied to a registry."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from samepatient import _native
from samepatient.errors import Error
from samepatient.io.source import name_file_in_errors
from samepatient.progress import Progress, report_progress

if TYPE_CHECKING:
    from samepatient.registry import Registry

Status = Literal["applied", "unchanged", "resent", "stale", "refused"]

_MESSAGES_PER_PROGRESS_REPORT = 1000


@dataclass(frozen=True)
class Response:
    """The result of one message. It holds no patient's value.

    Attributes:
        status: ``applied``, ``unchanged``, ``resent``, ``stale`` or ``refused``.
        code: The acknowledgement code: ``AA``, ``AE`` or ``AR``.
        reason: Why the message was refused or is stale; otherwise empty.
        source: The source that it wrote to, unless it was refused.
        acknowledgement: The ACK, in the message's character set and without MLLP framing.
    """

    status: Status
    code: Literal["AA", "AE", "AR"]
    reason: str
    source: str | None
    acknowledgement: bytes


def apply_message(
    registry: Registry, message: bytes | str, *, source: str | None = None, actor: str | None = None
) -> Response:
    """Apply one message. It is on disk when this returns. Text is encoded as UTF-8, so pass other sets as bytes.

    Args:
        source: The only assigning authority accepted. An MRN without one is assigned to it.
    """
    if not isinstance(message, bytes | str):
        raise Error("invalid_input", "message must be bytes or text.", "message")
    encoded = message.encode(errors="surrogatepass") if isinstance(message, str) else message
    return apply_messages(registry, [encoded], source=source, actor=actor)[0]


def apply_messages(
    registry: Registry,
    messages: Iterable[bytes],
    *,
    source: str | None = None,
    actor: str | None = None,
    single_source: bool = False,
    dry_run: bool = False,
) -> list[Response]:
    """Apply messages in order, with one commit. A refused message does not stop the others.

    Args:
        single_source: Without `source`, accept only the source of the first accepted message.
        dry_run: Report what would happen, and change nothing.
    """
    responses = []
    with registry.writing(keep=not dry_run) as engine:
        engine.prepare()
        for message in messages:
            fields, acknowledgement = _native.hl7_apply_message(engine, registry.get_context(actor), message, source)
            responses.append(Response(**fields, acknowledgement=acknowledgement))
            if single_source and source is None:
                source = responses[-1].source
    return responses


def load_file(
    registry: Registry,
    path: str | os.PathLike[str],
    *,
    source: str | None = None,
    actor: str | None = None,
    dry_run: bool = False,
    progress: Progress = None,
) -> list[Response]:
    """Apply the messages of a file or batch file, as `apply_messages` does."""
    messages = read_messages(path)
    with report_progress(progress) as report:

        def iterate_messages() -> Iterable[bytes]:
            for index, message in enumerate(messages):
                if report and index % _MESSAGES_PER_PROGRESS_REPORT == 0:
                    report("applying messages", index / len(messages))
                yield message

        return apply_messages(registry, iterate_messages(), source=source, actor=actor, dry_run=dry_run)


def read_messages(path: str | os.PathLike[str]) -> list[bytes]:
    """The messages of a file, without batch headers and trailers."""
    file = Path(path).expanduser()
    with name_file_in_errors(file, "read"):
        messages = _native.hl7_split_batch(file.read_bytes())
        if not messages:
            raise Error("invalid_input", "It holds no HL7 message.")
    return messages
