from dataclasses import replace
from itertools import combinations

import pytest

import whyso
from whyso import Graph
from whyso.discovery.experiments.ranking import rank_experiments


def expected(graph, doubts=None):
    return {row.variable: row.expected for row in rank_experiments(graph, doubts or {})}


@pytest.mark.parametrize("seed", range(8))
def test_it_matches_an_enumeration_of_the_class(seed):
    graph = whyso.simulate(6, 5, degree=2.4 + seed % 2, seed=seed)[1].cpdag()
    dags = [set(dag.edges) for dag in graph.dags()]
    for name, worth in expected(graph).items():
        total = 0
        for dag in dags:
            seen = {edge for edge in dag if name in (edge.source, edge.target)}
            total += len(set.intersection(*(other for other in dags if seen <= other)))
        assert worth == pytest.approx(total / len(dags) - len(set.intersection(*dags)), abs=1e-3)


def test_a_class_too_large_to_list_is_sampled():
    # With k of the n - 1 others before it, k (n - 1 - k) further links follow, and k is uniform.
    graph = Graph([(a, "--", b) for a, b in combinations("abcdefghij", 2)])
    assert list(expected(graph).values()) == pytest.approx([9 + 9 * 8 / 6] * 10, rel=0.08)


def test_the_middle_of_a_chain_leads_and_names_its_links():
    best = rank_experiments(Graph([(a, "--", b) for a, b in zip("abcd", "bcde", strict=True)]), {})[0]
    assert best == ("c", 3.2, {"b -- c": 1, "c -- d": 1, "a -- b": 0.6, "d -- e": 0.6})


def test_in_a_pag_only_the_circle_end_settles_a_half_arrow():
    graph = Graph([("a", "o->", "b"), ("b", "<->", "c"), ("d", "o->", "c"), ("e", "o-o", "f")])
    assert expected(graph) == {"a": 1, "b": 0, "c": 0, "d": 1, "e": 1, "f": 1}


def test_a_graph_with_no_member_counts_each_variables_own_links():
    square = Graph([(a, "--", b) for a, b in zip("abcd", "bcda", strict=True)])
    assert set(expected(square).values()) == {2}


def test_unsure_arrows_count_in_proportion():
    found = whyso.discover(whyso.simulate(2, 400, "additive", seed=1)[0], resamples=2)
    (edge,) = found.graph.edges
    sure = replace(found, confidences={(edge.source, edge.target, 0): 1.0})
    assert list(sure.next_experiments().expected) == [0, 0]
    shares = {(edge.source, edge.target, 0): 0.8, (edge.target, edge.source, 0): 0.2}
    unsure = replace(found, confidences=shares).next_experiments()
    assert list(unsure.expected) == [0.4, 0.4]
    assert unsure.links[0] == {str(edge): 0.4}
