"""Repeats a registry's erasures in an earlier copy of it.

Records are followed by their references, because merges and splits since the copy have changed their patient ids.
"""

from pathlib import Path
from typing import NamedTuple

from samepatient._native import ConsoleQueries, RegistryEngine
from samepatient.errors import Error
from samepatient.registry.queries import Queries

_SPLIT_ACTOR = "restore"
_SPLIT_REASON = "Separated from a patient whose erasure a restore repeats"


class Erasure(NamedTuple):
    """An erasure's audit event, with the references of the records that it destroyed."""

    patient_id: str
    actor: str
    time: int
    reason: str
    references: frozenset[str]


def list_erasures(path: Path) -> list[Erasure]:
    """The erasures of the registry at `path`, oldest first."""
    with Queries(path, None, create=False) as registry, registry.reading(build_indexes=False) as engine:
        console = ConsoleQueries(engine)
        return [
            Erasure(
                event["patient_id"],
                event["actor"],
                event["time"],
                event["reason"],
                frozenset(console.get_patient_references(event["patient_id"], False)),
            )
            for event in reversed(engine.audit_page({"action": "erased"}))
        ]


def repeat_erasures(path: Path, erasures: list[Erasure]) -> tuple[str, ...]:
    """Erase the records of `erasures` under their original actor, time and reason. Returns the erased patient ids.

    A patient is skipped if it also has a record that was not erased and cannot be split off.
    """
    references = frozenset().union(*(erasure.references for erasure in erasures))
    erased_ids = []
    with Queries(path, None, create=False) as registry, registry.writing() as engine:
        console = ConsoleQueries(engine)
        for erasure in erasures:
            for patient_id in _find_patient_ids(engine, erasure):
                _split_erased_records(engine, patient_id, references, registry.get_context(_SPLIT_ACTOR))
            for patient_id in _find_patient_ids(engine, erasure):
                if references.issuperset(console.get_patient_references(patient_id, False)):
                    command = {"erase_patient": {"patient_id": patient_id, "reason": erasure.reason}}
                    if engine.execute((erasure.actor, erasure.time), command)["outcome"] != "unchanged":
                        erased_ids.append(patient_id)
    return tuple(erased_ids)


def list_unerased_ids(registry: Queries, erasures: list[Erasure]) -> tuple[str, ...]:
    """The patients who have a record or the id of one of `erasures`, and are not erased."""
    with registry.reading(build_indexes=False) as engine:
        patient_ids = {erasure.patient_id for erasure in erasures}
        patient_ids.update(*(_find_patient_ids(engine, erasure) for erasure in erasures))
        return tuple(patient_id for patient_id in sorted(patient_ids) if _has_values(engine, patient_id))


def _find_patient_ids(engine: RegistryEngine, erasure: Erasure) -> list[str]:
    return sorted(set(filter(None, ConsoleQueries(engine).resolve_references(list(erasure.references)))))


def _split_erased_records(
    engine: RegistryEngine, patient_id: str, references: frozenset[str], context: tuple[str, int]
) -> None:
    """A link that was undone before the erasure is still in the copy, and the other person must not be erased."""
    console = ConsoleQueries(engine)
    live_references = console.get_patient_references(patient_id, True)
    if references.issuperset(live_references) or references.isdisjoint(live_references):
        return
    keys = [(record["source"], record["id"]) for record in engine.patient(patient_id)["records"]]
    records = [
        {"source": source, "id": record_id}
        for (source, record_id), reference in zip(keys, console.get_record_references(keys), strict=True)
        if reference in references
    ]
    engine.execute(context, {"split": {"records": records, "revision": None, "reason": _SPLIT_REASON}})


def _has_values(engine: RegistryEngine, patient_id: str) -> bool:
    try:
        return not engine.audit_page({"patient_id": patient_id, "action": "erased", "limit": 1})
    except Error as error:
        if error.kind != "not_found":
            raise
        return False
