"""Samples from discrete Bayesian networks in BIF files."""

import numpy as np
import pandas as pd

import whyso
from whyso.inference.discrete.bif import read_bif


def sample_network(path, rows, seed):
    network = read_bif(path)
    states, parents = network.states, network.parents
    graph = whyso.Graph([(parent, name) for name in states for parent in parents[name]], nodes=list(states))
    rng, codes = np.random.default_rng(seed), {}
    for name in graph.topological_order():
        bounds = network.tables[name][tuple(codes[parent] for parent in parents[name])].cumsum(axis=-1)
        codes[name] = (rng.random((rows, 1)) > bounds[..., :-1]).sum(axis=-1)
    shown = rng.permutation(list(states))
    return pd.DataFrame({name: pd.Categorical.from_codes(codes[name], states[name]) for name in shown}), graph
