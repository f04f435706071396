"""``samepatient dedupe``."""

import argparse
from pathlib import Path

from samepatient import _native, io
from samepatient.api.matching import dedupe
from samepatient.api.result import Result
from samepatient.cli import common, matching
from samepatient.cli.outcome import Outcome
from samepatient.errors import Error
from samepatient.io.side import Side
from samepatient.tables import wrap_table
from samepatient.tables.column import make_unique, to_indices
from samepatient.tables.table import Table

EXAMPLES = [
    "samepatient dedupe patients.csv --out deduped.csv",
    "samepatient dedupe extract.xlsx --out deduped.xlsx --review review.xlsx --report report.html",
    "samepatient dedupe extract.xlsx --decisions review.xlsx --patients golden.csv",
    "samepatient dedupe patients.csv --column given=PT_FN --column family=PT_LN --date-order dmy",
    "samepatient dedupe clinic.csv hospital.xlsx --must-link member_id --out deduped.csv",
    "samepatient dedupe grown.csv --previous-ids patient_id --out deduped.csv --id-changes changes.csv",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="file", type=Path, nargs="+", help=f"the patients: {common.FORMATS}; several are sources"
    )
    outputs = parser.add_argument_group("outputs, each in the format that its name says")
    outputs.add_argument("--out", metavar="FILE", type=Path, help="the input with a patient id on each row")
    outputs.add_argument("--links", metavar="FILE", type=Path, help="the pairs that were linked, with their scores")
    matching.add_arguments(parser, outputs)


def run(options: argparse.Namespace) -> Outcome:
    matching.check_options(options, options.files, [options.out, options.links])
    tables = [common.read_input(path, options) for path in options.files]
    sources = dict(zip(_get_source_names(options.files), tables, strict=True))
    result = dedupe(sources if len(tables) > 1 else tables[0], **matching.get_run_arguments(options, *tables))
    written = {}
    if options.out:
        io.write(_stack_records(result) if len(tables) > 1 else result.records, options.out)
        written["records"] = options.out
    if options.links:
        io.write(result.links, options.links)
        written["links"] = options.links
    return matching.write_outputs(options, result, written, "Add --out deduped.csv to save each row's patient id.")


def _get_source_names(paths: list[Path]) -> list[str]:
    """Each file's stem, or its whole path where stems repeat."""
    for names in ([path.stem for path in paths], [str(path) for path in paths]):
        if len(set(names)) == len(names):
            return names
    raise Error("usage", "An input file is given twice.")


def _stack_records(result: Result) -> Table:
    """The rows of all files, with each row's source first, the union of their columns, and the patient id last."""
    tables = [wrap_table(table) for table in result.records.values()]
    by_name = [{name: index for index, name in enumerate(make_unique(table.names))} for table in tables]
    # Each file's own source column is replaced by the completed one.
    for indexes, side in zip(by_name, result._sides, strict=True):
        if side.source_column is not None and side.source_column < len(side.table.names):
            del indexes[list(indexes)[side.source_column]]
    names = sorted(dict.fromkeys(name for indexes in by_name for name in indexes), key=result.output_column.__eq__)
    columns = [_native.Text(result._sides.gather(to_indices(range(result.summary["rows"])), Side.get_sources))]
    for name in names:
        parts = (
            table.get_text(indexes[name]).tolist() if name in indexes else [None] * table.row_count
            for table, indexes in zip(tables, by_name, strict=True)
        )
        columns.append(_native.Text([cell for part in parts for cell in part]))
    return Table(make_unique(["source", *names]), columns)
