"""What a file says, before it is checked as a graph, and the rules that the formats share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from whyso.graphs.edges import KINDS, Edge, as_edge, narrowest_kind, spell
from whyso.runtime.errors import GraphError

ENDS = {"->": "->", "--": "--", "<->": ">>", "o->": "o>", "o-o": "oo"}
"""By mark, what lies at the source and at the target: a tail `-`, an arrowhead `>` or a circle `o`."""
_MARKS = {ends: mark for mark, ends in ENDS.items()}
_SERIAL_NUMBER = re.compile(r"(?:n|node)?[0-9]+(?:::n[0-9]+)*", re.IGNORECASE)
_YES, _NO = ("true", "yes", "1", "1.0"), ("false", "no", "0", "0.0")


class Sketch(NamedTuple):
    nodes: Sequence[str]
    edges: Sequence[Edge]
    kind: str | None = None
    latent: frozenset[str] = frozenset()

    @property
    def unimplied_kind(self) -> str | None:
        """The kind, if the marks alone would not tell it."""
        return None if self.kind == narrowest_kind(self.edges) else self.kind


def edge_with_ends(one: str, ends: str, other: str, lag: Any = 0) -> Edge:
    if ends in _MARKS:
        return as_edge((one, _MARKS[ends], other, lag))
    if ends[::-1] in _MARKS and not lag:
        return as_edge((other, _MARKS[ends[::-1]], one))
    if ends[::-1] in _MARKS:
        raise GraphError(f"The lagged edge from {spell(one)} to {spell(other)} points back in time.")
    raise GraphError(
        f"The edge between {spell(one)} and {spell(other)} has a circle and a tail, which allows for "
        "selection bias. A graph cannot hold that."
    )


def stated_kind(value: object) -> str | None:
    """Other tools may use the word `kind` for something else."""
    return value if isinstance(value, str) and value in KINDS else None


def node_names(nodes: Mapping[Any, Mapping[str, Any]]) -> dict[Any, str]:
    """By identifier: itself, or its `name` or `label` where the identifiers are mere serial numbers."""
    numbered = all(_SERIAL_NUMBER.fullmatch(str(node)) for node in nodes)
    return {
        node: str(fields.get("name", fields.get("label", node)) if numbered else node)
        for node, fields in nodes.items()
    }


def is_latent(fields: Mapping[str, Any]) -> bool:
    words = {str(key).casefold(): str(value).casefold() for key, value in fields.items()}
    return words.get("observed") in _NO or any(words.get(key) in _YES for key in ("latent", "unobserved"))


def selection_error(name: str) -> GraphError:
    return GraphError(
        f"{spell(name)} is marked as selected, and a graph cannot hold selection bias. "
        "Remove the mark, and condition on that node in your queries."
    )


def refuse_lags(edges: Iterable[Edge], format: str) -> None:
    if lagged := next((edge for edge in edges if edge.lag), None):
        raise GraphError(f"{format} cannot hold the lag of {lagged}. Write graph.unrolled(), or use JSON.")


def refuse_names(names: Iterable[str], is_unfit: Callable[[str], object], format: str, reason: str) -> None:
    for name in filter(is_unfit, names):
        raise GraphError(f"{format} cannot hold the name {spell(name)}: {reason}. Rename it, or use JSON.")
