"""One fully oriented graph from among those that a cpdag or a pag stands for."""

from typing import NamedTuple

from whyso.graphs.edges import Edge
from whyso.graphs.equivalence import PartlyDirected
from whyso.graphs.graph import Graph
from whyso.graphs.walks import reach
from whyso.runtime.errors import GraphError


class Member(NamedTuple):
    graph: Graph
    """Only `->` and `<->`."""
    is_mended: bool = False
    """Whether it stands in for a graph that has no member, as a search whose tests conflict may return."""
    added: tuple[Edge, ...] = ()
    """The links that mending took."""


def one_member(graph: Graph) -> Member:
    """All members imply the same independences. The graph must have no lags."""
    if graph.kind in ("dag", "admg"):
        return Member(graph)
    try:
        return Member(graph.dag() if graph.kind == "cpdag" else _without_circles(graph))
    except GraphError:
        return _mended(graph)


def _without_circles(graph: Graph) -> Graph:
    """Zhang's member of a pag: `o->` becomes `->`, and `o-o` is oriented without a new collider."""
    circles = Graph([(edge.source, "--", edge.target) for edge in graph.edges if edge.mark == "o-o"])
    rest = [edge._replace(mark=edge.mark.lstrip("o")) for edge in graph.edges if edge.mark != "o-o"]
    return Graph([*rest, *circles.dag().edges], nodes=graph.nodes, kind="admg")


def _mended(original: Graph) -> Member:
    """Keep every arrowhead, and orient the rest. Where that would make a new collider, link its ends."""
    names = sorted(original.nodes)
    number = {name: position for position, name in enumerate(names)}
    drawn = sorted((number[edge.source], edge.mark, number[edge.target]) for edge in original.edges)
    graph = PartlyDirected(len(names), [(a, b) for a, mark, b in drawn if mark == "->"])
    links = {link for link in drawn if link[1] == "<->"}
    for source, mark, target in drawn:
        if mark == "o->" and source in reach([target], graph.children.__getitem__):
            links.add((source, "<->", target))
        elif mark == "o->":
            graph.orient(source, target)
    open_links = [(a, b) for a, mark, b in drawn if mark in ("--", "o-o")]
    graph = PartlyDirected(len(names), graph.edges()[0], open_links)
    around, waiting = graph.adjacent, set(range(len(names)))

    def unshielded(node: int) -> set[tuple[int, int]]:
        loose = around[node] - graph.parents[node]
        return {(min(a, b), max(a, b)) for a in loose for b in around[node] - around[a] - {a}}

    while waiting:
        sinks = (node for node in waiting if waiting.isdisjoint(graph.children[node]))
        sink = min(sinks, key=lambda node: (len(unshielded(node)), node))
        for a, b in unshielded(sink):
            around[a].add(b)
            around[b].add(a)
        waiting.remove(sink)
        for parent in around[sink]:
            around[parent].remove(sink)
            links.add((parent, "->", sink))
    mended = Graph([(names[a], mark, names[b]) for a, mark, b in links], nodes=original.nodes)
    pairs = {edge.pair for edge in original.edges}
    return Member(mended, True, tuple(edge for edge in mended.edges if edge.pair not in pairs))
