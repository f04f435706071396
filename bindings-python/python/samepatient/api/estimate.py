"""u-probabilities: how often two different people agree on a field by chance."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any, NamedTuple

from samepatient import _native
from samepatient._native import Model
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateEpoch, DateOrder, NameOrder, build_read_options, validate_model
from samepatient.io.side import Side
from samepatient.results.display import figures as display


class UProbability(NamedTuple):
    """The chance that two people agree. `unbiased` is the headline."""

    simple: float
    unbiased: float
    lower_bound: float
    coverage: float
    total: float
    distinct: int


class Figure(NamedTuple):
    """One field's u in a population. `kind` is frequency, derived, proxy, floor or closed_form."""

    field: str
    u: float
    kind: str
    source: str
    lower_bound: float | None
    coverage: float | None
    conservative_u: float | None = None


class Collision(NamedTuple):
    """How often two strangers agree on all of a rule's fields: by empirical u, and by the CMS draft's conservative u.

    `meets_bar` is whether both products are at most 2e-12.
    """

    probability: float
    conservative_probability: float
    meets_bar: bool


@dataclass(frozen=True)
class FieldEstimate:
    """One field's u in a table, next to the model's m. Without a `proposed_u`, `note` says why."""

    field: str
    values: int
    u: float | None
    fuzzy_u: float | None
    m: float | None
    model_u: float | None
    proposed_u: float | None
    note: str | None


@dataclass(frozen=True, repr=False)
class Estimate:
    """What a table says about chance agreement. `model` has the proposals in place. It holds no patient's value."""

    rows: int
    fields: dict[str, FieldEstimate]
    rules: dict[str, Collision]
    model: Model

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain data."""
        rules = [{"name": name, "collision": collision._asdict()} for name, collision in self.rules.items()]
        return {"rows": self.rows, "fields": [asdict(field) for field in self.fields.values()], "rules": rules}

    def __repr__(self) -> str:
        return display.format_estimate(self.to_dict())


def u_probability(
    counts: Mapping[Any, float], fuzzy: bool = False, *, min_length: int = 5, population: float | None = None
) -> UProbability:
    """Work out u from how many people have each value.

    Args:
        counts: Each value, as written, with its count. A pandas ``value_counts()`` will do.
        fuzzy: Values one insertion, deletion, replacement or swap of neighbours apart also agree.
        min_length: The fewest characters that both such values must have.
        population: For a truncated list, the whole population. It gives ``lower_bound`` and ``coverage``.
    """
    options = {"fuzzy": fuzzy, "min_length": min_length, "population": population}
    return UProbability(**_native.u_probability(*_split_counts(counts), options))


def national_figures() -> dict[str, Figure]:
    """Each field's u in the United States, with its source and kind."""
    return _index_by_field(_native.population_figures(None))


def population_figures(tables: Iterable[Mapping[str, Any]]) -> dict[str, Figure]:
    """Every figure that follows from a population's own tables.

    Args:
        tables: Each has ``counts``, its ``source``, and what it is ``of``: family, given, age, sex, postal_code, city,
            state, household_size, phone_type or issued_ids. A truncated list also has the ``population``.
    """
    plain = []
    for table in tables:
        values, counts = _split_counts(table.get("counts"))
        plain.append({**table, "counts": [pair for pair in zip(values.tolist(), counts, strict=True) if pair[0]]})
    return _index_by_field(_native.population_figures(plain))


def collision_probability(
    fields: Sequence[str] | Sequence[float] | Mapping[str, float], figures: Mapping[str, Figure] | None = None
) -> Collision:
    """How often two strangers agree on all of a rule's fields.

    Args:
        fields: The fields' names, their own u, or a mapping from name to u.
        figures: Where to look the names up, in place of `national_figures`.
    """
    terms = list(fields.values() if isinstance(fields, Mapping) else [fields] if isinstance(fields, str) else fields)
    numbers = [float(term) for term in terms if isinstance(term, Real)]
    if len(numbers) == len(terms):
        names = map(str, fields) if isinstance(fields, Mapping) else [""] * len(numbers)
        return Collision(**_native.collision_of(list(zip(names, numbers, strict=True))))
    known = [figure._asdict() for figure in (figures or national_figures()).values()]
    return Collision(**_native.collision_probability([str(term) for term in terms], known))


def estimate(
    frame: Any,
    *,
    model: Model | None = None,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> Estimate:
    """Estimate u for every field with 100 or more values.

    Args:
        frame: A table or a file's path, read as by `dedupe`. Duplicates in it make u err high.
        model: The model whose m each u is set beside, in place of the default.
    """
    side = Side(frame, build_read_options(columns, extra, date_order, name_order, date_epoch), validate_model(model))
    found, proposed = _native.estimate(side.columns, model)
    fields = {field["field"]: FieldEstimate(**field) for field in found["fields"]}
    rules = {rule["name"]: Collision(**rule["collision"]) for rule in found["rules"]}
    return Estimate(found["rows"], fields, rules, proposed)


def _split_counts(counts: Any) -> tuple[_native.Text, list[float]]:
    try:
        items = list(counts.items())
        numbers = [float(count) for _, count in items]
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise Error("invalid_input", "counts must map each value to a number of people.", "counts") from None
    return _native.Text([value for value, _ in items]), numbers


def _index_by_field(figures: list[dict[str, Any]]) -> dict[str, Figure]:
    return {figure["field"]: Figure(**figure) for figure in figures}
