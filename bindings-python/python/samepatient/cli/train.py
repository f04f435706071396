"""``samepatient train``."""

import argparse
from pathlib import Path
from typing import Any

from samepatient.api.matching import train
from samepatient.cli import common
from samepatient.cli.outcome import Outcome
from samepatient.io.output import check_outputs, write_text
from samepatient.results.display import text

EXAMPLES = [
    "samepatient train patients.csv --out model.json",
    "samepatient train patients.csv --labels review.xlsx --out model.json",
    "samepatient train patients.csv --pin ssn.m=0.95 --pin 'given.nickname.u=0.002' --out model.json",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=f"the patients: {common.FORMATS}")
    parser.add_argument("--out", metavar="FILE", type=Path, help="the model, as JSON with no patient values")
    parser.add_argument(
        "--labels",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a filled-in review workbook, or a table with the columns left, right and decision; repeat for more",
    )
    parser.add_argument("--labels-only", action="store_true", help="do not also learn from unlabelled pairs")
    parser.add_argument(
        "--pin", metavar="FIELD[.LEVEL].m=RATE", type=_parse_pin, action="append", default=[], help="keep this m, or u"
    )
    common.add_model_argument(parser, "start from the default model")
    common.add_reading_arguments(parser)


def run(options: argparse.Namespace) -> Outcome:
    check_outputs([options.out], [options.file, *options.labels, common.get_model_path(options)])
    model = train(
        common.read_input(options.file, options),
        options.labels or None,
        labels_only=options.labels_only,
        pins=options.pin,
        model=common.load_model(options),
        **common.get_read_arguments(options),
    )
    report = model.training or {}
    closing, written = "Nothing was written. Add --out model.json to save the model.", {}
    if options.out:
        write_text(options.out, model.to_json())
        closing, written = f"Wrote {options.out}: the model {model.fingerprint}.", {"model": str(options.out)}
    return Outcome(
        f"{text.format_training(report)}\n\n{closing}", {**report, "model": model.fingerprint, "written": written}
    )


def _parse_pin(argument: str) -> dict[str, Any]:
    path, _, rate = argument.rpartition("=")
    field_path, _, which = path.rpartition(".")
    field, _, level = field_path.partition(".")
    try:
        if field and which in ("m", "u"):
            return {"field": field, "level": level or None, which: float(rate)}
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("write it as FIELD.m=RATE or FIELD.LEVEL.u=RATE, such as ssn.m=0.95")
