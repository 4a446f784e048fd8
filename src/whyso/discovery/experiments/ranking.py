"""How many of a graph's open directions an experiment on each variable would settle."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from whyso.graphs.edges import Edge
from whyso.graphs.equivalence import Pair, PartlyDirected
from whyso.graphs.graph import Graph
from whyso.graphs.walks import reach

MOST_LISTED = 1_000
"""A group of links with more orientations than this is sampled."""
SAMPLES = 200
FLIPS_A_LINK = 20


class Experiment(NamedTuple):
    variable: str
    expected: float
    """The number of edges that it should settle."""
    links: dict[str, float]
    """What each edge adds to that number, most first."""


def rank_experiments(graph: Graph, doubts: Mapping[Edge, float], seed: int = 0) -> list[Experiment]:
    """Every variable, best first. `doubts` says, from 0 to 1, how open each oriented edge still is."""
    worth: dict[str, dict[Edge, float]] = {name: {} for name in graph.nodes}
    edges = [edge for edge in graph.edges if not edge.lag]
    open_links: dict[str, list[Edge]] = defaultdict(list)
    for edge in edges:
        for end in (edge.source, edge.target):
            if edge.mark in ("--", "o-o"):
                open_links[end].append(edge)
            # Only moving a tells a -> b from a <-> b.
            is_open = edge.mark in ("--", "o-o") or (edge.mark == "o->" and end == edge.source)
            worth[end][edge] = 1.0 if is_open else doubts.get(edge, 0.0)
    waiting, rng = set(open_links), np.random.default_rng(seed)
    names = sorted(waiting)
    number = {name: position for position, name in enumerate(names)}
    neighbours = [
        {number[end] for edge in open_links[name] for end in (edge.source, edge.target)} for name in names
    ]
    while waiting:
        group = {names[node] for node in reach([number[min(waiting)]], neighbours.__getitem__)}
        waiting -= group
        inside = [edge for edge in edges if edge.source in group and edge.target in group]
        for name, edge, chance in _by_meeks_rules(sorted(group), inside, rng):
            worth[name][edge] = chance
    ranked = []
    for name, own in worth.items():
        shares = sorted((-round(share, 4), str(edge)) for edge, share in own.items() if share > 0)
        ranked.append(Experiment(name, round(sum(own.values(), 0.0), 4), {e: -share for share, e in shares}))
    return sorted(ranked, key=lambda experiment: (-experiment.expected, experiment.variable))


def _by_meeks_rules(names: list[str], edges: list[Edge], rng: Generator) -> Iterator[tuple[str, Edge, float]]:
    """In one connected group, the chance that learning a variable's own links orients each other link."""
    number = {name: position for position, name in enumerate(names)}
    ends = {edge: (number[edge.source], number[edge.target]) for edge in edges}
    links = {frozenset(ends[edge]): edge for edge in edges if edge.mark in ("--", "o-o")}
    arrows = [ends[edge] for edge in edges if edge.mark in ("->", "o->")]
    graph = PartlyDirected(len(names), arrows, (ends[edge] for edge in links.values()))
    if graph.extension() is None:  # conflicting tests left a graph from which nothing follows
        return
    graph.close()
    members = list(islice(PartlyDirected(len(names), *graph.edges()).members(), MOST_LISTED + 1))
    if len(members) > MOST_LISTED:
        members = [_random_member(graph, rng) for _ in range(SAMPLES)]
    for node, name in enumerate(names):
        around = sorted(graph.links[node])
        outcomes = Counter(tuple((other, node) in member for other in around) for member in members)
        settled: Counter[frozenset[int]] = Counter()
        for outcome, count in outcomes.items():
            seen = [(o, node) if is_cause else (node, o) for o, is_cause in zip(around, outcome, strict=True)]
            learnt = _supposing(graph, seen)
            graph.retract(learnt)
            settled.update(dict.fromkeys(map(frozenset, learnt), count))
        yield from ((name, links[pair], count / len(members)) for pair, count in settled.items())


def _supposing(graph: PartlyDirected, arrows: list[Pair]) -> list[Pair]:
    """Orient those that are still open when their turn comes. Returns all the new arrows."""
    return [
        new
        for cause, effect in arrows
        if effect in graph.links[cause]
        for new in graph.suppose(cause, effect)
    ]


def _random_member(graph: PartlyDirected, rng: Generator) -> set[Pair]:
    """A member led by a random order, then a walk of covered reversals, which tends to the uniform law."""
    rank = rng.permutation(len(graph.links)).tolist()
    links = [(a, b) if rank[a] < rank[b] else (b, a) for a, b in sorted(graph.edges()[1])]
    links.sort(key=lambda link: rank[link[0]])
    learnt = _supposing(graph, links)
    parents = [own.copy() for own in graph.parents]
    graph.retract(learnt)
    for choice in rng.integers(len(links), size=FLIPS_A_LINK * len(links) + rng.integers(2)).tolist():
        cause, effect = (
            links[choice] if links[choice][0] in parents[links[choice][1]] else links[choice][::-1]
        )
        if len(parents[effect]) == len(parents[cause]) + 1 and parents[cause] < parents[effect]:
            parents[effect].remove(cause)
            parents[cause].add(effect)
    return {(cause, effect) for effect, own in enumerate(parents) for cause in own}
