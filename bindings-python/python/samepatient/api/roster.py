"""The roster: an in-memory index that is searched for duplicates of a new registration."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from samepatient import _native
from samepatient._native import Model
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateEpoch, DateOrder, NameOrder, build_read_options
from samepatient.io.side import Side
from samepatient.results.match import Match


class RosterMatch(Match):
    """One person who resembles a query, through the record of theirs that fits best."""

    __slots__ = ()

    @property
    def id(self) -> str:
        """The record's id as text, or its position if it has none."""
        return str(self.to_dict()["id"])

    @property
    def source(self) -> str | None:
        """The record's source."""
        source: str | None = self.to_dict()["source"]
        return source

    @property
    def patient_id(self) -> str | None:
        """The record's ``patient_id``."""
        patient_id: str | None = self.to_dict()["patient_id"]
        return patient_id

    @property
    def others(self) -> list[tuple[str | None, str]]:
        """The ``(source, id)`` of the person's other records that resemble the query."""
        return [(key["source"], key["id"]) for key in self.to_dict()["others"]]

    @property
    def shown(self) -> dict[str, str | None]:
        """What to show a clerk: name, birth_date, sex, address, and a masked phone and mrn."""
        return dict(self.to_dict()["shown"])

    @property
    def caution(self) -> bool:
        """Whether the patient may be a relative or another person, so that choosing them needs confirmation."""
        return bool(self.to_dict()["caution"])


@dataclass(frozen=True)
class Check:
    """The people who resemble a query.

    Attributes:
        status: ``matches``; ``none`` if the patient is ruled out; or ``too_little`` if the input does not allow that.
        matches: One for each person, best first. Relatives are included, with ``caution`` set.
        more: Whether the limit left anyone out.
    """

    status: Literal["too_little", "none", "matches"]
    matches: list[RosterMatch]
    more: bool

    @classmethod
    def from_dict(cls, check: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        return cls(check["status"], [RosterMatch.from_dict(match) for match in check["matches"]], check["more"])

    def to_dict(self) -> dict[str, Any]:
        """Plain data, in the shape that the JavaScript package gives."""
        return {"status": self.status, "matches": [match.to_dict() for match in self.matches], "more": self.more}


class Roster:
    """Records to check new arrivals against. Several threads may use one.

    Args:
        records: A table, a list of dicts or a path. A ``patient_id`` column says which records are one person.
        model: The untrained default if not given.
        columns: For a field, the column that holds it, where the name does not say.
        date_order: How to read dates such as 03/04/1980. Without it, a query's is compared under both readings.
        name_order: Which name comes first in a full name without a comma.
        date_epoch: The day that numeric birth dates count from.
    """

    def __init__(
        self,
        records: Any = None,
        model: Model | None = None,
        *,
        columns: ColumnMap | None = None,
        date_order: DateOrder | None = None,
        name_order: NameOrder | None = None,
        date_epoch: DateEpoch | None = None,
    ) -> None:
        self._options = build_read_options(columns, None, date_order, name_order, date_epoch)
        side = Side([] if records is None else records, self._options, model)
        self._engine = _native.RosterEngine(side.columns, _get_patient_ids(side), model, self._options)

    @classmethod
    def from_bytes(cls, snapshot: bytes, columns: ColumnMap | None = None) -> Self:
        """Read what `to_bytes`, or ``save`` in JavaScript, wrote. It holds its own model and date order."""
        if not isinstance(snapshot, bytes | bytearray | memoryview):
            raise Error("invalid_input", "A snapshot is bytes. For a file, pass Path(name).read_bytes().")
        roster = cls.__new__(cls)
        roster._options = build_read_options(columns)
        roster._engine = _native.RosterEngine.load(bytes(snapshot), roster._options)
        return roster

    def to_bytes(self, *, identifiers: bool = False) -> bytes:
        """A snapshot, which holds patients' values. SSNs and other identifiers are left out unless asked for."""
        return self._engine.save(identifiers)

    @property
    def model(self) -> Model:
        """The model that scores checks."""
        return self._engine.model()

    def check(
        self,
        record: Any,
        *,
        limit: int = 5,
        exclude: Any = None,
        date_order: DateOrder | None = None,
        name_order: NameOrder | None = None,
    ) -> Check:
        """Find the people who resemble a query, which may be incomplete.

        Args:
            record: A dict of fields.
            limit: The maximum number of patients to return.
            exclude: The id, or ``(source, id)``, of the record being edited. Its patient is left out.
            date_order: How to read this query's birth date.
            name_order: Which name comes first in this query's full name.
        """
        options = {**_to_check_options(limit, exclude), "date_order": date_order, "name_order": name_order}
        return Check.from_dict(self._engine.check(record, options))

    def add(self, record: Any) -> str:
        """Add a record whose id is new to its source, and return that id. One without an id is numbered."""
        return self._engine.add(record)

    def update(self, record: Any) -> None:
        """Replace the record that has this one's id."""
        self._engine.update(record)

    def remove(self, id: Any, source: str | None = None) -> None:
        """Remove a record. The source is needed only if several have this id."""
        self._engine.remove(*_parse_key(id if source is None else (source, id)))

    def __len__(self) -> int:
        return len(self._engine)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(identifiers=True), self._options["columns"])

    def __repr__(self) -> str:
        return f"<samepatient.Roster of {len(self):,} records>"


def rank(
    record: Any,
    candidates: Any,
    *,
    model: Model | None = None,
    limit: int = 5,
    exclude: Any = None,
    columns: ColumnMap | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> Check:
    """Check a query against what your own look-up found for it. The arguments are those of `Roster` and its check."""
    options = build_read_options(columns, None, date_order, name_order, date_epoch)
    side = Side(candidates, options, model)
    check = _to_check_options(limit, exclude)
    return Check.from_dict(_native.rank(record, side.columns, _get_patient_ids(side), model, options, check))


def _get_patient_ids(side: Side) -> _native.Text | None:
    names = side.table.names
    return side.table.get_text(names.index(_native.PATIENT_COLUMN)) if _native.PATIENT_COLUMN in names else None


def _parse_key(key: Any) -> tuple[str, str | None]:
    if isinstance(key, tuple) and len(key) == 2:
        source, id = _native.Text(key).tolist()
        return id or "", source or ""
    return _native.Text([key]).tolist()[0] or "", None


def _to_check_options(limit: int, exclude: Any) -> dict[str, Any]:
    key = None if exclude is None else dict(zip(("id", "source"), _parse_key(exclude), strict=True))
    return {"limit": limit, "exclude": key}
