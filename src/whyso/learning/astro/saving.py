"""The files that a light curve and a table of candidates are saved as."""

from typing import Any

from whyso.display.plotting import figure_content
from whyso.graphs.formats import ending
from whyso.runtime.errors import OptionError
from whyso.runtime.files import PathLike, write_bytes

_ENDINGS = (".json", ".csv", ".tsv", ".parquet", ".png", ".svg")


def check_ending(path: PathLike) -> str:
    if ending(path) not in _ENDINGS:
        raise OptionError(f"This result is saved as {', '.join(_ENDINGS)}; got {str(path)!r}.")
    return ending(path)


def save(result: Any, path: PathLike) -> None:
    from whyso.tables.writing import write_table

    suffix = check_ending(path)
    if suffix == ".json":
        write_bytes(path, f"{result.to_json()}\n".encode())
    elif suffix in (".png", ".svg"):
        write_bytes(path, figure_content(result.plot(), suffix[1:]))
    else:
        write_table(result.table, path)
