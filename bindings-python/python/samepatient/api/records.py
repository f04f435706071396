"""The calls that take single records."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from samepatient import _native
from samepatient._native import Model
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateEpoch, DateOrder, NameOrder, build_read_options
from samepatient.results.match import Match

Record: TypeAlias = Mapping[str, Any]
"""Fields in any usual spelling. A value is text, a number, a date, a list of them, or missing."""


class BlockingKey(NamedTuple):
    """Records that share a key in one pass are compared. The key is made of a patient's values."""

    name: str
    key: str


def compare(
    left: Record,
    right: Record,
    model: Model | None = None,
    *,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> Match:
    """Score whether two records are one patient, with the evidence.

    Args:
        left: A record. A key that is no field is an error, unless `columns` says which keys to read.
        right: Another record. The order of the two changes nothing.
        model: The model; by default the untrained one.
        columns: For a field, the key or keys that hold it.
        extra: Keys that hold a model's extra columns.
        date_order: How to read 03/11/1984. By default both interpretations are compared.
        name_order: With ``"family_first"``, a full name starts with the family name. In a record without one,
            `given` and `family` are swapped.
        date_epoch: The epoch of dates that are day numbers.
    """
    is_default = columns is None and extra is None and (date_order, name_order, date_epoch) == (None, None, None)
    options = None if is_default else build_read_options(columns, extra, date_order, name_order, date_epoch)
    return Match(*_native.compare(left, right, model, options))


def normalize(
    record: Record,
    *,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> dict[str, Any]:
    """A record as it is compared: folded, standardized, and without invalid values and placeholders."""
    return _native.normalize(record, build_read_options(columns, extra, date_order, name_order, date_epoch))


def match_key(
    record: Record,
    *,
    columns: ColumnMap | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> str | None:
    """``FAMILY|GIVEN|YYYYMMDD|SEX|SSN``, or `None` without real names and a full, unambiguous birth date."""
    return _native.match_key(record, build_read_options(columns, None, date_order, name_order, date_epoch))


def hash_key(key: str, secret: str | bytes) -> str:
    """A match key's HMAC-SHA-256 in hex. It is still protected health information."""
    if not isinstance(key, str):
        raise Error("invalid_input", "The key must be text. A record whose match key is None has no hash.", "key")
    if not isinstance(secret, str | bytes):
        raise Error("invalid_input", "The secret must be text or bytes. There is no default secret.", "secret")
    return _native.hash_key(key, secret.encode() if isinstance(secret, str) else secret)


def blocking_keys(
    record: Record,
    model: Model | None = None,
    *,
    columns: ColumnMap | None = None,
    extra: Sequence[str] | None = None,
    date_order: DateOrder | None = None,
    name_order: NameOrder | None = None,
    date_epoch: DateEpoch | None = None,
) -> list[BlockingKey]:
    """The record's key in each of the model's blocking passes, with the pass's name."""
    return [
        BlockingKey(*key)
        for key in _native.blocking_keys(
            record, model, build_read_options(columns, extra, date_order, name_order, date_epoch)
        )
    ]
