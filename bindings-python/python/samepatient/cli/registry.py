"""``samepatient registry``."""

import argparse
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from samepatient import io
from samepatient.cli import common
from samepatient.cli.outcome import Outcome
from samepatient.errors import Error
from samepatient.io.output import check_outputs
from samepatient.registry import BackupResult, Registry, RestoreResult
from samepatient.reporting.workbook import check_replaceable
from samepatient.results.display.text import align_columns

EXAMPLES = [
    "samepatient registry mpi.db status",
    "samepatient registry mpi.db accept --reason 'sample of 200 checked'",
    "samepatient registry mpi.db undo 1204",
    "samepatient registry mpi.db export --queue queue.xlsx --patients golden.csv",
    "samepatient registry mpi.db decide queue.xlsx --actor 'Dana Ruiz'",
    "samepatient registry mpi.db export --changes changes.csv --since 1204",
    "samepatient registry mpi.db configure --auto-link --authoritative state-id",
    "samepatient registry mpi.db erase P7NGZK93TQVC --reason 'erasure request 2291'",
    "samepatient registry mpi.db backup backups/monday.db",
    "samepatient registry mpi.db restore backups/monday.db",
]

_TABLES = {
    "queue": "the open entries, with a decision column to fill in",
    "patients": "one golden record a patient",
    "crosswalk": "each record's source, id and patient_id",
    "audit": "the audit trail",
    "changes": "records whose patient id a merge or split changed",
}
_SETTING_OPTIONS = ("auto_link", "authoritative", "master_sources", "disclosed_systems")
_TARGETS = {
    "undo": "an event's number",
    "decide": "the filled-in queue file",
    "erase": "a patient id",
    "backup": "the file to write",
    "restore": "the backup's file",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("registry", type=Path, help="the registry's file")
    parser.add_argument("action", choices=[*_ACTIONS, "restore"], help="accept links every certain pair as one batch")
    parser.add_argument("target", nargs="?", help="; ".join(f"for {name}, {it}" for name, it in _TARGETS.items()))
    add_actor_arguments(parser)
    outputs = parser.add_argument_group("tables to export, each in the format that its name says")
    for name, description in _TABLES.items():
        outputs.add_argument(f"--{name}", metavar="FILE", type=Path, help=description)
    outputs.add_argument("--since", metavar="EVENT", type=int, help="only the changes after this event")
    restore = parser.add_argument_group("restore")
    restore.add_argument(
        "--no-repeat-erasures", action="store_true", help="bring back the patients who were erased since the backup"
    )
    restore.add_argument(
        "--restore-access",
        action="store_true",
        help="replace the users, keys and access trail by the backup's, which revives those revoked since",
    )
    add_setting_arguments(parser)


def add_actor_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--actor", metavar="NAME", help="who the audit trail names (default: your login name)")
    parser.add_argument("--reason", metavar="TEXT", default="", help="a note for the audit trail")


def add_setting_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings, which the registry keeps")
    group.add_argument("--auto-link", action=argparse.BooleanOptionalAction, help="link certain pairs as they arrive")
    group.add_argument(
        "--authoritative", metavar="SYSTEM", action="append", help="link on an identifier of this system; repeatable"
    )
    group.add_argument(
        "--master-source",
        metavar="NAME",
        action="append",
        dest="master_sources",
        help="this source's records are master identities; repeatable",
    )
    group.add_argument(
        "--disclose",
        metavar="SYSTEM",
        action="append",
        dest="disclosed_systems",
        help="FHIR readers may see identifiers of this system; repeatable",
    )
    common.add_model_argument(parser, "the registry's own, which its first load learns")


def get_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _SETTING_OPTIONS if getattr(options, name) is not None}


def check_tables(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse a bad output name before the registry changes."""
    check_outputs(outputs, inputs)
    for path in filter(None, outputs):
        io.check_writable(path)


def run(options: argparse.Namespace) -> Outcome:
    if (options.target is not None) != (options.action in _TARGETS):
        raise Error("usage", f"{options.action} takes {_TARGETS.get(options.action, 'no further argument')}.")
    if any(getattr(options, name) for name in _TABLES) != (options.action == "export"):
        raise Error("usage", "export takes at least one table, such as --queue FILE. No other action takes one.")
    if bool(get_settings(options) or options.model) != (options.action == "configure"):
        raise Error("usage", "configure takes at least one setting, such as --auto-link. No other action takes one.")
    if options.action == "restore":
        return _restore(options)
    if options.no_repeat_erasures or options.restore_access:
        raise Error("usage", "Only restore takes --no-repeat-erasures and --restore-access.")
    with Registry(options.registry, actor=options.actor, create=False) as registry:
        return _ACTIONS[options.action](registry, options)


def _show_status(registry: Registry, _: argparse.Namespace) -> Outcome:
    figures = registry.figures()
    share = figures["share_linked_by_score"]
    rows = [
        ("Records", f"{figures['records']:,}"),
        ("Patients", f"{figures['patients']:,}"),
        ("Waiting for review", f"{figures['queue']:,}"),
        ("  certain", f"{figures['certain']:,}"),
        ("New records in the past day", f"{figures['new_records_past_day']:,}"),
        ("  linked by score", "-" if share is None else f"{share:.1%}"),
        ("Sources", f"{len(figures['sources']):,}"),
        ("Auto-link", "on" if figures["auto_link"] else "off"),
        ("Model", figures["model"]),
    ]
    return Outcome(align_columns(rows, words=1), {**figures, "settings": registry.settings})


def _accept(registry: Registry, options: argparse.Namespace) -> Outcome:
    receipt = registry.accept_certain(reason=options.reason)
    undo = f"samepatient registry {shlex.quote(str(options.registry))} undo {receipt.event}"
    message = f"Pairs linked: {receipt.pairs:,}. To take them all back: {undo}"
    return Outcome(message if receipt.pairs else "No certain pair is waiting.", receipt._asdict())


def _undo(registry: Registry, options: argparse.Namespace) -> Outcome:
    receipt = registry.undo(options.target, reason=options.reason)
    return Outcome(f"Undid event {options.target}.", receipt._asdict())


def _decide(registry: Registry, options: argparse.Namespace) -> Outcome:
    receipt = registry.decide_all(Path(options.target), reason=options.reason)
    message = f"Decisions recorded: {receipt.pairs:,}. Waiting for review: {registry.figures()['queue']:,}."
    return Outcome(message, receipt._asdict())


def _export(registry: Registry, options: argparse.Namespace) -> Outcome:
    paths = {name: path for name in _TABLES if (path := getattr(options, name))}
    check_tables(list(paths.values()), [options.registry])
    if options.queue:
        check_replaceable(options.queue)
    rows = {}
    for name, path in paths.items():
        table = registry.changes(options.since) if name == "changes" else getattr(registry, name)()
        io.write(table, path)
        rows[name] = len(table)
    return Outcome("\n".join(f"Wrote {paths[name]} (rows: {count:,})." for name, count in rows.items()), rows)


def _configure(registry: Registry, options: argparse.Namespace) -> Outcome:
    model = common.load_model(options)
    registry.configure(**get_settings(options), reason=options.reason)
    if model is not None:
        registry.set_model(model, reason=options.reason)
    return _show_status(registry, options)


def _erase(registry: Registry, options: argparse.Namespace) -> Outcome:
    receipt = registry.erase_patient(options.target, reason=options.reason)
    if receipt.outcome == "unchanged":
        return Outcome(f"Patient {receipt.patient_id} was already erased.", receipt._asdict())
    message = f"Erased patient {receipt.patient_id}. Earlier backups and exports still hold their values."
    return Outcome(message, receipt._asdict())


def _back_up(registry: Registry, options: argparse.Namespace) -> Outcome:
    result = registry.backup(options.target)
    return Outcome(f"Wrote and verified {_describe_copy(result)}.", _to_json(result))


def _restore(options: argparse.Namespace) -> Outcome:
    result = Registry.restore(
        options.registry,
        options.target,
        repeat_erasures=not options.no_repeat_erasures,
        restore_access=options.restore_access,
    )
    lines = [f"Restored {_describe_copy(result)}."]
    lines += [f"The damaged file is now {path}. It holds patients' values." for path in result.damaged_files]
    if not result.are_erasures_known:
        lines.append("No readable registry listed the erasures since the backup. Repeat them from your own records.")
    if result.erased:
        lines.append(f"Erased again: {' '.join(result.erased)}")
    if result.unerased:
        lines.append(f"These patients hold values that were erased after the backup: {' '.join(result.unerased)}")
    if result.removed_users:
        lines.append(
            "No readable access file showed whose access has ended. Add these users again, or repeat the restore with "
            f"--restore-access: {', '.join(result.removed_users)}"
        )
    return Outcome("\n".join(lines), {**_to_json(result), "damaged_files": list(map(str, result.damaged_files))})


def _describe_copy(result: BackupResult | RestoreResult) -> str:
    return f"{' and '.join(map(str, result.files))} (records: {result.records:,}; patients: {result.patients:,})"


def _to_json(result: BackupResult | RestoreResult) -> dict[str, Any]:
    return {**result._asdict(), "files": list(map(str, result.files))}


_ACTIONS: dict[str, Callable[[Registry, argparse.Namespace], Outcome]] = {
    "status": _show_status,
    "accept": _accept,
    "undo": _undo,
    "decide": _decide,
    "export": _export,
    "configure": _configure,
    "erase": _erase,
    "backup": _back_up,
}
