"""GES and LiNGAM through the public call, beside andrey in the same process, on one thread."""

from functools import partial

import numpy as np

import whyso
from benchmarks import peers
from benchmarks.discovery_speed import _bic
from benchmarks.measuring import header, row, side_by_side, times
from whyso.runtime.running import one_blas_thread

SEEDS = range(7000, 7003)
"""No setting was chosen on these."""


def _race(rival, method, kind, nodes, repeats):
    """The row's common cells, and each table with the peer's graph and whyso's."""
    seconds, errors, found = [], [], []
    for seed in SEEDS:
        table, truth = whyso.simulate(nodes, 1000, kind, degree=4, seed=seed)
        theirs = partial(rival, peers.numbers(table))
        ours = partial(whyso.discover, table, method=method, resamples=0, jobs=1)
        with one_blas_thread():
            edges, graph = theirs().structure.oriented_edges(), ours().graph
            seconds.append(side_by_side(theirs, ours, repeats=repeats))
        arrows, links = ([(a, b) for a, b, mark in edges if (mark == "directed") == way] for way in (1, 0))
        found.append((table, peers.graph_of(arrows, links, list(table)), graph))
        errors.append([whyso.compare(graph, truth).shd for graph in found[-1][1:]])
    slower, faster = np.mean(seconds, axis=0)
    return (nodes, slower, faster, times(slower, faster), *np.mean(errors, axis=0)), found


_COLUMNS = ("Columns", "andrey, s", "whyso, s", "Faster", "andrey's errors", "whyso's errors")


def ges_speed(_):
    import andrey

    header(*_COLUMNS, "whyso's score less andrey's, nats")
    for nodes in (20, 100):
        cells, found = _race(partial(andrey.ges, lambda_value=2.0), "ges", "linear", nodes, 5)
        leads = (_bic(ours, table) - _bic(theirs, table) for table, theirs, ours in found)
        row(*cells, ", ".join(f"{round(lead, 1) + 0:+.1f}" for lead in leads))


def lingam_speed(_):
    import andrey

    header(*_COLUMNS)
    for nodes, repeats in ((20, 3), (100, 1)):
        row(*_race(andrey.direct_lingam, "lingam", "non-gaussian", nodes, repeats)[0])


TABLES = {table.__name__: table for table in (ges_speed, lingam_speed)}
