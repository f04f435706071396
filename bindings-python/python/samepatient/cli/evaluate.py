"""``samepatient evaluate``."""

import argparse
from pathlib import Path

from samepatient import _native, tables
from samepatient.api.matching import dedupe
from samepatient.cli import common
from samepatient.cli.outcome import ExitCode, Outcome
from samepatient.errors import Error
from samepatient.io.options import find_column
from samepatient.io.output import check_outputs, write_text
from samepatient.results.evaluation import evaluate
from samepatient.tables.table import Table

EXAMPLES = [
    "samepatient evaluate patients.csv --truth person",
    "samepatient evaluate patients.csv --truth person --model model.json --min-precision 0.999 --out figures.json",
    "samepatient evaluate patients.csv --labels review.xlsx --target-precision 0.999 --save-model model.json",
]

# The run's patient ids are never written, so they only need a name that no input has.
_OUTPUT_COLUMN = "\0patient_id"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help=f"the patients: {common.FORMATS}")
    truth = parser.add_mutually_exclusive_group(required=True)
    truth.add_argument("--truth", metavar="NAME", help="the column of each row's person; the matcher never sees it")
    truth.add_argument(
        "--labels", metavar="FILE", type=Path, action="append", help="labelled pairs, or a filled-in --sample"
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="the figures and the model's fingerprint, as JSON")
    common.add_model_argument(parser)
    common.add_threshold_argument(parser)
    parser.add_argument("--must-link", metavar="NAME", help="rows with an equal value in this column are one patient")
    bars = parser.add_argument_group("bars (exit code 1 below any of them)")
    for name in ("precision", "recall", "f1"):
        bars.add_argument(f"--min-{name}", metavar="SHARE", type=float, help=f"the minimum {name} of the links")
    goals = parser.add_argument_group("choosing thresholds (the figures are then those of a run with them)")
    goals.add_argument("--target-precision", metavar="SHARE", type=float, help="the precision that links should have")
    goals.add_argument("--review-budget", metavar="PAIRS", type=int, help="the most pairs that may wait for review")
    goals.add_argument("--save-model", metavar="FILE", type=Path, help="the model that the figures are for")
    common.add_reading_arguments(parser)


def run(options: argparse.Namespace) -> Outcome:
    inputs = [options.file, *(options.labels or []), common.get_model_path(options)]
    check_outputs([options.out, options.save_model], inputs)
    table, truth = common.read_input(options.file, options), options.labels
    if options.truth is not None:
        table, people = _split_truth(table, options.truth)
        truth = people.tolist()
    settings = {**common.get_read_arguments(options), "output_column": _OUTPUT_COLUMN, "must_link": options.must_link}
    result = dedupe(table, model=common.load_model(options), thresholds=options.thresholds, **settings)
    lines = []
    if options.target_precision is not None or options.review_budget is not None:
        choice = evaluate(result, truth, target_precision=options.target_precision, review_budget=options.review_budget)
        result = dedupe(table, model=choice.chosen_model, **settings)
        possible, _, certain = result.summary["cuts_in_bits"]
        lines.append(
            f"These figures are for the chosen thresholds: link from {certain:.1f} bits, review from {possible:.1f}."
        )
    bars = {name: getattr(options, name) for name in ("min_precision", "min_recall", "min_f1")}
    evaluation = evaluate(result, truth, **bars)
    if options.out:
        evaluation.save(options.out)
        lines.append(f"Wrote {options.out}: the figures.")
    if options.save_model:
        write_text(options.save_model, result.model.to_json())
        lines.append(f"Wrote {options.save_model}: the model.")
    text = "\n\n".join(filter(None, [str(evaluation), "\n".join(lines)]))
    return Outcome(text, evaluation.to_dict(), ExitCode.BELOW_BAR if evaluation.shortfalls else ExitCode.DONE)


def _split_truth(table: Table, name: str) -> tuple[Table, _native.Text]:
    """The table without its truth column, which may have a name that reads as a field, and that column."""
    source = tables.wrap_table(table)
    truth = find_column(source, name)
    if source.names.count(name) > 1:
        raise Error("ambiguous_column", f"Two columns are named {name!r}. Rename one of them.", name)
    kept = [index for index in range(len(source.names)) if index != truth]
    return Table([source.names[index] for index in kept], [source.get_text(index) for index in kept]), source.get_text(
        truth
    )
