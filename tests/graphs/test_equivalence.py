import random
from itertools import islice, pairwise

import pytest

from tests.graphs.worlds import arrows, colliders, members, orientations, random_dag, with_links
from whyso import Graph, GraphError
from whyso.graphs.equivalence import PartlyDirected, essential_edges


def numbered(pairs):
    return {(int(cause[1:]), int(effect[1:])) for cause, effect in pairs}


def test_essential_edges_are_those_common_to_every_equivalent_dag():
    for seed in range(400):
        rng = random.Random(seed)
        dag = random_dag(seed, 5, density=0.65)
        fixed = {arrow for arrow in sorted(arrows(dag)) if rng.random() < 0.25 * (seed % 2)}
        common = frozenset.intersection(*orientations(dag, fixed, colliders(arrows(dag), dag)))
        parents = [[int(parent[1:]) for parent in dag.parents(node)] for node in dag.nodes]
        links = {tuple(sorted(pair)) for pair in numbered(arrows(dag) - common)}
        assert essential_edges(parents, numbered(fixed)) == (numbered(common), links)
        if not fixed:
            assert arrows(dag.cpdag()) == common


@pytest.mark.parametrize(
    ("given", "links"),
    [
        ({(2, 0)}, {(0, 1)}),
        ({(0, 2), (2, 1)}, {(0, 1)}),
        ({(2, 1), (3, 1)}, {(0, 1), (0, 2), (0, 3)}),
        ({(3, 2), (2, 1)}, {(0, 1), (0, 2), (0, 3)}),
    ],
    ids=["rule 1", "rule 2", "rule 3", "rule 4"],
)
def test_each_of_meeks_rules(given, links):
    graph = PartlyDirected(4, given, links)
    graph.close()
    assert graph.edges() == (given | {(0, 1)}, links - {(0, 1)})


def test_members_of_any_partly_directed_graph_match_enumeration():
    without_member = 0
    for seed in range(300):
        graph = with_links(random_dag(seed, 6), seed, share=0.6)
        expected = members(graph)
        listed = [frozenset(arrows(dag)) for dag in graph.dags()]
        assert len(listed) == len(expected)
        assert set(listed) == expected
        if expected:
            assert arrows(graph.dag()) in expected
        else:
            without_member += 1
            with pytest.raises(GraphError, match="No dag fits"):
                graph.dag()
    assert without_member > 20


def test_equivalence():
    chain = Graph("a -> b -> c")
    assert chain.equivalent("a <- b -> c")
    assert chain.equivalent("a -- b -- c")
    assert not chain.equivalent("a -> b <- c")
    assert not chain.equivalent("a -> b -> c; d")
    assert Graph("a -> b <- c").cpdag() == Graph("cpdag: a -> b <- c")


@pytest.mark.parametrize("text", ["a <-> b", "a o-> b", "a[t-1] -> b"])
def test_equivalence_refuses_hidden_causes_and_lags(text):
    for job in (Graph.cpdag, Graph.dag, Graph.dags):
        with pytest.raises(GraphError, match="needs a"):
            job(Graph(text))


def test_long_chains_and_huge_classes_need_no_recursion():
    names = [f"v{number}" for number in range(5000)]
    chain = Graph(" -> ".join(names))
    assert chain.topological_order() == tuple(names)
    assert chain.ancestors(names[-1]) == tuple(names[:-1])
    assert not chain.cpdag().separated(names[0], names[-1])
    assert next(chain.cpdag().dags()).equivalent(chain)
    couples = Graph((a, "--", b) for a, b in islice(pairwise(names), 0, None, 2))
    assert len(set(islice(couples.dags(), 3))) == 3
