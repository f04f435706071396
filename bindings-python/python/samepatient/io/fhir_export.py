"""The Patients of a FHIR file as a table, with the history that a registry needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from samepatient._native import FhirExportReader
from samepatient.errors import Error
from samepatient.tables.column import Column
from samepatient.tables.plain import DictsInput
from samepatient.tables.table import Table


@dataclass
class Export:
    """What the file says beyond its current Patients.

    Attributes:
        replacements: The id of each replaced Patient, and that of its successor.
        deletions: The ids of the deleted Patients.
        skipped_count: How many Patients were left out because they have a modifier.
    """

    version_columns: dict[str, Column] = field(repr=False)
    field_names: list[str]
    replacements: list[tuple[str, str]] = field(repr=False)
    deletions: list[str] = field(repr=False)
    skipped_count: int

    @cached_property
    def versions(self) -> Table:
        """Every version of each Patient. A Patient is a whole record, so a field that none has is an empty column."""
        empty_column = [None] * _count_rows(self.version_columns)
        return Table(self.field_names, [self.version_columns.get(name, empty_column) for name in self.field_names])


def _count_rows(columns: dict[str, Column]) -> int:
    return max(map(len, columns.values()), default=0)


def build_table(reader: FhirExportReader, plain_records: list[dict[str, Any]]) -> Table:
    """One row for each current Patient, followed by the file's objects that are not FHIR resources."""
    result = reader.finish()
    columns: dict[str, Column] = result["records"]
    if not columns and not any(plain_records) and not result["deletions"]:
        raise Error("invalid_input", " ".join(["It holds no current FHIR Patient.", *result["notes"]]))
    table = Table(list(columns), list(columns.values()), result["notes"])
    if plain_records:
        rows = DictsInput([*table, *plain_records])
        return Table(rows.names, rows.get_columns(), result["notes"])
    versions, replacements = result["versions"] or columns, list(map(tuple, result["replacements"]))
    table.export = Export(versions, result["fields"], replacements, result["deletions"], result["skipped_count"])
    return table
