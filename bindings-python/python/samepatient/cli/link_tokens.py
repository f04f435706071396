"""``samepatient link-tokens``."""

import argparse
from pathlib import Path

from samepatient import io
from samepatient.api.tokens import link_tokens
from samepatient.cli.outcome import Outcome
from samepatient.io.output import check_outputs
from samepatient.results.display.text import align_columns

EXAMPLES = ["samepatient link-tokens clinic_tokens.csv hospital_tokens.csv --out links.csv --review review.csv"]

_LABELS = {"left_rows": "Left rows", "right_rows": "Right rows", "links": "Links", "reviews": "Reviews waiting"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help="a file that samepatient tokenize wrote")
    parser.add_argument("right", type=Path, help="another, made with the same secret")
    parser.add_argument("--out", metavar="FILE", type=Path, help="the linked pairs, one record from each file")
    parser.add_argument("--review", metavar="FILE", type=Path, help="the pairs in doubt, with the reason")


def run(options: argparse.Namespace) -> Outcome:
    written = {name: path for name, path in (("links", options.out), ("review", options.review)) if path}
    check_outputs(list(written.values()), [options.left, options.right])
    for path in written.values():
        io.check_writable(path)
    result = link_tokens(options.left, options.right)
    for name, path in written.items():
        io.write(getattr(result, name), path)
    counts = align_columns([[label, f"{result.summary[key]:,}"] for key, label in _LABELS.items()], words=1)
    lines = [f"Wrote {path}." for path in written.values()] or ["Nothing was written. Add --out links.csv."]
    paths = {name: str(path) for name, path in written.items()}
    return Outcome("\n".join([counts, "", *lines]), {**result.summary, "written": paths})
