"""Linear series with known weights, indexed [lag, cause, effect], and separation oracles for them."""

from graphlib import TopologicalSorter

import numpy as np

from whyso import Graph
from whyso.discovery.series.lagging import column_name


def names_of(size):
    return [f"x{number}" for number in range(size)]


def random_weights(size, lags, seed, *, links=1.5, same_step=0.0, memory=1.0):
    rng = np.random.default_rng(seed)
    weights = np.zeros((lags + 1, size, size))
    weights[1] = np.diag(rng.uniform(0.3, 0.55, size) * (rng.random(size) < memory))
    rank = rng.permutation(size)
    for _ in range(round(links * size)):
        cause, effect = rng.choice(size, 2, replace=False)
        lag = 0 if rng.random() < same_step else rng.integers(1, lags + 1)
        if lag == 0 and rank[cause] > rank[effect]:
            cause, effect = effect, cause
        weights[lag, cause, effect] = rng.uniform(0.25, 0.35) * rng.choice([-1, 1])
    return weights


def series_of(weights, steps=600, seed=0, *, gaussian=True):
    rng, lags, size = np.random.default_rng(seed), len(weights) - 1, weights.shape[1]
    shape = (steps + 50, size)
    values = rng.normal(size=shape) if gaussian else rng.uniform(-1, 1, size=shape)
    past, within = weights[:0:-1].reshape(-1, size), np.linalg.inv(np.eye(size) - weights[0])
    for step in range(lags, len(values)):
        values[step] = (values[step] + values[step - lags : step].ravel() @ past) @ within
    assert np.abs(values).max() < 100
    return dict(zip(names_of(size), values[50:].T, strict=True))


def arrows_of(weights):
    return {(f"x{cause}", "->", f"x{effect}", lag) for lag, cause, effect in np.argwhere(weights).tolist()}


def edges_of(found):
    return {tuple(edge) for edge in found.graph.edges}


def oracle_of(weights):
    """A test on the names of lagged columns, which reads its answers from the graph unrolled in time."""
    steps = 3 * len(weights)
    node_of = {
        column_name(name, back): f"{name}_{back}"
        for back in range(steps)
        for name in names_of(weights.shape[1])
    }
    edges = [
        (f"{cause}_{back + lag}", "->", f"{effect}_{back}")
        for cause, _, effect, lag in arrows_of(weights)
        for back in range(steps - lag)
    ]
    graph = Graph(edges, nodes=list(node_of.values()))

    def separated(*sides):
        lists = ([side] if isinstance(side, str) else side for side in sides)
        return graph.separated(*([node_of[name] for name in names] for names in lists))

    return separated


def essential_edges(weights):
    """What all graphs with the same links and colliders share, by trying every orientation within a step."""
    lagged = {arrow for arrow in arrows_of(weights) if arrow[3]}
    within = sorted(arrows_of(weights) - lagged)
    linked = {(a, b, lag) for a, _, b, lag in lagged | set(within)} | {(b, a, 0) for a, _, b, _ in within}

    def colliders(arrows):
        return {
            (a, lag, middle, b)
            for b, _, middle, _ in arrows
            for a, _, other, lag in [*arrows, *lagged]
            if other == middle and (a, lag) != (b, 0) and (a, b, lag) not in linked
        }

    def is_acyclic(arrows):
        sorter = TopologicalSorter()
        for cause, _, effect, _ in arrows:
            sorter.add(effect, cause)
        try:
            sorter.prepare()
        except ValueError:
            return False
        return True

    fixed, own = set(within), colliders(within)
    for flips in range(2 ** len(within)):
        rival = [(b, m, a, 0) if flips >> i & 1 else (a, m, b, 0) for i, (a, m, b, _) in enumerate(within)]
        if colliders(rival) == own and is_acyclic(rival):
            fixed &= set(rival)
    return lagged | fixed | {(min(a, b), "--", max(a, b), 0) for a, _, b, _ in set(within) - fixed}
