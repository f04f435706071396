"""The master patient index: lasting ids, a review queue, reversible merges, golden records and an audit trail."""

from samepatient.registry.backups import BackupResult, RestoreResult
from samepatient.registry.commands import Registry
from samepatient.registry.results import Check, LoadResult, Patient, PatientMatch, Receipt

__all__ = ["BackupResult", "Check", "LoadResult", "Patient", "PatientMatch", "Receipt", "Registry", "RestoreResult"]
