"""The order in which one time step is drawn, and what a graph leaves open about an intervention.

Variables that share a same-step link without a known direction form a block. Each member is fitted to the
causes of the whole block and to the members before it, which is right whatever those links turn out to be.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import product
from typing import NamedTuple

from whyso.graphs.edges import Edge
from whyso.graphs.graph import Graph
from whyso.graphs.walks import reach
from whyso.runtime.errors import GraphError
from whyso.tables.names import listing

MOST_OPEN_LINKS = 10
MOST_READINGS = 16

Block = tuple[str, ...]


class Rule(NamedTuple):
    name: str
    given: tuple[tuple[str, int], ...]
    """Variables and their lags."""


class Schedule(NamedTuple):
    stages: tuple[tuple[Rule, ...], ...]
    """An intervention acts once its stage is drawn, so it does not travel along a hidden link."""
    reached: frozenset[str]
    """The changed variables, and those that they can affect."""

    @property
    def rules(self) -> list[Rule]:
        return [rule for stage in self.stages for rule in stage]


def schedules(graph: Graph, changed: Collection[str] = ()) -> tuple[list[Schedule], list[Edge]]:
    """One for each way of orienting the links that matter to changing these variables, and those links."""
    blocks = _blocks(graph)
    _refuse_hidden_causes(graph, blocks, changed)
    touched = {name for block in blocks if not set(block).isdisjoint(changed) for name in block}
    links = [edge for edge in graph.edges if edge.mark == "--" and edge.source in touched]
    found: dict[object, Schedule] = {}
    for oriented in _orientations(graph, links, changed):
        same_step = Graph([e for e in oriented.edges if not e.lag and e.mark == "->"], nodes=graph.nodes)
        below = [frozenset({name, *same_step.descendants(name)} & touched) for name in changed]
        # Whatever a change does not reach within the step is drawn before it.
        order = sorted(same_step.topological_order(), key=lambda name: sum(name in own for own in below))
        stages: list[tuple[Rule, ...]] = []
        for block in blocks:
            is_open = any(link.source in block for link in links)
            rules = _rules(graph, [name for name in order if name in block] if is_open else block)
            stages += [(rule,) for rule in rules] if is_open else [rules]
        reached = _reached(oriented.edges, changed)
        found.setdefault((reached, *below), Schedule(tuple(stages), reached))
        if len(found) > MOST_READINGS:
            raise _too_open(links, changed)
    return list(found.values()), links


def _blocks(graph: Graph) -> list[Block]:
    """The strongly connected parts of one step, causes first, where an unoriented link runs both ways."""
    before: dict[str, set[str]] = {name: set() for name in graph.nodes}
    for edge in graph.edges:
        if not edge.lag:
            before[edge.target].add(edge.source)
            before[edge.source].update([edge.target] * (edge.mark != "->"))
    above = {name: reach([name], before.__getitem__) | {name} for name in graph.nodes}
    block = {name: tuple(sorted(o for o in above[name] if name in above[o])) for name in sorted(graph.nodes)}
    causes = {own: sorted({block[o] for name in own for o in before[name]} - {own}) for own in block.values()}
    return list(TopologicalSorter(causes).static_order())


def _rules(graph: Graph, members: Sequence[str]) -> tuple[Rule, ...]:
    outside = {
        (e.source, e.lag) for e in graph.edges if e.target in members and (e.lag or e.source not in members)
    }
    return tuple(
        Rule(name, tuple(sorted(outside | {(other, 0) for other in members[:place]})))
        for place, name in enumerate(members)
    )


def _reached(edges: Iterable[Edge], changed: Collection[str]) -> frozenset[str]:
    after: dict[str, list[str]] = {}
    for edge in edges:
        if edge.mark != "<->":
            after.setdefault(edge.source, []).append(edge.target)
        if edge.mark in ("--", "o-o"):
            after.setdefault(edge.target, []).append(edge.source)
    return frozenset({*changed, *reach(changed, lambda name: after.get(name, []))})


def _orientations(graph: Graph, links: list[Edge], changed: Collection[str]) -> Iterator[Graph]:
    if len(links) > MOST_OPEN_LINKS:
        raise _too_open(links, changed)
    rest = [edge for edge in graph.edges if edge not in links]
    for marks in product(("->", "<-"), repeat=len(links)):
        arrows = [link._replace(mark=mark) for link, mark in zip(links, marks, strict=True)]
        try:
            oriented = Graph([*rest, *arrows], nodes=graph.nodes)
        except GraphError:  # a cycle
            continue
        yield oriented


def _too_open(links: list[Edge], changed: Collection[str]) -> GraphError:
    return GraphError(
        f"What changing {listing(list(changed))} does turns on {len(links)} unoriented links, such as "
        f"{links[0]}. That is too many to try each way: orient some of them."
    )


def _refuse_hidden_causes(graph: Graph, blocks: list[Block], changed: Collection[str]) -> None:
    reached = _reached(graph.edges, changed)
    for edge in graph.edges:
        if edge.mark in ("->", "--"):
            continue
        if edge.lag:
            is_in_the_way = not reached.isdisjoint((edge.source, edge.target))
        else:
            block = next(block for block in blocks if edge.source in block)
            inside = [e for e in graph.edges if not e.lag and e.source in block and e.target in block]
            is_in_the_way = any(len(_reached(inside, [name])) > 1 for name in changed)
        if is_in_the_way:
            raise GraphError(
                f"The response to {listing(list(changed))} cannot be told apart from the hidden cause that "
                f"{edge} allows. Measure that cause and add it to the graph, or settle the edge."
            )
