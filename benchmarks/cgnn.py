"""CGNN with the skeleton given: what the search adds to its pair scores, and what it costs."""

from functools import partial

import numpy as np
import pandas as pd

import whyso
from benchmarks.measuring import header, row, timed

KINDS = ("non-gaussian", "additive", "interacting", "varying-spread", "warped", "mixed", "linear")
FRESH_SEEDS = (7000, 7001)
"""No setting was chosen on these."""


def arrows(graph):
    return {(edge.source, edge.target) for edge in graph.edges if edge.mark == "->"}


def orientations(groups, method=None):
    """A row for each named list of (table, truth). A link left unoriented is not right."""
    header("Data", "Edges", "Pair scores alone", "CGNN", "Unoriented", "Sure arrows right", "Seconds a graph")
    for name, worlds in groups:
        counts = []
        for table, truth in worlds:
            start = whyso.discover(table, method="pairwise", skeleton=truth, resamples=0).graph
            seconds, found = timed(
                lambda table=table, truth=truth: whyso.discover(
                    table, method=method or whyso.methods.CGNN(), skeleton=truth
                )
            )
            true, drawn = arrows(truth), arrows(found.graph)
            sure = {arrow for arrow in drawn if found.confidence(*arrow) >= 0.9}
            right = [len(own & true) for own in (arrows(start), drawn, sure)]
            counts.append([len(true), *right, len(true) - len(drawn), len(sure), seconds])
        edges, by_pairs, by_cgnn, sure_right, unoriented, sure, seconds = np.sum(counts, axis=0)
        shares = (f"{count / edges:.1%}" for count in (by_pairs, by_cgnn, unoriented))
        row(name, int(edges), *shares, f"{sure_right:.0f} of {sure:.0f}", f"{seconds / len(worlds):.1f}")


def simulated(_):
    orientations((kind, [whyso.simulate(16, 500, kind, seed=seed) for seed in FRESH_SEEDS]) for kind in KINDS)


def public_world(folder):
    truth = pd.read_csv(folder / "truth.csv")
    return pd.read_csv(folder / "data.csv"), whyso.Graph(zip(truth.cause, truth.effect, strict=True))


def public(data):
    if data is not None:
        graphs = data / "graphs"
        sets = {"cgnn": sorted((graphs / "cgnn").iterdir()), "sachs_pooled": [graphs / "sachs_pooled"]}
        orientations((name, [public_world(folder) for folder in folders]) for name, folders in sets.items())


def device(data):
    """On JAX's default device. JAX_PLATFORMS=cpu gives the figures to set beside a GPU's."""
    if data is None:
        return
    header("Data", "First call, s", "Second call, s", "SHD")
    for name in ("sachs_pooled", "cgnn/g2_v1"):
        table, truth = public_world(data / "graphs" / name)
        search = partial(whyso.discover, table, method="cgnn", skeleton=truth)
        (first, _), (second, found) = timed(search), timed(search)
        row(name, f"{first:.1f}", f"{second:.1f}", whyso.compare(found, truth).shd)


TABLES = {"cgnn_simulated": simulated, "cgnn_public": public, "cgnn_device": device}
