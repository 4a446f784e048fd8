"""Prints the tables that docs/benchmarks.md quotes."""

import argparse
import warnings
from pathlib import Path

from benchmarks import (
    checking,
    conditional,
    constraint_speed,
    discovery_accuracy,
    discovery_speed,
    kernel_tests,
    ladder,
    mechanisms,
    pair_transfer,
    pair_worlds,
    pairs,
)

TABLES = {
    name: table
    for module in (
        discovery_accuracy,
        discovery_speed,
        conditional,
        kernel_tests,
        constraint_speed,
        checking,
        pairs,
        pair_worlds,
        pair_transfer,
        ladder,
        mechanisms,
    )
    for name, table in module.TABLES.items()
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default")
parser.add_argument("--data", type=Path, help="the folder of public data sets; without it they are skipped")
arguments = parser.parse_args()
if unknown := set(arguments.tables) - set(TABLES):
    parser.error(f"no such table: {', '.join(sorted(unknown))}")

warnings.filterwarnings("ignore", module="andrey|benchmarks|causallearn|hyppo")
for name in arguments.tables or TABLES:
    print(f"\n### {name}\n", flush=True)
    TABLES[name](arguments.data)
