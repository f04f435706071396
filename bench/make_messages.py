#!/usr/bin/env python3
"""Write the first rows of a file from make_households.py as HL7 v2 A04 registrations from a new source.

bench/make_messages.py HOUSEHOLDS.csv MESSAGES.hl7
"""

import sys
import time
from collections.abc import Hashable
from pathlib import Path

from workload import read_table

import samepatient as sp

MESSAGE_COUNT = 2000

Row = dict[Hashable, str]


def build_message(event: str, control_id: int, row: Row) -> bytes:
    def join_components(*names: str) -> str:
        return "^".join(row[name].translate(dict.fromkeys(map(ord, "|^~\\&"), " ")) for name in names)

    birth_date = str(sp.normalize({"birth_date": row["birth_date"]}).get("birth_date", ""))
    fields = {
        3: f"{row['mrn']}^^^{row['source']}^MR",
        5: join_components("family", "given", "middle", "suffix"),
        7: birth_date.replace("-", "") if birth_date[:1].isdigit() and "?" not in birth_date else "",
        8: row["sex"],
        11: f"{join_components('street')}^^{join_components('city', 'state', 'postal_code')}",
        13: join_components("phone"),
        19: row["ssn"],
    }
    header = f"MSH|^~\\&|REG|BENCH|MPI|HUB|{time.strftime('%Y%m%d%H%M%S%z')}||ADT^{event}|{control_id}|P|2.5"
    pid = "|".join(["PID", *(fields.get(number, "") for number in range(1, 20))])
    return f"{header}\r{pid}\rPV1|1|O\r".encode()


def main(households: Path, output: Path) -> None:
    table = read_table(households, MESSAGE_COUNT)
    rows = table.assign(source="adt", mrn="A" + table.id).to_dict("records")
    output.write_bytes(b"".join(build_message("A04", index, row) for index, row in enumerate(rows)))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
