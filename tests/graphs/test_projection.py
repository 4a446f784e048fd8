import random
from itertools import combinations

import networkx as nx

from tests.graphs.worlds import arrows, random_dag
from whyso import Graph
from whyso.graphs.projection import projected


def hiding(graph, hidden):
    return Graph(projected(graph.edges, set(hidden)), nodes=[n for n in graph.nodes if n not in hidden])


def test_projection_keeps_separation_and_ancestry_and_can_be_done_in_steps():
    for seed in range(60):
        dag, rng = random_dag(seed, 8, 0.35), random.Random(seed)
        hidden = rng.sample(dag.nodes, 3)
        shown, whole = hiding(dag, hidden), nx.DiGraph(arrows(dag))
        whole.add_nodes_from(dag.nodes)
        assert hiding(hiding(dag, hidden[:2]), hidden[2:]) == shown
        for node in shown.nodes:
            assert set(shown.ancestors(node)) == nx.ancestors(whole, node) - set(hidden)
        for x, y in combinations(shown.nodes, 2):
            given = {node for node in shown.nodes if node not in (x, y) and rng.random() < 0.5}
            assert shown.separated(x, y, given) == nx.is_d_separator(whole, x, y, given)
