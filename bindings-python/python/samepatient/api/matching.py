"""The calls that take whole tables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias, cast

from samepatient import _native
from samepatient._native import Model
from samepatient.api.result import Result
from samepatient.errors import Error
from samepatient.io.options import (
    ColumnMap,
    DateEpoch,
    DateOrder,
    NameOrder,
    build_read_options,
    open_table,
    validate_model,
)
from samepatient.io.side import Side, Sides
from samepatient.progress import Progress, report_progress
from samepatient.results.labels import load_labels

ThresholdOptions: TypeAlias = Mapping[str, Any] | tuple[float, float]
"""``{"link": ..., "review": ...}``, or those two scores in that order."""


def dedupe(
    frame: Any,
    *,
    columns: ColumnMap | Mapping[str, ColumnMap] | None = None,
    extra: Sequence[str] | None = None,
    model: Model | None = None,
    thresholds: ThresholdOptions | None = None,
    decisions: Any = None,
    must_link: str | None = None,
    previous_ids: str | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
    survivorship: Mapping[str, Any] | None = None,
    output_column: str = "patient_id",
    progress: Progress = None,
) -> Result:
    """Find the rows of a table that are the same patient.

    Args:
        frame: A pandas, polars or pyarrow table, a list of dicts, or a file's path. It is not modified, and the
            result's tables are of its kind. Or several of them, as a mapping from source name to table.
        columns: For a field whose column has no usual name, that column, as in ``{"given": "PT_FN"}``. With
            several tables it applies to those that have the column, or maps source names to such mappings.
        extra: Other columns to use as evidence, such as a birth place.
        model: A model to use as it is. By default one is learned from the table.
        thresholds: The minimum scores for a link and for review, as in ``{"link": 0.99, "review": 0.5}``.
        decisions: Decisions that bind the result: a filled-in review workbook's path, several paths, a table with the
            columns ``left``, ``right`` and ``decision``, or ``(left, right, same)`` tuples.
        must_link: A column such as a member id. Rows with an equal value are one patient.
        previous_ids: The column of an earlier run's patient ids, which are kept wherever the patient persists.
        date_order: How to read 03/11/1984. By default each source's unambiguous dates decide.
        name_order: The order of the names in a full name. By default it is learned for each source.
        date_epoch: The epoch of birth dates that are day numbers.
        survivorship: How golden values are chosen, such as ``{"fields": {"given": "longest"}}``.
        output_column: The name of the new column. It may be that of an existing column only for `previous_ids`.
        progress: Whether to show a bar, or a function of the stage and the fraction done. By default long work shows
            a bar in a terminal or notebook.
    """
    job = _Job(validate_model(model), thresholds, decisions, must_link, previous_ids, survivorship, output_column)
    if not isinstance(frame, Mapping):
        options = build_read_options(cast(ColumnMap, columns), extra, date_order, name_order, date_epoch)
        return job.run(Sides([job.open_side(frame, options)]), progress)
    if not frame or not all(map(_is_named_table, frame, frame.values())):
        # The mapping may be one record, so neither its keys nor its values are quoted.
        message = "A mapping must map each source name to a table or to the path of an existing file."
        raise Error("invalid_input", message, "frame")
    inputs, options_by_name = {}, {}
    for name, table in frame.items():
        with _name_table_in_errors(name):
            options_by_name[name] = build_read_options(
                _get_columns(columns, name, frame), extra, date_order, name_order, date_epoch
            )
            inputs[name] = open_table(table, options_by_name[name])
    all_names = {column for table in inputs.values() for column in table.names}
    sides = []
    for name, table in inputs.items():
        with _name_table_in_errors(name):
            options = _drop_columns(options_by_name[name], all_names.difference(table.names))
            sides.append(job.open_side(table, options, name.strip()))
    return job.run(Sides(sides, names=list(frame)), progress)


def link(
    left: Any,
    right: Any,
    *,
    one_to_one: bool = False,
    columns: ColumnMap | None = None,
    right_columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    model: Model | None = None,
    thresholds: ThresholdOptions | None = None,
    decisions: Any = None,
    must_link: str | None = None,
    previous_ids: str | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
    right_date_order: DateOrder | None = None,
    right_name_order: NameOrder | None = None,
    right_date_epoch: DateEpoch | None = None,
    survivorship: Mapping[str, Any] | None = None,
    output_column: str = "patient_id",
    progress: Progress = None,
) -> Result:
    """Find the patients that two tables share. The other arguments are those of `dedupe`.

    Args:
        left: A table or a file's path. The result's pairs are of its kind.
        right: Another. Its columns may be named differently.
        one_to_one: Give a patient at most one row from each table.
        right_columns: For the right table, in place of `columns`.
        right_date_order: For the right table, in place of `date_order`.
        right_name_order: For the right table, in place of `name_order`.
        right_date_epoch: For the right table, in place of `date_epoch`.
    """
    job = _Job(validate_model(model), thresholds, decisions, must_link, previous_ids, survivorship, output_column)
    left_options = build_read_options(columns, extra, date_order, name_order, date_epoch)
    right_options = build_read_options(
        columns if right_columns is None else right_columns,
        extra,
        right_date_order or date_order,
        right_name_order or name_order,
        right_date_epoch or date_epoch,
    )
    sides = []
    for name, frame, options in (("left", left, left_options), ("right", right, right_options)):
        with _name_table_in_errors(name):
            sides.append(job.open_side(frame, options))
    return job.run(Sides(sides, is_link=True), progress, one_to_one)


def train(
    frame: Any,
    labels: Any = None,
    *,
    labels_only: bool = False,
    pins: Sequence[Mapping[str, Any]] = (),
    model: Model | None = None,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
    progress: Progress = None,
) -> Model:
    """Learn a model from a table. Its ``training`` says what was learned and what stayed at the default.

    Args:
        frame: A table or a file's path, read as by `dedupe`.
        labels: Pairs whose truth is known, in any form that `dedupe` takes as ``decisions``.
        labels_only: Learn from the labels alone, not also from the unlabelled pairs.
        pins: Rates to keep, such as ``[{"field": "ssn", "m": 0.95}]``. ``level`` names a level other than the first.
        model: The model to start from, in place of the default.
    """
    side = Side(frame, build_read_options(columns, extra, date_order, name_order, date_epoch), validate_model(model))
    pairs = load_labels(labels, Sides([side])).pairs
    with report_progress(progress) as on_progress:
        return _native.train(side.columns, model, pairs, labels_only, pins, on_progress)


def parse_thresholds(thresholds: ThresholdOptions | None) -> dict[str, Any]:
    """The thresholds in the shape that the core reads."""
    if isinstance(thresholds, tuple | list) and len(thresholds) == 2:
        return {"link": thresholds[0], "review": thresholds[1]}
    if thresholds is None or isinstance(thresholds, Mapping):
        return dict(thresholds or {})
    raise Error("invalid_input", 'thresholds must be a mapping such as {"link": 0.99, "review": 0.5}.', "thresholds")


class _Job(NamedTuple):
    """The arguments that `dedupe` and `link` share."""

    model: Model | None
    thresholds: ThresholdOptions | None
    decisions: Any
    must_link: str | None
    previous_ids: str | None
    survivorship: Mapping[str, Any] | None
    output_column: str

    def open_side(self, frame: Any, options: Mapping[str, Any], source: str | None = None) -> Side:
        return Side(frame, options, self.model, source=source, must_link=self.must_link, previous_ids=self.previous_ids)

    def run(self, sides: Sides, progress: Progress, one_to_one: bool = False) -> Result:
        output = self.output_column
        if not isinstance(output, str) or output in ("", "records"):
            raise Error("invalid_input", 'output_column must be a name, and not "records".', "output_column")
        if output != self.previous_ids and any(output in side.table.names for side in sides):
            message = (
                f'The table already has a column {output!r}. Name the new one, as in output_column="samepatient_id", '
                f"or keep an earlier run's ids with previous_ids={output!r}."
            )
            raise Error("invalid_input", message, "output_column")
        survivorship = dict(self.survivorship or {})
        _native.check_policy(survivorship)
        decided = load_labels(self.decisions, sides)
        named = {"must_link": self.must_link, "previous_ids": self.previous_ids}
        options = {
            "is_link": sides.is_link,
            "one_to_one": one_to_one,
            "decisions": decided.pairs,
            "thresholds": parse_thresholds(self.thresholds),
            **{option: None if name is None else sides.get_column(name) for option, name in named.items()},
        }
        with report_progress(progress) as on_progress:
            core = _native.dedupe([side.columns for side in sides], self.model, options, on_progress)
        option_columns = {option: name for option, name in named.items() if name is not None}
        return Result(core, sides, decided, output, survivorship, option_columns)


@contextmanager
def _name_table_in_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(error.kind, f"In the {name} table: {error.message}", error.field, error.row) from None


def _is_named_table(name: Any, table: Any) -> bool:
    if not isinstance(name, str) or not name.strip() or isinstance(table, Mapping):
        return False
    # Unlike Path.exists, this never raises with the value in its message.
    return not isinstance(table, str) or os.path.exists(os.path.expanduser(table))  # noqa: PTH110, PTH111


def _get_columns(columns: Any, name: str, tables: Mapping[str, Any]) -> Any:
    """One table's column map, from a map that is shared or keyed by source."""
    if not isinstance(columns, Mapping) or not any(isinstance(value, Mapping) for value in columns.values()):
        return columns
    if unknown := [key for key in columns if key not in tables]:
        raise Error("invalid_input", f"columns names the source {unknown[0]!r}, which is not a table.", "columns")
    return columns.get(name)


def _drop_columns(options: Mapping[str, Any], absent: set[str]) -> dict[str, Any]:
    """The options without the columns that only other tables have."""
    columns = {
        field: [name for name in names if name not in absent]
        for field, names in options["columns"].items()
        if not names or not absent.issuperset(names)
    }
    return {**options, "columns": columns, "extra": [name for name in options["extra"] if name not in absent]}
