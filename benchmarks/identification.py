"""Formulas against enumerated models, and the speed of identification beside y0.

python -m benchmarks identification_truth identification_speed
"""

import time
from collections import Counter
from statistics import median

import numpy as np

from benchmarks.measuring import header, row, times
from tests.inference.exact import random_admg
from tests.inference.identification.oracles import KINDS
from tests.inference.identification.trials import trial
from whyso.inference.identification.diagram import Diagram
from whyso.inference.identification.identify import identify

GRAPHS = 2000
TIMED = 40


def identification_truth(_):
    counts = sum(map(trial, range(1000, 1000 + GRAPHS)), Counter())
    header("Query", "Asked", "Identified from observations", "From experiments", "Wrong")
    for kind in KINDS:
        row(kind, *(counts[kind, column] for column in ("asked", "observations", "experiments", "wrong")))


def race(nodes, seed):
    """Each side's seconds from a built graph to the formula's text, and the strategy, if there is one."""
    from y0.algorithm.identify import identify_outcomes
    from y0.dsl import Variable
    from y0.graph import NxMixedGraph

    rng = np.random.default_rng(seed)
    graph = random_admg(rng, nodes, arrows=4 / nodes, hidden=1.5 / nodes, most_hidden=nodes)
    y = max(graph.nodes, key=lambda name: len(graph.ancestors(name)))
    x = [str(name) for name in rng.permutation(graph.ancestors(y))[: 1 + seed % 3]]
    directed, undirected = (
        [(Variable(edge.source), Variable(edge.target)) for edge in graph.edges if edge.mark == mark]
        for mark in ("->", "<->")
    )
    theirs = NxMixedGraph.from_edges(directed=directed, undirected=undirected)
    Diagram.of.cache_clear()
    start = time.process_time()
    result = identify(graph, f"P({y} | do({', '.join(x)}))")
    text = str(result.formula)
    middle = time.process_time()
    expression = identify_outcomes(theirs, set(map(Variable, x)), {Variable(y)})
    other = str(expression)
    end = time.process_time()
    assert result.identifiable == (expression is not None)
    return result.strategy, middle - start, end - middle, len(text), len(other)


def identification_speed(_):
    race(10, 0)
    header("Nodes", "Case", "Graphs", "whyso, ms", "y0, ms", "Ratio", "whyso, characters", "y0, characters")
    for nodes in (30, 100):
        races = [race(nodes, seed) for seed in range(TIMED)]
        for case, strategies in (
            ("adjustment", ("back door", "adjustment")),
            ("other formula", ("front door", "ID")),
            ("not identified", (None,)),
        ):
            if own := [figures for strategy, *figures in races if strategy in strategies]:
                ours, theirs, *sizes = map(median, zip(*own, strict=True))
                sizes = [round(size) if strategies[0] else "" for size in sizes]
                row(nodes, case, len(own), 1000 * ours, 1000 * theirs, times(theirs, ours), *sizes)


TABLES = {"identification_truth": identification_truth, "identification_speed": identification_speed}
