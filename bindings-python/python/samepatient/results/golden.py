"""The table of golden records."""

from typing import Any

from samepatient import _native
from samepatient.io.side import Sides


def build_golden_records(core: _native.Dedupe, sides: Sides, policy: dict[str, Any], id_column: str) -> Any:
    """A table of the first side's kind: the values first, then the record that each came from."""
    table = sides[0].table
    # Values keep their type unless the core had to combine several columns or tables.
    read = (
        {table.names[index]: index for index, _ in sides[0].columns.roles}
        if len(sides) == 1 and not sides.names
        else {}
    )
    typed = {name: index for name, index in read.items() if table.names.count(name) == 1}
    keys = [
        (prefix, None if side.source_column is None else side.columns.texts[side.source_column], side.id_text)
        for side, prefix in zip(sides, ("left:", "right:") if sides.is_link else [""] * len(sides), strict=True)
    ]
    golden = _native.golden(core, [side.columns for side in sides], keys, list(typed), policy)
    columns: dict[str, Any] = {
        id_column: core.patient_ids(0, sides.starts[-1]).take(golden["first_rows"]),
        "records": golden["sizes"],
    }
    origins = {}
    for name, text, chosen, origin in golden["columns"]:
        values = table.take(typed[name], chosen) if text is None else text
        while name in columns:
            name += "_"
        columns[name], origins[f"{name}_from"] = values, origin
    return table.build({**columns, **origins})
