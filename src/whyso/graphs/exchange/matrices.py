"""Adjacency matrices. The same numbers mean opposite things to different tools, so none is guessed."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from whyso.graphs.edges import as_edge, as_items, as_name, narrowest_kind, spell
from whyso.graphs.exchange.sketch import Sketch, refuse_lags
from whyso.graphs.limits import MAX_MATRIX_NODES, check_edges
from whyso.runtime.errors import GraphError, LimitError, choose

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Convention(NamedTuple):
    codes: Mapping[tuple[int, int], tuple[str, ...]]
    """By (m[a, b], m[b, a]), the marks from a to b. The first entry for a mark is the one written."""
    kind: str | None = None
    weighted: bool = False


_ENDPOINTS = {(2, 3): ("->",), (2, 2): ("<->",), (2, 1): ("o->",), (1, 1): ("o-o",)}
_GADJID_LINKS = {(2, 2): ("--",), (2, 0): ("--",)}
_CAUSAL_LEARN = {(-1, 1): ("->",), (-1, -1): ("--",), (1, 1): ("<->",), (2, 1): ("o->",), (2, 2): ("o-o",)}
CONVENTIONS = {
    "row-to-column": Convention({(1, 0): ("->",), (1, 1): ("--",)}, weighted=True),
    "column-to-row": Convention({(0, 1): ("->",), (1, 1): ("--",)}, weighted=True),
    "pcalg-cpdag": Convention({(0, 1): ("->",), (1, 1): ("--",)}),
    "pcalg-pag": Convention({**_ENDPOINTS}, kind="pag"),
    "tetrad-endpoints": Convention({**_ENDPOINTS, (3, 3): ("--",)}),
    "causal-learn": Convention({**_CAUSAL_LEARN, (4, 5): ("->", "<->")}),
    "gadjid-row-to-column": Convention({(1, 0): ("->",), **_GADJID_LINKS}),
    "gadjid-column-to-row": Convention({(0, 1): ("->",), **_GADJID_LINKS}),
}


def from_matrix(matrix: Any, convention: str, nodes: Iterable[str] | None) -> Sketch:
    import numpy as np

    coding = choose("convention", convention, CONVENTIONS)
    if hasattr(matrix, "columns"):
        nodes = matrix.columns if nodes is None else nodes
        rows = row_order(list(map(str, getattr(matrix, "index", ()))), list(map(str, matrix.columns)))
        matrix = matrix if rows is None else matrix.iloc[rows]
    _check_size(max(getattr(matrix, "shape", ()), default=0))
    try:
        values = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, dtype=float)
    except (TypeError, ValueError):
        raise GraphError("A matrix must hold only numbers, in rows of equal length.") from None
    if values.ndim != 2 or values.shape[0] != values.shape[1]:
        raise GraphError(f"A matrix must be square; its shape is {values.shape}.")
    names = [as_name(name) for name in as_items(range(len(values)) if nodes is None else nodes, "names")]
    if len(names) != len(values):
        raise GraphError(f"The matrix has {len(values)} rows, but there are {len(names)} names.")
    joined = np.triu((values != 0) | (values.T != 0))
    check_edges(int(joined.sum()))
    edges = []
    for row, column in np.argwhere(joined).tolist():
        one, other, there, back = names[row], names[column], values[row, column], values[column, row]
        if row == column:
            raise GraphError(f"The diagonal must hold zeros; it has {there:g} for {spell(one)}.")
        is_weight = (
            coding.weighted and np.isfinite([there, back]).all() and (there == back or 0 in (there, back))
        )
        code = (int(there != 0), int(back != 0)) if is_weight else (there, back)
        if code not in coding.codes:
            one, other, code = other, one, code[::-1]
        if code not in coding.codes:
            raise GraphError(
                f"In the convention {convention}, {there:g} at [{spell(other)}, {spell(one)}] with {back:g} "
                f"at [{spell(one)}, {spell(other)}] is no edge that a graph can hold."
            )
        edges += [as_edge((one, mark, other)) for mark in coding.codes[code]]
    return Sketch(names, edges, coding.kind)


def to_matrix(graph: Sketch, convention: str) -> "NDArray[np.int8]":
    import numpy as np

    coding = choose("convention", convention, CONVENTIONS)
    refuse_lags(graph.edges, "A matrix")
    _check_size(len(graph.nodes))
    codes = {marks: code for code, marks in reversed(list(coding.codes.items()))}
    number = {name: place for place, name in enumerate(graph.nodes)}
    matrix = np.zeros((len(number), len(number)), dtype=np.int8)
    on_pair = Counter(edge.pair for edge in graph.edges)
    for edge in graph.edges:
        is_double = on_pair[edge.pair] > 1
        marks = ("->", "<->") if is_double else (edge.mark,)
        if marks not in codes:
            beside = " beside another edge on the same pair" * is_double
            raise GraphError(f"The convention {convention} cannot hold {edge}{beside}.")
        if edge.mark == marks[0]:
            source, target = number[edge.source], number[edge.target]
            matrix[source, target], matrix[target, source] = codes[marks]
    read_as = coding.kind or narrowest_kind(graph.edges)
    if graph.edges and (read_as == "pag") != (graph.kind == "pag"):
        raise GraphError(
            f"In the convention {convention} this {graph.kind} would read as a {read_as}, "
            "whose arrows mean something else."
        )
    return matrix


def row_order(rows: list[str], columns: list[str]) -> list[int] | None:
    """Where each column's row lies; None if the rows are in place, or merely numbered."""
    if sorted(rows) == sorted(columns):
        place = {name: number for number, name in enumerate(rows)}
        return [place[name] for name in columns]
    if any(rows == [str(first + number) for number in range(len(rows))] for first in (0, 1)):
        return None
    odd = min(set(rows) ^ set(columns), default=rows[0])
    raise GraphError(f"The rows and the columns must have the same names; they differ in {spell(odd)}.")


def _check_size(nodes: int) -> None:
    if nodes > MAX_MATRIX_NODES:
        raise LimitError(f"A matrix holds at most {MAX_MATRIX_NODES:,} nodes; this has {nodes:,}.")
