"""``samepatient load`` for a file of HL7 v2 messages."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from typing import get_args

from samepatient import hl7v2
from samepatient._native import is_hl7
from samepatient.cli.outcome import ExitCode, Outcome
from samepatient.errors import Error
from samepatient.registry import Registry

_HEADER_BYTES = 256
_MAX_LISTED_MESSAGES = 10

# The options that apply to messages. The others configure the reading or loading of a table.
_SUPPORTED_OPTIONS = {"registry", "file", "source", "dry_run", "actor", "json", "run"}


def is_hl7_file(path: Path) -> bool:
    """Whether the file is named ``.hl7`` or starts with an HL7 header. A pipe is not read, which would consume it."""
    if path.suffix.lower() == ".hl7":
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return is_hl7(file.read(_HEADER_BYTES))
    except OSError:
        # The table reader reports it.
        return False


def run(options: argparse.Namespace) -> Outcome:
    for name, value in vars(options).items():
        if name not in _SUPPORTED_OPTIONS and value not in (None, False, "", []):
            advice = "Change settings with: samepatient registry DB configure"
            raise Error("usage", f"--{name.replace('_', '-')} does not apply to HL7 messages. {advice}")
    path = None if options.dry_run and not options.registry.exists() else options.registry
    with Registry(path, actor=options.actor) as registry:
        responses = hl7v2.load_file(registry, options.file, source=options.source, dry_run=options.dry_run)
        figures = registry.figures()

    counts = Counter(response.status for response in responses)
    statuses = get_args(hl7v2.Status)
    lines = [
        f"{len(responses):,} messages: {', '.join(f'{counts[name]:,} {name}' for name in statuses if counts[name])}."
    ]
    refusals = [
        {"message": number, "code": response.code, "reason": response.reason}
        for number, response in enumerate(responses, 1)
        if response.status == "refused"
    ]
    numbers_by_reason = defaultdict(list)
    for refusal in refusals:
        numbers_by_reason[refusal["reason"]].append(str(refusal["message"]))
    for reason, numbers in numbers_by_reason.items():
        unlisted_count = len(numbers) - _MAX_LISTED_MESSAGES
        listed = ", ".join(numbers[:_MAX_LISTED_MESSAGES]) + (
            f" and {unlisted_count:,} more" if unlisted_count > 0 else ""
        )
        lines.append(f"Refused message{'s' if len(numbers) > 1 else ''} {listed}: {reason}")
    if options.dry_run:
        lines.append("This was a dry run. Nothing was changed.")
    else:
        lines.append(f"Patients in the registry: {figures['patients']:,}. Waiting for review: {figures['queue']:,}.")
    summary = {"messages": len(responses), **{name: counts[name] for name in statuses}, "refusals": refusals}
    summary |= {"patients": figures["patients"], "queue": figures["queue"], "dry_run": options.dry_run}
    return Outcome("\n".join(lines), summary, ExitCode.REFUSED if refusals else ExitCode.DONE)
