"""Discrete structural models small enough to enumerate: the truth behind any query."""

import numpy as np
import pandas as pd

from whyso.graphs.graph import Graph
from whyso.inference.queries.tree import Potential


def random_admg(rng, nodes, arrows=0.5, hidden=0.25, most_hidden=6):
    """A graph on v0, v1, ..., whose names say nothing of the causal order."""
    names = [f"v{number}" for number in range(nodes)]
    order = [names[place] for place in rng.permutation(nodes)]
    pairs = [(a, b) for place, b in enumerate(order) for a in order[:place]]
    tied = [pairs[place] for place in rng.permutation(len(pairs)) if rng.random() < hidden][:most_hidden]
    edges = [(a, "->", b) for a, b in pairs if rng.random() < arrows] + [(a, "<->", b) for a, b in tied]
    return Graph(edges, nodes=names)


class ExactModel:
    """A binary hidden cause for each `<->`, and for each node a noise with one value more than the node.

    `states` is a number or a dict by name; by default about a quarter of the nodes have 3 and the rest 2.
    The noise can lead to every state whatever the causes, so the observed distribution is strictly positive.
    Values are arrays with an axis for each noise and hidden cause, of length 1 where it has no bearing.
    """

    def __init__(self, graph, seed=0, states=None):
        rng = np.random.default_rng(seed)
        self.graph = graph
        if not isinstance(states, dict):
            states = {name: states or (3 if rng.random() < 0.25 else 2) for name in graph.nodes}
        self.states = states
        ties = [(edge.source, edge.target) for edge in graph.edges if edge.mark == "<->"]
        sizes = [states[name] + 1 for name in graph.nodes] + [2] * len(ties)
        self._chances = [rng.dirichlet(np.full(size, 2.0)) * 0.8 + 0.2 / size for size in sizes]
        self._grid = np.ix_(*map(np.arange, sizes))
        self._parents = {name: graph.parents(name) for name in graph.nodes}
        self._axes, self._tables, self._values = {}, {}, {}
        for place, name in enumerate(graph.nodes):
            hidden = [len(graph.nodes) + number for number, tie in enumerate(ties) if name in tie]
            shape = [states[parent] for parent in self._parents[name]] + [2] * len(hidden)
            table = rng.integers(states[name], size=(*shape, states[name] + 1))
            table[..., :-1] = np.arange(states[name])
            self._axes[name] = [*hidden, place]
            self._tables[name] = rng.permuted(table, axis=-1).astype(np.int8)

    def values(self, variable):
        """The state of a Potential at each value of the noises."""
        if variable not in self._values:
            name, world = variable
            setting = dict(world).get(name)
            if setting is None:
                causes = [self.values(Potential(parent, world)) for parent in self._parents[name]]
                result = self._tables[name][(*causes, *(self._grid[axis] for axis in self._axes[name]))]
            elif isinstance(setting, Potential):
                result = self.values(setting)
            else:
                result = np.full([1] * len(self._grid), int(setting.code), dtype=np.int8)
            self._values[variable] = result
        return self._values[variable]

    def joint(self, world=()):
        """The distribution in a world (the observed one by default), with an axis for each of graph.nodes."""
        shape = [self.states[name] for name in self.graph.nodes]
        cells = np.ravel_multi_index([self.values(Potential(n, world)) for n in self.graph.nodes], shape)
        weights = np.ones(())
        for chances, size in zip(self._chances, cells.shape, strict=True):
            weights = np.multiply.outer(weights, chances if size > 1 else [1.0])
        return np.bincount(cells.ravel(), weights.ravel(), np.prod(shape)).reshape(shape)

    def truth(self, term):
        """The value of a Term, or NaN if its condition has probability zero."""
        given = self._product(term.given)
        chance = self._mean(given)
        return self._mean(given * self._product(term.wanted)) / chance if chance else float("nan")

    def sample(self, rows, seed=0):
        rng = np.random.default_rng(seed)
        noises = [rng.choice(len(chances), rows, p=chances) for chances in self._chances]
        columns = {}
        for name in self.graph.topological_order():
            causes = [columns[parent] for parent in self._parents[name]]
            columns[name] = self._tables[name][(*causes, *(noises[axis] for axis in self._axes[name]))]
        return pd.DataFrame({name: columns[name].astype(int) for name in self.graph.nodes})

    def _product(self, events):
        product = np.ones([1] * len(self._grid), dtype=np.int8)
        for variable, comparison in events:
            values = self.values(variable)
            product = product * (values if comparison is None else comparison.holds(values))
        return product

    def _mean(self, values):
        for chances, size in zip(self._chances, values.shape, strict=True):
            if size > 1:
                values = chances @ values.reshape(size, -1)
        return float(values.sum())
