"""Arguments that several commands share."""

import argparse
from pathlib import Path
from typing import Any, get_args

from samepatient import io
from samepatient._native import Model
from samepatient.io.options import DateEpoch, NameOrder, build_read_options, get_named_columns
from samepatient.io.source import name_file_in_errors, read_text
from samepatient.tables.table import Table

FORMATS = "CSV, TSV, Excel, Parquet, JSON Lines or FHIR"
NAME_ORDERS = get_args(NameOrder)
DATE_EPOCHS = get_args(DateEpoch)
PRESETS = ("basic", "tiered", "graded")


def add_reading_arguments(parser: argparse.ArgumentParser, with_extra: bool = True) -> None:
    group = parser.add_argument_group("reading the input")
    add_column_argument(group, "--column", "read column NAME as FIELD; repeat for more; FIELD= leaves a field unread")
    parser.set_defaults(extra=[])
    if with_extra:
        group.add_argument("--extra", metavar="NAME", action="append", default=[], help="also match on this column")
    group.add_argument("--date-order", choices=("mdy", "dmy"), help="how to read 03/11/1984 (default: from the data)")
    group.add_argument("--name-order", choices=NAME_ORDERS, help="the order of a full name (default: from the data)")
    group.add_argument("--date-epoch", choices=DATE_EPOCHS, help="the epoch of birth dates that are day numbers")
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet, if several hold patients")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, if it is not Unicode, such as cp1252")


def add_column_argument(group: Any, flag: str, description: str) -> None:
    group.add_argument(
        flag, metavar="FIELD=NAME", type=_parse_assignment, action="append", default=[], help=description
    )


def build_column_map(assignments: list[tuple[str, str]]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for field, name in assignments:
        columns.setdefault(field, []).extend([name] if name else [])
    return columns


def get_read_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """The keyword arguments that say how to read records."""
    given = {name: value for name in ("date_order", "name_order", "date_epoch") if (value := getattr(options, name))}
    return {"columns": build_column_map(options.column), "extra": options.extra, **given}


def read_input(path: Path, options: argparse.Namespace) -> Table:
    expect = get_named_columns(build_read_options(**get_read_arguments(options)))
    return io.read(path, sheet=options.sheet, encoding=options.encoding, expect=expect)


def add_model_argument(parser: argparse.ArgumentParser, default: str = "learn one from the input") -> None:
    description = f"a model file, or default, {', '.join(PRESETS)} (default: {default})"
    parser.add_argument("--model", metavar="MODEL", help=description)


def add_threshold_argument(parser: argparse.ArgumentParser) -> None:
    description = "the minimum scores for a link and for review, in place of the model's"
    parser.add_argument("--thresholds", metavar="link=SCORE,review=SCORE", type=_parse_thresholds, help=description)


def get_model_path(options: argparse.Namespace) -> Path | None:
    """The file that ``--model`` names, unless it names a built-in model."""
    return None if options.model in (None, "default", *PRESETS) else Path(options.model)


def load_model(options: argparse.Namespace) -> Model | None:
    path = get_model_path(options)
    if path is not None:
        with name_file_in_errors(path, "read"):
            return Model.from_json(read_text(path).decode())
    if options.model is None:
        return None
    return Model.default() if options.model == "default" else Model.preset(options.model)


def _parse_assignment(text: str) -> tuple[str, str]:
    field, equals, name = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as FIELD=NAME, such as given=PT_FN")
    return field.strip(), name


def _parse_thresholds(text: str) -> dict[str, Any]:
    """Named values, or bare ones in the order link, review."""
    items = [item.rpartition("=") for item in text.split(",")]
    try:
        names = [name.strip() or ("link", "review")[index] for index, (name, _, _) in enumerate(items)]
        return {name: value if name == "unit" else float(value) for name, (*_, value) in zip(names, items, strict=True)}
    except (ValueError, IndexError):
        raise argparse.ArgumentTypeError("write it as link=0.99,review=0.5") from None
