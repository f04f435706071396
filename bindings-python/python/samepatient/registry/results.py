"""What a registry gives back. No repr shows a patient's value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Literal, NamedTuple

from samepatient.results.match import Match
from samepatient.tables.table import Table

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Receipt(NamedTuple):
    """The answer to a command.

    Attributes:
        outcome: For a feed ``created``, ``linked``, ``queued``, ``updated`` or ``stale``; for any other command
            ``done``; and ``unchanged`` when there was nothing to do.
        patient_id: The patient that the command was about. After a split, that of the named records.
        created: Whether a fed record was new, or had been removed.
        reviews: That patient's open queue entries.
        event: The number that `Registry.undo` takes and that the audit trail shows.
        pairs: How many pairs were decided or accepted.
        other_patient_id: After a split, the patient of the other records.
    """

    outcome: Literal["created", "linked", "queued", "updated", "stale", "unchanged", "done"]
    patient_id: str | None
    created: bool
    reviews: list[int]
    event: int | None
    pairs: int
    other_patient_id: str | None = None


class PatientMatch(Match):
    """A patient who may be the person asked about, with the `source` and `id` of their best-fitting record."""

    __slots__ = ()

    @property
    def patient_id(self) -> str:
        return str(self.to_dict()["patient_id"])

    @property
    def source(self) -> str:
        return str(self.to_dict()["source"])

    @property
    def id(self) -> str:
        return str(self.to_dict()["id"])


class Check(NamedTuple):
    """Who looks like a record, best first. `status` tells too little input from nobody like this."""

    status: Literal["too_little", "none", "matches"]
    matches: list[PatientMatch]


@dataclass(frozen=True)
class Patient:
    """A person, as the registry knows them.

    Attributes:
        patient_id: The lasting id.
        master: Whether one of the records is from a master source.
        golden: The surviving value of each field.
        origins: For each of those fields, the source and id of the record that its value came from.
        records: The latest version of each live record.
        former_ids: Merged-away ids that now stand for this patient.
        reviews: Open queue entries.
        survivorship_version: The version of the policy that chose the golden values.
        revision: Changes whenever one of the records does. `Registry.merge` and `Registry.split` take it.
    """

    patient_id: str
    master: bool
    golden: dict[str, Any] = field(repr=False)
    origins: dict[str, tuple[str, str]] = field(repr=False)
    records: list[dict[str, Any]] = field(repr=False)
    former_ids: list[str]
    reviews: list[int]
    survivorship_version: int
    revision: int


@dataclass(frozen=True, repr=False)
class LoadResult:
    """What a load did. ``print`` shows it in words.

    Attributes:
        summary: The counts: ``rows``, ``new``, ``changed``, ``unchanged``, ``stale``, ``repeated``, ``replaced``,
            ``reformatted``, ``refused_replacements``, ``removed``, ``linked``, and afterwards
            the registry's ``patients``, ``queue`` and ``certain`` pairs waiting.
        crosswalk: For each row, in order: source, id, patient_id and status.
        removed: The source and id of each record that a full snapshot lacked.
        changes: Records that were already stored and now have another patient id.
    """

    summary: dict[str, Any]
    crosswalk: Any
    removed: Any
    changes: Any

    def __repr__(self) -> str:
        return self.describe("Link them all with accept_certain(); undo() takes the whole batch back.")

    def describe(self, how_to_accept: str) -> str:
        """The counts in words."""
        counts = self.summary
        kinds = [f"{counts[kind]:,} {kind}" for kind in ("new", "changed", "unchanged")]
        lines = [f"{counts['rows']:,} rows: {', '.join(kinds)}."]
        lines += [
            words.format(count)
            for count, words in (
                (counts["replaced"], "Skipped because their ids have been replaced: {:,}."),
                (counts["stale"], "Skipped because the stored version has a later updated_at: {:,}."),
                (counts["repeated"], "Copies or earlier versions of another row: {:,}."),
                (counts["reformatted"], "Matched to a stored id that differs in leading zeros or a trailing .0: {:,}."),
                (counts["refused_replacements"], "Replacements that a steward's decision or a master forbids: {:,}."),
                (counts["removed"], "Removed because the snapshot lacks them or the source deleted them: {:,}."),
                (counts["trained"], "Trained the model on these rows."),
                (counts["linked"], "Links made: {:,}."),
                (len(self.changes), "Changes of a stored record's patient id: {:,}."),
            )
            if count
        ]
        lines.append(f"Patients in the registry: {counts['patients']:,}. Waiting for review: {counts['queue']:,}.")
        if counts["certain"]:
            lines.append(f"Certain pairs among those: {counts['certain']:,}. {how_to_accept}")
        if counts["dry_run"]:
            lines.append("This was a dry run. Nothing was changed.")
        return "\n".join(lines)


def convert_times(columns: Mapping[str, Any]) -> dict[str, Any]:
    """The columns, with ``time`` as datetimes in UTC."""
    moment = cache(lambda milliseconds: EPOCH + timedelta(milliseconds=milliseconds))
    return {name: list(map(moment, cells)) if name == "time" else cells for name, cells in columns.items()}


def build_table(columns: Mapping[str, Any]) -> Table:
    return Table(list(columns), list(convert_times(columns).values()))
