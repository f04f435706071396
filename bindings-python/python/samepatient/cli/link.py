"""``samepatient link``."""

import argparse
from pathlib import Path

from samepatient import io
from samepatient.api.matching import link
from samepatient.cli import common, matching
from samepatient.cli.outcome import Outcome
from samepatient.io.options import build_read_options, get_named_columns

EXAMPLES = [
    "samepatient link clinic.csv hospital.csv --out links.csv",
    "samepatient link clinic.csv hospital.xlsx --one-to-one --out links.csv --review review.xlsx",
    "samepatient link clinic.csv hospital.csv --right-column given=PT_FN --out-right hospital_ids.csv",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("left", type=Path, help=f"the first file: {common.FORMATS}")
    parser.add_argument("right", type=Path, help="the second file")
    parser.add_argument("--one-to-one", action="store_true", help="give a patient at most one record from each file")
    outputs = parser.add_argument_group("outputs, each in the format that its name says")
    outputs.add_argument("--out", metavar="FILE", type=Path, help="the linked pairs, one record from each file")
    outputs.add_argument("--out-left", metavar="FILE", type=Path, help="the first file with a patient id on each row")
    outputs.add_argument("--out-right", metavar="FILE", type=Path, help="the second file with the same ids")
    matching.add_arguments(parser, outputs)
    second = parser.add_argument_group("where the second file differs")
    common.add_column_argument(second, "--right-column", "in place of --column")
    second.add_argument("--right-date-order", choices=("mdy", "dmy"), help="in place of --date-order")
    second.add_argument("--right-name-order", choices=common.NAME_ORDERS, help="in place of --name-order")
    second.add_argument("--right-date-epoch", choices=common.DATE_EPOCHS, help="in place of --date-epoch")
    second.add_argument("--right-sheet", metavar="NAME", help="in place of --sheet")
    second.add_argument("--right-encoding", metavar="NAME", help="in place of --encoding")


def run(options: argparse.Namespace) -> Outcome:
    matching.check_options(options, [options.left, options.right], [options.out, options.out_left, options.out_right])
    right_columns = common.build_column_map(options.right_column or options.column)
    left = common.read_input(options.left, options)
    right = io.read(
        options.right,
        sheet=options.right_sheet or options.sheet,
        encoding=options.right_encoding or options.encoding,
        expect=get_named_columns(build_read_options(right_columns, options.extra)),
    )
    result = link(
        left,
        right,
        one_to_one=options.one_to_one,
        right_columns=right_columns,
        right_date_order=options.right_date_order,
        right_name_order=options.right_name_order,
        right_date_epoch=options.right_date_epoch,
        **matching.get_run_arguments(options, left, right),
    )
    written = {}
    if options.out:
        io.write(result.links, options.out)
        written["links"] = options.out
    for name, path in (("left", options.out_left), ("right", options.out_right)):
        if path:
            io.write(getattr(result.records, name), path)
            written[name] = path
    return matching.write_outputs(options, result, written, "Add --out links.csv to save the linked pairs.")
