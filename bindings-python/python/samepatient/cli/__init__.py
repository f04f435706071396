"""The ``samepatient`` command. Each subcommand is one module with `EXAMPLES`, `add_arguments` and `run`."""

import argparse
import importlib
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from samepatient._native import __version__
from samepatient.cli.outcome import EXIT_CODES, ExitCode, Outcome
from samepatient.errors import Error

# Only the chosen command's module is imported, which keeps start-up short.
COMMANDS = {
    "dedupe": "Find the records of one or more files that are the same patient.",
    "link": "Find the patients that two files share.",
    "tokenize": "Replace each record by keyed hashes, to link without sharing names.",
    "link-tokens": "Find the patients that two token files share.",
    "train": "Learn a model from a file, with or without labelled pairs.",
    "load": "Load an extract into a registry, whose patient ids last.",
    "registry": "Show, export, decide, accept and undo in a registry.",
    "evaluate": "Measure accuracy against the truth, choose thresholds, or gate on a bar.",
    "estimate": "Work out how often strangers agree on each field (u), and on a rule.",
    "serve": "Run the stewards' review console and the FHIR endpoints for a registry.",
    "users": "Manage who may use the server.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    options = _build_parser(arguments[0] if arguments else "").parse_args(arguments)
    # Stopping as for Ctrl-C removes a half-written file, which would hold patients.
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"samepatient: {message}", file=sys.stderr)
            outcome: Outcome = options.run(options)
        _print(json.dumps(outcome.data) if options.json else outcome.text)
    except KeyboardInterrupt:
        print("samepatient: interrupted", file=sys.stderr)
        return ExitCode.INTERRUPTED
    except Error as error:
        print(f"samepatient: {error}", file=sys.stderr)
        if options.json:
            details = {"kind": error.kind, "message": error.message, "field": error.field, "row": error.row}
            _print(json.dumps({"error": details}))
        return ExitCode.of(error)
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
    return outcome.exit_code


def _build_parser(chosen: str) -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="samepatient",
        description="Patient matching that does not merge twins.",
        epilog=_format_epilog(["samepatient dedupe patients.csv --out deduped.csv", "samepatient dedupe --help"]),
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"samepatient {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, formatter_class=layout, allow_abbrev=False
        )
        if name == chosen:
            module = importlib.import_module(f"samepatient.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.add_argument("--json", action="store_true", help="print the result, or the error, as JSON")
            command.epilog = _format_epilog(module.EXAMPLES)
            command.set_defaults(run=module.run)
    return parser


def _format_epilog(examples: list[str]) -> str:
    return "\n  ".join(["examples:", *examples]) + f"\n\n{EXIT_CODES}"


def _print(text: str) -> None:
    if not text:
        return
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
