"""``samepatient tokenize``."""

import argparse
import os
from pathlib import Path

from samepatient import io
from samepatient.api.tokens import tokenize
from samepatient.cli import common
from samepatient.cli.outcome import Outcome
from samepatient.errors import Error
from samepatient.io.output import check_outputs
from samepatient.io.source import name_file_in_errors

EXAMPLES = ["samepatient tokenize clinic.csv --secret-file secret.txt --out clinic_tokens.csv"]

_SECRET_VARIABLE = "SAMEPATIENT_SECRET"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=f"the patients: {common.FORMATS}")
    parser.add_argument("--out", metavar="FILE", type=Path, required=True, help="each row's id and tokens")
    # An argument would show the secret in the process list and the shell's history.
    description = f"a file that holds the shared secret (default: the variable {_SECRET_VARIABLE})"
    parser.add_argument("--secret-file", metavar="FILE", type=Path, help=description)
    common.add_reading_arguments(parser, with_extra=False)


def run(options: argparse.Namespace) -> Outcome:
    check_outputs([options.out], [options.file, options.secret_file])
    io.check_writable(options.out)
    secret = _read_secret(options.secret_file)
    arguments = common.get_read_arguments(options)
    del arguments["extra"]
    tokens = tokenize(common.read_input(options.file, options), secret, **arguments)
    io.write(tokens, options.out)
    text = f"Wrote {options.out}: the tokens of {len(tokens):,} rows. They are still protected health information."
    return Outcome(text, {"rows": len(tokens), "written": {"tokens": str(options.out)}})


def _read_secret(path: Path | None) -> bytes | str:
    if path is not None:
        with name_file_in_errors(path, "read"):
            return path.read_bytes().rstrip(b"\r\n")
    if _SECRET_VARIABLE not in os.environ:
        raise Error("usage", f"Give the secret with --secret-file, or in the variable {_SECRET_VARIABLE}.", "secret")
    return os.environ[_SECRET_VARIABLE]
