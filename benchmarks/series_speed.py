"""Seconds and errors of PCMCI and PCMCI+ through `discover`, beside andrey in the same process."""

import time
from functools import partial
from statistics import median

import numpy as np

import whyso
from benchmarks.measuring import header, row, times
from whyso.methods import PCMCI, PCMCIPlus

SEEDS = range(8000, 8003)
LAGS = 5
ALPHA = 0.01
SIZES = ((20, 1000), (100, 1120))
"""Series and steps. andrey refuses 100 series with under 1,111 steps."""


def series_speed(_):
    import andrey

    header("Search", "Series", "andrey, s", "whyso, s", "Faster", "andrey's errors", "whyso's errors")
    cases = (
        (PCMCI("gauss", ALPHA), partial(andrey.pcmci, alpha_level=ALPHA), 0),
        (PCMCIPlus("gauss", ALPHA), partial(andrey.pcmciplus, pc_alpha=ALPHA), 0.3),
    )
    for method, rival, same_step in cases:
        for nodes, steps in SIZES:
            figures = []
            for seed in SEEDS:
                table, truth = whyso.simulate_series(
                    nodes, steps, LAGS, curved=0, same_step=same_step, seed=seed
                )
                works = partial(rival, table.to_numpy(), tau_max=LAGS), _ours(table, method)
                rounds = [[_cpu_timed(work) for work in works] for _ in range(7 if nodes < 50 else 1)]
                (_, theirs), (_, ours) = rounds[0]
                seconds = [median(own[0] for own in turns) for turns in zip(*rounds, strict=True)]
                graphs = _from_andrey(theirs.structure, list(table)), ours.graph.edges
                figures.append([*seconds, *(_errors(edges, truth) for edges in graphs)])
            theirs, ours, *errors = np.mean(figures, axis=0)
            row(type(method).__name__, nodes, theirs, ours, times(theirs, ours), *errors)


def series_method_scaling(_):
    header("Search", "1,000 steps, s", "10,000 steps, s", "Slower")
    tables = [whyso.simulate_series(20, steps, LAGS, curved=0, seed=SEEDS[0])[0] for steps in (1000, 10_000)]
    for method in (PCMCI("gauss"), PCMCIPlus("gauss"), whyso.methods.Granger(), whyso.methods.VARLiNGAM()):
        short, long = (median(_cpu_timed(_ours(table, method))[0] for _ in range(3)) for table in tables)
        row(type(method).__name__, short, long, times(long, short))


def _ours(table, method):
    return partial(whyso.discover, table, method=method, lags=LAGS, resamples=0, jobs=1)


def _cpu_timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _from_andrey(structure, names):
    return [
        whyso.Edge(names[a], "->" if kind == "directed" else "--", names[b], lag)
        for lag in structure.lags
        for a, b, kind in structure.lag(lag).oriented_edges(index=True)
    ]


def _errors(edges, truth):
    """Links that are missing, extra, or not oriented as in the truth."""
    return len({edge.pair for edge in set(edges) ^ set(truth.edges)})


TABLES = {table.__name__: table for table in (series_speed, series_method_scaling)}
