"""The append-only trail of who looked at which patient.

It holds patient ids and opaque record references, never a value, so erasing a patient need not change it.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from samepatient.server.access_file import SIGNED_IN, AccessFile

MAX_LOOK_ID = 2**63 - 1


@dataclass(frozen=True)
class Look:
    """One line of the access trail. `patients` are the ids as shown, and `records` the references of the records."""

    id: int
    time: float
    user: str
    action: str
    patients: list[str]
    records: list[str]


class AccessTrail(AccessFile):
    """Appends and lists looks."""

    def has_signed_in(self) -> bool:
        """Whether anyone has ever signed in to the console."""
        with self._lock:
            return self._db.execute(f"SELECT 1 FROM looks WHERE action = '{SIGNED_IN}'").fetchone() is not None

    def record_look(
        self, user_name: str, action: str, patients: Iterable[str] = (), records: Iterable[str] = ()
    ) -> None:
        """Appends a look at `patients`, by id, that showed `records`, by reference."""
        with self._transaction():
            self._link_records(self._append_look(user_name, action, dict.fromkeys(patients)), records)

    def _append_look(self, name: str, action: str, patients: Iterable[str] = ()) -> int:
        row = (self.clock(), name, action, " ".join(patients))
        return self._db.execute("INSERT INTO looks VALUES (NULL, ?, ?, ?, ?)", row).lastrowid or 0

    def _link_records(self, look: int, records: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO shown_records VALUES (?, ?)", [(one, look) for one in records])

    def resolve_version_1_looks(self, get_records: Callable[[list[tuple[str, int]]], list[list[str]]]) -> None:
        """Links each look of a version 1 file to the records that its patients had at that time.

        Args:
            get_records: Maps patient ids with times, in milliseconds, to record references. A look for which it
                finds none stays indexed by its patient id.
        """
        query = "SELECT patient, look, time FROM unresolved_looks JOIN looks ON id = look"
        with self._transaction():
            rows = self._db.execute(query).fetchall()
            resolved = get_records([(patient, int(seconds * 1000)) for patient, _, seconds in rows])
            for (patient, look, _), records in zip(rows, resolved, strict=True):
                if records:
                    self._link_records(look, records)
                    self._db.execute("DELETE FROM unresolved_looks WHERE patient = ? AND look = ?", (patient, look))

    def list_looks(
        self,
        *,
        records: Sequence[str] = (),
        patients: Sequence[str] = (),
        user: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[Look]:
        """The access trail, newest first.

        Args:
            records: Only the looks that showed one of these record references,
            patients: or that are unresolved version 1 looks at one of these patient ids.
            user: Only this user's, in any letter case.
            before: Only those with a lower `id`.
        """
        conditions = ["id < ?"]
        values: list[object] = [MAX_LOOK_ID if before is None else before]
        if records or patients:
            conditions.append(
                "id IN (SELECT look FROM shown_records WHERE record IN (SELECT value FROM json_each(?))"
                " UNION SELECT look FROM unresolved_looks WHERE patient IN (SELECT value FROM json_each(?)))"
            )
            values += [json.dumps(records), json.dumps(patients)]
        with self._lock:
            if user:
                # SQLite's NOCASE folds ASCII letters only.
                names = [name for (name,) in self._db.execute("SELECT DISTINCT user FROM looks")]
                conditions.append("user IN (SELECT value FROM json_each(?))")
                values.append(json.dumps([name for name in names if name.casefold() == user.casefold()]))
            rows = self._db.execute(
                "SELECT *, (SELECT coalesce(group_concat(record, ' '), '') FROM shown_records WHERE look = id)"
                f" FROM looks WHERE {' AND '.join(conditions)} ORDER BY id DESC LIMIT ?",
                (*values, limit),
            ).fetchall()
        return [
            Look(number, seconds, name, action, patient_ids.split(), references.split())
            for number, seconds, name, action, patient_ids, references in rows
        ]
