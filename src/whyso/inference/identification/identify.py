"""Whether a graph settles a query, before any data are seen."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from whyso.graphs.edges import as_items, as_name, spell
from whyso.graphs.graph import Graph, as_graph
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.formulas import settled_formula
from whyso.inference.identification.readings import readings
from whyso.inference.identification.result import Identification
from whyso.inference.queries.parsing import parse
from whyso.inference.queries.tree import terms_of
from whyso.inference.queries.vocabulary import Symbols
from whyso.runtime.errors import GraphError, QueryError, choose, suggestion

_AVAILABLE = {name: name for name in ("observations", "experiments")}


def identify(
    graph: Any, query: str, *, available: str = "observations", hidden: str | Iterable[str] = ()
) -> Identification:
    """The formula for a query such as "P(y | do(x))", or what stands in its way.

    `available` is "observations", or "experiments" if any variables could be randomised.
    `hidden` names the nodes that are drawn but not measured.
    """
    graph, available = without_lags(graph, "identify"), choose("available", available, _AVAILABLE)
    hidden = nodes_named(graph, hidden)
    tree = parse(query, Symbols(frozenset(graph.nodes)))
    terms = terms_of(tree)
    for name in hidden:
        if any(name in term.treatments | term.outcomes for term in terms):
            raise QueryError(f"{spell(name)} is hidden, so a query can neither set it nor ask about it.")

    @cache
    def projected(diagram: Diagram) -> Diagram:
        nodes = diagram.numbers(name for name in hidden if name in diagram.number)
        return Diagram.of(diagram.hiding(nodes)) if nodes else diagram

    found = {term: readings(graph, term) for term in terms}
    diagrams = {term: tuple(map(projected, own.diagrams)) for term, own in found.items()}
    return Identification(
        graph=graph,
        query=query.strip(),
        available=available,
        hidden=hidden,
        formula=settled_formula(tree, diagrams, with_experiments=available == "experiments"),
        notes=tuple(dict.fromkeys(note for own in found.values() for note in own.notes)),
        _diagrams=diagrams,
    )


def without_lags(graph: Any, job: str) -> Graph:
    result = as_graph(graph)
    if lagged := next((edge for edge in result.edges if edge.lag), None):
        raise GraphError(f"{job} needs a graph without lags; this one has {lagged}.")
    return result


def nodes_named(graph: Graph, names: str | Iterable[str]) -> tuple[str, ...]:
    listed = dict.fromkeys(
        map(as_name, [names] if isinstance(names, str | int) else as_items(names, "names"))
    )
    for name in listed:
        if name not in graph.nodes:
            raise GraphError(f"The graph has no node {name!r}.{suggestion(name, graph.nodes)}")
    return tuple(listed)
