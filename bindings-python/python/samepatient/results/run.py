"""The outcome of a `dedupe` or `link` run."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from samepatient import _native
from samepatient.errors import Error
from samepatient.io.side import End, Side, Sides
from samepatient.results import labels
from samepatient.results.display import html, text
from samepatient.results.golden import build_golden_records
from samepatient.results.match import Match
from samepatient.results.pairs import build_pair_table, get_link_columns, take_values
from samepatient.tables.column import to_indices


class LinkedRecords(NamedTuple):
    """The two tables of a link, each with its rows' patient ids."""

    left: Any
    right: Any


class Run:
    """The tables and figures of a run. `samepatient.Result` adds the methods that write reports."""

    def __init__(
        self,
        core: _native.Dedupe,
        sides: Sides,
        decided: labels.Labels,
        output_column: str,
        survivorship: dict[str, Any],
        option_columns: dict[str, str],
    ) -> None:
        self._core = core
        self._sides = sides
        self._decided = decided
        self._survivorship = survivorship
        self._option_columns = option_columns
        self.output_column = output_column

    @cached_property
    def records(self) -> Any:
        """The input, in its order and with its index, plus a patient id. Only ``previous_ids`` makes ids last.

        For a link, the two tables as ``records.left`` and ``records.right``. For several sources, a dict.
        """
        tables, start = [], 0
        for side in self._sides:
            ids = self._core.patient_ids(start, start + side.table.row_count)
            tables.append(side.table.with_column(self.output_column, ids))
            start += side.table.row_count
        if self._sides.names is not None:
            return dict(zip(self._sides.names, tables, strict=True))
        return LinkedRecords(*tables) if self._sides.is_link else tables[0]

    @cached_property
    def links(self) -> Any:
        """Enough linked pairs to span each patient: left, right, weight, score, grade and method.

        ``left`` and ``right`` are values of the id column, else row labels. With a source column, ``left_source`` and
        ``right_source`` complete them.
        """
        return self._build_pairs(self._core.links(), with_reason=False)

    @cached_property
    def review(self) -> Any:
        """One pair of rows for each pair of patients in doubt, best first: the columns of `links`, and the reason."""
        return self._build_pairs(self._core.review(), with_reason=True)

    @cached_property
    def must_link_conflicts(self) -> Any:
        """One pair of rows for each ``must_link`` group that looks like two people, with the reason."""
        pairs = self._core.must_link_conflicts()
        columns = {**get_link_columns(pairs, with_reason=True), self.output_column: self._get_ids(pairs.left)}
        return build_pair_table(self._sides, pairs.left, pairs.right, columns)

    @cached_property
    def id_changes(self) -> Any:
        """With ``previous_ids``, the ids that merged, split or are new: change, previous_id, patient_id and rows."""
        return self._sides[0].table.build(self._core.get_id_changes())

    @cached_property
    def patients(self) -> Any:
        """One golden record for each patient: its id, its number of records, and each field's surviving value.

        For each value, the column ``<name>_from`` names the record that it came from: its id, or ``source:id``.
        """
        return build_golden_records(self._core, self._sides, self._survivorship, self.output_column)

    @cached_property
    def model(self) -> _native.Model:
        """The model that was used."""
        return self._core.model()

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The run's figures as plain data: counts, data quality, blocking passes and a histogram of weights."""
        summary = self._core.summary()
        names: Sequence[str | None] = self._sides.names or (["left", "right"] if self._sides.is_link else (None,))
        return {
            **summary,
            "id_changes": self._core.count_id_changes(),
            "is_link": self._sides.is_link,
            "decisions": len(self._decided.pairs),
            "model": self.model.fingerprint,
            "tables": [
                {"name": name, **self._describe_table(side)} for name, side in zip(names, self._sides, strict=True)
            ],
        }

    def explain(self, left: Any, right: Any) -> Match:
        """The evidence for any two records, named as in `links`, or as ``(source, id)`` where ids repeat."""
        return Match.from_dict(self._core.explain(self._find_row(left, "left"), self._find_row(right, "right")))

    def get_pairs(self, min_score: float | None = None) -> Any:
        """Every scored pair at or above `min_score`, best first. By default, those graded ``possible`` or higher.

        The columns are those of `links`, ``linked`` (whether the two rows are in one patient), and each field's
        ``<field>_level`` and ``<field>_bits``. A pair's bits sum to its weight.
        """
        pairs, evidence = self._core.get_pairs(min_score)
        columns = {**get_link_columns(pairs, with_reason=False), **evidence}
        return build_pair_table(self._sides, pairs.left, pairs.right, columns)

    def get_cluster_metrics(self) -> Any:
        """Each patient's size, density, weakest link, bridges and distinct values, the most doubtful first."""
        rows, metrics = self._core.get_cluster_metrics()
        return self._sides[0].table.build({self.output_column: self._get_ids(rows), **metrics})

    def estimate_quality(self) -> dict[str, Any]:
        """Estimate ``precision`` and ``recall`` over pairs of rows, without labels.

        ``precision_interval`` and ``recall_interval`` are their bounds, and ``limitations`` says what they cannot see.
        """
        return self._core.estimate_quality()

    def __repr__(self) -> str:
        return text.format_summary(self.summary)

    def _repr_html_(self) -> str:
        return html.format_summary(self.summary)

    def _describe_table(self, side: Side) -> dict[str, Any]:
        names = side.table.names
        roles = [(index, role) for index, role in side.columns.roles if index < len(names)]
        roles += [(names.index(name), option) for option, name in self._option_columns.items() if name in names]
        read = {index for index, _ in roles}
        unread = [index for index in range(len(names)) if index not in read]
        step = max(side.table.row_count // _native.COLUMN_SAMPLE_ROWS, 1)
        rows = to_indices(range(0, side.table.row_count, step))
        samples = [(names[index], _count_filled(take_values(side.table, index, rows))) for index in unread]
        shown = _native.redact_column_names(samples, len(rows))
        return {
            "rows": side.table.row_count,
            "columns": [{"column": names[index], "field": role} for index, role in roles],
            "unread": [name or f"(column {index + 1})" for index, name in zip(unread, shown, strict=True)],
            "date_orders": _native.get_date_orders(side.columns),
            "left_out": list(side.table.notes),
        }

    def _get_ids(self, rows: memoryview) -> _native.Text:
        return self._core.patient_ids(0, self._sides.starts[-1]).take(rows)

    def _find_row(self, record: Any, end: End) -> int:
        rows = self._sides.find_rows(self._sides.parse_key(record, end), end)
        if not rows:
            raise Error("not_found", "No row has that id or, in a table without ids, that label.")
        if len(rows) > 1:
            raise Error("duplicate_id", "Several rows have that id or label. Name the record as (source, id).")
        return rows[0]

    def _build_pairs(self, pairs: _native.Links, with_reason: bool) -> Any:
        return build_pair_table(self._sides, pairs.left, pairs.right, get_link_columns(pairs, with_reason=with_reason))


def _count_filled(values: list[Any]) -> int:
    return sum(bool(cell and cell.strip()) for cell in _native.Text(values).tolist())
