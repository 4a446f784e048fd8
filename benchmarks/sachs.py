"""Orienting the Sachs skeleton on the pooled table, beside the figures of Goudet et al. (2018).

One row alone: python -m benchmarks.sachs FOLDER CGNN
"""

import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd

import whyso
from benchmarks.measuring import header, row, timed
from whyso import methods
from whyso.dependence.kci import KCI

SUBSAMPLES = 10
ROWS = 1500
"""The most that a published run of CGNN read."""
KERNEL_ROWS = 300
"""Each kernel test costs the cube of the rows."""
PUBLISHED = {
    "PC-Gauss": (0.19, 16.4, 91.9),
    "PC-HSIC": (0.18, 17.1, 90.8),
    "ANM": (0.34, 8.6, 85.9),
    "Pair classifier": (0.33, 10.2, 92.2),  # Jarfo's figures
    "GES": (0.26, 12.1, 92.3),
    "LiNGAM": (0.29, 10.5, 83.1),
    "CAM": (0.37, 8.5, 78.1),
    "CGNN": (0.74, 4.3, 46.6),
}


def _empty(table, _skeleton, _seed):
    return SimpleNamespace(graph=whyso.Graph([], nodes=list(table)), confidences={})


def _random(table, skeleton, seed):
    """The skeleton, following a random order of the columns."""
    place = dict(zip(table, np.random.default_rng(seed).random(table.shape[1]), strict=True))
    arrows = [tuple(sorted((edge.source, edge.target), key=place.get)) for edge in skeleton.edges]
    return SimpleNamespace(graph=whyso.Graph(arrows), confidences={(*arrow, 0): 1.0 for arrow in arrows})


def _search(make, table, skeleton, seed):
    return whyso.discover(table, method=make(), skeleton=skeleton, seed=seed)


METHODS = {
    "PC-Gauss": lambda: methods.PC(test="gauss"),
    "PC-HSIC": lambda: methods.PC(test=KCI(max_rows=KERNEL_ROWS)),
    "ANM": lambda: methods.Pairwise("anm"),
    "Pair classifier": lambda: methods.Pairwise(),
    "GES": lambda: methods.GES(),
    "LiNGAM": lambda: methods.LiNGAM(),
    "CAM": lambda: methods.CAM(),
    "CGNN": lambda: methods.CGNN(),
    "whyso's default": lambda: methods.Auto(),
}
ORIENTERS = {
    "Empty graph": _empty,
    "Random orientation": _random,
    **{name: partial(_search, make) for name, make in METHODS.items()},
}


def sachs_orientation(data, names=ORIENTERS):
    """The truth is the 17-edge consensus, since SID is undefined on the 18-edge one, which has a cycle."""
    if data is None:
        return
    folder = data / "graphs" / "sachs_pooled"
    table, truth = pd.read_csv(folder / "data.csv"), whyso.Graph.read(folder / "truth.csv")
    header("Method", "Average precision", "SHD", "SID", "Seconds a run", "Published AUPR", "SHD", "SID")
    for name in names:
        figures = []
        for seed in range(SUBSAMPLES):
            seconds, found = timed(
                partial(ORIENTERS[name], table.sample(ROWS, random_state=seed), truth, seed)
            )
            errors = whyso.compare(found, truth)
            figures.append([errors.average_precision, errors.shd, errors.sid, seconds])
        means, spreads = np.mean(figures, axis=0), np.std(figures, axis=0, ddof=1)
        cells = (f"{means[i]:.{digits}f} ± {spreads[i]:.{digits}f}" for i, digits in enumerate((2, 1, 0)))
        row(name, *cells, f"{means[3]:.2f}", *PUBLISHED.get(name, ("",) * 3))


TABLES = {"sachs_orientation": sachs_orientation}

if __name__ == "__main__":
    sachs_orientation(Path(sys.argv[1]), sys.argv[2:] or ORIENTERS)
