"""The ratios that bench/run.py derives from its parts' figures, each beside its target."""

from collections.abc import Iterator
from typing import NamedTuple

from timing import Figures

LIMIT_ROWS = 100_000


class Reference(NamedTuple):
    """One figure in the output of a part."""

    part: str
    measure: str | None
    key: str = "seconds"

    def find_value(self, lines: list[Figures]) -> float | None:
        matching = (line for line in lines if (line["part"], line.get("measure")) == (self.part, self.measure))
        return next((line[self.key] for line in matching if self.key in line), None)


class Ratio(NamedTuple):
    """`numerator` alone if its part has divided it already. The target holds at `LIMIT_ROWS`."""

    numerator: Reference
    denominator: Reference | None = None
    target: Figures | None = None


SPLINK = Reference("splink", None)
RATIOS = {
    "second load / dedupe": Ratio(Reference("loads", "second load", "times_dedupe"), target={"max": 5}),
    "write xlsx / dedupe": Ratio(Reference("files", "write xlsx", "times_dedupe"), target={"max": 6}),
    "write and read jsonl / dedupe": Ratio(
        Reference("files", "write and read jsonl", "times_dedupe"), target={"max": 1.5}
    ),
    "1,000 explain calls / dedupe": Ratio(Reference("pandas-features", "explain", "times_dedupe"), target={"max": 0.4}),
    "Node's first dedupe / Python's dedupe": Ratio(
        Reference("node", "dedupe, first call"), Reference("pandas", "dedupe"), {"max": 3}
    ),
    "undo / accept_certain": Ratio(Reference("loads", "undo against accept", "times_accept"), target={"max": 2}),
    "undo a record, larger patient / smaller": Ratio(Reference("loads", "undo by patient size", "growth")),
    "MiniSearch p99 / Roster.check p99": Ratio(
        Reference("node-roster", "against MiniSearch", "p99_times_faster"), target={"min": 25}
    ),
    "right person first, whole form": Ratio(
        Reference("node-roster", "against MiniSearch", "whole_form_first"), target={"min": 0.996}
    ),
    # Splink runs once, so the first call is its like.
    **{
        f"Splink / {part} {measure}": Ratio(SPLINK, Reference(part, measure))
        for part in ("pandas", "polars")
        for measure in ("dedupe", "dedupe, first call")
    },
}
SCALED_FIGURES = [
    Reference(part, measure, key)
    for part in ("pandas", "polars")
    for measure, key in (("dedupe", "seconds"), ("memory", "added_mb"))
]


def compute_ratios(lines: list[Figures], row_count: int) -> Iterator[Figures]:
    """Every ratio whose parts are among `lines`, which are those of one input."""
    for name, ratio in RATIOS.items():
        numerator = ratio.numerator.find_value(lines)
        denominator = ratio.denominator.find_value(lines) if ratio.denominator else 1
        if numerator is None or not denominator:
            continue
        value, target = numerator / denominator, ratio.target if row_count == LIMIT_ROWS else None
        outcome = {**target, "is_met": target.get("min", 0) <= value <= target.get("max", value)} if target else {}
        yield {"ratio": name, "value": round(value, 4), **outcome}


def compute_scaling(smaller: list[Figures], larger: list[Figures]) -> Iterator[Figures]:
    """How `dedupe`'s time and added memory grow from one size to the next."""
    for figure in SCALED_FIGURES:
        if (before := figure.find_value(smaller)) and (after := figure.find_value(larger)):
            name = f"{figure.part} {figure.key} / those at {smaller[0]['size']} rows"
            yield {"ratio": name, "value": round(after / before, 2)}
