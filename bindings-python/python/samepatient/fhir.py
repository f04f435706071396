"""FHIR R4: Patients as records and back, and a registry's answers to IHE's PDQm and PIXm transactions."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

from samepatient import _native
from samepatient.api.records import Record
from samepatient.errors import Error
from samepatient.io.options import ColumnMap, DateOrder, build_read_options

if TYPE_CHECKING:
    from samepatient.registry import Registry

Resource: TypeAlias = Mapping[str, Any]

DEFAULT_BASE = "http://localhost/fhir"


@dataclass(frozen=True)
class Answer:
    """What a FHIR server would send. A refusal is an answer too, with an OperationOutcome.

    Attributes:
        status: The HTTP status.
        text: The resource as JSON text.
        patients: The ids of the patients that it is about, for an access trail.
    """

    status: int
    text: str = field(repr=False)
    patients: list[str]

    @property
    def resource(self) -> dict[str, Any]:
        """The resource, parsed."""
        return dict(json.loads(self.text))


def to_record(patient: Resource) -> dict[str, Any]:
    """A Patient as a record. Its contacts and all else that is not its identity are left out."""
    return _native.fhir_to_record(patient)


def to_records(resource: Resource) -> list[dict[str, Any]]:
    """The current Patients of a Bundle, or a lone Patient, as records. Other resources give none."""
    return _native.fhir_to_records(resource)


def to_patient(
    record: Record, *, columns: ColumnMap | None = None, date_order: DateOrder | None = None
) -> dict[str, Any]:
    """A record as a Patient. A birth date is given only as far as it is sure."""
    return dict(json.loads(_native.fhir_to_patient(record, build_read_options(columns, None, date_order))))


def match(
    registry: Registry, request: Resource | str | bytes, *, base: str = DEFAULT_BASE, include_relatives: bool = False
) -> Answer:
    """``Patient/$match`` for a Parameters resource or a bare Patient. `base` goes into each entry's ``fullUrl``.

    With `include_relatives`, likely twins, namesakes and housemates follow the matches, graded ``certainly-not``.
    """
    with registry.reading() as engine:
        return Answer(*_native.fhir_match(engine, _encode_json(request), include_relatives, base))


def search(
    registry: Registry, parameters: Mapping[str, object] | Iterable[tuple[str, object]], *, base: str = DEFAULT_BASE
) -> Answer:
    """``GET Patient?...``, such as ``{"family": "Okafor", "birthdate": "1984-03-11"}``. Pairs may repeat a name."""
    pairs = parameters.items() if isinstance(parameters, Mapping) else parameters
    texts = [(name, str(value).lower() if isinstance(value, bool) else str(value)) for name, value in pairs]
    with registry.reading() as engine:
        return Answer(*_native.fhir_search(engine, texts, None, base))


def pix(registry: Registry, identifier: str, target_systems: Sequence[str] = (), *, base: str = DEFAULT_BASE) -> Answer:
    """``Patient/$ihe-pix``: the other identifiers of the patient whom a ``system|value`` names."""
    targets = [target_systems] if isinstance(target_systems, str) else list(target_systems)
    with registry.reading() as engine:
        return Answer(*_native.fhir_pix(engine, identifier, targets, base))


def read(registry: Registry, patient_id: str) -> Answer:
    """``GET Patient/{id}``: the golden record, without an SSN."""
    with registry.reading() as engine:
        return Answer(*_native.fhir_read(engine, patient_id))


def feed(
    registry: Registry,
    identifier: str,
    patient: Resource | str | bytes,
    *,
    actor: str | None = None,
    source: str | None = None,
    base: str = DEFAULT_BASE,
) -> Answer:
    """``PUT Patient?identifier=system|value``: add or revise a record, or with a ``replaced-by`` link retire it.

    With `source`, an identifier of any other source is refused.
    """
    body = _encode_json(patient)
    with registry.writing() as engine:
        engine.prepare()
        return Answer(*_native.fhir_feed(engine, registry.get_context(actor), identifier, body, source, base))


def remove(registry: Registry, identifier: str, *, actor: str | None = None, source: str | None = None) -> Answer:
    """``DELETE Patient?identifier=system|value``. With `source`, an identifier of any other source is refused."""
    with registry.writing() as engine:
        return Answer(*_native.fhir_remove(engine, registry.get_context(actor), identifier, source))


def _encode_json(resource: Resource | str | bytes) -> bytes:
    if isinstance(resource, bytes):
        return resource
    try:
        return (resource if isinstance(resource, str) else json.dumps(dict(resource))).encode()
    except (TypeError, ValueError):
        raise Error("invalid_input", "A FHIR resource must be plain JSON data.") from None
