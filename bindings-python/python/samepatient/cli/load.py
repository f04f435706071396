"""``samepatient load``."""

import argparse
import shlex
from pathlib import Path

from samepatient import io
from samepatient.cli import common, load_hl7
from samepatient.cli.outcome import Outcome
from samepatient.cli.registry import add_actor_arguments, add_setting_arguments, check_tables, get_settings
from samepatient.registry import Registry

EXAMPLES = [
    "samepatient load mpi.db extract.csv --source clinic --out crosswalk.csv",
    "samepatient load mpi.db all_sources.parquet --auto-link",
    "samepatient load mpi.db extract.csv --source clinic --full-snapshot --dry-run",
    "samepatient load mpi.db feed.hl7",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("registry", type=Path, help="the registry's file, which is made if there is none")
    parser.add_argument(
        "file", type=Path, help=f"the extract, with an id or MRN column: {common.FORMATS}; or HL7 v2 messages"
    )
    parser.add_argument("--source", metavar="NAME", help="the system that the rows come from, if no column names it")
    parser.add_argument("--full-snapshot", action="store_true", help="remove the source's records that the file lacks")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and change nothing")
    parser.add_argument(
        "--max-change",
        metavar="SHARE",
        type=float,
        help="stop if more of a source's records would be rewritten or removed (default: 0.2; 1 allows all)",
    )
    parser.add_argument(
        "--patient-id-column", metavar="NAME", help="adopt another index's patient ids and groups from this column"
    )
    add_actor_arguments(parser)
    outputs = parser.add_argument_group("outputs, each in the format that its name says")
    outputs.add_argument("--out", metavar="FILE", type=Path, help="each row's source, id, patient_id and status")
    outputs.add_argument("--changes", metavar="FILE", type=Path, help="stored records whose patient id this changed")
    add_setting_arguments(parser)
    common.add_reading_arguments(parser)


def run(options: argparse.Namespace) -> Outcome:
    if load_hl7.is_hl7_file(options.file):
        return load_hl7.run(options)
    check_tables([options.out, options.changes], [options.registry, options.file, common.get_model_path(options)])
    table, model = common.read_input(options.file, options), common.load_model(options)
    path = None if options.dry_run and not options.registry.exists() else options.registry
    with Registry(path, actor=options.actor) as registry:
        result = registry.load(
            table,
            source=options.source,
            full_snapshot=options.full_snapshot,
            dry_run=options.dry_run,
            max_change=options.max_change,
            patient_id_column=options.patient_id_column,
            model=model,
            reason=options.reason,
            **common.get_read_arguments(options),
            **get_settings(options),
        )
    name = shlex.quote(str(options.registry))
    lines = [*table.notes, result.describe(f"To link them as one batch: samepatient registry {name} accept")]
    for output, written in ((options.out, result.crosswalk), (options.changes, result.changes)):
        if output:
            io.write(written, output)
            lines.append(f"Wrote {output}.")
    return Outcome("\n".join(lines), result.summary)
