"""What `dedupe` and `link` share: the options of a run, and its secondary outputs."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from samepatient import io
from samepatient.api.result import Result
from samepatient.cli import common
from samepatient.cli.outcome import Outcome
from samepatient.errors import Error, import_optional
from samepatient.io.options import find_column
from samepatient.io.output import check_outputs, write_text
from samepatient.reporting import workbook
from samepatient.results.display.figures import format_quality_estimate
from samepatient.tables import wrap_table
from samepatient.tables.table import Table

_OUTPUT_COLUMN = "patient_id"
_FALLBACK_OUTPUT_COLUMN = "samepatient_id"
_TABLE_OUTPUTS: dict[str, Callable[[Result, argparse.Namespace], Any]] = {
    "patients": lambda result, _: result.patients,
    "pairs": lambda result, options: result.get_pairs(options.min_score),
    "cluster_metrics": lambda result, _: result.get_cluster_metrics(),
    "conflicts": lambda result, _: result.must_link_conflicts,
    "id_changes": lambda result, _: result.id_changes,
}


def add_arguments(parser: argparse.ArgumentParser, outputs: Any) -> None:
    outputs.add_argument("--review", metavar="FILE", type=Path, help="a workbook of the pairs that need a person")
    outputs.add_argument("--patients", metavar="FILE", type=Path, help="one golden record for each patient")
    outputs.add_argument("--report", metavar="FILE", type=Path, help="charts in one HTML page, with no patient values")
    outputs.add_argument("--truth", metavar="NAME", help="a column of true people, to measure the report against")
    outputs.add_argument("--save-model", metavar="FILE", type=Path, help="the model that was used, as JSON")
    outputs.add_argument(
        "--pairs", metavar="FILE", type=Path, help="every scored pair, with each field's level and bits"
    )
    outputs.add_argument("--min-score", metavar="SCORE", type=float, help="for --pairs (default: the review threshold)")
    outputs.add_argument(
        "--cluster-metrics", metavar="FILE", type=Path, help="each patient's metrics, most doubtful first"
    )
    outputs.add_argument(
        "--sample", metavar="FILE", type=Path, help="a workbook of sampled pairs, for evaluate --labels"
    )
    outputs.add_argument("--sample-size", metavar="N", type=int, default=200, help="for --sample (default: 200)")
    outputs.add_argument(
        "--conflicts", metavar="FILE", type=Path, help="the --must-link groups that look like two people"
    )
    outputs.add_argument("--id-changes", metavar="FILE", type=Path, help="the ids that merged, split or are new")
    outputs.add_argument("--estimate-quality", action="store_true", help="also print estimated precision and recall")
    outputs.add_argument(
        "--output-column",
        metavar="NAME",
        help=f"the new column (default: {_OUTPUT_COLUMN}, or {_FALLBACK_OUTPUT_COLUMN} if the input has that)",
    )
    common.add_model_argument(parser)
    common.add_threshold_argument(parser)
    parser.add_argument("--must-link", metavar="NAME", help="rows with an equal value in this column are one patient")
    parser.add_argument("--previous-ids", metavar="NAME", help="keep the earlier run's patient ids in this column")
    parser.add_argument(
        "--decisions",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a filled-in review workbook, whose decisions bind this run; repeat for more",
    )
    common.add_reading_arguments(parser)


def check_options(options: argparse.Namespace, inputs: list[Path], tables: list[Path | None]) -> None:
    """Refuse now whatever would fail only after the work is done."""
    tables = [*tables, options.review, options.sample, *(getattr(options, name) for name in _TABLE_OUTPUTS)]
    check_outputs(
        [*tables, options.report, options.save_model], [*inputs, *options.decisions, common.get_model_path(options)]
    )
    for path in filter(None, tables):
        io.check_writable(path)
    for path in filter(None, [options.review, options.sample]):
        workbook.check_replaceable(path)
    for option, required in (("min_score", "pairs"), ("conflicts", "must_link"), ("id_changes", "previous_ids")):
        if getattr(options, option) is not None and getattr(options, required) is None:
            raise Error("usage", f"--{option} needs --{required}.".replace("_", "-"))
    if options.report:
        import_optional("matplotlib", "charts")
    elif options.truth:
        raise Error("usage", "--truth is for --report. For figures, run samepatient evaluate.")


def get_run_arguments(options: argparse.Namespace, *tables: Table) -> dict[str, Any]:
    """The keyword arguments of `dedupe` and `link`."""
    if options.truth:
        for table in tables:
            find_column(wrap_table(table), options.truth)
    is_taken = any(name.casefold() == _OUTPUT_COLUMN for table in tables for name in table.names)
    default_output = _FALLBACK_OUTPUT_COLUMN if is_taken else _OUTPUT_COLUMN
    if options.previous_ids in (_OUTPUT_COLUMN, _FALLBACK_OUTPUT_COLUMN):
        default_output = options.previous_ids
    return {
        **common.get_read_arguments(options),
        "model": common.load_model(options),
        "decisions": options.decisions or None,
        "output_column": options.output_column or default_output,
        "thresholds": options.thresholds,
        "must_link": options.must_link,
        "previous_ids": options.previous_ids,
    }


def write_outputs(options: argparse.Namespace, result: Result, written: dict[str, Path], hint: str) -> Outcome:
    """Write the secondary outputs, and say what was found and where it went."""
    if options.review:
        result.write_review(options.review)
        written["review"] = options.review
    if options.sample:
        result.sample_pairs(options.sample_size, options.sample)
        written["sample"] = options.sample
    for name, get_table in _TABLE_OUTPUTS.items():
        if path := getattr(options, name):
            io.write(get_table(result, options), path)
            written[name] = path
    if options.report:
        result.write_report(options.report, options.truth)
        written["report"] = options.report
    if options.save_model:
        write_text(options.save_model, result.model.to_json())
        written["model"] = options.save_model
    contents = {
        "review": "fill in its decision column, then run again with --decisions",
        "patients": "one golden record a patient",
        "report": "charts, with no patient values",
        "model": "the model",
        "links": "the linked pairs",
        "pairs": "the scored pairs",
        "cluster_metrics": "each patient's metrics",
        "sample": "fill in its decision column, then pass it to evaluate --labels",
        "conflicts": "the groups that look like two people",
        "id_changes": "the ids that merged, split or are new",
    }
    rows = f"every row, with its patient in the column {result.output_column}"
    lines = [f"Wrote {path}: {contents.get(name, rows)}." for name, path in written.items()]
    estimate = {"quality_estimate": result.estimate_quality()} if options.estimate_quality else {}
    sections = [str(result), *map(format_quality_estimate, estimate.values())]
    text = "\n".join(["\n\n".join(sections), "", *(lines or [f"Nothing was written. {hint}"])])
    paths = {name: str(path) for name, path in written.items()}
    return Outcome(text, {**result.summary, **estimate, "output_column": result.output_column, "written": paths})
