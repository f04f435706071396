"""The calls that read a registry."""

from datetime import datetime, timedelta
from typing import Any

from samepatient._native import Model
from samepatient.io.options import ColumnMap, DateOrder
from samepatient.registry.arguments import build_record_options, coerce_text, parse_integer
from samepatient.registry.results import EPOCH, Check, Patient, PatientMatch, build_table
from samepatient.registry.session import Session, get_time_ms
from samepatient.results.match import Grade
from samepatient.tables.table import Table


class Queries(Session):
    """Tables come as `samepatient.Table`, which has ``to_pandas()``, ``to_polars()`` and ``to_arrow()``.

    The calls that end in ``_page`` give plain data for a server, with times in milliseconds since 1970.
    """

    @property
    def model(self) -> Model:
        """The model in force."""
        with self._current() as engine:
            return engine.model

    @property
    def settings(self) -> dict[str, Any]:
        """The settings in force. `configure` changes them."""
        with self._current() as engine:
            return engine.settings()

    def figures(self) -> dict[str, Any]:
        """Records, patients, the queue's size, and the share of the past day's new records that a score linked."""
        with self._current() as engine:
            return engine.figures(get_time_ms())

    def sources(self) -> list[str]:
        """The sources that have fed a record."""
        with self._current() as engine:
            return engine.sources()

    def check(
        self, record: Any, *, limit: int = 5, columns: ColumnMap | None = None, date_order: DateOrder | None = None
    ) -> Check:
        """Find the patients who look like a record, and store nothing."""
        with self._current() as engine:
            found = engine.check(
                record, build_record_options(columns, date_order), parse_integer(limit, "limit", minimum=1)
            )
        matches = [PatientMatch.from_dict({**match.pop("result"), **match}) for match in found["matches"]]
        return Check(found["status"], matches)

    def search(self, words: str, limit: int = 20) -> list[dict[str, Any]]:
        """Find patients by any mix of names, birth date, phone, email, address, MRN and other ids, best first.

        Each result is a `patient_page` with the ``matches`` that found it and the ``unmatched`` words.
        """
        with self._current() as engine:
            return engine.search(coerce_text(words), parse_integer(limit, "limit"))

    def find_identifier(self, system: str, value: str) -> list[str]:
        """The ids of the patients who have an identifier. A source is the system of its own ids and MRNs."""
        with self._current() as engine:
            return engine.find_identifier(coerce_text(system), coerce_text(value))

    def patient_of(self, source: str, id: Any) -> str:
        """The id of a record's patient. A replaced id gives its successor's; a removed one is ``not_found``."""
        with self._current() as engine:
            return engine.patient_of(coerce_text(source), coerce_text(id))

    def patient(self, patient_id: str) -> Patient:
        """A patient's golden record and linked records. A merged-away id gives the patient that it went into."""
        found = self.patient_page(patient_id)
        del found["date_order"]
        found["origins"] = {origin["field"]: (origin["source"], origin["id"]) for origin in found["origins"]}
        found["records"] = [stored["record"] for stored in found["records"]]
        return Patient(**found)

    def patient_page(self, patient_id: str) -> dict[str, Any]:
        """`patient` as plain data, with each record's version and status."""
        with self._current() as engine:
            return engine.patient(coerce_text(patient_id))

    def versions(self, source: str, id: Any) -> list[dict[str, Any]]:
        """Every version of a record, oldest first, also if it was removed or replaced."""
        with self._current() as engine:
            return engine.versions(coerce_text(source), coerce_text(id))

    def patients(self) -> Table:
        """One golden record a patient. A field's ``_from`` column names the record that its value came from."""
        with self._current() as engine:
            return build_table(engine.patients_table())

    def crosswalk(self) -> Table:
        """The source, id and patient_id of every live record."""
        with self._current() as engine:
            return build_table(engine.crosswalk_table())

    def queue(
        self,
        *,
        grade: Grade | None = None,
        conflict: str | None = None,
        source: str | None = None,
        limit: int | None = None,
    ) -> Table:
        """The open entries, best first, side by side. Fill in the ``decision`` column and pass it to `decide_all`.

        Args:
            grade: Only those of this grade.
            conflict: Only those with this conflict or of this kind. ``"any"`` is all but plain matches.
            source: Only those with a record from this source.
            limit: At most this many.
        """
        with self._current() as engine:
            return build_table(
                engine.queue_table({"grade": grade, "conflict": conflict, "source": source, "limit": limit})
            )

    def queue_page(
        self,
        *,
        grade: str | None = None,
        conflict: str | None = None,
        source: str | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> dict[str, Any]:
        """Part of `queue` with its evidence, as ``entries`` and their ``total``."""
        query = {"grade": grade, "conflict": conflict, "source": source, "offset": offset, "limit": limit}
        with self._current() as engine:
            return engine.queue_page(query)

    def review(self, entry: int) -> dict[str, Any]:
        """One entry, open or not, with its evidence, both records and both patients."""
        with self._current() as engine:
            return engine.review(parse_integer(entry, "entry"))

    def audit(self, *, actor: str | None = None, action: str | None = None, limit: int | None = None) -> Table:
        """The audit trail, oldest first. With `limit`, its last events."""
        with self._current() as engine:
            return build_table(engine.audit_table({"actor": actor, "action": action, "limit": limit}))

    def history(self, patient_id: str) -> Table:
        """The audit trail of the records that a patient has today, oldest first."""
        with self._current() as engine:
            return build_table(engine.audit_table({"patient_id": coerce_text(patient_id)}))

    def audit_page(
        self,
        *,
        patient_id: str | None = None,
        actor: str | None = None,
        action: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[dict[str, Any]]:
        """Part of the audit trail, newest first. Pass the last ``event`` as `before` to get the next page."""
        query = {"patient_id": patient_id, "actor": actor, "action": action, "before": before, "limit": limit}
        with self._current() as engine:
            return engine.audit_page(query)

    def changes(self, since: int | datetime | None = None) -> Table:
        """Each record whose patient id a merge or split changed, and each erased patient id, oldest first.

        Args:
            since: The last ``event`` that a downstream system has seen, or a time. One with no zone is local.
        """
        with self._current() as engine:
            if isinstance(since, datetime):
                since = engine.last_event_before((since.astimezone() - EPOCH) // timedelta(milliseconds=1))
            return build_table(engine.changes_table(None if since is None else parse_integer(since, "since")))
