"""The independences that a diagram implies, one for each pair of nodes that it can separate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from whyso.graphs.graph import Graph
from whyso.graphs.members import one_member
from whyso.graphs.walks import find_cycle, reach
from whyso.runtime.errors import GraphError

Link = tuple[int, str, int]
"""Source, mark and target, where the mark is `->` or `<->`."""


class Claim(NamedTuple):
    """That x and y are independent given `given`."""

    x: int
    y: int
    given: tuple[int, ...]

    @classmethod
    def of(cls, x: int, y: int, given: Iterable[int]) -> "Claim":
        return cls(min(x, y), max(x, y), tuple(sorted(given)))

    def relabelled(self, labels: Sequence[int]) -> "Claim":
        return Claim.of(labels[self.x], labels[self.y], (labels[node] for node in self.given))


@dataclass(frozen=True)
class Diagram:
    """Arrows and hidden common causes among numbered nodes."""

    size: int
    links: frozenset[Link]
    is_mended: bool = False
    """Whether it stands in for a graph that has no member."""
    added: frozenset[Link] = frozenset()
    """The links that mending took."""

    @classmethod
    def of(cls, graph: Graph, names: Sequence[str]) -> "Diagram":
        """A member of the graph's class. All members imply the same independences.

        A search whose tests conflict may return a graph without members. That is mended.
        """
        if lagged := next((edge for edge in graph.edges if edge.lag), None):
            raise GraphError(f"check needs a graph without lags; this one has {lagged}.")
        number = {name: position for position, name in enumerate(names)}
        member = one_member(graph)
        links, added = (
            frozenset((number[edge.source], edge.mark, number[edge.target]) for edge in edges)
            for edges in (member.graph.edges, member.added)
        )
        return cls(len(names), links, member.is_mended, added)

    def edited(self, add: Iterable[Link] = (), remove: Iterable[Link] = ()) -> "Diagram":
        return Diagram(self.size, self.links.difference(remove).union(add))

    @property
    def has_cycle(self) -> bool:
        return bool(find_cycle(dict(enumerate(self._parents))))

    def claims(self) -> list[Claim]:
        return [claim for pair in combinations(range(self.size), 2) if (claim := self.claim(*pair))]

    def claim(self, x: int, y: int) -> Claim | None:
        """What separates the two, if anything does: in a dag, the parents of one that is not the cause."""
        blankets = [
            blanket
            for node, other in ((y, x), (x, y))
            if node not in self._ancestry[other] and other not in (blanket := self._blanket(node, other))
        ]
        blankets.sort(key=len)
        return Claim.of(x, y, blankets[0]) if blankets else None

    def _blanket(self, node: int, other: int) -> set[int]:
        """Among the ancestors of both: what hidden causes tie to `node`, and the parents of all that."""
        if not self._confounded[node]:
            return self._parents[node]
        ancestors = self._ancestry[node] | self._ancestry[other]
        district = reach([node], lambda member: self._confounded[member] & ancestors)
        return district.union(*(self._parents[member] for member in district)) - {node}

    @cached_property
    def _parents(self) -> list[set[int]]:
        return self._sources((source, target) for source, mark, target in self.links if mark == "->")

    @cached_property
    def _confounded(self) -> list[set[int]]:
        return self._sources(p for a, mark, b in self.links if mark == "<->" for p in ((a, b), (b, a)))

    @cached_property
    def _ancestry(self) -> list[set[int]]:
        return [reach([node], self._parents.__getitem__) for node in range(self.size)]

    def _sources(self, pairs: Iterable[tuple[int, int]]) -> list[set[int]]:
        sources: list[set[int]] = [set() for _ in range(self.size)]
        for source, target in pairs:
            sources[target].add(source)
        return sources
