"""Markov equivalence on numbered nodes: Meek's rules, and the dags that a partly directed graph stands for.

An arrow is a pair (cause, effect). A link has no direction and is a pair (low, high).
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Self

from whyso.graphs.edges import Edge

Pair = tuple[int, int]


def essential_edges(
    parents: Sequence[Collection[int]], fixed: Collection[Pair] = ()
) -> tuple[set[Pair], set[Pair]]:
    """The arrows and links common to the dags that are equivalent to this one and hold the `fixed` arrows."""
    graph = PartlyDirected(len(parents), links=((p, node) for node, own in enumerate(parents) for p in own))
    for node, own in enumerate(parents):
        for parent in own:
            if len(graph.adjacent[parent].intersection(own)) < len(own) - 1:
                graph.orient(parent, node)
    for cause, effect in fixed:
        graph.orient(cause, effect)
    graph.close()
    return graph.edges()


class PartlyDirected:
    """A mutable graph of arrows and links. Its members orient the links with no cycle and no new collider."""

    def __init__(self, size: int, arrows: Iterable[Pair] = (), links: Iterable[Pair] = ()) -> None:
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]
        self.links: list[set[int]] = [set() for _ in range(size)]
        for one, other in links:
            self.links[one].add(other)
            self.links[other].add(one)
        for cause, effect in arrows:
            self.orient(cause, effect)
        self.adjacent = [self.parents[node] | self.children[node] | self.links[node] for node in range(size)]

    @classmethod
    def from_edges(cls, names: Sequence[str], edges: Collection[Edge]) -> Self:
        """The `->` and `--` edges, with nodes numbered by their place in `names`."""
        index = {name: number for number, name in enumerate(names)}
        arrows, links = (
            [(index[edge.source], index[edge.target]) for edge in edges if edge.mark == mark]
            for mark in ("->", "--")
        )
        return cls(len(names), arrows, links)

    def edges(self) -> tuple[set[Pair], set[Pair]]:
        """The arrows and the links."""
        return (
            {(cause, effect) for effect, causes in enumerate(self.parents) for cause in causes},
            {(low, high) for low, others in enumerate(self.links) for high in others if low < high},
        )

    def orient(self, cause: int, effect: int) -> None:
        self.links[cause].discard(effect)
        self.links[effect].discard(cause)
        self.children[cause].add(effect)
        self.parents[effect].add(cause)

    def close(self) -> None:
        """Apply Meek's rules until none applies."""
        self._propagate(set(range(len(self.links))))

    def suppose(self, cause: int, effect: int) -> list[Pair]:
        """Orient a link of a closed graph and close it again. Returns the new arrows, for `retract`."""
        self.orient(cause, effect)
        return [(cause, effect), *self._propagate(self._affected_by_arrow_into(effect))]

    def retract(self, arrows: Iterable[Pair]) -> None:
        for cause, effect in arrows:
            self.children[cause].remove(effect)
            self.parents[effect].remove(cause)
            self.links[cause].add(effect)
            self.links[effect].add(cause)

    def extension(self) -> list[set[int]] | None:
        """Each node's parents in one member, or None if there is no member (Dor and Tarsi's algorithm)."""
        remaining = [nodes.copy() for nodes in self.adjacent]
        waiting = set(range(len(remaining)))
        while waiting:
            node = waiting.pop()
            around = remaining[node]
            is_sink = around.isdisjoint(self.children[node]) and all(
                len(around & remaining[other]) == len(around) - 1
                for other in around
                if other in self.links[node]
            )
            if is_sink:
                for other in around:
                    remaining[other].remove(node)
                waiting |= around
        # A removed sink keeps its neighbours as parents. An edge still held at both ends is stuck.
        stuck = any(node in remaining[other] for node, around in enumerate(remaining) for other in around)
        return None if stuck else remaining

    def members(self) -> Iterator[set[Pair]]:
        """The arrows of each member in turn. The graph is changed along the way."""
        if self.extension() is None:
            return
        self.close()
        links = sorted(self.edges()[1])
        # Either way of orienting a link of a closed graph leaves a member, so no branch is a dead end.
        choices: list[tuple[int, list[Pair]]] = []
        start = 0
        while True:
            for place in range(start, len(links)):
                low, high = links[place]
                if high in self.links[low]:
                    choices.append((place, self.suppose(low, high)))
            yield self.edges()[0]
            while True:
                if not choices:
                    return
                start, arrows = choices.pop()
                self.retract(arrows)
                if arrows[0] == links[start]:
                    low, high = links[start]
                    choices.append((start, self.suppose(high, low)))
                    break

    def _affected_by_arrow_into(self, node: int) -> set[int]:
        """The nodes into which a rule may newly point a link."""
        return {node} | self.links[node] | self.children[node]

    def _propagate(self, waiting: set[int]) -> list[Pair]:
        oriented = []
        while waiting:
            effect = waiting.pop()
            for cause in tuple(self.links[effect]):
                if self._is_compelled(cause, effect):
                    self.orient(cause, effect)
                    oriented.append((cause, effect))
                    waiting |= self._affected_by_arrow_into(effect)
        return oriented

    def _is_compelled(self, cause: int, effect: int) -> bool:
        """Whether one of Meek's rules, in order 1 to 4, turns cause -- effect into cause -> effect."""
        parents, adjacent = self.parents, self.adjacent
        if not parents[cause] <= adjacent[effect] or not self.children[cause].isdisjoint(parents[effect]):
            return True
        between = self.links[cause] & parents[effect]
        return any(
            len(between & adjacent[node]) < len(between) - 1
            or not parents[node] & adjacent[cause] <= adjacent[effect]
            for node in between
        )
