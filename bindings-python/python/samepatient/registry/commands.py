"""The calls that change a registry. Each is one transaction, and is on disk when it returns."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from samepatient import io
from samepatient._native import Model, RegistryEngine
from samepatient.errors import Error
from samepatient.io.options import (
    ColumnMap,
    DateEpoch,
    DateOrder,
    NameOrder,
    build_read_options,
    get_named_columns,
    validate_model,
)
from samepatient.io.side import Side
from samepatient.progress import Progress, report_progress
from samepatient.registry.arguments import (
    build_key,
    build_record_options,
    build_settings_change,
    coerce_text,
    parse_integer,
    parse_optional_integer,
    validate_flag,
)
from samepatient.registry.backups import BackupResult, RestoreResult, back_up, restore
from samepatient.registry.decisions import read_decisions
from samepatient.registry.queries import Queries
from samepatient.registry.results import LoadResult, Receipt, convert_times
from samepatient.tables.table import Table


class Registry(Queries):
    """A master patient index in a SQLite file that only its owner can read.

    Threads may share one, and processes may share its file. Every command takes ``actor=``, the name that the audit
    trail records.

    Args:
        path: The file. Without one, the registry lives in memory only.
        actor: The actor of commands that name none. By default, the login name.
        create: Whether to make the file if there is none.
        model: A model to set, as by `set_model`.
        settings: Settings to change, as by `configure`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        actor: str | None = None,
        create: bool = True,
        model: Model | None = None,
        **settings: Any,
    ) -> None:
        validate_model(model)
        super().__init__(path, actor, create)
        if model is not None or settings:
            with self.writing() as engine:
                self._apply_settings(engine, self.get_context(None), settings, model, "")

    def __repr__(self) -> str:
        return f"<samepatient.Registry {self.path or 'in memory'}>"

    def load(
        self,
        frame: Any,
        *,
        source: str | None = None,
        full_snapshot: bool = False,
        dry_run: bool = False,
        max_change: float | None = None,
        patient_id_column: str | None = None,
        columns: ColumnMap | None = None,
        extra: Sequence[str] | None = None,
        date_order: DateOrder | None = None,
        name_order: NameOrder | None = None,
        date_epoch: DateEpoch | None = None,
        model: Model | None = None,
        reason: str = "",
        actor: str | None = None,
        progress: Progress = None,
        **settings: Any,
    ) -> LoadResult:
        """Store and match a table's new and changed rows. The first load also trains the model.

        Args:
            frame: A table or a file's path, as for `samepatient.dedupe`, with an id or MRN column. The result's
                tables are of its kind.
            source: The system that the rows come from, if no column names it.
            full_snapshot: The table holds every record of its sources, so remove those that it lacks.
            dry_run: Report what would change, and change nothing.
            max_change: The share of a source's records that may be rewritten or removed. By default 0.2.
            patient_id_column: The column of another index's patient ids. New records adopt those ids and groups.
            model: A model to set in the same transaction, in place of training one.
            settings: Settings to change in the same transaction, such as ``auto_link=True``.
        """
        read_options = build_read_options(columns, extra, date_order, name_order, date_epoch)
        read_options["extra"] += [] if patient_id_column is None else [str(patient_id_column)]
        full_snapshot, dry_run = validate_flag(full_snapshot, "full_snapshot"), validate_flag(dry_run, "dry_run")
        options = {"source": source, "full_snapshot": full_snapshot, "max_change": max_change, "reason": reason}
        options["patient_id_column"] = None if patient_id_column is None else str(patient_id_column)
        if isinstance(frame, str | os.PathLike):
            frame = io.read(frame, expect=get_named_columns(read_options))
        if (export := getattr(frame, "export", None) if isinstance(frame, Table) else None) is not None:
            if full_snapshot and export.skipped_count:
                message = f"{export.skipped_count:,} resources were skipped, and full_snapshot would remove them."
                raise Error("conflict", message, "full_snapshot")
            frame = export.versions
            options |= {"replacements": export.replacements, "deletions": export.deletions}
        side = Side(frame, read_options, validate_model(model) or self.model)
        with report_progress(progress) as report, self.writing(keep=not dry_run) as engine:
            context = self.get_context(actor)
            self._apply_settings(engine, context, settings, model, reason)
            summary, *tables = engine.load(context, side.columns, options, report)
        crosswalk, removed, changes = (side.table.build(convert_times(table)) for table in tables)
        return LoadResult({**summary, "dry_run": dry_run}, crosswalk, removed, changes)

    def feed(
        self,
        record: Any,
        *,
        source: str | None = None,
        columns: ColumnMap | None = None,
        date_order: DateOrder | None = None,
        actor: str | None = None,
    ) -> Receipt:
        """Store a new record or version and match it. It needs a source, and an id or else an MRN."""
        source, options = None if source is None else coerce_text(source), build_record_options(columns, date_order)
        with self.writing() as engine:
            return Receipt(**engine.feed(self.get_context(actor), record, source, options))

    def remove(self, source: str, id: Any, *, reason: str = "", actor: str | None = None) -> Receipt:
        """Make a record's id "not found". Its history stays."""
        return self._execute("remove", actor, reason, key=build_key(source, id))

    def replace(self, source: str, old_id: Any, new_id: Any, *, reason: str = "", actor: str | None = None) -> Receipt:
        """Retire one of a source's ids in favour of another, and merge their patients."""
        return self._execute("replace", actor, reason, key=build_key(source, old_id), successor=coerce_text(new_id))

    def rename(self, source: str, old_id: Any, new_id: Any, *, reason: str = "", actor: str | None = None) -> Receipt:
        """Give a record an id that its source has not used. The patient keeps its id, and `old_id` still resolves."""
        return self._execute("rename", actor, reason, key=build_key(source, old_id), new_id=coerce_text(new_id))

    def decide(
        self, entry: int, same: bool, *, revision: int | None = None, reason: str = "", actor: str | None = None
    ) -> Receipt:
        """Link a queued pair or hold it apart. No later feed or model overrules this.

        With the `revision` that the reviewer saw, an entry that has changed since is refused as a ``conflict``.
        """
        seen = parse_optional_integer(revision, "revision")
        decision = {"entry": parse_integer(entry, "entry"), "same": validate_flag(same, "same"), "revision": seen}
        return self._execute("decide", actor, reason, decisions=[decision], skip_settled=False)

    def decide_all(self, decisions: Any, *, reason: str = "", actor: str | None = None) -> Receipt:
        """Take back `queue`'s table, or its file, with ``same`` or ``different`` in the ``decision`` column.

        Empty decisions and those that already hold are passed over. If one is refused, none is recorded.
        """
        return self._execute("decide", actor, reason, decisions=read_decisions(decisions), skip_settled=True)

    def accept_certain(
        self, *, entries: Iterable[tuple[int, int]] | None = None, reason: str = "", actor: str | None = None
    ) -> Receipt:
        """Link every certain pair in the queue, as one batch that `undo` reverts as one.

        With `entries`, the ``(entry, revision)`` pairs that were shown, only those that are unchanged are linked.
        """
        shown = (
            None
            if entries is None
            else [(parse_integer(entry, "entry"), parse_integer(seen, "revision")) for entry, seen in entries]
        )
        return self._execute("accept_certain", actor, reason, entries=shown)

    def merge(
        self, first: str, second: str, *, reason: str, revisions: Sequence[int] | None = None, actor: str | None = None
    ) -> Receipt:
        """Join two patients. A master identity's id survives, else an adopted one, else the older.

        With the two patients' `revisions` as they were shown, one that has changed since is refused as a ``conflict``.
        """
        seen = None if revisions is None else [parse_integer(revision, "revisions") for revision in revisions]
        return self._execute("merge", actor, reason, patients=(coerce_text(first), coerce_text(second)), revisions=seen)

    def split(
        self, records: Iterable[tuple[str, Any]], *, reason: str, revision: int | None = None, actor: str | None = None
    ) -> Receipt:
        """Separate ``(source, id)`` records from the rest of their patient, and hold the two sides apart.

        The patient's id stays with the record that it was issued for, on whichever side that is. With the
        patient's `revision` as it was shown, a patient that has changed since is refused as a ``conflict``.
        """
        keys = list(records)
        if not all(isinstance(key, tuple | list) and len(key) == 2 for key in keys):
            raise Error("invalid_input", 'records is a list of pairs, such as [("clinic", "1042")].', "records")
        seen = parse_optional_integer(revision, "revision")
        return self._execute("split", actor, reason, records=[build_key(*key) for key in keys], revision=seen)

    def undo(
        self, event: int | Receipt | None, *, as_of: int | None = None, reason: str = "", actor: str | None = None
    ) -> Receipt:
        """Revert a link, merge, split, decision, replacement or accepted batch, also after later changes.

        With `as_of`, the number of audited events when it was shown, it is refused if its patients have changed since.
        """
        event = parse_integer(getattr(event, "event", event), "event")
        return self._execute("undo", actor, reason, event=event, as_of=parse_optional_integer(as_of, "as_of"))

    def erase_patient(self, patient_id: str, *, reason: str, actor: str | None = None) -> Receipt:
        """Destroy every stored value of a patient. This cannot be undone, and does not reach earlier backups.

        The audit trail keeps the patient's id, and who erased it, when and why.
        """
        receipt = self._execute("erase_patient", actor, reason, patient_id=coerce_text(patient_id))
        self._purge_erased_values()
        return receipt

    def backup(self, path: str | os.PathLike[str]) -> BackupResult:
        """Write a verified copy to `path`, and the access file beside it. Only their owner can read them."""
        if self.path is None:
            raise Error("invalid_input", "A registry in memory has no file to back up.")
        return back_up(self.path, Path(path))

    @staticmethod
    def restore(
        path: str | os.PathLike[str],
        backup_path: str | os.PathLike[str],
        *,
        repeat_erasures: bool = True,
        restore_access: bool = False,
    ) -> RestoreResult:
        """Replace the registry at `path` by a verified backup. Every later command is lost, except erasures.

        Processes that have the registry open see the restored state in their next call.

        Args:
            repeat_erasures: Erase again the patients whom the registry at `path` has erased since the backup.
            restore_access: Replace the access file by the backup's, which revives users and keys that were revoked
                since. By default it is kept; if it is missing or damaged, the backup's is restored without its users.
        """
        return restore(
            Path(path),
            Path(backup_path),
            repeat_erasures=validate_flag(repeat_erasures, "repeat_erasures"),
            restore_access=validate_flag(restore_access, "restore_access"),
        )

    def configure(
        self,
        *,
        auto_link: bool | None = None,
        authoritative: Sequence[str] | None = None,
        master_sources: Sequence[str] | None = None,
        survivorship: Mapping[str, Any] | None = None,
        disclosed_systems: Sequence[str] | None = None,
        reason: str = "",
        actor: str | None = None,
    ) -> Receipt:
        """Change settings. Those left out stay as they are.

        Args:
            auto_link: Link certain pairs as they arrive. When off, they wait at the head of the queue.
            authoritative: Identifier systems in which one shared value links two records.
            master_sources: Sources whose records are master identities.
            survivorship: Which values survive, such as ``{"fields": {"given": "longest"}}``.
            disclosed_systems: Identifier systems that FHIR readers may see, besides the sources' own.
        """
        change = {
            "auto_link": auto_link,
            "authoritative": authoritative,
            "master_sources": master_sources,
            "survivorship": survivorship,
            "disclosed_systems": disclosed_systems,
        }
        return self._execute("configure", actor, reason, change=build_settings_change(change))

    def set_model(self, model: Model, *, reason: str = "", actor: str | None = None) -> Receipt:
        """Change the model and rescore the queue. No link and no person's decision changes."""
        validate_model(model)
        with self.writing() as engine:
            return Receipt(**engine.set_model(self.get_context(actor), model, coerce_text(reason)))

    def _execute(self, name: str, actor: str | None, reason: str, **arguments: Any) -> Receipt:
        with self.writing() as engine:
            return Receipt(
                **engine.execute(self.get_context(actor), {name: {**arguments, "reason": coerce_text(reason)}})
            )

    @staticmethod
    def _apply_settings(
        engine: RegistryEngine, context: tuple[str, int], settings: Mapping[str, Any], model: Model | None, reason: str
    ) -> None:
        if settings:
            engine.execute(
                context, {"configure": {"change": build_settings_change(settings), "reason": coerce_text(reason)}}
            )
        if model is not None:
            engine.set_model(context, model, coerce_text(reason))
