"""Measuring a result against the truth."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from samepatient import _native
from samepatient._native import Model
from samepatient.errors import Error
from samepatient.io import FilePath
from samepatient.io.options import find_column
from samepatient.io.output import check_outputs, write_text
from samepatient.io.side import Side, Sides
from samepatient.results import labels
from samepatient.results.display import figures as display
from samepatient.results.run import Run
from samepatient.tables.column import to_indices


class Accuracy(NamedTuple):
    """Precision and recall over pairs of rows."""

    precision: float
    recall: float
    f1: float
    true_links: int
    false_links: int
    missed: int


class Evaluation:
    """How well a run did. It holds no patient's value.

    Attributes:
        links: The pairs inside patients. `precision`, `recall` and `f1` are theirs.
        precision_interval: For a filled-in sample, the 95% interval of `precision`. Otherwise `None`.
        recall_interval: The same for `recall`.
        with_review: Those, and the pairs between two patients who wait for review.
        after_review: The patients once a reviewer who is always right has worked the whole list.
        reviews: The length of the review list.
        blocking_recall: The share of true pairs that some blocking pass found.
        passes: The true pairs that each pass was the first to find.
        rules: For each deterministic rule, the pairs that it decided and how many were wrong.
        curve: Precision and recall of scored pairs at each threshold, in bits and as a score.
        model: The fingerprint of the model that was used.
        chosen_model: That model with the thresholds for ``target_precision`` or ``review_budget``, if either was given.
        shortfalls: Each minimum that was missed, in plain words.
    """

    def __init__(self, figures: dict[str, Any], model: Model, inputs: list[Path]) -> None:
        self._figures, self._inputs = figures, inputs
        self.links = Accuracy(**figures["links"])
        self.with_review = Accuracy(**figures["with_review"])
        self.after_review = Accuracy(**figures["after_review"])
        self.precision, self.recall, self.f1 = self.links[:3]
        self.precision_interval: tuple[float, float] | None = figures["precision_interval"]
        self.recall_interval: tuple[float, float] | None = figures["recall_interval"]
        self.reviews: int = figures["reviews"]
        self.reviews_per_100_rows: float = figures["reviews_per_100_rows"]
        self.blocking_recall: float = figures["blocking_recall"]
        self.passes: list[dict[str, Any]] = figures["passes"]
        self.rules: list[dict[str, Any]] = figures["rules"]
        self.curve: list[dict[str, float]] = figures["curve"]
        self.model: str = figures["model"]
        self.shortfalls: list[str] = figures["shortfalls"]
        chosen = figures["chosen_thresholds"]
        self.chosen_model: Model | None = _native.apply_thresholds(model, chosen) if chosen else None

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data."""
        return dict(self._figures)

    def save(self, path: FilePath) -> None:
        """Write the figures, with the model's fingerprint, as JSON."""
        check_outputs([Path(path)], self._inputs)
        write_text(Path(path), json.dumps(self._figures, indent=2) + "\n")

    def __repr__(self) -> str:
        return display.format_evaluation(self._figures)


def evaluate(
    result: Run,
    truth: Any,
    *,
    target_precision: float | None = None,
    review_budget: int | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    min_f1: float | None = None,
) -> Evaluation:
    """Measure a result against the truth. Rows without a person, and unlabelled pairs, are left out.

    Args:
        result: What `dedupe` or `link` gave. For a link, only pairs across the two tables count.
        truth: The name of the column that holds each row's person; those values themselves, in row order; a mapping
            from id to person; or labelled pairs, in any form that `dedupe` takes as ``decisions``. A filled-in
            `Result.sample_pairs` gives weighted estimates for the whole table.
        target_precision: Choose the threshold for a link so that pairs reach this precision.
        review_budget: Choose the threshold for review so that at most this many pairs wait.
        min_precision: A minimum. One that is missed is listed in ``shortfalls``.
        min_recall: The same for recall.
        min_f1: The same for F1.
    """
    if not isinstance(result, Run):
        raise Error("invalid_input", "evaluate takes the result of dedupe or link, and then the truth.", "result")
    goals = {
        "target_precision": target_precision,
        "review_budget": review_budget,
        "min_precision": min_precision,
        "min_recall": min_recall,
        "min_f1": min_f1,
    }
    sides = result._sides
    people = _get_people(truth, sides)
    decided = labels.load_labels(truth if people is None else None, sides)
    strata = [stratum for stratum in decided.strata if stratum]
    if 0 < len(strata) < len(decided.pairs):
        message = "The truth mixes a sample with other labelled pairs, which would bias it. Pass the sample alone."
        raise Error("invalid_input", message, "truth")
    figures = _native.evaluate(result._core, people, decided.pairs, strata, goals)
    return Evaluation(figures, result.model, [*sides.origins, *decided.origins])


def _get_people(truth: Any, sides: Sides) -> _native.Text | None:
    """Each row's person, or `None` if the truth is labelled pairs."""
    rows = sides.starts[-1]
    if isinstance(truth, str) and (truth in sides[0].table.names or not Path(truth).suffix):
        columns = [side.table.get_text(find_column(side.table, truth)) for side in sides]
        return (
            columns[0] if len(columns) == 1 else _native.Text([cell for column in columns for cell in column.tolist()])
        )
    if isinstance(truth, str | os.PathLike) or hasattr(truth, "columns") or hasattr(truth, "names"):
        return None
    if isinstance(truth, Mapping):
        by_id = dict(zip(_native.Text(list(truth)).tolist(), truth.values(), strict=True))
        return _native.Text([by_id.get(key.id) for key in sides.get_keys(to_indices(range(rows)))])
    values = _to_values(truth, sides[0])
    if values and isinstance(values[0], tuple | list | Mapping | os.PathLike):
        return None
    if len(values) != rows:
        raise Error("invalid_input", f"The truth has {len(values):,} values for {rows:,} rows.", "truth")
    return _native.Text(values)


def _to_values(truth: Any, side: Side) -> list[Any]:
    try:
        values = truth.to_pylist() if hasattr(truth, "to_pylist") else list(truth)
    except TypeError:
        message = "The truth is a column's name, each row's person, or labelled pairs."
        raise Error("invalid_input", message, "truth") from None
    # A pandas column of a frame that has since been sorted follows its index, as it would in pandas.
    if hasattr(truth, "iloc") and truth.index.is_unique:
        by_label = dict(zip(_native.Text(list(truth.index)).tolist(), values, strict=True))
        own = side.table.get_label_text().tolist()
        if hasattr(getattr(side.table, "frame", None), "iloc") and by_label.keys() == set(own):
            return [by_label[label] for label in own]
    return values
