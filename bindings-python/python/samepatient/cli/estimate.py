"""``samepatient estimate``."""

import argparse
from collections import Counter
from pathlib import Path
from typing import Any

from samepatient import io, tables
from samepatient.api.estimate import Estimate, collision_probability, estimate, national_figures, u_probability
from samepatient.cli import common
from samepatient.cli.outcome import Outcome
from samepatient.errors import Error
from samepatient.io.options import find_column
from samepatient.io.output import check_outputs, write_text
from samepatient.results.display import figures as display
from samepatient.results.display.text import align_columns

EXAMPLES = [
    "samepatient estimate patients.csv --out model.json",
    "samepatient estimate --rule given,family,birth_date,postal_code",
    "samepatient estimate --counts surnames.csv --fuzzy --population 300000000",
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("file", type=Path, nargs="?", help=f"the patients: {common.FORMATS} (default: US figures)")
    source.add_argument("--counts", metavar="FILE", type=Path, help="a table of values, then a column named count")
    parser.add_argument(
        "--rule", metavar="FIELD,...", action="append", default=[], help="give this rule's collision probability"
    )
    parser.add_argument("--out", metavar="FILE", type=Path, help="the model with the proposed u in place, as JSON")
    common.add_model_argument(parser, "the default model")
    counts = parser.add_argument_group("with --counts")
    counts.add_argument("--fuzzy", action="store_true", help="values one edit apart also agree")
    counts.add_argument("--min-length", metavar="N", type=int, default=5, help="if both are this long (default: 5)")
    counts.add_argument("--population", metavar="N", type=float, help="everyone, if the list is truncated")
    common.add_reading_arguments(parser)


def run(options: argparse.Namespace) -> Outcome:
    if options.out and not options.file:
        raise Error("usage", "--out needs a file of patients to estimate from.")
    if (options.rule and options.counts) or ((options.fuzzy or options.population) and not options.counts):
        raise Error("usage", "--fuzzy and --population go with --counts, and --rule goes without it.")
    rules = {rule: [field.strip() for field in rule.split(",")] for rule in options.rule}
    if options.counts:
        return _estimate_from_counts(options)
    if options.file:
        return _estimate_from_records(options, rules)
    figures = [figure._asdict() for figure in national_figures().values()]
    found = [_assess_rule(name, fields) for name, fields in rules.items()]
    text = "\n".join(display.format_collision(rule["name"], rule["collision"]) for rule in found)
    return Outcome(text or display.format_population(figures), {"figures": figures, "rules": found})


def _estimate_from_records(options: argparse.Namespace, rules: dict[str, list[str]]) -> Outcome:
    check_outputs([options.out], [options.file, common.get_model_path(options)])
    table = common.read_input(options.file, options)
    found = estimate(table, model=common.load_model(options), **common.get_read_arguments(options))
    data = found.to_dict()
    data["rules"] += [
        _assess_rule(name, {field: _get_u(found, field) for field in fields}) for name, fields in rules.items()
    ]
    text = display.format_estimate(data)
    if options.out:
        write_text(options.out, found.model.to_json())
        text += f"\n\nWrote {options.out}: the model with the proposed u."
    return Outcome(text, data)


def _assess_rule(name: str, fields: list[str] | dict[str, float]) -> dict[str, Any]:
    return {"name": name, "collision": collision_probability(fields)._asdict()}


def _get_u(found: Estimate, name: str) -> float:
    usable = {field.field: u for field in found.fields.values() if (u := field.u or field.proposed_u)}
    if name not in usable:
        raise Error("too_little_data", f"The file gives no u for {name!r}. Choose from: {', '.join(usable)}.", name)
    return usable[name]


def _estimate_from_counts(options: argparse.Namespace) -> Outcome:
    table = tables.wrap_table(io.read(options.counts, sheet=options.sheet, encoding=options.encoding, expect=["count"]))
    column = find_column(table, next((name for name in table.names if name.strip().lower() == "count"), "count"))
    if len(table.names) < 2:
        raise Error("missing_column", "The table needs a column of values beside count.")
    counts: Counter[str | None] = Counter()
    values = table.get_text(1 if column == 0 else 0).tolist()
    for row, (value, count) in enumerate(zip(values, table.get_text(column).tolist(), strict=True)):
        try:
            counts[value] += int((count or "").replace(",", "").removesuffix(".0"))
        except ValueError:
            raise Error("invalid_input", f"Count {row + 1} is not a whole number.", "count", row) from None
    found = u_probability(counts, options.fuzzy, min_length=options.min_length, population=options.population)
    rows = [["u (unbiased)", display.format_rate(found.unbiased)], ["u (simple)", display.format_rate(found.simple)]]
    if options.population:
        rows += [
            ["Lower bound", display.format_rate(found.lower_bound)],
            ["Coverage", display.format_rate(found.coverage)],
        ]
    rows += [["Values", f"{found.distinct:,}"], ["People", f"{found.total:,.0f}"]]
    return Outcome(align_columns(rows, words=1), found._asdict())
