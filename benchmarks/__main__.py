"""Prints the tables that docs/benchmarks.md quotes."""

import argparse
import warnings
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

TABLES = {
    name: table
    for module in iter_modules([str(Path(__file__).parent)])
    if module.name != "__main__"
    for name, table in getattr(import_module(f"benchmarks.{module.name}"), "TABLES", {}).items()
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default")
parser.add_argument("--data", type=Path, help="the folder of public data sets; without it they are skipped")
arguments = parser.parse_args()
if unknown := set(arguments.tables) - set(TABLES):
    parser.error(f"no such table: {', '.join(sorted(unknown))}")

warnings.filterwarnings("ignore", module="andrey|benchmarks|causallearn|hyppo|pgmpy")
for name in arguments.tables or TABLES:
    print(f"\n### {name}\n", flush=True)
    TABLES[name](arguments.data)
