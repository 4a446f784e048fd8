"""A second look at the target's links, since the whole verdict rests on their directions.

Causes become dependent once the target is given. Effects are dependent until it is. Faint links show
neither, and a search then picks by chance.
"""

from collections.abc import Sequence

import numpy as np

from whyso.dependence.kernel import Kernel
from whyso.graphs.graph import Edge, Graph
from whyso.tables.table import Table

ALPHA = 0.05
MOST_TESTED = 8


def without_false_collider(table: Table, graph: Graph, target: str) -> Graph:
    """The graph with the target's links undecided, if its causes do not behave like causes."""
    causes = graph.parents(target)
    if graph.kind != "cpdag" or not 2 <= len(causes) <= MOST_TESTED or are_dependent(table, causes, [target]):
        return graph
    edges = [
        Edge(edge.source, "--", edge.target) if target in (edge.source, edge.target) else edge
        for edge in graph.edges
    ]
    return Graph(edges, nodes=graph.nodes, kind="cpdag")


def are_dependent(table: Table, names: Sequence[str], given: Sequence[str] = ()) -> bool:
    """Whether any of two or more columns depends on another."""
    tester = Kernel().on(table, np.random.default_rng(0))
    own, held = ([table.names.index(name) for name in sorted(each)[:MOST_TESTED]] for each in (names, given))
    p_values = [tester([one], [other], held).p_value for at, one in enumerate(own) for other in own[:at]]
    return min(p_values) * len(p_values) < ALPHA
