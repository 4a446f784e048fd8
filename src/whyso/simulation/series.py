"""Time series drawn from a random causal graph with lags."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from whyso.graphs.graph import Graph
from whyso.runtime.errors import LimitError, positive_number, whole_number
from whyso.simulation.mechanisms import Values, any_noise, standardised
from whyso.simulation.simulate import MOST_EDGES, MOST_NODES, checked_share

MOST_CELLS = 50_000_000
WARM_UP = 200
MOST_GAIN = 0.97
"""The spectral radius to which feedback among straight links is damped."""

CURVES: tuple[Callable[[Values], Values], ...] = (
    lambda x: 1.3 * np.tanh(2 * x),
    lambda x: 1.4 * np.sin(1.5 * x),
    lambda x: 3 * np.exp(-(x**2) / 2) - 2.1,
    lambda x: 3.5 * np.tanh(np.abs(x) / 2) - 1.2,
)
"""All are bounded, so that no feedback through them can explode."""


class _Link(NamedTuple):
    cause: int
    effect: int
    lag: int
    weight: float
    curve: int | None


def simulate_series(
    nodes: int = 10,
    steps: int = 1000,
    lags: int = 3,
    *,
    degree: float = 3,
    curved: float = 0.5,
    same_step: float = 0,
    seed: int = 0,
) -> tuple[pd.DataFrame, Graph]:
    """Series that each follow their own last step, and the true graph behind them.

    Args:
        nodes: Series in the table.
        steps: Rows in the table.
        lags: The longest lag.
        degree: Mean number of links with other series, as far as there are pairs to link.
        curved: Share of those links that are not straight lines.
        same_step: Share of those links that act within a step.
        seed: Fixes everything random.
    """
    nodes, steps = whole_number("nodes", nodes, 2), whole_number("steps", steps, 2)
    lags, rng = whole_number("lags", lags, 1), np.random.default_rng(whole_number("seed", seed))
    count = round(min(positive_number("degree", degree, or_zero=True) * nodes, nodes * (nodes - 1)) / 2)
    if nodes * lags > MOST_NODES or count > MOST_EDGES or nodes * steps > MOST_CELLS:
        raise LimitError(
            f"simulate_series makes at most {MOST_NODES:,} nodes times lags, {MOST_EDGES:,} edges and "
            f"{MOST_CELLS:,} cells."
        )
    links = _links(
        nodes, count, lags, checked_share("curved", curved), checked_share("same_step", same_step), rng
    )
    values = _run(_damped(links, nodes, lags), nodes, steps, lags, rng)
    shown = rng.permutation(nodes)
    names = {node: f"x{place + 1}" for place, node in enumerate(shown)}
    table = pd.DataFrame({names[node]: standardised(values[:, node]) for node in shown})
    edges = [(names[link.cause], "->", names[link.effect], link.lag) for link in links]
    return table, Graph(edges, nodes=names.values())


def _links(nodes: int, count: int, lags: int, curved: float, same_step: float, rng: Generator) -> list[_Link]:
    """Links within a step run from lower numbers to higher."""
    links = [_Link(node, node, 1, rng.uniform(0.3, 0.8), None) for node in range(nodes)]
    lows, highs = np.triu_indices(nodes, 1)
    is_curved, is_instant = (rng.permutation(count) < share * count for share in (curved, same_step))
    for place, pair in enumerate(rng.choice(len(lows), count, replace=False)):
        lag = 0 if is_instant[place] else int(rng.integers(1, lags + 1))
        cause, effect = (lows[pair], highs[pair])[:: rng.choice([-1, 1]) if lag else 1]
        weight = rng.choice([-1, 1]) * rng.uniform(0.25, 0.6)
        links.append(
            _Link(cause, effect, lag, weight, int(rng.integers(len(CURVES))) if is_curved[place] else None)
        )
    return links


def _damped(links: list[_Link], nodes: int, lags: int) -> list[_Link]:
    """Multiplying each weight by a factor to the power of its lag multiplies every root by that factor."""
    weights = np.zeros((lags + 1, nodes, nodes))
    for link in links:
        weights[link.lag, link.effect, link.cause] += link.weight * (link.curve is None)
    companion = np.eye(nodes * lags, k=-nodes)
    companion[:nodes] = np.linalg.solve(np.eye(nodes) - weights[0], np.hstack(list(weights[1:])))
    factor = min(MOST_GAIN / np.abs(np.linalg.eigvals(companion)).max(), 1)
    return [link._replace(weight=link.weight * factor**link.lag) for link in links]


def _run(links: list[_Link], nodes: int, steps: int, lags: int, rng: Generator) -> Values:
    total = lags + WARM_UP + steps
    values = np.column_stack([standardised(any_noise(total, rng)) for _ in range(nodes)])
    # A stage holds the links whose causes are all complete once the earlier stages have acted.
    depth = np.zeros(nodes, dtype=int)
    stages: dict[tuple[int, int], list[_Link]] = {}
    for link in sorted(links, key=lambda link: link.effect):
        stage = 0 if link.lag else depth[link.cause] + 1
        depth[link.effect] = max(depth[link.effect], stage)
        stages.setdefault((stage, -1 if link.curve is None else link.curve), []).append(link)
    batches = [
        (curve, [np.array(field) for field in zip(*own, strict=True)])
        for (_, curve), own in sorted(stages.items())
    ]
    for step in range(lags, total):
        for curve, (causes, effects, delays, weights, _) in batches:
            inputs = values[step - delays, causes]
            np.add.at(values[step], effects, weights * (inputs if curve < 0 else CURVES[curve](inputs)))
    return values[-steps:]
