"""Column names: making them unique, reading what they hint at, and listing them in notes."""

import re
from collections.abc import Sequence
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+|#")


def unique_names(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """A name for each label, and notes. Blanks are named by position, and repeats are numbered."""
    taken = set(labels)
    names: dict[str, None] = {}
    notes = []
    for position, label in enumerate(labels):
        name = label
        if not label or label in names:
            name = stem = label or f"x{position}"
            copy = 1
            while name in taken:
                copy += 1
                name = f"{stem}_{copy}"
            taken.add(name)
            fault = f"repeats the name {label!r}" if label else "has no name"
            notes.append(f"Column {position + 1} {fault}, so it is called {name!r}.")
        names[name] = None
    return list(names), notes


@lru_cache(8192)
def words(name: str) -> str:
    """The words of a name in lower case: `plotID`, `plot_id` and `Plot Id` all give `plot id`."""
    return " ".join(_WORD.findall(name)).casefold()


def listing(names: Sequence[str], most: int | None = None) -> str:
    """`'a', 'b' and 'c'`, with a count in place of the names past the first `most`."""
    shown = [repr(name) for name in names[:most]]
    if len(shown) < len(names):
        shown.append(f"{len(names) - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
