"""Adjacency matrices in CSV. Those that whyso writes state their convention in the top left cell."""

import csv
import io
import re

from whyso.graphs.exchange.matrices import CONVENTIONS, from_matrix, row_order, to_matrix
from whyso.graphs.exchange.sketch import Sketch, refuse_names
from whyso.graphs.formats import write_rows
from whyso.runtime.errors import GraphError, choose
from whyso.runtime.spreadsheets import original_text

_STATED = re.compile(rf'^ *"?({"|".join(CONVENTIONS)})"? *(?:[,;\t|]|\r?$)', re.MULTILINE | re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TRUTHS = {"true": 1.0, "false": 0.0}
_HEAD = 2_000


def stated_convention(text: str) -> str | None:
    """The convention in the corner, unless the header of an edge list comes before it."""
    match = _STATED.search(text, 0, _HEAD)
    if match is None or re.search(r"(?im)\b(?:effect|target|to)\"? *(?:[,;\t|]|\r?$)", text[: match.start()]):
        return None
    return match[1].casefold()


def looks_like_matrix(text: str) -> bool:
    """Whether the last line is numbers, after a name at most."""
    cells = re.split(r"[,;|\s]+", text[-_HEAD:].strip(",;| \t\r\n").rpartition("\n")[2].replace('"', ""))
    return len(cells) > 1 and all(_value(cell) is not None for cell in cells[-2:])


def read(text: str, convention: str | None) -> Sketch:
    stated = stated_convention(text)
    if convention is None and stated is None:
        raise GraphError(
            "A matrix needs its convention, since tools disagree on what the numbers mean. Write it in "
            f"the top left cell, or give it to Graph.read or whyso convert: {', '.join(CONVENTIONS)}."
        )
    if convention and stated and choose("convention", convention, CONVENTIONS) is not CONVENTIONS[stated]:
        raise GraphError(f"The file says that its convention is {stated}, not {convention}.")
    names, rows = _labelled(_rows(text))
    values = [[_value(cell) for cell in row] for row in rows]
    for number, (row, own) in enumerate(zip(rows, values, strict=True), 1):
        if None in own:
            raise GraphError(f"Row {number} of the matrix has {row[own.index(None)]!r:.40}, not a number.")
    return from_matrix(values, convention or stated or "", names) if rows else Sketch([], [])


def write(graph: Sketch, convention: str, delimiter: str) -> str:
    reason = "its cells keep neither spaces around a name nor an empty one"
    refuse_names(graph.nodes, lambda name: name != name.strip() or not name, "A matrix file", reason)
    rows = (
        [name, *row] for name, row in zip(graph.nodes, to_matrix(graph, convention).tolist(), strict=True)
    )
    return write_rows([convention, *graph.nodes], rows, delimiter)


def _rows(text: str) -> list[list[str]]:
    """The cells from the header on, under the first separator that ends the last row with a number."""
    for delimiter in "\t;|, ":
        if delimiter not in text:
            continue
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [row for cells in reader if (row := _trimmed(cells))]
        except csv.Error:
            continue
        if rows and len(rows[-1]) > 1 and _value(rows[-1][-1]) is not None:
            titles = next(at for at, row in enumerate(rows) if len(row) >= max(2, len(rows[-1]) - 1))
            return rows[titles:]
    if text.strip().casefold() in CONVENTIONS:
        return []
    raise GraphError("This is no matrix: expected rows of numbers, with or without names.")


def _trimmed(cells: list[str]) -> list[str]:
    cells = [original_text(cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _labelled(rows: list[list[str]]) -> tuple[list[str] | None, list[list[str]]]:
    """The names, if there are any, and the cells that they label."""
    if not rows:
        return None, []
    (first, *rest), width = rows, len(rows[-1])
    if len(rest) == width:
        return first, rest
    if len(rows) == width - 1:
        return [row[0] for row in rows], [row[1:] for row in rows]
    if len(rows) != width:
        raise GraphError(
            f"A matrix must be square; this has {len(rows)} lines, and the last has {width} cells."
        )
    if len(first) == width and _value(first[0]) is not None:
        return None, rows
    names = first[1 - width :]
    order = row_order([row[0] for row in rest], names) or range(len(rest))
    return names, [rest[place][1:] for place in order]


def _value(cell: str) -> float | None:
    cell = cell.replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else _TRUTHS.get(cell.casefold())
