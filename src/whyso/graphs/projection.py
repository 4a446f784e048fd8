"""The latent projection: the same causal claims about the nodes that were measured."""

from collections import defaultdict
from collections.abc import Iterable, Set

from whyso.graphs.edges import Edge
from whyso.graphs.limits import MAX_EDGES, check_edges
from whyso.graphs.walks import reach
from whyso.runtime.errors import LimitError

_MAX_STEPS = 5 * MAX_EDGES


def projected(edges: Iterable[Edge], hidden: Set[str]) -> list[Edge]:
    """Of `->` and `<->` edges: an arrow for each hidden chain, and `<->` for each hidden common cause."""
    parents: dict[str, set[str]] = defaultdict(set)
    children: dict[str, set[str]] = defaultdict(set)
    siblings: dict[str, set[str]] = defaultdict(set)
    for source, mark, target, _ in edges:
        (children if mark == "->" else siblings)[source].add(target)
        (parents if mark == "->" else siblings)[target].add(source)
    steps = 0

    def near(node: str, relatives: dict[str, set[str]]) -> set[str]:
        nonlocal steps
        steps += 1 + len(relatives[node])
        if steps > _MAX_STEPS:
            raise LimitError(f"Following the hidden nodes takes more than the limit of {_MAX_STEPS:,} steps.")
        return relatives[node]

    def around(nodes: Iterable[str], relatives: dict[str, set[str]]) -> set[str]:
        return set().union(*(near(node, relatives) for node in nodes))

    found = []
    for node in sorted({*parents, *siblings} - hidden):
        above = reach([node], lambda other: near(other, parents) & hidden)
        sources = (above - {node}) | around(above, siblings)
        below = reach(sources & hidden, lambda other: near(other, children) & hidden)
        tied = (sources | around(below, children)) - hidden
        found.append((node, "->", around(above, parents) - hidden - {node}))
        found.append((node, "<->", {other for other in tied if other < node}))
    check_edges(sum(len(others) for _, _, others in found))
    return [Edge(other, mark, node) for node, mark, others in found for other in others]
