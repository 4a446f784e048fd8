"""Tables drawn from a random causal graph."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whyso.graphs.graph import Graph
from whyso.runtime.errors import LimitError, OptionError, choose, positive_number, whole_number
from whyso.simulation import mechanisms, scales
from whyso.simulation.structures import hub_graph, uniform_graph

MECHANISMS: dict[str, mechanisms.Mechanism] = {
    "linear": mechanisms.linear,
    "non-gaussian": mechanisms.non_gaussian,
    "additive": mechanisms.additive,
    "interacting": mechanisms.interacting,
    "varying-spread": mechanisms.varying_spread,
    "warped": mechanisms.additive,
    "categorical": mechanisms.categorical,
    "mixed": mechanisms.mixed,
}
SHAPES = {"uniform": uniform_graph, "hubs": hub_graph}
MOST_NODES = 5_000
MOST_EDGES = 100_000
MOST_CELLS = 500_000_000


def simulate(
    nodes: int = 20,
    rows: int = 1000,
    mechanism: str = "additive",
    *,
    degree: float = 3,
    shape: str = "uniform",
    hidden: int = 0,
    skewed: float = 0,
    bounded: float = 0,
    rounded: float = 0,
    seed: int = 0,
) -> tuple[pd.DataFrame, Graph]:
    """A table and the true graph behind it. Neither variance nor column order hints at that graph.

    Args:
        nodes: Columns in the table.
        rows: Rows in the table.
        mechanism: linear, non-gaussian, additive, interacting, varying-spread, warped, categorical or mixed.
        degree: Mean number of links at a node, as far as there are pairs to link.
        shape: uniform, or hubs for a few causes with many effects.
        hidden: Unrecorded causes, each of two columns, which the truth joins with `<->`.
        skewed: Share of the numeric columns recorded on a positive, long-tailed scale.
        bounded: Share of the numeric columns recorded between 0 and 1.
        rounded: Share of the numeric columns rounded to whole numbers.
        seed: Fixes everything random.
    """
    nodes, rows = whole_number("nodes", nodes, 2), whole_number("rows", rows, 2)
    hidden = whole_number("hidden", hidden)
    pairs = nodes * (nodes - 1) // 2
    links = round(min(positive_number("degree", degree, or_zero=True) * nodes / 2, pairs))
    if nodes + hidden > MOST_NODES or links > MOST_EDGES or (nodes + hidden) * rows > MOST_CELLS:
        raise LimitError(
            f"simulate makes at most {MOST_NODES:,} nodes, {MOST_EDGES:,} edges and {MOST_CELLS:,} cells."
        )
    if hidden > pairs:
        raise OptionError(f"{nodes} nodes have room for {pairs} hidden causes; got hidden={hidden}.")
    mechanism = choose("mechanism", mechanism, {name: name for name in MECHANISMS})
    recorded = [
        (scales.warped, float(mechanism == "warped")),
        (scales.skewed, checked_share("skewed", skewed)),
        (scales.bounded, checked_share("bounded", bounded)),
        (scales.rounded, checked_share("rounded", rounded)),
    ]
    rng = np.random.default_rng(whole_number("seed", seed))
    parents = choose("shape", shape, SHAPES)(nodes, links, rng)
    confounded = [(a, b) for b, earlier in enumerate(uniform_graph(nodes, hidden, rng)) for a in earlier]

    draw = MECHANISMS[mechanism]
    hidden_causes: list[mechanisms.Parents] = [[] for _ in range(nodes)]
    for a, b in confounded:
        cause = draw([], rows, rng)
        hidden_causes[a].append(cause)
        hidden_causes[b].append(cause)
    columns: list[NDArray[np.generic]] = []
    for node in range(nodes):
        columns.append(draw([columns[parent] for parent in parents[node]] + hidden_causes[node], rows, rng))

    numeric = [node for node in range(nodes) if columns[node].dtype.kind == "f"]
    for scale, share in recorded:
        for node in rng.permutation(numeric)[: round(share * len(numeric))]:
            columns[node] = scale(mechanisms.standardised(columns[node]), rng)

    shown = rng.permutation(nodes)
    names = {node: f"x{place + 1}" for place, node in enumerate(shown)}
    table = pd.DataFrame({names[node]: _as_recorded(columns[node]) for node in shown}, copy=False)
    edges = [(names[parent], "->", names[node]) for node in range(nodes) for parent in parents[node]]
    edges += [(names[a], "<->", names[b]) for a, b in confounded]
    return table, Graph(edges, nodes=names.values(), kind="admg" if hidden else "dag")


def checked_share(option: str, value: float) -> float:
    if positive_number(option, value, or_zero=True) > 1:
        raise OptionError(f"{option} is a share, from 0 to 1; got {value!r}.")
    return value


def _as_recorded(values: NDArray[np.generic]) -> "pd.Categorical[str] | NDArray[np.generic]":
    if values.dtype.kind == "i":
        return pd.Categorical.from_codes(
            values.astype(np.int8), pd.Index(list("abcd"))
        ).remove_unused_categories()
    return values
