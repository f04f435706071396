#!/usr/bin/env python3
"""Rewrites the weights in fixtures/pairs.json from the installed build. Run it after changing the default model."""

import json
from pathlib import Path

import samepatient as sp

PAIRS = Path(__file__).resolve().parent.parent / "fixtures" / "pairs.json"

if __name__ == "__main__":
    cases = json.loads(PAIRS.read_text(encoding="utf-8"))
    for case in cases:
        case["output"]["weight"] = round(sp.compare(case["input"]["a"], case["input"]["b"]).weight, 10)
    lines = ",\n".join(f"  {json.dumps(case, ensure_ascii=False)}" for case in cases)
    PAIRS.write_text(f"[\n{lines}\n]\n", encoding="utf-8")
