"""The two views of a graph with lags: summarised over time, and unrolled in it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from whyso.graphs.edges import Edge, spell
from whyso.runtime.errors import LimitError, whole_number
from whyso.runtime.naming import lagged_name

MAX_UNROLLED = 1_000_000


class Link(NamedTuple):
    """All the edges of one mark from `source` to `target`."""

    source: str
    mark: str
    target: str
    lags: tuple[int, ...]

    def __str__(self) -> str:
        return f"{spell(self.source)} {self.mark} {spell(self.target)}  ({self.when})"

    @property
    def when(self) -> str:
        return f"lag{'s' * (len(self.lags) > 1)} {', '.join(map(str, self.lags))}"

    @property
    def edges(self) -> tuple[Edge, ...]:
        return tuple(Edge(self.source, self.mark, self.target, lag) for lag in self.lags)


@dataclass(frozen=True, repr=False)
class Summary:
    """What affects what, at any lag. Feedback shows as a cycle, and memory as a link to the same node."""

    nodes: tuple[str, ...]
    links: tuple[Link, ...]

    @classmethod
    def of(cls, nodes: tuple[str, ...], edges: Iterable[Edge]) -> Self:
        lags: dict[tuple[str, str, str], list[int]] = {}
        for edge in edges:
            lags.setdefault(edge[:3], []).append(edge.lag)
        return cls(nodes, tuple(Link(*ends, tuple(sorted(own))) for ends, own in lags.items()))

    def __repr__(self) -> str:
        joined = {name for link in self.links for name in (link.source, link.target)}
        return "\n".join([*map(str, self.links), *(spell(node) for node in self.nodes if node not in joined)])

    def to_dict(self) -> dict[str, Any]:
        links = [link._asdict() | {"lags": list(link.lags)} for link in self.links]
        return {"nodes": list(self.nodes), "links": links}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2)


def window(nodes: Sequence[str], edges: Sequence[Edge], steps: int | None) -> range:
    """The lags of the steps to unroll, earliest first."""
    longest = max((edge.lag for edge in edges), default=0)
    count = longest + 1 if steps is None else whole_number("steps", steps, 1)
    if count * (len(nodes) + len(edges)) > MAX_UNROLLED:
        raise LimitError(
            f"{count:,} steps of this graph are past the limit of {MAX_UNROLLED:,} nodes and edges."
        )
    return range(count - 1, -1, -1)


def copies(edge: Edge, lags: range) -> list[Edge]:
    """The edge at each step where both its ends lie within the window."""
    return [
        Edge(lagged_name(edge.source, lag + edge.lag), edge.mark, lagged_name(edge.target, lag))
        for lag in lags
        if lag + edge.lag in lags
    ]


def unrolled(nodes: Sequence[str], edges: Sequence[Edge], steps: int | None) -> tuple[list[str], list[Edge]]:
    lags = window(nodes, edges, steps)
    names = [lagged_name(node, lag) for lag in lags for node in nodes]
    return names, [copy for edge in edges for copy in copies(edge, lags)]
