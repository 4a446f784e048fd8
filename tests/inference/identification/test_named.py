import numpy as np

from tests.inference.exact import random_admg
from tests.inference.identification.oracles import separated, subsets
from whyso.graphs.graph import Graph
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.named import (
    adjustment,
    back_door,
    causal_nodes,
    front_door,
    instruments,
    is_adjustment,
)


def cases(count, **options):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        graph = random_admg(rng, 6, **options)
        yield rng, graph, Diagram.of(graph)


def follows_the_criterion(graph, x, y, z):
    """Directed paths are listed one by one."""
    paths, causal = [[name] for name in x], []
    while paths:
        path = paths.pop()
        causal += [path] * (path[-1] in y)
        paths += [[*path, child] for child in graph.children(path[-1]) if child not in x]
    on_paths = {name for path in causal for name in path[1:]}
    uncaused = Graph([e for e in graph.edges if e.target not in x], nodes=graph.nodes)
    first = {(path[0], "->", path[1], 0) for path in causal}
    back = Graph(set(graph.edges) - first, nodes=graph.nodes)
    return on_paths.union(uncaused.descendants(on_paths)).isdisjoint(z) and separated(back, x, y, z)


def test_adjustment_against_every_subset():
    for rng, graph, diagram in cases(80, hidden=0.15):
        order = rng.permutation(6).tolist()
        x, y = frozenset(order[: rng.integers(1, 3)]), frozenset(order[2 : rng.integers(3, 5)])
        given, every = frozenset(order[5 : rng.integers(5, 7)]), subsets(set(order) - x - y)
        valid = [z for z in every if follows_the_criterion(graph, *map(diagram.named, (x, y, z)))]
        assert valid == [z for z in every if is_adjustment(diagram, x, y, z)]
        valid = [z - given for z in valid if given <= z]
        assert adjustment(diagram, x, y, given) in (valid or [None])
        valid = [z for z in valid if (z | given).isdisjoint(diagram.descendants(x))]
        minimal = [z for z in valid if not any(other < z for other in valid)]
        assert back_door(diagram, x, y, given) in (minimal or [None])


def test_in_a_dag_it_is_the_parents_of_the_causal_nodes():
    for _, _, diagram in cases(40, hidden=0):
        x, y = frozenset([2]), frozenset([5])
        if causal := causal_nodes(diagram, x, y):
            assert adjustment(diagram, x, y) == diagram.parents_of(causal) - causal - x


def test_front_doors_against_every_subset():
    found = 0
    for _, graph, diagram in cases(150, hidden=0.12):
        x, y = frozenset([1]), frozenset([5])

        def is_door(mediators, covariates, graph=graph, diagram=diagram, x=x, y=y):
            xs, ys, ms, cs = map(diagram.named, (x, y, mediators, covariates))
            return (
                x.isdisjoint(diagram.ancestors(y, avoiding=mediators))
                and separated(graph, xs, ms, cs, out_of=xs)
                and separated(graph, ms, ys, xs + cs, out_of=ms)
            )

        below, door = diagram.descendants(x), front_door(diagram, x, y)
        others = subsets(set(range(5)) - below)
        assert bool(door) == (
            y <= below and any(is_door(m, c) for m in subsets(below - x - y)[1:] for c in others)
        )
        assert not door or is_door(*door)
        found += bool(door)
    assert found > 15


def test_instruments_against_every_subset():
    conditional = 0
    for _, graph, diagram in cases(100, hidden=0.2):
        x, y = diagram.named([3]), diagram.named([5])
        free, found = set(range(5)) - diagram.descendants([3]), dict(instruments(diagram, 3, frozenset([5])))
        for node in free:
            z = diagram.named([node])
            valid = [
                w
                for w in subsets(free - {node})
                if separated(graph, z, y, diagram.named(w), out_of=x)
                and not separated(graph, z, x, diagram.named(w))
            ]
            # A condition that only opens a collider on the way to x is not looked for.
            ancestral = [w for w in valid if w <= diagram.cut(out_of={3}).ancestors([node, 5])]
            assert found[node] in valid if node in found else not ancestral
            assert frozenset() not in valid or not found[node]
        conditional += any(found.values())
    assert conditional > 10
