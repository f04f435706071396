#!/usr/bin/env python3
"""Rebuilds core/data/rare_given_names.bin: a Bloom filter of the Census given names that given_names.txt lacks.

scripts/make_name_filter.py REFERENCE_DIRECTORY
"""

import argparse
import csv
from pathlib import Path

DATA_DIRECTORY = Path(__file__).resolve().parent.parent / "core" / "data"
# About 6% false positives, each of which only sends a typo of a rare name to review.
BITS_PER_NAME = 6
HASH_COUNT = 4


def hash_name(name: str) -> int:
    """Return the 64-bit FNV-1a hash, as core/src/text/name_model.rs computes it."""
    result = 0xCBF29CE484222325
    for byte in name.encode():
        result = (result ^ byte) * 0x100000001B3 % 2**64
    return result


def write_filter(reference_directory: Path) -> None:
    listed = set((DATA_DIRECTORY / "given_names.txt").read_text(encoding="utf-8").split())
    with (reference_directory / "first_names_2020.csv").open(encoding="utf-8") as file:
        names = {row["name"] for row in csv.DictReader(file)} - listed
    bits = bytearray(len(names) * BITS_PER_NAME // 8)
    for name in names:
        start, step = divmod(hash_name(name), 2**32)
        for index in range(HASH_COUNT):
            byte_index, bit_index = divmod((start + index * step) % (8 * len(bits)), 8)
            bits[byte_index] |= 1 << bit_index
    (DATA_DIRECTORY / "rare_given_names.bin").write_bytes(bits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("reference_directory", type=Path)
    write_filter(parser.parse_args().reference_directory)
